# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["notebook-only", "appendix"]
# ## The study's ablation, and its controls
#
# The study tests its ablation in two ways, which we repeat beside our paired test. One treats the
# two runs as independent, and the profiles as the only units. The other counts the levels at which
# the swing went up.

# %%
import altair as alt
import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.regression.linear_model import OLS

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import figure, md, not_estimable, say, table
from thin_evidence.results.auditing import Audit
from thin_evidence.stats.grid import CELL
from thin_evidence.stats.identity import axis_groups, descriptors
from thin_evidence.stats.regression import corrected, regression
from thin_evidence.stats.shares import persona_deviations
from thin_evidence.stats.swing import profile_swings
from thin_evidence.stats.verdicts import dose_weights, usable_dial
from thin_evidence.study import published
from thin_evidence.study.internals.arms import arms_of
from thin_evidence.study.internals.inside import Inside

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (found := recall(study, "arm_swings")):
    ex.leave_out("this study ran no arm")
arms = {k: arm for k, arm in arms_of(Inside(study)).items() if arm.direction and arm.runs}
if not arms:
    ex.leave_out("this study removed no direction")
design, levels, points, alpha = study.design, study.levels, found.points, found.alpha
titles = {key: axis.title for key, axis in design.axes.items()}
labels = {name: arm.title for name, arm in arms.items()}

# %%
if ablation := arms.get("gender"):
    steering, runs = found.by_level.loc["gender"], (ablation.baseline, ablation.answers)
    steering = steering.drop(columns=["condition", "p_holm"])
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
        {{ titles[ablation.direction] | lower }} [@arditi2024], {{ found.does("gender") }}.
        {% if differs %} It is higher at {{ higher }} of the {{ differs | plural("level") }} of the
        dial where it differs ({{ p_sign | p_equals }} by the study's sign test, which takes the
        levels to be independent). {% endif %} @tbl-steering sets the paired test beside the study's
        unpaired one. We did not check that the axis can no longer be read from later layers.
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
ablated = {k: arm.paired for k, arm in arms.items() if found.overall.cells[k]}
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
        {% elif len(controls) %} No control moves them as much. But a control is a single
        direction, and a random one may take less of the activations with it, so that is a hint and
        not a test.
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
