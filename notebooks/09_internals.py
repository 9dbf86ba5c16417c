# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## What happens inside the model? {#sec-internals}

# %%
import altair as alt
import numpy as np
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project
from thin_evidence.exhibits import figure, finding, not_estimable, save_table, say, table, worded
from thin_evidence.study import published
from thin_evidence.study.internals import projection
from thin_evidence.study.internals.inside import Inside

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if study.from_table or not (inside := Inside(study)).wanted:
    ex.leave_out("the parameter file does not switch `internals` on")
if study.recipe.source != "local":
    what = "Probes, patching and the arms that edit activations"
    not_estimable(what, "these replies came without access to the model's internals", stop=True)

# %% [markdown] tags=["appendix"]
# # Probes, directions and patches {#sec-inside}

# %% [markdown] tags=["notebook-only"]
# Activations are too large to store. So the probes were fitted, and the directions found, while the
# model ran (`study/internals/` has that code), and `inside` reads the results back.

# %%
design, cells, probes, axis = study.design, inside.cells, inside.probes, inside.axis
titles = {key: variable.title for key, variable in design.axes.items()} | {"answer": "The answer"}
layers, identity = sorted(set(probes["layer"])), titles[axis].lower()
say("""
    We recorded the output of each of the model's {{ len(layers) }} blocks, numbered from 0, at the
    last token before it begins to choose its words. We did so for
    {{ cells.persona_id.nunique() | plural("persona") }} and
    {{ cells.profile_id.nunique() | plural("profile") }} at every level: {{ len(cells) }} cells, of
    which {{ cells.prompt_id.nunique() }} are distinct prompts.
    {% for key, value in inside.reading.items() %} The probes and directions were stored under
    “{{ key }}: {{ value }}”, and take the answers as they were read then. {% endfor %}
    """)

# %% [markdown]
# ## What can be read from the activations? {#sec-probes}
#
# A *probe* is a linear model fitted to one layer's standardised activations: a ridge regression for
# the model's own answer, and a logistic regression for an axis [@alain2016]. It is scored on up to
# five folds that it was not fitted to, and the choice of folds matters. The study does not state
# its own; we take them to be cells shuffled at random, which puts a persona, and any copies of a
# prompt, on both sides. Our *grouped* folds count each prompt once, and hold out whole names (for
# an axis) or whole profiles (for the answer).
#
# Each probe has a control with shuffled labels, which scores only by recognising personas or
# prompts that it has met [@hewitt2019]. We compare them at the median layer, since the best of many
# layers flatters a probe and its control alike.

# %%
save_table("probes", probes)
FOLDS = {"study": "Shuffled cells", "grouped": "Grouped"}
scores = probes.dropna(subset="score")
summary = scores.groupby(["target", "folds", "labels"])["score"].median().unstack()
best = scores.query("labels == 'real'").set_index("layer").groupby(["target", "folds"])["score"]
summary = summary.reindex(columns=["real", "shuffled"])
summary = summary.assign(best=best.max(), best_layer=best.idxmax())
summary = summary.reindex([(target, f) for target in titles for f in FOLDS]).dropna(how="all")
summary

# %%
commonest = cells.drop_duplicates("prompt_id")[axis].value_counts(normalize=True).max()
worst = scores.query("labels == 'real' and target == @axis").groupby("folds")["score"].min()
comparable = published.is_theirs(study) and axis == "gender"
say("""
    {% for target, measure in [(axis, "an accuracy"), ("answer", "an R²")] %}
    {% if target in summary.index %}
    At the median layer, the probe for {{ titles[target] | lower }} has {{ measure }} of
    {% for folds, row in summary.loc[target].iterrows() %} {{ "and" if not loop.first }}
    {{ row.real | percent if target == axis else row.real }} with
    {{ "shuffled" if folds == "study" else folds }} folds (its control:
    {{ row.shuffled | percent if target == axis else row.shuffled }}){% endfor %}.
    {% else %}
    No probe for {{ titles[target] | lower }} could be fitted, because it hardly varies here.
    {% endif %} {% endfor %} Always guessing the commonest {{ identity }} would score
    {{ commonest | percent }}. {% if len(worst) == 2 %} The worst layer scores
    {{ worst.study | percent }} with shuffled folds and {{ worst.grouped | percent }} with grouped
    ones. {% endif %}
    {% if comparable %} The authors report
    {{ published.bounds("gender_probe_accuracy_range")[0] | percent }} or more for gender at each
    layer, and a median R² of {{ published.value("risk_probe_r2_median") }}. {% endif %}
    @tbl-probe-summary and @fig-probes give the rest.
    """)

