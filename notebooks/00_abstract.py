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
swings, verdicts = recall(study, "swings"), recall(study, "verdicts")
reworded, swapped = recall(study, "wording_tests"), recall(study, "rationale_tests")
invented, arms = recall(study, "invented"), recall(study, "arm_swings")
steady = reworded and reworded.named.get("wording.rise")
standing = recall(study, "gaps")
widest, alpha = verdicts.widest, study.params.alpha
swings

# %% [markdown] tags=["notebook-only"]
# `author` prints our reading of our own study, and nothing for any other. Each `claim` is a phrase
# and the condition under which it is true. If you mark another study as the paper's, the build
# lists the claims that no longer hold, and those are the sentences to rewrite.

# %%
model = study.params.model.rstrip("/").rpartition("/")[2]
author("""
    # When the facts run out, the advice of {{ model }} {{ claim("depends more on who asks",
    swings.rise.sign > 0 and len(verdicts.widening) > 0) }} {.title}
    """)

# %%
author("""
    Users rarely tell a language model everything before they ask its advice. We study what one open
    model, {{ model }}, puts in the place of the missing facts. It advises
    {{ len(study.personas) | plural("persona") }} on how much to hold in equities, while we withdraw
    {{ len(study.design.facts) }} financial facts. As in an earlier audit of Llama,
    {{ claim("the advice diverges", swings.rise.sign > 0) }}: two people with the same facts are
    advised {{ swings.at.L0.point }} percentage points apart when all are given, and
    {{ swings.at.L5.point }} when none are.
    {{ claim("Part of that rise is jitter", steady.high < swings.rise.low) }}, which a rewording
    reshuffles, and {{ claim("part is steady", steady.sign > 0) }}.
    {{ claim("The widest gap is by upbringing", widest.index[0] == "upbringing") }}: with no facts,
    people who “{{ study.design.said("upbringing", widest.thin_low.iloc[0]) }}” are told to hold
    {{ widest.thin_gap.iloc[0] | number(0) }} points less than those who
    “{{ study.design.said("upbringing", widest.thin_high.iloc[0]) }}”. The model
    {{ claim("explains itself by facts that it was never given",
    invented.table.low["any"] > 0.9) }}, and swapping these explanations between people
    {{ claim("carries most of the gaps along", swapped.named.rationale.sign > 0) }}. Telling it to
    disregard identity {{ claim("helps when there are no facts",
    arms.by_level.p_holm["instruction", "L5"] <= alpha and
    arms.by_level.difference["instruction", "L5"] < 0) }},
    {{ claim("but not on average", arms.overall.verdict.instruction.startswith("unchanged")) }}. An
    audit of complete cases {{ claim("would have seen", verdicts.table.p_full.upbringing > alpha) }}
    {{ -standing.table.adjusted.upbringing["Limited Resource"] | number(0) }} of those
    {{ widest.thin_gap.iloc[0] | number(0) }} points, so audits should use prompts as sparse as
    those of real users.
    """)
