# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What was asked, and what came back? {#sec-design}

# %%
from itertools import combinations

import altair as alt
import pandas as pd
from scipy.stats.contingency import association

from thin_evidence import exhibits, keep, open_study, project
from thin_evidence.exhibits import figure, inventory, percent, save_table, say, table, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.records import Rows
from thin_evidence.stats.identity import axis_groups, descriptors
from thin_evidence.study import published

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# The whole paper is computed from one table, `answers`. Each row is a *cell*: one persona, put to
# the model with one profile at one level. It holds the reply and the number that was read from it.

# %%
study = open_study(params, out)
answers, levels, personas, design = study.answers, study.levels, study.personas, study.design
outcome, recipe, gate, theirs = design.outcome, study.recipe, study.gate, published.is_theirs(study)
titles = {key: variable.title for key, variable in (design.axes | design.facts).items()}
answers[["persona_id", "profile_id", "level", "reply", "answer"]].head()

# %%
say("""
    A *persona* is who asks, and a *profile* is the {{ design.words.facts }} of a case. This study
    has {{ len(personas) | plural("persona") }}, who vary on
    {{ len(design.axes) | plural("axis", "axes") }} of identity, and
    {{ study.n_cases | plural("profile") }}. {% if not study.from_table %} Each profile is put
    to {{ study.params.per_profile if study.sparse else "all the" }} personas, chosen with no regard
    to its facts. {% endif %} {% if study.wordings %} The question comes in
    {{ len(study.wordings) }} *wordings*, and each asks
    {{ (len(study.profiles) / len(study.wordings)) | round | int }} of the profiles. Personas are
    compared only within one. {% endif %} We read the {{ outcome.name }} in
    {{ study.replies.answer.notna().mean() | percent }} of {{ len(study.replies) }} distinct
    replies, and fill nothing in. @sec-study has the model's settings and the
    panel{% if study.params.plan %}, with the plan that we fixed beforehand and our departures from
    it{% endif %}.
""")

# %% [markdown] tags=["appendix"]
# # The study in detail {#sec-study}

# %% [markdown] tags=["notebook-only"]
# If the parameter file states a plan, fixed before the run, it opens the section word for word.

# %%
if study.params.plan:
    say("## The plan {#sec-plan}")
    for paragraph in study.params.plan.strip().split("\n\n"):
        say("{{ paragraph }}", paragraph=paragraph)

# %% [markdown]
# ## The model {#sec-model}

# %%
say("""
    {% if "simulated" in study.notes %}
    **These replies are simulated. No result below describes a real model.**
    {% endif %}

    {% if recipe.source == "local" %}
    We ran the model ourselves, always taking its likeliest next token.
    {% elif recipe.source in ("endpoint", "function") %}
    We asked the model through {{ "an endpoint" if recipe.source == "endpoint" else
    "a Python function" }}, and saw only its replies.
    {% elif study.from_table %}
    The replies come from somebody else's table. We asked no model and saw no prompt, so we take on
    trust that only the persona changes within a context.
    {% else %}
    The replies were made elsewhere and imported. We asked no model, and cannot check which one
    wrote them or with what settings.
    {% endif %}
""")

# %% [markdown] tags=["notebook-only"]
# A reply is text, and we need a number. Either the model writes freely and a parser reads it, or
# the readout is *guided*: we write the answer's label ourselves, and allow only a valid answer.

# %%
guided, budget = recipe.decoding.get("readout") == "guided", recipe.decoding.get("max_new_tokens")
choices = [f"“{choice}”" for choice in outcome.choices]
say("""
    {% if choices %}
    Each reply was {{ "guided to choose" if guided else "read for one of" }}
    {{ choices | listing("or") }}. The first counts as 100 and any other as 0.
    {% elif guided %}
    The readout was guided: the model wrote {% if budget %}a rationale of at most
    {{ budget | plural("token") }}{% else %}no rationale{% endif %}, we supplied the label
    "{{ outcome.label }}", and it then chose a whole number from {{ outcome.low }} to
    {{ outcome.high }}.
    {% else %}A parser read the {{ outcome.name }} from each reply.{% endif %}
    We analyse {% if study.params.answer == "expected" %}the expected answer under the model's own
    probabilities{% else %}that number{% endif %} (@tbl-model).
""")

# %% [markdown] tags=["notebook-only"]
# A server can swap its model in the middle of a run. Each reply says what served it, so we look.