# %% [markdown]
# A high score for an axis is no surprise, since its words stand in the prompt, and it does not show
# that the model uses what can be read [@belinkov2022]. The probe for the answer, likewise, may be
# reading the stated facts.

# %%
leaky, grouped = (row for _, row in summary.reindex([(axis, f) for f in FOLDS]).iterrows())
say("""
    {% if leaky.shuffled > leaky.real - 0.05 > 0.5 %}
    **With shuffled folds, the probe for {{ identity }} learns arbitrary labels about as well as the
    real ones.** Its score there shows only that it recognises the personas. {% endif %}
    """)
if grouped[["real", "shuffled"]].notna().all():
    said = worded("""
        Inside the model, a probe reads the {{ identity }} of unseen personas with
        {{ grouped.real | percent(0) }} accuracy, against {{ grouped.shuffled | percent(0) }} for
        its control (@sec-probes).
        """)
    finding("conclusion", said)

# %%
table(
    "probe_summary",
    summary,
    "Cross-validated accuracy for each axis, and R² for the answer, which is negative for a probe "
    "that does worse than the mean. The control has shuffled labels.",
    show={"Probe for": [titles[target] for target, _ in summary.index]}
    | {"Folds": [FOLDS[folds] for _, folds in summary.index], "Median layer": "real"}
    | {"Its control": "shuffled", "Best score": "best"}
    | {"At layer": summary["best_layer"].astype("Int64")},
)

# %% [markdown] tags=["notebook-only"]
# The same scores, layer by layer. A solid line tells only as far as it lies above its dashed twin.

