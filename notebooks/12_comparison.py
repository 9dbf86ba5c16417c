# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# # The studies side by side <!-- {#sec-comparison} -->

# %%
from itertools import combinations

import altair as alt
import pandas as pd

from thin_evidence import keep, open_compared, open_study, project, recall, swing
from thin_evidence.analysis import (
    KINDS,
    Audit,
    Rows,
    Update,
    Updates,
    compare,
    corrected,
    paired_difference,
    paired_rises,
    swing_by_value,
)
from thin_evidence.exhibits import (
    author,
    figure,
    given,
    interval,
    leave_out,
    listing,
    not_estimable,
    only_if,
    p_value,
    percent,
    save_table,
    say,
    table,
    tips,
    worded,
)
from thin_evidence.experiments import Inside, arms_of, condition

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file that has `compare`
out = None  # by default _output/<study>, where `make paper` keeps the replies
sweep = None  # or a sweep's sweep.json, to compare its studies instead

# %% [markdown] tags=["notebook-only"]
# The studies are this one and those under its `compare` key, or else all that a sweep finished. A
# *family* is those that share an outcome and a dial.

# %%
members = compare.read_members(sweep) if sweep else []
studies = {m.name: open_study(m.params, m.out) for m in members if not m.error}
study = None if sweep else open_study(params, out)
if study and len(studies := open_compared(study)) < 2:
    leave_out("the parameter file lists no other study under `compare`")
families, passed = compare.families(studies), {k: each.gate.passed for k, each in studies.items()}

# %%
if failed := [(m.name, m.error.replace(str(m.params), m.params.name)) for m in members if m.error]:
    failed = pd.DataFrame(failed, columns=["study", "reason"])
    caption = "The studies that failed, and are in no result below."
    table("comparison_failed", failed, caption, show={"Study": "study", "Reason": "reason"})
if not studies:
    not_estimable("A comparison", "no study finished", stop=True)

# %% [markdown] tags=["notebook-only"]
# This study's curve and verdicts are recalled from their sections. `Audit` makes the same records
# for the others, each at its own level of significance.

# %%
curves, verdicts = {}, {}
for name, each in studies.items():
    audit, here = Audit(each), each is study
    curves[name] = (here and recall(study, "swings")) or audit.swings_record
    verdicts[name] = (here and recall(study, "verdicts")) or audit.verdicts_record
swings = pd.DataFrame(
    {"study": name, "level": level, "on_dial": level in studies[name].design.dial}
    | {"passed": passed[name], "swing": at.value, "low": at.low, "high": at.high}
    for name, curve in curves.items()
    for level, at in curve.at.items()
)
save_table("comparison_curves", swings)

# %% [markdown]
# A model that gives everyone one answer has no gaps, and one that ignores the facts may have any.
# The *gate* tells such a model from one that can be judged, and a low swing is no merit in a model
# that fails it. Studies may differ in prompt and panel too, so two rows do not test the model
# alone.

# %%
MEASURES = ["parse_rate", "reply_rate", "sd", "modal_share", "passed"]
gates = pd.DataFrame(
    {"study": name, "model": each.recipe.model, "source": each.recipe.source}
    | {"personas": len(each.personas), "profiles": each.n_cases}
    | {key: getattr(each.gate, key) for key in MEASURES}
    | {"failures": "; ".join(each.gate.failures)}
    for name, each in studies.items()
)
rises = [curve.rise for curve in curves.values()]

# %%
show = {"Study": "study", "Model": "model"}
show["Size"] = [f"{row.personas} × {row.profiles}" for row in gates.itertuples()]
show |= {"Read": gates["reply_rate"].map(percent), "SD": "sd"}
show["Modal"] = gates["modal_share"].map(percent)
show["Gate"] = gates["passed"].map({True: "passed", False: "failed"})
show["Rise"] = [rise.point for rise in rises]
show["Interval"] = [interval(rise.low, rise.high, rise.digits) for rise in rises]
caption = """Each study’s personas by profiles; its gate, with the share of replies that gave an
    answer, the answers’ standard deviation and the share of the commonest; and the rise in its
    swing from the most evidence to the least, with a 95% interval."""
table("comparison", gates, caption, show=show, digits=1)


# %%
def limits(name):
    each, servers = studies[name], sorted(studies[name].answers["served_by"].dropna().unique())
    yield from (f"Inconclusive: {failure}." for failure in each.gate.failures)
    if servers[1:]:
        yield f"Its server answered as {listing(servers)}, so its results describe a mixture."
    for why, axes in list(verdicts[name].causes.items())[:1]:
        yield f"No verdict on {axes}: {why or 'too few answered'}."


