"""The main job. All is built aside, and reaches the output folder only when all of it worked."""

import json
import logging
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import nbformat
from filelock import FileLock, Timeout
from tqdm import tqdm

from thin_evidence import folder, project
from thin_evidence.asking.collect import collect
from thin_evidence.asking.recheck import offline
from thin_evidence.config import suggest
from thin_evidence.errors import UserError
from thin_evidence.exhibits.text import md
from thin_evidence.publish import (
    claims,
    explorer,
    figures,
    formats,
    manuscript,
    outdated,
    provenance,
    quarto,
    references,
    selection,
    snapshot,
)
from thin_evidence.publish.execute import Job, Kernels
from thin_evidence.publish.parts import open_parts
from thin_evidence.publish.quarto import require_quarto
from thin_evidence.study import Study
from thin_evidence.study.compare import compared
from thin_evidence.study.lexicon import load_lexicon

log = logging.getLogger(__name__)

NOTEBOOKS = project.NOTEBOOKS
TEXT = "paper.txt"  # the words and numbers of the paper, by which a stale one is found
FOLDERS = ("figures", "tables", "notebooks")


def publish(
    study: Study,
    render: bool = True,
    only: Sequence[str] = (),
    *,
    current: Callable[[], bool] = bool,
) -> Path:
    """Collect the missing replies, then write the manuscript. Returns the folder that holds it.

    `only` chooses notebooks by number or name. Their part of the paper goes to `preview/`.
    `current` tells, once the replies are in, that the manuscript need not be written again.
    """
    folder.begin(study.out)
    under_quarto = os.environ.get("QUARTO_PROJECT_DIR")
    root = project.find_root(Path(under_quarto) if under_quarto else study.path.parent)
    if root != project.ROOT:
        log.info("Using the notebooks in %s.", root / "notebooks")
    paths = _choose(root, only)
    outdated.check(root, paths)
    listed = study.params.paper
    written = _choose(root, [] if listed is True else listed, "`paper`") if listed else []
    out = study.out / "preview" if only else study.out
    _check_out(study.out)
    if render:
        require_quarto()
        _check_formats(root)
    load_lexicon(study)  # a slip in either should not wait for hours of asking
    open_parts(study)
    start = time.monotonic()
    studies = compared(study)
    if asked := collect(study, studies):  # they may have been read before there were replies
        for one, part in product(studies.values(), ["answers", "replies", "gate", "repeats"]):
            vars(one).pop(part, None)
    if current():
        log.info("Its manuscript is up to date.")
        return out
    record = provenance.describe(study)
    record |= {"asked": asked, "seconds": {"collect": time.monotonic() - start}}
    title = study.params.title or f"When the facts run out: an audit of {study.params.model}"
    about: dict[str, Any] = {"studies": list(studies.values()), "record": record}
    about |= {"conclusive": study.gate.passed, "retitle": not study.params.title}
    about["paper"] = written
    paths = [p for p in paths if p in written or not selection.is_all_the_authors(p)] or paths
    jobs = [Job(path, {"params": study.path, "out": study.out}) for path in paths]
    publish_notebooks(jobs, out, title, render=render, root=root, **about)
    if not study.gate.passed:
        log.warning("The audit is INCONCLUSIVE: %s.", "; ".join(study.gate.failures))
    if study.path == project.default_study(root) and out == root / "_output" / study.path.stem:
        figures.mirror(out / "figures", root / "figures")
    return out


