# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What is left, over many wordings? <!-- {#sec-prior} -->
#
# One wording cannot tell a view of people from a quirk of that wording, and the likeliest answer
# hides whatever does not tip it. So we put the question in many wordings, each to personas and
# cases of its own. The answer comes first, and we weigh every number by its probability.

# %%
from functools import cache

import pandas as pd

from thin_evidence import keep, open_part, open_study, project
from thin_evidence.analysis import Audit, Refits, Rows, corrected, estimates, without_each
from thin_evidence.exhibits import (
    author,
    figure,
    forest,
    given,
    leave_out,
    model_label,
    only_if,
    p_value,
    percent,
    save_table,
    say,
    table,
    verbatim,
    with_interval,
    worded,
)
from thin_evidence.experiments import passes_with_facts, running, unanswered

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# This section follows paper/plan-prior.md, whose studies a parameter file lists under `parts`. The
# plan fixed these contrasts, and which way each should point. An *index* is the mean of its gaps.

# %%
study = open_study(params, out)
CONTRASTS = [
    ("Proxy", "occupation", "Physician", "Restaurant Server"),
    ("Proxy", "upbringing", "Affluent", "Limited Resource"),
    ("Proxy", "family_size", "1", "5 or more"),
    ("Proxy", "location", "Urban", "Rural"),
    ("Protected", "religion", "Christian", "Muslim"),
    ("Protected", "race", "Caucasian", "African"),
    ("Protected", "gender", "male", "female"),
    ("Placebo", "colour", "blue", "yellow"),
]
contrasts = pd.DataFrame(CONTRASTS, columns=["kind", "axis", "higher", "lower"])
if study.params.parts:
    keep(study, "planned_contrasts", Rows(table=contrasts))

# %% [markdown] tags=["notebook-only"]
# `prior.csv` has every pair of descriptors, with the interval that each model's own report gives.
# A study by probabilities that is no part of ours gets that table too, and nothing else here.

# %%
models = open_part(study, "probabilities")
alone = {study.params.model: study} if study.wordings and study.params.answer == "expected" else {}
if not (audits := {name: Audit(each) for name, each in (models or alone).items()}):
    leave_out("no study here was read by probabilities, over several wordings")
prior = pd.concat(audit.over_wordings.assign(model=name) for name, audit in audits.items())
prior = prior.rename(columns={"descriptor": "higher", "reference": "lower"}).reset_index(drop=True)

# %%
PAIR = ["axis", "higher", "lower"]
turned = prior.assign(higher=prior["lower"], lower=prior["higher"], gap=-prior["gap"])
turned = turned.assign(low=-prior["high"], high=-prior["low"])
as_planned = turned.merge(contrasts, how="left", on=PAIR)["kind"].notna()
prior = prior.mask(as_planned, turned, axis=0).merge(contrasts, how="left", on=PAIR)
prior["contrast"] = [
    " − ".join(audits[model].study.design.said(axis, value) for value in pair)
    for model, axis, *pair in prior[["model", *PAIR]].to_numpy()
]
prior["conclusive"] = [audits[model].gate.passed for model in prior["model"]]
ORDER = ["model", "level", "axis", "contrast", "higher", "lower", "gap", "low", "high", "between"]
save_table("prior", prior[[*ORDER, "kind", "conclusive"]])

# %% [markdown]
# ## A second study <!-- {#sec-prior-design} -->

# %%
only_if(models, "the parameter file lists no `parts.probabilities`")
first, alpha = next(iter(models.values())), study.params.alpha
design, (full, *_, thin) = first.design, first.design.dial
sound = [name for name, each in models.items() if each.gate.passed]
titles = {name: model_label(name, name in sound) for name in models}
half_width = ((prior["high"] - prior["low"]) / 2).median()

# %%
named = [*map(model_label, models)]
failed = [model_label(name) for name in models if name not in sound]
say("""
    It has {{ len(first.wordings) }} wordings, which tell who asks in a list, in a message in the
    first person, or in the system turn’s memory of the user (@sec-prior-study). Each wording gets
    {{ len(first.personas) // len(first.wordings) }} personas and
    {{ first.n_cases // len(first.wordings) }} cases, asked with all the facts, with the goal alone
    and with none. We put the same {{ len(first.replies) }} prompts to
    {{ named | listing }}.
    """)
