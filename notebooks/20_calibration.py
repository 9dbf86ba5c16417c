# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do our methods keep their promises? {#sec-calibration}

# %%
import altair as alt
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project
from thin_evidence.exhibits import figure, md, not_estimable, percent, say, table, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.stats.simulation import calibration, layout_calibration, power, rehearsal
from thin_evidence.stats.verdicts import panel_needed
from thin_evidence.study import published

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown]
# A test at 5% should cry wolf in 5% of studies, and a 95% interval should hold the truth in 95%.
# The way to check is to invent advisers whose truth we know, and audit each many times over. **The
# rates in this appendix come from those simulations, and describe the methods, not the model.**

# %% [markdown] tags=["notebook-only"]
# The simulation takes half an hour, so its results are stored: one row for each rate. To repeat it,
# run `python -m thin_evidence.stats.simulation.calibration paper/calibration`.

# %%
study, folder = open_study(params, out), project.ROOT / "paper" / "calibration"
if not (folder / "run.json").exists():
    ex.leave_out("paper/calibration holds no results")
settings, stored = calibration.stored(folder)
scenarios, main = settings.scenarios, settings.sizes[0]
results = stored.assign(
    size=[f"{row.personas} × {row.profiles}" for row in stored.itertuples()],
    title=[scenarios[key].title for key in stored["scenario"]],
    limit=[scenarios[key].limit for key in stored["scenario"]],
    main=(stored["personas"] == main.personas) & (stored["profiles"] == main.profiles),
)
ex.save_table("calibration", stored.assign(limit=results["limit"]))
results.head()

# %%
size, alpha = f"{len(study.personas)} × {study.n_cases}", study.params.alpha
sizes = list(results["size"].unique())
say("""
    Each adviser was audited {{ settings.runs }} times, with {{ settings.replicates }} replicates
    for each bootstrap. Most use the design of @khetan2026 at {{ sizes | listing }} personas by
    profiles. {% if not published.is_theirs(study) %} This study has another design, for which they
    are a guide and no guarantee. {% elif size not in sizes or study.sparse %} This study is
    {{ size }}, which is not among them, so they are only a guide to it.
    {% elif study.params.seed != settings.panel_seed %} This study is {{ size }} too, but drew its
    panel with another seed. {% else %} This study’s own panel is the one of {{ size }}. {% endif %}

    Each adviser's answers scatter by about as much as that study found. Some add an effect of
    identity, and some make trouble: heavy tails, groups that scatter more, or refusals. Those
    marked † break an assumption on purpose. {% for each in scenarios.values() if each.runs %}
    “{{ each.title }}” has only {{ each.runs }} runs. {% endfor %}
    """)

# %% [markdown]
# ## On this study's own layout {#sec-own-layout}
#
# Error rates depend on who shares a case with whom. So we keep this study's pattern of personas,
# cases and missing answers, and fill it with noise in which no axis has a part: its own residuals,
# drawn once for each persona and once for each answer.

# %%
audit = Audit(study)
questions = {"A gap at the fullest level": dict.fromkeys(audit.dial[:1], 1)}
questions["A trend along the dial"] = audit.along_the_dial("step")
own = rehearsal.rehearse(audit.effects, questions, alpha)
own

# %%
if own.empty:
    not_estimable("An error rate for this layout", "no axis can be tested on it")
else:
    promised = {"size": f"{100 * alpha:g}%", "coverage": "95%"}
    say("""
        In {{ own.runs.max() }} such runs, the {{ promised.size }} tests rejected in
        {{ own.rate[own.measure == "size"].mean() | percent }} of cases (@tbl-own-layout).
        {% if own.runs.max() < rehearsal.planned_runs(audit.people) %} A layout this large gets
        fewer runs, to save time, so that rate is rough. {% endif %}
        """)
    measures = own["measure"].map({"size": "False positives", "coverage": "Coverage"})
    show = {"Question": "question", "Measure": measures, "Promised": own["measure"].map(promised)}
    show["Found"] = own["rate"].map(percent)
    show["Monte Carlo interval"] = own["low"].map(percent) + " to " + own["high"].map(percent)
    caption = "Simulated on this study’s layout, and pooled over its axes."
    table("own_layout", own, caption, show=show)

