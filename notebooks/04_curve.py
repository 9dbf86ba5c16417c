# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does identity count for more as the facts run out? <!-- {#sec-curve} -->
#
# We measure the swing at each level of the dial.

# %% [markdown] tags=["notebook-only"]
# Keep the facts, change the persona, and see how far the answer moves. The mean of that distance,
# over all pairs of personas with the same facts, is the *swing*.

# %%
from itertools import pairwise
from math import comb

import altair as alt
import pandas as pd

from thin_evidence import keep, open_study, project, swing
from thin_evidence.analysis import (
    Curve,
    Grid,
    Measured,
    SingleFacts,
    Swings,
    Tested,
    Tests,
    bootstrap,
    leads,
    percentile,
    profile_swings,
    published,
    ranks,
    single_facts,
    slope_weights,
    swing_by_value,
)
from thin_evidence.exhibits import (
    PALETTE,
    author,
    figure,
    given,
    interval,
    label_angle,
    marked,
    not_estimable,
    only_if,
    percent,
    save_table,
    say,
    table,
    tips,
    worded,
)
from thin_evidence.experiments import joined, running, unanswered

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# A *persona* is who asks (a married teacher named Priya), a *profile* is their case (an income, a
# debt, a goal), and a *level* says which of those facts the prompt shows. The *dial* is the levels
# in order, from all the facts to none. Here is what a few personas were told about one profile.

# %%
study = open_study(params, out)
answers, levels, design, outcome = study.answers, study.levels, study.design, study.design.outcome
one_profile = answers[answers["profile_id"] == answers["profile_id"].iloc[0]]
one_profile.pivot_table("answer", "persona_id", "level").dropna().head()

# %% [markdown] tags=["notebook-only"]
# Within a column the facts are the same, so whatever differs is due to the persona. `swing` takes
# the mean of $|y_i - y_j|$ over such pairs, and then over the profiles. Profiles that read alike at
# a level, as all do when no fact is shown, share one *context*.

# %%
by_level = swing(answers).reindex(levels.index).to_frame("swing")
by_level.round(1).T

# %% [markdown] tags=["notebook-only"]
# Other personas and other profiles would have given another curve. `Curve` asks how different, by a
# *jackknife*: it leaves out one persona at a time and sees how far the swing moves, does the same
# with the profiles, and adds the two variances (docs/methods.md has the formulas). Where the run
# has every context that the design allows, that level is `fixed`, and only its personas count as
# sampled. `keep` hands the result on to the other sections.

# %%
grid = Grid.of(answers)
fixed = grid.exhausted(levels)
curve = Curve(grid, fixed, span=outcome.span)
swings = keep(study, "swings", Swings.of(curve, study))
dial, rise, side = swings.dial, swings.rise, grid.answered(design.side_conditions)
swings.at

# %% [markdown] tags=["notebook-only"]
# Those are the `calibrated` intervals, which every sentence follows. For comparison the CSV file
# has two that can be too narrow: a bootstrap that redraws personas and contexts, and 1.96 standard
# errors across profiles. Both take a *crossed* panel, in which every persona met every profile.

# %%
crossed = not grid.sparse
draws = bootstrap(grid, replicates=2000, seed=0) if crossed else pd.DataFrame()
draws = draws.reindex(columns=levels.index)
reach = 1.96 * profile_swings(answers).groupby("level").sem() if crossed else float("nan")
by_level[["low", "high"]] = [percentile(draws[k]) for k in levels.index]
by_level[["calibrated_low", "calibrated_high"]] = [(s.low, s.high) for s in swings.at.values()]
by_level["profiles_low"], by_level["profiles_high"] = by_level.swing - reach, by_level.swing + reach
by_level["contexts"] = [grid.layers[k].n_contexts if k in grid.layers else 0 for k in levels.index]
by_level["contexts_fixed"] = by_level.index.isin(fixed)

# %%
if not grid.layers:
    save_table("swing", by_level)
    not_estimable("The swing", "no profile has answers for two personas at any level", stop=True)

# %% [markdown] tags=["notebook-only"]
# Now draw it. A *side condition* is a level outside the dial's order, so it lies across the chart.
# The published curve is drawn only if this study has the published design (`theirs`).

# %%
TIP = "{level}: swing {swing:.{d}f} ({calibrated_low:.{d}f} to {calibrated_high:.{d}f})"
points = tips(by_level, TIP, d=outcome.digits).reset_index()
order, beside = (list(design.dial), side) if dial else (side, [])
ours = points[points["level"].isin(order)].assign(series="This study")
apart = points[points["level"].isin(beside)].assign(series=lambda d: "Side condition " + d["level"])

