"""A result as data: typed, stored as JSON, and able to put itself into words."""

import json
import math
from typing import Annotated, Any, ClassVar, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from thin_evidence.exhibits.text import interval, number, p_value
from thin_evidence.stats import ALPHA
from thin_evidence.stats.jackknife import Estimate
from thin_evidence.study import Study


def _stored(table: pd.DataFrame) -> dict[str, Any]:
    index = [name for name in table.index.names if name]
    flat = table.reset_index(drop=not index)
    rows = flat.astype(object).where(flat.notna(), None).to_dict("records")
    return {"index": index, "types": {k: str(t) for k, t in flat.dtypes.items()}, "rows": rows}


def _restored(stored: Any) -> pd.DataFrame:
    if isinstance(stored, pd.DataFrame):
        return stored
    flat = pd.DataFrame(stored["rows"], columns=list(stored["types"])).astype(stored["types"])
    return flat.set_index(stored["index"]) if stored["index"] else flat


Table = Annotated[pd.DataFrame, PlainValidator(_restored), PlainSerializer(_stored)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")
    KINDS: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Record.KINDS[cls.__name__] = cls

    def __repr__(self) -> str:
        return str(self)

    def to_json(self) -> str:
        fields = json.loads(self.model_dump_json())
        return json.dumps({"kind": type(self).__name__} | fields, indent=1, ensure_ascii=False)

    @staticmethod
    def from_json(stored: str | bytes) -> "Record":
        fields = json.loads(stored)
        return Record.KINDS[fields.pop("kind")].model_validate(fields)


class ByLevel(Record):
    """A record that speaks of levels. `given` has their names in a sentence: "with no facts".
    `words` has what the design `said` for each descriptor, if it speaks of those too."""

    given: dict[str, str] = {}
    words: dict[str, dict[str, str]] = {}

    def there(self, level: str) -> str:
        return self.given.get(level, f"at level {level}")

    def said(self, axis: str, label: str) -> str:
        return self.words.get(axis, {}).get(label, label)


class Rows(Record):
    """A table that another section needs."""

    table: Table


class Measured(Record):
    """A number with its 95% interval and its test against zero. `note` says why a part is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    note: str = ""
    digits: int = 2
    alpha: float = ALPHA
    net: bool = False  # of the noise between repeats

    @classmethod
    def of(
        cls, estimate: Estimate, study: Study, *, tested: bool = True, digits: int | None = None
    ) -> Self:
        fields: dict[str, Any] = {k: getattr(estimate, k) for k in ("value", "low", "high", "note")}
        fields |= {"p": estimate.p} if tested else {}
        digits = study.design.outcome.digits if digits is None else digits
        return cls(**fields, digits=digits, alpha=study.params.alpha)

    @property
    def sign(self) -> int:
        """1 or -1 where the test tells it from zero, and otherwise 0."""
        return int(math.copysign(1, self.value)) if self.p <= self.alpha else 0

    @property
    def known(self) -> bool:
        return math.isfinite(self.value)

    @property
    def borderline(self) -> bool:
        """The test passes, but only just."""
        return bool(self.sign) and self.p > 0.6 * self.alpha

    @property
    def point(self) -> str:
        return number(self.value, self.digits)

    def either(self, up: str, down: str, unclear: str, untested: str = "") -> str:
        """The words that the test supports."""
        return untested if math.isnan(self.p) else [unclear, up, down][self.sign]

    def __str__(self) -> str:
        if not self.known:
            return f"not estimable, because {self.note}"
        if math.isnan(self.low):
            return self.point
        # Under another level, or a correction, the interval alone would mislead.
        differs = not math.isnan(self.p) and (self.low * self.high > 0) != bool(self.sign)
        test = f"; p = {p_value(self.p)}, at a level of {self.alpha:g}" if differs else ""
        limits, net = interval(self.low, self.high, self.digits), "net of noise; " * self.net
        return f"{self.point} ({net}95% interval {limits}{test})"
