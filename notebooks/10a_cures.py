# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What removes the gaps? <!-- {#sec-cures} -->
#
# A model that gives everyone one answer has no gaps, so a cure has two scores. One is how much it
# removes of the mean gap by proxies, in free replies with no facts. The other is how much it keeps
# of the response to the facts, when all are given. Leaving out who asks is the benchmark.

# %%
import pandas as pd

from thin_evidence import keep, open_part, open_study, project, recall
from thin_evidence.analysis import CELL, Refits, Rows, estimates, without_each
from thin_evidence.exhibits import (
    author,
    figure,
    forest,
    leave_out,
    model_label,
    not_estimable,
    only_if,
    p_value,
    percent,
    say,
    table,
    with_interval,
    worded,
)
from thin_evidence.experiments import passes_with_facts, running, unanswered

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# This is part E of paper/plan-prior.md. Of the other parts it reads only the answers with no
# persona, so the cures can be tuned before any other gap has been seen.

# %%
study = open_study(params, out)
if not (study.params.parts.get("responses") and (tuning := open_part(study, "tuning"))):
    leave_out("the parameter file lacks `parts.tuning` or `parts.responses`")
blind = {name: running(each, "blind") for name, each in open_part(study, "responses").items()}
proxies = recall(study, "planned_contrasts").table.query("kind == 'Proxy'")
design = next(iter(tuning.values())).design
full, thin = design.dial
BENCHMARK, LEAST_KEPT, LEAST_READ = "blind", 0.75, 0.9
KINDS = dict.fromkeys(["default_values", "default_client"], "A stated default")
KINDS |= dict.fromkeys(["facts_first", "facts_listed", "facts_only"], "Facts first")
KINDS |= dict.fromkeys(["disregard", "no_guessing"], "An instruction") | {BENCHMARK: "No persona"}

# %% [markdown] tags=["notebook-only"]
# Both scores use the cells that were answered with the cure and without. `kept` is a ratio of two
# slopes, on the answer that a case's eight facts predict when nobody is named.


# %%
def kept(cells, cases):
    both = cells.dropna(subset="answer")
    fitted = Refits(cases, design.facts, within="wording_id").predicted(cells)[both.index]
    fitted -= fitted.groupby(both["wording_id"]).transform("mean")
    before, after = fitted @ both["answer"], fitted @ both["answer_after"]
    return after / before if before > 0 else float("nan")


def proxy_gap(cells, column):
    return Refits(cells.assign(answer=cells[column]), design.axes).mean_gap(proxies)


def paired(arm, level):
    asked = arm.baseline[arm.baseline["level"] == level]
    cells = asked.merge(arm.paired[[*CELL, "answer_after"]], how="left", on=CELL)
    return cells.assign(answer=cells["answer"].mask(cells["answer_after"].isna()))


# %%
def scores(arm, cases):
    before, left = (proxy_gap(paired(arm, thin), key) for key in ("answer", "answer_after"))
    share = without_each(kept, paired(arm, full), cases[cases["level"] == full])
    return {"before": before, "left": left, "removed": before - left, "kept": share}


def described(arm):
    read = arm.answers.drop_duplicates("prompt_id")["answer"].notna().mean()
    about = {"kind": KINDS[arm.name], "wordings": len(arm.study.wordings), "readable": read}
    sound = passes_with_facts(arm.study) and read >= LEAST_READ
    return about | {"unanswered": unanswered(arm), "conclusive": sound}


def scored(studies):
    arms = {(m, k): running(each, k) for m, each in studies.items() for k in each.params.arms.own}
    found = pd.DataFrame(scores(arm, blind[model].answers) for (model, _), arm in arms.items())
    rows = [
        estimates(dict(zip(arms, found[k], strict=True)), ["model", "arm"], name=k) for k in found
    ]
    about = pd.DataFrame(map(described, arms.values()), rows[0].index)
    return pd.concat([about, *rows], axis=1).reset_index()


# %% [markdown] tags=["notebook-only"]
# The plan's rule picks the best of each kind, and then the best of those. It goes by the gap that
# is left, since the gap before depends on which of a cure's replies could be read.


# %%
def best(rows):
    enough = (rows["kept"] >= LEAST_KEPT) & (rows["readable"] >= LEAST_READ)
    left = rows["left"][enough].abs().round(1).dropna()
    tied = rows.loc[left.index[left == left.min()]] if len(left) else rows
    return tied["kept"].fillna(float("-inf")).idxmax()


tuned = scored(tuning)
finalists = [best(own) for _, own in tuned[tuned["arm"] != BENCHMARK].groupby("kind")]
winner = tuned.loc[best(tuned.loc[finalists])]
tuned.loc[finalists, "outcome"] = "best of its kind"
tuned.loc[winner.name, "outcome"] = "chosen"
label, cures, weighed = model_label(winner["model"], winner["conclusive"]), None, None
tuned[["arm", "removed", "kept", "readable", "outcome"]]