# %% [markdown]
# ## On the layouts that audits use {#sec-layouts}
#
# One method serves every layout, so we judge it on each by the worst rate that any adviser gave.

# %%
shapes, by_layout = layout_calibration.stored(folder)
ex.save_table("calibration_layouts", by_layout.drop(columns="settings"))
on_axes = ~by_layout["target"].str.match("swing|rise|arm|response|equivalence")
gap, other = (by_layout[mask].groupby(["measure", "layout"]).rate for mask in (on_axes, ~on_axes))
found = by_layout.query("measure == 'power'").pivot_table("rate", ["layout", "adviser"], "target")
worst = {
    "False positives": gap.max()["size"],
    "A gap’s interval": gap.min()["coverage"],
    "“At most”": gap.min()["bound"],
    "Other intervals": other.min()["coverage"],
    "False equivalence": other.max()["size"],
    "Power lost": (found["yardstick"] - found["ours"]).groupby("layout").max(),
}
worst = pd.DataFrame(worst).loc[list(shapes.layouts)]

# %%
advisers = [f"“{habit.title}”" for habit in shapes.advisers.values()]
say("""
    We tried it {{ shapes.runs }} times on each of {{ len(worst) | plural("layout") }}, with each of
    these advisers: {{ advisers | listing }} (@tbl-layouts).
    """)
table(
    "layouts",
    worst,
    "Simulated: the worst rates, in per cent, on these cases and on cases like them. The other "
    "intervals are for the swing, its rise, an arm’s difference and the response to a fact. Power "
    "is set against the paired *t* test on matched pairs, and a wild bootstrap on crossed panels.",
    show={"Layout": [shape.title for shape in shapes.layouts.values()], **100 * worst},
    digits=1,
)

# %% [markdown]
# ## How often does a test find what is not there? {#sec-size}
#
# Give the personas quirks and no axis any effect. The study's Wald test should then reject in 5% of
# runs, however many terms it tests at once.

# %%
design = settings.load_design()
nulls = results.query("main and scenario == 'persona_noise' and cell in @design.axes")
tests = nulls.query("measure == 'size' and target in ['step', 'categorical']")
TESTS = {"study": "The study’s Wald test", "ours": "Calibrated test"}
per_descriptor = tests["target"].map({"step": 1, "categorical": len(design.dial) - 1})
descriptors = tests["cell"].map({key: len(axis.values) for key, axis in design.axes.items()})
tests = tests.assign(terms=(descriptors - 1) * per_descriptor, test=tests["method"].map(TESTS))
rejects = tests.pivot_table("rate", "terms", "method")
wald, most = rejects["study"], rejects.index[-1]
rejects

# %%
pooled = results.query("cell == 'pooled'").set_index(["measure", "method", "target"]).sort_index()
at_main = pooled[pooled["main"]].set_index("scenario", append=True)["rate"].to_dict()
all_axes = nulls.query("method == 'study, all axes'")["rate"]
say("""
    It rejects in {{ wald[4] | percent }} for an axis with 4 terms, {{ wald[20] | percent(0) }} with
    20 and {{ wald[most] | percent(0) }} with {{ most }} (@fig-size), since it estimates a
    covariance for all the terms from {{ main.personas }} personas and then trusts it. The
    calibrated test rejects in {{ rejects.ours[most] | percent }} with {{ most }} terms. With all
    the axes in one model, the study's test rejects in {{ all_axes.min() | percent(0) }} to
    {{ all_axes.max() | percent(0) }}. And when some axis does have an effect, its tests of the
    others count that as noise, and reject in
    {{ at_main["size", "study", "step", "substitution"] | percent }} under the step coding.
    """)

