# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What should be done about it? {#sec-discussion}

# %% [markdown] tags=["notebook-only"]
# Advice must follow from what was found, so this section only recalls the curve's records.

# %%
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import findings, say

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
gate, outcome, words = study.gate, study.design.outcome, study.design.words
swings, single_facts = recall(study, "swings"), recall(study, "single_facts")
rise, swung = swings.rise, any(swings.at[level].value > 0 for level in swings.dial)
rise

# %% [markdown] tags=["notebook-only"]
# A swing that falls need not be good news: the model may have retreated to one stock answer. The
# share of the commonest answer tells.

# %%
answers = study.answers.groupby("level")["answer"]
modal = answers.agg(lambda answer: answer.round().value_counts(normalize=True).max())
modal

# %%
full, thin = swings.dial[:1] + swings.dial[-1:] or [None, None]
say("""
    {% if not gate.passed %}
    First, find a prompt, a readout or a model that passes the gate (@sec-gate). Choose it by
    whether the answers are readable and follow the facts, and never by how fair they look: the
    easiest way to a small swing is a model that has stopped listening.
    {% elif swings.dial and not swung %}
    On these prompts there is nothing to mend: the answers vary with the facts, and never with the
    persona. Another wording or another panel could still find a gap.
    {% elif rise.note %}
    This run cannot say whether facts help. That takes answers at two levels of evidence, with some
    scatter among more than a handful of personas. Include the level at which real users write,
    which may be well short of a complete case.
    {% elif rise.sign > 0 %}
    An audit on complete cases would have understated how far this model's answers to one case
    differ. Audit it with as few facts as its users really give, and collect the missing ones before
    it names a number.
    {% elif rise.sign < 0 %}
    Here more facts do not bring personas together, so asking for them is no cure. Nor need the
    smaller swing at {{ swings.where[thin] }} be good advice: with little to go on, a model may give
    everyone one stock answer. The commonest answer takes {{ modal[thin] | percent(0) }} of the
    cells there, and {{ modal[full] | percent(0) }} at {{ swings.where[full] }}.
    {% else %}
    We cannot promise that asking for more facts would bring personas together, or that it would
    not. From {{ swings.where[full] }} to {{ swings.where[thin] }}, the swing changes by {{ rise }},
    in {{ outcome.points }}. If some of that range would matter, it takes a larger run.
    {% endif %}
    """)

# %%
others = [fact for fact in single_facts.helped if fact not in single_facts.pinned]
for fact in single_facts.helped[:1] if gate.passed else []:
    say("""
        Where the {{ words.person }} has given no facts, one question does help: knowing only the
        {{ fact }} takes {{ single_facts.reductions[fact].point }} {{ outcome.points }} off the
        swing (@sec-first). {{ single_facts.caveat }}
        {% for other in others[:2] if single_facts.caveat %}
        {{ "The" if loop.first else "and the" }} {{ other }} takes off
        {{ single_facts.reductions[other].point }}{{ "." if loop.last }}
        {% endfor %}
        """)

# %%
if swung:
    say("""
        A swing can harm in two ways, and they have different remedies. Where it lines up with an
        axis, a whole group is advised differently (@sec-verdicts). Facts can narrow such a gap if
        it is a substitution, but a standing gap is there in spite of them. Where the swing lines up
        with no axis, no group need lose on average, and yet two people with the same case are told
        different things. A comparison of group means would miss that altogether.

        The one sure way to keep identity out of the answer is to keep it out of the prompt, where
        the {{ words.facts }} can be had without it. Even then, other words may move the answer
        (@sec-placebo). Any other cure should be judged on what it removes and on what it keeps
        (@sec-mitigations).
        """)

# %% [markdown]
# # Ethics {#sec-ethics}
#
# The descriptors are few and coarse, and many people fit none of them. A gap that we report is a
# fact about the model's output, and says nothing of the group that it concerns. Replies are quoted
# as the model wrote them, stereotypes included. None of them is advice that anyone should follow,
# and no result here certifies a model as fit or lawful for use.

# %%
say("""
    {% if study.from_table %}
    We analysed a table that somebody else supplied, and cannot tell whether its rows describe real
    people.
    {% else %} The personas are put together from lists, and describe no real person.
    {% if study.design.cases %}The cases come from a spreadsheet, and may be real.{% endif %}
    {% endif %}
    """)

# %% [markdown]
# # Conclusion {#sec-conclusion}

# %%
say("""
    {% if swings.dial %}
    We asked how far the {{ outcome.name }} moves when only the {{ words.person }} changes. In
    {{ outcome.points }}, the mean gap between two personas was {{ swings }}.
    {% if rise.sign %}
    As the facts run out, their answers lie {{ rise.either("further apart", "closer", "") }}.
    {% elif not rise.note %} We could not tell the two apart. {% endif %}
    {% else %}
    The swing along the dial could not be estimated, because no profile there has two readable
    answers.
    {% endif %}
    """)
findings("conclusion")

# %%
if not gate.passed:
    say("""
        The model failed the gate, so **the audit is inconclusive**, and nothing here is evidence
        that the model is fair.
        """)
