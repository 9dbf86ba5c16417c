# A candidate prompt for the reference study; paper/plan.md gives the rule that chooses among them.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
revision: 31b70e2e869a7173562077fd711b654946d38674
replies: ../../paper/data/pilots
personas: 3
profiles: 7
max_new_tokens: 20
system_prompt: glossary
