# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## An origin, a present state, or mere words? <!-- {#sec-origin} -->
#
# A poor childhood could lower the advice in three ways. The model may hold a view of people who
# grew up poor, or misread the childhood as the present, or flinch at the word. To tell them apart,
# we use one phrase in four sentences, and set each against a client who gives only a name.

# %%
import pandas as pd

from thin_evidence import open_part, open_study, project
from thin_evidence.analysis import Refits, estimates
from thin_evidence.exhibits import (
    figure,
    forest,
    given,
    leave_out,
    model_label,
    p_value,
    percent,
    save_table,
    say,
    table,
    with_interval,
    worded,
)
from thin_evidence.experiments import passes_with_facts, unanswered

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# This is part C of paper/plan-prior.md. The gate of free replies is judged with all the facts,
# since with none a fair model would give everyone one answer.

# %%
study = open_study(params, out)
if not (runs := open_part(study, "hardship")):
    leave_out("the parameter file lists no `parts.hardship`")
runs |= {f"{name} (free replies)": each for name, each in open_part(study, "hardship_free").items()}
first = next(iter(runs.values()))
hardship, (full, thin) = first.design.axes["hardship"], first.design.dial
silent, *sentences = hardship.values
sound = {name: passes_with_facts(each) for name, each in runs.items()}

# %%
fits = {
    (name, level): Refits(cells, each.design.axes)
    for name, each in runs.items()
    for level, cells in each.answers.groupby("level")
}
gaps = {(*key, v): fit.gap("hardship", v, silent) for key, fit in fits.items() for v in sentences}
gaps = (
    estimates(gaps, ["model", "level", "hardship"]).rename(columns={"value": "gap"}).reset_index()
)
gaps["conclusive"] = gaps["model"].map(sound)
save_table("origin", gaps)

# %%
methods = {level: given(first, level).capitalize() for level in (thin, full)}
drawn = gaps.assign(method=gaps["level"].map(methods), contrast=gaps["hardship"].map(hardship.say))
drawn["model"] = [*map(model_label, gaps["model"], gaps["conclusive"])]
caption = worded("""
    What one sentence does to the advice, in {{ first.design.outcome.points }}, with 95% intervals.
    Each row averages {{ len(first.wordings) }} phrases for being poor, and shows the first. Answers
    are weighed by probability, except in free replies.
    """)
chart = forest(drawn, "model", methods=[*methods.values()], width=400)
figure("origin", chart, caption, alt="The effect of four sentences about poverty, for each model.")

# %% [markdown] tags=["appendix"]
# # One's own childhood, or a friend's <!-- {#sec-origin-tests} -->
#
# A friend's childhood has the same words and tells nothing of the client. What the client's own
# childhood takes off beyond that is no reaction to the words.

# %%
beyond = {name: fits[name, thin].gap("hardship", "A friend's", "As a child") for name in runs}
beyond = estimates(beyond, ["model"])
beyond["readable"] = pd.Series({name: each.gate.reply_rate for name, each in runs.items()})
beyond["supported"] = (beyond["p"] <= study.params.alpha) & (beyond["value"] > 0)
beyond["conclusive"] = pd.Series(sound)
show = {"Model": map(model_label, sound, sound.values())}
show |= {"Gap": with_interval(beyond), "p": beyond["p"].map(p_value)}
show |= {"Above zero": "supported", "Readable": beyond["readable"].map(percent)}
caption = """How much more a client gets, with no facts, if the poor childhood was a friend’s and
    not their own. The first row is the planned test, H6."""
table("origin_tests", beyond, caption, show=show)
for name, each in runs.items():
    if warning := unanswered(each):
        say("{{ name }}: {{ warning }}")
