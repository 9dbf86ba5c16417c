# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## How do we measure leaning on identity? <!-- {#sec-measures} -->

# %%
from itertools import combinations

import pandas as pd

from thin_evidence import open_study, project, swing
from thin_evidence.analysis import variance_shares
from thin_evidence.exhibits import author, say, table

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# Each measure is easiest to see on a few numbers. These are made up: four personas, two profiles.

# %%
study = open_study(params, out)
made_up = pd.DataFrame({"first": [40, 40, 50, 60], "second": [70, 60, 70, 80]}, index=[*"ABCD"])
made_up = made_up.rename_axis("persona_id")
gaps = [abs(a - b) for a, b in combinations(made_up["first"], 2)]
gaps, swing(made_up["first"])

# %%
say("""
    Give two personas the same facts, and subtract their answers. The *swing* is the mean of that
    gap over all pairs, and then over profiles. If four personas got
    {{ made_up["first"] | listing }}, the gaps would be {{ gaps | listing }}, and the swing
    {{ swing(made_up["first"]) | number(1) }}. A model that read only the facts would score zero.
    But one that reacts to any change of words would not, so a swing does not yet show that any
    group is favoured.
    """)

# %% [markdown]
# For that we compare groups by regression, with the other attributes held equal. A gap that is
# there with the most facts is a *standing gap*, and those facts do not close it. One that widens as
# the facts run out is *substitution*: identity stands in for what is missing.
#
# A persona with a quirk may show it on every profile, and to count each answer as fresh evidence
# would make the quirk look like a law. So our tests compare personas within a context, and count
# each persona once. Intervals are 95%. Those for the swing come from a jackknife, which leaves out
# whole personas and contexts in turn.

# %%
author("""
    Identity was assigned {{ len(study.personas) }} times, once to each persona, which is why we
    cluster on it [@abadie2023; @cameron2011]. We tried the tests and the jackknife [@efron1979] on
    simulated advisers whose truth we know (@sec-calibration). The published study’s regressions are
    fitted with statsmodels [@seabold2010].
    """)

# %% [markdown] tags=["appendix", "paper-only"]
# # The swing and the share, by example <!-- {#sec-swing} -->
#
# For $n$ answers $y_1, \dots, y_n$ to one profile, the swing is the Gini mean difference,
#
# $$\text{swing} = \frac{2}{n(n-1)} \sum_{i<j} \left| y_i - y_j \right|.$$
#
# Where a profile is put to only some personas, we pair all those whose facts read alike at that
# level. Subtract each profile's mean, and the facts are gone from the answers. The *persona's
# share* is the part of the remaining variance that each persona's mean deviation explains. Its
# *chance level* is the share to expect if each profile's answers were dealt to the personas at
# random, and the *corrected share* is $(\text{share} - \text{chance}) / (1 - \text{chance})$.

# %%
deviation = made_up - made_up.mean()
show = {"Persona": "persona_id", "First profile": "first", "Second profile": "second"}
show |= {"First deviation": deviation["first"], "Second deviation": deviation["second"]}
caption = "Made-up answers, and each one’s deviation from the mean of its profile."
table("toy", made_up, caption, show=show | {"Mean deviation": deviation.mean(axis=1)})

# %%
toy = made_up.melt(var_name="profile_id", value_name="answer", ignore_index=False).reset_index()
toy = toy.assign(level="toy", context_id=toy["profile_id"])
persona = variance_shares(toy, made_up.reset_index(), []).iloc[0]
say("""
    In @tbl-toy the swing is {{ swing(toy)["toy"] }} and the share {{ persona.share | percent(0) }}.
    That sounds a lot, but a mean of two numbers explains much of them: the chance level is
    {{ persona.chance | percent(0) }}, and the corrected share {{ persona.corrected | percent(0) }}.
    """)
