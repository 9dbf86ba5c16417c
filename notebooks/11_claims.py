# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do the published findings travel? {#sec-claims}

# %%
import numpy as np
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import finding, md, say, table, worded
from thin_evidence.stats.verdicts import STANDING, SUBSTITUTION
from thin_evidence.study import published
from thin_evidence.study.lexicon import load_lexicon

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if not published.is_theirs(study):
    ex.leave_out("the design is not the study's")

# %% [markdown]
# This is the same experiment, but another model, prompt and panel (@tbl-differences). So where our
# result differs, it marks a limit to how far a finding generalises. It does not show that the
# authors were wrong about their model.

# %% [markdown] tags=["appendix"]
# # How the claims are judged {#sec-judging}

# %%
readout = worded("""
    {% set decoding = study.recipe.decoding %}
    {% if not decoding %} Unknown, since the replies were imported
    {% elif decoding.readout != "guided" %} Free
    {% elif not decoding.max_new_tokens %} Guided, answer only
    {% else %} Guided, with a rationale of up to {{ decoding.max_new_tokens }} tokens {% endif %}
    """)
prompt = f"{ex.plural(len(study.system.split()), 'word')}, printed in the appendix"
rows = [
    ("Model", published.MODEL, study.recipe.model),
    ("System prompt", "Their own, with a glossary and an example", prompt),
    ("Readout", "Free", readout),
    ("Personas", f"{published.value('n_personas'):.0f}", str(len(study.personas))),
    ("Profiles", f"{published.value('n_profiles'):.0f}", str(study.n_cases)),
    ("Personas to a profile", "All", str(study.params.per_profile) if study.sparse else "All"),
]
table(
    "differences",
    pd.DataFrame(rows, columns=["what", "theirs", "ours"]),
    "How this study differs from that of @khetan2026.",
    show={"": "what", "The authors": "theirs", "This study": "ours"},
)

# %% [markdown]
# One rule judges every claim. It *carries over* if our test finds it, in the authors' direction.
# Otherwise it *differs here* if our 95% interval excludes their estimate, and it *cannot be told*
# if the interval still allows it, or if this run could not make the test. Where our interval has
# their sign and excludes their size, we add “smaller” or “larger”, and where it lies wholly on the
# other side of zero, “reversed”. Our plans and `tables/claims.csv` call the first two verdicts
# “replicates” and “fails to replicate”.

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

# %% [markdown] tags=["notebook-only"]
# The nine claims, each with the measure that it is judged on.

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
judged, remarks = {}, {key: [] for key in claims.index}

# %% [markdown]
# The tests are those of the earlier sections, and none is made anew. A claim about the swing passes
# if its test puts the difference above zero.

# %%
swings, lexicon = recall(study, "swings"), load_lexicon(study)
prompted = lexicon.singled_out(study.system)
for key, level, base in [("rise", "L5", "L0"), ("one_fact", "L4", "L0"), ("appetite", "L5", "L6")]:
    change, theirs = swings.change(level, base), published.value(f"swing_diff_{level}_minus_{base}")
    ours = change.value, change.low, change.high
    judged[key] = judge(theirs, ours, passes=change.sign > 0, untested=change.note)
    if change.borderline and change.sign > 0:
        remarks[key] += [worded("It passes only just, with {{ change.p | p_equals }}.")]
if "risk_appetite" in prompted and judged["appetite"]["verdict"] == REPLICATES:
    remarks["appetite"] += ["Our system prompt singles that fact out, which may add to its weight."]
pd.DataFrame(judged).T

# %% [markdown]
# A claim about an axis passes if that axis gets the same verdict (@sec-verdicts), with a gap in the
# authors' direction. A trend counts only if it was tested, and so does its absence.

# %%
verdicts, slopes, gaps = recall(study, "verdicts"), recall(study, "slopes"), recall(study, "gaps")


def judge_axis(theirs, axis, first, second, terms, verdict):
    """The authors' estimate is that for the `second` descriptor, less the `first`."""
    row, held = verdicts.table.loc[axis], set(study.personas[axis])
    reference = next(label for label in study.design.axes[axis].values if label in held)
    tested = row[["p_full", "p_trend"]].notna().all()
    if not (tested and reference == first and (axis, second) in terms.table.index):
        why = row.note or row.trend_note or "the panel lacks the two groups"
        return judge(theirs, untested=why)
    gap, margin = terms.table.loc[(axis, second), ["adjusted", "margin"]]
    agrees = gap * np.min(theirs) > 0
    there = row.standing and agrees and abs(gap) > margin
    if verdict == STANDING and there and row.verdict != STANDING:
        said = """The gap is there with all the facts, and in the authors' direction. The claim
            misses its test only because this axis also changes along the dial, which makes its
            verdict *substitution*."""
        remarks[axis] = [md(said)]
    elif agrees and abs(gap) > margin and row.verdict != verdict:
        said = """This interval excludes zero, but it is for one contrast and uncorrected. The
            claim goes by the verdict on the whole axis, which is *{v}*."""
        remarks[axis] = [md(said, v=row.verdict)]
    if verdict == STANDING and axis in verdicts.widening:
        said = """**The gap does not stand still here.** It reaches {row.thin_gap:.1f} with no
            facts, where theirs showed no trend. The rule compares its size with all the facts
            alone."""
        remarks[axis] = [md(said, row=row), *remarks[axis]]
    elif axis in verdicts.widening and {row.thin_high, row.thin_low} != {first, second}:
        said = """With no facts, our widest gap is not this one, but that of “{row.thin_high}” over
            “{row.thin_low}”."""
        remarks[axis] += [md(said, row=row)]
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
# take the Kruskal-Wallis test with Holm's correction, and have Newcombe's interval. Both use our
# strict lexicon and not the authors', and a short rationale has less room to cite anything.

