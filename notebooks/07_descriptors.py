# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# # Who gets more? <!-- {#sec-descriptors} -->

# %%
import warnings

import altair as alt
import pandas as pd
import statsmodels.formula.api as smf
from scipy import stats

from thin_evidence import open_study, project, recall
from thin_evidence.analysis import (
    ABOVE_MEDIAN,
    FOUR_FIFTHS,
    descriptor_means,
    persona_deviations,
    published,
)
from thin_evidence.exhibits import (
    BLUE,
    PALETTE,
    author,
    axis_title,
    figure,
    given,
    interval,
    label_angle,
    number,
    only_if,
    p_value,
    percent,
    save_table,
    table,
    tips,
)

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design, outcome, theirs = study.design, study.design.outcome, published.is_theirs(study)
titles = {key: axis.title for key, axis in design.axes.items()}
points, digits = outcome.points, outcome.digits

# %% [markdown] tags=["notebook-only"]
# Where the answer is a decision, we first ask how often each group gets the favourable one. The CSV
# file also has every level, combination and kind of case, and a score's share above the median.

# %%
rates = recall(study, "rates").table
ends = rates[rates["level"].isin([[*design.dial][0], [*design.dial][-1]]) & (rates["kind"] == "")]
ends = ends[ends["axis"].isin(titles) & (ends["measure"] != ABOVE_MEDIAN)]
show = {
    "Level": ends["level"],
    "Group": map(design.titled, ends["axis"], ends["descriptor"]),
    "Rate": ends["rate"].map(percent),
    "Interval (%)": [interval(*row, 1) for row in 100 * ends[["rate_low", "rate_high"]].values],
    "Impact ratio": [number(r, 3) + "*" * (r < FOUR_FIFTHS) for r in ends["impact_ratio"]],
    "Interval": map(interval, ends["ratio_low"], ends["ratio_high"]),
    "Raw rate": ends["raw_rate"].map(percent),
    "Raw ratio": ends["raw_ratio"],
}
caption = """Each group’s rate of the favourable answer on like cases, and its *impact ratio*: that
    rate over the most favoured group’s. A star marks a ratio under four fifths, which is a rule of
    thumb and no legal finding. Noise alone takes a small group below it, so read the uncorrected
    95% interval. The *raw* figures count replies, whichever cases a group met."""
