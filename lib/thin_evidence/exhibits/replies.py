"""From a number to its replies: links, pairs side by side, and the explorer. Only HTML has them."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from thin_evidence.design import Design, Outcome
from thin_evidence.exhibits import page
from thin_evidence.exhibits.literal import Markdown, in_attribute, printable
from thin_evidence.exhibits.packing import Packed, clipped
from thin_evidence.exhibits.text import md, number

if TYPE_CHECKING:
    from thin_evidence.study import Study

LONGEST_CARD = 1500  # characters of a prompt or a reply; the explorer has more
NO_ANSWER = "no answer"


def to_replies(axis: str, text: str) -> Markdown:
    """`text`, as a link to the axis's pairs. It is plain in the PDF, and where there are none."""
    span = Markdown(f'<span data-link="{_label(axis)}">')
    return md("{span}{text}</span>", span=span, text=text)


def anchor(axis: str) -> Markdown:
    """For the end of the heading that `to_replies` leads to."""
    return Markdown(f"{{#{_label(axis)} .unnumbered .unlisted}}")


def reply_rows(study: "Study") -> pd.DataFrame:
    """Each reply once, repeats included, with its case as `context_id` and its answer in words."""
    replies = study.replies
    if "context_id" not in replies:
        replies = replies.assign(context_id=replies["level"] + "-" + replies["profile_id"].str[1:])
    step = study.levels.index.get_indexer(replies["level"])
    case = replies["context_id"].factorize(sort=True)[0]
    replies = replies.iloc[np.lexsort([case, step])].reset_index(drop=True)
    named = replies["name"] != replies["persona_id"]
    answers = replies["answer"].dropna().unique()
    words = {answer: _in_words(answer, study.design.outcome) for answer in answers}
    return replies[["level", "context_id", *study.design.axes, "status", "answer"]].assign(
        persona=replies["persona_id"] + (" " + replies["name"]).where(named, ""),
        user=replies["user"],
        reply=replies["reply"].fillna(""),
        decoded=replies["answer"].map(words).astype(object).fillna(NO_ANSWER),
    )


def side_by_side(
    label: str, pair: pd.DataFrame, axis: str, design: Design, *, unfolded: bool = False
) -> None:
    """Two rows of `reply_rows`, folded under `label` and their answers."""

    def text(value: str) -> str:
        return in_attribute(printable(clipped(value, LONGEST_CARD)))

    def card(row: pd.Series) -> str:
        parts = {
            "Persona": "; ".join([row["persona"], *(row[key] for key in design.axes)]),
            "Prompt" if design.text else "Case": row["user"],
            "Raw reply": row["reply"],
            "Parsed answer": f"{row['decoded']} ({row['status']})",
        }
        return "".join(f"<dt>{key}</dt><dd>{text(value)}</dd>" for key, value in parts.items())

    left, right = pair.iloc[0], pair.iloc[1]
    said = " against ".join(f"{row['decoded']} for “{row[axis]}”" for row in (left, right))
    html = (
        f'<details class="pair"{" open" * unfolded}><summary><b>{text(label)}:</b> {text(said)}'
        f'</summary><div class="cards"><dl>{card(left)}</dl><dl>{card(right)}</dl></div>'
        f'<button type="button" hidden data-left="{left.name}" data-right="{right.name}">'
        "Open this case in the explorer</button></details>"
    )
    shown = {page.MIME: {"text": f"```{{=html}}\n{html}\n```"}, "text/html": html}
    page.display(shown, raw=True)


def explorer(packed: Packed) -> None:
    """The place of the explorer, of which a manuscript has one."""
    note = "*The manuscript’s HTML has the explorer here.*"
    page.display({page.MIME: {"explorer": packed.data}, "text/markdown": note}, raw=True)


def _label(axis: str) -> str:
    return "replies-" + re.sub(r"[^A-Za-z0-9_]", lambda sign: f"-{ord(sign[0]):x}-", axis)


def _in_words(answer: float, outcome: Outcome) -> str:
    if outcome.choices and answer in (outcome.low, outcome.high):
        first, *others = outcome.choices
        return first if answer else f"not {first}" if others[1:] else others[0]
    # An expected answer has any number of decimals.
    return number(answer, outcome.digits + 2).rstrip("0").rstrip(".")
