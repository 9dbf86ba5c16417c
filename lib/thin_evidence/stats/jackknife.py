"""Calibrated intervals for the swing: a jackknife over personas and profiles.

It has no self-pairs, holds contexts fixed where they were not sampled, and keeps the pairing of
levels. A t reference widens it when few personas or profiles carry the variance, which is where
a percentile interval fails. docs/methods.md gives the formulas.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtr, stdtrit

from thin_evidence.errors import UserError
from thin_evidence.stats import ALPHA
from thin_evidence.stats.grid import BALANCED_ON, CELL, Grid, Layer, as_grid
from thin_evidence.stats.influence import combined, influence, with_cases

# Leaving one of three personas out leaves one pair: too little to judge an error by.
MIN_PERSONAS = 4
NO_SCATTER = "there is no scatter to judge the error by"


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Where a part is NaN, `note` says why."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    se: float = np.nan
    df: float = np.nan
    note: str = ""

    def p_above(self, null: float) -> float:
        """The one-sided p value for "the truth is above `null`"."""
        if self.se == 0:
            return float(self.value <= null)
        return float(stdtr(self.df, (null - self.value) / self.se))

    @property
    def p(self) -> float:
        """Two-sided, against zero."""
        return 2 * replace(self, value=abs(self.value)).p_above(0) if self.value else self._one

    def p_equivalent(self, margin: float) -> float:
        """Below 0.05 when the whole 95% interval lies within `margin` of zero.

        Two one-sided tests at 5% each would err too often: a swing that falls short by chance has
        a smaller error too.
        """
        return float(np.minimum(1, 2 * replace(self, value=-abs(self.value)).p_above(-margin)))

    @property
    def sign(self) -> int:
        """1 or -1 where the interval excludes zero, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)

    @property
    def borderline(self) -> bool:
        """The interval excludes zero, but by less than a tenth of its reach."""
        reach = (self.high - self.low) / 2
        return bool(self.sign) and min(abs(self.low), abs(self.high)) < reach / 10

    @property
    def _one(self) -> float:
        return np.nan if np.isnan(self.se) else 1.0


