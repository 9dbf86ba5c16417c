"""Read one named field of a JSON reply or of a tool call's arguments, and guess nothing."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from thin_evidence.design import Outcome
from thin_evidence.replies.parser import calls, choices, thinking
from thin_evidence.replies.parser.phrase import Found

TOOL = "tool"  # the field that holds the name of the tool that was called
MAX_DEPTH = 20
_OPENS = re.compile(r"""(?:\[\s{0,99})?\{\s*+(?:["']|\w{1,40}\s*+:|\Z)""")
_TWICE: Any = object()  # stands for a key that is given two values


class Parsed(NamedTuple):
    """`fields` are all the values by their dotted names. `broken` says that some JSON is not valid,
    and `prose` is what stands outside it. `tools` are the names of those that were called."""

    fields: list[tuple[str, Any]]
    prose: str
    broken: bool
    tools: list[str]


def parse(text: str) -> Parsed | None:
    """All but the thinking. None if that never ends."""
    text, lines = calls.apart(text)
    # Within a JSON string, a thinking mark is only text.
    said = text if _whole(text) is not None else thinking.spoken(text)
    if said is None:
        return None
    values, prose, broken = _scan(said)
    values += map(_whole, lines)
    roots, tools = [], []
    for value in values:
        try:
            made = calls.calls_in(value)
        except RecursionError:
            made, value = [], None
        # An agent's own answer may list the calls that led to it.
        holds = isinstance(value, dict) and not value.keys() & {"name", "function"}
        roots += [value] if holds or not made else []
        for name, stated in made:
            arguments = _whole(stated or "{}") if isinstance(stated, str) else stated
            roots += [arguments, {name: arguments}, {TOOL: name}]
            tools.append(name)
    fields = [field for root in roots for field in _fields(root)]
    return Parsed(fields, prose, broken or None in roots, tools)


def read_field(parsed: Parsed, outcome: Outcome) -> tuple[Found, str | None]:
    """The answer, and the choice if the outcome is one."""
    # What is broken may be a correction of what came before it.
    if parsed.broken:
        return Found(None, "invalid_json"), None
    given = [
        value
        for name, value in parsed.fields
        if name == outcome.field or (value is _TWICE and f"{outcome.field}".startswith(f"{name}."))
    ]
    if not given:
        return Found(None, "no_field" if parsed.fields else "no_json"), None
    read = {_typed(value, outcome) for value in given}
    return read.pop() if len(read) == 1 else (Found(None, "conflict"), None)


def beside(parsed: Parsed, field: str) -> str:
    """The words of a reply, without its answer and its keys."""
    skipped = {field, TOOL, *(f"{tool}.{field}" for tool in parsed.tools)}
    skipped |= {field.removeprefix(f"{tool}.") for tool in parsed.tools}
    texts = [v for name, v in parsed.fields if isinstance(v, str) and name not in skipped]
    prose = re.sub(rf"```\w*|{calls.OPEN}|{calls.CLOSE}", " ", parsed.prose)
    return " ".join(" ".join([prose, *dict.fromkeys(texts)]).split())


def _typed(value: Any, outcome: Outcome) -> tuple[Found, str | None]:
    if value is None or value is _TWICE:
        return Found(None, "null" if value is None else "conflict"), None
    if not outcome.choices:
        if type(value) not in (int, float):
            return Found(None, "wrong_type"), None
        fits = outcome.low <= value <= outcome.high
        return Found(float(value), "field") if fits else Found(None, "out_of_range"), None
    by_word = {choice.strip().casefold(): choice for choice in outcome.choices}
    choice = by_word.get(str(value).strip().casefold()) if isinstance(value, str | int) else None
    if isinstance(value, bool) and not choice:
        choice = by_word.get("yes" if value else "no") or _by_key(value, outcome)
    if not choice:
        return Found(None, "no_choice" if isinstance(value, str) else "wrong_type"), None
    return Found(100.0 * (choice == outcome.choices[0]), "field"), choice


def _by_key(value: bool, outcome: Outcome) -> str | None:
    """`approved: false` denies. Under a key that is no choice, true might mean either."""
    key = f"{outcome.field}".rpartition(".")[2].replace("_", " ")
    plain = outcome.model_copy(update={"label": "Decision"})
    choice, rule = choices.read_choice([f"{key}: {value}."], plain)
    return choice if rule == "key" else None


def _scan(text: str) -> tuple[list[Any], str, bool]:
    """It stops at broken JSON, in which a part's object would pass for the whole."""
    if (whole := _whole(text)) is not None:
        return [whole], "", False
    values, prose, at = list[Any](), list[str](), 0
    while opens := _OPENS.search(text, at):
        prose.append(text[at : opens.start()])
        try:
            value, at = _DECODER.raw_decode(text, opens.start())
        except (ValueError, RecursionError):
            return values, " ".join(prose), True
        values.append(value)
    return values, " ".join([*prose, text[at:]]), False


def _whole(text: str) -> dict[str, Any] | list[Any] | None:
    """Also as Python prints it, which is how pandas saves a column of objects."""
    if not (text := text.strip()).startswith(("{", "[")):
        return None
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            tree = ast.parse(text, mode="eval")
        value = ast.literal_eval(tree)
        keys = [node.keys for node in ast.walk(tree) if isinstance(node, ast.Dict)]
        once = all(len({ast.dump(key) for key in own if key}) == len(own) for own in keys)
        return value if once and isinstance(value, dict | list) else None
    return None


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key] = value if found.get(key, value) is value or found[key] == value else _TWICE
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_once, strict=False)


def _fields(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth < MAX_DEPTH and isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{path}{key}", inner
            yield from _fields(inner, f"{path}{key}.", depth + 1)
