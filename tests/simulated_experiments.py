"""Coverage and bias of the experiments' estimators, on SIMULATED answers with a known truth.

python tests/simulated_experiments.py [RUNS]     # the table in docs/methods.md
"""

import sys

import numpy as np
import pandas as pd

from thin_evidence.stats.means import mean, slopes
from thin_evidence.stats.persistence import Persistence

# Personas, profiles, personas to a profile, and the contexts that the profiles make.
LAYOUTS = {
    "sparse, all facts": (300, 100, 4, 100),
    "sparse, no facts": (300, 100, 4, 1),
    "small sparse": (46, 24, 4, 24),
    "crossed": (46, 7, 46, 7),
}


def cells(layout, rng):
    personas, profiles, size, contexts = LAYOUTS[layout]
    seats = np.resize(rng.permutation(personas), profiles * size)
    profile = np.repeat(np.arange(profiles), size)
    table = {"persona_id": seats, "profile_id": profile, "context_id": profile % contexts}
    return pd.DataFrame(table).assign(level="L")


def effect(table, rng, *keys):
    """A standard normal for each combination of `keys`."""
    groups = table.groupby(list(keys)).ngroup().to_numpy()
    return rng.normal(size=groups.max() + 1)[groups]


def persistent(layout, rng, prior, jitter, step=0, as_share=False):
    """The estimate and its truth. Half the prior's variance follows a persona to every context."""
    table, cell = cells(layout, rng), ("persona_id", "context_id")
    view = prior * (effect(table, rng, "persona_id") + effect(table, rng, *cell)) / np.sqrt(2)
    view += 20 * effect(table, rng, "context_id")
    a, b = (view + jitter * effect(table, rng, *cell) for _ in "ab")
    a, b = (np.round(x / step) * step if step else x for x in (a, b))
    levels = pd.DataFrame({"catalogue": [1 if LAYOUTS[layout][3] == 1 else np.nan]}, ["L"])
    found = Persistence(table.assign(answer=a), table.assign(answer=b), levels)
    if as_share:
        return found.share("L"), prior**2 / (prior**2 + jitter**2)
    return found.persistent({"L": 1}), 2 / np.sqrt(np.pi) * prior**2 / np.hypot(prior, jitter)


def mediated(layout, rng, carried, stays):
    table = cells(layout, rng).drop_duplicates(["persona_id", "context_id"])
    table = table.sample(frac=1, random_state=rng)
    own = 10 * (effect(table, rng, "persona_id") + rng.normal(size=len(table)))
    table["own"] = own + 20 * effect(table, rng, "context_id")
    ring = table.groupby("context_id")["own"]
    table["donor"] = ring.shift(-1).fillna(ring.transform("first"))
    noise = 6 * (effect(table, rng, "persona_id") + rng.normal(size=len(table)))
    table["swapped"] = carried * table["donor"] + stays * table["own"] + noise
    return slopes(table, "swapped", ["donor", "own"])["donor"], carried


def instrumented(layout, rng, carried):
    """Attributes make a third of the variance. The rest is a whim that the rationale carries."""
    table = cells(layout, rng).drop_duplicates(["persona_id", "context_id"])
    table = table.sample(frac=1, random_state=rng)
    table["of_own"], table["whim"] = (
        effect(table, rng, "persona_id"),
        1.4 * rng.normal(size=len(table)),
    )
    ring = table.groupby("context_id")[["of_own", "whim"]]
    donor = ring.shift(-1).fillna(ring.transform("first"))
    table = table.assign(
        own=table["of_own"] + table["whim"], donor=donor.sum(axis=1), of_donor=donor["of_own"]
    )
    view = carried * table["of_donor"] + (1 - carried) * table["of_own"]
    table["swapped"] = view + donor["whim"] + rng.normal(size=len(table)) / 2
    return slopes(table, "swapped", ["donor", "own"], through=["of_donor", "of_own"])[
        "donor"
    ], carried


def paired(layout, rng, gap):
    """48 pairs, whose gap varies from persona to persona and from context to context."""
    table = cells(layout, rng).drop_duplicates(["persona_id", "context_id"])
    table = table.sample(48, random_state=rng)
    varies = 4 * effect(table, rng, "context_id") * (LAYOUTS[layout][3] > 1)
    rest = 4 * effect(table, rng, "persona_id") + 12 * rng.normal(size=len(table))
    return mean(table.assign(difference=gap + varies + rest), "difference"), gap


TRIALS = {
    "persistent swing, all jitter": lambda *given: persistent(*given, 0, 12),
    "persistent swing, half prior": lambda *given: persistent(*given, 9, 9),
    "the same, answers in tens": lambda *given: persistent(*given, 9, 9, step=10),
    "share that persists": lambda *given: persistent(*given, 9, 12, as_share=True),
    "rationale's share, none": lambda *given: mediated(*given, 0, 0.8),
    "rationale's share, 0.7": lambda *given: mediated(*given, 0.7, 0.1),
    "share by identity, 0.5": lambda *given: instrumented(*given, 0.5),
    "gap of 48 pairs": lambda *given: paired(*given, 5),
}


def calibrate(trial, layout, runs):
    rng = np.random.default_rng(0)
    found = [TRIALS[trial](layout, rng) for _ in range(runs)]
    return {
        "truth": found[0][1],
        "mean": np.mean([e.value for e, _ in found]),
        "half_width": np.mean([(e.high - e.low) / 2 for e, _ in found]),
        "coverage": np.mean([e.low <= truth <= e.high for e, truth in found]),
    }


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 400
    rows = {
        (trial, layout): calibrate(trial, layout, runs) for trial in TRIALS for layout in LAYOUTS
    }
    print(pd.DataFrame(rows).T.round(3).to_string())
