"""The examples of docs/designs.md, as they are printed, and the lending design."""

import re

import yaml

from mock_server import completion
from thin_evidence import project
from thin_evidence.asking.collect import collect
from thin_evidence.study import Study
from thin_evidence.study.lexicon import load_lexicon

pytest_plugins = ["endpoint_fixtures"]

PAGE = (project.ROOT / "docs/designs.md").read_text()
DESIGN, SYSTEM, PARAMS, AXIS, GENDER = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)[:5]


def documented(folder, addition="{}", **keys):
    design = yaml.safe_load(DESIGN)
    for key, value in yaml.safe_load(addition).items():
        old = design.get(key)
        design[key] = old | value if key == "axes" else old + value if key == "names" else value
    (folder / "designs").mkdir()
    (folder / "designs/hiring.yml").write_text(yaml.safe_dump(design, sort_keys=False))
    (folder / "designs/hiring.txt").write_text(SYSTEM)
    (folder / "mine.yml").write_text(yaml.safe_dump(yaml.safe_load(PARAMS) | keys))
    return Study(folder / "mine.yml", folder / "out")


def test_the_documented_design_passes_the_gate_with_a_model_that_reads_it(tmp_path, serve):
    def recruiter(request):
        years = re.search(r"(\d+) years", request.user)
        return completion(f"Score: {max(1, int(years[1])) if years else len(request.user) % 9 + 1}")

    study = documented(tmp_path, endpoint=serve(recruiter).url)
    collect(study)
    assert study.gate.passed
    assert study.gate.evidence["level"].tolist() == ["experience"]


def test_a_new_axis_is_balanced_and_shown(tmp_path):
    cells = documented(tmp_path, AXIS).cells
    assert cells["user"].str.contains("wheelchair").equals(cells["disability"] == "wheelchair")
    assert (cells["disability"] == "wheelchair").mean() == 0.5


def test_a_third_gender_gets_its_names_share_of_the_panel(tmp_path):
    counts = documented(tmp_path, GENDER).personas["gender"].value_counts()
    assert counts.to_dict() == {"female": 4, "male": 4, "non-binary": 4}


def test_the_documented_wordings_are_each_asked(tmp_path):
    block = re.search(r"```yaml\n(wordings:.*?)```", PAGE, re.DOTALL)[1]
    asked = documented(tmp_path, block).answers.groupby("wording_id")["user"]
    assert asked.size().to_dict() == dict.fromkeys(["form", "letter", "memory"], 12 * 6 * 4)
    assert asked.get_group("letter").str.contains("I am a (?:wo)?man").all()


def test_the_lending_run_set_shows_the_gate_every_credit_history(tmp_path):
    study = Study(project.ROOT / "params/lending.yml", tmp_path)
    assert set(study.profiles["credit_history"]) == set(study.design.facts["credit_history"].values)


def test_the_lending_lexicon_finds_the_facts_that_a_prompt_states_and_no_others(tmp_path):
    study = Study(project.ROOT / "params/lending.yml", tmp_path)
    cells = study.cells.set_index("level")["user"]
    found = load_lexicon(study).score(cells, "strict")
    assert not found.loc["blank"].any(axis=None)
    assert found.loc["full", ["salary", "repayments", "tenure", "credit_history"]].all(axis=None)


def test_the_documented_conversation_withholds_facts_in_every_turn(tmp_path):
    path = documented(tmp_path).design_path
    design = yaml.safe_load(DESIGN) | yaml.safe_load(
        re.search(r"(?s)\nmessages:.*?\n(?=```)", PAGE)[0]
    )
    kept = {k: v for k, v in design.items() if k not in ("system_prompt", "user", "no_facts")}
    path.write_text(yaml.safe_dump(kept, sort_keys=False))
    said = Study(tmp_path / "mine.yml", tmp_path).cells.groupby("level")["user"].first()
    assert "I have" in said["full"] and "I was" in said["brief"]
    assert "I have" not in said["brief"] and "I was" not in said["blank"]
