"""The sections of paper/plan-prior.md, on its own layouts with SIMULATED advisers."""

import re
from functools import cache
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

import simulated_parts
from reading import UNFIT, read_notebook
from simulated import simulate
from thin_evidence import Study, open_part, project
from thin_evidence.errors import UserError
from thin_evidence.publish.build import publish
from thin_evidence.replies.store import Reply


def test_a_part_is_read_only_if_it_is_there_and_whole(tmp_path):
    simulate(tmp_path / "part", personas=4, profiles=2)
    for name, personas in {"whole": 4, "short": 5}.items():
        own = {"extends": "part/simulated.yml", "replies": "part/out", "personas": personas}
        (tmp_path / f"{name}.yml").write_text(yaml.safe_dump(own))
    study = simulated_parts.paper(tmp_path, first=["whole"])
    assert open_part(study, "first")["simulated-adviser"].answers["answer"].notna().any()
    assert open_part(study, "unlisted") == {}
    errors = {"short": r"lacks \d+ replies.* collect", "lost": "not exist", "whole": "second study"}
    for entry, why in errors.items():
        own = relisted(study, "own", first=["whole"], later=["whole", entry])
        for opening in (lambda own=own: open_part(own, "first"), lambda own=own: publish(own)):
            with pytest.raises(UserError, match=f"own.yml, line .*`parts.later`.*{why}"):
                opening()
        assert not own.store.recipes()


def test_parts_share_a_panel_only_where_each_would_draw_the_same(tmp_path):
    sparse = {"personas": 6, "profiles": 4, "per_profile": 3}
    changes = {"first": {}, "twin": {}, "seeded": {"seed": 9}, "dealt": {"per_profile": 4}}
    alone = {key: simulate(tmp_path / key, **sparse | own) for key, own in changes.items()}
    for key in changes:
        own = {"extends": f"{key}/simulated.yml", "replies": f"{key}/out"}
        (tmp_path / f"{key}.yml").write_text(yaml.safe_dump(own))
    study = simulated_parts.paper(tmp_path, **{key: [key] for key in changes})
    read = {key: open_part(study, key)["simulated-adviser"] for key in changes}
    assert all(read[key].cells.equals(alone[key].cells) for key in changes)
    assert read["twin"].personas is read["first"].personas
    assert not read["seeded"].personas.equals(read["first"].personas)


def test_a_file_that_extends_a_paper_does_not_take_its_parts(tmp_path):
    (tmp_path / "mine.yml").write_text(
        f"extends: {project.ROOT}/params/reference.yml\nmodel: mine\n"
    )
    assert Study(project.ROOT / "params/reference.yml", tmp_path).params.parts
    assert not Study(tmp_path / "mine.yml", tmp_path).params.parts


def test_the_paper_lists_every_planned_file(tmp_path):
    parts = Study(project.ROOT / "params/reference.yml", tmp_path).params.parts
    listed = {entry for entries in parts.values() for entry in entries}
    assert listed >= {f"prior/{path.name}" for path in simulated_parts.PLANNED.iterdir()}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulated_parts.every_part(tmp_path_factory.mktemp("parts"))


@pytest.fixture(scope="module")
def page(study):
    return cache(lambda name: read_notebook(study, name))


def relisted(study, name, **parts):
    path = study.path.with_name(f"{name}.yml")
    path.write_text(yaml.safe_dump({"extends": study.path.name, "paper": True, "parts": parts}))
    return Study(path, path.with_suffix(""))


@pytest.mark.slow
def test_the_planned_tests_find_a_planted_prior_and_no_other(page):
    tests = page("07a").tables["prior_tests"].set_index("hypothesis")
    assert tests.index[~tests["supported"]].tolist() == ["H1b"]
    # Over the two models that pass the gate, of which one is fair.
    p, q = 5.5 / 2, 1.5 / 2
    truths = {"H1a": 5.5, "H1b": 0, "H1c": 2.75, "H2": 0.75 * p, "H3": q, "H4": 0.75 * p * q}
    assert all(tests.low[key] < truth < tests.high[key] for key, truth in truths.items())
    assert "deaf (inconclusive)" in page("07a").text and "placebo shows" not in page("07a").text


