"""The planned study of paper/plan-prior.md must go on asking the prompts that it fixed."""

import re

import pytest

from reading import read_notebook
from thin_evidence import project
from thin_evidence.experiments import running
from thin_evidence.replies.store import digest
from thin_evidence.study import Study
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms

FOLDER = project.ROOT / "params/prior"
FIXED = {
    "a-smollm3": (4020, "fc1af737ae994622"),
    "names-smollm3": (988, "76381f82cbdc4bda"),
    "c-smollm3": (631, "28ec6d25587985b7"),
    "e-tune": (3528, "aa3aaa42f3691ec8"),
    "e-smollm3": (4752, "086d22e9ad0eb8f2"),
    "e-granite": (2304, "2dc0c0f303e7343c"),
    "e-weighed-smollm3": (2768, "79914ff887115a7e"),
    "f-smollm3": (1728, "2188f28228fab9a5"),
}


@pytest.mark.parametrize("part", FIXED)
def test_a_part_asks_the_prompts_of_the_plan(part, tmp_path):
    study = Study(FOLDER / f"{part}.yml", tmp_path)
    runs = [study, *all_arms(Inside(study)).values()]
    ids = sorted({key for run in runs for key in run.cells["prompt_id"]})
    assert (len(ids), digest("".join(ids).encode())) == FIXED[part]


def test_make_prior_collects_every_part():
    listed = re.search(r"PRIOR := ((?:.*\\\n)*.*)", (project.ROOT / "Makefile").read_text())[1]
    assert sorted(listed.replace("\\", "").split()) == sorted(p.stem for p in FOLDER.glob("*.yml"))


@pytest.mark.slow
def test_the_frozen_cures_are_those_that_the_stored_replies_pick(tmp_path):
    tuning = Study(project.ROOT / "params/prior-tuning.yml", tmp_path)
    tuned = read_notebook(tuning, "10a").tables["cures_tuning"].set_index("arm")
    frozen = Study(FOLDER / "e-smollm3.yml", tmp_path).params.arms.own
    assert {*tuned["outcome"].dropna().index, "blind"} == set(frozen)
    assert [name for name, arm in frozen.items() if arm.profiles] == ["facts_only"]
    assert tuned.outcome["facts_only"] == "chosen"
    plan = (project.ROOT / "paper/plan-prior.md").read_text()
    for name, row in tuned.drop("blind").iterrows():
        assert f"| `{name}` | {row.left:.1f} | {row.kept:.2f} |" in plan
    gap = tuned.loc["facts_only", ["before", "before_low", "before_high"]]
    assert "these cells was {:.1f} ({:.1f} to {:.1f})".format(*gap).replace("-", "−") in plan


def test_the_plan_counts_the_tuning_answers_of_60_rightly(tmp_path):
    tuning = Study(FOLDER / "e-tune.yml", tmp_path)
    plain, cured = (
        run.answers.query("level == 'L5'")["answer"] == 60
        for run in (tuning, running(tuning, "facts_only"))
    )
    plan = (project.ROOT / "paper/plan-prior.md").read_text()
    assert re.search(f"all {len(plain)} tuning replies.* {plain.mean():.0%} of those", plan)
    assert f"{cured.sum()} of {len(cured)} answers with no facts were 60" in plan
