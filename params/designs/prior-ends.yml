# The same prompts, with all the facts and with none.
extends: prior.yml
drop: [dial.L4]
