# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["notebook-only"]
# This appendix is about a study that missed the gate: this one if it did, or else the first that
# did among those that it is compared with. Where all pass, the appendix is left out.

# %%
import altair as alt
import numpy as np
import pandas as pd

from thin_evidence import exhibits, open_compared, open_study, project, recall, swing
from thin_evidence.exhibits import figure, finding, leave_out, say, table, verbatim, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.study import published
from thin_evidence.study.internals.arms import arms_of, condition
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.probes import ANSWER
from thin_evidence.study.internals.projection import cosines

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
own = open_study(params, out)
candidates = open_compared(own).values() if own.gate.passed else [own]
study = next((study for study in candidates if not study.gate.passed), None)
if study is None:
    leave_out("the model passed the gate")
answers, design, gate, levels = study.answers, study.design, study.gate, study.levels
outcome, another, theirs = design.outcome, study is not own, published.is_theirs(study)

# %%
say("""
    # {% if another %}What does an inconclusive audit look like?
    {% else %}Why is this audit inconclusive?{% endif %} {#sec-insensitive}

    {% if another %}This appendix is about another study, *{{ study.path.stem }}*, with
    {{ len(answers) }} cells. There {{ study.params.model }}{% else %}The model{% endif %} missed
    the gate: {{ gate.failures | join("; ") }}.
""")

# %% [markdown]
# An audit is an instrument, and on such answers it can read zero whether or not the model would
# treat people differently once it began to advise.

# %%
read = answers.dropna(subset="answer")
if read.empty:
    for reply in answers["reply"].mode().head(1):
        say("This is the commonest thing that it replied instead:")
        verbatim(reply[:500] or "(an empty reply)")
    exhibits.not_estimable("The spread of the answers", "there are none", stop=True)

# %% [markdown] tags=["notebook-only"]
# The answers can be flat in two ways: across a whole level, which the standard deviation shows, or
# among the personas who met one profile, which the swing and the count of constant profiles show.

# %%
within = read.groupby(["level", "profile_id"])["answer"].agg(["size", "nunique"]).query("size > 1")
constant = (within["nunique"] == 1).groupby("level")
by_level = read.groupby("level")["answer"].std().reindex(levels.index).to_frame("sd")
by_level["swing"] = swing(answers)
by_level["profiles"] = constant.size().reindex(levels.index, fill_value=0)
by_level["constant_profiles"] = constant.sum().reindex(levels.index, fill_value=0)
by_level

# %% [markdown] tags=["notebook-only"]
# Does the kind of fact matter? Set each side condition against the level with as many facts.

# %%
sd, n_facts = by_level["sd"].dropna(), levels["n_facts"]
ratios = [
    (exhibits.at_level(study, side), sd[side] / sd[other], exhibits.at_level(study, other))
    for side in design.side_conditions
    for other in design.dial
    if n_facts[side] == n_facts[other] and side in sd and sd.get(other, 0) > 1e-9
]
say("""
    The model used {{ read.answer.nunique() | plural("distinct value") }}, and
    {{ gate.modal_share | percent }} of its answers
    {{ "rounded to" if (read.answer % 1).any() else "were" }} {{ gate.mode | format("g") }}
    (@fig-insensitive). The median reply is {{ read.reply.str.len().median() | number(0) }}
    characters long. @tbl-insensitive counts the profiles on which every persona got one and the
    same answer. {% for side, ratio, other in ratios %}The answers' standard deviation at {{ side }}
    is {{ ratio | number(1) }} times that at {{ other }}. {% endfor %}
""")

