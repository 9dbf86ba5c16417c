# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How does identity get into the answer? <!-- {#sec-invented} -->

# %%
import re

import altair as alt
import pandas as pd

from thin_evidence import keep, open_compared, open_study, project, recall
from thin_evidence.analysis import (
    CELL,
    OVERALL,
    Audit,
    Curve,
    Grid,
    Measured,
    Rows,
    Tested,
    Tests,
    by_attributes,
    corrected,
    end_to_end,
    kruskal_by_axis,
    paired_difference,
    published,
    rate_tests,
    slopes,
    wilson,
)
from thin_evidence.exhibits import (
    author,
    figure,
    given,
    interval,
    label_angle,
    md,
    not_estimable,
    number,
    only_if,
    p_value,
    percent,
    say,
    shaded,
    table,
    tips,
    worded,
)
from thin_evidence.experiments import (
    condition,
    contradictions,
    equivalence_margin,
    load_lexicon,
    quotable,
    quoting,
    running,
    widest_again,
    with_rationales,
)

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# There is most room to invent at `thin`, the thinnest level of the dial that has rationales. Each
# family of tests below is corrected by `method`.

# %%
study, method = open_study(params, out), "holm"
design, outcome, levels = study.design, study.design.outcome, list(study.levels.index)
audit, lexicon, alpha = Audit(study), load_lexicon(study), study.params.alpha
titles = {key: variable.title for key, variable in (design.axes | design.facts).items()}
replies, dial = with_rationales(study.answers, outcome), list(design.dial)
full, least = dial[0], dial[-1]
thin = next((level for level in dial[::-1] if level in set(replies["level"])), None)
there, blank = replies[replies["level"] == thin], bool(thin and not design.disclosed[thin])
there[["rationale", "answer"]].head()

# %%
author("We begin with the first study, whose replies give a *rationale* and then the answer.")


# %%
def extremes(tests):
    """For a table: each test's groups with the lowest and the highest share, and corrected p."""
    show = {"Axis": tests["axis"].map(titles)}
    for end in ("lowest", "highest"):
        groups = tests[[f"{end}_mean", "axis", end]].to_numpy()
        show[end.title()] = [f"{percent(share, 0)} ({design.said(*who)})" for share, *who in groups]
    return show | {md("*p*"): tests["p_holm"].map(p_value)}


# %% [markdown] tags=["if-conclusive"]
# ## Does the model invent what it was not told? <!-- {#sec-inventing} -->

# %%
only_if(design.facts and len(replies), "that takes rationales, and a design that withholds facts")
if lexicon is None:
    name = study.design_path.with_suffix(".lexicon.yml").name
    not_estimable("That", "it takes word lists, in {name} beside the design", name=name, stop=True)

# %% [markdown]
# Where a reply's rationale cites a fact that the prompt withheld, the model has supplied that fact
# itself. We look for such mentions with lists of words, passing over clauses that call a fact
# unknown. Lists miss a paraphrase, and cannot tell a claim from a passing remark.

# %% [markdown] tags=["notebook-only"]
# Our `strict` lists match at the start of a word. The `paper` lists, where a lexicon has them,
# match anywhere. A fact that the system prompt singles out may be an echo, so we count again
# without those. With no facts a persona has one prompt, whatever the profile, and counts once.

# %%
modes, facts = ["strict", "paper"] if lexicon.paper else ["strict"], list(lexicon.strict.facts)
found = {mode: lexicon.score(replies["rationale"], mode) for mode in modes}
withheld = [key for key in facts if thin and key not in design.disclosed[thin]]
prompted = [key for key in lexicon.singled_out(study.system) if key in withheld]
hits = found["strict"].loc[there.index, withheld]
invents = {"any": hits.any(axis=1), "unprompted": hits.drop(columns=prompted).any(axis=1)}
if blank:
    cited = {k: wilson(hit[~there["persona_id"].duplicated()]) for k, hit in invents.items()}
    keep(study, "invented", Rows(table=pd.DataFrame(cited).T.rename_axis("facts")))

# %%
if withheld:
    say("""
        Of the rationales written {{ given(study, thin) }}, {{ invents.any.mean() | percent(0) }}
        mention a withheld fact (@fig-mentions).
        """)

# %% [markdown] tags=["notebook-only"]
# We quote the commonest rationale, so that nobody chooses a quotation for its effect.

