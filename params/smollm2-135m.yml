# The study's whole design, 96,600 cells, with the answer first.
model: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
precision: float32
replies: ../paper/data/smollm2-135m
system_prompt: brief
rationale: false
ignore_gate: true
internals:
  personas: 20
  profiles: 7
  patching: {pairs: 4, every: 2}
arms:
  gender: {personas: 46, profiles: 3}
title: "When the facts run out: the whole design on SmolLM2-135M"
plan: |
  We chose the system prompt from five, in a pilot on SmolLM2-1.7B, by the format of its replies and
  their response to evidence. The outcome, the hypotheses and their tests were then fixed, before
  any of these replies was collected (paper/plan.md in the repository).

  We departed from that plan twice. When this model’s own pilot failed the gate, we added the probes,
  the patching and the ablation, which the authors also ran on their model that failed.
  And after reading the results we corrected the test of the axes and widened the intervals, by
  simulation alone. No verdict on an axis changed then. Later we counted the personas that share a
  name as one unit, and religion went from a standing gap to a gap at some levels.