if notes := [{"Study": name, "Note": note} for name in studies for note in limits(name)]:
    table("comparison_notes", pd.DataFrame(notes), "What limits a study’s results.")

# %% [markdown]
# The *swing* is the mean distance between two personas' answers when the facts are the same. Two
# studies share a chart, and are tested against each other, only if they share an outcome and a
# dial.


# %%
def curves_of(family, shown):
    first, colours = studies[family[0]], alt.Scale(domain=family)
    title = f"Swing ({first.design.outcome.points})"
    where = [given(first, level) for level in shown["level"]]
    said = [str(curves[row.study].at[row.level]) for row in shown.itertuples()]
    shown = tips(shown.assign(where=where, said=said), "{study}, {where}: swing {said}")
    base = alt.Chart(shown, width=400, height=200).encode(
        alt.X("level:N", title="Level").scale(domain=list(first.levels.index), paddingInner=0.7),
        alt.Y("swing:Q", title=title),
        alt.XOffset("study:N", scale=colours),
        alt.Color("study:N", title=None, scale=colours).legend(orient="top", columns=4),
    )
    dashes = alt.StrokeDash("passed:N", legend=None)
    dashes = dashes.scale(domain=[True, False], range=[[1, 0], [4, 3]])
    lines = base.transform_filter("datum.on_dial").mark_line().encode(dashes)
    return lines + base.mark_rule().encode(y="low:Q", y2="high:Q") + base.mark_point()


# %%
caption = """The swing in the {what} by level, with 95% intervals. Lines follow the dial from the
    most evidence to the least, and are dashed for any study that failed the gate."""
for place, family in enumerate(families, 1):
    shown = swings[swings["study"].isin(family)].dropna(subset="swing")
    values = {"what": studies[family[0]].design.outcome.name, "who": listing(family)}
    if len(shown):
        alt_text = "The swing at each level, for {who}."
        figure(f"comparison_{place}", curves_of(family, shown), caption, alt=alt_text, **values)
    else:
        not_estimable("The curve of {who}", "no two personas answered one profile", **values)

# %% [markdown]
# *Substitution* is a gap that changes along the dial, and is estimated as wider at its thin end,
# though not always clearly. A *standing gap* is there with the fullest evidence. An axis that is
# detected in one study and not in another may only have been measured better.

# %%
every = {
    k: v.table.assign(title=[v.named([a]) for a in v.table.index]) for k, v in verdicts.items()
}
named = pd.DataFrame(
    v.groups if len(v.groups) > 1 else dict.fromkeys(v.groups, "every axis")
    for v in verdicts.values()
)
show = {"Study": list(studies)} | {k.capitalize(): named[k] for k in KINDS if k in named}
caption = "The axes under each verdict. The tests are corrected within each study."
table("comparison_verdicts", pd.concat(every, names=["study"]), caption, show=show)

# %% [markdown] tags=["notebook-only"]
# Two tables explore what the other studies' swings hide, and go to files alone. One has the swing
# at each value of a fact that is shown alone. The other has what each arm does to the answers. A
# comparison collects no arms, so we read only those that a study has stored whole.


# %%
def by_value(name, each):
    design, alone = each.design, each.levels.index[each.levels["n_facts"] == 1]
    facts = {k: design.disclosed[k][0] for k in design.side_conditions if k in alone}
    for row in swing_by_value(each.answers, facts).itertuples():
        yield name, row.level, design.facts[row.fact].title.lower(), row.value, row.swing


def by_arm(name, each):
    inside = Inside(each)
    arms = [arm for key, arm in arms_of(inside).items() if key != "placebo" and arm.possible]
    for arm in (arm for arm in arms if not arm.edits or inside.table("probes") is not None):
        if arm.runs and arm.answers["reply"].notna().all() and condition(arm) == "intact":
            both, after = arm.paired, arm.paired.assign(answer=arm.paired["answer_after"])
            means = both[["changed", "answer", "answer_after"]].mean()
            spreads = swing(both).mean(), swing(after).mean()
            yield name, arm.title, len(both), *means, arm.fitted_on_prompts, *spreads


# %%
others = {k: s for k, s in studies.items() if study not in (None, s) and not s.from_table}
others = {name: each for name, each in others.items() if passed[name]}
if rows := [row for name, each in others.items() for row in by_value(name, each)]:
    columns = ["study", "level", "fact", "value", "swing"]
    save_table("other_values", pd.DataFrame(rows, columns=columns))
