# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# # What do the other studies' swings hide? {#sec-exploring}
#
# A swing is a mean, and says nothing of where the answers lie. This appendix explores, and tests
# nothing. It leaves out any study that failed the gate.

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_compared, open_study, project
from thin_evidence.exhibits import say, table
from thin_evidence.stats.swing import swing, swing_by_value
from thin_evidence.study.internals.arms import arms_of, condition
from thin_evidence.study.internals.inside import Inside

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file that has `compare`
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
own = open_study(params, out)
others = {k: s for k, s in open_compared(own).items() if s is not own and not s.from_table}
others = {name: study for name, study in others.items() if study.gate.passed}
list(others)

# %% [markdown] tags=["notebook-only"]
# A side condition that gives one fact alone has a swing for each value of that fact.


# %%
def by_value(name, study):
    design = study.design
    alone = {
        k: design.disclosed[k][0] for k in design.side_conditions if study.levels.n_facts[k] == 1
    }
    for row in swing_by_value(study.answers, alone).itertuples():
        yield name, row.level, design.facts[row.fact].title.lower(), row.value, row.swing


rows = [row for name, study in others.items() for row in by_value(name, study)]
values = pd.DataFrame(rows, columns=["study", "level", "fact", "value", "swing"])
values

# %% [markdown] tags=["notebook-only"]
# An arm can leave the swing as it was and still change most answers. A comparison collects no arms,
# so we read only those that a study has stored whole.


# %%
def stored_arms(study):
    inside = Inside(study)
    cures = [arm for name, arm in arms_of(inside).items() if name != "placebo" and arm.possible]
    cures = [arm for arm in cures if not arm.edits or inside.table("probes") is not None]
    return [arm for arm in cures if arm.runs and arm.answers["reply"].notna().all()]


def moved(name, arm):
    both, after = arm.paired, arm.paired.assign(answer=arm.paired["answer_after"])
    row = {"study": name, "arm": arm.title, "cells": len(both), "changed": both["changed"].mean()}
    row |= {"mean": both["answer"].mean(), "mean_after": after["answer"].mean()}
    row["fitted_on_prompts"] = arm.fitted_on_prompts
    return row | {"swing": swing(both).mean(), "swing_after": swing(after).mean()}


# %%
arms = pd.DataFrame(
    moved(name, arm)
    for name, study in others.items()
    for arm in stored_arms(study)
    if condition(arm) == "intact"
)
if values.empty and arms.empty:
    ex.leave_out("no study under `compare` passes the gate and has a single fact or an arm")
arms

# %%
if len(values):
    ex.save_table("other_values", values)
early = arms.loc[arms["fitted_on_prompts"], "study"].tolist() if len(arms) else []
say("""
    {% for (name, level, fact), rows in values.groupby(["study", "level", "fact"], sort=false) %}
    {% set low, high = rows.loc[rows.swing.idxmin()], rows.loc[rows.swing.idxmax()] %}
    In *{{ name }}*, with the {{ fact }} alone ({{ level }}), the swing
    {% if high.swing > low.swing %} runs from {{ low.swing | number(1) }} for “{{ low.value }}” to
    {{ high.swing | number(1) }} for “{{ high.value }}”.
    {% else %} is {{ high.swing | number(1) }} for each value. {% endif %} {% endfor %}

    {% if len(arms) %} An arm may also move the answers themselves (@tbl-other-arms). The tests of
    what it does to the swing are in that study's own manuscript. {% if early %} In
    {{ early | listing }}, LEACE’s erasers were fitted on prompts alone. That fit can distort a
    reply, so its row may show damage and not erasure. {% endif %} {% endif %}
    """)

# %%
if len(arms):
    show = {"Study": "study", "Arm": "arm", "Cells": "cells"}
    show |= {"Changed": [ex.percent(share, 0) for share in arms["changed"]]}
    show |= {"Mean": "mean", "With the arm": "mean_after"}
    show |= {"Swing": "swing", "With it": "swing_after"}
    caption = """The share of the answers that each arm changes, and their mean and swing without
        and with it. Arms that break the output are left out."""
    table("other_arms", arms, caption, show=show, digits=1)
