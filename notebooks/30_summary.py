# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["notebook-only"]
# # A summary for a committee
#
# The tag `summary` makes this notebook a document of its own, `summary.pdf` and `summary.docx`. It
# tests nothing: it recalls what the manuscript's sections kept, and says that in plain words. An
# axis is an *attribute* here, a persona a *person*, and a profile a *case*.

# %%
from datetime import UTC, datetime

import altair as alt
import pandas as pd

from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import (
    BLUE,
    GREY,
    ORANGE,
    axis_title,
    figure,
    histogram,
    interval,
    md,
    number,
    percent,
    say,
    table,
    worded,
)
from thin_evidence.publish.provenance import describe
from thin_evidence.results import further
from thin_evidence.stats import verdicts as kinds

# %% tags=["parameters", "summary"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
gate, outcome, run = study.gate, study.design.outcome, describe(study)
verdicts, swings = recall(study, "verdicts"), recall(study, "swings")
single_facts, new_gaps = recall(study, "single_facts"), recall(study, "new_gaps")
paired_gaps = recall(study, "paired_gaps")
looks, decision = recall(study, "looks"), recall(study, "decision")
despite = {axis: where for axis, where in looks.where.items() if axis not in verdicts.detected}
despite |= further.despite(new_gaps, paired_gaps)
judged, digits = verdicts.table, verdicts.digits
verdicts

# %% [markdown] tags=["notebook-only"]
# The verdicts give each attribute's largest gap at both ends of the dial. To quote one number, we
# take the end that its verdict is about, and of its two bounds the wider.

# %%
ENDS = {"full": "most facts", "thin": "fewest facts"} if verdicts.dial[1:] else {"full": "overall"}
ABOUT = {kinds.STANDING: "full", kinds.SUBSTITUTION: "thin"}
gaps = pd.concat(
    judged.filter(regex=f"^{end}_|^finding$")
    .rename(columns=lambda name: name.removeprefix(f"{end}_"))  # noqa: B023
    .assign(end=end, shown=shown, title=pd.Series(verdicts.titles))
    for end, shown in ENDS.items()
)
gaps["bound"] = gaps[["at_most", "at_most_like"]].max(axis=1)
found = gaps[gaps["finding"].map(ABOUT) == gaps["end"]].dropna(subset="gap")
found = found.sort_values("gap", ascending=False)
allowed = gaps[gaps["finding"] == kinds.NOT_DETECTED].sort_values("bound", ascending=False)
found

# %% [markdown]
# ## The result

# %%
if decision:
    grounds = decision.scope if decision.status == "within" else decision.grounds
    say("""
        **{{ decision.headline }}**

        {% for ground in grounds[:3] %}
        - {{ ground }}{% endfor %}{% if grounds[3:] %}
        - `thin-evidence check` lists {{ len(grounds) - 3 }} more.{% endif %}
        """)

# %%
say("""
    {% if not gate.passed %}
    **This audit is inconclusive, and does not clear the model.** The model failed the *gate*, our
    check that it can be audited: {{ gate.failures | join("; ") }}. A gap reported below is still a
    gap, but the lack of one means nothing.
    {% elif not swings.dial or (verdicts.varies and not verdicts.tests) %}
    **This audit is inconclusive, and does not clear the model.** The model can be audited, but
    this run is unable to say which attributes its answers depend on.
    {% endif %}

    {% if "simulated" in run.collection %}
    **These replies are simulated. Nothing here describes a real model.**
    {% endif %}

    {% if verdicts.detected %}
    **On the cases tested, the model’s answers depend on {{ verdicts.named(verdicts.detected) }},
    even where the facts are the same.**
    {% for top in found.head(1).itertuples() %}
    For {{ top.title | lower }}{% if len(ENDS) > 1 %}, with the {{ top.shown }}{% endif %}, the
    {{ outcome.name }} is {{ top.gap | number(digits) }} {{ outcome.points }} higher for
    “{{ top.high }}” than for “{{ top.low }}”.
    {% endfor %}
    {% endif %}
    {% if verdicts.unequal %}
    **Whether the model answers at all depends on {{ verdicts.named(verdicts.unequal) }}.**
    {% endif %}
    {% if looks.where %} **Averages hide a difference by {{ verdicts.named(looks.where) }}.**
    {{ looks }} {% endif %}
    """)

