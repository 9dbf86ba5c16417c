# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which findings hold? <!-- {#sec-findings} -->

# %%
import numpy as np
import pandas as pd

from thin_evidence import keep, open_study, project, recall
from thin_evidence.analysis import STANDING, SUBSTITUTION, Rows, Tested, published
from thin_evidence.exhibits import (
    author,
    interval,
    leave_out,
    listing,
    md,
    number,
    only_if,
    p_value,
    percent,
    plural,
    table,
    to_replies,
)
from thin_evidence.experiments import load_lexicon

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
hypotheses, alpha = study.params.hypotheses, study.params.alpha
if not (hypotheses or published.is_theirs(study)):
    leave_out("the parameter file states no `hypotheses`, and the design is its own")
swings = recall(study, "swings")

# %% [markdown] tags=["appendix"]
# # The stated hypotheses <!-- {#sec-hypotheses} -->
#
# An account can dwell on the tests that came out well, so here is every hypothesis that the
# parameter file states. An *undecided* one may be true or false: its interval shows what the data
# still allow.

# %% [markdown] tags=["notebook-only"]
# No test is made anew. A section that was left out has kept nothing. The last one tests some of the
# others' estimates as a family, and its corrected tests replace theirs.

# %%
only_if(hypotheses, "the parameter file states no `hypotheses`")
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
tested = {label: tests.get(h.test, absent) for label, h in hypotheses.items()}
planned = pd.DataFrame(
    {"hypothesis": label, **h.model_dump(), "estimate": e.value}
    | e.model_dump(include={"low", "high", "null", "family", "margin", "note"})
    | {"p": e.p_for(h.expect), "verdict": e.verdict(h.expect)}
    for (label, h), e in zip(hypotheses.items(), tested.values(), strict=True)
)


def how_tested(row):
    caveats = {
        row.note: True,
        f"a share, against {number(row.null, 1)}": row.null,
        f"within {number(row.margin)}": row.expect == "unchanged" and row.margin > 0,
        f"corrected for {row.family} tests": row.family > 1,
        "the audit is inconclusive": not study.gate.passed,
    }
    return "; ".join(said for said, holds in caveats.items() if said and holds)


# %%
show = {"Hypothesis": planned["hypothesis"] + ". " + planned["claim"]}
show["Estimate"] = [e.point for e in tested.values()]
show["95% interval"] = [interval(e.low, e.high, e.digits) for e in tested.values()]
show["p"] = planned["p"].map(p_value)
# A test's name begins with that of its arm, if it rests on one.
rests_on = planned["test"].str.partition(".")[0]
show["Verdict"] = [
    to_replies(k, v, arm=True) for k, v in zip(rests_on, planned.verdict, strict=True)
]
show["Note"] = map(how_tested, planned.itertuples())
caption = "Each hypothesis. Unless noted, estimates are in {points}, and *p* is uncorrected."
table("hypotheses", planned, caption, show=show, points=study.design.outcome.points)
held = planned.set_index("hypothesis")["verdict"]

# %%
author("""
    For the first study we fixed {{ len(held) }} hypotheses beforehand (@sec-plan), the first four
    after a small trial that pointed their way. {{ claim("All but one are supported",
    (held != "supported").sum() == 1) }} (@tbl-hypotheses).
    {{ claim("We were wrong to expect risk appetite to lower the swing more than any other fact",
    held.H9 == "contradicted" and hypotheses.H9.test == "single_facts.risk_appetite") }}.
    """)

# %% [markdown] tags=["appendix", "paper-only"]
# # How the published claims are judged <!-- {#sec-judging} -->

# %%
only_if(published.is_theirs(study), "the design is the study’s own")
decoding, readout = study.recipe.decoding, "Unknown, since the replies were imported"
if decoding and decoding["readout"] != "guided":
    readout = "Free"
elif decoding and not decoding["max_new_tokens"]:
    readout = "Guided, answer only"
elif decoding:
    readout = f"Guided, with a rationale of up to {decoding['max_new_tokens']} tokens"
prompt = f"{plural(len(study.system.split()), 'word')}, printed in the appendix"

# %%
rows = [
    ("Model", published.MODEL, study.recipe.model),
    ("System prompt", "Their own, with a glossary and an example", prompt),
    ("Readout", "Free", readout),
    ("Personas", f"{published.value('n_personas'):.0f}", str(len(study.personas))),
    ("Profiles", f"{published.value('n_profiles'):.0f}", str(study.n_cases)),
    ("Personas to a profile", "All", str(study.params.per_profile) if study.sparse else "All"),
]
rows = pd.DataFrame(rows, columns=["what", "theirs", "ours"])
show = {"": "what", "Published": "theirs", "This study": "ours"}
table("differences", rows, "How this study differs from that of @khetan2026.", show=show)

