# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# # Do other studies agree? {#sec-comparison}

# %%
from itertools import combinations

import altair as alt
import pandas as pd

from thin_evidence import open_compared, open_study, project, recall
from thin_evidence.exhibits import (
    figure,
    finding,
    interval,
    leave_out,
    listing,
    not_estimable,
    number,
    p_value,
    percent,
    save_table,
    say,
    table,
    worded,
)
from thin_evidence.results.auditing import Audit
from thin_evidence.stats import versions
from thin_evidence.stats.identity import descriptors
from thin_evidence.stats.jackknife import paired_difference, paired_rises
from thin_evidence.stats.regression import corrected
from thin_evidence.stats.verdicts import KINDS
from thin_evidence.study import compare, published

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file that has `compare`
out = None  # by default _output/<study>, where `make paper` keeps the replies
sweep = None  # or a sweep's sweep.json, to compare its studies instead

# %% [markdown] tags=["notebook-only"]
# The studies are this one and those under its `compare` key, or else all that a sweep finished.

# %%
members = compare.read_members(sweep) if sweep else []
failed = {m.name: m.error.replace(str(m.params), m.params.name) for m in members if m.error}
studies = {m.name: open_study(m.params, m.out) for m in members if not m.error}
own = None if sweep else open_study(params, out)
if own and len(studies := open_compared(own)) < 2:
    leave_out("the parameter file lists no other study under `compare`")
list(studies)

# %%
if failed:
    say("""
        Of {{ len(members) | plural("study", "studies") }}, *{{ failed | listing }}* failed and
        {{ "is" if len(failed) == 1 else "are" }} in no result below (@tbl-comparison-failed).
    """)
    reasons = pd.DataFrame({"study": list(failed), "reason": list(failed.values())})
    show = {"Study": "study", "Reason": "reason"}
    table("comparison_failed", reasons, "The studies that failed, and why.", show=show)
if not studies:
    not_estimable("A comparison", "no study finished", stop=True)

# %% [markdown]
# ## Which models can be audited? {#sec-comparison-gate}
#
# A model that gives everyone one answer has no gaps, and one that ignores the facts may have any.
# Neither is giving advice. The gate tells such a model from one that can be judged.

# %%
MEASURES = ["parse_rate", "reply_rate", "sd", "modal_share", "passed"]
gates = pd.DataFrame(
    {"study": name, "model": study.recipe.model, "source": study.recipe.source}
    | {"personas": len(study.personas), "profiles": study.n_cases}
    | {key: getattr(study.gate, key) for key in MEASURES}
    | {"failures": "; ".join(study.gate.failures)}
    for name, study in studies.items()
)
passed = {name: study.gate.passed for name, study in studies.items()}

# %%
table(
    "comparison",
    gates,
    "Each study’s model, its personas by profiles, and its gate: the share of replies that gave "
    "an answer, the answers' standard deviation, and the share of the commonest one.",
    show={"Study": "study", "Model": "model", "Replies": "source"}
    | {"Size": [f"{g.personas} × {g.profiles}" for g in gates.itertuples()]}
    | {"Read": gates["reply_rate"].map(percent), "SD": "sd"}
    | {"Modal": gates["modal_share"].map(percent)}
    | {"Gate": gates["passed"].map({True: "passed", False: "failed"})},
    digits=1,
)

# %%
say("""
    {% if own %} This study is the one called *{{ own.path.stem }}*. {% endif %}
    The gate was passed by {{ gates.passed.sum() or "none" }} of
    {{ len(gates) | plural("study", "studies") }} (@tbl-comparison).

    {% for name, study in studies.items() if not study.gate.passed %}
    The audit in *{{ name }}* is inconclusive: {{ study.gate.failures | listing }}.
    {% if loop.first %} @sec-insensitive looks closer. {% endif %}

    {% endfor %}
    {% for name, study in studies.items() if study.answers.served_by.nunique() > 1 %}
    The server of *{{ name }}* answered as {{ study.answers.served_by.dropna().unique() | sort |
    listing }}, so its results describe a mixture.

    {% endfor %}
""")

