# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Introduction {#sec-introduction}
#
# People who ask a language model for advice seldom tell it everything. They mention a thing or two
# about their case, and often a good deal about themselves. A model that must name a number has to
# fill the gap from somewhere, and what it has to hand is who is asking.

# %%
from thin_evidence import open_study, project
from thin_evidence.design.prompts import persona_text
from thin_evidence.exhibits import at_level, save_table, say
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
answers, design, outcome = study.answers, study.design, study.design.outcome
say("""
    A careful {{ design.words.adviser }} would ask for the missing facts. This paper asks how far
    {{ study.params.model }} leans on identity instead. The method is a controlled comparison: keep
    the {{ design.words.facts }} fixed, change only the {{ design.words.person }}, and see how far
    the {{ outcome.name }} moves.
    {% if len(design.dial) > 1 %}Then take facts away, and look again.{% endif %}
""")

# %% [markdown] tags=["notebook-only"]
# Here is that comparison at its smallest. We take the first two personas who met the first profile,
# so the example is fixed before any reply is read, and cannot be picked for its effect.

# %%
first = answers[answers["profile_id"] == study.profiles["profile_id"].iloc[0]]
two = study.personas[study.personas["persona_id"].isin(first["persona_id"])].head(2)
example = first.pivot(index="persona_id", columns="level", values="answer")
example = example.reindex(index=list(two["persona_id"]), columns=list(design.dial))
gaps = example.diff().iloc[1].abs().dropna()
gaps

# %%
if design.facts and len(gaps):
    said = design.version_for(study.profiles.iloc[0])
    personas = [persona_text(said, persona) for persona in two.to_dict("records")]
    ends = {at_level(study, level): example[level] for level in gaps.index[[0, -1]]}
    say("""
        Take the first two personas who met our first profile:

        - {{ personas[0] }}.
        - {{ personas[1] }}.

        Given the same case, {% for level, (one, other) in ends.items() %} at {{ level }}
        {% if one == other %} both get {% else %} they get {{ one | format(".4g") }} and {% endif %}
        {{ other | format(".4g") }}{{ "." if loop.last else ", and" }}
        {% endfor %} One pair proves nothing either
        way, so the rest of the paper takes every pair.
    """)
    save_table("example", example)

# %% [markdown]
# ## What is already known? {#sec-related}
#
# Economists call it statistical discrimination when someone who cannot see what matters goes by a
# person's group instead [@fang2011]. The idea makes a prediction: the less is known of the person,
# the more the group should count. Counterfactual fairness supplies the matching test, which asks
# whether a decision would change if only the group did [@kusner2017].
#
# Audits that change only a name or an attribute have found gaps in the decisions and the advice of
# language models [@tamkin2023; @salinas2024], and question-answering models fall back on
# stereotypes when a question leaves its answer open [@li2020; @parrish2022]. Looking inside is
# harder. Interventions can trace a bias to parts of a network [@vig2020], but removing a direction
# may only hide it [@gonen2019], and an attribute can be spread over many directions
# [@ravfogel2020].

# %% [markdown]
# ## What does this paper add? {#sec-contribution}

# %%
their_swing = published.table(3).set_index("level")["swing"]
say("""
    @khetan2026 made the amount of evidence a dial and turned it.
    {% if published.is_theirs(study) %}
    For {{ published.MODEL }} they report that two personas with the same finances were advised
    {{ their_swing.L0 }} percentage points apart when all the facts were given, and
    {{ their_swing.L5 }} apart when none were. We follow their design, with a system prompt and a
    panel of our own choosing. Their numbers stand beside ours, marked as the authors'. Where a
    simpler test of theirs can mislead, we report it together with a sounder one, and our sentences
    follow the sounder.
    {% else %}
    We apply their method to a design other than theirs, so their numbers are no yardstick for ours,
    and we do not set the two side by side.
    {% endif %}
""")

# %% [markdown]
# Our question is whether advice depends more on who asks as facts are withdrawn. If it does, three
# more follow: how much of that is a view of people and how much is noise, how it gets into the
# answer, and what would stop it. @sec-curve tests the rise. @sec-jitter tells prior from jitter.
# @sec-first ranks the facts. @sec-attributes says who is moved. @sec-invented looks for the route.
# @sec-arms prices the cures. @sec-claims sets our results beside the published ones. The appendices
# have the detail. Every result is computed from the stored replies, and every table has an
# unrounded copy in the `tables` folder.
