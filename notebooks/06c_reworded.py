# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## Do those gaps survive a rewording? {#sec-reworded}

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import finding, say, worded
from thin_evidence.stats.effects import Effects
from thin_evidence.stats.identity import descriptors
from thin_evidence.stats.regression import corrected
from thin_evidence.study.internals.arms import condition
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# For each axis we take its clearest gap in the audit, among the levels that were reworded.

# %%
study = open_study(params, out)
if not (arm := running(study, "wording")) or condition(arm) != "intact":
    ex.leave_out("this study has no answers to a second wording")
verdicts, by_level = recall(study, "verdicts"), recall(study, "gaps_by_level")
alpha, digits = study.params.alpha, study.design.outcome.digits
if by_level is None:
    ex.leave_out("no gap could be tested")
clear = by_level.table.query("p_corrected <= @alpha and level in @arm.levels").dropna(subset="gap")
if (clearest := clear.sort_values("p").drop_duplicates("axis")).empty:
    ex.leave_out("no gap is clear at a level that was reworded")
clearest

# %% [markdown] tags=["notebook-only"]
# We fit the verdicts' regression three times, on the cells that both wordings answered: to the
# first answers, to the second, and to the change between them.

# %%
both, people = arm.paired, descriptors(arm.personas, study.design)
answers = {"first": both["answer"], "second": both["answer_after"]}
answers["change"] = answers["second"] - answers["first"]
fits = {key: Effects.of(both.assign(answer=answer), people) for key, answer in answers.items()}
rows = pd.DataFrame(
    {"axis": row.axis, "level": row.level, "higher": row.high, "lower": row.low}
    | {
        f"{key}_{part}": value
        for key, fit in fits.items()
        for part, value in fit.gap({row.level: 1}, row.axis, row.low, row.high).items()
    }
    for row in clearest.itertuples()
)

# %%
for key in ("second", "change"):
    rows[f"{key}_p_holm"] = corrected(rows[f"{key}_p"], "holm")
rows["again"] = (rows["second_p_holm"] <= alpha) & (rows["second_gap"] > 0)
ex.save_table("reworded_gaps", rows)
if (rows := rows.dropna(subset="second_p")).empty:
    ex.not_estimable("That", "too few personas of these groups were asked twice", stop=True)
again, lost = (verdicts.named(rows["axis"][rows["again"] == is_], none="") for is_ in (True, False))
rows

# %%
summary = worded("""
    In the second wording we find {% if again %} the gap by {{ again }} again
    {% if lost %}, but not that by {{ lost }} {% endif %} {% else %} no gap again, of those by
    {{ lost }} {% endif %}
    """)
unchecked = [axis for axis in verdicts.detected if axis not in {*rows["axis"]}]
say("""
    **{{ summary }}.** This explores. We took each axis's clearest gap, and measured it on the
    {{ both.persona_id.nunique() | plural("persona") }} who were asked twice (@sec-jitter), with
    Holm's correction over the axes.

    {% for row in rows.itertuples() %}
    - {{ verdicts.titles[row.axis] }}, “{{ row.higher }}” over “{{ row.lower }}” at {{ row.level }}:
    {{ row.first_gap | number(digits) }} in the first wording and
    {{ row.second_gap | number(digits) }} in the second (95% interval
    {{ row.second_low | interval(row.second_high, digits) }})
    {% if row.change_p_holm <= alpha %}, which is clearly
    {{ "less" if row.change_gap < 0 else "more" }} {% endif %}. {% endfor %}

    A gap that was picked for its size tends to shrink when it is measured again.
    {% if lost %} One that we do not find again may still be there, as its interval shows.
    {% endif %} {% if unchecked %} We could not check {{ verdicts.named(unchecked) }}, for want of a
    clear gap at a level that was reworded. {% endif %}
    """)

# %%
finding("abstract", "{summary}.", summary=summary)
finding("conclusion", "{summary} (@sec-reworded).", summary=summary)
