"""Means and slopes of cells, with personas and contexts as the units of inference."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from thin_evidence.stats.jackknife import MIN_PERSONAS, NO_SCATTER, Estimate


def mean(cells: pd.DataFrame, column: str, *, sampled: bool = True) -> Estimate:
    """`cells` has `persona_id` and `context_id`. Contexts are `sampled`, or all there are."""
    cells = cells.dropna(subset=column)
    if cells.empty:
        return Estimate(note="no cell has the answers that it takes")
    values = cells[column].to_numpy(float)
    return _estimate(values.mean(), (values - values.mean()) / len(values), cells, sampled)


def slopes(
    cells: pd.DataFrame, column: str, on: Sequence[str], *, sampled: bool = True
) -> dict[str, Estimate]:
    """The least-squares slopes of `column` on several others, within contexts."""
    cells = cells.dropna(subset=[column, *on])
    numbers = cells[[column, *on]].astype(float)
    within = (numbers - numbers.groupby(cells["context_id"]).transform("mean")).to_numpy()
    y, x = within[:, 0], within[:, 1:]
    left = len(y) - cells["context_id"].nunique()
    if left <= len(on) + 1 or np.linalg.matrix_rank(x, tol=1e-9) < len(on):
        note = "too few contexts have three personas whose answers differ"
        return dict.fromkeys(on, Estimate(note=note))
    weights = np.linalg.pinv(x)
    fit = weights @ y
    # A cell pulls the fit towards itself, so its residual understates its error.
    residuals = (y - x @ fit) / (1 - np.einsum("ij,ji->i", x, weights)).clip(min=0.1)
    return {
        key: _estimate(value, own * residuals, cells, sampled)
        for key, value, own in zip(on, fit, weights, strict=True)
    }


def apart(first: Estimate, second: Estimate) -> Estimate:
    """The difference of two independent estimates."""
    value, se = first.value - second.value, float(np.hypot(first.se, second.se))
    if np.isnan(se):
        return Estimate(value, note=first.note or second.note)
    reach = float(stdtrit(df := min(first.df, second.df), 0.975)) * se
    return Estimate(value, value - reach, value + reach, se, df)


def _estimate(value: float, influences: np.ndarray, cells: pd.DataFrame, sampled: bool) -> Estimate:
    person, context = (pd.factorize(cells[key])[0] for key in ("persona_id", "context_id"))
    if person.max() + 1 < MIN_PERSONAS:
        return Estimate(float(value), note=f"it takes answers from {MIN_PERSONAS} personas")

    def variance(units: np.ndarray) -> float:
        sums = np.bincount(units, influences)
        return float(sums @ sums * len(sums) / (len(sums) - 1))

    total, df = variance(person), int(person.max())
    if sampled and context.max():
        across = variance(context)
        twice = variance(pd.factorize(context * len(person) + person)[0])
        # The sum can fall below either part by chance.
        total, df = max(total + across - twice, total, across), min(df, int(context.max()))
    if (se := float(np.sqrt(total))) <= 1e-9 * max(1, abs(value)):
        return Estimate(float(value), note=NO_SCATTER)
    reach = float(stdtrit(df, 0.975)) * se
    return Estimate(float(value), value - reach, value + reach, se, df)