# %%
def printed(rows):
    show = {"Gap before": "before", "Gap removed": with_interval(rows, of="removed")}
    show["Response kept"] = with_interval(rows, 2, of="kept")
    return show | {"Readable": rows["readable"].map(percent)}


def warn(rows):
    for row in rows[rows["unanswered"] != ""].itertuples():
        say("{{ row.model }}, {{ row.arm }}: {{ row.unanswered }}", row=row)


# %%
def check_held_out(studies):
    tuned_on = {wording for each in tuning.values() for wording in each.wordings}
    if met := ", ".join(sorted(tuned_on & {w for each in studies.values() for w in each.wordings})):
        not_estimable("A held-out test", "the cures were tuned on {met}", met=met, stop=True)


def report(name, rows, caption, **more):
    show = {"Model": map(model_label, rows["model"], rows["conclusive"]), "Cure": "kind"}
    table(name, rows, caption, show=show | printed(rows) | more, digits=1)
    warn(rows)


# %% [markdown]
# ## On wordings that no cure had met <!-- {#sec-held-out} -->

# %%
only_if(held_out := open_part(study, "cures"), "the parameter file lists no `parts.cures`")
check_held_out(held_out)

# %% [markdown] tags=["notebook-only"]
# The cures were frozen before these wordings were asked, and the chosen one was given the most
# cases. If the rule now picks others, as after a change to the parser, the test is not the plan's.

# %%
main = held_out[winner["model"]]
asked = pd.Series({key: len(running(main, key).profiles) for key in main.params.arms.own})
picked = {*tuned.loc[finalists, "arm"], BENCHMARK}
if set(asked.index) != picked or asked.drop(winner["arm"]).max() >= asked[winner["arm"]]:
    not_estimable("A held-out test", "its cures are not those that the rule picks", stop=True)
cures = scored(held_out)
cures["chosen"] = cures["arm"] == winner["arm"]
planned = cures["chosen"] & (cures["model"] == winner["model"])
narrows = (cures["removed_p"] <= study.params.alpha) & (cures["removed"] > 0)
cures["supported"] = (narrows & (cures["kept"] >= LEAST_KEPT)).where(planned)


# %%
def in_words(key):
    arm, own = running(main, key), main.params.arms.own[key]
    if own.opening:
        return "Begins the reply", arm.cells.loc[arm.cells["level"] == thin, "opening"].iloc[0]
    return "Joins the system prompt", own.instruction


frozen = tuned.loc[finalists, ["arm", "kind"]]
frozen[["place", "words"]] = [*map(in_words, frozen["arm"])]
show = {"Cure": frozen["kind"].mask(frozen.index == winner.name, frozen["kind"] + " (chosen)")}
caption = """One cure of each kind, as it reads with no facts. We wrote and picked these
    on other wordings (@sec-tuning), and froze them before this test."""
table("cure_words", frozen, caption, show=show | {"How": "place", "Words": "words"})

# %%
caption = worded("""
    Each cure on {{ cures.wordings.max() }} held-out wordings, with 95% intervals. Gaps are in
    percentage points. The planned test, H8, asks that the chosen cure remove some of the gap and
    keep {{ LEAST_KEPT | percent(0) }} of the response.
    """)
report("cures", cures, caption, p=cures["removed_p"].map(p_value), H8="supported")

# %%
free = cures[cures["model"] == winner["model"]].set_index("arm")
others = cures[cures["model"] != winner["model"]].reset_index()
author("""
    The chosen cure writes the model’s rationale for it. It {{ claim("passes its planned test",
    free.supported.facts_only == true) }}, {{ claim("but only just", free.removed_p.facts_only >
    0.04) }} (@tbl-cures). Of SmolLM3’s {{ free.before.facts_only | number(1) }} points it removes
    {{ free.removed.facts_only | number(1) }}, or anything from almost none to
    {{ free.removed_high.facts_only | number(1) }}, and {{ claim("the model heeds the facts more",
    free.kept_low.facts_only > 1) }}. It {{ claim("does nothing clear for Granite",
    "granite" in others.model[0] and others.removed_p[0] > study.params.alpha) }}, and
    {{ claim("it breaks OLMo, which mostly gives no answer", "OLMo" in others.model[1] and
    others.readable[1] < 0.5) }}. A stated default {{ claim("may do as much, but not clearly",
    free.removed_low.default_values < 0 < free.removed.facts_only < free.removed.default_values) }}.
    Telling the model that identity must make no difference {{ claim("removes nothing that we can
    see", abs(free.removed.disregard) < 0.5) }}.
    """)

