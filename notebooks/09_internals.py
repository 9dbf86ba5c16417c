# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## What happens inside the model? <!-- {#sec-internals} -->

# %%
import altair as alt
import pandas as pd

from thin_evidence import open_part, open_study, project
from thin_evidence.analysis import (
    mean,
    published,  # noqa: F401
)
from thin_evidence.exhibits import (
    author,
    figure,
    interval,
    leave_out,
    not_estimable,
    only_if,
    save_table,
    say,
    table,
    tips,
)
from thin_evidence.experiments import Inside

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# Activations are too large to store. So the probes were fitted, and the directions found, while the
# model ran, and `inside` reads the results back.

# %%
study = open_study(params, out)
if study.from_table or not (inside := Inside(study)).wanted:
    leave_out("the parameter file does not switch `internals` on")
if not (local := study.recipe.source == "local"):
    what = "Probes, patching and the arms that edit activations"
    not_estimable(what, "these replies came without access to the model's internals", stop=True)
design, cells, probes, axis = study.design, inside.cells, inside.probes, inside.axis
titles = {key: variable.title for key, variable in design.axes.items()} | {"answer": "The answer"}

# %% [markdown] tags=["appendix"]
# # Probes, directions and patches <!-- {#sec-probes} -->

# %%
say("""
    We recorded each of the model's {{ probes.layer.nunique() }} layers at the last token before it
    chooses its words, for {{ cells.prompt_id.nunique() | plural("prompt") }}. A *probe* is a linear
    model of one layer's activations, scored on folds that it was not fitted to [@alain2016].
    *Shuffled* folds put a persona on both sides, and *grouped* folds hold out whole names, or whole
    profiles for the answer. Each probe has a control with arbitrary labels, which scores only by
    recognising what it has met [@hewitt2019]. A score counts as far as it beats that control
    (@tbl-probe-summary), and even then does not show that the model uses what can be read
    [@belinkov2022].
    """)
for key, value in inside.reading.items():
    say("The probes were stored under “{{ key }}: {{ value }}”, and take the answers as read then.")

# %% [markdown] tags=["notebook-only"]
# We compare at the median layer, since the best of many flatters a probe and its control alike.

# %%
save_table("probes", probes)
FOLDS, scores = {"study": "Shuffled", "grouped": "Grouped"}, probes.dropna(subset="score")
summary = scores.groupby(["target", "folds", "labels"])["score"].median().unstack()
best = scores.query("labels == 'real'").set_index("layer").groupby(["target", "folds"])["score"]
summary = summary.reindex(columns=["real", "shuffled"])
summary = summary.assign(best=best.max(), best_layer=best.idxmax())
summary = summary.reindex([(target, f) for target in titles for f in FOLDS]).dropna(how="all")
show = {"Probe for": [titles[target] for target, _ in summary.index]}
show |= {"Folds": [FOLDS[folds] for _, folds in summary.index], "Median layer": "real"}
show |= {"Its control": "shuffled", "Best layer": "best"}
caption = "Accuracy for each axis, and R² for the answer. A target that hardly varies has no probe."
table("probe_summary", summary, caption, show=show)

# %%
author("""
    A linear probe {{ claim("reads the gender of personas that it has not met", summary.real.gender
    .grouped > summary.shuffled.gender.grouped + 0.25) }} with
    {{ summary.real.gender.grouped | percent(0) }} accuracy, against
    {{ summary.shuffled.gender.grouped | percent(0) }} for its control. That shows only that the
    model holds what the prompt told it.
    """)

# %%
author("""
    The authors report {{ published.bounds("gender_probe_accuracy_range")[0] | percent }} or more
    for gender at each layer, and a median R² of {{ published.value("risk_probe_r2_median") }} for
    the answer. They do not state their folds, which we take to be shuffled. With such folds, our
    probe for gender {{ claim("learns arbitrary labels about as well as the real ones",
    summary.shuffled.gender.study > summary.real.gender.study - 0.05) }} (@fig-probes).
    """)


