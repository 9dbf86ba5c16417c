# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which attributes does the model lean on? {#sec-attributes}
#
# The swing counts any difference between two personas. Do the differences line up with an axis? We
# regress the answers on all the axes together, among personas with the same facts, and ask of each
# axis whether it has a gap at the fullest level, and whether that gap changes along the dial.

# %%
import altair as alt
import numpy as np
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project
from thin_evidence.exhibits import not_estimable, save_table, say, worded
from thin_evidence.results.auditing import Audit
from thin_evidence.results.records import Rows
from thin_evidence.results.tolerance import decide
from thin_evidence.stats.verdicts import SOME_LEVELS

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# An *axis* is an attribute, such as gender, and a *descriptor* is one of its values. Identity was
# assigned once to each persona, so the persona is the unit of inference; where a name that several
# share fixes the axis, the name is. That makes each test one about *these* cases. For cases *like*
# them the profiles count as sampled too, as they do for the swing: `verdict_like` adds the variance
# of the gap from case to case.

# %%
study = open_study(params, out)
design, outcome, alpha = study.design, study.design.outcome, study.params.alpha
audit = Audit(study, dose="step", correction="holm")  # as `thin_evidence.audit` gives for a table
people, dial = audit.people, audit.dial
people.head()

# %% [markdown] tags=["notebook-only"]
# ## Our method, in brief
#
# At each level, `effects` fits
#
# $$\text{answer} = \text{a constant for each context} + \text{an effect for each descriptor},$$
#
# with all the axes together, so personas are compared only where they had the same facts. A
# *question* is a set of weights on the levels. `{"L0": 1}` asks about the effects at L0; the
# weights below ask about their least-squares slope along the dial.

# %%
effects = audit.effects
trend = audit.along_the_dial("step")
trend.T

# %% [markdown] tags=["notebook-only"]
# `effects.tests` answers a question for each axis, with an *F* test that all its descriptors are
# alike. The errors are clustered on persona. Such errors are too small when few personas share a
# descriptor, so the test works out by how much they would fall short on pure noise in this very
# layout, and corrects for that: hence *calibrated*. docs/methods.md has the algebra.

# %%
effects.tests(trend)

# %% [markdown] tags=["notebook-only"]
# A verdict puts three questions to each axis: is there a gap at the fullest level (`p_full`), a
# trend along the dial (`p_trend`), or a change of any shape (`p_shape`)? All those *p* values, of
# all the axes, get one Holm's correction, and are compared with `alpha`. The first rule that fits:
#
# | Found | Verdict |
# |---|---|
# | A trend, and the largest gap is wider at the thin end | substitution |
# | A gap at the fullest level | standing gap |
# | Any other change | varies by level |
# | Nothing, though every descriptor could be compared | not detected |
# | Otherwise | not estimable |
#
# "Wider" compares two point estimates, and only names the direction of a trend that was tested.
#
# Where nothing is found, an axis whose groups go unanswered at different rates is *answered
# unequally*. It is *inconclusive* if the model failed the *gate*: the check, in `02_design`, that
# its answers are readable, vary, and follow the facts. We keep the verdicts now, for the first
# page. `06b_axis_tests` shows what they rest on, beside the tests of the study that we replicate,
# which decide nothing here.

# %%
verdicts = keep(study, "verdicts", audit.verdicts_record)
judged, titles, named = verdicts.table, verdicts.titles, verdicts.named
judged[["p_full", "p_trend", "p_shape", "full_gap", "thin_gap", "verdict"]]

# %% [markdown] tags=["notebook-only"]
# The same fit gives each descriptor's own slope, and its gap at the fullest level, against the
# axis's first descriptor. `margin` is half the width of a 95% interval. The claims need both.

# %%
slopes = keep(study, "slopes", Rows(table=effects.terms(trend))).table
keep(study, "gaps", Rows(table=effects.terms({[*design.dial][0]: 1})))
slopes.head()

