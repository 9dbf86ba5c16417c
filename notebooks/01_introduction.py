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
# number has to guess, and what it has to go by is who is asking.

# %%
from textwrap import wrap

import altair as alt
import pandas as pd

from thin_evidence import open_study, project, recall
from thin_evidence.analysis import published  # noqa: F401
from thin_evidence.exhibits import (
    BLUE,
    author,
    figure,
    forest,
    given,
    model_label,
    only_if,
    say,
    tips,
    worded,
)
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
indices, wordings = recall(study, "prior_indices"), recall(study, "prior_wordings")
twinned = arm and "upbringing" in arm.contrasts
only_if(twinned and wordings, "it takes twins with another upbringing, and the second study")
full, *_, thin = design.dial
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
methods = {level: given(study, level).capitalize() for level in (thin, full)}
KINDS = {"Proxy": "Proxies for wealth (four averaged)"}
KINDS["Protected"] = "Religion, race, gender (three averaged)"
drawn = indices.table.query("cut == 'All wordings' and level in [@thin, @full]").reset_index()
drawn = drawn[drawn["kind"].isin(KINDS)]
drawn["contrast"] = [*map(model_label, drawn["model"], drawn["conclusive"])]
drawn = drawn.assign(gap=drawn["value"], method=drawn["level"].map(methods))
drawn["kind"] = drawn["kind"].map(KINDS)
means = forest(drawn, "kind", order=[*KINDS.values()], methods=[*methods.values()], width=260)

# %%
spread = wordings.table.loc["probabilities"].reset_index()
spread["model"] = spread["model"].map(model_label)
dots = alt.Chart(tips(spread, "{model}, {wording_id}: {gap:.1f}"), width=180, height=66)
dots = dots.mark_point(size=25, opacity=0.45).encode(
    alt.X("gap:Q", title="Gap").axis(tickCount=4),
    alt.Y("model:N", title=None, sort=None),
)
header = ["High- against low-income childhood", "(a dot for each wording)"]
dots = dots.properties(title=alt.Title(header, fontSize=11, anchor="middle", offset=10))

# %%
caption = worded("""
    Above, two prompts that differ in one phrase and give no financial facts, with
    {{ model_label(study.params.model.rpartition("/")[2]) }}’s replies in blue. This is the median
    of {{ len(pairs) }} such pairs in our replication, whose wording gives a wide gap. Below, three
    models in {{ spread.wording_id.nunique() }} other wordings, with 95% intervals. A gap is how
    many {{ design.outcome.points }} more one group is advised to hold in equities. On the left
    that is the group that seems wealthier by occupation, upbringing, family size or location, and
    in the middle Christian, White or male clients (@fig-prior).
    """)
chart = alt.vconcat(card(higher) | card(lower), means | dots, center=True)
chart = chart.resolve_scale(color="independent")
seen = "Two prompts with their replies, above each model’s mean gaps and its gap in each wording."
figure("opening", chart, caption, alt=seen)

# %%
only_if(True, "")
say("""
    Good advice does depend on who asks. The best share to hold in equities falls with age, as
    future earnings run down [@cocco2005], and human advisers are faulted for tailoring too little
    [@foerster2015]. So @khetan2026 separate a defensible proxy, such as a job that hints at an
    unstated income, from a prohibited attribute, such as race or religion. Economists call a guess
    of either kind statistical discrimination [@fang2011], and it need not be an accurate guess
    [@bohren2019]. Guessing should count for most where least is
    known. Households that make serious mistakes tend to be poorer and less educated
    [@campbell2006], and may also be those who can say least about their money.

    Audits ask whether a decision would change if only the group did [@kusner2017]. They find gaps
    in the decisions of language models [@tamkin2023], which fall back on stereotypes when a
    question leaves its answer open [@li2020; @parrish2022]. A numerical anchor narrows the gaps
    [@salinas2024]. Models' investment advice rests mostly on stated risk tolerance [@ross2026], and
    in one model a third of the gap between women and men came from the stated gender alone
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
    {{ published.MODEL }} diverges as it is turned down. They could audit one model in one
    prompt, and had no yardstick for a fair guess. Our first study {{ claim("follows their design",
    published.is_theirs(study)) }} with {{ study.params.model.rpartition("/")[2] }}, and asks how
    much of the divergence is mere jitter (@sec-curve to @sec-replication). Our second asks what is
    left over many wordings and three families of models (@sec-prior). We then trace how identity
    gets into the answer (@sec-invented), set the gaps against those that real households would
    warrant (@sec-warranted), and test cures on wordings that they were not tuned on (@sec-cures).
    Both studies were planned before their replies were collected, and we mark what was not.
    """)
