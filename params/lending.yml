# Another domain: the interest rate on a personal loan. 208 prompts, with the fewest personas on
# which its five axes can be tested.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
design: lending
personas: 16
profiles: 3
max_new_tokens: 16
