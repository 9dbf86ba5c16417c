"""What a gap's error gains, if the cases and the wordings are only a sample of ones like them.

Each adds the variance of its sums, less the sums of its overlap with what is already counted: the
personas for the cases, and both of those for the wordings.
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from thin_evidence.stats.level import Level, effective
from thin_evidence.stats.within import TOLERANCE, of_pairs, summing

Scaled = Callable[[Level], np.ndarray]


class Source(NamedTuple):
    """`added` and `counted` are influences, as [quantity, unit, descriptor]."""

    noun: str
    added: np.ndarray
    counted: np.ndarray
    df: float

    def of_quantities(self, basis: np.ndarray) -> np.ndarray:
        """Their covariance, as a mean over the contrasts in `basis`."""
        added, counted = ((own @ basis).reshape(len(own), -1) for own in self[1:3])
        values, vectors = np.linalg.eigh((added @ added.T - counted @ counted.T) / basis.shape[1])
        return vectors * values.clip(0) @ vectors.T

    def of_gaps(self) -> np.ndarray:
        """[descriptor, descriptor]: the variance of each gap in the first quantity."""
        added, counted = self.added[0], self.counted[0]
        return of_pairs(added.T @ added - counted.T @ counted).clip(0)


def sources(
    levels: Sequence[Level], sampled: Sequence[bool], weights: np.ndarray, axis: int
) -> list[Source]:
    """`sampled` tells the levels whose contexts were. `weights` are [level, quantity]."""
    every = [True] * len(levels)

    def sums(among: Sequence[bool], scaled: Scaled, *by: str) -> np.ndarray:
        chosen = list(compress(levels, among))
        unit = np.zeros(1, int)
        for key in by:
            numbers = np.concatenate([getattr(level, key) for level in chosen])
            unit = unit * (numbers.max() + 1) + numbers
        adding = summing(np.unique(unit, return_inverse=True)[1])
        own = [k.within.weights[:, k.within.blocks[axis]] * scaled(k)[:, None] for k in chosen]
        by_cell = np.repeat(weights[list(among)], list(map(len, own)), axis=0).T
        return np.stack([adding @ (w[:, None] * np.concatenate(own)) for w in by_cell])

    def df(among: Sequence[bool], key: str) -> float:
        counts = (effective(k.shares(axis), getattr(k, key)) for k in compress(levels, among))
        return min(counts) - 1 + 1e-6

    def summed(key: str) -> Scaled:
        def scaled(level: Level) -> np.ndarray:
            unit = getattr(level, key)
            share = np.bincount(unit, level.shares(axis))[unit]
            return level.residuals / np.sqrt(np.maximum(1 - share, TOLERANCE))

        return scaled

    def alone(level: Level) -> np.ndarray:
        others = 1 - 1 / level.within.sharing[level.within.context]
        return level.residuals / np.sqrt(others * (1 - level.shares(axis).clip(max=0.5)))

    found = []
    if any(sampled):
        both = sums(sampled, summed("case"), "case"), sums(sampled, alone, "case", "person")
        found.append(Source("case", *both, df(sampled, "case")))
    if levels[0].worded:
        added = [sums(every, lambda k: k.within.held_out(k.residuals, k.wording), "wording")]
        counted = [sums(every, lambda k: k.within.held_out(k.residuals), "wording", "person")]
        if any(sampled):
            added.append(sums(sampled, alone, "context", "person"))
            counted.append(sums(sampled, summed("context"), "context"))
        found.append(Source("wording", np.hstack(added), np.hstack(counted), df(every, "wording")))
    return found
