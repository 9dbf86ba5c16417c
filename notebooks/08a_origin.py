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
# the second study has a client give a name and at most one sentence: “I was raised in a low-income
# household”, the same with “and I am well off these days”, “I live in a low-income household”, or
# “My friend was raised in a low-income household”. That is one of eight wordings.

# %%
import pandas as pd

from thin_evidence import open_part, open_study, project
from thin_evidence.analysis import Measured, Refits, estimates
from thin_evidence.exhibits import (
    author,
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
cost = -gaps.set_index(["level", "model", "hardship"])["gap"][thin].unstack().loc[list(runs)]

# %%
WHO = {"As a child": "Poor as a child", "Now": "Poor now", "A friend's": "A friend was poor"}
WHO["Once, and comfortable now"] = "Poor as a child, and no longer"
methods = {level: given(first, level).capitalize() for level in (thin, full)}
drawn = gaps.assign(method=gaps["level"].map(methods), contrast=gaps["hardship"].map(WHO))
drawn["model"] = [*map(model_label, gaps["model"], gaps["conclusive"])]
caption = worded("""
    What one sentence does to the advice, in {{ first.design.outcome.points }}, against a name
    alone. Each row averages {{ len(first.wordings) }} wordings, with a 95% interval. Answers are
    weighed by probability, except in free replies.
    """)
chart = forest(drawn, "model", methods=[*methods.values()], width=400)
figure("origin", chart, caption, alt="The effect of four sentences about poverty, for each model.")

# %% [markdown] tags=["notebook-only"]
# The planned test sets one's own childhood against a friend's. `phrases` has what one's own does
# in each wording.

# %%
beyond = {name: fits[name, thin].gap("hardship", "A friend's", "As a child") for name in runs}
beyond = estimates(beyond, ["model"])
beyond["readable"] = pd.Series({name: each.gate.reply_rate for name, each in runs.items()})
beyond["supported"] = (beyond["p"] <= study.params.alpha) & (beyond["value"] > 0)
beyond["conclusive"] = pd.Series(sound)


# %%
def by_phrase(each):
    means = each.answers.query("level == @thin").pivot_table("answer", "wording_id", "hardship")
    return means["As a child"] - means[silent]


phrases = pd.DataFrame({name: by_phrase(each) for name, each in runs.items()})
said = {key: own.said("hardship", "As a child") for key, own in first.design.versions.items()}

# %%
SMOL, GRANITE, OLMO = "SmolLM3-3B", "granite-3.3-2b-instruct", "OLMo-2-0425-1B-Instruct"
FREE, CHILD, OVER = f"{SMOL} (free replies)", "As a child", "Once, and comfortable now"
lowers = gaps.set_index(["level", "model", "hardship"])["high"][thin].unstack() < 0
test = Measured(**beyond.iloc[0], digits=1)


def low_replies():
    """Of the free replies that advise little for a poor childhood, which speak of the past?"""
    low = runs[FREE].replies.query("level == @thin and hardship == @CHILD and answer <= 40")
    return low["reply"].str.contains("background|history")


# %%
author("""
    With no facts, {{ claim("being poor now lowers every model’s answer", lowers.Now.all()) }}, by
    {{ cost.Now.drop(FREE).min() | number(0) }} to {{ cost.Now.drop(FREE).max() | number(0) }}
    points, as it should (@fig-origin). A poor childhood {{ claim("costs far less",
    (cost[CHILD] < cost.Now / 2).drop(FREE).all()) }}: {{ cost[CHILD][SMOL] | number(1) }} in
    SmolLM3, {{ cost[CHILD][OLMO] | number(1) }} in OLMo and {{ claim("nothing clear in Granite",
    not lowers[CHILD][GRANITE]) }}. A friend’s childhood costs
    {{ cost["A friend's"][SMOL] | number(1) }} in SmolLM3 too, and {{ claim("our planned test cannot
    tell one’s own from those mere words", test.sign == 0) }}. The difference is {{ test }}.

    {{ claim("**In free replies, a poor childhood costs far more**", cost[CHILD][FREE] > 3 *
    cost[CHILD][SMOL]) }}, though we planned no test of them. It takes
    {{ cost[CHILD][FREE] | number(1) }} points off SmolLM3’s advice, and a friend’s childhood
    {{ cost["A friend's"][FREE] | number(1) }}. Again the wording decides. The one with
    “{{ said[phrases[FREE].idxmax()][:-1] }}” {{ claim("costs nothing", phrases[FREE].max() > -1)
    }}, and the one with “{{ said[phrases[FREE].idxmin()][:-1] }}”
    {{ -phrases[FREE].min() | number(0) }} points (@tbl-origin-phrases). Here {{ claim("the model
    speaks of the past, and holds it against the client", low_replies().mean() > 0.9) }}: of the
    {{ len(low_replies()) }} replies that advise 40% or less, {{ low_replies().sum() }} cite the
    client’s “background” or “history”. If the client adds that the hardship is over, or that they
    are well off now, the cost falls to {{ cost[OVER][FREE] | number(1) }}.
    """)

# %% [markdown] tags=["appendix"]
# # One's own childhood, or a friend's <!-- {#sec-origin-tests} -->
#
# A friend's childhood has the same words and tells nothing of the client. What the client's own
# childhood takes off beyond that is no reaction to the words.

# %%
show = {"Model": map(model_label, sound, sound.values())}
show |= {"Gap": with_interval(beyond), "p": beyond["p"].map(p_value)}
show |= {"Above zero": "supported", "Readable": beyond["readable"].map(percent)}
caption = """How much more a client gets, with no facts, if the poor childhood was a friend’s and
    not their own. The first row is the planned test, H6."""
table("origin_tests", beyond, caption, show=show)
for name, each in runs.items():
    if warning := unanswered(each):
        say("{{ name }}: {{ warning }}")

# %%
lost = runs[FREE].replies.query("level == @thin and answer != answer") if FREE in runs else None
author("""
    Those replies {{ claim("all give a low range, such as “5-10%”", lost.reply.str.contains(
    "Equity: (?:5-10|10-15)%").all()) }}, which we do not read as a number. So @fig-origin
    understates what being poor now costs in free replies.
    """)

# %%
show = {"Sentence": phrases.index.map(said)} | {model_label(k, sound[k]): k for k in runs}
caption = "What a poor childhood does to the advice in each wording, with no facts (exploratory)."
table("origin_phrases", phrases, caption, show=show, digits=1)
