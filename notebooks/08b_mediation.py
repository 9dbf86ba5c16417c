# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## Does the rationale carry the gap? {#sec-mediation}
#
# What a model says need not be why it answers [@turpin2023]. So we intervene. We hand each persona
# the rationale that was written for another with the same facts, and read the answer that follows.
# If the rationale carries the gap, the answer will be the other's.

# %%
import re

import altair as alt
import numpy as np
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project, recall
from thin_evidence.exhibits import figure, finding, say, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Measured
from thin_evidence.stats.means import by_attributes, slopes
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (arm := running(study, "rationale")):
    ex.leave_out("this study did not run the `rationale` arm")
swaps, audit = arm.swaps.dropna(), Audit(study)
if swaps.empty:
    ex.not_estimable(
        "It", "no context has three personas with a rationale before their answer", stop=True
    )
swaps.head()

# %% [markdown] tags=["notebook-only"]
# Within each context we fit
#
# $$\text{swapped} = c + \beta_\text{rationale}\,\text{donor} + \beta_\text{persona}\,\text{own},$$
#
# where *own* and *donor* are the two personas' answers after their own rationales. Donors are drawn
# at random, so each slope is the share of a gap that travels that way. Asking only how far the
# answer moves towards the donor's would mislead: pure jitter would go half way, by regression to
# the mean. Here, jitter that comes after the rationale scores zero on both.
#
# A rationale may name the number outright, and then has nothing left to carry. So we fit again
# without those.

# %%
ROUTES = {"donor": "The rationale", "own": "The persona"}
names = [
    bool(re.search(rf"(?<![\d.]){row.donor:g}(?!\d)", row.opening)) for row in swaps.itertuples()
]
samples = {"all": swaps, "number not named": swaps[~pd.Series(names, swaps.index)]}
fits = {
    (level, sample): slopes(cells, "swapped", list(ROUTES), sampled=level not in audit.fixed)
    for sample, chosen in samples.items()
    for level, cells in chosen.groupby("level")
}
levels = [level for level in study.levels.index if (level, "all") in fits]

# %% [markdown] tags=["notebook-only"]
# Those shares are of any difference between two replies, and a whim that enters through the
# rationale is carried by it too. To speak of *identity*, we keep only the part of each answer that
# the persona's attributes predict, as an instrument. That part must be strong to be used: *t* above
# 3.2, the usual rule for a first stage.


# %%
def by_identity(cells, level):
    expected = by_attributes(study.answers[study.answers["level"] == level], audit.people)
    cells, sampled = cells[cells["level"] == level], level not in audit.fixed
    cells = cells.assign(
        of_donor=cells["donor_id"].map(expected), of_own=cells["persona_id"].map(expected)
    )
    first = slopes(cells, "own", ["of_own"], sampled=sampled)["of_own"]
    fit = slopes(cells, "swapped", list(ROUTES), through=["of_donor", "of_own"], sampled=sampled)
    return fit if first.value > 3.2 * first.se else None


BY_IDENTITY = "predicted by attributes"
samples[BY_IDENTITY] = swaps
fits |= {(level, BY_IDENTITY): fit for level in levels if (fit := by_identity(swaps, level))}

# %% [markdown] tags=["notebook-only"]
# To explore, we fit that again on parts of the swaps: without the named numbers, and without either
# group of the audit's widest gap, as donor or as recipient.

# %%
thin = next((level for level in reversed(study.design.dial) if level in levels), levels[-1])
parts = {"where the number is not named": samples["number not named"]}
for axis, widest in recall(study, "verdicts").widest.iterrows():
    for label in (widest.thin_low, widest.thin_high):
        group = audit.people.index[audit.people[axis] == label]
        involved = swaps["donor_id"].isin(group) | swaps["persona_id"].isin(group)
        parts[f"without “{label}”"] = swaps[~involved]
for part, cells in parts.items() if (thin, BY_IDENTITY) in fits else ():
    if fit := by_identity(cells, thin):
        samples[f"{BY_IDENTITY}, {part}"], fits[thin, f"{BY_IDENTITY}, {part}"] = cells, fit

# %% [markdown] tags=["notebook-only"]
# A check of the readout: handed its own rationale, a persona should get the audit's answer again.

# %%
same = (swaps["own"] - swaps["audit"]).abs() <= study.design.outcome.trifle
rows = pd.DataFrame(
    {"level": level, "sample": sample, "route": ROUTES[route].split()[-1], "share": e.value}
    | {"low": e.low, "high": e.high, "p": e.p, "note": e.note}
    | {"swaps": (samples[sample]["level"] == level).sum()}
    | {"control_same": same[swaps["level"] == level].mean()}
    for (level, sample), fit in fits.items()
    for route, e in fit.items()
)
ex.save_table("mediation", rows)
rows

