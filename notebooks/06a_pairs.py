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
ex.save_table("attribute_pairs", gaps)
gaps["title"] = gaps["axis"].map(lambda axis: design.axes[axis].title)
clear, apart = gaps[gaps["p_holm"] <= alpha], gaps[gaps["p_apart"] <= alpha]

# %% [markdown] tags=["notebook-only"]
# The first page must not leave an axis as "not detected" if its pairs show a gap.

# %%
verdicts = recall(study, "verdicts")
new = clear[~clear["axis"].isin(verdicts.detected)].sort_values("p").drop_duplicates("axis")
keep(study, "paired_gaps", Rows(table=new)).table

# %%
digits, tested = design.outcome.digits, gaps.dropna(subset="p")
untested = [design.axes[axis].title for axis in arm.contrasts if axis not in set(tested["axis"])]
say("""
    We made {{ gaps.pairs.sum() | plural("pair") }}, for one contrast on each axis (@fig-pairs).
    {% if arm.pairs.difference.isna().any() %} Another {{ arm.pairs.difference.isna().sum() }} lack
    an answer and are left out, which could hide a gap. {% endif %}
    {% if design.name_axes and design.name_axes[0] in design.stated_axes %} The name stays, so a gap
    that it carries is in the regression and not in the pairs, and a twin may bear the name of
    another group.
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
    {{ len(tested) | plural("test") }}. {% endif %}

    {% for row in new.itertuples() %} **The audit did not detect the gap by
    {{ row.title | lower }}.** At {{ row.level }}, “{{ row.second }}” less “{{ row.first }}” is
    {{ row.gap | number(digits) }} in the pairs (95% interval
    {{ row.low | interval(row.high, digits) }}; corrected {{ row.p_holm | p_equals }})
    {% if pd.notna(row.regression) %}, and {{ row.regression | number(digits) }} by the regression
    ({{ row.regression_low | interval(row.regression_high, digits) }}){% endif %}. {% endfor %}
    {% if len(apart) %} **The pairs and the regression disagree** on
    {{ (apart.title.str.lower() + " at " + apart.level) | listing }}.
    {% elif gaps.p_apart.count() %} After correction, we detect no contrast on which the two differ.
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

# %%
known = clear.loc[clear["axis"].isin(verdicts.detected), "axis"].unique()
said = worded("""
    Changing one attribute alone {% if len(known) %} makes a gap by {{ verdicts.named(known) }}
    {% endif %} {% if len(new) %} {{ ". It also makes one" if len(known) else "makes a gap" }} by
    {{ verdicts.named(new.axis) }}, which the audit did not detect {% endif %}
    """)
if len(clear):
    finding("glance", "**Does one attribute alone move it?** {said} (@sec-pairs).", said=said)
    finding("conclusion", "{said} (@sec-pairs).", said=said)
    finding("abstract", "{said}.", said=said)
