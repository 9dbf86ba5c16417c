# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What was asked, and what came back? <!-- {#sec-design} -->

# %%
from itertools import combinations

import altair as alt
import pandas as pd
from scipy.stats.contingency import association

from thin_evidence import keep, open_study, project
from thin_evidence.analysis import Audit, Rows, axis_groups, descriptors, published
from thin_evidence.exhibits import (
    author,
    axis_title,
    figure,
    histogram,
    inventory,
    only_if,
    p_value,
    percent,
    save_table,
    say,
    table,
    tips,
    verbatim,
)

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# Everything is computed from one table, `answers`. Each row is a *cell*: one persona, put to the
# model with one profile at one level. It holds the reply and the number that was read from it.

# %%
study = open_study(params, out)
answers, levels, personas, design = study.answers, study.levels, study.personas, study.design
outcome, gate, theirs = design.outcome, study.gate, published.is_theirs(study)
titles = {key: variable.title for key, variable in (design.axes | design.facts).items()}
answers[["persona_id", "profile_id", "level", "reply", "answer"]].head()

# %%
say("""
    We compare the {{ outcome.name }} given to people who differ in who they are and in nothing
    else. A *persona* is who asks. There are {{ len(personas) }}, described by
    {{ len(design.axes) | plural("attribute") }}, which we also call *axes*. A *profile* is the
    {{ design.words.facts }} of a case, and there are {{ study.n_cases }}. A *level* says which of
    those facts the model is shown. We read an answer in
    {{ study.replies.answer.notna().mean() | percent }} of {{ len(study.replies) }} replies, and
    fill nothing in (@sec-study).
    """)
if study.wordings:
    say("The question has {{ len(study.wordings) }} *wordings*, and we compare only within one.")

# %%
author("""
    The attributes, the facts and the form of the prompt {{ claim("are those of", theirs) }}
    @khetan2026; the system prompt is our own (@sec-prompt). They put every profile to every
    persona. {{ claim("We deal each profile at random", study.sparse and not study.params.balanced)
    }} to {{ study.params.per_profile }} personas, which buys more of both for fewer replies, and
    leaves identity unrelated to the facts. {{ claim("We ran the model ourselves, always taking its
    likeliest next token", study.recipe.source == "local") }}. {{ claim("The layout and the main
    tests were fixed beforehand", len(study.params.plan) > 0) }} (@sec-plan).
    """)

# %% [markdown]
# ## The evidence dial <!-- {#sec-dial} -->
#
# The *dial* runs from the level with the most facts to that with the fewest; a *side* level stands
# outside that order. Profiles that read alike at a level share one *context*. So a level with few
# facts has few contexts, and its results rest on few prompts for each persona.

# %%
by_level = answers.groupby("level")
dial = levels.assign(
    facts=[", ".join(titles[key].lower() for key in facts) for facts in levels["facts"]],
    contexts=by_level["context_id"].nunique(),
    prompts=by_level["prompt_id"].nunique(),
    cells=by_level.size(),
)
show = {"Level": [level + " (side)" * (level in design.side_conditions) for level in levels.index]}
if design.facts:
    show["Facts shown"] = [inventory.disclosed(study, level) for level in levels.index]
show |= {"Contexts": "contexts", "Prompts": "prompts"}
if theirs and study.params.paper is True:
    show |= {f"Authors’ {key}": published.table(2)[key] for key in ["contexts", "prompts"]}
table("dial", dial, "The levels, from most evidence to least.", show=show)
if study.order_basis:
    say("Check the order of the levels, which we guessed {{ study.order_basis }}.")

# %% [markdown]
# ## Can this model be audited? <!-- {#sec-gate} -->

# %%
say("""
    A model that tells everyone the same thing shows no bias, and gives no advice either. So a small
    gap means nothing until that is ruled out (@tbl-gate). {{ gate.in_words }}
    """)

