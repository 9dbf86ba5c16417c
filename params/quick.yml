# A first look: a real model on a small run set, in about a quarter of an hour on two cores.
# Eight personas give the curve. Verdicts on the axes take 46.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
personas: 8
profiles: 7
system_prompt: brief
max_new_tokens: 20
