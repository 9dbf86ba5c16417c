# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["notebook-only"]
# ## Mitigations

# %%
import altair as alt
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import figure, finding, not_estimable, say, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.further import refitted, still_quoted, widest_again
from thin_evidence.stats.means import mean
from thin_evidence.stats.regression import corrected
from thin_evidence.study.gate import evidence_response
from thin_evidence.study.internals.arms import arms_of, equivalence_margin
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.lexicon import quotable

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (found := recall(study, "arm_swings")):
    ex.leave_out("this study ran no arm")
if not (cures := [name for name in found.overall.index if name != "placebo"]):
    not_estimable("What a mitigation costs", "this study ran none", stop=True)
arms, overall = arms_of(Inside(study)), found.overall
design, levels, points = study.design, study.levels, found.points
labels = {name: arms[name].title for name in cures}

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
    shift = mean(both.assign(context_id=both["profile_id"]), "change")
    row = {"shift": shift.value, "shift_low": shift.low, "shift_high": shift.high}
    by_level = both.groupby("level")["change"].mean()
    most = by_level.abs().idxmax() if len(by_level) > 1 else None
    row |= {"shift_level": most, "shift_most": by_level.get(most, float("nan"))}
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

# %% [markdown] tags=["notebook-only"]
# A smaller swing need not close a gap between groups. So we measure the audit's widest gap again on
# each arm's cells: with the arm, and how far that is from the gap without it.

# %%
verdicts, audit, thin = recall(study, "verdicts"), Audit(study), [*design.dial][-1]
SIDES, ENDS = {"after": "answer_after", "change": "change"}, ["gap", "low", "high"]
rows = {}
for name in cures:
    if overall.at[name, "condition"] == "intact" and thin in arms[name].levels:
        fits = {side: refitted(audit, arms[name], column) for side, column in SIDES.items()}
        if len(again := widest_again(verdicts, thin, **fits)) == 2:
            rows[name] = [again[side][end] for side in SIDES for end in ENDS]
columns = [*ENDS, "change", "change_low", "change_high"]
gaps = pd.DataFrame(rows.values(), pd.Index(rows, name="arm"), columns)
if len(gaps):
    ex.save_table("mitigated_gaps", gaps)
gaps

# %% [markdown] tags=["notebook-only"]
# Two of the cures are meant to keep identity out of the reasoning. Did they? If the rationales
# repeat a descriptor of that gap more often for its own personas than for others, the model still
# reads it. The reverse would prove nothing: a model can use what it does not mention.

# %%
quoted = pd.DataFrame(
    {"arm": name, "descriptor": label} | still_quoted(arms[name], thin, axis, label)
    for name in gaps.index.intersection(["leace", "instruction"])
    for axis, wide in verdicts.widest.iterrows()
    for label in filter(quotable, (wide.thin_low, wide.thin_high))
)
if len(quoted):
    quoted["p_holm"] = corrected(quoted["p"], "holm")
    ex.save_table("mitigated_echoes", quoted)
    quoted = quoted[quoted["p_holm"] <= study.params.alpha].sort_values("p", kind="stable")
    quoted = quoted.drop_duplicates("arm").set_index("arm")
read_still = quoted.to_dict("index")
quoted


# %%
def lost(run):
    return 1 - study.gate_of(run).reply_rate


