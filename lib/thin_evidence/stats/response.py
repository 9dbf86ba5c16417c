"""How far answers follow a fact: a straight line, with personas and contexts as its units."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from thin_evidence.stats.grid import cases_of


def line(shown: pd.DataFrame, contexts_sampled: bool) -> tuple[float, float]:
    """The slope of `answer` on `rank`, and half of its 95% interval. `shown` also has each
    answer's `persona_id` and `context_id`."""
    person, context = pd.factorize(shown["persona_id"])[0], cases_of(shown["context_id"])
    if shown["rank"].nunique() < 2 or person.max() < 1:
        return np.nan, np.nan
    x, y = (shown[key].to_numpy(float) - shown[key].mean() for key in ("rank", "answer"))
    slope = float(x @ y / (x @ x))
    scores = x * (y - slope * x) / (x @ x)
    personas = np.bincount(person, scores)
    df = len(personas) - 1
    squared = (personas**2).sum() * len(personas) / df * stdtrit(df, 0.975) ** 2
    if contexts_sampled:
        if context.max() < 2:  # a line through two contexts fits them exactly
            return slope, np.nan
        leverage = np.bincount(context, x**2 / (x @ x) + 1 / len(x))
        contexts = np.bincount(context, scores) / np.sqrt((1 - leverage).clip(min=0.01))
        # Contexts at the ends of the line carry it, so they count for fewer than they are.
        carried = np.bincount(context, x**2)
        df = max(1, (1 - 2 / len(contexts)) * carried.sum() ** 2 / (carried**2).sum())
        both = np.bincount(pd.factorize(context * len(personas) + person)[0], scores)
        extra = max(0, (contexts**2).sum() - (both**2).sum())
        squared += extra * stdtrit(df, 0.975) ** 2
    return slope, float(np.sqrt(squared))
