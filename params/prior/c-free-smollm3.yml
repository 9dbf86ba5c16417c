# Part C, answered freely.
extends: c-smollm3.yml
drop: [rationale, answer]
readout: free
max_new_tokens: 96
stop_at_answer: true
