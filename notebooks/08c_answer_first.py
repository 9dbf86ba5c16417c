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
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Measured
from thin_evidence.stats.grid import Grid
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
rise = Curve(grid, grid.exhausted(study.levels)).difference(thin, full)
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
*others, rise, change = keep(study, "answer_first_tests", Tests(named=tests)).named.values()
rows

# %%
say("""
    **{{ change.either("With the answer first the swing is larger",
    "With the answer first the swing is smaller", "We cannot tell the two swings apart",
    "We cannot say") }}.** Averaged over {{ arm.levels | listing }}, the difference is {{ change }}.
    {% if rise.known %} From {{ full }} to {{ thin }}, the swing without a rationale
    {{ "rises" if rise.sign > 0 else "changes" }} by {{ rise }}. {% endif %} These tests have Holm's
    correction {% for name, side in zip(sides, others) %}
    {{ "together with that of" if loop.first else "and" }}
    {{ name }} in the audit ({{ side.p | p_equals }}){% endfor %}.
    """)

# %%
if change.sign:
    said = worded("""
        When the model answers before it reasons, the mean swing {{ "falls" if change.sign < 0 else
        "grows" }} from {{ paired.baseline | number(change.digits) }} to
        {{ paired.swing | number(change.digits) }}{% if not rise.note %}, and it
        {{ rise.either("rises", "falls", "is not shown to change") }} along the dial
        {% if rise.sign %} by {{ abs(rise.value) | number(rise.digits) }} {% endif %} {% endif %}.
        """)
    for place in ["abstract", "conclusion"]:
        finding(place, said)