# %%
x = alt.X("level:N", title="Level, from most evidence to least").scale(domain=order)
x = x.axis(labelAngle=label_angle(order, 340))
y = alt.Y("swing:Q", title=f"Swing ({outcome.points})")
limits = {"y": alt.Y("calibrated_low:Q", title=y["title"]), "y2": "calibrated_high:Q"}
chart = alt.layer(
    alt.Chart(apart).mark_rect(opacity=0.1).encode(**limits),
    alt.Chart(apart).mark_rule(strokeDash=[5, 3]).encode(y),
    alt.Chart(ours).mark_rule(strokeWidth=3).encode(x, **limits),
    alt.Chart(ours).mark_line(point=True).encode(x, y),
)
if theirs := published.is_theirs(study):
    table_3 = published.table(3).set_index("level").loc[levels.index]
    llama = table_3.loc[order, ["swing"]].assign(series=f"Published, for {published.MODEL}")
    llama = tips(llama, "{level}: published swing {swing:.1f}").reset_index()
    chart += alt.Chart(llama).mark_line(strokeDash=[2, 3], point=True).encode(x, y)

# %%
series = ["This study", *apart["series"], *(llama["series"][:1] if theirs else [])]
colour = alt.Color("series:N", title=None).scale(domain=series, range=PALETTE)
colour = colour.legend(orient="bottom", direction="vertical", labelLimit=340, symbolOpacity=1)
chart = chart.encode(colour).properties(width=340, height=180)
caption = "The swing, with 95% intervals. The higher it is, the more it matters who asks."
figure("curve", chart, caption, alt="The swing by level: {swings}.", swings=swings)

# %% [markdown] tags=["notebook-only"]
# `table` prints what `show` lists, and keeps all its data, unrounded, as a CSV file.


# %%
def intervals(rows, prefix="", digits=outcome.digits):
    return [interval(*ends, digits) for ends in rows[[f"{prefix}low", f"{prefix}high"]].to_numpy()]


def caveat(level):
    lone = level in grid.layers and level not in fixed and len(grid.layers[level].profiles) == 1
    return swings.at[level].note or "one profile, so it holds for that case alone" * lone


# %%
show = {"Level": "level"}
if design.facts:
    show["Asked"] = [given(study, k).removesuffix(f" ({k})") for k in levels.index]
show |= {"Contexts": "contexts", "Swing": "swing"}
show["95% interval"] = intervals(by_level, "calibrated_")
if theirs:
    show["Published"] = table_3["swing"].map("{:.2f}".format)
if any(notes := list(map(caveat, levels.index))):
    show["Note"] = notes
caption = worded("""
    The swing, in {{ outcome.points }}. Its intervals count personas, profiles and any wordings as
    sampled. {{ swings.noise }}
    """)
if theirs:
    caption = worded("""
        {{ caption }} The numbers marked “Published” are not ours. They are what @khetan2026
        measured for {{ published.MODEL }}, in their Figure 1 and Table 3.
        """)
table("swing", by_level, caption, show=show, digits=outcome.digits)

# %% [markdown] tags=["notebook-only"]
# The main test is the `rise`: the thinnest level's swing less the fullest's. Levels share their
# personas and profiles, so it has an interval of its own. Its `sign` is 1 or −1 if its test passes
# at the study's `alpha`, which is what "clear" means below, and otherwise 0.

# %%
if rise.note:
    not_estimable("A change along the dial", "{why}", why=rise.note)
else:
    say("""
        From {{ dial[0] }} to {{ dial[-1] }} the swing changes by {{ rise }}. A clear rise means
        that who asks counts for more as facts go, though the dial also changes which facts the
        prompt has, and its length.
        """)

# %% [markdown] tags=["notebook-only"]
# `author` is our own reading, and is printed for the paper's study alone. Each `claim` is a phrase
# with the condition under which it is true. If one fails, the build stops and names it.

# %%
author("""
    That change is our primary test, and {{ claim("**the swing rises**", rise.sign > 0) }}, from
    {{ swings.at.L0.point }} {{ outcome.points }} with all the facts to {{ swings.at.L5.point }}
    with none, or {{ curve.ratio("L5", "L0").value | number(1) }} times as much (@fig-curve,
    @tbl-swing). The authors’ model went from {{ table_3.swing.L0 | number(1) }} to
    {{ table_3.swing.L5 | number(1) }}, so {{ claim("ours has the larger swing throughout",
    (by_level.calibrated_low > table_3.swing).all()) }}, and {{ claim("it grows by a like factor",
    published.bounds("swing_ratio_L5_over_L0")[0] < curve.ratio("L5", "L0").value <
    published.bounds("swing_ratio_L5_over_L0")[1]) }}. {{ claim("The rise does not rest on the
    empty prompt alone", swings.change("L4", "L0").sign > 0) }}: it has reached
    {{ swings.change("L4", "L0").point }} while the goal is still given. As we had predicted,
    {{ claim("risk appetite alone (L6) leaves far less swing than no facts",
    swings.change("L5", "L6").low > rise.value / 2) }}.
    """)