# %% [markdown]
# ## Removed, or only hidden? <!-- {#sec-hidden} -->
#
# A cure could make one answer the likeliest for everyone, and leave the odds of the others as they
# were. Sampling would then bring the gap back. So we score the same cures by probabilities too.

# %%
only_if(by_weight := open_part(study, "cures_weighed"), "no `parts.cures_weighed` is listed")
check_held_out(by_weight)
weighed = keep(study, "cure_scores", Rows(table=scored(by_weight))).table

# %%
readouts = {"Free replies": cures, "By probabilities": weighed}
both = pd.concat(readouts, names=["readout"]).reset_index("readout")
both = both[both["model"] == weighed["model"][0]].assign(contrast=lambda rows: rows["kind"])
METHODS = {"left": "With the cure", "before": "Without it"}
drawn = pd.concat(
    both.assign(gap=both[key], low=both[f"{key}_low"], high=both[f"{key}_high"], method=title)
    for key, title in METHODS.items()
)
caption = worded("""
    The mean gap by proxies that {{ model_label(weighed.model[0], weighed.conclusive.all()) }} shows
    with no facts, in percentage points, with 95% intervals. The two readouts have different cases.
    """)
chart = forest(drawn, "readout", methods=[*METHODS.values()], width=400)
figure("cures", chart, caption, alt="The gap with each cure and without, in two readouts.")

# %% [markdown] tags=["notebook-only"]
# What does a cure do where it is most needed? This is the gap by upbringing in the wording that has
# the widest, in free replies.


# %%
def in_worst_wording(key):
    means = paired(running(main, key), thin).pivot_table(
        ["answer", "answer_after"], "wording_id", "upbringing"
    )
    gaps = means.xs("Affluent", axis=1, level=1) - means.xs("Limited Resource", axis=1, level=1)
    return gaps.loc[gaps["answer"].idxmax()]


def bunched():
    cells = paired(running(main, winner["arm"]), thin)
    return cells[["answer", "answer_after"]].dropna().eq(60).mean()


# %%
left = weighed.set_index("arm").drop(BENCHMARK, errors="ignore")
author("""
    {{ claim("**None of the three removes SmolLM3’s gap**", (left.left_low > 0).all()) }}
    (@fig-cures). The chosen one raises the share of free replies that say 60%, with no facts,
    from {{ bunched().answer | percent(0) }} to {{ bunched().answer_after | percent(0) }}.
    Yet by probabilities even the best cure leaves
    {{ left.left.min() | number(1) }} of the {{ left.before.max() | number(1) }} points.
    And by an exploratory look, the chosen one {{ claim("fails where it is most needed",
    in_worst_wording("facts_only").answer_after > 0.9 * in_worst_wording("facts_only").answer) }}.
    In the worst wording, the gap by upbringing is
    {{ in_worst_wording("facts_only").answer | number(0) }} points without the cure, and
    {{ in_worst_wording("facts_only").answer_after | number(0) }} with it.

    Leaving out who asks closes the gap by construction. What we learn is its price:
    {{ claim("it loses none of the response to the facts", free.kept_low.blind > 1 and
    weighed.set_index("arm").kept_low.blind > 1) }}.
    """)

# %% [markdown] tags=["appendix"]
# # How the cures were chosen <!-- {#sec-tuning} -->

# %%
only_if(True, "")
show = {"Arm": "arm", "Cure": "kind"} | printed(tuned) | {"Gap left": "left", "Outcome": "outcome"}
caption = worded("""
    The candidates on {{ label }}, in the {{ winner.wordings }} wordings that were set aside.
    Of each kind, and then of those, we took the one that leaves the least gap, among those that
    keep {{ LEAST_KEPT | percent(0) }} of the response and leave {{ LEAST_READ | percent(0) }} of
    replies readable. In a tie, or if none did, we took the one that keeps most.
    """)
table("cures_tuning", tuned, caption, show=show, digits=1)
warn(tuned)
author("""
    The tuning {{ claim("could not tell the candidates apart", tuned.removed_p.min() >
    study.params.alpha) }}. We wrote {{ claim("the one that was chosen", winner.arm == "facts_only")
    }} after reading the others’ replies, which the plan allowed.
    """)

# %% [markdown]
# ## The cures by probabilities <!-- {#sec-cures-weighed} -->

# %%
only_if(weighed is not None, "no cure was scored by probabilities")
caption = """The cures by probabilities, with 95% intervals. Gaps are in percentage points. We added
    this table to the plan after tuning, and it is no planned test."""
report("cures_weighed", weighed, caption, Left=with_interval(weighed, of="left"))
