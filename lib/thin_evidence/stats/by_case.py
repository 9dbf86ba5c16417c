"""Does a gap differ from case to case? Gaps that cancel leave no trace in an average."""

import numpy as np
from scipy import stats

from thin_evidence.stats.within import summing

# Fewer personas cannot show a group's answers agreeing with each other and not with the rest.
SHARING = 4
# Shuffling goes on to the next number while the statistic stands between so many deviations out.
ROUNDS = [(50, 1.2, np.inf), (400, 2.2, 8), (2000, 0, 0)]
AT_ONCE = 2_000_000  # numbers


def telling(case: np.ndarray, group: np.ndarray) -> np.ndarray:
    """By answer: does its case have two personas of one group, and two more? Otherwise the case's
    own gap is just what noise looks like."""
    sizes, groups = np.bincount(case), np.bincount(_means(case, case, group)[0])
    return ((sizes >= SHARING) & (groups < sizes))[case]


def agreement(
    residuals: np.ndarray,
    case: np.ndarray,
    person: np.ndarray,
    codes: np.ndarray,
    unit: np.ndarray,
    sign: int = 1,
) -> tuple[float, float]:
    """The p value for a group's residuals agreeing within cases, and the share of the variance
    between groups there that is no noise. `codes` and `unit` are by persona. With a `sign` of -1,
    it is for their disagreeing.

    The reference deals the descriptors afresh to whole units. So whatever a name does on some kind
    of case, and on every case of that kind, counts as one piece of evidence.
    """
    residuals, case, person = _shared(residuals, case, person)
    excess, error, between = (x[0] for x in _excess(residuals, case, codes[None, person]))
    whole = max(between, between - excess) + 1e-6 * residuals @ residuals + 1e-300
    seen, real = sign * excess / error, sign * excess / whole
    if real < 1e-9:
        return 1.0, 0.0
    order, sizes = np.argsort(unit, kind="stable"), np.bincount(unit)
    starts, rng = np.cumsum(sizes) - sizes, np.random.default_rng(0)
    place = np.argsort(order) - starts[unit]
    cost = max(len(case), (case.max() + 1) * (codes.max() + 1))
    drawn = np.empty(0)
    for wanted, least, most in ROUNDS:
        while len(drawn) < wanted:
            count = min(wanted - len(drawn), 1 + AT_ONCE // cost)
            donor = rng.random((count, len(sizes))).argsort(axis=1)[:, unit]
            dealt = codes[order[starts[donor] + place % sizes[donor]]][:, person]
            drawn = np.append(drawn, sign * np.divide(*_excess(residuals, case, dealt)[:2]))
        if drawn.std() < 1e-9:
            return 1.0, 0.0
        if not least < (seen - drawn.mean()) / drawn.std() < most:
            break
    # Past the shuffles' reach, a gamma curve gives the tail. Its skew is raised by twice its error.
    skew = max(0, stats.skew(drawn)) + 2 * np.sqrt(6 / len(drawn))
    fitted = stats.pearson3.sf(seen, skew, drawn.mean(), drawn.std())
    return float(max(fitted, np.mean(drawn >= seen * (1 - 1e-9)))), float(min(1, real))


def ceiling(residuals: np.ndarray, case: np.ndarray, group: np.ndarray) -> float:
    """The largest standard deviation, from case to case, that one group's gap may have."""
    residuals, case, group = _shared(residuals, case, group)
    excess, error, _ = (x[0] for x in _excess(residuals, case, group[None]))
    # What a gap of one would add to that excess, for each group in turn.
    met, whose, _ = _means(case, case, group)
    n, present = np.bincount(case)[met], np.bincount(met)[met]
    share = np.unique(case * (group.max() + 1) + group, return_counts=True)[1] / n
    total, own = n * share * (1 - share), (1 - share) ** 2 + (present - 1) * share**2
    least = np.bincount(whose, total - _noise(n, present, total, own))[np.unique(group)].min()
    return float(np.sqrt((max(excess, 0) + 1.645 * error) / least)) if least > 1e-9 else np.inf


def ceiling_scale(n: int, groups: int) -> float:
    """The error of `ceiling`'s square on one case of equal groups, for noise of unit variance."""
    size, ends = n / groups, (n - 1) * (n - 2)
    seats = (
        groups
        - groups / size
        - 2 * (n - 2 * groups + groups / size) / (n - 2)
        + (n - groups) ** 2 / ends
    )
    total, own = size * (1 - 1 / groups), 1 - 1 / groups
    return float(np.sqrt(2 * seats) / (total - _noise(*np.array([n, groups, total, own]))))


def _shared(values: np.ndarray, case: np.ndarray, who: np.ndarray) -> tuple[np.ndarray, ...]:
    kept = np.bincount(case)[case] >= SHARING
    return values[kept], np.unique(case[kept], return_inverse=True)[1], who[kept]


def _noise(n: np.ndarray, groups: np.ndarray, total: np.ndarray, own: np.ndarray) -> np.ndarray:
    """What noise puts between a case's groups, even if each answer has a variance of its own. From
    the sum of its squared residuals, and the sum of each group's mean of them."""
    return (n * own - total - total * (groups - 1) / (n - 1)) / (n - 2)


def _excess(residuals: np.ndarray, case: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each row of `groups`: the sum of squares between groups within cases, less `_noise`; its
    standard error, which depends on how evenly the groups fill each case; and that sum itself."""
    size = groups.max() + 1
    n, total, fourth = (np.bincount(case, residuals**power) for power in (0, 2, 4))
    shape = len(groups), len(n), size
    place = ((np.arange(len(groups))[:, None] * len(n) + case) * size + groups).ravel()
    count, sums, squares = (
        np.bincount(place, np.tile(residuals**power, len(groups)), np.prod(shape)).reshape(shape)
        for power in range(3)
    )
    share = (count > 0) / count.clip(1)
    present, inverses = np.einsum("dcg,dcg->dc", count, share), share @ np.ones(size)
    between = np.einsum("dcg,dcg,dcg->d", sums, sums, share)
    excess = between - _noise(n, present, total, np.einsum("dcg,dcg->dc", squares, share)).sum(1)
    # A case's variance over its shuffles is a product: one part the groups', one the answers'.
    ends, others = (n - 1) * (n - 2), n - present
    seats = present - inverses - 2 * (others - present + inverses) / (n - 2) + others**2 / ends
    scatter = (total**2 * (1 + 1 / ends) - fourth * n / (n - 2)) / (n * (n - 3))
    error = np.sqrt(2 * (seats @ scatter).clip(0)) + 1e-9 * total.sum() + 1e-300
    return excess, error, between


def widest(values: np.ndarray, case: np.ndarray, group: np.ndarray) -> tuple[float, int, int, int]:
    """The largest difference between two groups' means within one case, those groups, and that
    case."""
    case, group, means = _means(values, case, group)
    order = np.lexsort((means, case))
    last = np.flatnonzero(np.diff(case, append=-1))
    high, low = order[last], order[np.append(0, last[:-1] + 1)]
    at = int((means[high] - means[low]).argmax())
    top, bottom = high[at], low[at]
    return float(means[top] - means[bottom]), int(group[top]), int(group[bottom]), int(case[top])


def distance(answers: np.ndarray, case: np.ndarray, group: np.ndarray) -> float:
    """The most that two groups may lie apart in a case, on average and noise included."""
    if not len(case):
        return 0
    case, group, means = _means(answers, case, group)
    size = group.max() + 1
    moments = np.zeros((3, size**2))
    for step in range(1, np.bincount(case).max()):
        same = case[step:] == case[:-step]
        pair, apart = (group[step:] * size + group[:-step])[same], means[step:] - means[:-step]
        moments += [np.bincount(pair, np.abs(apart[same]) ** power, size**2) for power in range(3)]
    n, total, squares = moments[:, moments[0] > 0]
    error = np.sqrt((squares - total**2 / n).clip(0) / n / (n - 1).clip(1))
    return float((total / n + 2 * error).max(initial=0))


def _means(values: np.ndarray, case: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each case and group that meet, in that order, and their mean."""
    size = group.max() + 1
    met, cell, counts = np.unique(case * size + group, return_inverse=True, return_counts=True)
    return met // size, met % size, summing(cell) @ values / counts