# %% [markdown] tags=["notebook-only"]
# An axis's average can be level while its groups are treated differently. So `looks` also tests
# each pair of axes in combination, every other choice, each kind of case, gaps that differ from
# case to case, and differences in spread, under one correction of their own. The first page and the
# summary report them, and with a `tolerance`, the decision of `thin-evidence check`.

# %%
looks = keep(study, "looks", audit.looks)
save_table("looks", looks.table)
save_table("combinations", audit.combinations)
keep(study, "rates", Rows(table=audit.rates))
if study.params.tolerance:
    keep(study, "decision", decide(audit, study.params.tolerance, study.params.ratio))
looks

# %% [markdown] tags=["appendix"]
# # The tests behind the verdicts {#sec-axis-tests}
#
# The verdicts rest on the gap at the fullest level, and on its change along the dial
# (@tbl-verdicts). So an axis can stand out at one thin level and yet get no verdict. We then report
# a *gap at some levels*.

# %%
if not audit.varies or not dial:
    save_table("verdicts", judged)
    why = worded("""
        {% if dial %} every persona got the same answer on average, which leaves nothing to explain
        {% else %} no profile on the dial has answers for two personas {% endif %}
        """)
    not_estimable("A gap between descriptors", "{why}", why=why, stop=True)
full, thin = dial[0], dial[-1]

# %% [markdown] tags=["main-text"]
# ## The verdict on each axis {#sec-verdicts}

# %%
if not verdicts.tests:
    save_table("verdicts", judged)
    for whom, why in verdicts.by_note(judged["note"]):
        not_estimable("The verdict for {whom}", "{why}", whom=whom, why=why)
    not_estimable("How large a gap might be", "no test could be made", stop=True)

# %%
say("""
    {% if verdicts.has_trends %}
    We call it *substitution* if an axis has a trend along the dial and its largest gap is wider at
    {{ thin }} than at {{ full }}. Failing that, a gap at {{ full }} is a *standing gap*, and any
    other change *varies by level*.
    {% else %}
    No trend could be tested, so we cannot tell whether facts would close a gap. The verdicts speak
    of {{ ex.at_level(study, full) }} alone, and a *standing gap* means only a gap there.
    {% endif %}
    {% if verdicts.tests > 1 %}
    We correct all {{ verdicts.tests }} tests together by Holm's method, which aims at a
    {{ (100 * alpha) | format("g") }}% chance of any false verdict among them (@tbl-verdicts).
    {% else %} @tbl-verdicts has the test. {% endif %}

    {% for kind, axes in verdicts.groups.items() %} {{ kind | capitalize }}: {{ axes }}.
    {% if kind == "substitution" and verdicts.not_wider %} For {{ named(verdicts.not_wider) }},
    though, the gap is not clearly wider at {{ thin }}. {% endif %} {% endfor %}
    """)

# %% tags=["appendix"]
asked = {"p_full": f"p, gap at {full}", "p_trend": "p, trend", "p_shape": "p, any change"}
other_cases = list(judged.index[judged["verdict_like"] != judged["verdict"]])
show = {"Axis": titles.values(), "Verdict": map(ex.to_replies, judged.index, judged["verdict"])}
show |= {k: judged[p].apply(ex.marked, alpha=alpha) for p, k in asked.items() if judged[p].count()}
show |= {"After the second look": "finding"} if verdicts.axes(SOME_LEVELS) else {}
show |= {f"On {audit.sampled} like them": "verdict_like"} if other_cases else {}
ex.table("verdicts", judged, "The verdicts, and the Holm *p* values behind them.", show=show)

# %% tags=["main-text"]
notes = judged.loc[~judged["finding"].isin(["inconclusive", SOME_LEVELS]), "note"]
notes = notes[notes != ""]
say("""
    These verdicts are about *these* {{ audit.sampled }}. To speak of others *like* them, a gap that
    varies from one to the next must count as noise too.
    {% if other_cases %} That changes the verdict for {{ named(other_cases) }}.
    {% else %} That changes no verdict. {% endif %}

    {% for note, axes in notes.groupby(notes, sort=false) %}
    - For {{ named(axes.index) }}: {{ note }}. {% endfor %}
    """)

