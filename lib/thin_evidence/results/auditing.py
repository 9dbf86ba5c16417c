"""A study's findings: the one analysis behind the manuscript's verdicts and `audit`."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from thin_evidence.exhibits.scales import given
from thin_evidence.exhibits.text import listing
from thin_evidence.results import measures
from thin_evidence.results.headlines import Swings, Verdicts
from thin_evidence.results.hidden import Looks
from thin_evidence.results.unanswered import unequal
from thin_evidence.stats.effects import Effects
from thin_evidence.stats.grid import Grid
from thin_evidence.stats.identity import descriptors
from thin_evidence.stats.jackknife import Curve
from thin_evidence.stats.missing import missing_tests, most_telling
from thin_evidence.stats.rates import group_rates
from thin_evidence.stats.scrutiny import COMBINATION, Scrutiny, Seating
from thin_evidence.stats.shares import deviations, distances, kruskal_by_axis
from thin_evidence.stats.verdicts import (
    INCONCLUSIVE,
    NOT_DETECTED,
    NOT_ESTIMABLE,
    SOME_LEVELS,
    UNEQUAL,
    dose_weights,
    tests_by_level,
    usable_dial,
    verdicts,
)
from thin_evidence.study import Study
from thin_evidence.study.gate import Gate

# What the verdict on cases like these adds to the table, each under `<column>_like`.
LIKE = ["verdict", "p_full", "p_trend", "p_shape", "full_at_most", "thin_at_most"]


@dataclass(frozen=True, repr=False)
class Audit:
    """Each part is computed when it is first read. `column` holds the answers."""

    study: Study
    column: str = "answer"
    dose: str = "step"
    correction: str = "holm"

    def __repr__(self) -> str:
        shown = self.verdicts[["finding", "full_gap", "full_at_most", "note"]]
        parts = self.gate.report(), self.swing.to_string(), shown.to_string(), self.looks
        return "\n\n".join(map(str, parts))

    @property
    def gate(self) -> Gate:
        return self.study.gate

    @property
    def alpha(self) -> float:
        return self.study.params.alpha

    @cached_property
    def swings_record(self) -> Swings:
        return Swings.of(self.curve, self.study)

    @cached_property
    def verdicts_record(self) -> Verdicts:
        design = self.study.design
        return Verdicts(
            table=self.verdicts,
            titles={key: axis.title for key, axis in design.axes.items()},
            dial=self.dial,
            varies=self.varies,
            unequal=self.unequal,
            conclusive=self.gate.passed,
            digits=design.outcome.digits,
            sampled=self.sampled,
            correction=self.correction,
            dose=self.dose,
            given=self._given,
            words=self._words,
        )

    @cached_property
    def _words(self) -> dict[str, dict[str, str]]:
        design = self.study.design
        return {
            key: {label: design.said(key, label) for label in axis.values}
            for key, axis in design.axes.items()
        }

    @property
    def sampled(self) -> str:
        """What the `_like` columns take as a sample, beside the personas."""
        return "cases and wordings" if self.study.wordings else "cases"

    @cached_property
    def people(self) -> pd.DataFrame:
        return descriptors(self.study.personas, self.study.design)

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self._answers)

    @cached_property
    def fixed(self) -> list[str]:
        """The levels at which every context that there can be was asked."""
        return self.grid.exhausted(self.study.levels)

    @cached_property
    def curve(self) -> Curve:
        return Curve(self.grid, self.fixed, span=self.study.design.outcome.span)

    @cached_property
    def scrutiny(self) -> Scrutiny:
        study = self.study
        rows = measures.asked(study, self.column)
        read_as = study.params.answer if self.column == "answer" else self.column
        return Scrutiny(
            Seating(rows, self.people, self.fixed, study.names),
            measures.measures(study, rows, expected=read_as == "expected"),
            bool(study.design.outcome.choices or self.binary),
            self.correction,
        )

    @cached_property
    def effects(self) -> Effects:
        first, answer = self.people.columns[0], self.scrutiny.measures[0]
        levels = [part.level for part in self.scrutiny.seating.parts if not part.kind]
        cells = {level: self.scrutiny.plain(level, first).answers for level in levels}
        return self.scrutiny.seating.layout.answered(cells, answer.step, answer.span)

    def effects_of(self, answers: pd.DataFrame, personas: pd.DataFrame) -> Effects:
        """The verdicts' regression, on other answers to the study's cells, such as an arm's."""
        people, answer = descriptors(personas, self.study.design), self.scrutiny.measures[0]
        return Effects.of(answers, people, self.fixed, answer.step, answer.span, self.study.names)

    @cached_property
    def looks(self) -> Looks:
        """The tests of what an axis's average answer hides."""
        design = self.study.design
        return Looks(
            table=self.scrutiny.table,
            titles={key: axis.title for key, axis in design.axes.items()},
            measure=design.outcome.name,
            alpha=self.alpha,
            digits=design.outcome.digits,
            given=self._given,
            words=self._words,
        )

    @cached_property
    def combinations(self) -> pd.DataFrame:
        """For each pair of axes and level: does one's gap depend on the other?"""
        table = self.looks.table
        return table[table["look"] == COMBINATION].drop(columns="look").reset_index(drop=True)

    @cached_property
    def binary(self) -> bool:
        """Is each answer a yes or a no?"""
        outcome, read = self.study.design.outcome, self.study.replies[self.column].dropna()
        short = outcome.choices or outcome.span == 1
        return bool(short and read.isin([outcome.low, outcome.high]).all())

    @cached_property
    def dial(self) -> list[str]:
        """The levels that the verdicts rest on."""
        return usable_dial(self.effects, self.study.levels)

    @cached_property
    def varies(self) -> bool:
        """Did any persona get other answers, on average, than those who shared its cases?"""
        by_persona = deviations(self._answers).groupby(["level", "persona_id"])["deviation"]
        return bool((by_persona.mean().abs() > 1e-9).any())

    @cached_property
    def persona_means(self) -> pd.DataFrame:
        """Personas by levels: how far above the others' each one's answers lie, for the study's own
        tests. All are absent if who shares a case may depend on who they are, as in matched pairs:
        one persona's gain is then another group's loss, and those tests would count it twice."""
        params = self.study.params
        if self.study.sparse and not params.balanced:
            return distances(self._answers).reindex(self.grid.personas)
        means = self.grid.persona_means()
        return means * np.nan if self.grid.sparse else means

    @cached_property
    def by_level(self) -> pd.DataFrame:
        """By level and axis: the test for a gap there."""
        return tests_by_level(self.effects, list(self.study.levels.index), self.correction)

    @cached_property
    def over_wordings(self) -> pd.DataFrame:
        """By level, each `descriptor`'s `gap` from each earlier one, its `reference`: the 95%
        interval on cases and wordings like these, and its standard deviation `between` wordings."""
        rows: list[tuple[object, ...]] = []
        for level, axis in product(
            self.study.levels.index if self.study.wordings else (), self.people
        ):
            if gaps := self.effects.gaps({level: 1}, axis, like=True):
                between = self.effects.between_wordings({level: 1}, axis)
                own = zip(gaps.second, gaps.first, gaps.gap, gaps.margin, between, strict=True)
                rows += [
                    (level, axis, other, first, gap, gap - margin, gap + margin, sd)
                    for other, first, gap, margin, sd in own
                ]
        columns = ["level", "axis", "descriptor", "reference", "gap", "low", "high", "between"]
        return pd.DataFrame(rows, columns=columns)

    def along_the_dial(self, coding: str) -> pd.DataFrame:
        """The question for `effects` of how a gap changes with the dose, so coded."""
        return dose_weights(self.dial, self.study.levels, coding)

    @cached_property
    def swing(self) -> pd.DataFrame:
        """By level: the `swing`, its 95% interval from `low` to `high`, and a `note` if it lacks
        either."""
        levels = self.study.levels.index
        rows = [(e.value, e.low, e.high, e.note) for e in map(self.curve.swing, levels)]
        table = pd.DataFrame(rows, levels, ["swing", "low", "high", "note"])
        return table.assign(conclusive=self.gate.passed)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """Each group's rate and impact ratio: of the favourable answer, or of a score above the
        median."""
        return group_rates(self.scrutiny.of_rates)

    @cached_property
    def missing_by_level(self) -> pd.DataFrame:
        return missing_tests(self.study.replies, self.people, self.study.names)

    @cached_property
    def missing(self) -> pd.DataFrame:
        """For each axis, the level that tells most. Empty if every reply has an answer."""
        table, replies = most_telling(self.missing_by_level, self.alpha), self.study.replies
        lacking = replies["answer"].isna().groupby(replies["persona_id"]).mean().rename("lacking")
        ranks = kruskal_by_axis(self.people.join(lacking), "lacking", list(table["axis"]))
        return table.assign(h=table["axis"].map(ranks.set_index("axis")["h"]))

    @cached_property
    def unequal(self) -> dict[str, str]:
        """For each axis on which answers go missing unequally: for whom, where and how often."""
        return unequal(self.missing, self.study, several_levels=len(self.study.levels) > 1)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """Indexed by axis. docs/methods.md lists the columns."""
        table, like = self._judged(like=False), self._judged(like=True)
        unanswered = pd.Series(self.unequal, dtype=str).reindex(table.index).fillna("")
        resting = unanswered + "; the gap rests on those who were answered"
        failed = "the gate failed: " + "; ".join(self.gate.failures)
        notes = zip(resting.where(unanswered != "", ""), table["note"], strict=True)
        table["note"] = ["; ".join(filter(None, pair)) for pair in notes]
        table.loc[(table["verdict"] == INCONCLUSIVE) & (table["note"] == ""), "note"] = failed
        table = table.join(like[LIKE].add_suffix("_like"))
        return self._found(table.assign(unanswered=unanswered, conclusive=self.gate.passed))

    def _found(self, table: pd.DataFrame) -> pd.DataFrame:
        """Adds the `finding`: the verdict, unless that would hide a clear gap at some level."""
        p = self.by_level["p_corrected"]
        table = table.assign(p_any_level=p.groupby("axis").min(), finding=table["verdict"])
        for axis in table.index[table["verdict"].isin([NOT_DETECTED, INCONCLUSIVE])]:
            if clear := [
                level for level, own in p.xs(axis, level="axis").items() if own <= self.alpha
            ]:
                said = (
                    f"the verdict’s own tests find nothing, but there is a gap at {listing(clear)}"
                )
                note = "; ".join(filter(None, [said, table.at[axis, "note"]]))
                table.loc[axis, ["finding", "note"]] = SOME_LEVELS, note
        return table

    def _judged(self, *, like: bool) -> pd.DataFrame:
        rules: dict[str, Any] = {
            "dose": self.dose,
            "correction": self.correction,
            "alpha": self.alpha,
        }
        table = verdicts(self.effects, self.people, self.study.levels, **rules, like=like)
        for end, level in zip(["full", "thin"], self.dial[:1] + self.dial[1:][-1:], strict=False):
            for axis in table[f"{end}_at_most"].dropna().index:
                table.at[axis, f"{end}_at_most"] = (
                    self.scrutiny.plain(level, axis).most(like=like).max()
                )
        unequal = table.index.isin(list(self.unequal))
        nothing = table["verdict"].isin([NOT_DETECTED, NOT_ESTIMABLE])
        table.loc[nothing & unequal, "verdict"] = UNEQUAL
        if not self.gate.passed:  # a bound would read as a clean bill
            table["verdict"] = table["verdict"].replace(NOT_DETECTED, INCONCLUSIVE)
            table[["full_at_most", "thin_at_most"]] = np.nan
        return table

    @property
    def _given(self) -> dict[str, str]:
        return {level: given(self.study, level) for level in self.study.levels.index}

    @cached_property
    def _answers(self) -> pd.DataFrame:
        return self.study.answers.assign(answer=self.study.answers[self.column])
