"""The personas' descriptors as regressors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thin_evidence.design import Design


def descriptors(personas: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Personas by axes, as categories in the design's order: the first present is the reference."""
    table = personas.set_index("persona_id").sort_index()
    return pd.DataFrame(
        {
            key: pd.Categorical(table[key], list(axis.values)).remove_unused_categories()
            for key, axis in design.axes.items()
        },
        table.index,
    )


def axis_groups(people: pd.DataFrame, design: Design) -> list[list[str]]:
    """The axes to fit together: those that the list of names ties to each other, or one alone."""
    groups: list[list[str]] = []
    names = pd.DataFrame(design.names)
    for axis in people:
        tied = [group for group in groups if any(_tied(names, axis, other) for other in group)]
        groups = [group for group in groups if group not in tied] + [[*sum(tied, []), axis]]
    return groups


def dummies(people: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """A column for each (axis, descriptor) that these personas hold, but for each axis's first."""
    columns, labels = [np.empty((len(people), 0))], []
    for axis in axes:
        codes, held = pd.factorize(people[axis], sort=True)
        columns.append(codes[:, None] == np.arange(1, len(held)))
        labels += [(axis, descriptor) for descriptor in held[1:]]
    names = pd.MultiIndex.from_tuples(labels, names=["axis", "descriptor"])
    return pd.DataFrame(np.hstack(columns), people.index, names)


def _tied(names: pd.DataFrame, a: str, b: str) -> bool:
    """Two axes are tied when some pair of their descriptors has no name."""
    if a not in names or b not in names:
        return False
    return len(names[[a, b]].drop_duplicates()) < names[a].nunique() * names[b].nunique()
