# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## Does it take a rationale at all? {#sec-answer-first}
#
# We also read the answer before the model has written a word. If the swing comes from a story that
# the model tells itself, it should then be smaller.

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project, recall
from thin_evidence.exhibits import finding, say, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.further import widest_again
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Measured
from thin_evidence.stats.grid import CELL, Grid
from thin_evidence.stats.jackknife import Curve, paired_difference
from thin_evidence.stats.regression import corrected
from thin_evidence.study.internals.arms import condition, equivalence_margin
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (arm := running(study, "answer_first")):
    ex.leave_out("this study did not run the `answer_first` arm")
if (state := condition(arm)) != "intact":
    ex.not_estimable("That", "it leaves the output {state}", state=state, stop=True)
full, *_, thin = study.design.dial

# %% [markdown] tags=["notebook-only"]
# The secondary tests are one family, under Holm's correction: each side condition against the
# thinnest level, the rise with the answer first, and that arm's paired difference from the audit.

# %%
grid, swings = Grid.of(arm.answers), recall(study, "swings")
curve = Curve(grid, grid.exhausted(study.levels))
rise = curve.difference(thin, full)
rules = {"margin": equivalence_margin(study), "levels": study.levels, "overall": "all levels"}
paired = paired_difference(arm.baseline, arm.answers, **rules).iloc[-1]
change = Tested.of_arm(paired, study)
sides = {f"{thin} minus {k}": swings.change(thin, k) for k in study.design.side_conditions}
family = sides | {
    "rise, answer first": Measured.of(rise, study),
    "answer first minus audit": change,
}

# %%
rows = pd.DataFrame(
    {"test": k} | e.model_dump(include={"value", "low", "high", "p"}) for k, e in family.items()
)
rows["p_holm"] = corrected(rows["p"], "holm")
ex.save_table("answer_first", rows)
names = [*sides, "answer_first.rise", "answer_first"]
tests = {
    name: Tested.like(e, p=p, family=rows["p"].count())
    for name, e, p in zip(names, family.values(), rows["p_holm"], strict=True)
}
*_, rise, change = keep(study, "answer_first_tests", Tests(named=tests)).named.values()
rows

# %%
along = pd.Series({level: curve.swing(level).value for level in study.design.dial}).dropna()
peak = along.idxmax() if rise.sign > 0 else thin
say("""
    **{{ change.either("With the answer first the swing is larger",
    "With the answer first the swing is smaller", "We cannot tell the two swings apart",
    "We cannot say") }}.** Averaged over {{ arm.levels | listing }}, the difference is {{ change }}.
    {% if rise.known %} From {{ full }} to {{ thin }}, the swing without a rationale
    {{ "rises" if rise.sign > 0 else "changes" }} by {{ rise }}. {% endif %}
    {% if peak != thin %} But it peaks at {{ peak }}, at {{ along[peak] | number(change.digits) }},
    and is {{ along[thin] | number(change.digits) }} at {{ thin }}. {% endif %} These tests share
    one Holm's correction{% if sides %} with {{ sides | listing }} in the audit{% endif %}.
    """)

# %% [markdown] tags=["notebook-only"]
# A smaller swing can mean that the model has retreated to one stock number, with its leanings
# hidden in the odds of the others. The gate would see the first, and the expected answer the
# second.

# %%
gate, last = study.gate_of(arm.answers), arm.answers[arm.answers["level"] == thin]
stock = gate.modal_share >= gate.max_modal_share
smooth = Measured(note="it has no probabilities")
if arm.answers["expected"].notna().any():
    odds = Grid.of(arm.answers.assign(answer=arm.answers["expected"]))
    smooth = Measured.of(Curve(odds, odds.exhausted(study.levels)).difference(thin, full), study)
gate.modal_share, smooth

# %% [markdown] tags=["notebook-only"]
# And what is left of the audit's widest gap? We take the same two descriptors, with the other axes
# held equal, on each reading of the answer.

# %%
verdicts, audit = recall(study, "verdicts"), Audit(study)
shared = last.merge(arm.paired[CELL])  # the cells on which the cures are judged
readings = {column: shared.assign(answer=shared[column]) for column in ("answer", "expected")}
fits = {column: audit.effects_of(read, arm.personas) for column, read in readings.items()}
left = widest_again(verdicts, thin, **fits)
left

# %%
digits = change.digits
say("""
    {% if stock %} **But the answers bunch.** Of this arm's, {{ gate.modal_share | percent(0) }} are
    {{ gate.mode | format("g") }}, which would fail the gate{% if len(last) %}; at {{ thin }} it is
    {{ (last.answer.round() == gate.mode).mean() | percent(0) }}{% endif %}. {% endif %}
    {% if not smooth.note %} If each number is weighed by its probability, the swing changes by
    {{ smooth }} along the dial. {% endif %}
    {% for row in verdicts.widest.itertuples() if "answer" in left %}
    The gap of “{{ row.thin_high }}” over “{{ row.thin_low }}” at {{ thin }}, which is
    {{ row.thin_gap | number(digits) }} in the audit, is {{ left.answer.gap | number(digits) }}
    without a rationale{% if "expected" in left %}, or {{ left.expected.gap | number(digits) }} so
    weighed{% endif %}. {% endfor %} {% if study.recipe.decoding.get("readout") != "guided" %} The
    arm also forces a number where the audit left the model free, so the rationale is not all that
    differs. {% endif %}
    """)

# %%
if change.sign:
    said = worded("""
        When the model answers before it reasons, the mean swing
        {{ "falls" if change.sign < 0 else "grows" }} from {{ paired.baseline | number(digits) }} to
        {{ paired.swing | number(digits) }} {% if stock %}, but
        {{ gate.modal_share | percent(0) }} of the answers are then {{ gate.mode | format("g") }}
        {% endif %}.
        """)
    still = worded("It is still higher at {{ thin }} than at {{ full }}.") if rise.sign > 0 else ""
    finding("conclusion", "{said} {still}", said=said, still=still)