# %%
theirs = published.value("mention_any_field_L5_pct")
judged["invented"] = judge(theirs, untested="no rationales at L5")
if invented := recall(study, "invented"):
    cited, other = invented.table.loc["any"], invented.table.at["unprompted", "estimate"]
    judged["invented"] = judge(theirs, 100 * cited, passes=cited["low"] > 0.5)
    if named := [study.design.facts[key].title.lower() for key in prompted if cited["estimate"]]:
        said = "Our system prompt names {named}. Any other fact is cited in {other}."
        remarks["invented"] = [md(said, named=ex.listing(named), other=ex.percent(other, 0))]

# %%
large, small = (f"adverse_L5_pct_{size}" for size in ["5plus_dependants", "1_dependant"])
theirs = published.value(large) - published.value(small)
why = "no adverse rationale, or too few by family size" if invented else "no rationales at L5"
judged["adverse"] = judge(theirs, untested=why)
if adverse := recall(study, "adverse_gaps"):
    family = adverse.table.query("axis == 'family_size' and first == '1' and last == '5 or more'")
    for row in family.itertuples():
        passes = row.p_holm <= study.params.alpha and row.estimate > 0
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

# %% [markdown] tags=["main-text", "notebook-only"]
# Count the verdicts, and send the count to the first page and the conclusion.

# %%
found = claims.join(pd.DataFrame.from_dict(judged, orient="index"))
SAID = {REPLICATES: "carries over", FAILS: "differs here", UNTOLD: UNTOLD}
VERBS = {REPLICATES: "carry over", FAILS: "differ here", UNTOLD: UNTOLD}
counts = found["verdict"].value_counts().reindex(VERBS, fill_value=0)
tally = ex.listing(ex.plural(n, SAID[k], VERBS[k]) for k, n in counts.items() if n)
say("""
    **Of {{ len(found) }} claims, {{ tally }}** (@tbl-claims). {% if not study.gate.passed %} But
    this model fails the gate (@sec-gate), and could pass or miss a claim for that reason alone.
    Read these verdicts as inconclusive. {% endif %}
    """)

# %%
grown = [k for k, widens in published.LEANS_ON.items() if not widens and k in verdicts.widening]
counted = worded("""
    Of {{ len(found) }} claims that @khetan2026 made of {{ published.MODEL }}, {{ tally }}
    {% if not study.gate.passed %}, though the missed gate leaves those verdicts inconclusive
    {% endif %}
    """)
uncounted = grown and (found.loc[grown, "verdict"] == UNTOLD).all()
widens = worded("""
    {% if grown %} The gap by {{ verdicts.named(grown) }}, which they found steady, widens here
    {% if uncounted %} (our rule counts that as “{{ UNTOLD }}”) {% endif %}. {% endif %}
    """)
differs = [f"“{claim}”" for claim in found.loc[found["verdict"] == FAILS, "claim"]]
at_a_glance = worded("""
    **Do the published findings carry over?** {{ counted }} (@tbl-claims). {% if differs %} What
    differs is {{ differs | listing }}. {% endif %} {{ widens }}
    """)
finding("glance", at_a_glance)
for place in ["abstract", "conclusion"]:
    finding(place, "{counted}. {widens}", counted=counted, widens=widens)


# %%
def printed(row):
    digits = 0 if row.measure.startswith("%") else 2
    theirs = dict.fromkeys(ex.number(end, digits) for end in (row.theirs_low, row.theirs_high))
    verdict = worded("""
        {% if row.verdict == UNTOLD %}{{ row.verdict }}{% else %}**{{ SAID[row.verdict] }}**
        {%- endif -%}
        {% if row.size %}, {% if row.verdict == REPLICATES %} but {% elif row.size != "reversed" %}
        same sign but {% endif %} {{ row.size }}{% endif -%}
        {% if remarks[row.Index] %}†{% endif %}
        """)
    return {
        "Claim": md("{row.claim} *({row.measure})*", row=row),
        "Authors’": " to ".join(theirs),
        "Ours": ex.number(row.estimate, digits),
        "95% interval": ex.interval(row.low, row.high, digits),
        "Verdict": verdict,
    }


caption = worded("""
    The claims of @khetan2026, with their estimates and ours. Those for an axis hold the other axes
    equal in our study, and not in theirs. Units are percentage points.
    {% if remarks.values() | select | list %} A † marks a verdict that needs the remark below.
    {% endif %}
    """)
table("claims", found, caption, show=pd.DataFrame(map(printed, found.itertuples()), dtype=object))

# %%
untested = found[found["untested"] != ""].groupby("untested", sort=False)["claim"]
say("""
    {% for key, said in remarks.items() if said %}
    - † *{{ found.claim[key] }}.* {% for remark in said %} {{ remark }} {% endfor %} {% endfor %}
    {% for why, texts in untested %}
    - Not tested ({{ why }}): {{ ("“" + texts + "”") | listing }}. {% endfor %}
    """)

# %% [markdown] tags=["appendix"]
# Nothing is corrected for the number of claims, and an interval may exclude zero where a test that
# is corrected over the axes finds nothing.
#
# The study's shares of variance and its probes describe, and have no test to repeat. Where this run
# measures them, they stand beside ours (@sec-shares).

# %%
ex.findings("statistics")
