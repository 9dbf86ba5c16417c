"""The round trip: a study's prompts go out, and replies made elsewhere come back."""

import json
import logging
import math
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from thin_evidence import folder
from thin_evidence.design import conversation
from thin_evidence.design.places import WORDING
from thin_evidence.errors import UserError
from thin_evidence.replies.parser.finish import GUIDED, ending
from thin_evidence.replies.store import PROBABILITIES, Reply, write_whole
from thin_evidence.replies.tabular import batch
from thin_evidence.replies.tabular.cells import fold, quote, some
from thin_evidence.replies.tabular.read import Table
from thin_evidence.replies.tabular.replies import mixed, read_replies
from thin_evidence.replies.tabular.responses import ABORTED, FINISH_OF_STATUS
from thin_evidence.replies.tabular.write import check_target, write_table
from thin_evidence.study import recipes
from thin_evidence.study.answers import read_answers
from thin_evidence.study.core import Study
from thin_evidence.study.record import record

log = logging.getLogger(__name__)

KEPT = ["finish_reason", "served_by", "expected", "valid_mass"]


@dataclass(frozen=True)
class Imported:
    """Counts of distinct prompts. `statuses` covers all that the file answered."""

    added: int
    replaced: int
    unchanged: int
    remaining: int
    statuses: dict[str, int]


def write_prompts(study: Study, path: Path, *, unanswered: bool = False) -> list[Path]:
    """Write every prompt, or only those that have no reply. Returns the files written."""
    suffix, cells = check_target(path), _with_wordings(study, study.cells)
    if unanswered:
        cells = cells[~cells["prompt_id"].isin(study.store.read(study.recipe)["prompt_id"])]
    if cells.empty:
        return []
    if suffix != ".jsonl" and study.design.conversational:
        # In the place of `user`, so that nobody sends a transcript as one turn.
        whole = (conversation.messages(study.system, user) for user in cells["user"].tolist())
        cells = cells.assign(user=[json.dumps(turns, ensure_ascii=False) for turns in whole])
        write_table(cells.rename(columns={"user": "messages"}), path)
        return [path]
    if suffix != ".jsonl":
        write_table(cells, path)
        write_whole(system := path.with_suffix(".system.txt"), study.system.encode())
        return [path, system]
    # Without a stated limit none is sent: a reasoning model would spend ours on its thinking.
    limit = study.params.max_new_tokens
    endpoint = study.params.endpoint
    settings: dict[str, Any] = {"model": study.params.model}
    settings |= endpoint.request if endpoint else {"temperature": 0}
    settings |= {"max_completion_tokens": limit} if limit else {}
    apart = not endpoint or endpoint.system_turn
    users = dict(zip(cells["prompt_id"].tolist(), cells["user"].tolist(), strict=True))
    lines = (
        batch.request_line(key, study.system, user, settings, apart) for key, user in users.items()
    )
    parts = list(batch.parts(lines))
    write_whole(path, b"".join(line for part in parts for line in part))
    if len(parts) == 1:
        return [path]
    paths = [path.with_suffix(f".part{i + 1}.jsonl") for i in range(len(parts))]
    for target, part in zip(paths, parts, strict=True):
        write_whole(target, b"".join(part))
    return [path, *paths]


def export(study: Study, path: Path) -> pd.DataFrame:
    check_target(path)
    kept = KEPT + [PROBABILITIES] * (PROBABILITIES in study.answers)
    table = study.answers[[*study.cells.columns, "reply", "answer", "status", "rule", *kept]]
    write_table(table := _with_wordings(study, table), path)
    return table


def _with_wordings(study: Study, cells: pd.DataFrame) -> pd.DataFrame:
    return cells.merge(study.profiles[["profile_id", WORDING]]) if study.wordings else cells


def import_replies(study: Study, *paths: Path, replace: bool = False) -> Imported:
    """Store the replies in `paths` as one shard, or raise and store nothing."""
    folder.begin(study.out)
    found = _replies(study, paths)
    replies = {key: reply for key, (reply, _) in found.items()}
    frame = pd.DataFrame([vars(reply) for reply in replies.values()])
    if study.params.answer == "expected" and frame["expected"].isna().any():
        raise UserError(
            f"{study.path}: `answer: expected` needs a model's probabilities, which these replies "
            "lack. Remove that line."
        )
    read = read_answers(frame[["prompt_id"]], frame, study.design.outcome, study.params)
    with study.store.locked():
        recipe = study.recipe
        if recipe.source != "imported":
            recipe = recipes.imported_recipe(study.params, study.system)
        by_function = study.recipe.source == recipes.FUNCTION
        stored = {
            row.prompt_id: _gist(row.reply, row.finish_reason)
            for row in study.store.read(recipe).fillna({"finish_reason": ""}).itertuples()
        }
        new = [key for key in replies if key not in stored]
        # A cell that was merely left blank never erases a reply.
        changed = [
            key
            for key, reply in replies.items()
            if key in stored and (reply.reply or reply.finish_reason)
            if not _same(reply, stored[key])
        ]
        if changed and not replace:
            raise UserError(
                f"{some([found[key][1] for key in changed], 3, '; ')}: the reply differs from the "
                f"one already imported into {study.out}. Nothing was imported. Add --replace to "
                "let the new replies count, or choose another --out."
            )
        if study.recipe != recipe and len(study.store.read(study.recipe)):
            log.warning(
                "%s also holds replies that were asked of %s. They are kept, but from now on only "
                "imported replies are analysed under these settings.",
                study.out,
                study.params.model,
            )
        if new or changed:
            notes = {"files": [path.name for path in paths], "date": f"{datetime.now(UTC):%F}"}
            study.store.append(recipe, [replies[key] for key in new + changed], notes)
        if by_function:
            study.store.mark(recipe, recipes.FUNCTION, {})
        record(study)
        folder.finish(study.out)
    if len(served := study.store.read(recipe)["served_by"].value_counts()) > 1:
        log.warning("%s: %s Import each into an --out of its own.", study.out, mixed(served))
    return Imported(
        added=len(new),
        replaced=len(changed),
        unchanged=len(replies) - len(new) - len(changed),
        remaining=len(set(study.cells["prompt_id"].tolist()) - set(stored) - set(new)),
        statuses=read["status"].value_counts().to_dict(),
    )


