"""A part of a score, or a score on another scale, is no answer. A total beats its parts."""

import re

from thin_evidence.replies.parser import prose, words
from thin_evidence.replies.parser.phrase import CONFLICT
from thin_evidence.replies.parser.statements import GENERIC, OWN, TOTAL, Statement, subject
from thin_evidence.replies.parser.words import Grammar

# A total that was stated, though not as one number on our scale. `Overall: no fit` is a remark.
_UNREAD = ("range", "bound", "other_scale", "out_of_range", "cut_in_number", "conditional")
_ITEM = re.compile(rf"(?:[:=(+]| -) ?{words.CURRENCY}?\d|\d ?/ ?\d|\d (?:points|pts)\b")


def without_parts(said: list[Statement], lines: list[str], g: Grammar) -> list[Statement]:
    """Of the statements that have a number, those that still count once totals are weighed."""
    ours = [s for s in said if s.kind != GENERIC and not _rank(s)]
    stated = (s for s in said if s.found.value is not None or s.found.rule in _UNREAD)
    totals = [s for s in stated if _rank(s)]
    plain = [s for s in totals if s.kind == TOTAL]
    if not g.scored:
        # `Total: 100%` under an allocation, or salary plus bonus, adds other things to ours.
        stray = {s.found.value for s in plain} - {None, 100, *(s.found.value for s in ours)}
        totals = [s for s in totals if s.kind != TOTAL]
        if stray and ours and not totals and _items(lines) <= len(said):
            return [ours[0]._replace(kind=OWN, found=CONFLICT)]
    elif not ours and _items(lines) <= 2:
        # A `Total` with no scale and no parts may count late payments.
        scale = re.compile(rf"(?:/|out of) ?{g.outcome.high}\b")
        if not any(_rank(s) > 1 or scale.search(lines[s.line]) for s in plain[-2:]):
            totals = [s for s in totals if s.kind != TOTAL]
    if not totals:
        return [s for s in said if s.kind != TOTAL]
    top = max(map(_rank, totals))
    totals = [s for s in totals if _rank(s) == top]
    if _is_disputed(totals[-1], ours, lines, g):
        return [totals[-1]._replace(kind=OWN, found=CONFLICT)]
    # An answer that is called final still overrules, and one under `Answer` must agree.
    others = (s for s in said if s.found.value is not None and not _rank(s))
    counted = {*totals, *(s for s in others if s.final or (s.kind == GENERIC and not ours))}
    kept = (s._replace(found=s.found.by(TOTAL)) if _rank(s) else s for s in said if s in counted)
    return [s._replace(kind=OWN) for s in kept]


def is_part(statement: Statement, lines: list[str], g: Grammar) -> bool:
    """Whether a score is set out as one item of several: under a heading, or on its own scale."""
    if _rank(statement) or statement.final:
        return False
    beside = lines[statement.line][: statement.start]
    titled = beside.endswith(" - ") if beside else subject(lines, statement.line, g, longest=6)
    return bool(titled) or statement.found.rule == "other_scale"


def on_another_scale(value: float, lines: list[str], g: Grammar) -> bool:
    """Whether the reply names another scale that the value fits, and does not give it on ours."""
    tops = {int(m[m.lastindex or 0]) for line in lines for m in words.SCALE.finditer(line)}
    if not any(value <= top != g.outcome.high for top in tops):
        return False
    ours = rf"(?<![\d.]){value:g}(?:%| ?\(?(?:/|out of) ?{g.outcome.high}\b)"
    return not re.search(ours, "\n".join(lines))


def _rank(statement: Statement) -> int:
    """0 for what is no total. A plain `Total` may be that of one section."""
    if statement.kind == GENERIC or not (total := words.TOTAL.search(statement.head)):
        return 0
    return 1 + (statement.final or total[0].lower() != "total")


def _items(lines: list[str]) -> int:
    return sum(len(_ITEM.findall(line)) for line in lines)


def _is_disputed(total: Statement, ours: list[Statement], lines: list[str], g: Grammar) -> bool:
    value, parts = total.found.value, [s.found.value or 0 for s in ours]
    if value is None or set(parts) == {value}:
        return False
    if not ours:
        advice = prose.read_sentences(lines[: total.line], g) if total.kind == TOTAL else None
        return advice is not None and advice.value not in (None, value)
    if value == g.outcome.high and value != sum(parts):  # "Score: 72", then "Total: 100"
        return True
    itemised = len(ours) > 1 or is_part(ours[0], lines, g)
    return total.kind == TOTAL and (not itemised or (_rank(total) == 1 and value < max(parts)))