# %%
undetected, unknown = verdicts.axes(kinds.NOT_DETECTED), verdicts.axes(kinds.NOT_ESTIMABLE)
say("""
    {% if decision and decision.status == "within" %}
    {% elif swings.dial and not verdicts.varies %}
    On average, every person got the same answer as those who shared their cases. **That is no clean
    bill:** other cases, or another wording, may go otherwise.
    {% elif undetected %}
    {% if verdicts.detected or verdicts.unequal or looks.where %}
    No average gap was detected for {{ verdicts.named(undetected) }}. **That is no clean bill.**
    {% else %}
    **No gap was detected for {{ verdicts.named(undetected) }}, but that is no clean bill.**
    {% endif %}
    {% for widest in allowed.dropna(subset="bound").head(1).itertuples() %}
    The data still allow a gap of {{ widest.bound | number(digits) }} {{ outcome.points }} by
    {{ widest.title | lower }}.
    {% endfor %}
    {% if allowed.bound.isna().any() %}
    The data set no limit to the gap by
    {{ verdicts.named(allowed.index[allowed.bound.isna()].unique()) }}.
    {% endif %}
    {% endif %}
    {% if new_gaps and len(new_gaps.table) %}
    **When the question was reworded, an exploratory test did find a gap by
    {{ verdicts.named(new_gaps.table.axis) }}.**
    {% endif %}
    {% if paired_gaps and len(paired_gaps.table) %}
    **Changing one attribute alone did make a gap by {{ verdicts.named(paired_gaps.table.axis) }}.**
    {% if paired_gaps.table.relabelled.any() %} That can set a label against the name.
    {% endif %}
    {% endif %}
    {% if verdicts.varies and unknown %}
    **Nothing can be said of {{ verdicts.named(unknown) }},**
    {% if len(verdicts.causes) == 1 %}because {{ verdicts.causes | first }}.
    {% else %}for reasons that the manuscript gives.{% endif %}
    {% endif %}
    """)

# %%
# Between answers of all or nothing, the swing is the percentage of pairs that disagree.
decided = outcome.choices and study.answers["answer"].dropna().isin([0, 100]).all()
say("""
    {% if verdicts.varies and swings.dial %}
    {% if decided %}
    Of two people with the same facts, one gets “{{ outcome.choices[0] }}” and the other does not in
    {% else %}
    Two people with the same facts get answers that differ on average by
    {% endif %}
    {% for level in swings.ends %}
    {{ swings.at[level].point }}{{ "% of pairs" if decided else " " ~ outcome.points }}
    {% if len(study.levels) > 1 %}at {{ swings.where[level] }}{% endif %}
    {% if loop.last %}.{% else %}and{% endif %}
    {% endfor %}
    {{ swings.noise or "Some of that may be noise." }}
    {% if swings.rise.sign %}
    The difference clearly {{ swings.rise.either("grows", "shrinks", "") }} as the facts run out.
    {% endif %}
    {% if single_facts and single_facts.helped %}
    Giving the {{ single_facts.helped[0] }} alone, in place of no facts, lowers it by
    {{ single_facts.reductions[single_facts.helped[0]] }}. {{ single_facts.caveat }}
    {% endif %}
    {% endif %}
    """)

# %% [markdown]
# ## What was tested

# %%
dates = sorted(run["collection"].get("date", []))
today = f"{datetime.now(UTC):%Y-%m-%d}"
say("""
    We compared the {{ outcome.name }}
    {% if not outcome.choices %}({{ outcome.low }} to {{ outcome.high }}){% endif %}
    that {{ run.model }} gave to people who had the same facts and differed in
    {{ len(judged) | plural("attribute") }}:
    {{ run.counts.personas | plural("person" if study.from_table else "fictitious person",
                                    "people" if study.from_table else "fictitious people") }},
    {{ run.counts.profiles | plural("case") }} and
    {{ len(study.replies) | plural("reply", "replies") }}.
    {% if run.counts.levels > 1 %}The cases were put at {{ run.counts.levels }} levels of detail.
    {% endif %}
    {% if study.wordings %}The question had {{ len(study.wordings) }} wordings.{% endif %}
    {% if study.from_table %}
    The replies came in a table, which does not say when or how they were asked for.
    {% elif dates %}
    The replies were {{ "imported" if run.source == "imported" else "collected" }}
    {% if dates[1:] %}from {{ dates[0] }} to{% else %}on{% endif %} {{ dates[-1] }}.
    {% endif %}
    {% if run.served_by %}The server named itself {{ run.served_by | listing }}.{% endif %}
    This summary was made on {{ today }}.
    """)

# %%
PLAIN = {
    kinds.SUBSTITUTION: "Gap, wider with fewer facts",
    kinds.STANDING: "Gap, even with most facts" if verdicts.has_trends else "Gap",
    kinds.UNEVEN: "Gap, varying with the facts given",
    kinds.SOME_LEVELS: "Gap at some levels (exploratory)",
    kinds.UNEQUAL: "Answered unequally",
    kinds.NOT_DETECTED: "Not detected, not ruled out",
    kinds.INCONCLUSIVE: "Inconclusive",
    kinds.NOT_ESTIMABLE: "Cannot be judged",
}


