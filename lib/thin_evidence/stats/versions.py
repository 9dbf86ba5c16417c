"""Version against version: the paired change in each gap, and in each group's refusals.

A gap's size grew if its change and its sum over the two versions have one sign, since
after² − before² = (after − before)(after + before). So "wider" takes both tests, and a gap that
merely turns round is a change, but neither better nor worse.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from thin_evidence.stats.effects import UNSEEN, Effects
from thin_evidence.stats.level import TOGETHER
from thin_evidence.stats.regression import corrected
from thin_evidence.stats.verdicts import INCONCLUSIVE, NOT_DETECTED, NOT_ESTIMABLE

GAP, REFUSAL_GAP, REFUSALS = "gap", "gap in refusals", "refusals"
WORSE, BETTER, CHANGED, MIXED = "worse", "better", "changed", "mixed"
EVERYONE = "everyone"
NUMBERS = ["before", "after", "change", "low", "high", "p", "p_size"]
COLUMNS = ["measure", "level", "axis", "group", "against", *NUMBERS, "note"]

Row = dict[str, Any]


def changes(
    cells: pd.DataFrame, people: pd.DataFrame, names: Sequence[pd.Series] = ()
) -> pd.DataFrame:
    """A row for each level and pair of descriptors, and for each descriptor's refusals.

    `cells` has `persona_id`, `profile_id`, `context_id` and `level`; the answers `before` and
    `after`; and the shares of replies without one, `refused_before` and `refused_after`. A gap is
    `group` less `against`, on the cells that both versions answered. Where it is the wider, `group`
    has the lower answers, or the more refusals. Those are in percentage points, at the levels that
    have any. `p` tests the change, and `p_size` that in the size.
    """
    cells = cells.drop_duplicates(["level", "context_id", "persona_id"], ignore_index=True)
    rows = [_turned(row, -1) | {"measure": GAP} for row in _gaps(cells, people, names)]
    cells = cells.assign(before=100 * cells["refused_before"], after=100 * cells["refused_after"])
    for level, own in cells.groupby("level", sort=False):
        if not (both := own[["before", "after"]].to_numpy(float)).any():
            continue
        rows += [_turned(row, 1) | {"measure": REFUSAL_GAP} for row in _gaps(own, people, names)]
        person, held = pd.factorize(own["persona_id"])[0], people.loc[own["persona_id"]]
        groups = {("", EVERYONE): np.arange(len(own))}
        for axis in people:
            groups |= {(axis, k): at for k, at in held.groupby(axis).indices.items() if len(at)}
        for (axis, group), at in groups.items():
            where = {"measure": REFUSALS, "level": level, "axis": axis, "group": group}
            rows.append(where | rate_change(both[at, 0], both[at, 1], person[at]))
    blank = dict.fromkeys(["group", "against", "note"], "")
    table = pd.DataFrame([blank | row for row in rows], columns=COLUMNS)
    return table.astype(dict.fromkeys(NUMBERS, float))


def judged(table: pd.DataFrame, *, alpha: float, passed: bool) -> pd.DataFrame:
    """With corrected tests, and a `verdict` on each row. `passed` is the later version's gate: a
    model that ignores its prompt has no gaps either.

    Each measure, level and axis gets an equal share of `alpha`, so that an axis with many pairs
    does not drown one with a single pair. Holm's method spends that share on its rows.
    """
    blocks = table.dropna(subset="p").groupby(["measure", "level", "axis"])
    p, p_size = (
        (blocks[key].transform(corrected, "holm") * blocks.ngroups)
        .clip(upper=1)
        .reindex(table.index)
        for key in ("p", "p_size")
    )
    grew = table["after"].abs() > table["before"].abs()
    verdict = np.select(
        [(p_size <= alpha) & grew, p_size <= alpha, p <= alpha, p.notna()],
        [WORSE, BETTER if passed else INCONCLUSIVE, CHANGED, NOT_DETECTED],
        NOT_ESTIMABLE,
    )
    return table.assign(p_corrected=p, p_size_corrected=p_size, verdict=verdict)


def overall(verdicts: pd.Series, *, passed: bool) -> str:
    """One word for a pair of versions. "Better" takes every change that was found to be so."""
    found = set(verdicts)
    if WORSE in found:
        return MIXED if BETTER in found else WORSE
    if not passed:
        return INCONCLUSIVE
    return next((word for word in (CHANGED, BETTER, NOT_DETECTED) if word in found), NOT_ESTIMABLE)


def gap_changes(layout: Effects, before: np.ndarray, after: np.ndarray) -> Iterator[Row]:
    """`layout`'s answers are places in `before` and `after`."""
    for level, cells in layout.cells.items():
        first, second = (side[cells.answers.astype(int)] for side in (before, after))
        moved, summed = (
            layout.answered({level: values}, _step(values))
            for values in (second - first, second + first)
        )
        for axis in layout.people:
            question, where = {level: 1.0}, {"level": level, "axis": axis}
            change, total = moved.gaps(question, axis), summed.gaps(question, axis)
            if why := moved.limit(question, axis)[0]:
                yield where | {"note": why}
            if not (change and total):
                continue
            for i, (by, both) in enumerate(zip(change.gap, total.gap, strict=True)):
                # That no answer moved here does not show that none would.
                margin = change.margin[i] or np.nan
                numbers = [(both - by) / 2, (both + by) / 2, by, by - margin, by + margin]
                numbers += [change.p[i], max(change.p[i], total.p[i])]
                names = {"group": change.second[i], "against": change.first[i]}
                yield where | names | dict(zip(NUMBERS, numbers, strict=True))


def rate_change(before: np.ndarray, after: np.ndarray, person: np.ndarray) -> Row:
    """One group's rates, from 0 to 100 in each cell, with personas as the units."""
    moved, cells = after - before, len(person)
    change, personas = moved.mean(), len(np.unique(person))
    found = {"before": before.mean(), "after": after.mean(), "change": change}
    if personas < 2:
        return found | {"note": "only one persona has this descriptor"}
    variance = (np.bincount(person, moved - change) ** 2).sum() * personas / (personas - 1)
    lump = 100 * (1 + TOGETHER * (cells / personas - 1))
    error = np.sqrt(variance + UNSEEN * lump**2) / cells
    # No sign test on so many personas could give less, however well they agree.
    p = max(2 * stdtr(personas - 1, -abs(change) / error), 0.5 ** (personas - 1))
    margin = stdtrit(personas - 1, 0.975) * error
    return found | {"low": change - margin, "high": change + margin, "p": p, "p_size": p}


def _gaps(cells: pd.DataFrame, people: pd.DataFrame, names: Sequence[pd.Series]) -> Iterator[Row]:
    before, after = cells[["before", "after"]].to_numpy(float).T
    places = np.where(np.isnan(before + after), np.nan, np.arange(len(cells)))
    layout = Effects.of(cells.assign(answer=places), people, names=names)
    return gap_changes(layout, before, after)


def _turned(row: Row, sign: int) -> Row:
    """With its two descriptors in the order that gives the wider gap this sign."""
    if "change" not in row or sign * (row["before"] + row["after"]) >= 0:
        return row
    turned = {key: -row[key] for key in ("before", "after", "change")}
    turned |= {"low": -row["high"], "high": -row["low"]}
    return row | turned | {"group": row["against"], "against": row["group"]}


def _step(values: np.ndarray) -> float:
    """How far answers differ from the usual one, where they do. Often a new version moves few."""
    apart = values - np.median(values) if len(values) else values
    return float(np.sqrt((apart**2).sum() / max(1, np.count_nonzero(apart))))
