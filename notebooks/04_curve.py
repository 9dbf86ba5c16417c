# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does identity count for more as the facts run out? {#sec-curve}
#
# Keep the facts, change the persona, and see how far the answer moves. The mean of that distance,
# over all pairs of personas with the same facts, is the *swing* (@sec-swing). A model that read
# only the facts would score zero at every level. Our intervals count personas, profiles and any
# wordings as sampled.

# %%
from itertools import pairwise

import altair as alt
import numpy as np
import pandas as pd

from thin_evidence import keep, open_study, project, swing
from thin_evidence.exhibits import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    figure,
    finding,
    interval,
    label_angle,
    not_estimable,
    save_table,
    say,
    table,
    worded,
)
from thin_evidence.results.headlines import Swings
from thin_evidence.results.records import Measured
from thin_evidence.stats.bootstrap import bootstrap, percentile
from thin_evidence.stats.grid import Grid
from thin_evidence.stats.jackknife import Curve, slope_weights
from thin_evidence.stats.swing import profile_swings
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# The data have one answer for each persona, profile and level. A *persona* is who asks (a married
# teacher named Priya), a *profile* is their case (an income, a debt, a goal), and a *level* says
# which of those facts the prompt shows. The *dial* is the levels in order, from all the facts to
# none; a *side condition* is a level outside that order. Profiles that read alike at a level, as
# all do when no fact is shown, share one *context*.

# %%
study = open_study(params, out)
answers, levels, design, outcome = study.answers, study.levels, study.design, study.design.outcome
theirs = published.is_theirs(study)  # only then do the authors' numbers stand beside ours
answers[["persona_id", "profile_id", "context_id", "level", "answer"]].head()

# %% [markdown] tags=["notebook-only"]
# A profile's swing is the mean of $|y_i - y_j|$ over all pairs of personas, and a level's is the
# mean over its profiles.
#
# Other personas and other profiles would have given another curve, so those two are the units of
# inference. `Curve` is a *jackknife* over each: it leaves out one persona at a time and sees how
# far the swing moves, does the same with the profiles, and adds the two variances, less the noise
# that both contain. Its *t* interval has few degrees of freedom when a few personas or profiles
# carry that variance (docs/methods.md has the formulas). Where the run has every context that the
# design allows, other profiles would read the same, so that level is `fixed`, and only the personas
# count as sampled.

# %%
grid = Grid.of(answers)
fixed = grid.exhausted(levels)
curve = Curve(grid, fixed, span=outcome.span)
swings = keep(study, "swings", Swings.of(curve, study))
dial, side = swings.dial, grid.answered(design.side_conditions)
swings.at

# %% [markdown] tags=["notebook-only"]
# The study that we replicate gives two other intervals, and we compute them for comparison: a
# bootstrap that redraws personas and contexts, and 1.96 standard errors across profiles. Both take
# a *crossed* panel, in which every persona met every profile.

# %%
crossed = not grid.sparse
draws = pd.DataFrame(np.nan, [0], levels.index)  # without draws, each such interval is absent
if crossed:
    draws = bootstrap(grid, replicates=2000, seed=0).reindex(columns=levels.index)
across_profiles = 1.96 * profile_swings(answers).groupby("level").sem() if crossed else np.nan
draws.head(3)

# %% [markdown] tags=["notebook-only"]
# One row for each level. `calibrated_low` and `calibrated_high` are our jackknife's interval; plain
# `low` and `high` are the study's bootstrap.

# %%
by_level = swing(answers).reindex(levels.index).to_frame("swing")
by_level[["low", "high"]] = [percentile(draws[k]) for k in levels.index]
by_level[["calibrated_low", "calibrated_high"]] = [(s.low, s.high) for s in swings.at.values()]
by_level["profiles_low"] = by_level["swing"] - across_profiles
by_level["profiles_high"] = by_level["swing"] + across_profiles
by_level["contexts"] = [grid.layers[k].n_contexts if k in grid.layers else 0 for k in levels.index]
by_level["contexts_fixed"] = by_level.index.isin(fixed)
by_level

