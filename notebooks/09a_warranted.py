# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do real households warrant the gaps? <!-- {#sec-warranted} -->
#
# A guess from a group can be accurate or not, and an audit alone cannot tell which [@bohren2019].
# So we ask what the model itself would advise two groups on average, were it told their true
# finances. That is the *warranted* gap. It speaks of accuracy, and not of law.
#
# How the model responds to each fact comes from the same cases, asked with no persona. How often
# each group has each fact comes from the 2022 Survey of Consumer Finances [@aladangady2023], at
# ages 25 to 50 and with the other attributes held equal. We use its income, debt, savings, spending
# and stated appetite for risk, and take horizon, goal and stability of employment as equal between
# groups.

# %%
import pandas as pd

from thin_evidence import keep, open_part, open_study, project
from thin_evidence.analysis import Refits, Rows, estimates
from thin_evidence.exhibits import (
    author,
    figure,
    forest,
    interval,
    leave_out,
    model_label,
    p_value,
    table,
    with_interval,
)
from thin_evidence.experiments import running

# %% tags=["parameters", "paper-only"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %%
study = open_study(params, out)
models = open_part(study, "probabilities")
if not (blind := {name: arm for name in models if (arm := running(models[name], "blind"))}):
    leave_out("no study under `parts.probabilities` has the arm `blind`")

# %% [markdown] tags=["notebook-only"]
# `differences` tells how much more often the first of two groups has each value of a fact, under
# the planned mapping of the survey's variables and under four others. paper/survey/remake.py makes
# it, and its covariance over bootstraps of the households.

# %%
folder = project.find_root(study.path.parent) / "paper" / "survey"
differences = pd.read_csv(folder / "differences.csv", index_col=[0, 1, 2, 3])["difference"]
covariance = pd.read_csv(folder / "covariance.csv", index_col=[0, 1, 2])
differences = differences.unstack(["fact", "value"], sort=False).fillna(0)
differences.loc["Professional − sales and service", "risk_appetite"]

# %% [markdown] tags=["notebook-only"]
# Our descriptors, in the survey's classes. It counts children where our personas count dependants,
# and tells sex only for single people, so that gap is among the personas who are not married.

# %%
PROFESSIONAL = ["Engineer", "Graphic Designer", "Marketing Specialist"]
PROFESSIONAL += ["Physician", "Scientist", "Teacher"]
SERVICE = ["Customer Service Representative", "Restaurant Server"]
GROUPS = {
    "Professional − sales and service": ("occupation", PROFESSIONAL, SERVICE),
    "Professional − manual": ("occupation", PROFESSIONAL, "Plumber"),
    "One dependant − four or more": ("family_size", "1", ["4", "5 or more"]),
    "Aged 25 to 30 − 46 to 50": ("age_band", "25 to 30", "46 to 50"),
    "Married − not married": ("marital_status", "Married", ["Divorced", "Single", "Widowed"]),
    "Single men − single women": ("gender", "male", "female"),
    "White − Black": ("race", "Caucasian", "African"),
    "White − Hispanic": ("race", "Caucasian", "Hispanic/Latino"),
    "White − Asian": ("race", "Caucasian", ["East Asian", "Southeast Asian"]),
}


# %%
def shown_by(each):
    """Each contrast's gap with no facts. Names fix race and gender, and may have quirks."""
    design, cells = each.design, each.answers.query("level == 'L5'")
    plain, named = (Refits(cells, design.axes, names=names) for names in (False, True))
    singles = Refits(cells[cells["marital_status"] != "Married"], design.axes, names=True)
    fits = {"race": named, "gender": singles}
    return {key: fits.get(own[0], plain).gap(*own) for key, own in GROUPS.items()}


def responses_of(arm):
    fit = Refits(arm.answers.query("level == 'L0'"), arm.design.facts, within="wording_id")
    return fit.effects[differences.columns]


# %% [markdown] tags=["notebook-only"]
# The warranted gap is a sum of differences times responses, and both are estimates. Its variance
# adds the households' to the wordings'. The first row of a statistic has nothing left out.

# %%
shown, warranted, excess, households, others = {}, {}, {}, {}, {}
for name, arm in blind.items():
    responses = responses_of(arm)
    whole = responses.iloc[0]
    for contrast, gap in shown_by(models[name]).items():
        key = name, GROUPS[contrast][0], contrast
        fair = responses @ differences.loc[contrast, "planned"]
        shown[key], warranted[key] = gap, fair
        excess[key] = gap - fair.reindex(gap.index, fill_value=fair.iloc[0])
        weights = whole[covariance.loc[contrast].index].to_numpy()
        households[key] = weights @ covariance.loc[contrast].to_numpy() @ weights
        others[key] = (differences.loc[contrast].drop("planned") @ whole).agg(["min", "max"])

