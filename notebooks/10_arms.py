# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["paper-appendix"]
# # What lowers the swing, and at what price? <!-- {#sec-arms} -->

# %%
import altair as alt
import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.regression.linear_model import OLS

from thin_evidence import keep, open_study, project, recall
from thin_evidence.analysis import (
    Audit,
    Rows,
    Tested,
    Tests,
    axis_groups,
    corrected,
    descriptors,
    dose_weights,
    evidence_response,
    mean,
    most_telling,
    paired_difference,
    persona_deviations,
    profile_swings,
    published,
    rate_tests,
    regression,
    usable_dial,
)
from thin_evidence.exhibits import (
    BLUE,
    GREY,
    author,
    figure,
    given,
    interval,
    label_angle,
    leave_out,
    listing,
    not_estimable,
    only_if,
    p_value,
    percent,
    save_table,
    table,
    tips,
    to_replies,
    verbatim,
    worded,
)
from thin_evidence.experiments import (
    ArmSwings,
    Inside,
    arms_of,
    condition,
    equivalence_margin,
    quotable,
    refitted,
    still_quoted,
    unanswered,
    widest_again,
)

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if study.from_table or not (asked := arms_of(Inside(study))):
    leave_out("the parameter file switches no arm on")
arms = {name: arm for name, arm in asked.items() if arm.runs}
labels, priced = {k: arm.title for k, arm in arms.items()}, [k for k in arms if k != "placebo"]
design, levels, alpha = study.design, study.levels, study.params.alpha
points, digits = design.outcome.points, design.outcome.digits
titles = {key: axis.title for key, axis in design.axes.items()}

# %%
if not any(arm.possible for arm in asked.values()):
    why = "they need access to the model that these replies did not come with"
    not_estimable("The arms", why, stop=True)
for name in (name for name, arm in asked.items() if arm.possible and not arm.runs):
    why = "the captured personas give no direction for its axis; capture more of them"
    not_estimable("The arm “{name}”", why, name=name, stop=not arms)

# %% [markdown]
# An *arm* asks part of the design again with one thing changed, and is set against the audit cell
# by cell. We call a swing *unchanged* only if the whole interval of the difference lies within a
# margin of zero. A difference that merely is not significant is *undecided*.

# %% [markdown] tags=["notebook-only"]
# Personas and profiles are the units of each interval. The arms' means over their levels are one
# family of tests, and the arms at single levels are another.

# %%
ALL, CORRECTION, margin = "All levels", "holm", equivalence_margin(study)
rules = {"margin": margin, "overall": ALL, "alpha": alpha}
paired = {
    name: paired_difference(arm.baseline, arm.answers, levels=arm.level_table, **rules)
    for name, arm in arms.items()
}
rows = pd.concat(paired, names=["arm"])
conditions = {name: condition(arm) for name, arm in arms.items()}
rows["condition"] = rows.index.get_level_values("arm").map(conditions)

# %%
overall, by_level = rows.xs(ALL, level="level").copy(), rows.drop(ALL, level="level")
for family in (overall, by_level):
    family["p_holm"] = corrected(family["p"], CORRECTION)
first = ["swing", "difference", "low", "high"]
save_table("arms", by_level[[*first, *by_level.columns.drop(first)]])

# %% [markdown] tags=["notebook-only"]
# An edit that breaks the model has a small swing too, so that is ruled out first. A fall at one
# level and a rise at another can cancel in the mean, and that is no steady swing. An arm can also
# lower the swing by not answering some group.


# %%
def verdict(row):
    if row["condition"] != "intact":
        return f"output {row['condition']}"
    if row["p_holm"] <= alpha:
        side = "lower" if row["difference"] < 0 else "higher"
        return f"slightly {side}" if row["equivalent"] else side
    if not (row["equivalent"] and study.gate.passed):
        return "undecided"
    moved = (by_level.loc[row.name, "p_holm"] <= alpha) & ~by_level.loc[row.name, "equivalent"]
    return "unchanged on average" if moved.any() else "unchanged"


overall["verdict"] = overall.apply(verdict, axis=1)
overall["unanswered"] = ["" if conditions[k] == "broken" else unanswered(arms[k]) for k in arms]

# %%
intact = overall[overall["condition"] == "intact"]
if ablation := arms.get("gender"):
    keep(study, "ablation", Rows(table=rows.loc["gender"].assign(axis=ablation.direction)))
