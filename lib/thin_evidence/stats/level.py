"""One level's answers, and their fit on the axes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from thin_evidence.stats.clustered import Errors
from thin_evidence.stats.grid import Worded, worded
from thin_evidence.stats.within import of_pairs

# A few rare answers cannot show how they go together within a persona or a case. They are taken to
# correlate at least so much. It was set by simulation.
TOGETHER = 0.1


@dataclass(frozen=True)
class Cells:
    """One level's distinct answers. A context's `case` is the first profile that reads so."""

    person: np.ndarray
    case: np.ndarray
    answers: np.ndarray


def numbered(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, Worded | None]:
    """The number of each row's profile, and its `Cells.case`; and the profiles' wordings."""
    profile, ids = pd.factorize(rows["profile_id"], sort=True)
    alike = [rows["level"].to_numpy(), rows.get("context_id", rows["profile_id"]).to_numpy()]
    return profile, pd.Series(profile).groupby(alike).transform("min").to_numpy(), worded(ids)


def effective(shares: np.ndarray, unit: np.ndarray) -> float:
    """How many equal units would spread these shares as evenly."""
    return float(1 / (np.bincount(unit, shares) ** 2).sum())


class Level:
    """`person`, `context`, `case` and `wording` are by residual. Wordings may share a case."""

    def __init__(self, cells: Cells, errors: Errors, worded: Worded | None = None) -> None:
        self.cells, self.errors, self.within, self.worded = cells, errors, errors.within, worded
        self.effects, self.residuals = errors.fit(cells.answers)
        self.person, self.context = cells.person[self.within.kept], cells.case[self.within.kept]
        self.case = worded.case[self.context] if worded else self.context

    def shares(self, axis: int) -> np.ndarray:
        """How much of the axis's effects rests on each residual's cell."""
        squares = (self.within.weights[:, self.within.blocks[axis]] ** 2).sum(axis=1)
        return squares / squares.sum()

    @cached_property
    def wording(self) -> np.ndarray:
        assert self.worded
        return self.worded.wording[self.context]

    @cached_property
    def held_out(self) -> np.ndarray:
        """The residuals, to be summed by wording."""
        return self.within.held_out(self.residuals, self.wording)

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """With one of `values` for each residual, as its `answer`."""
        return pd.DataFrame(
            {"persona_id": self.person, "context_id": self.context, "answer": values}
        )

    def cases(self, codes: np.ndarray, size: int) -> np.ndarray:
        """[descriptor, descriptor]: the fewer of the cases in which each meets another descriptor.
        `codes` number each persona's."""
        met = np.unique(self.cells.case * size + codes[self.cells.person])
        context, group = divmod(met[np.bincount(met // size)[met // size] > 1], size)
        case = self.worded.case[context] if self.worded else context
        counts = np.bincount(np.unique(case * size + group) % size, minlength=size)
        return np.minimum.outer(counts, counts)

    def lumps(self, axis: int, holders: np.ndarray, step: float, like: bool) -> np.ndarray:
        """[descriptor, descriptor]: how far one more rare answer in the smaller group would move a
        gap. It fades to zero as such answers become common. `holders` counts each group's."""
        within, block, effect = self.within, self.within.blocks[axis], self.effects[axis]
        scatter = (self.residuals**2).sum() / within.compared.sum()
        # Answers that go together within a persona are worth fewer than they are.
        cell, persona = (of_pairs(truth[block, block]) for truth in self.errors.truths)
        # Where all agree, no answer is rare yet, and the bound is that of one more.
        seen = of_pairs(effect.even) / scatter if scatter else 0
        both = np.maximum(cell + TOGETHER * (persona - cell), seen)
        case = TOGETHER / effective(self.shares(axis), self.case) if like else 0
        share = np.maximum.outer(holders, holders) / np.add.outer(holders, holders).clip(1)
        return np.sqrt(max(0, step**2 - 4 * scatter)) * (both * share + case)