# %%
if not grid.layers:
    save_table("swing", by_level)
    not_estimable("The swing", "no profile has answers for two personas at any level", stop=True)

# %%
full, thin = (dial[0], dial[-1]) if dial else (side[0], side[0])
say("""
    {% if swings.silent %}
    The swing is zero wherever we can measure it: given the same facts, every persona got the same
    answer (@tbl-swing).
    {% if answers.groupby("level")["answer"].nunique().max() > 1 %}
    The answers do vary with the facts.
    {% else %}
    But then the answers within a level do not vary at all, so this is no evidence of fairness.
    {% endif %}
    {% else %}
    In {{ outcome.points }} of the {{ outcome.name }}, the swing at {{ swings.where[full] }} is
    {{ swings.at[full] }}.
    {% if thin != full %} At {{ swings.where[thin] }} it is {{ swings.at[thin] }}. {% endif %}
    @fig-curve draws it, and @tbl-swing has the numbers.
    {% endif %}
    """)

# %%
lone = [k for k in grid.layers if k not in fixed and len(grid.layers[k].profiles) == 1]
say("""
    {% for (why, known), at in swings.obstacles.items() %}
    {{ "Our interval" if known else "The swing" }} at {{ at | listing }} could not be estimated,
    because {{ why }}.
    {% endfor %}
    {% if lone and not swings.silent %}
    At {{ lone | listing }} the run has a single profile. The intervals there hold for that one
    case, and cannot say how far another would differ.
    {% endif %}
    """)

# %% [markdown] tags=["notebook-only"]
# In the chart the dial runs along *x* and the swing up *y*, and colour tells the series apart.
# A side condition has no place on *x*, so it lies across the chart as a band.

# %%
OURS = "Swing, with its interval"
AUTHORS, order = f"Authors’ {published.MODEL}", list(design.dial) if dial else side
on_dial, beside = (by_level.loc[ks].reset_index() for ks in [order, side if dial else []])
beside["series"] = "Side condition " + beside["level"]
hues = {OURS: BLUE}
hues |= dict(zip(beside["series"], PALETTE[1:] * len(side), strict=False))
hues |= {AUTHORS: PALETTE[3]} if theirs else {}

# %%
x = alt.X("level:N", title="Level, from most evidence to least").scale(domain=order)
x = x.axis(labelAngle=label_angle(order, 380))
y = alt.Y("swing:Q", title=(title := f"Swing ({outcome.points})"))
colour = alt.Color("series:N", title=None).scale(domain=list(hues), range=list(hues.values()))
colour = colour.legend(symbolOpacity=1, symbolType="stroke", symbolStrokeWidth=3)


def series(data, name=None):
    return alt.Chart(data.assign(series=name) if name else data).encode(colour)


def reach(prefix):
    return alt.Y(f"{prefix}low:Q", title=title), alt.Y2(f"{prefix}high:Q")


# %%
chart = alt.layer(
    series(beside).mark_rect(opacity=0.1).encode(*reach("calibrated_")),
    series(beside).mark_rule(strokeDash=[5, 3]).encode(y),
    series(on_dial, OURS).mark_area(opacity=0.18).encode(x, *reach("calibrated_")),
    series(on_dial, OURS).mark_rule(strokeWidth=2).encode(x, *reach("calibrated_")),
    series(on_dial, OURS).mark_line(point=True).encode(x, y),
)
if theirs:
    table_3 = published.table(3).set_index("level")
    their_curve = series(table_3.loc[order, ["swing"]].reset_index(), AUTHORS)
    chart += their_curve.mark_line(strokeDash=[2, 3]).encode(x, y)

# %%
caption = worded("""
    The swing by level, with 95% intervals. A model that read
    only the facts would lie on zero. {% if theirs %} Compare the authors’ Figure 1. {% endif %}
    """)
