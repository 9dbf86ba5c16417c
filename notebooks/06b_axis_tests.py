# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix", "notebook-only"]
# # Each axis, test by test
#
# `06_attributes` explains our *calibrated* test and gives the verdicts. This notebook continues its
# appendix, and sets that test beside those of the study that we replicate, which decide nothing.

# %%
import altair as alt
import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.stats.weightstats import ttest_ind

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import at_level, marked, md, number, p_value, say, table, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.stats.identity import axis_groups, dummies
from thin_evidence.stats.regression import corrected, quietly, regression
from thin_evidence.stats.shares import descriptor_means, persona_deviations
from thin_evidence.stats.verdicts import panel_needed
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
levels, design, outcome = study.levels, study.design, study.design.outcome
alpha, theirs = study.params.alpha, published.is_theirs(study)
audit, verdicts = Audit(study), recall(study, "verdicts")
people, effects = audit.people, audit.effects
dial, titles, named = verdicts.dial, verdicts.titles, verdicts.named

# %% [markdown]
# ## Does a gap change as the facts go? {#sec-interactions}

# %% [markdown] tags=["notebook-only"]
# The study asks this with an interaction. In its formula, `identity` stands for a dummy for each
# descriptor but the first. The dial's steps are uneven, so the *dose* of missing evidence is coded
# three ways: by step, by the number of facts withheld, and with no assumption about its shape.

# %%
FORMULAS = {
    "step": "answer ~ step * identity",
    "withheld": "answer ~ withheld * identity",
    "categorical": "answer ~ C(level) * identity",
}
if not design.facts:  # somebody else's table does not say what its levels withhold
    del FORMULAS["withheld"]
doses = levels.loc[levels["on_dial"], ["step", "withheld"]]
cells = study.answers[["persona_id", "profile_id", "level", "answer"]]
on_dial = cells.join(doses, on="level", how="inner")
on_dial.head()

# %% [markdown] tags=["notebook-only"]
# It subtracts the mean of each profile and level, clusters on persona, and tests an axis's
# interactions together with a Wald test. It fits one axis at a time. But a name can fix two axes
# at once, such as race and religion, and those are fitted as one group.


# %%
def clustered(axes, coding):
    model = regression(FORMULAS[coding], on_dial, people[axes], within=["profile_id", "level"])
    fit = None
    if model.estimable:
        clusters = {"groups": model.clusters("persona_id")}
        fit = sm.OLS(model.y, model.x).fit(cov_type="cluster", cov_kwds=clusters)
    return pd.DataFrame([model.wald(fit, axis) for axis in axes], pd.Index(axes, name="axis"))


groups = axis_groups(people, design)
all_axes = clustered(list(people), "step")
all_axes

# %% [markdown] tags=["notebook-only"]
# Now its test and ours side by side. To compare like with like, both get the study's correction
# here, which is Bonferroni's over the axes.


# %%
def both_tests(coding):
    wald = pd.concat(clustered(axes, coding) for axes in groups).loc[list(people)]
    ours = effects.tests(audit.along_the_dial(coding))
    tests = wald[["chi2", "df"]].assign(p_wald=wald["p"], p_calibrated=ours["p"])
    for column in ["p_wald", "p_calibrated"]:
        tests[f"{column}_bonferroni"] = corrected(tests[column], "bonferroni")
    if coding == "step":
        tests[["chi2_all_axes", "p_all_axes"]] = all_axes[["chi2", "p"]]
        tests["p_all_axes_bonferroni"] = corrected(all_axes["p"], "bonferroni")
    return tests.assign(personas=ours["personas"], wald_note=wald["note"], note=ours["note"])


tests = {coding: both_tests(coding) for coding in FORMULAS}
axis_tests, by_step = pd.concat(tests, names=["coding"]).reset_index("coding"), tests["step"]
by_step

# %%
if not verdicts.varies or not dial:
    ex.save_table("axis_tests", axis_tests)
    ex.not_estimable("A change in a gap", "no gap could be", stop=True)


# %%
def passing(p):
    return list(p.index[p <= alpha])


def explain(what, notes):
    """Say which axes a test could not be made for, and why."""
    for whom, why in verdicts.by_note(notes):
        ex.not_estimable("{what} for {whom}", "{why}", what=what, whom=whom, why=why)


# %%
has_dial = len(dial) > 1
trending = passing(verdicts.table["p_trend"])  # with the verdicts' own correction
by_ours = {coding: passing(found["p_calibrated_bonferroni"]) for coding, found in tests.items()}
by_ours

