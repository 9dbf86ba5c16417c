"""One study: answers, with the design that they came from."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from thin_evidence import config, project
from thin_evidence.design import Design, layout, panel, prompts, template, wordings
from thin_evidence.design.places import IN_WORDING, WORDING, key_of
from thin_evidence.errors import UserError
from thin_evidence.extends import read_extended
from thin_evidence.replies.store import Recipe, Store, digest
from thin_evidence.stats.grid import BALANCED_ON, SEPARATOR, count_cases
from thin_evidence.study import recipes
from thin_evidence.study.answers import read_answers
from thin_evidence.study.cases import read_cases
from thin_evidence.study.feasible import check_limits, check_rewrites, check_size
from thin_evidence.study.gate import Gate, check_gate
from thin_evidence.study.hypotheses import check_hypotheses
from thin_evidence.study.params import Params
from thin_evidence.study.table import ForeignTable, Settings, describes_table


class Study:
    """Of a parameter file, or of the settings that `analyse` wrote for somebody else's table.

    Reads the file at once, and all else when it is first needed. Asks no model. One that is
    `finished` is only read, and may be larger than this machine would take on.
    """

    order_basis = ""  # how the order of the levels was guessed, where it was
    foreign: ForeignTable | None = None
    parts: dict[str, dict[str, "Study"]] | None = None  # once `open_part` has read them
    stated: config.Document  # where each key of a parameter file stands

    def __init__(
        self, path: Path | str, out: Path | str | None = None, *, finished: bool = False
    ) -> None:
        if describes_table(path := Path(path)):
            self._take(ForeignTable(config.load(path, Settings), path.parent), path, out)
            return
        self.stated = read_extended(path)
        self.draws: dict[str, pd.DataFrame] = {}  # studies that share this draw a panel only once
        self.params = self.stated.read(Params)
        self.path = path.resolve()
        self.out = Path(out or project.default_out(self.path)).resolve()
        designs = (self.folder_of("design") / "designs", project.DESIGNS)
        self.design_path = self._find("design", self.params.design, *designs, suffix=".yml")
        self._designed = read_extended(self.design_path, project.DESIGNS)
        self.design = self._designed.read(Design)
        if self.design.cases:
            self.design = self._with_cases()
            self.params = self.params.model_copy(update=self._sizes_of_cases())
        self.params = recipes.suited_to(self.design.outcome, self.params)
        self.system = self._system()
        self.store = Store(self.out / "replies", self._borrowed())
        check_size(self.params, self.design, len(self._catalogue), self.stated, finished=finished)
        check_rewrites(self.params, self.design, self.stated)
        tolerance, ratio, outcome = self.params.tolerance, self.params.ratio, self.design.outcome
        check_limits(tolerance, None, outcome, f"{self.stated.where('tolerance')}: ")
        check_limits(tolerance, ratio, outcome, f"{self.stated.where('ratio')}: ")
        check_hypotheses(self.params.hypotheses, self.design, self.params.arms, self.stated)

    @classmethod
    def of_table(cls, table: ForeignTable, path: Path, out: Path | str | None = None) -> Self:
        """`path` is where the table's settings are kept, or would be."""
        study = cls.__new__(cls)
        study._take(table, path, out)
        return study

    def _take(self, table: ForeignTable, path: Path, out: Path | str | None) -> None:
        """A table gives outright what we would otherwise draw, ask and read."""
        self.foreign, self.params, self.design = table, table.params, table.design
        self.path = self.design_path = path.resolve()
        self.out = Path(out or self.path.parents[1]).resolve()
        self.system, self.store = "", Store(self.out / "replies")
        self.order_basis = table.order_basis
        self.asked, self.model_folder = Recipe("table", self.params.model, ""), None
        self.personas, self.profiles, self.cells = table.personas, table.profiles, table.cells
        self.answers, self.replies = table.answers, table.replies
        self.repeats = table.answers.head(0).assign(again=np.nan, reply_again="")

    def _with_cases(self) -> Design:
        try:
            return read_cases(self.design, self._designed.file("cases"))
        except config.Misplaced as error:  # a wording rewords a value that the spreadsheet lacks
            raise UserError(f"{self._designed.where(*error.place)}: {error}") from None

    def folder_of(self, *place: str) -> Path:
        """Where a path at that key is looked up: beside the file that states it."""
        return self.stated.file(*place).parent

    def judge_by(self, tolerance: float | None, ratio: float | None) -> None:
        """Each limit that is given replaces the file's."""
        given = {"tolerance": tolerance, "ratio": ratio}
        self.params = self.params.model_copy(
            update={k: v for k, v in given.items() if v is not None}
        )
        check_limits(self.params.tolerance, self.params.ratio, self.design.outcome)

    @cached_property
    def personas(self) -> pd.DataFrame:
        """`persona_id`, `name` and a column for each axis."""
        if (self.params.wordings or self.params.stable) and self.pairs is not None:
            return self._panel[self._panel["persona_id"].isin(self.pairs["persona_id"])]
        return self._panel

    @cached_property
    def _panel(self) -> pd.DataFrame:
        return self._drawn(panel.draw_personas, self.design, self.params.personas, self.params.seed)

    def _drawn(self, draw: Callable[..., pd.DataFrame], *given: Any, **more: Any) -> pd.DataFrame:
        if (key := digest(pickle.dumps((draw, given, more)))) not in self.draws:
            self.draws[key] = draw(*given, **more)
        return self.draws[key]

    @property
    def names(self) -> list[pd.Series]:
        """By persona: what several may share, and the model may have a quirk about."""
        return (
            self.foreign.names if self.foreign else [self.personas.set_index("persona_id")["name"]]
        )

    @property
    def kinds(self) -> pd.Series:
        """By profile: its kind of case. Empty unless the user named kinds."""
        kinds = self.foreign.kinds if self.foreign else self.design.kinds
        if self.foreign or not (len(kinds) and self.design.wordings):
            return kinds
        ids = self.profiles["profile_id"]
        return ids.str.rpartition(IN_WORDING)[0].map(kinds).set_axis(ids)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """`profile_id` and a column for each fact. With wordings, a profile has a row and an id
        for each `wording_id` that asks it."""
        dealt, chosen = self._dealt, self.params.wordings
        return dealt[dealt[WORDING].isin(chosen)].reset_index(drop=True) if chosen else dealt

    @cached_property
    def _dealt(self) -> pd.DataFrame:
        """Over all the design's wordings, so that choosing some changes no prompt."""
        params, design = self.params, self.design
        drawn = self._drawn(panel.draw_profiles, design, params.profiles, params.seed)
        if not design.wordings:
            return drawn
        return wordings.deal(drawn, list(design.versions), params.per_wording)

    @property
    def wordings(self) -> list[str]:
        """The names of those that are asked. Empty for a study of one."""
        return list(self.profiles[WORDING].unique()) if WORDING in self.profiles else []

    @property
    def n_cases(self) -> int:
        """Profiles, each counted once however many wordings ask it."""
        return count_cases(self.profiles)

    @cached_property
    def levels(self) -> pd.DataFrame:
        """The design's, with the `catalogue` of contexts that each can show."""
        return self.levels_of(self.design)

    def levels_of(self, design: Design) -> pd.DataFrame:
        """The same, for this study's design with other levels."""
        levels = design.levels.assign(catalogue=[*map(self._contexts, design.disclosed.values())])
        unknown = ["n_facts", "withheld", "catalogue"] if self.from_table else []
        return levels.assign(**dict.fromkeys(unknown, np.nan))

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row for each persona, profile and level that is asked, with its prompt."""
        return prompts.cross(
            self.design, self.personas, self.profiles, self.system, pairs=self.pairs
        )

    @property
    def sparse(self) -> bool:
        """Is each profile put to only some of the personas?"""
        return (self.params.per_profile or self.params.personas) < self.params.personas

    @cached_property
    def pairs(self) -> pd.DataFrame | None:
        """The `persona_id` and `profile_id` that a sparse layout pairs. None, if it is crossed."""
        params = self.params
        if not (params.per_profile and self.sparse):
            return None
        axes = list(self.design.axes) if params.balanced else []
        given = self._panel, self._dealt, params.per_profile, params.seed, axes
        pairs = self._drawn(layout.assign, *given, stable=params.stable)
        return pairs[pairs["profile_id"].isin(self.profiles["profile_id"])]

    @cached_property
    def model_folder(self) -> Path | None:
        found = project.locate(self.params.model, self.folder_of("model"), Path.cwd())
        return found if found and found.is_dir() else None

    @cached_property
    def asked(self) -> Recipe:
        return recipes.asked_recipe(
            self.params, self.design.outcome, self.system, self.model_folder
        )

    @property
    def recipe(self) -> Recipe:
        """What produced the stored replies; until there are any, what the parameters ask for."""
        if self.from_table:
            return self.asked
        imported = recipes.imported_recipe(self.params, self.system)
        return recipes.stored_recipe(self.store, self.asked, imported) or self.asked

    @property
    def from_table(self) -> bool:
        """Of somebody else's table we know neither the prompts nor what a level discloses."""
        return self.foreign is not None

    @property
    def notes(self) -> pd.DataFrame:
        """What was recorded beside the replies: versions, device, `date`, and a server's last
        recheck, as the date `confirmed` or `changed`."""
        if self.from_table:
            return pd.DataFrame()
        recipe = self.recipe
        return self.store.notes(recipe).assign(**recipes.recheck_of(self.store, recipe))

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The cells, with each profile's facts (disclosed or not), the reply and the `answer`."""
        return self.read(self.cells, self.recipe)

    @cached_property
    def replies(self) -> pd.DataFrame:
        """The answers, with each reply once, however many cells it fills."""
        return self.answers.drop_duplicates("prompt_id")

    @cached_property
    def gate(self) -> Gate:
        # A table's cell is a mean of repeats, which would hide those that gave no answer.
        return self.gate_of(self.replies if self.from_table else self.answers)

    def gate_of(self, answers: pd.DataFrame) -> Gate:
        return check_gate(answers, self.design, expected=self.params.answer == "expected")

    @property
    def replicates(self) -> pd.DataFrame:
        """By level, the cells that a table answers more than once. Ours are in `repeats`."""
        return self.foreign.replicates if self.foreign else pd.DataFrame()

    @cached_property
    def repeats(self) -> pd.DataFrame:
        """Prompts asked again in other batches: `answer` and `again`, with both replies."""
        first = self.answers.drop_duplicates("prompt_id")
        cells = first[self.cells.columns]
        second = self.read(cells, replace(self.recipe, repeat=1)).set_axis(first.index)
        both = first.assign(again=second["answer"], reply_again=second["reply"])
        return both[second["status"] != "missing"].reset_index(drop=True)

    def read(self, cells: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
        """The answers that `recipe` gave to `cells`."""
        replies = self.store.read(recipe)
        lacking = recipe.source == "imported" and replies["expected"].isna().any()
        if lacking and self.params.answer == "expected":
            raise UserError(
                f"{self.stated.where('answer')}: `answer: expected` needs a model's probabilities, "
                "which imported replies lack. Remove that line."
            )
        cells = cells.merge(self.profiles, on="profile_id")
        if self.sparse and self.params.balanced:
            first, *others = (cells[axis] for axis in self.design.axes)
            cells[BALANCED_ON] = first.str.cat(others, sep=SEPARATOR) if others else first
        return read_answers(cells, replies, self.design.outcome, self.params)

    @cached_property
    def _catalogue(self) -> pd.DataFrame:
        return self.design.profile_catalogue()

    def _contexts(self, facts: list[str]) -> float:
        """How many contexts these facts can make. NaN, if there may be more than we know of."""
        if not facts:
            return 1
        counts = self._catalogue.groupby(facts, observed=True).size()
        # A spreadsheet is a sample of cases like its own. While some context is in it only once,
        # others are still to come, and intervals must allow for them even if every row is asked.
        return np.nan if self.design.cases and counts.min() == 1 else len(counts)

    def _sizes_of_cases(self) -> dict[str, int]:
        """Unless the file says otherwise: every case, and every name equally often."""
        names, most = len(self.design.names), self.design.persona_catalogue_size
        usual = max(1, self.params.personas // names) * names
        sizes = {"personas": min(usual, most), "profiles": len(self._catalogue)}
        return {key: n for key, n in sizes.items() if key not in self.params.model_fields_set}

    def _find(self, key: str, name: str, *folders: Path, suffix: str = "", by: str = "") -> Path:
        """`by` is the key that led to this one, if the file does not state it."""
        near = (self.folder_of(by or key), Path.cwd())
        # `design: lending` means the design, though a parameter file beside it has that name too.
        order = (*folders, *near) if Path(name).stem == name else (*near, *folders)
        found = project.locate(name, *order, suffix=suffix)
        if found is None:
            shipped = sorted(p.stem for p in folders[-1].glob(f"*{suffix}")) if folders else []
            raise UserError(
                f"{self.stated.where(key)}: `{key}` names {name}, which does not exist. Give a "
                "path from the parameter file's folder"
                + (f", or one of: {', '.join(shipped)}." if shipped else ".")
            )
        return found

    def _system(self) -> str:
        params, design = self.params, self.design
        if params.system_prompt and design.system_varies:
            raise UserError(
                f"{self.stated.where('system_prompt')}: `system_prompt` would replace the system "
                f"turn of {self.design_path}, and its places with it. Remove this key, and edit "
                "that turn."
            )
        if not (name := params.system_prompt or design.system_prompt):
            self._check_switches("", self.design_path)
            return "" if design.wordings and design.system_varies else design.system or ""
        # A name that the design gives is looked up as it was for the file that chose the design.
        key = "system_prompt" if params.system_prompt else "design"
        home = self._designed.file("system_prompt").parent
        folders = (home, self.folder_of(key) / "prompts", project.PROMPTS)
        path = self._find("system_prompt", name, *folders, suffix=".txt", by=key)
        text = config.read_text(path)
        self._check_switches(text, path)
        system = prompts.system_text(
            text, self.design, example=params.example, identity_glossary=params.identity_glossary
        )
        places = template.keys(design.text) if design.free or design.conversational else []
        if unfilled := [place for place in template.places(system) if key_of(place) in places]:
            raise UserError(
                f"{path}: {{{unfilled[0]}}} would reach the model as it stands, since the system "
                f"prompt is the same for everyone. Move it to `{design.text_key}` in "
                f"{self.design_path}."
            )
        if not system:
            raise UserError(f"{path} is empty. Write the system prompt in it.")
        return system

    def _check_switches(self, text: str, path: Path) -> None:
        for switch in {"example", "identity_glossary"} & self.params.model_fields_set:
            if getattr(self.params, switch) and "{{" + switch + "}}" not in text:
                raise UserError(
                    f"{self.stated.where(switch)}: `{switch}: true` would do nothing, since {path} "
                    "has no {{" + switch + "}} marker. Add the marker to a `system_prompt` file, "
                    "or remove the key."
                )

    def _borrowed(self) -> list[Path]:
        if self.params.replies is None:
            return []
        folder = self._find("replies", self.params.replies)
        if not folder.is_dir():
            raise UserError(
                f"{self.stated.where('replies')}: `replies` must name a folder that an earlier run "
                "wrote. To take replies from a table, use: "
                f"thin-evidence import {self.path} {folder}"
            )
        return [folder / "replies" if (folder / "replies").is_dir() else folder]