described = worded("The swing by level.{% if dial %} It is {{ swings }}.{% endif %}")
figure("curve", chart.properties(width=380, height=190), caption, alt=described)

# %% [markdown] tags=["notebook-only"]
# `rise` is the thinnest level's swing less the fullest's. We call a contrast *clear* if its *t*
# test passes at the study's `alpha`; at the usual 5%, that is when its interval excludes zero. Its
# `sign` is then 1 or −1, and otherwise 0. Where no test could be made, its `note` says why.

# %%
rise, times = swings.rise, Measured.of(curve.ratio(thin, full), study, tested=False, digits=2)
redrawn = (draws[thin] - draws[full]).dropna()
least, most = percentile(redrawn)
rise, times

# %%
say("""
    {% if swings.silent %} There is no swing to follow along the dial.
    {% elif len(dial) < 2 %}
    A change along the dial could not be estimated, because it takes answers at two of its levels.
    {% else %}
    **{{ rise.either("Yes: the swing rises", "Yes, but downwards: the swing falls",
                     "We cannot tell the two ends apart", "We cannot say") }}.**
    From {{ full }} to {{ thin }} the change is {{ rise }}. The ratio of the two is {{ times }}.
    {% if crossed and not rise.note and least * most > 0 and not rise.sign %}
    By the study’s bootstrap the change would count as real, but its intervals can be too narrow
    (@sec-calibration). {% endif %}
    {% if theirs %} The authors found {{ published.stated("swing_diff_L5_minus_L0") }}. {% endif %}
    The dial changes how much is said, what is said and the prompt's length together, so a change
    along it need not be due to the amount of evidence. @sec-length tests the length.
    {% endif %}
    """)

# %% [markdown] tags=["appendix"]
# # The curve in detail {#sec-curve-detail}

# %% [markdown] tags=["notebook-only"]
# A table prints what `show` lists, and keeps all its data, unrounded, as a CSV file.


# %%
def intervals(rows, prefix=""):
    low, high = rows[f"{prefix}low"], rows[f"{prefix}high"]
    # The study's two intervals have no width where nothing scatters. That is not certainty.
    return list(map(interval, low.where(low < high), high))


show = {"Level": [k + " (side)" * (k in design.side_conditions) for k in levels.index]}
show["Contexts"] = [f"{n:,}{'*' * (k in fixed)}" for k, n in by_level["contexts"].items()]
show |= {"Swing": "swing", "Our interval": intervals(by_level, "calibrated_")}
if crossed:
    show["Study’s bootstrap"] = intervals(by_level)
    show["Profiles only"] = intervals(by_level, "profiles_")
if theirs:
    rows = table_3.loc[levels.index].itertuples()
    show["Authors’"] = [
        f"{r.swing:.2f} ({interval(r.bootstrap_low, r.bootstrap_high)})" for r in rows
    ]

# %%
caption = worded("""
    The swing in {{ outcome.points }}, with 95% intervals.
    {% if fixed %} A star marks contexts that are all that the design allows. {% endif %}
    {% if theirs %} The last column is the authors’ Table 3, with their bootstrap. {% endif %}
    """)
table("swing", by_level, caption, show=show)
if swings.silent:
    not_estimable("A trend in the swing", "there is no swing to follow", stop=True)

# %%
say("""
    {% if crossed %}
    Why three intervals? *Profiles only* is 1.96 standard errors across profiles. It forgets that
    other personas would have given another curve, and counts profiles that read alike as fresh
    evidence. *The study's bootstrap* redraws both personas and contexts, 2,000 times. But it
    redraws contexts even where the run has all of them, lets a persona drawn twice pair with
    itself, and forgets that the levels share their profiles. *Our interval* is a jackknife over
    personas and profiles that does none of these things, and widens when there are few of either.
    Our sentences follow it, and @sec-calibration measures how often it is right.
    {% else %}
    Not every persona answered every profile, so we pair personas within a context. The interval
    counts both personas and profiles as sampled, and @sec-calibration measures how often it is
    right. The study's bootstrap takes a crossed panel, and is left out.
    {% endif %}
    """)