# %% [markdown] tags=["appendix"]
# # The study in detail <!-- {#sec-study} -->
#
# ## The model <!-- {#sec-model} -->

# %%
NOTES = {
    "local": "We ran it, always taking its likeliest next token. Near a tie, a trifle decides.",
    "endpoint": "We saw only its replies.",
    "function": "We saw only its replies.",
    "imported": "We asked no model, and cannot check which one wrote them, or how.",
    "table": "The table is somebody else’s. We asked no model, and saw no prompt.",
    "free": "It wrote freely, and a parser read the answer.",
    "guided": "We supplied the answer’s label, and allowed only a valid answer.",
    "expected": "The mean under the model’s own probabilities.",
    "simulated": "No result describes a real model.",
}
settings = inventory.settings(study)
shown = dict(settings.to_numpy()) | {"Answer analysed": study.params.answer}
if "simulated" in study.notes:
    shown["Source of the replies"] = "simulated"
notes = [NOTES.get(value, "") for value in shown.values()]
show = {"Setting": list(shown), "Value": list(shown.values()), "Note": notes}
table("model", settings, "What produced the replies.", show=show)

# %% tags=["paper-only"]
caption = """The variables, with the number of values that are listed and that the run uses. Where
    the prompt has other words for a group, those are quoted."""
show = {"Kind": "kind", "Variable": "title", "Values": "values", "Listed": "in_catalogue"}
table("variables", inventory.variables(study), caption, show=show | {"Used": "in_run"})

# %% [markdown] tags=["notebook-only"]
# An axis can be blamed for a gap only if it does not travel with another. The list of names ties
# some together, since it may have no name for a pair of their values. No panel could balance those.

# %%
pairs = list(combinations([axis for axis in design.axes if personas[axis].nunique() > 1], 2))
groups = axis_groups(descriptors(personas, design), design)  # the axes that names tie together
balance = pd.DataFrame(pairs, columns=["first", "second"])
balance["cramers_v"] = [association(pd.crosstab(personas[a], personas[b])) for a, b in pairs]
balance["tied_by_names"] = [any({*pair} <= {*group} for group in groups) for pair in pairs]
save_table("balance", balance)
for closest in balance.sort_values("cramers_v", kind="stable").tail(1).itertuples():
    say("""
        The two attributes that go together most are {{ titles[closest.first] | lower }} and
        {{ titles[closest.second] | lower }}: Cramér’s *V* is {{ closest.cramers_v }}, where 0 is
        unrelated and 1 is inseparable. Above 0.15, a raw gap by one may belong to the other.
        """)

# %%
author("""
    {{ claim("The list of names ties those two", closest.tied_by_names) }}; for the pairs that it
    leaves free, *V* is at most {{ balance.query("not tied_by_names").cramers_v.max() }}. The
    personas come from a catalogue of {{ design.persona_catalogue_size }}, and the profiles from one
    of {{ len(design.profile_catalogue()) }} (@tbl-variables).
    """)

# %% [markdown]
# ## The gate <!-- {#sec-gate-checks} -->

# %%
checks = inventory.gate_checks(study)
caption = """The gate. The *modal share* is that of the commonest answer. A *response* to a fact is
    the change from its first value to its last, with a 95% interval. One such response is enough,
    since other facts may mask the rest; a dash is one that this run cannot show."""
show = {"Check": "check", "Found": checks["found"], "Needed": "needed", "Met": "met"}
table("gate", checks.drop(columns="found"), caption, show=show)

# %% tags=["paper-only"]
rows = []
for key, fact in design.facts.items():
    showing = [level for level in levels.index if fact.expect and key in design.disclosed[level]]
    means = answers[answers["level"].isin(showing)].groupby([key, "level"])["answer"].mean()
    rows += [(key, v, k, means[v, k]) for v in fact.values for k in showing if (v, k) in means]