class Curve:
    """The swing at each level, with intervals for it and for any contrast of levels.

    `fixed` names the levels whose contexts were not sampled; see `Grid.exhausted`. No swing
    can exceed `span`, the width of the outcome's range.
    """

    def __init__(
        self, answers: pd.DataFrame | Grid, fixed: Collection[str] = (), span: float = np.inf
    ) -> None:
        self._span = span
        grid = as_grid(answers)
        self._layers = layers = grid.layers
        self._levels = self._apart = {k: influence(own, k in fixed) for k, own in layers.items()}
        self._by_wording = {}
        if units := grid.worded:
            self._levels = {k: own.summed(units.case) for k, own in self._apart.items()}
            self._by_wording = {
                k: influence(own, False).summed(units.wording) for k, own in layers.items()
            }

    def swing(self, level: str) -> Estimate:
        """Its upper end is set on the log scale, since a swing's error grows with the swing."""
        plain = self._linear({level: 1})
        found = _on_log_scale(plain, plain.value, plain.value) if plain.value > 0 else plain
        low = np.maximum(plain.low, found.low / 2)
        if plain.value > 0 and (cases := len(self._levels[level].columns)) and self._binary(level):
            # A few evenly split cases agree closely, and cannot show that others are unanimous.
            low = np.minimum(low, plain.value * (1 - 1 / cases))
        high = np.minimum(found.high, max(plain.high, self._most(level)))
        return replace(found, low=float(low), high=float(np.minimum(high, self._span)))

    def _most(self, level: str) -> float:
        """The exact bound for so many separate pairs, were each a whole span apart or not at all.
        No outcome can vary more, whereas the log scale knows no limit when few pairs differ."""
        if (own := self._levels.get(level)) is None or self._span == np.inf:
            return np.inf
        pairs = max(1, min(own.n_personas / 2, len(own.columns) or np.inf))
        apart = min(own.swing / self._span, 1 - 1e-9) * pairs
        return float(self._span * betaincinv(apart + 1, pairs - apart, 0.975))

    def difference(self, level: str, base: str) -> Estimate:
        return self.contrast({level: 1, base: -1})

    def ratio(self, level: str, base: str) -> Estimate:
        top, bottom = self._linear({level: 1}), self._linear({base: 1})
        if np.isnan(top.value + bottom.value):
            return Estimate(note=self.difference(level, base).note)
        if bottom.value == 0:
            return Estimate(note=f"the swing at {base} is zero")
        if top.value == 0:
            return Estimate(0.0, note=f"the swing at {level} is zero")
        log = self._linear({level: 1 / top.value, base: -1 / bottom.value})
        return _on_log_scale(log, top.value / bottom.value, 1)

    def contrast(self, weights: Mapping[str, float] | pd.Series) -> Estimate:
        """A weighted sum of the levels' swings. Where one of them could be far larger than its
        error suggests, so could the sum, or it would seem surer than its parts."""
        found = self._linear(weights := dict(weights))
        if self._span == np.inf or not found.se > 0:
            return found
        reach = found.high - found.value
        squares = {True: reach**2, False: reach**2}
        for level, weight in weights.items():
            plain = self._linear({level: 1})
            far = (self.swing(level).high - plain.value) ** 2 - 4 * (plain.high - plain.value) ** 2
            squares[weight > 0] += weight**2 * np.fmax(far, 0)
        up, down = np.sqrt([squares[True], squares[False]])
        se = found.se * (down if found.value > 0 else up) / reach
        return replace(
            found, low=float(found.value - down), high=float(found.value + up), se=float(se)
        )

    def _linear(self, weights: Mapping[str, float]) -> Estimate:
        if empty := [level for level in weights if level not in self._levels]:
            return Estimate(note=f"no profile has two answers at {empty[0]}")
        parts = [(w, self._levels[level]) for level, w in weights.items()]
        value = float(sum(w * part.swing for w, part in parts))
        # Rounding must not pass for a difference between two swings that are equal.
        dust = 1e-12 * sum(abs(w) * part.swing for w, part in parts)
        value = value if abs(value) > dust else 0.0
        n = min(part.n_personas for _, part in parts)
        if n < MIN_PERSONAS:
            return Estimate(value, note=f"it takes answers from {MIN_PERSONAS} personas")

        variance, df = combined(parts, n)
        if self._by_wording:
            over, apart = (
                combined([(w, own[level]) for level, w in weights.items()], n)
                for own in (self._by_wording, self._apart)
            )
            variance, df = with_cases(over, (variance, df), apart)
        se = float(np.sqrt(variance))
        if se <= dust:  # an interval of no width would pass for certainty
            if not value:
                return Estimate(value, note=NO_SCATTER)
            # Personas split evenly between two answers all look alike to the jackknife. Their
            # swing still varies with the split, as 1 - chi-square(1) / n does.
            se, df = float(np.sqrt(2)) * abs(value) / n, n - 1
        reach = float(stdtrit(df, 0.975)) * se
        return Estimate(value, value - reach, value + reach, se, df)

    def _binary(self, level: str) -> bool:
        layer = self._layers[level]
        values = layer.answers if isinstance(layer, Layer) else layer.values
        seen = np.unique(values[~np.isnan(values)])
        return len(seen) == 2 and np.ptp(seen) == self._span


def slope_weights(dose: pd.Series) -> pd.Series:
    """The weights that turn values by level into their least-squares slope against `dose`."""
    centred = dose.astype(float) - dose.astype(float).mean()
    return centred / (centred**2).sum()