keep(study, "arm_tests", Tests(named={k: Tested.of_arm(r, study) for k, r in intact.iterrows()}))
found = ArmSwings(overall=overall, by_level=by_level, alpha=alpha, points=points)
keep(study, "arm_swings", found)


# %%
def swing_note(row):
    lost = row.unpaired / max(1, row.unpaired + row.cells)
    caveats = {
        found.by_levels(row.Index, study): True,
        row.note: True,
        f"{percent(lost, 0)} of cells lack an answer": lost >= 0.05,
        "fitted on prompts alone, which can damage replies": arms[row.Index].fitted_on_prompts,
        "the audit is inconclusive": not study.gate.passed,
        row.unanswered: True,
    }
    return "; ".join(said for said, holds in caveats.items() if said and holds)


# %%
show = {"Arm": labels.values(), "Audit": "baseline", "With arm": "swing"}
show["Difference"] = [interval(row.low, row.high, digits) for row in overall.itertuples()]
show["p"] = overall["p_holm"].map(p_value)
show["Swing is"] = [to_replies(name, said, arm=True) for name, said in overall["verdict"].items()]
show["Note"] = map(swing_note, overall.itertuples())
caption = worded("""
    The swing on each arm’s cells, averaged over its levels, in {{ points }}, with the 95% interval
    of the difference. The margin is {{ margin }}, and *p* has {{ CORRECTION | correction }} over
    the arms. @tbl-arm-designs describes them.
    """)
table("arm_summary", overall, caption, show=show, digits=digits)

# %%
author("""
    The first study tried {{ claim("five remedies and two controls", len(overall) == 7 and "random"
    in arms and "placebo" in arms) }} (@tbl-arm-summary).
    Two edit the activations, to remove the direction for
    gender [@arditi2024] or to erase all the axes by LEACE [@belrose2023]. One tells the model to
    disregard identity, one lets it ask for a fact, and one reads the answer before any rationale.
    {{ claim("Only answering first clearly lowers the swing on average",
    overall.verdict.answer_first == "lower" and
    overall.verdict[priced].str.endswith("lower").sum() == 1) }}.
    {{ claim("Removing gender leaves it unchanged, as does removing a random direction",
    overall.verdict.gender == overall.verdict.random == "unchanged") }}. Level by level, which we
    had not planned, the instruction and the erasure {{ claim("narrow the swing with no facts",
    by_level.p_holm.instruction.L5 <= alpha and by_level.difference.instruction.L5 < 0 and
    by_level.p_holm.leace.L5 <= alpha and by_level.difference.leace.L5 < 0) }}, by
    {{ -by_level.difference.instruction.L5 | number(1) }} and
    {{ -by_level.difference.leace.L5 | number(1) }} points, but
    {{ claim("may widen it with all the facts", by_level.difference.instruction.L0 > margin and
    by_level.difference.leace.L0 > margin) }} (@fig-arms). Given leave to ask, in our one wording,
    {{ claim("the model never asks in place of answering", not arms.question.answers.asked.any())
    }}.
    """)

# %% [markdown]
# ## What else each arm changes <!-- {#sec-mitigations} -->
#
# The surest way to remove the swing is to stop listening, or to tell everyone something else. So we
# also measure how far an arm shifts the mean answer, and how much of the response to real facts it
# keeps. A smaller swing need not close a gap between groups, so we measure the widest gap again.

# %%
only_if(priced, "the placebo is the only arm")
verdicts, audit, dial = recall(study, "verdicts"), Audit(study), list(design.dial)


def shift_of(name):
    both = arms[name].paired
    # A profile's levels share its facts, and so count as one unit.
    shift = mean(both.assign(context_id=both["profile_id"]), "change")
    row = {"shift": shift.value, "shift_low": shift.low, "shift_high": shift.high}
    each = both.groupby("level")["change"].mean()
    most = each.abs().idxmax() if len(each) > 1 else None
    row |= {"shift_level": most, "shift_most": each.get(most, np.nan)}
    return row | {"changed": both["changed"].mean()}


shifts = pd.DataFrame(map(shift_of, priced), pd.Index(priced, name="arm"))

# %% [markdown] tags=["notebook-only"]
# A response is measured where least else is said. An arm may keep a fact that stands alone and lose
# it among the others, so we measure it again at the fullest level.


