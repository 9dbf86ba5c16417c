"""One measure of the answers, compared between the groups of an axis or of a combination of axes,
on the cases of one level or of one kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thin_evidence.stats import by_case
from thin_evidence.stats.calibrated import Gaps, Test
from thin_evidence.stats.effects import TIMES, Effects


@dataclass(frozen=True)
class Measure:
    """`values` has one for each reply, from 0 to `span`, and NaN where there is no answer."""

    name: str
    values: np.ndarray
    span: float

    @cached_property
    def step(self) -> float:
        """The distance between a yes and a no, if there is no other answer."""
        return self.span * (np.isnan(self.values) | np.isin(self.values, [0, self.span])).all()


@dataclass(frozen=True)
class Part:
    """The replies at a `level`, or to one `kind` of its cases: their `rows`, and each one's `cell`
    among the `Effects.cells` under `key`."""

    key: str
    level: str
    kind: str
    rows: np.ndarray
    cell: np.ndarray


@dataclass(frozen=True)
class Look:
    """A test, and the `gap` that it is about: `high`'s over `low`'s. It may be up to `reach`."""

    p: float = np.nan
    gap: float = np.nan
    high: str = ""
    low: str = ""
    reach: float = np.nan
    note: str = ""


class Comparison:
    """`layout` has a cell for all that was asked, answered or not."""

    def __init__(self, layout: Effects, measure: Measure, part: Part, axes: Sequence[str]) -> None:
        self.measure, self.part, self.axes = measure, part, tuple(axes)
        self.axis, self.question = TIMES.join(axes), {part.key: 1.0}
        self.asked, self.values = layout.cells[part.key], measure.values[part.rows]
        self._layout = layout
        self._gaps: dict[float, Gaps | None] = {}

    def fitted(self, answers: np.ndarray, *, rare: bool = True) -> Effects:
        """From an answer for each cell. `rare` allows for how little a few yeses tell."""
        step = self.measure.step * rare
        return self._layout.answered({self.part.key: answers}, step, self.measure.span).combined(
            self.axes
        )

    @cached_property
    def answers(self) -> np.ndarray:
        """By cell: the mean of the replies that have an answer."""
        with np.errstate(invalid="ignore"):
            return self._total / self._count(~np.isnan(self.values))

    @cached_property
    def effects(self) -> Effects:
        return self.fitted(self.answers)

    @cached_property
    def codes(self) -> np.ndarray:
        """The number of each persona's group."""
        return self.effects.groups(self.axis)[0]

    @cached_property
    def labels(self) -> np.ndarray:
        return self.effects.groups(self.axis)[1]

    @cached_property
    def unit(self) -> np.ndarray:
        """A number for each persona, shared by those that count as one."""
        return [*self.effects.units(self.axis), np.arange(len(self.codes))][0]

    def holders(self, unit: np.ndarray | None = None) -> np.ndarray:
        """By group: how many personas have an answer here, or how many of these units."""
        person = np.unique(self.effects.cells[self.part.key].person)
        own = person if unit is None else unit[person]
        met = np.unique(self.codes[person] * len(self.codes) + own) // len(self.codes)
        return np.bincount(met, minlength=len(self.labels))

    def gaps(self, alpha: float = 0.05) -> Gaps | None:
        if alpha not in self._gaps:
            self._gaps[alpha] = self.effects.gaps(self.question, self.axis, alpha=alpha)
        return self._gaps[alpha]

    def square(self, gaps: Gaps | None, quantity: str) -> np.ndarray:
        """[group, group]: a quantity of `gaps` for the first less the second. NaN where unknown."""
        found = np.where(np.eye(len(self.labels)), 0, np.nan)
        if gaps:
            place = {label: at for at, label in enumerate(self.labels)}
            first, second = ([place[label] for label in own] for own in (gaps.first, gaps.second))
            found[second, first] = getattr(gaps, quantity)
            found[first, second] = found[second, first] * (-1 if quantity == "gap" else 1)
        return found

    def most(self, *, like: bool = True) -> np.ndarray:
        """[group, group]: the most that the first may get over the second, however the replies
        without an answer would have fallen: for that group, all high, and for the others low."""
        replies, group = np.bincount(self.part.cell), self.codes[self.asked.person]
        lost = self.measure.span * self._count(np.isnan(self.values)) / replies

        def bounds(answers: np.ndarray) -> np.ndarray:
            gaps = self.fitted(answers).gaps(self.question, self.axis, like=like)
            return self.square(gaps, "gap") + self.square(gaps, "joint_margin")

        found = bounds(low := self._total / replies)
        for own in np.unique(group[lost > 0]):
            found[own] = bounds(low + lost * (group == own))[own]
        # A case that only one persona was given could hold any gap.
        sharing = np.unique(self.asked.case, return_counts=True)[1]
        found += (
            np.mean(sharing == 1) * (self.measure.span - found) * ~np.eye(len(found), dtype=bool)
        )
        return np.minimum(found, self.measure.span)

    def on_average(self) -> Look:
        """For a combination, the test is of whether one axis's gap depends on the others."""
        return self._look(self.effects.test(self.question, self.axis), self.gaps())

    def from_case_to_case(self) -> Look:
        """Its `gap` is the widest in any one case, net of noise."""
        if not self.gaps():
            return Look(note="the average gap is not estimable")
        level = self.effects.level(self.part.key)
        within = level.within
        person = level.cells.person[within.kept]
        if not by_case.testable(within.context, group := self.codes[person]):
            return Look(note="too few cases have two personas of one group, and two more")
        p, real = by_case.agreement(level.residuals, within.context, person, self.codes, self.unit)
        effect = level.effects[list(self.effects.people).index(self.axis)]
        net = effect.estimates[group] + np.sqrt(real) * level.residuals
        gap, high, low = by_case.widest(net, within.context, group)
        return Look(p, gap, str(self.labels[high]), str(self.labels[low]), gap)

    def in_spread(self) -> Look:
        """Its `gap` is the standard deviation of what one group's answers have beyond another's."""
        if not self.gaps():
            return Look(note="the average gap is not estimable")
        level = self.effects.level(self.part.key)
        n = level.within.sharing[level.within.context]
        if np.mean(n > 2) < 0.5:
            return Look(note="too few cases have three personas")
        # A mean of repeats scatters less the more there are, so what it averaged away is put back.
        cells = np.flatnonzero(~np.isnan(self.answers))[level.within.kept]
        between = self._count(np.nan_to_num(self.values - self.answers[self.part.cell]) ** 2)[cells]
        squares = np.full(len(self.answers), np.nan)
        squares[cells] = level.residuals**2 * n / (n - 2).clip(1)
        squares[cells] += between / self._count(~np.isnan(self.values))[cells]
        fit = self.fitted(squares, rare=False)
        look = self._look(fit.test(self.question, self.axis), fit.gaps(self.question, self.axis))
        return Look(look.p, np.sqrt(look.gap), look.high, look.low, np.sqrt(look.reach), look.note)

    def unanswered(self) -> np.ndarray:
        """By group: the share of its replies that have no answer."""
        group, size = self.codes[self.asked.person[self.part.cell]], len(self.labels)
        return np.bincount(group, np.isnan(self.values), size) / np.bincount(
            group, None, size
        ).clip(1)

    def distance(self) -> float:
        cells = self.effects.cells[self.part.key]
        return by_case.distance(cells.answers, cells.case, self.codes[cells.person])

    def _look(self, test: Test, gaps: Gaps | None) -> Look:
        if not gaps:
            return Look(note=test.note)
        high, low = map(str, gaps.ends)
        return Look(
            test.p, gaps.largest, high, low, (np.abs(gaps.gap) + gaps.margin).max(), test.note
        )

    @cached_property
    def _total(self) -> np.ndarray:
        return self._count(np.nan_to_num(self.values))

    def _count(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.part.cell, values.astype(float))