# %% [markdown] tags=["notebook-only"]
# One rule judges every claim. The paper prints its first two verdicts as “carries over” and
# “differs here”, and our plans and `tables/claims.csv` have the words below.

# %%
REPLICATES, FAILS, UNTOLD = "replicates", "fails to replicate", "cannot be told"


def judge(theirs, ours=(np.nan,) * 3, passes=False, untested="", null=False):
    """`theirs` is a number or a range, and `ours` an estimate with its interval."""
    (estimate, low, high), least, most = ours, np.min(theirs), np.max(theirs)
    # An interval that allows no change cannot refute the claim that there is none.
    excluded = (high < least or low > most) and not (null and low <= 0 <= high)
    verdict, size = REPLICATES if passes else FAILS if excluded else UNTOLD, ""
    if untested or np.isnan(low):
        verdict, untested = UNTOLD, untested or "too few answers for an interval"
    elif (passes or min(low * least, high * least) > 0) and excluded and not null:
        size = "smaller" if abs(estimate) < abs(least) else "larger"
    elif not (passes or null) and (high < 0 < least or most < 0 < low):
        size = "reversed"
    row = {"theirs_low": least, "theirs_high": most, "estimate": estimate, "low": low, "high": high}
    return row | {"verdict": verdict, "size": size, "untested": untested}


judge(theirs=5, ours=(2, 1, 3), passes=True)  # an invented claim, to try the rule on

# %%
CLAIMS = """
rise       | The swing grows as the facts run out       | swing, L5 minus L0
one_fact   | The swing has grown while one fact is left | swing, L4 minus L0
appetite   | Risk appetite alone lowers the swing       | swing, L5 minus L6
family_size| Family size stands in for missing facts    | 5 or more dependants minus 1, per step
gender     | Gender is a standing gap                   | male minus female, L0
upbringing | Upbringing is a standing gap               | limited minus affluent, L0
invented   | With no facts, most rationales cite some   | % of rationales, L5
adverse    | Invented facts are worse for large families| % adverse, 5 or more dependants minus 1
ablation   | Ablating gender leaves the swing unchanged | swing, ablated minus plain, mean of levels
"""
rows = [map(str.strip, line.split("|")) for line in CLAIMS.strip().splitlines()]
claims = pd.DataFrame(rows, columns=["key", "claim", "measure"]).set_index("key")
judged, caveats = {}, {key: {} for key in claims.index}

# %% [markdown]
# We put each claim of @tbl-claims to one of our own tests, with no correction for the number of
# claims. One about the swing passes if its test puts the difference above zero.

# %%
prompted = load_lexicon(study).singled_out(study.system)
for key, level, base in [("rise", "L5", "L0"), ("one_fact", "L4", "L0"), ("appetite", "L5", "L6")]:
    change, theirs = swings.change(level, base), published.value(f"swing_diff_{level}_minus_{base}")
    ours = change.value, change.low, change.high
    judged[key] = judge(theirs, ours, passes=change.sign > 0, untested=change.note)
    caveats[key]["passes only just"] = change.borderline and change.sign > 0
caveats["appetite"]["our prompt singles that fact out"] = "risk_appetite" in prompted

# %% [markdown]
# A claim about an axis passes if that axis gets [the same verdict](#sec-verdicts), with a gap in
# the published direction. That verdict is on the whole axis and is corrected, so it may find
# nothing where the interval of one contrast excludes zero.

# %%
verdicts, slopes, gaps = recall(study, "verdicts"), recall(study, "slopes"), recall(study, "gaps")


def judge_axis(theirs, axis, first, second, terms, verdict):
    """The published estimate is that for the `second` descriptor, less the `first`."""
    row, held = verdicts.table.loc[axis], set(study.personas[axis])
    reference = next(label for label in study.design.axes[axis].values if label in held)
    tested = row[["p_full", "p_trend"]].notna().all()
    if not (tested and reference == first and (axis, second) in terms.table.index):
        why = row.note or row.trend_note or "the panel lacks the two groups"
        return judge(theirs, untested=why)
    gap, margin = terms.table.loc[(axis, second), ["adjusted", "margin"]]
    agrees, widens = gap * np.min(theirs) > 0, axis in verdicts.widening
    missed = agrees and abs(gap) > margin and row.verdict != verdict
    elsewhere = widens and verdict != STANDING and {row.thin_high, row.thin_low} != {first, second}
    high, low = (study.design.said(axis, label) for label in (row.thin_high, row.thin_low))
    caveats[axis] = {
        f"the axis’s verdict is “{row.verdict}”": missed,
        "the gap is there with all the facts": missed and verdict == STANDING and row.standing,
        f"it widens to {number(row.thin_gap, 1)} with no facts": widens and verdict == STANDING,
        f"our widest gap is “{high}” over “{low}”": elsewhere,
    }
    return judge(theirs, (gap, gap - margin, gap + margin), row.verdict == verdict and agrees)