# %%
say("""
    {% if has_dial %}
    The study subtracts the mean of each profile and level from its answers, and regresses what is
    left on the dose of missing evidence, the descriptors, and their product.
    The product is the *interaction*: how a descriptor's gap changes as facts are withdrawn.
    {% for axes in groups if len(axes) > 1 %}
    The names tie {{ named(axes) }} together, so those are fitted jointly.
    {% endfor %}

    It tests an axis's interactions together with a Wald test clustered on persona. That test
    finds effects where there are none, the more so the more terms it has (@sec-calibration). Our
    *calibrated test* keeps all the axes in the model, and compares personas only within a context.
    It too clusters on persona, but first works out how far such errors would fall short on pure
    noise in this very layout, and how far to trust them.
    {% else %}
    A change along the dial could not be estimated, because it takes two levels that most personas
    answered.
    {% endif %}
    """)

# %%
CODED = {"withheld": "Counting facts withheld", "categorical": "Allowing any shape"}
hints = [axis for axis in by_ours["step"] if axis not in trending]
used = by_step["personas"].replace(0, np.nan).min()
if has_dial and by_step["p_calibrated"].count():
    say("""
        {% if trending %} **The gap changes along the dial for {{ named(trending) }}.**
        {% else %} **No axis has an established trend along the dial.** {% endif %}
        That is with the correction of our verdicts, which alone decides. Under the step coding and
        the study's milder correction, Bonferroni's over
        {{ by_step["p_calibrated"].count() | plural("axis", "axes") }}, the calibrated test picks
        out {{ named(by_ours.step) }} (@tbl-axis-tests).
        {% if hints %} For {{ named(hints) }} that is only a hint. {% endif %}
        {% for coding, axes in by_ours.items() if coding != "step" %}
        {{ CODED[coding] }} picks out
        {{ "the same" if axes and axes == by_ours.step else named(axes) }}.
        {% endfor %}
        {% if used < len(people) or len(dial) < len(design.dial) %}
        The test uses {{ dial | listing }}, with answers from at least {{ used | number(0) }} of
        {{ len(people) }} personas at each.
        {% endif %}
        """)

# %%
needed = panel_needed(people, {key: len(axis.values) for key, axis in design.axes.items()})
if has_dial:
    explain("The calibrated test", by_step["note"])
    if by_step["note"].str.contains("too few").any() and len(people) < needed:
        say("With these axes, plan for at least {{ needed }} personas.")

# %% [markdown] tags=["notebook-only"]
# An axis that only the study's test flags, in any of its forms, is not a finding.

# %%
by_theirs = {*passing(axis_tests["p_wald_bonferroni"]), *passing(by_step["p_all_axes_bonferroni"])}
theirs_alone = [axis for axis in people if axis in by_theirs.difference(*by_ours.values())]
if has_dial and axis_tests["p_wald"].count():
    say("""
        The study’s own test, under the step coding, picks out
        {{ named(passing(by_step["p_wald_bonferroni"])) }} (@tbl-wald).
        {% if theirs_alone %}
        In one or another of its forms it flags {{ named(theirs_alone) }} without the calibrated
        test’s support, and we do not count that as a finding.
        {% endif %}
        """)
elif has_dial:
    explain("The study’s Wald test", by_step["wald_note"])

# %%
show = {"Axis": list(titles.values())}
for coding, found in tests.items():
    show[f"{coding.title()}: ours"] = found["p_calibrated_bonferroni"].apply(marked, alpha=alpha)
    show[f"{coding.title()}: study’s"] = found["p_wald_bonferroni"].map(p_value)
caption = """
    Does an axis’s gap change along the dial? The calibrated test and the study’s, as *p* values
    with Bonferroni's correction.
    """
table("axis_tests", axis_tests, caption, show=show if axis_tests["p_calibrated"].count() else {})


# %%
def statistics(chi2, p):
    return (chi2.apply(number, digits=1) + " (" + p.map(p_value) + ")").where(chi2.notna())


show = {"Axis": list(titles.values()), "df": by_step["df"]}
show |= {k.title(): statistics(t["chi2"], t["p_wald_bonferroni"]) for k, t in tests.items()}
show["All axes, step"] = statistics(by_step["chi2_all_axes"], by_step["p_all_axes_bonferroni"])
if theirs:
    table_4 = published.table(4).query("model == 'per_axis' and coding == 'step'")
    table_4 = table_4.set_index("axis").loc[list(people)]
    show["Authors’, step"] = statistics(table_4["chi2"], table_4["p_bonferroni"])

