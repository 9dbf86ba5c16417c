"""All the comparisons that one set of replies allows, and the looks at what an average hides."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from thin_evidence.stats.comparison import Comparison, Look, Measure, Part
from thin_evidence.stats.effects import MOST_DESCRIPTORS, MOST_ENTRIES, Effects
from thin_evidence.stats.level import Cells, numbered
from thin_evidence.stats.regression import corrected

COMBINATION, CHOICE, KIND = "combination", "choice", "kind"
CASES, SPREAD, SKEW = "cases", "spread", "skew"
UNBOUNDED = [CASES, SPREAD, SKEW]
ABOVE_MEDIAN = "share above the median"
# With more axes, their combinations are many and thinly held, and only their averages are tested.
FEW_AXES = 4
COLUMNS = ["look", "axes", "level", "kind", "measure", *asdict(Look())]


class Seating:
    """Who was asked what: a row for each reply, with `persona_id`, `profile_id`, `level`, and
    perhaps `context_id` and `kind`. The other arguments are those of `Effects`."""

    def __init__(
        self,
        rows: pd.DataFrame,
        people: pd.DataFrame,
        fixed: Collection[str] = (),
        names: Sequence[pd.Series] = (),
    ) -> None:
        person = people.index.get_indexer(rows["persona_id"])
        (numbers, case, worded), level = numbered(rows), rows["level"].to_numpy()
        profile = pd.Series(numbers)
        places = {(k, ""): at for k, at in profile.groupby(level, sort=False).indices.items()}
        if "kind" in rows and rows["kind"].nunique() > 1:
            places |= profile.groupby([level, rows["kind"].to_numpy()]).indices
        self.parts, cells = [], {}
        for (name, kind), at in places.items():
            met, cell = np.unique(person[at] * len(profile) + case[at], return_inverse=True)
            profiles = np.bincount(case[at][np.unique(profile[at], return_index=True)[1]])
            key = f"{name}, {kind}" if kind else name
            cells[key] = Cells(*divmod(met, len(profile)), np.zeros(len(met)))
            self.parts.append(Part(key, name, kind, at, cell, profiles[cells[key].case]))
        whole = [part.key for part in self.parts if part.level in fixed]
        self.layout = Effects(cells, people, whole, names=names, worded=worded)

    @cached_property
    def groupings(self) -> list[tuple[str, ...]]:
        """Each axis, each pair, and where they are few, all at once."""
        axes = list(self.layout.people)
        every = [tuple(axes)] * (2 < len(axes) <= FEW_AXES)
        return [(axis,) for axis in axes] + [*combinations(axes, 2), *every]

    @cached_property
    def too_large(self) -> set[tuple[str, ...]]:
        """The combinations that would pass the limits of `Effects`."""
        people = self.layout.people
        cells = max(len(own.person) for own in self.layout.cells.values())
        most = min(MOST_DESCRIPTORS, MOST_ENTRIES / cells) - people.nunique().sum()
        joint = (axes for axes in self.groupings if axes[1:])
        return {axes for axes in joint if len(people[[*axes]].drop_duplicates()) > most}


@dataclass(frozen=True)
class Scrutiny:
    """The first of `measures` is the answer itself, and any others are the other choices."""

    seating: Seating
    measures: Sequence[Measure]
    decision: bool  # is the answer a yes or a no, or the chance of one?
    correction: str = "holm"

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return [own for measure in self.measures for own in self._of(measure)]

    @cached_property
    def of_rates(self) -> list[Comparison]:
        """Of the favourable answer; for a score, of those above the median of their part."""
        answer = self.measures[0]
        if self.decision:
            return [own for own in self.comparisons if own.measure is answer]
        found = []
        for part in self.seating.parts:
            given, above = pd.Series(answer.values[part.rows]), np.full(len(answer.values), np.nan)
            above[part.rows] = (100.0 * (given > given.median())).where(given.notna())
            found += self._of(Measure(ABOVE_MEDIAN, above, 100), [part])
        return found

    def plain(self, level: str, axis: str) -> Comparison:
        return next(c for c in self.comparisons if (c.part.key, c.axes) == (level, (axis,)))

    @cached_property
    def looks(self) -> list[tuple[str, Comparison, Look]]:
        return list(self._looks())

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each look. `p_holm` is corrected over all of them."""
        rows = [
            (
                name,
                own.axis,
                own.part.level,
                own.part.kind,
                own.measure.name,
                *asdict(look).values(),
            )
            for name, own, look in self.looks
        ]
        table = pd.DataFrame(rows, columns=COLUMNS).astype(
            dict.fromkeys(["p", "gap", "reach"], float)
        )
        table.insert(len(COLUMNS) - 1, "p_holm", corrected(table["p"], self.correction))
        return table

    def _of(self, measure: Measure, parts: Sequence[Part] = ()) -> list[Comparison]:
        seating = self.seating
        return [
            Comparison(seating.layout, measure, part, axes)
            for axes in seating.groupings
            if axes not in seating.too_large
            for part in parts or seating.parts
        ]

    def _looks(self) -> Iterator[tuple[str, Comparison, Look]]:
        few = len(self.seating.layout.people.columns) <= FEW_AXES
        for own in self.comparisons:
            reasons: Mapping[str, object] = {
                COMBINATION: own.axes[1:],
                KIND: own.part.kind,
                CHOICE: own.measure is not self.measures[0],
            }
            # The verdicts have tested each axis's average answer.
            if name := next((name for name, holds in reasons.items() if holds), None):
                yield name, own, own.on_average()
            if not own.part.kind and (few or not own.axes[1:]):
                if np.ptp(own.asked.case):
                    yield CASES, own, own.from_case_to_case()
                yield SPREAD, own, own.in_shape(2)
                if not own.measure.step:
                    yield SKEW, own, own.in_shape(3)
