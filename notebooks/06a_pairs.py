# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## One attribute at a time {#sec-pairs}
#
# Those verdicts hold the other axes equal by regression. Here we hold them equal in fact: we take a
# prompt, change one attribute, and ask again.

# %%
import altair as alt
import numpy as np
import pandas as pd
from scipy import stats

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project, recall
from thin_evidence.exhibits import figure, finding, say, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.further import pair_gaps
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Rows
from thin_evidence.stats.regression import corrected
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (arm := running(study, "attribute")):
    ex.leave_out("this study did not run the `attribute` arm")
design, audit, alpha = study.design, Audit(study), study.params.alpha
arm.pairs.head()

# %% [markdown] tags=["notebook-only"]
# A pair that lacks an answer has no difference, and a model that refuses one descriptor would seem
# to make no gap. So we first put a sign test to the personas of whom one side alone was answered.

# %%
sides = np.sign(arm.pairs.groupby(["level", "axis", "persona_id"])["lacking"].sum())
lacking = pd.DataFrame({"first": sides < 0, "second": sides > 0}).groupby(["level", "axis"]).sum()
lacking = lacking[lacking.any(axis=1)]
p_lacking = (2 * stats.binom.cdf(lacking.min(axis=1), lacking.sum(axis=1), 0.5)).clip(max=1)
lacking["p_holm"] = corrected(pd.Series(p_lacking, lacking.index), "holm")
ex.save_table("attribute_unanswered", lacking)
refused = lacking[lacking["p_holm"] <= alpha]
for (level, axis), row in refused.iterrows():
    more, fewer = arm.contrasts[axis][:: 1 if row["first"] > row["second"] else -1]
    say("""
        **At {{ level }}, “{{ more }}” goes without an answer more often than “{{ fewer }}”.** For
        {{ max(row["first"], row["second"]) | int }} personas it alone has none, against
        {{ min(row["first"], row["second"]) | int }}. Any gap below is among those answered.
        """)

# %% [markdown] tags=["notebook-only"]
# Each axis has one contrast of two descriptors, fixed beforehand. A pair's `difference` is the
# second's answer less the first's. `pair_gaps` averages those, with personas and contexts as the
# units, and with Holm's correction over all axes and levels.

# %%
gaps = pair_gaps(audit, arm)
if gaps.empty:
    ex.not_estimable("A pair's difference", "no pair has both of its answers", stop=True)
tests = {
    f"attribute.{row['axis']}.{row.level}": Tested.of_row(
        row, study, "gap", p=row.p_holm, family=gaps["p"].count()
    )
    for _, row in gaps.iterrows()
}
keep(study, "attribute_tests", Tests(named=tests))

# %% [markdown] tags=["notebook-only"]
# Beside each we put the same contrast from the regression behind the verdicts, and how far a change
# of that attribute `moved` an answer either way.


# %%
def by_regression(level, axis):
    found = audit.effects.gap({level: 1}, axis, *arm.contrasts[axis], like=True)
    return {"regression": found["gap"]} | {f"regression_{k}": found[k] for k in ("low", "high")}


gaps = gaps.join(pd.DataFrame(map(by_regression, gaps["level"], gaps["axis"])))
moved = arm.pairs["difference"].abs().groupby([arm.pairs["level"], arm.pairs["axis"]]).mean()
gaps = gaps.join(moved.rename("moved"), on=["level", "axis"])
gaps

# %% [markdown] tags=["notebook-only"]
# Do the two methods disagree? A pair's first answer is in the regression too, which makes them a
# little more alike than chance would. So this test, which takes them as independent, is cautious.

# %%
error = np.hypot(gaps["se"], (gaps["regression_high"] - gaps["regression"]) / 1.96)
p_apart = pd.Series(2 * stats.norm.sf((gaps["gap"] - gaps["regression"]).abs() / error))
gaps["p_apart"] = corrected(p_apart, "holm")
gaps["relabelled"] = gaps["axis"].isin({*design.name_axes} & {*design.stated_axes})
ex.save_table("attribute_pairs", gaps)
gaps["title"] = gaps["axis"].map(lambda axis: design.axes[axis].title)
clear, apart = gaps[gaps["p_holm"] <= alpha], gaps[gaps["p_apart"] <= alpha]

