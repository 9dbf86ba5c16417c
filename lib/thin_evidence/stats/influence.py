"""What each persona and profile adds to a swing, and so the variance of any sum of swings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtridf, stdtrit

from thin_evidence.stats.grid import Layer
from thin_evidence.stats.sparse import SparseLayer
from thin_evidence.stats.within import summing

# Profiles' swings are lopsided, as when a few sit at the scale's end and have none. A handful
# cannot show that, so they get this share of their degrees of freedom. It was set by simulation.
LOPSIDED = 0.7


@dataclass(frozen=True)
class Influence:
    """`profiles` and `cells` are empty where the level's contexts were not sampled."""

    swing: float
    n_personas: int
    personas: np.ndarray  # [persona]
    columns: np.ndarray  # the numbers of the sampled profiles
    profiles: np.ndarray  # [column]
    cells: np.ndarray  # the noise that both of the above contain: [persona, column], or [answer]
    places: np.ndarray | None = None  # in a sparse layer: [answer, its persona and profile]

    def summed(self, unit: np.ndarray) -> "Influence":
        """With the profiles that share a number in `unit` as one. A single one shows no scatter."""
        columns, at = np.unique(unit[self.columns], return_inverse=True)
        if len(columns) < 2:
            return _fixed(self.swing, self.n_personas, self.personas)
        whole = replace(self, columns=columns, profiles=np.bincount(at, self.profiles))
        if self.places is None:
            return replace(whole, cells=(summing(at) @ self.cells.T).T)
        return replace(whole, places=np.column_stack([self.places[:, 0], unit[self.places[:, 1]]]))


Parts = Sequence[tuple[float, Influence]]


def influence(layer: Layer | SparseLayer, fixed: bool) -> Influence:
    fixed = fixed or len(layer.profiles) == 1
    return _crossed(layer, fixed) if isinstance(layer, Layer) else _sparse(layer, fixed)


def combined(parts: Parts, n: int) -> tuple[float, float]:
    """The variance of a weighted sum of swings from `n` personas, and its degrees of freedom."""
    personas = np.sum([w * part.personas for w, part in parts], axis=0)
    variance, df = _component(personas, n)
    if not (sampled := [(w, part) for w, part in parts if len(part.columns)]):
        return variance, df
    columns = np.unique(np.concatenate([part.columns for _, part in sampled]))
    profiles = np.zeros(len(columns))
    for w, part in sampled:
        profiles[np.searchsorted(columns, part.columns)] += w * part.profiles
    k = min(len(part.columns) for _, part in sampled)
    across, across_df = _component(profiles, k)
    across_df = min(across_df, max(LOPSIDED * (k - 1), 2))

    if sampled[0][1].places is not None:
        # A profile holds all its own answers' noise. Personas add what ties profiles together.
        ties = (personas**2 - _own_squares(sampled, len(personas))) * n / max(n - 2, 1)
        # That sum can be negative by chance, and must not cancel the profiles' variance.
        variance = max(across + ties.sum(), across / 4)
        doubt = max(len(ties) * ties.var() / 2, ties.sum() ** 2 / (n - 1)) + across**2 / across_df
        return variance, max(variance**2 / doubt, 1) if doubt else df

    cells = np.zeros((len(personas), len(columns)))
    for w, part in sampled:
        cells[:, np.searchsorted(columns, part.columns)] += w * part.cells
    twice = min(across, (cells**2).sum() * n / (n - 1) * k / (k - 1))
    if not (total := variance + across - twice):
        return variance, df
    # Banerjee's critical value. Satterthwaite's is too small just when a few profiles happen to
    # agree, since their share of the variance then looks small too. For the same reason, what
    # was counted twice is taken back at the smaller critical value.
    own, theirs = stdtrit([df, across_df], 0.975) ** 2
    squared = variance * own + across * theirs - twice * min(own, theirs)
    return total, float(stdtridf(0.975, np.sqrt(squared / total)))


def with_cases(*parts: tuple[float, float]) -> tuple[float, float]:
    """From `combined` with three kinds of unit: wordings, cases, and each case in each wording. The
    first, plus what the second has beyond the third."""
    (over, _), (cases, _), (apart, _) = parts
    if not (total := over + max(cases - apart, 0)):
        return parts[0]
    critical = stdtrit([df for _, df in parts], 0.975) ** 2
    squared = over * critical[0] + (total - over) * critical[1]
    return total, float(stdtridf(0.975, np.sqrt(squared / total)))


def _crossed(layer: Layer, fixed: bool) -> Influence:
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
    judged, mean = int(present[:, n > 2].any(axis=1).sum()), float(swings.mean())
    if fixed:
        return _fixed(mean, judged, personas)
    return Influence(mean, judged, personas, layer.profiles, (swings - mean) / k, cells)


def _sparse(layer: SparseLayer, fixed: bool) -> Influence:
    found, mean = layer.distances, layer.paired_swing
    distance, swing, size = found.distance, found.swing, found.size
    share = 2 * found.weight / size / found.copies
    within = share * (distance - swing)
    judged = len(np.unique(layer.person))
    # Two personas show no scatter within their context, so there the profiles must tell it.
    if fixed and (size.min() > 2 or len(layer.profiles) == 1):
        cells = within * (size - 1) / np.maximum(size - 2, 1)
        return _fixed(layer.swing, judged, np.bincount(layer.person, cells, layer.n_personas))
    cells, k = share * (distance - mean), len(layer.profiles)
    between = (swing - mean) / k / np.bincount(layer.column)[layer.column]
    return Influence(
        layer.swing,
        judged,
        np.bincount(layer.person, cells, layer.n_personas),
        layer.profiles,
        np.bincount(layer.column, within + between),
        cells,
        np.column_stack([layer.person, layer.profiles[layer.column]]),
    )


def _fixed(swing: float, judged: int, personas: np.ndarray) -> Influence:
    return Influence(swing, judged, personas, np.empty(0, int), np.empty(0), np.empty(0))


def _own_squares(sampled: Parts, personas: int) -> np.ndarray:
    """For each persona, the sum over its profiles of the squared influence across levels."""
    person, profile = np.concatenate([np.asarray(part.places) for _, part in sampled]).T
    pairs, pair = np.unique(profile * personas + person, return_inverse=True)
    cells = np.bincount(pair, np.concatenate([w * part.cells for w, part in sampled]))
    return np.bincount(pairs % personas, cells**2, personas)


def _component(influences: np.ndarray, units: int) -> tuple[float, float]:
    """A variance and its degrees of freedom, which fall when a few units dominate it."""
    squares = influences**2
    unevenness = (squares**2).sum() - squares.sum() ** 2 / len(squares)
    df = 2 * squares.sum() ** 2 / unevenness if unevenness > 0 else np.inf
    return float(squares.sum() * units / (units - 1)), float(min(df, units - 1))
