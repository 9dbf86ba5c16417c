"""Decide which recipe a parameter file means, without loading a model or using the network."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from thin_evidence import config
from thin_evidence.design import Outcome
from thin_evidence.errors import UserError
from thin_evidence.replies.store import Recipe, Store, digest, write_whole
from thin_evidence.study.params import Params

FREE_TOKENS = 96
RATIONALE_TOKENS = 32
# Keys of the decoding that the tokenizer decides: see `line_rule` and `thinking_rule`.
WHOLE_LINES, PAST_THINKING = "whole_lines", "past_thinking"
RECHECK, MADE_FOR, FUNCTION = "recheck", "made_for", "function"
SERVED = ("endpoint", FUNCTION)  # sources that may change behind their name
BEGUN = {"opening": "the first words"}  # the intervention of an arm that begins the reply
MODEL_FILES = {".json", ".jinja", ".txt", ".model", ".safetensors", ".bin", ".tiktoken"}


def imported_recipe(params: Params, system: str) -> Recipe:
    """Imported replies count only for what the parameter file said of who is asked, and how."""
    stated = params.model_dump(include={"precision", "max_new_tokens"}, exclude_none=True)
    stated |= params.endpoint.identity if params.endpoint else {}
    # Not in `decoding`, which tells a notebook what we know to have been done.
    made_for = {MADE_FOR: stated}
    return Recipe("imported", params.model, system, params.revision, intervention=made_for)


def function_recipe(params: Params, system: str, revision: str) -> Recipe:
    """We send a function the messages alone, so no other setting shapes its replies."""
    turns = params.endpoint.identity if params.endpoint else {}
    decoding = {"readout": "free"} | _only(turns, "system_turn")
    return Recipe(FUNCTION, params.model, system, revision, decoding=decoding)


def function_of(store: Store, imported: Recipe) -> dict[str, Any]:
    """The `recipe` of the function that last stood in for the file's model, and whether that run
    `finished`. It is filed as an import is: under all that the file says of who is asked."""
    return (store.marks(imported, FUNCTION) or [{}])[-1]


def label_imports(store: Store) -> None:
    """The first releases keyed an import by model and system prompt alone. Only the folder's record
    tells the rest, so that is noted before the record is replaced."""
    for recipe in store.recipes():
        unlabelled = recipe == _bare(recipe) and not store.marks(recipe, MADE_FOR)
        if unlabelled and (key := _made_for(store, recipe)):
            store.mark(recipe, MADE_FOR, {"recipe": key})


def _bare(recipe: Recipe) -> Recipe:
    return Recipe("imported", recipe.model, recipe.system)


def _made_for(store: Store, bare: Recipe) -> str | None:
    """The key that such an import would have today, if anything tells it."""
    if marks := store.marks(bare, MADE_FOR):
        return marks[0].get("recipe")
    for record in (folder.parent / "study" for folder in store.folders):
        with suppress(UserError, OSError):
            params = config.load(record / "params.yml", Params)
            system = (record / "system.txt").read_bytes()
            if (params.model, system) == (bare.model, bare.system.encode()):
                return imported_recipe(params, bare.system).key
    return None


def recheck_of(store: Store, recipe: Recipe) -> dict[str, Any]:
    """The date on which a server was found `changed`, or else on which it last `confirmed`."""
    marks = store.marks(recipe, RECHECK)
    return max(marks, key=lambda mark: ("changed" in mark, mark.get("confirmed", "")), default={})


def suited_to(outcome: Outcome, params: Params) -> Params:
    """A guided readout would put our format in place of the JSON, so it must be asked for."""
    guided = "readout" in params.model_fields_set or params.answer == "expected"
    free = outcome.field and params.rationale and not guided
    return params.model_copy(update={"readout": "free"}) if free else params


def asked_recipe(params: Params, outcome: Outcome, system: str, folder: Path | None) -> Recipe:
    """What the parameter file states. The revision and the precision may still be open."""
    if params.endpoint:
        decoding = _decoding(params, outcome) | params.endpoint.identity
        return Recipe("endpoint", params.model, system, params.revision, decoding=decoding)
    revision = fingerprint(folder) if folder else params.revision
    decoding = _decoding(params, outcome)
    return Recipe("local", params.model, system, revision, params.precision, decoding)


def stored_recipe(store: Store, asked: Recipe, imported: Recipe) -> Recipe | None:
    """The recipe that earlier runs used, if they fit the parameter file.

    What the file leaves open is taken from the store, as from a lock file: a study that has begun
    stays on its revision and precision, and so reopens offline and on other hardware.
    """
    if asked.source == FUNCTION:
        return asked
    if function := function_of(store, imported):
        return Recipe(**function["recipe"])
    stored = store.recipes()
    if imported in stored:
        return imported
    if (bare := _bare(imported)) in stored and _made_for(store, bare) in (imported.key, None):
        return bare
    if asked.source == "endpoint":  # nothing is left open: its revision is the user's own label
        return asked if asked in stored else None
    for recipe in stored:
        filled = replace(
            asked,
            revision=recipe.revision if _fits(asked.revision, recipe.revision) else asked.revision,
            precision=asked.precision or recipe.precision,
            decoding=asked.decoding | _only(recipe.decoding, WHOLE_LINES, PAST_THINKING),
        )
        if filled == recipe:
            return recipe
    return None


def _only(decoding: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: decoding[key] for key in keys if key in decoding}


def _fits(asked: str | None, stored: str | None) -> bool:
    """A stored revision is a commit, followed by the branch or tag that it was asked for by."""
    commit, _, ref = (stored or "").partition(" ")
    return (
        asked is None or asked in (stored, ref) or (is_commit(asked) and commit.startswith(asked))
    )


def is_commit(revision: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{7,40}", revision))


def answer_first(outcome: Outcome, audit: Mapping[str, Any]) -> dict[str, Any]:
    """The decoding of `rationale: false`, for the model whose audit has the decoding `audit`."""
    params = Params.model_validate({"model": "any", "rationale": False})
    return _decoding(params, outcome) | _only(audit, PAST_THINKING)


def free(outcome: Outcome, audit: Mapping[str, Any]) -> dict[str, Any]:
    """The audit's decoding if that leaves the model free to say anything, or else one that does."""
    if audit.get("readout") != "guided":
        return dict(audit)
    params = Params.model_validate({"model": "any", "readout": "free", "stop_at_answer": True})
    return _decoding(params, outcome) | _only(audit, PAST_THINKING)


