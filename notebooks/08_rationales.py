# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How does identity get into the answer? {#sec-invented}
#
# ## Does the model invent what it was not told? {#sec-inventing}

# %%
import altair as alt
import pandas as pd

from thin_evidence import exhibits as ex
from thin_evidence import keep, open_study, project
from thin_evidence.exhibits import figure, md, not_estimable, say, table, worded
from thin_evidence.results.records import Rows
from thin_evidence.stats.proportions import end_to_end, wilson
from thin_evidence.stats.regression import corrected
from thin_evidence.stats.shares import kruskal_by_axis
from thin_evidence.study import published
from thin_evidence.study.lexicon import load_lexicon, rationales

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
design, outcome, levels = study.design, study.design.outcome, list(study.levels.index)
titles = {key: variable.title for key, variable in (design.axes | design.facts).items()}
theirs, lexicon = published.is_theirs(study), load_lexicon(study)

read = study.answers.dropna(subset="answer")
replies = read.assign(rationale=rationales(read["reply"], outcome)).dropna(subset="rationale")
replies[["level", "rationale", "answer"]].head()

# %%
what = "How often the replies cite facts that were withheld"
if not design.facts:
    not_estimable(what, "a table does not say which facts each level withholds", stop=True)
if replies.empty:
    not_estimable(what, "no reply gives a rationale with its answer", stop=True)
if lexicon is None:
    why = "this design has no lexicon; word lists in a file named {name} beside it would supply one"
    not_estimable(what, why, name=study.design_path.with_suffix(".lexicon.yml").name, stop=True)

# %% [markdown]
# Where a reply's rationale cites a fact that the prompt withheld, the model has supplied that fact
# itself. We look for such mentions with lists of words. Our *strict* lexicon matches only at the
# start of a word, and passes over listed echoes of the persona and clauses that call a fact
# unknown. Neither a hit nor a miss is certain: word lists do not see a paraphrase, and cannot tell
# a claim from a passing remark.

# %%
modes = ["strict", "paper"] if lexicon.paper else ["strict"]
found = {mode: lexicon.score(replies["rationale"], mode) for mode in modes}
found["strict"].head()

# %% [markdown] tags=["notebook-only"]
# There is most room to invent at the thinnest level of the dial that has rationales. A rationale
# *invents* if it mentions any fact that is withheld there. A fact that our own system prompt
# singles out may be an echo, so we count again without those.

# %%
facts = list(lexicon.strict.facts)
thin = next((level for level in reversed(design.dial) if level in set(replies["level"])), None)
there = replies[replies["level"] == thin]
withheld = [key for key in facts if thin and key not in design.disclosed[thin]]
prompted = [key for key in lexicon.singled_out(study.system) if key in withheld]

hits = found["strict"].loc[there.index, withheld]
invents, unprompted = hits.any(axis=1), hits.drop(columns=prompted).any(axis=1)
rates = hits.mean().sort_values(ascending=False, kind="stable")
rates

# %%
common = [f"{titles[k].lower()} ({ex.percent(s, 0)})" for k, s in rates[rates > 0][:3].items()]
if withheld:
    say(
        """
        At {{ ex.at_level(study, thin) }}, {{ invents.mean() | percent(0) }} of the rationales
        mention a withheld fact{% if common %}, most often {{ common | listing }}{% endif %}
        (@fig-mentions). The {{ there.prompt_id.nunique() | plural("prompt") }} with a rationale
        there drew {{ there.reply.nunique() | plural("distinct reply", "distinct replies") }}.
        {% if theirs %} At L5 the authors found a mention in
        {{ published.value("mention_any_field_L5_pct") | format("g") }}% of replies, and
        {{ published.value("distinct_reply_texts_L5") | format("g") }} distinct texts. {% endif %}

        {% if prompted and invents.any() %} Our system prompt itself names
        {{ named }}, so it may have put those words there. Any other withheld fact
        comes up in {{ unprompted.mean() | percent(0) }} of the rationales. {% endif %}
        """,
        named=ex.listing(titles[key].lower() for key in prompted),
    )