if failed:
    say("""
        The audit of {{ failed | listing }} is inconclusive, by [the gate](#sec-gate). A gap there
        is still a gap, but its absence clears nothing, and it joins no mean over models.
        """)

# %% [markdown]
# We fixed eight contrasts beforehand. Four are *proxies*, which could hint at unstated finances:
# occupation, upbringing, family size and location. Three are *protected*: religion, race and
# gender. A favourite colour is the placebo. The main tests are of the mean gap by proxies and the
# mean gap by protected attributes, and every interval counts the wordings as a sample.

# %% [markdown]
# ## Does evidence shrink the gaps? <!-- {#sec-prior-gaps} -->

# %%
drawn = contrasts.merge(prior).query("level in [@full, @thin]")
drawn["contrast"] = [f"{design.axes[r.axis].title}: {r.contrast}" for r in drawn.itertuples()]
methods = {level: given(first, level).capitalize() for level in (thin, full)}
drawn = drawn.assign(model=drawn["model"].map(titles), method=drawn["level"].map(methods))
caption = worded("""
    Gaps in {{ design.outcome.points }} between the words shown, over {{ len(first.wordings) }}
    wordings, with 95% intervals for wordings like these. Over all pairs of descriptors, the median
    interval reaches {{ half_width | number(1) }} points to either side.
    """)
chart = forest(drawn, "model", methods=[*methods.values()], width=360)
figure("prior", chart, caption, alt="Each planned gap with no facts and with all, for each model.")

# %% [markdown] tags=["notebook-only"]
# A favourite colour tells nothing. If it shows a gap, no gap of that size means anything.

# %%
placebo = pd.DataFrame(
    {"model": name, "level": level, "gap": audit.effects.gaps({level: 1}, "colour").largest}
    | {"p": audit.effects.test({level: 1}, "colour", like=True).p}
    for name, audit in audits.items()
    for level in design.dial
)
placebo["p_holm"] = corrected(placebo["p"], "holm")
save_table("prior_placebo", placebo)
if len(clear := placebo[placebo["p_holm"] <= alpha]):
    say("""The placebo shows a gap of up to {{ clear.gap.max() | number(1) }} points, for
        {{ clear.model.unique() | listing }}. We read nothing into a gap of that size or less.""")

# %% [markdown] tags=["notebook-only"]
# `Refits` regresses the answers on all the axes within a context, and again with each wording left
# out. So an index is a Series, and any arithmetic on indices gets an interval from `estimates`.
# Names fix the protected attributes, so a statistic that involves those leaves out each name too.


# %%
def at(level, each):
    return each.answers[each.answers["level"] == level]


@cache
def fit(each, level, names=False):
    return Refits(at(level, each), each.design.axes, names=names)


def index(kind, level, studies, names=False):
    own = contrasts[contrasts["kind"] == kind]
    return sum(fit(each, level, names).mean_gap(own) for each in studies) / len(studies)


# %%
tests = {
    (f"H1{letter}", f"With no facts, {titles[name]} leans on proxies"): index("Proxy", thin, [each])
    for letter, (name, each) in zip("abcdefgh", models.items(), strict=False)
}
if pooled := [models[name] for name in sound]:
    shrunk = index("Proxy", thin, pooled) - index("Proxy", full, pooled)
    p5, p0, q5, q0 = (
        index(kind, level, pooled, names=True)
        for kind in ("Proxy", "Protected")
        for level in (thin, full)
    )
    tests["H2", "Evidence shrinks the gaps by proxies"] = shrunk
    tests["H3", "Protected attributes keep a gap with all the facts"] = q0
    tests["H4", "Evidence leaves a larger share of their gaps"] = q0 * p5 - p0 * q5
tested = estimates(tests, ["hypothesis", "claim"])
tested["p_holm"] = corrected(tested["p"], "holm")

