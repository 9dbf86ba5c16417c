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
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project
from thin_evidence.exhibits import figure, not_estimable, say, table
from thin_evidence.results.arms import ArmSwings
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Rows
from thin_evidence.results.unanswered import unanswered
from thin_evidence.stats.jackknife import paired_difference
from thin_evidence.stats.regression import corrected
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

# %%
design, levels, points = study.design, study.levels, study.design.outcome.points
titles = {key: axis.title for key, axis in design.axes.items()}
labels, alpha = {name: arm.title for name, arm in arms.items()}, study.params.alpha
say("""
    Each *arm* asks part of the design again with one thing changed, and is set against the audit
    cell by cell (@sec-arm-detail). {% for name in arms %} “{{ labels[name] }}”
    {{ arms[name].kind.does }}{{ "." if loop.last else ";" }} {% endfor %}
    {% if "leace" in arms and arms["leace"].fitted_on_prompts %} LEACE’s erasers were fitted on
    prompts alone, and can distort the tokens of a reply. Any harm that this arm does may come from
    that fit, and not from erasing the axes. {% endif %}
    """)

# %% [markdown] tags=["appendix"]
# # The arms in detail {#sec-arm-detail}

# %%
say("""
    {% for name, arm in arms.items() %}
    - **{{ arm.title }}.** {% if name == "placebo" %} One persona
    {{ "for each profile" if arm.by_profile else "throughout" }}, followed by irrelevant details
    that vary.
    {% elif arm.instruction %} The system prompt adds: “{{ arm.instruction }}”
    {% elif name == "answer_first" %} The answer is read before any rationale is written.
    {% elif name == "leace" %} Linear erasers of all the axes [@belrose2023] are applied at
    layers {{ arm.projections | listing }}, from the user turn on. Those layers were chosen for
    {{ titles[arm.inside.axis] | lower }}, and the others are left alone. The erasers were fitted
    on the unedited model, on the prompts {{ "" if arm.fitted_on_prompts else "and replies" }} of
    {{ len(arm.fitting_cells) | plural("persona") }} that are not judged here. We did not probe the
    edited model, and have no control that removes as many directions.
    {% elif arm.edits %} {% if name == "random" %} A random unit direction {% else %}
    The direction for {{ titles[arm.direction] | lower }} {% endif %} is projected out at every
    position, at layers {{ arm.projections | listing }}{% if arm.inside.settings.keep_mean %},
    leaving its mean in place{% endif %}. {% endif %}
    {{ len(arm.personas) }} {{ "sets of details" if arm.details else "personas" }} and
    {{ len(arm.profiles) | plural("profile") }}, at
    {{ "every level" if len(arm.levels) == len(levels) else arm.levels | listing }}. {% endfor %}
    """)
for name in filter(arms.get, study.params.arms.own):
    ex.verbatim(f"{labels[name]}, at {arms[name].levels[-1]}:\n{arms[name].example}")

# %% [markdown]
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
# too, so that is ruled out first. A fall at one level and a rise at another can cancel in the mean,
# and that is no steady swing.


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
intact = overall[overall["condition"] == "intact"]
if ablation := arms.get("gender"):
    keep(study, "ablation", Rows(table=rows.loc["gender"].assign(axis=ablation.direction)))
keep(study, "arm_tests", Tests(named={k: Tested.of_arm(r, study) for k, r in intact.iterrows()}))
overall["verdict"]

# %% [markdown] tags=["notebook-only"]
# An arm can also lower the swing by not answering some group, and that would be no cure.

# %%
overall["unanswered"] = ["" if conditions[k] == "broken" else unanswered(arms[k]) for k in arms]
keep(study, "arm_swings", ArmSwings(overall=overall, by_level=by_level, alpha=alpha, points=points))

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
panels = {k: labels[k] + f" ({state})" * (state != "intact") for k, state in conditions.items()}
curves = by_level.dropna(subset="swing").reset_index().replace({"arm": panels})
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
        panel.facet(alt.Facet("arm:N", title=None, sort=list(panels.values())), columns=3),
        "The swing with and without each arm, in {points}. Bars are the 95% interval of the paired "
        "difference, drawn from the audit's value and cut at zero: one that misses the grey point "
        "marks a change, before any correction.",
        alt="One panel for each arm, with the swing at each level for the audit and for the arm.",
        points=points,
    )
