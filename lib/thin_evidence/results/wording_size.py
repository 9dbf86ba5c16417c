"""How precise a gap will be over wordings like a study's own. docs/size.md gives the formula."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from thin_evidence.results.auditing import Audit
from thin_evidence.results.sizing import CHOICE_SCATTER
from thin_evidence.stats.influence import LOPSIDED
from thin_evidence.stats.precision import Noise, noise_of
from thin_evidence.study import Study

MEASURED_FROM = 4  # wordings
MOST_WORDINGS = 1000


class Spread(NamedTuple):
    """The variance of a gap between wordings, and that of the answers which the axes leave."""

    wordings: float
    noise: Noise


# On a scale of 0 to 100, and rounded up from SmolLM3-3B's answers with no facts.
BY_PROBABILITIES, AS_WRITTEN = Spread(3**2, Noise(0, 3**2)), Spread(3**2, Noise(0, 13**2))


@dataclass
class WordingSize:
    """At the dial's thinnest level, for the axis with the median number of descriptors."""

    study: Study

    @cached_property
    def level(self) -> str:
        return list(self.study.design.dial)[-1]

    @cached_property
    def measured(self) -> Spread | None:
        if not self.study.answers["answer"].count():
            return None
        effects, question = Audit(self.study).effects, {self.level: 1.0}
        found = [effects.between_wordings(question, axis) for axis in self.study.design.axes]
        if not (between := np.concatenate(found)).size:
            return None
        fit = effects.level(self.level)
        if len(np.unique(fit.wording)) < MEASURED_FROM:
            return None
        left = fit.within.held_out(fit.residuals)
        noise = noise_of(fit.frame(left)) or Noise(0, float(np.mean(left**2)))
        return Spread(float(np.mean(between**2)), noise)

    @cached_property
    def spread(self) -> Spread:
        study, outcome = self.study, self.study.design.outcome
        expected = study.params.answer == "expected"
        between, noise = BY_PROBABILITIES if expected else AS_WRITTEN
        scale = (outcome.span / 100 * (CHOICE_SCATTER if outcome.choices else 1)) ** 2
        return self.measured or Spread(between * scale, Noise(*np.multiply(noise, scale)))

    def half_width(self, wordings: int, times: float = 1) -> float:
        """With so many `times` the personas that each wording has now."""
        between, noise = self.spread
        values = np.median([len(axis.values) for axis in self.study.design.axes.values()])
        answers = self._compared * times * wordings
        fresh = len(self.study.personas) >= self.each * len(self.study.wordings)
        personas = answers if fresh else len(self.study.personas) * times
        over = between / wordings + 2 * values * noise.answer / answers
        critical = stdtrit(LOPSIDED * (wordings - 1), 0.975)
        return float(np.sqrt(critical**2 * over + 1.96**2 * 2 * values * noise.persona / personas))

    def wordings_for(self, width: float) -> int | None:
        """The fewest that reach it, each asked as now. None, if the personas are the limit."""
        if self.half_width(MOST_WORDINGS) > width:
            return None
        return next(n for n in count(2) if self.half_width(n) <= width)

    @cached_property
    def each(self) -> float:
        """Personas to a wording."""
        met = self.study.answers.drop_duplicates(["persona_id", "wording_id"])
        return len(met) / len(self.study.wordings)

    @cached_property
    def prompts(self) -> float:
        """To a wording."""
        return self.study.cells["prompt_id"].nunique() / len(self.study.wordings)

    @cached_property
    def _compared(self) -> float:
        cells = self.study.cells.query("level == @self.level").drop_duplicates("prompt_id")
        return max(len(cells) - cells["context_id"].nunique(), 1) / len(self.study.wordings)
