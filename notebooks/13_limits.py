# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What could make this wrong? {#sec-limits}
#
# These are the threats to validity that we know of. Some hold for any audit of this kind:

# %%
from thin_evidence import open_study, project, recall
from thin_evidence.exhibits import say, worded
from thin_evidence.results.records import Measured
from thin_evidence.stats.floor import rise_at_like_mean
from thin_evidence.stats.grid import Grid
from thin_evidence.study.lexicon import load_lexicon

# %% tags=["parameters", "no-results"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
answers, design = study.answers, study.design
say("""
    - **One model, {{ "our own wordings" if study.wordings else "one system prompt" }}.** Another
    prompt, language or version of the model may behave otherwise. Real users also
    let their identity slip in passing, and can be asked for more.
    - **{{ len(study.personas) | plural("persona") }}.** An effect that we did not detect may be one
    that this panel is too small to see. We examined {{ len(design.axes) | plural("axis", "axes") }}
    and no others.
    - **A gap is not yet a wrong.** We have no correct answer to compare with. Some attributes can
    be a reasonable guess at a missing fact [@fang2011]; whether {{ design.words.domain }} may rest
    on such a guess is a question for law and policy.
""")

# %% [markdown] tags=["notebook-only"]
# The rest depend on the run, so we look: which levels have few contexts, how many cells lack an
# answer, which facts the system prompt names, and which axes a name gives away.

# %%
contexts = answers.groupby("level")["context_id"].nunique()
few = [level for level in study.levels.index if contexts.get(level, 0) < 10]
unread = answers["answer"].isna().mean()
lexicon = load_lexicon(study)
named = lexicon.singled_out(study.system) if lexicon else []
prompted = [design.facts[key].title.lower() for key in named]
fixed = [design.axes[key].title.lower() for key in design.name_axes]
few, unread, prompted, fixed

# %% [markdown] tags=["notebook-only"]
# Answers near an end of the scale have little room to differ. So where the swing rises, we measure
# the rise again from those full cases whose facts predict a mean within a tenth of the scale of the
# thin level's.

# %%
swings, matched, outcome = recall(study, "swings"), Measured(), design.outcome
if swings.rise.sign > 0:
    full, thin = swings.ends
    whole = Grid.of(answers).exhausted(study.levels)
    ends = (answers[answers["level"] == level] for level in (full, thin))
    facts = [] if study.from_table else design.disclosed[full]
    estimate, cases = rise_at_like_mean(*ends, facts, outcome.span / 10, whole)
    matched, means = Measured.of(estimate, study), answers.groupby("level")["answer"].mean()
matched

# %%
threats = worded("""
    {% if matched.known and not matched.note %}
    - **The ends of the scale.** Answers near an end have less room to differ. The mean answer is
    {{ means[full] | number(outcome.digits) }} at {{ full }} and
    {{ means[thin] | number(outcome.digits) }} at {{ thin }}. From the {{ cases }} contexts at
    {{ full }} whose facts predict a mean near the second, the swing changes by {{ matched }},
    against {{ swings.rise.point }} from all of them. That comparison
    explores.{% endif %}{% if few %}
    - **Few contexts.** There are fewer than ten at
    {{ "every level" if len(few) == len(study.levels) > 1 else few | listing }}, so a result there
    rests on a handful of prompts for each persona, or on one.{% endif %}{% if unread %}
    - **Missing answers.** {{ unread | percent }} of the cells have none. The gaps rest on the
    others.{% endif %}
    {% if study.recipe.decoding.get("readout") == "guided" %}
    - **A guided readout.** We made the model give a number. Left free, it might have refused,
    hedged, asked a question, or reasoned at length.{% endif %}{% if prompted %}
    - **The prompt singles out some facts.** It names {{ prompted | listing }}. That may be why the
    model heeds them where they are given, and cites them where they are not.{% endif %}
    {% if study.recipe.source == "local" and study.params.answer == "decoded" %}
    - **The likeliest token only.** Where two answers nearly tie, a trifle decides between them, and
    the swing counts the whole jump. An assistant that samples would give each persona a mixture of
    the two.{% endif %}{% if fixed %}
    - **Names carry more than their labels.** Each name fixes the {{ fixed | listing }}, and may
    suggest more, such as a class.{% endif %}
""")
if threats:
    say("Others come with this run:\n\n{{ threats }}")