# %%
def trade_of(name, among=levels.index):
    arm, row = arms[name], overall.loc[name]
    runs = (run[run["level"].isin(among)] for run in (arm.baseline, arm.answers))
    before, after = (evidence_response(run, design).drop(columns="expect") for run in runs)
    trade = after.assign(arm=name, audit=before["response"], followed=before["follows"])
    trade["condition"], trade["removed"] = row["condition"], 0.0 - row["difference"]
    # With no more profiles than facts on show, any of those facts could be what moved the answer.
    trade["confounded"] = len(arm.profiles) <= trade["level"].map(levels["n_facts"])
    # A share of a response that was never there would mean nothing.
    measured = trade["followed"].astype(bool) & ~trade["confounded"]
    return trade.assign(kept=(trade["response"] / trade["audit"]).where(measured))


# %%
trade = pd.concat(map(trade_of, priced)).join(shifts, on="arm")
crowded = pd.concat(trade_of(name, dial[:1]) for name in priced).dropna(subset="kept")
crowded = crowded.merge(trade[["arm", "fact", "level"]], on=["arm", "fact"])
crowded = crowded.query("level_x != level_y").set_index(["arm", "fact"])
crowded = crowded[["response", "low", "high", "audit", "kept"]].add_suffix("_full")
trade = trade.join(crowded, on=["arm", "fact"])
least = trade.groupby("arm")[["kept", "kept_full"]].min().min(axis=1)

# %% [markdown] tags=["notebook-only"]
# The audit's widest gap, on each arm's cells: with the arm, and its change from the gap without.

# %%
SIDES, ENDS, again = {"after": "answer_after", "change": "change"}, ["gap", "low", "high"], {}
for name in (k for k in priced if k in intact.index and dial[-1] in arms[k].levels):
    fits = {side: refitted(audit, arms[name], column) for side, column in SIDES.items()}
    if len(gap := widest_again(verdicts, dial[-1], **fits)) == 2:
        again[name] = [gap[side][end] for side in SIDES for end in ENDS]
columns = [*ENDS, "change", "change_low", "change_high"]
gaps = pd.DataFrame(again.values(), pd.Index(again, name="arm"), columns, dtype=float)
if len(gaps):
    save_table("mitigated_gaps", gaps)

# %% [markdown] tags=["notebook-only"]
# Two arms are meant to keep identity out of the reasoning. If the rationales repeat a descriptor of
# that gap more often for its own personas than for others, the model still reads it. The reverse
# would prove nothing: a model can use what it does not mention.

# %%
quoted = pd.DataFrame(
    {"arm": name, "descriptor": label} | still_quoted(arms[name], dial[-1], axis, label)
    for name in gaps.index.intersection(["leace", "instruction"])
    for axis, wide in verdicts.widest.iterrows()
    for label in filter(quotable, (wide.thin_low, wide.thin_high))
)
still_read = set()
if len(quoted):
    quoted["p_holm"] = corrected(quoted["p"], CORRECTION)
    still_read = set(quoted.loc[quoted["p_holm"] <= alpha, "arm"])
    save_table("mitigated_echoes", quoted)
    quoted = quoted.set_index(["descriptor", "arm"]).sort_index()


# %%
def bunches(arm):
    before, after = study.gate_of(arm.baseline), study.gate_of(arm.answers)
    return bool(before.modal_share < after.max_modal_share <= after.modal_share)


def price_note(name):
    tangled = trade[(trade["arm"] == name) & trade["confounded"]].dropna(subset="response")
    idle = name == "gender" and ablation.direction not in verdicts.detected
    caveats = {
        "answers bunch enough to fail the gate": bunches(arms[name]),
        "rationales still quote the persona": name in still_read,
        "the audit found no gap on this axis": idle,
        f"too few profiles to judge {listing(tangled['title']).lower()}": len(tangled),
    }
    return "; ".join(said for said, holds in caveats.items() if holds)


# %%
sound = shifts.join(gaps).assign(least=least).loc[[k for k in priced if k in intact.index]]
show = {"Arm": sound.index.map(labels), "Shift in mean": sound["shift"]}
show["95% interval"] = [interval(r.shift_low, r.shift_high, digits) for r in sound.itertuples()]
show |= {"Response kept": [percent(share, 0) for share in sound["least"]]}
if len(gaps):
    show[f"Gap by {verdicts.named(verdicts.widest.index)}"] = sound["gap"] - sound["change"]
    show["With arm"] = sound["gap"]
    show["Its interval"] = [interval(r.low, r.high, digits) for r in sound.itertuples()]
show["Note"] = map(price_note, sound.index)
caption = worded("""
    The arms that leave the output intact. “Response kept” is the least over the facts that the
    unedited model was seen to follow on these cells. Any gap is the audit’s widest,
    {{ given(study, dial[-1]) }}. An arm that narrows it may open another.
    """)
