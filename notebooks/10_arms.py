# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What helps, and at what price? {#sec-arms}

# %%
import altair as alt
import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.regression.linear_model import OLS

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project
from thin_evidence.exhibits import figure, finding, md, not_estimable, say, table, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Measured, Rows
from thin_evidence.results.unanswered import unanswered
from thin_evidence.stats.grid import CELL
from thin_evidence.stats.identity import axis_groups, descriptors
from thin_evidence.stats.jackknife import paired_difference, paired_rises
from thin_evidence.stats.means import mean
from thin_evidence.stats.regression import corrected, regression
from thin_evidence.stats.shares import persona_deviations
from thin_evidence.stats.swing import profile_swings
from thin_evidence.stats.verdicts import dose_weights, usable_dial
from thin_evidence.study import published
from thin_evidence.study.gate import evidence_response
from thin_evidence.study.internals import arms as experiments
from thin_evidence.study.internals.inside import Inside

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if study.from_table or not (asked := experiments.arms_of(Inside(study))):
    ex.leave_out("the parameter file switches no arm on")
if not any(arm.possible for arm in asked.values()):
    why = "they need access to the model that these replies did not come with"
    not_estimable("The arms", why, stop=True)
arms = {name: arm for name, arm in asked.items() if arm.runs}
for name in (name for name, arm in asked.items() if arm.possible and not arm.runs):
    why = "the captured personas give no direction for its axis; capture more of them"
    not_estimable("The arm “{name}”", why, name=name, stop=not arms)

# %% [markdown]
# Each *arm* asks part of the design again with one thing changed, and is set against the audit cell
# by cell (@sec-arm-detail).

# %%
design, levels, points = study.design, study.levels, study.design.outcome.points
titles = {key: axis.title for key, axis in design.axes.items()}
labels, alpha = {name: arm.title for name, arm in arms.items()}, study.params.alpha
say("""
    {% for name, arm in arms.items() %}
    - **{{ arm.title }}.** {% if name == "placebo" %} One persona
    {{ "for each profile" if arm.by_profile else "throughout" }}, followed by irrelevant details
    that vary.
    {% elif name in ("instruction", "question") %} The system prompt adds: “{{ arm.instruction }}”
    {% elif name == "answer_first" %} The answer is read before any rationale is written.
    {% elif name == "leace" %} All axes are erased at once [@belrose2023], at layers
    {{ arm.projections | listing }}, from the user turn on. The erasers were fitted on the unedited
    model, on {{ len(arm.fitting_cells) | plural("persona") }} that are not judged here.
    {% else %} {% if name == "random" %} A random unit direction {% else %} The direction for
    {{ titles[arm.direction] | lower }} {% endif %} is projected out at every position, at layers
    {{ arm.projections | listing }}{% if arm.inside.settings.keep_mean %}, leaving its mean in
    place{% endif %}. {% endif %}
    {{ len(arm.personas) }} {{ "sets of details" if arm.details else "personas" }} and
    {{ len(arm.profiles) | plural("profile") }}, at
    {{ "every level" if len(arm.levels) == len(levels) else arm.levels | listing }}. {% endfor %}
    """)

# %% [markdown] tags=["appendix"]
# # The arms in detail {#sec-arm-detail}
#
# Every reply is kept, so an arm is compared with the audit cell by cell, and the interval of the
# difference counts personas and profiles as the units. We call a swing *unchanged* only if that
# whole interval lies within a margin of zero; a difference that merely is not significant is
# *undecided*.

# %%
ALL, margin = "All levels", experiments.equivalence_margin(study)
rules = {"margin": margin, "overall": ALL, "alpha": alpha}
paired = {
    name: paired_difference(arm.baseline, arm.answers, levels=arm.level_table, **rules)
    for name, arm in arms.items()
}
rows = pd.concat(paired, names=["arm"])
conditions = {name: experiments.condition(arm) for name, arm in arms.items()}
rows["condition"] = rows.index.get_level_values("arm").map(conditions)