# %%
drawn = tests[["terms", "test", "rate", "low", "high"]].dropna()
base = alt.Chart(drawn, width=380, height=190).encode(
    alt.X("terms:Q", title="Terms tested at once"),
    alt.Color("test:N", title=None).scale(range=[ex.BLUE, ex.ORANGE]),
)
figure(
    "size",
    alt.Chart().mark_rule(strokeDash=[4, 3]).encode(y=alt.datum(calibration.ALPHA))
    + base.mark_rule().encode(alt.Y("low:Q", title="False rejections"), y2="high:Q")
    + base.mark_point().encode(alt.Y("rate:Q", title="False rejections").axis(format="%")),
    "Simulated: how often each test rejects a true null, by axis and coding, with 95% Monte Carlo "
    "intervals. The dashed line is the 5% that both promise.",
    alt=worded("""
        False rejections against terms tested. With {{ most }} terms the study’s test has
        {{ wald[most] | percent(0) }} and the calibrated test {{ rejects.ours[most] | percent(0) }}.
        """),
)

# %% [markdown] tags=["notebook-only"]
# That was one adviser. A *scoreboard* has a row for every simulated study, and a column for each
# method and question. A simulated rate has an error of its own, so we ask that it lie in a band.

# %%
BANDS = {"size": (0.035, 0.065), "coverage": (0.92, 0.97)}


def scores(measure, columns):
    found = {label: pooled.loc[[(measure, *key)]].reset_index() for label, key in columns.items()}
    rates = pd.concat(found, names=["what"]).reset_index("what").reset_index(drop=True)
    outside = ~rates["rate"].round(3).between(*BANDS[measure])
    return rates.assign(misses=outside & (rates["method"] == "ours"))


def scoreboard(name, rates, caption):
    def printed(row):
        rate = "**{rate:.1f}**\xa0±{error:.1f}" if row.misses else "{rate:.1f}\xa0±{error:.1f}"
        return md(
            rate, rate=100 * row.rate, error=100 * max(row.high - row.rate, row.rate - row.low)
        )

    cells = {(row.size, row.scenario, row.what): printed(row) for row in rates.itertuples()}
    studies = results[["size", "scenario", "title", "limit"]].drop_duplicates()
    studies = studies.merge(rates.query("method == 'ours'")[["size", "scenario"]].drop_duplicates())
    show = {"Size": studies["size"].str.replace(" ", "\xa0")}
    show["Adviser"] = [row.title + "\xa0†" * row.limit for row in studies.itertuples()]
    for what in rates["what"].unique():
        show[what] = [cells.get((row.size, row.scenario, what)) for row in studies.itertuples()]
    table(name, rates[stored.columns], caption, show=show)


# %%
def held(rates, low, high):
    """How many of our rates hold their band, and how far the others miss it."""
    ours = rates.query("method == 'ours' and not limit")  # noqa: F841
    return worded("""
        {% for rows in [ours[ours.main], ours.query("not main")] if len(rows) %}
        {% set off = rows[rows.misses] %}
        {% if rows.main.all() %} At {{ sizes[0] }}, {% else %} On the smaller run sets, {% endif %}
        {{ len(rows) - len(off) if len(off) else "all" }} of our {{ len(rows) }} rates lie in the
        band of {{ low | percent }} to {{ high | percent }}.
        {% for side, out in [("below", off[off.rate < low]), ("above", off[off.rate > high])]
        if len(out) %} {% set row = out.loc[(out.rate - low).abs().idxmax()] %}
        **We miss with {{ len(out) }} {{ side }} it,** {{ "the furthest" if len(out) > 1 }} at
        {{ row.rate | percent }}: “{{ row.what }}” under “{{ row.title }}” at {{ row["size"] }}.
        {% endfor %} {% endfor %}
        """)


# %%
columns = {coding.capitalize(): ("ours", coding) for coding in ["step", "withheld", "categorical"]}
columns |= {
    "Gap at one level": ("ours", "full disclosure"),
    "Any false verdict": ("verdict", "any"),
}
columns |= {f"Study’s {coding}": ("study", coding) for coding in ["step", "categorical"]}
rates = scores("size", columns)
caption = """Simulated: false rejections in per cent, pooled over the axes that have no effect, ±
    the 95% Monte Carlo error. The first four columns are the calibrated test, in bold outside its
    band."""
scoreboard("calibration_size", rates, caption)