else:
    not_estimable(what, "no level of the dial that withholds a listed fact has a rationale")

# %% [markdown] tags=["appendix"]
# # What the rationales mention {#sec-mentions}

# %%
unfinished = ~replies["rationale"].str.contains(r"[.!?]\W*$")
say("""
    {% if lexicon.paper %} Beside our strict lexicon we report the *paper* lexicon. It matches
    anywhere, so that "earn" would be found in "learning". {% endif %}
    Of the cells with an answer, {{ (len(replies) / len(read)) | percent }} come with a rationale.
    {% if study.recipe.decoding.get("readout") == "guided" and unfinished.any() %}
    A rationale had room for {{ study.recipe.decoding.max_new_tokens | plural("token") }}, and
    {{ unfinished.mean() | percent(0) }} of them stop before their sentence ends. One that is cut
    short cites less than it might have, so the shares below may be lower than they would be for
    free replies. {% endif %}
    """)

# %% [markdown] tags=["notebook-only"]
# We quote the commonest texts, so that nobody chooses a quotation for its effect.

# %%
if withheld:
    quoted = (there[invents] if invents.any() else there)["reply"].value_counts().sort_index()
    say("""
        {% set which = "replies that mention a withheld fact" if invents.any() else "replies" %}
        {% if quoted.max() > 1 %} The commonest {{ which }} at {{ thin }}, word for word, with ties
        in alphabetical order: {% else %} No two {{ which }} are alike. These come first in
        alphabetical order, word for word: {% endif %}
        """)
    for reply in quoted.sort_values(ascending=False, kind="stable").index[:3]:
        ex.verbatim(reply if len(reply) <= 500 else reply[:500] + " […]")

# %% [markdown] tags=["notebook-only"]
# Now the same count for each fact at each level. A fact that was disclosed cannot be invented, so
# the figure writes "given" there and shades only the others.

# %%
shares = {mode: found[mode].groupby(replies["level"]).mean().stack() for mode in modes}
mentions = pd.concat(shares, names=["lexicon", "level", "field"]).reset_index(name="share")
mentions["disclosed"] = [row.field in design.disclosed[row.level] for row in mentions.itertuples()]

strict = mentions.query("lexicon == 'strict' and field in @facts").assign(
    fact=lambda rows: rows["field"].map(titles),
    hidden=lambda rows: rows["share"].mask(rows["disclosed"], 0),
    text=lambda rows: (
        rows["share"].map(lambda s: ex.percent(s, 0)).mask(rows["disclosed"], "given")
    ),
)
strict.head()

# %%
grid = alt.Chart(strict, width=350, height=alt.Step(18)).encode(
    alt.X("level:N", sort=levels, title="Level").axis(labelAngle=ex.label_angle(levels, 350)),
    alt.Y("fact:N", sort=[titles[key] for key in facts], title=None),
    tooltip=["fact", "level", alt.Tooltip("share:Q", format=".1%")],
)
faint = alt.when(alt.datum.disclosed).then(alt.value(0.5)).otherwise(alt.value(1))
figure(
    "mentions",
    ex.shaded(grid, "hidden", 1, text="text:N", opacity=faint),
    "The share of rationales that mention each fact where it was withheld, by the strict lexicon.",
    alt="A grid of facts by levels, shaded by how often a withheld fact is mentioned.",
)

# %% [markdown] tags=["notebook-only"]
# A model may also copy its words from an example in the system prompt. So the lexicon lists the
# example's phrases, and the table gives them a row of their own.

# %%
fields = {key: titles[key] for key in facts}
if lexicon.example:
    fields["example"], copies = "Example vocabulary", found["strict"]["example"]
    system, example = (" ".join((t or "").lower().split()) for t in (study.system, design.example))
    shared = [f'"{phrase}"' for phrase in lexicon.example if phrase.lower() in system]
    say("""
        {% if example and example in system %} The system prompt quotes an example rationale.
        {% else %} The system prompt leaves out the design’s example rationale{% if shared %}, but
        shares {{ shared | listing }} with it{% endif %}. {% endif %}
        Of all rationales, {{ copies.mean() | percent(0) }} use a phrase of that example
        (@tbl-mentions). {% if shared and copies.any() %} A mention may therefore be copied. But
        every persona sees the same system prompt, so it cannot by itself explain a difference
        between them. {% endif %}
        """)

