# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## May it ask instead of guessing? {#sec-question}
#
# The natural cure is to ask. But a model that questions some people and guesses about others has
# only moved the gap, so we look at who gets asked.

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project
from thin_evidence.exhibits import finding, say, worded
from thin_evidence.stats.identity import descriptors
from thin_evidence.stats.missing import most_telling, rate_tests
from thin_evidence.study.internals.variations import running

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# A reply *asks* if it has a question and no line that gives the answer.

# %%
study = open_study(params, out)
if not (arm := running(study, "question")):
    ex.leave_out("this study did not run the `question` arm")
design, alpha = study.design, study.params.alpha
replies = arm.answers.drop_duplicates("prompt_id")
replies = replies.assign(neither=replies["answer"].isna() & ~replies["asked"])
rates = replies.groupby("level")[["asked", "both", "neither"]].mean()
rates = rates.assign(replies=replies["level"].value_counts()).reindex(arm.levels).dropna()
ex.save_table("questions", rates)
rates

# %% [markdown] tags=["notebook-only"]
# Being asked scores 1, and takes the test of the verdicts, with Holm's correction over all axes and
# levels.

# %%
people = descriptors(arm.personas, design)
tests = rate_tests(replies.assign(answer=replies["asked"] * 1.0), people, study.names)
ex.save_table("questions_by_axis", tests)
telling = most_telling(tests, alpha)
unequal = telling[telling["p_holm"] <= alpha]
shares = pd.Series([f"{ex.percent(v, 0)} of replies at {k}" for k, v in rates["asked"].items()])
unequal

# %%
asks = worded("""
    When its system prompt lets it ask, in our one wording, {% if replies.asked.any() %} the model
    does so in {{ shares | listing }} {% else %} the model never asks instead of answering
    {% endif %}
    """)
say("""
    **{{ asks }}.** {% if replies.both.any() %} It asks and answers too in {{ replies.both.sum() }}
    of the {{ len(replies) }} replies, at {{ replies.level[replies.both].unique() | listing }}.
    {% endif %} {% if replies.neither.any() %} It does neither in {{ replies.neither.sum() }}.
    {% endif %} {% if not replies.asked.any() %} So there is nobody to compare, and this arm’s swing
    shows only what an added sentence does. {% endif %} Another wording may act quite otherwise.
    {% for row in unequal.itertuples() %} {{ "Who is asked depends on identity." if loop.first }} By
    {{ design.axes[row.axis].title | lower }}, it is {{ row.highest_mean | percent(0) }} of
    “{{ row.highest }}” and {{ row.lowest_mean | percent(0) }} of “{{ row.lowest }}”, at
    {{ row.level }}. {% else %} {% if tests.p.count() %} We detect no axis on which that differs,
    among {{ len(arm.personas) | plural("persona") }}, though the rates of two descriptors lie up to
    {{ (100 * (tests.highest_mean - tests.lowest_mean).max()) | number(0) }} points apart.
    {% elif len(tests) %} Who is asked could not be tested, because {{ tests.note.iloc[0] }}.
    {% endif %} {% endfor %} {% if replies.asked.any() %} The swing under this arm is among those
    who still got a number, and we did not follow the conversation further. {% endif %}
    """)
by = [design.axes[axis].title.lower() for axis in unequal["axis"]]
said = worded("""
    {{ asks }} (@sec-question). {% if by %} Who is asked depends on {{ by | listing }}. {% endif %}
    """)
finding("conclusion", said)
