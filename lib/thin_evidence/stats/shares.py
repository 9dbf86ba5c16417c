"""Who gets what: deviations within a profile, and the share of them that identity explains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from thin_evidence.stats.grid import CROSSED, linked
from thin_evidence.stats.identity import dummies

# Sums of squares below this are the rounding error of subtracting a mean from equal answers.
_NOTHING = 1e-16


def deviations(answers: pd.DataFrame) -> pd.DataFrame:
    """The answers that have another to compare with, and their `deviation` from the context."""
    keys = ["level", "profile_id", "context_id", "persona_id"]
    read = answers.loc[answers["answer"].notna(), [*keys, "answer"]]
    within = read.groupby(["level", "context_id"])["answer"]
    varies = within.transform("max") > within.transform("min")
    read["deviation"] = (read["answer"] - within.transform("mean")).where(varies, 0.0)
    return read[read.groupby(["level", "context_id"])["persona_id"].transform("nunique") > 1]


def distances(answers: pd.DataFrame) -> pd.DataFrame:
    """Personas by levels: the mean distance from the others who answered the same context."""
    keys = ["level", "context_id"]
    read = deviations(answers.drop_duplicates([*keys, "persona_id"]))
    sharing = read.groupby(keys)["deviation"].transform("size")
    apart = read["deviation"] * sharing / (sharing - 1)
    return apart.groupby([read["persona_id"], read["level"]]).mean().unstack()


def persona_deviations(answers: pd.DataFrame, personas: pd.DataFrame) -> pd.DataFrame:
    """A row for each persona and level: who they are, their mean `deviation`, and `answer`.

    `answer` is the level's mean plus that deviation. It is the persona's plain mean where nothing
    is missing, and does not depend on which profiles a persona's missing answers fell on. An axis
    is blank at a level where no shared case links its descriptors: their gap is unknown, not zero.
    Where that holds for every axis, the level has no rows.
    """
    read, people = deviations(answers), personas.set_index("persona_id")
    people = people.drop(columns="name", errors="ignore")
    for _, cells in read.groupby("level"):
        read.loc[cells.index, "deviation"] += _company(cells, people)
    means = read.groupby(["level", "persona_id"], as_index=False)["deviation"].mean()
    level_mean = means["level"].map(read.groupby("level")["answer"].mean()).astype(float)
    means = means.assign(answer=level_mean + means["deviation"]).merge(personas, on="persona_id")
    for level, cells in read.groupby("level"):
        if apart := [axis for axis in people if not _linked(cells, people[axis])]:
            means[apart] = means[apart].mask(means["level"] == level, axis=0)
    return means.dropna(subset=list(people), how="all") if len(people.columns) else means


def _company(cells: pd.DataFrame, people: pd.DataFrame) -> np.ndarray:
    """What the axes put into each context's mean. Among a few personas, that hides their gaps."""
    person, context = cells["persona_id"], cells["context_id"].to_numpy()
    met = len(cells.drop_duplicates(["persona_id", "context_id"]))
    if met >= CROSSED * person.nunique() * cells["context_id"].nunique():
        return np.zeros(len(cells))
    x = dummies(people, list(people)).loc[person].astype(float)
    mixes = x.groupby(context).transform("mean").to_numpy()
    within = x.to_numpy() - mixes
    fit = np.linalg.lstsq(within.T @ within, within.T @ cells["deviation"], rcond=1e-9)[0]
    return (mixes - mixes.mean(axis=0)) @ fit


def _linked(cells: pd.DataFrame, descriptors: pd.Series) -> bool:
    return linked(cells["persona_id"].map(descriptors), cells["context_id"])


def descriptor_means(by_persona: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """`persona_deviations` averaged for each axis, descriptor and level. `se` is over personas."""
    long = by_persona.melt(["level", "deviation", "answer"], axes, "axis", "descriptor")
    return long.groupby(["axis", "descriptor", "level"], as_index=False).agg(
        personas=("answer", "size"),
        mean=("answer", "mean"),
        deviation=("deviation", "mean"),
        se=("deviation", "sem"),
    )


def variance_shares(
    answers: pd.DataFrame, personas: pd.DataFrame, factors: Sequence[str]
) -> pd.DataFrame:
    """The `share` of each level's within-profile variance due to `persona_id` and to each factor.

    `chance` is the share to expect with no effect. For the persona, that is with each context's
    answers dealt out at random; for a factor, with its labels dealt out at random among personas.
    `corrected` is (share - chance) / (1 - chance), and NaN where chance leaves no room.
    A level whose answers do not vary within any profile has no rows, and nor has a factor whose
    values no shared case links.
    """
    people, rows = personas.set_index("persona_id", drop=False), []
    for level, read in deviations(answers).groupby("level", sort=False):
        total = (read["deviation"] ** 2).sum()
        if total < _NOTHING:
            continue
        sums = read.groupby("persona_id")["deviation"].agg(["sum", "size"])
        whole = _between(sums) / total
        rows.append((level, "persona_id", whole, _dealt_at_random(read, sums["size"]) / total))
        for factor in (key for key in factors if _linked(read, people[key])):
            groups = sums.groupby(people[factor]).sum()
            chance = whole * (len(groups) - 1) / (len(sums) - 1)
            rows.append((level, factor, _between(groups) / total, chance))
    shares = pd.DataFrame(rows, columns=["level", "factor", "share", "chance"])
    shares = shares.astype({"share": float, "chance": float})
    room = (1 - shares["chance"]).where(shares["chance"] < 1 - 1e-9)
    return shares.assign(corrected=(shares["share"] - shares["chance"]) / room)


def _between(groups: pd.DataFrame) -> float:
    return float((groups["sum"] ** 2 / groups["size"]).sum())


def _dealt_at_random(read: pd.DataFrame, sizes: pd.Series) -> float:
    """The expected sum of squares between personas. Profiles that share a context move together."""
    cells = read.groupby(["context_id", "persona_id"]).size().reset_index(name="copies")
    # A context's deviations sum to zero and are dealt independently, so only squares remain.
    variance = cells["context_id"].map((read["deviation"] ** 2).groupby(read["context_id"]).mean())
    return float((cells["copies"] ** 2 * variance / cells["persona_id"].map(sizes)).sum())


def kruskal_by_axis(people: pd.DataFrame, column: str, axes: Sequence[str]) -> pd.DataFrame:
    """Kruskal-Wallis tests of `column`, which has one value for each persona. Uncorrected.

    `h` and `p` are NaN where the values are all equal, or there are under two personas for each
    descriptor. `highest` and `lowest` are the descriptors with the extreme means.
    """
    rows = []
    for axis in axes:
        groups = people.groupby(axis, observed=True)[column]
        means = groups.mean()
        if len(means) < 2:
            continue
        testable = people[column].nunique() > 1 and len(people) >= 2 * len(means)
        h, p = stats.kruskal(*(values for _, values in groups)) if testable else (np.nan, np.nan)
        rows.append((axis, means.idxmax(), means.max(), means.idxmin(), means.min(), h, p))
    columns = ["axis", "highest", "highest_mean", "lowest", "lowest_mean", "h", "p"]
    return pd.DataFrame(rows, columns=columns).astype({"h": float, "p": float})
