"""The experiments' estimators, against slow and obvious code, and on SIMULATED answers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from simulated_experiments import calibrate, cells
from thin_evidence import swing
from thin_evidence.stats.means import mean, slopes
from thin_evidence.stats.persistence import Persistence

LEVELS = pd.DataFrame({"catalogue": [np.nan]}, ["L"])


def by_all_pairs(context):
    pairs = combinations(context[["a", "b"]].dropna().to_numpy(), 2)
    terms = [(np.sign(i - j) * (i - j)[::-1]).mean() for i, j in pairs]
    return np.mean(terms) if terms else np.nan


@pytest.mark.parametrize("layout", ["small sparse", "crossed"])
@pytest.mark.parametrize("seed", range(3))
def test_the_persistent_swing_is_the_mean_over_all_pairs(layout, seed):
    rng = np.random.default_rng(seed)
    table = cells(layout, rng)
    table["a"] = rng.integers(0, 5, len(table)) * 10.0
    table["b"] = (table["a"] + rng.integers(-2, 3, len(table)) * 10).mask(
        rng.random(len(table)) < 0.2
    )
    found = Persistence(table.assign(answer=table["a"]), table.assign(answer=table["b"]), LEVELS)
    expected = table.groupby("context_id").apply(by_all_pairs).mean()
    assert found.persistent({"L": 1}).value == pytest.approx(expected)
    assert found.floor("L").value == pytest.approx((table["a"] - table["b"]).abs().mean())


def test_it_is_the_swing_if_wording_only_shifts_and_its_negative_if_it_reverses():
    rng = np.random.default_rng(0)
    first = cells("small sparse", rng).assign(answer=lambda t: rng.integers(0, 9, len(t)))
    for sign in (1, -1):
        found = Persistence(first, first.assign(answer=50 + sign * first["answer"]), LEVELS)
        assert found.persistent({"L": 1}).value == pytest.approx(sign * swing(first)["L"])
        assert found.share("L").value == pytest.approx(sign)
        assert found.jitter({"L": 1}).value == pytest.approx((1 - sign) * swing(first)["L"])


def test_slopes_and_means_are_those_of_a_regression_with_dummies():
    rng = np.random.default_rng(0)
    table = cells("crossed", rng)
    table[["y", "x", "z"]] = rng.normal(size=(len(table), 3))
    fit = smf.ols("y ~ x + z + C(context_id)", table).fit()
    assert [e.value for e in slopes(table, "y", ["x", "z"]).values()] == pytest.approx(
        fit.params[-2:]
    )
    clustered = smf.ols("y ~ 1", table).fit(
        cov_type="cluster", cov_kwds={"groups": table["persona_id"]}
    )
    assert mean(table, "y", sampled=False).se == pytest.approx(clustered.bse.item())


def test_a_slope_on_five_personas_has_the_degrees_of_freedom_that_its_regression_leaves():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 3)), columns=["y", "x", "z"])
    table = table.assign(persona_id=range(5), context_id=0)
    assert slopes(table, "y", ["x", "z"])["x"].df == smf.ols("y ~ x + z", table).fit().df_resid


def test_answers_that_never_differ_get_no_interval_and_no_slope():
    table = cells("crossed", np.random.default_rng(0)).assign(y=3.0, x=1.0)
    assert mean(table, "y").note and np.isnan(mean(table, "y").p)
    assert np.isnan(slopes(table, "y", ["x"])["x"].value)


@pytest.mark.slow
@pytest.mark.parametrize(
    "trial",
    [
        "persistent swing, all jitter",
        "persistent swing, half prior",
        "share that persists",
        "rationale's share, none",
    ],
)
def test_intervals_cover_the_truth(trial):
    found = calibrate(trial, "sparse, all facts", 200)
    assert 0.91 <= found["coverage"] <= 0.985
    assert abs(found["mean"] - found["truth"]) < found["half_width"] / 8