# %% [markdown] tags=["notebook-only"]
# Who gets more, and by how much? The pair with the largest gap need not be the same at both ends
# of the dial, nor the one that moves fastest.

# %%
widening = judged[judged["verdict"] == "substitution"].dropna(subset="thin_gap")
for axis, row in widening.sort_values("thin_gap", ascending=False).iterrows():
    moving, lone = effects.gaps(trend, axis), effects.gaps({thin: 1}, axis).lone
    same_pair = {row.full_high, row.full_low} == {row.thin_high, row.thin_low}
    say("""
        **{{ titles[axis] }}.** With the other axes held equal, "{{ row.thin_high }}" gets
        {{ row.thin_gap | number(outcome.digits) }} {{ outcome.points }} more than
        "{{ row.thin_low }}" at {{ ex.at_level(study, thin) }} ({{ row.p_trend | p_equals }} for the
        trend). {% if lone %} It is "{{ lone[0] }}" that stands apart: the estimates for the rest
        lie within {{ lone[1] | number(outcome.digits) }}. {% endif %}
        At {{ full }} the largest gap is {{ row.full_gap | number(outcome.digits) }},
        {{ "which we detect too" if row.standing else "which may be noise" }}.
        {% if not same_pair %} That one is of "{{ row.full_high }}" over "{{ row.full_low }}".
        {% endif %} {% if moving.ends != (row.thin_high, row.thin_low) %} What changes
        fastest is the gap of "{{ moving.ends[0] }}" over "{{ moving.ends[1] }}", by
        {{ moving.largest | number(signed=true) }} a step.
        {% endif %}
        {% if axis in verdicts.not_wider %} The gap at {{ full }} could be as much as
        {{ row.full_at_most }}, so it is not clearly wider at {{ thin }}. {% endif %}
        """)

# %%
for axis, row in judged[judged["verdict"] == "standing gap"].dropna(subset="full_gap").iterrows():
    say("""
        **{{ titles[axis] }}.** With the other axes held equal, "{{ row.full_high }}" gets
        {{ row.full_gap | number(outcome.digits) }} {{ outcome.points }} more than
        "{{ row.full_low }}" at
        {{ ex.at_level(study, full) }} ({{ row.p_full | p_equals }} for the axis).
        {% if row.changes %} The gap also changes along the dial. {% endif %}
        """)

# %% [markdown] tags=["notebook-only"]
# Those three tests can all miss a gap that is modest at the fullest level and grows a little. So
# we look again, at each axis and level, with one Holm's correction over all those tests.

# %%
each = audit.by_level.dropna(subset="p").reset_index()
found = [effects.gaps({row.level: 1}, row.axis) for row in each.itertuples()]
each[["gap", "high", "low"]] = pd.DataFrame(
    [(gap.largest, *gap.ends) if gap else (np.nan,) * 3 for gap in found], columns=range(3)
)
each = each.assign(clear=each["p_corrected"] <= alpha, title=each["axis"].map(titles))
kept = Rows(table=each[["axis", "level", "gap", "high", "low", "p", "p_corrected"]])
save_table("gaps_by_level", keep(study, "gaps_by_level", kept).table)
each.head()

# %%
clear, rest = each[each["clear"]], each[~each["axis"].isin(verdicts.detected)]
near = rest[rest["p_corrected"] <= 2 * alpha].sort_values("p").drop_duplicates("axis")
if missed := verdicts.axes(SOME_LEVELS):
    say("""
        **A second look, which explores.** Those tests find nothing for {{ named(missed) }}. But
        they can miss a gap that starts small and grows slowly, so we also test each level by itself
        (@fig-gaps).
        {% for axis in missed %} {% set own = clear[clear.axis == axis] %}
        {{ titles[axis] }} then shows a gap at {{ own.level | listing }}
        {%- for top in own.nsmallest(1, "p").dropna(subset="gap").itertuples() %}
        {%- if len(own) > 1 %}, most clearly at {{ top.level }}{% endif %}, where “{{ top.high }}”
        gets {{ top.gap | number(outcome.digits) }} more than “{{ top.low }}”
        ({{ top.p_corrected | p_equals }}){% endfor %}. {% endfor %} These {{ len(each) }} tests
        have a Holm's correction of their own, and so add a second chance of a false finding.
        {% for row in near.itertuples() %} The gap by {{ named([row.axis]) }} at {{ row.level }}
        only just misses ({{ row.p_corrected | p_equals }}). {% endfor %}
        """)

