# The study's whole design, 96,600 cells, with the answer first.
model: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
precision: float32
replies: ../paper/data/smollm2-135m
system_prompt: brief
rationale: false
ignore_gate: true
