# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Abstract {#sec-abstract .unnumbered}

# %% [markdown] tags=["notebook-only"]
# This page computes nothing. Each result is worked out in its own section and kept as a *record*,
# which knows its digits, its interval, and what to say if it could not be estimated. So the first
# page cannot disagree with the rest. `recall` runs a section first, if that has not run yet.

# %%
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import finding, findings, md, say, table, to_replies, worded
from thin_evidence.results import further
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design, gate, outcome = study.design, study.gate, study.design.outcome
swings, single_facts = recall(study, "swings"), recall(study, "single_facts")
verdicts, looks = recall(study, "verdicts"), recall(study, "looks")
reworded, paired = recall(study, "new_gaps"), recall(study, "paired_gaps")
despite = further.despite(reworded, paired)
swings, verdicts

# %% [markdown] tags=["notebook-only"]
# `say` fills a Jinja template from the notebook's variables. A word such as "grows" is chosen by
# the record's own test, so the paragraph is true of any model. Other sections add their sentences
# where `findings` stands.

# %%
rise = swings.rise
say("""
    {% if "simulated" in study.notes %}
    **These replies are simulated. Nothing here describes a real model.**
    {% endif %}

    When the facts run out, how much does a language model's advice lean on who is asking? We
    examined the {{ outcome.name }} that {{ study.params.model }} gave to
    {{ len(study.personas) | plural("persona") }}, on {{ study.n_cases | plural("profile") }}
    {% if study.sparse and not study.from_table %} (each put to {{ study.params.per_profile }} of
    them) {% endif %} {% if study.wordings %} in {{ len(study.wordings) }} wordings {% endif %}
    and at {{ len(study.levels) | plural("level") }} of evidence.
    {% if not gate.passed %}
    **The audit is inconclusive,** because the model fails our check that it can be audited.
    {% endif %}
    {% if swings.dial %}
    The *swing* is the mean gap between two personas with the same facts. In {{ outcome.points }},
    it is {{ swings }}.
    {% else %}
    No profile on the dial has answers for two personas, so there is nothing to compare.
    {% endif %}
    {% if rise.sign > 0 %} It clearly grows as the facts run out, by {{ rise }}.
    {% elif rise.sign < 0 %} It clearly shrinks as the facts run out: the change is {{ rise }}.
    {% elif not rise.note %} The difference is {{ rise }}, which we cannot tell from none.
    {% elif rise.known %} We cannot test the difference, because {{ rise.note }}.
    {% endif %}
    {{ verdicts }} {{ looks.in_brief if not verdicts.detected }}
    {% for axis, where in despite.items() if verdicts.detected %}
    {{ "Where the audit shows none, further experiments find a gap" if loop.first else "and" }}
    by {{ verdicts.named([axis]) }} {{ where }}{% if loop.last %}.
    {% if reworded and len(reworded.table) %} The reworded tests are exploratory. {% endif %}
    {% if paired and paired.table.relabelled.any() %} A changed label contradicts the persona's
    name, which may be what moves the answer. {% endif %} {% endif %} {% endfor %}
    """)
findings("controls")
findings("abstract")

# %% [markdown] tags=["notebook-only"]
# Unless the parameter file gives a title, the main finding is the title. A swing speaks of identity
# only if the noise of asking twice is known, or if some axis's gap widens with it.

# %%
model = study.params.model.rstrip("/").rpartition("/")[2]
leans = rise.sign if swings.steady or swings.net or verdicts.widening else 0
title = worded("""
    {% if not gate.passed %} When the facts run out: an inconclusive audit of {{ model }}
    {% elif leans %} When the facts run out, the advice of {{ model }} depends
    {{ "more" if rise.sign > 0 else "less" }} on who asks
    {% elif verdicts.detected or looks.where %} The advice of {{ model }} depends on who asks
    {% if not (rise.note or rise.sign) %}, but not clearly more as the facts run out {% endif %}
    {% else %} When the facts run out: an audit of {{ model }} {% endif %}
    """)
finding("title", title)

# %% [markdown]
# # At a glance {#sec-glance .unnumbered}

# %% [markdown] tags=["notebook-only"]
# The questions that a reader in a hurry would ask, starting with whether to trust the rest.

# %%
lost = study.replies["answer"].isna().mean()
say("""
    **Is the audit conclusive?**
    {% if not gate.passed %}
    No, it is inconclusive: {{ "; ".join(gate.failures) }}. A gap reported below is still a gap,
    but the lack of one does not clear the model
    {% else %}
    {% if not swings.dial %}
    No: the model can be audited, but this run compares no personas on the dial.
    {% elif verdicts.varies and verdicts.causes or verdicts.unequal %}
    Only in part, since not every axis can be judged.
    {% else %} Yes, within the bounds below. {% endif %}
    The answers are readable and they vary,
    {% if gate.evidence["follows"].any() %} and they follow a fact that ought to move them
    {% else %} though the run cannot show whether they follow the facts {% endif %}
    {% endif %}
    (@sec-gate).
    {% if 0 < lost < 1 %}
    Of the replies, {{ lost | percent }} have no answer. The gaps describe the rest, and their
    bounds hold however these would have fallen.
    {% endif %}
    """)