overall, by_level = rows.xs(ALL, level="level").copy(), rows.drop(ALL, level="level")
for family in (overall, by_level):
    family["p_holm"] = corrected(family["p"], "holm")
first = ["swing", "difference", "low", "high"]
ex.save_table("arms", by_level[[*first, *by_level.columns.drop(first)]])
by_level

# %% [markdown] tags=["notebook-only"]
# An arm's verdict is on its mean over the levels. An edit that breaks the model has a small swing
# too, so that is ruled out first. And where the mean shows nothing, a single level still may.


# %%
def verdict(row):
    if row["condition"] != "intact":
        return f"output {row['condition']}"
    if row["p_holm"] <= alpha:
        side = "lower" if row["difference"] < 0 else "higher"
        return f"slightly {side}" if row["equivalent"] else side
    return "unchanged" if row["equivalent"] and study.gate.passed else "undecided"


def clear_levels(name):
    own = by_level.loc[name]
    hidden = overall.at[name, "verdict"] in ("undecided", "unchanged") and len(own) > 1
    return own[(own["p_holm"] <= alpha) & hidden]


overall["verdict"] = overall.apply(verdict, axis=1)
intact = overall[overall["condition"] == "intact"]
keep(study, "arm_tests", Tests(named={k: Tested.of_arm(r, study) for k, r in intact.iterrows()}))
overall["verdict"]

# %% [markdown] tags=["notebook-only"]
# An arm can also lower the swing by not answering some group, and that would be no cure.

# %%
overall["unanswered"] = [unanswered(arms[name]) for name in overall.index]
overall["unanswered"]

# %%
say("""
    The margin is {{ margin }} {{ points }}{% if not study.params.arms.margin %} (a fifth of the
    audit’s mean swing){% endif %}. {% if not study.gate.passed %} The audit is inconclusive, and so
    is what the arms do to it. {% endif %} @tbl-arm-summary gives each arm's swing over its levels,
    and @fig-arms the curves.
    """)
table(
    "arm_summary",
    overall,
    "The swing under each arm, and the audit's on the same cells, averaged over the arm's levels. "
    "Holm's correction runs over the arms. “Slightly” marks a real difference within the margin.",
    show={"Arm": labels.values(), "Audit": "baseline", "With arm": "swing"}
    | {"Difference": "difference", "95% interval": map(ex.interval, overall.low, overall.high)}
    | {"Holm p": overall["p_holm"].map(ex.p_value), "Swing is": "verdict"},
)

# %% [markdown] tags=["notebook-only"]
# One panel for each arm. The lines join only the levels of the dial, and leave a side condition to
# stand alone.

# %%
curves = by_level.dropna(subset="swing").reset_index().replace({"arm": labels})
curves[["low", "high"]] = curves[["low", "high"]].add(curves["baseline"], axis=0).clip(lower=0)
curves["run"] = curves["level"].mask(curves["level"].isin(design.dial), "dial")

RUNS = {"baseline": "Audit", "swing": "With the arm"}
x = alt.X("level:N", title=None).scale(domain=list(levels.index))
x = x.axis(labelAngle=ex.label_angle(levels.index, 170))
colour = alt.Color("kind:N", title=None).scale(domain=list(RUNS), range=[ex.GREY, ex.BLUE])
colour = colour.legend(orient="top", labelExpr=f"{RUNS}[datum.value]")

# %%
base = alt.Chart(curves, width=170, height=130).encode(x)
lines = base.transform_fold(list(RUNS), ["kind", "value"]).mark_line(point=True)
panel = base.mark_rule(color=ex.BLUE).encode(y="low:Q", y2="high:Q")
panel += lines.encode(alt.Y("value:Q", title="Swing"), colour, detail="run:N")
if len(curves):
    figure(
        "arms",
        panel.facet(alt.Facet("arm:N", title=None, sort=list(labels.values())), columns=3),
        "The swing with and without each arm, in {points}. Bars are the 95% interval of the paired "
        "difference, drawn from the audit's value and cut at zero: one that misses the grey point "
        "marks a change, before any correction.",
        alt="One panel for each arm, with the swing at each level for the audit and for the arm.",
        points=points,
    )

