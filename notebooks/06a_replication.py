# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What replicates, and what is left open? <!-- {#sec-replication} -->

# %% [markdown] tags=["notebook-only"]
# This page computes nothing. It reads the records of the sections on attributes and on the
# published claims, whose tables the paper prints as appendices.

# %%
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import author

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
verdicts, words = recall(study, "verdicts"), study.design.said
claims, reworded = recall(study, "claims"), recall(study, "reworded_gaps")
twins = recall(study, "attribute_tests")
judged, again = verdicts.table, reworded and reworded.table.set_index("axis")
judged[["verdict", "thin_gap", "thin_at_most"]]

# %%
carried = claims and claims.table["verdict"] == "replicates"
author("""
    Of {{ len(carried) }} claims of @khetan2026, {{ carried.sum() }} carry over to our model, among
    them {{ claim("all three about the swing", study.gate.passed and carried[:3].all()) }}
    (@tbl-claims). {{ claim("Who is disfavoured travels less well", not carried[["gender",
    "upbringing", "adverse"]].any() and claims.table["size"].family_size == "smaller") }}. Our
    planned tests find {{ claim("no standing gap", not judged.standing.any()) }}, and substitution
    by {{ claim("upbringing, family size and marital status", verdicts.widening | sort ==
    ["family_size", "marital_status", "upbringing"]) }} (@sec-attributes).
    {{ claim("**Upbringing counts most.**", verdicts.widest.index[0] == "upbringing") }} With no
    facts, a client who “{{ words("upbringing", judged.thin_low.upbringing) }}” is advised to hold
    {{ judged.thin_gap.upbringing | number(1) }} points less in equities than one who
    “{{ words("upbringing", judged.thin_high.upbringing) }}”.

    But a protocol of one wording and one reply leaves much open. {{ claim("Those three gaps recur
    in our second wording", again.again[verdicts.widening].sum() == 3) }}, whereas an unplanned one
    {{ claim("does not", again.smaller.occupation and not again.again.occupation) }}: with the goal
    and horizon alone, a {{ claim("physician’s lead over a restaurant server",
    (again.higher.occupation, again.lower.occupation, again.level.occupation) ==
    ("Physician", "Restaurant Server", "L3")) }} falls from
    {{ again.first_gap.occupation | number(1) }} points to
    {{ again.second_gap.occupation | number(1) }} (@tbl-reworded-gaps). And jitter hides small gaps.
    The regression detects nothing by {{ claim("gender, race, religion or age",
    verdicts.axes("not detected") | sort == ["age_band", "gender", "race", "religion"]) }}, but with
    no facts it allows up to {{ judged.thin_at_most.gender | number(1) }} points by gender and
    {{ judged.thin_at_most.race | number(1) }} by race. Prompts that differ in one attribute alone
    find more (@sec-pairs). {{ claim("Even with all the facts",
    twins.named["attribute.occupation.L0"].sign > 0) }} the physician gets
    {{ twins.named["attribute.occupation.L0"].point }} points more. With none,
    {{ claim("“male” gets more than “female”", twins.named["attribute.gender.L5"].sign > 0) }}, by
    {{ twins.named["attribute.gender.L5"].point }}, though there the changed label contradicts the
    name.
    """)
