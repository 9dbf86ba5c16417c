# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## Would the model react to anything? {#sec-placebo}

# %%
import numpy as np

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import finding, md, say, worded
from thin_evidence.results.records import Measured
from thin_evidence.stats.jackknife import paired_rises
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (placebo := running(study, "placebo")):
    ex.leave_out("this study did not run the `placebo` arm")
found = recall(study, "arm_swings")
row, clear = found.overall.loc["placebo"], found.clear_levels("placebo")
found.by_level.loc["placebo"]

# %% [markdown] tags=["notebook-only"]
# Here one persona stays, and irrelevant details vary. If they give the same swing, and the same
# rise along the dial, then the model leans on any words that are left and not on identity as such.

# %%
MEANINGS = {
    "lower": "A change of persona moves the answer more than a change of irrelevant details",
    "higher": "A change of irrelevant details moves the answer more than a change of persona",
    "unchanged": "A change of irrelevant details moves the answer about as much as one of persona",
    "undecided": "These data cannot tell identity from irrelevant details",
}
meaning = MEANINGS.get(row["verdict"].removeprefix("slightly "), "")

# %% [markdown] tags=["notebook-only"]
# Is identity's rise the larger? Its `lead` is a difference of differences, on the same cells.

# %%
dial, rises, lead = [level for level in study.design.dial if level in placebo.levels], {}, None
if dial[1:]:
    ends = {"levels": placebo.level_table, "full": dial[0], "thin": dial[-1]}
    details, personas, more = paired_rises(placebo.answers, placebo.baseline, **ends)
    rises = {k: e for k, e in [("personas", personas), ("details", details)] if np.isfinite(e.low)}
    lead = Measured.of(more, study) if len(rises) == 2 else None

# %% [markdown] tags=["notebook-only"]
# The placebo swaps one list for another. What does it do to add such a list at all? At a level with
# one context, the audit has the fixed persona's answer without it.

# %%
held = dict(zip(placebo.profiles["profile_id"], placebo.held["persona_id"], strict=True))
bare = study.replies[study.replies["level"].map(study.levels["catalogue"]) == 1]
listed = placebo.answers.assign(persona_id=placebo.answers["profile_id"].map(held))
listed = listed.merge(bare, on=["level", "persona_id"], suffixes=("", "_bare"))
added = (listed["answer"] - listed["answer_bare"]).abs().groupby(listed["level"]).mean()
added

# %%
example = placebo.details[0].wording.replace("{}", placebo.details[0].values[0])
own = found.by_level.loc["placebo"].dropna(subset="swing").itertuples()
each = [md("{at.swing} against {at.baseline} at {at.Index}", at=at) for at in own]
say("""
    A model with little to go on might seize on whatever is left in the prompt. So we held the
    persona fixed and varied {{ len(placebo.details) | plural("detail") }} such as “{{ example }}”.
    {% if len(clear) %} **At {{ clear.index | listing }}, they can be told from identity.**
    {% elif meaning %} **{{ meaning }}.** {% endif %} Varying the details, and not the persona,
    {{ found.does("placebo") }}.

    {% if each[1:] %} For the details and the personas, the swing is {{ each | listing }}.
    {% endif %} {% if rises %} From {{ ex.at_level(study, dial[0]) }} to
    {{ ex.at_level(study, dial[-1]) }}, the swing changes by {% for whose, by in rises.items() %}
    {{ "and" if not loop.first }} {{ by.value | format("+.2f") }} ({{ by.low | interval(by.high) }})
    for the {{ whose }} {% endfor %}. {% endif %} {% if lead and not lead.note %} The first is
    {{ lead.either("the larger", "the smaller", "not shown to be larger") }}: they differ by
    {{ lead }}. {% endif %} The placebo rests on one list of details, and only swaps their values.
    {% for level, by in added.dropna().items() %} Adding the list at all moves a persona's answer at
    {{ level }} by {{ by }}. {% endfor %} {% if not placebo.by_profile %} The placebo also rests on
    one persona, whose answers may be steadier than most, which would flatter identity’s lead.
    {% endif %}
    """)

# %%
rising = worded("""
    {% if "details" in rises and rises.details.low > 0 %} The details’ swing rises too as facts go,
    by {{ rises.details.value | number(1) }}, {% if lead and not lead.note %} and the personas’ rise
    on the same cases, {{ rises.personas.value | number(1) }}, is
    {{ lead.either("larger", "smaller", "not shown to be larger") }}.
    {% else %} so such a rise is not peculiar to identity. {% endif %} {% endif %}
    """)
at_a_glance = worded("""
    **Is it identity, or would any words do?** Varying irrelevant details beside a fixed persona
    {{ found.does("placebo") }} (@sec-placebo). {{ rising }}
    """)
finding("glance", at_a_glance)

# %%
summary = worded("""
    {% if len(clear) %} Irrelevant details, varied beside
    {{ "a fixed" if placebo.by_profile else "a single" }} persona, leave a swing of
    {% for at in clear.itertuples() %} {{ "and" if not loop.first }} {{ at.swing | number(1) }} at
    {{ ex.at_level(study, at.Index) }}, against {{ at.baseline | number(1) }} for the personas
    {% endfor %}. Averaged over {{ placebo.levels | listing }}, the corrected test
    {% if row.verdict == "undecided" %} cannot tell the two apart ({{ row.p_holm | p_equals }}).
    {% else %} finds them alike. {% endif %} {% elif meaning %} {{ meaning }}: the mean swing is
    {{ row.baseline | number(1) }} for personas and {{ row.swing | number(1) }} for details, such as
    “{{ example }}”.
    {% endif %} {{ rising }}
    """)
for place in ["controls", "conclusion"] if summary else []:
    finding(place, summary)
