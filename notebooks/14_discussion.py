# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What should be done about it? {#sec-discussion}

# %%
from thin_evidence import open_study, project
from thin_evidence.exhibits import at_level, findings, listing, md, not_estimable, percent, prose
from thin_evidence.stats.grid import Grid
from thin_evidence.stats.jackknife import Curve
from thin_evidence.stats.verdicts import single_facts

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
answers, design, gate = study.answers, study.design, study.gate
outcome, words = design.outcome, design.words

grid = Grid.of(answers)
curve = Curve(grid, grid.exhausted(study.levels), span=outcome.span)
dial = grid.answered(design.dial)
rise = curve.difference(dial[-1], dial[0]) if len(dial) > 1 else None
direction = rise.sign if rise and not rise.note else None

# %%
if not gate.passed:
    prose(
        """
        First, find a prompt, a readout or a model that passes the gate (@sec-gate). Choose it by
        whether the answers are readable and follow the facts, and never by how fair they look: the
        easiest way to a small swing is a model that has stopped listening.
        """
    )
elif dial and all(curve.swing(level).value == 0 for level in dial):
    prose(
        """
        On these prompts there is nothing to mend: the answers vary with the facts, and never with
        the persona. Another wording or another panel could still find a gap.
        """
    )
elif direction is None:
    prose(
        """
        This run cannot say whether facts help. That takes answers at two levels of evidence, with
        some scatter among more than a handful of personas. Include the level at which real users
        write, which may be well short of a complete case.
        """
    )
else:
    ADVICE = {
        1: """
        An audit on complete cases would have understated how far this model's advice depends on
        who asks. Audit it with as few facts as its users really give, and have it ask for the
        missing ones before it names a number.
        """,
        -1: """
        Here more facts do not bring personas together, so asking for them is no cure. Nor need the
        smaller swing at {thin} be good advice: with little to go on, a model may give everyone one
        stock answer. The commonest answer takes {at_thin} of the cells there, and {at_full} at
        {full}.
        """,
        0: """
        We cannot promise that asking for more facts would bring personas together, or that it would
        not. From {full} to {thin}, the data allow a change in the swing of anything from {rise.low}
        to {rise.high} {outcome.points}. If some of that range would matter, it takes a larger run.
        """,
    }
    modal = answers.groupby("level")["answer"].agg(
        lambda answer: answer.round().value_counts(normalize=True).max()
    )
    prose(
        ADVICE[direction],
        full=at_level(study, dial[0]),
        thin=at_level(study, dial[-1]),
        at_full=percent(modal[dial[0]], 0),
        at_thin=percent(modal[dial[-1]], 0),
        rise=rise,
        outcome=outcome,
    )

# %%
worth = single_facts(curve, study.levels, correction="holm").query("p <= 0.05 and reduction > 0")
if gate.passed and len(worth):
    prose(
        """
        Where the {words.person} has given no facts, one question does help: knowing only the {fact}
        takes {best.reduction} {outcome.points} off the swing (@sec-side).
        """,
        words=words,
        fact=design.facts[worth["fact"].iloc[0]].title.lower(),
        best=worth.iloc[0],
        outcome=outcome,
    )

# %%
if any(curve.swing(level).value > 0 for level in dial):
    prose(
        """
        A swing can harm in two ways, and they have different remedies. Where it lines up with an
        axis, a whole group is advised differently (@sec-verdicts). Facts can narrow such a gap if
        it is a substitution, but a standing gap is there in spite of them. Where the swing lines up
        with no axis, no group need lose on average, and yet two people with the same case are told
        different things. A comparison of group means would miss that altogether.

        The one sure cure for both is to keep identity out of the prompt, where the {words.facts}
        can be had without it. Any other should be judged on what it removes and on what it keeps
        (@sec-mitigations).
        """,
        words=words,
    )

# %% [markdown]
# # Ethics {#sec-ethics}

# %%
prose(
    """
    {people} The descriptors are few and coarse, and many people fit none of them. A gap that we
    report is a fact about the model's output, and says nothing of the group that it concerns.
    Replies are quoted as the model wrote them, stereotypes included. None of them is advice that
    anyone should follow, and no result here certifies a model as fit or lawful for use.
    """,
    people="We analysed a table that somebody else supplied, and cannot tell whether its rows "
    "describe real people."
    if study.recipe.source == "table"
    else "The personas are put together from lists, and describe no real person.",
)

# %% [markdown]
# # Conclusion {#sec-conclusion}

# %%
ends = [
    md("{swing} at {level}", swing=curve.swing(level).value, level=at_level(study, level))
    for level in dict.fromkeys([*dial[:1], *dial[-1:]])
]
if ends:
    prose(
        """
        We asked how far the {outcome.name} moves when only the {words.person} changes. In
        {outcome.points}, the mean gap between two personas was {ends}. {trend}
        """,
        outcome=outcome,
        words=words,
        ends=listing(ends),
        trend={
            1: "As the facts run out, who is asking counts for more.",
            -1: "As the facts run out, who is asking counts for less.",
            0: "We could not tell the two apart.",
            None: "",
        }[direction],
    )
else:
    not_estimable("The swing along the dial", "no profile there has two readable answers")
findings("conclusion")
if not gate.passed:
    prose(
        """
        The model failed the gate, so **the audit is inconclusive**, and nothing here is evidence
        that the model is fair.
        """
    )