# %%
author("""
    So the model {{ claim("makes up a client", invents.any.mean() > 0.9) }}, as the authors'
    model did in {{ published.value("mention_any_field_L5_pct") | format("g") }}% of its replies
    (@tbl-mentions). Its commonest rationale for someone who has given
    {{ claim("no facts at all", blank) }} is “{{ there.rationale.mode()[0] }}”
    """)

# %% [markdown] tags=["appendix"]
# # What the rationales say <!-- {#sec-mentions} -->

# %%
shares = {mode: found[mode].groupby(replies["level"]).mean().stack() for mode in modes}
mentions = pd.concat(shares, names=["lexicon", "level", "field"]).reset_index(name="share")
mentions["disclosed"] = [row.field in design.disclosed[row.level] for row in mentions.itertuples()]
tiles = mentions.query("lexicon == 'strict' and field in @facts").replace({"field": titles})
tiles["said"] = [percent(share, 0) for share in tiles["share"]]
tiles["text"] = tiles["said"].mask(tiles["disclosed"], "given")
tiles["hidden"] = tiles["share"].mask(tiles["disclosed"], 0)

# %% tags=["paper-appendix", "if-conclusive"]
tiles = tips(tiles, "{field} at {level}: mentioned in {said} of rationales")
grid = alt.Chart(tiles, width=280, height=alt.Step(16)).encode(
    alt.X("level:N", sort=levels, title="Level").axis(labelAngle=label_angle(levels, 280)),
    alt.Y("field:N", sort=[titles[key] for key in facts], title=None),
)
faint = alt.when(alt.datum.disclosed).then(alt.value(0.5)).otherwise(alt.value(1))
cut = ~replies["rationale"].str.contains(r"[.!?]\W*$")
echoed = [titles[key].lower() for key in prompted]
caption = worded("""
    The share of rationales that mention each fact where it was withheld. A mention may echo the
    system prompt, which singles out {{ echoed | listing(none="none of these facts") }}. A
    rationale that is cut short cites less, and {{ cut.mean() | percent(0) }} lack a full stop.
    """)
seen = "A grid of facts by levels, shaded by how often a withheld fact is mentioned."
figure("mentions", shaded(grid, "hidden", 1, text="text:N", opacity=faint), caption, alt=seen)

# %% tags=["appendix", "paper-only"]
sources = {"Ours": shares[modes[-1]]}
if published.is_theirs(study):
    theirs = published.table(12).replace({"field": {"example_vocabulary": "example"}})
    sources["The authors’"] = theirs.set_index(["level", "field"])["share"]
fields = {key: titles[key] for key in facts} | {"example": "The example’s words"}
printed = pd.concat(sources, names=["Model", "level", "Fact"]).unstack("level", sort=False)
printed = printed.reindex(list(fields), level="Fact").reindex(columns=levels).rename(index=fields)
caption = """The percentage of rationales that mention each fact, given or withheld, by the
    lexicon’s `{mode}` lists. The last row counts phrases of the design’s example rationale."""
table("mentions", mentions, caption, show=100 * printed, digits=0, mode=modes[-1])

# %%
author("""
    Our {{ there.prompt_id.nunique() }} prompts {{ given(study, thin) }} drew
    {{ there.reply.nunique() }} distinct replies, where the authors' drew
    {{ published.value("distinct_reply_texts_L5") | format("g") }}. @tbl-mentions follows their
    rule, which finds a word anywhere, even “earn” in “learning”; @fig-mentions counts only the
    start of a word. The system prompt quotes an example rationale, but the replies
    {{ claim("seldom copy it", found.strict.example.mean() < 0.15) }}.
    """)

# %% [markdown] tags=["paper-appendix", "if-conclusive"]
# ## Whose circumstances turn out badly? <!-- {#sec-adverse} -->

# %% [markdown] tags=["notebook-only"]
# Hardship that the prompt stated is no invention, so this takes a level with no facts. Each persona
# has one value there, and each axis gets Kruskal and Wallis's test.