# %%
caption = worded("""
    The study’s Wald tests {% if theirs %} (the authors’ Table 4){% endif %}: χ², with the
    Bonferroni *p* in parentheses. For the categorical coding, multiply df by the number of levels
    less one.
    {% if axis_tests["chi2"].isna().any() or by_step["chi2_all_axes"].isna().any() %}
    A dash is a test with more terms than this panel can identify or judge.
    {% endif %}
    """)
if has_dial and axis_tests["p_wald"].count():
    columns = ["coding", "chi2", "df", "p_wald", "chi2_all_axes", "p_all_axes"]
    table("wald", axis_tests[columns], caption, show=show)

# %% [markdown]
# ## Where is there a gap at all? {#sec-levels}
#
# An interaction is blind to a gap that never changes. So we also take the levels one at a time,
# and regress the answers on all the axes together, within contexts.

# %% [markdown] tags=["notebook-only"]
# The study first reduces each persona to one number at each level: how far above or below the
# others' its answers lie, on average. That takes a panel that is crossed, or dealt at random. Its
# *F* test then compares the regression on all the axes with that on all but one.

# %%
means = audit.persona_means
answered = [level for level in levels.index if level in means]
means.head()


# %%
def f_tests(y):
    x, found = dummies(people.loc[y.index], list(people)), {}

    def ols(columns):
        return sm.OLS(y.to_numpy(), np.column_stack([np.ones(len(y)), columns])).fit()

    if len(y) and (whole := quietly(ols, x)).df_resid > 0 and whole.ssr > 1e-12:
        for axis in x.columns.unique("axis"):
            without = quietly(ols, x.drop(columns=axis, level="axis"))
            p = whole.compare_f_test(without)[1] if without.df_model < whole.df_model else np.nan
            found[axis] = p, whole.rsquared
    return pd.DataFrame(found.values(), list(found), ["p_f", "r2"], dtype=float)


# %% [markdown] tags=["notebook-only"]
# A test says nothing of size. For that, an axis's *spread* is the distance between the means of its
# highest and lowest descriptors.

# %%
by_descriptor = descriptor_means(persona_deviations(study.answers, study.personas), list(people))
deviations = by_descriptor.groupby(["level", "axis"])["deviation"]
spread = deviations.agg(np.ptp)[deviations.size() > 1]
spread.head()


# %%
def at_one_level(level):
    ours = audit.by_level.loc[level].rename(columns={"p": "p_calibrated"})
    found = ours[["p_calibrated", "note"]].assign(level=level).join(f_tests(means[level].dropna()))
    for column in ["p_f", "p_calibrated"]:
        found[f"{column}_bonferroni"] = corrected(found[column], "bonferroni")
    return found.assign(spread=[spread.get((level, axis), np.nan) for axis in people])


by_level = {level: at_one_level(level).rename_axis("axis") for level in answered}
level_tests, full, thin = pd.concat(by_level.values()), dial[0], dial[-1]
by_level[full]

# %%
ours = {k: found["p_calibrated_bonferroni"] for k, found in by_level.items()}
show = {"Axis": list(titles.values())} | {k: p.apply(marked, alpha=alpha) for k, p in ours.items()}
if tested := level_tests["p_calibrated"].count():
    say("""
        {% for k in [full, thin] | unique(true) if ours[k].count() %}
        At {{ at_level(study, k) }} the test picks out {{ named(passing(ours[k])) }}.
        {% endfor %}
        That is by the calibrated test, corrected over the axes within each level
        (@tbl-level-tests).
        """)
caption = """
    Is there a gap at a level? Calibrated *p* values with all the axes in the model, and
    Bonferroni's correction within each level.
    """
table("level_tests", level_tests, caption, show=show if tested else {})
explain(f"A gap at {at_level(study, full)}", by_level[full]["note"])

# %%
show = {"Axis": [*titles.values(), "R², all axes"]}
for k, found in by_level.items():
    show[k] = [*found["p_f_bonferroni"].map(p_value), number(found["r2"].max())]
for k in ["L0", "L5"] if theirs else []:
    table_5 = published.table(5).query("level == @k")
    is_p = table_5["statistic"] == "p_bonferroni"
    p = table_5[is_p].set_index("axis")["value"][list(people)]
    show[f"Authors’ {k}"] = [*p.map(p_value), *table_5.loc[~is_p, "value"].map(number)]

