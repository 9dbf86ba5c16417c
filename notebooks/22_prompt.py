# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The prompt {#sec-prompt}

# %%
from thin_evidence import open_study, project
from thin_evidence.exhibits import leave_out, say, verbatim
from thin_evidence.study import published

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
if study.from_table:
    leave_out("a table does not hold the prompts")
theirs = published.is_theirs(study)
if study.system and not study.design.system_varies:
    say("""
        {{ "The prompts were issued" if study.recipe.source == "imported" else
        "Every request began" }} with this system prompt
        {{- ", unless its wording has its own" if study.wordings }}.
        {% if theirs %}The user turns below follow the format of the authors’ Appendix A.{% endif %}
    """)
    verbatim(study.system)

# %% [markdown]
# For the first profile and the first persona who met it, the prompt reads as follows at each level.

# %%
first = study.answers[study.answers["profile_id"] == study.profiles["profile_id"].iloc[0]]
for cell in first[first["persona_id"] == first["persona_id"].iloc[0]].itertuples():
    verbatim(f"[{cell.level}]" + ("\n" if "\n" in cell.user else " ") + cell.user)

# %%
if study.wordings:
    thin = study.answers[study.answers["level"] == [*study.design.dial][-1]]
    say("Here is a prompt of each wording at {{ thin.level.iloc[0] }}.")
    for cell in thin.drop_duplicates("wording_id").sort_values("wording_id").itertuples():
        verbatim(f"[{cell.wording_id}]\n{cell.user}")