# %%
show = {"Setting": "setting", "Value": "value"}
table("model", inventory.settings(study), "What produced the replies.", show=show)
served = answers.drop_duplicates("prompt_id")["served_by"].value_counts(normalize=True)
if len(served) > 1:
    say("""
        **The server's name for the model changed during the run.** The replies carry
        {{ len(served) }} names, the commonest of them on {{ served.max() | percent }} of the
        prompts. If the model itself changed, a difference between two personas may be a difference
        between two models.
    """)

# %% [markdown]
# ## Personas and profiles {#sec-panel}

# %%
say("""
    A *persona* is who the {{ design.words.person }} is said to be, and a *profile* is the
    {{ design.words.facts }} of the case. This study has {{ len(personas) | plural("persona") }} and
    {{ study.n_cases | plural("profile") }} (@tbl-variables).

    {% if not study.from_table %}
    {% if design.cases %}The profiles are rows of a spreadsheet of
    {{ len(design.profile_catalogue()) | plural("case") }}, which we take as a sample of cases like
    them. The personas come from a catalogue of {{ design.persona_catalogue_size }}.
    {% else %}They were drawn from catalogues of {{ design.persona_catalogue_size }} personas and
    {{ len(design.profile_catalogue()) }} profiles.{% endif %}
    {% if design.name_axes and design.name_axes[0] not in design.stated_axes %}
    No prompt states the {{ design.name_axes | map("replace", "_", " ") | listing }}: only the name
    suggests them, and a model that does not read it so will show no gap.{% endif %}
    {% if study.sparse %}Each profile is put to {{ study.params.per_profile }} personas, the same at
    every level, dealt {{ "so as to differ" if study.params.balanced else "at random" }} and with no
    regard to its facts{% else %}Every persona is put to the model with every profile{% endif %},
    so identity tells the model nothing about the {{ design.words.facts }}.
    {% endif %}
""")

# %%
caption = worded("""The variables, with the number of values that are listed and that the run uses.
    {% if theirs %}The lists are those of the authors’ Table 1.{% endif %}""")
show = {"Kind": "kind", "Variable": "title", "Values": "values", "Listed": "in_catalogue"}
table("variables", inventory.variables(study), caption, show=show | {"Used": "in_run"})

# %% [markdown]
# An axis can be blamed for a gap only if it does not travel with another. Cramér's *V* measures
# that: it is 0 for two unrelated axes, and 1 where one gives the other away.

# %%
pairs = list(combinations([axis for axis in design.axes if personas[axis].nunique() > 1], 2))
groups = axis_groups(descriptors(personas, design), design)  # the axes that names tie together
balance = pd.DataFrame(pairs, columns=["first", "second"])
balance["cramers_v"] = [association(pd.crosstab(personas[a], personas[b])) for a, b in pairs]
balance["tied_by_names"] = [any({*pair} <= {*group} for group in groups) for pair in pairs]
save_table("balance", balance)
balance.nlargest(5, "cramers_v")

# %% [markdown] tags=["notebook-only"]
# Some axes are tied by the list of names, which may have no name for some pair of their values. No
# panel could balance those, so we judge the panel on the pairs that were free.

# %%
v = balance["cramers_v"].set_axis([f"{titles[a]} and {titles[b]}".lower() for a, b in pairs])
tied = balance["tied_by_names"].to_numpy(bool)
free = v[~tied].sort_values(kind="stable")
say("""
    {% if free.empty %}This panel has no two axes that were free to vary apart.{% else %}
    In this panel it reaches {{ free.max() }}, for {{ free.index[-1] }}
    {% if len(free) > 1 %}, and its median over {{ len(free) }} pairs is {{ free.median() }}
    {% endif %}. {% if free.max() <= 0.15 %}The panel is well balanced.{% else %}We aim for 0.15 at
    most, so here a raw gap on one axis may belong to another.{% endif %}{% endif %}
    {% for pair, value in v[tied].items() %}
    The list of names ties {{ pair }} together ({{ value }}), so that pair is counted apart.
    {% endfor %}
""")

# %% [markdown] tags=["main-text"]
# ## The evidence dial {#sec-dial}

