from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from thin_evidence import swing
from thin_evidence.errors import UserError
from thin_evidence.stats.bootstrap import bootstrap, percentile, weighted_swings
from thin_evidence.stats.grid import Grid
from thin_evidence.stats.jackknife import (
    NO_SCATTER,
    Curve,
    Estimate,
    paired_difference,
    paired_rises,
    slope_weights,
)


def all_pairs(values):
    values = [v for v in values if v is not None and not np.isnan(v)]
    return np.mean([abs(a - b) for a, b in combinations(values, 2)]) if len(values) > 1 else np.nan


def frame(**levels):
    """Each level is a matrix of personas by profiles."""
    return pd.DataFrame(
        [
            (f"P{i:03}", f"F{k:03}", level, value)
            for level, matrix in levels.items()
            for (i, k), value in np.ndenumerate(np.asarray(matrix, float))
        ],
        columns=["persona_id", "profile_id", "level", "answer"],
    )


def noisy(shape, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < missing, np.nan, rng.normal(50, 10, shape))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.none() | st.integers(0, 5) | st.floats(-1e3, 1e3), max_size=12))
def test_the_swing_is_the_mean_over_all_pairs(values):
    assert swing(values) == pytest.approx(all_pairs(values), nan_ok=True)


def test_equal_answers_have_a_swing_of_exactly_zero():
    assert swing([0.1] * 137) == 0


def test_a_table_gives_the_mean_of_its_profiles_by_level():
    full, empty = noisy((5, 9), missing=0.5), np.full((5, 9), np.nan)
    expected = np.nanmean([all_pairs(column) for column in full.T])
    assert swing(frame(z=full, a=empty)).to_dict() == pytest.approx(
        {"z": expected, "a": np.nan}, nan_ok=True
    )


@pytest.mark.parametrize("bad", ["40 50", ["40", "half"], [1, np.inf], 7, pd.DataFrame({"a": [1]})])
def test_what_is_not_answers_is_refused(bad):
    with pytest.raises(UserError, match="swing: "):
        swing(bad)


def test_a_cell_answered_twice_is_refused():
    with pytest.raises(UserError, match="twice"):
        Grid.of(pd.concat([frame(a=noisy((3, 2)))] * 2))


@pytest.mark.parametrize("self_pairs", [True, False])
@pytest.mark.parametrize("step", [1e-9, 10])
def test_a_replicate_equals_the_swing_of_the_resampled_panel(self_pairs, step, monkeypatch):
    monkeypatch.setattr("thin_evidence.stats.bootstrap.BLOCK", 150)
    answers = np.round(noisy((7, 8), missing=0.2) / step) * step
    drawn = np.random.default_rng(1).integers(8, size=(6, 8))
    copies = np.array([np.bincount(draw, minlength=8) for draw in drawn], float).T
    slow = [
        [
            np.nanmean(
                [abs(row[i] - row[j]) for i, j in combinations(draw, 2) if self_pairs or i != j]
            )
            for draw in drawn
        ]
        for row in answers
    ]
    assert weighted_swings(answers, copies, self_pairs) == pytest.approx(np.array(slow))


def test_self_pairs_shrink_the_studys_replicates_by_one_part_in_n():
    answers = frame(a=noisy((6, 5)))
    draws = bootstrap(answers, 20_000)["a"]
    assert draws.mean() == pytest.approx(swing(answers)["a"] * 5 / 6, rel=0.01)


def test_profiles_that_share_a_context_are_drawn_together():
    # Two personas, so that without self-pairs only the draw of contexts moves a replicate.
    answers = frame(a=[[0, 0, 0], [3, 3, 9]])
    answers["context_id"] = answers["profile_id"].replace("F001", "F000")
    assert set(bootstrap(answers, 300, self_pairs=False)["a"].dropna()) == {3, 5, 9}
    assert set(bootstrap(answers, 300, self_pairs=False, fixed=["a"])["a"].dropna()) == {5}


@pytest.mark.parametrize("paired", [True, False])
def test_only_a_paired_bootstrap_sees_that_two_levels_are_alike(paired):
    draws = bootstrap(frame(a=noisy((6, 5)), b=noisy((6, 5))), 50, paired=paired)
    assert np.allclose(draws["a"], draws["b"]) == paired


def test_a_mostly_undefined_ratio_has_no_interval():
    assert np.isnan(percentile(pd.Series([1, np.inf, np.nan, 2]))).all()


def test_with_contexts_fixed_the_error_is_the_plain_jackknifes():
    a, b = noisy((12, 4)), noisy((12, 4), seed=1)
    left_out = [
        swing(frame(a=np.delete(a, i, 0), b=np.delete(b, i, 0))).diff()["b"] for i in range(12)
    ]
    found = Curve(frame(a=a, b=b), fixed=["a", "b"]).difference("b", "a")
    assert found.se == pytest.approx(np.sqrt(11 * np.var(left_out)))


def test_sampled_profiles_widen_the_interval_to_a_t_interval_on_fewer_degrees_of_freedom():
    scales = np.array([1.0, 2, 3, 4, 5])
    answers = frame(a=np.outer(np.arange(2000) % 2, scales))
    sampled, fixed = Curve(answers).contrast({"a": 1}), Curve(answers, ["a"]).contrast({"a": 1})
    swings = scales * 1000 / 1999
    expected = stats.t.interval(0.95, 0.7 * 4, swings.mean(), stats.sem(swings))
    assert (sampled.low, sampled.high) == pytest.approx(expected)
    assert fixed.high - fixed.low < 0.01


