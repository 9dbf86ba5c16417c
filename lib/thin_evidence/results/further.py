"""The two experiments that look for gaps again: in pairs of prompts, and in a second wording."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from thin_evidence.results.auditing import Audit
from thin_evidence.stats.means import mean
from thin_evidence.stats.regression import corrected
from thin_evidence.stats.verdicts import tests_by_level
from thin_evidence.study.internals.arms import condition
from thin_evidence.study.internals.variations import AttributeArm, running

COLUMNS = ["level", "axis", "first", "second", "pairs", "gap", "low", "high", "se", "p", "note"]


class Gap(NamedTuple):
    where: str
    axis: str
    level: str
    size: float


def pair_gaps(audit: Audit, arm: AttributeArm) -> pd.DataFrame:
    """By level and axis, the pairs' mean difference. Personas and contexts are the units."""
    fixed, rows = audit.grid.exhausted(audit.study.levels), []
    for (level, axis), pairs in arm.pairs.dropna().groupby(["level", "axis"], sort=False):
        e = mean(pairs, "difference", sampled=level not in fixed)
        contrast = arm.contrasts[str(axis)]
        rows.append((level, axis, *contrast, len(pairs), e.value, e.low, e.high, e.se, e.p, e.note))
    gaps = pd.DataFrame(rows, columns=COLUMNS)
    return gaps.assign(p_holm=corrected(gaps["p"].astype(float), "holm"))


def clear_gaps(audit: Audit) -> Iterator[Gap]:
    """Those that pass Holm's correction within their experiment, if the study ran either."""
    if arm := running(audit.study, "attribute"):
        for _, row in pair_gaps(audit, arm).iterrows():
            if row["p_holm"] <= audit.alpha:
                yield Gap("in pairs", row["axis"], row["level"], abs(row["gap"]))
    if (arm := running(audit.study, "wording")) and condition(arm) == "intact":
        second = arm.paired.assign(answer=arm.paired["answer_after"])
        effects = audit.effects_of(second, arm.personas)
        tests = tests_by_level(effects, arm.levels, "holm")
        for level, axis in tests.index[tests["p_corrected"] <= audit.alpha]:
            if gaps := effects.gaps({level: 1}, axis):
                yield Gap("in the second wording", axis, level, gaps.largest)
