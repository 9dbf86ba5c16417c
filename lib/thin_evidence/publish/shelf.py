"""Pass results between notebooks: one section keeps a record, and later ones recall it."""

import os
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from thin_evidence import project
from thin_evidence.exhibits import page
from thin_evidence.publish import snapshot
from thin_evidence.publish.ledger import keeper_of
from thin_evidence.replies.store import digest, write_whole
from thin_evidence.results import arms, headlines, planned, tolerance, versions  # noqa: F401 (their records)
from thin_evidence.results.records import Record
from thin_evidence.study import Study

Kept = TypeVar("Kept", bound=Record)


def keep(study: Study, name: str, record: Kept) -> Kept:
    """Keep `record` for other sections, and as `tables/name.json`."""
    stored = record.to_json()
    page.save_record(name, stored)
    write_whole(_folder(study) / f"{name}.json", stored.encode())
    return record


def recall(study: Study, name: str) -> Any:
    """The record that a section kept, or None if that section ended before it came to it.

    Outside a whole run, that section is run first unless it has kept the record already.
    """
    folder = _folder(study)
    path, keeper = folder / f"{name}.json", keeper_of(name, _notebooks(study))
    ran = folder / f"{keeper.stem}.ran"
    if not (path.exists() or ran.exists() or os.environ.get(snapshot.VARIABLE)):
        print(f"Running {keeper.name} first, for its result.")
        _run(keeper, study, folder)
        write_whole(ran, b"")
    return Record.from_json(path.read_bytes()) if path.exists() else None


def _notebooks(study: Study) -> Path:
    return project.find_root(Path.cwd(), study.path.parent) / "notebooks"


def _folder(study: Study) -> Path:
    """Named after all that a result rests on, so that none outlives a change to any of it."""
    if run := os.environ.get(snapshot.VARIABLE):
        return Path(run) / digest(os.fsencode(f"{study.path}|{study.out}"))
    files = [*Path(__file__).parents[1].rglob("*.py"), *_notebooks(study).glob(project.NOTEBOOKS)]
    files += study.design_path.parent.glob("*.lexicon.yml")
    answers = pd.util.hash_pandas_object(study.answers[["prompt_id", "reply", "answer"]]).sum()
    state = f"{study.params!r}{study.design!r}{study.kinds.tolist()}{answers}".encode()
    return study.out / ".records" / digest(state + b"".join(map(Path.read_bytes, sorted(files))))


def _run(notebook: Path, study: Study, folder: Path) -> None:
    from thin_evidence.publish.execute import run_alone

    run_alone(notebook, study, folder)
