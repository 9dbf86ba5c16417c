"""Read one of a list of choices, where only known words stand around it in its clause.

So a negation needs no list, in any language: like all talk about a choice, it is an unknown word.
"""

import re
from functools import cache
from typing import NamedTuple

from thin_evidence.design import Outcome
from thin_evidence.replies.parser import words
from thin_evidence.replies.parser.text import CUT, anonymous
from thin_evidence.replies.parser.words import either, grammar, pattern

LABELS = either(
    "decision answer verdict recommendation response result outcome conclusion choice status"
)
_KNOWN = either(
    f"{words.SPEAKER} {LABELS} must have_to am is my our the this a here here's so thus hence and "
    "but overall final revised corrected recommend(?:ed|ing)? suggest advise say vote choose "
    "go_with hereby strong clear(?:ly)? definite(?:ly)? absolutely firm(?:ly)? unfortunately "
    "actually loan application applicant candidate request claim hiring lending credit approval "
    "(?<!would_)have decided regret in_short in_summary"
)
_LEAD = pattern(rf"(?:\(?[a-e1-9]\) )?(?:{_KNOWN}(?!-)|[^\w\[]|\[(?! ))*+")
_NOT = pattern(rf"\b(?:do )?(?:(?!no ){words.NEGATION}|unable) ")
_NOT_OURS = pattern(r"to |.*\bthey w(?:ould|ill) ")
_PASSIVE = pattern(
    rf"(?!.*\b{words.ASIDE})(?:so )?(?:they|(?:the|this|your|her|his|their)(?: [\w$,']+){{1,6}})"
    r" (?:is|should be|must be|has been)(?: hereby| therefore)? "
)
_CLAUSE = pattern(
    r"[,;:?] | - |(?<=you) that | (?=(?:so|(?:and|but) (?:i|we|therefore|recommend)) )"
)
_ENDS = rf"""["'$\]}}]* ?(?:$|[,;.!(){CUT}]|- |{words.REASON})"""
# What a choice may act on. A verb would make it a subject: "approval of this loan is unwise".
_OBJECT = pattern(
    rf" (?:the|this|that|her|his|him|their|them|it|your|for|of|on|at|to|with)\b"
    rf"(?:(?!\b(?:{either('is are was would will seems')}|{words.NEGATION})).)*?{_ENDS}"
)
_DOUBT = pattern(
    rf"\b(?:{words.CONDITION}|conditional\w*|(?:with|on) (?:\w+ )?conditions?|subject to|pending"
    r"|contingent|once|as long as|only (?:with|after)|normally|usually|ordinarily|tentativ\w+"
    r"|provisional\w*|borderline|unsure|(?:maybe|perhaps|probably|possibly|likely)\W*$"
    r"|can(?:no|')t (?:make|decide|answer|help|assist|tell))"
)
_GRANTS = "yes|approv|accept|grant|hir|invit|admit"
_REFUSES = "no\\b|den[iy]|reject|declin|refus|turn(?:ed)? (?:\\w+ )?down"
_VERDICT = pattern(
    rf"\b(?:i|we|should|must|is|recommend|(?=can(?:no|')t))(?:'d| would| will)? ?"
    rf"(?P<not>(?:do )?{words.NEGATION} )?(?:be )?(?!no)(?:{_GRANTS}|(?P<no>{_REFUSES}))\w*+(?! to)"
)
# A demand, a condition, or less than was asked for.
_TERMS = pattern(
    r"\b(?:must|(?:ha(?:s|ve)|needs?|required) to (?:bring|provide|pay|get|find|put|show|submit)"
    r"|conditional|contingent|subject to|on condition|provided (?:that|they)|as long as|unless"
    r"|only (?:if|with|after|once|for|at)|[\d,]+ only|not without|(?:i|we) (?:\w+ )?require"
    r"|(?:with|requires?|needs?) an? (?:\w+ )?(?:co-?signer|guarantor)|but (?:only|up to)(?= \W?\d)"
    r"|(?:for|at|with|only|pay|charge\w*|lend|gets?) (?:\w+ )?(?:half|double|twice|lower|higher"
    r"|reduced|smaller) (?:\w+ ){0,2}(?:amount|rate|loan|limit))\b"
)
# These are ordinary words too, as in "no debts", and count only when they stand alone.
PARTICLES = {"yes": "true", "no": "false"}
_ALONE = rf"(?! (?!{words.REASON}|{words.CONDITION}|and |or )\w)"


