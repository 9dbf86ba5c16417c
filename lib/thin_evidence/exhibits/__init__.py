"""What a notebook puts on the page. docs/extending.md shows it in use.

`author`, `say` and `worded` take Jinja, and read the notebook's variables. The others take what
`worded` made, or Markdown in `str.format`'s syntax, where literal braces are doubled. Values are
escaped: never build a template with an f-string.

A reference to a section, table or figure that this study left out is dropped: with its parentheses
if it stands alone in them, and otherwise with its sentence. Any other unresolved one is an error.
"""

# ruff: noqa: F401
from thin_evidence.exhibits import inventory
from thin_evidence.exhibits.marks import forest, shaded, tips
from thin_evidence.exhibits.packing import pack
from thin_evidence.exhibits.page import (
    author,
    figure,
    leave_out,
    not_estimable,
    only_if,
    prose,
    save_table,
    say,
    table,
    verbatim,
)
from thin_evidence.exhibits.replies import anchor, explorer, reply_rows, side_by_side, to_replies
from thin_evidence.exhibits.scales import at_level, axis_title, given, histogram, label_angle
from thin_evidence.exhibits.text import (
    Markdown,
    interval,
    listing,
    marked,
    md,
    model_label,
    number,
    p_equals,
    p_value,
    percent,
    plural,
    with_interval,
)
from thin_evidence.exhibits.theme import BLUE, DIVERGING, GREY, ORANGE, PALETTE, WIDTH
from thin_evidence.exhibits.wording import worded