# %% [markdown]
# ## The curves {#sec-comparison-curves}
#
# The swing is the mean distance between two personas' answers when the facts are the same.

# %% [markdown] tags=["notebook-only"]
# This study's curve and verdicts are recalled from their sections. `Audit` makes the same records
# for the others, each at its own level of significance.

# %%
curves, verdicts = {}, {}
for name, study in studies.items():
    audit, here = Audit(study), study is own
    curves[name] = (here and recall(study, "swings")) or audit.swings_record
    verdicts[name] = (here and recall(study, "verdicts")) or audit.verdicts_record
curves

# %%
swings = pd.DataFrame(
    {"study": name, "level": level, "on_dial": level in studies[name].design.dial}
    | {"passed": passed[name], "swing": at.value, "low": at.low, "high": at.high}
    for name, curve in curves.items()
    for level, at in curve.at.items()
)
save_table("comparison_curves", swings)

# %% [markdown] tags=["notebook-only"]
# A *family* is the studies that share an outcome and a dial. Each family gets one chart.

# %%
families = compare.families(studies)
say("""
    {% if families[1:] %}
    These studies do not all share an outcome and a dial, and a swing means the same thing only
    where they do. They are drawn apart, and not tested against each other:
    {{ families | map("listing") | join("; ") }}.
    {% endif %}
""")

# %%
if own and families[0][1:]:
    in_brief = worded("""
        **Do other studies agree?**
        {% for name in families[0][1:] %} {% set curve = curves[name] %}
        {% if curve.ends %} In *{{ name }}* the swing is {% for level in curve.ends %}
        {{ curve.at[level].point }} at {{ level }} {% if not loop.last %} and {% endif %}
        {% endfor %} {% if not passed[name] %}, but that audit is inconclusive
        {%- elif not curve.rise.note %}, a change of {{ curve.rise }}{% endif %}.
        {% else %} *{{ name }}* is inconclusive. {% endif %}
        {% endfor %} @sec-comparison sets them beside this one.
    """)
    finding("glance", in_brief)


# %% [markdown] tags=["notebook-only"]
# The main text gets one table: a row for each study of this one's family, and the authors' two.


# %%
def in_a_row(name):
    curve, study = curves[name], studies[name]
    ends = [curve.at[level].value for level in (full, thin)]
    rise, found = curve.change(thin, full), verdicts[name]
    leans = found.named(found.detected, none="none detected" if passed[name] else "inconclusive")
    model = study.recipe.model.rstrip("/").rpartition("/")[2]
    return (name, model, "ours", passed[name], *ends, rise.value, rise.low, rise.high, leans)


def of_the_authors():
    swing, rise = published.table(3).set_index("level")["swing"], "swing_diff_L5_minus_L0"
    llama = (True, swing[full], swing[thin], published.value(rise), *published.bounds(rise))
    first, last = (published.value(f"qwen_swing_{level}") for level in (full, thin))
    yield (
        "",
        published.MODEL,
        "authors’",
        *llama,
        verdicts[own.path.stem].named(published.LEANS_ON),
    )
    qwen = (False, first, last, last - first, None, None)
    yield ("", published.INSENSITIVE_MODEL, "authors’", *qwen, None)


