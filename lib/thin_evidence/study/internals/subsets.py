"""The part of a run set that an experiment can afford."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from thin_evidence.design import layout
from thin_evidence.design.places import WORDING
from thin_evidence.study.core import Study


def spread(rows: pd.DataFrame, count: int | None, weights: Mapping[str, float]) -> pd.DataFrame:
    """`count` rows, each the one whose values have been seen least. Smaller subsets nest."""
    if count is None:
        return rows
    codes = np.column_stack([rows[column].factorize()[0] for column in weights])
    repeats = np.zeros(len(rows))
    chosen = []
    for _ in range(min(count, len(rows))):
        chosen.append(int(repeats.argmin()))
        repeats += (codes == codes[chosen[-1]]) @ np.array(list(weights.values()))
        repeats[chosen[-1]] = np.inf
    return rows.iloc[chosen]


def some_personas(study: Study, count: int | None) -> pd.DataFrame:
    """Distinct names first, then an even first axis, then all the others."""
    first, *others = study.design.axes
    return spread(study.personas, count, {"name": 10_000, first: 100} | dict.fromkeys(others, 1))


def some_profiles(study: Study, count: int | None) -> pd.DataFrame:
    """The facts that some level shows alone matter most, since they make that level's contexts."""
    if study.params.stable:  # an even spread would make each choice depend on all the other rows
        lots = layout.lots(study.profiles, f"subset {study.params.seed}")
        drawn = study.profiles.iloc[sorted(range(len(lots)), key=lots.__getitem__)]
        return spread(drawn, count, {WORDING: 1}) if study.wordings else drawn[:count]
    alone = {shown[0] for shown in study.design.disclosed.values() if len(shown) == 1}
    weights = {fact: 100.0 if fact in alone else 1.0 for fact in study.design.facts}
    return spread(study.profiles, count, weights | ({WORDING: 10_000} if study.wordings else {}))


def subset(
    study: Study, personas: int | None, profiles: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """At most so many personas and profiles. In a sparse layout a profile keeps all its personas,
    and profiles are taken for as long as both limits allow."""
    chosen, pairs = some_profiles(study, profiles), study.pairs
    if pairs is None:
        return some_personas(study, personas), chosen
    if personas:
        chosen = some_profiles(study, len(chosen))  # in order of choice, even if all are taken
        met = chosen[["profile_id"]].merge(pairs)
        seen = (~met["persona_id"].duplicated()).cumsum().groupby(met["profile_id"]).max()
        chosen = chosen.head(max(1, int((seen <= personas).sum())))
    asked = pairs.loc[pairs["profile_id"].isin(chosen["profile_id"]), "persona_id"]
    return study.personas[study.personas["persona_id"].isin(asked)], chosen


def within(
    cells: pd.DataFrame,
    personas: pd.DataFrame,
    profiles: pd.DataFrame,
    levels: Sequence[str] | None = None,
) -> pd.DataFrame:
    keep = cells["persona_id"].isin(personas["persona_id"])
    keep &= cells["profile_id"].isin(profiles["profile_id"])
    return cells[keep & (levels is None or cells["level"].isin(levels))].reset_index(drop=True)
