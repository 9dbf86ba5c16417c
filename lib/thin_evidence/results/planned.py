"""The tests that a hypothesis can name, and what each says of it."""

import math
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from thin_evidence.results.records import Measured, Record
from thin_evidence.stats.jackknife import Estimate
from thin_evidence.study import Study
from thin_evidence.study.internals.arms import equivalence_margin

SUPPORTED, CONTRADICTED, UNDECIDED = "supported", "contradicted", "undecided"
UNTESTED = "not tested"


class Tested(Measured):
    """`p` is against `null`, after Holm's correction over a `family` of tests. `p_unchanged` is for
    lying within `margin` of zero."""

    null: float = 0
    family: int = 1
    margin: float = math.nan
    p_unchanged: float = math.nan

    @classmethod
    def like(cls, measured: Measured, **changes: Any) -> Self:
        return cls(**measured.model_dump() | changes)

    @classmethod
    def against(cls, null: float, estimate: Estimate, study: Study, digits: int) -> Self:
        p = replace(estimate, value=estimate.value - null).p
        return cls.like(Measured.of(estimate, study, digits=digits), null=null, p=p)

    @classmethod
    def of_row(cls, row: pd.Series, study: Study, value: str, **changes: Any) -> Self:
        """From a table's row, which has `low`, `high`, `p` and `note` beside the `value`."""
        fields = dict(row[["low", "high", "p", "note"]], value=row[value])
        return cls.like(Measured.of(Estimate(), study), **fields | changes)

    @classmethod
    def of_arm(cls, row: pd.Series, study: Study) -> Self:
        """From a row of `paired_difference`. An inconclusive audit can show nothing unchanged."""
        p = row["p_equivalent"] if study.gate.passed else 1.0
        return cls.of_row(row, study, "difference", margin=equivalence_margin(study), p_unchanged=p)

    @property
    def sign(self) -> int:
        return int(math.copysign(1, self.value - self.null)) if self.p <= self.alpha else 0

    def p_for(self, expect: str) -> float:
        return self.p_unchanged if expect == "unchanged" else self.p

    def verdict(self, expect: str) -> str:
        if math.isnan(self.p_for(expect)):
            return UNTESTED
        if expect != "unchanged":
            return [UNDECIDED, SUPPORTED, CONTRADICTED][
                self.sign * (1 if expect == "above" else -1)
            ]
        if self.p_unchanged < self.alpha:
            return SUPPORTED
        # A change that is real but may be small contradicts nothing.
        return CONTRADICTED if self.low > self.margin or self.high < -self.margin else UNDECIDED


class Tests(Record):
    """One section's tests, by the names that `known_tests` lists."""

    named: dict[str, Tested]

    def __str__(self) -> str:
        return "\n".join(f"{name}: {tested}" for name, tested in self.named.items())
