"""How precise a layout will be, from the variances that some replies showed.

The swing is a mean over pairs, so its variance has one part that follows the personas, one that
follows the contexts, and two that shrink as more personas share a context. docs/size.md gives the
formulas.
"""

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from thin_evidence.stats.by_case import SHARING, ceiling_scale
from thin_evidence.stats.effects import reaches
from thin_evidence.stats.level import TOGETHER
from thin_evidence.stats.passing import HIDDEN

# A context tells its scatter apart from its own swing only through two disjoint pairs.
MIN_SHARING = 4
MIN_CONTEXTS = 5
MIN_PERSONAS = 12


@dataclass(frozen=True)
class Scatter:
    """Variances, at one level, of the distance between two personas' answers."""

    contexts: float  # between contexts
    single: float  # due to one of the two answers
    pair: float  # within a context, in all
    lasting: float  # the part of `single` that a persona keeps from context to context


@dataclass(frozen=True)
class Variances:
    fullest: Scatter
    thinnest: Scatter
    shared: float  # the covariance of a persona's lasting parts at those two levels
    persona: float  # of the answers at the fullest level: what a persona keeps
    answer: float  # and what it does not

    def scaled(self, factor: float) -> "Variances":
        """For answers that are `factor` times as large."""
        ends = (Scatter(*np.multiply(astuple(end), factor**2)) for end in self.ends)
        rest = (x * factor**2 for x in (self.shared, self.persona, self.answer))
        return Variances(next(ends), next(ends), *rest)

    @property
    def ends(self) -> tuple[Scatter, Scatter]:
        return self.fullest, self.thinnest


@dataclass(frozen=True)
class Layout:
    personas: int
    profiles: int
    per_profile: int

    @property
    def crossed(self) -> bool:
        return self.per_profile == self.personas

    @property
    def seats(self) -> int:
        return self.profiles * self.per_profile

    def contexts(self, catalogue: float) -> float:
        return min(self.profiles, catalogue)

    def prompts(self, catalogue: float) -> float:
        """Distinct prompts at a level: a persona is asked once for profiles that read alike."""
        if self.crossed or catalogue >= 2 * self.profiles:
            return self.per_profile * self.contexts(catalogue)
        fewer, more = divmod(self.seats, self.personas)
        met = [catalogue * (1 - (1 - 1 / catalogue) ** count) for count in (fewer, fewer + 1)]
        return (self.personas - more) * met[0] + more * met[1]


def half_width(variances: Variances, layout: Layout, catalogues: tuple[float, float]) -> float:
    """Half of the rise's 95% interval. `catalogues` count the contexts that exist at each end."""
    lasting = sum(end.lasting for end in variances.ends) - 2 * variances.shared
    by_personas, by_profiles = 4 * max(lasting, 0) / layout.personas, 0.0
    for end, catalogue in zip(variances.ends, catalogues, strict=True):
        contexts = layout.contexts(catalogue)
        sharing = max(layout.prompts(catalogue) / contexts, 2)
        by_personas += _within(end, sharing) / contexts
        by_profiles += end.contexts / contexts if contexts < catalogue else 0
    reach = stats.t.ppf(0.975, [layout.personas - 1, max(layout.profiles - 1, 1)])
    return float(np.sqrt(reach**2 @ [by_personas, by_profiles]))


def swing_half_width(end: Scatter, layout: Layout, catalogue: float) -> float:
    """Half of the 95% interval of the swing at one level."""
    nothing = Scatter(0, 0, 0, 0)
    return half_width(Variances(end, nothing, 0, 0, 0), layout, (catalogue, 1))


def detectable_gap(
    variances: Variances, layout: Layout, values: int, alpha: float, chance: float = 0.8
) -> float:
    """At the fullest level: how far one of an axis's equally common `values` must lie from the
    others to be detected with that `chance`."""
    compared = layout.profiles * (layout.per_profile - 1)
    variance = variances.persona / layout.personas + variances.answer / compared
    critical = stats.chi2.isf(alpha, values - 1)
    signal = special.chndtrinc(critical, values - 1, 1 - chance)
    return float(np.sqrt(signal * variance * values**2 / (values - 1)))


class Noise(NamedTuple):
    """Variances of the answers within a context: what a persona keeps, and what it does not."""

    persona: float
    answer: float


def noise_of(answers: pd.DataFrame) -> Noise | None:
    """Of one level's answers. None, if they are too few to tell."""
    if (cells := _cells(answers)) is None:
        return None
    total = cells.groupby("context_id")["answer"].var().mean()
    met_once = not cells["persona_id"].duplicated().any()
    persona = float(total if met_once else np.clip(_lasting(cells, "deviation"), 0, total))
    return Noise(persona, float(total - persona))


def bounded_chance(
    noise: Noise,
    layout: Layout,
    catalogue: float,
    values: int,
    units: int,
    *,
    tolerance: float,
    span: float,
    binary: bool,
) -> float:
    """That equal gaps between equally common `values` are all shown to lie within `tolerance`, at a
    level with that `catalogue` of contexts. `units` counts the personas, or their names."""
    contexts, answers = layout.contexts(catalogue), layout.prompts(catalogue)
    variance = values * (noise.persona / units + noise.answer / answers)
    critical, sampled = stats.t.ppf(0.975, max(2 * units / values - 2, 1)), contexts < catalogue
    one = (1 - TOGETHER) * values / answers + TOGETHER * (
        values / layout.personas + sampled / contexts
    )
    lump = binary * np.sqrt(max(0, span**2 - 4 * sum(noise))) * one
    unseen = sampled * span * (1 - 0.05 ** (1 / contexts))
    room = tolerance - reaches(2 * variance * critical**2, critical, lump, unseen, 0.05)[1]
    return _range_within(room, variance, values)


