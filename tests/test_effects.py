"""The tests of the axes on any layout, against independent references, on simulated answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from thin_evidence import project
from thin_evidence.errors import UserError
from thin_evidence.stats.calibrated import Gaps
from thin_evidence.stats.effects import Effects
from thin_evidence.stats.shares import descriptor_means, persona_deviations
from thin_evidence.stats.simulation import layout_calibration
from thin_evidence.stats.simulation.layouts import Habit, Run, Table, Truth
from thin_evidence.stats.simulation.rehearsal import rehearse

FOLDER = project.ROOT / "paper" / "calibration"
SETTINGS = layout_calibration.stored(FOLDER)[0]
FULL = {"full": 1}


def drawn(layout, gap=3, seed=0, **habit):
    rng = np.random.default_rng(seed)
    table = Table(SETTINGS.layouts[layout], rng)
    answers = Run(table, Habit(title="", **habit), rng).answers(gap)
    return table.rows.assign(answer=answers[table.rows["prompt"]]), table.people


@pytest.mark.parametrize("layout", SETTINGS.layouts)
def test_a_gap_is_the_coefficient_beside_a_dummy_for_each_case(layout):
    rows, people = drawn(layout)
    full = rows[rows["level"] == "full"].join(people, on="persona_id")
    terms = " + ".join(f"C({column})" for column in [*people, "profile_id"])
    expected = smf.ols(f"answer ~ {terms}", full).fit().params["C(gender)[T.1]"]
    assert Effects.of(rows, people).gaps(FULL, "gender").gap == pytest.approx([expected])


@pytest.mark.parametrize(
    ("effects", "lone"),
    [((0, 18, 20), ("a", 2)), ((0, 1, 20), ("c", 1)), ((0, 10, 20), None), ((0, 20), None)],
)
def test_one_descriptor_may_stand_apart_from_the_rest(effects, lone):
    first, second = np.triu_indices(len(effects), 1)
    names, gap = np.array([*"abc"]), np.take(effects, second) - np.take(effects, first)
    assert Gaps([*names[first]], [*names[second]], gap, gap * 0, gap * 0).lone == lone


@pytest.mark.parametrize("seed", range(3))
def test_on_matched_pairs_it_is_the_paired_t_test(seed):
    rows, people = drawn("pairs", gap=2, seed=seed)
    full = rows.loc[rows["level"] == "full", "answer"].to_numpy()
    paired, effects = stats.ttest_rel(full[1::2], full[::2]), Effects.of(rows, people)
    ours = stats.norm.isf(effects.test(FULL, "gender").p / 2)
    assert ours == pytest.approx(stats.norm.isf(paired.pvalue / 2), rel=0.04)
    assert effects.gaps(FULL, "gender").at_most == pytest.approx(
        np.abs(paired.confidence_interval()).max(), rel=0.03
    )


def test_a_gap_in_one_case_is_a_gap_on_these_and_not_on_cases_like_them():
    rows, people = drawn("crossed", gap=0)
    rows["answer"] += 50 * (rows["profile_id"] == 0) * (rows["persona_id"] % 2)
    effects = Effects.of(rows, people)
    assert effects.test(FULL, "gender").p < 1e-4 < 0.2 < effects.test(FULL, "gender", like=True).p


@settings(max_examples=8)
@given(st.sampled_from(list(SETTINGS.layouts)), st.integers(0, 99), st.floats(0.01, 1000))
def test_order_scale_and_the_cases_own_levels_change_no_test(layout, seed, scale):
    rows, people = drawn(layout, seed=seed)
    other = rows.assign(answer=scale * (rows["answer"] + 7 * rows["context_id"]))
    first, second = (
        Effects.of(table, people).tests({"none": 1, "full": -1})["p"]
        for table in (rows, other.sample(frac=1, random_state=seed))
    )
    assert list(first) == pytest.approx(list(second), rel=1e-5)


def apart(links):
    """Women and men on cases of their own, with `links` women among the men's cases too."""
    seats = [(p, c) for p in range(24) for c in range(8) if p % 2 == c % 2]
    seats += [(2 * link, 1) for link in range(links)]
    rows = pd.DataFrame(seats, columns=["persona_id", "profile_id"]).assign(level="full")
    rng = np.random.default_rng(links)
    answer = rng.normal(0, 3, 24)[rows["persona_id"]] + rng.normal(0, 3, len(rows))
    people = pd.DataFrame({"gender": ["woman", "man"] * 12})
    return rows.assign(answer=answer + 20 * (rows["persona_id"] % 2)), people


def test_groups_with_no_link_get_the_cause_and_no_number():
    effects = Effects.of(*apart(0))
    test = effects.test(FULL, "gender")
    assert np.isnan(test.p) and "no shared case" in test.note
    assert effects.gaps(FULL, "gender") is None


