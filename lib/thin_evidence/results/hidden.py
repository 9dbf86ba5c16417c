"""The record of the looks at what an average hides."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from thin_evidence.exhibits.text import listing, number
from thin_evidence.results.headlines import Verdicts
from thin_evidence.results.records import ByLevel, Table
from thin_evidence.stats.effects import TIMES
from thin_evidence.stats.passing import in_words
from thin_evidence.stats.scrutiny import CASES, CHOICE, COMBINATION, KIND, SKEW, SPREAD, UNBOUNDED

WHERE = {
    COMBINATION: "in combination",
    CHOICE: "in another choice",
    KIND: "in a kind of case",
    CASES: "from case to case",
    SPREAD: "in spread",
    SKEW: "in skew",
}
ABOUT = {
    COMBINATION: "combinations of attributes",
    CHOICE: "the other choices",
    KIND: "each kind of case",
    CASES: "gaps that differ from case to case",
    SPREAD: "differences in spread",
    SKEW: "differences in skew",
}


class Looks(ByLevel):
    """`table` has the columns of `looks.csv`. `measure` is the name of the answer itself."""

    table: Table
    titles: dict[str, str]
    measure: str
    alpha: float
    digits: int

    @property
    def clear(self) -> pd.DataFrame:
        """The clearest first, and those of one axis before any that repeat it in a combination."""
        found = self.table[self.table["p_holm"] <= self.alpha]
        joint = found["axes"].str.count(TIMES) * found["look"].isin(UNBOUNDED)
        return found.assign(joint=joint).sort_values(
            ["joint", "p", "gap"], ascending=[True, True, False]
        )

    @property
    def where(self) -> dict[str, str]:
        """For each axis with a finding, such as "in combination and in spread"."""
        each = self.clear.assign(axis=lambda found: found["axes"].str.split(TIMES)).explode("axis")
        # One axis's spread shows in all its combinations, and must not accuse their other axes.
        own = each["axis"].isin(each.loc[each["joint"] == 0, "axis"])
        each = each[(each["joint"] == 0) | ~own.groupby(level=0).transform("any")]
        each["look"] = each["look"].mask(each["joint"] > 0, COMBINATION)
        return {
            str(axis): listing(WHERE[look] for look in WHERE if look in set(looks))
            for axis, looks in each.groupby("axis")["look"]
        }

    @property
    def tested(self) -> list[str]:
        return [ABOUT[look] for look in ABOUT if self._of(look)["p"].count()]

    @property
    def untested(self) -> list[str]:
        """The looks that could not be made, with the axes if they could for others."""
        found = []
        for look, about in ABOUT.items():
            tests = self._of(look).groupby("axes", sort=False)["p"]
            lacking = tests.count() < tests.size()
            if lacking.all() and len(lacking):
                found.append(about + " at every level" * bool(tests.count().any()))
            elif lacking.sum() > 3:
                found.append(f"{about} in {lacking.sum()} of {len(lacking)} comparisons")
            elif lacking.any():
                found.append(f"{about} by {self.named(lacking.index[lacking])}")
        return found

    @property
    def in_brief(self) -> str:
        found = "; ".join(f"by {self.named([axis])} {where}" for axis, where in self.where.items())
        # The bounds beside this are on averages, and one case may lie far beyond them.
        widest = self.clear.query("look == @CASES").nlargest(1, "gap").itertuples()
        said = [f"Beyond the averages, there are gaps {found}.", *map(self._sentence, widest)]
        return found and " ".join(said)

    def beyond(self, verdicts: Verdicts) -> dict[str, str]:
        """`where`, for the axes on which the averages show no gap."""
        return {axis: how for axis, how in self.where.items() if axis not in verdicts.detected}

    def named(self, axes: Iterable[str]) -> str:
        titled = (TIMES.join(self.titles[axis] for axis in own.split(TIMES)) for own in axes)
        return listing(title.lower() for title in titled)

    def _of(self, look: str) -> pd.DataFrame:
        return self.table[self.table["look"] == look]

    def said(self, axis: str, label: str) -> str:
        """Of a combination of axes too."""
        keys, own = axis.split(TIMES), str(label).split(TIMES)
        return TIMES.join(map(super().said, keys, own)) if len(keys) == len(own) else label

    def _sentence(self, row: Any) -> str:
        places = [f"by {self.named([row.axes])}"]
        places += [self.there(row.level)] * (self.table["level"].nunique() > 1)
        places += [f"for “{row.kind}”"] * bool(row.kind)
        places += [f"in the {row.measure}"] * (row.measure != self.measure)
        high, low = (self.said(row.axes, labels) for labels in (row.high, row.low))
        said = in_words(row.look, high, low, number(row.gap, self.digits), row.wording)
        return f"{(where := ', '.join(places))[0].upper()}{where[1:]}, {said}."

    def __str__(self) -> str:
        if len(clear := self.clear):
            first = clear.drop_duplicates("look")
            said = [self._sentence(row) for row in first.itertuples()]
            rest = f"In all, {len(clear):,} of {self.table['p'].count():,} such tests find a gap."
            return " ".join(said + [rest] * (len(clear) > len(first)))
        said = [f"Tests of {listing(self.tested)} find nothing."] * bool(self.tested)
        said += [f"This run cannot test {listing(self.untested)}."] * bool(self.untested)
        return " ".join(said)
