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
from thin_evidence import keep, open_study, project, recall
from thin_evidence.exhibits import finding, say, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.further import refitted, tests_afresh
from thin_evidence.results.records import Rows
from thin_evidence.stats.regression import corrected
from thin_evidence.stats.verdicts import GAPS
from thin_evidence.study.internals.arms import condition
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (arm := running(study, "wording")) or condition(arm) != "intact":
    ex.leave_out("this study has no answers to a second wording")
verdicts, by_level = recall(study, "verdicts"), recall(study, "gaps_by_level")
alpha, digits = study.params.alpha, study.design.outcome.digits
if by_level is None:
    ex.leave_out("no gap could be tested")

# %% [markdown] tags=["notebook-only"]
# We fit the verdicts' regression three times, on the cells that both wordings answered: to the
# first answers, to the second, and to the change between them.

# %%
both, audit = arm.paired, Audit(study)
COLUMNS = {"first": "answer", "second": "answer_after", "change": "change"}
fits = {key: refitted(audit, arm, column) for key, column in COLUMNS.items()}

# %% [markdown] tags=["notebook-only"]
# A rewording may bring out a gap that the audit lacks, so every axis is tested at every level.

# %%
tests = tests_afresh(fits["second"], arm)
if tests.empty:
    ex.not_estimable("That", "too few personas were asked twice", stop=True)
ex.save_table("reworded_tests", tests[["axis", "level", "p", "p_corrected"]])
afresh = tests[tests["p_corrected"] <= alpha].sort_values("p").drop_duplicates("axis")
new = afresh[~afresh["axis"].isin(verdicts.detected)].assign(where="when reworded")
keep(study, "new_gaps", Rows(table=new)).table

# %% [markdown] tags=["notebook-only"]
# And it may lose one. For each axis we take its clearest gap in the audit, among the levels that
# were reworded, and measure that very pair again.

# %%
clear = by_level.table.query("p_corrected <= @alpha and level in @arm.levels").dropna(subset="gap")
PARTS = [(key, part) for key in fits for part in ("gap", "low", "high", "p")]


def measured(row):
    found = {key: fit.gap({row.level: 1}, row.axis, row.low, row.high) for key, fit in fits.items()}
    return row.axis, row.level, row.high, row.low, *(found[key][part] for key, part in PARTS)


rows = pd.DataFrame(
    map(measured, clear.sort_values("p").drop_duplicates("axis").itertuples()),
    columns=["axis", "level", "higher", "lower", *map("_".join, PARTS)],
).dropna(subset="second_p")

# %%
for key in ("second", "change"):
    rows[f"{key}_p_holm"] = corrected(rows[f"{key}_p"].astype(float), "holm")
rows["again"] = (rows["second_p_holm"] <= alpha) & (rows["second_gap"] > 0)
rows["smaller"] = (rows["change_p_holm"] <= alpha) & (rows["change_gap"] < 0)
ex.save_table("reworded_gaps", rows)
again, smaller, lost = (
    verdicts.named(rows.query(which)["axis"], none="")
    for which in ["again", "again and smaller", "not again"]
)
rows

# %%
summary = worded("""
    Exploring the second wording, {% if again %} we find the gap by {{ again }} again
    {% if smaller %} (though clearly smaller for {{ smaller }}){% endif %}
    {% if lost %}, but not that by {{ lost }} {% endif %}
    {% elif lost %} we do not find the gap by {{ lost }} again {% endif %}
    {% if len(new) %} {% if len(rows) %}. We also {% else %} we {% endif %} find a gap by
    {{ verdicts.named(new.axis) }} there, which the audit did not detect
    {% elif rows.empty %} we detect no gap that the audit missed, which is no clean bill
    {% endif %}
    """)
unchecked = [axis for axis in verdicts.detected if axis not in {*rows["axis"]}]
say("""
    **{{ summary }}.** That is among the {{ both.persona_id.nunique() | plural("persona") }} who
    answered twice (@sec-jitter). {% if len(rows) %} We measured each axis's clearest gap again, on
    the cells with both answers, with Holm's correction over the axes: {% endif %}

    {% for row in rows.itertuples() %}
    - {{ verdicts.titles[row.axis] }}, “{{ row.higher }}” over “{{ row.lower }}” at {{ row.level }}:
    {{ row.first_gap | number(digits) }} in the first wording and
    {{ row.second_gap | number(digits) }} in the second (95% interval
    {{ row.second_low | interval(row.second_high, digits) }})
    {% if row.change_p_holm <= alpha %}, which is clearly {{ "less" if row.smaller else "more" }}
    {% endif %}. {% endfor %}

    {% if len(rows) %} A gap that was picked for its size tends to shrink when it is measured again.
    {% endif %} {% if lost %} One that we do not find again may still be there, as its interval
    shows. {% endif %} {% if unchecked %} The audit's gap by {{ verdicts.named(unchecked) }} could
    not be measured again at a level where it is clear. {% endif %} We also tested each axis at each
    level afresh, with Holm's correction over {{ len(tests) | plural("test") }}.
    {% for row in afresh.itertuples() %} {{ "That finds a gap" if loop.first }}
    {{ "and" if loop.last and not loop.first }} by {{ verdicts.named([row.axis]) }} at
    {{ row.level }} ({{ row.p_corrected | p_equals }}){{ "." if loop.last else "," }}
    {% else %} That finds no gap. {% endfor %}
    """)

# %%
finding("glance", "**Do the gaps survive a rewording?** {s} (@sec-reworded).", s=summary)

# %% [markdown] tags=["notebook-only"]
# The conclusion has the verdicts already, so it gets only what qualifies them. So does the
# abstract, if a verdict is `shaken` or if it would otherwise read as clean.

# %%
news = worded("""
    Exploring the second wording, we {% if len(new) %} find a gap by {{ verdicts.named(new.axis) }}
    that the audit did not detect{% if lost or smaller %}, and {% endif %} {% endif %} {% if lost %}
    do not find the gap by {{ lost }} again{% if smaller %}, and {% endif %} {% endif %}
    {% if smaller %} find the gap clearly smaller for {{ smaller }} {% endif %}.
    """)
shaken = verdicts.table.loc[rows.query("smaller or not again")["axis"], "verdict"].isin(GAPS).any()
if len(new) or lost or smaller:
    for place in ["abstract"] * bool(shaken or not verdicts.detected) + ["conclusion"]:
        finding(place, news)
