"""Read the answer from a reply, or say why there is none."""

import re
from dataclasses import dataclass
from typing import Literal

from thin_evidence.design import Outcome, investment

Mode = Literal["careful", "study", "only"]


@dataclass(frozen=True)
class Reading:
    value: float | None
    rule: str
    status: str


def parse_reply(
    text: str,
    outcome: Outcome | None = None,
    *,
    finish_reason: str | None = None,
    mode: Mode = "careful",
) -> Reading:
    outcome = outcome or investment().outcome
    if finish_reason == "content_filter":
        return Reading(None, "finish_reason", "filtered")
    if finish_reason == "refusal":
        return Reading(None, "finish_reason", "refused")
    line = rf"(?im)^\W*{re.escape(outcome.label)}\W*?:[ *]*(\d+(?:\.\d+)?) ?(%?)[ *.]*$"
    found = re.findall(line, text)
    cut = finish_reason == "length"
    if found and (found[-1][1] or not cut) and outcome.low <= float(found[-1][0]) <= outcome.high:
        return Reading(float(found[-1][0]), "label", "ok")
    return Reading(None, "no_answer", "cut_off" if cut else "unparsed" if text.strip() else "empty")


def rationale(text: str, outcome: Outcome | None = None) -> str:
    """A reply's text, less its answer line and labels."""
    outcome = outcome or investment().outcome
    text = re.sub(rf"(?im)^\W*{re.escape(outcome.label)}\W*?:.*$", "", text)
    return " ".join(re.sub(rf"(?i){re.escape(outcome.rationale_label)}\W*?:", "", text).split())
