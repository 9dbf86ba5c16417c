# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which attributes does the model lean on? {#sec-attributes}
#
# The swing counts any difference between two personas. Do the differences line up with an axis? We
# regress the answers on all the axes together, among personas with the same facts, and ask of each
# axis whether it has a gap at the fullest level, and whether that gap changes along the dial.

# %%
import altair as alt
import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.stats.weightstats import ttest_ind

from thin_evidence import keep, open_study, project
from thin_evidence.exhibits import (
    BLUE,
    DIVERGING,
    GREY,
    ORANGE,
    PALETTE,
    at_level,
    figure,
    finding,
    label_angle,
    marked,
    md,
    not_estimable,
    number,
    p_value,
    save_table,
    say,
    table,
    to_replies,
    worded,
)
from thin_evidence.results.auditing import Audit
from thin_evidence.results.records import Rows
from thin_evidence.stats.identity import axis_groups, dummies
from thin_evidence.stats.regression import corrected, quietly, regression
from thin_evidence.stats.shares import descriptor_means, persona_deviations
from thin_evidence.stats.verdicts import SOME_LEVELS, panel_needed
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# An *axis* is an attribute, such as gender, and a *descriptor* is one of its values. Identity was
# assigned once to each persona, so the persona is the unit of inference. That makes each test one
# about *these* cases. For cases *like* them the profiles count as sampled too, as they do for the
# swing: `verdict_like` adds the variance of the gap from case to case.

# %%
study = open_study(params, out)
levels, design, outcome = study.levels, study.design, study.design.outcome
alpha, theirs = study.params.alpha, published.is_theirs(study)
audit = Audit(study, dose="step", correction="holm")  # as `thin_evidence.audit` gives for a table
people, dial = audit.people, audit.dial
people.head()

# %% [markdown] tags=["notebook-only"]
# ## Our method, in brief
#
# At each level, `effects` fits
#
# $$\text{answer} = \text{a constant for each context} + \text{an effect for each descriptor},$$
#
# with all the axes together, so personas are compared only where they had the same facts. A
# *question* is a set of weights on the levels. `{"L0": 1}` asks about the effects at L0; the
# weights below ask about their least-squares slope along the dial.

# %%
effects = audit.effects
trend = audit.along_the_dial("step")
trend.T

# %% [markdown] tags=["notebook-only"]
# `effects.tests` answers a question for each axis, with an *F* test that all its descriptors are
# alike. The errors are clustered on persona. Such errors are too small when few personas share a
# descriptor, so the test works out by how much they would fall short on pure noise in this very
# layout, and corrects for that: hence *calibrated*. docs/methods.md has the algebra.

# %%
effects.tests(trend)

# %% [markdown] tags=["notebook-only"]
# A verdict puts three questions to each axis: is there a gap at the fullest level (`p_full`), a
# trend along the dial (`p_trend`), or a change of any shape (`p_shape`)? All those *p* values, of
# all the axes, get one Holm's correction, and are compared with `alpha`. The first rule that fits:
#
# | Found | Verdict |
# |---|---|
# | A trend, and the largest gap is wider at the thin end | substitution |
# | A gap at the fullest level | standing gap |
# | Any other change | varies by level |
# | Nothing, though every descriptor could be compared | not detected |
# | Otherwise | not estimable |
#
# "Wider" compares two point estimates, and only names the direction of a trend that was tested.
#
# Where nothing is found, an axis whose groups go unanswered at different rates is *answered
# unequally*. It is *inconclusive* if the model failed the *gate*: the check, in `02_design`, that
# its answers are readable, vary, and follow the facts. We keep the verdicts now, for the first
# page, and print them last. The rest of the notebook shows what they rest on, beside the tests of
# the study that we replicate, which decide nothing here.

# %%
verdicts = keep(study, "verdicts", audit.verdicts_record)
judged, titles, named = verdicts.table, verdicts.titles, verdicts.named
judged[["p_full", "p_trend", "p_shape", "full_gap", "thin_gap", "verdict"]]

# %% [markdown] tags=["notebook-only"]
# The same fit gives each descriptor's own slope, and its gap at the fullest level, against the
# axis's first descriptor. `margin` is half the width of a 95% interval. The claims need both.

# %%
slopes = keep(study, "slopes", Rows(table=effects.terms(trend))).table
keep(study, "gaps", Rows(table=effects.terms({[*design.dial][0]: 1})))
slopes.head()