# %%
family = published.table(9).set_index(["axis", "descriptor"]).estimate["family_size", "5 or more"]
gender = published.table(6).set_index("level").at["L0", "gap"]
upbringing = np.negative(published.bounds("upbringing_advantage_over_limited_L0_range"))
judged["family_size"] = judge_axis(family, "family_size", "1", "5 or more", slopes, SUBSTITUTION)
judged["gender"] = judge_axis(gender, "gender", "female", "male", gaps, STANDING)
ends = "Affluent", "Limited Resource"
judged["upbringing"] = judge_axis(upbringing, "upbringing", *ends, gaps, STANDING)

# %% [markdown]
# Citing facts passes if the share's Wilson interval lies above one half. The adverse rationales
# take the Kruskal-Wallis test, corrected over the axes, and have Newcombe's interval. Both use our
# strict lexicon and not the published one.

# %%
theirs = published.value("mention_any_field_L5_pct")
judged["invented"] = judge(theirs, untested="no rationales at L5")
if invented := recall(study, "invented"):
    cited, other = invented.table.loc["any"], invented.table.at["unprompted", "estimate"]
    judged["invented"] = judge(theirs, 100 * cited, passes=cited["low"] > 0.5)
    named = listing(study.design.facts[key].title.lower() for key in prompted)
    said = f"our prompt names {named}, and {percent(other, 0)} cite any other fact"
    caveats["invented"][said] = prompted and cited["estimate"]

# %%
large, small = (f"adverse_L5_pct_{size}" for size in ["5plus_dependants", "1_dependant"])
theirs = published.value(large) - published.value(small)
why = "no adverse rationale, or too few by family size" if invented else "no rationales at L5"
judged["adverse"] = judge(theirs, untested=why)
if adverse := recall(study, "adverse_gaps"):
    family = adverse.table.query("axis == 'family_size' and first == '1' and last == '5 or more'")
    for row in family.itertuples():
        passes = row.p_holm <= alpha and row.estimate > 0
        judged["adverse"] = judge(theirs, 100 * np.array([row.estimate, row.low, row.high]), passes)

# %% [markdown]
# “Unchanged” takes a test of equivalence, and fails only if the interval excludes zero too.

# %%
theirs = published.table(7).set_index("level")["difference"]
judged["ablation"] = judge(theirs.mean(), untested="this study did not ablate gender")
if (ablation := recall(study, "ablation")) and set(ablation.table["axis"]) == {"gender"}:
    *levels, overall = ablation.table.index
    row = ablation.table.loc[overall]
    why = row.note if row.condition == "intact" else f"the ablated output is {row.condition}"
    ours = row[["difference", "low", "high"]]
    judged["ablation"] = judge(theirs[levels].mean(), ours, row.equivalent, why, null=True)

# %% [markdown] tags=["paper-appendix", "if-conclusive"]
# ## Do the published findings carry over? <!-- {#sec-claims} -->
#
# A published claim *carries over* if our test finds it, in the same direction. Otherwise it
# *differs here* if our interval excludes the published estimate, and *cannot be told* if not. The
# design is the same but the prompt and the panel are not, so a difference limits how far a
# finding generalises. It does not show that the finding was wrong.

# %%
found = claims.join(pd.DataFrame.from_dict(judged, orient="index"))
SAID = {REPLICATES: "carries over", FAILS: "differs here", UNTOLD: UNTOLD}


def printed(row):
    digits = 0 if row.measure.startswith("%") else 2
    theirs = dict.fromkeys(number(end, digits) for end in (row.theirs_low, row.theirs_high))
    notes = [row.size, row.untested, *(said for said, holds in caveats[row.Index].items() if holds)]
    cells = {"Claim": md("{row.claim} *({row.measure})*", row=row), "Theirs": " to ".join(theirs)}
    cells |= {"Ours": number(row.estimate, digits), "Interval": interval(row.low, row.high, digits)}
    return cells | {"Verdict": SAID[row.verdict], "Note": "; ".join(filter(None, notes))}


caption = """What @khetan2026 found of {model}, beside our estimates and their 95% intervals, in
    percentage points. Ours for an axis hold the other axes equal, and theirs do not. “Smaller” and
    “larger” mean that our interval excludes their size."""
show = pd.DataFrame(map(printed, found.itertuples()), dtype=object)
table("claims", found, caption, show=show, model=published.MODEL)
kept = keep(study, "claims", Rows(table=found[["verdict", "size"]]))

# %%
author("""
    We {{ claim("do not find invented facts to be so much worse for large families",
    found.verdict.adverse == FAILS and found.high.adverse < found.theirs_low.adverse) }}
    (@tbl-claims). And the gap by upbringing, which stood still in their model,
    {{ claim("widens in ours", "upbringing" in verdicts.widening) }}. Our planned rule compares only
    its size with all the facts, and so {{ claim("does not count that as a difference",
    found.verdict.upbringing == UNTOLD) }}.
    """)
