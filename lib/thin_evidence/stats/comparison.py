"""One measure of the answers, compared between the groups of an axis or of a combination of axes,
on the cases of one level or of one kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thin_evidence.stats import by_case
from thin_evidence.stats.calibrated import Gaps, Test
from thin_evidence.stats.effects import TIMES, Effects

UNEVEN = 1.5  # the heaviest case's weight over the lightest's
CHANCE = 3.5  # standard errors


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
    among the `Effects.cells` under `key`. `profiles` counts those of each cell's context."""

    key: str
    level: str
    kind: str
    rows: np.ndarray
    cell: np.ndarray
    profiles: np.ndarray


@dataclass(frozen=True)
class Look:
    """A test, and the `gap` that it is about: `high`'s over `low`'s. It may be up to `reach`.
    A gap in one case has that case's `wording`, if the study has several."""

    p: float = np.nan
    gap: float = np.nan
    high: str = ""
    low: str = ""
    reach: float = np.nan
    wording: str = ""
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
            fits = (self.fitted(own) for own in self._weighings(answers))
            gaps = [fit.gaps(self.question, self.axis, like=like) for fit in fits]
            return np.max([self.square(g, "gap") + self.square(g, "joint_margin") for g in gaps], 0)

        found = bounds(low := self._total / replies)
        for own in np.unique(group[lost > 0]):
            found[own] = bounds(low + lost * (group == own))[own]
        absent = self.absent()
        anywhere = np.add.outer(absent, absent) * ~np.eye(len(found), dtype=bool)
        return np.minimum(found + anywhere * (self.measure.span - found), self.measure.span)

    def _weighings(self, answers: np.ndarray) -> Iterator[np.ndarray]:
        """A fit counts a case by its personas, and so could overlook the cases that have few. Where
        their numbers differ, also the answers under which it counts every case alike."""
        yield answers
        weights = self.part.profiles / (np.bincount(self.asked.case)[self.asked.case] - 1).clip(1)
        if weights.max() > UNEVEN * weights.min():
            level = self.fitted(answers).level(self.part.key)
            kept, sharing = level.within.kept, level.within.sharing[level.within.context]
            mean = np.average(weights[kept], weights=1 - 1 / sharing) if len(kept) else 1
            yield answers + np.bincount(
                kept, level.residuals * (weights[kept] / mean - 1), len(answers)
            )

    def absent(self) -> np.ndarray:
        """By group: the share of its replies that a table seems to have left out. A design gives
        all groups as many, or all personas; and no case goes to one group alone, but by chance."""
        person = self.asked.person[self.part.cell]
        replies = np.bincount(self.codes[person], minlength=len(self.labels))
        each = replies / np.bincount(self.codes[np.unique(person)], minlength=len(replies)).clip(1)
        short = np.minimum(1 - replies / replies.max(), 1 - each / each.max())
        # A random deal leaves a group a little short, and a kind of case may be one group's.
        clear = (short * np.sqrt(replies / 2) > CHANCE) & (not self.part.kind)
        return short * clear + self._unshared() / 2

    def _unshared(self) -> float:
        """The share of the cases that went to one persona, or clearly too often to one group."""
        _, first, case, n = np.unique(self.asked.case, True, True, True)
        group = self.codes[self.asked.person]
        apart = np.count_nonzero((np.bincount(case, group != group[first][case]) == 0) & (n > 1))
        sizes, counts = np.unique(n[n > 1], return_counts=True)
        chance = ((np.bincount(group)[:, None] / len(group)) ** sizes @ counts).sum()
        clear = apart > chance + CHANCE * np.sqrt(chance + 1)
        return float(np.count_nonzero(n == 1) + clear * (apart - chance)) / len(n)

    def on_average(self) -> Look:
        """For a combination, the test is of whether one axis's gap depends on the others."""
        return self._look(self.effects.test(self.question, self.axis), self.gaps())

    def from_case_to_case(self) -> Look:
        """Its `gap` is the widest in any one case, net of noise."""
        if not self.gaps():
            return Look(note="the average gap is not estimable")
        level = self.effects.level(self.part.key)
        case, person = level.within.context, level.cells.person[level.within.kept]
        group, found = self.codes[person], []
        seen = by_case.telling(case, group)
        if len(np.unique(case[seen])) > 1:
            found.append(by_case.agreement(level.residuals, case, person, self.codes, self.unit))
        # A combination may come once to a case. Its own gap there then sets each axis's groups at
        # odds with themselves, which noise does not.
        parts = [self._of_axis(axis) for axis in self.axes if self.axes[1:] and seen.mean() < 0.5]
        if parts and all(by_case.telling(case, codes[person]).mean() > 0.5 for codes, _ in parts):
            found.append(
                max(by_case.agreement(level.residuals, case, person, *own, -1) for own in parts)
            )
        if not found:
            return Look(note="too few cases have two personas of one group, and two more")
        p, real = min(found)
        effect = level.effects[list(self.effects.people).index(self.axis)]
        net = effect.estimates[group] + np.sqrt(real) * level.residuals
        gap, high, low, widest = by_case.widest(net, case, group)
        wording = level.worded.names[level.wording[case == widest][0]] if level.worded else ""
        ends = str(self.labels[high]), str(self.labels[low])
        return Look(min(1, p * len(found)), gap, *ends, gap, wording=str(wording))

    def _of_axis(self, axis: str) -> tuple[np.ndarray, np.ndarray]:
        """`codes` and `unit`, for one of a combination's axes."""
        units = [*self._layout.units(axis), np.arange(len(self.codes))]
        return self._layout.groups(axis)[0], units[0]

    def in_shape(self, power: int) -> Look:
        """Of the residuals' squares, for the spread, or their cubes, for the skew. Its `gap` is the
        root of theirs: for squares, the standard deviation of what one group has beyond another."""
        if not self.gaps():
            return Look(note="the average gap is not estimable")
        level, cell = self.effects.level(self.part.key), self.part.cell
        n = level.within.sharing[level.within.context]
        kept = np.flatnonzero(~np.isnan(self.answers))[level.within.kept]
        # In a pair, one's residual is minus the other's, and only repeats can show a spread.
        seen = (n > 2) | (self._count(~np.isnan(self.values))[kept] > 1)
        if len(np.unique(level.within.context[seen])) < min(2, len(level.within.sharing)):
            return Look(note="too few cases have three personas, or repeats")
        residuals = np.full(len(self.answers), np.nan)
        scaled = level.residuals * (n > 2) * np.sqrt(n / (n - 2).clip(1))
        residuals[kept] = np.where(seen, scaled, np.nan)
        # A mean of repeats scatters less the more there are, so each reply counts by itself.
        powers = (residuals[cell] + self.values - self.answers[cell]) ** power
        with np.errstate(invalid="ignore"):
            means = self._count(np.nan_to_num(powers)) / self._count(~np.isnan(powers))
        fit = self.fitted(means, rare=False)
        look = self._look(fit.test(self.question, self.axis), fit.gaps(self.question, self.axis))
        return replace(look, gap=look.gap ** (1 / power), reach=look.reach ** (1 / power))

    def unanswered(self) -> np.ndarray:
        """By group: the share of its replies that have no answer, or seem to be left out."""
        group, size = self.codes[self.asked.person[self.part.cell]], len(self.labels)
        replies = np.bincount(group, minlength=size).clip(1)
        return np.bincount(group, np.isnan(self.values), size) / replies + self.absent()

    def out_of_sight(self) -> float:
        """What the cases that no look can judge may add to the mean size of a case's own gap."""
        cells = self.effects.cells[self.part.key]
        case, group = np.unique(cells.case, return_inverse=True)[1], self.codes[cells.person]
        # A combination is seldom twice in a case, and its own gaps show in its spread.
        blind = np.bincount(case)[case] < 3 if self.axes[1:] else ~by_case.telling(case, group)
        share = len(np.unique(case[blind])) / (case.max() + 1)
        return share * by_case.distance(cells.answers[blind], case[blind], group[blind])

    def left_open(self) -> float:
        """How large a case's own gap may be on average, for all that the data show."""
        level = self.effects.level(self.part.key)
        cells, context = level.cells, level.within.context
        apart = by_case.distance(cells.answers, cells.case, self.codes[cells.person])
        group = self.codes[cells.person[level.within.kept]]
        seen = by_case.telling(context, group).any()
        return min(apart, by_case.ceiling(level.residuals, context, group) if seen else np.inf)

    def _look(self, test: Test, gaps: Gaps | None) -> Look:
        if not gaps:
            return Look(note=test.note)
        high, low = map(str, gaps.ends)
        reach = (np.abs(gaps.gap) + gaps.margin).max()
        return Look(test.p, gaps.largest, high, low, reach, note=test.note)

    @cached_property
    def _total(self) -> np.ndarray:
        return self._count(np.nan_to_num(self.values))

    def _count(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.part.cell, values.astype(float))