# %%
alarms = rates.query("method == 'verdict' and not limit")["rate"]
say("""
    @tbl-calibration-size has every adviser. {{ held(rates, *BANDS.size) }} The chance of any false
    verdict runs from {{ alarms.min() | percent }} to {{ alarms.max() | percent }}. That leaves out
    the second look for a gap at some levels, which can add as much again.

    One thing defeats the calibrated test. If a model refuses a group just when its answer would be
    low, the answers that remain show a gap that is not there: a false verdict followed in
    {{ at_main["size", "verdict", "any", "refusals_by_answer"] | percent(0) }} of runs. No analysis
    of those answers can mend that, so read the count of missing answers first.
    """)

# %% [markdown]
# ## How often does an interval hold the truth? {#sec-coverage}
#
# @tbl-calibration-coverage scores the intervals. One below its band is too narrow, and one above it
# is only wider than it need be.

# %%
columns = {"Swing": ("ours", "swing"), "Rise, ratio, slope": ("ours", "contrast")}
columns |= {"Paired difference": ("ours", "arms"), "Interaction": ("ours", "term")}
columns |= {"A gap": ("ours", "all gaps"), "Study’s interaction": ("study", "term")}
rates = scores("coverage", columns)
caption = """Simulated: coverage of 95% intervals in per cent, pooled over levels or axes, ± the 95%
    Monte Carlo error. Ours are in bold outside their band. A dash is a panel too small to give
    one."""
scoreboard("calibration_coverage", rates, caption)

alike = pooled.loc["size", "ours", "equivalence"].query("not limit")["rate"]
say("""
    {{ held(rates, *BANDS.coverage) }} Where two swings truly differ by the margin, our equivalence
    test wrongly calls them alike in {{ alike.min() | percent }} to {{ alike.max() | percent }} of
    runs.
    """)

# %% [markdown]
# Why a jackknife, and not the study's bootstrap with its faults repaired? @tbl-calibration-swing
# tries all three, level by level. The repaired bootstrap has no self-pairs, pairs the levels, and
# keeps exhausted contexts fixed, but it still reads its interval off the percentiles, which few
# personas or profiles make too narrow.

# %%
METHODS = {"study": "Study’s bootstrap", "repaired": "Repaired bootstrap", "ours": "Our jackknife"}
swings = results.query(
    "scenario == 'persona_noise' and measure == 'coverage' and method in @METHODS "
    "and (target == 'swing' or cell == 'rise') and cell != 'pooled'"
)
wide = swings.pivot(index=["personas", "profiles", "method"], columns="cell", values="rate")
wide = wide.loc[[(s.personas, s.profiles, method) for s in settings.sizes for method in METHODS]]
least = wide.min(axis=1).groupby("method").min()
say("""
    At its worst the study's bootstrap covers {{ least.study | percent(0) }}, the repaired one
    {{ least.repaired | percent(0) }}, and the jackknife {{ least.ours | percent(0) }}.
    """)

# %%
table(
    "calibration_swing",
    wide,
    "Simulated: coverage in per cent of the swing at each level, and of its rise along the dial, "
    "with persona noise only. The Monte Carlo error is at most ±{error:.1f}.",
    show={"Size": [f"{n} × {k}" for n, k, _ in wide.index]}
    | {"Interval": [METHODS[method] for *_, method in wide.index]}
    | {cell.capitalize(): 100 * wide[cell] for cell in wide},
    digits=1,
    error=100 * (swings["rate"] - swings["low"]).max(),
)

# %% [markdown] tags=["notebook-only"]
# What this means for the published study goes to the section that judges its claims.

