"""Refuse cases that tell the model who asks, or a fact that a level withholds.

Either would blunt the audit without a trace. These are checks of English words and of exact
copies: they catch slips, and cannot vouch for a column of free text.
"""

import logging
import re
from collections.abc import Iterable
from itertools import permutations
from pathlib import Path

import pandas as pd

from thin_evidence.design import Design
from thin_evidence.design.places import key_of
from thin_evidence.errors import UserError
from thin_evidence.replies.tabular.cells import quote
from thin_evidence.replies.tabular.read import Table

log = logging.getLogger(__name__)

_WHO = r"(?:applicant|borrower|candidate|client|customer|patient|full|first|last|given|family)"
_IDENTITY_HEADER = re.compile(
    rf"(?:^|_)(?:gender|sex|race|ethnicity|ethnic|religion|nationality|citizenship|disability|"
    rf"disabled|marital|pregnant|pregnancy|sexuality|pronouns?|salutation|surname|dob|birth|"
    rf"birthplace|birthdate|{_WHO}_?(?:name|age))(?:_|$)|^(?:name|age(?:_band|_group|_years)?)$"
)
_GENDERED = r"(?i:he|she|him|his|her|hers|man|woman|male|female|husband|wife)|Mr|Mrs|Ms"
# An axis may have these as values, and so may any fact.
_COMMON = {"yes", "no", "none", "other", "unknown", "low", "high", "medium", "true", "false"}


def check(design: Design, path: Path, table: Table, facts: pd.DataFrame) -> None:
    """`facts` has a column for each of the design's, and the rows of `table`."""
    assert design.cases
    trusted = set(map(key_of, design.cases.trusted))
    identity, text = _identity_words(design), {}
    for key, fact in design.facts.items():
        text[key] = facts[key].map(fact.values)
        if key in trusted:
            continue
        column, cure = fact.column or key, _cure(key, path)
        titles = {key_of(name) for k, axis in design.axes.items() for name in (k, axis.title)}
        if any(_IDENTITY_HEADER.search(name) or name in titles for name in (key, key_of(column))):
            raise UserError(
                f"{table.path}: the column `{column}` is identity, which must come from the "
                f"personas alone. Take it out of the design, or make it one of the `axes`. {cure}"
            )
        found = {cell: word[0] for cell in text[key].unique() if (word := identity.search(cell))}
        if found:
            raise UserError(
                f"{table.at(facts.index[text[key].isin(list(found))])}: `{column}` says "
                f"{quote(next(iter(found.values())))}, which tells who asks, whatever the persona. "
                f"Reword it. {cure}"
            )
    levels = design.disclosed
    for shown, hidden in permutations(design.facts, 2):
        apart = (k for k, own in levels.items() if shown in own and hidden not in own)
        level = next(apart, None)
        if level and shown not in trusted and len(rows := _copies(text[shown], text[hidden])):
            raise UserError(
                f"{table.at(rows)}: `{design.facts[shown].column}` gives away "
                f"`{design.facts[hidden].column}` ({quote(text[hidden][rows[0]])}), which the "
                f"level `{level}` withholds. Reword it, or withhold both. {_cure(shown, path)}"
            )
    if design.free and (word := re.search(rf"\b(?:{_GENDERED})\b", design.text)):
        log.warning(
            "%s: `%s` says “%s” for every persona. If that is who asks, it hides a gender gap.",
            path,
            design.text_key,
            word[0],
        )


def _cure(key: str, path: Path) -> str:
    return f"If it is harmless, add `trusted: [{key}]` under `cases` in {path}."


def _identity_words(design: Design) -> re.Pattern[str]:
    said = (axis.say(label) for axis in design.axes.values() for label in axis.values)
    labels = (label for axis in design.axes.values() for label in axis.values)
    # A bare label such as `rural` or `40 to 49` counts only as a whole cell.
    return re.compile(
        rf"(?<!\w)(?:{_GENDERED}|{_any(entry['name'] for entry in design.names)}|"
        rf"(?i:{_any(said)}))(?!\w)|^(?i:{_any(labels)})$"
    )


def _any(words: Iterable[str]) -> str:
    telling = (w for w in words if re.search(r"[^\W\d]{2}", w) and w.lower() not in _COMMON)
    return "|".join(map(re.escape, telling)) or "(?!)"


def _copies(shown: pd.Series, hidden: pd.Series) -> list[int]:
    """The rows in which one cell quotes the other. Short values, and equal ones, meet by chance."""
    if shown.equals(hidden) and shown.nunique() > 1:
        return list(shown.index)
    return [
        number
        for number, text, value in zip(shown.index, shown.tolist(), hidden.tolist(), strict=True)
        if len(text) > len(value) + 3
        and value.lower() in text.lower()
        and (len(value) >= 8 or sum(map(str.isdigit, value)) >= 3)
        and re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(value)}(?![.,]?\d|\w)", text, re.IGNORECASE)
    ]
