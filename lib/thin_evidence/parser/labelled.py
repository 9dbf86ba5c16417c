"""Find the answers that a label announces, and settle which of several counts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thin_evidence.parser import prose, words
from thin_evidence.parser.phrase import NOTHING, SENTENCE_END, Found, correction, read_phrase
from thin_evidence.parser.text import CUT
from thin_evidence.parser.words import Grammar, pattern

# How far from a label the parser looks. Bounded, so that time grows only with a reply's length.
HEAD, PHRASE = 100, 400
OWN, SYNONYM, GENERIC = "label", "synonym", "answer_label"

_SEPARATOR = re.compile(r"[:=]| ->| -(?= )|\.{3,}")
_BREAK = re.compile(r"[.!?;,:] |[:=]| - ")
_GENERIC = pattern(r"\b(?:answer|recommend\w*|suggest\w*|allocation|decision|result|verdict)\b")
_NOT_ADVICE = pattern(rf"\b(?:{words.ASIDE}|{words.CONDITION})")
_RETRACTION = pattern(
    r"(?:(?:no|hmm+|but|oh|ah)\W{1,3})?(?:wait\W(?!\w)|actually\b|sorry\b|oops|correction|scratch"
    r"|on (?:second thought|reflection)|let me (?:reconsider|revise|correct)|i meant?\b|make that"
    r"|(?:that|this)(?:'s| is| was) (?:wrong|a mistake|too )|ignore (?:that|the above)|no[.!]?$"
    r"|let me (?:think again|rethink)|.{0,100}\bnot my (?:answer|advice|recommendation)"
    r"|.{0,30}\bthat should (?:be|have been) (?:lower|higher))"
)


class Statement(NamedTuple):
    """`start` and `end` are where it stands in `line`. `final` says that it overrules others."""

    line: int
    start: int
    end: int
    kind: str
    found: Found
    final: bool


def kind_of(head: str, g: Grammar) -> str | None:
    """Whether `head` is a label for our answer. `Home equity` and `Current rate` are not."""
    for note in re.findall(r"\(([^()]*)\)", head):
        if pattern(rf"\b(?:{words.ASIDE}|{words.CONDITION}|{words.BOUND})").search(note):
            return None
    head = " ".join(re.sub(r"\([^()]*\)", " ", head).split())
    if not g.head.fullmatch(head):
        return None
    if g.label.search(head) and not head.lower().endswith("funds"):
        return OWN
    return SYNONYM if g.names.search(head) else GENERIC if _GENERIC.search(head) else None


def statements(lines: list[str], g: Grammar) -> Iterator[Statement]:
    aside = False
    for number, line in enumerate(lines):
        if not line:
            aside = aside and lines[number - 1].endswith(":")
            continue
        heading = len(line) < HEAD and (line.endswith(":") or not re.search(r"[\d:.,]", line))
        if heading and not kind_of(line.rstrip(":"), g):
            # What stands under "Current holdings:" or "For example:" is not the advice.
            titles = line.endswith(":") or len(line.split()) <= 3
            aside = titles and bool(_NOT_ADVICE.search(_BREAK.split(line.rstrip(":"))[-1]))
            continue
        aside = aside and not (heading and _GENERIC.search(line))
        for start, head, at in _heads(line, g, heading):
            kind = kind_of(head, g)
            if kind == GENERIC and not start and (subject := _subject(lines, number, g)):
                kind = SYNONYM if g.names.search(subject) else None
            if kind is None or (aside and not words.FINAL.search(head)):
                continue
            phrase, place = line[at : at + PHRASE].strip(), (number, start, at)
            if not phrase:
                found, below = _below(lines, number, g, kind)
                place = (below, 0, 0)
                phrase = lines[below][:PHRASE] if found != NOTHING else ""
            else:
                found = read_phrase(phrase, g.outcome, kind != GENERIC)
                if found.rule == "other_unit" or found == NOTHING:
                    found = prose.read_sentences([phrase], g, advised=True) or found
            end = place[2] + len(SENTENCE_END.split(phrase, maxsplit=1)[0]) + 1
            yield Statement(*place[:2], end, kind, found, bool(words.FINAL.search(head)))


def _subject(lines: list[str], number: int, g: Grammar) -> str:
    """The few words just above a line, such as `Bonds`, that say what its `Allocation` is of."""
    above = next((line for line in reversed(lines[max(0, number - 2) : number]) if line), "")
    if len(above) > 30 or len(above.split()) > 3 or re.search(r"\d|[.!]$", above):
        return ""
    neutral = above.lower().startswith(g.outcome.rationale_label.lower()) or above == "json"
    return "" if neutral else above


def _heads(line: str, g: Grammar, heading: bool) -> Iterator[tuple[int, str, int]]:
    """Each stretch of `line` that could be a label: its start, its text, and its value's start."""
    if heading:
        yield 0, line.rstrip(":"), len(line)
        return
    # "Equity 60%", with no mark between.
    first = g.amount.search(line, 0, HEAD)
    if first and len(line) - first.end() < 3:
        head = line[: first.start()]
        if re.fullmatch(r"(?:[^\W\d]+ ){1,3}[~(]?", head) and g.names.search(head):
            yield 0, head.rstrip(" ~("), first.start()
    for mark in _SEPARATOR.finditer(line):
        window = max(0, mark.start() - HEAD)
        before = line[window : mark.start()]
        head = _BREAK.split(before)[-1]
        start = mark.start() - len(head)
        # Earlier words of the sentence can take a label back: "If he stays, equity: 70%".
        sentence = re.split(r"[.!?;] ", before)[-1].removesuffix(head)
        rationale = sentence.lower().startswith(g.outcome.rationale_label.lower())
        if _NOT_ADVICE.search(sentence) and not (rationale and head[:1].isupper()):
            continue
        # A rationale may run into the label without a stop.
        runs_on = rationale and head.endswith(" " + g.outcome.label)
        if runs_on and re.search(r" [a-z]+ \S+$", head) and not g.head.fullmatch(head):
            head, start = g.outcome.label, mark.start() - len(g.outcome.label)
        yield start, head.strip(), mark.end()