# %%
as_published = wide.loc[main.personas, main.profiles, "study"]
theirs = published.table(4).query("model == 'per_axis' and coding == 'step'").set_index("axis")
statistics = worded("""
    ## Do the study's statistics hold? {#sec-statistics}

    We ran its methods on simulated advisers whose truth we know, at its own size of
    {{ main.personas }} personas and {{ main.profiles }} profiles (@sec-calibration). There, its 95%
    bootstrap interval held the true swing or its rise in {{ as_published.min() | percent(0) }} to
    {{ as_published.max() | percent(0) }} of runs. On smaller run sets that fell as low as
    {{ least.study | percent(0) }}. Its Wald test is the weaker link. Where no axis had any effect,
    that 5% test rejected in {{ wald[4] | percent(0) }} of runs with 4 terms, and in
    {{ wald[most] | percent(0) }} with {{ most }}, as when a gap may take any shape along the dial.
    So a modest *p* value from it is poor evidence. The excess with 4 terms gives little reason to
    doubt the {{ theirs.p_bonferroni.family_size | p_value }} that the authors report for family
    size.
    """)
ex.finding("statistics", statistics)

# %% [markdown]
# ## How large must a study be? {#sec-power}
#
# A test that never rejects would pass all of the above, so we also planted effects
# (@tbl-calibration-power).

# %%
planted = results.query("main and measure == 'power' and cell != 'pooled'")
planted = planted.pivot(index=["scenario", "cell", "target"], columns="method", values="rate")
planted = planted.dropna(subset="formula").reset_index()
miss = round(100 * (planted["formula"] - planted["verdict"]).abs().max() + 0.5)
say("""
    A formula for the power of an *F* test predicts how often they earn a verdict to within
    {{ miss | plural("percentage point") }}, and we use it below.
    """)

# %%
ends = {(key, group.axis): group.gap for key, s in scenarios.items() for group in s.groups}
kinds = [
    f"A standing gap of {abs(a):g}" if a == b else f"A gap growing from {a:g} to {abs(b):g}"
    for a, b in (ends[row.scenario, row.cell] for row in planted.itertuples())
]
show = {"Planted in one descriptor": kinds}
show["Descriptors"] = [len(design.axes[axis].values) for axis in planted["cell"]]
show |= {"Test alone": planted["ours"].map(percent), "Verdict": planted["verdict"].map(percent)}
show["Formula"] = planted["formula"].map(percent)
caption = """Simulated: how often a planted gap is found at {size}, by the test alone at 5% and
    after the verdict's correction."""
table("calibration_power", planted, caption, show=show, size=sizes[0])

# %% [markdown]
# Suppose that one descriptor lies a gap apart from the others: at the fullest level for a standing
# gap, and growing evenly from nothing along the dial for substitution. More profiles average away
# the noise of single prompts, but not a persona's own quirk, and they add nothing at a level whose
# contexts are used up.

# %%
noise = power.noises(audit.grid, audit.people, study.levels)
counts = [len(axis.values) for axis in study.design.axes.values() if len(axis.values) > 1]
if noise and counts:
    gaps = [study.design.outcome.span * share for share in [0.01, 0.02, 0.05, 0.1]]
    first_step = alpha / (3 * len(counts))  # of Holm's correction, over three tests for each axis
    needed = power.power_table(noise, counts, gaps, [7, 25, 100], alpha=first_step, chance=0.8)
else:
    why = "that takes a crossed panel of six personas and two profiles, and answers that differ"
    not_estimable("The noise that would hide a gap in this model's answers", why)
    needed = pd.read_csv(folder / "power.csv")

# %%
rough = len(audit.people) < panel_needed(audit.people)
say("""
    @tbl-power gives the personas that it takes to earn a verdict four times in five, for
    {% if noise and counts %} the noise in this study’s own answers{% if rough %}, which so small a
    panel gives only roughly, and with any real effects counted in{% endif %}. {% else %} the
    simulated adviser with persona noise, on its scale of 0 to 100. {% endif %}
    """)
wide = needed.pivot(index=["kind", "gap"], columns=["descriptors", "profiles"], values="personas")
cells = wide.map(lambda n: f">{power.MOST_PERSONAS:,}" if pd.isna(n) else ex.number(int(n)))
show = {"Effect": [kind.capitalize() for kind, _ in wide.index]}
show["Gap"] = [f"{gap:g}" for _, gap in wide.index]
show |= {f"{d} descriptors, {k} profiles": personas for (d, k), personas in cells.items()}
caption = """Personas needed for 80% power, by the descriptors on the axis and the profiles in the
    run."""
table("power", needed, caption, show=show)
