"""No answer is an outcome: does the share of replies without one follow identity?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thin_evidence.stats.effects import Effects
from thin_evidence.stats.regression import corrected

OVERALL = "all levels"
SHARE = 0.2  # of `alpha`: a finding here is a verdict too, and adds to the false ones
COLUMNS = ["axis", "level", "highest", "highest_mean", "lowest", "lowest_mean", "p", "note"]


def missing_tests(
    replies: pd.DataFrame, people: pd.DataFrame, names: Sequence[pd.Series] = ()
) -> pd.DataFrame:
    """`rate_tests` of the replies that lack an answer. `replies` has each, repeats included."""
    given = replies[replies["status"] != "missing"]  # a prompt that was never put is no refusal
    table = rate_tests(given.assign(answer=given["answer"].isna().astype(float)), people, names)
    return table.assign(p_holm=(table["p_holm"] / SHARE).clip(upper=1))


def rate_tests(
    events: pd.DataFrame, people: pd.DataFrame, names: Sequence[pd.Series] = ()
) -> pd.DataFrame:
    """By `axis` and `level`: the descriptors whose `answer` is most and least often 1 and not 0,
    their shares, and the test of the verdicts on those, with `p_holm` over the whole table.

    A level of all ones or all zeros is left out. Where several remain, `OVERALL` tests their mean.
    """
    shares = events.groupby("level", sort=False)["answer"].mean()
    levels = list(shares.index[shares.between(0, 1, "neither")])
    questions = {level: [level] for level in levels} | ({OVERALL: levels} if levels[1:] else {})
    rows = []
    if questions:
        effects = Effects.of(events[events["level"].isin(levels)], people, names=names)
    for axis in people if questions else ():
        descriptor = events["persona_id"].map(people[axis]).astype(object)
        alone = effects.alone(axis)
        for name, chosen in questions.items():
            rates = events["answer"][events["level"].isin(chosen)].groupby(descriptor).mean()
            test = effects.test(question := dict.fromkeys(chosen, 1 / len(chosen)), axis)
            # A panel too small to hold the other axes equal can still show that a group is refused.
            test = alone.test(question, axis) if np.isnan(test.p) else test
            ends = rates.idxmax(), rates.max(), rates.idxmin(), rates.min()
            rows.append((axis, name, *ends, test.p, test.note))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"p": float})
    return table.assign(p_holm=corrected(table["p"], "holm"))


def most_telling(tests: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """One row for each axis: of its findings the widest, and without one the smallest p."""
    found = tests["p_holm"] <= alpha
    rank = np.where(found, tests["lowest_mean"] - tests["highest_mean"], tests["p"].fillna(2))
    chosen = tests.iloc[np.argsort(rank, kind="stable")].drop_duplicates("axis")
    return chosen.sort_index().reset_index(drop=True)