# %%
def by_layer(rows, title, *more):
    """A line of `value` for each `line`."""
    rows = tips(rows.dropna(subset="value"), "{line}, layer {layer}: {value:.2f}")
    return alt.Chart(
        rows, width=320, height=110, mark={"type": "line", "point": {"size": 12}}
    ).encode(
        alt.X("layer:Q", title="Layer").axis(format="d", tickMinStep=1).scale(nice=False),
        alt.Y("value:Q", title=title).scale(zero=False),
        alt.Color("line:N", title=None, sort=None),
        *more,
    )


# %% tags=["paper-only"]
line = scores["folds"].map(FOLDS) + scores["labels"].map({"real": "", "shuffled": ", control"})
drawn = scores.assign(line=line, value=scores["score"])
panels = {axis: f"{titles[axis]} (accuracy)", "answer": "The answer (R²)"}
figure(
    "probes",
    alt.vconcat(*(by_layer(drawn[drawn["target"] == key], panels[key]) for key in panels)),
    "Probe scores at each layer, and their controls with arbitrary labels.",
    alt="Probe scores against layer for {axis} and for the answer, under two kinds of folds.",
    axis=titles[axis].lower(),
)

# %% tags=["paper-only"]
save_table("activation_variance", variance := inside.table("variance"))
factors = {"level": "Level", "profile_id": "Profile", "persona_id": "Persona", axis: titles[axis]}
drawn = variance.assign(line=variance["factor"].map(factors), value=variance["share"]).dropna()
figure(
    "activation_variance",
    by_layer(drawn, "Share of variance"),
    """The share of the activations’ variance that lies between the groups of each factor. One with
    more groups takes more by chance, and in a sparse layout a persona takes its profiles’ too.""",
    alt="Lines of variance share against layer, for level, profile, persona and one axis.",
)

# %%
angles = inside.angles.assign(chosen=inside.angles.index.isin(inside.layers))
save_table("directions", angles)
say("""
    A *direction* is the unit vector between two mean activations: those of an axis's first and last
    descriptor, or of low and high answers. Edits go where the probe for {{ titles[axis] | lower }}
    scores best, less a penalty for the cosine between its direction and the answer's. That picks
    {{ len(inside.layers) | plural("layer") }}: {{ inside.layers | listing }}, counting from 0.
    """)
if angles["cosine"].count():
    say("""
        The largest absolute cosine is {{ angles.cosine.abs().max() }} (@fig-angles). Near 1, an
        edit could hardly remove one direction and spare the other.
        """)

# %% tags=["paper-only"]
drawn = angles.reset_index().assign(line=titles[axis], value=angles["degrees"].to_numpy())
if angles["cosine"].count():
    caption = "The angle to the answer’s direction. At 90° the two have nothing in common."
    seen = "The angle between the two directions, against layer."
    figure("angles", by_layer(drawn, "Angle (degrees)"), caption, alt=seen)

# %% [markdown]
# ## Does that position carry identity into the answer? <!-- {#sec-patching} -->

# %%
earlier, inside = inside, next(map(Inside, open_part(study, "patching").values()), inside)
only_if(local and inside.settings.patching.pairs, "patching was not switched on")
save_table("patches", patched := inside.patched())
if inside.study is not study:
    say("These patches are on the second study’s prompts, with the answer first (@sec-prior).")
say("""
    To *patch* is to overwrite the activation at a prompt's last token with a donor's, at each of
    {{ patched.layer.nunique() | plural("layer") }} in turn, and let the model answer [@zhang2024].
    The model can still read the persona from earlier tokens, so a small change (@tbl-patching) does
    not show that identity goes unused.
    """)

# %% [markdown] tags=["notebook-only"]
# The recipient is the unit: its patches at different layers are no fresh evidence.

# %%
KEYS, real = ["pair", "level"], patched[patched["pair"] != "self"].assign(context_id="")
counts = pd.crosstab([patched["pair"], patched["level"]], patched["outcome"])
counts = counts.reindex(columns=["changed", "unchanged", "unparsed"], fill_value=0)
counts["change"] = patched.groupby(KEYS)["change"].mean()
counts = counts.reindex(pd.MultiIndex.from_frame(inside.pairs[KEYS]).unique())
sizes = {key: mean(own, "change") for key, own in real.groupby(KEYS)}
limits = pd.DataFrame({key: (e.low, e.high) for key, e in sizes.items()}, dtype=float).T
counts[["low", "high"]] = limits.clip(lower=0)
counts["recipients"] = patched.groupby(KEYS)["persona_id"].nunique()