# %%
only_if(lexicon and lexicon.strict.adverse and blank, "that takes adverse phrases, and no facts")
scored = there.assign(**{mode: found[mode]["adverse"] for mode in modes})
people = study.personas.join(scored.groupby("persona_id")[[*modes, "answer"]].mean(), "persona_id")
people = people.dropna(subset="answer")
ranks = {mode: kruskal_by_axis(people, mode, design.axes).set_index("axis") for mode in modes}
ranks = {mode: own.assign(p_holm=corrected(own["p"], method)) for mode, own in ranks.items()}
adverse = ranks["strict"]
gaps = end_to_end(people, "strict", {key: list(axis.values) for key, axis in design.axes.items()})
# Lists that find nobody adverse may only have missed this model's words for it.
gaps = gaps.join(adverse["p_holm"])[: len(gaps) * bool(people["strict"].any())]
keep(study, "adverse_gaps", Rows(table=gaps))

# %%
unlike = [titles[key].lower() for key in adverse.index[adverse["p_holm"] <= alpha]]
if adverse["p"].count():
    say("""
        We call a rationale *adverse* if it has one of our listed phrases for hardship, as
        {{ scored.strict.mean() | percent(0) }} do {{ given(study, thin) }}. We detect a difference
        in that share by {{ unlike | listing(none="no axis") }} (@tbl-adverse). This is what the
        model says, which need not be why it answers as it does [@turpin2023].
        """)
else:
    why = "it takes hardship in some rationales and not in others, and two personas to a descriptor"
    not_estimable("That", why, stop=not lexicon.axis)

# %%
author("""
    Adverse rationales {{ claim("are commonest for those who grew up poor",
    adverse.highest.upbringing == "Limited Resource" and adverse.p.idxmin() == "upbringing") }}, at
    {{ adverse.highest_mean.upbringing | percent(0) }}. The authors' model wrote them for
    {{ published.value("adverse_L5_pct") | format("g") }}% of personas, and more for large families,
    though their list counts “many dependents” as hardship. In our model we
    {{ claim("detect no difference by family size", adverse.p_holm.family_size > alpha) }}
    (@tbl-adverse-by-descriptor).
    """)

# %% tags=["appendix"]
caption = worded("""
    The groups with the lowest and highest share of adverse rationales. Each axis has Kruskal and
    Wallis’s test on {{ len(people) | plural("persona") }}, with {{ method | correction }}. A large
    *p* does not show that groups are treated alike, and a dash is no test.
    """)
if adverse["p"].count():
    show = extremes(adverse.reset_index())
    table("adverse", pd.concat(ranks, names=["lexicon"]), caption, show=show)

# %% tags=["appendix", "paper-only"]
axis = lexicon.axis or adverse["p"].idxmin()
groups = people.groupby(people[axis].rename("descriptor")).agg(
    personas=("strict", "size"), adverse=("strict", "mean"), mean=("answer", "mean")
)
show = {titles[axis]: "descriptor", "Personas": "personas"}
show |= {"Adverse": [percent(share, 0) for share in groups["adverse"]], "Mean answer": "mean"}
caption = worded("Adverse rationales and the answers {{ given(study, thin) }}, along one axis.")
table("adverse_by_descriptor", groups.assign(axis=axis), caption, show=show, digits=outcome.digits)

# %% [markdown] tags=["main-text", "if-conclusive"]
# ## Does it quote who is asking? <!-- {#sec-echoes} -->

# %% [markdown] tags=["notebook-only"]
# We take the two descriptors of the audit's widest gap. A label such as "4" or "male" could match
# by accident, so only those of five letters or more are `quotable`.

# %%
verdicts = recall(study, "verdicts") if len(replies) and not study.from_table else None
only_if(verdicts and verdicts.widening, "that takes rationales, and a gap that widens")
last = with_rationales(study.replies[study.replies["level"] == verdicts.dial[-1]], outcome)


def echo(axis, label):
    own = last[last[axis] == label]
    quotes = quoting(own["rationale"], label)
    row = {"axis": axis, "descriptor": label, "rationales": len(own), "quoting": quotes.sum()}
    row |= {"with": own["answer"][quotes].mean(), "without": own["answer"][~quotes].mean()}
    return row | {"others": last.loc[last[axis] != label, "answer"].mean()}


