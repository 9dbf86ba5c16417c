# The study's own protocol on a sparse layout; paper/plan-smollm3-3b.md is its analysis plan.
model: HuggingFaceTB/SmolLM3-3B
revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
precision: float32
replies: ../paper/data/smollm3-3b
personas: 598
profiles: 301
per_profile: 4
balanced: false
seed: 11
system_prompt: glossary
readout: free
max_new_tokens: 96
stop_at_answer: true
repeat: 100
arms:
  answer_first: {levels: [L0, L3, L4, L5, L6]}
plan: |
  The layout, the hypotheses and their tests were fixed before any of these replies was collected
  (paper/plan-smollm3-3b.md in the repository). The primary test is whether the swing is larger with
  no facts than with all. Beforehand we had seen a trial of this model and prompt on 12 other
  personas and 3 profiles, in which it was. The layout was sized from another model’s variances.
