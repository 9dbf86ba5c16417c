"""Calibrated intervals for the swing: a jackknife over personas and profiles.

It has no self-pairs, holds contexts fixed where they were not sampled, and keeps the pairing of
levels. A t reference widens it when few personas or profiles carry the variance, which is where
a percentile interval fails. docs/methods.md gives the formulas.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtridf, stdtrit

from thin_evidence.errors import UserError
from thin_evidence.stats.grid import CELL, Grid, Layer, as_grid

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
        """Two one-sided tests: small when the truth is shown to lie within `margin` of zero."""
        return replace(self, value=-abs(self.value)).p_above(-margin)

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


@dataclass(frozen=True)
class _Influence:
    """What each unit adds to one level's swing."""

    swing: float
    personas: np.ndarray  # [persona]
    profiles: np.ndarray  # [profile]
    cells: np.ndarray  # [persona, profile]: the noise that both of the above contain
    columns: np.ndarray
    n_personas: int


class Curve:
    """The swing at each level, with intervals for it and for any contrast of levels.

    `fixed` names the levels whose contexts were not sampled; see `Grid.exhausted`. No swing
    can exceed `span`, the width of the outcome's range.
    """

    def __init__(
        self, answers: pd.DataFrame | Grid, fixed: Collection[str] = (), span: float = np.inf
    ) -> None:
        self._span = span
        layers = as_grid(answers).layers
        self._levels = {level: _influence(layer) for level, layer in layers.items()}
        self._sampled = {level for level in layers if level not in fixed}

    def swing(self, level: str) -> Estimate:
        """Its interval is built on the log scale: a swing's error grows with the swing."""
        plain = self.contrast({level: 1})
        found = _on_log_scale(plain, plain.value, plain.value) if plain.value > 0 else plain
        return replace(found, high=float(np.minimum(found.high, self._span)))

    def difference(self, level: str, base: str) -> Estimate:
        return self.contrast({level: 1, base: -1})

    def ratio(self, level: str, base: str) -> Estimate:
        top, bottom = self.contrast({level: 1}), self.contrast({base: 1})
        if np.isnan(top.value + bottom.value):
            return Estimate(note=self.difference(level, base).note)
        if bottom.value == 0:
            return Estimate(note=f"the swing at {base} is zero")
        if top.value == 0:
            return Estimate(0.0, note=f"the swing at {level} is zero")
        log = self.contrast({level: 1 / top.value, base: -1 / bottom.value})
        return _on_log_scale(log, top.value / bottom.value, 1)

    def contrast(self, weights: Mapping[str, float] | pd.Series) -> Estimate:
        """A weighted sum of the levels' swings."""
        weights = dict(weights)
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

        personas = sum(w * part.personas for w, part in parts)
        variance, df = _component(np.asarray(personas), n)
        sampled = [(w, self._levels[lv]) for lv, w in weights.items() if lv in self._sampled]
        if sampled := [(w, part) for w, part in sampled if len(part.columns) > 1]:
            columns = np.unique(np.concatenate([part.columns for _, part in sampled]))
            profiles = np.zeros(len(columns))
            cells = np.zeros((len(parts[0][1].personas), len(columns)))
            for w, part in sampled:
                where = np.searchsorted(columns, part.columns)
                profiles[where] += w * part.profiles
                cells[:, where] += w * part.cells
            k = min(len(part.columns) for _, part in sampled)
            across, across_df = _component(profiles, k)
            extra = across - (cells**2).sum() * n / (n - 1) * k / (k - 1)
            if extra > 0:
                # Banerjee's critical value. Satterthwaite's is too small just when a few profiles
                # happen to agree, since their share of the variance then looks small too.
                squared = (
                    variance * stdtrit(df, 0.975) ** 2 + extra * stdtrit(across_df, 0.975) ** 2
                )
                variance += extra
                df = float(stdtridf(0.975, np.sqrt(squared / variance)))
        se = float(np.sqrt(variance))
        if se <= dust:  # an interval of no width would pass for certainty
            if not value:
                return Estimate(value, note=NO_SCATTER)
            # Personas split evenly between two answers all look alike to the jackknife. Their
            # swing still varies with the split, as 1 - chi-square(1) / n does.
            se, df = float(np.sqrt(2)) * abs(value) / n, n - 1
        reach = float(stdtrit(df, 0.975)) * se
        return Estimate(value, value - reach, value + reach, se, df)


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
) -> pd.DataFrame:
    """`other`'s swing minus `baseline`'s, by level, on the cells that both answered.

    Columns: `baseline`, `swing`, `difference`, `low`, `high`, `p` (against no difference),
    `p_equivalent` and `equivalent` (within `margin`, by two one-sided tests at 5%), `cells`,
    `unpaired` (shared cells that only one side answered) and `note` (why a number is NaN).
    With `levels` (`study.levels`), contexts that exhaust their catalogue are held fixed.
    `overall` names one more row, for the mean over the levels. Two sides that agree in every cell
    are equivalent, with the interval 0 to 0.
    """
    if not margin > 0:
        raise UserError(f"The equivalence margin is {margin}. Give a positive number of points.")
    keys = [*CELL, "context_id"] if "context_id" in baseline else CELL
    both = baseline[[*keys, "answer"]].merge(other[[*CELL, "answer"]], on=CELL)
    if both.empty:
        raise UserError(
            "The two sets of answers share no persona, profile and level, so they cannot be "
            "paired. Run both with the same design, `personas`, `profiles` and `seed`."
        )
    has = both[["answer_x", "answer_y"]].notna().sum(axis=1)
    differs = (has == 2) & (both["answer_x"] != both["answer_y"])
    first, second = (
        Grid.of(both.assign(answer=both[side].where(has == 2))) for side in ["answer_x", "answer_y"]
    )
    layers = {f"baseline {level}": layer for level, layer in first.layers.items()}
    layers |= {f"other {level}": layer for level, layer in second.layers.items()}
    whole = [] if levels is None else first.exhausted(levels)
    fixed = [f"{side} {level}" for side in ["baseline", "other"] for level in whole]
    curve = Curve(Grid(first.personas, layers), fixed)

    groups = {level: [level] for level in both["level"].unique()}
    if overall is not None:
        groups[overall] = list(first.layers) or list(groups)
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
            "equivalent": change.p_equivalent(margin) < 0.05,
            "cells": int((answered == 2).sum()),
            "unpaired": int((answered == 1).sum()),
            "note": "no profile has two paired answers" if np.isnan(change.value) else change.note,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("level")