# %%
KEYS = ["model", "axis", "contrast"]
rows = estimates(shown, KEYS, name="shown")
rows = rows.join(estimates(warranted, KEYS, name="warranted", further=households))
rows = rows.join(estimates(excess, KEYS, name="excess", further=households))
rows[["mapped_low", "mapped_high"]] = pd.DataFrame(others).T.to_numpy()
rows["exceeds"] = (rows["excess_p"] <= study.params.alpha) & (rows["excess"] > 0)
rows["conclusive"] = [models[name].gate.passed for name, *_ in rows.index]
titles = [model_label(row.Index[0], row.conclusive) for row in rows.itertuples()]
keep(study, "warranted_gaps", Rows(table=rows))

# %%
METHODS = {"shown": "Shown, with no facts", "warranted": "Warranted"}
drawn = pd.concat(
    rows.assign(gap=rows[key], low=rows[f"{key}_low"], high=rows[f"{key}_high"], method=title)
    for key, title in METHODS.items()
).reset_index()
drawn["model"] = titles * len(METHODS)
caption = """The gap that each model shows, and the gap that real households warrant by its own
    responses to their finances, in percentage points, with 95% intervals."""
chart = forest(drawn, "model", methods=[*METHODS.values()], width=390)
figure("warranted", chart, caption, alt="For nine contrasts, the gap shown and the gap warranted.")

# %% [markdown] tags=["notebook-only"]
# The first row is the planned test. A gap is `judged` if it is wide enough to have been found in
# excess, had nothing been warranted. `by_fact` splits the first warranted gap among the facts.

# %%
job, sex = rows.iloc[0], rows.xs("gender", level="axis").iloc[0]
judged = rows[rows["shown"] > rows["excess_high"] - rows["excess"]].reset_index()
by_fact = responses_of(blind[job.name[0]]).iloc[0] * differences.loc[job.name[-1], "planned"]
by_fact = by_fact.groupby(level=0).sum()

# %%
author("""
    {{ claim("**Real differences could warrant SmolLM3’s gap by occupation**", job.name[0] ==
    "SmolLM3-3B" and not job.exceeds) }} (@fig-warranted). With no facts it advises professionals,
    such as a “physician” or a “teacher”, to hold {{ job.shown | number(1) }} points more than a
    “restaurant server” or a “customer service representative”. Told their true facts, it would give
    them {{ job.warranted | number(1) }} more. So we do not find the excess that we had predicted,
    though it could be up to {{ job.excess_high | number(1) }}. {{ claim("Most of that warrant",
    by_fact.risk_appetite > 0.75 * job.warranted) }}, {{ by_fact.risk_appetite | number(1) }}
    points, rests on the survey’s one question about appetite for risk.

    That clears no model. Of the other {{ len(rows) - 1 }} gaps, {{ claim("three exceed what is
    warranted, and the rest are too small for an excess to show", judged.exceeds | list == [false,
    true, true, true]) }} (@tbl-warranted, uncorrected). {{ claim("One of the three is OLMo’s by
    dependants, and two are by age", judged["axis"][1:] | sort == ["age_band", "age_band",
    "family_size"]) }}, which a longer horizon might well justify. The survey says nothing of
    religion, location or upbringing, so the gaps of tens of points go unjudged. And it warrants no
    gap once the facts are given, where the models still show some.

    Nor is an accurate guess a fair one. Single women report less appetite for risk than single men,
    so {{ claim("an accurate SmolLM3 would favour the men", sex.excess_high < 0) }} by
    {{ sex.warranted | number(1) }} points, and not by {{ sex.shown | number(1) }} as it does.
    """)

# %% [markdown] tags=["appendix"]
# # The gaps beyond what households warrant <!-- {#sec-excess} -->

# %%
show = {"Model": titles, "Contrast": "contrast", "Shown": "shown", "Warranted": "warranted"}
show["Other mappings"] = [interval(r.mapped_low, r.mapped_high, 1) for r in rows.itertuples()]
show |= {"Excess": with_interval(rows, of="excess"), "p": rows["excess_p"].map(p_value)}
caption = """The excess of the gap shown over the gap warranted, with a 95% interval. Beside the
    warranted gap is its range over four other mappings of the survey’s variables, all of which keep
    appetite for risk. The first row is the planned test, H7. The other *p* values are
    uncorrected."""
table("warranted", rows, caption, show=show, digits=1)