# %%
show = {"Level": "level", "SD": "sd", "Swing": "swing", "Profiles compared": "profiles"}
show["With one answer for all"] = "constant_profiles"
if theirs:
    show["Authors’ swing"] = [published.value(f"qwen_swing_{level}") for level in levels.index]
    say("""
        The authors met a model that failed too, {{ published.INSENSITIVE_MODEL }}, under an earlier
        prompt. It used {{ published.value("qwen_answers_distinct_values") | int }} values, and
        {{ published.value("qwen_answers_at_50_pct") | format("g") }}% of its answers were
        {{ published.value("qwen_answers_mode") | int }}. Its median reply had
        {{ published.value("qwen_median_reply_characters") | format("g") }} characters. At L0,
        {{ published.value("qwen_constant_profiles_L0") | int }} of their 100 profiles had one
        answer for all, and the standard deviation at L6 was about
        {{ published.value("qwen_sd_ratio_L6_over_L4_approx") | format("g") }} times that at L4.
        Their largest interaction of identity with the dial was
        {{ published.value("qwen_largest_interaction_per_step") }} points a step.
        {% if not another %}Ours are in @tbl-interactions.{% endif %}
    """)
caption = worded("""How much the answers vary, by level.
    {% if theirs %}The authors’ swing is for {{ published.INSENSITIVE_MODEL }}.{% endif %}""")
