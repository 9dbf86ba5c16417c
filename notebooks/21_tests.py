# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The published study's tests <!-- {#sec-axis-tests} -->
#
# We repeat the tests of the study that we replicate, and set ours beside them. They decide none of
# [our verdicts](#sec-verdicts). A dash is a number that the panel cannot give.

# %%
from functools import cache

import altair as alt
import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.stats import f_oneway, ttest_ind

from thin_evidence import open_study, project, recall
from thin_evidence.analysis import (
    Audit,
    axis_groups,
    corrected,
    descriptor_means,
    dummies,
    persona_deviations,
    published,
    quietly,
    regression,
)
from thin_evidence.exhibits import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    author,
    figure,
    interval,
    marked,
    number,
    only_if,
    p_value,
    say,
    table,
    tips,
    worded,
)

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
levels, design, theirs = study.levels, study.design, published.is_theirs(study)
audit, alpha, points = Audit(study), study.params.alpha, design.outcome.points
people, titles = audit.people, {key: axis.title for key, axis in design.axes.items()}
OVER_AXES, OVER_TERMS = "bonferroni", "holm"  # the study's corrections
say("Unless a caption says otherwise, *p* values have {{ OVER_AXES | correction }} over the axes.")


def by_axis(name, data, caption, show):
    table(name, data, caption, show={"Axis": titles.values(), **show})


def authors(number, which, value):
    """A column of their table, in the order of our axes."""
    return published.table(number).query(which).set_index("axis").loc[[*titles], value]


# %% [markdown]
# ## Does a gap change as the facts go? <!-- {#sec-interactions} -->
#
# The study subtracts the mean of each profile and level, and regresses what is left on the dose of
# missing evidence, an axis's descriptors, and their *interaction*. It tests the interactions with
# a Wald test clustered on persona, which [finds too much](#sec-calibration) where they are many.

# %% [markdown] tags=["notebook-only"]
# `identity` stands for a dummy for each descriptor but the first. The dial's steps are uneven, so
# the dose is coded three ways. Axes that the names tie together share a model.

# %%
FORMULAS = {"step": "answer ~ step * identity", "withheld": "answer ~ withheld * identity"}
FORMULAS["categorical"] = "answer ~ C(level) * identity"
if not design.facts:  # somebody else's table does not say what its levels withhold
    del FORMULAS["withheld"]
doses = levels.loc[levels["on_dial"], ["step", "withheld"]]
on_dial, groups = study.answers.join(doses, on="level", how="inner"), axis_groups(people, design)


@cache
def demeaned(coding, *axes):
    return regression(FORMULAS[coding], on_dial, people[[*axes]], within=["profile_id", "level"])


def fit(model, unit):
    if model.estimable and unit is None:
        return sm.OLS(model.y, model.x).fit()
    if model.estimable and (clusters := model.clusters(unit)).any():
        return sm.OLS(model.y, model.x).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    return None


def wald(coding, unit="persona_id", groups=groups):
    tests = {}
    for axes in groups:
        fitted = fit(model := demeaned(coding, *axes), unit)
        tests |= {axis: model.wald(fitted, axis) for axis in axes}
    return pd.DataFrame([*tests.values()], pd.Index(tests, name="axis"))


# %%
def both_tests(coding):
    found, ours = wald(coding).loc[[*titles]], audit.effects.tests(audit.along_the_dial(coding))
    tests = found[["chi2", "df"]].assign(p_wald=found["p"], p_calibrated=ours["p"])
    for column in ["p_wald", "p_calibrated"]:
        tests[f"{column}_bonferroni"] = corrected(tests[column], OVER_AXES)
    if coding == "step":
        tests[["chi2_all_axes", "p_all_axes"]] = wald(coding, groups=[[*titles]])[["chi2", "p"]]
        tests["p_all_axes_bonferroni"] = corrected(tests["p_all_axes"], OVER_AXES)
    return tests.assign(personas=ours["personas"], wald_note=found["note"], note=ours["note"])


