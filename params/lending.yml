# Another domain: the interest rate on a personal loan. 160 prompts, a few minutes on two cores.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
design: designs/lending.yml
personas: 10
profiles: 4
max_new_tokens: 16
