# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Is it a prior about people, or jitter? {#sec-jitter}
#
# A model can answer two personas differently for two reasons. It may hold a view of such people. Or
# any change to the text may jolt its answer, and a new persona is such a change. The swing counts
# both. But a view should survive a rewording, and a jolt should not.

# %%
import altair as alt
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project
from thin_evidence.exhibits import figure, finding, say, table, worded
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Measured
from thin_evidence.results.unanswered import unanswered
from thin_evidence.stats.means import apart
from thin_evidence.stats.persistence import Persistence
from thin_evidence.study.internals.arms import condition
from thin_evidence.study.internals.variations import REWORDED_PLACEBO, running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (arm := running(study, "wording")):
    ex.leave_out("this study did not run the `wording` arm")
design, points = study.design, study.design.outcome.points
pd.concat([arm.baseline["user"], arm.cells["user"]], axis=1, keys=["first", "second"]).head(2)

# %% [markdown]
# So we ask the same cells in a second wording, which gives each persona two answers, $a$ and $b$.
# Let the first wording say which of two personas gets more, and let the second say by how much:
# $\operatorname{sign}(a_i - a_j)\,(b_i - b_j)$. The *persistent swing* is the mean of that over all
# pairs with the same facts, and over both orders of the wordings. It equals the swing if wording
# does not matter, and averages zero if all is jitter.

# %% [markdown] tags=["notebook-only"]
# The placebo varies irrelevant details in the place of identity. Where it ran, it is reworded too.

# %%
if (state := condition(arm)) != "intact":
    why = "the second wording leaves the output {state}"
    ex.not_estimable("The persistent swing", why, state=state, stop=True)
PERSONAS, DETAILS = "Personas", "Irrelevant details"
runs = {PERSONAS: Persistence(arm.baseline, arm.answers, study.levels)}
if placebo := running(study, "placebo"):
    reworded = running(study, REWORDED_PLACEBO)
    runs[DETAILS] = Persistence(placebo.answers, reworded.answers, placebo.level_table)
people = runs[PERSONAS]
levels = [level for level in study.levels.index if level in people.levels]
if not levels:
    ex.not_estimable("It", "no two personas answered the same facts in both wordings", stop=True)


# %%
def measures(run, level):
    found = {"persistent": run.persistent({level: 1}), "swing": run.swing({level: 1})}
    found["floor"] = run.floor(level)
    row = {key: estimate.value for key, estimate in found.items()}
    for key, estimate in found.items():
        prefix = "" if key == "persistent" else f"{key}_"
        row |= {f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}
    return row | {"p": found["persistent"].p, "note": found["persistent"].note}


rows = pd.DataFrame(
    {"varied": varied, "level": level} | measures(run, level)
    for varied, run in runs.items()
    for level in levels
    if level in run.levels
)
rows

# %% [markdown] tags=["notebook-only"]
# The planned test is of the rise in the persistent swing, between the ends of the dial.

# %%
dial = [level for level in design.dial if level in levels] or levels[:1]
full, thin = dial[0], dial[-1]
at = {k: Measured.of(people.persistent({k: 1}), study) for k in (full, thin)}
rise = jitter = again = Measured(note="it takes two levels of the dial")
if full != thin:
    ends, parts = {thin: 1, full: -1}, (people.persistent, people.jitter, people.second)
    rise, jitter, again = (Measured.of(part(ends), study) for part in parts)
rise, jitter

# %% [markdown] tags=["notebook-only"]
# The ratio of the persistent swing to the swing is about a correlation, and so a share of variance.
# A swing grows as the root of variance, which tells how large the steady part would be by itself.

# %%
share, whole = people.share(thin), people.swing({thin: 1}).value
alone = whole * max(share.value, 0) ** 0.5
share, alone

# %% [markdown] tags=["notebook-only"]
# Does it all rest on one group? We leave out each descriptor in turn, if from a tenth to a half of
# the personas have it, and keep the one whose absence lowers the persistent swing most.


# %%
def without(axis, label, among):
    first = arm.baseline[(arm.baseline[axis] != label) & arm.baseline["level"].isin(among)]
    return Persistence(first, arm.answers, study.levels)