tests = {coding: both_tests(coding) for coding in FORMULAS}
axis_tests, step = pd.concat(tests, names=["coding"]).reset_index("coding"), tests["step"]
show = {k.title(): t.p_calibrated_bonferroni.apply(marked, alpha=alpha) for k, t in tests.items()}
by_axis("axis_tests", axis_tests, "Our calibrated test, under each coding of the dose.", show)


# %%
def beside(p, statistic):
    said = p.map(p_value) + " (" + statistic.apply(number, digits=1) + ")"
    return said.where(statistic.notna())


show = {k.title(): beside(t["p_wald_bonferroni"], t["chi2"]) for k, t in tests.items()}
show["All axes, step"] = beside(step["p_all_axes_bonferroni"], step["chi2_all_axes"])
if theirs:
    table_4 = authors(4, "model == 'per_axis' and coding == 'step'", ["p_bonferroni", "chi2"])
    show["Authors’ Table 4, step"] = beside(table_4["p_bonferroni"], table_4["chi2"])
columns = ["coding", "chi2", "df", "p_wald", "chi2_all_axes", "p_all_axes"]
by_axis("wald", axis_tests[columns], "The study’s Wald tests, with χ² in parentheses.", show)

# %% [markdown] tags=["notebook-only"]
# The choice of clusters changes no estimate, but decides its error. Without any, every answer is
# fresh evidence. A claim about an attribute needs clusters of personas, or of names.

# %%
CLUSTERS = {"None": None, "Context by level": "context_id", "Persona": "persona_id"}
CLUSTERS |= {"Name": "name"} if study.personas["name"].duplicated().any() else {}
found = {label: wald("step", unit) for label, unit in CLUSTERS.items()}
wide = pd.DataFrame({k: corrected(t["p"], OVER_AXES) for k, t in found.items()}).loc[[*titles]]
rows = pd.concat(found, names=["clustering"]).swaplevel()
rows = rows.loc[[(axis, label) for axes in groups for label in CLUSTERS for axis in axes]]
show = dict(wide.rename(columns={"None": "No clusters"}).map(p_value))
for unit in ["persona", "name"] if theirs else []:
    table_10 = authors(10, f"clustering == '{unit}'", "p_bonferroni")
    show[f"Authors’ Table 10, {unit}"] = table_10.map(p_value)
caption = "The Wald tests under the step coding, by the unit of clustering."
by_axis("clustering", rows.assign(p_bonferroni=wide.stack()), caption, show)

# %%
ours, by_wald = step["p_calibrated_bonferroni"] <= alpha, step["p_wald_bonferroni"] <= alpha
author("""
    Under the step coding, {{ claim("the two tests pick out the same three axes",
    ours.equals(by_wald) and ours.sum() == 3) }} (@tbl-axis-tests, @tbl-wald). {{ claim("Occupation
    joins them in ours", tests.withheld.p_calibrated_bonferroni.occupation <= alpha) }} if the dose
    counts facts withheld.
    The study’s test {{ claim("flags race too", step.p_all_axes_bonferroni.race <= alpha
    and wide.Name.race <= alpha) }} with all the axes in the model, or with clusters of names
    (@tbl-clustering). {{ claim("Ours does so under no coding",
    (axis_tests.p_calibrated_bonferroni.race > alpha).all()) }}, so we do not count it.
    """)

# %% [markdown]
# ## The coefficients, one by one <!-- {#sec-coefficients} -->
#
# Each descriptor is set against the first of its axis. A positive term means that it gets more as
# facts are withdrawn. The study also fits a mixed model, with a random intercept for each profile,
# which counts every answer as fresh evidence.


# %%
def mixed(axes):
    model = regression(FORMULAS["step"], on_dial, people[axes], within=None)
    by_profile = model.mixable and sm.MixedLM(model.y, model.x, model.clusters("profile_id"))
    return model.estimates(quietly(by_profile.fit, reml=True) if by_profile else None)


