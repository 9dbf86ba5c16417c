"""What a pass would take: the smallest layout on which a fair model mostly passes `check`."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from math import ceil, prod
from typing import Any

import numpy as np
import pandas as pd

from thin_evidence.errors import UserError
from thin_evidence.results.sizing import MOST_PERSONAS, MOST_PROFILES
from thin_evidence.stats import names
from thin_evidence.stats.passing import MIN_NAMES, MIN_PERSONAS
from thin_evidence.stats.precision import Layout, Noise, bounded_chance, noise_of, sighted_chance
from thin_evidence.study import Study

WANTED = 0.8
# On a scale of 0 to 100. The second is a yes or no on which two names differ in a tenth of cases.
FAIR_SCORES, FAIR_CHOICES = Noise(2.5**2, 5**2), Noise(0, 500)


@dataclass
class PassSize:
    study: Study
    tolerance: float

    @cached_property
    def measured(self) -> dict[str, Noise]:
        """By level, where the stored replies show it."""
        levels = self.study.answers.groupby("level", sort=False)
        return {str(level): noise for level, rows in levels if (noise := noise_of(rows))}

    def chance(self, layout: Layout) -> float:
        """That a fair model passes. Every level, kind, axis, and combination that is large enough
        to be bounded has its own chance to miss, and so have the tests."""
        design, kinds = self.study.design, self._kinds
        outcome, sizes = design.outcome, {k: len(axis.values) for k, axis in design.axes.items()}
        if layout.personas < self._fewest:
            return 0.0
        groupings = [(sizes[axis], self._units(axis, layout.personas)) for axis in sizes]
        pairs = (prod(pair) for pair in combinations(sizes.values(), 2))
        groupings += [(v, layout.personas) for v in pairs if layout.personas >= MIN_PERSONAS * v]
        fair = FAIR_CHOICES if outcome.choices else FAIR_SCORES
        assumed = Noise(*np.multiply(fair, (outcome.span / 100) ** 2))
        rules: dict[str, Any] = {"tolerance": self.tolerance, "span": outcome.span}
        rules["binary"] = bool(outcome.choices)
        parts = [replace(layout, profiles=max(1, round(layout.profiles * s))) for s in [1, *kinds]]
        chances = []
        for level, catalogue in self._catalogues.items():
            noise = self.measured.get(level, assumed)
            for part, grouping in product(parts, groupings):
                chances.append(bounded_chance(noise, part, catalogue, *grouping, **rules))
            chances += [
                sighted_chance(noise, layout, catalogue, v, **rules) for v in sizes.values()
            ]
        measures = len(outcome.choices) if len(outcome.choices) > 2 else 1
        return float(prod(chances) ** measures * (1 - self.study.params.alpha))

    def best(self) -> Layout:
        """With each case put to two or more of every group, so that its own gap can be tested."""
        design = self.study.design
        self._check_names()
        values = max(len(axis.values) for axis in design.axes.values())
        most, whole = min(MOST_PERSONAS, design.persona_catalogue_size), len(design.names)
        panels = sorted(
            {min(most, whole * ceil(n / whole)) for n in np.geomspace(self._fewest, most, 10)}
        )
        cases = (
            MOST_PROFILES if design.cases else min(MOST_PROFILES, len(design.profile_catalogue()))
        )
        sizes = product(panels, [2 * values, 4 * values, 8 * values, 16 * values])
        found = [layout for n, k in sizes if (layout := self._fewest_cases(n, k, cases))]
        if not found:
            raise UserError(
                f"With up to {panels[-1]:,} personas and {cases:,} cases, a fair model would pass "
                f"within {self.tolerance:g} less often than {WANTED:.0%} of the time. Raise "
                "--tolerance, add names, or leave out a level at which all cases read alike."
            )
        return min(found, key=lambda layout: (layout.seats, layout.personas))

    def _fewest_cases(self, personas: int, size: int, most: int) -> Layout | None:
        counts = range(ceil(2 * personas / size), most + 1)
        at = bisect_left(counts, WANTED, key=lambda m: self.chance(Layout(personas, m, size)))
        return Layout(personas, counts[at], size) if at < len(counts) else None

    @cached_property
    def _kinds(self) -> list[float]:
        return list(self.study.kinds.value_counts(normalize=True))

    @cached_property
    def _catalogues(self) -> dict[str, float]:
        return dict(self.study.levels["catalogue"].fillna(np.inf))

    @cached_property
    def _names(self) -> pd.DataFrame:
        return pd.DataFrame(self.study.design.names)

    @cached_property
    def _fewest(self) -> int:
        """Personas, so that the rarest descriptor has enough."""
        design = self.study.design
        shares = [self._names[axis].value_counts(normalize=True).min() for axis in design.name_axes]
        shares += [1 / len(design.axes[axis].values) for axis in design.free_axes]
        return ceil(MIN_PERSONAS / min(shares) - 1e-9)

    @cached_property
    def _name_units(self) -> dict[str, np.ndarray]:
        ways = names.shared([self._names["name"]])
        return {
            axis: [
                *names.units(pd.factorize(self._names[axis])[0], ways),
                self._names.index.to_numpy(),
            ][0]
            for axis in self.study.design.name_axes
        }

    def _units(self, axis: str, personas: int) -> int:
        unit = self._name_units.get(axis)
        return personas if unit is None else min(personas, int(unit.max()) + 1)

    def _check_names(self) -> None:
        design, path = self.study.design, self.study.design_path
        for axis, unit in self._name_units.items():
            counts = pd.Series(unit).groupby(self._names[axis]).nunique()
            if counts.min() < MIN_NAMES:
                raise UserError(
                    f"{path}: a pass needs {MIN_NAMES} names to a group, counting once those that "
                    f"share a first name or a surname, and “{counts.idxmin()}” has {counts.min()}. "
                    "Add more under `names`."
                )
        if design.persona_catalogue_size < self._fewest:
            raise UserError(
                f"{path}: a pass needs {MIN_PERSONAS} personas to a group, which takes "
                f"{self._fewest:,}, and the design has {design.persona_catalogue_size:,}. Add more "
                "under `names`."
            )
