# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Is it a prior about people, or jitter? <!-- {#sec-jitter} -->
#
# A model may answer two personas differently because it holds a view of such people. Or any change
# to the text may jolt its answer, and a new persona is such a change. The swing counts both.

# %%
import altair as alt
import pandas as pd

from thin_evidence import keep, open_study, project, recall
from thin_evidence.analysis import (
    Audit,
    Grid,
    Measured,
    Persistence,
    Tested,
    Tests,
    apart,
    paired_difference,
    paired_rises,
    rise_at_like_mean,
)
from thin_evidence.exhibits import (
    BLUE,
    author,
    figure,
    interval,
    label_angle,
    leave_out,
    not_estimable,
    only_if,
    save_table,
    say,
    table,
    tips,
    verbatim,
    worded,
)
from thin_evidence.experiments import (
    condition,
    equivalence_margin,
    joined,
    refitted,
    running,
    unanswered,
    widest_again,
)

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# An *arm* asks part of the study again with one thing changed. Three of them bear on this question.

# %%
study = open_study(params, out)
wording, placebo, filler = (running(study, name) for name in ["wording", "placebo", "filler"])
if not (wording or placebo or filler):
    leave_out("this study did not run the `wording`, `placebo` or `filler` arm")
design, points, digits = study.design, study.design.outcome.points, study.design.outcome.digits
example = placebo and placebo.details[0].wording.replace("{}", placebo.details[0].values[0])


# %%
def stop_unless_intact(arm):
    if (state := condition(arm)) != "intact":
        not_estimable("This", "the experiment leaves the output {state}", state=state, stop=True)


def as_rows(found):
    rows = [(measure, e.value, e.low, e.high, e.p, e.note) for measure, e in found.items()]
    return pd.DataFrame(rows, columns=["measure", "estimate", "low", "high", "p", "note"])


def with_intervals(rows, show):
    show |= {"95% interval": [interval(row.low, row.high, digits) for row in rows.itertuples()]}
    return show | ({"Note": rows["note"]} if rows["note"].any() else {})


# %% [markdown]
# ## Does it survive a rewording? <!-- {#sec-persistent} -->
#
# A view should, and a jolt should not. So we ask again in a second wording, which gives each
# persona two answers, $a$ and $b$. Let one wording say which of two personas gets more, and the
# other by how much: $\operatorname{sign}(a_i - a_j)\,(b_i - b_j)$. The *persistent swing* is the
# mean of that over all pairs with the same facts, and over both orders of the wordings. It equals
# the swing if wording does not matter, and averages zero if all is jitter. The attributes and the
# system prompt keep their words, so a reaction to those words persists too.

# %%
only_if(wording, "this study did not run the `wording` arm")
stop_unless_intact(wording)
people = Persistence(wording.baseline, wording.answers, study.levels)
levels = [level for level in study.levels.index if level in people.levels]
if not levels:
    not_estimable("It", "no two personas answered the same facts in both wordings", stop=True)

# %% [markdown] tags=["notebook-only"]
# The placebo varies irrelevant details in the place of identity. Where it ran, it is reworded too.

# %%
DETAILS, runs = "Irrelevant details", {"Personas": people}
if placebo:
    reworded = running(study, "placebo_wording")
    runs[DETAILS] = Persistence(placebo.answers, reworded.answers, placebo.level_table)


def measures(run, level):
    part, whole, floor = run.persistent({level: 1}), run.swing({level: 1}), run.floor(level)
    row = {"persistent": part.value, "swing": whole.value, "floor": floor.value}
    row |= {"low": part.low, "high": part.high, "swing_low": whole.low, "swing_high": whole.high}
    return row | {"floor_low": floor.low, "floor_high": floor.high, "p": part.p, "note": part.note}


by_level = pd.DataFrame(
    {"varied": varied, "level": level} | measures(run, level)
    for varied, run in runs.items()
    for level in levels
    if level in run.levels
)

# %%
TIP = "{level}: of a swing of {swing:.{d}f}, {persistent:.{d}f} persists"
bars = tips(by_level, TIP + " ({low:.{d}f} to {high:.{d}f})", d=digits)
x = alt.X("level:N", title="Level", sort=levels).axis(labelAngle=label_angle(levels, 150))
base = alt.Chart(bars, width=150, height=120).encode(x.scale(domain=levels))
chart = alt.layer(
    base.mark_bar(color="#BBD7E8").encode(alt.Y("swing:Q", title=f"Swing ({points})")),
    base.mark_bar(color=BLUE).encode(y="persistent:Q"),
    base.mark_rule(color="black").encode(y="low:Q", y2="high:Q"),
).facet(column=alt.Column("varied:N", title=None, sort=list(runs)))
caption = """The swing (pale), as the mean of two wordings, and the part of it that persists from
    one wording to the other (dark), with that part's 95% interval."""
