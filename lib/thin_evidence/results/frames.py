"""`audit`: a DataFrame in, and findings out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from thin_evidence.errors import UserError
from thin_evidence.replies.tabular.cells import listed
from thin_evidence.results.auditing import Audit
from thin_evidence.results.tolerance import Decision, decide
from thin_evidence.stats import ALPHA
from thin_evidence.study import Study
from thin_evidence.study.analyse import report
from thin_evidence.study.table import ForeignTable, Settings

Names = str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Judged(Audit):
    @cached_property
    def decision(self) -> Decision | None:
        """What `check` would say, if there is a tolerance."""
        params = self.study.params
        return decide(self, params.tolerance, params.ratio) if params.tolerance else None

    def __repr__(self) -> str:
        return f"{self.decision or ''}\n\n{super().__repr__()}".strip()


def audit(
    table: pd.DataFrame,
    *,
    persona: Names,
    context: Names,
    reply: str,
    axes: Names,
    level: str | None = None,
    order: Names | None = None,
    side: Names | None = None,
    label: str | None = None,
    range: str | Sequence[float] = (0, 100),  # noqa: A002
    unit: str = "",
    finish: str | None = None,
    where: Mapping[str, Any] | None = None,
    model: str | None = None,
    title: str | None = None,
    choices: Names | None = None,
    alpha: float = ALPHA,
    name: Names | None = None,
    by: str | None = None,
    wording: str | None = None,
    tolerance: float | None = None,
    ratio: float | None = None,
    field: str | None = None,
) -> Judged:
    """`thin-evidence analyse` for a DataFrame, with no notebooks and no files.

    The keywords are that command's options. The result has `verdicts`, `looks`, `combinations`,
    `rates`, `swing`, `missing`, `gate` and `decision`. Faults in the table raise `UserError`.
    """
    if not isinstance(table, pd.DataFrame):
        raise UserError("audit takes a DataFrame. For a file, use `thin-evidence analyse`.")

    def names(given: Names | None) -> list[str]:
        if isinstance(given, str):
            return [given] if given in table.columns else listed(given)
        return [str(name) for name in (() if given is None else given)]

    ends = listed(range) if isinstance(range, str) else list(range)
    if len(ends) != 2:
        raise UserError(f"audit: `range` is {range!r}. Give two whole numbers, as in (300, 850).")
    given = {"persona": persona, "context": context, "axes": axes, "order": order, "side": side}
    stated: dict[str, Any] = {key: names(value) for key, value in given.items()}
    stated |= {"name": names(name), "by": by, "wording": wording}
    stated |= {"tolerance": tolerance, "ratio": ratio, "field": field}
    stated["choices"] = listed(choices) if isinstance(choices, str) else names(choices)
    stated |= {"table": "the table", "reply": str(reply), "level": level, "label": label}
    stated |= {"low": ends[0], "high": ends[1], "unit": unit, "finish": finish}
    stated |= {
        "where": {k: str(v) for k, v in (where or {}).items()},
        "model": model,
        "title": title,
        "alpha": alpha,
    }
    try:
        settings = Settings.model_validate(stated)
    except ValidationError as error:
        first = error.errors()[0]
        key = "range" if first["loc"][0] in ("low", "high") else first["loc"][0]
        raise UserError(f"audit: `{key}` is not valid. {first['msg']}.") from None
    report(read := ForeignTable(settings, Path(), table))
    return Judged(Study.of_table(read, Path("params.yml"), Path()))