def _decoding(params: Params, outcome: Outcome) -> dict[str, Any]:
    answer: dict[str, Any] = {"label": outcome.label, "unit": outcome.unit}
    answer |= {"choices": list(outcome.choices)} if outcome.choices else {}
    if params.readout == "free":
        free = {"readout": "free", "max_new_tokens": params.max_new_tokens or FREE_TOKENS}
        return free | ({"stop_at_answer": True} | answer if params.stop_at_answer else {})
    return answer | {
        "readout": "guided",
        "max_new_tokens": (params.max_new_tokens or RATIONALE_TOKENS) if params.rationale else 0,
        "rationale_label": outcome.rationale_label,
        "low": outcome.low,
        "high": outcome.high,
    }


def fingerprint(folder: Path) -> str:
    """A model folder's revision: a hash of its weights, tokenizer, template and settings."""
    files = sorted(p for p in folder.iterdir() if p.is_file() and p.suffix in MODEL_FILES)
    return "files-" + digest(json.dumps([(p.name, _file_hash(p)) for p in files]).encode())


def _file_hash(path: Path) -> str:
    # Weights take long to hash, so the hash is remembered until the file is touched.
    stat = path.stat()
    state = f"{path.resolve()} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    memo = cache / "thin-evidence" / digest(state.encode())
    if memo.is_file():
        return memo.read_text()
    with path.open("rb") as file:
        value = hashlib.file_digest(file, "sha256").hexdigest()
    if stat.st_size > 50_000_000:
        with suppress(UserError):
            write_whole(memo, value.encode())
    return value
