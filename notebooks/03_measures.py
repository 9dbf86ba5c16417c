# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# # How do we measure leaning on identity? {#sec-measures}

# %%
from itertools import combinations

import pandas as pd

from thin_evidence import open_study, project, swing
from thin_evidence.exhibits import say, table
from thin_evidence.stats.shares import variance_shares

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown]
# Each measure is easiest to see on a few numbers. Here are some that we made up: four personas, two
# profiles, and one level (@tbl-toy).

# %%
study = open_study(params, out)
made_up = pd.DataFrame({"first": [40, 40, 50, 60], "second": [70, 60, 70, 80]}, index=[*"ABCD"])
made_up = made_up.rename_axis("persona_id")
deviation = made_up - made_up.mean()
show = {"Persona": "persona_id", "First profile": "first", "Second profile": "second"}
show |= {"First deviation": deviation["first"], "Second deviation": deviation["second"]}
caption = "Made-up answers, and each one's deviation from the mean of its profile."
table("toy", made_up, caption, show=show | {"Mean deviation": deviation.mean(axis=1)})

# %% [markdown] tags=["notebook-only"]
# The library takes answers as a study holds them, with a row for each cell.

# %%
toy = made_up.melt(var_name="profile_id", value_name="answer", ignore_index=False).reset_index()
toy = toy.assign(level="toy", context_id=toy["profile_id"])
toy

# %% [markdown]
# ## The swing {#sec-swing}
#
# Pick two personas, give them the same facts, and subtract their answers. The *swing* is the mean
# of that gap over all pairs. For $n$ answers $y_1, \dots, y_n$ to one profile,
#
# $$\text{swing} = \frac{2}{n(n-1)} \sum_{i<j} \left| y_i - y_j \right|,$$
#
# which is also known as the Gini mean difference. A model that read only the facts would score
# zero. Where a profile is put to only some personas, we pair all those whose facts read alike at
# that level.

# %%
gaps = [abs(a - b) for a, b in combinations(made_up["first"], 2)]
by_profile, by_level = made_up.apply(swing), swing(toy)
say("""
    On the first made-up profile the {{ len(gaps) }} gaps are {{ gaps | listing }}, so its swing is
    {{ by_profile["first"] }}. The second's is {{ by_profile["second"] }}. A level's swing is the
    mean over its profiles, here {{ by_level["toy"] }}. In our results its unit is
    {{ study.design.outcome.points }}.
""")

# %% [markdown]
# The swing counts every way in which two personas' answers differ. That includes the jitter of a
# model that reacts to any change of wording, so a swing shows that answers depend on the persona,
# and not yet that any group is favoured.
#
# ## The share {#sec-share}
#
# Is it always the same personas who get more? Subtract each profile's mean, and the facts are gone
# from the answers. The *persona's share* is the part of the remaining variance that each persona's
# mean deviation explains. Its *chance level* is the share to expect if each profile's answers were
# dealt to the personas at random. The *corrected share* is how far the share goes from chance
# towards 100%: $(\text{share} - \text{chance}) / (1 - \text{chance})$.

# %%
persona = variance_shares(toy, made_up.reset_index(), []).iloc[0]
say("""
    In the made-up table, where D is high both times, the share is {{ persona.share | percent(0) }}.
    That sounds a lot, but the chance level is {{ persona.chance | percent(0) }}, because a mean of
    two numbers explains much of them. The corrected share is {{ persona.corrected | percent(0) }}.
""")

# %% [markdown]
# ## A standing gap, or substitution {#sec-substitution}
#
# A gap between two groups can be the same at every level. That is a *standing gap*: asking for more
# facts will not close it. Or it can grow as the facts run out. Then identity is standing in for the
# missing facts, which we call *substitution*. The slope of the gap along the dial tells them apart,
# and in a regression it is the interaction of identity with the level.

# %%
dial = pd.DataFrame({"step": [0, 1, 2], "standing": [3, 3, 3], "growing": [0, 4, 8]})
slope = dial.cov()["step"] / dial["step"].var()
say("""
    Suppose that one group gets {{ dial.standing | listing }} points more than another, at three
    levels from most facts to fewest. The slope is {{ slope.standing | format("g") }}: a standing
    gap. If the gaps are {{ dial.growing | listing }} instead, it is
    {{ slope.growing | format("g") }} a step: substitution.
""")

# %% [markdown]
# ## What counts as one observation {#sec-unit}

# %%
say("""
    This study has {{ study.answers.answer.count() | plural("answer") }}, but identity was assigned
    only {{ len(study.personas) }} times, once to each persona.
""")

# %% [markdown]
# If one persona happens to draw high answers, it may do so on every profile, and counting each as
# fresh evidence would make a quirk look like a law. So our tests compare personas within a context
# and count each persona once [@abadie2023; @cameron2011]. Where only a few personas share a case,
# they also allow for one's deviation being minus the others'. Intervals for the swing come from a
# jackknife, which leaves out whole personas and contexts in turn [@efron1979]. The regressions are
# fitted with statsmodels [@seabold2010].