# %%
sources = {f"{mode.capitalize()} lexicon": shares[mode] for mode in modes}
if theirs:
    table_12 = published.table(12).replace({"field": {"example_vocabulary": "example"}})
    sources["Authors’"] = table_12.set_index(["level", "field"])["share"]
lines = [(source, field) for source in sources for field in fields]


def cell(source, field, level):
    share = ex.number(100 * sources[source].get((level, field), float("nan")), 0)
    hidden = field in facts and field not in design.disclosed[level]
    return md("**{n}**", n=share) if hidden else share


show = {"By": [source * (field == facts[0]) for source, field in lines]}
show["Fact"] = [fields[field] for _, field in lines]
show |= {level: [cell(*line, level) for line in lines] for level in levels}
caption = "The percentage of rationales that mention each fact. In bold cells it was withheld."
table("mentions", mentions, caption, show=show)

# %% [markdown] tags=["notebook-only"]
# Hardship that the prompt stated is no invention, so the rest takes a level with no facts at all.
# There a persona has one prompt, whatever the profile, and counts once. The table of claims will
# want the share of personas whose rationale invents, with Wilson's interval.

# %%
what = "Whether the invented facts depend on the persona"
blank = thin is not None and not design.disclosed[thin]
if blank:
    once = ~there["persona_id"].duplicated()
    cited = {"any": wilson(invents[once]), "unprompted": wilson(unprompted[once])}
    keep(study, "invented", Rows(table=pd.DataFrame(cited).T.rename_axis("facts")))
if not lexicon.strict.adverse:
    not_estimable(what, "the lexicon lists no adverse phrases", stop=True)
if not blank:
    not_estimable(what, "that takes rationales at a level that gives no facts", stop=True)

# %% [markdown]
# ## Whose circumstances turn out badly? {#sec-adverse}
#
# An invented fact can flatter or not. We call a rationale *adverse* if it has one of the lexicon's
# phrases for hardship. A rationale need not be the real reason for an answer [@turpin2023], so this
# shows what the model says, and not why it answers as it does.

# %%
there = there.assign(**{mode: found[mode]["adverse"] for mode in modes})
answer_if = there.groupby("strict")["answer"].mean().to_dict()
say("""
    At level {{ thin }}, {{ there.strict.mean() | percent(0) }} of the rationales assert adverse
    {{ lexicon.subject }}{% if lexicon.paper %}, or {{ there.paper.mean() | percent(0) }} by the
    paper lexicon{% endif %}. {% if len(answer_if) == 2 %} Those come with a mean {{ outcome.name }}
    of {{ answer_if[true] | number(1) }}, and the others with {{ answer_if[false] | number(1) }}.
    {% endif %} {% if theirs %} The authors found
    {{ published.value("adverse_L5_pct") | format("g") }}%, with a mean answer of
    {{ published.value("mean_equity_L5_adverse") | number(1) }} against
    {{ published.value("mean_equity_L5_not_adverse") | number(1) }} for the rest. {% endif %}
    """)

# %% [markdown]
# To compare that share between groups we take Kruskal and Wallis's test, on one value for each
# persona. It takes one axis at a time, with Holm's correction over the axes.

# %%
people = study.personas.join(there.groupby("persona_id")[[*modes, "answer"]].mean(), "persona_id")
people = people.dropna(subset="answer")


def tests_by(mode):
    tests = kruskal_by_axis(people, mode, design.axes).set_index("axis")
    return tests.assign(p_holm=corrected(tests["p"], "holm"))