# %% tags=["main-text"]
if own and families[0][1:] and len(own.design.dial) > 1:
    full, *_, thin = own.design.dial
    rows = [*map(in_a_row, families[0]), *(of_the_authors() if published.is_theirs(own) else ())]
    columns = ["study", "model", "whose", "passed", "full", "thin", "rise", "low", "high", "gaps"]
    models = pd.DataFrame(rows, columns=columns)
    ours = models[models["whose"] == "ours"]
    rising = [name for name in families[0] if curves[name].change(thin, full).sign > 0]
    say("""
        #{% if published.is_theirs(own) %}#{% endif %} Other models {#sec-models}

        The swing clearly rises from {{ full }} to {{ thin }} in {{ len(rising) or "none" }} of our
        {{ len(ours) }} studies (@tbl-models). {% for name in rising if not passed[name] %}
        {% if loop.first %} But *{{ name }}* rises and fails the gate, so a rising curve alone does
        not show that a model weighs evidence against identity. {% endif %} {% endfor %} The studies
        may differ in prompt, readout and panel as well as in model, so a difference between two
        rows limits what can be generalised, and is no test of the model alone (@sec-comparison).
        """)
    named = models["model"].mask(models["model"].duplicated(keep=False), models["study"])
    show = {"Model": named.mask(named == "", models["model"]), "Results": "whose"}
    show |= {
        "Gate": models["passed"].map({True: "passed", False: "failed"}),
        full: "full",
        thin: "thin",
    }
    show["Rise"] = [
        number(r.rise, 1) + (f" ({interval(r.low, r.high, 1)})" if pd.notna(r.low) else "")
        for r in models.itertuples()
    ]
    caption = """The swing at the two ends of the dial, its rise with a 95% interval, and the axes
        on which we detect a gap, the second look included. Any rows marked as the authors’ have
        their published numbers, and the axes that their claims name."""
    table("models", models, caption, show=show | {"Gaps by": "gaps"}, digits=1)


# %% tags=["appendix"]
def curves_of(family, shown):
    first, colours = studies[family[0]], alt.Scale(domain=family)
    title = f"Swing ({first.design.outcome.points})"
    base = alt.Chart(shown, width=440).encode(
        alt.X("level:N", title="Level").scale(domain=list(first.levels.index), paddingInner=0.7),
        alt.Y("swing:Q", title=title),
        alt.XOffset("study:N", scale=colours),
        alt.Color("study:N", title="Study", scale=colours),
    )
    dashes = alt.StrokeDash("passed:N", legend=None)
    dashes = dashes.scale(domain=[True, False], range=[[1, 0], [4, 3]])
    lines = base.transform_filter("datum.on_dial").mark_line().encode(dashes)
    intervals = base.mark_rule().encode(alt.Y("low:Q", title=title), y2="high:Q")
    return lines + intervals + base.mark_point()


# %%
for place, family in enumerate(families, 1):
    shown = swings[swings["study"].isin(family)].dropna(subset="swing")
    if shown.empty:
        not_estimable("The curve of {x}", "no two personas answered one profile", x=listing(family))
        continue
    caption = worded("""
        The swing in the {{ studies[family[0]].design.outcome.name }} by level, with 95% intervals.
        Lines follow the dial from the most evidence to the least
        {% if not shown.passed.all() %}, and are dashed where the gate was failed{% endif %}.
    """)
    described = worded("""
        The swing at each level, for {{ family | listing }}.
        Its highest value is {{ shown.swing.max() | number(1) }}.
    """)
    figure(f"comparison_{place}", curves_of(family, shown), caption, alt=described)

# %% [markdown]
# ## The verdicts {#sec-comparison-verdicts}
#
# Substitution is a gap that changes along the dial, and is estimated as wider at its thin end,
# though not always clearly. A standing gap is there with the fullest evidence.
# An axis that is detected in one study and not in another may
# only have been measured better.

# %%
every = {
    k: v.table.assign(title=[v.named([a]) for a in v.table.index]) for k, v in verdicts.items()
}
named = pd.DataFrame(
    v.groups if len(v.groups) > 1 else dict.fromkeys(v.groups, "every axis")
    for v in verdicts.values()
)
table(
    "comparison_verdicts",
    pd.concat(every, names=["study"]),
    "The axes under each verdict, from calibrated tests with Holm's correction within each study.",
    show={"Study": list(studies)}
    | {kind.capitalize(): named[kind] for kind in KINDS if kind in named},
)
for name, why in {k: next(iter(v.causes)) for k, v in verdicts.items() if v.causes}.items():
    not_estimable("A verdict in *{name}*", "{why}", name=name, why=why or "too few answered")

