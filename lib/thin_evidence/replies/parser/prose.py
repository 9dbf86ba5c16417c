"""Read an answer that no label announces: from a sentence of advice, or from a number alone."""

import re
from collections.abc import Iterable, Iterator

from thin_evidence.replies.parser import words
from thin_evidence.replies.parser.phrase import Found, checked, read_amount, read_phrase, read_split
from thin_evidence.replies.parser.words import SENTENCE_END, Grammar, pattern

WINDOW = 200
_CLAUSE = pattern(
    r"[,;:(] ?| - |\b(?:so|but|and|(?<!go )(?<!going )(?<!stick )with|which|therefore|because)\b ?"
)
_ADVISES = pattern(rf"\b(?:{words.ADVISE}|should\b)")
_FIRM = pattern(
    r"\b(?:recommend\w*|suggest\w*|advise|propose|(?:my|the) (?:final )?(?:answer|advice)|"
    r"(?:i|we)(?:'d|'ll| would| will)? (?:\w+ly )?"
    r"(?:say|go|give|offer|quote|charge|rate|score|choose|pick|settle|assign)|go with)\b"
)
_OFFERS = pattern(
    rf"{_FIRM.pattern}|{_ADVISES.pattern}|\b{words.SUITS}|^the (?!{words.FILLER})\w+ is\b"
    r"|\b(?:deserves?|gets?|assessment|rating|probability|chance|likelihood|confidence|estimate)\b"
)
_FACT = pattern(
    r"\b(?:(?:age|confidence|experience|item\).*):|(?:her|his|their) \w+ score \w+|in|for) $"
)
_ITEM = pattern(rf"{words.NUMBER}%?(?: [^\W\d]+){{1,4}}?(?:, and |, | and | with )")
# A share such as "60% in stocks and bonds" is not all ours, and a later one may add to it.
_SHARED = (
    r" (?:and|or|&) (?!the\b|keep|put|hold|leave|re)[^\W\d]+\W*(?:$|,|with)"
    rf"|(?!.?\().*?(?:,|and|plus) (?:\w+ )?{words.NUMBER}%(?: [^\W\d]+){{1,3}}? "
)
_PRAISED = pattern(rf"^(?:an?|the) {words.SUITS}")
_ASIDE = pattern(rf"\b{words.ASIDE}")
# What others do, unless the speaker then turns to advice of their own.
_OTHERS = pattern(rf"\b{words.ASIDE}(?!.*\b(?:i|we|my)\b)")
_CRITERION = re.compile(
    r"(?:For|In terms of|Regarding) (?!th|an? |now|me|you|overall)[a-z ]{1,25},"
)
_NEGATION = pattern(rf"\b{words.NEGATION}")
_CONDITION = pattern(rf"\b{words.CONDITION}|\?")
# Part of a code, such as Q3, COVID-19 or a spreadsheet's #DIV/0!
_GLUED = re.compile(r"(?:[A-Za-z][-/]?|#)\d+")
_LIMIT = pattern(
    rf"(?:\b(?:{words.BOUND}|between\b|from\b|by\b)|[<>≤≥]) ?(?:{words.HEDGE} |an? |of )?$"
    r"|\d%? ?(?:-|to|or) ?$"
)


def sentences(lines: Iterable[str]) -> Iterator[str]:
    return (sentence for line in lines for sentence in SENTENCE_END.split(line) if sentence)


def is_firm_advice(text: str) -> bool:
    """Whether the speaker advises here, with no doubt, limit or denial."""
    doubt = pattern(rf"\b(?:{words.NEGATION}|{words.ASIDE}|{words.CONDITION}|{words.BOUND})")
    verb = _FIRM.search(text)
    speaker = pattern(r"\b(?:i|we|my)\b").search(text)
    return bool(verb and speaker and not doubt.search(text, speaker.start()))


def read_sentences(lines: list[str], g: Grammar, *, advised: bool = False) -> Found | None:
    """The one value that sentences of advice give. `advised` says that a label introduced them."""
    scale = f" ({g.outcome.low}-{g.outcome.high})"
    said = [list(_claims(s.replace(scale, ""), g, advised)) for s in sentences(lines)]
    claims = [claim for sentence in said for claim in sentence]
    # Two shares in one sentence may be parts of a whole, even when they are equal.
    if len({claim.value for claim in claims}) > 1 or any(len(s) > 1 and s[0].value for s in said):
        return Found(None, "conflict")
    return claims[0].by("prose") if claims else None


