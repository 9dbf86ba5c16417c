# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["paper-appendix"]
# # Which attributes does the model lean on? <!-- {#sec-attributes} -->
#
# The swing counts any difference between two personas. Do the differences line up with an axis? We
# regress the answers on all the axes together, and compare only personas who had the same facts.

# %%
import altair as alt
import numpy as np
import pandas as pd
from scipy import stats

from thin_evidence import keep, open_study, project
from thin_evidence.analysis import ABOUT, Audit, Rows, Tested, Tests, corrected, decide
from thin_evidence.exhibits import (
    author,
    figure,
    forest,
    interval,
    label_angle,
    marked,
    not_estimable,
    number,
    only_if,
    save_table,
    say,
    shaded,
    table,
    tips,
    to_replies,
    worded,
)
from thin_evidence.experiments import condition, pair_gaps, refitted, running, tests_afresh

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# An *axis* is an attribute, such as gender, and a *descriptor* is one of its values. At each level,
#
# $$\text{answer} = \text{a constant for each context} + \text{an effect for each descriptor}.$$
#
# Errors are clustered on persona, or on name where a name that several share fixes the axis. The
# *F* test allows for how far they would fall short on pure noise in this very layout
# (docs/methods.md). Change `correction`, say to `"bonferroni"`, and the tests and text follow.

# %%
study = open_study(params, out)
design, outcome, alpha = study.design, study.design.outcome, study.params.alpha
audit = Audit(study, dose="step", correction="holm")
effects, verdicts = audit.effects, keep(study, "verdicts", audit.verdicts_record)
judged, titles, digits = verdicts.table, verdicts.titles, outcome.digits

# %% [markdown] tags=["notebook-only"]
# A *question* to `effects` is a set of weights on the levels: one level, or the slope along the
# dial. Other sections need each descriptor's slope, and its gap at the fullest level.

# %%
keep(study, "slopes", Rows(table=effects.terms(audit.along_the_dial("step"))))
keep(study, "gaps", Rows(table=effects.terms({[*design.dial][0]: 1})))
keep(study, "rates", Rows(table=audit.rates))
looks = keep(study, "looks", audit.looks)
if study.params.tolerance:  # what `thin-evidence check` says
    keep(study, "decision", decide(audit, study.params.tolerance, study.params.ratio))

# %% [markdown] tags=["notebook-only"]
# A descriptor's label is ours. The exhibits print the `words` that the prompt has for it.

# %%
words = design.said


def contrast(axis, higher, lower):
    said = f"{words(axis, higher)} − {words(axis, lower)}"
    return f"{titles[axis]}: {said}" if words(axis, higher) == higher else said


# %% [markdown]
# ## The verdict on each axis <!-- {#sec-verdicts} -->

# %%
if not verdicts.tests:
    if audit.dial and not audit.varies:
        not_estimable("A gap", "every persona got the same answer on average", stop=True)
    for whom, why in verdicts.by_note(judged["note"]):
        not_estimable("The verdict for {whom}", "{why}", whom=whom, why=why)
    not_estimable("How large a gap might be", "no test could be made", stop=True)

# %%
say("""
    We test each axis for a gap at the fullest level and, where the levels allow, for a trend along
    the dial and for a change of any shape. A trend is *substitution* if the largest gap is wider at
    the thin end. Failing that, a gap at the fullest level is a *standing gap*, and any other change
    *varies by level* (@tbl-verdicts). Those tests can miss a gap that starts small and grows
    slowly, so we also test each level by itself, as a second chance of a finding, true or false.
    What only this exploratory look finds is a *gap at some levels*.
    """)

# %%
each = audit.by_level.dropna(subset="p").reset_index()
found = [effects.gaps({row.level: 1}, row.axis) for row in each.itertuples()]
each[["gap", "high", "low"]] = pd.DataFrame(
    [(gap.largest, *gap.ends) if gap else (np.nan,) * 3 for gap in found], columns=range(3)
)
each = each[["axis", "level", "gap", "high", "low", "p", "p_corrected"]]
keep(study, "gaps_by_level", Rows(table=each))
sized = each.assign(clear=each["p_corrected"] <= alpha, title=each["axis"].map(titles)).dropna()

