"""The key under which a place of a template, or a spreadsheet's column, is known."""

import keyword
import re
import unicodedata
from functools import cache

WORDING = "wording_id"
# A profile's id, or a context's, ends in this and its wording's name. So every table of cells
# tells which cases and wordings were sampled, whatever other columns it has lost.
IN_WORDING = " in wording "
RESERVED = frozenset(
    "prompt_id persona_id profile_id context_id wording_id level user name persona facts "  # noqa: SIM905
    "reply finish_reason answer decoded expected valid_mass status rule served_by".split()
)
# Columns that the statistics and the notebooks set beside the facts.
_ADDED = frozenset(
    "step withheld dose n_facts on_dial catalogue swing axis descriptor value count size index "  # noqa: SIM905
    "mean low high weight again reply_again context profile deviation rationale replies person "
    "unread rank everyone balanced_on".split()
)


@cache
def key_of(place: str) -> str:
    """`Income ($)` is `income`. A name that is one of our own columns gets a `_` after it."""
    key = "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", place).lower()))
    if key in ("name", "persona", "facts"):
        return key
    taken = key in RESERVED or key in _ADDED or keyword.iskeyword(key)
    return "_" * key[:1].isdigit() + key + "_" * taken