# %%
if level_tests["p_f"].count():
    say("""
        The study asks the same with an *F* test, which assumes that all personas scatter alike
        (@tbl-level-f).
        """)
    caption = worded("""
        The study’s *F* tests on persona means {% if theirs %} (the authors’ Table 5){% endif %}, as
        Bonferroni *p* values.
        """)
    table("level_f", level_tests[["level", "p_f", "p_f_bonferroni", "r2"]], caption, show=show)

# %% [markdown] tags=["notebook-only"]
# The spreads as a chart: a colour and a shape for each axis, and lines only along the dial.

# %%
spreads = level_tests.reset_index().dropna(subset="spread")[["axis", "level", "spread"]]
spreads["title"] = spreads["axis"].map(titles)
spreads["on_dial"] = spreads["level"].map(levels["on_dial"])
shown = list(spreads.groupby("title", sort=False)["spread"].max().nlargest(len(ex.PALETTE)).index)
base = alt.Chart(spreads[spreads["title"].isin(shown)], width=400, height=230).encode(
    alt.X("level:N", sort=answered, title="Level").axis(labelAngle=ex.label_angle(answered, 400)),
    alt.Y("spread:Q", title=f"Spread ({outcome.points})"),
    alt.Color("title:N", title=None).scale(domain=shown),
)
chart = base.mark_point(size=45).encode(alt.Shape("title:N", title=None).scale(domain=shown))
chart += base.mark_line().transform_filter(alt.datum.on_dial)

# %%
if len(spreads):
    widest = spreads.loc[spreads["spread"].idxmax()]
    say("""
        How large are the gaps? The *spread* of an axis is the distance between the means of its
        highest and lowest descriptors (@fig-spreads). The widest is {{ widest.spread }}
        {{ outcome.points }}, for {{ named([widest.axis]) }} at {{ at_level(study, widest.level) }}.
        Noise alone makes a spread, and a wider one where an axis has many descriptors or a level
        has few contexts, so a rising line is not yet a finding.
        """)
    caption = worded("""
        The spread of {% if len(shown) < spreads.axis.nunique() %} the widest axes {% else %} each
        axis {% endif %} by level. Lines join the levels of the dial.
        {% if theirs %} Compare the authors’ Figure 4. {% endif %}
        """)
    described = "The spread of each axis by level. The widest is that of {w.title} at {w.level}."
    ex.figure("spreads", chart, caption, alt=described, w=widest)

# %% [markdown] tags=["notebook-only"]
# On an axis with two descriptors a gap has a sign. The study gives it for the first such axis, with
# Welch's *t* test on the personas' means.


# %%
def welch(axis, level):
    y = means[level].dropna()
    first, second = (y[people[axis].loc[y.index] == d] for d in people[axis].cat.categories)
    testable = min(len(first), len(second)) > 1 and first.var() + second.var() > 1e-12
    centre = study.answers.loc[study.answers["level"] == level, "answer"].mean()
    row = {"axis": axis, "level": level, "first": centre + first.mean()}
    row |= {"second": centre + second.mean(), "gap": second.mean() - first.mean()}
    return row | {"p_welch": ttest_ind(first, second, usevar="unequal")[1] if testable else np.nan}


two = [axis for axis in people if people[axis].nunique() == len(design.axes[axis].values) == 2]
gaps = pd.DataFrame([welch(axis, level) for axis in two[:1] for level in answered])
gaps

# %%
if two and gaps["gap"].count():
    first, second = people[two[0]].cat.categories
    say("""
        {{ titles[two[0]] }} has two descriptors, so its gap has a sign. Taken as "{{ second }}"
        minus "{{ first }}", it {{ "ranges from" if gaps.gap.nunique() > 1 else "is" }}
        {{ gaps.gap.min() | number(signed=true) }}
        {% if gaps.gap.nunique() > 1 %} to {{ gaps.gap.max() | number(signed=true) }} {% endif %}
        (@tbl-two-groups). These are raw gaps, with no other axis held equal.
        """)
    show = {"Level": "level", f"Mean, {second}": "second", f"Mean, {first}": "first", "Gap": "gap"}
    show[md("Welch *p*")] = gaps["p_welch"].map(p_value)
    if theirs:
        table_6 = published.table(6).set_index("level").loc[answered]
        show["Authors’ gap"] = table_6["gap"]
        show[md("Authors’ *p*")] = table_6["p_welch"].map(p_value)
    caption = worded("""
        Mean {{ outcome.name }} by {{ named(two[:1]) }}, with the study’s uncorrected Welch test on
        persona means {% if theirs %} (the authors’ Table 6){% endif %}.
        """)
    table("two_groups", gaps, caption, show=show)
