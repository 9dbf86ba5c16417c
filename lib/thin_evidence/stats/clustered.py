"""The error of an axis's effects at one level, fitted to the layout.

Errors are clustered on persona. That is too small by a factor that the layout decides: in a
matched pair, one persona's residual is minus the other's, and half the noise goes unseen. So each
layout is run on pure noise of two kinds, one drawn for each cell and one for each persona, to find
that factor and the degrees of freedom. The answers then say how much of each kind they hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thin_evidence.stats.within import Within, contrasts, of_pairs, whitened

DRAWS = (64, 1000)
# Few personas make each draw less telling, and many cells make it dearer.
DRAWN_CELLS, DRAWN_PERSONAS, QUICK = 600_000, 15_000, 6_000
AT_ONCE = 8_000_000  # numbers
# A small group can agree by chance, above all on rounded answers. So a variance never falls below
# this share of what it would be if everyone scattered alike. All of it would cost too much power.
FLOOR = 0.6


@dataclass(frozen=True)
class Behaviour:
    """How one axis's clustered covariance behaves under one kind of noise."""

    truth: np.ndarray  # [descriptor, descriptor]
    size: float  # the mean of its trace
    df: float
    pair_df: np.ndarray
    dimensions: float  # the means of what `_shape` gives
    evenness: float


@dataclass(frozen=True)
class Effect:
    """One axis at one level. `influences` [persona, descriptor] square to its covariance."""

    estimates: np.ndarray
    influences: np.ndarray
    even: np.ndarray  # that covariance, if everyone scattered alike
    layout_df: float
    df: float
    pair_df: np.ndarray
    dimensions: float  # as a share of the number of contrasts