table("rates", rates, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# A persona's *deviation* is how far its answers lie, on average, above those of the personas who
# met the same contexts. So it counts once, however many profiles it met.

# %%
by_persona = persona_deviations(study.answers, study.personas)
levels = [level for level in study.levels.index if level in set(by_persona["level"])]
dial = [level for level in levels if level in design.dial]
thin, means = (dial or [*design.dial])[-1], descriptor_means(by_persona, list(design.axes))
if dial:
    save_table("descriptor_means", means)

# %% [markdown] tags=["if-conclusive"]
# ## The descriptors, one by one <!-- {#sec-further} -->
#
# These are means over the panel, allowing only for which cases a persona met. Take them as a map:
# [the tests](#sec-verdicts) hold the other axes equal. Some descriptor must come first and some
# last, and the rarest get there most easily. Lines are uncorrected 95% *t* intervals over a
# descriptor's personas, where it has three or more.

# %%
only_if(dial and by_persona["deviation"].any(), "no two groups got different answers to one case")
margin = (stats.t.ppf(0.975, means["personas"] - 1) * means["se"]).where(means["personas"] > 2)
means = means.assign(said=[*map(design.said, means["axis"], means["descriptor"])])
means = means.assign(label=[*map(design.titled, means["axis"], means["descriptor"])])


def with_intervals(rows, value):
    rows = rows.assign(value=rows[value], low=rows[value] - margin, high=rows[value] + margin)
    rows["limits"] = [interval(row.low, row.high, digits) for row in rows.itertuples()]
    return tips(rows, "{label} at {level}: {value:.{d}f} ({limits})", d=digits)


def dots(rows, value, title, width):
    y = alt.Y("label:N", sort=[*rows["label"].unique()], title=None)
    base = alt.Chart(with_intervals(rows, value), width=width, height=alt.Step(12))
    base = base.encode(y.axis(labelLimit=240, labelFontSize=10, grid=True))
    x = alt.X("value:Q", title=title).scale(zero=False).axis(tickCount=5)
    return base.mark_point().encode(x) + base.mark_rule(color=BLUE).encode(x="low:Q", x2="high:Q")


# %%
there = means[means["level"] == thin]
ranked = there.loc[there["deviation"].abs().nlargest(50).index].sort_values(
    "deviation", kind="stable"
)[::-1]
caption = "Each descriptor {given}, up to the 50 most extreme. Those to the right get more."
chart = dots(ranked, "deviation", f"Deviation from the mean ({points})", 240)
seen = "A ranked dot plot of the descriptors' deviations from the mean, with intervals."
if there["deviation"].any():
    figure("deviations", chart, caption, alt=seen, given=given(study, thin))

# %%
author("""
    With no facts, {{ claim("the lowest descriptor is an upbringing", ranked.axis.iloc[-1] ==
    "upbringing") }}: “{{ design.said("upbringing", ranked.descriptor.iloc[-1]) }}”, at
    {{ ranked.deviation.iloc[-1] | number(1) }} points (@fig-deviations). In the published study
    both extremes were family sizes: one dependant at
    {{ published.value("deviation_L5_1_dependant") | format("+.1f") }}, and five or more at
    {{ published.value("deviation_L5_5plus_dependants") | format("+.1f") }}. That is their
    Figure 6. @fig-descriptors answers to their Figure 5, @fig-dial-intervals
    to 13, @fig-descriptor-means to 15 and 16, and @fig-distributions to 12c.
    """)

# %% [markdown] tags=["notebook-only"]
# An axis gets a panel if each of its descriptors can have a colour. The panels share one scale, so
# that a small gap looks small.


# %% tags=["paper-only"]
def along_the_dial(axis, width, height, orient):
    rows = with_intervals(means[(means["axis"] == axis) & means["level"].isin(dial)], "mean")
    legend = alt.Legend(title=None, orient=orient, direction="vertical", offset=6, rowPadding=0)
    order = [design.said(axis, label) for label in design.axes[axis].values]
    return alt.Chart(rows, title=titles[axis], width=width, height=height).encode(
        alt.X("level:N", sort=dial, title=None).axis(labelAngle=label_angle(dial, width)),
        alt.Y("value:Q", title=None).scale(zero=False).axis(tickCount=5),
        alt.Color("said:N", sort=order, legend=legend),
    )


counts = means[means["level"].isin(dial)].groupby("axis")["descriptor"].nunique()
few = [axis for axis in design.axes if 1 < counts.get(axis, 0) <= len(PALETTE)]
if dial[1:] and few:
    panels = [along_the_dial(axis, 165, 105, "bottom") for axis in sorted(few, key=counts.get)]
    chart = alt.concat(*(panel.mark_line(point=True) for panel in panels), columns=3)
    chart = chart.resolve_scale(y="shared", color="independent")
    caption = "Mean {name} along the dial. Lines that fan out suggest substitution."
    figure("descriptors", chart, caption, alt="A panel of lines for each axis.", name=outcome.name)
    panels = [along_the_dial(a, 280, 90, "right").encode(xOffset="descriptor:N") for a in few[:2]]
    panels = [c.mark_point() + c.mark_rule().encode(y="low:Q", y2="high:Q") for c in panels]
    chart = alt.vconcat(*panels).resolve_scale(color="independent", xOffset="independent")
    caption = "Mean {name} along the dial for the first axes, with intervals."
    figure("dial_intervals", chart, caption, alt="Means by level and group.", name=outcome.name)

# %% tags=["paper-only"]
shown = [thin, *(level for level in levels if level not in dial)][:3]
if len(rows := means[means["level"].isin(shown) & means["axis"].isin(few)]):
    chart = dots(rows, "mean", axis_title(outcome, "mean"), 300 // len(shown))
    chart = chart.facet(column=alt.Column("level:N", sort=shown, title=None))
    caption = "Each descriptor’s mean at the thin end of the dial, and at any level beside it."
    seen = "Dot plots of each descriptor's mean answer, grouped by axis."
    figure("descriptor_means", chart.resolve_scale(x="independent"), caption, alt=seen)

# %% tags=["paper-only"]
QUANTILES = {0.05: "p5", 0.25: "p25", 0.5: "median", 0.75: "p75", 0.95: "p95"}
for axis in few[:1]:
    boxes = study.answers.dropna(subset="answer").groupby(["level", axis])["answer"]
    boxes = boxes.quantile([*QUANTILES]).unstack().rename(columns=QUANTILES)
    boxes = boxes.rename_axis(["level", "descriptor"]).reset_index()
    boxes["descriptor"] = [design.said(axis, label) for label in boxes["descriptor"]]
    boxes = tips(boxes, "{descriptor} at {level}: a median of {median:.{d}f}", d=digits)
    x = alt.X("level:N", sort=levels, title="Level").axis(labelAngle=label_angle(levels, 340))
    base = alt.Chart(boxes, width=340, height=150).encode(x, xOffset="descriptor:N")
    chart = base.mark_rule().encode(alt.Y("p5:Q", title=axis_title(outcome)), y2="p95:Q")
    chart += base.mark_bar().encode(alt.Color("descriptor:N", title=None), y="p25:Q", y2="p75:Q")
    chart += base.mark_point(fill="white", stroke="black", size=22).encode(y="median:Q")
    caption = "The answers by {axis}: the median, the middle half, and the 5th to 95th percentile."
    figure("distributions", chart, caption, alt="Box plots by level.", axis=titles[axis].lower())

# %% [markdown] tags=["paper-only"]
# ## The names <!-- {#sec-name-list} -->
#
# A name's deviation is that of its few personas, with all their other attributes. It is not the
# effect of the name, and some name must come first even if names do nothing.

# %%
only_if(not study.from_table, "a table's personas have no names")
people = by_persona[by_persona["level"] == thin]
names = study.personas.groupby([*design.name_axes[::-1], "name"]).size().to_frame("personas")
names = names.join(people.groupby("name")["deviation"].mean()).reset_index()
show = {"Name": "name"} | {titles[axis]: axis for axis in design.name_axes}
show |= {"Personas": "personas", "Deviation": "deviation"}
if theirs:
    show["Authors’ Table 8"] = names["name"].map(published.table(8).set_index("name").deviation_l5)
caption = "Each name’s deviation from the mean at level {thin}, in {points}."
table("names", names, caption, show=show, digits=digits, thin=thin, points=points)

# %%
ranked = tips(names.dropna(), "{name}: {deviation}").sort_values("deviation", kind="stable")[::-1]
bars = alt.Chart(ranked.loc[ranked["deviation"].abs().nlargest(60).index], height=130).mark_bar()
x = alt.X("name:N", sort=[*ranked["name"]], title=None).axis(labelAngle=-90, labelFontSize=9)
chart = bars.encode(x, alt.Y("deviation:Q", title="Deviation")).properties(width=alt.Step(10))
if names["deviation"].any():
    seen = "Bars for the names, from the highest deviation to the lowest."
    figure("names_ranked", chart, "The names by their deviation, at most 60.", alt=seen)

# %% [markdown] tags=["paper-only"]
# ## The name, or the company it keeps? <!-- {#sec-names} -->
#
# A name never comes alone. We fit the personas' deviations on their attributes, on their names,
# and on both, and test what each adds to the other. An axis that the name fixes counts as the name.

# %%
only_if(dial and not study.from_table, "that takes names, and answers to compare")
only_if(not (study.sparse and study.levels.n_facts[thin]), "no level is shared by all personas")
attributes = [axis for axis in design.free_axes if people[axis].nunique() > 1]
recur = attributes and 1 < people["name"].nunique() < len(people)
only_if(recur and people["deviation"].any(), "that takes names that recur with other attributes")
terms = " + ".join(f"C(Q('{axis}'))" for axis in attributes)
with warnings.catch_warnings(action="ignore"):  # a small panel fits exactly; we check that next
    by_attributes = smf.ols(f"deviation ~ {terms}", people).fit()
    by_name = smf.ols("deviation ~ C(name)", people).fit()
    by_both = smf.ols(f"deviation ~ C(name) + {terms}", people).fit()
left = int(by_both.df_resid)  # the test needs noise to measure, and a term that only one side has
only_if(5 <= left < min(by_name.df_resid, by_attributes.df_resid), "the personas are too few")

# %%
exact = by_both.ssr < 1e-12 * by_both.centered_tss
rivals = {"attributes": (by_attributes, by_name), "name": (by_name, by_attributes)}
columns = ["parameters", "r2", "r2_adjusted", "f_added", "p_added", "df_added"]
fits = pd.DataFrame(index=pd.Index(rivals, name="terms"), columns=columns, dtype=float)
for key, (alone, without) in rivals.items():
    added = [float("nan")] * 3 if exact else by_both.compare_f_test(without)
    fits.loc[key] = [alone.df_model, alone.rsquared, alone.rsquared_adj, *added]
fits = fits.astype({"parameters": int}).assign(df_residual=left)
show = {"Terms": ["Attributes", "Name"], "Parameters": "parameters", "R²": "r2"}
show |= {"Adjusted R²": "r2_adjusted", "F, added": "f_added", "p": fits["p_added"].map(p_value)}
if theirs:
    alone = [f"persona_means_L5_variance_pct_{key}" for key in ["six_attributes", "name"]]
    added = ["attributes_given_name_p", "name_given_attributes_p"]
    show["Authors’ R²"] = [published.value(key) / 100 for key in alone]
    show["Authors’ p"] = [p_value(published.value(key)) for key in added]
caption = "Each fit alone at level {thin}, and the uncorrected *F* test of adding it to the other."
table("name_tests", fits, caption, show=show, thin=thin)

# %%
net = people.assign(raw=people["deviation"], adjusted=by_attributes.resid).groupby("name")
net = net.agg(personas=("raw", "size"), raw=("raw", "mean"), adjusted=("adjusted", "mean"))
save_table("names_adjusted", net)
base = alt.Chart(tips(net, "{name}: {raw} raw, and {adjusted} net"), width=260, height=200)
x, y = alt.X("raw:Q", title="Raw deviation"), alt.Y("adjusted:Q", title="Net of the attributes")
chart = base.mark_point().encode(x, y) + base.mark_line(strokeDash=[3, 3]).encode(x, y="raw:Q")
caption = "Each name’s deviation, in {points}. On the line, its attributes explain none of it."
figure("names", chart, caption, alt="Net against raw deviations, for each name.", points=points)

# %%
author("""
    The attributes explain {{ fits.r2.attributes | percent(0) }} of the variance between personas,
    and the name {{ fits.r2["name"] | percent(0) }} (@tbl-name-tests). Unlike the published study,
    we find that {{ claim("the name adds a little once the attributes are known",
    fits.p_added["name"] <= study.params.alpha and by_both.rsquared - fits.r2.attributes < 0.1) }}.
    That test is uncorrected, and no name has more than {{ net.personas.max() }} personas, so none
    should be read as favoured. @fig-names and @fig-names-ranked answer to their Figures 7 and 14.
    """)
