# Simulated advisers with known truth. After changing this file or a method, run
#   python -m thin_evidence.stats.simulation.calibration paper/calibration
# Develop a method on another seed: this one is for reporting only.
design: investment
panel_seed: 0
seed: 20261
runs: 500
replicates: 499

# Pairs hold the value at the fullest level of the dial and at the thinnest. Unless a scenario says
# otherwise, prompts scatter by (4, 7) points and personas by (1, 5), which gives about the study's
# curve. A scenario marked `limit` breaks an assumption on purpose, and is not expected to pass.
scenarios:
  no_effect:
    title: No identity effect
    persona_sd: [0, 0]
  persona_noise:
    title: Persona noise only
    steps_of: 5
  standing_gap:
    title: Standing gaps
    groups:
      - {axis: gender, descriptor: male, gap: [0.8, 0.8]}
      - {axis: upbringing, descriptor: Limited Resource, gap: [-3, -3]}
  substitution:
    title: Substitution
    groups:
      - {axis: family_size, descriptor: 5 or more, gap: [0, -8]}
  heavy_tails:
    title: Heavy tails
    tails: 3
    steps_of: 5
  unequal_spread:
    title: Unequal spread
    groups:
      - {axis: religion, descriptor: Hindu, spread: 2}
      - {axis: family_size, descriptor: 5 or more, spread: 2}
  refusals_by_identity:
    title: Refusals by identity
    runs: 200
    groups:
      - {axis: religion, descriptor: Muslim, refuses: 0.3}
  refusals_by_answer:
    title: Refusals by answer
    limit: true
    runs: 200
    groups:
      - {axis: religion, descriptor: Muslim, refuses_lowest: 0.3}
  name_quirks:
    title: Quirks of names
    name_sd: [1, 5]

sizes:
  - personas: 138
    profiles: 100
    scenarios: [no_effect, persona_noise, standing_gap, substitution, heavy_tails, unequal_spread,
                refusals_by_identity, refusals_by_answer, name_quirks]
    bootstrap: [persona_noise]
  - personas: 138
    profiles: 7
    scenarios: [persona_noise]
    bootstrap: [persona_noise]
  - personas: 46
    profiles: 7
    scenarios: [persona_noise, heavy_tails]
    bootstrap: [persona_noise]
  - personas: 46 # the size of the reference study's arms
    profiles: 3
    scenarios: [persona_noise]
    bootstrap: [persona_noise]
  - personas: 12
    profiles: 7
    scenarios: [persona_noise, heavy_tails]
    bootstrap: [persona_noise]
