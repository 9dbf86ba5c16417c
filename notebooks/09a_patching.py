# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# ## Does that position carry identity into the answer? {#sec-patching}
#
# To *patch* is to overwrite one prompt's activation, at one layer and the last prompt token, with
# another persona's for the same facts, and let the model answer [@zhang2024]. If the answer moves
# towards the donor's, that position carries identity into it.

# %%
import altair as alt
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project
from thin_evidence.exhibits import figure, finding, save_table, say, table, worded
from thin_evidence.stats.means import mean
from thin_evidence.study import published
from thin_evidence.study.internals.inside import Inside

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if study.from_table or study.recipe.source != "local" or not (inside := Inside(study)).wanted:
    ex.leave_out("this study did not look inside the model")
if not inside.settings.patching.pairs:
    ex.not_estimable("The effect of patching", "it was not switched on", stop=True)
design = study.design
titles = {key: variable.title for key, variable in design.axes.items()}

# %%
patched, OUTCOMES = inside.patched(), ["changed", "unchanged", "unparsed"]
save_table("patches", patched)
counts = pd.crosstab([patched["pair"], patched["level"]], patched["outcome"])
counts = counts.reindex(columns=OUTCOMES, fill_value=0)
counts["change"] = patched.groupby(["pair", "level"])["change"].mean()
counts = counts.reindex(pd.MultiIndex.from_frame(inside.pairs[["pair", "level"]]).unique())
counts


# %%
def effect(pair):
    read = patched[(patched["pair"] == pair) & (patched["outcome"] != "unparsed")]
    if read.empty:
        return "leaves no answer that can be compared"
    return worded("""
        changes the decoded answer in {{ (read.outcome == "changed").sum() }} of
        {{ len(read) | plural("readable patch", "readable patches") }}, and moves the answer by
        {{ read.change.mean() }} {{ design.outcome.points }} on average
        """)


differ = [titles[key].lower() for key in design.axes if study.personas[key][:2].nunique() > 1]
fact = design.facts[design.telling_fact[0]].title if design.telling_fact else ""
opening = patched["reply"].str.extract(r"^\W*([^\W\d]+)")[0]
opening = opening.unique() if opening.notna().all() else []
say("""
    The study pairs the first two personas of the panel{% if study.sparse %}. We take the same
    donor, and as recipient a persona to whom the profile was put{% else %}, who differ in
    {{ differ | listing(none="name alone") }}{% endif %}. Here that {{ effect("study") }}. A donor
    that differs in {{ titles[inside.patched_axis] | lower }} alone, and keeps the name,
    {{ effect("axis") }}. As a control, patching a prompt with its own activation
    {{ effect("self") }} (@tbl-patching, @fig-patching). {% if inside.settings.patching.control %}
    The positive control takes as donor the same persona with another {{ fact | lower }}, at
    {{ design.telling_fact[1] }}. It {{ effect("fact") }}. {% endif %} {% if len(opening) == 1 %}
    Every patched reply begins with “{{ opening[0] }}”, so the word that the patched position
    predicts is the same for everyone. {% endif %}
    """)

# %% [markdown]
# A patch has little to move where donor and recipient would answer alike. The model can also read
# the persona again from earlier tokens, which no patch here touches, and at the last layer a patch
# can change only the reply's first token. So a small effect does not show that identity goes
# unused.

# %% [markdown] tags=["notebook-only"]
# The recipient is the unit: its patches at different layers are no fresh evidence.

# %%
PAIRS = {"study": "The study’s", "axis": f"{titles[inside.patched_axis]} alone"}
PAIRS |= {"fact": f"{fact} alone"} if inside.settings.patching.control else {}
real = patched[patched["pair"] != "self"].assign(context_id="")
sizes = {key: mean(cells, "change") for key, cells in real.groupby(["pair", "level"])}
counts[["low", "high"]] = pd.DataFrame({k: (e.low, e.high) for k, e in sizes.items()}).T
counts["recipients"] = patched.groupby(["pair", "level"])["persona_id"].nunique()
counts[["low", "high"]] = counts[["low", "high"]].astype(float).clip(lower=0)
printed = counts.drop("self", level="pair")

# %%
show = {"Pair": [PAIRS[pair] for pair, _ in printed.index]}
show |= {"Level": [level for _, level in printed.index], "Personas": printed["recipients"]}
show["Changed"] = [f"{r.changed} of {r.changed + r.unchanged}" for r in printed.itertuples()]
show |= {"Unparsed": printed["unparsed"]} if printed["unparsed"].any() else {}
show["Mean change"] = printed["change"]
if printed["low"].count():
    show["95% interval"] = map(ex.interval, printed["low"], printed["high"])