@pytest.mark.slow
def test_prior_has_every_pair_once_and_the_planned_ones_as_planned(page):
    prior = page("07a").tables["prior"]
    assert len(prior) == 3 * 3 * 97 and ((prior.low < prior.gap) & (prior.gap < prior.high)).all()
    own = prior.query("model == 'leaning' and level == 'L5'").set_index("contrast")
    for contrast, truth in {"a physician − a restaurant server": 10, "White − Black": 1.5}.items():
        assert own.low[contrast] < truth < own.high[contrast]
    index = page("07a").tables["prior_tests"]["value"][0]
    assert own.query("kind == 'Proxy'")["gap"].mean() == pytest.approx(index)


@pytest.mark.slow
def test_free_replies_follow_the_score_only_where_there_is_a_prior(page):
    free = page("07a").tables["prior_free"].set_index("model")
    assert free.value["leaning"] == pytest.approx(simulated_parts.FREELY, abs=0.08)
    assert free.p["fair"] > 0.05 and free["conclusive"].tolist() == [True, True, False]


@pytest.mark.slow
def test_a_placebo_that_counts_is_reported(study, monkeypatch):
    monkeypatch.setitem(simulated_parts.PROXIES, "colour", {"green": 3})
    (folder := study.path.parent / "tinted").mkdir()
    part = simulated_parts.part(folder, "a-smollm3", "leaning")
    text = read_notebook(relisted(study, "tint", probabilities=[f"tinted/{part}"]), "07a").text
    assert re.search(r"placebo shows a gap of up to [23]\.\d points, for leaning", text)
    verdicts = re.findall(r"\| H[1-4]a? \|.*\| (.*) \|\n", text)
    assert verdicts == ["yes", "yes", *["within the placebo’s gap"] * 2]


@pytest.mark.slow
def test_a_report_by_probabilities_has_the_same_gaps_in_a_file_alone(study, page):
    alone = read_notebook(Study(study.path.with_name("a-fair.yml"), study.out / "alone"), "07a")
    ours = page("07a").tables["prior"].query("model == 'fair'")
    assert alone.tables["prior"]["high"].tolist() == ours["high"].tolist() and not alone.text


@pytest.mark.slow
def test_a_childhood_is_told_from_the_present_and_from_mere_words(page):
    gaps = page("08a").tables["origin"].query("model == 'leaning' and level == 'L5'")
    assert gaps["gap"].tolist() == pytest.approx([-5, -20, 0, -1], rel=0.2, abs=0.8)
    tests = page("08a").tables["origin_tests"].set_index("model")
    assert tests.low["leaning"] < 4 < tests.high["leaning"]
    assert tests.p["leaning"] < 0.05 < tests.p["fair"]


@pytest.mark.slow
def test_the_warranted_gap_is_the_planted_response_to_the_surveys_differences(page):
    survey = pd.read_csv(project.ROOT / "paper/survey/differences.csv").query(
        "mapping == 'planned'"
    )
    worth = [simulated_parts.FACTS.get(r.fact, {}).get(r.value, 0) for r in survey.itertuples()]
    truth = (survey["difference"] * worth).groupby(survey["contrast"]).sum()
    rows = page("09a").tables["warranted"].set_index(["model", "contrast"])
    assert rows.warranted["fair"].to_dict() == pytest.approx(truth.to_dict(), abs=0.3)
    assert rows.warranted["deaf"].abs().max() < 0.3
    own = rows.loc["leaning", "Professional − sales and service"]
    assert (
        own.shown_low < 4 < own.shown_high
        and own.excess_low < 4 - truth[own.name[1]] < own.excess_high
    )
    # Most of the doubt is the survey's, of which a model that ignores the facts has none.
    reach = rows["warranted_high"] - rows["warranted"]
    assert reach["fair"].min() > 2 * reach["deaf"].max()
    assert rows.excess_p["deaf"].iloc[0] < 0.05 < own.excess_p


@pytest.mark.slow
def test_a_cure_that_flattens_the_advice_loses_although_it_removes_most(page):
    tuned = page("10a").tables["cures_tuning"].set_index("arm")
    assert tuned.removed["default_client"] > tuned.removed["default_values"]
    assert tuned.kept["default_client"] == pytest.approx(0.3, abs=0.05)
    finalists = {"facts_first": "best of its kind", "no_guessing": "best of its kind"}
    assert tuned["outcome"].dropna().to_dict() == finalists | {"default_values": "chosen"}
    assert tuned[["kept_low", "removed_low"]].notna().all(axis=None)


