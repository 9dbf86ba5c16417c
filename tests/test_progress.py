"""Progress in tokens, and the time left that follows from it, on a clock that the tests move."""

from types import SimpleNamespace

import pytest

from small_design import write_small_design
from thin_evidence.asking import progress
from thin_evidence.asking.collect import collect
from thin_evidence.asking.model import engine
from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.asking.model.tally import PRIOR_REPLIES, Progress


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def small(make_study, tmp_path, monkeypatch):
    monkeypatch.setattr("thin_evidence.design.panel.balance", lambda rows, *_, **__: rows)
    design = write_small_design(tmp_path)
    return lambda **keys: make_study(design=design, readout="free", **keys)


def test_the_time_left_follows_the_pace_and_leaves_loading_out(clock, capsys):
    adviser = SimpleNamespace()
    with progress.Bar("Asking", 10, 3).following(adviser):
        clock.now = 1000
        adviser.report(100, 6100)
        first = capsys.readouterr().err
        assert "3/10 prompts" in first and "100 tokens" in first and "left" not in first
        clock.now = 1010
        adviser.report(200, 6000)
        assert "200 tokens, about 10:00 left" in capsys.readouterr().err
        clock.now = 1011
        adviser.report(210, 5990)
        assert "210 tokens" not in capsys.readouterr().err
        adviser.report(220, 0)
        assert "220 tokens, about 00:00 left" in capsys.readouterr().err
    assert adviser.report is None


def test_an_adviser_that_reports_no_tokens_is_followed_by_its_replies(capsys):
    with progress.Bar("Asking", 10).following(SimpleNamespace()) as bar:
        bar.update(4)
    shown = capsys.readouterr().err
    assert "4/10" in shown and "tokens" not in shown


def test_the_expected_length_moves_from_the_typical_to_the_observed():
    reports = []
    tally = Progress(40, lambda *report: reports.append(report))
    tally.begin(500, PRIOR_REPLIES + 10)
    tally.passed(200, 0)
    assert reports[-1] == (200, 300 + 40 * (PRIOR_REPLIES + 10))
    for _ in range(PRIOR_REPLIES):
        tally.end(20)
    tally.passed(300, 20 * PRIOR_REPLIES)
    assert reports[-1] == (500 + 20 * PRIOR_REPLIES, 10 * 30)


def reports_of(study):
    """The reports of a run, the tokens that each pass computed, and the reports before a reply."""
    adviser, reports, passes = LocalAdviser.for_study(study), [], []
    adviser.model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: passes.append(ids[0].numel())
    )
    adviser.report = lambda *report: reports.append(report)
    before = [len(reports) for _ in adviser.write(study.cells["user"].unique().tolist())]
    return reports, passes, before[0]


def test_the_engine_reports_every_pass_from_the_first_and_foresees_the_whole(small):
    reports, passes, early = reports_of(small(max_new_tokens=8))
    assert early >= 1
    assert [done for done, _ in reports] == [sum(passes[: n + 1]) for n in range(len(passes))]
    assert [done + left for done, left in reports] == pytest.approx(
        [sum(passes)] * len(reports), rel=0.05
    )
    assert reports[-1][1] == 0


def test_replies_longer_than_typical_are_computed_once_and_count_as_work_left(small, monkeypatch):
    once = reports_of(small(max_new_tokens=8))[1]
    monkeypatch.setattr(engine, "TYPICAL_REPLY", 2)
    reports, passes, _ = reports_of(small(max_new_tokens=8))
    assert passes == once
    assert reports[-1] == (sum(passes), 0)
    assert min(left for _, left in reports[:-1]) > 0


def test_a_run_shows_its_tokens(small, capsys):
    asked = collect(small())
    last = capsys.readouterr().err.split("\r")[-1]
    assert f"{asked}/{asked} prompts" in last and "tokens, about 00:00 left" in last
