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
from thin_evidence.analysis import describe
from thin_evidence.exhibits import (
    BLUE,
    GREY,
    ORANGE,
    axis_title,
    figure,
    histogram,
    interval,
    inventory,
    number,
    percent,
    say,
    table,
    tips,
    worded,
)
from thin_evidence.experiments import despite

# %% tags=["parameters", "summary"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design, gate, run = study.design, study.gate, describe(study)
outcome = design.outcome
verdicts, swings = recall(study, "verdicts"), recall(study, "swings")
looks, decision = recall(study, "looks"), recall(study, "decision")
reworded, paired = recall(study, "new_gaps"), recall(study, "paired_gaps")
single_facts, judged, digits = recall(study, "single_facts"), verdicts.table, verdicts.digits
verdicts

# %% [markdown] tags=["notebook-only"]
# The verdicts give each attribute's largest gap at both ends of the dial. To quote one number, we
# take the end that its verdict is about, and of its two bounds the wider.

# %%
ABOUT = {"standing gap": "full", "substitution": "thin"}
gaps = pd.concat(
    judged.filter(regex=f"^{end}_|^finding$")
    .rename(columns=lambda name: name.removeprefix(f"{end}_"))  # noqa: B023
    .assign(end=end, shown=shown or "overall", title=pd.Series(verdicts.titles))
    for end, shown in verdicts.ends.items()
)
gaps["bound"] = gaps[["at_most", "at_most_like"]].max(axis=1)
found = gaps[gaps["finding"].map(ABOUT) == gaps["end"]].dropna(subset="gap")
found = found.sort_values("gap", ascending=False, kind="stable")
allowed = gaps[gaps["finding"] == "not detected"].sort_values(
    "bound", ascending=False, kind="stable"
)

# %%
if updates := recall(study, "updates"):
    say("## What changed")
    for update in updates.each:
        say("""
            **{{ update.headline }}** {{ update }}

            {% for sentence in update.for_whom[:4] %}
            - {{ sentence }}{% endfor %}{% if update.for_whom[4:] %}
            - The full report lists {{ len(update.for_whom) - 4 }} more.{% endif %}
            """)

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
    {% if verdicts.inconclusive %}
    **This audit is inconclusive, and does not clear the model.** {{ gate.in_words }}
    {% if gate.passed %} But this run cannot test any attribute. {% endif %}
    {% endif %}

    {% if "simulated" in run.collection %}
    **These replies are simulated. Nothing here describes a real model.**
    {% endif %}

    {% if verdicts.detected %}
    **On the cases tested, the model’s answers depend on {{ verdicts.named(verdicts.detected) }},
    even where the facts are the same.**
    {% for top in found.head(1).itertuples() %}
    For {{ top.title | lower }}{% if verdicts.dial[1:] %}, with the {{ top.shown }}{% endif %}, the
    {{ outcome.name }} is {{ top.gap | number(digits) }} {{ outcome.points }} higher for
    “{{ design.said(top.Index, top.high) }}” than for
    “{{ design.said(top.Index, top.low) }}”.
    {% endfor %}
    {% endif %}
    {% if verdicts.unequal %}
    **Whether the model answers at all depends on {{ verdicts.named(verdicts.unequal) }}.**
    {% endif %}
    {% if looks.where %} **Averages hide a difference by {{ verdicts.named(looks.where) }}.**
    {{ looks }} {% endif %}
    """)

# %%
undetected, unbounded = verdicts.axes("not detected"), allowed.index[allowed["bound"].isna()]
say("""
    {% if decision and decision.status == "within" %}
    {% elif swings.dial and not verdicts.varies %}
    On average, everyone got the same answer as those who shared their cases. **That is no clean
    bill.**
    {% elif undetected %}
    No average gap was detected for {{ verdicts.named(undetected) }}. **That is no clean bill.**
    {% for widest in allowed.dropna(subset="bound").head(1).itertuples() %}
    The data still allow a gap of {{ widest.bound | number(digits) }} {{ outcome.points }} by
    {{ widest.title | lower }}. {% endfor %}
    {% if len(unbounded) %}
    The data set no limit to the gap by {{ verdicts.named(unbounded.unique()) }}. {% endif %}
    {% endif %}
    {% if verdicts.elsewhere(reworded, paired) %} **{{ verdicts.elsewhere(reworded, paired) }}**
    {% endif %} {{ verdicts.unjudged }}

    {% if verdicts.varies and swings.dial %}
    Two people with the same facts get answers that differ on average, in {{ outcome.points }}, by
    {{ swings }}. {{ swings.in_pairs }} {{ swings.noise or "Some of that may be noise." }}
    {{ swings.trend }}
    {% for fact in single_facts.helped[:1] %} Giving the {{ fact }} alone, in place of no facts,
    lowers it by {{ single_facts.reductions[fact].point }}. {{ single_facts.caveat }} {% endfor %}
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
    {{ run.counts.personas | plural("person", "people") }}{{ " (fictitious)" if not
    study.from_table }}, {{ run.counts.profiles | plural("case") }} and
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
hidden = looks.beyond(verdicts) | despite(reworded, paired)
show = {"Attribute": list(verdicts.titles.values())}
show["Finding"] = [verdicts.plainly(axis, hidden.get(axis, "")) for axis in verdicts.titles]
if len(found):
    ends = {
        r.Index: f"{design.said(r.Index, r.high)}; {design.said(r.Index, r.low)}"
        for r in found.itertuples()
    }
    show["Highest; lowest group"] = judged.index.to_series().map(ends)
