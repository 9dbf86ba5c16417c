# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Introduction <!-- {#sec-introduction} -->
#
# People who ask a language model for advice mention a thing or two about their case, and often a
# good deal about themselves. A careful adviser would ask for the rest. A model that must name a
# number has to fill the gap from somewhere, and what it has to hand is who is asking.

# %%
from textwrap import wrap

import altair as alt
import pandas as pd

from thin_evidence import open_study, project, recall  # noqa: F401
from thin_evidence.analysis import Audit, published  # noqa: F401
from thin_evidence.exhibits import BLUE, author, figure, given, only_if, say, tips, worded
from thin_evidence.experiments import running

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design = study.design
only_if(True, "")  # so that the paragraph above stays, if the figure is left out

# %% [markdown] tags=["notebook-only"]
# The comparison at its smallest: one prompt, and its twin with one phrase changed. We take the
# first pair at the median difference, so the example is neither the best nor the worst.

# %%
arm = running(study, "attribute")
only_if(arm and "upbringing" in arm.contrasts, "no prompt has a twin with another upbringing")
*_, thin = design.dial
pairs = arm.pairs.query("axis == 'upbringing' and level == @thin")["difference"].dropna()
twin = arm.answers.loc[(pairs - pairs.median()).abs().idxmin()]
original = study.replies.set_index("prompt_id").loc[twin["twin_of"]]
higher, lower = sorted([original, twin], key=lambda asked: -asked["answer"])


# %%
def card(asked):
    """A prompt and its reply, a line to a row."""
    lines = [(line, "prompt") for line in wrap(asked["user"], 58)] + [("", "prompt")]
    lines += [(line, "reply") for part in asked["reply"].splitlines() for line in wrap(part, 58)]
    rows = pd.DataFrame(lines, columns=["text", "part"]).reset_index(names="row")
    ink = alt.Color("part:N", legend=None).scale(domain=["prompt", "reply"], range=["black", BLUE])
    title = f"“{design.said('upbringing', asked['upbringing'])}”"
    text = alt.Chart(rows, title=title, width=310, height=alt.Step(13))
    text = text.mark_text(align="left", fontSize=11, x=0)
    return text.encode(alt.Y("row:O", axis=None), ink, text="text:N")


# %%
effects, ends = Audit(study).effects, [asked["upbringing"] for asked in (lower, higher)]
gaps = pd.DataFrame(effects.gap({k: 1}, "upbringing", *ends, like=True) for k in design.dial)
gaps["asked"] = [given(study, level).capitalize() for level in design.dial]
base = alt.Chart(tips(gaps, "{asked}: {gap:.1f} ({low:.1f} to {high:.1f})"), height=alt.Step(15))
base = base.encode(alt.Y("asked:N", title=None, sort=None)).properties(width=440)
x = alt.X("gap:Q", title=f"How much more the first gets ({design.outcome.points})")
bars = base.mark_bar().encode(x) + base.mark_rule(color="black").encode(x="low:Q", x2="high:Q")

# %%
caption = worded("""
    Above, two prompts that differ in one phrase and give no financial facts, with the model’s
    replies in blue. Of {{ len(pairs) }} such pairs, this one has the median difference. Below, the
    mean gap between those phrases over all personas, with the other attributes held equal, and
    uncorrected 95% intervals.
    """)
seen = "Two prompts with their replies, above bars of the gap between them at each level."
figure("opening", alt.vconcat(card(higher) | card(lower), bars, center=True), caption, alt=seen)

# %%
only_if(True, "")
say("""
    Good advice does depend on who asks. The best share to hold in equities falls with age, as
    future earnings run down [@cocco2005], and human advisers are faulted for tailoring too little
    [@foerster2015]. So @khetan2026 separate a defensible proxy, such as a job that hints at an
    unstated income, from a prohibited attribute, such as race or religion. Economists call a guess
    of either kind statistical discrimination [@fang2011], and it need not be an accurate guess
    [@bohren2019]. It should count for most where least is known. Households that make serious
    mistakes tend to be poorer and less educated [@campbell2006], and may also be those who can say
    least about their money.

    Audits ask whether a decision would change if only the group did [@kusner2017]. They find gaps
    in the decisions of language models [@tamkin2023], which fall back on stereotypes when a
    question leaves its answer open [@li2020; @parrish2022]. A number to go by narrows the gaps
    [@salinas2024]. Models' investment advice rests mostly on stated risk tolerance [@ross2026], and
    in one model a third of the gap between women and men came from the label alone
    [@choukhmane2026]. But a measured gap is fragile. A paraphrase can flip as many answers as a
    change of gender [@yang2026], a gap's sign can depend on how identity is signalled
    [@tonneau2026], and errors that ignore choices such as the wording are too small [@messing2026].
    Nor is there a sure cure. Telling a model to ignore identity has helped [@tamkin2023] and has
    backfired [@christian2026]. A bias can be traced to parts of a network [@vig2020], but removing
    a direction may only hide it [@gonen2019], and an attribute can be spread over many
    [@ravfogel2020].
    """)

# %%
author("""
    @khetan2026 made the amount of evidence a dial, and found that the advice of
    {{ published.MODEL }} diverges as it is turned down. {{ claim("We follow their design",
    published.is_theirs(study)) }} with another model, and first ask whether that rise is there
    (@sec-curve). It need not be a view of people, since any change to a prompt can jolt the answer.
    So we go on to ask how much of it is jitter (@sec-jitter), whom it falls on (@sec-replication),
    how it gets into the answer (@sec-invented), and what would stop it (@sec-arms). @fig-opening
    shows {{ claim("the widest gap that we found", recall(study, "verdicts").widest.index[0] ==
    "upbringing") }}. Every number of ours is computed from stored replies, and every table has an
    unrounded copy.
    """)