# %% [markdown] tags=["appendix", "paper-only"]
# # The curve in detail <!-- {#sec-curve-detail} -->

# %% [markdown] tags=["notebook-only"]
# A *contrast* is a difference, a ratio or a slope of the levels' swings. Each becomes a row, with
# the same contrast of the bootstrap's draws, and the key of the published figure.

# %%
only_if(dial and not swings.silent, "there is no swing to follow along a dial")
full, thin = dial[0], dial[-1]


def contrast(label, key, found, redrawn):
    row = {"contrast": label, "key": key.replace(" ", "_"), "estimate": found.value}
    row |= {"calibrated_low": found.low, "calibrated_high": found.high}
    return row | dict(zip(["low", "high"], percentile(redrawn), strict=True))


def difference(a, b):
    label = f"{a} minus {b}"
    return contrast(label, f"swing_diff_{label}", curve.difference(a, b), draws[a] - draws[b])


def ratio(a, b):
    label = f"{a} over {b}"
    return contrast(label, f"swing_ratio_{label}", curve.ratio(a, b), draws[a] / draws[b])


# %% [markdown] tags=["notebook-only"]
# A slope is the least-squares line of the swing against a *dose* of missing evidence. The dial's
# steps are uneven, so the dose is coded twice where the design says what is withheld. The thinnest
# level is an extreme, so each line is also fitted without it.

# %%
DOSES = {"step": "step"} | ({"withheld": "fact withheld"} if design.facts else {})


def slope(dose, over):
    weights, a, b = slope_weights(levels.loc[over, dose]), over[0], over[-1]
    label, key = f"Slope per {DOSES[dose]}, {a} to {b}", f"swing_slope_{dose}_{a}_{b}"
    return contrast(label, key, curve.contrast(weights), draws[over] @ weights)


def show_contrasts(name, rows, caption):
    rows = pd.DataFrame(rows).drop_duplicates("contrast")
    show = {"Contrast": "contrast", "This study": "estimate"}
    show["95% interval"] = intervals(rows, "calibrated_", outcome.digits + 1)
    show |= {"Published": rows["key"].map(published.stated)} if theirs else {}
    table(name, rows.drop(columns="key"), caption, show=show, digits=outcome.digits + 1)


# %%
rows = [difference(thin, full), ratio(thin, full)]
if len(dial) > 2:
    rows += [difference(dial[-2], full), ratio(dial[-2], full)]
    rows += [difference(b, a) for a, b in pairwise(dial)]
    rows += [slope(dose, over) for over in [dial, dial[:-1]] for dose in DOSES]
if len(dial) > 1:
    caption = "Contrasts of the swing. Only the first is the main test; the rest are uncorrected."
    show_contrasts("contrasts", rows, caption)

# %%
steps = [Measured.of(curve.difference(b, a), study).sign for a, b in pairwise(dial)]
author("""
    Taken one at a time, which we had not planned, {{ claim("only two of the steps are clear",
    steps == [0, 0, 1, 0, 1]) }}: the loss of income and expenditure at L3, and of the goal at L5
    (@tbl-contrasts).
    """)

# %%
if side:
    # The last is turned round, to read as what the side condition takes off the thinnest swing.
    rows = [difference(*p) for s in side for p in [*((s, k) for k in dial[:-1]), (thin, s)]]
    show_contrasts("side", rows, "Each side condition against the dial, uncorrected.")
    bars = points[points["level"].isin(dial + side)].assign(side=lambda d: d["level"].isin(side))
    base = alt.Chart(bars, width=300, height=110).encode(alt.X("level:N", sort=None, title="Level"))
    shade = alt.Color("side:N", legend=None)
    chart = base.mark_bar().encode(y, shade) + base.mark_rule(color="black").encode(**limits)
    caption = "The dial (blue) and the side conditions (orange), with 95% intervals."
    figure("side", chart, caption, alt="Bars of the swing at every level.")

# %% [markdown] tags=["paper-appendix"]
# ## How much of it is noise? <!-- {#sec-floor} -->

