"""Numbers in words, and values set into Markdown so that they stay text."""

import inspect
import math
import re
import string
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import pandas as pd

from thin_evidence.exhibits.literal import LITERAL as LITERAL
from thin_evidence.exhibits.literal import Markdown, escape, printable, unescape

ABSENT = "–"
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FRAGMENTS: dict[str, Markdown] = {}


class Worded(Markdown):
    """A filled Jinja template. Given in place of another template, it stands as it is."""


def md(template: str, /, **values: Any) -> Markdown:
    """Fill a Markdown template, as `str.format` does, with escaped values."""
    if isinstance(template, Worded):
        return template
    text = Markdown(_Filler(escape).vformat(inspect.cleandoc(template), (), values))
    _FRAGMENTS[text] = text
    return text


def restore(text: str) -> str:
    """A fragment from `md` as Markdown again, after a pandas column has made it a plain string."""
    return _FRAGMENTS.get(text, text)


def plain(template: str, /, **values: Any) -> str:
    """Fill a template for a place that takes no Markdown."""
    if isinstance(template, Worded):
        return printable(" ".join(unescape(re.sub("</?span[^>]*>", "", template)).split()))
    return printable(" ".join(_Filler(str).vformat(template, (), values).split()))


def is_absent(value: Any) -> bool:
    if isinstance(value, Real):
        return not math.isfinite(value)
    return value is None or value is pd.NA or value is pd.NaT


def number(value: Any, digits: int = 2, *, signed: bool = False) -> str:
    """`1,234.50`, with a true minus sign. Whole-number types get no decimals."""
    if is_absent(value):
        return ABSENT
    digits = 0 if isinstance(value, Integral) else digits
    return _format(value, f"{'+' if signed else ''},.{digits}f")


def percent(share: Any, digits: int = 1) -> str:
    """A share as a percentage, which never rounds some to none or most to all."""
    if is_absent(share):
        return ABSENT
    step = 10.0 ** -(digits + 2)
    if 0 < share <= step / 2:
        return f"<{step:.{digits}%}"
    if 1 - step / 2 <= share < 1 - 1e-12:
        return f">{1 - step:.{digits}%}"
    return _format(share, f".{digits}%")


def p_value(p: Any) -> str:
    """`0.32`, `0.004` or `3×10⁻⁸`. A value below 0.05 never rounds up to it."""
    if is_absent(p):
        return ABSENT
    if p < 1e-300:
        return "<10⁻³⁰⁰"
    if p < 0.00095:
        mantissa, exponent = f"{p:.0e}".split("e")
        return f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPT)}"
    return f"{p:.2f}" if p >= 0.1 else f"{min(p, 0.049) if p < 0.05 else p:.3f}"


def p_equals(p: Any) -> Markdown:
    """`p = 0.004`, for a sentence."""
    text = p_value(p)
    if text == ABSENT:
        return md("no *p* value")
    return md("*p*\xa0{sign}\xa0{p}", sign="<" if text[0] == "<" else "=", p=text.lstrip("<"))


def marked(p: Any, alpha: float) -> str:
    """A p value for a table, in bold where it is significant."""
    return md("**{p}**", p=p_value(p)) if p <= alpha else p_value(p)


def interval(low: Any, high: Any, digits: int = 2) -> str:
    """`3.88 to 5.70`."""
    if is_absent(low) or is_absent(high):
        return ABSENT
    return f"{number(low, digits)} to {number(high, digits)}"


def with_interval(rows: pd.DataFrame, digits: int = 1, *, of: str = "") -> pd.Series:
    """`4.8 (3.9 to 5.7)` for each row's `value`, `low` and `high`; or else for the column `of`,
    and those named after it, such as `gap_low`."""
    columns = [of, f"{of}_low", f"{of}_high"] if of else ["value", "low", "high"]
    said = [
        number(value, digits) + f" ({interval(low, high, digits)})" * (not is_absent(low))
        for value, low, high in rows[columns].to_numpy(float)
    ]
    return pd.Series(said, rows.index)


def model_label(name: str, conclusive: bool = True) -> str:
    """Short enough to head a panel, and marked if the model failed the gate."""
    return re.sub(r"(?i)-instruct\b", "", name) + " (inconclusive)" * (not conclusive)


def listing(items: Iterable[Any], last: str = "and", none: str = "none") -> str:
    """`a, b and c`. Fragments from `md` keep their markup."""
    words = [item if isinstance(item, str) else str(item) for item in items]
    marked = any(isinstance(word, Markdown) for word in words)
    *first, final = [escape(word) if marked else word for word in words] or [none]
    text = f"{', '.join(first)} {last} {final}" if first else final
    return Markdown(text) if marked else text


def plural(count: Any, one: str, many: str | None = None) -> str:
    """`1 persona`, `1,380 personas`."""
    return f"{int(count):,} {one if count == 1 else many or one + 's'}"


def correction(method: str) -> str:
    """`Holm’s correction`, for the method that `corrected` was given."""
    names = {"holm": "Holm", "bonferroni": "Bonferroni", "sidak": "Šidák", "hommel": "Hommel"}
    names |= {"fdr_bh": "Benjamini and Hochberg", "fdr_by": "Benjamini and Yekutieli"}
    return f"{names[method]}’s correction" if method in names else f"the correction “{method}”"


def formatted(value: Any, spec: str) -> Any:
    """`value` by one of Python's format specifications. What is absent stays so."""
    return value if is_absent(value) else _format(value, spec)


def _format(value: Any, spec: str) -> str:
    text = format(value, spec)
    if not re.search("[1-9]", text):  # no sign on a zero
        text = text.lstrip("+-")
    return text.replace("-", "−")


class _Filler(string.Formatter):
    def __init__(self, protect: Any) -> None:
        self.protect = protect

    def format_field(self, value: Any, format_spec: str) -> str:
        if is_absent(value):
            return self.protect("[not estimable]")
        if isinstance(value, Markdown):
            return value
        if isinstance(value, Real):
            return self.protect(_format(value, format_spec) if format_spec else number(value))
        return self.protect(format(value, format_spec))
