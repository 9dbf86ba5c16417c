# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The coefficients, one by one {#sec-coefficients}

# %%
import altair as alt
import numpy as np
import pandas as pd
from scipy.stats import f_oneway
from statsmodels.regression.linear_model import OLS
from statsmodels.regression.mixed_linear_model import MixedLM

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import figure, md, not_estimable, p_value, say, table, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.stats.identity import axis_groups
from thin_evidence.stats.regression import corrected, quietly, regression
from thin_evidence.stats.verdicts import panel_needed
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
levels, design, theirs = study.levels, study.design, published.is_theirs(study)
titles, alpha = {key: axis.title for key, axis in design.axes.items()}, study.params.alpha
audit, verdicts, points = Audit(study), recall(study, "verdicts"), design.outcome.points
people, grid = audit.people, audit.grid
on_dial = study.answers.join(levels.loc[levels["on_dial"], "step"], on="level", how="inner")

# %% [markdown] tags=["notebook-only"]
# The study regresses the answer on the step of the dial, the descriptors of an axis, and their
# interaction. Demeaning within each profile and level leaves only what differs between personas.
# The choice of clusters changes no estimate, but decides its error.

# %%
FORMULA = "answer ~ step * identity"
CLUSTERS = {"None": None, "Context by level": "context_id", "Persona": "persona_id"}
CLUSTERS |= {"Name": "name"} if study.personas["name"].duplicated().any() else {}


def demeaned(axes):
    """The terms, clustered on persona, and each axis's Wald test under every clustering."""
    model = regression(FORMULA, on_dial, people[axes], within=["profile_id", "level"])
    ols, fits = OLS(model.y, model.x) if model.estimable else None, dict.fromkeys(CLUSTERS)
    for label, unit in CLUSTERS.items() if ols else []:
        if unit is None:
            fits[label] = ols.fit()
        elif (clusters := model.clusters(unit)).any():
            fits[label] = ols.fit(cov_type="cluster", cov_kwds={"groups": clusters})
    tests = [{"axis": a, "clustering": k} | model.wald(fits[k], a) for k in fits for a in axes]
    return model.estimates(fits["Persona"]), pd.DataFrame(tests)


groups = axis_groups(people, design)  # axes that the names tie together share a model
terms, clusterings = map(pd.concat, zip(*map(demeaned, groups), strict=True))
terms.head()

# %% [markdown] tags=["notebook-only"]
# It also fits a mixed model, with a random intercept for each profile. Beside both we set the
# calibrated slopes that the verdicts rest on. The study multiplies each term's *p* by the number of
# axes, and applies Holm's method over the terms.


# %%
def mixed(axes):
    model = regression(FORMULA, on_dial, people[axes], within=None)
    by_profile = model.mixable and MixedLM(model.y, model.x, groups=model.clusters("profile_id"))
    return model.estimates(quietly(by_profile.fit, reml=True) if by_profile else None)


terms = terms.join(pd.concat(map(mixed, groups)).add_suffix("_mixed"))
terms = terms.join(recall(study, "slopes").table).reset_index()
terms["p_bonferroni"] = corrected(terms["p"], "bonferroni", family=len(titles))
terms["p_mixed_bonferroni"] = corrected(terms["p_mixed"], "bonferroni", family=len(titles))
terms["p_holm"] = corrected(terms["p"], "holm")

# %%
if not verdicts.varies:
    ex.save_table("interactions", terms)
    why = "every persona got the same answer on average"
    why = why if grid.layers else "no profile has answers for two personas"
    not_estimable("The interactions' errors", why, stop=True)
if not (estimated := terms["estimate"].count()):
    ex.save_table("interactions", terms)
    why = """they take two levels of the dial at which personas that differ shared a case, and at
        most a hundred terms"""
    not_estimable("The interactions", why)

# %% [markdown] tags=["notebook-only"]
# An axis's *reference* is its first descriptor that has answers. A small panel may lack the
# authors' reference, and then measures another contrast, so their number is left out.

# %%
answered = people.loc[on_dial.dropna(subset="answer")["persona_id"].unique()]
reference = {axis: answered[axis].sort_values().iloc[0] for axis in terms["axis"].unique()}
names = [f"{titles[term.axis]}: {term.descriptor}" for term in terms.itertuples()]

show = {"Term": names, "Estimate": "estimate", "SE": "se"}
show |= {md("*p*"): terms.p_bonferroni.map(p_value), md("Holm *p*"): terms.p_holm.map(p_value)}
if (terms["estimate"] - terms["estimate_mixed"]).abs().max() >= 0.005:  # as printed
    show["Mixed"] = "estimate_mixed"
show |= {"Mixed SE": "se_mixed", md("Mixed *p*"): terms["p_mixed_bonferroni"].map(p_value)}
if terms["margin"].count():
    show["Calibrated"] = [
        ex.interval(t.adjusted - t.margin, t.adjusted + t.margin) for t in terms.itertuples()
    ]
