"""An arm's answers as further levels of the audit, so that one curve can compare them."""

import pandas as pd

from thin_evidence.stats.grid import Grid
from thin_evidence.stats.jackknife import Curve
from thin_evidence.study.core import Study


def joined(study: Study, more: pd.DataFrame, levels: pd.DataFrame) -> Curve:
    """The audit's curve with the levels of `more`. `levels` describes both, as `study.levels`."""
    answers = pd.concat([study.answers, more], ignore_index=True) if len(more) else study.answers
    grid = Grid.of(answers)
    return Curve(grid, grid.exhausted(levels), span=study.design.outcome.span)
