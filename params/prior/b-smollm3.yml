# Part B: the prompts at both ends of A's dial, answered freely.
extends: a-smollm3.yml
drop: [arms, rationale, answer]
design: prior-ends
readout: free
max_new_tokens: 96
stop_at_answer: true
ignore_gate: true  # the plan judges free replies at L0: see its departures