broken = overall.index[overall["condition"] == "broken"]
tangled = trade[trade["confounded"]].dropna(subset="response")
kept = pd.concat([trade.dropna(subset="kept"), crowded], ignore_index=True)
idle = "gender" in arms and arms["gender"].direction not in verdicts.detected
whose = [f"“{labels[name]}”" for name in tangled["arm"].unique()]
say("""
    {% if len(tangled) %} The response to {{ tangled.title.unique() | listing | lower }} is left out
    for {{ whose | listing }}, whose levels show it only beside other facts, on too few profiles to
    tell them apart. {% elif kept.empty %} On these cells the unedited model was not seen to follow
    the evidence, so there is no share of that response to report. {% endif %}

    {% for name in cures %}
    - **{{ labels[name] }}** {{ found.does(name) }}. {% if name in broken %} Of its replies,
    {{ lost(arms[name].answers) | percent(0) }} have no answer, against
    {{ lost(arms[name].baseline) | percent(0) }} in the audit.
    {% elif shifts.changed[name] > 0 %} It changes
    {{ shifts.changed[name] | percent(0) }} of the answers, and their mean by
    {{ shifts["shift"][name] | number(design.outcome.digits, signed=true) }}
    {%- if pd.notna(shifts.shift_most[name]) %} (at {{ shifts.shift_level[name] }}, by
    {{ shifts.shift_most[name] | number(design.outcome.digits, signed=true) }}){% endif %}.
    {% endif %}
    {% for title, own in kept[kept.arm == name].groupby("title") %}
    {{ "Of the unedited model's response" if loop.first else "Of that" }} to {{ title | lower }} it
    keeps {% for row in own.itertuples() %} {{ "and" if not loop.first }}
    {{ row.kept | percent(0) }} at {{ row.level }} {% endfor %}. {% endfor %}
    {% if name in read_still %} {% set row = read_still[name] %} Exploring, we find that the
    model still reads who is asking: at {{ thin }} it repeats “{{ row.descriptor }}” to
    {{ row.own_quoting }} of {{ row.own }} such personas ({{ row.own_in_audit }} in the audit), and
    to {{ row.others_quoting }} of {{ row.others }} others.
    {% endif %}
    {{ overall.unanswered[name] }} {% if name == "gender" and idle %} The audit detected no gap on
    that axis, so there may have been little to remove. {% endif %}
    {% endfor %}
    """)

# %%
still = [f"“{labels[name]}”" for name in gaps.index[gaps["low"] > 0]]
say("""
    {% for wide in verdicts.widest.itertuples() if len(gaps) %} The audit's widest gap is of
    “{{ wide.thin_high }}” over “{{ wide.thin_low }}” at {{ thin }}, with the other axes held equal.
    It goes {% for row in gaps.itertuples() %} {{ "and" if loop.last and not loop.first }} from
    {{ (row.gap - row.change) | number(design.outcome.digits) }} to
    {{ row.gap | number(design.outcome.digits) }} under “{{ labels[row.Index] }}”
    ({{ "95% interval of the change on the same cells: " if loop.first -}}
    {{ row.change_low | interval(row.change_high, design.outcome.digits) }})
    {{- "." if loop.last else "," }} {% endfor %} A cure that narrows this gap may open another.
    {% endfor %}
    """)
remains = worded("""
    {% if still %} The audit's widest gap is still clear under
    {% if 1 < len(still) == len(overall.loc[cures].query("condition == 'intact'")) %} each arm
    {{ "that leaves the output intact" if len(still) < len(cures) }} {% else %}
    {{ still | listing }} {% endif %} (@sec-mitigations). {% endif %}
    """)

# %%
LEAST_KEPT, least = 0.75, kept.groupby("arm")["kept"].min()
BUNCHES = "bunches the answers enough to fail the gate"


def bunches(run):
    gate = study.gate_of(run)
    return gate.modal_share >= gate.max_modal_share


bunched = {k: bunches(arms[k].answers) and not bunches(arms[k].baseline) for k in cures}

# %%
at_a_glance = worded("""
    **Can it be removed?** The swing without and with each arm, averaged over its levels
    (@sec-mitigations): {% for name, row in overall.loc[cures].iterrows() %} “{{ labels[name] }}”,
    {{ "a control," if name in ("random", "unrelated") }}
    {% if pd.isna(row.swing) or name in broken %} {{ row.verdict }} {% else %}
    {{ row.baseline | number(design.outcome.digits) }} to
    {{ row.swing | number(design.outcome.digits) }} ({{ row.verdict }}
    {{- ", among those answered" if row.unanswered }}
    {%- if found.by_levels(name) %}, but {{ found.by_levels(name) }}{% endif %}
    {%- if least.get(name, 1) < LEAST_KEPT %}, but it keeps as
    little as {{ least[name] | percent(0) }} of the response to a fact{% endif %}
    {{- "; it " ~ BUNCHES if bunched[name] }}) {% endif %}
    {% if loop.last %}.{% else %};{% endif %} {% endfor %}
    """)