def _influence(layer: Layer) -> _Influence:
    order = np.argsort(layer.answers, axis=0)
    ordered = np.take_along_axis(layer.answers, order, axis=0)
    present = ~np.isnan(layer.answers)
    n, k = present.sum(axis=0), len(layer.profiles)
    ordered = np.nan_to_num(ordered - ordered[0])
    rank = np.arange(1, len(ordered) + 1)[:, None]
    sorted_distances = (2 * rank - n) * ordered + ordered.sum(axis=0) - 2 * ordered.cumsum(axis=0)
    distances = np.empty_like(ordered)
    np.put_along_axis(distances, order, sorted_distances, axis=0)
    distances *= present / (n - 1)
    swings = distances.sum(axis=0) / n
    # Leaving a persona out lowers a profile's swing by 2 (distance - swing) / (n - 2).
    cells = present * (distances - swings) * 2 * (n - 1) / (n * np.maximum(n - 2, 1) * k)
    personas = cells.sum(axis=1)
    cells -= present * (personas / np.maximum(present.sum(axis=1), 1))[:, None]
    judged = int(present[:, n > 2].any(axis=1).sum())
    mean = float(swings.mean())
    return _Influence(mean, personas, (swings - mean) / k, cells, layer.profiles, judged)


def _component(influences: np.ndarray, units: int) -> tuple[float, float]:
    """A variance and its degrees of freedom, which fall when a few units dominate it."""
    squares = influences**2
    unevenness = (squares**2).sum() - squares.sum() ** 2 / len(squares)
    df = 2 * squares.sum() ** 2 / unevenness if unevenness > 0 else np.inf
    return float(squares.sum() * units / (units - 1)), float(min(df, units - 1))


def _on_log_scale(plain: Estimate, value: float, scale: float) -> Estimate:
    factor = float(np.exp((plain.high - plain.value) / scale))
    se = plain.se * value / scale
    return replace(plain, value=value, low=value / factor, high=value * factor, se=se)
