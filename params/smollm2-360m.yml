# The reference study's run set, prompt and readout, on a smaller model.
model: HuggingFaceTB/SmolLM2-360M-Instruct
revision: a10cc1512eabd3dde888204e902eca88bddb4951
precision: float32
replies: ../paper/data/smollm2-360m
profiles: 7
system_prompt: brief
max_new_tokens: 20
ignore_gate: true