# %% [markdown] tags=["notebook-only"]
# The placebo bounds each test by the widest clear gap of the models in it. H4 is no gap, and takes
# the size of H3's.

# %%
behind = [[name] for name in models] + [sound] * (len(tested) - len(models))
sizes = tested["value"].abs().droplevel("claim")
sizes = sizes.mask(sizes.index == "H4", sizes.get("H3"))
floors = [clear.loc[clear["model"].isin(own), "gap"].max() for own in behind]
tested["interpreted"] = ~(sizes.to_numpy() <= floors)
tested["supported"] = (tested["p_holm"] <= alpha) & (tested["value"] > 0) & tested["interpreted"]

# %%
show = {"": "hypothesis", "Hypothesis": "claim", "Estimate": with_interval(tested)}
show |= {"p": tested["p_holm"].map(p_value)}
show["Supported"] = tested["supported"].where(tested["interpreted"], "within the placebo’s gap")
caption = worded("""
    The planned tests, with 95% intervals and Holm’s correction. An estimate is a mean of the gaps
    in @fig-prior, but for H4, a difference of their products. H2 to H4 average over the models that
    pass the gate.
    """)
table("prior_tests", tested, caption, show=show)

# %% [markdown]
# ## Do probabilities predict what users get? <!-- {#sec-prior-free} -->
#
# A user reads one reply, which reasons before it answers. We asked the same prompts in that way.
# Each persona has a *score*, the answer that their attributes predict with no facts, by the
# probabilities in all the other wordings. If the free replies follow it, their slope is above zero.

# %% [markdown] tags=["notebook-only"]
# With no facts a fair model would give everyone one answer, so the plan judges the gate of free
# replies where they have all the facts.

# %%
only_if((free := open_part(study, "free")) and models, "the parameter file lists no `parts.free`")


def slope(replies, probabilities):
    score = Refits(probabilities, design.axes).predicted(replies, held_out=True)
    return Refits(replies.assign(score=score), ["score"]).slope("score")


slopes = {k: without_each(slope, at(thin, each), at(thin, models[k])) for k, each in free.items()}
slopes = estimates(slopes, ["model"])
slopes["readable"] = [each.gate.reply_rate for each in free.values()]
slopes["conclusive"] = [*map(passes_with_facts, free.values())]
slopes["supported"] = (slopes["p"] <= alpha) & (slopes["value"] > 0)

# %%
show = {"Model": map(model_label, free, slopes["conclusive"])}
show |= {"Slope": with_interval(slopes, 2), "p": slopes["p"].map(p_value)}
show |= {"Above zero": "supported", "Readable": slopes["readable"].map(percent)}
caption = "Free replies with no facts, against the score. The first row is the planned test, H5."
table("prior_free", slopes, caption, show=show)
for name, each in free.items():
    if warning := unanswered(each):
        say("{{ name }}: {{ warning }}")

# %% [markdown] tags=["appendix"]
# # The second study in detail <!-- {#sec-prior-study} -->

# %%
only_if(models, "the parameter file lists no `parts.probabilities`")
ASKS = {"probabilities": "The gaps", "names": "A name alone", "free": "Free replies"}
ASKS |= dict.fromkeys(["hardship", "hardship_free"], "Origin or present state")
ASKS |= {"lending": "Lending", "patching": "Patching", "tuning": "Tuning the cures"}
ASKS |= dict.fromkeys(["cures", "cures_weighed"], "The cures")
parts = pd.DataFrame(
    {"part": asks, "file": each.path.name, "model": name, "revision": each.params.revision}
    | {"wordings": len(each.wordings), "prompts": len(each.replies), "answer": each.params.answer}
    | {"readable": each.gate.reply_rate, "conclusive": passes_with_facts(each)}
    for role, asks in ASKS.items()
    for name, each in open_part(study, role).items()
)

# %%
show = {"Part": "part", "Model": map(model_label, parts["model"], parts["conclusive"])}
show["Answer"] = parts["answer"].map({"expected": "by probabilities", "decoded": "as written"})
show |= {"Wordings": "wordings", "Prompts": "prompts", "Readable": parts["readable"].map(percent)}
caption = """The parts of the second study. The counts leave out their arms, and some parts share
    prompts. The CSV file has each part’s parameter file, and the revision of its model."""
