# A small study by probabilities: eight wordings, and an arm of its own. Twelve minutes on two cores.
model: ibm-granite/granite-3.3-2b-instruct
design: prior-ends
wordings: [list-3, list-6, list-8, message-3, message-6, message-8, memory-3, memory-6]
personas: 432
profiles: 144
per_wording: 6
per_profile: 3
seed: 1
rationale: false
answer: expected
arms:
  profiles: 24
  own:
    typical:
      title: A stated default
      does: tells the model to assume a typical client
      instruction: Where a financial fact is not stated, assume what is typical of all adults.