models = [demeaned("step", *axes) for axes in groups]
terms = pd.concat(model.estimates(fit(model, "persona_id")) for model in models)
terms = terms.join(pd.concat(map(mixed, groups)).add_suffix("_mixed"))
terms = terms.join(recall(study, "slopes").table).reset_index()
terms["p_bonferroni"] = corrected(terms["p"], "bonferroni", family=len(titles))
terms["p_mixed_bonferroni"] = corrected(terms["p_mixed"], "bonferroni", family=len(titles))
terms["p_holm"] = corrected(terms["p"], OVER_TERMS)

# %%
names = [*map(design.titled, terms["axis"], terms["descriptor"])]
show = {"Term": names, "Estimate": "estimate", "SE": "se", "p": terms["p_holm"].map(p_value)}
show |= {"Mixed": "estimate_mixed", "Mixed SE": "se_mixed"}
show["Ours"] = [interval(t.adjusted - t.margin, t.adjusted + t.margin) for t in terms.itertuples()]
if theirs and len(terms):
    # A small panel may lack the authors' first descriptor, and then measures another contrast.
    answered = on_dial.dropna(subset="answer")
    same = [next(iter(design.axes[axis].values)) in {*answered[axis]} for axis in terms["axis"]]
    table_9 = terms[["axis", "descriptor"]].merge(published.table(9), how="left")
    show["Authors’ Table 9"] = table_9["estimate"].where(same)
caption = worded("""
    Interactions, in {{ points }} a step, with errors clustered on persona and
    {{ OVER_TERMS | correction }} over the terms. Our 95% interval has all the axes in the model.
    """)
table("interactions", terms, caption, show=show)

# %%
METHODS = {
    "Mixed model": (terms["estimate_mixed"], 1.96 * terms["se_mixed"]),
    "Clustered": (terms["estimate"], 1.96 * terms["se"]),
    "Ours": (terms["adjusted"], terms["margin"]),
}


def intervals(chosen, methods, step):
    drawn = pd.concat(
        pd.DataFrame({"term": names, "method": k, "at": at, "low": at - by, "high": at + by})
        for k, (at, by) in METHODS.items()
    ).loc[chosen]
    drawn = drawn[drawn["method"].isin(methods)].dropna()
    drawn = tips(drawn, "{term}. {method}: {at} a step ({low} to {high})")
    hues = alt.Scale(domain=[*METHODS], range=[GREY, ORANGE, BLUE])
    base = alt.Chart(drawn, width=240, height=step * len(chosen)).encode(
        alt.Y("term:N", sort=[names[at] for at in chosen], title=None).axis(labelLimit=240),
        alt.YOffset("method:N", sort=methods),
        alt.Color("method:N", title=None, scale=hues).legend(orient="top", values=methods),
    )
    x = alt.X("low:Q", title=f"Change a step ({points})")
    return base.mark_rule().encode(x, x2="high:Q") + base.mark_point(size=14).encode(x="at:Q")


# %%
ranked = terms.dropna(subset="se").sort_values("estimate", key=abs, ascending=False, kind="stable")
if len(ranked):
    chart = intervals(ranked.index[:40].sort_values(), [*METHODS], 17)
    caption = "The interactions, at most the 40 largest, with uncorrected 95% intervals."
    figure("interactions", chart, caption, alt="Each term's estimate and interval by each method.")
    chart = intervals(ranked.drop_duplicates("axis").index, ["Clustered"], 16)
    caption = """Each axis’s largest interaction. This is no test: an axis with more descriptors has
        more chances of a large one, and the ranking turns on which descriptor is first."""
    figure("largest", chart, caption, alt="The axes, ranked by their largest interaction.")

# %%
times = terms["se"] / terms["se_mixed"]
their_times = published.bounds("clustered_over_conference_se_range")
author("""
    Of {{ len(terms) }} terms, {{ (terms.p_holm <= alpha).sum() }} survive the correction
    (@tbl-interactions). The published study’s clustered errors were
    {{ their_times[0] | interval(their_times[1], 1) }} times its mixed model’s. Ours are
    {{ times.min() | interval(times.max(), 1) }} times, so {{ claim("clustering matters far less
    here", times.max() < their_times[0] / 2) }}, where {{ claim("each persona meets only a few
    profiles", on_dial.groupby("persona_id").profile_id.nunique().max() <= 5) }}. @fig-interactions
    and @fig-largest answer to their Figures 3 and 12d.
    """)