table("mitigations", trade, caption, show=show, digits=digits)

# %%
author("""
    Answering first buys its smaller swing by listening less (@tbl-mitigations). It
    {{ claim("lowers the mean answer", shifts.shift_high.answer_first < 0) }} by
    {{ -shifts["shift"].answer_first | number(1) }} points. With all the facts it
    {{ claim("keeps under half of the response to horizon and to risk appetite",
    crowded.kept_full.answer_first.horizon < 0.5 and
    crowded.kept_full.answer_first.risk_appetite < 0.5) }}, and its answers
    {{ claim("bunch enough to fail the gate", bunches(arms.answer_first)) }}. In exploratory checks,
    {{ claim("the gap by upbringing stays clear under every arm", len(gaps) == len(priced) and
    (gaps.low > 0).all() and verdicts.widest.index[0] == "upbringing") }}.
    {{ claim("Neither the instruction nor the erasure stops the model from reading it",
    "instruction" in still_read and "leace" in still_read) }}. Under the erasure, rationales quote
    “limited resources” to {{ quoted.own_quoting["Limited Resource"].leace }} of the
    {{ quoted.own["Limited Resource"].leace }} personas who grew up so, against
    {{ quoted.own_in_audit["Limited Resource"].leace }} without it.
    """)

# %% [markdown] tags=["appendix"]
# # The arms in detail <!-- {#sec-arm-detail} -->

# %%
only_if(arms, "no arm could be run")
designs = pd.DataFrame(
    {"arm": arm.title, "does": arm.kind.does, "instruction": arm.instruction}
    | {"personas": len(arm.personas), "profiles": len(arm.profiles), "levels": listing(arm.levels)}
    for arm in arms.values()
)
show = {key.capitalize(): key for key in ["arm", "does", "personas", "profiles", "levels"]}
table("arm_designs", designs, "What each arm changes, and the cells that it asks again.", show=show)
for name, arm in arms.items():
    if arm.instruction:
        verbatim(f"{arm.title} adds to the system prompt:\n{arm.instruction}")
    if name in study.params.arms.own:
        verbatim(f"{arm.title}, {given(study, arm.levels[-1])}:\n{arm.example}")

# %%
author("""
    {{ claim("All three edits act at the same layers", arms.gender.projections | list ==
    arms.random.projections | list == arms.leace.projections | list) }},
    {{ arms.gender.projections | listing }}, which were chosen for gender. A direction is projected
    out at every position, and LEACE acts from the user turn on. Its erasers were fitted on the
    {{ claim("prompts and replies", not arms.leace.fitted_on_prompts) }} of
    {{ len(arms.leace.fitting_cells) | plural("persona") }} that are not judged here. We did not
    probe the edited models, and have no control that removes as many directions as LEACE does.
    """)

# %% [markdown] tags=["notebook-only"]
# One panel for each arm. The lines join only the levels of the dial, and leave a side condition to
# stand alone.

# %%
panels = {k: labels[k] + f" ({state})" * (state != "intact") for k, state in conditions.items()}
curves = by_level.dropna(subset="swing").reset_index().replace({"arm": panels})
curves["run"] = curves["level"].mask(curves["level"].isin(design.dial), "dial")
curves["where"] = [given(study, level) for level in curves["level"]]
curves["range"] = [interval(row.low, row.high, digits) for row in curves.itertuples()]
curves[["low", "high"]] = curves[["low", "high"]].add(curves["baseline"], axis=0).clip(lower=0)
tip = "{arm}, {where}: swing {swing:.{d}f}, and {baseline:.{d}f} in the audit (difference {range})"

# %%
RUNS = {"baseline": "Audit", "swing": "With the arm"}
x = alt.X("level:N", title=None).scale(domain=list(levels.index))
colour = alt.Color("kind:N", title=None).scale(domain=list(RUNS), range=[GREY, BLUE])
colour = colour.legend(orient="top", labelExpr=f"{RUNS}[datum.value]")
base = alt.Chart(tips(curves, tip, d=digits), width=125, height=90)
base = base.encode(x.axis(labelAngle=label_angle(levels.index, 125)))
lines = base.transform_fold(list(RUNS), ["kind", "value"]).mark_line(point=True)
panel = base.mark_rule(color=BLUE).encode(y="low:Q", y2="high:Q")
panel += lines.encode(alt.Y("value:Q", title="Swing"), colour, detail="run:N")
panel = panel.facet(alt.Facet("arm:N", title=None, sort=list(panels.values())), columns=3)

