"""Refusals of a word in a design that is unknown or repeated. `at` is its place in the file."""

import string
from collections.abc import Collection, Mapping, Sequence

from thin_evidence.config import Misplaced, suggest
from thin_evidence.design import template


def check_known(place: str, used: Collection[str], known: Collection[str], *at: str | int) -> None:
    for word in used:
        if word not in known:
            raise Misplaced(f"`{place}` has the unknown `{word}`. {suggest(word, known)}", *at)


def check_once(place: str, listed: Sequence[str], *at: str | int) -> None:
    """A word given twice often stands where another was meant."""
    seen = set()
    for i, word in enumerate(listed):
        if word in seen:
            cure = "Keep one, or put the one that you meant in its place."
            raise Misplaced(f"`{place}` lists {word} twice. {cure}", *at, i)
        seen.add(word)


def check_row(
    place: str, row: Mapping[str, str], choices: Mapping[str, Collection[str]], *free: str
) -> None:
    keys = [*free, *choices]
    if set(row) != set(keys):
        raise ValueError(f"each entry of `{place}` needs exactly {', '.join(keys)}; see {row}.")
    for key, known in choices.items():
        check_known(place, [row[key]], known)


def slots(place: str, text: str, known: Collection[str], *at: str | int) -> list[str]:
    used = [slot for _, slot, _, _ in string.Formatter().parse(text) if slot is not None]
    check_known(place, used, known, *at or [place])
    return used


def check_template(place: str, text: str, *at: str | int) -> None:
    try:
        template.check(text)
    except ValueError as error:
        raise Misplaced(f"`{place}`: {error}", *at or [place]) from None


def check_turn(text: str, at: int) -> None:
    for marker in "{{example}}", "{{identity_glossary}}":
        if marker in text:
            cure = "Write its text out, or move the system turn to a `system_prompt` file."
            raise Misplaced(f"{marker} is not filled in `messages`. {cure}", "messages", at)
    check_template("messages", text, "messages", at)
