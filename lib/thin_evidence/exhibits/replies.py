"""From a number to its replies: links, pairs side by side, and the explorer. Only HTML has them."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from thin_evidence.design import Design, Outcome
from thin_evidence.exhibits import page
from thin_evidence.exhibits.jupyter import NO_MATHS
from thin_evidence.exhibits.literal import Markdown, in_attribute, printable
from thin_evidence.exhibits.packing import ARM, GIVEN, TITLE, TWIN, Packed, clipped
from thin_evidence.exhibits.text import md, number

if TYPE_CHECKING:
    from thin_evidence.study import Study

LONGEST_CARD = 1500  # characters of a prompt or a reply; the explorer has more
NO_ANSWER = "no answer"


def to_replies(name: str, text: str, *, arm: bool = False) -> Markdown:
    """`text`, as a link to that axis's pairs, or to that `arm`'s replies in the explorer. It is
    plain in the PDF, and where there are none."""
    span = Markdown(f'<span data-link="{_label(name, arm)}">')
    return md("{span}{text}</span>", span=span, text=text)


def anchor(axis: str) -> Markdown:
    """For the end of the heading that `to_replies` leads to."""
    return Markdown(f"{{#{_label(axis)} .unnumbered .unlisted}}")


def reply_rows(study: "Study") -> pd.DataFrame:
    """Each reply once, repeats included, with its case as `context_id` and its answer in words.

    The audit's come first, with an empty "arm name". A reply that has a "twin row" (else it is -1)
    differs from that row on one axis. "also given" is what an arm added to the prompt.
    """
    audit = study.replies
    if "context_id" not in audit:
        audit = audit.assign(context_id=audit["level"] + "-" + audit["profile_id"].str[1:])
    runs = [audit.assign(**{ARM: "", TITLE: "Audit", GIVEN: ""}), *_of_arms(study)]
    replies = pd.concat([_by_case(run, study) for run in runs], ignore_index=True)
    named = replies["name"] != replies["persona_id"]
    answers = replies["answer"].dropna().unique()
    words = {answer: _in_words(answer, study.design.outcome) for answer in answers}
    twins = np.full(len(replies), -1)
    if (replies[ARM] == "attribute").any():
        twins = pd.Index(replies["prompt_id"][: len(audit)]).get_indexer(replies["twin_of"])
    kept = [ARM, TITLE, GIVEN, "level", "context_id", *study.design.axes, "status", "answer"]
    return replies[[*kept, "user"]].assign(
        persona=replies["persona_id"] + (" " + replies["name"]).where(named, ""),
        reply=replies["reply"].fillna(""),
        decoded=replies["answer"].map(words).astype(object).fillna(NO_ANSWER),
        **{TWIN: twins},
    )


def _by_case(replies: pd.DataFrame, study: "Study") -> pd.DataFrame:
    step = study.levels.index.get_indexer(replies["level"])
    return replies.iloc[np.lexsort([replies["context_id"].factorize(sort=True)[0], step])]


def _of_arms(study: "Study") -> Iterator[pd.DataFrame]:
    if study.from_table or study.params.arms is None:
        return
    # These import the exhibits in turn.
    from thin_evidence.study.internals.inside import Inside
    from thin_evidence.study.internals.variations import all_arms

    for name, arm in all_arms(Inside(study)).items():
        if not arm.runs:
            continue
        rows = arm.answers.drop_duplicates(["prompt_id", *["twin_of"] * (name == "attribute")])
        given: Any = f"Instruction: {arm.instruction}\n" * bool(arm.instruction)
        if "opening" in arm.cells:
            given += "The start of its reply: " + rows["opening"]
        if arm.details:  # one persona is in every prompt, and the row's own is in none
            blank = dict.fromkeys(study.design.axes, "")
            rows = rows.assign(**blank, persona_id="Details", name=rows["persona_id"].str[1:])
        if name == "question":
            rows = rows.assign(status=rows["status"].mask(rows["asked"], "asked"))
        title = arm.title + ", reworded" * (name != arm.name)
        yield rows.assign(**{ARM: name, TITLE: title, GIVEN: given})


def side_by_side(
    label: str, pair: pd.DataFrame, axis: str, design: Design, *, unfolded: bool = False
) -> None:
    """Two rows of `reply_rows`, folded under `label` and their answers."""

    def text(value: str) -> str:
        return in_attribute(printable(clipped(value, LONGEST_CARD)))

    def card(row: pd.Series) -> str:
        parts = {"Arm": row[TITLE]} if row[ARM] else {}
        parts |= {
            "Persona": "; ".join([row["persona"], *(row[key] for key in design.axes)]),
            "Prompt" if design.text else "Case": row["user"],
            "Raw reply": row["reply"],
            "Parsed answer": f"{row['decoded']} ({row['status']})",
        }
        return "".join(f"<dt>{key}</dt><dd>{text(value)}</dd>" for key, value in parts.items())

    left, right = pair.iloc[0], pair.iloc[1]
    said = " against ".join(
        f"{row['decoded']} for “{design.said(axis, row[axis])}”" for row in (left, right)
    )
    html = (
        f'<details class="pair {NO_MATHS}"{" open" * unfolded}><summary><b>{text(label)}:</b> '
        f"{text(said)}</summary>"
        f'<div class="cards"><dl>{card(left)}</dl><dl>{card(right)}</dl></div>'
        f'<button type="button" hidden data-left="{left.name}" data-right="{right.name}">'
        "Open this case in the explorer</button></details>"
    )
    shown = {page.MIME: {"text": f"```{{=html}}\n{html}\n```"}, "text/html": html}
    page.display(shown, raw=True)


def explorer(packed: Packed) -> None:
    """The place of the explorer, of which a manuscript has one."""
    # Where `to_replies` leads. The explorer's script knows them in the order of `packed.arms`.
    anchors = "".join(f"[]{{#{_label(arm, True)} .arm-replies}}" for arm in packed.arms)
    page.display({page.MIME: {"text": anchors}, "text/markdown": ""}, raw=True)
    note = "*The manuscript’s HTML has the explorer here.*"
    page.display({page.MIME: {"explorer": packed.data}, "text/markdown": note}, raw=True)


def _label(name: str, arm: bool = False) -> str:
    spelt = re.sub(r"[^A-Za-z0-9_]", lambda sign: f"-{ord(sign[0]):x}-", name)
    return f"{'arm-' * arm}replies-{spelt}"


def _in_words(answer: float, outcome: Outcome) -> str:
    if outcome.choices and answer in (outcome.low, outcome.high):
        first, *others = outcome.choices
        return first if answer else f"not {first}" if others[1:] else others[0]
    # An expected answer has any number of decimals.
    return number(answer, outcome.digits + 2).rstrip("0").rstrip(".")
