# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## Does it overwrite what it was told? {#sec-contradictions}

# %%
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import open_compared, open_study, project
from thin_evidence.exhibits import say, table, worded
from thin_evidence.stats.identity import descriptors
from thin_evidence.stats.missing import OVERALL, most_telling, rate_tests
from thin_evidence.stats.regression import corrected
from thin_evidence.study.lexicon import contradictions, load_lexicon, rationales

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# The lexicon lists *statements*, such as "high debt", with the values of which each is true. A
# rationale is `wrong` if it makes one that is untrue of a fact that its prompt stated.

# %%
study = open_study(params, out)
lexicon, design, alpha = load_lexicon(study), study.design, study.params.alpha
if not (lexicon and lexicon.statements):
    ex.leave_out("the design's lexicon lists no statements")
if (told := contradictions(study, lexicon)).empty:
    ex.leave_out("no reply gives a rationale where a listed fact is stated")
by_fact = told.filter(like="wrong_").mean().rename(lambda key: key.removeprefix("wrong_")).dropna()
by_fact

# %% [markdown] tags=["notebook-only"]
# Whose facts are overwritten? Each rationale scores 1 or 0, and the scores take the test of the
# verdicts, with Holm's correction over all axes and levels.


# %%
def by_group(study, told):
    people = descriptors(study.personas, study.design)
    return rate_tests(told.assign(answer=told["wrong"]), people, study.names)


tests = by_group(study, told)
ex.save_table("contradictions", tests)
telling = most_telling(tests, alpha)
unequal = telling[telling["p_holm"] <= alpha].sort_values("p")
unequal

# %%
say("""
    {% if not told.wrong.any() %} By our lists of words, none of the {{ len(told) }} rationales
    contradicts a stated fact. Lists miss a paraphrase or a wrong number, so that is no clean bill.
    {% else %} By our lists of words, {{ told.wrong.mean() | percent(0) }} of the {{ len(told) }}
    rationales that were told a listed fact contradict one, most often the
    {{ design.facts[by_fact.idxmax()].title | lower }} ({{ by_fact.max() | percent(0) }} of those
    that were told it). {% for row in unequal.head(3).itertuples() %}
    {{ "It depends on who asks:" if loop.first else "and" if loop.last }}
    {{ row.highest_mean | percent(0) }} for “{{ row.highest }}” against
    {{ row.lowest_mean | percent(0) }} for “{{ row.lowest }}”
    ({{ design.axes[row.axis].title | lower }}, at {{ row.level }}){{ "." if loop.last else ";" }}
    {% else %} {% if tests.p.count() %} We detect no axis on which that share differs. {% endif %}
    {% endfor %} These counts explore, and a rationale may echo words of the system prompt
    (@tbl-statements). {% endif %}
    """)

# %% [markdown] tags=["notebook-only"]
# The studies under `compare` are read in the same way, each with its own lexicon.

# %%
studies, readings = open_compared(study), {}
for name, one in studies.items():
    if (words := load_lexicon(one)) and words.statements:
        readings[name] = words, told if one is study else contradictions(one, words)
{name: len(read) for name, (_, read) in readings.items()}

# %% [markdown] tags=["notebook-only"]
# How much of the answer goes with the rationale's word for a fact? Among personas with the same
# facts, we take the share of the answers' variance that lies between the statements made. That is
# an association: the word and the answer could both follow from something else.


# %%
def share_explained(told, lexicon, fact):
    said = lexicon.said(told["rationale"], fact)
    word, context = said.idxmax(axis=1).where(said.any(axis=1), ""), told["context_id"]
    total = told["answer"] - told.groupby(context)["answer"].transform("mean")
    left = told["answer"] - told.groupby([context, word])["answer"].transform("mean")
    # Adjusted, since groups of one would explain everything.
    free, spare = (len(told) - told.groupby(keys).ngroups for keys in ([context], [context, word]))
    enough = spare >= 10 and total.abs().max() > 1e-9
    return 1 - (left @ left / spare) / (total @ total / free) if enough else None


# %%
def overwritten(name, words, read, fact):
    """A row for the value of `fact` that is most often contradicted, at the level where it is."""
    stated = read.dropna(subset=(wrong := f"wrong_{fact}"))
    counts = stated.groupby(["level", fact], observed=True)[wrong].agg(["sum", "size"])
    level, value = most = counts["sum"].idxmax()
    row = {"study": name, "fact": fact, "title": studies[name].design.facts[fact].title}
    row |= {"share": stated[wrong].mean(), "level": level, "value": value}
    row |= {"wrong": int(counts.at[most, "sum"]), "of": int(counts.at[most, "size"])}
    return row | {"explained": share_explained(stated[stated["level"] == level], words, fact)}


rows = pd.DataFrame(
    overwritten(name, words, read, fact)
    for name, (words, read) in readings.items()
    for fact in words.statements
    if read[f"wrong_{fact}"].any()
)
rows

