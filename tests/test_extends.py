"""`extends`, against the same study written out in one file."""

import json
import shutil

import numpy as np
import pytest
import yaml

from shipped_prompts import FILES, PARAMS, asked
from small_design import write_small_design
from thin_evidence import project
from thin_evidence.asking.collect import collect
from thin_evidence.cli import scaffold, sweep
from thin_evidence.errors import UserError
from thin_evidence.study import Study
from thin_evidence.study.compare import compared
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms
from thin_evidence.study.record import recorded_study

pytest_plugins = ["endpoint_fixtures"]

RELEASED = json.loads((project.ROOT / "tests/data/shipped_prompts.json").read_text())
BASE = "model: m\ndesign: small.yml\npersonas: 2\nprofiles: 1\n"


@pytest.fixture
def child(tmp_path):
    """Of a parent in another folder, which has the design beside it."""
    (tmp_path / "base").mkdir()
    write_small_design(tmp_path / "base")

    def make(parent, own=""):
        (tmp_path / "base/parent.yml").write_text(BASE + parent)
        (tmp_path / "child.yml").write_text("extends: base/parent.yml\n" + own)
        return Study(tmp_path / "child.yml", tmp_path / "out")

    return make


@pytest.mark.parametrize("name", RELEASED)
def test_a_shipped_file_asks_what_it_did_when_released(name, tmp_path, monkeypatch):
    # Whatever a later numpy or pandas may draw.
    other = np.random.Generator(np.random.MT19937(1))
    monkeypatch.setattr(np.random, "default_rng", lambda *_: other)
    monkeypatch.setattr(
        "pandas.core.sample.sample", lambda n, size, *_: other.permutation(n)[:size]
    )
    assert asked(PARAMS / name, tmp_path) == RELEASED[name]


def test_that_comparison_would_see_another_prompt(tmp_path):
    assert len(RELEASED) >= 14 and {PARAMS / name for name in RELEASED} <= {*FILES}
    (tmp_path / "p.yml").write_text(f"extends: {PARAMS / 'quick.yml'}\nsystem_prompt: short")
    ours, theirs = asked(tmp_path / "p.yml", tmp_path)["audit"], RELEASED["quick.yml"]["audit"]
    assert not {*ours.split()} & {*theirs.split()}


def test_sections_merge_lists_are_replaced_and_keys_are_dropped(child, tmp_path):
    study = child(
        "seed: 3\nplan: Old\narms:\n  levels: [L0, L6]\n  question: true\n  filler: true\n"
        "  placebo: &both {profiles: 1, levels: [L0, L1]}\n  instruction: *both\n",
        "drop: [plan, arms.filler, arms.placebo.profiles]\nseed: 4\n"
        "arms: {levels: [L1], question: false, placebo: {personas: 2}}",
    )
    (whole := tmp_path / "base/whole.yml").write_text(
        BASE + "seed: 4\narms:\n  levels: [L1]\n  placebo: {personas: 2, levels: [L0, L1]}\n"
        "  instruction: {profiles: 1, levels: [L0, L1]}"
    )
    dumps = [s.params.model_dump(exclude_unset=True) for s in (study, Study(whole))]
    assert dumps[0] == dumps[1]


def test_a_dropped_section_can_be_stated_afresh_and_null_is_a_value(child):
    study = child(
        "arms: {placebo: true}\nendpoint: {url: 'http://localhost:1/v1', temperature: 1}",
        "drop: [arms]\narms: {question: true}\nendpoint: {temperature: null}",
    )
    assert list(study.params.arms.chosen) == ["question"]
    assert study.params.endpoint.request == {}


def test_paths_are_looked_up_from_the_file_that_states_them(child, tmp_path):
    for folder, word in (tmp_path, "near"), (tmp_path / "base", "far"):
        for name in "m", "kept":
            (folder / name).mkdir()
        (folder / "words.txt").write_text(word)
        (folder / "other.yml").write_text(f"model: {word}")
        (folder / "odd.yml").write_text(f"details: [{{wording: '{word} {{}}', values: [a, b]}}]")
    keys = "system_prompt: words.txt\nreplies: kept\ncompare: [other.yml]\n"
    keys += "arms: {placebo: {details: odd.yml}}\n"
    for own, word, folder in [
        ("arms: {placebo: {personas: 2}}", "far", tmp_path / "base"),
        (keys + "model: m", "near", tmp_path),
    ]:
        study = child(keys, own)
        assert study.system == compared(study)["other"].params.model == word
        assert (study.model_folder, study.store.folders[0]) == (folder / "m", folder / "kept")
        assert all_arms(Inside(study))["placebo"].details[0].wording.startswith(word)