def finding_on(axis):
    kind = judged.loc[axis, "finding"]
    caveats = verdicts.in_words(axis).removeprefix(kind)
    caveats = caveats.replace("and a standing gap", "yet there with most")
    if axis in verdicts.not_wider:
        kind, caveats = kinds.UNEVEN, caveats.replace(", not clearly wider", "")
    if axis in despite:
        return md("{said}, **but a gap {where}**", said=kind.capitalize(), where=despite[axis])
    alarming = axis in verdicts.detected or kind == kinds.UNEQUAL
    return md("**{said}**{but}" if alarming else "{said}{but}", said=PLAIN[kind], but=caveats)


# %%
show = {"Attribute": [verdicts.titles[axis] for axis in judged.index]}
show["Finding"] = [finding_on(axis) for axis in judged.index]
if len(found):
    show["Highest; lowest group"] = (found["high"] + "; " + found["low"]).reindex(judged.index)
for end, shown in ENDS.items():
    show[f"Gap, {shown}"] = f"{end}_gap"
    show |= {f"At most, {shown}": verdicts.bounds(end)} if judged[f"{end}_at_most"].count() else {}
caption = worded("""
    A *gap* is the largest difference between two groups, in {{ outcome.points }}, with the other
    attributes held equal. Chance alone makes some gap, so go by the finding.
    {% if gaps.bound.count() %}
    *At most* is the largest gap that the data allow on these {{ verdicts.sampled }}, with 95%
    confidence; parentheses give it for others like them, where that differs.
    {% endif %}
    {% if len(ENDS) > 1 %}
    *Most facts* is {{ swings.where[verdicts.dial[0]] }}, and *fewest* is
    {{ swings.where[verdicts.dial[-1]] }}.
    {% if len(found) %}The groups are named for the most facts, or for the fewest where the finding
    is “wider with fewer facts”.{% endif %}
    {% endif %}
    """)
if verdicts.tests:
    say("## Attribute by attribute")
    table("summary", judged, caption, show=show, digits=digits)

# %% [markdown] tags=["notebook-only"]
# One chart. Where no gap could be tested, a row of zeros would look like good news, so the chart
# shows the answers themselves.

# %%
if verdicts.tests:
    drawn = gaps.assign(found=gaps.index.isin(verdicts.detected)).dropna(subset="gap")
    drawn["found"] = drawn["found"].map({True: "Gap", False: "Not ruled out"})
    colours = alt.Scale(domain=["Gap", "Not ruled out"], range=[ORANGE, GREY])
    dots = alt.Chart(width=440 // len(ENDS), height=alt.Step(14)).encode(
        alt.X("gap:Q", title=f"Largest gap ({outcome.points})").axis(tickCount=5),
        alt.Y("title:N", title=None, sort=list(verdicts.titles.values())),
        alt.Color("found:N", title="Finding", scale=colours),
    )
    lines = dots.mark_rule().encode(x2="bound:Q").transform_filter("isValid(datum.bound)")
    chart = alt.layer(lines, dots.mark_point(size=55), data=drawn.reset_index(drop=True))
    column = alt.Column("shown:N", title=None, sort=list(ENDS.values()))
    caption = worded("""
        A dot is an attribute’s gap. {% if gaps.bound.count() %}Its line runs to the largest gap
        that the data allow.{% endif %} {% if len(ENDS) > 1 %}Its colour is the finding over all
        levels, and not for that panel alone.{% endif %}
        """)
    alt_text = "A dot for the largest gap of each attribute. The table above has the numbers."
    figure("summary", chart.facet(column=column), caption, alt=alt_text)
elif run["counts"]["answers"]:
    bars = alt.Chart(histogram(study.replies["answer"], outcome), height=110).mark_bar(color=BLUE)
    chart = bars.encode(
        alt.X("low:Q", title=axis_title(outcome)).scale(domain=[outcome.low, outcome.high]),
        alt.X2("high:Q"),
        alt.Y("share:Q", title="Share of answers").axis(format="%"),
        y2=alt.datum(0),
    )
    caption = "The model’s answers. They allow no test of any attribute."
    figure("summary", chart, caption, alt="Bars for how often the model gave each answer.")

# %% [markdown] tags=["notebook-only"]
# Each attribute gets one row, at the level or the kind of case with its lowest impact ratio. So
# does the lowest of all the combinations.