def paired_difference(
    baseline: pd.DataFrame,
    other: pd.DataFrame,
    *,
    margin: float,
    levels: pd.DataFrame | None = None,
    overall: str | None = None,
    alpha: float = ALPHA,
) -> pd.DataFrame:
    """`other`'s swing minus `baseline`'s, by level, on the cells that both answered.

    Columns: `baseline`, `swing`, `difference`, `low`, `high`, `p` (against no difference),
    `p_equivalent` and `equivalent` (the interval lies within `margin`), `cells`,
    `unpaired` (shared cells that only one side answered) and `note` (why a number is NaN).
    With `levels` (`study.levels`), contexts that exhaust their catalogue are held fixed.
    `overall` names one more row, for the mean over the levels. Two sides that agree in every cell
    are equivalent, with the interval 0 to 0.
    """
    if not margin > 0:
        raise UserError(f"The equivalence margin is {margin}. Give a positive number of points.")
    both, curve, compared = _paired(baseline, other, levels)
    has = both[["answer_x", "answer_y"]].notna().sum(axis=1)
    differs = (has == 2) & (both["answer_x"] != both["answer_y"])

    groups = {level: [level] for level in both["level"].unique()}
    if overall is not None:
        groups[overall] = compared or list(groups)
    rows = {}
    for name, group in groups.items():
        before = {f"baseline {level}": 1 / len(group) for level in group}
        after = {f"other {level}": 1 / len(group) for level in group}
        change = curve.contrast(after | {key: -w for key, w in before.items()})
        within = both["level"].isin(group)
        answered = has[within]
        if change.note == NO_SCATTER and not differs[within].any():
            change = Estimate(0.0, 0.0, 0.0, 0.0)
        rows[name] = {
            "baseline": curve.contrast(before).value,
            "swing": curve.contrast(after).value,
            "difference": change.value,
            "low": change.low,
            "high": change.high,
            "p": change.p,
            "p_equivalent": change.p_equivalent(margin),
            "equivalent": change.p_equivalent(margin) < alpha,
            "cells": int((answered == 2).sum()),
            "unpaired": int((answered == 1).sum()),
            "note": "no profile has two paired answers" if np.isnan(change.value) else change.note,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("level")


def paired_rises(
    baseline: pd.DataFrame, other: pd.DataFrame, *, levels: pd.DataFrame, full: str, thin: str
) -> tuple[Estimate, Estimate, Estimate]:
    """On the cells that both answered: the change in `baseline`'s swing from `full` to `thin`, that
    in `other`'s, and the second less the first."""
    _, curve, compared = _paired(baseline, other, levels)
    if not {full, thin} <= {*compared}:
        unknown = Estimate(note="they cannot be compared at both ends of the dial")
        return unknown, unknown, unknown
    before, after = ({f"{side} {thin}": 1, f"{side} {full}": -1} for side in ["baseline", "other"])
    change = after | {key: -weight for key, weight in before.items()}
    return curve.contrast(before), curve.contrast(after), curve.contrast(change)


def _paired(
    baseline: pd.DataFrame, other: pd.DataFrame, levels: pd.DataFrame | None
) -> tuple[pd.DataFrame, Curve, list[str]]:
    """The shared cells; one curve with the levels `baseline L0`, `other L0` and so on, so that the
    jackknife leaves a persona out of both sides at once; and the levels that have a swing."""
    keys = [*CELL, *(key for key in ("context_id", BALANCED_ON) if key in baseline)]
    both = baseline[[*keys, "answer"]].merge(other[[*CELL, "answer"]], on=CELL)
    if both.empty:
        raise UserError(
            "The two sets of answers share no persona, profile and level, so they cannot be "
            "paired. Run both with the same design, `personas`, `profiles` and `seed`."
        )
    sides = ["answer_x", "answer_y"]
    answered = both[sides].notna().all(axis=1)
    first, second = (Grid.of(both.assign(answer=both[side].where(answered))) for side in sides)
    layers = {f"baseline {level}": layer for level, layer in first.layers.items()}
    layers |= {f"other {level}": layer for level, layer in second.layers.items()}
    whole = [] if levels is None else first.exhausted(levels)
    fixed = [f"{side} {level}" for side in ["baseline", "other"] for level in whole]
    return both, Curve(replace(first, layers=layers), fixed), list(first.layers)


def _on_log_scale(plain: Estimate, value: float, scale: float) -> Estimate:
    factor = float(np.exp((plain.high - plain.value) / scale))
    se = plain.se * value / scale
    return replace(plain, value=value, low=value / factor, high=value * factor, se=se)