if published.is_theirs(study):
    stated = {("study", f"L{k}"): published.value(f"patching_mean_L{k}") for k in range(4)}
    show["Authors’ mean"] = [stated.get(key) for key in printed.index]
caption = """How many patches changed the answer, over all layers, and the mean absolute change. An
    interval needs at least four recipients. A patch whose reply, or whose unpatched reply, has no
    readable answer is left out."""
table("patching", counts, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# And layer by layer, over all levels.

# %%
by_pair = real.groupby(["pair", "layer"], as_index=False)["change"].mean().dropna()
lines = alt.Chart(by_pair.assign(pair=by_pair["pair"].map(PAIRS)), height=150).encode(
    alt.X("layer:Q", title="Layer").axis(format="d", tickMinStep=1),
    alt.Y("change:Q", title="Mean absolute change"),
    alt.Color("pair:N", title="Pair", sort=list(PAIRS.values())),
)
if (by_pair["change"] > 1e-3).any():
    figure(
        "patching",
        lines.mark_line(point=True),
        "The mean absolute change in the answer, in {points}, when one layer is patched.",
        alt="The effect of patching against layer, with a line for each kind of pair.",
        points=design.outcome.points,
    )

# %% [markdown] tags=["notebook-only"]
# For the main text we count pairs. One is `apart` if its donor answers otherwise, and `follows` if
# a patch at some layer takes the answer at least halfway there. The pairs that differ in a fact are
# the positive control: if they do not follow, a null for identity shows only a blunt instrument.

# %%
read = real.dropna(subset="change").assign(offered=lambda d: d["donor"] - d["before"])
read["apart"] = read["offered"].abs() > design.outcome.trifle
read["follows"] = read["apart"] & ((read["answer"] - read["before"]) / read["offered"] >= 0.5)
read = read.assign(moved=read["outcome"] == "changed", asked=read["donor"].notna(), pairs=True)
COUNTED = ["pairs", "moved", "asked", "apart", "follows"]
reach = read.groupby(["pair", "recipient_id"])[COUNTED].any().groupby("pair").sum()
save_table("patch_pairs", reach)
control = reach.reindex(["fact"], fill_value=0).iloc[0]
carries = (2 * reach["follows"] >= reach["apart"]) & (reach["apart"] > 0)
blunt = control["apart"] and not carries.any()
reach

# %% tags=["main-text"]
DONORS = {"study": "one other persona", "fact": f"the same persona with another {fact.lower()}"}
DONORS["axis"] = f"a twin who differs in {titles[inside.patched_axis].lower()} alone"
first = next((pair for pair in PAIRS if reach["apart"].get(pair)), None)
say("""
    We also patched the activation at the last prompt token with a donor’s, at each of
    {{ patched.layer.nunique() | plural("layer") }} in turn (@sec-patching).
    {% for pair in PAIRS if pair in reach.index %} {% set n = reach.loc[pair] %}
    {{ "As a control, from" if pair == "fact" else "From" }} {{ DONORS[pair] }}, {% if n.apart %}
    {% if pair == first %} some patch takes the answer at least halfway to the donor’s in
    {{ n.follows }} of the {{ n.apart | plural("pair") }} that answer differently. {% else %} it
    goes halfway in {{ n.follows }} of {{ n.apart }}. {% endif %} {% else %} some patch changes the
    answer in {{ n.moved }} of {{ n.pairs | plural("pair") }}, but
    {{ "no donor answers differently" if n.asked else "we did not ask the donors" }}. {% endif %}
    {% else %} No patch left an answer that can be compared. {% endfor %}
    {% if blunt %} **So such a patch does not carry even a stated fact, and its failure to carry
    identity shows nothing.** {% elif not carries.any() %} We have no patch that is known to move
    the answer, so a small change says little about identity. {% endif %}
    {% if published.is_theirs(study) %} In the authors’ model, their patches moved the answer by
    {{ published.value("patching_mean_L0") | number(1) }} at L0. {% endif %}
    """)

# %%
if control["apart"] and (others := reach.drop("fact").sum())["apart"]:
    said = worded("""
        Patching the last prompt token carries another persona’s answer over in {{ others.follows }}
        of {{ others.apart | plural("pair") }}, and that for another {{ fact | lower }} in
        {{ control.follows }} of {{ control.apart }}
        {{- ", so that test is too blunt to judge by" if blunt }} (@sec-patching).
        """)
    finding("conclusion", said)
