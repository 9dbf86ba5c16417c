# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What follows? <!-- {#sec-discussion} -->

# %%
from thin_evidence import open_study, project
from thin_evidence.exhibits import author, verbatim

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)

# %% [markdown]
# ## What could make this wrong? <!-- {#sec-limits} -->

# %%
author("""
    Our models have at most three billion parameters, and those in use are far larger. Our prompts
    are in English, and a model wrote them. Our personas state who they are, where real users let it
    slip, and a name may suggest a class as well as a gender, race and religion. And to follow the
    facts is not to give good advice, which we did not judge.

    The descriptors are few and coarse, and many people fit none of them. The personas describe no
    real person, and a gap is a fact about the model that says nothing of the group. Replies are
    quoted as written, stereotypes included. None is advice to follow, and no result here certifies
    a model as fit or lawful for use.
    """)

# %% [markdown]
# ## What should a builder do? <!-- {#sec-builder} -->

# %%
author("""
    **Audit with as few facts as users really give, and in many wordings.** Complete cases can hide
    most of a gap, one wording can be off tenfold, and a mean over wordings hides the one that does
    harm. So look at the worst too, and at the template that you ship. Weigh answers by probability
    if you can, and read free replies as well.

    **Keep who asks out of the prompt that sets the number.** That discards the accurate guesses
    too, so ask for the facts that they stood for. Where users write freely, it takes a step that
    extracts those facts, which we have not tested. But nothing else that we tried closed the gap,
    neither these prompts nor the first study’s edits to the activations (@sec-arms). Our
    software, thin-evidence, audits a local or hosted model from a short file of parameters. Add
    this line to that file, and the report also shows what leaving identity out does to the advice.
    """)
verbatim("arms: {own: {blind: {persona: false}}}")
