"""A free template, such as a letter: text with named places, and how it reads without some facts.

A sentence that holds a withheld fact is left out whole, so that nothing shows where it stood.
`[[...]]` marks another stretch to leave out, and `[[...|...]]` what then stands in for it.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from thin_evidence.design.places import key_of

_TOKEN = re.compile(r"\{\{|\}\}|\{([^{}\n]*)\}|[{}]")
_OPTIONAL = re.compile(r"\[\[(?!\[)(.*?)\]\](?!\])", re.DOTALL)
_STOP = r"""[.!?…。！？]["'”’)]*(?:\]\])?"""
_BREAK = re.compile(rf"[ \t]*\n\s*|(?P<stop>{_STOP})(?:[ \t]+(?=\S)|(?<=[。！？])(?=\S))")
_ABBREVIATION = re.compile(
    r"(?:^\d+|(?<![\w'’}])(?:[^\W\d]|mrs?|ms|dr|prof|st|nr|(?-i:No)|inc|ltd|co|corp|approx|appr|"
    r"ca|est|etc|vs|incl|excl|max|min|yrs?|mos?|rs|ref|acct?))\.$",
    re.IGNORECASE,
)
_FORM_LINE = re.compile(r"(?:\[\[)?(?:[-*•] |\d+[.)] |[^.!?{}]{1,40}:)")


@dataclass(frozen=True)
class Sentence:
    """`gap` is the space after it. If `doubtful`, it may run on into the next."""

    text: str
    gap: str
    doubtful: bool


def places(text: str) -> list[str]:
    """The places' names as they are written, in order."""
    return [token[1].strip() for token in _TOKEN.finditer(text) if token[1] is not None]


def keys(text: str) -> list[str]:
    return list(dict.fromkeys(map(key_of, places(text))))


def check(text: str) -> None:
    if merge := re.search(r"\{\{ *(\w[\w ]*?) *\}\}|(?:<<|«)(\w[\w ]*)(?:>>|»)", text):
        name = merge[1] or merge[2]
        raise ValueError(f"{merge[0]} would reach the model as it stands. Write {{{name}}}.")
    for token in _TOKEN.finditer(text):
        if token[0] in "{}" or token[1] is not None and re.fullmatch(r'\W*|.*".*', token[1]):
            line = text.splitlines()[text.count("\n", 0, token.start())]
            raise ValueError(
                f"a brace in {_quoted(line)} makes no place. Write a place as {{income}}, and a "
                "brace of the text as {{ or }}."
            )
    parts = [*_OPTIONAL.findall(text), _OPTIONAL.sub(" ", text)]
    if broken := next((part for part in parts if "[[" in part or "]]" in part), None):
        at = re.search(r".{0,30}(\[\[|\]\]).{0,30}", broken)
        raise ValueError(
            f"the double brackets in {_quoted(at[0] if at else broken)} do not pair up. Close "
            "each [[ with ]] before the next opens."
        )


def groups(text: str, facts: Collection[str]) -> list[list[str]]:
    """The facts of each sentence, and of each stretch in brackets, in order."""
    stretches = (
        stretch
        for sentence in _sentences(text)
        for stretch in [_OPTIONAL.sub("", sentence.text), *_OPTIONAL.findall(sentence.text)]
    )
    return [held for stretch in stretches if (held := [k for k in keys(stretch) if k in facts])]


@cache
def without(text: str, facts: frozenset[str], withheld: frozenset[str]) -> str:
    """The template as it reads without `withheld`. Refuses what would leak, or lose more."""
    for inner in _OPTIONAL.findall(text):
        said, _, otherwise = inner.partition("|")
        if not facts.intersection(keys(said)):
            raise ValueError(
                f"{_quoted(f'[[{inner}]]')} holds no fact, so no level would leave it out. Remove "
                "the brackets, or put a fact's place in them."
            )
        if leaked := facts.intersection(keys(otherwise)):
            raise ValueError(
                f"{_quoted(otherwise)} stands in for a withheld fact, but states "
                f"{{{min(leaked)}}}. Reword it without that place."
            )
    sentences = _sentences(text)
    texts = [_trimmed(sentence.text, withheld) for sentence in sentences]
    kept = [bool(own.strip()) and withheld.isdisjoint(keys(own)) for own in texts]
    _check_cuts(sentences, kept, withheld)
    for at, own in enumerate(texts):
        # A heading over nothing would show that something was cut.
        if own.endswith(":") and not places(own):
            last = (i for i in range(at + 1, len(texts)) if sentences[i].gap.count("\n") > 1)
            under = kept[at + 1 : next(last, len(texts)) + 1]
            kept[at] = any(under) or not under
    result, gap = "", ""
    for sentence, own, keep in zip(sentences, texts, kept, strict=True):
        if keep:
            result, gap = result + gap * bool(result) + own, sentence.gap
        elif sentence.gap.count("\n") >= gap.count("\n"):
            gap = sentence.gap
    _check_losses(sentences, texts, result, withheld)
    return result


def fixed(text: str) -> str:
    """The sentences that hold no place, as a model reads them."""
    return "".join(s.text + s.gap for s in _sentences(text) if not places(s.text)).strip().format()


def fill(text: str, values: Mapping[str, str]) -> str:
    """Fill the places in `values`. The result is for `str.format`, which fills the others."""

    def filled(token: re.Match[str]) -> str:
        if token[1] is None:
            return token[0]
        if (key := key_of(token[1].strip())) in values:
            return values[key].replace("{", "{{").replace("}", "}}")
        return f"{{{key}}}"

    return _TOKEN.sub(filled, text)


def _trimmed(text: str, withheld: frozenset[str]) -> str:
    """Without its brackets, and without the space that a stretch leaves when it goes."""

    def chosen(match: re.Match[str]) -> str:
        said, bar, otherwise = match[1].partition("|")
        if withheld.isdisjoint(keys(said)):
            return said.strip(" ") if _padded(said, bar, otherwise) else said
        return (otherwise.strip(" ") if _padded(said, bar, otherwise) else otherwise) or "\0"

    text = _OPTIONAL.sub(chosen, text)
    return re.sub(r"^[\0 ]*\0 *| *\0[\0 ]*(?=[.,;:!?)]|$)|(?<= )\0[\0 ]*|\0", "", text)


def _padded(said: str, bar: str, otherwise: str) -> bool:
    """Spaces on both sides of the bar are for the eye."""
    return bool(bar) and said.endswith(" ") and otherwise.startswith(" ") and said[0] != " "


@cache
def _sentences(text: str) -> list[Sentence]:
    text = text.strip()
    whole = [m.span() for pattern in (_TOKEN, _OPTIONAL) for m in pattern.finditer(text)]
    pieces, start = [], 0
    for match in _BREAK.finditer(text):
        end = match.end("stop") if match["stop"] else match.start()
        if not any(first < end < last for first, last in whole):
            pieces.append((text[start:end], text[end : match.end()]))
            start = match.end()
    # From the end, since a line runs on only if what follows it ends as a sentence does.
    sentences = [Sentence(text[start:], "", False)]
    closes = _stopped(sentences[0].text)
    for piece, gap in reversed(pieces):
        after = sentences[0]
        runs_on = _runs_on(piece, gap, after.text, closes)
        if runs_on:
            sentences[0] = Sentence(piece + gap + after.text, after.gap, after.doubtful)
        else:
            sentences.insert(0, Sentence(piece, gap, runs_on is None))
        closes = _stopped(piece) or (closes and runs_on is not False)
    return sentences


def _stopped(text: str) -> bool:
    return bool(re.search(rf"{_STOP}$", text))


def _runs_on(piece: str, gap: str, after: str, closes: bool) -> bool | None:
    """Does the sentence go on past this full stop or line break? None, if one cannot tell."""
    if gap.count("\n") > 1 or piece.endswith("]]") and (_stopped(piece) or piece[:2] == "[["):
        return False
    if "\n" not in gap:
        if not _ABBREVIATION.search(piece) or after.startswith("[["):
            return False
        return None if after[0].isupper() and not piece[:-1].isdigit() else True
    if piece.endswith(":"):
        return after.startswith("{")
    if _stopped(piece) or not closes or _FORM_LINE.match(after) or after.startswith("[["):
        return False
    if _FORM_LINE.match(piece):
        return after[0].islower()
    if piece.endswith(",") and len(piece.split()) <= 5 and not after[0].islower():
        return False  # a salutation
    return after[0].islower() or None


def _check_cuts(sentences: list[Sentence], kept: list[bool], withheld: frozenset[str]) -> None:
    for at, sentence in enumerate(sentences[:-1]):
        if sentence.doubtful and kept[at] != kept[at + 1]:
            gone = sentences[at + kept[at]].text
            raise ValueError(
                f"{{{_first(gone, withheld)}}} is withheld, and it is unclear whether a sentence "
                f"ends between {_quoted(sentence.text)} and {_quoted(sentences[at + 1].text)}. "
                "Put what should be left out in [[double brackets]]."
            )


def _check_losses(
    sentences: list[Sentence], texts: list[str], result: str, withheld: frozenset[str]
) -> None:
    left = withheld.union(keys(result))
    for sentence, own in zip(sentences, texts, strict=True):
        for stretch in _stretches(sentence.text):
            lost = [f"{{{key}}}" for key in keys(stretch) if key not in left]
            if "?" in own and "?" not in result:
                lost.append("the question")
            if lost and not withheld.isdisjoint(keys(stretch)):
                key = _first(stretch, withheld)
                raise ValueError(
                    f"{{{key}}} is withheld, and leaving out {_quoted(stretch)} would lose "
                    f"{lost[0]} too. Give {{{key}}} a sentence of its own, or put just its words "
                    f"in double brackets, as in [[ of {{{key}}}]] or [[{{{key}}}|other words]]."
                )


def _stretches(sentence: str) -> Iterator[str]:
    yield from _OPTIONAL.findall(sentence)
    yield sentence


def _first(text: str, withheld: frozenset[str]) -> str:
    """The withheld fact that takes the text with it: one outside brackets, if there is one."""
    return next(k for k in [*keys(_OPTIONAL.sub("", text)), *keys(text)] if k in withheld)


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text if len(text) <= 100 else text[:60] + ' … ' + text[-35:]}”"
