# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Did our own hypotheses hold? {#sec-hypotheses}

# %% [markdown] tags=["notebook-only"]
# A paper can dwell on the tests that came out well. So the parameter file lists its `hypotheses`,
# and this section reports every one of them. It runs no test: each is recalled from its section.

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import finding, say, table, worded
from thin_evidence.results.planned import CONTRADICTED, SUPPORTED, UNDECIDED, UNTESTED, Tested

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not (hypotheses := study.params.hypotheses):
    ex.leave_out("the parameter file states no `hypotheses`")

# %% [markdown] tags=["notebook-only"]
# A section that was left out has kept nothing. The last one tests some of the others' estimates as
# a family, and its corrected tests replace theirs.

# %%
swings = recall(study, "swings")
tests = {name: Tested.like(e) for name, e in (swings.changes | {"rise": swings.rise}).items()}
for kept in (
    recall(study, "wording_tests"),
    recall(study, "filler_tests"),
    recall(study, "single_fact_tests"),
    recall(study, "attribute_tests"),
    recall(study, "rationale_tests"),
    recall(study, "arm_tests"),
    recall(study, "answer_first_tests"),
):
    tests |= kept.named if kept else {}

# %%
absent = Tested(note="this study has no result from the experiment concerned")
found = {label: tests.get(h.test, absent) for label, h in hypotheses.items()}
rows = pd.DataFrame(
    {"hypothesis": label, **h.model_dump(), "estimate": e.value}
    | e.model_dump(include={"low", "high", "null", "family", "margin", "note"})
    | {"p": e.p_for(h.expect), "verdict": e.verdict(h.expect)}
    for (label, h), e in zip(hypotheses.items(), found.values(), strict=True)
)
rows

# %%
kinds = [kind for kind in (SUPPORTED, CONTRADICTED, UNDECIDED, UNTESTED) if kind in {*rows.verdict}]
counts, untested = rows["verdict"].value_counts(), rows[rows["verdict"] == UNTESTED]
tally = worded("""
    Of the {{ len(rows) | plural("hypothesis", "hypotheses") }} that we stated,
    {% for kind in kinds %} {{ "and" if loop.last and not loop.first }} {{ counts[kind] }}
    {{ "is" if counts[kind] == 1 else "are" }} {{ kind }}{{ "," if loop.revindex > 2 }} {% endfor %}
    """)
say("""
    **{{ tally }}** (@tbl-hypotheses). {% if study.params.plan %} @sec-plan has our plan, and what
    we knew beforehand. {% endif %} {% if UNDECIDED in kinds %} An undecided one may be true or
    false: its interval shows what the data still allow. {% endif %}
    {% for why, own in untested.groupby("note") if why %} We could not test
    {{ own.hypothesis | listing }}, because {{ why }}. {% endfor %}
    {% if not study.gate.passed %} The audit is inconclusive, and so are these. {% endif %}
    """)
finding("conclusion", "{tally} (@sec-hypotheses).", tally=tally)

# %%
caption = worded("""
    Each hypothesis, with its estimate and 95% interval, in {{ study.design.outcome.points }}.
    {% for row in rows.itertuples() if row.verdict != UNTESTED %}
    {% if row.null %} That of {{ row.hypothesis }} is a share, and is tested against
    {{ row.null | number(1) }}. {% elif row.expect == "unchanged" %} {{ row.hypothesis }} takes a
    test of equivalence, within {{ row.margin }}. {% endif %} {% endfor %}
    {% if (rows.family > 1).any() %} Where a test is one of a family, its *p* value has Holm's
    correction over that many tests. The others are uncorrected. {% else %} The *p* values are
    uncorrected. {% endif %}
    """)
show = {"Hypothesis": rows["hypothesis"] + ". " + rows["claim"]}
show["Estimate"] = [e.point for e in found.values()]
show["95% interval"] = [ex.interval(e.low, e.high, e.digits) for e in found.values()]
family = rows["family"].map(str).where(rows["family"] > 1)
show |= {"p": rows["p"].map(ex.p_value), "Family": family, "Verdict": "verdict"}
table("hypotheses", rows, caption, show=show)
