"""Parameters in, answers out. Nothing here asks a model."""

from pathlib import Path

from thin_evidence.study.core import Study
from thin_evidence.study.feasible import MAX_CELLS
from thin_evidence.study.table import describes_table

__all__ = ["MAX_CELLS", "Study", "describes_table", "load_study"]


def load_study(path: Path | str, out: Path | str | None = None) -> Study:
    return Study(path, out)