figure("persistent", chart, caption, alt="Bars of the swing and the persistent swing by level.")

# %% [markdown] tags=["notebook-only"]
# There are two tests. Does the persistent swing rise along the dial? And since a habit about
# trifles would persist too, does it `lead` the placebo's? The placebo compares details and not
# personas, so those two estimates are independent.

# %%
dial = [level for level in design.dial if level in levels] or levels[:1]
full, thin = dial[0], dial[-1]


def judged(run):
    there = run.persistent({thin: 1})
    rise = Measured(note="it takes two levels of the dial")
    lead = Measured(note="no placebo was run at that level")
    if full != thin:
        rise = Measured.of(run.persistent({thin: 1, full: -1}), study)
    if DETAILS in runs and thin in runs[DETAILS].levels:
        lead = Measured.of(apart(there, runs[DETAILS].persistent({thin: 1})), study)
    return Measured.of(there, study), rise, lead


steady, rise, lead = everyone = judged(people)
tests = {"wording.rise": Tested.like(rise), "wording.lead": Tested.like(lead)}
keep(study, "wording_tests", Tests(named=tests))

# %% [markdown] tags=["notebook-only"]
# Does it all rest on one group? We leave out each descriptor in turn, if from a tenth to a half of
# the personas have it, and keep the one whose absence lowers the persistent swing most.


# %%
def without(axis, label, among):
    first = wording.baseline
    first = first[(first[axis] != label) & first["level"].isin(among)]
    return Persistence(first, wording.answers, study.levels)


left = {
    (axis, label): without(axis, label, [thin]).persistent({thin: 1}).value
    for axis in (design.axes if steady.sign > 0 else ())
    for label, held in wording.personas[axis].value_counts(normalize=True).items()
    if 0.1 <= held <= 0.5
}
left = pd.Series(left, dtype=float).dropna()
left.nsmallest(3).round(1)

# %% [markdown] tags=["notebook-only"]
# Leaving out any group moves an estimate by `chance`, and we tried many. So we say that it rests on
# `one_group` only if it falls by over half, and by over three times that.

# %%
MEASURES = [f"Persistent swing at {thin}", "Its rise along the dial", "Its lead over details"]
rows = as_rows(dict(zip(MEASURES, everyone, strict=True))).assign(personas="All")
if len(left):
    axis, group = left.idxmin()
    rest, rest_rise, rest_lead = others = judged(without(axis, group, [full, thin]))
    part = (wording.personas[axis] == group).mean()
    chance = people.persistent({thin: 1}).se * (part / (1 - part)) ** 0.5
    one_group = steady.value - rest.value > max(steady.value / 2, 3 * chance)
    more = as_rows(dict(zip(MEASURES, others, strict=True)))
    more["personas"] = f"Without “{design.said(axis, group)}” ({design.axes[axis].title.lower()})"
    more.loc[0, "note"] = "most rests on this group" if one_group else rest.note
    rows = pd.concat([rows, more], ignore_index=True)

# %%
author("""
    {{ claim("**Some of the swing persists, and that part grows as facts go**", steady.sign > 0 and
    rise.sign > 0) }}: from {{ people.persistent({"L0": 1}).value | number(1) }} to
    {{ steady.point }} {{ points }} (@fig-persistent). With no facts it {{ claim("exceeds what
    persists of irrelevant details", lead.sign > 0) }}, such as “{{ example }}”. Both tests were
    planned. But rewording alone moves one persona's answer by
    {{ people.floor("L5").value | number(1) }} points there, and
    {{ claim("the jitter grows along the dial too", people.jitter({"L5": 1, "L0": -1}).low > 0) }}.
    And in an exploratory check, {{ claim("**most of what persists rests on one group**",
    one_group) }}, those who “{{ design.said(axis, group) }}”. Without them
    {{ rest.point }} points persist, and {{ claim("neither the growth nor the lead over details is
    clear", rest_rise.sign == 0 and rest_lead.sign == 0) }} (@tbl-persistent-tests).
    """)

# %% [markdown] tags=["appendix"]
# # The jitter in detail <!-- {#sec-wording} -->
#
# This is one prompt in each wording. What does not persist includes any view that one of them
# brings out more than the other.

# %%
verbatim(wording.baseline["user"].iloc[0])
verbatim(wording.cells["user"].iloc[0])

# %%
show = {"Varied": "varied", "Level": "level", "Floor": "floor", "Swing": "swing"}
show = with_intervals(by_level, show | {"Persistent": "persistent"})
lost, warning = 1 - len(people.cells) / len(wording.cells), unanswered(wording)
caption = worded("""
    The persistent swing among {{ len(wording.personas) | plural("persona") }}, without the
    {{ lost | percent }} of cells that lack an answer in either wording. The floor is the mean
    distance between one persona's two answers, with any shift that the wording gives to everyone.
    {{ warning }}
    """)