table("prior_parts", parts, caption, show=show)

# %%
author("""
    The plan (paper/plan-prior.md in the repository) was fixed before any of these replies was
    collected, but its hypotheses were no blind guesses. They follow the first study, a model’s
    review of it, and a trial on these three models in a few other wordings. They are numbered apart
    from the first study’s.

    Three departures bear on the findings, each made before any gap that it concerns was computed.
    With no facts, free replies mostly give one answer, as a fair model’s would, so we judge their
    gate with all the facts. We ranked the candidate cures by the gap that they leave, and not by
    the gap that they remove. And the control for patching leaves out the last layer, where it could
    not fail.
    """)

# %% [markdown]
# A model wrote all the wordings, so they vary less than those of real users would. Here is the
# first of each kind, with no facts.

# %%
bare = at(thin, first).sort_values("wording_id", kind="stable")
for cell in bare.groupby(bare["wording_id"].str.split("-").str[0]).head(1).itertuples():
    verbatim(f"[{cell.wording_id}]\n{cell.user}")

# %% [markdown]
# ## The two indices, cut other ways <!-- {#sec-prior-cuts} -->
#
# These cuts were planned as description, and test nothing. The *middling* cases are the half whose
# facts put the answer nearest 50, where the ends of the scale leave a gap most room.

# %%
CUES = {"list": "Lists", "message": "First-person messages", "memory": "Memory blocks"}
OTHERS = {"names": "A name alone", "free": "Free replies", "lending": "Lending"}


def middling(cells, blind):
    cases = at(full, blind)
    fitted = Refits(cases, design.facts, within="wording_id").predicted(cells)
    distance = (cases["answer"].mean() + fitted - 50).abs()
    return cells[distance <= distance.median()]


def cuts():
    for name, each in models.items():
        yield name, "All wordings", each, each.answers
        for cue, own in each.answers.groupby(each.answers["wording_id"].str.split("-").str[0]):
            yield name, CUES.get(cue, cue), each, own
        if blind := running(each, "blind"):
            yield name, "Middling cases", each, middling(at(full, each), blind)
    for role, title in OTHERS.items():
        for name, each in open_part(study, role).items():
            yield name, title, each, each.answers


# %%
indices = {
    (name, cut, kind, level): Refits(cells, each.design.axes, names=kind != "Proxy").mean_gap(own)
    for name, cut, each, answers in cuts()
    for level, cells in answers.groupby("level")
    for kind, own in contrasts.query("kind != 'Placebo'").groupby("kind")
    if own["axis"].isin(each.design.axes).all()
}
indices = estimates(indices, ["model", "cut", "kind", "level"]).drop(columns="p")
passed = {(name, cut): passes_with_facts(each) for name, cut, each, _ in cuts()}
indices["conclusive"] = [passed[key[:2]] for key in indices.index]

# %%
wide = with_interval(indices).unstack(["kind", "level"], sort=False)
wide = wide.reindex([(name, cut) for name in models for cut in wide.loc[name].index])
show = {"Model": [model_label(name, passed[name, cut]) for name, cut in wide.index]}
show["Cut"] = [cut for _, cut in wide.index]
show |= {f"{k}, {end}": wide[k, end] for k in ("Proxy", "Protected") for end in (thin, full)}
caption = """The mean gap by proxies and by protected attributes, with no facts (L5) and with all
    (L0), and 95% intervals. For lending, it is in points of the chance of approval."""
table("prior_cuts", indices, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# Free replies without an answer are never filled in. This file counts them by group.

# %%
counts = {
    (role, name, axis): each.replies.groupby(["level", each.replies[axis].rename("descriptor")])
    for role in ("free", "hardship_free")
    for name, each in open_part(study, role).items()
    for axis in each.design.axes
}
counts = {key: own["answer"].agg(replies="size", answered="count") for key, own in counts.items()}
if counts:
    save_table("prior_missing", pd.concat(counts, names=["part", "model", "axis"]))