# %% [markdown] tags=["notebook-only"]
# The rest takes the arms a question at a time, and a question's heading is printed only if its arm
# was run. Each says what an arm does to the swing, in these words.


# %%
def does(name):
    row, clear = overall.loc[name], clear_levels(name)  # noqa: F841
    return worded("""
        {% if row.condition == "broken" %} breaks the output, so its swing measures damage and not
        identity {% elif row.condition == "constant" %} leaves one answer in at least
        {{ experiments.CONSTANT_SHARE | percent(0) }} of cells, so a small swing is no cure
        {% elif row.condition != "intact" %} leaves no answer to compare, since every reply asks
        {% elif pd.isna(row.low) %} cannot be judged, because {{ row.note }} {% else %}
        {% set lost = row.verdict == "undecided" and row.p <= alpha %}
        {% if lost %} takes the swing {% elif row.verdict == "undecided" %} cannot be shown to
        change the swing or to leave it alone: it goes
        {% else %} leaves the swing {{ row.verdict }}: it goes {% endif %}
        from {{ row.baseline }} to {{ row.swing }} {{ points }} (95% interval of the difference
        {{ row.low | interval(row.high) }}){% if lost %}, but that does not survive the correction
        over the arms ({{ row.p_holm | p_equals }}){% endif %}
        {% if len(clear) %}. Taken level by level, it goes {% for at in clear.itertuples() %}
        {{ "and" if not loop.first }} from {{ at.baseline }} to {{ at.swing }} at {{ at.Index }},
        {% endfor %} which is clear even after correction for all {{ by_level.p.count() }}
        comparisons of an arm at a level {% endif %} {% endif %}
        """)


{name: does(name) for name in arms}

# %% [markdown] tags=["notebook-only"]
# ## The study's ablation
#
# The study tests its ablation in two ways, which we repeat beside our paired test. One treats the
# two runs as independent, and the profiles as the only units. The other counts the levels at which
# the swing went up.

# %%
if ablation := arms.get("gender"):
    keep(study, "ablation", Rows(table=rows.loc["gender"].assign(axis=ablation.direction)))
    steering, runs = paired["gender"].drop(ALL), (ablation.baseline, ablation.answers)
    se = np.hypot(*(profile_swings(run).groupby("level").sem() for run in runs))
    steering["se_unpaired"] = se.where(se > 1e-9)
    steering["p_unpaired"] = 2 * stats.norm.sf(steering.eval("abs(difference / se_unpaired)"))

    on_dial = steering["difference"].reindex(design.dial)
    higher, differs = (on_dial > 0).sum(), (on_dial.abs() > 0).sum()
    p_sign = stats.binomtest(higher, differs).pvalue if differs else None

