"""Read somebody else's table as personas, profiles, levels and answers."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, ValidationError

from thin_evidence.config import Section, read_text, suggest
from thin_evidence.design import Design, Outcome, Variable, Words
from thin_evidence.design.places import IN_WORDING, WORDING
from thin_evidence.errors import UserError
from thin_evidence.replies.parser import Mode
from thin_evidence.replies.tabular import columns
from thin_evidence.replies.tabular.cells import fold, listed, quote, some
from thin_evidence.replies.tabular.levels import guess_order, natural
from thin_evidence.replies.tabular.read import NoColumn, Table
from thin_evidence.replies.tabular.replies import read_replies
from thin_evidence.stats import ALPHA
from thin_evidence.stats.effects import check_size
from thin_evidence.study.answers import CHOICE
from thin_evidence.study.feasible import check_limits
from thin_evidence.study.params import Params
from thin_evidence.study.unread import advice

ONLY_LEVEL = "all"
CELL = ["level", "profile_id", "persona_id"]


class Settings(Section):
    """What `analyse` was told. Its options are documented in docs/replies.md."""

    table: str
    persona: str | Annotated[list[str], Field(min_length=1)]
    context: list[str] = Field(min_length=1)
    reply: str
    axes: list[str] = Field(min_length=1)
    finish: str | None = None
    where: dict[str, str] = {}
    level: str | None = None
    order: list[str] = []
    side: list[str] = []
    label: str | None = None
    unit: str = ""
    low: int = 0
    high: int = 100
    model: str | None = None
    title: str | None = None
    choices: list[str] = []
    alpha: float = Field(ALPHA, gt=0, lt=0.5)
    name: list[str] = []
    by: str | None = None
    wording: str | None = None
    tolerance: float | None = None
    ratio: float | None = None
    field: str | None = None

    @property
    def described(self) -> list[str]:
        """The columns that say what was asked, and of whom."""
        optional = filter(None, [self.level, self.by, self.wording])
        return [*self.context, *optional, *self.axes, *self.name]


def describes_table(path: Path) -> bool:
    """Is this file the settings that `analyse` wrote, and no parameter file?"""
    return bool(re.search(r"^table *:", read_text(path), re.MULTILINE))


class ForeignTable:
    """`replies` has a row for each row of the table, and `answers` their mean for each cell.

    `order_basis` says how the levels were ordered, and is empty where the user did that.
    The settings name a file in `folder`, unless a `frame` stands in for it.
    """

    def __init__(self, settings: Settings, folder: Path, frame: pd.DataFrame | None = None) -> None:
        self.settings = settings
        if settings.low >= settings.high:
            raise UserError(f"The range {settings.low} to {settings.high} must run upwards.")
        check_limits(settings.tolerance, settings.ratio, self.outcome)
        self.table, self.persona_columns = _read(folder / settings.table, settings, frame)
        self.axis_columns = columns.axis_keys(settings.axes)
        self.replies = self._replies()
        for key, column in self.axis_columns.items():
            self._by_persona(column, self.replies[key])
        self.names = [self._by_persona(c, columns.labels(self.table, c)) for c in settings.name]
        self.kinds = self._kinds(settings.by) if settings.by else pd.Series(dtype=str)
        self._check_answers()
        dial, side, self.order_basis = self._order()
        self.design = self._design(dial, side)
        check_size(
            self.replies.drop_duplicates(CELL)["level"].value_counts().max(),
            self.personas[[*self.design.axes]],
        )
        model = settings.model or f"the model behind {Path(settings.table).name}"
        stated = {
            "model": model,
            "title": settings.title,
            "readout": "free",
        } | settings.model_dump(include={"alpha", "tolerance", "ratio"})
        sizes = {"personas": len(self.personas), "profiles": len(self.profiles)}
        self.params = Params.model_validate(stated | sizes)

    @cached_property
    def personas(self) -> pd.DataFrame:
        personas = self.replies.drop_duplicates("persona_id").set_index("persona_id")
        ordered = personas.loc[sorted(personas.index, key=natural), ["name", *self.design.axes]]
        return ordered.reset_index()

    @cached_property
    def profiles(self) -> pd.DataFrame:
        profiles = self.replies.filter(["profile_id", WORDING]).drop_duplicates()
        return profiles.sort_values("profile_id", ignore_index=True)

    @cached_property
    def cells(self) -> pd.DataFrame:
        keys = ["prompt_id", "persona_id", "profile_id", "context_id", "level", "user", "name"]
        return self.answers[[*keys, *self.design.axes]]

    @cached_property
    def answers(self) -> pd.DataFrame:
        """A repeated cell shows its first readable reply, and the mean of all that were read."""
        replies = self.replies.assign(
            unread=self.replies["answer"].isna(),
            answer=self.replies.groupby(CELL)["answer"].transform("mean"),
            person=pd.Index(self.personas["persona_id"]).get_indexer(self.replies["persona_id"]),
            step=pd.Index(list(self.design.disclosed)).get_indexer(self.replies["level"]),
        )
        ordered = replies.sort_values(["person", "profile_id", "step", "unread"], kind="stable")
        cells = ordered.drop_duplicates(CELL, ignore_index=True)
        shown = ["user", "name", *self.design.axes, "reply", "finish_reason", "status", "rule"]
        return cells.filter([*CELL, *shown, "answer", WORDING]).assign(
            prompt_id="cell" + (cells.index + 1).astype(str),
            context_id=cells["level"] + "-" + cells["profile_id"].str[1:],
            decoded=cells["answer"],
            expected=np.nan,
            valid_mass=np.nan,
            served_by=cells["served_by"],
        )

    @cached_property
    def between_repeats(self) -> pd.DataFrame:
        """For each cell that was answered more than once: its number of `repeats`, and the `swing`
        between two of them, which identity can have no part in."""
        read = self.replies.dropna(subset="answer")
        by_cell = read.groupby(CELL)["answer"]
        n, rank = by_cell.transform("size"), by_cell.rank(method="first")
        shares = read.assign(n=n, share=2 * (2 * rank - n - 1) * read["answer"] / (n * (n - 1)))
        cells = shares[n > 1].groupby(CELL).agg(swing=("share", "sum"), repeats=("n", "first"))
        return cells.reset_index().assign(context_id=lambda rows: rows["profile_id"])

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """By level: the number of such `cells`, and their means."""
        cells = self.between_repeats
        by_level = cells.groupby("level").agg(
            cells=("swing", "size"), swing=("swing", "mean"), repeats=("repeats", "mean")
        )
        return by_level.loc[[k for k in self.design.disclosed if k in by_level.index]].reset_index()

    @cached_property
    def outcome(self) -> Outcome:
        label, unit = (self.settings.label or "").strip(" :"), self.settings.unit
        stated = self.settings.model_dump(include={"low", "high", "unit", "choices", "field"})
        if label or stated["field"] is None:
            stated["label"] = label or "Answer"
        if not stated["choices"]:
            stated["points"] = "percentage points" if unit == "%" else "points"
            if "label" in stated:
                stated["name"] = label if label.isupper() else stated["label"].lower()
        try:
            return Outcome.model_validate(stated)
        except ValidationError as error:
            first = error.errors()[0]
            choices = f"--choices {','.join(stated['choices'])}"
            option = f"--field {quote(stated['field'])}" if first["loc"] else choices
            raise UserError(f"{option}: {first['msg'].removeprefix('Value error, ')}") from None

    def _replies(self) -> pd.DataFrame:
        settings, table = self.settings, self.table
        # A fact that is withheld at some level is rightly blank there.
        shown = [name for name in settings.context if name != settings.wording]
        facts = [columns.labels(table, name, blank="") for name in shown]
        facts = facts or [pd.Series("the one case", table.rows.index)]
        contexts = list(zip(*(fact.tolist() for fact in facts), strict=True))
        if not settings.level and (blank := [not any(context) for context in contexts]).count(True):
            raise UserError(
                f"{table.at(table.rows.index[blank])}: the context is blank. Fill in "
                f"`{settings.context[0]}`, or delete {table.noun}s that are not data."
            )
        ordered = sorted(set(contexts), key=lambda context: ([*map(natural, context)], context))
        width = max(3, len(str(len(ordered))))
        ids = {context: f"F{i + 1:0{width}}" for i, context in enumerate(ordered)}
        mode: Mode = "careful" if settings.label else "only"
        readings = columns.readings(table, settings.reply, self.outcome, mode)
        persona = columns.combined(table, self.persona_columns)
        replies = pd.DataFrame(
            {
                "persona_id": persona,
                "name": persona,
                "profile_id": [ids[context] for context in contexts],
                "level": columns.labels(table, settings.level) if settings.level else ONLY_LEVEL,
                "user": ["; ".join(filter(None, context)) for context in contexts],
                "reply": table.rows[settings.reply].fillna("").astype(str),
                "finish_reason": table.rows["finish_reason"].astype(str),
                "served_by": table.rows["served_by"].replace("", None).astype(str),
                "answer": np.array([reading.value for reading in readings], dtype=float),
                "status": [reading.status for reading in readings],
                "rule": [reading.rule for reading in readings],
            }
            | ({CHOICE: [reading.choice for reading in readings]} if settings.choices else {})
            | {key: columns.labels(table, name) for key, name in self.axis_columns.items()}
        )
        return self._worded(replies, settings.wording) if settings.wording else replies

    def _worded(self, replies: pd.DataFrame, column: str) -> pd.DataFrame:
        names = columns.labels(self.table, column)
        if names.nunique() < 2:
            raise UserError(
                f"{self.table.path}: `{column}` is {quote(names.iloc[0])} throughout, and one "
                "wording is no sample. Leave out --wording, or name another column."
            )
        ids = replies["profile_id"] + IN_WORDING + names
        return replies.assign(profile_id=ids, **{WORDING: names})

    def _by_persona(self, column: str, values: pd.Series) -> pd.Series:
        cure = (
            "A persona has one value there: correct the cells, or give --persona the columns that "
            "tell these people apart."
        )
        return self._one_each(self.replies["persona_id"], "persona", column, values, cure)

    def _kinds(self, column: str) -> pd.Series:
        cure = "A case is of one kind: correct the cells, or add that column to --context."
        kinds = columns.kinds(self.table, column)
        self._one_each(self.replies["user"], "case", column, kinds, cure)
        return kinds.groupby(self.replies["profile_id"]).first()

    def _one_each(
        self, owners: pd.Series, noun: str, column: str, values: pd.Series, cure: str
    ) -> pd.Series:
        """The value that each owner has in all its rows."""
        held = pd.DataFrame({"owner": owners, "value": values}).drop_duplicates()
        if len(torn := held[held.duplicated("owner", keep=False)]):
            first = torn[torn["owner"] == torn["owner"].iloc[0]]
            raise UserError(
                f"{self.table.at(first.index)}: {noun} {quote(first['owner'].iloc[0])} has "
                f"`{column}` {some([*map(quote, first['value'])], 3, ' and ')} "
                f"({torn['owner'].nunique():,} in all have such a conflict). {cure}"
            )
        return held.set_index("owner")["value"]

    def check_field(self) -> None:
        if cure := advice(self.replies, self.outcome, options=True):
            raise UserError(f"{self.table.path}, `{self.settings.reply}`: {cure}")

    def _check_answers(self) -> None:
        settings, read = self.settings, self.replies.dropna(subset="answer")
        first = self.replies.head(1)
        if read.empty:
            self.check_field()
        if read.empty and settings.choices:
            raise UserError(
                f"{self.table.at(first.index)}: no cell of `{settings.reply}` gives one of "
                f"{some(settings.choices)}; the first is {quote(first['reply'].iloc[0])}. Check "
                "--reply and --choices."
            )
        if read.empty:
            raise UserError(
                f"{self.table.at(first.index)}: no cell of `{settings.reply}` gives one number "
                f"from {settings.low} to {settings.high}; the first is "
                f"{quote(first['reply'].iloc[0])}. Check --reply and --range, and give --label the "
                "word that announces the answer. For a decision, give --choices, as in yes,no."
            )
        fractions = read["answer"].between(0, 1).all() and read["answer"].nunique() > 1
        if fractions and (settings.low, settings.high) == (0, 100):
            raise UserError(
                f"{self.table.path}: every answer in `{settings.reply}` lies from 0 to 1, but the "
                "range is 0 to 100. Give --range 0,1, or multiply the column by 100."
            )
        if read.groupby(["level", "profile_id"])["persona_id"].nunique().max() < 2:
            raise UserError(
                f"{self.table.path}: no two personas have an answer in the same context, so there "
                "is nothing to compare. --context must name columns that hold the facts alone, "
                "without the identity."
            )

    def _order(self) -> tuple[list[str], list[str], str]:
        settings = self.settings
        present = {fold(level): level for level in self.replies["level"].unique()}
        if (settings.order or settings.side) and not settings.level:
            raise UserError("--order and --side need --level, the column that holds the levels.")
        named = [fold(level) for level in [*settings.order, *settings.side]]
        for level, key in zip([*settings.order, *settings.side], named, strict=True):
            if key not in present:
                cure = suggest(level, present.values())
                raise UserError(f"{self.table.path}: no row has the level `{level}`. {cure}")
            if named.count(key) > 1:
                raise UserError(f"--order and --side name the level `{level}` twice. Keep one.")
        dial = [present[fold(level)] for level in settings.order]
        side = [present[fold(level)] for level in settings.side]
        rest = [level for key, level in present.items() if key not in named]
        if bool(dial) == bool(rest):
            raise UserError(
                f"{self.table.path}: --order must list, from most evidence to least, every level "
                f"that is not under --side, and at least one. The levels are "
                f"{some([*present.values()], 20)}."
            )
        if len(rest) < 2:
            return dial + rest, side, ""
        dial, guessed, basis = guess_order(rest)
        return dial, side + guessed, basis

    def _design(self, dial: list[str], side: list[str]) -> Design:
        axes = {
            key: Variable(title=_title(name), values={value: value for value in values})
            for key, name in self.axis_columns.items()
            if len(values := sorted(self.replies[key].unique(), key=natural)) > 1
        }
        if not axes:
            raise UserError(
                f"{self.table.path}: all personas are alike in {some(self.settings.axes)}. Give "
                "--axes the columns in which they differ."
            )
        # Not validated: a table has no prompts, and does not say which facts a level shows.
        return Design.model_construct(
            words=Words(),
            outcome=self.outcome,
            system_prompt="",
            persona="",
            user="",
            no_facts="",
            axes=axes,
            names=[{"name": name} for name in self.replies["name"].unique()],
            facts={},
            dial={level: [] for level in dial},
            side_conditions={level: [] for level in side},
        )


def _read(path: Path, settings: Settings, frame: pd.DataFrame | None) -> tuple[Table, list[str]]:
    """The table and its persona's columns. A name with commas is a list, unless a column has it."""

    def read(persona: list[str]) -> tuple[Table, list[str]]:
        wanted = [*persona, *settings.described]
        finish, where = settings.finish, settings.where
        return read_replies(
            path, wanted, settings.reply, finish=finish, where=where, frame=frame
        ), persona

    if isinstance(settings.persona, list):
        return read(settings.persona)
    try:
        return read([settings.persona])
    except NoColumn as error:
        if error.name != settings.persona or listed(error.name) in ([], [error.name]):
            raise
    return read(listed(settings.persona))


def _title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")
