"""Which of an executed notebook's cells and outputs are printed, and where. Its tags say."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from nbformat import NotebookNode as Cell

from thin_evidence.exhibits.page import MIME, OPENS_PART

# From each of these on, what a notebook shows goes to that part of the manuscript.
APPENDIX, MAIN_TEXT = "appendix", "main-text"
PAPER_APPENDIX = "paper-appendix"  # the first in a paper, and the second in a report
# These keep a cell out of a report, though its files are written. On a heading they reach to the
# next heading, and on the parameters cell over the whole notebook.
PAPER_ONLY, IF_CONCLUSIVE = "paper-only", "if-conclusive"
NOTEBOOK_ONLY = "notebook-only"
PRINTED = "printed"
# JupyterLab would print a heading's `{#label}`, so it may stand in a comment.
_LABEL = re.compile(r"^(#+ .*?) *<!-- *(\{.*\}) *-->$", re.MULTILINE)


class Selection(NamedTuple):
    """Each of `shown` is an output's data, with `APPENDIX` and `PRINTED`. The rest are reasons."""

    shown: list[dict[str, Any]]
    left_out: str | None
    skipped: list[str]


def tags_of(cells: Sequence[Cell]) -> set[str]:
    return {tag for cell in cells for tag in cell.metadata.get("tags", [])}


def is_all_the_authors(notebook: Path) -> bool:
    """Then it adds nothing to a report, not even a CSV file or a record, and need not run."""
    source = notebook.read_text(encoding="utf-8-sig", errors="replace")
    tagged = re.search(rf'^# %%(?=.*"parameters").*"{PAPER_ONLY}"', source, re.MULTILINE)
    return bool(tagged) and not re.search(r"(?<![.\w])(keep|(save_)?table)\(", source)


def select(
    cells: Sequence[Cell], late: bool = False, *, paper: bool, conclusive: bool
) -> Selection:
    """`late` says that the notebook begins in the appendices."""
    hiding = set() if paper else {PAPER_ONLY} if conclusive else {PAPER_ONLY, IF_CONCLUSIVE}
    to_appendix, to_main = {APPENDIX}, {MAIN_TEXT}
    (to_appendix if paper else to_main).add(PAPER_APPENDIX)
    whole = tags_of([cell for cell in cells if "parameters" in tags_of([cell])])
    shown: list[dict[str, Any]] = []
    skipped, heading = [], set[str]()
    for part in _parts(cells):
        before, ended = len(shown), False
        for at, cell in enumerate(part):
            own = tags_of([cell])
            late = bool(own & to_appendix) or (late and not own & to_main)
            heading = own if _is_heading(cell) else heading
            place = {APPENDIX: late, PRINTED: hiding.isdisjoint(own | heading | whole)}
            for data in () if ended or NOTEBOOK_ONLY in own else _outputs(cell):
                if "left_out" in data[MIME]:
                    return Selection([], data[MIME]["left_out"], [])
                if "claims" in data[MIME] and not paper:
                    continue
                shown.append(data | place)
                if "skipped" in data[MIME]:
                    skipped.append(data[MIME]["skipped"])
                    del shown[before:]
                # The main text would otherwise break off without saying why.
                if data[MIME].get("stop") and late and to_main & tags_of(part[at:]):
                    shown.append(data | {APPENDIX: False, PRINTED: hiding.isdisjoint(whole)})
                ended = ended or "skipped" in data[MIME] or data[MIME].get("stop", False)
    return Selection(shown, None, skipped)


def _is_heading(cell: Cell) -> bool:
    printed = cell.cell_type == "markdown" and NOTEBOOK_ONLY not in tags_of([cell])
    return printed and bool(re.match("#+ ", cell.source))


def _parts(cells: Sequence[Cell]) -> list[Sequence[Cell]]:
    starts, heading = [0], None
    for at, cell in enumerate(cells):
        heading = at if _is_heading(cell) else heading
        if cell.cell_type == "code" and OPENS_PART.search(cell.source):
            starts.append(at if heading is None else heading)
            heading = None
    return [cells[start:end] for start, end in pairwise([*starts, len(cells)])]


def _outputs(cell: Cell) -> Iterator[dict[str, Any]]:
    if cell.cell_type == "markdown":
        yield {MIME: {"text": _LABEL.sub(r"\1 \2", cell.source)}}
    for data in (output.get("data", {}) for output in cell.get("outputs", [])):
        yield {**data, MIME: data.get(MIME, {"text": data.get("text/markdown", "")})}
