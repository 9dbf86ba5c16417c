"""What each axis does across the dial: substitution, a standing gap, or nothing detected."""

import numpy as np
import pandas as pd

from thin_evidence.stats.calibrated import calibrated_gaps, calibrated_tests, personas_needed
from thin_evidence.stats.identity import dummies
from thin_evidence.stats.jackknife import Curve, slope_weights
from thin_evidence.stats.regression import corrected

SUBSTITUTION = "substitution"
STANDING = "standing gap"
UNEVEN = "varies by level"
NOT_DETECTED = "not detected"
NOT_ESTIMABLE = "not estimable"


def usable_dial(means: pd.DataFrame, levels: pd.DataFrame) -> list[str]:
    """The dial's levels that at least half as many personas answered as its best-answered one.

    A persona's trend needs all of them, so one nearly empty level would cost the whole panel.
    """
    answered = means.reindex(columns=levels.index[levels["on_dial"]]).count()
    return list(answered.index[(answered > 0) & (answered >= answered.max() / 2)])


def dose_outcomes(means: pd.DataFrame, levels: pd.DataFrame, coding: str) -> pd.DataFrame:
    """What a dose-by-identity interaction measures in each persona that answered at every level.

    That is its slope against the column `coding` of `levels`, or for `categorical` its change from
    the first level to each other. Empty where the dial has under two usable levels.
    """
    dial = usable_dial(means, levels)
    if len(dial) < 2:
        return pd.DataFrame({coding: []}, dtype=float)
    complete = means[dial].dropna()
    if coding == "categorical":
        return complete[dial[1:]].sub(complete[dial[0]], axis=0)
    return (complete @ slope_weights(levels.loc[dial, coding])).to_frame(coding)


def panel_needed(people: pd.DataFrame, sizes: dict[str, int] | None = None) -> int:
    """The fewest personas on which the axes are tested. `sizes` gives their descriptor counts."""
    terms = sum(sizes.values()) - len(sizes) if sizes else dummies(people, list(people)).shape[1]
    return personas_needed(1 + terms)


def verdicts(
    means: pd.DataFrame,
    people: pd.DataFrame,
    levels: pd.DataFrame,
    *,
    dose: str,
    correction: str,
    alpha: float,
    replicates: int = 9999,
) -> pd.DataFrame:
    """A `verdict` for each axis, from three calibrated tests that are corrected as one family.

    `p_full` tests for a gap at the fullest usable level, `p_trend` for a trend along the dial and
    `p_shape` for any change. For each end of the dial (`full`, `thin`) there is the largest gap
    between two descriptors, the most that it could be, and which descriptors are `high` and `low`.
    """
    dial = usable_dial(means, levels)
    nothing = pd.Series(dtype=float)
    ends = {"full": means[dial[0]] if dial else nothing}
    ends["thin"] = means[dial[-1]] if len(dial) > 1 else nothing
    questions = {"full": ends["full"], "trend": dose_outcomes(means, levels, dose)}
    # With two levels, any change is a trend.
    questions["shape"] = dose_outcomes(means, levels, "categorical") if len(dial) > 2 else nothing
    tests = pd.concat({k: calibrated_tests(v, people, replicates) for k, v in questions.items()})
    p = corrected(tests["p"], correction).unstack(0).reindex(people.columns)
    table = p[list(questions)].add_prefix("p_").rename_axis(index="axis", columns=None)

    for end, outcome in ends.items():
        gaps = calibrated_gaps(outcome, people)
        described = pd.DataFrame(
            [(gap.largest, gap.at_most, *gap.ends) for gap in gaps.values()],
            list(gaps),
            [f"{end}_{part}" for part in ["gap", "at_most", "high", "low"]],
        )
        table = table.join(described.astype(dict.fromkeys(described.columns[:2], float)))

    found = p <= alpha
    widens = table["thin_gap"] > table["full_gap"]
    table["standing"] = found["full"]
    table["verdict"] = np.select(
        [found["trend"] & widens, found["full"], found.any(axis=1), p.notna().any(axis=1)],
        [SUBSTITUTION, STANDING, UNEVEN, NOT_DETECTED],
        NOT_ESTIMABLE,
    )
    table["changes"] = found["trend"] | found["shape"]
    table["note"] = tests.loc["full", "note"]
    table["trend_note"] = tests.loc["trend", "note"]
    return table


def single_facts(curve: Curve, levels: pd.DataFrame, correction: str) -> pd.DataFrame:
    """How far each fact that some level discloses alone lowers the swing from that with no facts.

    By level, best first: `fact`, `reduction`, `low`, `high`, `p` (corrected over these facts) and
    the `base` level. Empty where the design has no such levels, or they have no answers.
    """
    bases = levels.index[levels["n_facts"] == 0][:1]
    rows = [
        (level, facts[0], change.value, change.low, change.high, change.p, base)
        for base in bases
        for level, facts in levels.loc[levels["n_facts"] == 1, "facts"].items()
        if np.isfinite((change := curve.difference(base, level)).value)
    ]
    table = pd.DataFrame(rows, columns=["level", "fact", "reduction", "low", "high", "p", "base"])
    table["p"] = corrected(table["p"].astype(float), correction)
    return table.sort_values("reduction", ascending=False, kind="stable").set_index("level")
