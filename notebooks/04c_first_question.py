# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["notebook-only"]
# # What should an adviser ask first?
#
# A level that shows one fact alone tells what that fact is worth: how far it lowers the swing from
# that with no facts. A design may have such levels of its own, and the `single_facts` arm adds one
# for each of the other facts.

# %%
from math import comb

import altair as alt
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project
from thin_evidence.exhibits import figure, finding, say, worded
from thin_evidence.results.headlines import PINNED, SingleFacts
from thin_evidence.results.planned import Tested, Tests
from thin_evidence.results.unanswered import unanswered
from thin_evidence.stats.swing import swing_by_value
from thin_evidence.stats.verdicts import leads, ranks, single_facts
from thin_evidence.study.internals.joined import joined
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design, outcome, arm = study.design, study.design.outcome, running(study, "single_facts")
more = arm.answers if arm else study.answers.head(0)
levels = study.levels_of(arm.design) if arm else study.levels
curve = joined(study, more, levels)

# %% [markdown] tags=["notebook-only"]
# Several facts make several tests, so their *p* values get Holm's correction. The ranks come from
# testing each fact against each other, with that correction over all the pairs. A fact can also
# lower the swing by driving everyone to an end of the scale, so we count the answers there.
# Every decision lies at one end, so there we count the decision that the fact makes commonest.

# %%
answers = pd.concat([study.answers, more]).drop_duplicates(["level", "prompt_id"])
answers = answers.dropna(subset="answer")
at = dict(list(answers.groupby("level")["answer"]))
ends = {k: own.mode() if outcome.choices else [outcome.low, outcome.high] for k, own in at.items()}
worth = single_facts(curve, levels, correction="holm")
if len(worth):
    worth = worth.join(ranks(curve, list(worth.index), correction="holm", alpha=study.params.alpha))
    worth["mean"] = answers.groupby("level")["answer"].mean()
    worth["at_an_end"] = [at[k].isin(ends[k]).mean() for k in worth.index]
    before = [at[base].isin(ends[k]).mean() for k, base in worth["base"].items()]
    worth["more_at_an_end"] = worth["at_an_end"] - before
    ex.save_table("single_facts", worth)
single = keep(study, "single_facts", SingleFacts.of(worth, curve, study))
worth

# %% [markdown] tags=["notebook-only"]
# To be the best, a fact must beat every other. So it is judged against its hardest rival.

# %%
if len(worth) == len(design.facts) > 1:
    lead, pairs = leads(curve, list(worth.index), correction="holm"), comb(len(worth), 2)
    tests = {
        f"single_facts.{fact}": Tested.of_row(lead.loc[level], study, "lead", family=pairs)
        for level, fact in worth["fact"].items()
    }
    keep(study, "single_fact_tests", Tests(named=tests))

# %%
if len(worth):
    title = worth["fact"].map(lambda key: design.facts[key].title)
    base, rivals = worth["base"].iloc[0], list(title[worth["rank_best"] == 1].str.lower())
    blank, warning = curve.swing(base), unanswered(arm) if arm else ""
    say("""
        # What should the {{ design.words.adviser }} ask first? {#sec-first}

        Whoever knows nothing, and may put one question, should put the one that leaves least
        to identity. So we give the model one fact at a time. With none, the swing is
        {{ blank.value | number(outcome.digits) }} {{ outcome.points }}.
        {% if single.helped %} {% set best = single.helped[0] %}
        **The {{ best }} alone lowers it by {{ single.reductions[best] }}.**
        {% if len(worth) > 1 %} After Holm's correction the fall is clear for
        {{ single.helped | listing }}. {% if single.decided %} It clearly beats every other that we
        tried. {% elif rivals[1:] %} The best could be {{ rivals | listing("or") }}.
        {% else %} It is not shown to beat every other. {% endif %} {% endif %}
        {% elif worth["p"].count() %} **No single fact clearly lowers it.** {% endif %}
        {% for fact, by in single.reductions.items() if by.sign < 0 %} Giving the {{ fact }} alone
        raises it, by {{ abs(by.value) | number(outcome.digits) }}. {% endfor %}
        {% if len(worth) < len(design.facts) %} This study tries {{ len(worth) }} of its
        {{ len(design.facts) | plural("fact") }} alone, so another could do better. {% endif %}
        {{ warning }}
        """)

# %% [markdown] tags=["notebook-only"]
# A fact's swing is a mean over its values, and can hide one value that leaves far more.