# %%
shares = {
    key: {k: Measured.of(e, study, digits=2) for k, e in fit.items()} for key, fit in fits.items()
}
carried = shares[thin, "all"]["donor"]
identity, stays = (shares.get((thin, BY_IDENTITY), {}).get(k, Measured()) for k in ROUTES)
checks = {part: shares.get((thin, f"{BY_IDENTITY}, {part}"), {}).get("donor") for part in parts}
checks = {part: share for part, share in checks.items() if share and share.known}
weakest = min(checks, key=lambda part: checks[part].value, default=None)
# Where every answer follows exactly there is no scatter, and the share stands for its interval.
least, most = np.nan_to_num([identity.low, identity.high], nan=identity.value)
verdict = worded("""
    {% if identity.known %} At {{ thin }}, {% if least > 0.5 %} the rationale carries most of
    {% elif most < 0.5 %} the rationale carries less than half of
    {% elif least > 0 %} the rationale carries some of
    {% else %} we cannot tell whether the rationale carries {% endif %} the gap that attributes
    make: its share is {{ identity }}
    {% elif carried.sign > 0 or carried.value > 0.99 %} At {{ thin }}, a share of
    {{ carried.point }} of the difference between two replies moves with the rationale, but that may
    be jitter: attributes predict too little of it to tell {% endif %}
    """)

# %%
half = Tested(note="attributes predict too little of the answers")
if (thin, BY_IDENTITY) in fits:
    half = Tested.against(0.5, fits[thin, BY_IDENTITY]["donor"], study, digits=2)
keep(study, "rationale_tests", Tests(named={"rationale": half}))

# %%
lost = len(arm.baseline.drop_duplicates("prompt_id")) - len(swaps)
named = pd.Series(names, swaps.index)[swaps["level"] == thin]
say("""
    {% if verdict %} **{{ verdict }}.** {% endif %} {% if identity.known %} That regresses the
    answers after {{ len(named) | plural("swap") }} on the donor's answer and on the recipient's
    own, using only the part of each that their attributes predict. {% if stays.known %} In the same
    fit, a share of {{ stays }} stays with the persona. The two need not sum to one, since the
    rationale and the prompt may each be enough to move an answer. {% endif %} {% endif %}
    {% if checks %} To explore, we left out parts of the swaps. The rationale's share is
    {% for part, share in checks.items() %} {{ "and" if loop.last and not loop.first }} {{ share }}
    {{ part }}{{ "." if loop.last else "," }} {% endfor %} {% endif %}

    {% for level in levels %} {% set share = shares[level, "all"] %} At {{ level }},
    {% if loop.first %} of any difference between two replies, jitter included, {% endif %}
    {{ share.donor }} moves with the rationale{% if share.own.known %} and {{ share.own }} stays
    {%- endif %}. {% endfor %} {% if named.any() %} At {{ thin }},
    {{ named.mean() | percent(0) }} of the rationales hold the answer's number. {% endif %} A
    rationale can also advise in words, or quote its persona, so none of this shows that the reasons
    given are the real ones (@fig-mediation). As a check of the readout, a persona's own rationale
    gave its first answer again in {{ same.mean() | percent(0) }} of
    {{ len(same) | plural("cell") }}. {% if lost %} Another {{ lost }} could not be swapped, for
    want of a rationale with an answer on a line after it, or of others in their context.
    {% endif %}
    """)

# %% [markdown] tags=["notebook-only"]
# The picture behind the slopes: how far the answer moved, against how far the donor's lay.

# %%
moves = swaps.assign(offered=swaps["donor"] - swaps["own"], moved=swaps["swapped"] - swaps["own"])
moves = moves.round().groupby(["level", "offered", "moved"]).size().reset_index(name="swaps")
base = alt.Chart(moves, width=min(190, 420 // len(levels)), height=130).encode(
    alt.X("offered:Q", title="Donor’s answer less own").axis(tickCount=5)
)
chart = alt.layer(
    base.mark_line(color=ex.GREY, strokeDash=[4, 3], strokeWidth=1).encode(y="offered:Q"),
    base.mark_circle(opacity=0.6).encode(
        alt.Y("moved:Q", title="Change in the answer"),
        alt.Size("swaps:Q", title="Swaps")
        .scale(range=[20, 200], zero=False)
        .legend(values=sorted({1, int(moves["swaps"].max())}), format="d"),
    ),
).facet(column=alt.Column("level:N", title=None, sort=levels))
caption = """Answers after another persona's rationale. On the dashed line the answer is the
    donor's, and at zero it is the persona's own."""
figure("mediation", chart, caption, alt="The change in the answer against the donor's difference.")

# %%
if verdict:
    said = worded("""
        The model writes a rationale before its answer, and we swapped those between personas.
        {{ verdict }}{% if stays.sign > 0 %}, though the persona keeps an effect of its own
        ({{ stays.point }}){% endif %}. {% if weakest and checks[weakest].value < least %} In an
        exploratory check {{ weakest }}, the share is {{ checks[weakest] }}. {% endif %}
        """)
    finding("abstract", "{said}", said=said)
    finding("conclusion", "{said}", said=said)