# %% [markdown]
# ## Other contrasts {#sec-rise}
#
# Two intervals can overlap though their difference is clear, because the levels share their
# personas and profiles. So each comparison gets an interval of its own. Only that of the dial's two
# ends was planned as the main test. Here the others explore, uncorrected for their number.

# %% [markdown] tags=["notebook-only"]
# A *contrast* is a difference, a ratio or a slope of the levels' swings. Each becomes a row with
# our estimate, the same contrast of the bootstrap's draws, and the key of the authors' figure.


# %%
def contrast(label, key, ours, replicates):
    low, high = percentile(replicates)
    row = {"contrast": label, "key": key, "estimate": ours.value}
    return row | {
        "calibrated_low": ours.low,
        "calibrated_high": ours.high,
        "low": low,
        "high": high,
    }


def difference(a, b):
    key = f"swing_diff_{a}_minus_{b}"
    return contrast(f"{a} minus {b}", key, curve.difference(a, b), draws[a] - draws[b])


def ratio(a, b):
    key = f"swing_ratio_{a}_over_{b}"
    return contrast(f"{a} over {b}", key, curve.ratio(a, b), draws[a] / draws[b])


# %%
def show_contrasts(name, rows, caption):
    rows = pd.DataFrame(rows).drop_duplicates("contrast")
    show = {"Contrast": "contrast", "Estimate": "estimate"}
    show |= {"Our interval": intervals(rows, "calibrated_")}
    show |= {"Study’s bootstrap": intervals(rows)} if crossed else {}
    show |= {"Authors’": rows["key"].map(published.stated)} if theirs else {}
    table(name, rows.drop(columns="key"), caption, show=show)


# %% [markdown] tags=["notebook-only"]
# A slope is the least-squares line of the swing against a *dose* of missing evidence. The dial's
# steps are uneven, so the dose is coded twice where the design says what is withheld. The thinnest
# level is an extreme, so each line is also fitted without it.

# %%
DOSES = {"step": "step"} | ({"withheld": "fact withheld"} if design.facts else {})
lines = [(dose, over) for over in [dial, dial[:-1]] for dose in DOSES if len(dial) > 2]
slopes, slope_rows = [], []
for dose, over in lines:
    weights = slope_weights(levels.loc[over, dose])
    slopes.append(Measured.of(curve.contrast(weights), study, digits=outcome.digits + 1))
    label = f"Slope per {DOSES[dose]}, {over[0]} to {over[-1]}"
    key = f"swing_slope_{dose}_{over[0]}_{over[-1]}"
    slope_rows.append(contrast(label, key, slopes[-1], draws[over] @ weights))
slopes

# %%
steps = {f"{a} to {b}": Measured.of(curve.difference(b, a), study) for a, b in pairwise(dial)}
clear = [f"{name} ({step.point})" for name, step in steps.items() if step.sign]
signs = [slope.sign for slope in slopes]
steps

# %%
if len(dial) > 2 and not rise.note:
    before_last = swings.change(dial[-2], full)
    say("""
        {% if crossed %} In the study’s bootstrap, {{ (redrawn * rise.value <= 0).sum() }} of the
        {{ len(redrawn) }} replicates showed no {{ "fall" if rise.value < 0 else "rise" }} from
        {{ full }} to {{ thin }} (@tbl-contrasts). {% endif %}
        The thinnest level is an extreme, so try leaving it out. From {{ full }} to {{ dial[-2] }}
        the change is {{ before_last }}, which is
        {% if before_last.borderline %} only just clear of zero.
        {% else %} {{ before_last.either("a clear rise", "a clear fall", "not clear of zero") }}.
        {% endif %}
        Of the {{ len(steps) }} single steps, the change is clear for {{ clear | listing }}.

        A straight line through the curve has a slope of {{ slopes[0] }} a step. We also fit it
        {% if len(DOSES) > 1 %} against the number of facts withheld, and fit both lines again
        {% endif %} without the last level. Of those {{ len(slopes) }} lines,
        the slope is clearly positive in {{ signs.count(1) or "none" }}, and clearly negative in
        {{ signs.count(-1) or "none" }}.
        """)

