"""A spreadsheet's cells as its user sees them: a workbook stores 25000, and shows $25,000."""

import datetime as dt
import re
import unicodedata
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from thin_evidence.errors import UserError
from thin_evidence.replies.tabular import formats

_CODE = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL
)
_DIGITS = re.compile(r"([#0?,]*?)(?:\.([#0?]*))?(,*)")
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_MONTHS = "January February March April May June July August September October November December"
# Excel shows these in the order of the reader's own country, which the file does not hold.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
# What pandas and openpyxl give any date, whether it has a time or not.
_PROGRAMS_DATES = ("yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd h:mm:ss")
_SECONDS = {"h": 3600, "m": 60, "s": 1}


class _Stored(str):
    """A workbook's cell. Its format matters only if it turns out to be a fact of a case."""

    cell: Any


def stored(cell: Any) -> str:
    text = _Stored(formats.cell_text(cell))
    text.cell = cell
    return text


def as_shown(path: Path, rows: pd.DataFrame, verbatim: bool) -> pd.DataFrame:
    if any(isinstance(cell, _Stored) for cell in rows.iloc[0]):
        shown = {
            name: [_shown(path, str(name), text) for text in cells] for name, cells in rows.items()
        }
        rows = pd.DataFrame(shown, rows.index, dtype=object)
    elif not verbatim:
        rows = rows.apply(_without_traces)
    return rows.map(_tidy)


def _tidy(cell: str) -> str:
    cell = re.sub(r"[\u200b\ufeff]", "", unicodedata.normalize("NFC", cell))
    return re.sub(r"\r\n?", "\n", re.sub(r"[\xa0\u202f]", " ", cell)).strip()


def _without_traces(cells: pd.Series) -> pd.Series:
    """Programs write 25000.0 and 0.30000000000000004, which no spreadsheet would show."""
    noisy = re.compile(r"-?\d+\.\d*(0{8}|9{8})\d{1,3}")
    cells = cells.map(lambda cell: f"{float(cell):.12g}" if noisy.fullmatch(cell) else cell)
    whole = cells.str.fullmatch(r"\s*-?\d+\.0\s*")
    # Beside 3.5, a 4.0 is meant. Beside 25000.75 it is not.
    if cells.str.fullmatch(r"\s*-?\d{1,3}\.[1-9]\s*").any():
        return cells
    return cells.mask(whole, cells.str.strip().str.removesuffix(".0"))


def _shown(path: Path, name: str, text: str) -> str:
    if not (text and isinstance(text, _Stored)) or text.cell.data_type == "e":  # such as #N/A
        return str(text)
    cell = text.cell
    value, code = str(text) if isinstance(cell.value, str) else cell.value, cell.number_format
    # East Asian and Thai formats are saved as a number alone, which openpyxl takes for General.
    if code == "General" and cell.style_array.numFmtId:
        code = f"[number {cell.style_array.numFmtId}]"
    try:
        return format_cell(value, code)
    except (ValueError, OverflowError):
        raise UserError(
            f"{path}, row {cell.row}: `{name}` has the format {code}, which cannot be shown here "
            "as Excel shows it. Save the sheet as CSV, which keeps what you see."
        ) from None


