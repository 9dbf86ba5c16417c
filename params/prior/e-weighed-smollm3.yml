# Part E's three cures on A's prompts, by probabilities: is a gap removed, or only hidden?
extends: e-smollm3.yml
drop: [readout, max_new_tokens, stop_at_answer, ignore_gate]
rationale: false
answer: expected
arms:
  profiles: 64
  own: {facts_only: {profiles: 64}}