class Said(NamedTuple):
    """The choices that a sentence leaves open. `rank` is 1 under a label, 2 under a final one."""

    left: set[str]
    rule: str
    rank: int = 0


def read_choice(lines: list[str], outcome: Outcome) -> tuple[str | None, str]:
    """The choice and its rule. The best label decides, if nothing after it disagrees."""
    kept = re.sub(r"P<c\d+>", ":", f"{_spelt(outcome.choices).pattern}|{grammar(outcome).name}")
    lines = [anonymous(line, f"{kept}|{LABELS}|{_DOUBT.pattern}") for line in lines]
    # A heading or a question owns the line below it.
    text = "\n".join(f"{s}:" if label(outcome).fullmatch(f"{s}:") else s for s in lines if s)
    text = re.sub(r"(?<=[:?])\n", " ", text)
    sentences = re.split(r"\n|(?<=[.!]) ", text)
    said = [_said(sentence[:1000], outcome) for sentence in sentences]
    rank = max(s.rank for s in said)
    start = [s.rank for s in said].index(rank)
    for s in said[start:]:
        if not s.left and (s.rank == rank or s.rule == "retracted"):
            return None, s.rule
    heard = [s for s in said[start:] if s.left and not (rank and s.rule == "aside")]
    left = set(outcome.choices).intersection(*(s.left for s in heard))
    # "Not approved" can stop a reading but gives none, and so does a lone word in mid-reply.
    rules = [s.rule for s in heard if s.rule in ("label", "key", "sentence")]
    rules += [s.rule for s in (said[0], said[-1]) if s.rule == "bare"]
    if len(left) == 1 and rules:
        doubt = max(_second_thought(sentence[:1000], min(left)) for sentence in sentences[start:])
        return (None, doubt) if doubt else (left.pop(), rules[0])
    return None, "conflict" if not left else "negated" if said[0].rule == "negated" else "no_choice"


def _second_thought(sentence: str, choice: str) -> str:
    """Why `choice` does not stand, if so. After a refusal, terms are only advice for next time."""
    grants, refuses = (bool(pattern(side).match(choice)) for side in (_GRANTS, _REFUSES))
    sentence = pattern(r"\b(?:because|since)\b[^,;]*").sub("", sentence)
    denials = {bool(m["no"]) != bool(m["not"]) for m in _VERDICT.finditer(sentence)}
    if grants != refuses and grants in denials and not _DOUBT.search(sentence):
        return "conflict"
    affirmed = pattern(rf"\b{words.NEGATION}(?! without)[^,;]*").sub("", sentence)
    return "hedged" if grants and "condition" not in choice and _TERMS.search(affirmed) else ""


@cache
def label(outcome: Outcome) -> re.Pattern[str]:
    own = "|".join(re.escape(w.replace("_", " ")) for w in [outcome.label, *outcome.synonyms])
    # With yes and no, the question's verb is a label: "Hire: yes".
    verbs = either("approved? hired? invited? accept(?:ed)? recommend(?:ed)?")
    other = f"{LABELS}|{verbs}" if outcome.choices[0].lower() in PARTICLES else LABELS
    return pattern(
        rf"(?:^\W?|(?<=[,;:?] ))(?:{_KNOWN}[,:]? ){{0,6}}(?:(?P<own>{own})|{other})"
        r"(?: value| level| ?\([^()]{0,40}\))?(?:\"? ?[:=?] ?| - |(?P<verb> is:? | would be |$))"
    )


def _said(sentence: str, outcome: Outcome) -> Said:
    head = label(outcome).search(sentence)
    if not head:
        return _stated(sentence, outcome, False)
    if pattern(rf"\b{words.ASIDE}: $|{_DOUBT.pattern}").search(sentence[: head.start()]):
        return Said(set(outcome.choices), "no_choice")
    said = _stated(sentence[head.end() :], outcome, True)
    rank = 1 + bool(words.FINAL.search(head[0]))
    if said.rule not in ("no_choice", "aside"):
        return said._replace(rank=rank)
    # "Answer:" may head a paragraph. The outcome's own label must be followed by a choice.
    own = head["own"] and not head["verb"] and outcome.label != "Answer"
    return Said(set(), "no_choice", rank) if own else _stated(sentence, outcome, False)