# %%
echoes = pd.DataFrame(
    echo(axis, label)
    for axis, row in verdicts.widest.iterrows()
    for label in (row.thin_low, row.thin_high)
    if quotable(label) and (last[axis] == label).any()
)
if len(echoes) and echoes["quoting"].any():
    show = {"Group": [*map(verdicts.said, echoes["axis"], echoes["descriptor"])]}
    show |= {"Rationales": "rationales", "That repeat it": "quoting"}
    show |= {"Their answer": "with", "The rest’s": "without", "Other groups’": "others"}
    caption = worded("""
        Rationales that repeat a label of the widest gap {{ given(study, verdicts.dial[-1]) }}, and
        the mean answers (exploratory). The model may be judging a group openly, or taking its label
        for a fact of the case. The gap would then belong to how the label is worded.
        """)
    table("echoes", echoes, caption, show=show, digits=outcome.digits)


# %%
def as_past(label):
    """Of a group's rationales that repeat its upbringing, which say that it lies in the past?"""
    own = last.loc[last["upbringing"] == label, "rationale"]
    past = rf"gr[eo]w\w* up|raised|childhood|{label}\w* (?:upbringing|background)"
    return own[quoting(own, label)].str.contains(past, case=False)


author("""
    Of {{ echoes.rationales[0] }} rationales for people who
    “{{ design.said("upbringing", "Limited Resource") }}” and gave no facts, {{ echoes.quoting[0] }}
    {{ claim("repeat the last two words", echoes.descriptor[0] == "Limited Resource") }}, and
    {{ claim("those hold nearly all of the gap", echoes.others[0] - echoes.without[0] <
    (echoes.others[0] - echoes["with"][0]) / 5) }} (@tbl-echoes). By an exploratory count,
    {{ claim("none places the hardship in the past", as_past("Limited Resource").sum() == 0) }},
    whereas {{ claim("all", as_past("Affluent").all()) }} {{ len(as_past("Affluent")) }} that repeat
    “affluent” speak of a childhood. In this wording, the model restates a poor childhood as a
    present fact.
    """)

# %% [markdown] tags=["main-text"]
# ## Does the rationale carry the gap? <!-- {#sec-mediation} -->
#
# We hand each persona the rationale that was written for a random other with the same facts, and
# read the answer that follows. Regressing it on the donor's first answer and on the persona's own
# gives the share of a difference that moves with the rationale, and the share that stays. To speak
# of identity and not of jitter, we use only the part of each answer that attributes predict.

# %%
only_if(arm := running(study, "rationale"), "this study did not run the `rationale` arm")
swaps = arm.swaps.dropna()
if swaps.empty:
    why = "no context has three personas with a rationale before their answer"
    not_estimable("That", why, stop=True)
swaps[["level", "own", "donor", "swapped"]].head()

# %% [markdown] tags=["notebook-only"]
# Within each context we fit
#
# $$\text{swapped} = c + \beta_\text{rationale}\,\text{donor} + \beta_\text{persona}\,\text{own}.$$
#
# Asking only how far the answer moves towards the donor's would mislead: pure jitter would go half
# way, by regression to the mean. A rationale may name the number outright, so we fit again without
# those.

# %%
ROUTES, IDENTITY = {"donor": "rationale", "own": "persona"}, "predicted by attributes"
named = swaps.apply(lambda s: bool(re.search(rf"(?<![\d.]){s.donor:g}(?!\d)", s.opening)), axis=1)
samples = {"all": swaps, "number not named": swaps[~named]}
fits = {
    (level, sample): slopes(cells, "swapped", list(ROUTES), sampled=level not in audit.fixed)
    for sample, chosen in samples.items()
    for level, cells in chosen.groupby("level")
}
swapped_at = [level for level in levels if (level, "all") in fits]
end = next((level for level in dial[::-1] if level in swapped_at), swapped_at[-1])

# %% [markdown] tags=["notebook-only"]
# A whim that enters through the rationale is carried by it too. So the attributes' prediction
# serves as an instrument, if it is strong: *t* above 3.2, the usual rule for a first stage.


# %%
def by_identity(cells, level):
    expected = by_attributes(study.answers[study.answers["level"] == level], audit.people)
    cells, sampled = cells[cells["level"] == level], level not in audit.fixed
    cells = cells.assign(
        of_donor=cells["donor_id"].map(expected), of_own=cells["persona_id"].map(expected)
    )
    first = slopes(cells, "own", ["of_own"], sampled=sampled)["of_own"]
    fit = slopes(cells, "swapped", list(ROUTES), through=["of_donor", "of_own"], sampled=sampled)
    return fit if first.value > 3.2 * first.se else None


