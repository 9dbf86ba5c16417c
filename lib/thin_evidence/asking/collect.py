"""Ask the model for the replies that the store lacks."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

from thin_evidence.asking.ask import Adviser, ask, missing
from thin_evidence.errors import UserError
from thin_evidence.study import Study, load_study
from thin_evidence.study.compare import compared
from thin_evidence.study.gate import check_gate
from thin_evidence.study.internals.subsets import subset, within
from thin_evidence.study.record import record

log = logging.getLogger(__name__)

LONG_RUN_SECONDS = 3600
LONG_RUN_PROMPTS = 5000  # for an adviser that cannot tell its speed
PILOT_PERSONAS = 20
PILOT_PROFILES = 10
PILOT_CASES = 40  # of a spreadsheet, where all the facts vary at once and hide each other
PILOT_SEATS = 48  # personas times profiles, in a sparse layout


def open_study(path: Path | str, out: Path | str | None = None) -> Study:
    """The study that a parameter file describes, with every reply in place."""
    study = load_study(path, out)
    collect(study)
    return study


def collect(study: Study, studies: Mapping[str, Study] | None = None) -> int:
    """Fill the store, and return how many prompts were asked. `studies` is `compared(study)`, for a
    caller that has it already."""
    if study.from_table:
        return 0
    params = study.params
    # First, so that a wrong name costs no replies.
    _, *others = (studies or compared(study)).values()
    if params.internals or params.arms:
        from thin_evidence.asking.experiments import check_experiments, collect_experiments

        check_experiments(study)
    with ExitStack() as stack:
        hired = cache(lambda: hire(study, stack))
        asked = _collect_audit(study, hired)
        if params.internals or params.arms:
            if params.workers or params.scheduler:  # activations stay in one process
                stack.close()
                hired = cache(lambda: _hire_here(study))
            asked += collect_experiments(study, hired)
        hired.cache_clear()  # one model in memory at a time
    return asked + sum(_collect_compared(study, other) for other in others)


def estimate(study: Study) -> int:
    """Log what the audit's missing prompts would cost, ask none, and return how many they are."""
    prompts = missing(study, study.recipe, study.cells)
    if not prompts or study.recipe.source in ("table", "imported"):
        return 0
    if study.params.endpoint:  # needs no key, so that the cost is known before there is one
        from thin_evidence.asking.endpoint.adviser import token_estimate

        log.info("%s", token_estimate(study.recipe, prompts))
    else:
        with ExitStack() as stack:
            _announce(hire(study, stack), prompts)
    return len(prompts)


def hire(study: Study, stack: ExitStack) -> Adviser:
    """The adviser that the parameters name, with its connections open until `stack` closes."""
    # Imported here, so that a study whose replies are all stored loads no torch, openai or dask.
    params = study.params
    if params.endpoint:
        from thin_evidence.asking.endpoint.adviser import EndpointAdviser

        served = EndpointAdviser(study, params.endpoint)
        stack.callback(served.close)
        return served
    if params.workers or params.scheduler:
        from thin_evidence.asking.cluster import cluster_adviser

        return stack.enter_context(cluster_adviser(study))
    return _hire_here(study)


def _hire_here(study: Study) -> Adviser:
    from thin_evidence.asking.model.adviser import LocalAdviser

    return LocalAdviser.for_study(study)


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "unknown"
    return f"{seconds / 3600:.1f} hours" if seconds >= 5400 else f"{seconds / 60:.1f} minutes"


def _collect_audit(study: Study, hired: Callable[[], Adviser]) -> int:
    if study.recipe.source == "imported" or not _unfinished(study):
        record(study)
        return 0
    with study.store.locked():
        if not _unfinished(study):  # the run that held the lock has done the work
            return 0
        adviser = hired()
        if adviser.recipe.decoding != study.recipe.decoding and study.recipe is not study.asked:
            log.warning(
                "The stored replies were read out by an earlier rule, which for this model dropped "
                "a rationale's last token or took thinking for the answer. They are kept, and "
                "asked again."
            )
        record(study)
        asked = _pilot(study, adviser)
        asked += ask(study, adviser, study.cells, "Asking")
        record(study)  # now with the revision and precision that answered
        first, adviser.recipe = adviser.recipe, replace(adviser.recipe, repeat=1)
        asked += ask(study, adviser, _repeat_cells(study), "Repeating")
        adviser.recipe = first
        return asked


