"""The one place that reads a user's table: find the named columns, and keep every cell as text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from thin_evidence.config import suggest
from thin_evidence.errors import UserError
from thin_evidence.tabular import formats
from thin_evidence.tabular.cells import fold, quote, some

HEADER_ROWS = 100
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}

Picked = Iterator[tuple[int, dict[str, str | None]]]


@dataclass(frozen=True)
class Table:
    """`rows` is indexed by the number under which the user finds each row in their file.

    A blank cell is "". None is a null in JSON or Parquet, or an optional column that is absent.
    """

    path: Path
    rows: pd.DataFrame
    noun: str

    def at(self, numbers: Iterable[int]) -> str:
        listed = list(numbers)
        return f"{self.path}, {self.noun}{'s' * (len(listed) > 1)} {some(listed)}"


def read_table(
    path: Path,
    wanted: Sequence[str],
    optional: Sequence[str] = (),
    flatten: Callable[[dict[str, Any]], dict[str, Any]] = lambda record: record,
) -> Table:
    """The columns come back under the names given here. `flatten` reshapes a JSON record."""
    wanted = list(dict.fromkeys(wanted))
    columns = list(dict.fromkeys([*wanted, *optional]))
    data, noun = formats.read_bytes(path), "row"
    if data.startswith(b"PAR1"):
        picked = _from_records(path, formats.parquet_records(path, data), wanted, columns, noun)
    elif data.startswith(b"PK\x03\x04"):
        picked = _from_workbook(path, data, wanted, columns)
    elif data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{path} is an old (.xls) or locked workbook. Save it as .xlsx or CSV.")
    else:
        text = formats.decode(path, data).rstrip("\x1a")
        if fenced := re.match(r"\s*```\w*\s*\n", text):  # as pasted from a chat
            text = "\n" * fenced[0].count("\n") + text[fenced.end() :].rstrip().removesuffix("```")
        if not text.strip():
            raise UserError(f"{path} is empty. Is it the right file?")
        if JSON_SUFFIXES & set(path.suffixes[-2:]) or re.match(r'\s*(\[\s*)?\{\s*"', text):
            records = ((n, flatten(record)) for n, record in formats.json_records(path, text))
            picked = _from_records(path, records, wanted, columns, noun := "line")
        else:
            picked = _from_text(path, text, wanted, columns)
    numbers, cells = [], []
    for number, row in picked:
        numbers.append(number)
        cells.append([row.get(column) for column in columns])
        if len(cells) > formats.MAX_ROWS:
            raise formats.too_big(path, f"{formats.MAX_ROWS:,} rows")
        if any(cell and len(cell) > formats.MAX_CELL for cell in cells[-1]):
            raise UserError(
                f"{path}, {noun} {number}: a cell is over the limit of {formats.MAX_CELL:,} "
                "characters. Shorten it, or remove the row."
            )
    if not cells:
        raise UserError(f"{path} has no rows of data. Is it the right file?")
    return Table(path, pd.DataFrame(cells, numbers, columns, dtype=object), noun)


def _key(name: str) -> str:
    return re.sub(r"[\s_\-\"]+", "", fold(name))


def _matches(header: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    """Where each name stands: spelt exactly, or failing that in any case and spacing."""
    keys = [_key(cell) if len(cell) < 500 else cell for cell in header]
    found = {
        name: [i for i, cell in enumerate(header) if cell == name]
        or [i for i, key in enumerate(keys) if key == _key(name)]
        for name in names
    }
    return {name: places for name, places in found.items() if places}


def _places(
    where: str, header: Sequence[str], wanted: Sequence[str], columns: Sequence[str]
) -> dict[str, int]:
    found = _matches(header, columns)
    for name in wanted:
        if name not in found:
            present = [cell.strip()[:40] for cell in header if cell.strip()]
            hint = suggest(name, present)
            raise UserError(
                f"{where}: there is no column `{name}` among {some([*map(quote, present)], 20)}. "
                + (hint if hint.startswith("Did") else "Add it, or correct its name.")
            )
    for name, places in found.items():
        if len(places) > 1:
            raise UserError(f"{where}: {len(places)} columns are called `{name}`. Rename one.")
    return {name: places[0] for name, places in found.items()}


def _header(rows: formats.Rows, wanted: Sequence[str]) -> tuple[int, int, list[str]]:
    """The likeliest header: how many wanted columns it has, its number, and its cells."""
    best: tuple[int, int, list[str]] = (0, 1, [])
    for number, row in islice(rows, HEADER_ROWS):
        found = len(_matches(row, wanted))
        if (found, sum(map(bool, row))) > (best[0], sum(map(bool, best[2]))):
            best = (found, number, row)
        if found == len(wanted):
            break
    return best


def _from_text(path: Path, text: str, wanted: Sequence[str], columns: Sequence[str]) -> Picked:
    def top(separator: str, padded: bool) -> formats.Rows:
        return formats.text_rows(path, text[:500_000], separator, padded=padded, strict=False)

    headers = {separator: _header(top(separator, True), wanted) for separator in formats.SEPARATORS}
    separator = max(headers, key=lambda s: (headers[s][0], len(headers[s][2])))
    _, number, header = headers[separator]
    # A reply may begin with a space, so spaces are padding only where the header has them too.
    unpadded = next(islice(top(separator, False), number - 1, None), (0, []))[1]
    padded = len(header) > 1 and all(cell[:1] in " " for cell in unpadded[1:])
    # Spaces after a line's last quotation mark are no fault worth refusing.
    if header and header[-1] != header[-1].rstrip():
        text = re.sub(
            r'"[ \t]+(?=\r|\n|\Z)' if separator != "\t" else r'" +(?=\r|\n|\Z)', '"', text
        )
    rows = formats.text_rows(path, text, separator, padded=padded, strict=True)
    return _body(str(path), islice(rows, number, None), number, header, wanted, columns, True)


def _from_workbook(
    path: Path, data: bytes, wanted: Sequence[str], columns: Sequence[str]
) -> Picked:
    sheets = formats.sheets(path, data)
    headers = {name: _header(rows, wanted) for name, rows in sheets.items()}
    if not headers:
        raise UserError(f"{path} has no sheet of cells. Is it the right file?")
    fitting = [name for name, header in headers.items() if header[0] == len(wanted)]
    if len(fitting) > 1:
        raise UserError(
            f"{path}: the sheets {some([*map(quote, fitting)])} all have the columns. Save the "
            "one that you mean as a file of its own."
        )
    name = max(headers, key=lambda name: headers[name][0])
    _, number, header = headers[name]
    return _body(f"{path}, sheet {quote(name)}", sheets[name], number, header, wanted, columns)


def _body(
    where: str,
    rows: Iterable[tuple[int, list[str]]],
    top: int,
    header: list[str],
    wanted: Sequence[str],
    columns: Sequence[str],
    delimited: bool = False,
) -> Picked:
    places = _places(f"{where}, row {top}", header, wanted, columns)
    last = max(places[name] for name in wanted)
    for number, row in rows:
        # Files that were joined end to end repeat their header.
        if not any(map(str.strip, row)) or [row[0].lstrip("\ufeff"), *row[1:]] == header:
            continue
        if delimited and len(row) <= last and row[0].startswith("#"):
            continue
        if delimited and (len(row) <= last or any(map(str.strip, row[len(header) :]))):
            raise UserError(
                f"{where}, row {number}: {len(row)} cells under a header of {len(header)}. Put "
                "quotes around text that has the separator or a line break in it, and delete rows "
                "that are not data."
            )
        yield number, {name: row[i] if i < len(row) else "" for name, i in places.items()}


def _from_records(
    path: Path, records: formats.Records, wanted: Sequence[str], columns: Sequence[str], noun: str
) -> Picked:
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for number, record in records:
        keys, values = tuple(record), list(record.values())
        if keys not in layouts:
            layouts[keys] = _places(f"{path}, {noun} {number}", keys, wanted, columns)
        yield number, {name: formats.as_text(values[i]) for name, i in layouts[keys].items()}