def publish_notebooks(
    jobs: Sequence[Job],
    out: Path,
    title: str,
    *,
    render: bool = True,
    root: Path | None = None,
    studies: Sequence[Study] = (),
    record: Mapping[str, Any] | None = None,
    conclusive: bool = True,
    retitle: bool = False,
    paper: Collection[Path] = (),
) -> None:
    """Make one manuscript of `jobs`, in their order, with the styles of the project `root`.

    `open_study` hands the notebooks each of `studies` as already read. `record` goes in run.json.
    With `retitle`, a title that a notebook finds takes the place of `title`. The notebooks
    in `paper` print their authors' paragraphs, and the rest print as in a report.
    """
    root, out, record = root or project.find_root(), out.resolve(), dict(record or {})
    _check_out(out)
    if render:
        _check_formats(root)
    versions = provenance.versions() | ({"quarto": require_quarto()[2]} if render else {})
    seconds = dict(record.get("seconds", {}))
    record["offline"] = any(map(offline, studies))
    described = _records(studies)
    with _staging(out) as stage, tempfile.TemporaryDirectory(prefix="te-") as scratch:
        kernels = Kernels(Path(scratch), out / "failed")
        for study in studies:
            snapshot.save(study, Path(scratch))
        sections = {}
        with closing(kernels.run(jobs)) as finished:  # type: ignore[type-var]
            for done in tqdm(finished, "Notebooks", len(jobs), unit="notebook"):
                name = done.job.path.stem
                authored = done.job.path in paper
                sections[done.job.path] = manuscript.read_section(done, stage, conclusive, authored)
                nbformat.write(done.notebook, stage / "notebooks" / f"{name}.ipynb")
                seconds[name] = done.seconds
        ordered = [sections[job.path] for job in jobs]
        record["claims"] = claims.check({s.path: s.claims for s in ordered})
        body = [section for section in ordered if not section.is_summary]
        found = manuscript.take_title(body)
        article = _article(body, root) if body else None
        summary = "\n\n".join(block for s in ordered if s.is_summary for block in s.blocks)
        title = found if found and retitle else md("{title}", title=title)
        title += " (simulated replies)" * ("simulated" in record.get("collection", ()))
        title += " (stored replies, not rechecked)" * record["offline"]
        if paper and article is not None:
            text = manuscript.as_text(f"{title}\n\n{article}")
            (stage / TEXT).write_text(text, encoding="utf-8", newline="\n")
        if render:
            log.info("Rendering.")
            start = time.monotonic()
            _render(article, summary, title, root, stage)
            for data in filter(None, (section.explorer for section in body)):
                if (stage / "paper.html").is_file():
                    explorer.embed(stage / "paper.html", data)
            seconds["render"] = time.monotonic() - start
        record |= {
            "date": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "versions": versions,
            "seconds": {key: round(value, 1) for key, value in sorted(seconds.items())},
            "left_out": {s.path.stem: s.left_out for s in ordered if s.left_out is not None},
            "parts_left_out": {s.path.stem: s.skipped for s in ordered if s.skipped},
        }
        if _records(studies) != described:
            raise UserError(
                f"Another command changed the study or its replies while {out} was being written, "
                "so this manuscript is dropped. Give each study an --out of its own."
            )
        _deliver(stage, out, record)


def _records(studies: Sequence[Study]) -> list[bytes]:
    paths = (path for study in studies for path in sorted(study.out.glob("study/[!.]*.*")))
    return [path.read_bytes() for path in paths if path.is_file()]


def _render(article: str | None, summary: str, title: str, root: Path, stage: Path) -> None:
    """Quarto keeps one core busy, so the summary is made meanwhile on another."""
    with ThreadPoolExecutor(1) as pool:
        beside = summary and pool.submit(quarto.render_summary, summary, title, root, stage)
        if article is not None:
            quarto.render(article, title, root, stage)
        if beside:
            beside.result()


def _choose(root: Path, only: Sequence[str], key: str = "--only") -> list[Path]:
    paths = sorted((root / "notebooks").glob(NOTEBOOKS))
    if not paths:
        raise UserError(f"{root / 'notebooks'} has no notebook named like 02_design.py.")
    names = {p: {p.name, p.stem, p.stem[:2], *p.stem.split("_", 1)} for p in paths}
    wanted = {Path(word.strip()).name.zfill(2) for words in only for word in words.split(",")}
    if unknown := wanted.difference(*names.values()):
        cure = suggest(min(unknown), (path.stem for path in paths))
        raise UserError(f"{key}: no notebook is called {min(unknown)}. {cure}")
    return [path for path in paths if not wanted or wanted & names[path]]