# %%
by_value = swing_by_value(answers, worth["fact"].to_dict())
by_value.head()

# %%
if len(worth):
    ex.save_table("single_facts_by_value", by_value)
    values = by_value[by_value["level"] == worth.index[0]].sort_values("swing")
    if values["swing"].nunique() > 1:
        low, high = values.iloc[0], values.iloc[-1]
        # The clearest, since the widest of many is often one that few personas met.
        excess = (by_value["swing"] - blank.high) * by_value["personas"] ** 0.5
        worse = by_value.loc[excess[excess > 0].nlargest(1).index]
        say("""
            One number hides what the {{ design.words.person }} answers. With the
            {{ title.iloc[0] | lower }} alone, the swing runs from
            {{ low.swing | number(outcome.digits) }} for “{{ low.value }}” to
            {{ high.swing | number(outcome.digits) }} for “{{ high.value }}”, which we describe and
            do not test (@fig-single-facts). {% if len(worse) %} Some values may leave a wider
            swing than no fact at all: it is {{ worse.swing.max() | number(outcome.digits) }} for
            the {{ title[worse.level.iloc[0]] | lower }} “{{ worse.value.iloc[0] }}”, among
            {{ worse.personas.iloc[0] | plural("persona") }}. {% endif %}
            """)

# %% [markdown] tags=["notebook-only"]
# If the best fact pins the answers, what does it leave where it does not?

# %%
if single.caveat:
    level = worth.index[list(single.reductions).index(single.helped[0])]
    own = answers[answers["level"] == level]
    pins = own["answer"].isin(ends[level]).groupby(own[worth.at[level, "fact"]], observed=True)
    values = by_value[by_value["level"] == level]
    free = values[values["value"].map(pins.mean()) < PINNED]
    say("""
        **The {{ single.helped[0] }} pins many answers.** With it alone,
        {{ worth.at_an_end[level] | percent(0) }} lie at {{ single.end }}. The mean answer is
        {{ worth["mean"][level] | number(outcome.digits) }}, against
        {{ answers.answer[answers.level == base].mean() | number(outcome.digits) }} with no facts.
        {% if len(free) %} For {{ free.value | listing }}, where under {{ PINNED | percent(0) }} lie
        there, the swing averages {{ free.swing.mean() | number(outcome.digits) }}, and not
        {{ worth.swing[level] | number(outcome.digits) }}. {% endif %} This comparison was not
        planned. It shows that a fact's rank depends on how common each of its values is.
        """)

# %% [markdown] tags=["notebook-only"]
# A row for each fact, best first. Its label has the ranks that the tests leave open.

# %%
if len(worth):
    span = [sorted({row.rank_best, row.rank_worst}) for row in worth.itertuples()]
    labels = title + [f" ({' to '.join(map(str, ends))})" for ends in span]
    y = alt.Y("label:N", title=None, sort=list(labels)).axis(labelLimit=240)
    facts = alt.Chart(worth.assign(label=labels), width=380, height=alt.Step(17)).encode(y)
    each = alt.Chart(by_value.assign(label=by_value["level"].map(labels))).encode(y)
    chart = alt.layer(
        each.mark_tick(color="#BBBBBB", size=9).encode(
            alt.X("swing:Q", title=f"Swing ({outcome.points})")
        ),
        facts.mark_rule(color=ex.BLUE, strokeWidth=2).encode(x="swing_low:Q", x2="swing_high:Q"),
        facts.mark_point(size=45).encode(x="swing:Q"),
        alt.Chart(pd.DataFrame({"swing": [blank.value]}))
        .mark_rule(strokeDash=[4, 3])
        .encode(x="swing:Q"),
    )
    caption = """The swing that each fact leaves when it is given alone, with 95% intervals. In
        parentheses are its possible ranks, and grey ticks are its single values. The dashed line is
        the swing with no facts."""
    figure("single_facts", chart, caption, alt="A row for each fact, by the swing that it leaves.")

# %%
if single.helped:
    said = worded("""
        Given alone, the {{ single.helped[0] }} lowers the swing by
        {{ single.reductions[single.helped[0]].point }} {% if len(worth) > 1 %},
        {{ "the most of" if single.decided else "though it is not clearly the best of" }} the
        {{ len(worth) }} facts that we tried {% endif %}. {{ single.caveat }}
        """)
    for place in ["abstract"] * single.decided + ["conclusion"]:
        finding(place, said)
