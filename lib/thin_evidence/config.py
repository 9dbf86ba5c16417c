"""Read a user's YAML or text file, and say where it is wrong in the user's terms."""

import difflib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, get_args

import chardet
import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from thin_evidence.errors import UserError

MAX_BYTES = 1_000_000
# No other code page is guessed at, since a wrong guess would change a prompt.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
MAX_DEPTH = 20
MAX_NODES = 100_000


class Section(BaseModel):
    """A part of a YAML file. Unknown keys are refused, since most are misspellings."""

    model_config = ConfigDict(extra="forbid", frozen=True)


S = TypeVar("S", bound=Section)


class Misplaced(ValueError):
    """A fault that a check of a whole section finds at `place`: keys and indexes within it."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


class Quoted(str):
    """A scalar whose quotes say that it is text, for a key that takes any type."""


def encoding_of(data: bytes, among: Sequence[str]) -> str:
    return (
        chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among)["encoding"]
        or "utf-8"
    )


def read_text(path: Path) -> str:
    """Read a small text file as editors save it: UTF-8, UTF-16 or Windows-1252, any line ending."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Is it the right file?")
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(encoding_of(data, ENCODINGS))):
            return re.sub(r"\r\n?", "\n", text)
    raise UserError(f"{path} is not a text file. Save it as UTF-8.")


@dataclass(frozen=True)
class Document:
    """The YAML of the first of `files`, which may take keys from the others."""

    root: yaml.MappingNode
    files: tuple[Path, ...]
    read_in: Path = field(default_factory=Path.cwd)  # a kernel works in another folder

    def read(self, schema: type[S]) -> S:
        try:
            return schema.model_validate(_plain(self.root))
        except ValidationError as error:
            # A misspelt key also makes the right one missing: report the cause.
            first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            within = getattr(first.get("ctx", {}).get("error"), "place", ())
            where = self.where(*first["loc"], *within)
            raise UserError(f"{where}: {_explain(first, schema)}") from None

    def node(self, *place: str | int) -> yaml.Node | None:
        steps = self._steps(place)
        return steps[-1][1] if len(steps) == len(place) else None

    def file(self, *place: str | int) -> Path:
        """The file that states `place`. Where none does, the first."""
        node = self.node(*place) if place else None
        return (self.read_in / (node.start_mark.name if node else self.files[0])).resolve()

    def where(self, *place: str | int) -> str:
        """For a message: the file and the line of `place`, or of as much of it as is stated."""
        if not (steps := self._steps(place)):
            return str(self.files[0])
        key = steps[-1][0]
        inherited = key.start_mark.name != str(self.files[0])
        return _where(key) + f" (which {self.files[0].name} extends)" * inherited

    def _steps(self, place: Sequence[str | int]) -> list[tuple[yaml.Node, yaml.Node]]:
        """The key and the value of each step that is stated."""
        steps: list[tuple[yaml.Node, yaml.Node]] = []
        for step in place:
            node = steps[-1][1] if steps else self.root
            if isinstance(node, yaml.MappingNode) and isinstance(step, int):  # read as a list
                steps += node.value[step : step + 1]
            elif isinstance(node, yaml.MappingNode):
                steps += [pair for pair in node.value if pair[0].value == step]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                steps += [(item, item) for item in node.value[step : step + 1]]
        return steps


def load(path: Path, schema: type[S]) -> S:
    """Read `path` as `schema`."""
    return parse(path).read(schema)


def parse(path: Path) -> Document:
    return Document(_composed(path, read_text(path)), (path,))


@lru_cache(64)  # a paper's parts extend the same few files
def _composed(path: Path, text: str) -> yaml.MappingNode:
    try:
        _check_size(path, text)
        loader = yaml.SafeLoader(text)
        loader.name = str(path)  # which every node then carries
        root = loader.get_single_node()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else str(path)
        raise UserError(
            f"{where}: not valid YAML ({getattr(error, 'problem', error)}). "
            "Indent with spaces, and put quotes around text that has a colon or a bracket."
        ) from None
    if not isinstance(root, yaml.MappingNode):
        raise UserError(f"{path} must hold `key: value` lines, with a space after each colon.")
    _plain(root)  # now, since a merge with another file would hide a key that is given twice
    return root