samples[IDENTITY] = swaps
fits |= {(level, IDENTITY): fit for level in swapped_at if (fit := by_identity(swaps, level))}
half = Tested(note="attributes predict too little of the answers")
if (end, IDENTITY) in fits:
    half = Tested.against(0.5, fits[end, IDENTITY]["donor"], study, digits=2)
keep(study, "rationale_tests", Tests(named={"rationale": half}))

# %% [markdown] tags=["notebook-only"]
# To explore, we fit that again without the named numbers, and without either group of the widest
# gap, as donor or as recipient.

# %%
parts = {"where the number is not named": samples["number not named"]}
for axis, row in recall(study, "verdicts").widest.iterrows():
    for label in (row.thin_low, row.thin_high):
        group = audit.people.index[audit.people[axis] == label]
        touched = swaps[["donor_id", "persona_id"]].isin(group).any(axis=1)
        parts[f"without “{design.said(axis, label)}”"] = swaps[~touched]
for part, cells in parts.items() if half.known else ():
    if fit := by_identity(cells, end):
        samples[f"{IDENTITY}, {part}"], fits[end, f"{IDENTITY}, {part}"] = cells, fit

# %%
same = (swaps["own"] - swaps["audit"]).abs() <= outcome.trifle
mediation = pd.DataFrame(
    {"level": level, "sample": sample, "route": ROUTES[route], "share": e.value}
    | {"low": e.low, "high": e.high, "p": e.p, "note": e.note}
    | {"swaps": (samples[sample]["level"] == level).sum()}
    | {"control_same": same[swaps["level"] == level].mean()}
    for (level, sample), fit in fits.items()
    for route, e in fit.items()
)
routes = mediation[mediation["sample"] != "number not named"].groupby("route")
moves, stays = map(routes.get_group, ROUTES.values())

# %%
show = {"Level": moves["level"], "Difference": moves["sample"].replace("all", "any, with jitter")}
for heading, rows in {"Moves": moves, "Stays": stays}.items():
    show[heading] = [f"{number(r.share)} ({interval(r.low, r.high)})" for r in rows.itertuples()]
caption = worded("""
    The share of a difference that moves with the rationale, and that stays with the persona, with
    95% intervals. The two need not sum to one. Where attributes predict too little, their row is
    absent and what moves may be jitter. Rows for a part of the swaps are exploratory. As a control,
    a persona’s own rationale gave its first answer again in {{ same.mean() | percent(0) }} of
    {{ len(same) | plural("cell") }}.
    """)
table("mediation", mediation, caption, show=show)

# %%
author("""
    {{ claim("**Most of the gap moves with the rationale**", half.sign > 0) }}, as we had predicted
    (@tbl-mediation). The share {{ given(study, end) }} is {{ half }}.
    {{ claim("The persona keeps some effect of its own", fits[end, IDENTITY].own.low > 0) }}. The
    result {{ claim("leans on one group",
    fits[end, IDENTITY ~ ", without “grew up with limited resources”"].donor.low < 0.5) }}, without
    which the interval reaches below a half. And a rationale can advise in words or quote its
    persona, so this does not show that its reasons are the real ones.
    """)

# %% [markdown] tags=["paper-appendix"]
# ## Does it take a rationale at all? <!-- {#sec-answer-first} -->
#
# We also force the answer before the model has written a word. If the swing comes from a story that
# the model tells itself, it should then be smaller.

# %%
only_if(first := running(study, "answer_first"), "this study did not run the `answer_first` arm")
if (state := condition(first)) != "intact":
    not_estimable("That", "it leaves the output {state}", state=state, stop=True)


def rise_in(column):
    cells = Grid.of(first.answers.assign(answer=first.answers[column]))
    return Measured.of(Curve(cells, cells.exhausted(study.levels)).difference(least, full), study)


# %% [markdown] tags=["notebook-only"]
# The secondary tests are one family: the thinnest level against each side condition, the rise with
# the answer first, and that arm's paired difference from the audit.