# %% [markdown]
# ## Where is there a gap at all? <!-- {#sec-levels} -->
#
# An interaction is blind to a gap that never changes, so the study also takes the levels one at a
# time. It reduces each persona to its mean distance from the others, and assumes that all scatter
# alike. An axis's *spread* is the distance between its highest and lowest descriptors' means.

# %%
only_if(audit.varies and audit.dial, "no two groups got different answers to one case")
means = audit.persona_means  # all absent, unless the panel is crossed or dealt at random
answered = [level for level in levels.index if level in means]
by_descriptor = descriptor_means(persona_deviations(study.answers, study.personas), [*titles])
deviations = by_descriptor.groupby(["level", "axis"])["deviation"]
spread = deviations.agg(np.ptp)[deviations.size() > 1]


def f_tests(y):
    """The regression on all the axes, against that on all but one."""
    x, found = dummies(people.loc[y.index], [*titles]), {}

    def ols(columns):
        return sm.OLS(y.to_numpy(), np.column_stack([np.ones(len(y)), columns])).fit()

    if len(y) and (whole := quietly(ols, x)).df_resid > 0 and whole.ssr > 1e-12:
        for axis in x.columns.unique("axis"):
            without = quietly(ols, x.drop(columns=axis, level="axis"))
            p = whole.compare_f_test(without)[1] if without.df_model < whole.df_model else np.nan
            found[axis] = p, whole.rsquared
    return pd.DataFrame(found.values(), list(found), ["p_f", "r2"], dtype=float)


# %%
def at_one_level(level):
    ours = audit.by_level.loc[level].rename(columns={"p": "p_calibrated"})
    found = ours[["p_calibrated", "note"]].assign(level=level).join(f_tests(means[level].dropna()))
    for column in ["p_f", "p_calibrated"]:
        found[f"{column}_bonferroni"] = corrected(found[column], OVER_AXES)
    return found.assign(spread=[spread.get((level, axis), np.nan) for axis in titles])


by_level = {level: at_one_level(level).rename_axis("axis") for level in answered}
level_tests = pd.concat(by_level.values())
show = {k: t["p_calibrated_bonferroni"].apply(marked, alpha=alpha) for k, t in by_level.items()}
by_axis("level_tests", level_tests, "Our calibrated test of a gap, level by level.", show)

# %%
show = {"Axis": [*titles.values(), "R², all axes"]}
show |= {k: [*t["p_f_bonferroni"].map(p_value), number(t["r2"].max())] for k, t in by_level.items()}
for k in ["L0", "L5"] if theirs else []:
    p = authors(5, f"level == '{k}' and statistic == 'p_bonferroni'", "value")
    r2 = published.table(5).query("level == @k and statistic != 'p_bonferroni'")["value"]
    show[f"Authors’ Table 5, {k}"] = [*p.map(p_value), *r2.map(number)]
caption = "The study’s *F* tests on persona means, with all the axes in the model."
table("level_f", level_tests[["level", "p_f", "p_f_bonferroni", "r2"]], caption, show=show)


# %%
def one_way(axis, level):
    by = means[level].dropna().groupby(people[axis], observed=True)
    testable = by.ngroups > 1 and by.var().sum() > 1e-12
    p = f_oneway(*(sample.to_numpy() for _, sample in by)).pvalue if testable else np.nan
    return axis, level, p, np.ptp(by.mean()) if by.ngroups > 1 else np.nan


