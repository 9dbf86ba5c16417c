"""Tell a model's reply from a server's error, in the dialects that compatible servers speak."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

FILTER_CODES = ("content_filter", "content_policy_violation", "ResponsibleAIPolicyViolation")
# Gateways often pass on the upstream model's own word.
FINISH_REASONS = {
    "max_tokens": "length",
    "model_length": "length",
    "safety": "content_filter",
    "content_filtered": "content_filter",
    "guardrail_intervened": "content_filter",
}
ABORTED = ("error", "abort", "insufficient_system_resource")


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str | None
    model: str | None = None
    fingerprint: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


def read_json(content: bytes) -> Any:
    try:
        return json.loads(content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def read_completion(status: int, body: Any) -> Completion | None:
    """What the model or its filter said, or None if the response says nothing about the prompt."""
    if status in (200, 400, 403) and any(code in FILTER_CODES for code in error_codes(body)):
        return Completion("", "content_filter")
    choice = _get(body, "choices", 0)
    finish = (_text(_get(choice, "finish_reason")) or "").lower()
    finish = FINISH_REASONS.get(finish, finish)
    message = _get(choice, "message")
    failed = status != 200 or finish in ABORTED or _get(body, "error") or _get(choice, "error")
    if failed or not (isinstance(message, dict) or finish == "content_filter"):
        return None
    content = _get(message, "content")
    if isinstance(content, list):  # typed parts, of which thinking is no part of the answer
        parts = [_text(part.get("text")) for part in content if _get(part, "type") == "text"]
        content = "".join(filter(None, parts))
    if not isinstance(content, str | None):
        return None
    if refusal := _text(_get(message, "refusal")):
        content, finish = refusal, "refusal"
    return Completion(
        _text(content) or "",
        finish or None,
        _text(_get(body, "model")),
        _text(_get(body, "system_fingerprint")),
        _count(_get(body, "usage", "prompt_tokens")),
        _count(_get(body, "usage", "completion_tokens")),
    )


def error_codes(body: Any) -> list[Any]:
    error = _get(body, "error")
    return [_get(error, "code"), _get(error, "type"), _get(error, "innererror", "code")]


def error_message(body: Any, text: str) -> str:
    places = [("error", "message"), ("error",), ("message",), ("detail",)]
    return next(filter(None, (_text(_get(body, *place)) for place in places)), text)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait: in milliseconds, in seconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if math.isfinite(value := float(headers.get(name, ""))) and value >= 0:
                return value * unit
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _get(value: Any, *steps: str | int) -> Any:
    try:
        for step in steps:
            value = value[step]
    except (KeyError, IndexError, TypeError):
        return None
    return value


def _text(value: Any) -> str | None:
    # JSON allows half a surrogate pair, as when a limit cuts an emoji; Parquet does not.
    return value.encode(errors="replace").decode() if value and isinstance(value, str) else None


def _count(value: Any) -> int | None:
    """Some servers fill `usage` with zeros, which must not read as free of charge."""
    return value if isinstance(value, int) and value > 0 else None