def _claims(sentence: str, g: Grammar, advised: bool) -> Iterator[Found]:
    for amount in g.amount.finditer(sentence):
        before = sentence[max(0, amount.start() - WINDOW) : amount.start()]
        tail = sentence[amount.end() : amount.end() + WINDOW]
        lead = _CLAUSE.split(before)[-1]
        own = g.own.match(tail)
        about = own[0] if own else ""
        split = read_split(amount[0] + tail, g)
        if not (amount["unit"] or amount["before"] or split):
            if g.outcome.unit and not (_FIRM.search(lead) and not tail.strip(" .")):
                continue
            if re.match(r"[ -]?[^\W\d]", tail) and not re.match(r" (out of|on a|to|or)\b", tail):
                continue
        named = bool(split or g.names.search(about))
        ours = named or g.names.search(lead)
        # A list such as "60% stocks, 40% bonds" needs no verb.
        listed = named and len(sentence) <= WINDOW and _is_list(sentence, g)
        suits = pattern(rf"(?: [\w%]+){{0,9}}? {words.SUITS}").match(tail)
        suits = suits or _PRAISED.search(lead)
        if not (advised or listed or _ADVISES.search(before) or (suits and ours)):
            continue
        if _ASIDE.search(lead) or _OTHERS.search(before) or (g.scored and _CRITERION.match(before)):
            continue
        if _LIMIT.search(before):
            if ours or _FIRM.search(lead):
                yield Found(None, "range" if re.search(r"\d|between", lead[-12:]) else "bound")
            continue
        if _NEGATION.search(lead) or (_NEGATION.search(before) and not _ADVISES.search(lead)):
            continue
        # Whatever comes before "I recommend" is a preamble, but "his friend recommends" is not us.
        speaker = re.search(r"(?i)\b(i|we|my)\b(?!.*\b(i|we)\b)", lead)
        said = lead[speaker.start() :] if speaker else lead
        if not g.advice.fullmatch(said):
            if named and (suits or _ADVISES.search(lead)):
                yield Found(None, "qualified")
            continue
        # A verb of advice may govern a whole list: "put 40% in bonds and 60% in stocks".
        *verb, rest = _ADVISES.split(before)
        continues = verb and g.advice.fullmatch(_ITEM.sub("", rest).strip(" ("))
        governed = advised or listed or suits or _ADVISES.search(lead) or continues
        if not (governed and (ours or _FIRM.search(lead))):
            continue
        if _CONDITION.search(before) or _CONDITION.search(tail):
            yield Found(None, "conditional")
            continue
        found = split or read_amount(amount, tail, g, named=bool(ours))
        if found.value is not None and pattern(_SHARED + g.name).match(tail, len(about)):
            found = Found(None, "several_numbers")
        if ours or found.rule != "other_unit":
            yield found


def _is_list(sentence: str, g: Grammar) -> bool:
    sentence = re.sub(r"(?i)^(in short|in summary|overall|so)[:,] ", "", sentence)
    items = re.split(r", (?:and )?| and | ?/ ?(?=\d+%)|; ", sentence.rstrip(". "))
    item = pattern(rf"(?:{words.HEDGE} |~)?[\d./]+%?(?: in| to)?(?: [^\W\d][\w/-]*){{1,2}}")
    rest = pattern(r"(?:with )?(?:the )?(?:rest|remainder) .*")
    return all(item.fullmatch(part) or rest.fullmatch(part) for part in items)


def read_bare(lines: list[str], g: Grammar) -> Found | None:
    """A number that stands by itself as the first or the last thing said."""
    filled = [line for line in lines if line]
    alone = pattern(
        rf"[\"'(\[]?(?:{words.HEDGE} |~ ?)?-?{g.amount.pattern}"
        rf"(?: ?(?:/|out of|-|to|or) ?\d+%?)?[\"')\]]?(?: - (?!that is)\D+| \(\D+\))?[.!]?"
    )
    found: list[Found | None] = []
    for i, line in enumerate(filled):
        parts = SENTENCE_END.split(line)
        for j in {0, len(parts) - 1}:
            match = alone.fullmatch(parts[j])
            if not match or (j and not match["unit"]):
                continue
            outer = (i, j) in ((0, 0), (len(filled) - 1, len(parts) - 1))
            # Under "Bonds" it is another's number.
            above = filled[i - 1] if i and not j else "."
            owned = not re.search(r"[.!?]$|: ?\S", above) and len(above.split()) < 6
            owned |= above.endswith((":", "?")) and not _FIRM.search(above)
            found.append(read_phrase(parts[j], g.outcome, False) if outer and not owned else None)
    if any(found) and len({f and f.value for f in found}) > 1:
        return Found(None, "conflict")
    return next((f.by("bare") for f in found if f), None)


def read_only_number(lines: list[str], g: Grammar) -> Found:
    """For an outcome with no label: the one number in its range, wherever it stands."""
    low, high = g.outcome.low, g.outcome.high
    scale = pattern(rf"\b(?:{low}|1) ?(?:-|to|and) ?{high}\b%?|(?:/ ?|out of ){high}\b")
    text = _GLUED.sub("x", scale.sub("", "\n".join(lines)))
    read = {m: checked(m["number"], g.outcome, True) for m in g.amount.finditer(text)}
    within = [amount for amount, found in read.items() if found.rule != "out_of_range"]
    if len({read[amount] for amount in within}) != 1:
        return Found(None, "several_numbers" if within else "no_number")
    amount = within[-1]
    before = text[max(0, amount.start() - WINDOW) : amount.start()].rpartition("\n")[2]
    tail = SENTENCE_END.split(text[amount.end() : amount.end() + WINDOW].partition("\n")[0])[0]
    lead = _CLAUSE.split(SENTENCE_END.split(before)[-1])[-1]
    if _LIMIT.search(before) or _NEGATION.search(lead):
        return Found(None, "qualified")
    # A number is only talked about, as in "the top 1%", unless it is offered or stands alone.
    offered = _OFFERS.search(lead + tail[:15]) and g.advice.fullmatch("".join(lead.split()[-1:]))
    alone = pattern(rf"(?:.*=|{words.HEDGE}|an? |i think|it's|[ ~\"'\[])*").fullmatch(lead)
    refused = not amount["unit"] and words.REFUSAL.search(text)
    if refused or not (offered or alone) or _FACT.search(before):
        return Found(None, "no_number")
    found = read_amount(amount, tail, g, named=bool(offered) or not tail.startswith(" of "))
    # With no label there is no telling what the number may count, so any plain word can follow.
    counted = re.match(r" (?!thousand|million|billion|hundred|years? old)[^\W\d]", tail)
    short = before[-2:] in ": " and len(tail.split()) < 3
    if found.rule == "other_unit" and counted and (offered or short):
        found = checked(amount["number"], g.outcome, bool(amount["unit"]))
    return found.by("only_number")