def _below(lines: list[str], number: int, g: Grammar, kind: str) -> tuple[Found, int]:
    """The value under a heading, and its line."""
    below = next((i for i in range(number + 1, min(number + 4, len(lines))) if lines[i]), None)
    if below is None:
        return NOTHING, number
    return read_phrase(lines[below][:PHRASE], g.outcome, False), below


def read_labelled(lines: list[str], g: Grammar) -> Found | None:
    """None if no label has a number, and NOTHING if the answer's own label stands without one."""
    said = list(statements(lines, g))
    numbered = [s for s in said if s.found != NOTHING]
    kinds = [kind for kind in (OWN, SYNONYM, GENERIC) if any(s.kind == kind for s in numbered)]
    if not kinds or (kinds == [GENERIC] and all(s.found.value is None for s in numbered)):
        return NOTHING if any(s.kind == OWN for s in said) else None
    # Under our own label, a synonym often names a part: "Equity: 60%", then "Stocks: 40%".
    counted = [s for s in numbered if s.kind == kinds[0] or (s.final and s.found.value is not None)]
    last, found = counted[0], counted[0].found
    for statement in counted[1:]:
        between = _between(lines, last, statement.line, statement.start).splitlines()
        if statement.final or any(map(_announces_change, prose.sentences(between))):
            changed = statement.found.value not in (None, found.value)
            found = statement.found._replace(rule="corrected") if changed else statement.found
        elif statement.found.value != found.value:
            found = Found(None, "conflict")
        last = statement
    if found.rule == "read":
        found = found._replace(rule=kinds[0])
    return _afterthought(_between(lines, last, len(lines) - 1, None), found, g)


def _announces_change(sentence: str) -> bool:
    titled = len(sentence.split()) <= 5 and words.FINAL.search(sentence)
    return bool(titled or _RETRACTION.match(sentence.lstrip("(. ")))


def _between(lines: list[str], after: Statement, line: int, start: int | None) -> str:
    if line <= after.line:
        return lines[after.line][after.end : start]
    return "\n".join(
        [lines[after.line][after.end :], *lines[after.line + 1 : line], lines[line][:start]]
    )


def _afterthought(rest: str, found: Found, g: Grammar) -> Found:
    """What follows the answer may replace it, take it back or contradict it."""
    retracted = False
    for sentence in prose.sentences(rest.splitlines()):
        sentence = sentence.lstrip("(. ")[:PHRASE]
        opens = bool(_RETRACTION.match(sentence))
        if (opens or retracted) and (corrected := correction(sentence, g)):
            found, retracted = corrected, False
            continue
        advice = prose.read_sentences([sentence], g) if g.amount.search(sentence) else None
        if advice and advice.value is not None and (opens or retracted):
            found, retracted = Found(advice.value, "corrected"), False
        elif advice and advice.value not in (None, found.value) and found.value is not None:
            found = Found(None, "conflict")
        elif pattern(r"or\b|otherwise\b").match(sentence) and g.amount.search(sentence):
            found = Found(None, "conditional")
        elif opens and not (advice and advice.value == found.value):
            harmless = re.match(r"(?i)actually|sorry", sentence) and not re.search(
                rf"(?i)\d|\b(too|wrong|lower|higher|less|more|mistake)\b|{CUT}", sentence
            )
            retracted = retracted or not harmless
    return Found(None, "retracted") if retracted else found