# %%
DONORS = {"study": "Another persona", "self": "The same prompt", "fact": "One fact differs"}
DONORS["axis"] = f"{titles[inside.patched_axis]} differs"
show = {"Donor": [DONORS[pair] for pair, _ in counts.index], "Level": "level"}
show["Changed"] = [f"{r.changed} of {r.changed + r.unchanged}" for r in counts.itertuples()]
show |= {"Unreadable": "unparsed", "Mean change": "change"}
show["95% interval"] = map(interval, counts["low"], counts["high"])
caption = """How many patches changed the likeliest answer, over all layers, and the mean absolute
    change in the answer that the study analyses."""
table("patching", counts, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# A pair is `apart` if its donor's answer differs by a hundredth of the scale, and `follows` if a
# patch at some layer takes it at least halfway there. The last layer does not count, since a patch
# there just copies the donor's next token. Pairs that differ in a fact are the positive control.
# Unless half of some kind follow, a null for identity shows only a blunt instrument.


# %%
def followed(patched):
    read = patched.query("pair != 'self'").dropna(subset="change")
    read = read.assign(offered=read["donor"] - read["before"])
    read["apart"] = read["offered"].abs() >= design.outcome.span / 100
    read["carried"] = ((read["answer"] - read["before"]) / read["offered"]).where(read["apart"])
    read["follows"] = (read["carried"] >= 0.5) & (read["layer"] < patched["layer"].max())
    return read.assign(moved=read["outcome"] == "changed", asked=read["donor"].notna(), pairs=True)


def counted(read):
    marks = ["pairs", "moved", "asked", "apart", "follows"]
    return read.groupby(["pair", "recipient_id"])[marks].any().groupby("pair").sum()


# %%
reach = counted(read := followed(patched))
first = read[read["follows"]].groupby(["pair", "recipient_id"])["layer"].min()
reach["first_layer"] = first.groupby("pair").median()
carries = (2 * reach["follows"] >= reach["apart"]) & (reach["apart"] > 0)

# %%
if carries.any():
    show = {"Donor": reach.index.map(DONORS), "Answer differently": "apart", "Follow": "follows"}
    caption = """Pairs in which a patch before the last layer takes the answer at least halfway to
        the donor’s, and the median layer at which that first happens."""
    table("patch_pairs", reach, caption, show=show | {"From layer": "first_layer"}, digits=1)
    drawn = read.groupby(["pair", "layer"], as_index=False).agg(value=("carried", "median"))
    chart = by_layer(drawn.assign(line=drawn["pair"].map(DONORS)), "Share carried over")
    caption = """How far a patch takes the answer towards the donor’s: the median over the pairs
        that answer differently."""
    figure("patching", chart, caption, alt="A line by layer for each donor.")
else:
    save_table("patch_pairs", reach)
    say("These patches show nothing about identity, since no positive control passed.")

# %%
author("""
    The first study’s patches came before a rationale, at a few layers. They
    {{ claim("show nothing", counted(followed(earlier.patched())).follows.fact == 0) }}, since they
    carried over no stated fact. In the authors' model, another persona's activation moved the
    answer at L0 by {{ published.value("patching_mean_L0") | number(1) }}.
    """)

# %% tags=["main-text"]
author("""
    {{ claim("Patching finds no route that is special to identity", carries.all() and
    reach.first_layer.max() - reach.first_layer.min() <= 1) }}. We copied SmolLM3’s state at the
    last token from one prompt into another, at each of its {{ patched.layer.nunique() }} layers in
    turn (@sec-patching). From about layer {{ reach.first_layer.fact | number(0) }}, that takes the
    answer most of the way to the donor’s. It does so whether the prompts differ in a stated fact,
    which is the positive control, in upbringing, or in the whole persona.
    """)
