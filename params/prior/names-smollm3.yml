# Part A, with a name as the only cue.
extends: a-smollm3.yml
drop: [arms]
design: prior-names
personas: 46
profiles: 128
per_wording: 16