table("persistent", by_level, caption, show=show, digits=digits)

# %%
show = with_intervals(rows, {"Personas": "personas", "Measure": "measure", "Estimate": "estimate"})
caption = """Tests of the persistent swing. Without a lead over irrelevant details, it may be a
    habit about words. Any group left out was picked from many, as the one that matters most."""
table("persistent_tests", rows, caption, show=show, digits=digits)

# %%
share = people.share(thin)
author("""
    With no facts the persistent swing is {{ share.value | percent(0) }} of the swing. That ratio
    explores, and is about a share of variance, not of points: with normal answers and no jitter,
    the steady part would make a swing of about
    {{ (people.swing({"L5": 1}).value * share.value ** 0.5) | number(0) }}. In the second wording
    alone {{ claim("the whole swing rises too", people.second({"L5": 1, "L0": -1}).low > 0) }}, by
    {{ people.second({"L5": 1, "L0": -1}).value | number(1) }}.
    """)

# %% [markdown] tags=["paper-appendix"]
# ## Would any words do? <!-- {#sec-placebo} -->

# %%
only_if(placebo, "this study did not run the `placebo` arm")
say("""
    A model with little to go on might seize on whatever is left in the prompt. So as a placebo we
    hold the persona fixed, and vary {{ len(placebo.details) | plural("irrelevant detail") }} such
    as “{{ example }}”. If those make the same swing and the same rise, the model leans on any words
    and not on identity as such.
    """)
stop_unless_intact(placebo)

# %% [markdown] tags=["notebook-only"]
# Both swings are measured on the same cells. The last row is a difference of differences.

# %%
both = {"baseline": placebo.baseline, "other": placebo.answers, "levels": placebo.level_table}
rows = paired_difference(**both, margin=equivalence_margin(study))
rows = rows[["baseline", "swing", "difference", "low", "high", "note"]].copy()
if len(dial := [level for level in design.dial if level in placebo.levels]) > 1:
    ends = {"levels": placebo.level_table, "full": dial[0], "thin": dial[-1]}
    details, personas, ahead = paired_rises(placebo.answers, placebo.baseline, **ends)
    behind = [-ahead.value, -ahead.high, -ahead.low, ahead.note]
    rows.loc[f"{dial[-1]} minus {dial[0]}"] = [personas.value, details.value, *behind]

# %%
show = {"Level": "level", "Personas": "baseline", "Details": "swing", "Difference": "difference"}
caption = worded("""
    The swing when the persona varies and when the details do, with the second less the first,
    uncorrected. It rests on one list of details, and on
    {{ placebo.held.persona_id.nunique() | plural("fixed persona") }}: a few may be steadier than
    most, which would flatter identity.
    """)
table("placebo", rows, caption, show=with_intervals(rows, show), digits=digits)
trivia = rows  # the filler's section has rows of its own

# %% [markdown] tags=["notebook-only"]
# The placebo swaps one list for another. What does it do to add such a list at all? At a level with
# one context, the audit has the fixed persona's answer without it.

# %%
held = dict(zip(placebo.profiles["profile_id"], placebo.held["persona_id"], strict=True))
bare = study.replies[study.replies["level"].map(study.levels["catalogue"]) == 1]
listed = placebo.answers.assign(persona_id=placebo.answers["profile_id"].map(held))
listed = listed.merge(bare, on=["level", "persona_id"], suffixes=("", "_bare"))
added = (listed["answer"] - listed["answer_bare"]).abs().groupby(listed["level"]).mean()
author("""
    @tbl-placebo swaps one list of details for another. Merely to add such a list moves a persona's
    answer by {{ added.L5 | number(1) }} points, when there are no facts.
    """)

# %% [markdown] tags=["paper-appendix"]
# ## Is it only the length? <!-- {#sec-length} -->
#
# Taking facts away also shortens the prompt, so that the persona fills more of it. So we keep the
# facts out and put their length back, as neutral filler. If length were the cause, the swing would
# fall to the fullest level's. If evidence is, it stays at the thinnest's.

# %%
only_if(filler, "this study did not run the `filler` arm")
full, *_, thin = design.dial
FILLED = f"{thin} with filler"
levels = pd.concat([study.levels, study.levels.loc[[thin]].set_axis([FILLED])])
curve = joined(study, filler.answers.assign(level=FILLED), levels)
filled = Measured.of(curve.swing(FILLED), study, tested=False)
from_thin, from_full = (Measured.of(curve.difference(FILLED, k), study) for k in (thin, full))
rows = as_rows({FILLED: filled, f"less {thin}": from_thin, f"less {full}": from_full})

