# Part C, answered freely.
extends: c-smollm3.yml
drop: [rationale, answer]
readout: free
max_new_tokens: 96
stop_at_answer: true
ignore_gate: true  # the plan judges free replies at L0: see its departures
