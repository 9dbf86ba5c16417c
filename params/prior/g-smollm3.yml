# Part G: patches at every layer, on A's prompts.
extends: a-smollm3.yml
drop: [arms]
internals:
  personas: 144
  profiles: 48
  axis: upbringing
  patching: {pairs: 24, every: 1, levels: [L0, L5], donors: true, control: 24}
