"""The swing, net of what asking one prompt twice would give."""

import pandas as pd

from thin_evidence.stats.jackknife import NO_SCATTER, Curve, Estimate
from thin_evidence.stats.means import apart, mean
from thin_evidence.study import Study

TOO_FEW = "too few prompts were asked twice to tell it from the noise of sampling"


class Noise:
    """`measured` if repeats differ, and `absent` if they do not or the model cannot sample."""

    def __init__(self, study: Study, curve: Curve) -> None:
        if study.foreign:
            cells = study.foreign.between_repeats
        else:
            cells = study.repeats.assign(swing=lambda d: (d["answer"] - d["again"]).abs())
        self._cells = cells.dropna(subset="swing")
        endpoint = study.params.endpoint
        self.measured = bool((self._cells["swing"] > 1e-9).any())
        self.absent = not self.measured and (len(self._cells) > 0 or study.recipe.source == "local")
        # Of a server that samples, or a function that may, the swing says nothing about identity.
        samples = study.recipe.source == "function" or bool(endpoint and endpoint.temperature != 0)
        self.counts = self.measured or (samples and not self.absent)
        self._curve = curve
        if study.foreign and self.measured:  # its cells are means, which hide part of the noise
            keys = ["level", "profile_id", "persona_id"]
            shuffled = study.replies.sample(frac=1, random_state=0)  # it may be sorted by answer
            single = shuffled.groupby(keys, as_index=False)["answer"].first()
            self._curve = Curve(single, span=study.design.outcome.span)

    def floor(self, level: str) -> Estimate:
        found = mean(self._cells[self._cells["level"] == level], "swing")
        if found.note == NO_SCATTER:
            return Estimate(found.value, found.value, found.value, 0)
        return Estimate(found.value, note=TOO_FEW) if found.note else found

    def swing(self, level: str) -> Estimate:
        return self._net(self._curve.contrast({level: 1}), self.floor(level))

    def difference(self, level: str, base: str) -> Estimate:
        gross = self._curve.difference(level, base)
        if not self.counts:
            return gross
        floors = self.floor(level), self.floor(base)
        steady = all(floor.se == 0 for floor in floors)
        change = Estimate(floors[0].value - floors[1].value, se=0) if steady else apart(*floors)
        return self._net(gross, change)

    @staticmethod
    def _net(gross: Estimate, floor: Estimate) -> Estimate:
        if pd.isna(floor.se):
            return Estimate(gross.value, note=gross.note or TOO_FEW)
        return apart(gross, floor)
