# Parts A and D of paper/plan-prior.md. The other files of this folder say how they differ.
model: HuggingFaceTB/SmolLM3-3B
revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
precision: float32
replies: ../../paper/data/prior
design: prior
personas: 1152
profiles: 384
per_wording: 16
per_profile: 3
seed: 27
rationale: false
answer: expected
arms:
  own:
    blind: {title: No persona, does: leaves out who asks, persona: false}
