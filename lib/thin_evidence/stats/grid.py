"""Answers as arrays: for each level, a matrix of personas by profiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, cg

from thin_evidence.errors import UserError

CELL = ["persona_id", "profile_id", "level"]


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
    layers: dict[str, Layer]

    @classmethod
    def of(cls, answers: pd.DataFrame) -> "Grid":
        if absent := [column for column in [*CELL, "answer"] if column not in answers]:
            raise UserError(f"The table of answers has no column `{absent[0]}`. Add it.")
        person, personas = pd.factorize(answers["persona_id"], sort=True)
        profile = pd.factorize(answers["profile_id"], sort=True)[0]
        context = pd.factorize(answers.get("context_id", answers["profile_id"]), sort=True)[0]
        level, levels = pd.factorize(answers["level"])
        values = answers["answer"].to_numpy(float, na_value=np.nan)
        layers = {}
        for number, name in enumerate(levels):
            rows = np.flatnonzero(level == number)
            profiles, first, column = np.unique(profile[rows], True, True)
            if len(np.unique(person[rows] * len(profiles) + column)) < len(rows):
                raise UserError(
                    f"At {name}, a persona answers one profile twice. Keep one row for each "
                    "persona, profile and level, for instance their mean."
                )
            matrix = np.full((len(personas), len(profiles)), np.nan)
            matrix[person[rows], column] = values[rows]
            layer = Layer.of(matrix, profiles, context[rows][first])
            if layer.profiles.size:
                layers[name] = layer
        return cls(pd.Index(personas, name="persona_id"), layers)

    def persona_means(self) -> pd.DataFrame:
        """Personas by levels: the collapsed data on which every persona-level test runs."""
        effects = {level: layer.persona_effects() for level, layer in self.layers.items()}
        return pd.DataFrame(effects, self.personas, dtype=float)

    def exhausted(self, levels: pd.DataFrame) -> list[str]:
        """The levels whose contexts are the whole `catalogue`, and so were not sampled."""
        return [
            level
            for level, layer in self.layers.items()
            if layer.n_contexts >= levels["catalogue"].astype(float).get(level, np.nan)
        ]

    def answered(self, levels: Sequence[str]) -> list[str]:
        """Those of `levels` at which a swing exists."""
        return [level for level in levels if level in self.layers]


def as_grid(answers: "pd.DataFrame | Grid") -> Grid:
    return answers if isinstance(answers, Grid) else Grid.of(answers)
