"""Further studies that a paper draws on, each in a role that its parameter file gives it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from thin_evidence import project
from thin_evidence.asking.ask import missing
from thin_evidence.errors import UserError
from thin_evidence.study import Study
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms


def open_part(study: Study, role: str) -> dict[str, Study]:
    """The studies under `parts.<role>`, by the last part of their model's name."""
    return open_parts(study).get(role, {})


def open_parts(study: Study) -> dict[str, dict[str, Study]]:
    """By role. None is asked, and all are refused while one is unfinished: a result that is seen
    early could sway what is still to be chosen."""
    if study.parts is None:
        read = cache(partial(_read, study))  # a file may have several roles
        study.parts = {role: _of_role(study, role, read) for role in study.params.parts}
    return study.parts


def _of_role(study: Study, role: str, read: Callable[[Path], Study]) -> dict[str, Study]:
    found: dict[str, Study] = {}
    for at, entry in enumerate(study.params.parts[role]):
        where = f"{study.stated.where('parts', role, at)}: `parts.{role}` names {entry}"
        path = project.locate(entry, study.folder_of("parts", role), Path.cwd(), suffix=".yml")
        if path is None:
            raise UserError(
                f"{where}, which does not exist. Give a path from the parameter file's folder."
            )
        try:
            part = read(path)
        except UserError as error:
            raise UserError(f"{where}. {error}") from None
        if (name := part.params.model.rstrip("/").rpartition("/")[2]) in found:
            raise UserError(f"{where}, a second study of {name}. Give it a role of its own.")
        found[name] = part
    return found


def _read(study: Study, path: Path) -> Study:
    part = Study(path)
    part.draws = study.draws  # most parts are of the same people and cases
    if lacking := _lacking(part):
        raise UserError(f"It lacks {lacking:,} replies. Run: thin-evidence collect {path}")
    return part


def _lacking(study: Study) -> int:
    inside = Inside(study)
    asked = [(study.recipe, study.cells)]
    asked += [(arm.recipe, arm.cells) for arm in all_arms(inside).values() if arm.possible]
    if study.params.internals and study.recipe.source == "local":
        asked += [(inside.patch_recipe, inside.patches), (study.recipe, inside.donors)]
    return sum(len(missing(study, recipe, cells)) for recipe, cells in asked)