def _gist(text: str, finish: str | None) -> tuple[str, str]:
    """What tells two replies apart. Editors change line ends and trim cells."""
    return " ".join(text.split()), ending(finish) if finish and finish != GUIDED else finish or ""


def _same(reply: Reply, other: tuple[str, str]) -> bool:
    text, finish = _gist(reply.reply, reply.finish_reason)
    return text == other[0] and (finish in ("", other[1]) or (finish, other[1]) == ("complete", ""))


def _replies(study: Study, paths: tuple[Path, ...]) -> dict[str, tuple[Reply, str]]:
    """Each prompt's reply, and where it stands."""
    users = dict(zip(study.cells["prompt_id"].tolist(), study.cells["user"].tolist(), strict=True))
    found: dict[str, tuple[Reply, str]] = {}
    blanks: dict[str, tuple[Reply, str]] = {}
    clashes = []
    for path in paths:
        optional = [*KEPT, PROBABILITIES, "status"]
        table = read_replies(path, ["prompt_id"], "reply", optional, flatten=batch.flatten)
        rows = table.rows.assign(prompt_id=[fold(key or "") for key in table.rows["prompt_id"]])
        unknown = rows["prompt_id"][[key not in users for key in rows["prompt_id"].tolist()]]
        if len(unknown):
            raise UserError(
                f"{table.at(unknown.index)}: unknown `prompt_id`, such as "
                f"{quote(unknown.iloc[0])}. Nothing was imported. Ids depend on the design, the "
                "run set and the system prompt: import with the parameter file that wrote the "
                f"prompts, or delete these {table.noun}s."
            )
        for row in _answered(table, rows).itertuples():
            reply, place = _reply(row, users[row.prompt_id]), table.at([row.Index])
            # Whoever fills in one row for each prompt leaves its other cells' rows blank.
            if not (reply.reply or reply.finish_reason or row.status):
                blanks[reply.prompt_id] = reply, place
                continue
            first, first_place = found.setdefault(reply.prompt_id, (reply, place))
            if not _same(reply, _gist(first.reply, first.finish_reason)):
                clashes.append(f"{first_place} and {place.removeprefix(f'{path}, ')}")
    if clashes:
        raise UserError(
            f"{some(clashes, 5, '; ')}: one `prompt_id` has different replies. Nothing was "
            "imported. Keep one reply for each prompt; `thin-evidence analyse` averages repeats."
        )
    if not found:
        raise UserError(
            f"{some(paths)}: no row has a reply. Nothing was imported. Give the file that holds "
            "the model's replies in its `reply` column, or a batch's output file."
        )
    if empty := [place for key, (_, place) in blanks.items() if key not in found]:
        log.warning(
            "%s: a blank cell counts as an empty reply. Leave out the rows of prompts that were "
            "not asked; to fill these in later, import with --replace.",
            some(empty, 3, "; "),
        )
    return blanks | found


def _answered(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Without the rows that record a failed request, or no request at all."""
    status = rows["status"].map(lambda cell: fold(cell or ""))
    blank = ~rows["reply"].map(bool)
    error = rows["error"].map(lambda cell: fold(cell or ""))
    aborted = rows["finish_reason"].map(lambda cell: fold(cell or "")).isin(ABORTED)
    failed = (error != "") | aborted | status.isin(["error", "failed"])
    if failed.any():
        causes = Counter(error[failed].replace("", "failed")).most_common(3)
        log.warning(
            "%s: the request failed, and is left out (%s).",
            table.at(rows.index[failed]),
            ", ".join(f"{count:,} {quote(cause)}" for cause, count in causes),
        )
    null = rows["reply"].isna() & ~rows["finish_reason"].map(bool) & (status != "empty")
    return rows.assign(status=status)[~(failed | null | (blank & (status == "missing")))]


def _reply(row: Any, user: str) -> Reply:
    finish = (row.finish_reason or "").strip().lower() or None
    # Where a file has an exported status but no finish reason, the status still tells it.
    if row.finish_reason is None and row.expected is None:
        finish = FINISH_OF_STATUS.get(row.status)
    # Only our own exports have both columns; elsewhere `expected` may mean anything.
    expected, mass = _number(row.expected), _number(row.valid_mass)
    if expected is None or mass is None:
        expected = mass = None
    served_by = (row.served_by or "").strip() or None
    shares = None if mass is None else row.choice_probabilities or None
    return Reply(row.prompt_id, user, row.reply or "", finish, expected, mass, served_by, shares)


def _number(cell: str | None) -> float | None:
    try:
        value = float((cell or "").replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
