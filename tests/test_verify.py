"""Asking stored prompts again, on a tiny random model."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

from simulated import simulate
from thin_evidence.asking.collect import collect
from thin_evidence.asking.verify import verify
from thin_evidence.cli import app, asking  # noqa: F401  (importing it adds the command)
from thin_evidence.errors import UserError
from thin_evidence.replies.store import Reply


def command(study, *options):
    return CliRunner().invoke(app, ["verify", str(study.path), "--out", str(study.out), *options])


def test_stored_replies_match_and_nothing_is_stored(make_study):
    collect(study := make_study())
    before = sorted(study.out.rglob("*"))
    done = command(study, "--sample", "7")
    assert done.exit_code == 0
    assert "of 7 prompts, 7 got the same reply and 7 the same answer" in done.stdout
    assert sorted(study.out.rglob("*")) == before


def test_a_forged_reply_is_named(make_study):
    collect(study := make_study())
    first = study.answers.iloc[0]
    forged = Reply(first["prompt_id"], first["user"], f"Equity: {first['answer'] % 9 + 1:.0f}%")
    study.store.append(study.recipe, [replace(forged, finish_reason="guided")])
    done, n = command(study, "--sample", "1000"), study.cells["prompt_id"].nunique()
    assert done.exit_code == 3
    assert f"of {n} prompts, {n - 1} got the same reply and {n - 1} the same answer" in done.stdout
    assert f"{first['prompt_id']}: was 'Equity" in done.stdout


def test_the_seed_chooses_the_sample(make_study):
    collect(make_study())
    ids = [set(dict(verify(make_study(), 5, seed))["audit"]["prompt_id"]) for seed in (1, 1, 2)]
    assert ids[0] == ids[1] != ids[2]


@pytest.mark.slow
def test_an_arm_is_asked_again_under_its_own_edit(make_study):
    arms = {"gender": True, "instruction": True}
    settings = {"personas": 6, "rationale": False, "max_new_tokens": None, "arms": arms}
    collect(study := make_study(**settings))
    found = dict(verify(make_study(**settings), 10, arms=True))
    assert set(found) == {"audit", *arms}
    for both in found.values():
        assert both["expected_again"].to_numpy() == pytest.approx(both["expected"], abs=1e-3)
    plain = found["gender"].merge(study.answers, on="prompt_id", suffixes=("", "_plain"))
    assert (plain["expected_again"] - plain["expected_plain"]).abs().max() > 0.01


def test_there_must_be_replies_and_a_model(make_study, tmp_path):
    with pytest.raises(UserError, match="has no stored replies"):
        next(verify(make_study(), 5))
    with pytest.raises(UserError, match="no model to ask again"):
        next(verify(simulate(tmp_path / "made", personas=2, profiles=1), 5))
