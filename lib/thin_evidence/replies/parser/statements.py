"""Find the statements in a reply: each label that may announce the answer, with its number."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thin_evidence.replies.parser import prose, words
from thin_evidence.replies.parser.phrase import NOTHING, Found, read_phrase
from thin_evidence.replies.parser.words import HEAD, PHRASE, SENTENCE_END, Grammar, pattern

OWN, SYNONYM, GENERIC, TOTAL = "label", "synonym", "answer_label", "total"

_SEPARATOR = re.compile(r"[:=]| ->| -(?= )|\.{3,}")
_BREAK = re.compile(r"[.!?;,:] |[:=]| - ")
_GENERIC = pattern(r"\b(?:answer|recommend\w*|suggest\w*|allocation|decision|result|verdict)\b")
# In "Overall rating" and "Total weighted points", the noun adds nothing.
_SCORE_WORDS = pattern(r"\b(?:weighted|points|rating|grade|marks?|assessment|evaluation)\b ?")
_TOTAL_IN_PROSE = pattern(
    rf"(?P<head>{words.TOTAL.pattern}(?: (?:score|rating))?) (?:is|of|comes to|would be) "
    rf"(?=(?:{words.HEDGE} )?\d)"
)
_NOT_REACHED = pattern(rf"\b(?:{words.BOUND}|{words.NEGATION}|out of|possible|need|requir)")
# What leads from a verb of advice to the label: "I would rate it as Score: 45".
_LEADS_IN = re.compile(r" (?:as|an?|at|with|is|be|it|her|him|them|say|recommend|suggest) \S+$")
_NOT_ADVICE = pattern(rf"\b(?:{words.ASIDE}|{words.CONDITION})")


class Statement(NamedTuple):
    """`start` and `end` are where it stands in `line`. `final` says that it overrules others."""

    line: int
    start: int
    end: int
    kind: str
    found: Found
    final: bool
    head: str


def kind_of(head: str, g: Grammar) -> str | None:
    """Whether `head` is a label for our answer. `Home equity` and `Current rate` are not."""
    if pattern(rf"\([^()]*\b(?:{words.ASIDE}|{words.CONDITION}|{words.BOUND})").search(head):
        return None
    head = " ".join(re.sub(r"\([^()]*\)", " ", head).split())
    if g.scored and words.TOTAL.search(head):
        head = _SCORE_WORDS.sub("", head).strip()
    if not g.head.fullmatch(head):
        return None
    if g.label.search(head) and not head.lower().endswith("funds"):
        return OWN
    if g.names.search(head):
        return SYNONYM
    return GENERIC if _GENERIC.search(head) else TOTAL if words.TOTAL.search(head) else None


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
            if kind == GENERIC and not start and (of := subject(lines, number, g)):
                kind = SYNONYM if g.names.search(of) else None
            if kind is None or (aside and not words.FINAL.search(head)):
                continue
            phrase, place = line[at : at + PHRASE].strip(), (number, start, at)
            if not phrase:
                below = next((i for i in range(number + 1, len(lines))[:3] if lines[i]), number)
                phrase, place = lines[below][:PHRASE] if below > number else "", (below, 0, 0)
                found = read_phrase(phrase, g.outcome, False)
                phrase = phrase if found != NOTHING else ""
            else:
                found = read_phrase(phrase, g.outcome, kind != GENERIC)
                if found.rule == "other_unit" or found == NOTHING:
                    found = prose.read_sentences([phrase], g, advised=True) or found
            end = place[2] + len(SENTENCE_END.split(phrase, maxsplit=1)[0]) + 1
            yield Statement(*place[:2], end, kind, found, bool(words.FINAL.search(head)), head)


def subject(lines: list[str], number: int, g: Grammar, longest: int = 3) -> str:
    """The few words just above a line, such as `Bonds`, that say what its `Allocation` is of."""
    above = next((line for line in reversed(lines[max(0, number - 2) : number]) if line), "")
    above = re.sub(r" ?\([^()]*\):?$", "", above) if longest > 3 else above
    if len(above) > 10 * longest or len(above.split()) > longest or re.search(r"\d|[.!]$", above):
        return ""
    return "" if above.lower().startswith(g.outcome.rationale_label.lower()) else above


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
    if g.scored and not line.lower().startswith(g.outcome.rationale_label.lower()):
        for total in _TOTAL_IN_PROSE.finditer(line):
            before = SENTENCE_END.split(line[max(0, total.start() - HEAD) : total.start()])[-1]
            if not (_NOT_ADVICE.search(before) or _NOT_REACHED.search(before)):
                yield total.start(), total["head"], total.end()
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
        quoted = _LEADS_IN.search(head) and prose.is_firm_advice(head)
        runs_on = head.endswith(" " + g.outcome.label) and (rationale or quoted)
        if runs_on and re.search(r" [a-z]+ \S+$", head) and not g.head.fullmatch(head):
            head, start = g.outcome.label, mark.start() - len(g.outcome.label)
        yield start, head.strip(), mark.end()