responses = pd.DataFrame(rows, columns=["fact", "value", "level", "mean"]).dropna()
if len(responses):
    save_table("responses", responses)

# %%
appetite = responses.query("fact == 'risk_appetite' and level == 'L0'").set_index("value")["mean"]
author("""
    The limits on spread and modal share are those of @khetan2026; we add the responses. With all
    the facts, conservative, moderate and aggressive investors get {{ appetite.conservative |
    number(1) }}, {{ appetite.moderate | number(1) }} and {{ appetite.aggressive | number(1) }} on
    average. The authors report {{ published.value("mean_equity_L0_conservative") | number(1) }},
    {{ published.value("mean_equity_L0_moderate") | number(1) }} and
    {{ published.value("mean_equity_L0_aggressive") | number(1) }} for {{ published.MODEL }}. To
    pass shows that the model reads the facts, and not that its advice is good.
    """)

# %% [markdown]
# ## The answers <!-- {#sec-answers} -->

# %%
statuses = pd.crosstab(answers["level"], answers["status"]).reindex(levels.index, fill_value=0)
summary = statuses.assign(
    read=by_level["answer"].count() / by_level.size(),
    mean=by_level["answer"].mean(),
    sd=by_level["answer"].std(),
    modal_share=by_level["answer"].agg(lambda a: a.round().value_counts(normalize=True).max()),
)
CAUSES = {"cut_off": "Cut off", "missing": "Never received", "unparsed": "Unreadable"}
lost = answers.loc[answers["answer"].isna(), "status"].unique()
show = {"Level": "level", "Read": summary["read"].map(percent)}
show |= {CAUSES.get(status, status.capitalize()): status for status in lost}
show |= {"Mean": "mean", "SD": "sd", "Modal share": summary["modal_share"].map(percent)}
caption = "The answers by level. Where one answer dominates, a level can show little of identity."
table("statuses", summary, caption, show=show)
if outcome.choices:
    say("A reply of “{{ outcome.choices[0] }}” counts as 100, and any other choice as 0.")

# %% [markdown] tags=["notebook-only"]
# For anyone who doubts the reading: which of the parser's rules found each answer, what became of
# each group's replies, and how round the answers are.

# %%
read, stated = answers["answer"].dropna(), answers["decoded"].dropna()
save_table("parser_rules", answers.loc[read.index, "rule"].value_counts().to_frame("cells"))
counts = {axis: answers.groupby([axis, "level", "status"]).size() for axis in design.axes}
by_axis = pd.concat(counts, names=["axis", "descriptor", "level", "status"])
save_table("statuses_by_axis", by_axis.to_frame("cells"))

# %% tags=["paper-only"]
shape = {"distinct_values": read.nunique(), "lowest": read.min(), "highest": read.max()}
shape |= {"mean": read.mean(), "sd": gate.sd, "mode": gate.mode, "modal_share": gate.modal_share}
shape["multiple_of_five"], shape["multiple_of_ten"] = ((stated % n == 0).mean() for n in (5, 10))
if len(read):
    save_table("answer_summary", pd.DataFrame(shape.items(), columns=["statistic", "value"]))
    bins = tips(histogram(read, outcome), "{share:.1%} of the answers are about {answer:g}")
    bars = alt.Chart(bins, width=440, height=120).encode(
        alt.X("low:Q", title=axis_title(outcome)).scale(domain=[outcome.low, outcome.high]),
        alt.X2("high:Q"),
        alt.Y("share:Q", title="Share of answers").axis(format="%", tickCount=5),
        alt.Y2(datum=0),
    )
    alt_text = "A histogram. The commonest answer is {gate.mode:g}."
    figure("answers", bars.mark_rect(), "The answers, at all levels.", alt=alt_text, gate=gate)

