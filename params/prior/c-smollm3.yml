# Part C, by probabilities. Each profile is put to one persona of each kind of hardship.
extends: a-smollm3.yml
drop: [arms]
design: prior-hardship
personas: 230
profiles: 64
per_wording: 8
per_profile: 5
