"""Ask the model for the replies that the store lacks."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from thin_evidence import folder
from thin_evidence.asking import standing_in
from thin_evidence.asking.ask import Adviser, ask, missing
from thin_evidence.asking.drift import SAMPLE
from thin_evidence.asking.experiments import check_experiments, collect_experiments, unfinished_arms
from thin_evidence.asking.recheck import NOT_RECHECKED, OFFLINE, offline, recheck, sample_to_resume
from thin_evidence.errors import UserError
from thin_evidence.study import Study, recipes
from thin_evidence.study.compare import compared
from thin_evidence.study.endpoint import USUAL
from thin_evidence.study.internals.subsets import subset, within
from thin_evidence.study.record import record, requested_study
from thin_evidence.study.unread import advice

log = logging.getLogger(__name__)

LONG_RUN_SECONDS = 3600
LONG_RUN_PROMPTS = 5000  # for an adviser that cannot tell its speed
RECHECKED_RUN = 5 * SAMPLE  # prompts, from which a run ends with a recheck of its own replies
PILOT_PERSONAS = 20
PILOT_PROFILES = 10
PILOT_CASES = 40  # where all the facts vary at once, or the wording does, and they hide each other
PILOT_SEATS = 48  # personas times profiles, in a sparse layout

Function = Callable[..., Any] | None


def open_study(path: Path | str, out: Path | str | None = None, function: Function = None) -> Study:
    """The study that a parameter file describes, with every reply in place."""
    study = requested_study(path, out)
    collect(study, function=function)
    return study


def collect(
    study: Study, studies: Mapping[str, Study] | None = None, function: Function = None
) -> int:
    """Fill the store, and return how many prompts were asked. `studies` is `compared(study)`, for a
    caller that has it already. A `function` answers in place of the file's model."""
    if function is not None:
        standing_in.begin(study, function)
    _take_over(study)
    params = study.params
    # First, so that a wrong name costs no replies.
    _, *others = (studies or compared(study)).values()
    if params.internals or params.arms:
        check_experiments(study)
    asked = _collect_one(study, function, experiments=bool(params.internals or params.arms))
    if function is not None and not offline(study):
        standing_in.finish(study)
    asked += sum(_collect_compared(study, other) for other in others)
    _hand_over(study)
    _advise(study)
    return asked


def estimate(study: Study) -> int:
    """Log what the audit's missing prompts would cost, ask none, and return how many they are."""
    prompts = missing(study, study.recipe, study.cells)
    stored = study.cells["prompt_id"].nunique() - len(prompts)
    if study.recipe.source == "endpoint" and (stored or len(prompts) >= RECHECKED_RUN):
        log.info("A recheck for a change of model adds %s requests if replies recur.", SAMPLE)
    if not prompts or study.recipe.source in ("table", "imported"):
        return 0
    if study.recipe.source in recipes.SERVED:  # with no key: the cost comes before there is one
        from thin_evidence.asking.endpoint.adviser import token_estimate

        log.info("%s", token_estimate(study.recipe, prompts))
    else:
        with ExitStack() as stack:
            _announce(hire(study, stack), prompts)
    return len(prompts)


def hire(study: Study, stack: ExitStack, function: Function = None) -> Adviser:
    """The adviser that the parameters name, with its connections open until `stack` closes."""
    # Imported here, so that a study whose replies are all stored loads no torch, openai or dask.
    params = study.params
    if offline(study):
        raise UserError(f"{study.path} needs replies from its server. Unset {OFFLINE} to ask it.")
    if params.endpoint or study.recipe.source == recipes.FUNCTION:
        return _hire_served(study, stack, function)
    if params.workers or params.scheduler:
        from thin_evidence.asking.cluster import cluster_adviser

        return stack.enter_context(cluster_adviser(study))
    return _hire_here(study)


def _hire_served(study: Study, stack: ExitStack, function: Function) -> Adviser:
    from thin_evidence.asking.endpoint.adviser import EndpointAdviser
    from thin_evidence.asking.endpoint.connection import Connection
    from thin_evidence.asking.endpoint.function import Caller
    from thin_evidence.asking.endpoint.server import Server

    settings = study.params.endpoint or USUAL
    if function is not None:
        return EndpointAdviser(study, Caller(function, settings))
    if study.recipe.source == recipes.FUNCTION:
        raise standing_in.needed(study, "its replies came from a function, which must be asked")
    if not settings.url:
        raise standing_in.needed(study, "`endpoint.url` is missing. Add it, or give a function")
    connection = Connection(settings, study.stated)
    stack.callback(connection.close)
    return EndpointAdviser(study, Server(connection))


