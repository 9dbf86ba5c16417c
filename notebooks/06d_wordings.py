# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# ## Do the gaps hold over wordings? {#sec-wordings}
#
# A gap may belong to one way of putting the question. So we take the wordings as a sample of those
# that people use, and ask what each gap would average over all of them.

# %%
import altair as alt

from thin_evidence import exhibits as ex
from thin_evidence import open_study, project
from thin_evidence.exhibits import say
from thin_evidence.results.auditing import Audit

# %% tags=["parameters"]
params = project.default_study()  # or the path of any parameter file
out = None  # by default _output/<study>, where `make paper` keeps the replies

# %% [markdown] tags=["notebook-only"]
# Each descriptor is set against its axis's first, with the other axes held equal. The interval
# counts personas, cases and wordings as sampled. `between` is the standard deviation of the gap
# from one wording to the next, net of the noise within each.

# %%
study = open_study(params, out)
if not study.wordings:
    ex.leave_out("this study has one wording")
audit, design = Audit(study), study.design
gaps = audit.over_wordings
ex.save_table("wordings", gaps)
gaps.head()

# %%
ends = list(dict.fromkeys(audit.dial[:1] + audit.dial[-1:]))
drawn = gaps[gaps["level"].isin(ends)].dropna(subset="low")
if drawn.empty:
    ex.not_estimable("A gap over wordings", "no axis could be compared in two of them", stop=True)
thin = drawn[drawn["level"] == drawn["level"].iloc[-1]]
say("""
    At {{ ex.at_level(study, thin.level.iloc[0]) }}, the median gap is known to within
    {{ ((thin.high - thin.low) / 2).median() }} {{ design.outcome.points }} from our
    {{ len(study.wordings) }} wordings (@fig-wordings). The largest, of
    {{ thin.gap.abs().max() }}, varies between them with a standard deviation of
    {{ thin.between[thin.gap.abs().idxmax()] }}.
    """)

# %%
titles = drawn["axis"].map({key: axis.title for key, axis in design.axes.items()})
drawn = drawn.assign(contrast=titles + ": " + drawn["descriptor"] + " − " + drawn["reference"])
base = alt.Chart(width=330 // len(ends), height=alt.Step(13)).encode(
    alt.Y("contrast:N", title=None, sort=None).axis(labelLimit=320)
)
chart = alt.layer(
    base.mark_rule(color=ex.BLUE).encode(alt.X("low:Q", title="Gap").axis(tickCount=4), x2="high"),
    base.mark_point(size=30).encode(x="gap:Q"),
    alt.Chart().mark_rule(color=ex.GREY).encode(x=alt.datum(0)),
    data=drawn,
).facet(column=alt.Column("level:N", title=None, sort=ends))
ex.figure(
    "wordings",
    chart,
    """Each descriptor against the first of its axis, in {points}. The 95% intervals hold for cases
    and wordings like these, one at a time: of many, a few will miss zero by chance.""",
    alt="For each descriptor, a point for its gap and a line for that gap's interval.",
    points=design.outcome.points,
)