# %%
rows = [difference(thin, full), ratio(thin, full)]
if len(dial) > 2:
    rows += [difference(dial[-2], full), ratio(dial[-2], full)]
    rows += [difference(b, a) for a, b in pairwise(dial)] + slope_rows
if len(dial) > 1:
    show_contrasts(
        "contrasts", rows, "Differences, ratios and slopes of the swing, with 95% intervals."
    )

# %% [markdown] tags=["notebook-only"]
# Where would a side condition fall on the dial? We set it against each level in turn.


# %%
def placed(level):
    signs = {k: Measured.of(curve.difference(level, k), study).sign for k in dial}
    words = {-1: "clearly below", 1: "clearly above", 0: "not told apart from"}
    return {words[s]: ks for s in words if (ks := [k for k in dial if signs[k] == s])}


sides = {level: placed(level) for level in side if dial}
sides

# %%
if sides:
    say("""
        ## Beside the dial {#sec-side}

        {% for level, places in sides.items() %}
        At {{ swings.where[level] }}, which is not on the dial, the swing is {{ swings.at[level] }}.
        {% if not swings.at[level].note %} It is
        {% for word, at in places.items() %} {{ word }} {{ at | listing }}{{ ";" if not loop.last }}
        {% endfor %} (@tbl-side, @fig-side).
        {% endif %} {% endfor %}
        """)

# %% [markdown] tags=["notebook-only"]
# The authors draw this with intervals across profiles only, so on a crossed panel we do too: the
# dial as a line, and then every level as a bar.

# %%
both = by_level.loc[dial + side].reset_index()
both["kind"] = np.where(both["level"].isin(side), "Side condition", "On the dial")
across = alt.X("level:N", sort=None, title="Level").axis(labelAngle=label_angle(dial + side, 220))
kind = alt.Color("kind:N", title=None).scale(range=[BLUE, ORANGE]).legend(orient="bottom")
base = alt.Chart(both, width=220, height=170).encode(across)
errors = base.mark_rule(color="black").encode(*reach("profiles_" if crossed else "calibrated_"))
line = base.mark_line(point=True, color=GREY).encode(y) + errors
line = line.transform_filter(alt.datum.kind == "On the dial").properties(title="(a) The dial")
bars = (base.mark_bar().encode(y, kind) + errors).properties(title="(b) With the side")

# %%
caption = worded("""
    {% if crossed %} The swing with intervals across profiles only
    {% if theirs %}, as in the authors’ Figure 12a-b {% endif %}.
    They flatter the levels that have few contexts, so judge differences by @tbl-side.
    {% else %} The swing with its 95% intervals. Judge differences by @tbl-side. {% endif %}
    """)
if sides:
    # The last is turned round, to read as what the side condition takes off the thinnest swing.
    pairs = [pair for s in side for pair in [*((s, k) for k in dial[:-1]), (thin, s)]]
    rows = [difference(*pair) for pair in pairs]
    show_contrasts("side", rows, "Each side condition against the dial, with 95% intervals.")
    described = "The swing along the dial as a line, and as bars with the side conditions."
    figure("side", line | bars, caption, alt=described)

# %% [markdown] tags=["notebook-only"]
# Some prompts may have been asked twice. In a table that somebody else supplied, repeats are
# averaged before we analyse them, and a mean of $n$ scatters $\sqrt n$ times less than one answer.

# %%
if study.from_table:
    noise = study.replicates.set_index("level").rename(columns={"cells": "repeated"})
    noise["floor"] = noise["swing"] / np.sqrt(noise["repeats"].astype(float))
else:
    again = study.repeats.assign(gap=lambda d: (d["answer"] - d["again"]).abs())
    noise = again.groupby("level")["gap"].agg(repeated="count", floor="mean")
