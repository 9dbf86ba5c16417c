"""What a study asked and got, as `Scrutiny` takes it."""

import json

import numpy as np
import pandas as pd

from thin_evidence.replies.store import PROBABILITIES
from thin_evidence.stats.comparison import Measure
from thin_evidence.stats.grid import CROSSED
from thin_evidence.study import Study
from thin_evidence.study.answers import CHOICE


def asked(study: Study, column: str) -> pd.DataFrame:
    """A row for each reply that there should be, with `column` as its `answer`, and its `kind`."""
    rows = study.replies if study.from_table else study.answers
    given = ["persona_id", "profile_id", "context_id", "level", CHOICE, PROBABILITIES]
    rows = rows.filter(given).assign(answer=rows.get(column, rows["answer"]))
    if study.from_table:
        levels = rows.groupby("level", sort=False)
        rows = pd.concat([rows, *(_absent(own) for _, own in levels)], ignore_index=True)
    return rows.assign(kind=rows["profile_id"].map(study.kinds)) if len(study.kinds) else rows


def _absent(rows: pd.DataFrame) -> pd.DataFrame:
    """Where nearly every persona has every case, the others were asked too, or should have been."""
    keys = ["level", "persona_id", "profile_id"]
    met, each = rows[keys].drop_duplicates(), [rows[key].unique() for key in keys]
    if len(met) < CROSSED * np.prod([*map(len, each)]):
        return rows[:0]
    absent = pd.MultiIndex.from_product(each, names=keys).difference(pd.MultiIndex.from_frame(met))
    return absent.to_frame(index=False)


def measures(study: Study, rows: pd.DataFrame, *, expected: bool) -> list[Measure]:
    """The answer; then each other choice, and each cut that puts two or more on either side."""
    outcome, answers = study.design.outcome, rows["answer"].to_numpy(float, na_value=np.nan)
    found, choices = [Measure(outcome.name, answers - outcome.low, outcome.span)], outcome.choices
    if len(choices) < 3:  # the second of two is the first, turned round
        return found
    if expected:
        stated = [json.loads(text) for text in rows[PROBABILITIES].fillna("{}")]
        shares = pd.DataFrame(stated, columns=list(choices), dtype=float).to_numpy()
    else:
        shares = rows[CHOICE].to_numpy(object, na_value="")[:, None] == np.array(choices, object)
    sets = [[at] for at in range(1, len(choices))] + [range(n) for n in range(2, len(choices) - 1)]
    for own in sets:
        values = np.where(np.isnan(answers), np.nan, 100.0 * shares[:, own].sum(axis=1))
        found.append(Measure("rate of " + " or ".join(f"“{choices[i]}”" for i in own), values, 100))
    return found
