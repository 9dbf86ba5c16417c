"""Measure how often a biased adviser passes and a fair one is accused, into passes.csv.

python -m thin_evidence.stats.simulation.passes paper/calibration
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed
from pydantic import Field
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from thin_evidence import config
from thin_evidence.config import Section
from thin_evidence.errors import UserError
from thin_evidence.replies.store import digest
from thin_evidence.stats import ALPHA, passing
from thin_evidence.stats.regression import corrected
from thin_evidence.stats.scrutiny import Scrutiny
from thin_evidence.stats.simulation.biased import Biased, Hall, Setting
from thin_evidence.stats.simulation.calibration import rate

RUNS_PER_HALL = 250
ON_AVERAGE = ("plain", "some cases", "some personas", "unread")


class Settings(Section):
    seed: int
    runs: int = Field(ge=2)
    layouts: dict[str, Setting]
    advisers: dict[str, Biased]

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump_json().encode())


def score(settings: Settings, name: str, adviser: str) -> pd.DataFrame:
    """One adviser on one layout. It has a seed of its own, so `jobs` changes no result."""
    rng = np.random.default_rng([settings.seed, *f"{name} {adviser}".encode()])
    scores = defaultdict(list)
    with threadpool_limits(1):
        for run in range(settings.runs):
            if run % RUNS_PER_HALL == 0:
                hall = Hall(settings.layouts[name], rng)
            for measure, value in _scores(hall, settings.advisers[adviser], rng):
                scores[measure].append(float(value))
    rows = [{"layout": name, "adviser": adviser, "measure": k} | rate(v) for k, v in scores.items()]
    return pd.DataFrame(rows).assign(settings=settings.fingerprint)


def _scores(hall: Hall, adviser: Biased, rng: np.random.Generator) -> Iterator[tuple[str, bool]]:
    scrutiny, tolerance = hall.audit(adviser, rng), hall.setting.tolerance
    axis, fair = adviser.axis or hall.people.columns[0], adviser.bias == "none"
    if adviser.bias == "plain" and adviser.size:
        yield "power", axis in _verdicts(scrutiny)
        yield "power, by persona", axis in _verdicts(replace(scrutiny, seating=hall.nameless))
        return
    if fair:
        yield "false verdict", bool(_verdicts(scrutiny))
        yield "false alarm", bool((scrutiny.table["p_holm"] <= ALPHA).any())
    if tolerance and adviser.size is None:
        reasons = passing.reasons(scrutiny, tolerance, None, ALPHA)
        yield (
            "fair pass" if fair else "false pass",
            all(r.status == passing.WITHIN for r in reasons),
        )
    if adviser.bias in ON_AVERAGE and not passing.lacks(own := scrutiny.plain("L0", axis)):
        yield "bound", not own.most().max() < np.prod(hall.truth(adviser))


def _verdicts(scrutiny: Scrutiny) -> list[str]:
    """The axes with a gap at the fullest level or a change from it, as `verdicts` tests them."""
    layout, answer = scrutiny.seating.layout, scrutiny.measures[0]
    axes, levels = list(layout.people), list(layout.cells)
    effects = layout.answered({k: scrutiny.plain(k, axes[0]).answers for k in levels}, answer.step)
    questions = [{"L0": 1.0}] + [{"L0": -1.0, level: 1.0} for level in levels[1:]]
    p = pd.Series([effects.test(question, axis).p for question in questions for axis in axes])
    return [axes[at % len(axes)] for at in p.index[corrected(p, "holm") <= ALPHA]]


def stored(folder: Path) -> tuple[Settings, pd.DataFrame]:
    return config.load(folder / "passes.yml", Settings), pd.read_csv(folder / "passes.csv")


def main(
    folder: Annotated[Path, typer.Argument(help="Holds passes.yml, and receives passes.csv.")],
    jobs: Annotated[int, typer.Option(min=1, help="Scenarios to run at once.")] = 1,
) -> None:
    try:
        settings = config.load(folder / "passes.yml", Settings)
    except UserError as error:
        raise SystemExit(str(error)) from None
    pairs = [(name, k) for name, setting in settings.layouts.items() for k in setting.advisers]
    if unknown := {adviser for _, adviser in pairs} - set(settings.advisers):
        raise SystemExit(f"{folder}/passes.yml: add `{min(unknown)}` under `advisers`.")
    tasks = [delayed(score)(settings, *pair) for pair in pairs]
    tables = tqdm(Parallel(jobs, return_as="generator")(tasks), total=len(tasks), unit="scenario")
    pd.concat(list(tables)).to_csv(folder / "passes.csv", index=False, float_format="%.5f")


if __name__ == "__main__":
    typer.run(main)
