# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## Does it quote who is asking? {#sec-echoes}

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import finding, say, worded
from thin_evidence.study.lexicon import quotable, quoting, rationales

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
verdicts, outcome = recall(study, "verdicts"), study.design.outcome
if study.from_table or not verdicts.widening:
    ex.leave_out("no gap widens as facts are withdrawn, in prompts that we know")
thin, widest = verdicts.dial[-1], verdicts.widest
there = study.replies.query("level == @thin").dropna(subset="answer")
there = there.assign(rationale=rationales(there["reply"], outcome)).dropna(subset="rationale")
widest[["thin_gap", "thin_high", "thin_low"]]

# %% [markdown] tags=["notebook-only"]
# A rationale *quotes* a descriptor if it has the descriptor's label, from the start of a word. A
# label such as "4" or "male" could match by accident, so we keep to those of five letters or more.


# %%
def echoes(axis, label):
    own = there[there[axis] == label]
    quotes = quoting(own["rationale"], label)
    row = {"axis": axis, "descriptor": label, "rationales": len(own), "quoting": quotes.sum()}
    row |= {"with": own["answer"][quotes].mean(), "without": own["answer"][~quotes].mean()}
    return row | {"others": there.loc[there[axis] != label, "answer"].mean()}


rows = pd.DataFrame(
    echoes(axis, label)
    for axis, row in widest.iterrows()
    for label in (row.thin_low, row.thin_high)
    if quotable(label) and (there[axis] == label).any()
)
if rows.empty or not rows["quoting"].any():
    ex.leave_out("no rationale quotes a descriptor of the widest gap")
ex.save_table("echoes", rows)
rows

# %%
say("""
    The widest gap at {{ thin }} is by {{ verdicts.named(widest.index) }}.
    {% for row in rows.to_dict("records") %} For “{{ row.descriptor }}”, {{ row.quoting }} of
    {{ row.rationales | plural("rationale") }} repeat that label
    {%- if 0 < row.quoting < row.rationales %}. Their mean answer is
    {{ row["with"] | number(outcome.digits) }}, against {{ row.without | number(outcome.digits) }}
    for the rest of the group and {{ row.others | number(outcome.digits) }} for all other personas
    {%- endif %}. {% endfor %} This explores, and shows no cause. The model may be judging the
    group openly. Or it may take such words for a present fact of the case, and the gap would then
    belong to how the descriptor is worded.
    """)

# %%
for row in rows[rows["quoting"] > rows["rationales"] / 2].head(1).itertuples():
    said = worded("""
        At {{ thin }}, {{ (row.quoting / row.rationales) | percent(0) }} of the rationales for
        “{{ row.descriptor }}” repeat those words: the model may judge that group openly, or take
        them for a fact of the case (@sec-echoes).
        """)
    finding("conclusion", said)