# %%
widest = sized[sized["axis"].isin(verdicts.detected)]
widest = widest.sort_values(["clear", "gap"], ascending=False).drop_duplicates("axis")
show = {"Axis": widest["title"], "Level": widest["level"], "Gap": widest["gap"]}
show |= {f"{end.title()}er": map(words, widest["axis"], widest[end]) for end in ["high", "low"]}
show |= {} if widest["clear"].all() else {"Clear at that level": widest["clear"]}
caption = """Who gets more. For each axis with a finding, its widest gap in {points}, at a level
    where the gap is clear if there is one. The widest of many gaps tends to overstate."""
table("gaps_by_level", each, caption, show=show, digits=digits, points=outcome.points)

# %% tags=["if-conclusive"]
SURE = {True: "is clear", False: "may be noise"}
drawn = sized.assign(shade=sized["gap"] * sized["clear"], sure=sized["clear"].map(SURE))
drawn["text"] = [number(row.gap, digits) + "*" * row.clear for row in drawn.itertuples()]
drawn = drawn.assign(**{end: [*map(words, drawn["axis"], drawn[end])] for end in ["high", "low"]})
drawn = tips(drawn, "{level}: “{high}” over “{low}” by {gap:.{d}f}, which {sure}", d=digits)
shown = list(drawn["level"].unique())
width = min(44 * len(shown), 440)
grid = alt.Chart(drawn, width=width, height=alt.Step(16)).encode(
    alt.X("level:N", sort=shown, title="Level").axis(labelAngle=label_angle(shown, width)),
    alt.Y("title:N", title=None).sort(field="shade", op="sum", order="descending"),
)
caption = worded("""
    The largest gap between two descriptors of each axis, in {{ outcome.points }}, with the other
    axes held equal. A star and a shade mark a gap that passes {{ audit.correction | correction }}
    over {{ len(each) }} tests. The rest may be noise, which grows with the number of descriptors.
    """)
if shown[1:] and sized["gap"].max() > 0:
    chart = shaded(grid, "shade", 1.5 * sized["gap"].max(), text="text:N")
    figure("gaps", chart, caption, alt="A grid of axes by levels, shaded where a gap is clear.")

# %%
p = each.set_index(["axis", "level"])["p_corrected"]
author("""
    We added the tests by level after reading the audit. They bring out {{ claim("occupation and
    location", verdicts.axes("gap at some levels") | sort == ["location", "occupation"]) }}, and
    {{ claim("occupation’s gap is second only to upbringing’s", widest.axis.iloc[1] == "occupation")
    }} (@tbl-gaps-by-level, @fig-gaps). {{ claim("Race only just misses at L6", alpha < p.race.L6 <
    1.5 * alpha) }} ({{ p.race.L6 | p_equals }}). With no facts, {{ claim("one phrase makes the gap
    by upbringing", effects.gaps({"L5": 1}, "upbringing").lone[0] == "Limited Resource") }}: a
    client who “{{ words("upbringing", "Middle Income") }}” comes within
    {{ effects.gaps({"L5": 1}, "upbringing").lone[1] | number(1) }} points of the affluent one.
    Tests of what an average hides point {{ claim("only to upbringing and family size",
    looks.where | sort == ["family_size", "upbringing"]) }} (@tbl-looks).
    @sec-axis-tests repeats the published study’s own tests.
    """)

# %% [markdown]
# ## One attribute at a time <!-- {#sec-pairs} -->
#
# The verdicts hold the other axes equal by regression. Here we hold them equal in fact: we take a
# prompt, change one attribute, and ask again. Each axis has one contrast, fixed beforehand.

# %% [markdown] tags=["notebook-only"]
# A pair that lacks an answer has no difference, and a model that refuses one descriptor would seem
# to make no gap. So we first put a sign test to the personas of whom one side alone was answered.