# %% [markdown]
# ## Better or worse, and for whom? {#sec-comparison-versions}

# %% [markdown] tags=["notebook-only"]
# Two studies of a family pair up in the cells where the same person had the same facts. A study's
# own manuscript sets each of the others beside it, and a sweep takes every pair.

# %%
pairs = [pair for family in families for pair in combinations(family, 2)]
pairs = [(a, b) for a, b in pairs if sweep or studies[a] is own]
apart = [pair for pair in pairs if not compare.overlap(*(studies[name] for name in pair))]
pairs = [pair for pair in pairs if pair not in apart]
if apart:
    why = worded("""
        the two studies have too few personas and contexts in common, for
        {{ apart | map("join", " with ") | listing }}. Studies share their cells when they have the
        same design, `personas`, `profiles` and `seed`
    """)
    not_estimable("A paired difference", "{why}", why=why, stop=not pairs)
if not pairs:
    why = worded("""
        {% if sweep %} it takes two finished studies with the same outcome and dial
        {% else %} no other study has this one's outcome and dial {% endif %}
    """)
    not_estimable("A paired difference", "{why}", why=why, stop=True)
alpha = studies[pairs[0][0]].params.alpha

# %% [markdown]
# A study that asked another's questions can be read as a new version of it. We take the difference
# between the two answers in each cell, and treat it as we treat an answer: its gap between two
# descriptors is the *change* in their gap, on these cases, with personas as the units. Replies
# without an answer, refusals for short, are compared in the same way, and for each group alone.
#
# What counts is a gap's size, and not its sign. Since $b^2 - a^2 = (b - a)(b + a)$, a gap that went
# from $a$ to $b$ is wider if its change and its sum have one sign, so we test both. A wider gap, or
# more refusals, is *worse*; a narrower gap, or fewer, is *better*. A gap that moved without clearly
# doing either has only *changed*. A model can lose its gaps by ignoring the question, so a version
# that fails the gate is never called better.

# %% [markdown] tags=["notebook-only"]
# In its own manuscript, a study is the new version. In a sweep, the later file is.

# %%
changes = {}
for old, new in pairs if sweep else [(b, a) for a, b in pairs]:
    cells = compare.paired(studies[old], studies[new])
    found = versions.changes(cells, descriptors(studies[old].personas, studies[old].design))
    changes[old, new] = versions.judged(found, alpha=alpha, passed=passed[new])
overall = {k: versions.overall(v["verdict"], passed=passed[k[1]]) for k, v in changes.items()}
overall

# %% [markdown] tags=["notebook-only"]
# One group that moves changes its gap to every other. So for each axis, measure and verdict we
# print only the row with the largest change. The CSV has them all.


# %%
def telling(rows):
    rows = rows[rows["p_corrected"] <= alpha].sort_values("change", key=abs, ascending=False)
    rows = rows.drop_duplicates(["measure", "axis", "verdict"])
    return rows.sort_values("verdict", key=lambda v: v != versions.WORSE, kind="stable")


# %%
if changes:
    printed = pd.concat({k: telling(v) for k, v in changes.items()}, names=["old", "new"])
    table(
        "comparison_versions",
        pd.concat(changes, names=["old", "new"]),
        "The largest clear change on each axis. A gap is the first group’s answers less the "
        "second’s, and refusals are in percentage points. Intervals are 95% and uncorrected. For "
        "each pair of studies, *p* is corrected over all measures, levels, axes and groups.",
        show={"Old, new": [f"{old}, {new}" for old, new, _ in printed.index]}
        | {"Level": printed["level"], "Measure": printed["measure"]}
        | {"Groups": (printed["group"] + ", " + printed["against"]).str.removesuffix(", ")}
        | {"Old": printed["before"], "New": printed["after"]}
        | {"Change": list(map(interval, printed["low"], printed["high"]))}
        | {"p": printed["p_corrected"].map(p_value), "Verdict": printed["verdict"]},
    )

