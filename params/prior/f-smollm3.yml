# Part F: the lending decision.
extends: a-smollm3.yml
drop: [arms]
design: prior-lending
personas: 576
profiles: 192
