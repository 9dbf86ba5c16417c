"""Hand one reading of a study to every notebook of a run.

They then all see the same replies, whatever is stored meanwhile, and none draws the panel or parses
the replies again.
"""

import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import BaseFileLock, FileLock

from thin_evidence import project
from thin_evidence.replies.store import digest

if TYPE_CHECKING:
    from thin_evidence.study import Study

VARIABLE = "THIN_EVIDENCE_SNAPSHOTS"


def open_study(
    params: Path | str,
    out: Path | str | None = None,
    *,
    ask: Callable[[list[dict[str, str]]], Any] | None = None,
) -> "Study":
    """The study that a parameter file describes, with every reply in place.

    `ask` is a plain or async function that takes the messages and returns the reply. It answers in
    place of the file's model.
    """
    # JupyterLab starts a kernel in notebooks/, where a path from the project's root means nothing.
    params = project.locate(str(params), Path.cwd(), project.find_root()) or params
    out = Path(out or project.default_out(params))
    if saved := _saved(Path(params), out):
        return saved
    from thin_evidence.asking import collect

    return collect.open_study(params, out, ask)


def open_compared(study: "Study") -> dict[str, "Study"]:
    """`study`, then those that its `compare` key lists, each under a distinct name."""
    from thin_evidence.study.compare import compared

    first, *others = compared(study).items()
    return dict([first]) | {name: _saved(other.path, other.out) or other for name, other in others}


def save(study: "Study", folder: Path) -> None:
    """`folder` must be private to this run, since whoever can write a pickle can run code."""
    for part in ("personas", "profiles", "levels", "answers", "gate", "repeats"):
        getattr(study, part)
    with _path(folder, study.path, study.out).open("wb") as file:
        _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(study)


def _saved(params: Path, out: Path) -> "Study | None":
    folder = os.environ.get(VARIABLE)
    if not (folder and (path := _path(Path(folder), params, out)).is_file()):
        return None
    with path.open("rb") as file:
        return pickle.load(file)


def _path(folder: Path, params: Path, out: Path) -> Path:
    return folder / f"{digest(os.fsencode(f'{params.resolve()}|{out.resolve()}'))}.pickle"


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        return (FileLock, (obj.lock_file,)) if isinstance(obj, BaseFileLock) else NotImplemented