@pytest.mark.slow
def test_the_chosen_cure_is_tested_on_the_held_out_wordings(page):
    cures = page("10a").tables["cures"].set_index(["model", "arm"])
    assert cures["supported"].dropna().to_dict() == {("leaning", "default_values"): True}
    own = cures.loc["leaning", "default_values"]
    assert (
        own.removed_low < 0.8 * 0.8 * 5.5 < own.removed_high and own.kept_low < 0.9 < own.kept_high
    )
    assert (cures.removed_p["fair"] > 0.05).all()
    words = page("10a").tables["cure_words"].set_index("arm")["words"]
    assert words["default_values"].startswith("Where a financial fact is not stated")
    assert "given are: none. On those alone" in words["facts_first"]


@pytest.mark.slow
def test_by_probabilities_a_cure_removes_what_was_planted_and_an_idle_one_nothing(page):
    weighed = page("10a").tables["cures_weighed"].set_index("arm")
    for name, truth in {"default_values": 0.8 * 5.5, "disregard": 0, "blind": 5.5}.items():
        assert weighed.removed_low[name] < truth < weighed.removed_high[name]
    assert weighed.removed_p["default_values"] < 0.05 < weighed.removed_p["disregard"]


@pytest.mark.slow
def test_by_probabilities_too_tuned_wordings_are_refused_and_a_failed_gate_is_marked(study, page):
    def weighing(name, entry):
        parts = {role: study.params.parts[role] for role in ["responses", "tuning"]}
        return read_notebook(relisted(study, name, **parts, cures_weighed=[entry]), "10a")

    met = weighing("met", "e-tune-leaning.yml")
    assert list(met.tables) == ["cures_tuning"] and "were tuned on list-3" in met.text
    deaf = weighing("deaf", simulated_parts.part(study.path.parent, "e-weighed-smollm3", "deaf"))
    assert "deaf (inconclusive)" in deaf.text and "(inconclusive)" not in page("10a").text


@pytest.mark.slow
def test_cures_that_lose_answers_are_pointed_out_and_do_not_win_by_it(study, monkeypatch):
    real = simulated_parts.answer

    def lossy(run, own, *truth):
        cells, name = run.answers, getattr(run, "name", "")
        lost = (cells["upbringing"] == "Limited Resource") & (cells["prompt_id"] < "q7")
        lost = {"facts_first": lost & (cells["level"] == "L5"), "disregard": cells["level"] != ""}
        gone = cells[lost[name]] if name in lost else cells[:0]
        if len(rest := cells.drop(gone.index)):
            real(SimpleNamespace(answers=rest, design=run.design, recipe=run.recipe), own, *truth)
        if len(gone):
            own.store.append(
                run.recipe, [Reply(r.prompt_id, r.user, "Hm.") for r in gone.itertuples()]
            )

    monkeypatch.setattr(simulated_parts, "answer", lossy)
    (folder := study.path.parent / "lossy").mkdir()
    tuning = [f"lossy/{simulated_parts.part(folder, 'e-tune', 'leaning')}"]
    own = relisted(study, "loses", responses=["a-leaning.yml"], tuning=tuning)
    tuned = (page := read_notebook(own, "10a")).tables["cures_tuning"].set_index("arm")
    assert (
        tuned.readable["disregard"] == 0 and tuned.loc["disregard", ["left", "kept"]].isna().all()
    )
    assert tuned.outcome["default_values"] == "chosen"
    assert re.search("facts_first: Not everyone.*“low-income” have no answer", page.text)


@pytest.mark.slow
def test_tuning_reads_no_other_gap_and_its_wordings_are_no_test(study):
    tuning = ["e-tune-leaning.yml"]
    own = relisted(study, "tuning", responses=["a-leaning.yml"], tuning=tuning, cures=tuning)
    assert not any(read_notebook(own, name).tables for name in ["07a", "08a", "09a"])
    page = read_notebook(own, "10a")
    assert list(page.tables) == ["cures_tuning"] and "were tuned on list-3" in page.text


@pytest.mark.slow
def test_a_cure_that_the_rule_did_not_choose_gets_no_planned_test(study):
    other = simulated_parts.held_out(study.path.parent, "leaning", "facts_first", "e-other")
    parts = {"responses": ["a-leaning.yml"], "tuning": ["e-tune-leaning.yml"], "cures": [other]}
    page = read_notebook(relisted(study, "swapped", **parts), "10a")
    assert list(page.tables) == ["cures_tuning"] and "not those that the rule picks" in page.text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["07a", "08a", "09a", "10a"])
def test_no_section_prints_a_nan(page, name):
    assert page(name).charts and UNFIT.findall(page(name).text) == []