def suggest(word: str, choices: Iterable[str]) -> str:
    """The cure for an unknown word: the nearest choice, or all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    if close:
        return f"Did you mean `{by_lower[close[0]]}`?"
    return f"Choose from: {', '.join(by_lower.values())}."


def _check_size(path: Path, text: str) -> None:
    """Count on the event stream, so that neither nesting nor aliases are ever expanded."""
    open_nodes: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    nodes = 0
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_NODES  # until it closes, an alias to it is endless
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = nodes - before
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_nodes) > MAX_DEPTH or nodes > MAX_NODES:
            raise UserError(
                f"{path} is nested more than {MAX_DEPTH} deep or holds more than "
                f"{MAX_NODES:,} values, aliases included. Simplify it."
            )


def _where(node: yaml.Node) -> str:
    return f"{node.start_mark.name}, line {node.start_mark.line + 1}"


def _plain(node: yaml.Node, depth: int = 0) -> Any:
    """Keep every scalar as text for the schema to convert.

    YAML's own guesses would turn the descriptor `No` into False and the revision `0123` into 83.
    """
    if depth > MAX_DEPTH:
        raise UserError(f"{_where(node)}: nested more than {MAX_DEPTH} deep. Simplify it.")
    if isinstance(node, yaml.CollectionNode) and node.flow_style:
        _check_commas(node)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth + 1) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        text = Quoted(node.value) if _is_quoted(node) else node.value
        return None if node.tag.endswith(":null") else text
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise UserError(f"{_where(key)}: a key must be plain text. Put quotes around it.")
        if key.value in mapping:
            raise UserError(f"{_where(key)}: `{key.value}` is given twice. Keep one.")
        mapping[key.value] = _plain(value, depth + 1)
    return mapping


def _is_quoted(node: Any) -> bool:
    if not (node.style == '"' or (node.style == "'" and node.value[:1] not in '"[{')):
        return False  # bare, or JSON within single quotes
    # A study's recorded copy may have any number in quotes, and must still find its replies.
    file = Path(node.start_mark.name).absolute()
    return not (file.match("study/params.yml") and file.with_name("design.yml").exists())


def _check_commas(node: yaml.CollectionNode) -> None:
    """Within brackets a comma ends a value, even the comma of `25,000` or `2,5`."""
    mapping = isinstance(node, yaml.MappingNode)
    items = [part for pair in node.value for part in pair] if mapping else node.value
    items = [item for item in items if item.value]  # a key without a value has an empty one
    gaps = [(a, b, b.start_mark.index - a.end_mark.index) for a, b in pairwise(items)]
    spaced = any(gap > 1 for _, _, gap in gaps)
    for a, b, gap in gaps:
        bare = all(isinstance(n, yaml.ScalarNode) and not n.style for n in (a, b))
        if not (gap == 1 and bare and a.value[-1:].isdigit() and b.value[:1].isdigit()):
            continue
        # `[0,50,100]` is a list. Not so `[1,5, 2,5]`, with its two kinds of comma, nor `[$1,250]`.
        alike = a.value.isdigit() and b.value.isdigit() and b.value[0] != "0"
        if spaced or (re.match(r"\d{3}(?!\d)", b.value) and not alike):
            raise UserError(
                f"{_where(b)}: within brackets, `{a.value},{b.value}` is "
                f"read as `{a.value}` and `{b.value}`. If the comma is part of a number, put "
                'quotes around the whole value, as in "25,000". If not, put a space after it.'
            )


def _keys(annotation: Any, place: Sequence[str | int]) -> list[str]:
    """The keys allowed at `place`, looking through lists, dicts and optional values."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        steps = [i for i, step in enumerate(place) if step in fields]
        if not steps:
            return list(fields)
        return _keys(fields[str(place[steps[0]])].annotation, place[steps[0] + 1 :])
    return [key for inner in get_args(annotation) for key in _keys(inner, place)]


def _explain(error: Any, schema: type[Section]) -> str:
    key = ".".join(str(step) for step in error["loc"])
    if error["type"] == "extra_forbidden":
        cure = suggest(str(error["loc"][-1]), _keys(schema, error["loc"][:-1]))
        return f"unknown key `{key}`. {cure}"
    if error["type"] == "missing":
        return f"`{key}` is missing. Add it."
    if error["type"] == "value_error":
        return f"`{key}`: {error['ctx']['error']}" if key else str(error["ctx"]["error"])
    wanted = re.sub(r"^\w+ should|, unable to .*| or instance of .*", "", error["msg"]).strip()
    # A secret typed under the wrong key must not be echoed into a log.
    given = "empty" if error["input"] is None else repr(error["input"])
    return f"`{key}` should {wanted}" + (f", but is {given}." if len(given) <= 24 else ".")
