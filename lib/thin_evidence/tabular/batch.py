"""OpenAI's batch files: requests out, and results or errors back."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

# What the Batch API takes in one file.
MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000


def request_line(prompt_id: str, system: str, user: str, settings: dict[str, Any]) -> bytes:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = settings | {"messages": messages}
    request = {"custom_id": prompt_id, "method": "POST", "url": "/v1/chat/completions"}
    return json.dumps(request | {"body": body}).encode() + b"\n"


def parts(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    """`lines`, in as few files as the API's limits allow."""
    part: list[bytes] = []
    size = 0
    for line in lines:
        if len(part) == MAX_REQUESTS or size + len(line) > MAX_BYTES:
            yield part
            part, size = [], 0
        part.append(line)
        size += len(line)
    yield part


def flatten(record: dict[str, Any]) -> dict[str, Any]:
    """A line of batch output as a row of replies. A failure has an `error` and no reply."""
    if "custom_id" not in record or "prompt_id" in record:
        return record
    row = {"prompt_id": record["custom_id"]}
    if "reply" in record:
        return record | row
    row["reply"] = None
    if "body" in record and "response" not in record:
        return row | {"error": "this is a request, not its result"}
    response = _mapping(record.get("response"))
    body = _mapping(response.get("body", response))
    code = response.get("status_code", 200)
    if (error := record.get("error") or body.get("error")) or str(code) != "200":
        # Messages can quote a part of the key, so only the code is kept.
        kind = _mapping(error).get("code") or _mapping(error).get("type")
        return row | {"error": str(kind or (f"HTTP {code}" if code != 200 else "error"))}
    choices = body.get("choices")
    if not isinstance(choices, list) or len(choices) != 1:
        return row | {"error": "not a chat completion with one choice"}
    choice = _mapping(choices[0])
    message = _mapping(choice.get("message"))
    text, finish = message.get("content", choice.get("text")), choice.get("finish_reason")
    if finish == "error" or not (message or finish or text):
        return row | {"error": "no message"}
    if isinstance(text, list):
        text = "".join(str(p.get("text")) for p in map(_mapping, text) if p.get("type") == "text")
    if message.get("refusal"):
        text, finish = message["refusal"], "refusal"
    return row | {"reply": text or "", "finish_reason": finish, "served_by": body.get("model")}


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
