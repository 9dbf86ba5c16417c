"""A wild bootstrap for the axes of a crossed panel: the yardstick for `effects`.

It runs on one number for each persona, or a few, with every other axis in the model.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from thin_evidence.stats.grid import SPARSE
from thin_evidence.stats.identity import dummies

TOLERANCE = 1e-9
# Personas times replicates held at once.
BLOCK = 9_000


def personas_needed(parameters: int) -> int:
    """The smallest panel on which a model of this size is tested: a third more, or six more."""
    return parameters + max(6, math.ceil(parameters / 3))


@dataclass(frozen=True)
class Test:
    """`p` is NaN where `note` says why."""

    p: float = np.nan
    df: int = 0
    note: str = ""


@dataclass(frozen=True)
class Gaps:
    """One axis's gaps: each pair of descriptors, `first` to `second`, the reference's pairs first.

    `margin` is half of each 95% interval, and `joint_margin` makes them all hold at once.
    `p` tests each against zero, where the question is about these cases.
    """

    first: list[str]
    second: list[str]
    gap: np.ndarray
    margin: np.ndarray
    joint_margin: np.ndarray
    p: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def largest(self) -> float:
        return float(np.abs(self.gap).max())

    @property
    def at_most(self) -> float:
        """The largest gap between two descriptors that the data still allow."""
        return float((np.abs(self.gap) + self.joint_margin).max())

    @property
    def ends(self) -> tuple[str, str]:
        """The descriptors that get the highest answers, and the lowest."""
        at = int(np.abs(self.gap).argmax())
        pair = self.second[at], self.first[at]
        return pair if self.gap[at] > 0 else pair[::-1]

    @property
    def lone(self) -> tuple[str, float] | None:
        """The descriptor without which the largest gap is under a quarter as wide, and that gap."""
        for end in self.ends:
            rest = np.abs(self.gap[(np.array(self.first) != end) & (np.array(self.second) != end)])
            if rest.size and rest.max() < self.largest / 4:
                return end, float(rest.max())
        return None


class PersonaModel:
    """A regression of persona-level outcomes on all the axes of `people` (personas by axes).

    `replicates` and `seed` are those of the simulation behind the intervals.
    """

    def __init__(
        self, people: pd.DataFrame, replicates: int = 9999, seed: int | np.random.Generator = 0
    ) -> None:
        self.people, self.replicates, self.seed = people, replicates, seed
        self._products: dict[str, np.ndarray] = {}
        self._pairs: dict[str, tuple[Any, ...]] = {}
        terms = dummies(people, list(people))
        self._axis = np.array([None, *terms.columns.get_level_values("axis")])
        self._x = np.column_stack([np.ones(len(people)), terms])
        self._basis = _basis(self._x)
        self.parameters = self._basis.shape[1]
        self._kept = 1 - (self._basis**2).sum(axis=1)
        self._parts: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._inverse = np.linalg.pinv(self._x, rtol=TOLERANCE)

    def obstacle(self, axis: str) -> str:
        """Why `axis` cannot be tested, or nothing if it can."""
        n = len(self.people)
        if n == 0:
            return "no persona answered at every level that the test takes"
        if axis not in self._axis:
            return "all the personas that answered share one descriptor"
        if n < personas_needed(self.parameters):
            return f"{n} personas are too few to tell a descriptor from its holders' quirks"
        if not self._split(axis)[1].size:
            return "the other axes determine it in this panel"
        return ""

    def residuals(self, outcomes: np.ndarray) -> np.ndarray:
        return outcomes - self._basis @ (self._basis.T @ outcomes)

    def test(
        self,
        outcomes: np.ndarray,
        axis: str,
        replicates: int,
        rng: np.random.Generator,
        settle_above: float = 1,
    ) -> Test:
        """Does `axis` move `outcomes` [persona, outcome]? A restricted wild bootstrap.

        The statistic is the HC2 Wald statistic, summed over the outcomes' principal components:
        one joint covariance of every restriction is more than a panel can estimate. Drawing
        stops once p is sure to exceed `settle_above`, which changes no decision at that level.
        """
        if note := self.obstacle(axis):
            return Test(note=note)
        others, own = self._split(axis)
        n, q = own.shape
        outcomes = outcomes.reshape(n, -1)
        null = outcomes - others @ (others.T @ outcomes)
        components = _basis(null, floor=TOLERANCE * max(1, np.abs(outcomes).max())).T
        if not components.size:
            return Test(1.0, q * outcomes.shape[1])
        if axis not in self._products:
            self._products[axis] = self._hc2((own[:, :, None] * own[:, None, :]).reshape(n, -1))
        products, ridge = self._products[axis], np.eye(q) * TOLERANCE / n

        def statistic(draws: np.ndarray) -> np.ndarray:
            y = draws.reshape(-1, n)
            scores = y @ own
            squares = (y - y @ self._basis @ self._basis.T) ** 2
            # The ridge lets a perfect fit count as extreme rather than undefined.
            spread = (squares @ products).reshape(-1, q, q) + ridge
            solved = np.linalg.solve(spread, scores[:, :, None])[:, :, 0]
            return (scores * solved).sum(axis=1).reshape(len(draws), -1).sum(axis=1)

        # Replicates that tie with the observed statistic count against it.
        observed = statistic(components[None])[0] * (1 - 1e-6)
        extreme = drawn = 0
        while drawn < replicates and (1 + extreme) / (1 + replicates) <= settle_above:
            size = min(max(64, BLOCK // n), replicates - drawn)
            signs = rng.integers(2, size=(size, 1, n), dtype=np.int8) * 2.0 - 1
            extreme += int((statistic(components * signs) >= observed).sum())
            drawn += size
        return Test((1 + extreme) / (1 + drawn), q * outcomes.shape[1])

    def gaps(self, outcome: np.ndarray, axis: str) -> Gaps | None:
        """The gaps in `outcome` [persona] with the other axes held equal, or None if unidentified.

        Errors are HC2. Critical values are those of this very panel under normal noise, found by
        simulation, so they allow for small groups and for the number of pairs.
        """
        if self.obstacle(axis) or self._split(axis)[1].shape[1] < (self._axis == axis).sum():
            return None
        if axis not in self._pairs:
            self._pairs[axis] = self._pair(axis)
        first, second, weights, variances, each, joint = self._pairs[axis]
        se = np.sqrt(self.residuals(outcome) ** 2 @ variances)
        return Gaps(first, second, outcome @ weights, each * se, joint * se)

    def _pair(self, axis: str) -> tuple[Any, ...]:
        held = pd.factorize(self.people[axis], sort=True)[1].to_numpy()
        effects = np.vstack([np.zeros(len(self.people)), self._inverse[self._axis == axis]])
        first, second = np.triu_indices(len(held), 1)
        weights = (effects[second] - effects[first]).T
        variances, (noise, squares) = self._hc2(weights**2), self._noise
        t = np.abs(weights.T @ noise) / np.sqrt(variances.T @ squares)
        rank = min(self.replicates, math.ceil(0.95 * (self.replicates + 1))) - 1
        each, joint = np.sort(t)[:, rank], np.sort(t.max(axis=0))[rank]
        return list(held[first]), list(held[second]), weights, variances, each, joint

    @cached_property
    def _noise(self) -> tuple[np.ndarray, np.ndarray]:
        noise = np.random.default_rng(self.seed).standard_normal(
            (len(self.people), self.replicates)
        )
        return noise, self.residuals(noise) ** 2

    def _split(self, axis: str) -> tuple[np.ndarray, np.ndarray]:
        """Orthonormal bases: of the other axes, and of what `axis` adds to them."""
        if axis not in self._parts:
            others, own = _basis(self._x[:, self._axis != axis]), self._x[:, self._axis == axis]
            self._parts[axis] = others, _basis(own - others @ (others.T @ own))
        return self._parts[axis]

    def _hc2(self, weights: np.ndarray) -> np.ndarray:
        """Turn weights on each persona's variance into weights on its squared residual.

        A persona that the model fits exactly shows no variance, and borrows the pooled one.
        """
        exact = self._kept < 1e-6
        own = np.where(exact[:, None], 0, weights / np.maximum(self._kept, 1e-6)[:, None])
        return own + weights[exact].sum(axis=0) / self._kept.sum()


def _basis(columns: np.ndarray, floor: float = 1e-7) -> np.ndarray:
    u, s, _ = np.linalg.svd(columns, full_matrices=False)
    return u[:, s > floor]


def calibrated_tests(
    outcomes: pd.DataFrame | pd.Series, people: pd.DataFrame, replicates: int = 9999, seed: int = 0
) -> pd.DataFrame:
    """By axis: `p`, `df`, `personas` and `note`. A persona that lacks an outcome is left out."""
    values, model = _complete(outcomes, people)
    tests = [model.test(values, axis, replicates, np.random.default_rng(seed)) for axis in people]
    table = pd.DataFrame(tests, pd.Index(list(people), name="axis"))
    if SPARSE in outcomes.attrs:
        table["note"] = "this test takes a crossed panel; the verdicts hold on any layout"
    return table.assign(personas=len(values))


def calibrated_gaps(outcome: pd.Series, people: pd.DataFrame) -> dict[str, Gaps]:
    """The gaps of each axis that has them."""
    values, model = _complete(outcome, people)
    found = {axis: model.gaps(values[:, 0], axis) for axis in people}
    return {axis: gaps for axis, gaps in found.items() if gaps}


def calibrated_terms(outcome: pd.Series, people: pd.DataFrame) -> pd.DataFrame:
    """By axis and descriptor: the `adjusted` gap from the axis's reference, and its `margin`."""
    rows = [
        (axis, second, gap, margin)
        for axis, gaps in calibrated_gaps(outcome, people).items()
        for first, second, gap, margin in zip(
            gaps.first, gaps.second, gaps.gap, gaps.margin, strict=True
        )
        if first == people[axis].sort_values().iloc[0]
    ]
    table = pd.DataFrame(rows, columns=["axis", "descriptor", "adjusted", "margin"])
    return table.set_index(["axis", "descriptor"]).astype(float)


def _complete(
    outcomes: pd.DataFrame | pd.Series, people: pd.DataFrame
) -> tuple[np.ndarray, PersonaModel]:
    complete = pd.DataFrame(outcomes).dropna()
    complete = complete.head(0) if SPARSE in outcomes.attrs else complete
    return complete.to_numpy(float), PersonaModel(people.loc[complete.index])