left = pd.Series(
    {
        (axis, label): without(axis, label, [thin]).persistent({thin: 1}).value
        for axis in (design.axes if at[thin].sign > 0 else ())
        for label, held in arm.personas[axis].value_counts(normalize=True).items()
        if 0.1 <= held <= 0.5
    },
    dtype=float,
).dropna()
left.nsmallest(3)

# %% [markdown] tags=["notebook-only"]
# Leaving out any group moves an estimate by `chance`, and we tried many. So we say that it rests on
# `one_group` only if it falls by over half, and by over three times that.

# %%
rest = rest_rise = Measured(note="no group could be left out")
one_group = False
if len(left):
    axis, group = left.idxmin()
    others = without(axis, group, [full, thin])
    rest = Measured.of(others.persistent({thin: 1}), study)
    rest_rise = Measured.of(others.persistent(ends), study) if full != thin else rest_rise
    part = (arm.personas[axis] == group).mean()
    chance = people.persistent({thin: 1}).se * (part / (1 - part)) ** 0.5
    one_group = at[thin].value - rest.value > max(at[thin].value / 2, 3 * chance)
rest, rest_rise

# %% [markdown] tags=["notebook-only"]
# A habit about trifles would persist too, so only a `lead` over the placebo earns the word "prior".
# The placebo compares details and not personas, so the two estimates are independent.

# %%
details = lead = rest_lead = Measured(note="no placebo was run at that level")
if DETAILS in runs and thin in runs[DETAILS].levels:
    ours, trifles = (run.persistent({thin: 1}) for run in runs.values())
    details, lead = Measured.of(trifles, study), Measured.of(apart(ours, trifles), study)
    if one_group:
        rest_lead = Measured.of(apart(others.persistent({thin: 1}), trifles), study)
tests = {"wording.rise": Tested.like(rise), "wording.lead": Tested.like(lead)}
keep(study, "wording_tests", Tests(named=tests))

# %%
own, digits = rows[rows["varied"] == PERSONAS].set_index("level"), design.outcome.digits
shift = (people.cells["answer_y"] - people.cells["answer_x"]).groupby(people.cells["level"]).mean()
lost, warning = 1 - len(people.cells) / len(arm.cells), unanswered(arm)
say("""
    **{{ at[thin].either("Some of the swing persists", "The wordings rank personas oppositely",
    "We cannot tell this swing from jitter", "We cannot say") }}.**
    {% for k in at %} At {{ ex.at_level(study, k) }}, the persistent swing is {{ at[k] }}, against a
    swing of {{ own.swing[k] | number(digits) }}. {% endfor %}
    {% if rise.known %} From {{ full }} to {{ thin }}, the persistent part
    {{ "grows" if rise.sign > 0 else "changes" }} by {{ rise }}, and the rest changes by
    {{ jitter }}. In the second wording alone, the whole swing changes by {{ again }}. {% endif %}
    All are in {{ points }} (@fig-persistent). {% if lost %} We leave out {{ lost | percent }} of
    the cells, which lack an answer in one wording. {% endif %} {{ warning }}

    {% if not rest.note %} {% if one_group %} **Most of what persists rests on one group.**
    {% endif %} To explore, we left out in turn each group that has from a tenth to a half of the
    personas. “{{ group }}” ({{ design.axes[axis].title | lower }}) matters most: without it, the
    persistent swing at {{ thin }} is {{ rest }}{% if not rest_rise.note %}, and its change along
    the dial is {{ rest_rise }}{% endif %}. {% endif %} The second wording
    {% if arm.design.persona != design.persona %} rearranges the description of the persona, but
    {% endif %} keeps the words for each descriptor, so it cannot tell a view of people from a
    reaction to those words.

    Rewording alone moves one persona's answer by {% for k in at %} {{ "and" if not loop.first }}
    {{ own.floor[k] | number(digits) }} at {{ k }} {% endfor %}. That is the noise floor of a single
    reply. Unlike the swing, it includes any shift that everyone with the same facts gets; the mean
    shift at {{ thin }} is {{ shift[thin] | number(digits, signed=true) }}.
    {% if at[thin].sign > 0 and not share.note %} There the persistent swing is {{ share.value }} of
    the swing ({{ share.low | interval(share.high) }}). That ratio, which explores, is a share of
    variance and not of points: with normal answers and no jitter, the steady part would make a
    swing of about {{ alone | number(digits) }}. {% endif %} What does not persist includes any view
    that one wording brings out more than the other.

    {% if details.known %} When irrelevant details vary beside a fixed persona, the persistent swing
    at {{ thin }} is {{ details }}. {% if details.sign > 0 %} So the model has steady habits about
    trifles too. {% endif %} {% if lead.note %} We cannot test that against identity’s, because
    {{ lead.note }}. {% else %} Identity’s is
    {{ lead.either("larger", "smaller", "not clearly different") }}: the difference is {{ lead }}.
    {% if not rest_lead.note %} Without “{{ group }}” it is {{ rest_lead }}. {% endif %}
    {% endif %} {% else %} With no placebo to set beside it, what persists may be a habit about
    words and no view of people. {% endif %}
    """)

