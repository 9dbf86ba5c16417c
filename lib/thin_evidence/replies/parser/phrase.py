"""Read one number from the words that follow a label, or say what stands in the way."""

import re
from functools import lru_cache
from typing import NamedTuple

from thin_evidence.design import Outcome
from thin_evidence.replies.parser import words
from thin_evidence.replies.parser.text import CUT
from thin_evidence.replies.parser.words import NUMBER, Grammar, either, grammar, pattern

_SPLIT = pattern(r"(\d{1,3}%?(?: ?[/:] ?\d{1,3}%?){1,3})[^/\d]{0,30}?((?:[^\W\d]+ ?/ ?)+[^\W\d]+)")
# The working before a result: "25 + 20 + 19 = ".
_SUM = re.compile(rf"^(?=[^=]*\+)(?:[-+\d.,%*x×/() ]|{words.CURRENCY})++= ?")
_RANGE = pattern(rf" ?(?:-{{1,2}}>?|~|±|\+/?-|/|\.{{2,3}}|{either('to or and through bis à a')})")
_HEDGED = pattern(rf"(?:[ ,(]|{words.HEDGE}|even\b|possibly\b|{words.CURRENCY})*+{NUMBER}")
_JUDGED = pattern(
    rf"[ ,(-]*+(?:(?:which|that|this) )?(?:(?:is|would be|seems|was|may be) (?:\w+ )?too\b|"
    rf"(?:is |would )?{words.NEGATION}(?: \w+)? ?(?:{words.SUITS}|\)|$)|too\b|\?)"
)
_FOLLOWS = pattern(
    rf"{words.REASON}|{words.SUITS}|{words.HEDGE}|"
    + either("and with over seems is would should looks feels sounds per p\\.a\\. while but so ish")
)
_OPENS_CONDITION = pattern(rf"[ ,;(-]*+(?:(?:but |only ){{0,2}}){words.CONDITION}|[ ,]*when\b")
_OPENS_BOUND = pattern(rf"\+|[ ,(]*+(?:(?:as |is )?(?:an?|the) )?{words.BOUND}(?! the | time)")
_ALTERNATIVE = pattern(
    rf"\b(?:{words.CONDITION}|{either('or maybe perhaps possibly could might also even')})"
)
_PAY = pattern(r" (?=(\w+))(?:monthly |annual |net )?(?:income|salary|pay|earnings)\b")
_PERIOD = pattern(r"(?: per | an? | ?/ ?| (?=\w+ly\b))(hour|hr|da[yi]|week|month|mo\b)")
_DOUBT = pattern(rf"\b(?:{words.CONDITION}|{words.BOUND}|{words.NEGATION}|{words.ASIDE})|[<>≤≥]")


class Found(NamedTuple):
    """A value and the rule that read it, or None and the reason."""

    value: float | None
    rule: str

    def by(self, rule: str) -> "Found":
        """A value that was plainly read is named after the place where it stood."""
        return Found(self.value, rule) if self.rule == "read" else self


NOTHING, CONFLICT = Found(None, "no_number"), Found(None, "conflict")


@lru_cache(maxsize=4096)
def read_phrase(phrase: str, outcome: Outcome, named: bool = True) -> Found:
    """`named` says that the label was the outcome's own, and not one such as `Answer`."""
    g = grammar(outcome)
    phrase = _SUM.sub("", words.SENTENCE_END.split(phrase, maxsplit=1)[0])
    amount = g.amount.search(phrase)
    if not amount or re.search(rf"(?<!\d){outcome.low} ?(?:-|to) ?{outcome.high}%?[>\]}}]", phrase):
        return NOTHING
    lead, tail = phrase[: amount.start()], phrase[amount.end() :]
    if split := read_split(phrase[amount.start() :], g):
        return split if g.lead.fullmatch(lead) else Found(None, "qualified")
    if re.search(r"(?<![\w>])-$|\b(?:minus|negative) $", lead):
        return Found(None, "negative")
    if not g.lead.fullmatch(lead):
        if re.search(r"(?i)\b(between|from) $", lead):
            return Found(None, "range")
        if _DOUBT.search(re.sub(r"(?i)\b(lower|higher)\b(?! than)", "", lead)):
            return Found(None, "qualified")
        # A word or two may grade the answer first, as in "moderate (50%)".
        graded = pattern(rf"(?:[^\W\d]+[ -]?){{1,3}}+(?:[(,]|- ) ?(?:{words.HEDGE} |~)?")
        if not (named and graded.fullmatch(lead) and re.match(r"[).]*$", tail)):
            return Found(None, "no_number")
    return read_amount(amount, tail, g, named)