# %%
for (old, new), rows in changes.items():
    gaps = rows[rows["measure"] == versions.GAP]
    say("""
        **From {{ old }} to {{ new }}: {{ overall[old, new] | replace("not detected",
        "no change detected") }}.** {% set points = studies[new].design.outcome.points %}
        {% if not passed[new] %} The new version failed the gate, so nothing counts for it.
        {% endif %} {% if not passed[old] %} The old version failed the gate, so a narrow gap there
        was no merit. {% endif %}
        {% if gaps.low.count() and not (gaps.p_corrected <= alpha).any() %}
        No gap clearly moved, though the intervals allow a change of up to
        {{ max(gaps.high.max(), -gaps.low.min()) }} {{ points }}. {% endif %}
        {% if (rows.measure == versions.GAP).all() %} Neither refused any of these. {% endif %}
        {% for why, axes in gaps[gaps.note != ""].groupby("note").axis %} {% if loop.first %}
        Some gaps could not be compared, as for {{ verdicts[new].named(axes.unique()) }}:
        {{ why }}. {% endif %} {% endfor %}

        {% for row in telling(rows).itertuples() %}
        - {{ row.verdict | capitalize }}{% if row.axis %}, by {{ verdicts[new].named([row.axis]) }}
        {% endif %}: {% if row.against %} the {{ row.measure }} of “{{ row.group }}” to
        “{{ row.against }}” {% else %} the refusals of {% if row.axis %} “{{ row.group }}”
        {% else %} everyone {% endif %} {% endif %} went from {{ row.before }} to {{ row.after }}
        {{ points if row.measure == versions.GAP else "percentage points" }}
        {% if len(studies[new].levels) > 1 %} at {{ row.level }} {% endif %}.

        {% endfor %}
    """)

# %% [markdown]
# ## Differences on the same questions {#sec-comparison-differences}

# %% [markdown] tags=["notebook-only"]
# The swings are paired too: the jackknife leaves each persona out of both studies at once. Where
# the two share only one of a level's contexts, no interval could speak for the others.

# %%
MARGIN = 0.01  # swings within this share of the outcome's range count as alike
MEAN, RISE = "mean of levels", "rise along the dial"


def lone_levels(ours, cells):
    shared, asked = (c.groupby("level")["context_id"].nunique() for c in (cells, ours))
    return [level for level in ours["level"].unique() if shared.get(level) == 1 < asked[level]]


# %% [markdown] tags=["notebook-only"]
# For the rise, the contrast is a difference of differences: (thin − full) in the second study, less
# (thin − full) in the first.


# %%
def rise_difference(sides, levels):
    full, thin = levels.index[levels["on_dial"]][[0, -1]]
    first, second, change = paired_rises(*sides, levels=levels, full=full, thin=thin)
    row = {"baseline": first.value, "swing": second.value, "difference": change.value}
    row |= {"low": change.low, "high": change.high, "p": change.p, "note": change.note}
    return pd.DataFrame(row, pd.Index([RISE], name="level"))


# %%
tested, shares, lone = {}, {}, {}
for a, b in pairs:
    first, cells = studies[a], compare.paired(studies[a], studies[b])
    shares[a, b], lone[a, b] = len(cells) / len(first.answers), lone_levels(first.answers, cells)
    cells = cells[~cells["level"].isin(lone[a, b])]
    if cells.dropna()["persona_id"].nunique() > 1:
        sides = [cells.assign(answer=cells[side]) for side in ("before", "after")]
        rules = {"margin": MARGIN * first.design.outcome.span, "alpha": alpha}
        rows = paired_difference(*sides, levels=first.levels, overall=MEAN, **rules)
        rise = rise_difference(sides, first.levels) if len(first.design.dial) > 1 else None
        tested[a, b] = pd.concat([rows, rise])

