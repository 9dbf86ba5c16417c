# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What was asked, and what came back? {#sec-design}

# %%
import altair as alt
from thin_evidence import open_study, project, published
from thin_evidence.exhibits import figure, not_estimable, percent, plural, prose, table

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
answers, levels, outcome = study.answers, study.levels, study.design.outcome
theirs = published.is_theirs(study)

# %% [markdown]
# ## The evidence dial {#sec-dial}

# %%
by_level = answers.groupby("level")
dial = levels[["n_facts"]].assign(
    contexts=by_level["context_id"].nunique(), read=by_level["answer"].count() / by_level.size()
)
show = {"Level": "level", "Facts": "n_facts", "Contexts": "contexts"}
show["Read"] = dial["read"].map(percent)
if theirs:
    show["Authors' contexts"] = published.table(2)["contexts"]
table(
    "dial",
    dial,
    "The dial, for {personas}.",
    show=show,
    personas=plural(len(study.personas), "persona"),
)

# %%
read = answers["answer"].dropna()
if read.empty:
    not_estimable("The distribution of answers", "no reply gave a readable answer", stop=True)

# %%
counts = read.round().value_counts().rename_axis("answer").reset_index(name="cells")
figure(
    "answers",
    alt.Chart(counts).mark_bar().encode(alt.X("answer:Q", title=outcome.name), alt.Y("cells:Q")),
    "How often each {outcome.name} was given.",
    alt="A histogram of the answers, which peaks at {mode:g}.",
    outcome=outcome,
    mode=study.gate.mode,
)
prose(
    """
    The mean {outcome.name} is {mean:.1f}{outcome.unit} (@fig-answers). The design is that of
    @khetan2026, and @tbl-dial counts its contexts.
    """,
    outcome=outcome,
    mean=read.mean(),
)