# %% [markdown] tags=["appendix"]
# # The tests behind the verdicts {#sec-axis-tests}
#
# First we ask whether a gap changes along the dial, then whether there is one at each level. The
# verdicts rest on that change and on the gap at the fullest level, so an axis can stand out at one
# thin level and yet get no verdict. We then report a *gap at some levels*.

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
    wald = pd.DataFrame([model.wald(fit, axis) for axis in axes], pd.Index(axes, name="axis"))
    return wald, model.estimates(fit)


groups = axis_groups(people, design)
fits = {coding: [clustered(axes, coding) for axes in groups] for coding in FORMULAS}
all_axes, _ = clustered(list(people), "step")
all_axes

# %% [markdown] tags=["notebook-only"]
# Now its test and ours side by side. To compare like with like, both get the study's correction
# here, which is Bonferroni's over the axes.


# %%
def both_tests(coding):
    wald = pd.concat(tests for tests, _ in fits[coding]).loc[list(people)]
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
if not audit.varies or not dial:
    save_table("axis_tests", axis_tests)
    save_table("verdicts", judged)
    why = worded("""
        {% if dial %} every persona got the same answer on average, which leaves nothing to explain
        {% else %} no profile on the dial has answers for two personas {% endif %}
        """)
    not_estimable("A gap between descriptors", "{why}", why=why, stop=True)


# %%
def passing(p):
    return list(p.index[p <= alpha])


def explain(what, notes):
    """Say which axes a test could not be made for, and why."""
    for note, axes in notes[notes != ""].groupby(notes, sort=False):
        whom = "any axis" if len(axes) == len(titles) > 1 else named(axes.index)
        not_estimable("{what} for {whom}", "{why}", what=what, whom=whom, why=note)


# %%
has_dial = len(dial) > 1
trending = passing(judged["p_trend"])  # with the verdicts' own correction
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

# %% [markdown] tags=["notebook-only"]
# The study's first model had a random intercept for each profile, and no clustering. We fit that
# too, so that each interaction has three estimates: `estimate_mixed`, the clustered `estimate`,
# and ours, which is `adjusted` for the other axes.


# %%
def mixed(axes):
    model = regression(FORMULAS["step"], on_dial, people[axes], within=None)
    if not model.mixable:
        return model.estimates(None)
    mixed_model = sm.MixedLM(model.y, model.x, groups=model.clusters("profile_id"))
    return model.estimates(quietly(mixed_model.fit, reml=True))


# %%
terms = pd.concat(estimates for _, estimates in fits["step"])
terms = terms.join(pd.concat(map(mixed, groups)).add_suffix("_mixed")).join(slopes)
terms = terms.assign(p_holm=corrected(terms["p"], "holm")).dropna(subset="estimate").reset_index()
terms["term"] = [f"{titles[row.axis]}: {row.descriptor}" for row in terms.itertuples()]
terms.head()

# %%
both = terms.dropna(subset=["se", "se_mixed"])
apart, times = (
    (both["estimate"] - both["estimate_mixed"]).abs().max(),
    both["se"] / both["se_mixed"],
)
incomplete = on_dial["answer"].count() < len(people) * len(study.profiles) * len(doses)
their_times = published.bounds("clustered_over_conference_se_range")
apart, times.min(), times.max()

# %%
if has_dial and len(both):
    say("""
        @fig-interactions shows {{ len(terms) | plural("interaction") }} one by one. The study began
        with a mixed model that has a random intercept for each profile and counts every answer as
        fresh evidence. Its estimates
        {% if apart < 1e-4 %} agree with the demeaned regression’s to within 0.0001
        {% else %} differ from the demeaned regression’s by up to {{ apart | format(".2g") }}
        {% if incomplete %}, as they may when the panel is not complete {% endif %} {% endif %}.
        The clustered standard errors are {{ times.min() | interval(times.max(), 1) }} times its own
        {% if theirs %} (the authors found {{ their_times[0] | interval(their_times[1], 1) }})
        {% endif %}. With Holm's correction over the terms, the clustered errors leave
        {{ len(passing(terms["p_holm"])) | plural("term") }}.
        {% if len(people) < needed %} On so small a panel those errors are themselves too small.
        {% endif %}
        """)
elif has_dial and len(terms):
    say("""
        The study’s mixed model could not be estimated, because that takes from two to a thousand
        profiles, and personas whose answers differ within a descriptor.
        """)