def format_cell(value: Any, code: str) -> str:
    """With English separators. A ValueError for a format that we do not know."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.date) and code.lower() in _PROGRAMS_DATES:
        return str(value).removesuffix(" 00:00:00")
    sections: list[list[str]] = [[]]
    for token in _CODE.findall(_LOCAL_DATES.get(code, code)):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, str):
        last = sections[-1]
        if len(sections) < 4 and ("@" not in last or "0" in last):  # none is for text
            return value
        return "".join(value if token == "@" else _literal([token]) for token in last)
    if not isinstance(value, int | float):
        return _moment(value, sections[0])
    at = 1 if value < 0 else 2 if value == 0 else 0
    own = at < len(sections) and sections[at] != ["@"]
    tokens = sections[at if own else 0]
    text = _number(Decimal(f"{abs(value):.15g}"), tokens)
    # What rounds to zero loses its sign.
    return "-" * (value < 0 and not own and text != _number(Decimal(0), tokens)) + text


def _number(value: Decimal, tokens: list[str]) -> str:
    marks = [i for i, token in enumerate(tokens) if token.lower() in (*"#0?@", "general")]
    if not marks:
        return _literal(tokens)
    first, last = marks[0] - (tokens[marks[0] - 1] == "." and marks[0] > 0), marks[-1] + 1
    while tokens[last : last + 1] == [","]:
        last += 1
    before, after = _literal(tokens[:first]), _literal(tokens[last:])
    pattern = "".join(tokens[first:last])
    if pattern.lower() in ("general", "@"):
        return f"{before}{Decimal(f'{value:.10g}' if value % 1 else value).normalize():f}{after}"
    if not (match := _DIGITS.fullmatch(pattern)):
        raise ValueError(pattern)
    whole, decimals, thousands = match[1], match[2] or "", match[3]
    value = value.scaleb(2 * tokens.count("%") - 3 * len(thousands))
    step = Decimal(1).scaleb(-len(decimals))
    value = value.quantize(step, ROUND_HALF_UP, Context(prec=400))
    units, _, fraction = f"{value:{',' * (',' in whole)}f}".partition(".")
    units = units.lstrip("0").zfill(whole.count("0"))
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    return before + units + "." * bool(fraction) + fraction + after


def _moment(value: Any, tokens: list[str]) -> str:
    """A date, a time of day or a duration."""
    parts: dict[str, str] = {}
    if isinstance(value, dt.timedelta):
        seconds = round(value.total_seconds())
    else:
        day = dt.date.min if isinstance(value, dt.time) else value
        time = value if isinstance(value, dt.time) else getattr(value, "time", dt.time)()
        # A time is a fraction of a day, so 14:30 may be stored as 14:29:59.999.
        at = dt.datetime.combine(day, time) + dt.timedelta(milliseconds=500)
        seconds = at.hour * 3600 + at.minute * 60 + at.second
    if isinstance(value, dt.date):
        month = _MONTHS.split()[at.month - 1]
        parts = {"yy": f"{at.year % 100:02}", "yyyy": str(at.year), "mmm": month[:3]}
        parts |= {"mmmm": month, "m": str(at.month), "mm": f"{at.month:02}"}
        parts |= {"d": str(at.day), "dd": f"{at.day:02}", "ddd": f"{at:%a}", "dddd": f"{at:%A}"}
    codes = [token.lower() for token in tokens]
    if seconds < 0 or {*codes} & {*"0abg午"}:  # parts of a second; other calendars and clocks
        raise ValueError(tokens)
    clock = {"h": seconds // 3600 % 24, "m": seconds // 60 % 60, "s": seconds % 60}
    if "am/pm" in codes:
        parts["am/pm"], clock["h"] = "PM" if clock["h"] >= 12 else "AM", clock["h"] % 12 or 12
    units = {
        i: m[1] for i, code in enumerate(codes) if (m := re.fullmatch(r"\[?([ymdhs])\1*\]?", code))
    }
    order, shown = "".join(units.values()), {}
    for n, (i, unit) in enumerate(units.items()):
        # Minutes and months are both `m`: minutes follow hours or precede seconds.
        minutes = unit == "m" and (order[:n].endswith("h") or order[n + 1 : n + 2] == "s")
        if codes[i][0] == "[" and unit in _SECONDS:
            shown[i] = f"{seconds // _SECONDS[unit]:0{len(codes[i]) - 2}}"
        elif unit in "hs" or (minutes and len(codes[i]) < 3):
            shown[i] = f"{clock[unit]:0{min(len(codes[i]), 2)}}"
    return "".join(
        shown.get(i) or parts.get(codes[i]) or _literal([token]) for i, token in enumerate(tokens)
    )


def _literal(tokens: list[str]) -> str:
    text = ""
    for token in tokens:
        if token[0] in "_*":  # padding
            continue
        if token[0] in '"\\':
            text += token[1:].removesuffix('"')
        elif re.fullmatch(r"\[\$[^-]*(-(?![0-9A-F]{0,2}0[2-9][0-9A-F]{4}\]|.*,).*)?\]", token):
            text += token[2:-1].partition("-")[0]  # a currency or a language, but no calendar
        elif re.match(r"\[|[deymhs]", token, re.I) and not _COLOUR.fullmatch(token):
            raise ValueError(token)  # a condition, an exponent, part of a date, other numerals
        elif token[0] != "[":
            text += token
    return text
