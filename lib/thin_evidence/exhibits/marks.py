"""Marks that several charts share."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from thin_evidence.exhibits.text import interval, plain
from thin_evidence.exhibits.theme import BLUE, DIVERGING, GREY

# One shape for many rows, to which Vega would give the first row's tip. publish/charts.js finds the
# nearest row's.
_PATHS = {"line", "area", "trail", "errorband"}
_TIP = {"expr": "datum.tip"}
_PLACING = {"x", "y", "x2", "y2", "theta", "radius", "longitude", "latitude"}


def shaded(grid: Any, field: str, darkest: float, **text: Any) -> Any:
    """A chart with x and y as tiles, white where `field` is zero and darkest at ±`darkest`. `text`
    encodes what is printed on them, in an ink that can be read there."""
    scale = alt.Scale(domain=[-darkest, 0, darkest], range=DIVERGING, clamp=True, interpolate="rgb")
    tiles = grid.mark_rect(stroke="white").encode(alt.Color(f"{field}:Q", legend=None, scale=scale))
    dark = abs(alt.datum[field]) > 0.7 * darkest
    ink = alt.when(dark).then(alt.value("white")).otherwise(alt.value("black"))
    return tiles + grid.mark_text().encode(color=ink, **text)


def forest(
    rows: pd.DataFrame,
    panel: str,
    *,
    order: Sequence[str] = (),
    methods: Sequence[str] = (),
    digits: int = 1,
    width: int = 260,
) -> Any:
    """Each `contrast`'s `gap` from `low` to `high`, in a panel for each value of column `panel`.
    `methods` are the values of `method` that stand side by side, the first in colour."""
    rows = rows.dropna(subset="gap")
    limits = [interval(row.low, row.high, digits) for row in rows.itertuples()]
    said = "{contrast}, {where}, {method}: {gap:.{d}f} ({limits})"
    data = tips(rows.assign(limits=limits, where=rows[panel]), said, d=digits)
    contrasts, panels = (list(rows[key].unique()) for key in ("contrast", panel))
    height = (22 if methods else 13) * len(contrasts)
    y = alt.Y("contrast:N", title=None, sort=contrasts).axis(labelLimit=260)
    base = alt.Chart(width=width // max(2, len(panels)), height=height).encode(y)
    if methods:
        colours = alt.Scale(domain=list(methods), range=[BLUE, GREY])
        colour = alt.Color("method:N", title=None, scale=colours).legend(orient="top")
        # Each contrast's marks must lie closer to each other than to the next one's.
        y = y.scale(paddingInner=0.45, paddingOuter=0.3)
        base = base.encode(y, colour, alt.YOffset("method:N", sort=list(methods)))
    x = alt.X("low:Q", title="Gap").axis(tickCount=4)
    layers = base.mark_rule().encode(x, x2="high:Q"), base.mark_point(size=25).encode(x="gap:Q")
    zero = alt.Chart().mark_rule().encode(x=alt.datum(0))
    column = alt.Column(f"{panel}:N", title=None, sort=list(order) or panels)
    column = column.header(labelExpr=r"split(replace(datum.value, ' (', '\n('), '\n')")
    return alt.layer(zero, *layers, data=data).facet(column=column)


def tips(data: pd.DataFrame, template: str, /, **values: Any) -> pd.DataFrame:
    """`data` with the tooltip of each row's marks, from `str.format` slots for its columns."""
    rows = data.reset_index(drop=data.index.names == [None]).to_dict("records")
    return data.assign(tip=[plain(template, **values | row) for row in rows])


def tipped(spec: dict[str, Any], shared: dict[str, Any] | None = None) -> dict[str, Any]:
    """`spec`, where a mark that stands for one row has its `tip` as the tooltip, and no other mark
    has any, unless the chart encodes its own. Rows that Vega aggregates lose their tips."""
    own = spec.get("encoding", {})
    encoding = (shared or {}) | own
    if "mark" not in spec:
        nested = [key for key in ("layer", "concat", "hconcat", "vconcat") if key in spec]
        parts: dict[str, Any] = {k: [tipped(part, encoding) for part in spec[k]] for k in nested}
        return spec | parts | ({"spec": tipped(spec["spec"])} if "spec" in spec else {})
    mark = spec["mark"] if isinstance(spec["mark"], dict) else {"type": spec["mark"]}
    if "tooltip" in encoding or "tooltip" in mark:
        return spec
    # A line at zero is drawn once for each row of the data that it shares, and is none of them.
    placed = any("field" in encoding[channel] for channel in _PLACING & set(encoding))
    if not placed or mark["type"] not in _PATHS:
        return spec | {"encoding": own | {"tooltip": {"value": _TIP if placed else None}}}
    if point := mark.get("point"):
        look = point if isinstance(point, dict) else {} if point is True else {"opacity": 0}
        return spec | {"mark": mark | {"point": {"tooltip": _TIP} | look}}
    return spec | {"encoding": own | {"tooltip": {"value": None}}}