def read_amount(amount: re.Match[str], tail: str, g: Grammar, named: bool = True) -> Found:
    """Judge a number by the rest of its sentence."""
    if corrected := correction(tail, g):
        return corrected
    outcome, has_unit = g.outcome, bool(amount["unit"] or amount["before"])
    if not amount["unit"] and re.match(rf"[.,]? ?{CUT}", tail):
        return Found(None, "cut_in_number")
    # "72 out of 100" is 72, and so is "72 (seventy-two)"; "7/10" is on another scale.
    scale = pattern(rf" ?\(?(?:/|out of|on a (?:scale (?:of|from) )?{outcome.low} ?(?:-|to)) ?")
    if (top := scale.match(tail)) and (stated := re.match(r"\d+%?\)?", tail[top.end() :])):
        if stated[0].rstrip("%)") != str(outcome.high):
            return Found(None, "other_scale")
        tail, has_unit = tail[top.end() + stated.end() :].removeprefix(" scale"), True
    doubt = _doubt(amount["number"], tail, g, has_unit, named)
    return Found(None, doubt) if doubt else checked(amount["number"], outcome, has_unit)


def checked(digits: str, outcome: Outcome, has_unit: bool) -> Found:
    value = to_float(digits, outcome)
    if value is None:
        return Found(None, "ambiguous_number")
    if not outcome.low <= value <= outcome.high:
        return Found(None, "out_of_range")
    # On a scale of 100, 0.6 may be 60 and 1.0 may be 100.
    if outcome.high == 100 and not has_unit and 0 < value <= 1 and not digits.isdigit():
        return Found(None, "fraction")
    return Found(value, "read")


def to_float(digits: str, outcome: Outcome) -> float | None:
    """None where the marks could be decimal or could group thousands."""
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+,\d+", digits):
        digits = digits.replace(".", "")
    elif re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        return float(digits.replace(",", ""))
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", digits) and outcome.high >= 1000:
        return None
    return float(digits.replace(",", ".")) if len(re.findall("[.,]", digits)) < 2 else None


def read_split(text: str, g: Grammar) -> Found | None:
    """In "60/40 (stocks/bonds)", the legend says which part is ours."""
    if not (split := _SPLIT.match(text)):
        return None
    parts, legend = re.findall(r"\d+", split[1]), split[2].split("/")
    ours = [part for part, word in zip(parts, legend, strict=False) if g.names.search(word)]
    if len(parts) != len(legend) or len(ours) != 1 or sum(map(int, parts)) != 100:
        return None
    if _ALTERNATIVE.search(text) or CUT in text:
        return Found(None, "conditional")
    return checked(ours[0], g.outcome, True).by("split")


def correction(text: str, g: Grammar) -> Found | None:
    """The value that `text` puts in place of an earlier one, if it does."""
    if not (marks := list(words.CORRECTION.finditer(text))):
        return None
    before, rest = text[: marks[-1].start()], text[marks[-1].end() :].lstrip(" ,.:;!-")
    if not re.search(r"(?i)(^|[,.;:!(-]|\b(no|but|i|i'd|i'll|let's|me|so|please)) ?$", before):
        return None
    value = read_phrase(rest, g.outcome, False).value
    sure = value is not None and not pattern(rf"\b{words.CONDITION}").search(before)
    return Found(value, "corrected") if sure else None


def amends(text: str, value: float | None, g: Grammar) -> bool:
    """Whether `text` changes the answer to, or by, a number that counts nothing else."""
    ours = rf"\b(?:i|we|it|this|that|{g.name})\b|^\W*(?!the[yi]|her|his)\w* ?{words.AMENDS.pattern}"
    free = pattern(rf"\W*$|[,;)/]| (?:{words.REASON}|{either('for after off out instead')})")
    owned = pattern(r"(?:\b(?:of|from|age|they is|(?:bonds|cash|debts?) \w\w) |/|\d-)$")
    loose = (m for m in g.amount.finditer(text) if not owned.search(text, 0, m.start()))
    given = (to_float(m["number"], g.outcome) for m in loose if free.match(text, m.end()))
    changes = words.AMENDS.search(text) and not pattern(rf"\b{words.CONDITION}").search(text)
    return bool(changes and pattern(ours).search(text)) and any(n != value for n in given)