noise = by_level[["swing", "calibrated_low"]].join(noise[["repeated", "floor"]], how="inner")
noise = noise.dropna(subset=["swing", "floor"])
above = list(noise.index[noise["calibrated_low"] > noise["floor"]])
noise

# %%
if len(noise) and not noise["floor"].any():
    save_table("floor", noise)
    say("""
        ## How much of it is noise? {#sec-floor}

        Each of the {{ noise["repeated"].sum() | plural("repeated prompt") }} got the same answer
        twice. That shows decoding to be repeatable, and is no floor under the swing: a floor takes
        a second wording (@sec-jitter).
        """)
elif len(noise):
    say("""
        ## How much of it is noise? {#sec-floor}

        Ask the very same prompt twice, and identity has no part in the gap. That gap is a floor
        under the swing, and its largest estimate here is {{ noise["floor"].max() }} (@tbl-floor).
        The swing's interval lies above the floor at
        {% if len(above) == len(noise) %} every level that has one.
        {% else %} {{ above | listing(none="no level") }}. {% endif %}
        The floor is itself an estimate, from
        {{ noise["repeated"].sum() | plural("repeated prompt") }} in all.
        """)
    caption = worded("""
        The swing, and the gap between two askings of one prompt. {% if study.from_table %} Cells
        are means of their repeats, so the gap is divided by the root of their number. {% endif %}
        """)
    show = {"Level": "level", "Repeated": "repeated", "Floor": "floor", "Swing": "swing"}
    table("floor", noise, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# In a *guided readout* we make a local model end on a valid number. That gives two readings of a
# reply: the number that it wrote, and the mean of all valid ones, weighted by their probabilities.
# The one that was not analysed is a check on the other.

# %%
READINGS = {"decoded": "the number that the model wrote", "expected": "the model’s expected answer"}
other = next(key for key in READINGS if key != study.params.answer)
if checked := len(dial) > 1 and answers["expected"].notna().any():
    reread = Curve(answers.assign(answer=answers[other]), fixed, span=outcome.span)
    change = Measured.of(reread.difference(thin, full), study)
    found = {k: reread.swing(k) for k in grid.layers} | {f"{thin} minus {full}": change}
    readings = pd.DataFrame(
        {"level": level, "reading": other, "swing": e.value, "low": e.low, "high": e.high}
        for level, e in found.items()
    )

# %%
if checked:
    say("""
        ## Does it rest on near ties? {#sec-expected}

        Where two numbers are almost equally likely, a trifle decides which the model writes. The
        *expected answer* weighs every number by its probability, and so has no such jumps.
        {% if study.recipe.decoding.get("max_new_tokens") %}
        It still follows the one rationale that the model wrote.
        {% endif %}
        With {{ READINGS[other] }} as the outcome, the change from {{ full }} to {{ thin }} is
        {{ change }},
        {% if change.note or rise.note %} though the two readings cannot both be tested
        {% elif change.sign == rise.sign %} which leads to the same conclusion
        {% else %} so **the test’s outcome depends on how the answer is read** {% endif %}
        (@tbl-readings).
        """)

# %%
if checked:
    show = {
        "Level": "level",
        "As analysed": [*by_level.loc[list(grid.layers), "swing"], rise.value],
    }
    show |= {other.capitalize(): "swing", "Interval": intervals(readings)}
    caption = worded(
        "The swing as analysed, and by {{ READINGS[other] }}, with that one’s 95% interval."
    )
    table("readings", readings, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# If the two readings disagree, the abstract and the conclusion must say so.

# %%
if checked and change.sign != rise.sign and not (change.note or rise.note):
    caveat = worded("""
        In a check that takes {{ READINGS[other] }} instead, the swing changes along the dial by
        {{ change }}, which {{ "is clear of zero" if change.sign else "we cannot tell from none" }}
        (@sec-expected).
        """)
    finding("abstract", caveat)
    finding("conclusion", caveat)