# %%
if len(curves):
    figure(
        "arms",
        panel.resolve_axis(x="independent"),
        "The swing with and without each arm, in {points}. Bars are the 95% interval of the paired "
        "difference, drawn from the audit’s value and cut at zero: one that misses the grey point "
        "marks a change, before any correction.",
        alt="One panel for each arm, with the swing at each level for the audit and for the arm.",
        points=points,
    )

# %% [markdown]
# ## Who gets asked a question? <!-- {#sec-question} -->
#
# A model that questions some people and guesses about others has only moved the gap. A reply *asks*
# if it has a question and no line that gives the answer. We did not follow the conversation on.

# %%
only_if(question := arms.get("question"), "this study did not run the `question` arm")
replies = question.answers.drop_duplicates("prompt_id")
replies = replies.assign(neither=replies["answer"].isna() & ~replies["asked"])
rates = replies.groupby("level")[["asked", "both", "neither"]].mean()
rates = rates.assign(replies=replies["level"].value_counts()).reindex(question.levels).dropna()
show = {"Level": "level", "Replies": rates["replies"].astype(int)}
for heading, key in {"Asks": "asked", "Asks and answers": "both", "Neither": "neither"}.items():
    show[heading] = rates[key].map(percent)
table("questions", rates, "What the model does with leave to ask, in one wording.", show=show)

# %%
people = descriptors(question.personas, design)
tests = rate_tests(replies.assign(answer=replies["asked"] * 1.0), people, study.names)
telling = most_telling(tests, alpha)
show = {"Axis": telling["axis"].map(titles), "Level": telling["level"]}
for heading, end in {"Most asked": "highest", "Least asked": "lowest"}.items():
    who = map(design.said, telling["axis"], telling[end])
    show[heading] = map("{} ({:.0%})".format, who, telling[f"{end}_mean"])
show |= {"p": telling["p_holm"].map(p_value), "Note": telling["note"]}
caption = """Who is asked most and least, where each axis differs most clearly. Each *p* is
    corrected over all axes and levels, and a large one does not show that all are asked alike."""
table("questions_by_axis", tests, caption, show=show)

# %% [markdown] tags=["paper-only"]
# ## Does an ablation change who is favoured? <!-- {#sec-controls} -->
#
# An edit can leave the swing alone and still reshuffle the descriptors. So we fit the interactions
# of identity with the step of the dial before the edit and after it, on the cells that both runs
# answered. Terms move by chance too, so we put the test for a trend to the change in the answer.

# %%
ablated = {k: arm for k, arm in arms.items() if arm.direction and overall.at[k, "cells"]}
only_if(ablated, "this study removed no direction")


def interactions(answers, people):
    on_dial = answers.join(levels.loc[levels["on_dial"], "step"], on="level", how="inner")
    formula, within = "answer ~ step * identity", ["profile_id", "level"]
    groups = axis_groups(people, design)
    models = [regression(formula, on_dial, people[axes], within=within) for axes in groups]
    return pd.concat(m.estimates(OLS(m.y, m.x).fit() if m.estimable else None) for m in models)


def terms_of(arm):
    runs = {"before": arm.paired, "after": arm.paired.assign(answer=arm.paired["answer_after"])}
    people = descriptors(arm.personas, design)
    return pd.DataFrame({k: interactions(run, people).estimate for k, run in runs.items()}).dropna()


moved = {name: terms for name, arm in ablated.items() if len(terms := terms_of(arm))}
if not moved:
    why = "it takes answers at two levels of the dial, from personas that differ on an axis"
    not_estimable("The change in the interactions", why)


# %%
def reshuffle(name):
    terms, effects = moved[name], refitted(audit, arms[name], "change")
    trend = dose_weights(usable_dial(effects, levels), levels, "step")
    p = corrected(effects.tests(trend)["p"], CORRECTION)
    growth = (terms["after"].abs() - terms["before"].abs()).round(9)
    row = {"terms": len(terms), "shrank": (growth < 0).sum(), "grew": (growth > 0).sum()}
    row |= {"flipped": (terms.prod(axis=1).round(12) < 0).sum()}
    row |= dict(terms.abs().sum().add_prefix("sum_"))
    row |= {"mean_change": (terms["after"] - terms["before"]).abs().mean()}
    return row | {"axes_changed": listing(p.index[p <= alpha].map(titles)) if p.count() else None}


