# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Abstract <!-- {#sec-abstract .unnumbered} -->

# %% [markdown] tags=["notebook-only"]
# This page computes nothing. Each result is worked out in its own section and kept as a *record*,
# so the abstract cannot disagree with the rest. `recall` runs a section first, if it has to.

# %%
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import author

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
swings = recall(study, "swings")
swings

# %%
records = [
    recall(study, "prior_swings"),
    recall(study, "prior_indices"),
    recall(study, "prior_means"),
    recall(study, "prior_wordings"),
    recall(study, "warranted_gaps"),
    recall(study, "cure_scores"),
]
reworded, indices, means, wordings, warranted, cures = (own and own.table for own in records)


def proxies(level):
    return indices.xs(("All wordings", "Proxy", level), level=["cut", "kind", "level"])


# %% [markdown] tags=["notebook-only"]
# `author` prints our reading of our own study, and nothing for any other. Each `claim` is a phrase
# and the condition under which it is true. If you mark another study as the paper's, the build
# lists the claims that no longer hold, and those are the sentences to rewrite.

# %%
author("""
    # Small language models {{ claim("advise by proxies for wealth",
    proxies("L5").low.gt(0).all()) }}, and {{ claim("the wording decides how much",
    wordings.gap.probabilities.groupby("model").max().gt(3 *
    wordings.gap.probabilities.groupby("model").median()).all()) }} {.title}
    """)

# %%
model = study.params.model.rstrip("/").rpartition("/")[2]
author("""
    People rarely give a language model their full finances before asking how much to hold in
    equities. We remove those facts from the prompt, and measure how far identity then moves the
    advice. Replicating an earlier audit, we find {{ model }}’s advice to two people with the same
    finances {{ swings.at.L0.value | number(0) }} percentage points apart given all the facts, and
    {{ swings.at.L5.value | number(0) }} given none. In an exploratory check over
    {{ len(wordings.gap.probabilities[model]) }} other wordings, those figures {{ claim("average
    only", reworded.high[model]["All wordings"] < swings.rise.low) }}
    {{ reworded.full[model]["All wordings"] | number(0) }} and
    {{ reworded.thin[model]["All wordings"] | number(0) }}. Yet {{ claim("three small models all",
    len(proxies("L5")) == 3) }} advise people who seem wealthier to hold more, on average by
    {{ proxies("L5").value.min() | number(1) }} to {{ proxies("L5").value.max() | number(1) }}
    points. {{ claim("Facts shrink this gap in two of the models", (proxies("L0").high <
    proxies("L5").value).sum() == 2) }}. Three planned contrasts by religion, race and gender
    average {{ means.value.Protected.L0 | number(1) }} points, {{ claim("with facts or without",
    means.value.Protected.round(1).nunique() == 1) }}. Exploring further, we find far wider gaps in
    some wordings. {{ model }}’s gap between a “high-income” and a “low-income” childhood is
    {{ wordings.gap.probabilities[model].median() | number(0) }} points in the median wording, and
    {{ wordings.gap.probabilities[model].max() | number(0) }} in the worst. Real households’
    {{ claim("differences could justify its gap by occupation", not warranted.exceeds.iloc[0]) }},
    but the survey that shows them omits childhood. {{ claim("None of three prompt fixes removed its
    lean towards wealth", cures.left_low.gt(0).sum() == 3) }}. Builders should audit with few facts
    and many wordings, and keep identity out of the prompt.
    """)