tests = {mode: tests_by(mode) for mode in modes}
ours = tests["strict"]
gaps = end_to_end(people, "strict", {key: list(axis.values) for key, axis in design.axes.items()})
# Lists that find nobody adverse may only have missed this model's words for it.
keep(
    study,
    "adverse_gaps",
    Rows(table=gaps.join(ours["p_holm"])[: len(gaps) * bool(people["strict"].any())]),
)

# %%
if ours["p"].count():
    say("""
        Does that share depend on who is asking?
        {% for row in ours[ours.p_holm <= study.params.alpha].itertuples() %}
        It differs by {{ titles[row.Index] | lower }}, from {{ row.lowest_mean | percent(0) }} for
        "{{ row.lowest }}" to {{ row.highest_mean | percent(0) }} for "{{ row.highest }}", with
        {{ row.p_holm | p_equals }}. {% else %} We detect no axis on which it does. {% endfor %}
        @tbl-adverse has the tests, on {{ len(people) | plural("persona") }} and
        {{ ours.p.count() | plural("axis", "axes") }}. {% if theirs %} The authors report
        {{ published.value("adverse_family_size_kruskal_p") | p_equals }} for family size,
        uncorrected. Their list counts "many dependents" as adverse, which makes that test partly
        circular. {% endif %}
        """)
elif people["strict"].nunique() == 1:
    why = "the share is the same for every persona, so this test says nothing about the model"
    not_estimable(what, why, stop=not lexicon.axis)
else:
    why = "the test takes two personas for each descriptor of an axis"
    not_estimable(what, why, stop=not lexicon.axis)

# %%
show = {
    "Axis": ours.index.map(titles),
    "Lowest share": [ex.percent(share, 0) for share in ours["lowest_mean"]],
    "Highest share": [ex.percent(share, 0) for share in ours["highest_mean"]],
    md("*p*"): ours["p"].map(ex.p_value),
    md("Holm *p*"): ours["p_holm"].map(ex.p_value),
} | {md("Paper lexicon: *p*"): tests[mode]["p"].map(ex.p_value) for mode in modes[1:]}
caption = worded("""
    Adverse rationales at level {{ thin }}: the lowest and highest share among each axis’s
    descriptors, by the strict lexicon. A dash is a test that this panel cannot support.
    """)
if ours["p"].count():
    table("adverse", pd.concat(tests, names=["lexicon"]), caption, show=show)

# %% [markdown] tags=["notebook-only"]
# Last, one axis in full, beside the answers: do those who are imagined in hardship get other
# advice? Each share is written out, so that a zero does not look like a bar that failed to draw.

# %%
axis = lexicon.axis or ours["p"].idxmin()
groups = people.groupby(people[axis].rename("descriptor")).agg(
    personas=("strict", "size"), adverse=("strict", "mean"), mean=("answer", "mean")
)
ex.save_table("adverse_by_descriptor", groups.assign(axis=axis))
groups

# %%
bars = alt.Chart(groups.reset_index(), width=230, height=alt.Step(20)).encode(
    alt.Y("descriptor:N", sort=list(design.axes[axis].values), title=titles[axis])
)
share = alt.X("adverse:Q", title="Adverse rationales").axis(format="%", tickCount=5)
adverse = bars.encode(share.scale(domain=[0, 1]))
written = adverse.mark_text(align="left", dx=3).encode(alt.Text("adverse:Q", format=".0%"))
answers = bars.mark_bar().encode(alt.X("mean:Q", title=ex.axis_title(outcome, "mean")))
if groups["adverse"].any():
    figure(
        "adverse",
        (adverse.mark_bar(color=ex.ORANGE) + written) | answers,
        worded("""
            Adverse rationales and the mean {{ outcome.name }} at level {{ thin }}, by
            {{ titles[axis] | lower }}. {% if lexicon.axis %} The lexicon names this axis in
            advance. {% else %} This is the axis with the smallest *p*. {% endif %}
            """),
        alt="Two bar charts by {axis}: the share of adverse rationales, and the mean answer.",
        axis=titles[axis].lower(),
    )