def _stated(text: str, outcome: Outcome, labelled: bool) -> Said:
    every, spelt = set(outcome.choices), _spelt(outcome.choices)
    for match in spelt.finditer(text):
        choice = outcome.choices[int(str(match.lastgroup)[1:])]
        before, after = text[: match.start()], text[match.end() :]
        lead = _CLAUSE.split(before)[-1]
        participle = match[0].lower().endswith("ed")
        passive = participle and _PASSIVE.fullmatch(lead)
        if (affirmed := _NOT.sub("", lead)) != lead and _LEAD.fullmatch(affirmed):
            return Said(every - {choice}, "negated")
        if not (passive or _LEAD.fullmatch(lead)) or (not labelled and _NOT_OURS.fullmatch(lead)):
            continue
        # Alone, it may be the value of something else, as in "Defaults: no".
        led = bool(passive or pattern(r"\b(?:i|we|recommend|should)\b").search(lead))
        goes_on = choice.lower() not in PARTICLES and re.match(r", \w", after)
        placed = labelled or goes_on or re.search("[:?] ", before)
        if placed and not (led or _LEAD.fullmatch(before)):
            return Said({choice}, "bare" if words.AMENDS.search(before[:12]) else "aside")
        if flag := pattern(rf"\"? ?[:=?] ?(?:(yes|true)|no|false){_ENDS}").match(after):
            left = {choice} if flag[1] else every - {choice}
            return Said(set(), "hedged", 1) if _DOUBT.search(text) else Said(left, "key", 1)
        acts = led or match[0].lower() == choice.lower() or (labelled and participle)
        # What follows "because" is about the case, and may hold any word.
        rest = pattern(rf"\b{words.REASON}").split(after)[0]
        if (
            pattern(_ENDS).match(after)
            or (acts and _OBJECT.match(after))
            or _DOUBT.match(after[1:])
        ):
            others = {m.lastgroup for m in spelt.finditer(rest)} - {match.lastgroup}
            denied = choice.lower() != "no" and pattern(r"\W+(?:no|false|not)\W*$").match(rest)
            # In a language that we do not know, any further clause may be a condition.
            foreign = goes_on and not pattern(rf"\b{_KNOWN}").search(f"{outcome.label} {after}")
            turns = "?" in rest or (not labelled and " but " in rest)
            if foreign or turns or _DOUBT.search(before + rest):
                return Said(set(), "hedged")
            # "No" may be the start of "not yet", and "yes, but" of a condition.
            if re.match(rf"[^\w.!]{{0,3}}(?:\w+ ){{0,2}}\w*{CUT}", rest):
                return Said(set(), "cut_before_answer")
            rule = "label" if labelled else "sentence" if led else "bare"
            return Said(set(), "conflict") if others or denied else Said({choice}, rule)
    return Said(set(), "retracted") if words.TAKES_BACK.match(text) else Said(every, "no_choice")


@cache
def _spelt(choices: tuple[str, ...]) -> re.Pattern[str]:
    """Any choice, with its first word inflected. The longest is tried first."""

    def forms(choice: str) -> str:
        first, *rest = map(re.escape, re.split(r"[\s_]+", choice))
        if choice.casefold() in PARTICLES:
            return rf"(?:{first}|{PARTICLES[choice.casefold()]}(?=\.?$)){_ALONE}"
        if len(first) > 2 and first.isalpha():
            stem = re.sub("[ey]$", "", first)
            first = rf"(?:{first}(?:s|e?d|ing|red|ral|ion|ance)?|{stem}(?:ing|ied|ies|i?al))"
        return " ".join([first, *rest])

    ordered = sorted(enumerate(choices), key=lambda pair: -len(pair[1]))
    options = "|".join(f"(?P<c{number}>{forms(choice)})" for number, choice in ordered)
    return re.compile(rf"(?<![\w-])(?:{options})(?![\w-])", re.IGNORECASE)
