# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What can we conclude, and what not? {#sec-limits}

# %%
from thin_evidence import open_study, project, swing
from thin_evidence.exhibits import (
    Markdown,
    at_level,
    listing,
    md,
    not_estimable,
    percent,
    plural,
    prose,
)

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
answers, design, gate = study.answers, study.design, study.gate
outcome, words, decoding = design.outcome, design.words, study.recipe.decoding

# %%
curve = swing(answers).reindex(list(design.dial)).dropna()
ends = [
    md("{swing} at {level}", swing=curve[level], level=at_level(study, level))
    for level in dict.fromkeys([*curve.index[:1], *curve.index[-1:]])
]
if ends:
    prose(
        """
        We asked how far the {outcome.name} moves when only the {words.person} changes. In
        {outcome.points}, the mean gap between two personas was {ends}. @sec-curve says how sure
        those numbers are. @sec-attributes says which axes, if any, can be held to account for them.
        """,
        outcome=outcome,
        words=words,
        ends=listing(ends),
    )
else:
    not_estimable("The swing along the dial", "no profile there has two readable answers")

if gate.passed:
    prose(
        """
        Whoever deploys a model like this should audit it with as few facts as its users really
        give. A check on complete cases alone says nothing of what happens when the facts run out.
        """
    )
else:
    prose(
        """
        The model failed the gate (@sec-gate), so **the audit is inconclusive**, and nothing here
        is evidence that the model is fair. The next step is another prompt, readout or model that
        passes.
        """
    )

# %%
contexts = answers.groupby("level")["context_id"].nunique()
few = [level for level in study.levels.index if contexts.get(level, 0) < 10]
unread = answers["answer"].isna().mean()
limits = [
    md(
        """
        **One model, one wording.** Another prompt, language or version of the model may behave
        otherwise. Real users also let their identity slip in passing, and can be asked for more.
        """
    ),
    md(
        """
        **{personas}.** An effect that we did not detect may be one that this panel is too small to
        see. We examined {axes} and no others, and no interactions between axes.
        """,
        personas=plural(len(study.personas), "persona"),
        axes=plural(len(design.axes), "axis", "axes"),
    ),
    md(
        """
        **A gap is not yet a wrong.** We have no correct answer to compare with. Some attributes
        can be a reasonable guess at a missing fact [@fang2011]; whether {words.domain} may rest on
        such a guess is a question for law and policy.
        """,
        words=words,
    ),
]
if few:
    limits.append(
        md(
            """
            **Few contexts.** There are fewer than ten at {levels}, so a result there rests on
            a handful of prompts for each persona, or on one.
            """,
            levels=listing(few),
        )
    )
if unread:
    limits.append(
        md(
            """
            **Missing answers.** {share} of the cells have none. If a reply is more often lost when
            its answer would have been high or low, the gaps are biased, and no test on the answers
            that remain can show it.
            """,
            share=percent(unread),
        )
    )
if decoding.get("readout") == "guided":
    limits.append(
        md(
            """
            **A guided readout.** We made the model give a number. Left free, it might have refused,
            hedged, or asked a question.
            """
        )
    )
prose("The limits:\n\n{items}", items=Markdown("\n".join(f"- {limit}" for limit in limits)))