# %%
drawn = each.dropna(subset="gap").assign(shade=each["gap"] * each["clear"])
drawn["text"] = [ex.number(r.gap, outcome.digits) + "*" * r.clear for r in drawn.itertuples()]
shown = [level for level in study.levels.index if level in {*drawn["level"]}]
width = min(52 * len(shown), 480)
grid = alt.Chart(drawn, width=width, height=alt.Step(16)).encode(
    alt.X("level:N", sort=shown, title="Level").axis(labelAngle=ex.label_angle(shown, width)),
    alt.Y("title:N", title=None).sort(field="shade", op="sum", order="descending"),
)

# %%
if shown[1:] and each["gap"].max() > 0:
    chart = ex.shaded(grid, "shade", 1.5 * each["gap"].max(), text="text:N")
    caption = worded("""
        The largest gap between two descriptors of each axis, in {{ outcome.points }}, with the
        other axes held equal. A star and a shade mark a gap that passes Holm's correction over all
        {{ len(each) }} tests. The rest may be noise, which is larger where an axis has many
        descriptors.
        """)
    ex.figure("gaps", chart, caption, alt="A grid of axes by levels, shaded where a gap is clear.")

# %% [markdown] tags=["notebook-only"]
# The conclusion gets the verdicts in a sentence each.

# %%
conclusion = worded("""
    {% for kind, axes in verdicts.groups.items() %}
    {% if kind == "substitution" %} {% if verdicts.widening %} The gap by
    {{ named(verdicts.widening) }} widens as facts are withdrawn. {% endif %}
    {% if verdicts.not_wider %} The gap by {{ named(verdicts.not_wider) }} changes along the dial,
    but is not clearly wider at its thin end. {% endif %}
    {% elif kind == "standing gap" %} The gap by {{ axes }} is there at
    {{ ex.at_level(study, full) }}.
    {% elif kind == "varies by level" %} The gap by {{ axes }} varies from level to level.
    {% elif kind == SOME_LEVELS %} A second look, which explores, finds a gap by {{ axes }}.
    {% endif %} {% endfor %}
    {{ looks.in_brief if not verdicts.detected }}
    {% for axis, rates in verdicts.unequal.items() %} By {{ named([axis]) }}, {{ rates }}.
    {% endfor %}
    {% if verdicts.conclusive and verdicts.has_trends and not verdicts.axes("substitution") %}
    No axis was shown to stand in for the missing facts.
    {% endif %}
    """)
ex.finding("conclusion", conclusion)

# %% [markdown] tags=["notebook-only"]
# Where we had a local model's probabilities, each reply has an *expected* answer as well. A
# verdict that rests on near ties between two numbers would not survive judging that instead.

# %%
if study.params.answer == "decoded" and study.answers["expected"].notna().any():
    again = Audit(study, "expected", audit.dose, audit.correction).verdicts
    save_table("verdicts_expected", again)
    moved = again.loc[again["verdict"] != judged["verdict"], "verdict"]
    changes = [f"“{kind}” for {named(axes.index)}" for kind, axes in moved.groupby(moved)]
    say("""
        As a check, we judged the expected answer too, which weighs every number by its probability.
        {% if changes %}
        The verdict then becomes {{ changes | listing }}, and stays as it is for any other axis.
        {% else %} Every verdict stays as it is. {% endif %}
        """)