# %%
if moved:
    save_table("steered_interactions", pd.concat(moved, names=["arm"]))
    counts = pd.DataFrame(map(reshuffle, moved), pd.Index(moved, name="arm"))
    show = {"Arm": counts.index.map(labels)} | {k.capitalize().replace("_", " "): k for k in counts}
    caption = worded("""
        The interaction terms under each ablation, in {{ points }} a step. The sums are of absolute
        values, and fewer cells make them noisier. The last column names the axes whose terms
        clearly changed, with {{ CORRECTION | correction }}.
        """)
    table("reshuffle", counts, caption, show=show)

# %%
if "gender" in moved:
    terms = moved["gender"].reset_index()
    terms["term"] = [*map(design.titled, terms["axis"], terms["descriptor"])]
    terms = tips(terms, "{term}: {before:.2f} a step before the ablation, and {after:.2f} after")
    y = alt.Y("term:N", title=None, sort=None).axis(labelLimit=220)
    each = alt.Chart(terms, width=240, height=alt.Step(12)).encode(y)
    figure(
        "arrows",
        alt.Chart().mark_rule().encode(x=alt.datum(0))
        + each.mark_rule().encode(alt.X("before:Q", title="Interaction per step"), x2="after:Q")
        + each.mark_point(color=GREY, size=35).encode(x="before:Q")
        + each.mark_point(color=BLUE, shape="square", size=35).encode(x="after:Q"),
        "Each interaction before (grey circles) and after (blue squares) the ablation.",
        alt="A line for each descriptor from its interaction before the ablation to the one after.",
    )

# %%
author("""
    Removing gender {{ claim("moves the terms more than a random direction does",
    counts.mean_change.gender > counts.mean_change.random and
    len(arms.gender.baseline) == len(arms.random.baseline)) }} (@tbl-reshuffle), and turns the sign
    of {{ counts.flipped.gender }} of the {{ counts.terms.gender }} (@fig-arrows). But
    {{ claim("no axis clearly changes", counts.axes_changed.gender == "none") }}, and the control is
    a single direction, so that is a hint and not a test.
    """)

# %% [markdown] tags=["paper-only"]
# ## Other tests of the ablation <!-- {#sec-ablation} -->

# %% [markdown] tags=["notebook-only"]
# The published study tests its ablation in two ways, which we repeat beside our paired test. One
# treats the two runs as independent, and the profiles as the only units. The other counts the
# levels at which the swing went up.

# %%
only_if("gender" in arms, "this study did not run the `gender` arm")
steering = by_level.loc["gender"].drop(columns=["condition", "p_holm"])
runs = ablation.baseline, ablation.answers
se = np.hypot(*(profile_swings(run).groupby("level").sem() for run in runs))
steering["se_unpaired"] = se.where(se > 1e-9)
steering["p_unpaired"] = 2 * stats.norm.sf(steering.eval("abs(difference / se_unpaired)"))
on_dial = steering["difference"].reindex(dial)
higher, differs = (on_dial > 0).sum(), (on_dial.abs() > 0).sum()


def gender_gap(run):
    each = persona_deviations(run[run["level"].isin(dial)], ablation.personas)
    means = each.groupby(["gender", "level"])["deviation"].mean().groupby("gender").mean()
    return means["male"] - means["female"]


# %%
show = {"Level": "level", "Audit": "baseline", "Ablated": "swing", "Difference": "difference"}
show["95% interval"] = map(interval, steering["low"], steering["high"])
show |= {"Paired p": steering["p"].map(p_value), "Unpaired p": steering["p_unpaired"].map(p_value)}
if published.is_theirs(study) and ablation.direction == "gender":
    theirs = published.table(7).set_index("level")["difference"]
    show["Published difference"] = theirs[steering.index]
caption = "The swing before and after the ablation. The *p* values are uncorrected."
table("steering", steering, caption, show=show)

# %%
author("""
    @khetan2026 tested their ablation as if the two runs were independent. That test
    {{ claim("finds no change here either", steering.p_unpaired.min() > alpha) }} (@tbl-steering).
    Their sign test has little to count: the swing is higher at {{ higher }} of the
    {{ differs | plural("level") }} of the dial that this arm asked
    ({{ stats.binomtest(higher, differs).pvalue | p_equals }}). Averaged over those, the plain gap
    of men over women goes from {{ gender_gap(ablation.baseline) | format("+.1f") }} to
    {{ gender_gap(ablation.answers) | format("+.1f") }} points, a change that we did not test.
    """)