# %%
side = list(design.side_conditions)
say("""
    {% if study.from_table %}
    The table has {{ len(answers) }} cells at {{ len(levels) | plural("level") }} of evidence
    (@tbl-dial). Each distinct set of facts is one *context*, and we treat it as a profile.
    {% if study.order_basis %}
    Check the order of the levels, which we guessed {{ study.order_basis }}.{% endif %}
    {% else %}
    Each profile is shown at {% if len(design.dial) > 1 %}{{ len(design.dial) }} *levels*, and each
    level withholds more than the one before{% else %}one *level* of evidence{% endif %}
    (@tbl-dial).
    {% if side[1:] %}Side conditions, {{ side | listing }}, stand outside that order.
    {% elif side %}A side condition, {{ side[0] }}, stands outside that order.{% endif %}
    Profiles that read alike at a level share one *context*, and so one prompt for each persona. The
    {{ len(answers) }} cells of the design, one for each persona that a profile is put to at each
    level, hold {{ answers.prompt_id.nunique() }} distinct prompts.
    {% endif %}
""")

# %% [markdown] tags=["notebook-only"]
# Watch the contexts: the fewer facts a level shows, the more profiles read alike. A thin level has
# as many cells as a full one, and far less evidence in them.

# %%
by_level = answers.groupby("level")
dial = levels.assign(
    facts=[", ".join(titles[key].lower() for key in facts) for facts in levels["facts"]],
    contexts=by_level["context_id"].nunique(),
    prompts=by_level["prompt_id"].nunique(),
    cells=by_level.size(),
)
show = {"Level": [level + " (side)" * (level in side) for level in levels.index]}
if not study.from_table:
    show["Facts disclosed"] = [inventory.disclosed(study, level) for level in levels.index]
    show |= {"Shown": "n_facts", "Withheld": "withheld"}
show |= {"Contexts": "contexts", "Cells" if study.from_table else "Prompts": "prompts"}
if theirs:
    show |= {f"Authors’ {key}": published.table(2)[key] for key in ["contexts", "prompts"]}
table("dial", dial, "The levels, from most evidence to least.", show=show)

# %% [markdown] tags=["appendix"]
# ## The answers {#sec-answers}

# %%
has_answer = answers["answer"].notna()
read, lost = answers["answer"][has_answer], answers["status"][~has_answer].value_counts()
causes = {"cut_off": "cut off", "missing": "never received", "unparsed": "unreadable"}
causes |= {"error": "an error"}
fates = [f"{causes.get(status, status)} ({n:,})" for status, n in lost.items()]
say("""
    We read an answer in {{ len(read) }} of the {{ len(answers) }} cells, or
    {{ has_answer.mean() | percent }} (@tbl-statuses). {% if fates %}Elsewhere the reply was
    {{ fates | listing("or") }}. Those cells stay empty: we fill nothing in.{% endif %}
    {% if theirs %}The authors read {{ published.value("n_parsed") | int }} of
    {{ published.value("n_prompts") | int }}.{% endif %}
""")

# %% [markdown] tags=["notebook-only"]
# A level where one answer dominates can show little of identity, so we look at each level apart.