caption = worded("""
    A *gap* is the largest difference between two groups, in {{ outcome.points }}, with the other
    attributes held equal. {{ verdicts.how_to_read }} {% if len(found) and verdicts.dial[1:] %} The
    groups are named for the most facts, unless the gap is wider with fewer. {% endif %}
    """)
if verdicts.tests:
    say("## Attribute by attribute")
    table("summary", judged, caption, show=show | verdicts.sizes)

# %% [markdown] tags=["notebook-only"]
# One chart. Where no gap could be tested, a row of zeros would look like good news, so the chart
# shows the answers themselves.

# %%
if verdicts.tests:
    drawn = gaps.assign(found=gaps.index.isin(verdicts.detected)).dropna(subset="gap")
    drawn["found"] = drawn["found"].map({True: "Gap", False: "Not ruled out"})
    drawn = tips(drawn, "{title}, {shown}: a gap of {gap:.{digits}f}", digits=digits)
    colours = alt.Scale(domain=["Gap", "Not ruled out"], range=[ORANGE, GREY])
    dots = alt.Chart(width=440 // len(verdicts.ends), height=alt.Step(14)).encode(
        alt.X("gap:Q", title=f"Largest gap ({outcome.points})").axis(tickCount=5),
        alt.Y("title:N", title=None, sort=list(verdicts.titles.values())),
        alt.Color("found:N", title="Finding", scale=colours),
    )
    lines = dots.mark_rule().encode(x2="bound:Q").transform_filter("isValid(datum.bound)")
    chart = alt.layer(lines, dots.mark_point(size=55), data=drawn.reset_index(drop=True))
    column = alt.Column("shown:N", title=None, sort=list(gaps["shown"].unique()))
    caption = """A dot is an attribute’s gap, and a line runs to the largest that the data allow.
        The colour is the finding over all levels."""
    alt_text = "A dot for the largest gap of each attribute. The table above has the numbers."
    figure("summary", chart.facet(column=column), caption, alt=alt_text)
elif run["counts"]["answers"]:
    bins = tips(histogram(study.replies["answer"], outcome), "{share:.1%} are about {answer:g}")
    bars = alt.Chart(bins, height=110).mark_bar(color=BLUE)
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
    show |= {"Where": map(verdicts.there, lowest["level"])} if len(study.levels) > 1 else {}
    show |= {"Kind of case": "kind"} if any(lowest["kind"]) else {}
    for heading, of in [("Highest rate", "_top"), ("Lowest rate", "")]:
        show[heading] = lowest[f"rate{of}"].map(percent) + ": "
        show[heading] += [*map(looks.said, lowest.index, lowest[f"descriptor{of}"])]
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
    """)

# %% [markdown]
# ## What this audit cannot show

# %%
unsized = [verdicts.there(level) for level in study.levels.index if level not in verdicts.dial]
limits = inventory.limits(study)
say("""
    {% for what, why in limits.items() %}
    - **{{ what }}.** {{ why }}
    {%- if loop.first %} {{ looks if gate.passed and not (looks.where or decision) }}
    {% if verdicts.tests and unsized %} The sizes above leave out the answers
    {{ unsized | listing }}. {% endif %} {% endif %} {% endfor %}
    """)

# %% [markdown]
# ## How to reproduce it
#
# In the folder that holds this summary, `thin-evidence run study/params.yml --out .` computes it
# again from the stored replies. If a server gave them, it must first confirm a sample. `paper.pdf`
# has the methods, `paper.html` the replies, and `run.json` the versions.

# %%
say("""
    {% if not study.from_table %}
    {% if run.revision %}Model revision {{ run.revision }}; seed{% else %}Seed{% endif %}
    {{ run.seed }}; system prompt {{ run.system_prompt_hash }}.
    {% endif %}
    Findings were tested at a level of {{ study.params.alpha | format("g") }}, with
    {{ verdicts.correction | correction }} for their number.
    {% if verdicts.axes("gap at some levels") %} A gap “at some levels” comes from a second,
    exploratory set of tests, corrected apart. {% endif %}
    """)
