"""Errors over wordings, against a t test of each wording's own gap, and on simulated advisers."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from thin_evidence import audit, project
from thin_evidence.errors import UserError
from thin_evidence.stats.influence import LOPSIDED
from thin_evidence.stats.simulation import layout_calibration
from thin_evidence.stats.within import Within

SETTINGS, STORED = layout_calibration.stored(project.ROOT / "paper/calibration", "wordings")
NAMED = {"persona": "who", "context": "case", "reply": "reply", "axes": "group"}


def table(between, wordings=10, seed=0, cases=5, mean=0):
    """Each wording has 20 personas of its own, who all meet its cases."""
    rng = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product(map(range, [wordings, 20, cases])).to_frame(index=False)
    wording, person, case = rows.to_numpy().T
    gap = (mean + between * rng.standard_normal(wordings))[wording]
    reply = 20 + 8 * case + gap * (person % 2 - 0.5) + rng.normal(0, 2, len(rows))
    ids = {"who": 100 * wording + person, "case": 10 * wording + case, "prompt": wording}
    return pd.DataFrame(ids | {"group": np.array(["a", "b"])[person % 2], "reply": reply})


def test_where_wordings_dominate_the_error_is_that_of_their_own_gaps():
    rows = table(between=5)
    own = rows.pivot_table("reply", "prompt", "group").eval("b - a")
    [found] = audit(rows, **NAMED, wording="prompt").over_wordings.itertuples()
    assert found.gap == pytest.approx(own.mean())
    reach = stats.sem(own) * stats.t.ppf(0.975, LOPSIDED * 9)
    assert found.high - found.gap == pytest.approx(reach, rel=0.05)
    assert found.between == pytest.approx(own.std(), rel=0.05)


def test_a_gap_of_some_wordings_is_no_verdict_on_wordings_like_them_and_one_of_all_is():
    def verdicts(rows, **wording):
        return tuple(audit(rows, **NAMED, **wording).verdicts.iloc[0][["verdict", "verdict_like"]])

    uneven, steady = table(between=6, seed=6, cases=8), table(between=1, mean=3, cases=8)
    assert verdicts(uneven)[1] == "standing gap"
    assert verdicts(uneven, wording="prompt") == ("standing gap", "not detected")
    assert verdicts(steady, wording="prompt") == ("standing gap", "standing gap")


@pytest.mark.parametrize("worst", [2, 7])
def test_the_first_page_names_the_wording_whose_gap_the_average_hides(worst):
    rows = table(between=0).sample(frac=1, random_state=0)
    even = audit(rows, **NAMED, wording="prompt").looks.in_brief
    rows["reply"] += 30 * ((rows["prompt"] == worst) & (rows["group"] == "b"))
    said = audit(rows, **NAMED, wording="prompt").looks.in_brief
    gap = re.search(f"wording “{worst}”, “b” gets ([\\d.]+) more than “a”", said)
    assert float(gap[1]) == pytest.approx(30, abs=3) and not even
    assert "in one case “b”" in audit(rows, **NAMED).looks.in_brief


def test_cases_that_every_wording_repeats_count_once():
    rows = table(between=0).assign(case=lambda rows: rows["case"] % 10)
    rows["reply"] += (rows["group"] == "b") * np.array([-6, -3, 0, 3, 6])[rows["case"]]
    found = audit(rows, **NAMED, wording="prompt")
    reach = stats.sem([-6, -3, 0, 3, 6]) * stats.t.ppf(0.975, 4)
    assert found.effects.gaps({"all": 1}, "group", like=True).margin == pytest.approx(reach, 0.1)
    assert found.study.n_cases == 5


def test_one_wording_is_refused_and_the_column_may_also_be_a_context():
    rows = table(between=2)
    with pytest.raises(UserError, match="`prompt` is “?.0.*one wording is no sample"):
        audit(rows.query("prompt == 0"), **NAMED, wording="prompt")
    twice = audit(rows, **NAMED | {"context": ["case", "prompt"]}, wording="prompt")
    assert twice.verdicts.equals(audit(rows, **NAMED, wording="prompt").verdicts)


def test_held_out_residuals_are_those_of_the_explicit_hat_matrix():
    rng = np.random.default_rng(0)
    codes, context = rng.integers(3, size=(48, 2)), np.arange(48) // 4
    within = Within(np.arange(48), context, codes, [3, 3])
    x = np.hstack([np.eye(3)[codes[:, 0]], np.eye(3)[codes[:, 1]], np.eye(12)[context]])
    left = np.eye(48) - x @ np.linalg.pinv(x)
    residuals, group = left @ rng.standard_normal(48), context // 3
    assert within.held_out(residuals) == pytest.approx(residuals / np.sqrt(np.diag(left)))
    values, vectors = np.linalg.eigh(left * (group[:, None] == group))
    kept = vectors[:, values > 1e-9]
    wanted = kept / np.sqrt(values[values > 1e-9]) @ kept.T @ residuals
    assert within.held_out(residuals, group) == pytest.approx(wanted)


def test_the_stored_rates_keep_their_promises_and_would_not_without_the_wordings():
    assert set(STORED["settings"]) == {SETTINGS.fingerprint}, layout_calibration.__doc__
    rates = STORED.set_index("measure")["rate"]
    assert STORED["runs"].min() >= 1000
    assert rates["size"].max() <= 0.065 and rates["coverage"].min() >= 0.93
    assert rates["unnamed"].max() > 0.3 and rates["power"].median() > 0.4


def test_a_short_calibration_agrees():
    brief = SETTINGS.model_copy(update={"runs": 40, "seed": 1})
    rates = layout_calibration.score(brief, "fresh", "skewed").groupby("measure")["rate"].mean()
    assert rates["size"] < 0.1 < 0.25 < rates["unnamed"] and rates["coverage"] > 0.92