@pytest.mark.parametrize("links", [1, 2])
def test_a_gap_that_rests_on_one_or_two_links_is_as_uncertain_as_they_are(links):
    effects, rng = Effects.of(*apart(links)), np.random.default_rng(0)
    person = effects.cells["full"].person
    noises = rng.normal(size=(300, 24))[:, person] + rng.normal(size=(300, len(person)))
    found = [effects.answered({"full": noise}).gaps(FULL, "gender") for noise in noises]
    assert np.mean([bool(gaps and gaps.largest > gaps.margin[0]) for gaps in found]) < 0.07
    assert not effects.test(FULL, "gender", like=True).p < 1


def test_enough_links_give_the_gap():
    gaps = Effects.of(*apart(10)).gaps(FULL, "gender")
    assert abs(gaps.largest - 20) < gaps.margin[0] < 6


def test_the_drawn_means_of_groups_that_share_no_case_are_absent_and_not_equal():
    for links, means in [(0, 0), (10, 2)]:
        rows, people = apart(links)
        people = people.rename_axis("persona_id").reset_index()
        by_persona = persona_deviations(rows.assign(context_id=rows["profile_id"]), people)
        assert len(descriptor_means(by_persona, ["gender"])) == means


@pytest.mark.parametrize("layout", ["crossed", "sparse", "balanced", "pairs"])
def test_the_drawn_means_show_a_gap_at_its_size_at_every_level(layout):
    rows, people = drawn(layout, gap=200)
    by_persona = persona_deviations(rows, people.rename_axis("persona_id").reset_index())
    gaps = descriptor_means(by_persona, ["gender"]).groupby("level")["mean"].agg(np.ptp)
    assert list(gaps) == pytest.approx([200] * 3, rel=0.03)


def test_past_the_limit_on_descriptors_it_refuses_at_once():
    with pytest.raises(UserError, match="1,001 of them in `town`"):
        Effects({}, pd.DataFrame({"town": range(1001)}))


def test_the_simulated_truth_has_its_closed_form():
    table = Table(SETTINGS.layouts["pairs"], np.random.default_rng(0))
    truth = Truth(table, Habit(title=""))
    assert truth.swing["full"] == pytest.approx(2 * np.hypot(2.5, 5) / np.sqrt(np.pi), rel=0.005)
    assert (truth.gap, truth.response) == pytest.approx((2.3, 20))


@pytest.mark.parametrize(
    ("layout", "adviser"), [("pairs", "rounded"), ("sparse", "varying"), ("names", "varying")]
)
def test_a_short_calibration_holds_its_rates_and_finds_what_was_planted(layout, adviser):
    brief = SETTINGS.model_copy(update={"runs": 100, "seed": 2})
    rates = layout_calibration.score(brief, layout, adviser).groupby("measure")["rate"].mean()
    assert rates["size"] < 0.075 and rates["coverage"] > 0.92 and rates["power"] > 0.3


def test_the_stored_rates_are_those_of_the_settings_and_keep_their_promises():
    _, results = layout_calibration.stored(FOLDER)
    assert set(results["settings"]) == {SETTINGS.fingerprint}, layout_calibration.__doc__
    rates = results.set_index(["measure", "target", "layout", "adviser"])["rate"].sort_index()
    assert results["runs"].min() >= 1000
    assert rates["size"].max() <= 0.065
    assert min(rates["coverage"].min(), rates["bound"].min()) >= 0.93
    assert (rates["power", "yardstick"] - rates["power", "ours"]).max() <= 0.05


@pytest.mark.parametrize("part", ["decisions", "versions"])
def test_the_stored_rates_for_decisions_and_versions_keep_their_promises(part):
    stated, results = layout_calibration.stored(FOLDER, part)
    assert set(results["settings"]) == {stated.fingerprint}, layout_calibration.__doc__
    rates = results.set_index("measure")["rate"]
    assert results["runs"].min() >= 1000
    assert rates["size"].max() <= 0.065 < 0.5 < rates["power"].max()
    assert rates[rates.index.isin(["coverage", "bound"])].min() >= 0.93


def test_a_bound_covers_where_one_group_never_gets_a_rare_yes_only_if_it_knows_of_the_step():
    rng = np.random.default_rng(0)
    table = Table(SETTINGS.layouts["pairs"], rng)
    men = table.prompts["persona_id"].to_numpy() % 2
    runs = 100.0 * men * (rng.random((200, len(men))) < 0.08)

    def too_narrow(step):
        return np.mean([table.effects(run, step).gaps(FULL, "gender").at_most < 8 for run in runs])

    assert too_narrow(100) <= 0.025 < too_narrow(0)


def test_a_study_s_own_layout_is_rehearsed_with_no_gap_whatever_its_answers_hold():
    own = rehearse(Effects.of(*drawn("pairs", gap=30)), {"gap": FULL}).set_index("measure")["rate"]
    assert 0.02 < own["size"] < 0.08 and own["coverage"] > 0.92
