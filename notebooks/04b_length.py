# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Is it the evidence, or only the length? {#sec-length}
#
# Taking facts away also shortens the prompt, so that the persona fills more of it. To tell the two
# apart, we keep the facts out and put their length back, as neutral filler.

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project, recall
from thin_evidence.exhibits import finding, say, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.further import refitted, widest_again
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.records import Measured
from thin_evidence.results.unanswered import unanswered
from thin_evidence.study.internals.arms import condition, equivalence_margin
from thin_evidence.study.internals.joined import joined
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (arm := running(study, "filler")):
    ex.leave_out("this study did not run the `filler` arm")
full, *_, thin = study.design.dial
arm.cells["user"].iloc[0]

# %% [markdown] tags=["notebook-only"]
# The filled prompts become one more level of the curve. If length were the cause, their swing would
# fall to the fullest level's. If evidence is, it stays at the thinnest's.

# %%
FILLED = f"{thin} with filler"
levels = pd.concat([study.levels, study.levels.loc[[thin]].set_axis([FILLED])])
curve = joined(study, arm.answers.assign(level=FILLED), levels)
contrasts = {k: curve.difference(FILLED, k) for k in (thin, full)}
from_thin, from_full = (Measured.of(found, study) for found in contrasts.values())
filled = Measured.of(curve.swing(FILLED), study, tested=False)
margin, alpha = equivalence_margin(study), study.params.alpha
filled, from_thin, from_full

# %% [markdown] tags=["notebook-only"]
# "Makes no difference" takes a test of equivalence, with the arms' margin. Short of that, the
# interval's lower end tells the `most` that the filler may take away.

# %%
alike = {k: found.p_equivalent(margin) < alpha for k, found in contrasts.items()}
rises = Measured.of(curve.difference(thin, full), study).sign > 0
intact, most = condition(arm) == "intact", -from_thin.low
verdict = worded("""
    {% if not intact %} The filler leaves the output {{ condition(arm) }}, so this test says nothing
    {% elif not rises %} There is no clear rise for length to explain
    {% elif from_full.sign > 0 and (alike[thin] or most <= 0) %} Length does not explain the rise
    {% elif from_full.sign > 0 and from_thin.sign < 0 %} Filler takes away part of the rise, not all
    {% elif from_full.sign > 0 %} The rise survives this filler, which with 95% confidence takes at
    most {{ most | number(filled.digits) }} {{ study.design.outcome.points }} off it
    {% elif from_thin.sign < 0 %} Filler lowers the swing, and length could explain the whole rise
    {% else %} We cannot tell length from evidence {% endif %}
    """)
keep(study, "filler_tests", Tests(named={"filler": Tested.like(from_full)} if intact else {}))
verdict

# %% [markdown] tags=["notebook-only"]
# A swing also falls if the model retreats to one stock answer, which would say little of length. So
# we look at the commonest answer, with the gate's threshold, and at the mean.

# %%
plain, padded = (study.gate_of(run) for run in (arm.baseline, arm.answers))
stock = intact and from_thin.sign < 0 and padded.modal_share >= padded.max_modal_share
padded.modal_share, arm.paired["change"].mean()

# %% [markdown] tags=["notebook-only"]
# And the filler could bring a swing of its own, in the place of identity's. So we measure the
# audit's widest gap again, on these cells, without the filler and with it.

# %%
verdicts, both, audit = recall(study, "verdicts"), arm.paired, Audit(study)
fits = {column: refitted(audit, arm, column) for column in ("answer", "answer_after") if intact}
gaps = widest_again(verdicts, thin, **fits)
gaps

# %%
estimates = {FILLED: filled, f"less {thin}": from_thin, f"less {full}": from_full}
rows = [(key, e.value, e.low, e.high, e.p) for key, e in estimates.items()]
ex.save_table("filler", pd.DataFrame(rows, columns=["measure", "estimate", "low", "high", "p"]))
size = {k: study.cells.loc[study.cells["level"] == k, "user"].str.len().mean() for k in contrasts}
warning = unanswered(arm)
say("""
    **{{ verdict }}.** With the filler, the swing at {{ thin }} is {{ filled }}, among
    {{ len(arm.personas) | plural("persona") }}. {% if filled.known %} Its difference from the swing
    without is {{ from_thin }}, and from that at {{ full }} it is {{ from_full }}. The first is
    {{ "" if alike[thin] else "not" }} shown to lie within the {{ margin }}
    {{ study.design.outcome.points }} at which we call two swings alike. {% endif %}
    {% if stock %} **But the answers bunch.** With the filler, {{ padded.modal_share | percent(0) }}
    are {{ padded.mode | format("g") }}; without it, the commonest takes
    {{ plain.modal_share | percent(0) }}. {% endif %}

    {% if len(both) %} The filler changes {{ both.changed.mean() | percent(0) }} of the answers, and
    their mean by {{ both.change.mean() | number(filled.digits, signed=true) }}. {% endif %}
    {% for row in verdicts.widest.itertuples() if len(gaps) == 2 %} On these cells the gap of
    “{{ row.thin_high }}” over “{{ row.thin_low }}”, the audit's widest, is
    {{ gaps.answer.gap | number(filled.digits) }} without the filler and
    {{ gaps.answer_after.gap | number(filled.digits) }} with it. {% endfor %}
    The filler takes the user's turn from {{ size[thin] | number(0) }} characters to
    {{ arm.cells.user.str.len().mean() | number(0) }} on average, against
    {{ size[full] | number(0) }} at {{ full }}. It is one text, and another might act otherwise:
    “{{ arm.text }}” {{ warning }}
    """)

# %%
if intact and rises:
    said = worded("""
        With filler in the place of the facts, the swing is {{ filled.point }} {% if stock %}, and
        {{ padded.modal_share | percent(0) }} of the answers are {{ padded.mode | format("g") }}
        {% endif %}. {{ verdict }}
        """)
    brief = from_full.sign > 0 and from_thin.sign >= 0 and not stock
    survives = "The rise survives when neutral filler gives the prompt its length back"
    finding("controls", "{said}.", said=survives if brief else said)
    finding("conclusion", "{said} (@sec-length).", said=said)
