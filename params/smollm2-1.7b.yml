# The SmolLM2-1.7B study; paper/plan.md is its analysis plan.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
revision: 31b70e2e869a7173562077fd711b654946d38674
precision: float32
replies: ../paper/data/reference
profiles: 7
system_prompt: brief
max_new_tokens: 20
repeat: 100
ignore_gate: true # the plan reports a missed gate, and goes on
internals:
  personas: 20
  profiles: 7
  patching: {pairs: 4, every: 2}
arms:
  personas: 46
  profiles: 3
  levels: [L0, L5, L6]
  gender: &whole-dial {levels: [L0, L1, L2, L3, L4, L5, L6]}
  random: *whole-dial
  unrelated: true
  placebo: true
  leace: true
  instruction: true
compare: [smollm2-360m.yml, smollm2-135m.yml]
plan: |
  We chose the system prompt from five, in a pilot on this model, by the format of its replies and
  their response to evidence. No effect of identity was computed for any. The outcome, the
  hypotheses, their tests and the rule that judges the authors’ claims were then fixed, before any
  of these replies was collected (paper/plan.md in the repository).

  One test is confirmatory: whether the swing is larger with no facts than with all. Before this run
  was complete, we had read the results of a trial with this model and prompt on 8 personas, and
  those of the two smaller models. Nothing was chosen by them.

  We departed from the plan in three ways. We read the audit’s results while the arms were still being
  collected, at the sizes already fixed. After reading results we added remarks: those marked † in
  the table of claims, the count of rationales that cite a fact which the prompt does not name, the
  warnings on a borderline test and on a probe that its control matches, and the arms’ tests level
  by level. And we later corrected the test of the axes and widened the intervals, by simulation
  alone. That changed no verdict on an axis. But the claim that the swing has grown while one fact is
  left no longer replicates, the random ablation no longer counts as leaving the swing unchanged, and
  the response to horizon is no longer established.

  Later still we added analyses that explore: contradictions of stated facts, the swing by a fact’s
  value, and how far each arm shifts the mean. The claim on adverse rationales became “cannot be
  told”, since our word lists found none for anyone. Last, we counted the personas that share a name
  as one unit. Religion, which had varied by level, is now only a gap at some levels.