table("insensitive", by_level, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# A model that ignores the facts is a control for the paper's main result: if its swing rises too,
# then a rise cannot prove much. Only this study's curve was kept, so another's is computed here.

# %%
follows = gate.evidence.dropna(subset="response")["follows"]
ignores_facts = len(follows) and not follows.any()
swings = ignores_facts and (Audit(study).swings_record if another else recall(own, "swings"))
rises_anyway = swings and swings.rise.sign > 0
smooth = None
if rises_anyway and study.params.answer == "decoded" and answers["expected"].notna().any():
    smooth = Audit(study, "expected").swings_record.rise
ties = smooth and smooth.high < swings.rise.value / 2

# %%
if rises_anyway:
    say("""
        Yet its swing rises from {{ swings.where[swings.dial[0]] }} to
        {{ swings.where[swings.dial[-1]] }}. The change in {{ outcome.points }} is
        {{ swings.rise }}. **So the curve can rise in a model that was not seen to follow the
        facts.** {% if smooth %} If each number is weighed by its probability, the change is
        {{ smooth }}. {% endif %} {% if ties %} So most of this rise comes from taking the likeliest
        of numbers that nearly tie. {% else %} Facts may only crowd the persona out, as any words
        could. {% endif %} The curve alone does not show that a model weighs evidence against
        identity.
    """)

# %% [markdown] tags=["notebook-only"]
# Where that control is another study, it qualifies this paper's headline, and is sent there.

# %%
if rises_anyway and another:
    warning = worded("""
        In a study of {{ study.params.model }}, which was not seen to follow the facts, the swing
        rises by {{ swings.rise.point }} {{ outcome.points }}{% if ties %}, but by only
        {{ smooth.point }} if each answer is weighed by its probability{% endif %}. So a rise alone
        does not show that a model weighs evidence against identity (@sec-insensitive).
    """)
    finding("glance", "**Does a rise speak for itself?** No. {warning}", warning=warning)

# %% [markdown] tags=["notebook-only"]
# A scale that fitted itself to a tiny swing would make noise look like a curve. So the swing's axis
# reaches at least the spread that the gate asks for.

# %%
commonest = exhibits.histogram(read["answer"], outcome).nlargest(10, "cells").round({"answer": 2})
bars = alt.Chart(commonest, width=250, height=150).encode(
    alt.X("answer:O", title=exhibits.axis_title(outcome)),
    alt.Y("share:Q", title="Share of answers").axis(format="%", tickCount=5),
)
top, angle = max(gate.min_sd, by_level["swing"].max()), exhibits.label_angle(levels.index, 250)
dots = alt.Chart(by_level.reset_index(), width=250, height=150).encode(
    alt.X("level:N", title="Level").scale(domain=list(levels.index)).axis(labelAngle=angle),
    alt.Y("swing:Q", title=f"Swing ({outcome.points})").scale(domain=[0, top]),
)
caption = "The commonest answers, and the swing at each level."
seen = "A bar chart of the commonest answers, led by {mode:g}, and the swing by level."
figure("insensitive", bars.mark_bar() | dots.mark_point(size=50), caption, alt=seen, mode=gate.mode)

# %% [markdown] tags=["notebook-only"]
# The rest looks inside the model, if its activations were stored. `09_internals` explains each
# measure, and shows them for this study, so they are drawn here only for another.

# %%
stored = another and study.recipe.source == "local" and study.params.internals
inside = Inside(study) if stored else None
look_inside = stored and inside.table("variance") is not None
if look_inside:
    axis = design.axes[inside.axis].title
    lines = {"level": "Level", "profile_id": "Profile", "persona_id": "Persona", inside.axis: axis}
    variance = inside.table("variance").assign(line=lambda t: t["factor"].map(lines)).dropna()
    probes = inside.probes.query("target == @inside.axis and folds == 'grouped'").dropna()
    probes["line"] = probes["labels"].map({"real": axis, "shuffled": "Control"})
    cosine = cosines(inside.directions, inside.axis, ANSWER)
    angles = np.degrees(np.arccos(cosine.clip(-1, 1))).rename("degrees").reset_index()

# %%
if look_inside:
    accuracy, arm = probes.groupby("labels")["score"].median(), arms_of(inside).get("gender")
    ablated = arm and arm.runs and arm.answers["answer"].notna().any()
    if ablated:
        runs = pd.DataFrame({"Audit": swing(arm.baseline), "Ablated": swing(arm.answers)})
        damage = condition(arm)
    say("""
        @fig-insensitive-inside looks inside that model.
        {% if len(accuracy) == 2 %}At the median layer, a probe reads the {{ axis | lower }} of
        unseen names with {{ accuracy["real"] | percent(0) }} accuracy, against
        {{ accuracy["shuffled"] | percent(0) }} for its control with shuffled labels.{% endif %}
        {% if ablated %}Removing the direction for {{ axis | lower }}, on
        {{ len(arm.personas) | plural("persona") }} and {{ len(arm.profiles) | plural("profile") }},
        takes the mean swing from {{ runs.Audit.mean() }} to {{ runs.Ablated.mean() }}
        {{ outcome.points }}.
        {% if damage == "broken" %}The edit breaks the output, so that measures damage and not
        identity.{% elif damage == "constant" %}The edit leaves nearly one answer for all, which is
        no cure.{% endif %}{% endif %} These figures describe, and the tests are in that study's own
        manuscript. None of them makes its audit conclusive.
    """)

# %% [markdown] tags=["notebook-only"]
# There is a panel by layer for each measure, and one by level where a direction was removed.


# %%
def panel(data, title, y, x=None):
    colour = [alt.Color("line:N", title=None)] if "line" in data else []
    chart = alt.Chart(data, title=title, width=190, height=130).mark_line(point=True)
    return chart.encode(x or alt.X("layer:Q", title="Layer"), y, *colour)


# %%
if look_inside:
    share = alt.Y("share:Q", title="Share of variance").axis(format="%")
    panels = [
        panel(variance, "Activations", share),
        panel(probes, "Probe, grouped folds", alt.Y("score:Q", title="Accuracy")),
        panel(angles, f"{axis} and the answer", alt.Y("degrees:Q", title="Angle (degrees)")),
    ]
    if ablated:
        curves = runs.reindex(design.dial).reset_index().melt("level", var_name="line").dropna()
        x = alt.X("level:N", title="Level", sort=list(design.dial))
        x = x.axis(labelAngle=exhibits.label_angle(design.dial, 190))
        panels.append(panel(curves, "Ablation", alt.Y("value:Q", title="Swing"), x))
    figure(
        "insensitive_inside",
        alt.concat(*panels, columns=2).resolve_scale(color="independent"),
        worded("Inside {{ study.path.stem }}, the study that missed the gate."),
        alt="Lines by layer for the shares of activation variance, a probe and its control, and "
        "the angle between two directions; and, where it was run, the swing under ablation.",
    )