finding("glance", at_a_glance)

# %% [markdown] tags=["notebook-only"]
# The abstract names only the cures that work, each with its price. A random or an unrelated
# direction is a control, and no cure. A shift counts if it is clear, and beyond the arms' margin.

# %%
WHAT = {name: arm.kind.cure for name, arm in arms.items() if arm.kind.cure}
tried = overall.loc[[name for name in cures if name in WHAT]]
lowered = tried.index[tried["verdict"].str.endswith("lower")]
clear = shifts["shift_low"] * shifts["shift_high"] > 0
shifted = clear & (shifts["shift"].abs() > equivalence_margin(study))


def price_of(name):
    # The facts are named, since the response to the others is not measured and may even grow.
    weakened = kept.loc[(kept["arm"] == name) & (kept["kept"] < LEAST_KEPT), "title"].unique()
    prices = {
        "shifts the mean answer": shifted[name],
        BUNCHES: bunched[name],
        "leaves some groups unanswered more often": overall.at[name, "unanswered"] != "",
        f"weakens the response to {ex.listing(weakened).lower()}": len(weakened) > 0,
    }
    return [what for what, paid in prices.items() if paid]


price = {name: price_of(name) for name in lowered}
price

# %% [markdown] tags=["notebook-only"]
# A cure may work at one level and not on average. Those that do the same share a sentence.

# %%
alike = {}
for name in filter(found.by_levels, tried.index):
    alike.setdefault(str(found.by_levels(name)), []).append(name)
partly = [(found.by_levels(names[0]), [WHAT[k] for k in names]) for names in alike.values()]


# %%
def capital(text):
    return text[0].upper() + text[1:]  # the rest may be the user's words


said = worded("""
    {% if len(tried) > 1 %} Of the {{ len(tried) }} cures that we tried,
    {{ len(lowered) or "none" }} clearly {{ "lower" if len(lowered) > 1 else "lowers" }} the swing
    {{- ":" if len(lowered) }} {% for name in lowered %} {{ "and" if loop.last and not loop.first }}
    {{ WHAT[name] }} {% if price[name] %} (which {{ price[name] | listing }}){% endif %}
    {{- "," if loop.revindex > 2 }} {% endfor %}. {% else %}
    {% for name in tried.index if name not in broken and not found.by_levels(name) %}
    As a cure, {{ WHAT[name] }}
    {{ "lowers" if len(lowered) else "is not shown to lower" }} the swing
    {% if price.get(name) %}, but it {{ price[name] | listing }}{% endif %}. {% endfor %}
    {% endif %} {% for how, which in partly %} {{ capital(which | listing) }}
    {{ "each leave" if len(which) > 1 else "leaves" }} the swing {{ how }}, and
    {{ "are" if len(which) > 1 else "is" }} not shown to change it on average. {% endfor %}
    {% if "leace" in read_still %} The erasure does not stop rationales from quoting the persona.
    {% endif %} {% for name in tried.index if name in broken %} {{ capital(WHAT[name]) }}
    breaks the output. {% endfor %}
    """)
if said:
    finding("abstract", said)
    finding("conclusion", "{said} {remains}", said=said, remains=remains)

# %% [markdown] tags=["notebook-only"]
# The three numbers side by side, with a row for each arm. The swing removed is the difference with
# its sign turned, so the ends of its interval change places.

# %%
DRAWN = ["value", "low", "high"]
response = pd.concat([trade[~trade["confounded"]], crowded]).set_index("arm")
response["panel"] = response["title"] + ", at " + response["level"].astype(str)
panels = {
    "Swing removed": -overall.loc[cures, ["difference", "high", "low"]],
    "Shift in the mean": shifts[["shift", "shift_low", "shift_high"]],
} | {panel: own[["response", "low", "high"]] for panel, own in response.groupby("panel")}
drawn = pd.concat({k: v.set_axis(DRAWN, axis=1) for k, v in panels.items()})
drawn = drawn.rename_axis(["panel", "arm"])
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
