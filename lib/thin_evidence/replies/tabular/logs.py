"""The logs of evaluation tools, as rows that also have `reply`, `finish_reason` and `served_by`."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from thin_evidence.errors import UserError
from thin_evidence.replies.parser.calls import calls_in, with_calls
from thin_evidence.replies.parser.finish import ending
from thin_evidence.replies.tabular.batch import as_chat
from thin_evidence.replies.tabular.formats import Records
from thin_evidence.replies.tabular.nested import Fault, Repeats, alone, get, said
from thin_evidence.replies.tabular.responses import FINISH_OF_STATUS, read_completion, read_json

Record = dict[str, Any]

PROMPTFOO_ERROR = 2  # of `failureReason`; its `error` is filled by a failed assertion too


@dataclass(frozen=True)
class Tool:
    """`marks` are keys that each of its rows has, and `rows_at` is where a whole log keeps those.

    `setups` are the columns that tell apart the runs that one file may hold.
    """

    name: str
    marks: set[str]
    read: Callable[[Record], Record]
    rows_at: tuple[str, ...] = ()
    setups: tuple[str, ...] = ()


def _inspect(sample: Record) -> Record:
    choices = get(sample, "output", "choices")
    if sample.get("error") or sample.get("invalidation") or not choices:
        return {"reply": None, "finish_reason": "limit" if sample.get("limit") else "error"}
    if sample.get("limit"):  # the output is that of whichever turn came last
        return {"reply": None, "finish_reason": "limit"}
    if not isinstance(choice := alone(choices), dict):
        return {"reply": Fault("there are several choices. Name one: `output.choices.0.message`.")}
    message, finish = choice.get("message"), choice.get("stop_reason")
    parts = content if isinstance(content := get(message, "content"), list) else []
    lines = "\n".join(str(get(part, "text")) for part in parts if get(part, "type") == "text")
    # An agent's answer stands in `completion` alone, which older logs lack.
    text = get(sample, "output", "completion") or lines or said(content)
    if any(get(part, "refusal") for part in parts) and ending(str(finish)) != "filtered":
        finish = "refusal"
    elif finish == "tool_calls" and any(
        _submits(c, text) for c in get(message, "tool_calls") or []
    ):
        finish = "stop"
    elif calls := calls_in(message):
        text = with_calls(str(text or ""), calls)
    return {"reply": text, "finish_reason": finish, "served_by": get(sample, "output", "model")}


def _submits(call: Any, text: Any) -> bool:
    """The tool may have been renamed."""
    answer = str(get(call, "arguments", "answer") or "").strip()
    return get(call, "function") == "submit" or bool(answer and str(text).strip().endswith(answer))


def _harness(sample: Record) -> Record:
    """`resps` has a list for each request about a document, and in that an item for each repeat."""
    texts = get(sample, "resps", 0)
    if isinstance(texts, list) and len(sample["resps"]) == 1 and set(map(type, texts)) == {str}:
        return {"reply": Repeats(texts), "resps": Repeats(texts)}
    return {"reply": Fault("the task wrote no text. Run it with `output_type: generate_until`.")}


def _promptfoo(result: Record) -> Record:
    provider = get(result, "provider", "label") or get(result, "provider", "id")
    text, finish = get(result, "response", "output"), get(result, "response", "finishReason")
    refused = get(result, "response", "isRefusal")
    if whole := read_completion(200, _provider_body(get(result, "response", "raw"))):
        # promptfoo's own text may begin with thinking that nothing marks. And its `flagged` says
        # nothing here: any safety rating above the lowest sets it.
        text, finish = whole.text, whole.finish_reason
    elif ending(str(finish)) == "filtered":
        pass
    elif get(result, "response", "guardrails", "flagged") and not (refused and finish):
        finish = "content_filter"
    elif refused:  # OpenAI's blocks too, with the error in place of a reply
        finish = _failure(str(text)) or "refusal"
    elif text is None and (result.get("error") or result.get("failureReason") == PROMPTFOO_ERROR):
        stated = FINISH_OF_STATUS.get(ending(str(finish)))  # thinking may use up the limit
        finish = stated or _failure(str(result.get("error"))) or "error"
    elif isinstance(text, str) and text.startswith(("Thinking: ", "Redacted Thinking: ")):
        text = _after_thinking(text, complete=ending(str(finish)) == "complete")
    return {"reply": text, "finish_reason": finish, "served_by": provider}


def _provider_body(raw: Any) -> Record | None:
    """What the provider sent, as a chat completion, if its shape is known."""
    chunks = raw if isinstance(raw, list) else [raw]  # Gemini's stream is a list
    if said_in := [first for chunk in chunks if (first := get(chunk, "candidates", 0))]:
        parts = [part for chunk in said_in for part in get(chunk, "content", "parts") or []]
        finish = next(filter(None, (get(chunk, "finishReason") for chunk in said_in)), None)
        return as_chat({"candidates": [{"content": {"parts": parts}, "finishReason": finish}]})
    known = get(raw, "object") in ("response", "chat.completion") or get(raw, "type") == "message"
    return as_chat(raw) if known else None


def _failure(message: str) -> str | None:
    """The block or token limit that promptfoo's error tells of, in words or in a quoted body."""
    if told := read_completion(
        400, read_json(message[message.find("{") :].encode(errors="replace"))
    ):
        return told.finish_reason
    if "Response blocked: " in message:
        return "content_filter"
    reason = re.search(r'(?:finish reason: |"finishReason":")(\w+)', message)
    return FINISH_OF_STATUS.get(ending(reason[1])) if reason else None


