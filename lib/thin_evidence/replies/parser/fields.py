"""Read the JSON in a reply as JSON: each value becomes a line, named by its whole path."""

import json
import re
from collections.abc import Callable, Iterator

from thin_evidence.replies.parser.words import FINAL, SCORED, pattern

_OPENS = re.compile(r"""(?<![a-z])(?:\[\s{0,99})?\{\s*+(?:(["']).{1,80}?\1|\w{1,40})\s*+:""")
_TOKEN = re.compile(
    r"(?s)\s*+(?:,\s*+(?=[]}]))?(?:(?P<mark>[][{},:])"
    r'|"(?P<double>(?:[^"\\]|\\.|"(?!\s*+(?:[]},:]|$)))*+)"'
    r"""|'(?P<single>(?:[^'\\]|\\.)*+)'|(?P<bare>[^][{},:"\n]+))"""
)
# These keys only wrap an answer. Any other key says what its contents are about.
_WRAPS = pattern(r"data|output|content|message|text|evaluation|assessment|review|properties")
_DATUM = pattern(r"yes|no|true|false|\W?\d[\d\W]*(?:k|to \d+)?")


def unpacked(text: str, is_label: Callable[[str], object]) -> str:
    """Free text is kept only where `is_label` holds for its path, so a rationale is never read."""
    parts, at = [], 0
    while "{" in text and (opens := _OPENS.search(text, at)):
        parts.append(text[at : opens.start()].rstrip().removesuffix("```json").rstrip())
        value, at = _decoded(text, opens.start())
        # Keys have no order, but the grammar lets a final answer overrule those before it.
        found = sorted(_leaves(value, ""), key=lambda leaf: (bool(FINAL.search(leaf[0])), leaf))
        for path, said in found:
            if not path or is_label(path) or SCORED.fullmatch(path) or _DATUM.fullmatch(said):
                parts.append(f"{path}: {said.rstrip('.')}.".removeprefix(": "))
    return "\n".join([*parts, text[at:]])


def _decoded(text: str, at: int) -> tuple[object, int]:
    """The value that opens `at`, and its end. An object is a tuple, which keeps repeated keys.

    Models also write single or stray quotes, a trailing comma or a bare `60%`, and are cut off.
    """
    tokens, closers, whole = list[str](), "", (0, "")
    while len(closers) < 20 and (token := _TOKEN.match(text, at)):
        at, mark, said = token.end(), token["mark"], token[token.lastindex or 0]
        whole = (len(tokens), closers) if mark == "," else whole
        tokens.append(mark or '"' + re.sub(r'(\\["\\/nrtu])|[\\"]', r"\1", said).strip() + '"')
        closers = {"{": "}", "[": "]"}.get(mark, "") + closers[mark in ("}", "]") :]
        if not closers:
            break
    else:  # only what a comma closed is known to be whole
        tokens, at = [*tokens[: whole[0]], whole[1]], len(text)
    try:
        return json.loads("".join(tokens), object_pairs_hook=tuple, strict=False), at
    except ValueError:
        return (), at


def _leaves(value: object, path: str, unit: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, tuple):
        marks = {"currency": " ", "unit": " ", "period": " per "}
        unit = "".join(mark + str(v) for key, mark in marks.items() for k, v in value if k == key)
        for key, inner in value:
            yield from _leaves(inner, path if _WRAPS.fullmatch(key) else f"{path} {key}", unit)
    elif isinstance(value, list):
        for item in value:
            # An item of a list is about what it names, as in {"name": "skills", "score": 30}.
            pairs = item if isinstance(item, tuple) and (path or len(value) > 1) else ()
            names = sorted(v for _, v in pairs if isinstance(v, str) and not _DATUM.fullmatch(v))
            yield from _leaves(item, " ".join([path, *names, "(item)" * bool(names)])[:99])
    else:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?: - |[\s_:=.,;!?])+", " ", path).strip()
        yield name, f"{value}{unit * str(value)[-1:].isdigit()}".strip()
