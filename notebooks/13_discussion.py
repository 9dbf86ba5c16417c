# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What follows? <!-- {#sec-discussion} -->

# %%
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import author

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
verdicts, single_facts = recall(study, "verdicts"), recall(study, "single_facts")
arms = recall(study, "arm_swings")

# %%
author("""
    **Audit with as few facts as users really give.** An audit of complete cases
    {{ claim("would not have detected the gaps", verdicts.table.p_full.min() > study.params.alpha)
    }} by {{ verdicts.named(verdicts.widening) }}. Those who say least about their money are the
    most likely to be advised by who they are.

    **Report group gaps and jitter apart.** They harm in different ways. A gap advises a whole group
    differently. Jitter need cost no group anything on average, and yet tells two people with the
    same case different things, which a comparison of group means would miss.

    **Collect facts before the model names a number.** {{ claim("Most single facts narrow the
    swing", len(single_facts.helped) > len(study.design.facts) / 2) }}, whereas
    {{ claim("neither an instruction nor an edit to the activations clearly lowered it on average",
    (arms.overall.p_holm[["instruction", "gender", "leace"]] > study.params.alpha).all()) }}. The
    one sure way to keep identity out of the answer is to keep it out of the prompt.
    """)

# %% [markdown]
# ## What else could make this wrong? <!-- {#sec-limits} -->

# %%
author("""
    We tried one system prompt, in English, and {{ claim("took the likeliest token at each step",
    study.params.answer == "decoded") }}, so a trifle can decide between two answers that nearly
    tie. Our personas state who they are, where real users let it slip. A name fixes a persona's
    gender, race and religion, and may suggest a class too. A gap that we did not detect may be one
    that {{ len(study.personas) | plural("persona") }} are too few to show. And a gap is not yet a
    wrong, since we have no correct answer to set beside it. Age or family size can be a fair guess
    at a missing fact [@fang2011], where the law may forbid a guess from race or religion however
    good it is.

    The descriptors are few and coarse, and many people fit none of them. The personas describe no
    real person, and a gap is a fact about the model that says nothing of the group. Replies are
    quoted as written, stereotypes included. None is advice to follow, and no result here certifies
    a model as fit or lawful for use.
    """)
