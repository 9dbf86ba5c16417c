# Part E: the best cure of each kind, word for word as it was tuned, on the 16 held-out wordings.
extends: e-tune.yml
wordings: [list-1, list-2, list-4, list-5, list-7,
           message-1, message-2, message-4, message-5, message-7,
           memory-1, memory-2, memory-4, memory-5, memory-7, memory-8]
arms:
  profiles: 128
  own:
    facts_only: {profiles: 256}  # the chosen one
    default_client: false
    facts_first: false
    facts_listed: false
    no_guessing: false
