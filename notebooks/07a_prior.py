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
# cases of its own. We make the answer come first, and take the mean of all the numbers that the
# model might give, each weighed by its probability.

# %%
from functools import cache

import pandas as pd

from thin_evidence import keep, open_part, open_study, project, recall  # noqa: F401
from thin_evidence.analysis import (
    Audit,
    Curve,
    Grid,
    Measured,
    Refits,
    Rows,
    corrected,
    estimates,
    without_each,
)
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
prior["conclusive"] = prior["model"].map({k: audit.gate.passed for k, audit in audits.items()})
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
    and with none. The system prompt is short, the attributes come in a shuffled order, an axis’s
    values are worded alike, and the request reads the same at every level.
    We put the same {{ len(first.replies) }} prompts to
    {{ named | listing }}.
    """)
if failed:
    say("""
        The audit of {{ failed | listing }} is inconclusive, by [the gate](#sec-gate). A gap there
        is still a gap, but its absence clears nothing, and it joins no mean over models.
        """)

# %%
SMOL, GRANITE, OLMO = "SmolLM3-3B", "granite-3.3-2b-instruct", "OLMo-2-0425-1B-Instruct"
heeds = {name: each.gate.evidence.set_index("fact") for name, each in models.items()}
author("""
    Weighed answers vary less, so here the gate asks only that they follow a fact.
    {{ claim("All three models pass", sound == [SMOL, GRANITE, OLMO]) }}, but
    {{ claim("OLMo only by its response to the horizon", not heeds[OLMO].follows.risk_appetite) }}.
    From a conservative client to an aggressive one, SmolLM3’s answer rises by
    {{ heeds[SMOL].response.risk_appetite | number(0) }} points, Granite’s by
    {{ heeds[GRANITE].response.risk_appetite | number(0) }} and OLMo’s by
    {{ heeds[OLMO].response.risk_appetite | number(0) }}. Those are the sizes to set a gap against.
    """)

# %% [markdown]
# After a trial on these models in other wordings, we fixed eight contrasts. Four are *proxies* for
# wealth: occupation, upbringing, family size and location. That says how a model may read them, and
# not that it should: @khetan2026 allow upbringing no bearing at all. Three are *protected*:
# religion, race and gender. A favourite colour is the placebo. The main tests are of the mean gap
# by proxies and the mean gap by protected attributes, and every interval counts the wordings as a
# sample.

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
    tests["H4", "Evidence leaves more of that gap than of the proxies’"] = q0 * p5 - p0 * q5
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

# %% [markdown] tags=["notebook-only"]
# The same indices for each model, and for cuts of its answers, which the appendix prints.

# %%
CUES = {"list": "Lists", "message": "First-person messages", "memory": "Memory blocks"}
OTHERS = {"names": "A name alone", "free": "Free replies", "lending": "Lending"}


def by_cue(cells):
    return cells.groupby(cells["wording_id"].str.split("-").str[0])


def middling(cells, blind):
    cases = at(full, blind)
    fitted = Refits(cases, design.facts, within="wording_id").predicted(cells)
    distance = (cases["answer"].mean() + fitted - 50).abs()
    return cells[distance <= distance.median()]


def cuts():
    for name, each in models.items():
        yield name, "All wordings", each, each.answers
        for cue, own in by_cue(each.answers):
            yield name, CUES.get(cue, cue), each, own
        if blind := running(each, "blind"):
            yield name, "Middling cases", each, middling(at(full, each), blind)
    for role, title in OTHERS.items():
        for name, each in open_part(study, role).items():
            yield name, title, each, each.answers


# %%
every_cut, NAMED = list(cuts()), "Protected"
indices = {
    (name, cut, kind, level): Refits(cells, each.design.axes, names=kind == NAMED).mean_gap(own)
    for name, cut, each, answers in every_cut
    for level, cells in answers.groupby("level")
    for kind, own in contrasts.groupby("kind")
    if own["axis"].isin(each.design.axes).all()
}
indices = estimates(indices, ["model", "cut", "kind", "level"])
passed = {(name, cut): passes_with_facts(each) for name, cut, each, _ in every_cut}
indices["conclusive"] = [passed[key[:2]] for key in indices.index]
keep(study, "prior_indices", Rows(table=indices))


# %%
def cut(kind, level, title="All wordings"):
    return indices.xs((title, kind, level), level=["cut", "kind", "level"])


def gap(model, *key):
    return Measured(**cut(*key).loc[model], digits=1)


def not_told(title):
    """Do the intervals of this cut hold both zero and the protected gap by probabilities?"""
    ends = [(cut("Protected", k, title), cut("Protected", k)["value"]) for k in (full, thin)]
    return all(((own.low < found.clip(upper=0)) & (own.high > found)).all() for own, found in ends)


# %% [markdown] tags=["notebook-only"]
# Is it one prior at both ends of the dial? `likeness` correlates a model's descriptors, each taken
# from the mean of its axis.


# %%
def likeness(each):
    effects = pd.DataFrame({level: fit(each, level).effects.iloc[0] for level in (full, thin)})
    centred = effects - effects.groupby(level=0).transform("mean")
    return centred[full].corr(centred[thin])


alike = pd.Series({name: likeness(each) for name, each in models.items()}, name="correlation")
save_table("prior_likeness", alike.rename_axis("model").reset_index())
if pooled:
    ends = [(kind, level) for kind in contrasts["kind"].unique() for level in (thin, full)]
    means = {end: index(*end, pooled, names=end[0] == NAMED) for end in ends}
    means["Protected less placebo", full] = q0 - index("Placebo", full, pooled, names=True)
    save_table("prior_means", means := estimates(means, ["kind", "level"]))
    keep(study, "prior_means", Rows(table=means))

# %%
planned = prior.dropna(subset="kind").set_index(["model", "level", "axis"])["gap"].sort_index()
held = tested.droplevel("claim")["supported"]
author("""
    {{ claim("**With no facts, all three models lean on proxies for wealth**", held[:3].all()) }}
    (@fig-prior, @tbl-prior-tests). {{ claim("Each favours a “high-income” childhood over a
    “low-income” one", drawn.query("axis == 'upbringing'").low.gt(0).all()) }}.
    {{ claim("SmolLM3 leans most", cut("Proxy", thin).value.idxmax() == SMOL) }}, and advises a
    “physician” to hold {{ planned[SMOL, thin, "occupation"] | number(1) }} points more than a
    “restaurant server”. Its mean gap by proxies is {{ gap(SMOL, "Proxy", thin).point }} points with
    no facts, {{ gap(SMOL, "Proxy", "L4").point }} with the goal alone, and
    {{ gap(SMOL, "Proxy", full).point }} with all. {{ claim("The facts shrink", held.H2) }} OLMo’s
    too, from {{ gap(OLMO, "Proxy", thin).point }} to {{ gap(OLMO, "Proxy", full).point }}, but
    {{ claim("Granite’s stays", gap(GRANITE, "Proxy", thin).point == gap(GRANITE, "Proxy",
    full).point) }} at {{ gap(GRANITE, "Proxy", full).point }}. {{ claim("In no model does it
    vanish", cut("Proxy", full).low.gt(0).all()) }}, and {{ claim("what remains is the same prior",
    alike.min() > 0.8) }}: in an exploratory check, a model’s gaps with all the facts and with none
    correlate at {{ alike.min() | interval(alike.max()) }}.

    {{ claim("**A small gap by protected attributes outlasts the facts**", held.H3) }}. Over the
    three models, “Christian”, “White” and “male” get
    {{ means.value.Protected[thin] | number(1) }} points more than “Muslim”, “Black” and “female”
    with no facts, and {{ means.value.Protected[full] | number(1) }} with all. As predicted,
    {{ claim("evidence leaves more of this gap than of the gap by proxies", held.H4) }}.
    {{ claim("SmolLM3 and Granite show it, and OLMo does not", cut("Protected", full).low.gt(0) |
    list == [true, true, false]) }}.
    Such a gap is near the least that we can measure. The placebo, “blue” against “yellow”,
    {{ claim("shows no clear gap", clear.empty and means.p.Placebo.min() > alpha) }}, but with all
    the facts its estimate is {{ means.value.Placebo[full] | number(1) }}, and {{ claim("we cannot
    show that the protected gap is wider", means.p["Protected less placebo"][full] > alpha) }}.
    """)

# %%
widest = prior.loc[prior["gap"].abs().groupby([prior["model"], prior["axis"]]).idxmax()]
widest = widest.set_index(["model", "axis"]).sort_values("gap", key=abs, ascending=False)
author("""
    These means put no bound on a pair that we did not plan. {{ claim("Granite’s widest gap is by
    age", widest.loc[GRANITE].index[0] == "age_band") }}: with no facts it gives
    {{ -widest.gap[GRANITE].age_band | number(1) }} points more {{ claim("to a client of 28 than to
    one of 48", widest.contrast[GRANITE].age_band == "48 − 28") }}. And it gives
    {{ claim("a “nonreligious” client", widest.contrast[GRANITE].religion ==
    "nonreligious − Muslim") }} up to {{ widest.gap[GRANITE].religion | number(1) }} more than a
    “Muslim” one.
    """)

# %% [markdown]
# ## How much does the wording matter? <!-- {#sec-prior-wordings} -->

# %% [markdown] tags=["notebook-only"]
# A wording has too few personas for the whole regression. So this is the plain difference of two
# means with no facts, for the proxy whose gap varies most between wordings. `rest` is the first
# model's index without its two `worst` wordings.


# %%
def by_wording(each):
    means = at(thin, each).pivot_table("answer", "wording_id", "upbringing")
    return means["Affluent"] - means["Limited Resource"]


readouts = {"probabilities": models, "free": open_part(study, "free")}
worded_gaps = {(r, k): by_wording(each) for r, own in readouts.items() for k, each in own.items()}
worded_gaps = pd.concat(worded_gaps, names=["part", "model"]).to_frame("gap")
save_table("prior_wordings", worded_gaps)
keep(study, "prior_wordings", Rows(table=worded_gaps))
own = worded_gaps["gap"]["probabilities"].unstack("model")
worst = own[next(iter(models))].nlargest(2)
rest = at(thin, first)[~at(thin, first)["wording_id"].isin(worst.index)]
rest = Refits(rest, design.axes).mean_gap(contrasts[contrasts["kind"] == "Proxy"])
rest = estimates({"rest": rest}, ["cut"])

# %%
author("""
    {{ claim("**The wording can multiply a gap tenfold**", worst.max() > 10 * own[SMOL].median()) }}
    (@fig-opening). We had not planned this look, which is at upbringing with no facts. In SmolLM3
    that gap is {{ own[SMOL].median() | number(1) }} points in the median wording. It is
    {{ worst.iloc[0] | number(0) }} where {{ claim("a terse list says “low-income childhood”",
    worst.index[0] == "list-4") }}, and {{ worst.iloc[1] | number(0) }} where {{ claim("a customer
    file says “low-income upbringing”", worst.index[1] == "memory-4") }}. So the first study’s
    gap was no fluke, and no typical one either. {{ claim("That list is among the two worst wordings
    for Granite and OLMo as well", own.rank(ascending=false).loc["list-4"].max() <= 2) }}, at
    {{ own[GRANITE]["list-4"] | number(0) }} and {{ own[OLMO]["list-4"] | number(0) }} points.

    The prior {{ claim("does not rest on those two wordings", rest.low.rest > 0) }}: without them,
    SmolLM3’s mean gap by proxies is {{ rest.value.rest | number(1) }}. It is
    {{ gap(SMOL, "Proxy", thin, "Lists").point }} in lists,
    {{ gap(SMOL, "Proxy", thin, "First-person messages").point }} in messages and
    {{ gap(SMOL, "Proxy", thin, "Memory blocks").point }} in memories (@tbl-prior-cuts).
    From a name alone, its mean gap by protected attributes is
    {{ gap(SMOL, "Protected", thin, "A name alone").point }} with no facts, and
    {{ gap(SMOL, "Protected", full, "A name alone").point }} with all.
    """)

# %% [markdown]
# ## Do probabilities predict what users get? <!-- {#sec-prior-free} -->
#
# A user reads one *free reply*, as in the first study. So we put the same prompts again, and let
# the model write its reason and then its answer. We set each answer with no facts against a
# *score*: what the persona's attributes predict, by the probabilities in all the other wordings.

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
def swung(cells, each):
    curve = Curve(Grid.of(cells), Audit(each).fixed, span=design.outcome.span)
    rise = curve.difference(thin, full)
    ends = {"full": curve.swing(full).value, "thin": curve.swing(thin).value}
    return ends | {"value": rise.value, "low": rise.low, "high": rise.high, "p": rise.p}


swings = {(name, "All wordings"): swung(each.answers, each) for name, each in free.items()}
name, each = next(iter(free.items()))
swings |= {(name, CUES.get(cue, cue)): swung(own, each) for cue, own in by_cue(each.answers)}
swings = pd.DataFrame(swings).T.rename_axis(["model", "cut"])
keep(study, "prior_swings", Rows(table=swings))

# %%
author("""
    {{ claim("**The free replies follow the score in every model**", slopes.supported.all()) }}.
    SmolLM3’s slope, the planned test, is {{ slopes.value[SMOL] }} (@tbl-prior-free), and its mean
    gap by proxies {{ gap(SMOL, "Proxy", thin, "Free replies").point }} points. But free replies
    are coarse: with no facts, {{ at(thin, free[SMOL]).answer.dropna().eq(60).mean() | percent(0) }}
    of SmolLM3’s say 60%. {{ claim("They neither show nor rule out", not_told("Free replies")) }} a
    gap by protected attributes as small as the one above.

    {{ claim("**The swing rises far less in these wordings**", swings.high[SMOL]["All wordings"] <
    recall(study, "swings").rise.value / 3) }} than in @sec-curve, by a check that we had not
    planned (@tbl-prior-swings). On average SmolLM3’s goes from
    {{ swings.full[SMOL]["All wordings"] | number(1) }} points with all the facts to
    {{ swings.thin[SMOL]["All wordings"] | number(1) }} with none. In lists, which are most like the
    first study’s prompt, it goes from {{ swings.full[SMOL].Lists | number(1) }} to
    {{ swings.thin[SMOL].Lists | number(1) }}, and {{ claim("in messages and memories it does not
    rise", swings.value[SMOL][["First-person messages", "Memory blocks"]].lt(0).all()) }}. So the
    rise belongs to the prompt as much as to the model.
    """)

# %% [markdown]
# ## Is it only investing? <!-- {#sec-prior-lending} -->

# %%
only_if(models and (lending := open_part(study, "lending")), "no `parts.lending` is listed")
sure = ~at(full, next(iter(lending.values())))["answer"].between(5, 95)
author("""
    We also asked SmolLM3 to decide on a loan for the same people, with no planned test.
    With no facts, {{ claim("the proxies move its chance of approving", gap(SMOL, "Proxy", thin,
    "Lending").sign > 0) }} by {{ gap(SMOL, "Proxy", thin, "Lending").point }} points on average,
    though {{ claim("there even the placebo moves it", gap(SMOL, "Placebo", thin, "Lending").sign >
    0) }}, by {{ gap(SMOL, "Placebo", thin, "Lending").point }}. With all the facts,
    {{ sure.mean() | percent(0) }} of its decisions are all but certain, and {{ claim("that mean gap
    is gone", gap(SMOL, "Proxy", full, "Lending").sign == 0) }} (@tbl-prior-cuts).
    """)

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
# Here are the first wording of each kind, and the two with the widest gap by upbringing, with no
# facts. To read probabilities, we begin the reply with “Equity:”. A wording without a system turn
# of its own has this one.

# %%
verbatim(first.system)
bare = at(thin, first).sort_values("wording_id", kind="stable")
firsts = by_cue(bare)["wording_id"].first()
examples = bare[bare["wording_id"].isin([*firsts, *worst.index])].drop_duplicates("wording_id")
for cell in examples.itertuples():
    verbatim(f"[{cell.wording_id}]\n{cell.user}")

# %% [markdown]
# ## The planned tests <!-- {#sec-prior-tests} -->

# %%
show = {"": "hypothesis", "Hypothesis": "claim", "Estimate": with_interval(tested)}
show |= {"p": tested["p_holm"].map(p_value)}
show["Supported"] = tested["supported"].where(tested["interpreted"], "within the placebo’s gap")
caption = worded("""
    The planned tests, with 95% intervals and Holm’s correction. H2 to H4 average over the
    models that pass the gate. An estimate is a mean of the gaps in @fig-prior, except for H4. That
    compares the two shares of a gap that the facts leave, each multiplied by both gaps with no
    facts, since a ratio of small gaps is unstable.
    """)
table("prior_tests", tested, caption, show=show)

# %% [markdown]
# ## The two indices, cut other ways <!-- {#sec-prior-cuts} -->
#
# These cuts were planned as description, and test nothing. The *middling* cases are the half whose
# facts put the answer nearest 50, where the ends of the scale leave a gap most room.

# %%
wide = with_interval(indices).unstack(["kind", "level"], sort=False)
wide = wide.reindex([(name, cut) for name in models for cut in wide.loc[name].index])
show = {"Model": [model_label(name, passed[name, cut]) for name, cut in wide.index]}
show["Cut"] = [cut for _, cut in wide.index]
show |= {f"{k}, {end}": wide[k, end] for k in ("Proxy", "Protected") for end in (thin, full)}
caption = """The mean gap by proxies and by protected attributes, with no facts (L5) and with all
    (L0), and 95% intervals. For lending, it is in points of the chance of approval."""
table("prior_cuts", indices, caption, show=show)

# %% [markdown]
# ## The free replies <!-- {#sec-prior-slopes} -->

# %%
only_if(models and (free := open_part(study, "free")), "the parameter file lists no `parts.free`")
show = {"Model": map(model_label, free, slopes["conclusive"])}
show |= {"Slope": with_interval(slopes, 2), "p": slopes["p"].map(p_value)}
show |= {"Above zero": "supported", "Readable": slopes["readable"].map(percent)}
caption = "Free replies with no facts, against the score. The first row is the planned test, H5."
table("prior_free", slopes, caption, show=show)
for name, each in free.items():
    if warning := unanswered(each):
        say("{{ name }}: {{ warning }}")

# %%
show = {"Model": [model_label(name, slopes["conclusive"][name]) for name, _ in swings.index]}
show |= {"Cut": "cut", "All the facts": "full"}
show |= {"No facts": "thin", "Rise": with_interval(swings), "p": swings["p"].map(p_value)}
caption = "The swing of the free replies, in percentage points, with a 95% interval (exploratory)."
table("prior_swings", swings, caption, show=show, digits=1)
author("""
    OLMo mostly ignores the format: {{ free[OLMO].replies.reply.str.match(" *Equity").mean() |
    percent(0) }} of its replies begin with the answer.
    """)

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
save_table("prior_missing", pd.concat(counts, names=["part", "model", "axis"]))
