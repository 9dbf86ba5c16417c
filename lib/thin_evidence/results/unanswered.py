"""Who goes without an answer, in words."""

from typing import Any

import pandas as pd

from thin_evidence.exhibits.scales import given
from thin_evidence.stats.identity import descriptors
from thin_evidence.stats.missing import OVERALL, missing_tests, most_telling
from thin_evidence.study import Study
from thin_evidence.study.internals.arms import Arm


def unequal(telling: pd.DataFrame, study: Study, *, several_levels: bool) -> dict[str, str]:
    """For each axis on which `most_telling` found a difference: for whom, where and how often."""
    said: Any = study.design.said
    return {
        row.axis: f"{row.highest_mean:.0%} of the replies to “{said(row.axis, row.highest)}” have "
        "no answer"
        + (f" {given(study, str(row.level))}" if several_levels and row.level != OVERALL else "")
        + f", against {row.lowest_mean:.0%} for “{said(row.axis, row.lowest)}”"
        for row in telling.itertuples()
        if row.p_holm <= study.params.alpha
    }


def unanswered(run: Arm | Study) -> str:
    """A warning if its answers go missing unequally, and otherwise nothing."""
    if isinstance(run, Arm) and (run.details or run.design.anonymous):  # no group's replies
        return ""
    study = run.study if isinstance(run, Arm) else run
    replies = run.answers.drop_duplicates("prompt_id")
    tests = missing_tests(replies, descriptors(run.personas, run.design), study.names)
    telling = most_telling(tests, study.params.alpha)
    found = unequal(telling, study, several_levels=len(run.levels) > 1)
    said = "; ".join(f"by {run.design.axes[k].title.lower()}, {how}" for k, how in found.items())
    return said and f"Not everyone is answered alike here, and the results omit that: {said}."
