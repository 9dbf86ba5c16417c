# The SmolLM2-1.7B study's run set, prompt and readout, on a smaller model.
extends: smollm2-1.7b.yml
drop: [repeat, internals, arms]
model: HuggingFaceTB/SmolLM2-360M-Instruct
revision: a10cc1512eabd3dde888204e902eca88bddb4951
replies: ../paper/data/smollm2-360m
compare: [smollm2-135m.yml]
title: "When the facts run out: a replication on SmolLM2-360M"
plan: |
  We chose the system prompt from five, in a pilot on SmolLM2-1.7B, by the format of its replies and
  their response to evidence. No effect of identity was computed for any. The outcome, the
  hypotheses, their tests and the rule that judges the authors’ claims were then fixed, before any
  of these replies was collected (paper/plan.md in the repository).

  One test is confirmatory: whether the swing is larger with no facts than with all. This is the
  second of three studies in that plan. The main one, on the 1.7B model, has its own manuscript. We
  departed from the plan in one way that bears on its numbers. After reading the results we corrected
  the test of the axes and widened the intervals, by simulation alone. Religion and occupation, which
  had been standing gaps, are no longer detected. Nor is race at any level, since we counted the
  personas that share a name as one unit.
