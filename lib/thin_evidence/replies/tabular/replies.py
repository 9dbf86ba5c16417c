"""A table of replies: its own columns, and how each reply ended, whichever column says that."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from thin_evidence.config import suggest
from thin_evidence.errors import UserError
from thin_evidence.replies.parser.finish import ending
from thin_evidence.replies.tabular.cells import column_key, fold, quote, some
from thin_evidence.replies.tabular.read import Table, of_frame, read_table

log = logging.getLogger(__name__)

# In order of trust: beside `finish_reason`, vLLM's `stop_reason` is the token that it stopped at.
# Names match in any case and spacing, so these cover `finishReason` and `stopReason` too.
FINISH_COLUMNS = [
    f"{place}{name}"
    for place in ("", "response_metadata.")
    for name in ("finish_reason", "stop_reason", "done_reason", "completion_reason")
] + ["incomplete_details.reason"]
NO_FINISH = "none"
ABSENT = ("", "none", "null", "nan", "na", "n/a")
NO_ERROR = (*ABSENT, "false", "0", "ok", "{}", "[]")


def read_replies(
    path: Path,
    wanted: Sequence[str],
    reply: str,
    optional: Sequence[str] = (),
    *,
    finish: str | None = None,
    where: Mapping[str, str] | None = None,
    flatten: Callable[[dict[str, Any]], dict[str, Any]] = lambda record: record,
    frame: pd.DataFrame | None = None,
) -> Table:
    """The rows that fit `where`, with `wanted`, `reply`, `finish_reason`, `served_by` and `error`.

    `finish` names the column of finish reasons, or is `none`. By default it is looked for.
    """
    where, named = where or {}, [finish] if finish and finish != NO_FINISH else []
    # An audit of traffic stops may well have a `stop_reason` among its facts.
    taken = {column_key(name) for name in [*wanted, reply]}
    usual = [name for name in _beside(reply) if column_key(name) not in taken and not finish]
    optional = [*optional, *usual, "finish_reason", "served_by", "error"]
    # A failed request may have no `served_by`, which is no reason to refuse the file.
    chosen = [name for name in where if name != "served_by"]
    needed = [*wanted, reply, *chosen, *named]
    if frame is None:
        table = read_table(path, needed, optional, flatten, reply=reply)
    else:
        table = of_frame(path, frame, needed, optional, reply)
    for column, value in where.items():
        table = _having(table, column, value)
    _check_one_setup(table, wanted)
    reasons = _reasons(table, named + usual, reply)
    failed = ~table.rows["error"].map(lambda cell: fold(cell) if cell else "").isin(NO_ERROR)
    rows = table.rows.assign(finish_reason=pd.Series(reasons, table.rows.index, dtype=object))
    if "servedby" not in taken:  # R writes NA where a request failed
        stated = ~rows["served_by"].map(lambda cell: fold(cell) if cell else "").isin(ABSENT)
        rows["served_by"] = rows["served_by"].where(stated, None)
    if "error" not in taken:
        rows["error"] = rows["error"].where(failed, None)
        silent = ~rows[reply].map(bool) & (rows["finish_reason"].map(ending) == "complete")
        rows.loc[(failed & silent).to_numpy(), "finish_reason"] = "error"
    if table.tool and not finish:
        unsure = rows[reply].map(bool) & ~rows["finish_reason"].map(bool)
        if unsure.any():
            log.warning(
                "%s: this log of %s has no finish reasons for %s replies, so one that the token "
                "limit cut cannot be told from a whole one. Check that the limit was ample.",
                path,
                table.tool.name,
                f"{unsure.sum():,}",
            )
    return replace(table, rows=rows)


def mixed(served: pd.Series) -> str:
    """The warning for replies that several models or providers gave, from their counts."""
    counts = some([f"{name!a} {count:,}" for name, count in served.items()])
    return (
        f"the replies are a mix of {len(served):,} models or providers ({counts}). Whatever those "
        "differ by counts as swing."
    )


def _beside(reply: str) -> list[str]:
    """Where a finish reason may stand: beside the reply, or beside anything that holds it."""
    steps = reply.split(".")
    places = [".".join([*steps[:depth], ""]) for depth in reversed(range(len(steps) + 1))]
    return [place + name for place in places for name in FINISH_COLUMNS]


def _reasons(table: Table, columns: Sequence[str], reply: str) -> list[str | None]:
    """Each row's first finish reason. A table that joins several providers' has a column each."""
    reasons: list[str | None] = [None] * len(table.rows)
    for column in columns:
        cells = table.rows[column].tolist()
        stated = {cell for cell in set(cells) if cell and fold(cell) not in ABSENT}
        fresh = [i for i, cell in enumerate(cells) if cell in stated and not reasons[i]]
        # A blank says that no reason was recorded; None, that there is no such column.
        reasons = [r if r or cell is None else "" for r, cell in zip(reasons, cells, strict=True)]
        for i in fresh:
            reasons[i] = cells[i]
        if odd := [i for i in fresh if ending(cells[i]) == "error" and fold(cells[i]) != "error"]:
            words = some([*map(quote, dict.fromkeys(cells[i] for i in odd))], 3)
            said = f"{table.at(table.rows.index[odd])}: `{column}` is {words}, no known normal end"
            cure = "If it holds no finish reasons, rename it; `analyse` also takes --finish none."
            if len(odd) == len(cells):
                raise UserError(f"{said}, so no cell of `{reply}` can count. {cure}")
            log.warning("%s, and the reply counts as an error. %s", said, cure)
    return reasons


def _having(table: Table, column: str, value: str) -> Table:
    cells = table.rows[column].fillna("")
    fitting = (cells.map(fold) == fold(value)).to_numpy()
    if not fitting.any():
        cure = suggest(value, [cell[:100] for cell in cells.unique()[:20]])
        raise UserError(f"{table.path}: no {table.noun} has `{column}` = {quote(value)}. {cure}")
    return replace(table, rows=table.rows[fitting])


def _check_one_setup(table: Table, wanted: Sequence[str]) -> None:
    """Two models' replies to one prompt are no repeats, and their mean is nobody's answer."""
    rows = table.rows.fillna("") if table.tool else table.rows
    for column in table.tool.setups if table.tool else ():
        cell = list(dict.fromkeys(wanted))
        if column not in cell and rows.groupby(cell)[column].nunique().max() > 1:
            values = sorted(rows[column].unique())
            raise UserError(
                f"{table.path} holds {len(values):,} runs of the same cases, which differ in "
                f"`{column}`: {some([*map(repr, values)])}. Choose one with --where "
                f"{column}=VALUE, or add `{column}` to --context."
            )
