"""What a Python function returned, as the reply that a server would have sent."""

import json
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from thin_evidence.replies.tabular.batch import as_chat
from thin_evidence.replies.tabular.nested import get, is_message
from thin_evidence.replies.tabular.responses import Completion, read_completion

CURE = "Return the reply as text, a dict, a message or a whole response."


def completion_of(value: Any) -> Completion:
    """Raises ValueError, with the cure, for what is no reply."""
    if value is None or isinstance(value, bytes):
        raise ValueError(f"it returned {'bytes' if value else value}. {CURE}")
    try:
        plain = to_jsonable_python(value, bytes_mode="base64", fallback=_from_numpy)
    except ValueError:
        raise ValueError(f"it returned a {type(value).__name__} that is no JSON. {CURE}") from None
    if completion := read_completion(200, _as_response(plain)):
        return completion
    raise ValueError(
        "it returned a response that failed, or has no reply. Raise an exception then."
    )


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise ValueError


def _as_response(value: Any) -> dict[str, Any]:
    """Only sure marks count, since an answer of the user's own may well have `output` or `role`."""
    if (
        get(value, "object") in ("response", "chat.completion")
        or (get(value, "type") == "message" and "stop_reason" in value)
        or _speaks(get(value, "choices", 0, "message"))
        or get(value, "candidates", 0, "finish_reason")
        or get(value, "candidates", 0, "finishReason")
        or get(value, "prompt_feedback", "block_reason")
    ):
        return as_chat(value)
    if _speaks(message := get(value, "message")):  # one choice, or Ollama's response
        return {"choices": [{"message": message, "finish_reason": _finish(value)}]}
    if _speaks(value):
        ended = _finish(value.get("response_metadata") or value)  # the first is LangChain's
        return {"choices": [{"message": value, "finish_reason": ended}]}
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return {"choices": [{"message": {"content": text}}]}


def _speaks(message: Any) -> bool:
    said = is_message(message) and message.keys() & {"content", "tool_calls"}
    return bool(said) and message.get("role", "assistant") == "assistant"


def _finish(holder: Any) -> Any:
    reasons = (get(holder, key) for key in ("finish_reason", "stop_reason", "done_reason"))
    return next(filter(None, reasons), None)