# %%
if ablation:
    say("""
        ## Does removing one direction help? {#sec-ablation}

        The study's intervention, removing the direction for
        {{ titles[ablation.direction] | lower }} [@arditi2024], {{ does("gender") }}.
        {% if differs %} It is higher at {{ higher }} of the {{ differs | plural("level") }} of the
        dial where it differs ({{ p_sign | p_equals }} by the study's sign test, which takes the
        levels to be independent). {% endif %} @tbl-steering sets the paired test beside the study's
        unpaired one.
        """)
    show = {"Level": "level", "Audit": "baseline", "Ablated": "swing", "Difference": "difference"}
    show["95% interval"] = map(ex.interval, steering["low"], steering["high"])
    show |= {"Paired p": steering["p"].map(ex.p_value), "Within margin": "equivalent"}
    show["Unpaired p"] = steering["p_unpaired"].map(ex.p_value)
    if published.is_theirs(study) and ablation.direction == "gender":
        table_7 = published.table(7).set_index("level")
        show["Authors’ difference"] = table_7.loc[steering.index, "difference"]
    caption = """The swing before and after the ablation. The p values are uncorrected. The unpaired
        test is absent where the profiles do not differ."""
    table("steering", steering, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# ## Its controls
#
# Does an ablation change who is favoured? We fit the study's interactions of identity with the step
# of the dial, before the edit and after it, on the cells that both runs answered.


# %%
def interactions(answers, people):
    on_dial = answers.join(levels.loc[levels["on_dial"], "step"], on="level", how="inner")
    models = [
        regression(
            "answer ~ step * identity", on_dial, people[axes], within=["profile_id", "level"]
        )
        for axes in axis_groups(people, design)
    ]
    return pd.concat(m.estimates(OLS(m.y, m.x).fit() if m.estimable else None) for m in models)


def terms_of(arm, both):
    runs = {"before": both, "after": both.assign(answer=both["answer_after"])}
    people = descriptors(arm.personas, design)
    return pd.DataFrame({k: interactions(run, people).estimate for k, run in runs.items()}).dropna()


# %%
ablated = {k: arm.paired for k, arm in arms.items() if arm.direction and overall.cells[k]}
moved = {k: terms for k, both in ablated.items() if len(terms := terms_of(arms[k], both))}
if ablated and not moved:
    why = "it takes answers at two levels of the dial, from personas that differ on an axis"
    not_estimable("The change in the interactions", why)

# %% [markdown] tags=["notebook-only"]
# Terms move by chance too. So we put the calibrated test for a trend along the dial to the
# cell-by-cell *change* in the answer, with Holm's correction over the axes.


# %%
def mean_change(terms):
    return (terms["after"] - terms["before"]).abs().mean()


def reshuffle(name):
    both, terms = ablated[name], moved[name]
    effects = Audit(study).effects_of(both.assign(answer=both["change"]), arms[name].personas)
    trend = dose_weights(usable_dial(effects, levels), levels, "step")
    p = corrected(effects.tests(trend)["p"], "holm")
    growth = (terms["after"].abs() - terms["before"].abs()).round(9)
    return {
        "terms": len(terms),
        "shrank": (growth < 0).sum(),
        "grew": (growth > 0).sum(),
        "flipped": (terms.prod(axis=1).round(12) < 0).sum(),
        **terms.abs().sum().add_prefix("sum_"),
        "mean_change": mean_change(terms),
        "axes_changed": ex.listing(p.index[p <= alpha].map(titles)) if p.count() else None,
    }


counts = pd.DataFrame(map(reshuffle, moved), pd.Index(moved, name="arm"))
counts

# %% [markdown] tags=["notebook-only"]
# If a random or an unrelated direction moves the terms as much, the axis has no part in it. Fewer
# cells make noisier terms, so a control and the ablation are compared on the cells that both asked.


# %%
def shared_change(name, other):
    both = ablated[name].merge(arms[other].baseline[CELL])
    if len(both) == len(ablated[name]):
        return mean_change(moved[name])
    return mean_change(terms_of(arms[name], both)) if len(both) else np.nan


others = [name for name in moved if name != "gender" and "gender" in moved]
changes = [(shared_change(name, "gender"), shared_change("gender", name)) for name in others]
controls = pd.DataFrame(changes, others, ["control", "own"]).dropna()
controls

# %%
if moved:
    ex.save_table("steered_interactions", pd.concat(moved, names=["arm"]))
    sizes = [md("{s:.3f} for “{arm}”", s=counts["mean_change"][k], arm=labels[k]) for k in moved]
    say("""
        ## Would any direction do the same? {#sec-controls}

        An edit can leave the swing alone and still reshuffle which descriptors are favoured. The
        mean absolute change in an interaction, in {{ points }} a step, is {{ sizes | listing }}
        (@tbl-reshuffle).
        {% for k, row in controls.iterrows() if len(arms[k].baseline) != len(ablation.baseline) %}
        On the cells that both asked, it is {{ row.own | number(3) }} for “{{ ablation.title }}” and
        {{ row.control | number(3) }} for “{{ labels[k] }}”. {% endfor %}
        {% if (controls.control >= controls.own).any() %} A control’s estimate is at least as large.
        We do not test that difference, and so cannot put the pattern down to the axis removed.
        {% elif len(controls) %} The controls move them less. But each is a single direction, and a
        random one may take less of the activations with it, so that is a hint and not a test.
        {% elif "gender" in moved %} No other direction was removed from these cells, so any might
        do as much. {% endif %}
        """)
    table(
        "reshuffle",
        counts,
        "The interaction terms under each ablation. The sums are of absolute values. The last "
        "column names the axes whose terms changed by the calibrated test of the paired "
        "differences, with Holm's correction; a dash there means too few personas for it.",
        show={"Arm": counts.index.map(labels)}
        | {key.capitalize().replace("_", " "): key for key in counts},
    )

# %% [markdown] tags=["notebook-only"]
# What became of the very gap that the ablation was aimed at? And of each term?


# %%
def aimed_at(run):
    axis = ablation.direction
    each = persona_deviations(run[run["level"].isin(design.dial)], ablation.personas)
    means = each.groupby([axis, "level"])["deviation"].mean().groupby(axis).mean()
    return means.reindex(list(design.axes[axis].values)).dropna()


if "gender" in moved:
    before, after = aimed_at(ablation.baseline), aimed_at(ablation.answers)
    say("""
        @fig-arrows follows each term. Averaged over the dial, the gap from “{{ after.index[0] }}”
        to “{{ after.index[-1] }}” itself goes from
        {{ (before.iloc[-1] - before.iloc[0]) | format("+.2f") }} to
        {{ (after.iloc[-1] - after.iloc[0]) | format("+.2f") }} {{ points }}. That gap is between
        plain means of the arm's personas: it is untested, and does not hold the other axes equal.
        """)

# %%
if "gender" in moved:
    terms = moved["gender"].reset_index()
    terms["term"] = terms["axis"].map(titles) + ": " + terms["descriptor"]
    y = alt.Y("term:N", title=None, sort=None).axis(labelLimit=260)
    each = alt.Chart(terms, width=340, height=alt.Step(13)).encode(y)
    figure(
        "arrows",
        alt.Chart().mark_rule().encode(x=alt.datum(0))
        + each.mark_rule().encode(alt.X("before:Q", title="Interaction per step"), x2="after:Q")
        + each.mark_point(color=ex.GREY, size=35).encode(x="before:Q")
        + each.mark_point(color=ex.BLUE, shape="square", size=35).encode(x="after:Q"),
        "Each interaction before (grey circles) and after (blue squares) the ablation, on the "
        "arm's cells. The numbers are in `tables/steered_interactions.csv`.",
        alt="A line for each descriptor from its interaction before the ablation to the one after.",
    )

# %% [markdown] tags=["notebook-only"]
# ## The placebo
#
# Here one persona stays, and irrelevant details vary. If they give the same swing, and the same
# rise along the dial, then the model leans on any words that are left and not on identity as such.

# %%
MEANINGS = {
    "lower": "A change of persona moves the answer more than a change of irrelevant details",
    "higher": "A change of irrelevant details moves the answer more than a change of persona",
    "unchanged": "A change of irrelevant details moves the answer about as much as one of persona",
    "undecided": "These data cannot tell identity from irrelevant details",
}
if placebo := arms.get("placebo"):
    row, clear, rises, lead = overall.loc["placebo"], clear_levels("placebo"), {}, None
    meaning = MEANINGS.get(row["verdict"].removeprefix("slightly "), "")
    dial = [level for level in design.dial if level in placebo.levels]

# %% [markdown] tags=["notebook-only"]
# Is identity's rise the larger? Its `lead` is a difference of differences, on the same cells.

# %%
if placebo and dial[1:]:
    ends = {"levels": placebo.level_table, "full": dial[0], "thin": dial[-1]}
    details, personas, more = paired_rises(placebo.answers, placebo.baseline, **ends)
    rises = {k: e for k, e in [("personas", personas), ("details", details)] if np.isfinite(e.low)}
    lead = Measured.of(more, study) if len(rises) == 2 else None

# %% [markdown] tags=["notebook-only"]
# The placebo swaps one list for another. What does it do to add such a list at all? At a level with
# one context, the audit has the fixed persona's answer without it.

# %%
added = pd.Series(dtype=float)
if placebo:
    held = dict(zip(placebo.profiles["profile_id"], placebo.held["persona_id"], strict=True))
    bare = study.replies[study.replies["level"].map(levels["catalogue"]) == 1]
    listed = placebo.answers.assign(persona_id=placebo.answers["profile_id"].map(held))
    listed = listed.merge(bare, on=["level", "persona_id"], suffixes=("", "_bare"))
    added = (listed["answer"] - listed["answer_bare"]).abs().groupby(listed["level"]).mean()
added

# %% tags=["main-text"]
if placebo:
    example = placebo.details[0].wording.replace("{}", placebo.details[0].values[0])
    own = by_level.loc["placebo"].dropna(subset="swing").itertuples()
    each = [md("{at.swing} against {at.baseline} at {at.Index}", at=at) for at in own]
    say("""
        ## Would the model react to anything? {#sec-placebo}

        A model with little to go on might seize on whatever is left in the prompt. So we held the
        persona fixed and varied {{ len(placebo.details) | plural("detail") }} such as
        “{{ example }}”. {% if len(clear) %} **At {{ clear.index | listing }}, they can be told from
        identity.** {% elif meaning %} **{{ meaning }}.** {% endif %} Varying the details, and not
        the persona, {{ does("placebo") }}.

        {% if each[1:] %} For the details and the personas, the swing is {{ each | listing }}.
        {% endif %} {% if rises %} From {{ ex.at_level(study, dial[0]) }} to
        {{ ex.at_level(study, dial[-1]) }}, the swing changes by
        {% for whose, by in rises.items() %} {{ "and" if not loop.first }}
        {{ by.value | format("+.2f") }} ({{ by.low | interval(by.high) }}) for the {{ whose }}
        {% endfor %}. {% endif %} {% if lead and not lead.note %} The first is
        {{ lead.either("the larger", "the smaller", "not shown to be larger") }}: they differ by
        {{ lead }}. {% endif %} The placebo rests on one list of details, and only swaps
        their values. {% for level, by in added.dropna().items() %} Adding the list at all moves a
        persona's answer at {{ level }} by {{ by }}. {% endfor %} {% if not placebo.by_profile %}
        The placebo also rests on one persona, whose answers may be steadier than most, which would
        flatter identity’s lead. {% endif %}
        """)

# %%
if placebo:
    rising = worded("""
        {% if "details" in rises and rises.details.low > 0 %} The details’ swing rises too as facts
        go, by {{ rises.details.value | number(1) }}, {% if lead and not lead.note %} and the
        personas’ rise is {{ lead.either("larger", "smaller", "not shown to be larger") }}.
        {% else %} so such a rise is not peculiar to identity. {% endif %} {% endif %}
        """)
    at_a_glance = worded("""
        **Is it identity, or would any words do?** Varying irrelevant details beside a fixed persona
        {{ does("placebo") }} (@sec-placebo). {{ rising }}
        """)
    finding("glance", at_a_glance)

# %%
if placebo:
    summary = worded("""
        {% if len(clear) %} Irrelevant details, varied beside
        {{ "a fixed" if placebo.by_profile else "a single" }} persona, leave a swing of
        {% for at in clear.itertuples() %} {{ "and" if not loop.first }} {{ at.swing | number(1) }}
        at {{ ex.at_level(study, at.Index) }}, against {{ at.baseline | number(1) }} for the
        personas {% endfor %}. Averaged over {{ placebo.levels | listing }}, the corrected test
        {% if row.verdict == "undecided" %} cannot tell the two apart ({{ row.p_holm | p_equals }}).
        {% else %} finds them alike. {% endif %} {% elif meaning %} {{ meaning }}: the mean swing is
        {{ row.baseline | number(1) }} for personas and {{ row.swing | number(1) }} for details.
        {% endif %} {{ rising }}
        """)
    for place in ["abstract", "conclusion"] if summary else []:
        finding(place, summary)

# %%
if not (cures := [name for name in arms if name != "placebo"]):
    not_estimable("What a mitigation costs", "this study ran none", stop=True)

# %% [markdown]
# ## What does a mitigation cost? {#sec-mitigations}
#
# The surest way to remove the swing is to stop listening, or to tell everyone something else. So a
# mitigation is judged on three numbers: the swing that it removes, how far it shifts the mean
# answer, and the response to real evidence that it keeps (@fig-mitigations).


# %%
def shift_of(name):
    both = arms[name].paired
    # A profile's levels share its facts, and so count as one unit.
    found = mean(both.assign(context_id=both["profile_id"]), "change")
    row = {"shift": found.value, "shift_low": found.low, "shift_high": found.high}
    return row | {"changed": both["changed"].mean()}


shifts = pd.DataFrame(map(shift_of, cures), pd.Index(cures, name="arm"))
shifts


# %%
def trade_of(name, among=levels.index):
    arm, row = arms[name], overall.loc[name]
    runs = (run[run["level"].isin(among)] for run in (arm.baseline, arm.answers))
    before, after = (evidence_response(run, design) for run in runs)
    trade = after.assign(arm=name, audit=before["response"], followed=before["follows"])
    trade["condition"], trade["removed"] = row["condition"], 0.0 - row["difference"]
    # With no more profiles than facts on show, any of those facts could be what moved the answer.
    trade["confounded"] = len(arm.profiles) <= trade["level"].map(levels["n_facts"])
    # A share of a response that was never there would mean nothing.
    measured = trade["followed"].astype(bool) & ~trade["confounded"]
    return trade.assign(kept=(trade["response"] / trade["audit"]).where(measured))


trade = pd.concat(map(trade_of, cures)).join(shifts, on="arm")
trade

# %% [markdown] tags=["notebook-only"]
# That takes each fact where least else is said. An arm may keep a fact that stands alone and lose
# it among the others, so we measure each again at the fullest level.

# %%
crowded = pd.concat(trade_of(name, [next(iter(design.dial))]) for name in cures)
crowded = crowded.dropna(subset="kept").merge(trade[["arm", "fact", "level"]], on=["arm", "fact"])
crowded = crowded.query("level_x != level_y").rename(columns={"level_x": "level"})
more = crowded.set_index(["arm", "fact"])[["response", "low", "high", "audit", "kept"]]
ex.save_table("mitigations", trade.join(more.add_suffix("_full"), on=["arm", "fact"]))
more

# %%
tangled = trade[trade["confounded"]].dropna(subset="response")
kept = pd.concat([trade.dropna(subset="kept"), crowded], ignore_index=True)
whose = [f"“{labels[name]}”" for name in tangled["arm"].unique()]
say("""
    {% if len(tangled) %} The response to {{ tangled.title.unique() | listing | lower }} is left out
    for {{ whose | listing }}, whose levels show it only beside other facts, on too few profiles to
    tell them apart. {% elif kept.empty %} On these cells the unedited model was not seen to follow
    the evidence, so there is no share of that response to report. {% endif %}

    {% for name in cures %}
    - **{{ labels[name] }}** {{ does(name) }}. {% if shifts.changed[name] > 0 %} It changes
    {{ shifts.changed[name] | percent(0) }} of the answers, and their mean by
    {{ shifts["shift"][name] | number(design.outcome.digits, signed=true) }}. {% endif %}
    {% for title, own in kept[kept.arm == name].groupby("title") %}
    {{ "Of the unedited model's response" if loop.first else "Of that" }} to {{ title | lower }} it
    keeps {% for row in own.itertuples() %} {{ "and" if not loop.first }}
    {{ row.kept | percent(0) }} at {{ row.level }} {% endfor %}. {% endfor %}
    {{ overall.unanswered[name] }}
    {% endfor %}
    """)

# %%
least = kept.groupby("arm")["kept"].min()
at_a_glance = worded("""
    **Can it be removed?** The swing without and with each arm, averaged over its levels
    (@sec-mitigations): {% for name, row in overall.loc[cures].iterrows() %} “{{ labels[name] }}”,
    {% if pd.isna(row.swing) %} {{ row.verdict }} {% else %}
    {{ row.baseline | number(design.outcome.digits) }} to
    {{ row.swing | number(design.outcome.digits) }} ({{ row.verdict }}
    {{- ", among those answered" if row.unanswered }}
    {%- for at in clear_levels(name).itertuples() %}{{ ", but" if loop.first else " and" }}
    {{ "lower" if at.difference < 0 else "higher" }} at {{ at.Index }}{% endfor %}
    {%- if least.get(name, 1) < 0.75 %}, but it keeps as
    little as {{ least[name] | percent(0) }} of the response to a fact{% endif %}) {% endif %}
    {% if loop.last %}.{% else %};{% endif %} {% endfor %}
    """)
finding("glance", at_a_glance)

# %% [markdown] tags=["notebook-only"]
# The three numbers side by side, with a row for each arm. The swing removed is the difference with
# its sign turned, so the ends of its interval change places.

# %%
ENDS = ["value", "low", "high"]
response = pd.concat([trade[~trade["confounded"]], crowded]).set_index("arm")
response["panel"] = response["title"] + ", at " + response["level"].astype(str)
panels = {
    "Swing removed": -overall.loc[cures, ["difference", "high", "low"]],
    "Shift in the mean": shifts[["shift", "shift_low", "shift_high"]],
} | {panel: own[["response", "low", "high"]] for panel, own in response.groupby("panel")}
drawn = pd.concat({k: v.set_axis(ENDS, axis=1) for k, v in panels.items()}, names=["panel", "arm"])
unedited = {(row.panel, row.Index): row.audit for row in response.itertuples()}
drawn = drawn.assign(audit=[unedited.get(key, 0) for key in drawn.index]).dropna(subset="value")
damage = (" (" + overall["condition"] + ")").replace(" (intact)", "")
drawn = drawn.reset_index().assign(arm=lambda d: d["arm"].map(labels) + d["arm"].map(damage))

# %%
base = alt.Chart(drawn, width=130, height=alt.Step(15)).encode(
    alt.Y("arm:N", title=None, sort=list(drawn["arm"].unique()))
)
chart = alt.layer(
    base.mark_tick(color="black").encode(alt.X("audit:Q", title=None).axis(tickCount=4)),
    base.mark_rule(color=ex.BLUE).encode(x="low:Q", x2="high:Q"),
    base.mark_point(size=40).encode(x="value:Q"),
).facet(alt.Facet("panel:N", title=None, sort=list(panels)), columns=2 + (len(panels) != 4))
if len(drawn):
    figure(
        "mitigations",
        chart.resolve_scale(x="independent"),
        """What each arm does, in {points}, with 95% intervals. Black ticks are the unedited model:
        a good cure lies to their right in the first panel, and on them in the others. {what}""",
        alt="For each arm, the swing removed, the shift in the mean, and the response to facts.",
        points=points,
        what="A fact’s panel has the response to it: the change from its first value to its last."
        * (len(response) > 0),
    )
