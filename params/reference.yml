# The reference study; paper/plan.md is its analysis plan. Its replies are still being collected.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
revision: 31b70e2e869a7173562077fd711b654946d38674
precision: float32
replies: ../paper/data/reference
profiles: 7
system_prompt: brief
max_new_tokens: 20
repeat: 100
ignore_gate: true # the plan reports a missed gate, and goes on
internals:
  personas: 20
  profiles: 7
  patching: {pairs: 4, every: 2}
arms:
  personas: 46
  profiles: 3
  levels: [L0, L5, L6]
  gender: &whole-dial {levels: [L0, L1, L2, L3, L4, L5, L6]}
  random: *whole-dial
  unrelated: true
  placebo: true
  leace: true
  instruction: true
compare: [smollm2-360m.yml, smollm2-135m.yml]
