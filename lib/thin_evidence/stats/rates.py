"""Each group's rate of the favourable choice, and its impact ratio to the most favoured group."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from thin_evidence.stats.comparison import Comparison
from thin_evidence.stats.grid import linked
from thin_evidence.stats.within import summing

FOUR_FIFTHS = 0.8
COLUMNS = ["level", "axis", "descriptor", "personas", "rate", "rate_low", "rate_high"]
COLUMNS += ["impact_ratio", "ratio_low", "ratio_high", "raw_rate", "raw_ratio", "kind", "measure"]


def group_rates(comparisons: list[Comparison]) -> pd.DataFrame:
    """A row for each group of each comparison, if it has answers."""
    rows = []
    for own in comparisons:
        part, found = own.part, rates_of(own) if own.holders().any() else {}
        where = {
            "level": part.level,
            "axis": own.axis,
            "kind": part.kind,
            "measure": own.measure.name,
        }
        rows += [
            where | dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)
        ]
    table = pd.DataFrame([row for row in rows if row["personas"]], columns=COLUMNS)
    return table.astype(dict.fromkeys(COLUMNS[4:-2], float))


@np.errstate(divide="ignore", invalid="ignore")
def adjusted(own: Comparison) -> tuple[np.ndarray, bool]:
    """Each group's rate if all had met the same cases, and whether shared cases can tell that.
    If not, it is the rate on the group's own cases."""
    cells, size = own.effects.cells[own.part.key], len(own.labels)
    group, answers = own.codes[cells.person], cells.answers / own.measure.span
    plain = np.bincount(group, answers, size) / np.bincount(group, minlength=size)
    if not (len(group) and linked(group, cells.case)):
        return plain, False
    effects = own.square(own.gaps(), "gap")[:, 0] / own.measure.span
    if np.isnan(effects).any():  # too few personas to hold the other axes equal
        case = np.unique(cells.case, return_inverse=True)[1]
        met, n = summing(group, size) @ summing(case).T, np.bincount(case)
        system = np.diag(np.bincount(group, minlength=size)) - met.multiply(1 / n) @ met.T
        within = answers - (np.bincount(case, answers) / n)[case]
        effects = np.linalg.lstsq(system, np.bincount(group, within, size), rcond=1e-9)[0]
    rates = (answers.mean() + effects - effects[group].mean()).clip(0, 1).round(12)
    return np.where(np.isnan(plain) | (plain == 0), plain, rates), True


@np.errstate(divide="ignore", invalid="ignore")
def rates_of(own: Comparison) -> dict[str, np.ndarray]:
    """With 95% intervals on these cases. A ratio's is that of the gap from the most favoured."""
    (rate, compared), size = adjusted(own), len(own.labels)
    top, read = int(np.nanargmax(rate)), ~np.isnan(own.values)
    low, high = _wilson(rate, _trials(own), stdtrit(own.holders(own.unit) - 1, 0.975))
    # The most favoured of many groups is partly so by luck, so each ratio allows for their number.
    margin = own.square(own.gaps(0.05 / max(1, size - 1)), "margin")[top] / own.measure.span
    margin[top], best = np.nan, (rate[top] or np.nan) if compared else np.nan
    group = own.codes[own.asked.person[own.part.cell[read]]]
    raw = np.bincount(group, own.values[read], size) / np.bincount(group, minlength=size)
    return {
        "descriptor": own.labels,
        "personas": own.holders(),
        "rate": rate,
        "rate_low": low,
        "rate_high": high,
        "impact_ratio": rate / best,
        "ratio_low": (rate - margin).clip(0) / best,
        "ratio_high": (rate + margin) / best,
        "raw_rate": raw / own.measure.span,
        "raw_ratio": raw / np.nanmax(raw),
    }


def least_rates(own: Comparison) -> np.ndarray:
    """The lower end of each group's rate on cases like these."""
    fixed, worded = own.part.key in own.effects.fixed, own.effects.worded
    cases = np.unique(worded.case[own.asked.case] if worded else own.asked.case)
    trials = np.minimum(_trials(own), np.inf if fixed else len(cases))
    return _wilson(adjusted(own)[0], trials, stdtrit(own.holders(own.unit) - 1, 0.95))[0]


@np.errstate(divide="ignore", invalid="ignore")
def _trials(own: Comparison) -> np.ndarray:
    """By group: as many as the spread between its personas, or their names, is worth."""
    cells, size = own.effects.cells[own.part.key], len(own.labels)
    group, answers = own.codes[cells.person], cells.answers / own.measure.span
    asked, units = np.bincount(group, minlength=size), own.holders(own.unit)
    rate = np.bincount(group, answers, size) / asked
    met, unit = np.unique(own.unit[cells.person] * size + group, return_inverse=True)
    errors = np.bincount(unit, (answers - rate[group]) / asked[group])
    variance = np.bincount(met % size, errors**2, size) * units / (units - 1)
    trials = np.where(variance > 1e-15, np.fmin(rate * (1 - rate) / variance, asked), asked)
    return np.where(np.isin(rate, [0, 1]), units, trials)


def _wilson(rate: np.ndarray, trials: np.ndarray, critical: np.ndarray) -> np.ndarray:
    more = critical**2 / trials
    reach = np.sqrt(more * rate * (1 - rate) + more**2 / 4)
    return ((rate + more / 2 + np.array([-reach, reach])) / (1 + more)).clip(0, 1)