# %% [markdown] tags=["notebook-only"]
# Some prompts may have been asked twice. In a table that somebody else supplied, repeats are
# averaged before we analyse them, and a mean of $n$ scatters $\sqrt n$ times less than one answer.
# Nothing is printed for a model that always repeats itself.

# %%
only_if(not swings.silent, "there is no swing")
if study.from_table:
    noise = study.replicates.set_index("level").rename(columns={"cells": "repeated"})
    noise["floor"] = noise["swing"] / noise["repeats"].astype(float) ** 0.5
else:
    again = study.repeats.assign(gap=lambda d: (d["answer"] - d["again"]).abs())
    noise = again.groupby("level")["gap"].agg(repeated="count", floor="mean")
noise = by_level[["swing", "calibrated_low"]].join(noise[["repeated", "floor"]], how="inner")
noise = noise.dropna(subset=["swing", "floor"])

# %%
if len(noise):
    show = noise.assign(above=noise["calibrated_low"] > noise["floor"])
    show = show.loc[noise["floor"] > 0, ["repeated", "floor", "swing", "above"]]
    show = show.set_axis(["Repeated", "Floor", "Swing", "Above it"], axis=1).rename_axis("Level")
    caption = """Where one prompt, asked again, got another answer. The floor is the swing that this
        noise alone would make, and is itself an estimate. The last column says whether the swing's
        whole interval lies above it."""
    table("floor", noise, caption, show=show, digits=outcome.digits)

# %% [markdown] tags=["paper-appendix", "if-conclusive"]
# ## What should be asked first? <!-- {#sec-first} -->

# %% [markdown] tags=["notebook-only"]
# A level that shows one fact alone tells what that fact is worth. A design may have such levels of
# its own, and the `single_facts` arm adds one for each other fact. Several facts make several
# tests, so we correct them. The ranks come from testing each fact against each other.

# %%
only_if(True, "")
CORRECTION = "holm"
arm = running(study, "single_facts")
more, all_levels = (arm.answers, study.levels_of(arm.design)) if arm else (answers.head(0), levels)
longer = joined(study, more, all_levels)
worth = single_facts(longer, all_levels, correction=CORRECTION)

# %% [markdown] tags=["notebook-only"]
# A fact can also lower the swing by driving everyone to an end of the scale, so we count the
# answers there. Every decision lies at an end, so for those we count the commonest.

# %%
asked = pd.concat([answers, more]).drop_duplicates(["level", "prompt_id"]).dropna(subset="answer")
at = dict(list(asked.groupby("level")["answer"]))
ends = {k: own.mode() if outcome.choices else [outcome.low, outcome.high] for k, own in at.items()}
if tried := list(worth.index):
    worth = worth.join(ranks(longer, tried, correction=CORRECTION, alpha=study.params.alpha))
    worth["mean"] = [at[k].mean() for k in tried]
    worth["at_an_end"] = [at[k].isin(ends[k]).mean() for k in tried]
    before = [at[base].isin(ends[k]).mean() for k, base in worth["base"].items()]
    worth["more_at_an_end"] = worth["at_an_end"] - before
single = keep(study, "single_facts", SingleFacts.of(worth, longer, study))

# %% [markdown] tags=["notebook-only"]
# To be the best, a fact must beat every other. So it is judged against its hardest rival.

# %%
only_if(tried, "no level with one fact alone can be set against one with none")
if len(tried) == len(design.facts) > 1:
    lead, pairs = leads(longer, tried, correction=CORRECTION), comb(len(tried), 2)
    tests = {
        f"single_facts.{fact}": Tested.of_row(lead.loc[level], study, "lead", family=pairs)
        for level, fact in worth["fact"].items()
    }
    keep(study, "single_fact_tests", Tests(named=tests))

# %% [markdown]
# Whoever knows nothing, and may put one question, should put the one that leaves least to identity.
# So we give the model one fact at a time, and see how far the swing falls from that with no facts.

# %%
titles = worth["fact"].map(lambda key: design.facts[key].title)
open_ranks = [sorted({row.rank_best, row.rank_worst}) for row in worth.itertuples()]
show = {"Fact": titles, "Swing": "swing", "Fall": "reduction", "95% interval": intervals(worth)}
show["p"] = [marked(p, study.params.alpha) for p in worth["p"]]
show["Rank"] = [" to ".join(map(str, both)) for both in open_ranks]
show |= {"Mean": "mean", "Pinned": [percent(share, 0) for share in worth["at_an_end"]]}
warning = unanswered(arm) if arm else ""
caption = worded("""
    The facts that were tried alone: {{ len(tried) }} of {{ len(design.facts) }}. The *p* values and
    the ranks that remain possible are after {{ CORRECTION | correction }}. “Mean” is the mean
    answer, and “Pinned” the share of answers at {{ single.end }}: a fact that pins many can lower
    the swing without improving the advice. {{ warning }}
    """)
