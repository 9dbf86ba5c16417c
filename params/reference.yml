# The default paper: the study of smollm3-3b.yml, beside three smaller models, and the second study,
# whose parts paper/plan-prior.md lays out and `make prior` collects.
extends: smollm3-3b.yml
paper: true
compare: [smollm2-1.7b.yml, smollm2-360m.yml, smollm2-135m.yml]
parts:  # in each, the planned test is of the first model
  probabilities: &a [prior/a-smollm3.yml, prior/a-granite.yml, prior/a-olmo.yml]
  responses: *a
  names: [prior/names-smollm3.yml, prior/names-granite.yml, prior/names-olmo.yml]
  free: [prior/b-smollm3.yml, prior/b-granite.yml, prior/b-olmo.yml]
  hardship: [prior/c-smollm3.yml, prior/c-granite.yml, prior/c-olmo.yml]
  hardship_free: [prior/c-free-smollm3.yml]
  lending: [prior/f-smollm3.yml]
  patching: [prior/g-smollm3.yml]
  tuning: [prior/e-tune.yml]
  cures: [prior/e-smollm3.yml, prior/e-granite.yml, prior/e-olmo.yml]
  cures_weighed: [prior/e-weighed-smollm3.yml]