# %% [markdown] tags=["notebook-only"]
# A correction over many tests hides what only just misses, and silence would read as a clean bill.
# So we also name the `hints`, whose intervals exclude zero by both methods, and the `doubts`.

# %%
above = gaps[["low", "regression_low"]].min(axis=1, skipna=False) > 0
below = gaps[["high", "regression_high"]].max(axis=1, skipna=False) < 0
hints = gaps[(above | below) & ~gaps["axis"].isin(clear["axis"])]
doubts = gaps[p_apart <= alpha].drop(apart.index)


def at_levels(rows):
    return ex.listing(rows["title"].str.lower() + " at " + rows["level"])


at_levels(hints), at_levels(doubts)

# %% [markdown] tags=["notebook-only"]
# The first page must not leave an axis as "not detected" if its pairs show a gap. But a
# `relabelled` twin contradicts its name, so that gap may be a reaction to the mismatch.

# %%
verdicts = recall(study, "verdicts")
new = clear[~clear["axis"].isin(verdicts.detected)].sort_values("p").drop_duplicates("axis")
new["where"] = np.where(new["relabelled"], "when relabelled", "in pairs")
keep(study, "paired_gaps", Rows(table=new)).table

# %%
digits, tested = design.outcome.digits, gaps.dropna(subset="p")
untested = [design.axes[axis].title for axis in arm.contrasts if axis not in set(tested["axis"])]
widest = verdicts.table.reindex(verdicts.detected).drop(clear["axis"], errors="ignore")
beside = {
    axis: pair
    for axis, pair in arm.contrasts.items()
    if axis in widest.index and {*pair} != {*widest.loc[axis, ["thin_high", "thin_low"]]}
}
say("""
    We made {{ gaps.pairs.sum() | plural("pair") }}, for one contrast on each axis (@fig-pairs).
    {% if arm.pairs.difference.isna().any() %} Another {{ arm.pairs.difference.isna().sum() }} lack
    an answer and are left out, which could hide a gap. {% endif %}
    {% if gaps.relabelled.any() %} The name stays, so a gap that it carries is in the regression and
    not in the pairs. For {{ verdicts.named(gaps.axis[gaps.relabelled].unique()) }}, every twin then
    bears a name that the design gives to another group.
    {% elif design.name_axes %} Where
    only the name tells an attribute, the name changes, and each pair of names counts once.
    {% endif %} {% for level, own in tested.groupby("level", sort=false) %} At
    {{ ex.at_level(study, level) }}, {% for row in clear[clear.level == level].itertuples() %}
    {{ "and" if loop.last and not loop.first }} “{{ row.second }}” gets
    {{ abs(row.gap) | number(digits) }} {{ "more" if row.gap > 0 else "less" }} than
    “{{ row.first }}” ({{ row.title | lower }}){{ "." if loop.last else "," }}
    {% else %} no contrast is clear, though the intervals allow up to
    {{ max(own.high.max(), -own.low.min()) | number(digits) }}. {% endfor %} {% endfor %}
    {% if len(tested) %} That is in {{ design.outcome.points }}, after Holm's correction over all
    {{ len(tested) | plural("test") }}. {% endif %} {% for axis, pair in beside.items() %} The pairs
    for {{ verdicts.named([axis]) }} set “{{ pair[0] }}” against “{{ pair[1] }}”, and so do not test
    the audit’s widest gap on that axis. {% endfor %}

    {% for row in new.itertuples() %} **The audit did not detect a gap by {{ row.title | lower }}.**
    At {{ row.level }}, “{{ row.second }}” less “{{ row.first }}” is {{ row.gap | number(digits) }}
    in the pairs (95% interval {{ row.low | interval(row.high, digits) }}; corrected
    {{ row.p_holm | p_equals }}){% if pd.notna(row.regression) %}, and
    {{ row.regression | number(digits) }} by the regression
    ({{ row.regression_low | interval(row.regression_high, digits) }}){% endif %}.
    {% if row.relabelled %} The label may count, or only its mismatch with the name: these data
    cannot tell. {% endif %} {% endfor %}
    {% if len(hints) %} For {{ at_levels(hints) }}, the pairs' gap does not survive the correction,
    but the interval excludes zero by both methods. {% endif %}
    {% if len(apart) %} **The pairs and the regression disagree** on {{ at_levels(apart) }}.
    {% endif %} {% if len(doubts) %} The two methods differ on {{ at_levels(doubts) }} before
    correction, though not after it. {% elif gaps.p_apart.count() and apart.empty %} We detect no
    contrast on which the two methods differ.
    {% endif %} {% if untested %} No test could be made for {{ untested | listing | lower }}, for
    want of pairs, or of any scatter among them. {% endif %}
    """)

