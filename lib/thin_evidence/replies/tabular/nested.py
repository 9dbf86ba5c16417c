"""Reach into nested records by dotted names, and find the text of a reply in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from thin_evidence.replies.parser.calls import calls_in, with_calls
from thin_evidence.replies.tabular.cells import column_key

ABSENT: Any = object()
MAX_DEPTH = 20
PART_TYPES = ("text", "output_text", "message", "thinking", "redacted_thinking", "reasoning")
_INDEX = re.compile(r"-?\d{1,9}")


@dataclass(frozen=True)
class Fault:
    """Stands for a value that cannot be read. It matters only if its column is asked for."""

    cure: str


@dataclass(frozen=True)
class Repeats:
    """Several replies to one prompt, each of which is a row."""

    replies: list[str]


def get(value: Any, *steps: str | int) -> Any:
    """The value at the end of `steps`, or None."""
    try:
        for step in steps:
            value = None if isinstance(value, str) else value[step]
    except (KeyError, IndexError, TypeError):
        return None
    return value


def alone(value: Any) -> Any:
    """A list of one stands for its item."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def cuts(name: str) -> Iterator[tuple[str, str | None]]:
    """`name` as a key and the rest, the longest key first: a key may have dots of its own."""
    yield name, None
    for dot in reversed([match.start() for match in re.finditer(r"\.(?=.)", name)]):
        yield name[:dot], name[dot + 1 :]


def reach(value: Any, name: str | None) -> Any:
    """What the dotted `name` leads to from `value`, or ABSENT."""
    if name is None:
        return value
    first, dot, rest = name.partition(".")
    if isinstance(value, list) and _INDEX.fullmatch(first):
        inside = -len(value) <= int(first) < len(value)
        return reach(value[int(first)], rest if dot else None) if inside else ABSENT
    if not isinstance(value := alone(value), dict):
        return Fault(_several(value)) if isinstance(value, list) and value else ABSENT
    for head, tail in cuts(name):
        keys = [head] if head in value else [k for k in value if column_key(k) == column_key(head)]
        if len(keys) > 1:
            return Fault(f"{len(keys)} keys are called `{head}`. Rename one.")
        if keys and (found := reach(value[keys[0]], tail)) is not ABSENT:
            return found
    return ABSENT


def field(value: Any, name: str) -> Any:
    """What the dotted `name` leads to, or None. Google's keys come in camel and in snake case."""
    found = reach(value, name)
    return None if found is ABSENT or isinstance(found, Fault) else found


def names(record: dict[str, Any], most: int = 200) -> list[str]:
    """The dotted names of a record's values, the shallowest first."""

    def walk() -> Iterator[str]:
        level = [("", record)]
        for _ in range(MAX_DEPTH):
            items = [(f"{path}{k}", alone(v)) for path, node in level for k, v in node.items()]
            yield from (name for name, value in items if not isinstance(value, dict))
            level = [(f"{name}.", value) for name, value in items if isinstance(value, dict)]

    return list(islice(walk(), most))


def said(value: Any) -> Any:
    """The text and tool calls in a message or in a list of typed parts, without the thinking."""
    calls = calls_in(value) if isinstance(value, list) or is_message(value) else []
    if is_message(message := alone(value)):
        value = message.get("content", message.get("parts", value))
    if calls:
        return with_calls(value if isinstance(value, str) else text_of(value), calls)
    parts = item if isinstance(item := alone(value), list) else [item]
    if isinstance(value, list) and all(isinstance(p, dict) for p in parts) and _typed(parts):
        return text_of(parts)
    return (Fault(_several(item)) if item else None) if isinstance(item, list) else item


def is_message(value: Any) -> bool:
    """LangChain's has a type in place of a role."""
    return isinstance(value, dict) and ("role" in value or value.get("type") == "ai")


def text_of(parts: Any) -> str:
    """The answer's text among the parts of OpenAI, Anthropic, Gemini or Inspect."""
    texts: list[str] = []
    for part in parts if isinstance(parts, list) else []:
        if get(part, "type") == "message" and get(part, "phase") != "commentary":
            texts += ["\n" * any(texts), text_of(get(part, "content"))]
        elif get(part, "type") in (None, "text", "output_text") and not get(part, "thought"):
            texts.append(text if isinstance(text := get(part, "text"), str) else "")
    return "".join(texts)


def _typed(parts: list[dict[str, Any]]) -> bool:
    """Gemini's parts have no type. Other keys beside `text` make an item somebody's own data."""
    filled = {column_key(key) for part in parts for key in part if part[key] is not None}
    bare = bool(filled) and filled <= {"text", "thought", "thoughtsignature"}
    return bare or any(part.get("type") in PART_TYPES for part in parts)


def _several(items: list[Any]) -> str:
    return (
        f"this is a list of {len(items):,}. Name one item by its number, counting from 0, as in "
        "`resps.0.0` or `messages.-1.content`."
    )
