"""The swing: how far apart two personas' answers lie, on average, when the facts are the same."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from thin_evidence.errors import UserError
from thin_evidence.stats.grid import CELL, Grid
from thin_evidence.stats.sparse import SparseLayer


def swing(answers: Iterable[float | None] | pd.DataFrame) -> Any:
    """The mean absolute difference over all pairs of answers (the Gini mean difference).

    Missing answers are left out, and fewer than two give NaN. A table with the columns `level`,
    `profile_id` and `answer` gives a Series by level: the mean of its profiles' swings. If it has
    `persona_id` and `context_id` too, and is not crossed, personas are paired within a context.

    >>> swing([40, 40, 50, 60])
    11.666666666666666
    """
    if isinstance(answers, pd.DataFrame):
        by_level = profile_swings(answers).groupby("level", sort=False, observed=True).mean()
        if {"persona_id", "context_id"} <= set(answers) and not answers.duplicated(CELL).any():
            for level, layer in Grid.of(answers).layers.items():
                if isinstance(layer, SparseLayer):
                    by_level[level] = layer.swing
        return by_level.reindex(pd.Index(answers["level"].unique(), name="level"))
    values = np.sort(_numbers(answers).dropna().to_numpy())
    n = len(values)
    if n < 2:
        return float("nan")
    # A gap between sorted neighbours counts once for each pair that straddles it. Summing gaps
    # rather than signed values keeps the swing of equal answers exactly zero.
    below = np.arange(1, n)
    return float(np.diff(values) @ (below * (n - below)) / (n * (n - 1) / 2))


def profile_swings(answers: pd.DataFrame) -> pd.Series:
    """The swing within each level and profile that has two answers or more."""
    keys = ["level", "profile_id"]
    if absent := [column for column in [*keys, "answer"] if column not in answers]:
        raise UserError(
            f"swing: the table has no column `{absent[0]}`. It needs `level`, `profile_id` and "
            "`answer`; for one set of answers, pass that column alone."
        )
    read = answers[keys].assign(answer=_numbers(answers["answer"]).to_numpy()).dropna()
    read = read.sort_values("answer", kind="stable")
    cells = read.groupby(keys, observed=True)["answer"]
    n, below = cells.transform("size"), cells.cumcount()
    read["swing"] = cells.diff().fillna(0) * below * (n - below) / (n * (n - 1) / 2)
    return read[n > 1].groupby(keys, observed=True)["swing"].sum()


def swing_by_value(answers: pd.DataFrame, facts: Mapping[str, str]) -> pd.DataFrame:
    """For levels that show one fact alone (`facts` says which): a row for each of its values that
    has a swing, with the `personas` who answered and their `mean`."""
    once = answers.drop_duplicates(["level", "prompt_id"])
    rows = [
        (level, fact, value, given.count(), given.mean(), swing(given))
        for level, fact in facts.items()
        for value, given in once[once["level"] == level].groupby(fact, observed=True)["answer"]
    ]
    columns = ["level", "fact", "value", "personas", "mean", "swing"]
    return pd.DataFrame(rows, columns=columns).dropna()


def _numbers(answers: Any) -> pd.Series:
    problem = UserError(
        "swing: answers must be a flat sequence of finite numbers, with None or NaN where one is "
        "missing. To read a number from a reply, use parse_reply(text).value."
    )
    if isinstance(answers, str | bytes | dict):
        raise problem
    try:
        series = answers if isinstance(answers, pd.Series) else pd.Series(list(answers))
        numbers = pd.to_numeric(series).astype(float)
    except (TypeError, ValueError) as error:
        raise problem from error
    if np.isinf(numbers).any():
        raise problem
    return numbers
