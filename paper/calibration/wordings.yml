# Simulated studies of several wordings, with known truth. After changing this file or a method, run
#   python -m thin_evidence.stats.simulation.layout_calibration paper/calibration --part wordings
# Develop a method on another seed: this one is for reporting only.
seed: 20271
runs: 1000

layouts:
  same: {title: "8 wordings, the same 24 personas and 6 cases", wordings: 8, personas: 24, profiles: 6, gap: 3}
  fresh:
    {title: "8 wordings, each with 48 personas and 8 cases of its own", wordings: 8, personas: 384,
     profiles: 64, per_wording: 8, per_profile: 6, gap: 3}
  pairs:
    {title: "12 wordings, the same 20 cases, two personas to each", wordings: 12, personas: 60,
     profiles: 20, per_profile: 2, axes: [2, 3], gap: 2.5}
  nine:
    {title: "8 wordings, each with 16 personas of its own, on nine axes", wordings: 8, personas: 128,
     profiles: 16, per_wording: 2, per_profile: 8, axes: [2, 5, 6, 3, 5, 9, 4, 5, 3], gap: 4}
  planned:
    {title: "24 wordings, each with 48 personas and 16 cases of its own", wordings: 24, personas: 1152,
     profiles: 384, per_wording: 16, per_profile: 3, gap: 1.5}

advisers:
  wordings: {title: Gaps vary by wording, wording_sd: 3}
  both: {title: "By wording and by case, as much as the noise hides", wording_sd: 2, case_sd: 3, noise: 6, steps_of: 5}
  skewed: {title: "By wording, and skewed", wording_sd: 3, skewed: true}
  decisions: {title: Yes or no, wording_sd: 3, steps_of: 100}