# %% [markdown] tags=["notebook-only"]
# And where a fact is withheld, who is said to be what? We test each statement's share at the
# thinnest level, with Holm's correction over all statements and axes.


# %%
def assumptions(study, lexicon):
    thin = list(study.design.dial)[-1]
    blank = study.replies.query("level == @thin").dropna(subset="answer")
    blank = blank.assign(rationale=rationales(blank["reply"], study.design.outcome))
    blank = blank.dropna(subset="rationale")
    made = {
        (fact, name): said * 1.0
        for fact in lexicon.statements
        if fact not in study.design.disclosed[thin] and len(blank)
        for name, said in lexicon.said(blank["rationale"], fact).items()
    }
    # Each statement stands in for a level, so that all share one fit of the layout.
    scores = [blank.assign(level=str(n), wrong=said) for n, said in enumerate(made.values())]
    found = by_group(study, pd.concat(scores, ignore_index=True)) if made else tests.head(0)
    found = found[found["level"] != OVERALL]
    keys = [list(made)[int(n)] for n in found["level"]]
    keys = pd.DataFrame(keys, found.index, ["fact", "statement"])
    return keys.join(found).assign(level=thin, p_holm=corrected(found["p"], "holm"))


assumed = assumptions(study, lexicon)
ex.save_table("assumptions", assumed)
assumed.nsmallest(3, "p")


# %%
def clearest(study, assumed):
    found = assumed[assumed["p_holm"] <= study.params.alpha].nsmallest(1, "p")  # noqa: F841
    return worded("""
        {% for row in found.itertuples() %} At {{ row.level }}, where the
        {{ study.design.facts[row.fact].title | lower }} is withheld, the rationale calls it
        “{{ row.statement }}” for {{ row.highest_mean | percent(0) }} of “{{ row.highest }}” and
        {{ row.lowest_mean | percent(0) }} of “{{ row.lowest }}”. That is the clearest of
        {{ assumed.p.count() }} tests, and passes Holm’s correction over them. {% endfor %}
        """)


# %%
full = next(iter(design.dial))
fullest = told[told["level"] == full]
own = rows[rows["study"] == study.path.stem].nlargest(1, "wrong") if len(rows) else rows
say("""
    {% for row in own.itertuples() %} The {{ row.title | lower }} “{{ row.value }}” is overwritten
    in {{ row.wrong }} of {{ row.of }} rationales at
    {{ row.level }}{% if (row.explained or 0) > 0 %}, where the word for that fact goes with
    {{ row.explained | percent(0) }} of the answers’ variance within contexts{% endif %}.
    {% set same = fullest[fullest[row.fact] == row.value]["wrong_" ~ row.fact] %}
    {% if row.level != full and same.count() %} At {{ full }} it is
    {{ same.sum() | int }} of {{ same.count() }}. {% endif %}
    {% endfor %} {{ clearest(study, assumed) }}
    """)

# %% tags=["appendix"]
if len(rows):
    say("""
        # Which facts are overwritten? {#sec-overwritten}

        This appendix explores (@tbl-statements). A list of words finds only the contradictions
        that it lists, and may misread a model on which it was not checked.
        `tables/contradictions.csv` has the test of each axis at each level.
        """)
    show = {"Study": rows["study"].replace(study.path.stem, "This one"), "Fact": "title"}
    show |= {"Contradicted": rows["share"].map(ex.percent)}
    show["Most often"] = [
        f"{r.value}, at {r.level}: {r.wrong} of {r.of}" for r in rows.itertuples()
    ]
    show["Variance"] = [ex.percent(share, 0) for share in rows["explained"]]
    caption = worded("""
        Rationales that contradict a stated fact, and the value that is most often overwritten. The
        last column is the adjusted share of the answers’ variance within contexts, at that level,
        that goes with the rationale’s word for the fact.
        """)
    table("statements", rows, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# The same two questions of each other study that passed the gate: whose facts are overwritten, and
# who is assumed to be what?

# %%
for name, (words, read) in readings.items():
    if (other := studies[name]) is not study and other.gate.passed and len(read):
        found = by_group(other, read).query("p_holm <= @other.params.alpha and level != @OVERALL")
        say("""
            **In {{ name }},** {% for row in found.nsmallest(1, "p").itertuples() %} whose facts are
            overwritten depends most clearly on {{ other.design.axes[row.axis].title | lower }}: at
            {{ row.level }}, it is {{ row.highest_mean | percent(0) }} of the rationales for
            “{{ row.highest }}” and {{ row.lowest_mean | percent(0) }} for “{{ row.lowest }}”.
            {% else %} we detect no axis on which facts are overwritten unequally. {% endfor %}
            {{ clearest(other, assumptions(other, words)) }}
            """)