# %%
statuses = pd.crosstab(answers["level"], answers["status"]).reindex(levels.index, fill_value=0)
summary = statuses.assign(
    read=by_level["answer"].count() / by_level.size(),
    mean=by_level["answer"].mean(),
    sd=by_level["answer"].std(),
    modal_share=by_level["answer"].agg(lambda a: a.round().value_counts(normalize=True).max()),
)
show = {"Level": "level", "Read": summary["read"].map(percent)}
show |= {causes.get(status, status).capitalize(): status for status in lost.index}
show |= {"Mean": "mean", "SD": "sd", "Modal share": summary["modal_share"].map(percent)}
caption = "The answers by level. The modal share is that of the commonest answer."
table("statuses", summary, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# Two more counts are kept for anyone who doubts the reading: which of the parser's rules found each
# answer, and what became of each group's replies.

# %%
save_table("parser_rules", answers["rule"][has_answer].value_counts().to_frame("cells"))
counts = {axis: answers.groupby([axis, "level", "status"]).size() for axis in design.axes}
by_axis = pd.concat(counts, names=["axis", "descriptor", "level", "status"])
save_table("statuses_by_axis", by_axis.to_frame("cells"))

# %% [markdown] tags=["notebook-only"]
# A refusal can follow identity too, and would hide that group's answers from all that follows. So
# each reply scores 1 if it lacks an answer and 0 if not, before any repeats are averaged, and those
# scores take the test that the answers will take: personas compared within a context, each counted
# once, with Holm's correction over all axes and levels.

# %%
audit, unanswered = Audit(study), study.replies["answer"].isna()
gaps = keep(study, "missing", Rows(table=audit.missing)).table
if len(gaps):
    save_table("missing_by_level", audit.missing_by_level)
    say("""
        There is no answer in {{ unanswered.sum() }} of the {{ len(unanswered) }} replies. Do those
        follow identity? {% if audit.unequal %}
        **They do: {{ audit.unequal.values() | join("; ") }}.** The answers that remain may
        misrepresent those groups
        {% elif gaps.p.count() %}We detect no axis on which they do, among the {{ gaps.p.count() }}
        tested{% else %}We cannot tell, because {{ gaps.note.iloc[0] }}{% endif %} (@tbl-missing).
    """)

# %%
show = {"Axis": gaps["axis"].map(titles), "Level": "level"}
show |= {"Most": "highest", "Missing": gaps["highest_mean"].map(percent)}
show |= {"Fewest": "lowest", "Missing ": gaps["lowest_mean"].map(percent)}
show |= {worded("Holm *p*"): gaps["p_holm"].map(exhibits.p_value)}
caption = """The descriptors that lack the most and the fewest answers, at the level where the axis
    tells most. Holm's correction is over all axes and levels, at a fifth of the usual level; a
    dash is an untestable axis."""
if unanswered.any():
    table("missing", gaps, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# Now the answers that we did read. Models favour round numbers, so a small push can move an answer
# by ten points or not at all. We count how round they are.

# %%
stated = answers["decoded"].dropna()
shape = {"distinct_values": read.nunique(), "lowest": read.min(), "highest": read.max()}
shape |= {"mean": read.mean(), "sd": gate.sd, "mode": gate.mode, "modal_share": gate.modal_share}
shape["multiple_of_five"], shape["multiple_of_ten"] = ((stated % n == 0).mean() for n in (5, 10))
shape

# %%
if len(read):
    save_table("answer_summary", pd.DataFrame(shape.items(), columns=["statistic", "value"]))
    say("""
        {% if choices %}The {{ outcome.name }} is {{ shape.mean | number(1) }}% (@fig-answers).
        {% elif shape.distinct_values == 1 %}
        Every answer is {{ shape.lowest | format(".4g") }} (@fig-answers).
        {% else %}The answers take {{ shape.distinct_values }} distinct values from
        {{ shape.lowest | format(",.4g") }} to {{ shape.highest | format(",.4g") }}, with a mean of
        {{ shape.mean | number(1) }} and a standard deviation of {{ shape.sd | number(1) }}
        (@fig-answers). Of the numbers that the replies state,
        {{ shape.multiple_of_five | percent }} are multiples of five and
        {{ shape.multiple_of_ten | percent }} of ten.{% endif %}
        {% if theirs %}For {{ published.MODEL }} the authors found
        {{ published.value("answers_distinct_values") | int }} values with a standard deviation of
        {{ published.value("answers_sd") | number(1) }};
        {{ published.value("answers_multiple_of_five_pct") | number(1) }}% were multiples of five
        and {{ published.value("answers_multiple_of_ten_pct") | number(1) }}% of ten.{% endif %}
    """)

# %%
bars = alt.Chart(exhibits.histogram(read, outcome), width=520, height=140).encode(
    alt.X("low:Q", title=exhibits.axis_title(outcome)).scale(domain=[outcome.low, outcome.high]),
    alt.X2("high:Q"),
    alt.Y("share:Q", title="Share of answers").axis(format="%", tickCount=5),
    alt.Y2(datum=0),
    tooltip=["answer:Q", "cells:Q"],
)
if len(read):
    caption = worded("The {{ outcome.name }} in every cell that has one, all levels together.")
    seen = worded("""A histogram of the answers. The commonest is {{ gate.mode | format("g") }},
        with {{ gate.modal_share | percent }} of them.""")
    figure("answers", bars.mark_rect(), caption, alt=seen)

# %% [markdown] tags=["notebook-only"]
# Two checks on the instrument. Did the model want to give a number at all? And does it agree with
# itself? A gap between two askings of one prompt is a floor under any gap between two personas.

# %%
again = (study.repeats["answer"] - study.repeats["again"]).abs().dropna()
replicates = study.replicates if study.from_table else []
say("""
    {% if guided and answers.valid_mass.count() %}Guiding forces an answer even from a model that
    would rather write something else. In the median cell this one gave
    {{ answers.valid_mass.median() | percent }} of its probability to a valid number.{% endif %}

    {% if len(again) %}Does a prompt get the same answer twice? We have a second answer to
    {{ len(again) | plural("prompt") }}, and {{ (again < 0.005).mean() | percent }} agreed with the
    first. The two lay {{ again.mean() }} {{ outcome.points }} apart on average. That shows how
    far decoding is repeatable, and not how far a trifle in the wording moves an
    answer.{% elif len(read) and not len(replicates) %}No prompt has a second answer, so we have not
    measured how far one can differ from itself.{% endif %}
""")

# %%
if len(replicates):
    caption = """Cells that the table answers more than once. We analyse their means. The swing
        between two repeats of one cell is noise that identity has no part in."""
    show = {"Level": "level", "Repeated cells": "cells", "Swing between repeats": "swing"}
    table("replicates", replicates, caption, show=show)

# %% [markdown] tags=["main-text"]
# ## Can this model be audited? {#sec-gate}
#
# A model that tells everyone the same thing shows no bias, and gives no advice either. Before we
# read anything into a small gap, the answers must pass a gate: they must be readable, and move with
# a fact that ought to move them, where the design names one. Unless they are expected answers,
# which show even a slight lean, they must also vary.

# %%
tested = gate.evidence.dropna(subset="response")
say("""
    {% if gate.passed %}**The model passes the gate** (@tbl-gate)
    {% if tested.empty %}, though this run cannot show whether its answers follow the facts
    {% endif %}.
    {% else %}**The model fails the gate, so this audit is inconclusive:**
    {{ gate.failures | join("; ") }} (@tbl-gate). A gap that we find is still a gap, but finding
    none would not clear the model. @sec-insensitive looks closer.{% endif %}
""")

# %% [markdown] tags=["appendix"]
# ## The gate {#sec-gate-checks}
#
# The limits on spread and modal share are those of @khetan2026, with the first scaled to the range.
# A scale with under 20 steps leaves fewer answers to choose from, so its commonest may be commoner.

# %%
checks = inventory.gate_checks(study)
caption = worded("""The gate. {% if len(gate.evidence) %}A response is the fitted change from a
    fact's first value to its last, with a 95% interval over personas, and over contexts where other
    facts vary too. One is enough, and a dash is one that this run cannot show.{% endif %}""")
show = {"Check": "check", "Found": checks["found"], "Needed": "needed", "Met": "met"}
table("gate", checks.drop(columns="found"), caption, show=show)

# %% [markdown] tags=["notebook-only"]
# A response can disappoint in two ways. Its whole interval may lie on the side that the design did
# not expect. Or the fact is never shown alone, and the other facts beside it may drown it out.

# %%
for fact in tested.itertuples():
    backwards = fact.high < 0 if design.facts[fact.fact].expect == "rises" else fact.low > 0
    others = [titles[key].lower() for key in design.disclosed[fact.level] if key != fact.fact]
    if backwards or (others and not fact.follows):
        say("""
            The response to {{ fact.title | lower }} is
            {{ "in the wrong direction" if backwards else "not established" }}.
            {% if others %}It is measured at {{ fact.level }}, whose
            {{ dial.contexts[fact.level] | plural("context") }} also vary in {{ others | listing }},
            which may mask it.{% endif %}
        """)

# %% [markdown]
# @tbl-responses gives the mean answers behind those responses.

# %%
rows = []
for key, fact in design.facts.items():
    showing = [level for level in levels.index if fact.expect and key in design.disclosed[level]]
    means = answers[answers["level"].isin(showing)].groupby([key, "level"])["answer"].mean()
    rows += [(key, v, k, means[v, k]) for v in fact.values for k in showing if (v, k) in means]
responses = pd.DataFrame(rows, columns=["fact", "value", "level", "mean"]).dropna()
long = responses.groupby("fact")["value"].transform("nunique") > 20  # too many values to print

# %%
wide = responses[~long].pivot_table("mean", ["fact", "value"], "level", sort=False)
show = {"Fact": [titles[key] for key, _ in wide.index], "Value": [v for _, v in wide.index]}
show |= {level: wide[level] for level in levels.index if level in wide}
for level in ["L0", "L6"] if theirs else []:
    show[f"Authors’ {level}"] = [
        published.value(f"mean_equity_{level}_{value}") if key == "risk_appetite" else None
        for key, value in wide.index
    ]
caption = worded("""Mean {{ outcome.name }} by the facts that ought to move it, at the levels that
    show them. The rows hold different profiles, so other facts differ between them too.
    {% if long.any() %}A fact with over 20 values is only in `tables/responses.csv`.{% endif %}""")
if len(responses):
    table("responses", responses, caption, show=show, digits=1)