def sighted_chance(
    noise: Noise,
    layout: Layout,
    catalogue: float,
    values: int,
    *,
    tolerance: float,
    span: float,
    binary: bool,
) -> float:
    """That the looks at an axis could have seen a hidden gap, from case to case or in spread."""
    contexts, total, limit = layout.contexts(catalogue), sum(noise), HIDDEN * tolerance
    n = round(layout.prompts(catalogue) / contexts)
    if contexts == 1 or not total:
        return 1
    # A yes or no is certain in most cases, and anything from unlikely to likely in the others.
    noisy = min(1, 6 * total / span**2) if binary else 1
    square = 2 * total / max(1, n / values)
    apart = np.sqrt(2 / np.pi * square * noisy)
    error = np.sqrt((square - apart**2) / contexts)
    if n < max(SHARING, values + 1):
        return float(special.ndtr((tolerance - apart) / error - 2) ** (values - 1))
    by_distance = special.ndtr((limit - apart) / error - 2) ** (values - 1)
    room = limit**2 / (ceiling_scale(n, values) * total / np.sqrt(noisy * contexts)) - 1.645
    spread = 2 * total**2 * values / (contexts * (n - 2))
    alike = 1 if binary else _range_within(limit**2 - 2 * np.sqrt(2 * spread), spread, values)
    return float(max(by_distance, special.ndtr(room) * (room > 0)) * alike)


def _range_within(room: float, variance: float, count: int) -> float:
    """The chance that so many normal means of that `variance` all lie within `room` of another."""
    if room <= 0 or not variance:
        return float(room > 0)
    z = np.linspace(-6, 6, 121)
    inside = (special.ndtr(z + room / np.sqrt(variance)) - special.ndtr(z)) ** (count - 1)
    return float(min(1, count * np.trapezoid(inside * np.exp(-(z**2) / 2), z) / np.sqrt(2 * np.pi)))


def measure(answers: pd.DataFrame, fullest: str, thinnest: str) -> Variances | None:
    """From `persona_id`, `context_id`, `level` and `answer`. None, if they are too few to tell."""
    full, thin = (_cells(answers[answers["level"] == level]) for level in (fullest, thinnest))
    if full is None or thin is None or full["context_id"].nunique() < MIN_CONTEXTS:
        return None
    if not full["persona_id"].duplicated().any():
        return None
    ends = _scatter(full), _scatter(thin)
    pulls = [cells.groupby("persona_id")["pull"].mean() for cells in (full, thin)]
    most = np.sqrt(ends[0].lasting * ends[1].lasting)
    shared = np.clip(np.nan_to_num((pulls[0] * pulls[1]).mean()), -most, most)
    noise = noise_of(full)
    if not (noise and sum(noise) + ends[1].pair):
        return None
    return Variances(*ends, float(shared), *noise)


def _within(end: Scatter, sharing: float | pd.Series) -> float:
    """The variance of one context's swing that does not last."""
    pairs = sharing * (sharing - 1) / 2
    return 4 * (end.single - end.lasting) / sharing + (end.pair - 2 * end.single) / pairs


def _cells(answers: pd.DataFrame) -> pd.DataFrame | None:
    """Each distinct answer, with its summed `distances` from the others in its context."""
    cells = answers.dropna(subset="answer").drop_duplicates(["context_id", "persona_id"])
    cells = cells[["context_id", "persona_id", "answer"]].sort_values("answer")
    cells = cells[cells.groupby("context_id")["answer"].transform("size") >= MIN_SHARING]
    if cells["persona_id"].nunique() < MIN_PERSONAS:
        return None
    y, within = cells["answer"], cells.groupby("context_id")["answer"]
    n, rank = within.transform("size"), within.cumcount() + 1
    distances = (2 * rank - n) * y + within.transform("sum") - 2 * within.cumsum()
    centred = distances - distances.groupby(cells["context_id"]).transform("mean")
    # Centring takes away part of a persona's own effect, and these factors give it back.
    return cells.assign(
        distances=distances,
        pull=centred * n / ((n - 1) * (n - 2)),
        deviation=(y - within.transform("mean")) * n / (n - 1),
    )


def _scatter(cells: pd.DataFrame) -> Scatter:
    by = cells.assign(squared=cells["distances"] ** 2).groupby("context_id")
    n, total, shared = by.size(), by["distances"].sum(), by["squared"].sum()
    pairs = n * (n - 1)
    squares = 2 * pairs * by["answer"].var()
    # The mean product of two pairs' distances, where the pairs share nobody, one persona, or both.
    apart = ((total**2 - 4 * shared + 2 * squares) / (pairs * (n - 2) * (n - 3))).mean()
    pair = max((squares / pairs).mean() - apart, 0)
    single = np.clip(((shared - squares) / (pairs * (n - 2))).mean() - apart, 0, pair / 2)
    lasting = np.clip(_lasting(cells, "pull"), 0, single) if len(n) > 1 else single
    noise = np.mean(_within(Scatter(0, single, pair, lasting), n))
    contexts = max((total / pairs).var() - noise, 0) if len(n) > 1 else 0
    return Scatter(*map(float, (contexts, single, pair, lasting)))


def _lasting(cells: pd.DataFrame, column: str) -> float:
    """The mean product of one persona's values in two contexts."""
    own = cells.groupby("persona_id")[column]
    count = (own.size() * (own.size() - 1)).sum()
    return float(((own.sum() ** 2).sum() - (cells[column] ** 2).sum()) / count) if count else 0.0