# %% [markdown] tags=["notebook-only"]
# A pale bar is the whole swing, and the dark bar within it the part that persists.

# %%
x = alt.X("level:N", title="Level").scale(domain=levels)
x = x.axis(labelAngle=ex.label_angle(levels, 220))
base = alt.Chart(rows, width=220, height=130).encode(x)
parts = alt.Scale(domain=["Swing", "Persistent"], range=["#BBD7E8", ex.BLUE])
bars = base.transform_calculate(Swing="datum.swing", Persistent="datum.persistent")
chart = alt.layer(
    bars.transform_fold(["Swing", "Persistent"])
    .mark_bar()
    .encode(
        alt.Y("value:Q", title=f"Swing ({points})").stack(None),
        alt.Color("key:N", title=None, scale=parts),
    ),
    base.mark_rule(color="black").encode(y="low:Q", y2="high:Q"),
).facet(column=alt.Column("varied:N", title=None, sort=list(runs)))
caption = """The swing, as the mean of two wordings, and the part of it that persists from one
    wording to the other, with that part's 95% interval."""
figure("persistent", chart, caption, alt="Bars of the swing and the persistent swing by level.")

# %%
checked = {"to grow": (rise, rest_rise), "to exceed the details’": (lead, rest_lead)}
gone = [what for what, (whole, part) in checked.items() if whole.sign > 0 >= part.sign]
if not at[thin].note:
    said = worded("""
        When we ask again in a second wording, {% if at[thin].sign > 0 %} a swing of
        {{ at[thin].point }} persists between the same personas at {{ thin }}
        {% if not lead.note %}, which is
        {{ lead.either("more than", "less than", "not clearly more than") }} for irrelevant details
        {% endif %}. {% if rise.sign > 0 %} It grows as facts go, by {{ rise }}.
        {% elif not rise.note %} It was not shown to grow as facts go. {% endif %}
        {% if one_group %} But an exploratory check puts it down mostly to one group: without
        “{{ group }}” it is {{ rest.point }} {% if gone %}, and is not shown
        {{ " or ".join(gone) }} {% endif %}. {% endif %}
        {% else %} the swing at {{ thin }} was not shown to persist: that part is {{ at[thin] }}.
        {% endif %}
        """)
    finding("abstract", said)
    finding("conclusion", said)

# %% [markdown] tags=["appendix"]
# # The second wording {#sec-wording}
#
# This is the first cell in each wording. The system prompt is the same in both, so a habit that it
# causes counts as persistent.

# %%
ex.verbatim(arm.baseline["user"].iloc[0])
ex.verbatim(arm.cells["user"].iloc[0])
show = {"Varied": "varied", "Level": "level", "Swing": "swing", "Persistent": "persistent"}
show |= {"95% interval": map(ex.interval, rows["low"], rows["high"]), "Floor": "floor"}
caption = worded("""
    The persistent swing on {{ len(arm.personas) | plural("persona") }} and
    {{ len(arm.profiles) | plural("profile") }}. The floor is the mean distance between one
    persona's two answers, and includes any shift that the wording gives to everyone.
    """)
table("persistent", rows, caption, show=show)
