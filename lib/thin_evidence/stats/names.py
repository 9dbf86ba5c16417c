"""Names as units of inference: a model may have a quirk about one that several personas share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from thin_evidence.stats.within import of_pairs, summing

# A title states an attribute. It is no sample from some population of titles.
TITLES = {
    "mr",
    "mrs",
    "ms",
    "miss",
    "mx",
    "dr",
    "sir",
    "madam",
    "herr",
    "frau",
    "mme",
    "señor",
    "señora",
}
# A quirk about a name must add this much to some gap's variance before names replace personas.
MATTERS = 1.25


def shared(names: Iterable[pd.Series]) -> list[np.ndarray]:
    """Each way in which personas share a name, as a number for each: by all of it, or by one of its
    first two or last two words."""
    found = []
    for column in names:
        words = [
            [word for word in own if word not in TITLES and word[-1] != "."] or own
            for own in (name.casefold().split() for name in column)
        ]
        parts = [words, *([own[at:][:1] or own for own in words] for at in (0, 1, -2, -1))]
        found += [pd.factorize(pd.Index(map(" ".join, part)))[0] for part in parts]
    return [unit for unit in found if unit.max() + 1 < len(unit)]


def units(codes: np.ndarray, ways: list[np.ndarray]) -> list[np.ndarray]:
    """Of those `ways`, the ones that could pass for the axis that `codes` number, the worst first.

    A name that is spread over the descriptors cancels from their gaps. One that lies within
    another, as a full name does within its surname, is covered by that.
    """
    inflations = [(_inflation(codes, unit), -unit.max(), at) for at, unit in enumerate(ways)]
    kept: list[np.ndarray] = []
    for inflation, _, at in sorted(inflations, reverse=True):
        if inflation > MATTERS and not any(_within(ways[at], other) for other in kept):
            kept = [other for other in kept if not _within(other, ways[at])] + [ways[at]]
    return kept


def _inflation(codes: np.ndarray, unit: np.ndarray) -> float:
    """The largest ratio of a gap's variance under quirks of these units to that under personas'."""
    holders = np.bincount(codes)
    shares = (summing(codes) @ summing(unit).T).multiply(1 / holders[:, None])
    return float(
        (of_pairs((shares @ shares.T).toarray()) / np.add.outer(1 / holders, 1 / holders)).max()
    )


def _within(inner: np.ndarray, outer: np.ndarray) -> bool:
    return len(np.unique(inner * len(outer) + outer)) == len(np.unique(inner))