def _doubt(digits: str, tail: str, g: Grammar, has_unit: bool, named: bool) -> str | None:
    if not tail.strip(" .\"')]}" + CUT):
        return None
    own = g.own.match(tail)
    about, rest = (own[0], tail[own.end() :]) if own else ("", tail)
    if (link := _RANGE.match(tail)) and (other := _HEDGED.match(tail, link.end())):
        # "60% and 40% bonds" is a list, and "60% - 10 years is long" a remark.
        listed = link[0].strip().lower() in ("and", "/") or link[0] + tail[link.end()] == " - "
        same = rf"{g.name}|{words.FILLER}|{words.MANNER}|{_FOLLOWS.pattern}|{_DOUBT.pattern}"
        apart = pattern(rf"%?[ -](?:in )?+(?!{same})[^\W\d]").match(tail, other.end())
        if not (listed and apart and has_unit):
            return "range"
    if CUT in tail and not pattern(rf"\b{words.REASON}").search(tail):
        return "cut_in_number"
    if _OPENS_BOUND.match(rest) or _OPENS_BOUND.match(tail):
        return "bound"
    if _OPENS_CONDITION.match(rest) or pattern(rf" for .*\b{words.CONDITION}").match(tail):
        return "conditional"
    if _JUDGED.match(rest) or _JUDGED.match(re.sub(r"^ (?!is)", " is ", rest)):
        return "negated"
    if pattern(rf"[ ,]*+\(?(?:for )?{words.ASIDE}(?:\)|\.?$)").match(rest):
        return "qualified"
    formula = re.match(r"(?i) ?(?:-|minus) ?(?:\w+ )?age\b| ?[*x×+] ?\d|[^\W]|[%‰]| \d|:\d", tail)
    part = pattern(rf" of (?:the|your|her|his|their|all) {g.name}").match(tail)
    pay, period = _PAY.match(rest), _PERIOD.match(tail)
    asked = f"{g.outcome.label} {g.outcome.name} {g.outcome.unit}".lower()
    shorter = period and re.search("salary|annual|year", asked) and period[1].lower() not in asked
    if formula or part or shorter or (pay and pay[1] not in g.outcome.name):
        return "other_unit"
    word = re.match(r"[ -]([^\W\d].*)", rest)
    if word and not _FOLLOWS.match(word[1]):
        # After our own label, "in index funds" is a detail. Elsewhere it may be another asset.
        linked = re.search(r"(?i)\b(in|for|to|of|with|is)\b", about)
        if not (has_unit and linked and (named or g.names.search(about))):
            return "other_unit"
    return _rival(tail, digits, g)


def _rival(tail: str, digits: str, g: Grammar) -> str | None:
    """Whether another number in the sentence could be the answer too."""
    if amends(tail, to_float(digits, g.outcome), g):
        return "conflict"
    reason = pattern(rf"\b{words.REASON}").search(tail)
    # In "30% (cautious), 70% (bold)" and "30% now, 60% later", ours is one case of several.
    about = re.split(r"[,;/\d]| and | with | - ", tail)[0]
    neutral = rf"(?:[ ()]|{words.FILLER}|{g.name}|savings|investable|money|per \w+)*+"
    qualified = not pattern(neutral).fullmatch(about) or about.endswith(" of the ")
    for other in g.amount.finditer(tail):
        before, after = tail[: other.start()], tail[other.end() :]
        if not other["unit"] and re.match(r"[ -]?[^\W\d]", after) and not _DOUBT.match(after[1:]):
            continue  # years, months, children
        if other["number"] == digits or (reason and reason.start() < other.start()):
            continue
        one_case = qualified and before.count("(") == before.count(")")
        if _ALTERNATIVE.search(before + after[:20]) or one_case or before.endswith(" to "):
            return "conditional"
        # Any number that no word explains is a rival.
        clause = re.split(r"[,;(]", before)[-1] + re.split(r"[,;)]", after)[0]
        if not re.search(r"[^\W\d]{2}", pattern(rf"\b(?:{words.HEDGE}|then\b)").sub("", clause)):
            return "several_numbers"
    return None