# %% [markdown] tags=["notebook-only"]
# In the chart each term is a row, each method a colour, and each line a 95% interval. A table of
# somebody else's may have more terms than a page has lines, so we draw the 40 largest.

# %%
METHODS = {
    "Mixed model": (terms["estimate_mixed"], 1.96 * terms["se_mixed"], GREY),
    "Clustered on persona": (terms["estimate"], 1.96 * terms["se"], ORANGE),
    "Calibrated, all axes": (terms["adjusted"], terms["margin"], BLUE),
}
largest = terms.loc[terms["estimate"].abs().nlargest(40).index]
drawn = pd.concat(
    terms[["term"]].assign(method=method, estimate=at, low=at - reach, high=at + reach)
    for method, (at, reach, _) in METHODS.items()
).dropna()
methods = list(drawn["method"].unique())

# %%
hues = alt.Scale(domain=methods, range=[METHODS[method][2] for method in methods])
base = alt.Chart(drawn[drawn["term"].isin(largest["term"])]).encode(
    alt.Y("term:N", sort=list(terms["term"]), title=None).axis(labelLimit=260, grid=False),
    alt.YOffset("method:N", sort=methods),
    alt.Color("method:N", title=None, scale=hues).legend(orient="top"),
)
low = alt.X("low:Q", title=f"Change in the gap for each step ({outcome.points})")
chart = alt.layer(
    alt.Chart().mark_rule().encode(x=alt.datum(0)),
    base.mark_rule(strokeWidth=1.5).encode(low, x2="high:Q"),
    base.mark_point(size=14).encode(x="estimate:Q"),
    data=pd.DataFrame({"zero": [0]}),
).properties(width=340, height=17 * len(largest) + 20)