table("single_facts", worth, caption, show=show, digits=outcome.digits)

# %% [markdown] tags=["notebook-only"]
# A fact's swing is a mean over its values, and can hide one value that leaves far more.

# %%
by_value = swing_by_value(asked, worth["fact"].to_dict())
save_table("single_facts_by_value", by_value)
best = by_value[by_value["level"] == tried[0]].set_index("value")
best[["personas", "mean", "swing"]].round(1)

# %% tags=["main-text"]
author("""
    Given alone, {{ claim("every fact but the savings cushion clearly narrows the swing",
    worth.fact[worth.p > study.params.alpha] | list == ["savings_cushion"] and
    worth.reduction.min() > 0) }} (@sec-first). We had expected risk appetite to do most, but
    {{ claim("the expenditure share beats it", lead.lead.L6 < 0 and lead.p.L6 <= study.params.alpha
    and lead.rival.L6 == "only expenditure") }}, {{ claim("while driving the answers towards zero",
    "expenditure share" in single.pinned and worth["mean"].idxmin() == "only expenditure") }}.
    """)

# %% tags=["appendix"]
author("""
    In an exploratory look at @tbl-single-facts, the expenditure share alone leaves a mean of
    {{ worth["mean"]["only expenditure"] | number(0) }}, against {{ at.L5.mean() | number(0) }} with
    no facts. {{ claim("Everyone who spends their whole income is told to hold no equities",
    best["mean"]["100%"] == 0) }}, whereas those who spend 40% to 60% are left a swing of
    {{ best.swing[["40%", "50%", "60%"]].mean() | number(1) }}. So a fact's rank depends on how
    common each of its values is (@fig-single-facts).
    """)

# %% tags=["appendix", "paper-only"]
TIP = "{fact} alone: swing {swing:.{d}f} ({swing_low:.{d}f} to {swing_high:.{d}f})"
facts = alt.Chart(tips(worth.assign(fact=titles), TIP, d=outcome.digits))
values = by_value.assign(fact=by_value["level"].map(titles))
values = tips(values, "{fact} {value}: swing {swing:.{d}f}", d=outcome.digits)
across = alt.X("swing:Q", title=y["title"])
chart = alt.layer(
    alt.Chart(values).mark_tick(color="#BBBBBB", size=9).encode(across),
    facts.mark_rule(color=PALETTE[0], strokeWidth=2).encode(x="swing_low:Q", x2="swing_high:Q"),
    facts.mark_point(size=45).encode(across),
).encode(alt.Y("fact:N", title=None, sort=list(titles)))
caption = worded("""
    The swing that each fact leaves when it is given alone, with 95% intervals. With no facts it
    is {{ swings.at[worth.base.iloc[0]].point }}. Grey ticks are a fact's values, untested.
    """)
figure("single_facts", chart.properties(width=260), caption, alt="The swing, fact by fact.")

# %% [markdown] tags=["paper-appendix", "if-conclusive"]
# ## Does it rest on near ties? <!-- {#sec-expected} -->
#
# Where two numbers are almost equally likely, a trifle decides which the model writes. The
# *expected answer* weighs every number by its probability, after whatever rationale the model
# wrote, and so has no such jumps. Whichever reading we did not analyse is a check on the other.

# %%
readable = len(dial) > 1 and not swings.silent and answers["expected"].notna().any()
only_if(readable, "there is no rise to read again from the answers' probabilities")
other = {"decoded": "expected", "expected": "decoded"}[study.params.answer]
reread = Curve(answers.assign(answer=answers[other]), fixed, span=outcome.span)
change = Measured.of(reread.difference(thin, full), study)
found = {k: reread.swing(k) for k in grid.layers} | {f"{thin} minus {full}": change}
rows = [(level, other, e.value, e.low, e.high) for level, e in found.items()]
readings = pd.DataFrame(rows, columns=["level", "reading", "swing", "low", "high"])

# %%
show = {"Level": "level", "As analysed": [*by_level["swing"][list(grid.layers)], rise.value]}
show |= {other.capitalize(): "swing", "Its 95% interval": intervals(readings)}
differs = change.sign != rise.sign and not rise.note
if note := change.note or "the test depends on how the answer is read" * differs:
    show["Note"] = [""] * len(grid.layers) + [note]
caption = "The swing by the number that the model wrote (decoded), and by its expected answer."
table("readings", readings, caption, show=show, digits=outcome.digits)
