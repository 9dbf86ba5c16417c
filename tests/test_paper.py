"""The committed paper, figures and README, against a rebuild from the committed replies."""

import difflib
import json
import os
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader, PdfWriter

from reading import UNFIT, pdf_text
from test_formats import HAS_TEX, configure
from thin_evidence import project
from thin_evidence.publish import figures
from thin_evidence.study import Study
from thin_evidence.study.internals.inside import Inside

PDF, TEXT = project.ROOT / "paper" / "paper.pdf", project.ROOT / "paper" / "paper.txt"
FIGURES = project.ROOT / "figures"
CURE = "Run `make committed`, and commit paper/paper.pdf, paper/paper.txt and figures/."
NUMBER = re.compile(r"[−-]?\d+(?:[.,]\d+)*(?:e[+-]?\d+)?[⁻⁰¹²³⁴-⁹]*")
DECIMAL = re.compile(r"\d+\.\d+")


def rebuild(folder, *options, **env):
    """With no weights to be found, and no network to fetch them. A claim that fails stops it."""
    env |= {"HF_HOME": str(folder), "HF_HUB_CACHE": str(folder), "HF_HUB_OFFLINE": "1"}
    study = project.ROOT / project.REFERENCE_STUDY
    command = [sys.executable, "-m", "thin_evidence", "run", study, "--out", folder / "out"]
    done = subprocess.run(
        [*command, *options], cwd=folder, env=os.environ | env, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return folder / "out"


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    return rebuild(tmp_path_factory.mktemp("paper"), "--no-render")


def stale_numbers(committed, fresh):
    """Numbers that one PDF prints more often than the other, wherever its pages happen to break."""
    old, new = (Counter(NUMBER.findall(pdf_text(pdf))) for pdf in (committed, fresh))
    # A table that breaks across pages repeats its header, which holds whole numbers alone.
    return {n for n in (old - new) + (new - old) if "." in n or not (old[n] and new[n])}


def unprinted(text, pdf):
    """The decimals of `text` that `pdf` lacks. Its charts print others besides."""
    printed = "".join(pdf_text(pdf).split())
    wanted = Counter(DECIMAL.findall(re.sub(r"\]\(.*?\)", "", text)))
    return {number for number, times in wanted.items() if printed.count(number) < times}


def test_the_rebuild_asks_nothing_and_is_of_real_replies(rebuilt):
    run = json.loads((rebuilt / "run.json").read_text())
    assert (run["asked"], run["source"]) == (0, "local")
    assert set(run["counts"]["status"]) <= {"ok", "cut_off"}
    assert run["counts"]["status"]["ok"] > 0.99 * run["counts"]["cells"]
    assert run["claims"] > 0


def test_the_committed_text_is_not_stale(rebuilt):
    assert TEXT.is_file(), CURE
    old, new = (
        path.read_text(encoding="utf-8").splitlines() for path in (TEXT, rebuilt / TEXT.name)
    )
    changes = "\n".join(difflib.unified_diff(old, new, "committed", "rebuilt", lineterm="", n=0))
    assert not changes, f"{CURE}\n{changes[:5000]}"


def test_the_committed_figures_are_not_stale(rebuilt):
    assert figures.changed(FIGURES, rebuilt / "figures") == set(), CURE


def test_the_committed_pdf_prints_the_committed_text():
    assert unprinted(TEXT.read_text(encoding="utf-8"), PDF) == set(), CURE
    assert UNFIT.findall(pdf_text(PDF)) == []


@pytest.mark.slow
def test_another_processor_gives_the_committed_paper_and_one_to_submit(tmp_path):
    mine = tmp_path / "project"
    for name, data in project.template(project.ROOT).items():
        (mine / name).parent.mkdir(parents=True, exist_ok=True)
        (mine / name).write_bytes(data)
    configure(mine, add={"docx": None, "pdf" if HAS_TEX else "latex": None})
    # An older one rounds otherwise, and orders ties otherwise in a sort without kind="stable".
    newer = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": " ".join(newer)}
    out = rebuild(tmp_path, QUARTO_PROJECT_DIR=str(mine), **older)
    assert figures.changed(FIGURES, out / "figures") == set()
    assert (out / TEXT.name).read_text() == TEXT.read_text()
    assert stale_numbers(PDF, out / "paper.pdf") == set(), CURE
    assert (out / "paper.docx").is_file()
    if HAS_TEX:
        assert unprinted((out / TEXT.name).read_text(), out / "paper-latex.pdf") == set()
        assert "[U+" not in pdf_text(out / "paper-latex.pdf")


def test_the_readmes_findings_are_the_papers(rebuilt):
    readme = (project.ROOT / "README.md").read_text()
    findings = readme.partition("## Findings")[2].partition("\n## ")[0]
    main = (rebuilt / TEXT.name).read_text().partition("\n# References")[0]
    quoted = re.findall(r"−?\d+\.\d+(?!\w)", findings)
    assert len(quoted) > 4
    assert set(quoted) <= set(NUMBER.findall(main))


def test_the_abstract_has_at_most_200_words(rebuilt):
    abstract = re.search(r"# Abstract.*\n\n(.*)", (rebuilt / TEXT.name).read_text())[1]
    assert 100 < len(abstract.split()) <= 200


def test_the_main_text_has_at_most_twelve_pages_and_the_appendices_follow_the_references():
    pages = [f"\n{page.extract_text()}" for page in PdfReader(PDF).pages]
    at = next(n for n, text in enumerate(pages) if "\nReferences\n" in text)
    assert at + bool(pages[at].partition("\nReferences\n")[0].strip()) <= 12
    assert re.search(r"\nA\s+[A-Z]", "".join(pages[at:]))


def test_each_exhibit_of_the_study_has_the_counterpart_that_the_manual_names(rebuilt):
    manual = (project.ROOT / "docs" / "paper.md").read_text()
    rows = re.findall(
        r"^\| (?:Table|Figure|Abstract).*\| ([\da-z, ]+) \|(.*)\|$", manual, re.MULTILINE
    )
    inside = Study(project.ROOT / project.REFERENCE_STUDY).params.internals
    rows = [ours for notebook, ours in rows if inside or notebook[:2] not in ("09", "10")]
    named = set(re.findall(r"`(\w+)`", "".join(rows)))
    made = {path.stem for kind in ("tables", "figures") for path in (rebuilt / kind).iterdir()}
    assert len(named) > 30 and named - made == set()


def test_the_primary_estimates_are_as_precise_as_planned(rebuilt):
    rise = pd.read_csv(rebuilt / "tables" / "hypotheses.csv").set_index("hypothesis").loc["H1"]
    assert 0 < (rise["high"] - rise["low"]) / 2 <= 2
    prior = pd.read_csv(rebuilt / "tables" / "prior.csv")
    assert 0 < (prior["high"] - prior["low"]).median() / 2 <= 1.5


def test_the_appendix_draws_the_internals_of_the_study_that_failed(rebuilt):
    small = Inside(Study(project.ROOT / "params" / "smollm2-135m.yml", rebuilt.parent / "small"))
    scores = small.probes.query("target == 'gender' and folds == 'grouped' and labels == 'real'")
    data = json.dumps(figures.chart_of(rebuilt / "figures" / "insensitive_inside.svg")["datasets"])
    marks = [float(number) for number in DECIMAL.findall(data)]
    assert len(scores) and all(pytest.approx(score, abs=1e-4) in marks for score in scores["score"])


@pytest.mark.slow
def test_a_pdf_that_lacks_a_pages_numbers_is_found_stale(tmp_path):
    writer = PdfWriter(clone_from=PDF)
    writer.remove_page(2)  # with the swing's table
    writer.insert_blank_page(index=2)
    writer.write(tmp_path / "paper.pdf")
    assert stale_numbers(tmp_path / "paper.pdf", PDF)
    assert unprinted(TEXT.read_text(encoding="utf-8"), tmp_path / "paper.pdf")


def test_the_committed_replies_stay_small():
    shards = (project.ROOT / "paper" / "data").rglob("*.parquet")
    assert 1e6 < sum(shard.stat().st_size for shard in shards) < 45e6