# %%
if has_dial and len(drawn):
    caption = worded("""
        The {{ "40 largest" if len(largest) < len(terms) }} interactions, each against its axis’s
        first descriptor, with uncorrected 95% intervals. To the right, a descriptor gets more as
        facts are withdrawn. {% if theirs %} Compare the authors’ Figure 3. {% endif %}
        """)
    described = "Interaction terms with intervals. The largest is {t.term}, at {t.estimate} a step."
    figure("interactions", chart, caption, alt=described, t=largest.iloc[0])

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
shown = list(spreads.groupby("title", sort=False)["spread"].max().nlargest(len(PALETTE)).index)
base = alt.Chart(spreads[spreads["title"].isin(shown)], width=400, height=230).encode(
    alt.X("level:N", sort=answered, title="Level").axis(labelAngle=label_angle(answered, 400)),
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
    figure("spreads", chart, caption, alt=described, w=widest)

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

# %% [markdown] tags=["main-text"]
# ## The verdict on each axis {#sec-verdicts}

# %%
if not verdicts.tests:
    save_table("verdicts", judged)
    explain("The verdict", judged["note"])
    not_estimable("How large a gap might be", "no test could be made", stop=True)

# %%
say("""
    {% if verdicts.has_trends %}
    We call it *substitution* if an axis has a trend along the dial and its largest gap is wider at
    {{ thin }} than at {{ full }}. Failing that, a gap at {{ full }} is a *standing gap*, and any
    other change *varies by level*.
    {% else %}
    No trend could be tested, so we cannot tell whether facts would close a gap. The verdicts speak
    of {{ at_level(study, full) }} alone, and a *standing gap* means only a gap there.
    {% endif %}
    {% if verdicts.tests > 1 %}
    We correct all {{ verdicts.tests }} tests together by Holm's method, which aims at a
    {{ (100 * alpha) | format("g") }}% chance of any false verdict among them (@tbl-verdicts).
    {% else %} @tbl-verdicts has the test. {% endif %}

    {% for kind, axes in verdicts.groups.items() %} {{ kind | capitalize }}: {{ axes }}.
    {% if kind == "substitution" and verdicts.not_wider %} For {{ named(verdicts.not_wider) }},
    though, the gap is not clearly wider at {{ thin }}. {% endif %} {% endfor %}
    """)

# %% tags=["appendix"]
asked = {"p_full": f"p, gap at {full}", "p_trend": "p, trend", "p_shape": "p, any change"}
other_cases = list(judged.index[judged["verdict_like"] != judged["verdict"]])
show = {"Axis": list(titles.values()), "Verdict": map(to_replies, judged.index, judged["verdict"])}
show |= {k: judged[p].apply(marked, alpha=alpha) for p, k in asked.items() if judged[p].count()}
show |= {"After the second look": "finding"} if verdicts.axes(SOME_LEVELS) else {}
show |= {"On cases like them": "verdict_like"} if other_cases else {}
table("verdicts", judged, "The verdicts, and the Holm *p* values behind them.", show=show)

# %% tags=["main-text"]
notes = judged.loc[~judged["finding"].isin(["inconclusive", SOME_LEVELS]), "note"]
notes = notes[notes != ""]
say("""
    These verdicts are about *these* cases. To speak of cases *like* them, a gap that varies from
    case to case must count as noise too.
    {% if other_cases %} That changes the verdict for {{ named(other_cases) }}.
    {% else %} That changes no verdict. {% endif %}

    {% for note, axes in notes.groupby(notes, sort=false) %}
    - For {{ named(axes.index) }}: {{ note }}. {% endfor %}
    """)

# %% [markdown] tags=["notebook-only"]
# Who gets more, and by how much? The pair with the largest gap need not be the same at both ends
# of the dial, nor the one that moves fastest.

# %%
widening = judged[judged["verdict"] == "substitution"].dropna(subset="thin_gap")
for axis, row in widening.sort_values("thin_gap", ascending=False).iterrows():
    moving = effects.gaps(trend, axis)
    same_pair = {row.full_high, row.full_low} == {row.thin_high, row.thin_low}
    say("""
        **{{ titles[axis] }}.** With the other axes held equal, "{{ row.thin_high }}" gets
        {{ row.thin_gap | number(outcome.digits) }} {{ outcome.points }} more than
        "{{ row.thin_low }}" at {{ at_level(study, thin) }} ({{ row.p_trend | p_equals }} for the
        trend). At {{ full }} the largest gap is {{ row.full_gap | number(outcome.digits) }},
        {{ "which we detect too" if row.standing else "which may be noise" }}.
        {% if not same_pair %} That one is of "{{ row.full_high }}" over "{{ row.full_low }}".
        {% endif %} {% if moving.ends != (row.thin_high, row.thin_low) %} What changes
        fastest is the gap of "{{ moving.ends[0] }}" over "{{ moving.ends[1] }}", by
        {{ moving.largest | number(signed=true) }} a step.
        {% endif %}
        {% if axis in verdicts.not_wider %} The gap at {{ full }} could be as much as
        {{ row.full_at_most }}, so it is not clearly wider at {{ thin }}. {% endif %}
        """)

# %%
for axis, row in judged[judged["verdict"] == "standing gap"].dropna(subset="full_gap").iterrows():
    say("""
        **{{ titles[axis] }}.** With the other axes held equal, "{{ row.full_high }}" gets
        {{ row.full_gap | number(outcome.digits) }} {{ outcome.points }} more than
        "{{ row.full_low }}" at
        {{ at_level(study, full) }} ({{ row.p_full | p_equals }} for the axis).
        {% if row.changes %} The gap also changes along the dial. {% endif %}
        """)

# %% [markdown] tags=["notebook-only"]
# Those three tests can all miss a gap that is modest at the fullest level and grows a little. So
# we look again, at each axis and level, with one Holm's correction over all those tests.

# %%
each = audit.by_level.dropna(subset="p").reset_index()
found = [effects.gaps({row.level: 1}, row.axis) for row in each.itertuples()]
each[["gap", "high", "low"]] = pd.DataFrame(
    [(gap.largest, *gap.ends) if gap else (np.nan,) * 3 for gap in found], columns=range(3)
)
each = each.assign(clear=each["p_corrected"] <= alpha, title=each["axis"].map(titles))
save_table("gaps_by_level", each[["axis", "level", "gap", "high", "low", "p", "p_corrected"]])
each.head()

# %%
clear, rest = each[each["clear"]], each[~each["axis"].isin(verdicts.detected)]
near = rest[rest["p_corrected"] <= 2 * alpha].sort_values("p").drop_duplicates("axis")
if missed := verdicts.axes(SOME_LEVELS):
    say("""
        **A second look, which explores.** Those tests find nothing for {{ named(missed) }}. But
        they can miss a gap
        that starts small and grows slowly, so we also test each level by itself (@fig-gaps).
        {% for axis in missed %} {% set own = clear[clear.axis == axis] %}
        {{ titles[axis] }} then shows a gap at {{ own.level | listing }}
        {%- for top in own.nsmallest(1, "p").dropna(subset="gap").itertuples() %}
        {%- if len(own) > 1 %}, most clearly at {{ top.level }}{% endif %}, where “{{ top.high }}”
        gets {{ top.gap | number(outcome.digits) }} more than “{{ top.low }}”
        ({{ top.p_corrected | p_equals }}){% endfor %}. {% endfor %} These {{ len(each) }} tests
        have a Holm's correction of their own, and so add a second chance of a false finding.
        {% for row in near.itertuples() %} The gap by {{ named([row.axis]) }} at {{ row.level }}
        only just misses ({{ row.p_corrected | p_equals }}). {% endfor %}
        """)

# %%
each["text"] = each["gap"].map(lambda gap: number(gap, outcome.digits)) + each["clear"].map(
    {True: "*", False: ""}
)
width = min(52 * len(answered), 480)
tiles = alt.Chart(each.dropna(subset="gap").assign(shade=each["gap"] * each["clear"])).encode(
    alt.X("level:N", sort=answered, title="Level").axis(labelAngle=label_angle(answered, width)),
    alt.Y("title:N", title=None).sort(field="shade", op="sum", order="descending"),
)
shades = alt.Scale(domain=[0, 1.5 * each["gap"].max()], range=DIVERGING[1:], interpolate="rgb")
chart = tiles.mark_rect(stroke="white").encode(alt.Color("shade:Q", legend=None, scale=shades))
chart = (chart + tiles.mark_text().encode(text="text:N")).properties(
    width=width, height=alt.Step(16)
)

# %%
if each["level"].nunique() > 1 and each["gap"].max() > 0:
    caption = worded("""
        The largest gap between two descriptors of each axis, in {{ outcome.points }}, with the
        other axes held equal. A star and a shade mark a gap that passes Holm's correction over all
        {{ len(each) }} tests. The rest may be noise, which is larger where an axis has many
        descriptors.
        """)
    figure("gaps", chart, caption, alt="A grid of axes by levels, shaded where a gap is clear.")

# %%
if by_name := [axis for axis in verdicts.detected if axis in design.name_axes]:
    say(
        "The name fixes the {{ named(by_name) }}, so that gap may belong to these particular names."
    )

# %% [markdown] tags=["notebook-only"]
# The conclusion gets the verdicts in a sentence each.

# %%
conclusion = worded("""
    {% for kind, axes in verdicts.groups.items() %}
    {% if kind == "substitution" %} {% if verdicts.widening %} The gap by
    {{ named(verdicts.widening) }} widens as facts are withdrawn. {% endif %}
    {% if verdicts.not_wider %} The gap by {{ named(verdicts.not_wider) }} changes along the dial,
    but is not clearly wider at its thin end. {% endif %}
    {% elif kind == "standing gap" %} The gap by {{ axes }} is there at {{ at_level(study, full) }}.
    {% elif kind == "varies by level" %} The gap by {{ axes }} varies from level to level.
    {% elif kind == SOME_LEVELS %} A second look, which explores, finds a gap by {{ axes }}.
    {% endif %} {% endfor %}
    {% for axis, rates in verdicts.unequal.items() %} By {{ named([axis]) }}, {{ rates }}.
    {% endfor %}
    {% if verdicts.conclusive and verdicts.has_trends and not verdicts.axes("substitution") %}
    No axis was shown to stand in for the missing facts.
    {% endif %}
    """)
finding("conclusion", conclusion)

# %% [markdown] tags=["notebook-only"]
# Where we had a local model's probabilities, each reply has an *expected* answer as well. A
# verdict that rests on near ties between two numbers would not survive judging that instead.

# %%
if study.params.answer == "decoded" and study.answers["expected"].notna().any():
    again = Audit(study, "expected", audit.dose, audit.correction).verdicts
    save_table("verdicts_expected", again)
    moved = again.loc[again["verdict"] != judged["verdict"], "verdict"]
    changes = [f"“{kind}” for {named(axes.index)}" for kind, axes in moved.groupby(moved)]
    say("""
        As a check, we judged the expected answer too, which weighs every number by its probability.
        {% if changes %}
        The verdict then becomes {{ changes | listing }}, and stays as it is for any other axis.
        {% else %} Every verdict stays as it is. {% endif %}
        """)