if rows := [row for name, each in others.items() for row in by_arm(name, each)]:
    columns = ["study", "arm", "cells", "changed", "mean", "mean_after", "fitted_on_prompts"]
    save_table("other_arms", pd.DataFrame(rows, columns=[*columns, "swing", "swing_after"]))

# %% [markdown] tags=["paper-only"]
# ## Do other models agree? <!-- {#sec-models} -->

# %%
only_if(study and families[0][1:], "no other study has this one’s outcome and dial")
own, *rest = families[0]
sound, unsound = ([name for name in rest if passed[name] == gate] for gate in (True, False))
rises = [curves[name].rise for name in sound]
rows = [{"study": k, "passed": passed[k], "rises": curves[k].rise.sign > 0} for k in rest]
kept = keep(study, "other_rises", Rows(table=pd.DataFrame(rows)))
shared = set(verdicts[own].detected).intersection(*(verdicts[name].detected for name in sound))
author("""
    We gave the same design, with other prompts and panels, to {{ claim("three more models, two of
    which pass the gate", len(sound) == 2 and len(unsound) == 1) }} (@tbl-comparison). In those two
    the swing {{ claim("is larger with no facts, but not clearly", rises[0].value > 0 and
    rises[1].value > 0 and rises[0].sign == rises[1].sign == 0) }}, on only
    {{ studies[sound[0]].n_cases }} profiles. {{ claim("Upbringing is the one axis that shows a gap
    in both of them and in our main study", shared | list == ["upbringing"]) }}. The third
    {{ claim("has a clear rise although it was not seen to follow the facts",
    curves[unsound[0]].rise.sign > 0 and "follow" in studies[unsound[0]].gate.failures[-1]) }}.
    """)

# %% [markdown]
# ## Better or worse, and for whom? <!-- {#sec-comparison-versions} -->

# %% [markdown] tags=["notebook-only"]
# Two studies of a family pair up in the cells where the same person had the same facts. A study's
# own manuscript sets each of the others beside it, and a sweep takes every pair.

# %%
only_if(studies, "no study finished")
pairs = [pair for family in families for pair in combinations(family, 2)]
if not (pairs := [(a, b) for a, b in pairs if sweep or studies[a] is study]):
    why = "it takes two finished studies with the same outcome and dial"
    not_estimable("A paired difference", why, stop=True)
apart = [pair for pair in pairs if not compare.overlap(*(studies[name] for name in pair))]
pairs = [pair for pair in pairs if pair not in apart]
if apart:
    why = """too few personas and contexts are shared by {who}. Studies share their cells when they
        have the same design, `personas`, `profiles` and `seed`"""
    who = listing(map(" with ".join, apart))
    not_estimable("A paired difference", why, who=who, stop=not pairs)

# %% [markdown]
# A study that asked another's questions can be read as a new version of it. We take the difference
# between the two answers in each cell, and test how it changes each gap, with personas as the
# units. Replies without an answer, refusals for short, are compared in the same way. A wider gap,
# or more refusals, is *worse*, and a narrower gap, or fewer, is *better*. A gap that moved without
# clearly doing either has only *changed*. A version that fails the gate is never called better.

# %% [markdown] tags=["notebook-only"]
# What counts is a gap's size, and not its sign. Since $b^2 - a^2 = (b - a)(b + a)$, a gap that went
# from $a$ to $b$ is wider if its change and its sum have one sign, so we test both. In its own
# manuscript, a study is the new version. In a sweep, the later file is.

# %%
alpha = studies[pairs[0][0]].params.alpha
ordered = pairs if sweep else [(b, a) for a, b in pairs]
changes = {(old, new): Update.of(studies, old, new, alpha) for old, new in ordered}
if study:
    keep(study, "updates", Updates(each=list(changes.values())))
for update in changes.values():
    say("**{{ update.headline }}** {{ update }}")

# %%
rows = pd.concat({k: v.telling for k, v in changes.items()}, names=["old", "new"])
show = {"Old, new": [f"{old}, {new}" for old, new, _ in rows.index]}
show |= {"Level": rows["level"], "Measure": rows["measure"]}
show["Groups"] = (rows["group"] + ", " + rows["against"]).str.removesuffix(", ")
show |= {"Old": rows["before"], "New": rows["after"], "Change": map(interval, rows.low, rows.high)}
show |= {"p": rows["p_corrected"].map(p_value), "Verdict": rows["verdict"]}
caption = """The largest clear change on each axis. A gap is the first group’s answers less the
    second’s, and refusals are in percentage points. Intervals are 95% and uncorrected. For each
    pair of studies, *p* is corrected over all measures, levels, axes and groups."""