def test_the_jackknife_centres_on_the_swing_with_answers_missing():
    answers = frame(a=noisy((9, 6), missing=0.4))
    assert Curve(answers).swing("a").value == pytest.approx(swing(answers)["a"])


def test_contexts_are_fixed_only_where_they_exhaust_the_catalogue():
    grid = Grid.of(frame(a=noisy((4, 3)), b=noisy((4, 3)), c=noisy((4, 3))))
    assert grid.exhausted(pd.DataFrame({"catalogue": [4, 3, np.nan]}, [*"abc"])) == ["b"]


def test_what_cannot_be_estimated_says_why():
    curve = Curve(frame(few=noisy((3, 2)), flat=np.ones((5, 2)), none=np.full((5, 2), np.nan)))
    assert "4 personas" in curve.swing("few").note
    assert "two answers at none" in curve.difference("flat", "none").note
    assert "zero" in curve.ratio("few", "flat").note


def test_answers_without_scatter_get_no_interval_and_no_test():
    curve = Curve(frame(flat=np.ones((9, 3)), also=np.zeros((9, 3)), varied=noisy((9, 3))))
    for bare in [curve.swing("flat"), curve.difference("flat", "also")]:
        assert (bare.value, bare.note, bare.sign) == (0, NO_SCATTER, 0)
        assert np.isnan([bare.low, bare.high, bare.p, bare.p_equivalent(1)]).all()
    assert curve.difference("varied", "flat").sign == 1


def test_an_even_split_between_two_answers_has_the_error_of_a_random_split():
    found = Curve(frame(a=10 * (np.arange(100)[:, None] % 2))).swing("a")
    high = np.random.default_rng(0).binomial(100, 0.5, 20_000)
    assert found.se == pytest.approx(np.std(10 * high * (100 - high) / 4950), rel=0.05)
    assert found.low < 5 < found.high


def test_only_identical_answers_are_equivalent_without_scatter():
    flat = np.ones((9, 3))
    same, shifted = (
        paired_difference(frame(a=flat), frame(a=other), margin=1).loc["a"]
        for other in (flat, flat + 5)
    )
    assert (same["equivalent"], same["low"], same["high"], same["note"]) == (True, 0, 0, "")
    assert (shifted["equivalent"], shifted["note"]) == (False, NO_SCATTER)


def test_slope_weights_give_the_least_squares_slope():
    dose, values = pd.Series([0, 1, 4, 6]), np.array([3.0, 5, 4, 9])
    assert slope_weights(dose) @ values == pytest.approx(np.polyfit(dose, values, 1)[0])


@pytest.mark.parametrize(("scale", "changed", "equivalent"), [(1, False, True), (0.5, True, False)])
def test_a_paired_difference_tells_a_change_from_none(scale, changed, equivalent):
    before = noisy((40, 8))
    after = before * scale + (noisy((40, 8), seed=1) - 50) / 20
    row = paired_difference(frame(a=before), frame(a=after), margin=1).loc["a"]
    assert (row["high"] < 0, row["p"] < 0.05, row["equivalent"]) == (changed, changed, equivalent)


def test_no_difference_on_little_evidence_is_not_equivalence():
    row = paired_difference(frame(a=noisy((6, 2))), frame(a=noisy((6, 2), seed=1)), margin=1)
    assert row.at["a", "p"] > 0.05 and not row.at["a", "equivalent"]


def test_a_paired_difference_uses_only_cells_that_both_answered():
    before = noisy((10, 3))
    after = np.where(before > 60, np.nan, before)
    row = paired_difference(frame(a=before), frame(a=after), margin=1, overall="all").loc["all"]
    assert (row["difference"], row["unpaired"]) == (0, (before > 60).sum())


@pytest.mark.parametrize(("stretch", "sign"), [(1, 0), (2, 1)])
def test_paired_rises_are_those_of_the_cells_that_both_answered(stretch, sign):
    full, thin, jolt = noisy((40, 8)), 2 * noisy((40, 8), seed=1), noisy((40, 8), seed=2) / 20
    lost = noisy((40, 8), missing=0.1, seed=3) * 0
    runs = frame(a=full, b=thin), frame(a=full + jolt + lost, b=stretch * thin + jolt + lost)
    levels = pd.DataFrame({"catalogue": np.nan}, ["a", "b"])
    before, after, change = paired_rises(*runs, levels=levels, full="a", thin="b")
    swings = [np.mean([all_pairs(c) for c in (level + lost).T]) for level in (full, thin)]
    assert before.value == pytest.approx(swings[1] - swings[0])
    assert (change.value, change.sign) == (pytest.approx(after.value - before.value), sign)
    assert "both ends" in paired_rises(*runs, levels=levels, full="a", thin="c")[2].note


def test_arms_that_share_no_cell_are_refused():
    with pytest.raises(UserError, match="cannot be paired"):
        paired_difference(frame(a=noisy((4, 2))), frame(b=noisy((4, 2))), margin=1)


def test_a_swings_interval_stays_within_the_outcomes_range():
    answers = pd.DataFrame({"persona_id": list("abcde"), "answer": [5.0, 5, 5, 5, 35]})
    answers = answers.assign(profile_id="F1", context_id="c", level="L5")
    assert Curve(answers).swing("L5").high > 30
    assert Curve(answers, span=30).swing("L5").high == 30


@pytest.mark.parametrize(
    ("low", "high", "borderline"),
    [
        (0.01, 14, True),
        (-14, -0.01, True),
        (2, 14, False),
        (-0.01, 14, False),
        (np.nan, np.nan, False),
    ],
)
def test_an_interval_that_only_just_excludes_zero_is_borderline(low, high, borderline):
    assert Estimate((low + high) / 2, low, high).borderline == borderline
