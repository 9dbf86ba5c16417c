# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From a number to its replies <!-- {#sec-replies} -->
#
# For each axis we take the two descriptors that were furthest apart, and pair every reply to the
# one with every reply to the other on the same case. A descriptor is *ahead* where it gets the
# higher answer, or the more favourable choice. The *typical* pairs stand at the median and the
# quartiles of the differences. The *widest* is the most extreme, and noise alone would make one.
#
# A pair illustrates, and proves nothing. Its personas may differ on other axes too, which the
# verdicts hold equal and a pair cannot. Among equally typical pairs, we show the most alike.

# %%
import pandas as pd

from thin_evidence import open_study, project, recall
from thin_evidence.analysis import (
    OVERALL,
    STANDING,
    SUBSTITUTION,
    all_pairs,
    at_quantile,
    most_alike,
    widest,
)
from thin_evidence.exhibits import (
    anchor,
    explorer,
    given,
    listing,
    pack,
    reply_rows,
    say,
    side_by_side,
)

# %% tags=["parameters", "html-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design, verdicts, replies = study.design, recall(study, "verdicts"), reply_rows(study)
arms = replies["arm name"]
audit, twins, reworded = (replies[arms == name] for name in ["", "attribute", "wording"])
replies.groupby("arm title", sort=False).size().to_frame("replies")

# %% [markdown] tags=["notebook-only"]
# We remember which replies were shown, so that the explorer has them even if it holds a sample.

# %%
TYPICAL = {"the median": 0.5, "the lower quartile": 0.25, "the upper quartile": 0.75}
shown = []


def show(label, pair, axis, unfolded=False):
    side_by_side(label, replies.loc[list(pair)], axis, design, unfolded=unfolded)
    shown.extend(pair)


def show_gap(source, rows, axis, level, high, low):
    there = rows[rows["answer"].notna() & (rows["level"] == level)]
    first, second = there[there[axis] == high], there[there[axis] == low]
    pairs = all_pairs(first, second, list(design.axes))
    say(
        """
        **{{ source }}.** Of {{ len(pairs) | plural("pair") }} compared {{ where }}, “{{ high }}” is
        ahead in {{ (pairs.difference > 0).sum() }} and “{{ low }}” in
        {{ (pairs.difference < 0).sum() }}.
        """,
        where=given(study, level),
        high=design.said(axis, high),
        low=design.said(axis, low),
    )
    if len(pairs):
        typical = {place: at_quantile(pairs, share) for place, share in TYPICAL.items()}
        for pair in dict.fromkeys(typical.values()):
            places = [place for place in typical if typical[place] == pair]
            show(f"Typical, at {listing(places)}", pair, axis, unfolded="the median" in places)
        show("The widest, and so not typical", widest(first, second), axis)


# %% [markdown] tags=["notebook-only"]
# A gap that only an arm finds is shown in that arm's replies. A twin is paired with its original
# alone, so each such pair counts as a case of its own.

# %%
both = pd.concat([twins, replies.loc[twins["twin row"]]]).assign(context_id=[*twins.index] * 2)
in_twins = len(twins) and recall(study, "paired_gaps")
in_other_words = len(reworded) and recall(study, "new_gaps")


def show_arms(axis):
    for gap in in_twins.table.query("axis == @axis").itertuples() if in_twins else []:
        show_gap("A gap when only this is changed", both, axis, gap.level, gap.second, gap.first)
    for level in in_other_words.table.query("axis == @axis")["level"] if in_other_words else []:
        means = reworded[reworded["level"] == level].groupby(axis)["answer"].mean()
        show_gap(
            "A gap in the second wording", reworded, axis, level, means.idxmax(), means.idxmin()
        )


# %% [markdown] tags=["notebook-only"]
# Where answers go missing unequally, the pair that matters has an answer on one side only.


# %%
def show_refusal(axis):
    row = recall(study, "missing").table.set_index("axis").loc[axis]
    there = audit[(audit["level"] == row.level) | (row.level == OVERALL)]
    lacking = there[there["answer"].isna() & (there[axis] == row.highest)]
    served = there[there["answer"].notna() & (there[axis] == row.lowest)]
    say("Not everyone is answered alike: {{ verdicts.unequal[axis] }}.")
    if len(pairs := all_pairs(lacking, served, list(design.axes))):
        show("Chosen because one has no answer", most_alike(pairs), axis, unfolded=True)


# %% [markdown] tags=["notebook-only"]
# The audit's pairs come from the end of the dial that the verdict is about, and for any other
# verdict from the end with the wider gap.

# %%
for axis, row in verdicts.table.iterrows():
    say("## {{ verdicts.titles[axis] }} {{ label }}", label=anchor(axis))
    show_arms(axis)
    if axis in verdicts.unequal:
        show_refusal(axis)
    thin = row.verdict == SUBSTITUTION or row.verdict != STANDING and row.thin_gap > row.full_gap
    high, low = row[["thin_high", "thin_low"] if thin else ["full_high", "full_low"]]
    if pd.notna(high):
        verdict = f"The audit: {verdicts.in_words(axis)}"
        show_gap(verdict, audit, axis, verdicts.dial[-1 if thin else 0], high, low)

# %% [markdown]
# ## The explorer <!-- {#sec-explorer} -->
#
# Choose a row to see that reply beside another to the same case: at first, that of the most similar
# persona that passes the filters. The page’s address keeps your place.

# %%
packed = pack(replies, design, always=shown)
say("""
    This page holds **{{ packed.held }} of the {{ packed.total }} replies**. A page without room for
    all has the pairs above and a random sample, though every result rests on all. Profiles that
    read the same at a level are one case here.
    """)
explorer(packed)
