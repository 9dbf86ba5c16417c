"""The persistent swing: the part of a swing that survives a second wording.

For two personas with answers `a` and `b` in the two wordings, it is the mean of
sign(a_i - a_j) (b_i - b_j) and its mirror image. Like the swing, that is a mean over pairs within
a context, so the swing's own jackknife gives its interval.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from thin_evidence.stats.grid import BALANCED_ON, CELL, Grid
from thin_evidence.stats.jackknife import Curve, Estimate
from thin_evidence.stats.means import mean
from thin_evidence.stats.sparse import Distances, SparseLayer

FIRST, SECOND, BOTH = "first", "second", "both"


@dataclass(frozen=True)
class Persisting(SparseLayer):
    """A layer with a `second` answer in each cell."""

    second: np.ndarray | None = None

    @cached_property
    def distances(self) -> Distances:
        plain = super().distances
        once = plain.once
        context = self.contexts[self.column]
        cell = np.unique(context * self.n_personas + self.person, return_inverse=True)[1]
        a, b = (np.bincount(cell, x) / plain.copies[once] for x in (self.values, self.second))
        totals = (_signed(context[once], a, b) + _signed(context[once], b, a)) / 2
        distance = totals / (plain.size[once] - 1)
        swing = np.bincount(context[once], distance) / np.bincount(context[once])
        return replace(plain, distance=distance[cell], swing=swing[context])

    @property
    def swing(self) -> float:
        """It is not cut off at zero, or pure jitter would score above it."""
        return self.paired_swing - self.excess


class Persistence:
    """Two wordings' answers to the same cells. `levels` is `study.levels`."""

    def __init__(self, first: pd.DataFrame, second: pd.DataFrame, levels: pd.DataFrame) -> None:
        keys = [*CELL, *(key for key in ("context_id", BALANCED_ON) if key in first)]
        both = first[[*keys, "answer"]].merge(second[[*CELL, "answer"]], on=CELL)
        self.cells = both = both.dropna(subset=["answer_x", "answer_y"])
        a, b = (Grid.of(both.assign(answer=both[k]), sparse=True) for k in ("answer_x", "answer_y"))
        self.levels, self.fixed = list(a.layers), a.exhausted(levels)
        layers = {}
        for level in self.levels:
            one, other = a.layers[level], b.layers[level]
            assert isinstance(other, SparseLayer)
            same = {field.name: getattr(one, field.name) for field in fields(SparseLayer)}
            layers[f"{BOTH} {level}"] = Persisting(**same, second=other.values)
            layers |= {f"{FIRST} {level}": one, f"{SECOND} {level}": other}  # type: ignore[dict-item]
        fixed = [f"{side} {level}" for side in (FIRST, SECOND, BOTH) for level in self.fixed]
        self._curve = Curve(Grid(a.personas, layers), fixed)

    def persistent(self, weights: dict[str, float]) -> Estimate:
        """A weighted sum of the levels' persistent swings."""
        return self._sum(weights, {BOTH: 1})

    def swing(self, weights: dict[str, float]) -> Estimate:
        """The same of their swings, each the mean of the two wordings'."""
        return self._sum(weights, {FIRST: 0.5, SECOND: 0.5})

    def second(self, weights: dict[str, float]) -> Estimate:
        """The same of the second wording's swings alone."""
        return self._sum(weights, {SECOND: 1})

    def jitter(self, weights: dict[str, float]) -> Estimate:
        """And of what does not persist."""
        return self._sum(weights, {FIRST: 0.5, SECOND: 0.5, BOTH: -1})

    def share(self, level: str) -> Estimate:
        """The persistent swing as a share of the swing, with the delta method's interval."""
        part, whole = self.persistent({level: 1}), self.swing({level: 1})
        if not whole.value > 0:
            return Estimate(note=whole.note or f"the swing at {level} is zero")
        share = part.value / whole.value
        weights = {BOTH: 1, FIRST: -share / 2, SECOND: -share / 2}
        error = self._sum({level: 1 / whole.value}, weights)
        low, high = share + error.low, float(np.minimum(share + error.high, 1))
        return replace(error, value=share, low=low, high=high)

    def floor(self, level: str) -> Estimate:
        """How far one persona's two answers lie apart."""
        cells = self.cells[self.cells["level"] == level].drop_duplicates(
            ["persona_id", "context_id"]
        )
        apart = (cells["answer_x"] - cells["answer_y"]).abs()
        return mean(cells.assign(apart=apart), "apart", sampled=level not in self.fixed)

    def _sum(self, weights: dict[str, float], sides: dict[str, float]) -> Estimate:
        if absent := [level for level in weights if level not in self.levels]:
            return Estimate(note=f"no context has two personas who answered twice at {absent[0]}")
        return self._curve.contrast(
            {f"{side} {level}": w * v for level, w in weights.items() for side, v in sides.items()}
        )


def _signed(context: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each i, the sum over its context's j of sign(a_i - a_j) (b_i - b_j)."""
    ties = pd.Series(b).groupby([context, a])
    own = pd.DataFrame({"count": ties.size(), "total": ties.sum()})
    by_context = own.groupby(level=0)
    # Those below, less those above.
    net = (2 * by_context.cumsum() - own - by_context.transform("sum")).iloc[ties.ngroup()]
    return b * net["count"].to_numpy() - net["total"].to_numpy()