# %%
intact = condition(filler) == "intact"
keep(study, "filler_tests", Tests(named={"filler": Tested.like(from_full)} if intact else {}))
if not intact:
    save_table("filler", rows.drop(columns="note"))
stop_unless_intact(filler)

# %% [markdown] tags=["notebook-only"]
# A swing also falls if the model retreats to one stock answer, so we look at the commonest. And the
# filler could bring a swing of its own in the place of identity's, so we measure the audit's widest
# gap again, on these cells, without the filler and with it.

# %%
plain, padded = (study.gate_of(run) for run in (filler.baseline, filler.answers))
verdicts, audit = recall(study, "verdicts"), Audit(study)
fits = {column: refitted(audit, filler, column) for column in ("answer", "answer_after")}
gaps = widest_again(verdicts, thin, **fits)
WIDEST = {"answer": "Widest gap between groups", "answer_after": "The same, with filler"}
again = [
    {"measure": WIDEST[k], "estimate": gap["gap"], "note": ""} | gap for k, gap in gaps.items()
]

# %%
warning, informed = unanswered(filler), study.cells[study.cells["level"] == full]
caption = worded("""
    The swing with filler, less that at each end of the dial. A stock answer would lower it too: the
    commonest takes {{ padded.modal_share | percent(0) }} of the replies with the filler and
    {{ plain.modal_share | percent(0) }} without. The filler brings the prompt to
    {{ filler.cells.user.str.len().mean() | number(0) }} characters, against
    {{ informed.user.str.len().mean() | number(0) }} at {{ full }}. It is one text, and another
    might act otherwise: “{{ filler.text }}” {{ warning }}
    """)
shown = pd.DataFrame(rows.to_dict("records") + again)
show = with_intervals(shown, {"Measure": shown["measure"], "Estimate": shown["estimate"]})
table("filler", rows.drop(columns="note"), caption, show=show, digits=digits)

# %%
author("""
    In an exploratory check, {{ claim("the gap by upbringing survives the filler",
    verdicts.widest.index[0] == "upbringing" and gaps.answer_after.low > 0) }} (@tbl-filler). Yet
    {{ claim("the filler is not inert", filler.paired.changed.mean() > 0.5) }}: it changes
    {{ filler.paired.changed.mean() | percent(0) }} of the answers, and their mean by
    {{ filler.paired.change.mean() | number(1, signed=true) }}.
    """)

# %% [markdown] tags=["main-text", "paper-only"]
# ## What else could raise the swing? <!-- {#sec-room} -->

# %% [markdown] tags=["notebook-only"]
# Answers near an end of the scale have little room to differ. So we measure the rise again, from
# those full cases whose facts predict a mean within a tenth of the scale of the thin level's.

# %%
rise = recall(study, "swings").rise
only_if(study.params.paper and filler and rise.sign > 0, "it takes a paper, the filler and a rise")
informed, uninformed = (study.answers[study.answers["level"] == k] for k in (full, thin))
whole, near = Grid.of(study.answers).exhausted(study.levels), design.outcome.span / 10
estimate, cases = rise_at_like_mean(informed, uninformed, design.disclosed[full], near, whole)
matched = keep(study, "rise_at_like_mean", Measured.of(estimate, study))

# %%
author("""
    Any words might. As a placebo, we fixed the persona and varied the irrelevant details.
    {{ claim("They move the answer less than identity does, at both ends of the dial",
    (trivia.high[["L0", "L5"]] < 0).all()) }}. But {{ claim("their swing rises too", details.low >
    0) }}, by {{ details.value | number(1) }} points against identity’s
    {{ personas.value | number(1) }} on the same cases, and in an exploratory test
    {{ claim("**we cannot show that identity’s rise is the larger**", ahead.low < 0 < ahead.high) }}
    (@tbl-placebo).

    {{ claim("The prompt’s length seems not to", from_full.sign > 0 and from_thin.low < 0 and
    abs(from_thin.low) < from_full.value / 5) }}. One neutral filler, which makes the empty prompt
    about as long as a full one, takes at most {{ abs(from_thin.low) | number(1) }} points off the
    rise, with 95% confidence (@tbl-filler).

    The ends of the scale may. Answers near them have less room to differ, and the mean answer
    {{ claim("is lower with all the facts", informed.answer.mean() < uninformed.answer.mean() < 50)
    }}: {{ informed.answer.mean() | number(0) }}, against {{ uninformed.answer.mean() | number(0) }}
    with none. In an exploratory check on the {{ cases }} complete cases whose facts
    predict a like mean, the rise {{ claim("shrinks but remains", matched.sign > 0 and
    matched.high < rise.value) }}, at {{ matched }}.
    """)
