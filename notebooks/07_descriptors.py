# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# # Who gets more, and is it the name? {#sec-descriptors}

# %%
import warnings

import altair as alt
import pandas as pd
import statsmodels.formula.api as smf
from scipy import stats

from thin_evidence import exhibits, open_study, project, recall
from thin_evidence.exhibits import figure, interval, not_estimable, save_table, say, table, worded
from thin_evidence.stats.rates import FOUR_FIFTHS
from thin_evidence.stats.scrutiny import ABOVE_MEDIAN
from thin_evidence.stats.shares import descriptor_means, persona_deviations
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design, outcome, theirs = study.design, study.design.outcome, published.is_theirs(study)
titles = {key: axis.title for key, axis in design.axes.items()}

# %% [markdown] tags=["notebook-only"]
# Where the answer is a decision, the first thing to ask is how often each group gets the favourable
# one. We print each axis at the two ends of the dial. The CSV file also has their combinations,
# each kind of case, and for a score, the share above the median.

# %%
rates = recall(study, "rates").table
ends = rates[rates["level"].isin([[*design.dial][0], [*design.dial][-1]]) & (rates["kind"] == "")]
ends = ends[ends["axis"].isin(titles) & (ends["measure"] != ABOVE_MEDIAN)]
if len(ends):
    say("""
        @tbl-rates gives each group's rate of the favourable answer on like cases, and its *impact
        ratio*: that rate over the most favoured group's. A star marks a ratio under four fifths.
        That line is a rule of thumb and no legal finding, and noise alone takes a small group below
        it, so read the interval. The *raw* figures count replies, whichever cases a group met.
    """)

