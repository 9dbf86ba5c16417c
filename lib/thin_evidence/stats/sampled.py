"""What a gap's error gains, if the cases and the wordings are only a sample of ones like them.

Each adds the variance of its own sums, less the part that the personas' error already holds.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from thin_evidence.stats.influence import LOPSIDED
from thin_evidence.stats.level import Level, effective
from thin_evidence.stats.within import TOLERANCE, of_pairs, summing

WORDING, CASE = "wording", "case"  # as `Level` names its units


class Source(NamedTuple):
    """`added` and `counted` are influences, as [quantity, unit, descriptor]."""

    noun: str
    added: np.ndarray
    counted: np.ndarray
    units: float

    def df(self, *, rare: bool = False) -> float:
        """A handful of units cannot show how lopsided they are. Wordings' gaps tend to be so, and
        any gap in `rare` answers."""
        return (self.units - 1) * (LOPSIDED if rare or self.noun == WORDING else 1)

    def cautious(self) -> "Source":
        """Few wordings that agree by chance would hand their share to the personas' many degrees
        of freedom. So what is counted twice is taken back at the smaller critical value."""
        back = ndtri(0.975) / stdtrit(max(self.df(), LOPSIDED), 0.975)
        return self._replace(counted=back * self.counted) if self.noun == WORDING else self

    def of_quantities(self, basis: np.ndarray) -> np.ndarray:
        """Their covariance, as a mean over the contrasts in `basis`."""
        added, counted = ((own @ basis).reshape(len(own), -1) for own in (self.added, self.counted))
        values, vectors = np.linalg.eigh((added @ added.T - counted @ counted.T) / basis.shape[1])
        return vectors * values.clip(0) @ vectors.T

    def of_gaps(self) -> np.ndarray:
        """[descriptor, descriptor]: the variance of each gap in the first quantity."""
        added, counted = self.added[0], self.counted[0]
        return of_pairs(added.T @ added - counted.T @ counted).clip(0)


def sources(
    levels: Sequence[Level], sampled: Sequence[bool], weights: np.ndarray, axis: int
) -> Iterator[Source]:
    """`sampled` tells the levels whose contexts were. `weights` are [level, quantity]."""
    worded, chosen = levels[0].worded, list(compress(levels, sampled))
    if worded:
        residuals = [(own.held_out, own.within.held_out(own.residuals)) for own in levels]
        yield _source(WORDING, levels, residuals, weights, axis)
    # Where no case is asked in two wordings, those hold all that the cases add.
    if chosen and not (worded and worded.case.max() + 1 == len(worded.case)):
        residuals = [_of_cases(own, axis) for own in chosen]
        yield _source(CASE, chosen, residuals, weights[list(sampled)], axis)


def _of_cases(level: Level, axis: int) -> tuple[np.ndarray, np.ndarray]:
    shares, others = level.shares(axis), 1 - 1 / level.within.sharing[level.within.context]
    summed = np.maximum(1 - np.bincount(level.case, shares)[level.case], TOLERANCE)
    alone = others * (1 - shares.clip(max=0.5))
    return level.residuals / np.sqrt(summed), level.residuals / np.sqrt(alone)


def _source(
    noun: str,
    levels: Sequence[Level],
    residuals: Sequence[tuple[np.ndarray, np.ndarray]],
    weights: np.ndarray,
    axis: int,
) -> Source:
    """Each level's `residuals` are scaled to be summed by unit, and to stand alone."""
    units = [getattr(level, noun) for level in levels]
    unit, person = np.concatenate(units), np.concatenate([level.person for level in levels])
    each = np.unique(unit * (person.max() + 1) + person, return_inverse=True)[1]
    pull = np.concatenate([own.within.weights[:, own.within.blocks[axis]] for own in levels])
    by_cell = np.repeat(weights, list(map(len, units)), axis=0).T
    added, counted = (
        np.stack([adding @ ((w * np.concatenate(scaled))[:, None] * pull) for w in by_cell])
        for adding, *scaled in zip([summing(unit), summing(each)], *residuals, strict=True)
    )
    counts = (effective(level.shares(axis), own) for level, own in zip(levels, units, strict=True))
    return Source(noun, added, counted, min(counts) + 1e-6)