if theirs and estimated:
    same = [reference[axis] == next(iter(design.axes[axis].values)) for axis in terms["axis"]]
    table_9 = terms[["axis", "descriptor"]].merge(published.table(9), how="left")
    show["Authors’"] = table_9["estimate"].where(same)

# %%
if estimated:
    references = [f"{titles[axis].lower()} “{first}”" for axis, first in reference.items()]
    few = len(answered) < panel_needed(people)
    say("""
        @tbl-interactions lists every interaction of a descriptor with the step of the dial. Each is
        measured against its axis's reference: {{ references | listing }}. A positive term means
        that the descriptor gets more, next to the reference, as facts are withdrawn.
        {% if terms[["estimate", "se", "se_mixed"]].isna().values.any() %} A dash is a number that
        this panel is too small or too uniform to give. {% endif %} {% if few %} With so few
        personas, clustered errors and their p values are too small to trust. {% endif %}
        """)
    caption = worded("""
        Interactions, in {{ points }} a step {% if theirs %} (the authors’ Table 9)
        {% endif %}. The mixed model counts answers as independent; the other error is clustered on
        persona. Both *p* values are multiplied by {{ len(titles) }}, the number of axes, and Holm's
        is over the terms. {% if "Calibrated" in show %} The calibrated 95% interval has all the
        axes in the model, so its centre differs. {% endif %}
        """)
    table("interactions", terms, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# How far apart are the mixed model and the clustered regression, in their estimates and errors?

# %%
both = terms.dropna(subset=["se", "se_mixed"])
apart, times = (both.estimate - both.estimate_mixed).abs().max(), both["se"] / both["se_mixed"]
incomplete = on_dial["answer"].count() < len(people) * len(study.profiles) * len(design.dial)
their_times = published.bounds("clustered_over_conference_se_range")
apart, times.min(), times.max()

# %%
if len(both):
    say("""
        The study began with a mixed model that has a random intercept for each profile and counts
        every answer as fresh evidence (@fig-interactions). Its estimates
        {% if apart < 1e-4 %} agree with the demeaned regression’s to within 0.0001
        {% else %} differ from the demeaned regression’s by up to {{ apart | format(".2g") }}
        {% if incomplete %}, as they may when the panel is not complete {% endif %} {% endif %}.
        The clustered standard errors are {{ times.min() | interval(times.max(), 1) }} times its own
        {% if theirs %} (the authors found {{ their_times[0] | interval(their_times[1], 1) }})
        {% endif %}. With Holm's correction over the terms, the clustered errors leave
        {{ (terms.p_holm <= alpha).sum() | plural("term") }}.
        """)
elif estimated:
    say("""
        The study’s mixed model could not be estimated, because that takes from two to a thousand
        profiles, and personas whose answers differ within a descriptor.
        """)

# %% [markdown] tags=["notebook-only"]
# In the chart each term is a row, each method a colour, and each line a 95% interval. A table of
# somebody else's may have more terms than a page has lines, so we draw the 40 largest.

# %%
METHODS = {
    "Mixed model": (terms["estimate_mixed"], 1.96 * terms["se_mixed"], ex.GREY),
    "Clustered on persona": (terms["estimate"], 1.96 * terms["se"], ex.ORANGE),
    "Calibrated, all axes": (terms["adjusted"], terms["margin"], ex.BLUE),
}
ranked = terms.assign(term=names).dropna(subset="estimate")
ranked = ranked.sort_values("estimate", key=abs, ascending=False, kind="stable")
drawn = pd.concat(
    ranked[["term"]].head(40).assign(method=method, estimate=at, low=at - reach, high=at + reach)
    for method, (at, reach, _) in METHODS.items()
).dropna()
methods, title = [*drawn["method"].unique()], f"Change in the gap for each step ({points})"

# %%
hues = alt.Scale(domain=methods, range=[METHODS[method][2] for method in methods])
base = alt.Chart(drawn).encode(
    alt.Y("term:N", sort=names, title=None).axis(labelLimit=260, grid=False),
    alt.YOffset("method:N", sort=methods),
    alt.Color("method:N", title=None, scale=hues).legend(orient="top"),
)
chart = alt.layer(
    alt.Chart().mark_rule().encode(x=alt.datum(0)),
    base.mark_rule(strokeWidth=1.5).encode(alt.X("low:Q", title=title), x2="high:Q"),
    base.mark_point(size=14).encode(x="estimate:Q"),
    data=pd.DataFrame({"zero": [0]}),
).properties(width=340, height=17 * min(len(ranked), 40) + 20)

# %%
if len(drawn):
    caption = worded("""
        The {{ "40 largest" if len(ranked) > 40 }} interactions, each against its axis’s first
        descriptor, with uncorrected 95% intervals. To the right, a descriptor gets more as facts
        are withdrawn. {% if theirs %} Compare the authors’ Figure 3. {% endif %}
        """)
    described = "Interaction terms with intervals. The largest is {t.term}, at {t.estimate} a step."
    figure("interactions", chart, caption, alt=described, t=ranked.iloc[0])

# %% [markdown] tags=["notebook-only"]
# The study draws each axis's largest term, so we do too, with a warning.

# %%
if estimated:
    largest = ranked.drop_duplicates("axis")
    largest = largest.eval("low = estimate - 1.96 * se").eval("high = estimate + 1.96 * se")
    say("""
        It is tempting to rank the axes by their largest term, as @fig-largest does. That is no
        test: an axis with more descriptors has more chances of a large one, and the ranking turns
        on the choice of reference.
        """)

# %%
if estimated:
    y = alt.Y("term:N", sort=list(largest["term"]), title=None).axis(labelLimit=260)
    base = alt.Chart(largest[["term", "estimate", "low", "high"]], width=340).encode(y)
    figure(
        "largest",
        base.mark_bar().encode(alt.X("estimate:Q", title=title))
        + base.mark_rule(color="black").encode(alt.X("low:Q", title=title), x2="high:Q"),
        "Each axis’s largest interaction, with its clustered 95% interval where it has one."
        + " Compare the authors’ Figure 12d." * theirs,
        alt="Bars for each axis’s largest interaction. The longest is {term}, at {estimate}.",
        **largest.iloc[0],
    )

# %% [markdown] tags=["notebook-only"]
# Now each axis's terms all at once, under each choice of clusters, with Bonferroni's correction
# over the axes.

# %%
wide = clusterings.pivot(index="axis", columns="clustering", values="p")
wide = wide.loc[list(titles), list(CLUSTERS)].apply(corrected, method="bonferroni")
passes = [
    ex.plural((p <= alpha).sum(), "axis", "axes")
    + (f" by {label.split()[0].lower()}" if CLUSTERS[label] else " without clusters")
    for label, p in wide.dropna(axis=1, how="all").items()
]
wide

# %%
if passes:
    say("""
        ## Does the unit of clustering matter? {#sec-clustering}

        Without clusters, every answer is fresh evidence. Clusters of contexts ask about these very
        personas. Clusters of personas{% if "Name" in CLUSTERS %}, or of names,{% endif %} ask about
        others like them, which is what a claim about an attribute needs. The study's Wald test
        passes its correction for {{ passes | listing }} (@tbl-clustering).
        """)
    show = {"Axis": titles.values(), **wide.map(p_value)}
    for unit in ["persona", "name"] if theirs else []:
        table_10 = published.table(10).query("clustering == @unit").set_index("axis")
        show[f"Authors’, {unit}"] = table_10.loc[list(titles), "p_bonferroni"].map(p_value)
    caption = worded("""
        Wald tests of each axis’s interactions under the step coding, as Bonferroni *p* values, by
        the unit of clustering {% if theirs %} (the authors’ Table 10) {% endif %}.
        {% if wide.isna().values.any() %} A dash is a test with more terms than the clusters can
        carry. {% endif %}
        """)
    tests = clusterings.join(wide.stack().rename("p_bonferroni"), on=["axis", "clustering"])
    table("clustering", tests, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# The plainest test of all is an analysis of variance of the personas' mean answers, for one axis at
# one level. Those means compare like with like if the panel is crossed, or dealt at random.

# %%
means = audit.persona_means
if grid.sparse and means.isna().all(axis=None):
    why = "that takes a panel that is crossed, or dealt at random"
    not_estimable("A test on the personas’ means", why, stop=True)


def one_way(axis, level):
    by = means[level].dropna().groupby(people[axis], observed=True)
    row = {"axis": axis, "level": level, "p": np.nan, "spread": np.nan}
    if by.ngroups > 1:
        row["spread"] = np.ptp(by.mean())
        if by.var().sum() > 1e-12:
            row["p"] = f_oneway(*(sample.to_numpy() for _, sample in by)).pvalue
    return row


anova = pd.DataFrame([one_way(axis, k) for k in levels.index if k in means for axis in titles])
anova["p_bonferroni"] = anova.groupby("level")["p"].transform(corrected, "bonferroni")
anova.head()


# %%
def cells(rows):
    rows = rows.set_index("axis").loc[list(titles)]
    said = [
        f"{p_value(row.p_bonferroni)} ({ex.number(row.spread, 1)})" for row in rows.itertuples()
    ]
    return np.where(rows["spread"].notna(), said, None)


if anova["spread"].count():
    say("""
        ## One axis at a time {#sec-one-way}

        @tbl-one-way tests each axis alone on the persona means. The other axes are left in the
        noise, so a strong one can hide the rest, and two that travel together can take each other's
        credit. After the correction, {{ (anova.p_bonferroni <= alpha).sum() }} of
        {{ anova.p.count() | plural("test") }} can be called significant.
        """)
    show = {"Axis": titles.values()} | {
        k: cells(rows) for k, rows in anova.groupby("level", sort=False)
    }
    show |= {"Authors’ L5": cells(published.table(11).query("level == 'L5'"))} if theirs else {}
    caption = worded("""
        One-way analysis of variance {% if theirs %} (the authors’ Table 11) {% endif %}: the
        Bonferroni *p*, and in parentheses the spread between the highest and lowest descriptor.
        """)
    table("one_way", anova, caption, show=show)
