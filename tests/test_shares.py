import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from thin_evidence.stats.shares import kruskal_by_axis, persona_deviations, variance_shares

PERSONAS = pd.DataFrame({"persona_id": [*"abcdefghijkl"], "group": [*"xxxxxxyyyyzz"]})


def answers(contexts, seed=0, effect=0.0, missing=0.0):
    """One profile for each of `contexts`. Profiles that share a context share their answers."""
    rng = np.random.default_rng(seed)
    values = rng.normal(0, 1 + np.arange(max(contexts) + 1), (12, max(contexts) + 1))
    values += effect * (PERSONAS[["group"]] == "x").to_numpy()
    values[rng.random(values.shape) < missing] = np.nan
    return pd.DataFrame(
        [
            ("L", profile, context, persona, 10 * context + values[i, context])
            for profile, context in enumerate(contexts)
            for i, persona in enumerate(PERSONAS["persona_id"])
        ],
        columns=["level", "profile_id", "context_id", "persona_id", "answer"],
    )


def shares(data, personas=PERSONAS):
    return variance_shares(data, personas, ["group"]).set_index("factor")


@pytest.mark.parametrize("factor", ["persona_id", "group"])
def test_a_share_is_the_r2_of_answers_demeaned_within_profile(factor):
    data = answers([0, 0, 1, 2], effect=2, missing=0.15)
    rows = data.dropna().merge(PERSONAS)
    rows["within"] = smf.ols("answer ~ C(profile_id)", rows).fit().resid
    expected = smf.ols(f"within ~ C({factor})", rows).fit().rsquared
    assert shares(data).loc[factor, "share"] == pytest.approx(expected)


def test_the_personas_chance_level_is_the_mean_over_shuffles():
    data, rng = answers([0, 0, 0, 1, 2], effect=3, missing=0.2), np.random.default_rng(1)
    wide = data.pivot(index="persona_id", columns="profile_id", values="answer")
    within = (wide - wide.mean()).to_numpy(copy=True)
    found = []
    for _ in range(4000):
        for columns in ([0, 1, 2], [3], [4]):
            rows = np.flatnonzero(~np.isnan(within[:, columns[0]]))
            within[np.ix_(rows, columns)] = within[np.ix_(rng.permutation(rows), columns)]
        between = np.nansum(within, 1) ** 2 / np.maximum(1, (~np.isnan(within)).sum(1))
        found.append(between.sum() / np.nansum(within**2))
    assert shares(data).loc["persona_id", "chance"] == pytest.approx(np.mean(found), abs=0.006)


def test_a_factors_chance_level_is_the_mean_over_relabellings():
    data, rng = answers([0, 1, 2], effect=3), np.random.default_rng(1)
    labels = {f"g{i}": rng.permutation(PERSONAS["group"]) for i in range(400)}
    personas = pd.concat([PERSONAS, pd.DataFrame(labels)], axis=1)
    found = variance_shares(data, personas, list(labels))["share"].iloc[1:]
    assert shares(data).loc["group", "chance"] == pytest.approx(found.mean(), abs=3 * found.sem())


@pytest.mark.parametrize(("effect", "low", "high"), [(0, -0.03, 0.03), (12, 0.5, 1)])
def test_the_corrected_share_is_zero_unless_there_is_an_effect(effect, low, high):
    runs = [shares(answers([0, 1, 2], seed, effect))["corrected"] for seed in range(60)]
    assert pd.concat(runs, axis=1).mean(axis=1).between(low, high).all()


def test_one_context_is_all_persona_and_cannot_be_corrected():
    row = shares(answers([0, 0, 0], missing=0.2)).loc["persona_id"]
    assert (row["share"], row["chance"]) == pytest.approx((1, 1))
    assert np.isnan(row["corrected"])


def test_equal_answers_have_no_shares_however_they_round():
    assert shares(answers([0, 1]).assign(answer=33333.1)).empty


def test_a_missing_answer_on_a_high_profile_does_not_lower_a_persona():
    data = answers([0, 5]).assign(answer=lambda rows: 10.0 * rows["context_id"])
    data.loc[(data["persona_id"] == "a") & (data["context_id"] == 5), "answer"] = np.nan
    assert persona_deviations(data, PERSONAS)["answer"].nunique() == 1


def test_kruskal_is_run_on_each_testable_axis():
    people = PERSONAS.assign(value=np.arange(12.0))
    tests = kruskal_by_axis(people, "value", ["group", "persona_id"]).set_index("axis")
    expected = stats.kruskal(range(6), range(6, 10), range(10, 12)).pvalue
    assert tests.loc["group", ["lowest", "highest", "p"]].tolist() == ["x", "z", expected]
    assert np.isnan(tests.loc["persona_id", "p"])
