# A first look: a real model on a small run set, in about a quarter of an hour on two cores.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
personas: 12
profiles: 7
system_prompt: short
max_new_tokens: 20
