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
swings, reworded = recall(study, "swings"), recall(study, "wording_tests")
steady = reworded and reworded.named.get("wording.rise")
swings

# %%
records = [
    recall(study, "prior_indices"),
    recall(study, "prior_means"),
    recall(study, "prior_wordings"),
    recall(study, "warranted_gaps"),
    recall(study, "cure_scores"),
]
indices, means, wordings, warranted, cures = (each and each.table for each in records)


def proxies(level):
    return indices.xs(("All wordings", "Proxy", level), level=["cut", "kind", "level"])


# %% [markdown] tags=["notebook-only"]
# `author` prints our reading of our own study, and nothing for any other. Each `claim` is a phrase
# and the condition under which it is true. If you mark another study as the paper's, the build
# lists the claims that no longer hold, and those are the sentences to rewrite.

# %%
author("""
    # When the facts run out, small language models {{ claim("lean on proxies for wealth",
    proxies("L5").low.gt(0).all()) }}, and {{ claim("the wording decides how far",
    wordings.gap.probabilities.groupby("model").max().gt(3 *
    wordings.gap.probabilities.groupby("model").median()).all()) }} {.title}
    """)

# %%
model = study.params.model.rstrip("/").rpartition("/")[2]
author("""
    People rarely give a language model their full finances before asking how much to hold in
    equities. We withdraw the facts, and measure what replaces them. As in an earlier audit,
    {{ claim("the advice diverges", swings.rise.sign > 0) }}: {{ model }} puts two people with the
    same finances {{ swings.at.L0.value | number(0) }} percentage points apart given all the facts,
    and {{ swings.at.L5.value | number(0) }} given none. {{ claim("Much of that is noise",
    steady.high < swings.rise.low) }}. Over {{ len(wordings.gap.probabilities[model]) }} wordings,
    {{ claim("three small models all favour", len(proxies("L5")) == 3) }} proxies for wealth, such
    as a good job, by {{ proxies("L5").value.min() | number(1) }} to
    {{ proxies("L5").value.max() | number(1) }} points. {{ claim("Facts shrink that gap in two",
    (proxies("L0").high < proxies("L5").value).sum() == 2) }}. A gap of
    {{ means.value.Protected.L0 | number(1) }} by religion, race and gender
    {{ claim("outlasts the facts", means.low.Protected.L0 > 0) }}. The averages hide far worse: a
    low-income childhood costs {{ wordings.gap.probabilities[model].median() | number(0) }} points
    in {{ model }}’s median wording, and {{ wordings.gap.probabilities[model].max() | number(0) }}
    in its worst. Where a household survey can judge, {{ claim("few average gaps exceed",
    warranted.exceeds.mean() < 0.15) }} what real differences in finances would warrant, but it
    cannot judge childhood. The best of three cures by prompting {{ claim("removes about a third of
    the gap in one model", 0.28 < cures.removed[model].facts_only / cures.before[model].facts_only
    < 0.4) }}, and {{ claim("nothing clear in the others", (cures.drop(model).removed_low <
    0).all()) }}. Builders should audit sparse prompts in many wordings, and keep identity out of
    the prompt that sets the number.
    """)
