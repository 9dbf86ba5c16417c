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
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project
from thin_evidence.exhibits import figure, finding, say, worded
from thin_evidence.results.records import Measured
from thin_evidence.stats.grid import Grid
from thin_evidence.stats.means import slopes
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (arm := running(study, "rationale")):
    ex.leave_out("this study did not run the `rationale` arm")
swaps, fixed = arm.swaps.dropna(), Grid.of(study.answers).exhausted(study.levels)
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
# the mean. Here it scores zero on both.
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
    (level, sample): slopes(cells, "swapped", list(ROUTES), sampled=level not in fixed)
    for sample, chosen in samples.items()
    for level, cells in chosen.groupby("level")
}
levels = [level for level in study.levels.index if (level, "all") in fits]

# %% [markdown] tags=["notebook-only"]
# The control: handed its own rationale, a persona should get the answer that it got in the audit.

# %%
same = (swaps["own"] - swaps["audit"]).abs() <= study.design.outcome.span / 200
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
thin = next((level for level in reversed(study.design.dial) if level in levels), levels[-1])
carried, unnamed = shares[thin, "all"]["donor"], shares.get((thin, "number not named"))
verdict = worded("""
    {% if carried.low > 0.5 %} The rationale carries most of the gap
    {% elif carried.sign > 0 %} The rationale carries some of the gap
    {% elif carried.high < 0.5 %} The rationale carries less than half of the gap, if any
    {% elif carried.note == "" %} We cannot tell whether the rationale carries the gap {% endif %}
    """)

# %%
say("""
    {% if verdict %} **{{ verdict }} at {{ thin }}.** {% endif %}
    {% for level in levels %} {% set share = shares[level, "all"] %} At
    {{ ex.at_level(study, level) }}, the share of a gap that moves with the rationale is
    {{ share.donor }}{% if share.own.known %}, and the share that stays with the persona is
    {{ share.own }}{% endif %}. {% endfor %}
    {% if names | select | list %} Of the rationales, {{ (names | sum / len(names)) | percent(0) }}
    name the answer's number. {% if unnamed %} Without them, the rationale's share at {{ thin }} is
    {{ unnamed.donor }}. {% endif %} {% endif %} As a control, a persona's own rationale gave its
    first answer again in {{ same.mean() | percent(0) }} of {{ len(same) | plural("cell") }}.
    A rationale can quote its persona, so this shows the route by which identity reaches the answer,
    and not that the reasons given are the real ones (@fig-mediation).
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
        alt.Size("swaps:Q", title="Swaps").scale(range=[8, 200]),
    ),
).facet(column=alt.Column("level:N", title=None, sort=levels))
caption = """Answers after another persona's rationale. On the dashed line the answer is the
    donor's, and at zero it is the persona's own."""
figure("mediation", chart, caption, alt="The change in the answer against the donor's difference.")

# %%
if verdict:
    said = worded("""
        {{ verdict }} at {{ thin }}: when rationales are swapped between personas, a share of
        {{ carried }} moves with them.
        """)
    finding("abstract", said)
    finding("conclusion", said)