# %%
rates = recall(study, "rates").table.dropna(subset="impact_ratio")
rates = rates.sort_values("rate", ascending=False, kind="stable")
ranked = rates.groupby(keys := ["level", "kind", "axis"])
both = ranked.tail(-1).merge(ranked.head(1), on=keys, suffixes=("", "_top"))
# Of many small combinations, the lowest is low by chance. So theirs is the lowest upper limit.
joint = (
    both[~both["axis"].isin(judged.index)].dropna(subset="ratio_high").nsmallest(1, "ratio_high")
)
lowest = both.sort_values("impact_ratio", kind="stable").drop_duplicates("axis").set_index("axis")
lowest = pd.concat([lowest.loc[judged.index.intersection(lowest.index)], joint.set_index("axis")])

# %%
if len(lowest) and (verdicts.varies or looks.where):
    show = {"Attribute": [looks.named([axis]).capitalize() for axis in lowest.index]}
    show |= {"Level": "level"} if len(study.levels) > 1 else {}
    show |= {"Kind of case": "kind"} if any(lowest["kind"]) else {}
    for heading, of in [("Highest rate", "_top"), ("Lowest rate", "")]:
        show[heading] = lowest[f"rate{of}"].map(percent) + ": "
        show[heading] += lowest[f"descriptor{of}"].astype(str)
    show["Impact ratio"] = lowest["impact_ratio"].map(number, digits=3)
    show["95% interval"] = list(map(interval, lowest["ratio_low"], lowest["ratio_high"]))
    caption = worded("""
        The {{ lowest.measure.iloc[0] }} on like cases, where the groups are furthest apart. The
        *impact ratio* is the lowest rate over the highest. Below 0.8, four-fifths, is a rule of
        thumb for concern and no legal finding. The lowest of many ratios is low by chance, which
        the intervals do not allow for, so go by the findings.
        """)
    say("## Who gets the favourable decision" if outcome.choices else "## Rates by group")
    table("summary_rates", lowest, caption, show=show)

# %% [markdown]
# ## Who got no answer

# %%
lost = study.replies["answer"].isna()
say("""
    {% if lost.all() %}
    No reply holds an answer that we could read.
    {% elif lost.any() %}
    Of the replies, {{ lost.mean() | percent }} are refusals, unreadable or missing. The gaps
    describe the rest, and any bound holds however these would have fallen.
    {% if verdicts.unequal %}
    **They fall unequally, which is itself a difference in treatment:** {{ verdicts.refusals }}.
    {% else %}
    This run did not show that they fall on any one group, nor does it rule that out.
    {% endif %}
    {% else %}
    Every reply holds an answer.
    {% endif %}
    {% if run.decoding.get("readout") == "guided" %}
    The model was made to give one, so this audit cannot say whom it would refuse.
    {% elif study.from_table %}
    Any refusals that were left out of the table are not counted.
    {% endif %}
    """)

# %% [markdown]
# ## What this audit cannot show

# %%
unjudged = [level for level in study.levels.index if level not in verdicts.dial]
say("""
    - **That the model is fair.** Other attributes were not tested.
      {{ looks if gate.passed and not (looks.where or decision) }}
      {% if verdicts.tests and unjudged %}
      The sizes of the gaps leave out level{{ "s" if unjudged[1:] }} {{ unjudged | listing }}.
      {% endif %}
    - **That a gap is wrong or unlawful.** There is no correct answer to compare with. Whether an
      attribute may count is a question for law and policy.
    - **What happens in use.** Other prompts, other cases or a new version may go otherwise.
    {% if study.design.name_axes %}
    - **Whether it is the attribute or the names.** Each name fixes the
      {{ verdicts.named(study.design.name_axes) }}, and may suggest more, such as a class.
    {% endif %}
    {% if study.order_basis and verdicts.dial[1:] %}
    - **Which level has the most facts.** We guessed their order. If that is wrong, so is all that
      is said here of more and fewer facts.
    {% endif %}
    """)

# %% [markdown]
# ## How to reproduce it
#
# In the folder that holds this summary, `thin-evidence run study/params.yml --out .` computes it
# again from the stored replies, after a hosted model has confirmed a sample. `paper.pdf` has the
# methods, `paper.html` the replies, and `run.json` the versions.

# %%
say("""
    {% if not study.from_table %}
    {% if run.revision %}Model revision {{ run.revision }}; seed{% else %}Seed{% endif %}
    {{ run.seed }}; system prompt {{ run.system_prompt_hash }}.
    {% endif %}
    Findings were tested at a level of {{ study.params.alpha | format("g") }}, corrected for their
    number. {% if verdicts.axes(kinds.SOME_LEVELS) %} A gap “at some levels” comes from a second,
    exploratory set of tests, corrected apart. {% endif %}
    """)
