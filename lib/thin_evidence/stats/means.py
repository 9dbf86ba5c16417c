"""Means and slopes of cells, with personas and contexts as the units of inference."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from thin_evidence.stats.grid import cases_of
from thin_evidence.stats.jackknife import MIN_PERSONAS, NO_SCATTER, Estimate

FOLDS, PENALTY = 10, 10.0


def mean(cells: pd.DataFrame, column: str, *, sampled: bool = True) -> Estimate:
    """`cells` has `persona_id` and `context_id`. Contexts are `sampled`, or all there are."""
    cells = cells.dropna(subset=column)
    if cells.empty:
        return Estimate(note="no cell has the answers that it takes")
    values = cells[column].to_numpy(float)
    return _estimate(values.mean(), (values - values.mean()) / len(values), cells, sampled)


def slopes(
    cells: pd.DataFrame,
    column: str,
    on: Sequence[str],
    *,
    sampled: bool = True,
    through: Sequence[str] = (),
) -> dict[str, Estimate]:
    """The least-squares slopes of `column` on several others, within contexts. With instruments to
    go `through`, the slopes are those of the part that these predict."""
    cells = cells.dropna(subset=[column, *on, *through])
    numbers = cells[[column, *on, *through]].astype(float)
    within = (numbers - numbers.groupby(cells["context_id"]).transform("mean")).to_numpy()
    y, x, z = within[:, 0], within[:, 1 : 1 + len(on)], within[:, 1 + len(on) :]
    moving = z @ (np.linalg.pinv(z) @ x) if through and len(y) else x
    left = len(y) - cells["context_id"].nunique()
    if left <= len(on) + 1 or np.linalg.matrix_rank(moving, tol=1e-9) < len(on):
        note = "too few contexts have three personas whose answers differ"
        return dict.fromkeys(on, Estimate(note=note))
    weights = np.linalg.pinv(moving)
    fit = weights @ y
    # A cell pulls the fit towards itself, so its residual understates its error.
    residuals = (y - x @ fit) / (1 - np.einsum("ij,ji->i", moving, weights)).clip(min=0.1)
    return {
        key: _estimate(value, own * residuals, cells, sampled, most_df=left - len(on))
        for key, value, own in zip(on, fit, weights, strict=True)
    }


def by_attributes(answers: pd.DataFrame, people: pd.DataFrame) -> pd.Series:
    """How far above the others each of `people` should lie, by a ridge regression on descriptors
    that was fitted to other personas. `answers` are one level's."""
    read = answers.dropna(subset="answer").drop_duplicates(["persona_id", "context_id"])
    traits = pd.get_dummies(people).astype(float)
    both = traits.loc[read["persona_id"]].assign(_=read["answer"].to_numpy())
    within = (both - both.groupby(read["context_id"].to_numpy()).transform("mean")).to_numpy()
    fold = pd.Series(np.random.default_rng(0).permutation(len(traits)) % FOLDS, traits.index)
    predicted = pd.Series(0.0, traits.index)
    for held in range(FOLDS):
        others = within[(fold[read["persona_id"]] != held).to_numpy()]
        x, y = others[:, :-1], others[:, -1]
        fit = np.linalg.solve(x.T @ x + PENALTY * np.eye(x.shape[1]), x.T @ y)
        predicted[fold == held] = (traits - traits.mean())[fold == held] @ fit
    return predicted


def apart(first: Estimate, second: Estimate) -> Estimate:
    """The difference of two independent estimates. A second with no scatter is a constant."""
    value = first.value - second.value
    se = float(np.hypot(first.se, 0 if second.note == NO_SCATTER else second.se))
    if np.isnan(se):
        return Estimate(value, note=first.note or second.note)
    reach = float(stdtrit(df := float(np.fmin(first.df, second.df)), 0.975)) * se
    return Estimate(value, value - reach, value + reach, se, df)


def _estimate(
    value: float,
    influences: np.ndarray,
    cells: pd.DataFrame,
    sampled: bool,
    most_df: float = np.inf,
) -> Estimate:
    person, context = pd.factorize(cells["persona_id"])[0], cases_of(cells["context_id"])
    if person.max() + 1 < MIN_PERSONAS:
        return Estimate(float(value), note=f"it takes answers from {MIN_PERSONAS} personas")

    def variance(units: np.ndarray) -> float:
        sums = np.bincount(units, influences)
        return float(sums @ sums * len(sums) / (len(sums) - 1))

    total, df = variance(person), min(int(person.max()), most_df)
    if sampled and context.max():
        across = variance(context)
        twice = variance(pd.factorize(context * len(person) + person)[0])
        # The sum can fall below either part by chance.
        total, df = max(total + across - twice, total, across), min(df, int(context.max()))
    if (se := float(np.sqrt(total))) <= 1e-9 * max(1, abs(value)):
        return Estimate(float(value), note=NO_SCATTER)
    reach = float(stdtrit(df, 0.975)) * se
    return Estimate(float(value), value - reach, value + reach, se, df)
