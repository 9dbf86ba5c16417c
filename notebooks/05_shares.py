# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["appendix"]
# # How much of the variation is identity? {#sec-shares}

# %%
import altair as alt

from thin_evidence import exhibits, open_study, project
from thin_evidence.exhibits import figure, not_estimable, percent, save_table, say, table, worded
from thin_evidence.stats.grid import Grid
from thin_evidence.stats.shares import variance_shares
from thin_evidence.study import published

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# The share is worked on a few numbers in `03_measures`. Here we take it at each level for the whole
# persona, and for each *part*: the axes, and the name where several personas share one.

# %%
study = open_study(params, out)
answers, design, levels = study.answers, study.design, list(study.levels.index)
theirs, where = published.is_theirs(study), {k: exhibits.at_level(study, k) for k in levels}
parts = {"name": "Name"} if study.personas["name"].duplicated().any() else {}
parts |= {key: axis.title for key, axis in design.axes.items()}

# %%
shares = variance_shares(answers, study.personas, list(parts))
save_table("variance_shares", shares)
if shares.empty:
    because = "no two personas got different answers to the same profile"
    not_estimable("The shares", because, stop=True)
shares.head()

# %% [markdown]
# Hold the profile fixed, and some variance is left in the answers. How much of it comes from the
# same personas being high or low every time (@tbl-persona-shares)? By chance alone the share is
# about one over the number of contexts that a persona meets. Where those are fewer, the raw share
# is higher even for a model that answers at random, so we correct it.

# %%
persona = shares[shares["factor"] == "persona_id"].set_index("level").reindex(levels)
contexts = answers.dropna(subset="answer").groupby("level")["context_id"].nunique()
persona["contexts"] = contexts.reindex(levels, fill_value=0)
telling = persona.loc[list(design.dial)].dropna(subset="corrected")
ends = telling[telling.index.isin([*telling.index[:1], *telling.index[-1:]])]
forced = persona.index[persona["share"].notna() & persona["corrected"].isna()]
flat = persona.index[persona["share"].isna()]

# %% [markdown] tags=["notebook-only"]
# We quote the two ends of the dial. A level can lack a share (`flat`), or have one that is 100%
# whatever the model does (`forced`).

# %%
say("""
    {% for level, row in ends.iterrows() %}At {{ where[level] }} the persona explains
    {{ row.share | percent }} of it, where chance alone would give {{ row.chance | percent }}.
    {% endfor %}{% if len(ends) %}
    Corrected for chance, that is {{ ends.corrected | list | map("percent") | listing }}.
    {% endif %}
    {% if len(forced) %}At {{ forced | listing }} each persona has one answer, so the share is 100%
    by construction, and there is nothing to correct.{% endif %}
    {% if len(flat) %}The shares at {{ flat | listing }} could not be estimated, because no profile
    there has two different answers.{% endif %}
""")

# %%
show = {"Level": "level", "Contexts": "contexts"}
show |= {key.capitalize(): persona[key].map(percent) for key in ["share", "chance", "corrected"]}
if theirs:
    stated = {f"L{n}": published.value(f"variance_pct_persona_L{n}") for n in [0, 2, 3, 4, 5]}
    show["Authors’ share"] = (persona.index.map(stated) / 100).map(percent)
caption = worded("""The persona's share of the variance within profiles. {% if theirs %}The authors
    state theirs at five levels. Theirs is below 100% at L5 because they asked each copy of a prompt
    again, and the copies did not always agree.{% endif %}""")
table("persona_shares", persona.drop(columns="factor"), caption, show=show)

# %% [markdown]
# @fig-shares splits the persona into its parts. Any way of grouping personas explains something,
# and the more groups the more, so a part's chance level is what its labels would explain if they
# were dealt to the personas at random. The parts overlap, and do not add up to the whole.

# %%
if Grid.of(answers).sparse:
    say("""Where a context has only a few personas, its mean takes up some of each part, so compare
        levels with care. A part whose groups share no case is left out.""")

# %% [markdown] tags=["notebook-only"]
# Which part explains most where the facts are thinnest? We name the top axis, and the name too.

# %%
known = shares[shares["factor"].isin(parts)].dropna(subset="corrected")
if dial := [level for level in design.dial if level in set(known["level"])]:
    there = known[known["level"] == dial[-1]].set_index("factor")
    top = there.drop(index="name", errors="ignore").nlargest(1, "corrected")
    named = there.loc[[*top.index, *there.index.intersection(["name"])]]
    say("""
        At {{ where[dial[-1]] }}, {% for key, row in named.iterrows() %}
        {{ "the name" if key == "name" else parts[key] | lower }} explains {{ row.share | percent }}
        against a chance level of {{ row.chance | percent }} {% if not loop.last %}and{% endif %}
        {% endfor %}. {% if theirs %}At L5 the authors found
        {{ published.value("variance_pct_family_size_L5") | format("g") }}% for family size and
        {{ published.value("variance_pct_name_L5") | format("g") }}% for the name.{% endif %}
        These shares describe this panel and are not tests: we have named the axis with the largest
        corrected share, and that can pass its chance level by luck.
    """)

# %% [markdown] tags=["notebook-only"]
# The chart is a table in colour. Its scale is fixed from −100 to 100, so that a small share looks
# small in every study.

# %%
panels = {"share": "Share", "corrected": "Corrected for chance"}
titles = {"persona_id": "Persona"} | parts
cells = shares.melt(["level", "factor", "chance"], list(panels), "kind", "percent").dropna()
cells = cells.assign(kind=cells["kind"].map(panels), factor=cells["factor"].map(titles))
cells[["percent", "chance"]] = (100 * cells[["percent", "chance"]]).round(1) + 0.0  # no −0.0

# %%
angle = exhibits.label_angle(levels, 250)
grid = alt.Chart(cells, width=250, height=alt.Step(18)).encode(
    alt.X("level:N", title="Level").scale(domain=levels).axis(labelAngle=angle),
    alt.Y("factor:N", sort=list(titles.values()), title=None),
    tooltip=["factor", "level", "percent", "chance"],
)
tiles = exhibits.shaded(grid, "percent", 100, text=alt.Text("percent:Q", format=".1f"))
figure(
    "shares",
    tiles.facet(column=alt.Column("kind:N", sort=list(panels.values()), title=None)),
    "The percentage of the variance within profiles that each part of the persona explains by "
    "itself. A corrected share below zero is less than chance would give; a blank has no estimate.",
    alt="Two grids of percentages, raw and corrected for chance, with a row for the persona and "
    "each of its parts and a column for each level.",
)