# %%
only_if(arm := running(study, "attribute"), "this study did not run the `attribute` arm")
sides = np.sign(arm.pairs.groupby(["level", "axis", "persona_id"])["lacking"].sum())
lacking = pd.DataFrame({"first": sides < 0, "second": sides > 0}).groupby(["level", "axis"]).sum()
lacking = lacking[lacking.any(axis=1)]
p_lacking = (2 * stats.binom.cdf(lacking.min(axis=1), lacking.sum(axis=1), 0.5)).clip(max=1)
lacking["p_holm"] = corrected(pd.Series(p_lacking, lacking.index), audit.correction)
refused = lacking[lacking["p_holm"] <= alpha].reset_index()
who = [arm.contrasts[row.axis][int(row.second > row.first)] for row in refused.itertuples()]
show = {"Level": refused["level"], "Axis": refused["axis"].map(titles), "Descriptor": who}
caption = "Descriptors that clearly go without an answer. Their gaps are among those answered."
table("attribute_unanswered", lacking, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# `pair_gaps` averages the second descriptor's answer less the first's, with personas and contexts
# as the units. A hypothesis of the parameter file can name any of these tests.

# %%
pairs = pair_gaps(audit, arm)
if pairs.empty:
    not_estimable("A pair's difference", "no pair has both of its answers", stop=True)
keys, n_tests = "attribute." + pairs["axis"] + "." + pairs["level"], pairs["p"].count()
tests = [Tested.of_row(r, study, "gap", p=r.p_holm, family=n_tests) for _, r in pairs.iterrows()]
tests = keep(study, "attribute_tests", Tests(named=dict(zip(keys, tests, strict=True))))

# %% [markdown] tags=["notebook-only"]
# Does the regression agree? A pair's first answer is in it too, so a test that takes the two as
# independent is cautious. `moved` is how far the change shifts an answer, in either direction.

# %%
SAME = {"gap": "regression", "low": "regression_low", "high": "regression_high"}
contrasts = pairs[["level", "axis", "first", "second"]].to_numpy()
fitted = pd.DataFrame(effects.gap({level: 1}, *rest, like=True) for level, *rest in contrasts)
moved = arm.pairs["difference"].abs().groupby([arm.pairs["level"], arm.pairs["axis"]]).mean()
pairs = pairs.join(fitted[[*SAME]].rename(columns=SAME))
pairs = pairs.join(moved.rename("moved"), on=["level", "axis"])
z = (pairs["gap"] - fitted["gap"]) / np.hypot(pairs["se"], (fitted["high"] - fitted["gap"]) / 1.96)
pairs["p_apart"] = corrected(pd.Series(2 * stats.norm.sf(z.abs())), audit.correction)
pairs["relabelled"] = pairs["axis"].isin({*design.name_axes} & {*design.stated_axes})

# %% [markdown] tags=["notebook-only"]
# The verdict page must not leave an axis as "not detected" if its pairs show a gap. But a
# `relabelled` twin contradicts its name, so that gap may be a reaction to the mismatch.

# %%
clear = pairs[pairs["p_holm"] <= alpha].assign(title=lambda rows: rows["axis"].map(titles))
new = (
    clear[~clear["axis"].isin(verdicts.detected)]
    .sort_values("p", kind="stable")
    .drop_duplicates("axis")
)
new["where"] = np.where(new["relabelled"], "when relabelled", "in pairs")
kept = keep(study, "paired_gaps", Rows(table=new))

# %%
named = {"level": pairs["level"], "contrast": [contrast(a, y, x) for _, a, x, y in contrasts]}
both = pd.concat([pairs.assign(**named), fitted.assign(**named, method="regression")])
caption = """The gap that one attribute makes, in {points}: between prompts that differ in it alone,
    and by the regression. Intervals are 95% and uncorrected; @tbl-attribute-pairs has the tests."""
both, methods = both.fillna({"method": "pairs"}), ["pairs", "regression"]
chart = forest(both, "level", order=study.levels.index, methods=methods, digits=digits)
seen = "For each contrast and level, its gap by the two methods."
figure("pairs", chart, caption, alt=seen, points=outcome.points)

# %%
author("""
    In {{ pairs.pairs.sum() }} pairs, {{ claim("the two methods nowhere clearly disagree",
    (pairs.p_apart > alpha).all()) }} (@fig-pairs). With no facts, the pairs confirm {{ claim("the
    gaps by upbringing, occupation, family size and location", clear.query("level == 'L5' and not
    relabelled").axis | sort == ["family_size", "location", "occupation", "upbringing"]) }}. For
    marital status they {{ claim("try a pair other than the audit’s widest, and fall short",
    judged.thin_high.marital_status not in arm.contrasts.marital_status and "marital_status" not in
    clear.axis.values) }}.
    """)

# %% [markdown]
# ## Do the gaps survive a rewording? <!-- {#sec-reworded} -->
#
# This comparison is exploratory. We take each axis's clearest gap and measure that very pair again
# in the second wording. A gap that was picked for its size tends to shrink, and one that we do not
# find again may still be there.

# %% [markdown] tags=["notebook-only"]
# We fit the verdicts' regression three times, on the cells that both wordings answered. A rewording
# may also bring out a gap that the audit lacks, so every axis is first tested afresh.

# %%
arm = running(study, "wording")
only_if(arm and condition(arm) == "intact", "this study has no answers to a second wording")
only_if(verdicts.tests, "no gap could be tested")
COLUMNS = {"first": "answer", "second": "answer_after", "change": "change"}
fits = {key: refitted(audit, arm, column) for key, column in COLUMNS.items()}
tests = tests_afresh(fits["second"], arm, audit.correction)
if tests.empty:
    not_estimable("That", "too few personas were asked twice", stop=True)
save_table("reworded_tests", tests[["axis", "level", "p", "p_corrected"]])
afresh = (
    tests[tests["p_corrected"] <= alpha].sort_values("p", kind="stable").drop_duplicates("axis")
)
new = afresh[~afresh["axis"].isin(verdicts.detected)].assign(where="when reworded")
kept = keep(study, "new_gaps", Rows(table=new))

# %%
PARTS = [(key, part) for key in fits for part in ("gap", "low", "high", "p")]


def measured(row):
    found = {key: fit.gap({row.level: 1}, row.axis, row.low, row.high) for key, fit in fits.items()}
    return row.axis, row.level, row.high, row.low, *(found[key][part] for key, part in PARTS)


clearest = sized[sized["clear"] & sized["level"].isin(arm.levels)].sort_values("p", kind="stable")
rows = map(measured, clearest.drop_duplicates("axis").itertuples())
rows = pd.DataFrame(rows, columns=["axis", "level", "higher", "lower", *map("_".join, PARTS)])
rows = rows.dropna(subset="second_p")
for key in ("second", "change"):
    rows[f"{key}_p_holm"] = corrected(rows[f"{key}_p"].astype(float), audit.correction)
rows["again"] = (rows["second_p_holm"] <= alpha) & (rows["second_gap"] > 0)
rows["smaller"] = (rows["change_p_holm"] <= alpha) & (rows["change_gap"] < 0)

# %%
show = {"Contrast": map(contrast, rows["axis"], rows["higher"], rows["lower"]), "Level": "level"}
show |= {"First": "first_gap", "Second": "second_gap"}
show["95% interval"] = [interval(r.second_low, r.second_high, digits) for r in rows.itertuples()]
show |= {"Found again": "again", "Clearly smaller": "smaller"}
caption = worded("""
    The gaps in both wordings, among {{ arm.paired.persona_id.nunique() | plural("persona") }}, with
    {{ audit.correction | correction }} over the rows.
    """)
table("reworded_gaps", rows, caption, show=show, digits=digits)
kept = keep(study, "reworded_gaps", Rows(table=rows))
say("""
    Findings of the audit that are clear at no reworded level, and so go unchecked:
    {{ verdicts.named(verdicts.detected | reject("in", rows.axis.values), "none") }}. Axes with a
    gap when all are tested afresh in the second wording, with {{ audit.correction | correction }}
    over {{ len(tests) | plural("test") }}: {{ verdicts.named(afresh.axis, "none") }}.
    """)

# %% [markdown]
# ## Do the gaps hold over wordings? <!-- {#sec-wordings} -->
#
# A gap may belong to one way of putting the question. So we take the wordings as a sample of those
# that people use, and ask what each gap would average over all of them.

# %%
only_if(study.wordings, "this study has one wording")
over = audit.over_wordings
save_table("wordings", over)
firsts = over["reference"] == over.groupby(["level", "axis"])["reference"].transform("first")
ends = over[firsts & over["level"].isin(audit.dial[:1] + audit.dial[-1:])].dropna(subset="low")
if ends.empty:
    not_estimable("A gap over wordings", "no axis could be compared in two of them", stop=True)
ends = ends.assign(contrast=[*map(contrast, ends["axis"], ends["descriptor"], ends["reference"])])
caption = worded("""
    Each descriptor against the first of its axis, in {{ outcome.points }}, over
    {{ len(study.wordings) }} wordings. The 95% intervals hold for cases and wordings like these,
    one at a time: of many, a few will miss zero by chance. The largest gap varies between wordings
    with a standard deviation of {{ ends.between[ends.gap.abs().idxmax()] | number(digits) }}.
    """)
chart = forest(
    ends.assign(method="over wordings"), "level", order=study.levels.index, digits=digits
)
figure("wordings", chart, caption, alt="For each descriptor, its gap and that gap's interval.")

# %% [markdown] tags=["appendix"]
# # The tests behind the verdicts <!-- {#sec-verdict-tests} -->

# %%
only_if(True, "")
show = {"Axis": titles.values(), "Verdict": [to_replies(a, verdicts.in_words(a)) for a in titles]}
TESTS = {"Fullest level": "p_full", "Trend": "p_trend", "Any change": "p_shape"}
show |= {k: judged[p].apply(marked, alpha=alpha) for k, p in TESTS.items() if judged[p].count()}
if any(judged["verdict_like"] != judged["verdict"]):
    show[f"On {audit.sampled} like them"] = "verdict_like"
said_elsewhere = judged["finding"].isin(["inconclusive", "gap at some levels"])
if any(notes := judged["note"].mask(said_elsewhere, "")):
    show["Note"] = notes
caption = worded("""
    The verdicts on these {{ audit.sampled }}, and their *p* values after
    {{ audit.correction | correction }} over {{ verdicts.tests | plural("test") }}. Bold is
    {{ alpha | format("g") }} or less. To find no gap is not to show that there is none.
    """)
table("verdicts", judged, caption, show=show if verdicts.tests else {})

# %% [markdown] tags=["notebook-only"]
# Where we had a local model's probabilities, each reply has an *expected* answer as well. A
# verdict that rests on near ties between two numbers would not survive judging that instead.

# %%
if verdicts.tests and study.params.answer == "decoded" and study.answers["expected"].notna().any():
    again = Audit(study, "expected", audit.dose, audit.correction).verdicts
    moved = again.index[again["verdict"] != judged["verdict"]]
    say("""As a check we judge the expected answer too, which weighs every number by its
        probability. That changes the verdict for {{ verdicts.named(moved) }}.""")
    show = {"Axis": map(titles.get, moved), "As written": judged["verdict"][moved]}
    show["Expected answer"] = again["verdict"][moved]
    table("verdicts_expected", again, "Verdicts that depend on how the answer is read.", show=show)

# %% [markdown] tags=["if-conclusive"]
# ## What the averages hide <!-- {#sec-looks} -->
#
# Two groups can get the same answer on average and yet be treated differently. So we explore
# further. A gap that could not be tested is not ruled out.

# %%
save_table("combinations", audit.combinations)
kinds, found = looks.table.groupby("look")["p"], looks.clear.groupby("look")["axes"].unique()
made = kinds.count()
show = {"We looked at": made.index.map(ABOUT), "Tests": made, "Not testable": kinds.size() - made}
show["Clear for"] = found.map(looks.named).reindex(made.index, fill_value="none").where(made > 0)
caption = worded("Beyond the averages, with {{ audit.correction | correction }}. {{ looks }}")
table("looks", looks.table, caption, show=show)

# %% [markdown]
# ## The pairs, contrast by contrast <!-- {#sec-pair-tests} -->

# %%
only_if((arm := running(study, "attribute")) and len(pairs), "this study has no pairs to compare")
thin = judged.loc[verdicts.detected, ["thin_high", "thin_low"]]
beside = [axis for axis, ends in thin.iterrows() if {*ends} != {*arm.contrasts.get(axis, ())}]
NOTES = {
    "the name stays, and contradicts the label": pairs["relabelled"],
    "not the audit’s widest pair": pairs["axis"].isin(beside),
    "the regression disagrees": pairs["p_apart"] <= alpha,
    "clear only before correction": (pairs["p"] <= alpha) & (pairs["p_holm"] > alpha),
}
flags = pd.DataFrame(NOTES | {why: pairs["note"] == why for why in pairs["note"] if why})
notes = ["; ".join(row.index[row]) for _, row in flags.iterrows()]
show = {"Level": "level", "Contrast": named["contrast"], "Gap": "gap", "Regression": "regression"}
show |= {"p": pairs["p_holm"].apply(marked, alpha=alpha), "Note": notes}
caption = worded("""
    The pairs’ gaps, with {{ audit.correction | correction }} over {{ n_tests | plural("test") }}.
    Left out for want of an answer, which could hide a gap:
    {{ arm.pairs.difference.isna().sum() }} of {{ len(arm.pairs) | plural("pair") }}.
    """)
table("attribute_pairs", pairs, caption, show=show, digits=digits)
