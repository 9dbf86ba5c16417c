"""Tool calls: find them in any provider's message, and keep them as the last lines of its text.

The lines are those that Hermes and Qwen models write. So whatever stores, compares or exports a
reply has its calls too. A call's id is left out: it is drawn at random, and says nothing.
"""

import json
from typing import Any, NamedTuple

OPEN, CLOSE = "<tool_call>", "</tool_call>"
_HOLDERS = ("tool_calls", "function_call", "functionCall", "toolUse")
_ARGUMENTS = ("arguments", "args", "input", "parameters")
# Not `server_tool_use` or `mcp_call`: the provider ran those, on the way to its answer.
_TYPES = ("function", "function_call", "tool_use", "tool_call")


class Call(NamedTuple):
    """`arguments` are a value, or the text that the model wrote, which may be no JSON."""

    name: str
    arguments: Any


def calls_in(value: Any, *, held: bool = False) -> list[Call]:
    """The calls in a message, in a list of parts, or in a call. `held` says that it is one."""
    if isinstance(value, list):
        return [call for item in value for call in calls_in(item, held=held)]
    if not isinstance(value, dict):
        return []
    own = {key: item for key, item in value.items() if item is not None}
    for key in _HOLDERS:
        if found := calls_in(own.get(key), held=True):
            return found
    held = held or own.get("type") in _TYPES
    if held and isinstance(own.get("function"), dict):
        return calls_in(own["function"], held=True)
    name = own.get("name", own.get("function"))  # the second is Inspect's
    # Any other key makes it somebody's own data, which happens to have a `name`.
    bare = own.keys() - {"id"} in ({"name", "arguments"}, {"name", "parameters"})
    if isinstance(name, str) and (held or bare):
        return [Call(name, next((own[key] for key in _ARGUMENTS if key in own), {}))]
    return calls_in(own.get("content", own.get("parts"))) if "role" in own else []


def with_calls(text: str, calls: list[Call]) -> str:
    lines = [
        f'{OPEN}{{"name": {_json(name)}, "arguments": {_spelt(arguments)}}}{CLOSE}'
        for name, arguments in calls
    ]
    return "\n".join(filter(None, [text, *lines]))


def apart(text: str) -> tuple[str, list[str]]:
    """The text, and the JSON of each call that `with_calls` added."""
    lines, calls = text.rstrip().split("\n"), list[str]()
    while lines and (line := lines[-1].strip()).startswith(OPEN) and line.endswith(CLOSE):
        calls.append(lines.pop().strip()[len(OPEN) : -len(CLOSE)])
    return ("\n".join(lines), calls[::-1]) if calls else (text, [])


def _spelt(arguments: Any) -> str:
    """As the model wrote them, on one line. What is no JSON object is kept as a string."""
    try:
        if isinstance(arguments, str) and isinstance(json.loads(arguments), dict):
            return arguments.strip().replace("\r", " ").replace("\n", " ")
    except (ValueError, RecursionError):
        pass
    return _json(arguments)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