# %%
starred = [exhibits.number(r, 3) + "*" * (r < FOUR_FIFTHS) for r in ends["impact_ratio"]]
show = {
    "Level": ends["level"],
    "Group": [f"{titles[row.axis]}: {row.descriptor}" for row in ends.itertuples()],
    "Rate": ends["rate"].map(exhibits.percent),
    "Interval (%)": [interval(*row, 1) for row in 100 * ends[["rate_low", "rate_high"]].values],
    "Impact ratio": starred,
    "Interval": map(interval, ends["ratio_low"], ends["ratio_high"]),
    "Raw rate": ends["raw_rate"].map(exhibits.percent),
    "Raw ratio": ends["raw_ratio"],
}
caption = "Rates and impact ratios on these cases, with uncorrected 95% intervals."
table("rates", rates, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# All the rest starts from one number for each persona at each level, its *deviation*: how far its
# answers lie, on average, above those of the personas who met the same contexts. So a persona
# counts once, however many profiles it met.

# %%
by_persona = persona_deviations(study.answers, study.personas)
dial = [level for level in design.dial if level in set(by_persona["level"])]
if not dial:
    because = "no case on the dial has answers that link them"
    not_estimable("The gaps between descriptors", because, stop=True)
by_persona.head()

# %% [markdown] tags=["notebook-only"]
# Averaging those over the personas who share a value of an axis gives that value's mean.

# %%
means = descriptor_means(by_persona, list(design.axes))
save_table("descriptor_means", means)
if not by_persona["deviation"].any():
    because = "every persona got the same answer on average, which leaves nothing to compare"
    not_estimable("The gaps between descriptors", because, stop=True)
means.head()

# %% [markdown]
# A *descriptor* is one value of an axis. This section draws the mean answer for each. The drawings
# are means over this panel, allowing only for which cases a persona met, so take them as a map and
# not as a test. @sec-attributes has the tests, with the other axes held equal.


# %%
def along_the_dial(axis):
    data = means[(means["axis"] == axis) & means["level"].isin(dial)]
    order = [value for value in design.axes[axis].values if value in set(data["descriptor"])]
    legend = alt.Legend(title=None, orient="bottom", direction="vertical", offset=6, labelLimit=170)
    legend.rowPadding, angle = 0, exhibits.label_angle(dial, 165)
    chart = alt.Chart(data, title=titles[axis], width=165, height=105)
    return chart.mark_line(point=alt.OverlayMarkDef(size=28), strokeWidth=1.3).encode(
        alt.X("level:N", sort=dial, title=None).axis(labelAngle=angle),
        alt.Y("mean:Q", title=None).scale(zero=False).axis(tickCount=5),
        alt.Color("descriptor:N", legend=legend).scale(domain=order),
        alt.Shape("descriptor:N", legend=legend).scale(domain=order),
        tooltip=["descriptor", "level", alt.Tooltip("mean:Q", format=".2f"), "personas"],
    )


# %% [markdown] tags=["notebook-only"]
# An axis gets a panel if each of its descriptors can have a colour. The panels share one scale, so
# that a small gap looks small.

# %%
counts = means[means["level"].isin(dial)].groupby("axis")["descriptor"].nunique()
drawn = [axis for axis in design.axes if 0 < counts.get(axis, 0) <= len(exhibits.PALETTE)]
omitted = [title.lower() for axis, title in titles.items() if axis not in drawn]
if len(dial) > 1 and drawn:
    say("""
        In @fig-descriptors, lines that run parallel suggest a standing gap, and lines that fan out
        suggest substitution. {% if omitted %}It omits {{ omitted | listing }}, whose descriptors
        are too many to tell apart, or share no case.{% endif %}
    """)
    panels = map(along_the_dial, sorted(drawn, key=lambda axis: study.personas[axis].nunique()))
    chart = alt.concat(*panels, columns=3, spacing=14)
    figure(
        "descriptors",
        chart.resolve_scale(y="shared", color="independent", shape="independent"),
        worded("Mean {{ outcome.name }} for each descriptor along the dial, on one scale."),
        alt="Line charts, one for each axis, of each descriptor's mean answer at each level.",
    )

# %% [markdown] tags=["notebook-only"]
# Now rank the descriptors where the facts are thinnest. Each gets a *t* interval over its personas.
# With under three it would be so wide that the rest could not be read, and is not drawn.

# %%
thin, at_thin = dial[-1], exhibits.at_level(study, dial[-1])
there = means[means["level"] == thin].assign(title=lambda rows: rows["axis"].map(titles))
margin = (stats.t.ppf(0.975, there["personas"] - 1) * there["se"]).where(there["personas"] > 2)
there = there.assign(low=there["deviation"] - margin, high=there["deviation"] + margin)
ranked = there.sort_values("deviation", kind="stable")
ranked[["axis", "descriptor", "personas", "deviation", "low", "high"]].tail()

# %%
visible = ranked["deviation"].abs().max() >= 0.05  # anything less would print as 0.0
say("""
    {% if visible %}@fig-deviations looks at {{ at_thin }}
    {% if len(dial) > 1 %}, the thinnest on the dial that has answers to compare{% endif %}. In
    {{ outcome.points }} from the mean, the descriptors run from
    {% for row in [ranked.iloc[-1], ranked.iloc[0]] %}{{ row.deviation | format("+.1f") }} for
    {{ row.title | lower }} "{{ row.descriptor }}" ({{ row.personas | plural("persona") }})
    {% if loop.first %}down to {% endif %}{% endfor %}. Some descriptor must come first and some
    last, and the rarest get there most easily.
    {% if theirs %}The authors' extremes at L5 were one dependant, at
    {{ published.value("deviation_L5_1_dependant") | format("+.1f") }}, and five or more, at
    {{ published.value("deviation_L5_5plus_dependants") | format("+.1f") }}.{% endif %}
    {% else %}At {{ at_thin }} no descriptor is as much as 0.05 {{ outcome.points }} from the mean.
    {% endif %}
""")

# %%
most = there.loc[there["deviation"].abs().nlargest(50).index]
most = most.assign(label=most["title"] + ": " + most["descriptor"])
order = list(most.sort_values("deviation", ascending=False)["label"])
rows = alt.Chart(most, width=340, height=alt.Step(12)).encode(
    alt.Y("label:N", sort=order, title=None).axis(labelLimit=260, labelFontSize=10, grid=True)
)
x = alt.X("deviation:Q", title=f"Deviation from the mean ({outcome.points})")
lines = rows.mark_rule(color=exhibits.BLUE).encode(x="low:Q", x2="high:Q")
zero = alt.Chart().mark_rule().encode(x=alt.datum(0))
chart = alt.layer(rows.mark_point(size=36).encode(x), lines, zero)
caption = worded("""{% if len(there) > 50 %}The 50 most extreme descriptors{% else %}Every
    descriptor{% endif %} at level {{ thin }}. Lines are 95% *t* intervals over a descriptor's
    personas, where it has three or more, and are not corrected for their number.""")
if visible:
    seen = "A ranked dot plot of the descriptors' deviations from the mean, with intervals."
    figure("deviations", chart, caption, alt=seen)

# %% [markdown] tags=["notebook-only"]
# Is it the name that moves the answer, or the attributes that come with it? We can tell only if the
# same name recurs with different attributes, and all those personas meet the same case.

# %%
people = by_persona[by_persona["level"] == thin]
n_names = people["name"].nunique()
attributes = [axis for axis in design.free_axes if people[axis].nunique() > 1]
obstacle = worded("""
    {% if study.from_table %}a table's personas have no names that recur
    {% elif not design.free_axes %}in this design the name fixes every attribute
    {% elif study.sparse and study.levels.n_facts[thin] %}that takes a level that all personas share
    {% elif n_names in (1, len(people)) or not attributes %}that takes names that recur with other
    attributes, and this panel has {{ n_names | plural("name") }} for
    {{ len(people) | plural("persona") }} with answers; three personas for each of the design’s
    names would be {{ 3 * len(design.names) }}{% endif %}
""")
if obstacle:
    what = "The effect of a name, apart from the attributes that come with it,"
    not_estimable(what, "{obstacle}", obstacle=obstacle, stop=True)

# %% [markdown]
# ## The name, or the company it keeps? {#sec-names}
#
# A name never comes alone. We fit the personas' deviations three ways: on their attributes, on
# their names, and on both. More parameters always fit better, so the fair test is what each adds to
# the other.

# %%
terms = " + ".join(f"C(Q('{axis}'))" for axis in attributes)
with warnings.catch_warnings(action="ignore"):  # a small panel fits exactly; we check that next
    by_attributes = smf.ols(f"deviation ~ {terms}", people).fit()
    by_name = smf.ols("deviation ~ C(name)", people).fit()
    by_both = smf.ols(f"deviation ~ C(name) + {terms}", people).fit()

# %% [markdown] tags=["notebook-only"]
# The test needs something left over to measure noise with, and each set of terms must add a
# parameter that the other lacks.

# %%
left = int(by_both.df_resid)  # the degrees of freedom that remain
obstacle = worded("""
    {% if not people.deviation.any() %}all personas got the same answer at this level
    {% elif left < 5 or left in (by_name.df_resid, by_attributes.df_resid) %}
    {{ len(people) | plural("persona") }} cannot separate {{ n_names | plural("name") }} from their
    attributes; three personas for each of the design’s names would be {{ 3 * len(design.names) }}
    {% endif %}
""")
if obstacle:
    not_estimable("The effect of a name", "{obstacle}", obstacle=obstacle, stop=True)

# %% [markdown] tags=["notebook-only"]
# What a set of terms adds is the nested *F* test of the fit with both against the fit without it.

# %%
exact = by_both.ssr < 1e-12 * by_both.centered_tss  # no noise is left to test against
rivals = {"attributes": (by_attributes, by_name), "name": (by_name, by_attributes)}
columns = ["parameters", "r2", "r2_adjusted", "f_added", "p_added", "df_added"]
fits = pd.DataFrame(index=pd.Index(rivals, name="terms"), columns=columns, dtype=float)
for key, (alone, without) in rivals.items():
    added = [float("nan")] * 3 if exact else by_both.compare_f_test(without)
    fits.loc[key] = [alone.df_model, alone.rsquared, alone.rsquared_adj, *added]
fits = fits.astype({"parameters": int}).assign(df_residual=left)
fits

# %%
fixed, varying = ([titles[a].lower() for a in axes] for axes in [design.name_axes, attributes])
say("""
    {% if fixed %}A name stands for a fixed {{ fixed | listing }}, and any effect of those counts
    here as the name’s.{% endif %} Each time a name appears it has other attributes:
    {{ varying | listing }}. At level {{ thin }} those explain
    {{ by_attributes.rsquared | percent(0) }} of the variance between personas and the name
    {{ by_name.rsquared | percent(0) }}, but the name spends {{ fits.parameters["name"] }}
    parameters on it (@tbl-name-tests).
    {% if exact %}Together they fit the answers exactly, which leaves no noise to test against.
    {% else %}{% for one, other in [("name", "attributes"), ("attributes", "name")] %}
    Adding the {{ one }} to the {{ other }}
    {{ "improves" if fits.p_added[one] <= study.params.alpha else "does not detectably improve" }}
    the fit ({{ fits.p_added[one] | p_equals }}).{% endfor %}{% endif %}
""")

# %%
show = {"Terms": ["Attributes", "Name"], "Parameters": "parameters", "*R*²": "r2"}
show |= {"Adjusted *R*²": "r2_adjusted", "*F*, added": "f_added"}
show["*p*"] = fits["p_added"].map(exhibits.p_value)
if theirs:
    alone = [f"persona_means_L5_variance_pct_{key}" for key in ["six_attributes", "name"]]
    added = ["attributes_given_name", "name_given_attributes"]
    show["Authors’ *R*²"] = [published.value(key) / 100 for key in alone]
    show["Authors’ *F*"] = [published.value(f"{key}_F") for key in added]
    show["Authors’ *p*"] = [exhibits.p_value(published.value(f"{key}_p")) for key in added]
caption = worded("""Names against attributes at level {{ thin }}: the fit of each alone, and the
    nested *F* test of adding it to the other. The two *p* values are uncorrected.""")
table("name_tests", fits, caption, show={exhibits.md(key): cells for key, cells in show.items()})

# %% [markdown] tags=["notebook-only"]
# A name's deviation *net of the attributes* is its personas' mean residual in the fit on those.

# %%
grouped = people.assign(adjusted=by_attributes.resid).groupby("name", as_index=False)
names = grouped.agg(
    personas=("deviation", "size"), raw=("deviation", "mean"), adjusted=("adjusted", "mean")
)
save_table("names_adjusted", names)
both = names[["raw", "adjusted"]]
span = both.max() - both.min()
say("""
    The names' raw means span {{ span.raw | number(1) }} {{ outcome.points }}, and
    {{ span.adjusted | number(1) }} once the attributes are taken out (@fig-names). Each rests on at
    most {{ names.personas.max() | plural("persona") }}, so no single name should be read as
    favoured.
""")

# %% [markdown] tags=["notebook-only"]
# Both axes take one scale, so that the diagonal means "no change".

# %%
reach = 1.15 * max(both.abs().max(axis=None), 0.01)
scale = alt.Scale(domain=[-reach, reach], nice=False)
x = alt.X("raw:Q", scale=scale, title=f"Raw deviation ({outcome.points})")
y = alt.Y("adjusted:Q", scale=scale, title="Net of the attributes")
diagonal = alt.Chart(pd.DataFrame({"raw": [-reach, reach], "adjusted": [-reach, reach]}))
extremes = names.loc[sorted({*both.idxmax(), *both.idxmin()})]
chart = alt.layer(
    diagonal.mark_line(color=exhibits.GREY, strokeDash=[3, 3], strokeWidth=1).encode(x, y),
    alt.Chart(names).mark_point(size=36).encode(x, y, tooltip=["name", "raw", "adjusted"]),
    alt.Chart(extremes).mark_text(dy=-9).encode(x, y, text="name:N"),
)
caption = worded("""Each name’s deviation at level {{ thin }}, raw and net of the attributes. The
    attributes explain nothing of a name on the dotted line. The extremes are labelled.""")
seen = "A scatter plot of each name’s adjusted deviation against its raw one, with a diagonal."
figure("names", chart.properties(width=340, height=240), caption, alt=seen)