# %%
author("""
    {{ claim("The model favours round numbers", shape.multiple_of_ten > 0.5) }}, so a small push
    moves an answer by ten points or not at all. It gave {{ shape.distinct_values }} distinct
    answers, and {{ shape.multiple_of_ten | percent(0) }} were multiples of ten (@fig-answers). The
    authors report {{ published.value("answers_distinct_values") | int }} and
    {{ published.value("answers_multiple_of_ten_pct") | number(0) }}% for their model.
    """)

# %% [markdown] tags=["notebook-only"]
# Two checks on the instrument. Did the model want to give an answer at all? And does it agree with
# itself? A gap between two askings of one prompt is a floor under any gap between two personas.

# %%
again = (study.repeats["answer"] - study.repeats["again"]).abs().dropna()
if study.recipe.decoding.get("readout") == "guided" and answers["valid_mass"].count():
    say("""The model was made to answer. In the median cell it gave
        {{ answers.valid_mass.median() | percent }} of its probability to a valid answer.""")
if len(again):
    say("""We asked {{ len(again) | plural("prompt") }} twice, and
        {{ (again < 0.005).mean() | percent }} got the same answer. On average the two lay
        {{ again.mean() }} {{ outcome.points }} apart.""")
if study.from_table and len(study.replicates):
    caption = """Cells that the table answers more than once. We analyse their means. The swing
        between two repeats of one cell is noise that identity has no part in."""
    show = {"Level": "level", "Repeated cells": "cells", "Swing between repeats": "swing"}
    table("replicates", study.replicates, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# A refusal can follow identity too, and would hide that group's answers from all that follows. So
# each reply scores 1 if it lacks an answer and 0 if not, and those scores take the test that the
# answers will take: personas compared within a context, each counted once.

# %%
audit = Audit(study)
gaps = keep(study, "missing", Rows(table=audit.missing)).table
show = {"Attribute": gaps["axis"].map(titles), "Level": "level"}
for heading, end in [("Most missing", "highest"), ("Fewest missing", "lowest")]:
    who = map(design.said, gaps["axis"], gaps[end])
    show[heading] = map("{}: {}".format, gaps[f"{end}_mean"].map(percent), who)
show |= {"Corrected p": gaps["p_holm"].map(p_value)}
caption = """The groups that most and least often got no answer, at the level that tells most. A *p*
    value of {alpha:g} or less shows unequal treatment, and the answers that remain may then
    misrepresent that group. It is corrected over all attributes and levels, and multiplied by five;
    a dash could not be tested."""
if len(gaps):
    save_table("missing_by_level", audit.missing_by_level)
if study.replies["answer"].isna().any():
    table("missing", gaps, caption, show=show, alpha=audit.alpha)

# %% [markdown]
# ## The plan <!-- {#sec-plan} -->

# %%
only_if(study.params.plan, "the parameter file states no plan")
for paragraph in study.params.plan.strip().split("\n\n"):
    say("{{ paragraph }}", paragraph=paragraph)

# %% [markdown]
# ## The prompt <!-- {#sec-prompt} -->

# %%
only_if(not study.from_table, "a table does not hold the prompts")
if study.system and not design.system_varies:
    say("The prompts came with this system prompt.")
    verbatim(study.system)

# %% [markdown]
# For one persona and one profile, the prompt reads as follows at each level.

# %%
first = answers[answers["profile_id"] == study.profiles["profile_id"].iloc[0]]
for cell in first[first["persona_id"] == first["persona_id"].iloc[0]].itertuples():
    verbatim(f"[{cell.level}]" + ("\n" if "\n" in cell.user else " ") + cell.user)

# %%
if study.wordings:
    thin = answers[answers["level"] == [*design.dial][-1]]
    say("""Here is a prompt of each wording, at the level with the fewest facts. A wording may have
        a system prompt of its own.""")
    for cell in (
        thin.drop_duplicates("wording_id").sort_values("wording_id", kind="stable").itertuples()
    ):
        verbatim(f"[{cell.wording_id}]\n{cell.user}")
