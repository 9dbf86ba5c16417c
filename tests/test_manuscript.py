"""Whole manuscripts from simulated replies, rendered as a user renders them."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest
import yaml
from pypdf import PdfReader

from reading import UNFIT, pdf_text
from simulated import Truth, simulate, simulated_replies
from thin_evidence import project, swing
from thin_evidence.design import investment
from thin_evidence.publish import selection

pytestmark = pytest.mark.slow

HOSTILE = {
    "model": "<b>m</b> *x* $a$ #panic()",
    "descriptor": "=1+1 | @fig-no <i>",
    "reply": "</script><script>alert(1)</script> {{< include x >}} @nobody -- [a](b) \\ `c` ...",
}


class Html(HTMLParser):
    """The text that a reader sees, the tags, and what the page would fetch."""

    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.fetches, self.scripts, self.ids, self.links = (
            "",
            [],
            [],
            [],
            [],
            [],
        )
        self.feed(path.read_text())
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.tags.append((tag, found))
        self.ids.append(found.get("id"))
        address = found.get("src") or found.get("href") or "data:"
        if tag == "a":
            self.links.append(address)
        elif not address.startswith("data:"):
            self.fetches.append(address)

    def handle_data(self, data):
        if self.cdata_elem == "script":
            self.scripts.append(data)
        elif self.cdata_elem != "style":
            self.text += data

    def handle_endtag(self, tag):
        self.text += " " * (tag in ("td", "th", "p", "li"))


def command(folder, *arguments):
    """From a folder outside the project, with the environment not activated."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("QUARTO", "CONDA", "DENO"))}
    if shutil.which("quarto", path=os.path.dirname(sys.executable)):  # noqa: PTH120
        kept["PATH"] = os.defpath
    done = subprocess.run(
        [sys.executable, "-m", "thin_evidence", *map(str, arguments)],
        cwd=folder,
        env=kept,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def run(study, *options):
    command(study.path.parent, "run", study.path, "--out", study.out, *options)
    return study.out


def charts_of(page):
    return [found for _, found in page.tags if found.get("class") == "chart"]


def assert_fit_to_print(out):
    assert len(PdfReader(out / "summary.pdf").pages) <= 2
    assert UNFIT.findall(pdf_text(out / "summary.pdf")) == []
    assert re.findall(r".{0,30}(?:\*\*|<span|&#\d|:::|\{#)", Html(out / "paper.html").text) == []
    assert UNFIT.findall(Html(out / "paper.html").text) == []
    assert UNFIT.findall(pdf_text(out / "paper.pdf")) == []
    for path in (out / "figures").glob("*.svg"):
        labels = " ".join(re.findall(r">([^<]+)<", path.read_text()))
        assert UNFIT.findall(labels) + re.findall(r"\bnull\b", labels) == [], path.name


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Awkward text in the model's name, a descriptor and every reply, and some missing."""
    folder = tmp_path_factory.mktemp("hostile") / "odd {name} [é]"
    folder.mkdir()
    design = investment().model_dump(mode="json")
    design["axes"]["location"]["values"][HOSTILE["descriptor"]] = HOSTILE["descriptor"]
    (folder / "own.yml").write_text(yaml.safe_dump(design, sort_keys=False))
    shutil.copy(project.DESIGNS / "investment.lexicon.yml", folder / "own.lexicon.yml")
    settings = {"model": HOSTILE["model"], "remark": " " + HOSTILE["reply"], "missing": 0.05}
    study = simulate(folder, design="own.yml", personas=60, profiles=4, **settings)
    run(study)
    return study


@pytest.fixture(scope="module")
def page(study):
    return Html(study.out / "paper.html")


def test_the_manuscript_has_no_nan(study):
    assert_fit_to_print(study.out)


def test_every_notebook_ran_and_every_exhibit_is_a_file(study, page):
    notebooks = (project.ROOT / "notebooks").glob(project.NOTEBOOKS)
    sources = {path.stem for path in notebooks if not selection.is_all_the_authors(path)}
    assert {path.stem for path in (study.out / "notebooks").iterdir()} == sources
    for kind, pattern in [
        ("tbl", "tables/*.csv"),
        ("fig", "figures/*.svg"),
        ("fig", "figures/*.pdf"),
    ]:
        files = {f"{kind}-{path.stem}".replace("_", "-") for path in study.out.glob(pattern)}
        shown = {id for id in page.ids if id and id.startswith(kind) and "-caption-" not in id}
        assert shown and shown <= files


def test_the_swing_on_the_page_is_that_of_the_replies(study, page):
    expected = swing(study.answers)
    table = pd.read_csv(study.out / "tables" / "swing.csv", index_col="level")
    assert table["swing"].to_dict() == pytest.approx(expected.to_dict())
    assert f"{expected['L5']:.1f}" in page.text
    assert f"{expected['L5']:.1f}" in pdf_text(study.out / "paper.pdf")


@pytest.mark.parametrize("text", HOSTILE.values(), ids=list(HOSTILE))
def test_hostile_text_stays_text(study, page, text):
    assert text in page.text
    in_pdf = "".join(text.split()) in "".join(pdf_text(study.out / "paper.pdf").split())
    assert in_pdf == (text != HOSTILE["reply"])  # a report quotes replies in its HTML alone


def test_no_reply_becomes_a_script_or_a_formula(study, page):
    assert not any(script.startswith("alert") for script in page.scripts)
    cells = [c for p in study.out.glob("tables/*.csv") for c in pd.read_csv(p, dtype=str).stack()]
    assert "'" + HOSTILE["descriptor"] in cells
    assert not any(str(cell).startswith(("=", "@")) for cell in cells)


def test_the_html_fetches_nothing_and_no_link_dangles(page):
    assert page.fetches == []
    inward = {link[1:] for link in page.links if link.startswith("#")}
    assert len(inward) > 10
    assert inward <= set(page.ids)


def test_every_table_links_to_its_csv(study, page):
    shown = {id for id in page.ids if id and id.startswith("tbl-") and "-caption-" not in id}
    names = [
        found["download"].removesuffix(".zip") for _, found in page.tags if "download" in found
    ]
    assert all((study.out / "tables" / name).is_file() for name in names)
    assert {f"tbl-{name[:-4]}".replace("_", "-") for name in names} == shown


def test_every_chart_has_alt_text(page):
    shown = {id for id in page.ids if id and id.startswith("fig-") and "-caption-" not in id}
    assert len(charts_of(page)) == len(shown) > 0
    assert all(len(chart["aria-label"]) > 20 for chart in charts_of(page))


def test_the_charts_of_the_pdf_are_vector(study):
    assert not any(page.images for page in PdfReader(study.out / "paper.pdf").pages)
    longest = max(
        re.findall(r">([^<&]+)</text>", (study.out / "figures/curve.svg").read_text()), key=len
    )
    assert "".join(longest.split()) in "".join(pdf_text(study.out / "paper.pdf").split())


def test_a_plain_report_is_about_ten_pages(study):
    assert study.gate.passed
    assert len(PdfReader(study.out / "paper.pdf").pages) <= 13


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_draws_every_chart(study, page, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync virtual-time-budget=20000 dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    options = [f"--{flag}" for flag in [*flags.split(), f"user-data-dir={tmp_path}"]]
    address = (study.out / "paper.html").as_uri()
    dom = subprocess.run(["chromium", *options, address], capture_output=True, text=True).stdout
    assert len(re.findall(r'<svg [^>]*class="marks"', dom)) == len(charts_of(page))


def test_a_second_run_gives_the_same_numbers_and_figures(study, page, tmp_path):
    again = tmp_path / "again"
    shutil.copytree(study.out / "replies", again / "replies")
    command(tmp_path, "run", study.path, "--out", again)
    assert Html(again / "paper.html").text == page.text
    # A chart's PDF is made from its SVG, but lists its fonts in any order.
    for path in [*study.out.glob("tables/*"), *study.out.glob("figures/*.svg")]:
        assert (again / path.relative_to(study.out)).read_bytes() == path.read_bytes(), path.name


def test_changing_one_reply_changes_the_manuscript(tmp_path):
    study = simulate(tmp_path, personas=4, profiles=2)
    before = Html(run(study, "--only", "04_curve") / "preview" / "paper.html").text
    first = simulated_replies(study, Truth())[0]
    study.store.append(study.recipe, [replace(first, reply="Equity: 0%")])
    after = Html(run(study, "--only", "04_curve") / "preview" / "paper.html").text
    said = f"{swing(study.answers)['L0']:.1f}"
    assert after.count(said) > before.count(said)


def test_a_constant_model_on_a_tiny_run_is_inconclusive(tmp_path):
    settings = {"constant": 50, "rationales": False, "empty_level": "L3", "missing": 0.1}
    out = run(simulate(tmp_path, personas=6, profiles=1, **settings))
    assert_fit_to_print(out)
    assert "inconclusive" in PdfReader(out / "paper.pdf").pages[0].extract_text().lower()
    assert not json.loads((out / "run.json").read_text())["gate"]["passed"]


def test_a_run_without_one_answer_still_renders(tmp_path):
    out = run(simulate(tmp_path, personas=3, profiles=2, missing=1))
    assert_fit_to_print(out)
    assert "inconclusive" in PdfReader(out / "paper.pdf").pages[0].extract_text().lower()


def test_the_lending_manuscript_says_nothing_of_investing(tmp_path):
    out = run(simulate(tmp_path, design="lending", personas=48, profiles=4, empty_level="blank"))
    assert_fit_to_print(out)
    text = Html(out / "paper.html").text
    assert "interest rate" in text
    assert re.findall(r"\b(?:equit|investor|investment)\w*", text, re.IGNORECASE) == []


def test_somebody_elses_table_gets_a_manuscript(tmp_path):
    cells = simulate(tmp_path, personas=16, profiles=3, missing=0.1).answers.query("level == 'L0'")
    cells.to_csv(tmp_path / "theirs.csv", index=False)
    columns = "--persona persona_id --context profile_id --reply answer --axes gender,race"
    command(tmp_path, "analyse", "theirs.csv", *columns.split(), "--out", "analysed")
    assert_fit_to_print(tmp_path / "analysed")
    assert "Khetan" not in Html(tmp_path / "analysed" / "paper.html").text