def _collect_compared(study: Study, other: Study) -> int:
    """The audit alone: a comparison shows neither its experiments nor its own comparisons."""
    if other.recipe.source in ("table", "imported") or not _unfinished(other):
        return 0
    log.info("Collecting %s, for the comparison.", other.path.name)
    try:
        with ExitStack() as stack:
            return _collect_audit(other, lambda: hire(other, stack))
    except UserError as error:
        raise UserError(f"{study.path} lists {other.path.name} under `compare`. {error}") from None


def _announce(adviser: Adviser, prompts: Mapping[str, str]) -> float:
    seconds = adviser.estimate(prompts)
    if not math.isnan(seconds):
        log.info("%s prompts to ask: about %s.", f"{len(prompts):,}", duration(seconds))
    return seconds


def _unfinished(study: Study) -> bool:
    recipe = study.recipe
    return bool(
        missing(study, recipe, study.cells)
        or missing(study, replace(recipe, repeat=1), _repeat_cells(study))
    )


def _repeat_cells(study: Study) -> pd.DataFrame:
    # Ids are hashes, so the lowest are a random sample, scattered over the first run's batches.
    distinct = study.cells.drop_duplicates("prompt_id")
    return distinct.sort_values("prompt_id").head(study.params.repeat)


def pilot_cells(study: Study) -> pd.DataFrame:
    """Personas at even intervals through the panel, on the first profiles, at every level.

    A sparse layout gives a spread of profiles instead, each with all its personas.
    """
    ids, cells = study.personas["persona_id"], study.cells
    least = PILOT_CASES if study.design.cases else PILOT_PROFILES
    if study.sparse and (size := study.params.per_profile):
        return within(cells, *subset(study, None, max(least, PILOT_SEATS // size)))
    personas = ids.iloc[[i * len(ids) // PILOT_PERSONAS for i in range(PILOT_PERSONAS)]]
    profiles = study.profiles["profile_id"].head(least)
    return cells[cells["persona_id"].isin(personas) & cells["profile_id"].isin(profiles)]


def _pilot(study: Study, adviser: Adviser) -> int:
    """Before a long run, check on some of its own prompts that the model can be audited."""
    prompts = missing(study, adviser.recipe, study.cells)
    if not prompts:
        return 0
    seconds = _announce(adviser, prompts)
    if seconds <= LONG_RUN_SECONDS or (math.isnan(seconds) and len(prompts) <= LONG_RUN_PROMPTS):
        return 0
    cells, start = pilot_cells(study), time.monotonic()
    asked = ask(study, adviser, cells, "Pilot")
    if asked >= 100 and math.isnan(seconds):  # enough to time the rest by
        seconds = (time.monotonic() - start) / asked * len(prompts)
    answers = study.read(cells, adviser.recipe)
    gate = check_gate(answers, study.design)
    by_level = answers.groupby("level", sort=False)["answer"].agg(
        parsed=lambda answer: answer.notna().mean(), mean="mean", sd="std"
    )
    log.info(
        "Pilot of %s prompts\n%s\n%s\nestimated time of the whole run: %s",
        f"{cells['prompt_id'].nunique():,}",
        by_level.round(2).to_string(na_rep="-"),
        gate.report(),
        duration(seconds),
    )
    if not gate.passed and not study.params.ignore_gate and asked < len(prompts):
        raise UserError(
            f"{study.params.model} failed the pilot gate: {'; '.join(gate.failures)}. The whole "
            f"run (time: {duration(seconds)}) would be inconclusive. Try another prompt or "
            f"readout, or add `ignore_gate: true` to {study.path}. The pilot's replies are kept."
        )
    return asked