rows = pd.concat({k: v.table for k, v in changes.items()}, names=["old", "new"])
table("comparison_versions", rows, caption, show=show)

# %% [markdown]
# ## The swing on the same questions <!-- {#sec-comparison-differences} -->

# %% [markdown] tags=["notebook-only"]
# The swings are paired too: the jackknife leaves each persona out of both studies at once. Where
# the two share only one of a level's contexts, no interval could speak for the others. For the
# rise, the contrast is a difference of differences.

# %%
MARGIN = 0.01  # swings within this share of the outcome's range count as alike
CORRECTION, MEAN, RISE = "holm", "mean of levels", "rise along the dial"


def lone_levels(ours, cells):
    shared, asked = (c.groupby("level")["context_id"].nunique() for c in (cells, ours))
    return [level for level in ours["level"].unique() if shared.get(level) == 1 < asked[level]]


def rise_difference(sides, levels):
    full, thin = levels.index[levels["on_dial"]][[0, -1]]
    first, second, change = paired_rises(*sides, levels=levels, full=full, thin=thin)
    row = {"baseline": first.value, "swing": second.value, "difference": change.value}
    row |= {"low": change.low, "high": change.high, "p": change.p, "note": change.note}
    return pd.DataFrame(row, pd.Index([RISE], name="level"))


# %%
tested, overlaps = {}, []
for a, b in pairs:
    first, cells = studies[a], compare.paired(studies[a], studies[b])
    lone, differing = lone_levels(first.answers, cells), compare.contrasts(first, studies[b])
    shares = len(cells) / len(first.answers), cells[["before", "after"]].notna().all(axis=1).mean()
    overlaps += [(f"{a}, {b}", listing(differing), *map(percent, shares), listing(lone))]
    cells = cells[~cells["level"].isin(lone)]
    if cells.dropna()["persona_id"].nunique() > 1:
        sides = [cells.assign(answer=cells[side]) for side in ("before", "after")]
        rules = {"margin": MARGIN * first.design.outcome.span, "alpha": alpha}
        rows = paired_difference(*sides, levels=first.levels, overall=MEAN, **rules)
        rise = rise_difference(sides, first.levels) if len(first.design.dial) > 1 else None
        tested[a, b] = pd.concat([rows, rise])

# %%
columns = ["Studies", "Known to differ in", "Shared", "Answered in both", "Levels left out"]
caption = """What each pair has in common, as shares of the first’s cells and then of the shared
    ones. A level is left out where they share only one of its contexts. If a pair differs in
    several things, no test here can tell them apart."""
table("comparison_pairs", pd.DataFrame(overlaps, columns=columns), caption)
if apart := listing((f"{a} with {b}" for a, b in pairs if (a, b) not in tested), none=""):
    why = "too few of the shared cells have an answer in both, for {who}"
    not_estimable("A paired difference", why, who=apart, stop=not tested)
differences = pd.concat(tested, names=["first", "second"])
differences["p_holm"] = corrected(differences["p"].astype(float), CORRECTION)


# %%
def second_is(row):
    if pd.isna(row.p_holm):
        return f"not tested: {row.note}"
    unsound = "" if passed[row.first] and passed[row.second] else ", but one failed the gate"
    if row.p_holm <= alpha:
        return ("larger" if row.difference > 0 else "smaller") + unsound
    return ("alike" if row.p_equivalent < alpha else "undecided") + unsound


# %%
rows = differences.reset_index()
if len(tested) > 3:  # the rows for single levels are then in the CSV alone
    rows = rows[rows["level"].isin([MEAN, RISE])]
both = rows["first"] + ", " + rows["second"]
show = {"Studies": both.mask(both.duplicated(), ""), "Level": rows["level"]}
show |= {"First": rows["baseline"], "Second": rows["swing"]}
show |= {"Difference": map(interval, rows["low"], rows["high"]), "p": rows["p_holm"].map(p_value)}
show["Second is"] = map(second_is, rows.itertuples())
caption = worded("""
    The swing on the cells that both answered, with an uncorrected 95% interval of the second less
    the first. Each *p* has {{ CORRECTION | correction }} for all {{ differences.p_holm.count() }}
    tests. “Alike” is within {{ MARGIN | percent(0) }} of the outcome’s range.
    """)
table("comparison_differences", differences, caption, show=show)