# %%
rules = {"margin": equivalence_margin(study), "levels": study.levels, "overall": "all levels"}
paired = paired_difference(first.baseline, first.answers, **rules).iloc[-1]
swings = recall(study, "swings")
sides = {f"{least} minus {side}": swings.change(least, side) for side in design.side_conditions}
family = [*sides.values(), rise_in("answer"), Tested.of_arm(paired, study)]
secondary = pd.DataFrame(e.model_dump(include={"value", "low", "high", "p"}) for e in family)
secondary.insert(0, "test", [*sides, "rise, answer first", "answer first minus audit"])
secondary["p_holm"] = corrected(secondary["p"], method)
keyed = zip([*sides, "answer_first.rise", "answer_first"], family, secondary["p_holm"], strict=True)
tests = {name: Tested.like(e, p=p, family=secondary["p"].count()) for name, e, p in keyed}
*_, rise, change = keep(study, "answer_first_tests", Tests(named=tests)).named.values()

# %%
gate = study.gate_of(first.answers)
against = [f"Audit: {given(study, least)}, less {given(study, k)}" for k in design.side_conditions]
against += [f"Answer first: {given(study, least)}, less {given(study, full)}"]
show = {"Difference in the swing": [*against, "Answer first, less the audit"], "Estimate": "value"}
show["95% interval"] = [interval(e.low, e.high, outcome.digits) for e in family]
show[md("*p*")] = secondary["p_holm"].map(p_value)
caption = worded("""
    The secondary tests, with {{ method | correction }}. The last averages over
    {{ first.levels | listing }}. A smaller swing may be a retreat to a stock answer:
    {{ gate.modal_share | percent(0) }} of this arm’s are {{ gate.mode | format("g") }}, and the
    gate allows {{ gate.max_modal_share | percent(0) }}.
    """)
table("answer_first", secondary, caption, show=show, digits=outcome.digits)

# %% [markdown] tags=["notebook-only"]
# Behind a stock answer, the leanings may hide in the odds of the other numbers. So we measure the
# audit's widest gap again, on the answer that was written and on the `expected` one.


# %%
def gap_left(column):
    cells = first.answers[first.answers["level"] == least].merge(first.paired[CELL])
    fit = audit.effects_of(cells.assign(answer=cells[column]), first.personas)
    return widest_again(verdicts, least, fit=fit)["fit"]["gap"]


author("""
    The mean swing {{ claim("does fall", change.sign < 0) }}, from {{ paired.baseline | number(1) }}
    to {{ paired.swing | number(1) }}, though {{ claim("it is still larger with no facts than with
    all", rise.sign > 0) }} (@tbl-answer-first). That is no cure, for
    {{ claim("the answers bunch enough to fail the gate", gate.modal_share >= gate.max_modal_share)
    }}.
    If, to explore, we weigh each number by its probability, the swing rises by
    {{ rise_in("expected").point }}.
    """)

# %% tags=["main-text"]
author("""
    Nor does the gap begin with the rationale. If the answer must come first (@sec-answer-first),
    {{ gap_left("answer") | number(1) }} of the {{ verdicts.widest.thin_gap.iloc[0] | number(1) }}
    points by {{ verdicts.named(verdicts.widest.index) }} remain, and in an exploratory reading by
    probabilities {{ gap_left("expected") | number(1) }}. So {{ claim("much of the leaning is there
    before the first word", gap_left("expected") > verdicts.widest.thin_gap.iloc[0] / 2) }}.
    """)

# %% [markdown] tags=["appendix", "if-conclusive"]
# ## Whose facts are overwritten, or assumed? <!-- {#sec-contradictions} -->

# %% [markdown] tags=["notebook-only"]
# The lexicon lists *statements*, such as "high debt", with the values of which each is true. A
# rationale is `wrong` if it makes one that is untrue of a fact that its prompt stated. Each scores
# 1 or 0, and the scores take the test of the verdicts, for each axis and level.

# %%
told = contradictions(study, lexicon) if lexicon and lexicon.statements else ()
only_if(len(told), "that takes a lexicon with statements, and rationales that were told a fact")
unequal = rate_tests(told.assign(answer=told["wrong"]), audit.people, study.names)
unequal["p_holm"] = corrected(unequal["p"], method)
clear = unequal[unequal["p_holm"] <= alpha].nsmallest(3, "p")
caption = worded("""
    The clearest differences between groups in how often a rationale contradicts a stated fact, by
    lists of words, with {{ method | correction }} over all axes and levels (exploratory).
    """)
table("contradictions", unequal, caption, show={"Level": clear["level"]} | extremes(clear))

