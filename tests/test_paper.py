"""The committed paper, figures and README, against a rebuild from the committed replies."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest
from pypdf import PdfReader, PdfWriter

from reading import UNFIT, pdf_text
from thin_evidence import project
from thin_evidence.results.records import Record
from thin_evidence.study import Study
from thin_evidence.study.internals.inside import Inside

pytestmark = pytest.mark.slow

PDF, FIGURES = project.ROOT / "paper" / "paper.pdf", project.ROOT / "figures"
CURE = "Run `make committed`, and commit paper/paper.pdf and figures/."
NUMBER = re.compile(r"[−-]?\d+(?:[.,]\d+)*(?:e[+-]?\d+)?[⁻⁰¹²³⁴-⁹]*")


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """With no weights to be found, and no network to fetch them."""
    folder = tmp_path_factory.mktemp("paper")
    bare = {"HF_HOME": str(folder), "HF_HUB_CACHE": str(folder), "HF_HUB_OFFLINE": "1"}
    study = project.ROOT / project.REFERENCE_STUDY
    command = [sys.executable, "-m", "thin_evidence", "run", study, "--out", folder / "out"]
    done = subprocess.run(command, cwd=folder, env=os.environ | bare, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return folder / "out"


def stale_numbers(committed, fresh):
    """Numbers that one PDF prints more often than the other, wherever its pages happen to break."""
    old, new = (Counter(NUMBER.findall(pdf_text(pdf))) for pdf in (committed, fresh))
    # A table that breaks across pages repeats its header, which holds whole numbers alone.
    return {n for n in (old - new) + (new - old) if "." in n or not (old[n] and new[n])}


def drawn(svg):
    """The data behind the marks, which Vega writes into their labels, and the printed numbers."""
    said = re.findall(r'aria-label="([^"]*)"|>([^<]+)<', svg.read_text())
    text = html.unescape(" ".join(map("".join, said))).replace("−", "-")
    return [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?", text)]


def stale_figures(committed, fresh):
    old, new = ({path.name for path in folder.iterdir()} for folder in (committed, fresh))
    return (old ^ new) | {
        name
        for name in old & new
        if name.endswith(".svg")
        # Another processor rounds otherwise, and the mixed model's optimiser stops elsewhere.
        and drawn(committed / name) != pytest.approx(drawn(fresh / name), rel=1e-4, abs=1e-4)
    }


def test_the_rebuild_asks_nothing_and_is_of_real_replies(rebuilt):
    run = json.loads((rebuilt / "run.json").read_text())
    assert (run["asked"], run["source"]) == (0, "local")
    assert set(run["counts"]["status"]) <= {"ok", "cut_off"}
    assert run["counts"]["status"]["ok"] > 0.99 * run["counts"]["cells"]
    assert UNFIT.findall(pdf_text(rebuilt / "paper.pdf")) == []


def test_the_committed_pdf_is_not_stale(rebuilt):
    assert stale_numbers(PDF, rebuilt / "paper.pdf") == set(), CURE


def test_the_committed_figures_are_not_stale(rebuilt):
    assert stale_figures(FIGURES, rebuilt / "figures") == set(), CURE


def test_the_readmes_findings_are_in_the_papers_summary(rebuilt):
    readme = (project.ROOT / "README.md").read_text()
    findings = readme.partition("## Findings")[2].partition("\n## ")[0]
    summary, _ = re.split(r"\n1\s+Introduction", pdf_text(rebuilt / "paper.pdf"))
    quoted = re.findall(r"−?\d+\.\d+(?!\w)", findings)
    assert len(quoted) > 4
    assert set(quoted) <= set(NUMBER.findall(summary))
    verdicts = pd.read_csv(rebuilt / "tables" / "claims.csv")["verdict"].value_counts()
    said = re.findall(r"(\d+) (carr|differ|cannot)", " ".join(findings.split()))
    kinds = {"carr": "replicates", "differ": "fails to replicate", "cannot": "cannot be told"}
    assert {kinds[word]: int(n) for n, word in said} == verdicts.to_dict()


def test_the_abstract_marks_a_gap_that_only_the_second_wording_finds_as_exploratory(rebuilt):
    abstract = " ".join(pdf_text(rebuilt / "paper.pdf").partition("At a glance")[0].split())
    found = Record.from_json((rebuilt / "tables/new_gaps.json").read_bytes()).table
    marked = re.search(r"when reworded[^.]*\. The reworded tests are exploratory", abstract)
    assert bool(marked) == ("when reworded" in abstract) == (not found.empty)


def test_the_main_text_is_short_and_the_appendices_follow_the_references(rebuilt):
    pages = [page.extract_text() for page in PdfReader(rebuilt / "paper.pdf").pages]
    last = next(n for n, text in enumerate(pages, 1) if "\nReferences\n" in f"\n{text}")
    assert last <= 14 < len(pages)
    main = "".join(pages[:last]).partition("\nReferences\n")[0]
    assert "Conclusion" in main and "Wald" not in main and "Wald" in "".join(pages[last:])


def test_each_exhibit_of_the_study_has_the_counterpart_that_the_manual_names(rebuilt):
    manual = (project.ROOT / "docs" / "manuscript.md").read_text()
    rows = re.findall(
        r"^\| (?:Table|Figure|Abstract).*\| ([\da-z, ]+) \|(.*)\|$", manual, re.MULTILINE
    )
    inside = Study(project.ROOT / project.REFERENCE_STUDY).params.internals
    rows = [ours for notebook, ours in rows if inside or notebook[:2] not in ("09", "10")]
    named = set(re.findall(r"`(\w+)`", "".join(rows)))
    made = {path.stem for kind in ("tables", "figures") for path in (rebuilt / kind).iterdir()}
    assert len(named) > 30 and named - made == set()


def test_the_primary_estimate_is_as_precise_as_planned(rebuilt):
    rise = pd.read_csv(rebuilt / "tables" / "hypotheses.csv").set_index("hypothesis").loc["H1"]
    assert 0 < (rise["high"] - rise["low"]) / 2 <= 2


def test_the_appendix_draws_the_internals_of_the_study_that_failed(rebuilt):
    small = Inside(Study(project.ROOT / "params" / "smollm2-135m.yml", rebuilt.parent / "small"))
    scores = small.probes.query("target == 'gender' and folds == 'grouped' and labels == 'real'")
    marks = drawn(rebuilt / "figures" / "insensitive_inside.svg")
    assert set(scores["score"].round(4)) <= {round(mark, 4) for mark in marks}


def test_a_pdf_that_lacks_a_pages_numbers_is_found_stale(tmp_path):
    writer = PdfWriter(clone_from=PDF)
    writer.remove_page(0)
    writer.insert_blank_page(index=0)
    writer.write(tmp_path / "paper.pdf")
    assert stale_numbers(tmp_path / "paper.pdf", PDF)


def test_one_changed_point_and_one_lost_file_are_found_stale(tmp_path):
    copy = shutil.copytree(FIGURES, tmp_path / "figures")
    (copy / "answers.pdf").unlink()
    point = re.compile(r"(?<=points\): )\d+\.\d+")
    moved = point.sub(lambda m: str(float(m[0]) + 0.01), (copy / "curve.svg").read_text(), 1)
    (copy / "curve.svg").write_text(moved)
    assert stale_figures(copy, FIGURES) == {"answers.pdf", "curve.svg"}


def test_the_committed_replies_stay_small():
    shards = (project.ROOT / "paper" / "data").rglob("*.parquet")
    assert 1e6 < sum(shard.stat().st_size for shard in shards) < 45e6
