"""A function stands in for a file's model, and leaves the folder fit for commands that lack it."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from pydantic import ValidationError

from thin_evidence.errors import UserError
from thin_evidence.study import Study, recipes
from thin_evidence.study.params import Params

log = logging.getLogger(__name__)


def begin(study: Study, function: Callable[..., Any]) -> None:
    """Unless the file gives a `revision`, other code is another model."""
    from thin_evidence.asking.endpoint.function import code_label

    if not callable(function):
        raise UserError(
            f"`ask` is a {type(function).__name__}. Give the function itself, as in ask=assistant."
        )
    if study.from_table:
        raise UserError(f"{study.path} describes a table, which has no prompts. Leave out `ask`.")
    _check_keys(study)
    params, before = study.params, study.recipe
    revision = params.revision or code_label(function)
    study.asked = recipes.function_recipe(params, study.system, revision)
    stored = study.store.recipes()
    edited = before.source == recipes.FUNCTION and before in stored and study.asked not in stored
    if edited:
        log.warning(
            "The function's code has changed, so every prompt is asked again. If it answers as it "
            "did, add `revision: %s` to %s to go on with the stored replies.",
            before.revision,
            study.path,
        )
    _mark(study, finished=False)


def finish(study: Study) -> None:
    _mark(study, finished=True)


def check_finished(study: Study) -> None:
    """Without the function nothing can be rechecked, so its last run must have ended well."""
    imported = recipes.imported_recipe(study.params, study.system)
    if "changed" in recipes.recheck_of(study.store, study.recipe):
        raise needed(
            study, "its function no longer answers as it did. Give `revision:` a new label"
        )
    if not recipes.function_of(study.store, imported).get("finished"):
        raise needed(study, "the last run of its function did not finish")
    log.warning(
        "Using the replies that a function gave for %s, as they were stored. If it has changed "
        "since, call `open_study` with it first.",
        study.params.model,
    )


def needed(study: Study, why: str) -> UserError:
    call = f"open_study({str(study.path)!r}, {str(study.out)!r}, ask=FUNCTION)"
    return UserError(f"{study.path}: {why}. In Python, call thin_evidence.{call}.")


def _mark(study: Study, *, finished: bool) -> None:
    imported = recipes.imported_recipe(study.params, study.system)
    facts = {"recipe": asdict(study.asked), "finished": finished}
    study.store.mark(imported, recipes.FUNCTION, facts)


def _check_keys(study: Study) -> None:
    """What a server cannot do, a function cannot either."""
    stated = {key: getattr(study.params, key) for key in study.params.model_fields_set}
    try:
        Params.model_validate(stated | {"endpoint": {}})
    except ValidationError as error:
        fault = error.errors()[0]["ctx"]["error"]
        why = str(fault).replace("an `endpoint`", "a function")
        raise UserError(f"{study.stated.where(*fault.place)}: {why}") from None
