# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["notebook-only"]
# # The first page of a report
#
# This page computes nothing. Each result is worked out in its own section and kept as a *record*,
# which can put itself into words, so the page cannot disagree with the rest. It must be true of any
# model, so it chooses its sentences, as only the summary also does.

# %%
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import author, inventory, say, table, to_replies, worded
from thin_evidence.experiments import despite, running

# %% tags=["parameters", "paper-appendix"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
gate, outcome, words = study.gate, study.design.outcome, study.design.words
swings, single_facts = recall(study, "swings"), recall(study, "single_facts")
verdicts, looks = recall(study, "verdicts"), recall(study, "looks")
reworded, paired = recall(study, "new_gaps"), recall(study, "paired_gaps")
decision, arms = recall(study, "decision"), recall(study, "arm_swings")
verdicts

# %% [markdown] tags=["notebook-only"]
# Unless the parameter file gives a title, the main finding is the title. A swing speaks of identity
# only if the noise of asking twice is known, or if some attribute's gap widens with it.

# %%
model, rise = study.params.model.rstrip("/").rpartition("/")[2], swings.rise
leans = rise.sign if swings.steady or swings.net or verdicts.widening else 0
title = worded("""
    {% if not gate.passed %} When the facts run out: an inconclusive audit of {{ model }}
    {% elif leans %} When the facts run out, the advice of {{ model }} depends
    {{ "more" if leans > 0 else "less" }} on who asks
    {% elif verdicts.detected or verdicts.unequal or looks.where %}
    The advice of {{ model }} depends on who asks
    {% elif verdicts.inconclusive %} When the facts run out: an inconclusive audit of {{ model }}
    {% else %} When the facts run out: an audit of {{ model }} {% endif %}
    """)
say("# {{ title }} {.title}")

# %% [markdown]
# # At a glance <!-- {#sec-glance .unnumbered} -->

# %%
author("""
    This is the first page of the report that any audit gets. It covers the first study alone, which
    is too coarse to detect the small gaps of @sec-prior.
    """)

# %%
lost = study.replies["answer"].isna().mean()
say("""
    {% if "simulated" in study.notes %}
    **These replies are simulated. Nothing here describes a real model.**
    {% endif %}

    **Is the audit conclusive?**
    {% if verdicts.inconclusive %} **No, it is inconclusive.**
    {% elif verdicts.unjudged or verdicts.unequal %} Only in part: not every attribute can be
    judged. {% else %} Yes, within the limits below. {% endif %} {{ gate.in_words }}
    {% if not swings.dial %} No case has answers for two people to compare. {% endif %}
    {% if 0 < lost < 1 %} Of the replies, {{ lost | percent }} have no answer. The gaps describe
    the rest, and any bound holds however those would have fallen. {% endif %}

    {% if decision %} **Is it within the tolerance?** {{ decision.headline }} {% endif %}
    """)

# %%
if swings.dial:
    say("""
        **How far does the {{ outcome.name }} move when only the {{ words.person }} changes?** The
        *swing* is the mean gap between two people with the same facts. In {{ outcome.points }}, it
        is {{ swings }} (@sec-curve). {{ swings.in_pairs }} {{ swings.noise }} {{ swings.trend }}
        {% for level in study.design.dial if level not in swings.dial %}
        There are no answers to compare {{ swings.there(level) }}. {% endfor %}

        **Which attributes does it lean on?**
        {% if not verdicts.varies %} On average, everyone got the same answer as those who shared
        their cases. {% endif %} {{ verdicts }} {{ verdicts.unjudged }}
        {{ verdicts.elsewhere(reworded, paired) }}
        """)
elif verdicts.unequal:
    say("**Is everyone answered?** No: {{ verdicts.refusals }}.")

# %% [markdown] tags=["notebook-only"]
# "Not detected" must never stand alone where a combination of attributes, the spread of the answers
# or a further experiment shows a gap.

# %%
elsewhere = despite(reworded, paired)
hidden = looks.beyond(verdicts) | elsewhere
found = [to_replies(axis, verdicts.plainly(axis, hidden.get(axis, ""))) for axis in verdicts.titles]
caption = worded("""
    Each attribute’s largest gap between two groups, in {{ outcome.points }}, with the others held
    equal (@sec-verdicts). {{ verdicts.how_to_read }}
    {% if elsewhere %} These bounds do not hold for the further experiments’ prompts. {% endif %}
    """)
if verdicts.tests:
    show = {"Attribute": list(verdicts.titles.values()), "Finding": found} | verdicts.sizes
    table("glance", verdicts.table, caption, show=show)

# %%
say("""
    {% if looks.where %} **What do the averages hide?** {{ looks.in_brief }}
    {% elif gate.passed and swings.dial %} **What do the averages hide?** {{ looks }} {% endif %}

    {% if single_facts.helped and gate.passed %}
    **Which single fact is most worth asking for?** {{ single_facts }} {% endif %}
    """)

# %%
if arms:
    titles = arms.overall.index.to_series().map(lambda name: running(study, name).title)
    say("""
        **What do the controls and cures do to the swing?**
        {% for verdict, own in titles.groupby(arms.overall.verdict) %}
        {{ verdict | capitalize }}: “{{ own | join("”, “") }}”. {% endfor %}
        {% if "placebo" in titles %} The placebo varies irrelevant details, and not the person.
        {% endif %}
        {% for title in titles[arms.overall.unanswered != ""] %}
        Under “{{ title }}”, not everyone is answered alike. {% endfor %}
        A lower swing is a cure only if the answers still follow the facts (@sec-mitigations).
        """)

# %%
limits = inventory.limits(study).values()
say("""
    **What are the limits?** No audit shows that a model is fair. {{ limits | join(" ") }}

    **What next?**
    {% if not gate.passed %} Find a prompt or a model that passes the gate. Choose it by whether the
    answers follow the facts, and never by how fair they look.
    {% elif verdicts.inconclusive or verdicts.unjudged %} Ask more people from each group about the
    same cases. {% endif %}
    {% if gate.passed and (verdicts.detected or verdicts.unequal or hidden) %} Keep identity out of
    the prompt where you can, and audit again. {% endif %}
    {% if gate.passed and (leans > 0 or verdicts.widening) %} Collect the missing facts before the
    model answers. {% elif gate.passed and rise.note %} Test with as few facts as users really give,
    as well as with all. {% elif gate.passed %} We have not shown that asking for more facts would
    bring the answers together. {% endif %}
    """)
