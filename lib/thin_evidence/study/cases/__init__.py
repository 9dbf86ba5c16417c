"""A design's cases: read from the user's spreadsheet, one to a row, and copied for the record."""

import csv
import io
import logging
import re
from bisect import bisect_left
from pathlib import Path
from typing import Any

import pandas as pd

from thin_evidence import config, project
from thin_evidence.config import suggest
from thin_evidence.design import Cases, Design, Variable
from thin_evidence.errors import UserError
from thin_evidence.replies.tabular.cells import escape_formula, fold, quote, some
from thin_evidence.replies.tabular.columns import kinds
from thin_evidence.replies.tabular.read import NoColumn, Table, read_table
from thin_evidence.study.cases import leaks
from thin_evidence.study.cases.order import ascending
from thin_evidence.study.cases.shown import as_shown, stored

log = logging.getLogger(__name__)

MAX_CASES = 100_000
# Blank, a formula's error, or what a program writes for a blank.
_NO_VALUE = re.compile(r"|#[A-Z/0 _]+[!?]|#N/A|#{3,}|NA|<NA>|(?i:nan|nat|null)")


def read_cases(design: Design, path: Path) -> Design:
    """The design that is stated at `path`, with its cases read and checked."""
    assert design.cases
    table = _read(design, design.cases, path)
    columns = {key: fact.column or key for key, fact in design.facts.items()}
    _check_filled(table)
    facts = pd.DataFrame({key: table.rows[column] for key, column in columns.items()})
    _check_distinct(table, facts, f"is the same case in {some([*columns.values()], 20)}")
    values = {key: _values(table, columns[key], fact) for key, fact in design.facts.items()}
    if design.cases.id:
        ids = table.rows[design.cases.id]
        _check_distinct(table, ids.to_frame(), f"has the same `{design.cases.id}`")
    else:
        ids = [f"F{n + 1:0{max(3, len(str(len(facts))))}}" for n in range(len(facts))]
    named = kinds(table, design.cases.by) if design.cases.by else ()
    design = design.with_cases(facts.set_axis(list(ids)), values, named)
    leaks.check(design, path, table, facts)
    return design


def copy_of(design: Design) -> tuple[dict[str, Any], dict[str, str]]:
    """The design's YAML and, by name, the file that it needs: the columns that it uses."""
    stated, cases = design.model_dump(mode="json"), design.profile_catalogue()
    stated["cases"] |= {"file": "cases.csv", "id": "profile_id", "verbatim": True}
    for key, fact in stated["facts"].items():
        fact["column"] = key
        # A long list would pass the limits of a YAML file, and the column gives it again.
        if list(fact["values"].items()) == [(k, k) for k in _listed(cases[key])]:
            del fact["values"]
    if len(design.kinds):
        stated["cases"]["by"], cases = (
            "kind of this case",
            cases.assign(**{"kind of this case": design.kinds}),
        )
    rows = [["profile_id", *cases.columns], *cases.itertuples(name=None)]
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL)
    writer.writerows(map(escape_formula, row) for row in rows)
    # With the mark, no reader has to guess the encoding.
    return stated, {"cases.csv": "\ufeff" + text.getvalue()}


def _read(design: Design, cases: Cases, path: Path) -> Table:
    file = project.locate(cases.file, path.parent, Path.cwd())
    if file is None:
        raise UserError(
            f"{path}: `cases` names {cases.file}, which does not exist. Give a path from the "
            "design's folder."
        )
    columns = [fact.column or key for key, fact in design.facts.items()]
    wanted = list(dict.fromkeys([*columns, *filter(None, [cases.id, cases.by])]))
    try:
        table = read_table(file, wanted, ["name", *design.axes], most=MAX_CASES, cell=stored)
    except NoColumn as error:
        lines = enumerate(config.read_text(path).splitlines(), 1)
        place = re.compile(rf"^[^#]*(\{{|: *[\"']?){re.escape(error.name)}(?!\w)")
        line = next((f", line {number}" for number, text in lines if place.search(text)), "")
        near = suggest(error.name, ["name", *design.axes])
        ours = f" Or is it who asks? {near}" if near.startswith("Did") else ""
        raise UserError(f"{path}{line} asks for `{error.name}`. In {error}{ours}") from None
    unread = [key for key in table.rows if key not in wanted and table.rows[key].notna().any()]
    if unread:
        log.warning("%s: the personas give %s, so that is not read from here.", file, some(unread))
    return Table(file, as_shown(file, table.rows[wanted].fillna(""), cases.verbatim), table.noun)


def _check_filled(table: Table) -> None:
    for column, cells in table.rows.items():
        if len(empty := cells[[bool(_NO_VALUE.fullmatch(cell)) for cell in cells]]):
            what = f"holds {quote(empty.iloc[0])}" if empty.iloc[0] else "is blank"
            raise UserError(
                f"{table.at(empty.index)}: `{column}` {what}. Write what the model should read, "
                f"such as “not known”, or delete the {table.noun}."
            )


def _check_distinct(table: Table, cells: pd.DataFrame, what: str) -> None:
    seen: dict[tuple[str, ...], int] = {}
    firsts = {
        number: seen.setdefault(tuple(map(fold, row)), number)
        for number, *row in cells.itertuples(name=None)
    }
    if len(seen) < len(cells):
        again = [number for number, first in firsts.items() if first != number] or [cells.index[0]]
        others = f" So do {table.noun}s {some(again[1:])}." if again[1:] else ""
        raise UserError(
            f"{table.at(again[:1])} repeats {table.noun} {firsts[again[0]]}: it {what}.{others} "
            "Delete each repeat, or change what should differ."
        )


def _listed(cells: pd.Series) -> list[str]:
    labels = sorted(set(cells))
    return ascending(labels) or labels


def _values(table: Table, column: str, fact: Variable) -> dict[str, str]:
    """In the order in which `expect` reads them."""
    cells = table.rows[column]
    if fact.values:
        if len(unknown := cells[~cells.isin(list(fact.values))]):
            raise UserError(
                f"{table.at(unknown.index[unknown == unknown.iloc[0]])}: `{column}` is "
                f"{quote(unknown.iloc[0])}, which its `values` in the design do not list. "
                f"{suggest(unknown.iloc[0], fact.values)} Or add it there."
            )
        return fact.values
    if fact.expect and not ascending(sorted(set(cells))):
        # The commonest spelling first, so that the blame falls on the cell that departs from it.
        spellings = cells.str.replace(r"[0-9][0-9.,]*", "0", regex=True)
        rarity = -spellings.map(spellings.value_counts()).to_numpy()
        labels = list(cells.iloc[rarity.argsort(kind="stable")].unique())
        odd = bisect_left(range(len(labels)), True, key=lambda n: not ascending(labels[: n + 1]))
        raise UserError(
            f"{table.at(cells.index[cells == labels[odd]][:1])}: `{column}` has `expect`, but "
            f"{quote(labels[odd])} has no sure place in an order of numbers"
            + (f" such as {quote(labels[0])}" if odd else "")
            + ". Write them all in one unit, without thousands separators; list the column's "
            "`values` in the design, from first to last; or remove `expect`."
        )
    return {label: label for label in _listed(cells)}