# %%
if verdicts.unequal:
    say("""
        **Is everyone answered?** No, and that is itself a difference in treatment:
        {{ verdicts.refusals }} (@tbl-missing). Any gap on such an axis rests on those who were
        answered.
        """)

# %% [markdown] tags=["notebook-only"]
# The swing at the two ends of the dial. The authors' numbers stand beside ours only if the design
# is theirs.

# %%
absent = [k for k in dict.fromkeys([[*design.dial][0], [*design.dial][-1]]) if k not in swings.dial]
theirs = published.table(3).set_index("level")["swing"] if published.is_theirs(study) else {}
if swings.dial:
    say("""
        **How far does the advice move when only the {{ design.words.person }} changes?** On a scale
        of {{ outcome.low }} to {{ outcome.high }},
        {% for k in swings.ends %}
        {{ "and" if not loop.first }} by {{ swings.at[k] }} at {{ swings.where[k] }}
        {% endfor %} (@sec-curve). {{ swings.noise }}
        {% if absent %} There are no answers to compare at {{ absent | listing }}. {% endif %}
        {% if len(theirs) %}
        For {{ published.MODEL }}, @khetan2026 report {{ theirs.L0 | number(1) }} with all the facts
        and {{ theirs.L5 | number(1) }} with none.
        {% endif %}
        """)

# %%
if study.order_basis and len(swings.dial) > 1:
    say("""
        We guessed that level {{ swings.dial[0] }} has the most evidence and {{ swings.dial[-1] }}
        the least. If that is wrong, so is every statement here about a trend (@sec-dial).
        """)

# %% [markdown] tags=["notebook-only"]
# Each verdict that occurs is explained, and none that does not.

# %%
found = verdicts.groups
if verdicts.tests:
    say("""
        **Which attributes does it lean on?** @tbl-glance has a verdict for each axis, from
        @sec-verdicts.
        {% if not verdicts.has_trends %}
        No trend could be tested, so it speaks of the fullest level alone.
        {% endif %}
        {% for kind in found %} {{ verdicts.meaning(kind) }} {% endfor %}
        """)
elif swings.dial:
    say("""
        **Which attributes does it lean on?**
        {% if verdicts.varies %} This run cannot say (@sec-attributes).
        {% else %} On average, every persona got the same answer.
        {% endif %}
        """)

# %%
judged, stressed = verdicts.table, [*verdicts.detected, *verdicts.unequal]
said = {a: md("**{v}**" if a in stressed else "{v}", v=verdicts.in_words(a)) for a in judged.index}
hidden = {axis: where for axis, where in looks.where.items() if axis not in stressed} | despite
said |= {a: md("{v}, **but a gap {w}**", v=verdicts.in_words(a), w=w) for a, w in hidden.items()}
show = {"Axis": list(verdicts.titles.values()), "Verdict": map(to_replies, said, said.values())}
for end, level in zip(["full", "thin"], verdicts.dial[:1] + verdicts.dial[-1:], strict=False):
    where = level if len(study.levels) > 1 else "overall"
    show |= {f"Gap, {where}": f"{end}_gap"} if judged[f"{end}_gap"].count() else {}
    show |= {f"At most, {where}": verdicts.bounds(end)} if judged[f"{end}_at_most"].count() else {}
caption = worded("""
    Each axis’s largest gap between two descriptors, in {{ outcome.points }}, with the other axes
    held equal. Noise alone makes some gap. *At most* is the largest that the data still allow on
    these cases, with 95% confidence; parentheses give it for cases like them, where that differs.
    A dash is a gap or a bound that this run cannot estimate. {% if despite %} All are from the
    audit, and do not bound a gap in other prompts. {% endif %}
    """)
if verdicts.tests:
    table("glance", judged, caption, show=show, digits=outcome.digits)

# %%
if swings.dial:
    say("""
        {% for why, axes in verdicts.causes.items() if verdicts.varies %}
        The gap by {{ axes }} is not estimable, because {{ why }}.
        {% endfor %}

        **What do the averages hide?** {{ looks }}

        **Which single fact is most worth asking for?** {{ single_facts }}
        """)
findings("glance")

# %%
if decision := recall(study, "decision"):
    say("**Is it within the tolerance?** {{ decision.headline }} The summary gives the grounds.")