rows = [one_way(axis, level) for level in answered for axis in titles]
anova = pd.DataFrame(rows, columns=["axis", "level", "p", "spread"])
anova["p_bonferroni"] = anova.groupby("level")["p"].transform(corrected, OVER_AXES)
show = {k: beside(t["p_bonferroni"], t["spread"]) for k, t in anova.groupby("level", sort=False)}
if theirs:
    table_11 = authors(11, "level == 'L5'", ["p_bonferroni", "spread"])
    show["Authors’ Table 11, L5"] = beside(table_11["p_bonferroni"], table_11["spread"])
caption = """Each axis alone, with its spread in parentheses. A strong axis can hide the rest, and
    two that travel together can take each other’s credit."""
by_axis("one_way", anova, caption, show)


# %%
def welch(axis, level):
    y = means[level].dropna()
    first, second = (y[people[axis].loc[y.index] == d] for d in people[axis].cat.categories)
    testable = min(len(first), len(second)) > 1 and first.var() + second.var() > 1e-12
    centre = study.answers.loc[study.answers["level"] == level, "answer"].mean()
    row = {"axis": axis, "level": level, "first": centre + first.mean()}
    row |= {"second": centre + second.mean(), "gap": second.mean() - first.mean()}
    return row | {"p_welch": ttest_ind(first, second, equal_var=False)[1] if testable else np.nan}


two = [axis for axis in people if people[axis].nunique() == len(design.axes[axis].values) == 2]
for axis in two[:1]:
    gaps = pd.DataFrame([welch(axis, level) for level in answered])
    first, second = people[axis].cat.categories
    show = {"Level": "level", f"Mean, {second}": "second", f"Mean, {first}": "first", "Gap": "gap"}
    show["p"] = gaps["p_welch"].map(p_value)
    if theirs:
        table_6 = published.table(6).set_index("level").loc[answered]
        show |= {"Authors’ Table 6, gap": table_6["gap"], "Their p": table_6.p_welch.map(p_value)}
    caption = "The raw gap by {axis}, with Welch’s uncorrected test on persona means."
    table("two_groups", gaps, caption, show=show, axis=titles[axis].lower())

# %%
spreads = level_tests.reset_index().dropna(subset="spread").join(levels["on_dial"], on="level")
spreads = spreads[["level", "spread", "on_dial"]].assign(title=spreads["axis"].map(titles))
shown = [*spreads.groupby("title")["spread"].max().nlargest(len(PALETTE)).index]
drawn = tips(spreads[spreads["title"].isin(shown)], "{title} at {level}: a spread of {spread}")
base = alt.Chart(drawn, width=300, height=200).encode(
    alt.X("level:N", sort=answered, title="Level"),
    alt.Y("spread:Q", title=f"Spread ({points})"),
    alt.Color("title:N", title=None).scale(domain=shown),
)
chart = base.mark_point(size=45).encode(alt.Shape("title:N", title=None).scale(domain=shown))
chart += base.mark_line().transform_filter(alt.datum.on_dial)
caption = """The widest axes’ spreads. Noise alone makes one, and a wider one where an axis has many
    descriptors or a level has few contexts, so a rising line is not yet a finding."""
if len(drawn):
    figure("spreads", chart, caption, alt="A line for each axis's spread along the dial.")

# %%
full, p = by_level.get("L0"), level_tests.set_index("level", append=True).p_calibrated_bonferroni
author("""
    Corrected only within its level, our test finds {{ claim("occupation alone",
    full.index[full.p_calibrated_bonferroni <= alpha] | list == ["occupation"]) }} with all the
    facts, and also {{ claim("race at L5 and L6, and age at L4", max(p.race.L5, p.race.L6,
    p.age_band.L4) <= alpha) }}, which the verdicts pass over (@tbl-level-tests). The published
    study’s standing gap by gender {{ claim("is not detected here", full.p_f_bonferroni.gender >
    alpha and gaps.p_welch[0] > alpha) }} by its own tests (@tbl-level-f, @tbl-two-groups), though
    the raw gaps with all the facts are {{ claim("alike", abs(gaps.gap[0] - table_6.gap.L0) < 0.5)
    }}. @tbl-one-way takes each axis alone, and @fig-spreads answers to their Figure 4.
    """)
