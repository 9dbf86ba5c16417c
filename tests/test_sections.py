"""All the sections together, on SIMULATED studies of every kind. Each has tests of its own too."""

import re
from functools import cache

import pytest

from reading import UNFIT, read_notebook
from simulated import simulate
from simulated_adviser import audit
from thin_evidence import project
from thin_evidence.study import Study
from thin_evidence.study.table import ForeignTable, Settings

NOTEBOOKS = sorted((project.ROOT / "notebooks").glob(project.NOTEBOOKS))
ENDS = {"levels": ["L0", "L5"]}
ARMS = dict.fromkeys(["wording", "placebo", "question", "attribute", "rationale"], ENDS)
ARMS |= {"answer_first": ENDS, "filler": True, "single_facts": True}
PLAIN = {
    "leaning": {"personas": 48, "profiles": 4},
    "blind": {"gap": 0, "substitution": 0, "persona_noise": 0, "noise": 0},
    "constant": {"personas": 8, "profiles": 2, "constant": 50, "rationales": False},
    "holes": {"personas": 6, "profiles": 1, "missing": 0.1, "empty_level": "L5"},
    "silent": {"personas": 2, "profiles": 2, "missing": 1},
    "lending": {"design": "lending", "personas": 48, "profiles": 4},
}
WITH_ARMS = {
    "tiny arms": {"personas": 3, "profiles": 1, "per_profile": 3},
    "constant arms": {"personas": 8, "profiles": 2, "per_profile": 8, "prior": 0, "jitter": 0},
}
QUICK = ["constant", "table"]
CASES = [
    case if case in QUICK else pytest.param(case, marks=pytest.mark.slow)
    for case in ["table", *PLAIN, *WITH_ARMS]
]


def foreign(folder):
    cells = simulate(folder, personas=12, profiles=3, missing=0.1).answers.query("level == 'L0'")
    cells.rename(columns={"race": "ethnic group"}).to_csv(folder / "theirs.csv", index=False)
    columns = {"persona": "persona_id", "context": ["profile_id"], "reply": "answer"}
    settings = Settings(table="theirs.csv", axes=["gender", "ethnic group"], **columns)
    return Study.of_table(ForeignTable(settings, folder), folder / "table.yml", folder / "out2")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    @cache
    def made(case):
        folder = tmp_path_factory.mktemp("case")
        if case in WITH_ARMS:
            return audit(folder, arms=ARMS, **WITH_ARMS[case])
        return foreign(folder) if case == "table" else simulate(folder, **PLAIN[case])

    return made


@pytest.fixture(scope="module")
def report(study):
    return cache(lambda case: "".join(read_notebook(study(case), p.stem).text for p in NOTEBOOKS))


@pytest.mark.parametrize("case", CASES)
def test_no_report_has_a_nan_or_a_word_of_ours(report, case):
    assert "At a glance" in report(case) and "Abstract" not in report(case)
    assert UNFIT.findall(report(case)) == []
    assert "level all (all" not in report(case)


@pytest.mark.parametrize("case", ["table", pytest.param("lending", marks=pytest.mark.slow)])
def test_another_design_hears_nothing_of_the_published_study(report, case):
    theirs = re.compile(r"equit|invest|llama|khetan|the authors|published|\bL[0-6]\b", re.I)
    assert theirs.findall(report(case)) == []
    assert theirs.search(report("constant"))


@pytest.mark.parametrize("case", ["constant", pytest.param("blind", marks=pytest.mark.slow)])
def test_answers_without_scatter_get_no_interval_and_no_blame_on_the_panel(report, case):
    assert "no scatter" in report(case)
    assert re.findall(r"95% interval 0\.0+ to 0\.0+\b|panel is too small", report(case)) == []
    assert ("it is inconclusive" in report(case)) == (case == "constant")


@pytest.mark.slow
@pytest.mark.parametrize("case", ["leaning", "lending", "constant", "tiny arms"])
def test_another_study_as_the_papers_is_told_its_false_claims_and_does_not_crash(study, case):
    (path := study(case).path.with_name("paper.yml")).write_text(
        f"extends: {study(case).path.name}\npaper: true\n"
    )
    own = Study(path, study(case).out)
    pages = {p.stem: read_notebook(own, p.stem) for p in NOTEBOOKS}
    failed = [claim["words"] for claim in pages["00_abstract"].claims if not claim["holds"]]
    assert any("advise by proxies for wealth" in words for words in failed)


def test_only_the_verdict_page_and_the_summary_choose_their_sentences():
    choosing = [p.stem for p in NOTEBOOKS if re.search(r"\{%|\.either\(", p.read_text())]
    assert choosing == ["00_verdict", "30_summary"]