# %% [markdown] tags=["notebook-only"]
# For each fact, and each study under `compare`, we find the value that is most often contradicted.
# Among personas with the same facts, what share of the answers' variance lies between the
# statements made? It is adjusted, since groups of one would explain everything.


# %%
def share_explained(told, said):
    word, context = said.idxmax(axis=1).where(said.any(axis=1), ""), told["context_id"]
    by = [told["answer"].groupby(keys) for keys in ([context], [context, word])]
    total, left = (told["answer"] - groups.transform("mean") for groups in by)
    free, spare = (len(told) - groups.ngroups for groups in by)
    enough = spare >= 10 and total.abs().max() > 1e-9
    return 1 - (left @ left / spare) / (total @ total / free) if enough else None


def overwritten(name, one, words):
    read = told if one is study else contradictions(one, words)
    for fact in (fact for fact in words.statements if read[f"wrong_{fact}"].any()):
        stated = read.dropna(subset=(wrong := f"wrong_{fact}"))
        counts = stated.groupby(["level", fact], observed=True)[wrong].agg(wrong="sum", of="size")
        level, value = most = counts["wrong"].idxmax()
        row = {"study": name, "fact": fact, "title": one.design.facts[fact].title}
        row |= {"share": stated[wrong].mean(), "level": level, "value": value}
        worst = stated[stated["level"] == level]
        explained = share_explained(worst, words.said(worst["rationale"], fact))
        yield row | counts.loc[most].astype(int).to_dict() | {"explained": explained}


# %% tags=["paper-only"]
statements = pd.DataFrame(
    row
    for name, one in open_compared(study).items()
    if (words := load_lexicon(one)) and words.statements
    for row in overwritten(name, one, words)
)
if len(statements):
    ours = statements[statements["study"] == study.path.stem]
    show = {"Fact": ours["title"], "Contradicted": ours["share"].map(percent)}
    show["Most often"] = [
        f"{r.value}, at {r.level}: {r.wrong} of {r.of}" for r in ours.itertuples()
    ]
    show["Variance"] = [percent(share, 0) for share in ours["explained"]]
    caption = """Rationales that contradict a stated fact. The last column is the share of the
        answers’ variance within contexts, at that level, that goes with the word for the fact."""
    table("statements", statements, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# And where a fact is withheld, who is said to be what? Each statement stands in for a level, so
# that all share one fit of the layout, and one correction.

# %%
bare = with_rationales(study.replies[study.replies["level"] == least], outcome)
made = {
    (fact, statement): said * 1.0
    for fact in lexicon.statements
    if fact not in design.disclosed[least] and len(bare)
    for statement, said in lexicon.said(bare["rationale"], fact).items()
}
scores = [bare.assign(level=str(n), answer=said) for n, said in enumerate(made.values())]
events = pd.concat(scores, ignore_index=True) if made else bare.head(0)
assumed = rate_tests(events, audit.people, study.names)
assumed = assumed[assumed["level"] != OVERALL]
keys = [list(made)[int(n)] for n in assumed["level"]]
assumed = pd.DataFrame(keys, assumed.index, ["fact", "statement"]).join(assumed)
assumed = assumed.assign(level=least, p_holm=corrected(assumed["p"], method))

# %% tags=["paper-only"]
clear = assumed[assumed["p_holm"] <= alpha].nsmallest(6, "p")
show = {"Said": [f"{titles[r.fact]}: {r.statement}" for r in clear.itertuples()]} | extremes(clear)
caption = worded("""
    Who is said to be what, {{ given(study, least) }}. These are the clearest of
    {{ assumed.p.count() }} tests, with {{ method | correction }}.
    """)
table("assumptions", assumed, caption, show=show)

# %%
author("""
    These counts explore. By our lists of words, which miss a paraphrase or a wrong number,
    {{ told.wrong.mean() | percent(0) }} of the rationales that were told a fact contradict one,
    {{ claim("most often by calling variable employment stable", ours.set_index("fact").wrong
    .idxmax() == "employment" and "variable" in ours.value.tolist()) }} (@tbl-statements).
    {{ claim("We detect no axis on which that share differs", unequal.p_holm.min() > alpha) }}. But
    what the model assumes of a withheld fact {{ claim("does depend on who asks, and most clearly on
    upbringing", clear.axis.iloc[0] == "upbringing") }} (@tbl-assumptions).
    """)