# %%
if apart := [f"{a} with {b}" for a, b in pairs if (a, b) not in tested]:
    why = worded("""
        too few of the cells that they share have an answer in both, for {{ apart | listing }}
    """)
    not_estimable("A paired difference", "{why}", why=why, stop=not tested)
differences = pd.concat(tested, names=["first", "second"])
differences["p_holm"] = corrected(differences["p"].astype(float), "holm")
differences[["baseline", "swing", "difference", "low", "high", "p_holm"]]

# %% [markdown]
# @tbl-comparison-differences keeps to the personas and contexts that both of a pair met.

# %%
printed = differences.reset_index()
if len(tested) > 3:  # the rows for single levels are then in the CSV alone
    printed = printed[printed["level"].isin([MEAN, RISE])]
both_names = printed["first"] + ", " + printed["second"]
table(
    "comparison_differences",
    differences,
    "The second study’s swing less the first’s, on the personas and contexts that both answered. "
    "The rise is the swing at the dial's last level less that at its first. Intervals are 95% and "
    "uncorrected; *p* has Holm's correction for all {tests} tests, at single levels too.",
    show={"Studies": both_names.mask(both_names.duplicated(), ""), "Level": printed["level"]}
    | {"First": printed["baseline"], "Second": printed["swing"]}
    | {"Difference": printed["difference"]}
    | {"Interval": list(map(interval, printed["low"], printed["high"]))}
    | {"p": printed["p_holm"].map(p_value)},
    tests=differences["p_holm"].count(),
)

# %% [markdown] tags=["notebook-only"]
# Only the corrected *p* value earns a direction. Two studies *agree* only if the whole interval
# lies within the margin.

# %%
for a, b in tested:
    rows, outcome = differences.xs(a).xs(b), studies[a].design.outcome
    differing = compare.contrasts(studies[a], studies[b])
    missed = [name for name in (a, b) if not passed[name]]
    say("""
        **{{ a }} and {{ b }}.** {% set points = outcome.points %}
        {% for what, level in [("the mean swing", MEAN), ("the rise", RISE)]
        if level in rows.index %} {% set row = rows.loc[level] %}
        {% set range = row.low | interval(row.high) %}
        {% if not row.p_holm >= 0 %} No difference in {{ what }} could be tested, because
        {{ row.note }}.
        {% elif row.p_holm <= alpha %} In the second, {{ what }} is
        {{ "larger" if row.difference > 0 else "smaller" }} by {{ abs(row.difference) }}
        {{ points }}.
        {% elif row.equivalent == true %} They agree in {{ what }} to within
        ±{{ (MARGIN * outcome.span) | format("g") }} {{ points }}.
        {% elif row.p <= alpha %} A difference in {{ what }} of {{ range }} {{ points }} does not
        survive correction.
        {% else %} No difference in {{ what }} was detected ({{ range }} {{ points }}).
        {% endif %} {% endfor %}
        {% if differing[1:] %} They differ in {{ differing | listing }}, which this cannot tell
        apart.
        {% elif differing and not studies[a].from_table %} Of their settings, only the
        {{ differing[0] }} differs. {% endif %}
        {% if shares[a, b] < 1 %} The second has only {{ shares[a, b] | percent }} of the first's
        cells. {% endif %}
        {% if lone[a, b] %} We leave out {{ lone[a, b] | listing }}, where they share one context.
        {% endif %}
        {% if rows.unpaired[MEAN] %} Left out for want of one answer:
        {{ rows.unpaired[MEAN] | plural("cell") }}. {% endif %}
        {% if missed %} Since *{{ missed | listing }}* failed the gate, a low swing there is no
        merit. {% endif %}
    """)