def _check_formats(root: Path) -> None:
    formats.read(root / "_quarto.yml")
    if (root / "paper/summary.yml").is_file():
        formats.read(root / "paper/summary.yml", formats.SUMMARY)


def _check_out(out: Path) -> None:
    # Jupytext would pair the executed notebooks with the sources, and write over those.
    if any((out / "notebooks").glob(NOTEBOOKS)):
        raise UserError(
            f"{out} holds the notebooks' sources, so it cannot be the output folder. "
            f"Use another, such as {out / '_output'}."
        )


def _article(sections: list[manuscript.Section], root: Path) -> str:
    manuscript.drop_bare_headings(sections)
    present: set[str] = set()
    for s in sections:
        for label in references.defined_labels(s.blocks):
            if label in present:
                raise UserError(f"{s.path}: the label {label} is taken. Give it another.")
            present.add(label)
    sources = {*(root / "notebooks").glob(NOTEBOOKS), *(s.path for s in sections)}
    possible = references.possible_labels(sources)
    for s in sections:
        prune = partial(references.prune, present=present, possible=possible, source=s.path)
        s.blocks = [prune(block) for block in s.blocks]
    _check_html_only(sections)
    body, appendices = references.number_sections(*manuscript.join(sections))
    cites = re.search(r"(?<!\w)@(?!(fig|tbl|eq)-)\w", body + appendices)
    bibliography = "# References {.unnumbered}\n\n::: {#refs}\n:::" if cites else ""
    return references.link_to_replies("\n\n".join([body, bibliography, appendices]))


def _check_html_only(sections: list[manuscript.Section]) -> None:
    if len(explorers := [s.path for s in sections if s.explorer]) > 1:
        raise UserError(f"{explorers[1]}: {explorers[0].name} has the explorer already. Keep one.")
    hidden = [s for s in sections if manuscript.HTML_ONLY in s.tags]
    labels = {label for s in hidden for label in references.defined_labels(s.blocks)}
    for s in sections:
        if s not in hidden and (lost := labels & references.referred_to(s.blocks)):
            raise UserError(
                f"{s.path} refers to @{min(lost)}, which the PDF does not have. Remove the "
                f"reference, or the tag {manuscript.HTML_ONLY} from that notebook."
            )


@contextmanager
def _staging(out: Path) -> Iterator[Path]:
    """An empty folder on the same disk as `out`, which no other run uses meanwhile."""
    out.mkdir(parents=True, exist_ok=True)
    lock, stage = FileLock(out / "publish.lock"), out / ".building"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("Another run is publishing in %s. Waiting for it to finish.", out)
        lock.acquire()
    try:
        shutil.rmtree(stage, ignore_errors=True)  # left by a run that was killed
        for notebook in (out / "failed").glob(NOTEBOOKS.replace(".py", ".ipynb")):
            notebook.unlink()
        with suppress(OSError):
            (out / "failed").rmdir()
        for name in FOLDERS:
            (stage / name).mkdir(parents=True)
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        lock.release()


def _deliver(stage: Path, out: Path, record: dict[str, Any]) -> None:
    """Replace what the last run wrote, as its run.json lists it. The user's own files stay."""
    made = (path.relative_to(stage).as_posix() for path in [*stage.glob("*"), *stage.glob("*/*")])
    files = sorted(filter(folder.REPORT.fullmatch, made))
    text = json.dumps(record | {"files": files}, indent=2, allow_nan=False, default=str)
    (stage / "run.json").write_text(text + "\n")
    for name in FOLDERS:
        (out / name).mkdir(exist_ok=True)
    stale = {"paper.html", "paper.pdf"} if (out / "run.json").exists() else set()
    for name in (stale | folder.reports(out)).difference(files):
        (out / name).unlink(missing_ok=True)
    for name in [*files, "run.json"]:
        (stage / name).replace(out / name)
