"""Say what to do when most replies are JSON or tool calls, and give no answer."""

from collections import Counter

import pandas as pd

from thin_evidence.design import Outcome
from thin_evidence.replies.parser import structured
from thin_evidence.replies.parser.finish import is_call
from thin_evidence.replies.tabular.cells import quote, some

SAMPLE = 200


def advice(replies: pd.DataFrame, outcome: Outcome, *, options: bool = False) -> str:
    """Empty unless that is so. With `options` it speaks of those of `analyse`, and not of keys."""
    replies = replies[replies["status"] != "missing"]
    replies = replies.sample(min(SAMPLE, len(replies)), random_state=0)
    unread = replies[replies["status"].isin(["unparsed", "cut_off"])]
    if len(unread) <= len(replies) / 2:
        return ""
    parsed = [structured.parse(text) for text in unread["reply"]]
    shaped = [bool(own and (own.fields or own.broken)) for own in parsed]
    if not outcome.field:
        unread = unread[unread["finish_reason"].fillna("").map(is_call).to_numpy(bool) | shaped]
        if len(unread) <= len(replies) / 2:
            return ""
    field, choices = (f"--{key}" if options else f"`outcome.{key}`" for key in ("field", "choices"))
    rule = unread["rule"].mode()[0]
    said = f"most replies give no answer in the field {quote(outcome.field)} ({rule})."
    if not outcome.field:
        said = "most replies are JSON or tool calls in which no answer was found."
    if (unread["status"] == "cut_off").mean() > 0.5:
        return f"{said} The token limit cut them: raise `max_new_tokens`, or the server's limit."
    seen: Counter[str] = Counter()
    fitting: Counter[str] = Counter()
    examples = {}
    for own in filter(None, parsed):
        under_tool = tuple(f"{tool}." for tool in own.tools)
        for name, value in dict(own.fields[:50]).items():
            if not (isinstance(value, dict | list) or name.startswith(under_tool)):
                found, _ = structured.read_field(own, outcome.model_copy(update={"field": name}))
                seen[name] += 1
                fitting[name] += found.value is not None
                examples[name] = value
    if names := [quote(name) for name, n in fitting.most_common() if n > len(unread) / 2]:
        return f"{said} Set {field} to the one that holds it: {some(names, 5, ' or ')}."
    if not seen:
        return f"{said} One is {quote(unread['reply'].iloc[0])}. Ask for JSON, and name {field}."
    shown = [f"{quote(name)}: {repr(examples[name])[:40]}" for name, _ in seen.most_common()]
    wanted = some(outcome.choices, 9, " or ") or f"a number from {outcome.low} to {outcome.high}"
    return (
        f"{said} No field holds {wanted}: they have {some(shown)}. Set {field}, with its range or "
        f"its {choices}, which for a boolean are true and false."
    )