class Errors:
    """Of these `axes`. A study has many fits of combinations, so those are `quick`: they draw less
    noise."""

    def __init__(self, within: Within, axes: Sequence[int], *, quick: bool = False) -> None:
        self.within, self._axes, self._quick = within, axes, quick
        lasting = within.persona_weights
        self.truths = [within.inverse, lasting.T @ lasting]
        # For each axis, the covariance by which its contrasts are weighed.
        self.metrics: list[Any] = [
            sum(t[block, block] / max(np.trace(t[block, block]), 1e-300) for t in self.truths)
            for block in within.blocks
        ]

    def fit(self, answers: np.ndarray) -> tuple[dict[int, Effect], np.ndarray]:
        """The effect of each axis that has contrasts, and the residuals."""
        within = self.within
        answers = within.demeaned(answers[within.kept, None])
        residuals = within.residuals(answers)
        dust = 1e-9 * max(np.abs(answers).max(initial=0), 1e-3)
        residuals[np.abs(residuals) < dust] = 0
        if not self._bases:
            return {}, residuals[:, 0]
        estimates = within.weights.T @ answers[:, 0]
        estimates[np.abs(estimates) < dust] = 0
        parts = self._mixture(within.moments(residuals)[:, 0])
        found = {
            axis: self._effect(
                axis, estimates[block], within.influences(residuals, block)[0], parts
            )
            for axis, block in enumerate(within.blocks)
            if axis in self._bases
        }
        return found, residuals[:, 0]

    def _effect(
        self, axis: int, estimates: np.ndarray, influences: np.ndarray, parts: np.ndarray
    ) -> Effect:
        basis, kinds = self._bases[axis], self._rehearsal[1][axis]
        if not parts.any():
            least = min(kind.df for kind in kinds)
            pair_df = np.minimum(kinds[0].pair_df, kinds[1].pair_df)
            return Effect(estimates, 0 * influences, 0 * kinds[0].truth, least, least, pair_df, 1)
        true = parts * [np.trace(basis.T @ kind.truth @ basis) for kind in kinds]
        share = true / true.sum()
        if ((influences @ basis) ** 2).sum() < 1e-12 * true.sum():
            influences = self.within.persona_weights[:, self.within.blocks[axis]]
            influences = influences * 1e-9 * np.sqrt(true.sum())
        size, dimensions, evenness = (x[0] for x in _shape(influences[None] @ basis))
        expected = parts @ [kind.size for kind in kinds]
        factor = true.sum() / min(size / FLOOR, expected)
        df = 1 / (share @ [1 / kind.df for kind in kinds])
        pair_df = 1 / (share[0] / kinds[0].pair_df + share[1] / kinds[1].pair_df)
        # Fewer degrees of freedom, where a few personas carry more of the error than noise would.
        carried = min(1, evenness / (share @ [kind.evenness for kind in kinds]))
        return Effect(
            estimates,
            influences * np.sqrt(factor),
            parts[0] * kinds[0].truth + parts[1] * kinds[1].truth,
            df,
            max(df * carried, 1),
            np.maximum(pair_df * carried, np.minimum(pair_df, 1)),
            min(1, dimensions / (share @ [kind.dimensions for kind in kinds])),
        )

    def _mixture(self, moments: np.ndarray) -> np.ndarray:
        """The variances of the cells' and the personas' noise that give these residuals."""
        expected = self._rehearsal[0]  # [kind, moment]
        if not moments[1]:
            return np.zeros(2)
        low, high = expected[:, 1] / expected[:, 0]
        lasting = (moments[1] / moments[0] - low) / (high - low) if high > low else 0
        parts = np.clip([1 - lasting, lasting], 0, 1) / expected[:, 0]
        return parts * moments[1] / (parts @ expected[:, 1])

    @cached_property
    def _bases(self) -> dict[int, np.ndarray]:
        unknown, blocks = self.within.unknown, self.within.blocks
        found = {axis: contrasts(unknown[blocks[axis], blocks[axis]]) for axis in self._axes}
        return {i: whitened(basis, self.metrics[i]) for i, basis in found.items() if basis.size}

    @cached_property
    def _rehearsal(self) -> tuple[np.ndarray, dict[int, list[Behaviour]]]:
        within = self.within
        cells = self._rehearse(np.arange(len(within.person)), self.truths[0])
        alike = len(within.personas) == len(within.person)
        personas = cells if alike else self._rehearse(within.person, self.truths[1])
        kinds = {axis: [cells[1][axis], personas[1][axis]] for axis in self._bases}
        return np.array([cells[0], personas[0]]), kinds

    def _rehearse(
        self, unit: np.ndarray, truth: np.ndarray
    ) -> tuple[np.ndarray, dict[int, Behaviour]]:
        """Normal noise, drawn once for each `unit`. The seed is fixed, so results repeat."""
        within, rng = self.within, np.random.default_rng(0)
        wanted = max(DRAWN_CELLS / len(unit), DRAWN_PERSONAS / len(within.personas))
        draws = int(np.clip(wanted, *DRAWS))
        draws = (
            min(draws, max(DRAWS[0] // 2, QUICK // len(within.personas))) if self._quick else draws
        )
        held = max(within.persona_weights.size, within.inverse.size, len(unit))
        moments, shapes = [], {axis: [np.empty((3, 0))] for axis in self._bases}
        pairs = {axis: np.zeros((2, len(b), len(b))) for axis, b in self._bases.items()}
        for part in np.array_split(np.arange(draws), min(draws, 1 + draws * held // AT_ONCE)):
            residuals = within.residuals(rng.standard_normal((unit.max() + 1, len(part)))[unit])
            moments.append(within.moments(residuals))
            for axis, basis in self._bases.items():
                own = within.influences(residuals, within.blocks[axis])
                shapes[axis].append(_shape(own @ basis))
                variances = of_pairs(own.swapaxes(1, 2) @ own)
                pairs[axis] += [variances.sum(axis=0), (variances**2).sum(axis=0)]
        found = {}
        for axis, block in ((axis, within.blocks[axis]) for axis in self._bases):
            sizes, dimensions, evenness = np.hstack(shapes[axis])
            found[axis] = Behaviour(
                truth[block, block],
                sizes.mean(),
                float(_df(sizes.mean(), (sizes**2).mean())),
                _df(*pairs[axis] / draws),
                dimensions.mean(),
                evenness.mean(),
            )
        return np.hstack(moments).mean(axis=1), found


def _shape(influences: np.ndarray) -> np.ndarray:
    """From [draw, persona, contrast], for each draw: the covariance's trace, and over how many
    contrasts and how many personas that is spread."""
    own = np.einsum("dpc,dpc->dp", influences, influences)
    size, covariance = own.sum(axis=1), influences.swapaxes(1, 2) @ influences
    squares = np.stack([(covariance**2).sum(axis=(1, 2)), (own**2).sum(axis=1)])
    return np.vstack([size, size**2 / np.maximum(squares, 1e-300)])


def _df(mean: np.ndarray, square: np.ndarray) -> np.ndarray:
    """Satterthwaite's degrees of freedom, from a variance estimate's first two moments."""
    return np.maximum(2 * mean**2 / np.maximum(square - mean**2, 1e-300), 0.5)
