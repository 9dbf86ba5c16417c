"""What each control and cure does to the swing, as a record that puts it into words."""

import pandas as pd

from thin_evidence.exhibits.text import Worded
from thin_evidence.exhibits.wording import worded
from thin_evidence.results.records import Record, Table
from thin_evidence.study.internals.arms import CONSTANT_SHARE

DOES = """
    {% if row.condition == "broken" %} breaks the output, so its swing measures damage and not
    identity {% elif row.condition == "constant" %} leaves one answer in at least
    {{ constant | percent(0) }} of cells, so a small swing is no cure
    {% elif row.condition != "intact" %} leaves no answer to compare, since every reply asks
    {% elif untested %} cannot be judged, because {{ row.note }} {% else %}
    {% set lost = row.verdict == "undecided" and row.p <= found.alpha %}
    {% if lost %} takes the swing {% elif row.verdict == "undecided" %} cannot be shown to
    change the swing or to leave it alone: it goes
    {% else %} leaves the swing {{ row.verdict }}: it goes {% endif %}
    from {{ row.baseline }} to {{ row.swing }} {{ found.points }} (95% interval of the difference
    {{ row.low | interval(row.high) }}){% if lost %}, but that does not survive the correction
    over the arms ({{ row.p_holm | p_equals }}){% endif %}
    {% if clear %}. Taken level by level, it goes {{ clear }} which is clear even after correction
    for all {{ found.by_level.p.count() }} comparisons of an arm at a level {% if rest %}. It goes
    {{ rest }} which is not {% endif %} {% elif nominal %}. It goes {{ nominal }} which is clear
    only before correction {% endif %} {% endif %}
    """
BY_LEVELS = """
    {% for at in clear.itertuples() %} {{ "and" if not loop.first }}
    {{ "lower" if at.difference < 0 else "higher" }} at {{ at.Index }} {% endfor %}
    {% if len(against) %} and perhaps {{ "lower" if against.difference.sum() < 0 else "higher" }} at
    {{ against.index | listing }} {% endif %}
    """
GOES = """
    {% for at in levels.itertuples() %} {{ "and" if not loop.first }} from {{ at.baseline }} to
    {{ at.swing }} at {{ at.Index }}, {% endfor %}
    """


class ArmSwings(Record):
    """Rows of `paired_difference`: `overall` by arm, with its `verdict`, and `by_level`."""

    overall: Table
    by_level: Table
    alpha: float
    points: str

    def clear_levels(self, name: str) -> pd.DataFrame:
        return self._levels(name).query("p_holm <= @self.alpha")

    def by_levels(self, name: str) -> Worded:
        """The `clear_levels` in words. A fall at one must not hide a possible rise at another."""
        clear = self.clear_levels(name)
        rest = self._levels(name).drop(clear.index)
        against = rest["difference"] * clear["difference"].sum() < 0
        return worded(BY_LEVELS, clear=clear, against=rest[against & ~rest["equivalent"]])

    def _levels(self, name: str) -> pd.DataFrame:
        """Where the mean over levels shows nothing, a single level still may. Otherwise empty."""
        own = self.by_level.loc[name]
        hidden = str(self.overall.at[name, "verdict"]).startswith(("undecided", "unchanged"))
        return own.dropna(subset="swing") if hidden and len(own) > 1 else own.head(0)

    def does(self, name: str) -> Worded:
        """The rest of a sentence whose subject is the arm."""
        row, clear = self.overall.loc[name], self.clear_levels(name)
        rest, untested = self._levels(name).drop(clear.index), pd.isna(row["low"])
        levels = {"clear": clear, "rest": rest, "nominal": rest[rest["p"] <= self.alpha]}
        goes = {kind: worded(GOES, levels=own) for kind, own in levels.items()}
        return worded(DOES, found=self, row=row, untested=untested, constant=CONSTANT_SHARE, **goes)

    def __str__(self) -> str:
        return "\n".join(f"{name} {self.does(name)}" for name in self.overall.index)