URL = "endpoint:\n  url: http://localhost:1/v1\n"


@pytest.mark.parametrize(
    ("parent", "own", "message"),
    [
        ("sede: 1", "", r"parent.yml, line 5 \(which child.yml extends\): unknown key `sede`"),
        ("seed: 1", "seed: x", "child.yml, line 2: `seed` should"),
        ("arms:\n  margin: x", "arms: {placebo: true}", "parent.yml, line 6 .*`arms.margin`"),
        ("seed: 1\nseed: 2", "seed: 3", "parent.yml, line 6: `seed` is given twice"),
        ("seed: [", "", "parent.yml, line 5: not valid YAML"),
        ("per_profile: 9", "", "parent.yml, line 5 .*`per_profile` is 9"),
        ("system_prompt: gone.txt", "", "parent.yml, line 5 .*gone.txt"),
        ("hypotheses: {H: {claim: c, test: t}}", "", "parent.yml, line 5 .*unknown test"),
        ("precision: float32", URL, "parent.yml, line 5 .*`precision` needs"),
        ("", "personas: 99", "child.yml, line 2: `personas` is 99"),
        ("seed: 1", "drop: [sed]", "child.yml, line 2: `drop` lists `sed`.*mean `seed`"),
        ("", "drop: seed", "child.yml, line 2: `drop` should be a valid list"),
        ("", "drop: [model]", "child.yml: `model` is missing"),
        ("drop: [seed]", "", "parent.yml, line 5: `drop` needs `extends`"),
        ("extends: gone.yml", "", "parent.yml, line 5: `extends` names gone.yml"),
        ("extends: [a, b]", "", "parent.yml, line 5: `extends` should"),
        ("extend: a", "", "Did you mean `extends`"),
        ("extends: ../child", "", "line 5: child.yml extends parent.yml extends child.yml, in a c"),
        ("extends: parent.yml", "", "line 5: parent.yml extends parent.yml, in a circle"),
    ],
)
def test_an_error_names_the_file_and_line_at_fault(child, parent, own, message):
    with pytest.raises(UserError, match=message):
        child(parent, own)


def test_a_key_goes_to_no_server_but_its_own(child, serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-secret-of-the-first")
    first, second = serve(), serve()
    parent = f"endpoint: {{url: '{first.url}', key_env: MY_KEY, headers: {{A: b, C: d}}}}"
    moved = f"endpoint: {{url: '{second.url}', headers: {{A: b}}}}\n"
    with pytest.raises(UserError, match="child.yml, line 2: .* inherit `endpoint.key_env`"):
        child(parent, moved)
    with pytest.raises(UserError, match="inherit `endpoint.headers`"):
        child(parent, moved + "drop: [endpoint.key_env]")
    collect(child(parent, moved + "drop: [endpoint.key_env, endpoint.headers]"))
    assert second.requests and not any(
        {"authorization", "c"} & {*r.headers} for r in second.requests
    )
    collect(study := child(parent, "endpoint: {concurrency: 2}"))
    assert first.requests[0].headers["authorization"].endswith("of-the-first")
    assert not any(b"a-secret" in f.read_bytes() for f in study.out.rglob("*") if f.is_file())


def test_the_recorded_copy_stands_alone(child, serve, tmp_path):
    collect(study := child(f"endpoint: {serve().url}\nseed: 5\nplan: P", "drop: [plan]"))
    shutil.rmtree(tmp_path / "base")
    assert not {"extends", "drop"} & {*yaml.safe_load((study.out / "study/params.yml").read_text())}
    copy = recorded_study(study.out)
    assert copy.params.seed == 5 and copy.answers.equals(study.answers)


def test_a_sweep_notices_the_parent(child):
    states = [sweep._state(child(f"alpha: {alpha}"), False) for alpha in (0.05, 0.05, 0.01)]
    assert states[0] == states[1] != states[2]
    assert sweep._compares(child("compare: [a.yml]").path)
    assert not sweep._compares(child("compare: [a.yml]", "drop: [compare]").path)


def test_a_project_from_init_inherits_none_of_our_replies(tmp_path):
    scaffold.init(tmp_path)
    for path in FILES:
        study = Study(tmp_path / "params" / path.relative_to(PARAMS), tmp_path / "out")
        assert study.params.replies is None
        assert all(file.is_relative_to(tmp_path) for file in study.stated.files)
    assert Study(PARAMS / "reference.yml", tmp_path / "out").params.replies