def _after_thinking(text: str, *, complete: bool) -> str | Fault:
    """promptfoo puts a model's thinking before its reply, with only a blank line between."""
    ends = list(re.finditer(r"(?m)^(?:Signature|Redacted Thinking): \S*(?:\n\n|\Z)", text))
    if ends:
        return text[ends[-1].end() :]
    if not complete:  # it may all be thinking
        return ""
    _, *rest = re.split(r"\n{2,}", text.rstrip())
    if len(rest) < 2:
        return "".join(rest)
    return Fault(
        "promptfoo joined the model's thinking to its reply, and nothing marks where it ends. Run "
        "it with `showThinking: false`, or give --reply response.output if the model wrote it all."
    )


TOOLS = [
    Tool("Inspect", {"epoch", "input", "messages", "output"}, _inspect, ("samples",)),
    Tool("lm-evaluation-harness", {"doc_id", "doc", "resps"}, _harness, setups=("filter",)),
    Tool(
        "promptfoo",
        {"provider", "success", "vars"},
        _promptfoo,
        ("results", "results"),
        ("provider.id", "provider.label", "prompt.label", "prompt.display"),  # the last in old logs
    ),
]


def unfold(path: Path, records: Records, noun: str) -> tuple[Records, str, Tool | None]:
    """The rows of a log, the word for one, and the tool that wrote it. Other records pass."""
    first = next(records, None)
    if first is None:
        return records, noun, None
    records = chain([first], records)
    for tool in TOOLS:
        if _fits(tool, get(first[1], *tool.rows_at, 0)):
            rows = (row for _, log in records for row in get(log, *tool.rows_at) or [])
            return _rows(path, tool, enumerate(rows, 1), "sample"), "sample", tool
        if _fits(tool, first[1]):
            return _rows(path, tool, records, noun), noun, tool
    if {"eval", "plan"} <= first[1].keys():
        raise UserError(f"{path} has no samples. Run Inspect without --no-log-samples.")
    if {"results", "configs", "n-shot"} <= first[1].keys():
        raise UserError(f"{path} has scores alone. Give the samples_*.jsonl of --log_samples.")
    return records, noun, None


def _fits(tool: Tool, row: Any) -> bool:
    return isinstance(row, dict) and tool.marks <= row.keys()


def _rows(path: Path, tool: Tool, records: Records, noun: str) -> Records:
    for number, row in records:
        if not _fits(tool, row):
            raise UserError(
                f"{path}, {noun} {number}: unlike the first, this is no row of {tool.name}. "
                "Delete it, or give the log as the tool wrote it."
            )
        # A table that somebody has added these columns to keeps them.
        yield number, row | tool.read(row) | ({"reply": row["reply"]} if "reply" in row else {})


def inspect_archive(path: Path, data: bytes) -> Records:
    """A `.eval` file, whose packing is Inspect's to change, as the `.json` log that it equals."""
    try:
        from inspect_ai.log import read_eval_log
    except ImportError:
        raise UserError(
            f"{path} is an Inspect log, and needs Inspect to be read: `pip install inspect-ai`. "
            "Or give the .json that `inspect log convert --to json` makes of it."
        ) from None
    try:
        log = read_eval_log(io.BytesIO(data), format="eval", resolve_attachments="core")
    except Exception as error:  # its zip, zstd, JSON and schema readers all let theirs through
        raise UserError(
            f"{path} is damaged, or from a newer Inspect. Fetch it again, or upgrade inspect-ai."
        ) from error
    yield 1, log.model_dump(mode="json", exclude={"samples": {"__all__": {"events"}}})
