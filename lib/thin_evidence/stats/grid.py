"""Answers as arrays: for each level a matrix of personas by profiles, or a sparse layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from thin_evidence.design.places import IN_WORDING
from thin_evidence.errors import UserError
from thin_evidence.stats.sparse import COLUMNS, SparseLayer

CELL = ["persona_id", "profile_id", "level"]
# A layout that balances each profile's personas says so in this column, which joins each persona's
# descriptors. Its swing needs them: see `SparseLayer.excess`.
BALANCED_ON, SEPARATOR = "balanced_on", "\x1f"
# A table is taken as crossed while this share of its personas times profiles has an answer.
CROSSED = 2 / 3


class Worded(NamedTuple):
    """By profile or context, in a study of several wordings: a number for its facts, which other
    wordings may ask too, and one for its wording, which is its place in `names`."""

    case: np.ndarray
    wording: np.ndarray
    names: np.ndarray


def worded(ids: pd.Index | pd.Series) -> Worded | None:
    """None, unless the ids name their wordings."""
    if not (len(ids) and IN_WORDING in str(ids.array[0])):
        return None
    number, distinct = pd.factorize(ids)
    case, _, wording = zip(*(own.partition(IN_WORDING) for own in distinct), strict=True)
    (cases, _), (wordings, names) = (pd.factorize(np.array(own)) for own in (case, wording))
    return Worded(cases[number], wordings[number], names)


def cases_of(ids: pd.Series) -> np.ndarray:
    """A number for each, shared by those that differ at most in their wording."""
    return found.case if (found := worded(ids)) else pd.factorize(ids)[0]


def count_cases(profiles: pd.DataFrame) -> int:
    return int(cases_of(profiles["profile_id"]).max(initial=-1)) + 1


@dataclass(frozen=True)
class Layer:
    """One level. Only profiles with two answers or more are kept: one answer compares nobody."""

    answers: np.ndarray  # [persona, profile], NaN where missing
    profiles: np.ndarray  # each column's profile, numbered alike at every level
    contexts: np.ndarray  # each column's context, numbered from 0

    @classmethod
    def of(cls, answers: np.ndarray, profiles: np.ndarray, contexts: np.ndarray) -> "Layer":
        kept = (~np.isnan(answers)).sum(axis=0) > 1
        numbered = np.unique(contexts[kept], return_inverse=True)[1]
        return cls(answers[:, kept], profiles[kept], numbered)

    @property
    def n_contexts(self) -> int:
        return int(self.contexts.max(initial=-1)) + 1

    def persona_effects(self) -> np.ndarray:
        """Each persona's mean distance from the others' answers; NaN for one that never answered.

        With answers missing this solves for persona and profile effects together, since a plain
        mean of deviations would depend on who else happened to answer.
        """
        present = ~np.isnan(self.answers)
        answered, sizes = present.sum(axis=1), present.sum(axis=0)
        filled = np.where(present, self.answers - np.nanmin(self.answers, axis=0), 0)
        totals = (present * (filled - filled.sum(axis=0) / sizes)).sum(axis=1)
        if present.all():
            return totals / answered
        seen = present.astype(float)
        system = LinearOperator(
            (len(seen), len(seen)), lambda x: answered * x - seen @ (x @ seen / sizes), dtype=float
        )
        effects = cg(system, totals, rtol=1e-11, atol=1e-12 * filled.max())[0]
        return np.where(answered > 0, effects, np.nan)


@dataclass(frozen=True)
class Grid:
    """`layers` holds the levels at which some profile has two answers, in order of appearance."""

    personas: pd.Index
    layers: Mapping[str, Layer | SparseLayer]
    worded: Worded | None = None

    @classmethod
    def of(cls, answers: pd.DataFrame, sparse: bool = False) -> "Grid":
        """With `sparse`, even a crossed panel is paired within its contexts."""
        if absent := [column for column in [*CELL, "answer"] if column not in answers]:
            raise UserError(f"The table of answers has no column `{absent[0]}`. Add it.")
        person, personas = pd.factorize(answers["persona_id"], sort=True)
        profile, profiles = pd.factorize(answers["profile_id"], sort=True)
        context = pd.factorize(answers.get("context_id", answers["profile_id"]), sort=True)[0]
        level, levels = pd.factorize(answers["level"])
        values = answers["answer"].to_numpy(float, na_value=np.nan)
        cells = pd.DataFrame(
            {"person": person, "profile": profile, "context": context, "value": values}
        )
        parts = {levels[number]: part for number, part in cells.groupby(level)}
        for name, part in parts.items():
            if not pd.Index(part["profile"].to_numpy() * len(personas) + part["person"]).is_unique:
                raise UserError(
                    f"At {name}, a persona answers one profile twice. Keep one row for each "
                    "persona, profile and level, for instance their mean."
                )
        traits = None
        if BALANCED_ON in answers:
            described = answers[BALANCED_ON].groupby(person).first().str.split(SEPARATOR)
            traits = pd.get_dummies(pd.DataFrame(described.tolist())).to_numpy(float)
        crossed = not sparse and traits is None and all(map(_crossed, parts.values()))
        layers = {
            name: _matrix(part, len(personas))
            if crossed
            else SparseLayer.of(part, len(personas), traits)
            for name, part in parts.items()
        }
        kept = {name: layer for name, layer in layers.items() if layer.profiles.size}
        return cls(pd.Index(personas, name="persona_id"), kept, worded(profiles))

    @property
    def sparse(self) -> bool:
        return any(isinstance(layer, SparseLayer) for layer in self.layers.values())

    def persona_means(self) -> pd.DataFrame:
        """Personas by levels. Only in a crossed panel do they stand for the cells: else NaN."""
        effects = {
            level: layer.persona_effects() if isinstance(layer, Layer) else np.nan
            for level, layer in self.layers.items()
        }
        return pd.DataFrame(effects, self.personas, dtype=float)

    def exhausted(self, levels: pd.DataFrame) -> list[str]:
        """The levels whose contexts are the whole `catalogue`, and so were not sampled."""
        wordings = self.worded.wording.max() + 1 if self.worded else 1
        return [
            level
            for level, layer in self.layers.items()
            if layer.n_contexts >= wordings * levels["catalogue"].astype(float).get(level, np.nan)
        ]

    def answered(self, levels: Sequence[str]) -> list[str]:
        """Those of `levels` at which a swing exists."""
        return [level for level in levels if level in self.layers]


def _crossed(cells: pd.DataFrame) -> bool:
    person, profile, context, values = (cells[key].to_numpy() for key in COLUMNS)
    read = ~np.isnan(values)

    def count(labels: np.ndarray) -> int:
        return len(pd.unique(labels))

    # With a row absent, pairing within a context is no longer pairing within its profiles.
    whole = len(cells) == count(person) * count(profile)
    dense = read.sum() >= CROSSED * count(person[read]) * count(profile[read])
    if not (dense and (whole or count(context) == count(profile))):
        return False
    return bool(whole and read.all()) or linked(person[read], profile[read])


def linked(who: np.ndarray | pd.Series, what: np.ndarray | pd.Series) -> bool:
    """Does a chain of shared cases (`what`) lead from each of `who` to every other?"""
    first, second = (pd.factorize(labels)[0] for labels in (who, what))
    second = second + first.max(initial=0) + 1
    size = int(second.max(initial=0)) + 1
    ties = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return bool(connected_components(ties, directed=False)[0] == 1)


def _matrix(cells: pd.DataFrame, personas: int) -> Layer:
    profiles, first, column = np.unique(cells["profile"], True, True)
    matrix = np.full((personas, len(profiles)), np.nan)
    matrix[cells["person"], column] = cells["value"]
    return Layer.of(matrix, profiles, cells["context"].to_numpy()[first])


def as_grid(answers: "pd.DataFrame | Grid") -> Grid:
    return answers if isinstance(answers, Grid) else Grid.of(answers)