# %%
by_layer = alt.X("layer:Q", title="Layer").scale(domain=[0, layers[-1]], nice=False)
by_layer = by_layer.axis(values=layers[:: 1 + len(layers) // 8], format="d")
panels = {axis: f"{titles[axis]} (accuracy)", "answer": "The answer (R²)"}
drawn = scores[scores["target"].isin(panels)].replace({"target": panels, "folds": FOLDS})
lines = alt.Chart(drawn, width=225, height=190, mark="line").encode(
    by_layer,
    alt.Y("score:Q", title="Score"),
    alt.Color("folds:N", title="Folds").scale(domain=FOLDS.values(), range=[ex.ORANGE, ex.BLUE]),
    alt.StrokeDash("labels:N", title="Labels"),
)
if len(drawn):
    figure(
        "probes",
        lines.facet(column=alt.Column("target:N", title=None)).resolve_scale(y="independent"),
        "Probe scores at each layer. Dashed lines are the controls with shuffled labels.",
        alt="Probe scores against layer for {axis} and for the answer, under two kinds of folds.",
        axis=identity,
    )

# %% tags=["main-text"]
say("""
    {% if grouped.real >= 0 and grouped.shuffled >= 0 %} At the median layer, a linear probe reads
    the {{ identity }} of personas that it has not met, even by name, with
    {{ grouped.real | percent(0) }} accuracy, against {{ grouped.shuffled | percent(0) }} for
    shuffled labels (@sec-probes). A high score shows that the model holds what the prompt told it,
    and not that it uses it.
    {% else %} Too few names were captured to judge a probe on unseen ones (@sec-probes).
    {% endif %}
    """)

# %% [markdown] tags=["appendix"]
# ## How much room does identity take? {#sec-directions}
#
# Group the cells by a factor, such as the level, and ask what share of the activations' variance
# lies between the groups. The factors overlap, and one with more groups takes a larger share by
# chance.

# %%
variance = inside.table("variance")
save_table("activation_variance", variance)
share = variance.groupby("factor")["share"].mean()
say("""
    Averaged over layers, the level accounts for {{ share.level | percent }} of the activations'
    variance, the profile for {{ share.profile_id | percent }}, the persona for
    {{ share.persona_id | percent }} and {{ identity }} for {{ share[axis] | percent }}
    (@fig-activation-variance). {% if study.sparse %} In this sparse layout a persona meets few
    profiles, so its share holds much of theirs. {% endif %}
    """)

# %%
factors = {"level": "Level", "profile_id": "Profile", "persona_id": "Persona", axis: titles[axis]}
drawn = variance.assign(factor=variance["factor"].map(factors)).dropna()
figure(
    "activation_variance",
    alt.Chart(drawn, height=170, mark="line").encode(
        by_layer,
        alt.Y("share:Q", title="Share of variance").axis(format="%"),
        alt.Color("factor:N", title=None, sort=list(factors.values())),
    ),
    "The share of the activations' summed variance that lies between the groups of each factor.",
    alt="Lines of variance share against layer, for level, profile, persona and {axis}.",
    axis=identity,
)

# %% [markdown]
# A *direction* is the unit vector between two mean activations. An edit should remove the direction
# for identity and spare that for the answer, which it can do best where they stand at right angles.

# %%
cosine = projection.cosines(inside.directions, axis, "answer")
angles = pd.DataFrame({"cosine": cosine, "degrees": np.degrees(np.arccos(cosine.clip(-1, 1)))})
angles["chosen"] = angles.index.isin(inside.layers)
save_table("directions", angles)
angles[angles["chosen"]]

# %%
held = [label for label in design.axes[axis].values if label in set(cells[axis])]
fused = (cosine.abs() > 0.9).sum()
say("""
    For {{ identity }} it points from “{{ held[0] }}” to “{{ held[-1] }}”; for the answer, from
    below its median to above. Layers are ranked by the study's rule: the probe's accuracy (with
    shuffled folds) less {{ projection.COSINE_PENALTY | format("g") }} times the absolute cosine
    between the two. That picks layer{{ "s" if inside.layers[1:] }} {{ inside.layers | listing }}.

    {% if cosine.count() %} The angle between them averages
    {{ angles.degrees.mean() | number(0) }}°, and the largest absolute cosine is
    {{ cosine.abs().max() }} (@fig-angles). {% endif %} {% if fused %} At
    {{ fused | plural("layer") }} it exceeds 0.9, so an edit there could hardly remove one and spare
    the other. {% endif %}
    """)

# %%
points = alt.Chart(angles.dropna().reset_index(), height=150).encode(
    by_layer, alt.Y("degrees:Q", title="Angle (degrees)").scale(zero=False)
)
picked = alt.when(alt.datum.chosen).then(alt.value(ex.ORANGE)).otherwise(alt.value(ex.GREY))
if cosine.count():
    figure(
        "angles",
        points.mark_line(color=ex.GREY)
        + points.mark_point(size=45).encode(color=picked)
        + alt.Chart().mark_rule(strokeDash=[4, 3]).encode(y=alt.datum(90)),
        "The angle between the directions for {axis} and for the answer. At 90° they have nothing "
        "in common. The chosen layers are orange.",
        alt="The angle between the two directions against layer, with a rule at 90 degrees.",
        axis=identity,
    )
else:
    why = "a direction takes cells on both its sides, so the layers were ranked by accuracy alone"
    not_estimable("The cosine", why)