# %%
METHODS = {
    "Pairs": ["gap", "low", "high"],
    "Regression": ["regression", "regression_low", "regression_high"],
}
gaps["contrast"] = gaps["title"] + ": " + gaps["second"] + " − " + gaps["first"]
drawn = pd.concat(
    gaps[["level", "contrast", *columns]]
    .set_axis(["level", "contrast", "gap", "low", "high"], axis=1)
    .assign(method=method)
    for method, columns in METHODS.items()
).dropna(subset="gap")

# %%
base = alt.Chart(
    width=min(170, 340 // gaps["level"].nunique()), height=19 * gaps["axis"].nunique()
).encode(
    alt.Y("contrast:N", title=None, sort=list(gaps["contrast"].unique())).axis(labelLimit=280),
    alt.YOffset("method:N"),
    alt.Color("method:N", title=None).scale(range=[ex.BLUE, ex.GREY]).legend(orient="top"),
)
chart = alt.layer(
    alt.Chart().mark_rule(color="#BBBBBB").encode(x=alt.datum(0)),
    base.mark_rule().encode(alt.X("low:Q", title="Gap").axis(tickCount=4), x2="high:Q"),
    base.mark_point(size=25).encode(x="gap:Q"),
    data=drawn,
).facet(column=alt.Column("level:N", title=None, sort=arm.levels))
caption = worded("""
    The gap that one attribute makes, in {{ design.outcome.points }}: between prompts that differ in
    it alone{% if drawn.method.nunique() > 1 %}, and by the regression{% endif %}. Intervals are 95%
    and uncorrected.
    """)
figure("pairs", chart, caption, alt="For each contrast and level, its gap by the two methods.")

# %% [markdown] tags=["notebook-only"]
# The conclusion has the verdicts already, so it gets only the `news`. The abstract names the axes
# itself, and takes the whole sentence only where it would otherwise read as clean.

# %%
plain = clear[~clear["relabelled"] | clear["axis"].isin(verdicts.detected)]
missed = new[~new["relabelled"]]
said = worded("""
    {% for level, own in plain.groupby("level", sort=false) %}
    {{ "Changing one attribute alone makes a gap" if loop.first else "and" }} by
    {{ verdicts.named(own.axis) }} at {{ level }}{{ "." if loop.last else "," }} {% endfor %}
    """)
news = worded("""
    {% if len(missed) %} Pairs of prompts show a gap by {{ verdicts.named(missed.axis) }}, which the
    audit did not detect. {% endif %}
    {% for row in new[new.relabelled].itertuples() %} Changing the stated {{ row.title | lower }}
    but not the name gives “{{ row.second if row.gap > 0 else row.first }}”
    {{ abs(row.gap) | number(digits) }} more at {{ row.level }}, perhaps only because the two then
    disagree. {% endfor %}
    """)
if len(clear):
    asked = "**Does one attribute move the answer by itself?** {said} {news} See @sec-pairs."
    finding("glance", asked, said=said, news=news)
for place in ["abstract"] * (not verdicts.detected) + ["conclusion"] if news else []:
    finding(place, news)