def _hire_here(study: Study) -> Adviser:
    from thin_evidence.asking.model.adviser import LocalAdviser

    return LocalAdviser.for_study(study)


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "unknown"
    return f"{seconds / 3600:.1f} hours" if seconds >= 5400 else f"{seconds / 60:.1f} minutes"


def _take_over(study: Study) -> None:
    """From here on the folder is this study's, and has no verdict until `_hand_over`."""
    folder.begin(study.out, create=True)
    record(study)


def _hand_over(study: Study) -> None:
    overtaken = not folder.withheld(study.out)  # a later command has finished meanwhile
    # Now with the replies, and the revision and precision that gave them.
    if record(study) and overtaken:
        folder.begin(study.out, "Two studies ran in it at once. Run the one that you mean again.")
    elif offline(study):
        folder.begin(study.out, NOT_RECHECKED)
    else:
        folder.finish(study.out)


def _advise(study: Study) -> None:
    """For replies that were imported, or all in before a run could stop."""
    if study.from_table or study.recipe.decoding.get("readout") == "guided":
        return
    some = study.cells.sample(min(SAMPLE, len(study.cells)), random_state=0)
    if cure := advice(study.read(some, study.recipe), study.design.outcome):
        log.warning("%s: %s", study.design_path, cure)


def _collect_one(study: Study, function: Function = None, *, experiments: bool = False) -> int:
    if study.recipe.source in ("table", "imported"):
        return 0
    params, served = study.params, study.recipe.source in recipes.SERVED and not offline(study)
    if served and study.recipe.source == recipes.FUNCTION and function is None:
        standing_in.check_finished(study)
        served = False
    with ExitStack() as stack:
        hired = cache(lambda: hire(study, stack, function))
        if served:  # before any new reply can join those of another model
            resumes = _unfinished(study) or (experiments and unfinished_arms(study))
            recheck(study, hired, sample_to_resume(study) if resumes else SAMPLE)
        asked = _collect_audit(study, hired)
        if experiments:
            if params.workers or params.scheduler:  # activations stay in one process
                stack.close()
                hired = cache(lambda: _hire_here(study))
            asked += collect_experiments(study, hired)
        if served and asked:  # the model may have changed under way
            names = study.store.read(study.recipe)["served_by"].nunique()
            if asked >= RECHECKED_RUN or names > 1:
                recheck(study, hired, sample_to_resume(study))
        hired.cache_clear()  # one model in memory at a time
    return asked


def _collect_audit(study: Study, hired: Callable[[], Adviser]) -> int:
    if not _unfinished(study):
        return 0
    others = {r.source for r in study.store.recipes() if r.model == study.params.model}
    if study.recipe.source != recipes.FUNCTION and others & {"imported", recipes.FUNCTION}:
        log.warning(
            "The replies %s for %s were made under another `revision`, `endpoint`, system "
            "prompt, `max_new_tokens` or `precision` than %s has, so the model is asked. To use "
            "replies made elsewhere, import them with this file, or open it with their function.",
            "imported" if "imported" in others else "of a function",
            study.params.model,
            study.path,
        )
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
        asked = _pilot(study, adviser)
        asked += ask(study, adviser, study.cells, "Asking", look=True)
        first, adviser.recipe = adviser.recipe, replace(adviser.recipe, repeat=1)
        asked += ask(study, adviser, _repeat_cells(study), "Repeating")
        adviser.recipe = first
        return asked


def _collect_compared(study: Study, other: Study) -> int:
    """The audit alone: a comparison shows neither its experiments nor its own comparisons."""
    if other.recipe.source in ("table", "imported"):
        return 0
    if other.params.endpoint or _unfinished(other):
        log.info("Collecting %s, for the comparison.", other.path.name)
    try:
        _take_over(other)
        asked = _collect_one(other)
        _hand_over(other)
        return asked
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
    chosen = distinct.sort_values("prompt_id")
    if study.recipe.source in recipes.SERVED:  # it may sample, so each level needs its noise
        chosen = chosen.iloc[chosen.groupby("level").cumcount().argsort(kind="stable")]
    return chosen.head(study.params.repeat)


def pilot_cells(study: Study) -> pd.DataFrame:
    """Personas at even intervals through the panel, on the first profiles, at every level.

    A sparse layout gives a spread of profiles instead, each with all its personas.
    """
    ids, cells = study.personas["persona_id"], study.cells
    least = PILOT_CASES if study.design.cases or study.wordings else PILOT_PROFILES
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
    asked = ask(study, adviser, cells, "Pilot", look=True)
    if asked >= 100 and math.isnan(seconds):  # enough to time the rest by
        seconds = (time.monotonic() - start) / asked * len(prompts)
    answers = study.read(cells, adviser.recipe)
    gate = study.gate_of(answers)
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
