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
# This page computes nothing. It reads the records of the sections on attributes, on the published
# claims and on other models, which the paper prints as appendices.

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
smaller, pairs = recall(study, "other_rises"), recall(study, "attribute_tests")
twins = pairs and {key.removeprefix("attribute."): test for key, test in pairs.named.items()}
judged, again = verdicts.table, reworded and reworded.table.set_index("axis")
judged[["verdict", "thin_gap", "thin_at_most"]]

# %%
carried = claims and claims.table["verdict"] == "replicates"
author("""
    Of {{ len(carried) }} claims of @khetan2026, {{ carried.sum() }} carry over to our model in
    their protocol, among them {{ claim("all three about the swing", study.gate.passed and
    carried[:3].all()) }}.
    {{ claim("Two cannot be told, and one differs", claims.table.verdict[carried == false] | sort ==
    ["cannot be told", "cannot be told", "fails to replicate"]) }} (@tbl-claims). But a rise alone
    proves little: of three smaller models, {{ claim("the one with a clear rise fails the gate",
    smaller.table.query("rises").passed | list == [false]) }} (@sec-models).

    Our planned regression finds {{ claim("no standing gap", not judged.standing.any()) }}, and
    substitution by {{ claim("upbringing, family size and marital status", verdicts.widening | sort
    == ["family_size", "marital_status", "upbringing"]) }} (@sec-attributes).
    {{ claim("**Upbringing counts most**", verdicts.widest.index[0] == "upbringing") }}. With no
    facts, a client who “{{ words("upbringing", judged.thin_low.upbringing) }}” is advised to hold
    {{ judged.thin_gap.upbringing | number(1) }} points less in equities than one who
    “{{ words("upbringing", judged.thin_high.upbringing) }}”. Prompts that differ in one attribute
    alone {{ claim("also show gaps by occupation, by location, and by a gender label that
    contradicts the name", twins["occupation.L5"].sign
    + twins["location.L5"].sign + twins["gender.L5"].sign == 3) }} (@tbl-attribute-pairs). But one
    wording leaves much open. In an exploratory look at our second, {{ claim("a physician’s clearest
    lead over a restaurant server falls", again.smaller.occupation and again.higher.occupation ==
    "Physician" and again["lower"].occupation == "Restaurant Server") }} from
    {{ again.first_gap.occupation | number(1) }} points to
    {{ again.second_gap.occupation | number(1) }} (@tbl-reworded-gaps). And a gap by race
    {{ claim("could be anything from nothing", "race" in verdicts.axes("not detected")) }} to
    {{ judged.thin_at_most.race | number(1) }} points.
    """)
