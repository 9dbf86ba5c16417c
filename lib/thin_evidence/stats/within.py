"""One level's regression of answers on all the axes, within contexts, on any layout.

Nothing here depends on the answers, so a layout is worked out once and fitted many times.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

TOLERANCE = 1e-7


class Within:
    """`person` [cell] indexes `codes` [persona, axis], which number each axis's descriptors.

    Descriptors' effects are identified only up to what `unknown` spans. A persona whose effect
    the axes fit exactly cannot be told from its own quirks, and is left out: see `kept`.
    Personas with the same number in `unit` count as one, and `personas` then holds those numbers.
    """

    def __init__(
        self,
        person: np.ndarray,
        context: np.ndarray,
        codes: np.ndarray,
        sizes: Sequence[int],
        unit: np.ndarray | None = None,
    ) -> None:
        self._unit = np.arange(len(codes)) if unit is None else unit
        ends = np.cumsum(sizes)
        self.blocks = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
        self._terms, self._size = codes + (ends - sizes), int(ends[-1])
        self.kept = np.arange(len(person))
        self.lone: list[int] = []
        self._groups: dict[bytes, list[tuple[np.ndarray, ...]]] = {}
        while True:
            self.kept = self.kept[np.bincount(context[self.kept])[context[self.kept]] > 1]
            self._solve(person[self.kept], context[self.kept])
            if not self.lone:
                self.unknown_with_lone = self.unknown
            if not (exact := self.leverage > 1 - TOLERANCE).any():
                break
            self.lone += self.personas[exact].tolist()
            self.kept = self.kept[~exact[self.person]]

    def _solve(self, person: np.ndarray, context: np.ndarray) -> None:
        self.personas, self.person = np.unique(self._unit[person], return_inverse=True)
        self.contexts, self.context = np.unique(context, return_inverse=True)
        self.by_persona, self.by_context = summing(self.person), summing(self.context)
        self.sharing = np.bincount(self.context)
        terms = self._terms[person]
        rows = np.repeat(np.arange(len(terms)), terms.shape[1])
        self._x = sparse.csr_array(
            (np.ones(terms.size), (rows, terms.ravel())), shape=(len(terms), self._size)
        )
        x = self.demeaned(self._x.toarray())
        values, vectors = np.linalg.eigh(x.T @ x)
        known = values > TOLERANCE
        self.rank, self.unknown = int(known.sum()), vectors[:, ~known] @ vectors[:, ~known].T
        self.inverse = vectors[:, known] / values[known] @ vectors[:, known].T
        self.weights = x @ self.inverse  # [cell, descriptor]: an effect is `weights.T @ answers`
        self.persona_weights = self.by_persona @ self.weights
        together = (self.by_persona @ self.by_context.T).power(2) @ (1 / self.sharing)
        self.compared = np.bincount(self.person) - together
        explained = ((self.by_persona @ x) * self.persona_weights).sum(axis=1)
        alone = self.compared < TOLERANCE  # it shares no context with another unit
        self.leverage = np.where(alone, 1, explained / self.compared.clip(TOLERANCE))

    def demeaned(self, values: np.ndarray) -> np.ndarray:
        """`values` [cell, any], less their contexts' means."""
        return values - (self.by_context @ values / self.sharing[:, None])[self.context]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return self.demeaned(values - self._x @ (self.weights.T @ values))

    def held_out(self, residuals: np.ndarray, group: np.ndarray | None = None) -> np.ndarray:
        """The residuals, enlarged by as much as the fit has drawn them in (CR2): those of each
        group of whole contexts together, or else each alone."""
        if group is None:
            left = 1 - 1 / self.sharing[self.context] - (self._whitened**2).sum(axis=1)
            return residuals / np.sqrt(np.where(left > TOLERANCE, left, np.inf))
        if (key := group.tobytes()) not in self._groups:
            order = np.argsort(group, kind="stable")
            self._groups[key] = [
                (cells, *np.linalg.svd(self._whitened[cells], full_matrices=False)[:2])
                for cells in np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
            ]
        found = residuals.copy()
        for cells, vectors, values in self._groups[key]:
            left = np.where(1 - values**2 > TOLERANCE, 1 - values**2, 1)
            found[cells] += vectors @ ((left**-0.5 - 1) * (residuals[cells] @ vectors))
        return found

    @cached_property
    def _whitened(self) -> np.ndarray:
        """[cell, rank]: an orthonormal basis of what the axes can fit."""
        values, vectors = np.linalg.eigh(self.inverse)
        known = slice(len(values) - self.rank, None)
        return self.weights @ (vectors[:, known] / np.sqrt(values[known]))

    def influences(self, residuals: np.ndarray, block: slice = slice(None)) -> np.ndarray:
        """[draw, persona, descriptor]: what each persona adds to the error of each effect."""
        weights = self.weights[:, block]
        found = np.empty((len(self.personas), weights.shape[1], residuals.shape[1]))
        for personas, cells in self._alike:
            found[personas] = weights[cells].swapaxes(1, 2) @ residuals[cells]
        return np.ascontiguousarray(found.transpose(2, 0, 1)) / np.sqrt(1 - self.leverage)[:, None]

    def moments(self, residuals: np.ndarray) -> np.ndarray:
        """[2, draw]: the sum of squares of the cells, and that of the personas' totals."""
        totals = (self.by_persona @ residuals) ** 2
        spare = self.compared * (1 - self.leverage)
        return np.stack([(residuals**2).sum(axis=0), (1 / spare) @ totals])

    @cached_property
    def _alike(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Personas with equally many cells, and those cells, for one batched product."""
        counts, order = np.bincount(self.person), np.argsort(self.person, kind="stable")
        starts = np.cumsum(counts) - counts
        groups = (np.flatnonzero(counts == count) for count in np.unique(counts))
        return [(who, order[starts[who, None] + np.arange(counts[who[0]])]) for who in groups]


def summing(group: np.ndarray, groups: int | None = None) -> sparse.csr_array:
    """The matrix that adds up the rows of each group."""
    shape = (groups or int(group.max(initial=-1)) + 1, len(group))
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))), shape=shape)


def contrasts(unknown: np.ndarray) -> np.ndarray:
    """[descriptor, contrast]: all that can be estimated, given an axis's block of `unknown`."""
    values, vectors = np.linalg.eigh(unknown)
    return vectors[:, values < TOLERANCE]


def whitened(basis: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The same contrasts, made uncorrelated and equally precise."""
    values, vectors = np.linalg.eigh(basis.T @ covariance @ basis)
    return basis @ vectors / np.sqrt(values)


def of_pairs(covariance: np.ndarray) -> np.ndarray:
    """From the covariance of descriptors' effects: the variance of each pair's difference."""
    own = np.diagonal(covariance, axis1=-2, axis2=-1)
    return own[..., :, None] + own[..., None, :] - 2 * covariance
