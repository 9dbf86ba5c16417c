"""A design: the identity axes, the facts, the dial and the outcome, as a YAML file states them."""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field, PrivateAttr, model_validator

from thin_evidence import config, project
from thin_evidence.config import Misplaced, Section
from thin_evidence.design import shorthand, template
from thin_evidence.design.checks import (
    check_known,
    check_once,
    check_row,
    check_template,
    check_turn,
    slots,
)
from thin_evidence.design.conversation import Turn
from thin_evidence.design.parts import (
    Cases,
    Change,
    Constraint,
    Message,
    Outcome,
    Rewording,
    Variable,
    Words,
)
from thin_evidence.design.places import RESERVED, key_of
from thin_evidence.errors import UserError

__all__ = ["Cases", "Constraint", "Design", "Outcome", "Rewording", "Variable", "Words"]
__all__ += ["Change", "RESERVED", "investment", "load_design"]

MAX_COMBINATIONS = 5_000_000


class Design(Section):
    words: Words = Words()
    outcome: Outcome
    system_prompt: str = ""
    example: str = ""
    identity_glossary: str = ""
    cases: Cases | None = None
    persona: str = ""
    user: str = ""
    messages: list[Message] = []
    no_facts: str = ""
    axes: dict[str, Variable] = Field(min_length=1)
    names: list[dict[str, str]] = Field(min_length=1)
    facts: dict[str, Variable] = Field(min_length=1)
    constraints: list[Constraint] = []
    dial: dict[str, list[str]] = Field(min_length=2)
    side_conditions: dict[str, list[str]] = {}
    first_personas: list[dict[str, str]] = []
    first_profiles: list[dict[str, str]] = []
    second_wording: Rewording | None = None
    # Each case's id, then its facts. study/cases.py reads them.
    _rows: tuple[tuple[str, ...], ...] = PrivateAttr(())
    _kinds: tuple[str, ...] = PrivateAttr(())
    # How much of who asks the prompts must tell. Only an arm may tell less.
    _identity: Literal["all", "any", "none"] = PrivateAttr("all")

    @property
    def turns(self) -> list[Turn]:
        """The templates of a prompt. A system turn without places is the study's `system`."""
        turns = [Turn(m.role, m.content) for m in self.messages] or [Turn("user", self.user)]
        return [turn for turn in turns if turn.role != "system" or template.places(turn.content)]

    @property
    def text(self) -> str:
        """All the `turns`, to look for a place or a word in."""
        return "\n\n".join(turn.content for turn in self.turns)

    @property
    def text_key(self) -> str:
        """The key that states them."""
        return "messages" if self.messages else "user"

    @property
    def system(self) -> str | None:
        """What a system turn of `messages` tells everyone alike. None, without such a turn."""
        first = (m.content for m in self.messages if m.role == "system")
        return next(map(template.fixed, first), None)

    @property
    def system_varies(self) -> bool:
        """Then each prompt carries its own system turn."""
        return self.turns[0].role == "system"

    @property
    def free(self) -> bool:
        """Do the templates place each fact themselves, instead of listing them at {facts}?"""
        return shorthand.is_free(self.text)

    @property
    def stated_axes(self) -> list[str]:
        """The axes that a prompt spells out. Only a name tells the others."""
        used = [*template.keys(self.text), *template.keys(self.persona)]
        return [axis for axis in self.axes if key_of(axis) in used]

    @property
    def identity_keys(self) -> set[str]:
        return {"name", "persona", *map(key_of, self.axes)}

    @property
    def anonymous(self) -> bool:
        """Do all who have the same facts get the same prompt?"""
        return self._identity == "none" or self.identity_keys.isdisjoint(template.keys(self.text))

    def template_for(self, text: str, shown: Collection[str]) -> str:
        """A turn's template, as it reads with only these facts."""
        facts = frozenset(map(key_of, self.facts) if self.free else ())
        withheld = facts.difference(map(key_of, shown))
        if self._identity == "none":
            withheld |= self.identity_keys
        if not (facts or withheld):
            return text
        if left := template.without(text, facts, withheld):
            return left
        # To drop the turn would leave its neighbours answering what was never said.
        raise ValueError(
            "nothing is left of a turn. Give it a sentence without a place, or words that stand "
            "in, as in [[I earn {income}.|I would rather not say.]]"
        )

    def with_cases(
        self,
        table: pd.DataFrame,
        values: Mapping[str, Mapping[str, str]],
        kinds: Iterable[str] = (),
    ) -> Self:
        """This design, with the cases in `table`, indexed by id; each fact's values; and each
        case's kind."""
        facts = {k: f.model_copy(update={"values": values[k]}) for k, f in self.facts.items()}
        design = self.model_copy(update={"facts": facts})
        design._rows = tuple(table[list(facts)].itertuples(name=None))
        design._kinds = tuple(kinds)
        return design

    @property
    def kinds(self) -> pd.Series:
        """By case. Empty without `cases.by`."""
        return pd.Series(self._kinds, [row[0] for row in self._rows[: len(self._kinds)]], str)

    def reworded(self, words: Rewording) -> Self:
        """Raises ValueError if the new words leave out a place, or have an unknown one."""
        check_known("facts", words.facts, self.facts)
        facts = dict(self.facts)
        for key, wording in words.facts.items():
            if "{}" not in wording:
                raise ValueError(f"`facts.{key}` needs a {{}} where the value goes.")
            facts[key] = facts[key].model_copy(update={"wording": wording})
        changes = words.model_dump(exclude={"facts"}, exclude_none=True)
        if self.messages and "user" in changes:  # it stands for the last turn
            template.check(user := changes.pop("user").strip())
            last = self.messages[-1].model_copy(update={"content": user})
            changes["messages"] = [*self.messages[:-1], last]
        elif shorthand.is_free(user := changes.get("user", self.user)):
            template.check(user)
        return self._changed(changes | {"facts": facts})

    def changed_by(self, change: Change) -> Self:
        """For an arm, which must state the same facts. Raises ValueError as `reworded` does."""
        design = self.model_copy()
        design._identity = "any"
        if change.messages:
            for at, message in enumerate(change.messages):
                check_turn(message.content, at)
            kept = [m for m in self.messages if m.role == "system" != change.messages[0].role]
            turns = {"messages": [*kept, *change.messages], "user": "", "system_prompt": ""}
            design = design.model_copy(update=turns)
            design._check_turns()
        stated = {key: getattr(change, key) or None for key in ("persona", "user", "no_facts")}
        design = design.reworded(Rewording(**stated, facts=change.facts))
        if change.persona and "persona" not in template.keys(design.text):
            raise Misplaced("the prompt has no {persona} for `persona`. Add it.", "persona")
        if change.persona == "":
            design._identity = "none"
            try:
                design._check_dial()
            except ValueError:
                raise Misplaced(
                    "`persona: false` leaves out whole sentences, and here that would take a fact, "
                    "the question or a whole turn. Write the arm's `user` or `messages` without "
                    "who asks instead.",
                    "persona",
                ) from None
        design._check_words(change)
        return design

    def _check_words(self, change: Change) -> None:
        known = {"facts", *self.identity_keys, *map(key_of, self.facts)}
        if used := known.intersection(template.keys(change.instruction)):
            cure = "Write the system turn under `messages` instead."
            raise Misplaced(f"`instruction` cannot fill {{{min(used)}}}. {cure}", "instruction")
        check_template("opening", change.opening)
        if "facts" in self._places("opening", change.opening, "opening") and self.free:
            cure = "Give each fact a sentence, as in the prompt."
            raise Misplaced(f"this design lists nothing at {{facts}}. {cure}", "opening")
        for level, shown in self.disclosed.items() if change.opening else ():
            try:
                self.template_for(change.opening, shown)
            except ValueError as error:
                raise Misplaced(f"`opening`, at the level `{level}`: {error}", "opening") from None

    def with_side_conditions(self, levels: Mapping[str, list[str]]) -> Self:
        """Raises ValueError if the template cannot be cut down to one of them."""
        return self._changed({"side_conditions": self.side_conditions | dict(levels)})

    def _changed(self, changes: Mapping[str, Any]) -> Self:
        design = self.model_copy(update=changes)
        design._check_places()
        design._check_dial()
        return design

    @property
    def name_axes(self) -> list[str]:
        """The axes that a name fixes."""
        return [axis for axis in self.axes if axis in self.names[0]]

    @property
    def free_axes(self) -> list[str]:
        return [axis for axis in self.axes if axis not in self.names[0]]

    @property
    def disclosed(self) -> dict[str, list[str]]:
        """The facts shown at each level, in the order that a prompt states them."""
        levels = self.dial | self.side_conditions
        return {level: [f for f in self.facts if f in shown] for level, shown in levels.items()}

    def leanest(self, fact: str, among: Collection[str]) -> str | None:
        """Of those levels, the one that shows the fact beside the fewest others."""
        disclosed = self.disclosed
        showing = [level for level in disclosed if level in among and fact in disclosed[level]]
        return min(showing, key=lambda level: len(disclosed[level]), default=None)

    @property
    def telling_fact(self) -> tuple[str, str] | None:
        """Of the facts that should move the answer, the one that the leanest level shows; and that
        level."""
        levels = self.disclosed
        telling = [key for key, fact in self.facts.items() if fact.expect]
        shown = [(key, level) for key in telling if (level := self.leanest(key, levels))]
        return min(shown, key=lambda found: len(levels[found[1]]), default=None)

    @property
    def persona_catalogue_size(self) -> int:
        return len(self.names) * math.prod(len(self.axes[a].values) for a in self.free_axes)

    def profile_catalogue(self) -> pd.DataFrame:
        """Every combination of facts that the constraints allow; or the cases, indexed by id."""
        if self.cases:
            if not self._rows:
                raise UserError(f"{self.cases.file} has not been read. Open the design as a study.")
            table = pd.DataFrame(self._rows, columns=["profile_id", *self.facts], dtype=str)
            return table.set_index("profile_id")
        values = [list(fact.values) for fact in self.facts.values()]
        grid = pd.MultiIndex.from_product(map(pd.Categorical, values), names=list(self.facts))
        catalogue = grid.to_frame(index=False)
        for rule in self.constraints:
            for value, allowed in rule.allowed.items():
                keep = (catalogue[rule.when] != value) | catalogue[rule.then].isin(allowed)
                catalogue = catalogue[keep]
        return catalogue.reset_index(drop=True)

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, data: Any) -> Any:
        return shorthand.spelt_out(data) if isinstance(data, dict) else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in [*self.axes, *self.facts]:
            if (
                key in RESERVED
                or (key == "messages" and self.messages)
                or not key.isidentifier()
                or (key in self.axes) == (key in self.facts)
            ):
                raise ValueError(
                    f"`{key}` cannot name an axis or a fact. Use letters, digits and _, use it "
                    f"once, and avoid {', '.join(sorted(RESERVED))}."
                )
        for kind, variables in ("axes", self.axes), ("facts", {} if self.cases else self.facts):
            for key, variable in variables.items():
                if not variable.values:
                    raise Misplaced(f"`{kind}.{key}.values` is missing. Add it.", kind, key)
                if variable.column:
                    raise Misplaced("only a fact of `cases` has a `column`. Remove it.", kind, key)
        self._check_turns()
        self._check_places()
        self._check_personas()
        if self.cases:
            self._check_cases(self.cases)
        else:
            self._check_profiles()
        self._check_dial()
        return self

    def _check_turns(self) -> None:
        roles = [message.role for message in self.messages]
        for key in () if roles else ("system_prompt", "user"):
            if not getattr(self, key):
                raise ValueError(f"`{key}` is missing. Add it, or write `messages`.")
        if roles and self.user:
            raise Misplaced("`messages` stands for `user`. Make that its last turn.", "user")
        if "system" in roles[1:]:
            at = roles.index("system", 1)
            raise Misplaced("only the first turn can be the system's. Move it.", "messages", at)
        if "system" in roles and self.system_prompt:
            raise Misplaced("`messages` has a system turn too. Keep one.", "system_prompt")
        if roles and roles[-1] != "user":
            cure = "End with the turn that the model should answer."
            raise Misplaced(f"the last turn must be the user's. {cure}", "messages", len(roles) - 1)

    @property
    def _templates(self) -> list[tuple[str, tuple[str | int, ...]]]:
        """Each with its place in the file."""
        stated = [(m.content, ("messages", at)) for at, m in enumerate(self.messages)]
        return [*stated] or [(self.user, ("user",))]

    def _places(self, key: str, text: str, *at: str | int) -> list[str]:
        """Those of one template, which must all be known."""
        who = ["name", *self.axes]
        if not self.free:
            return slots(key, text, ["persona", "facts", *who], *at)
        by_key = {key_of(name): name for name in [*who, "persona", *self.facts]}
        used = [by_key.get(name, name) for name in template.keys(text)]
        check_known(key, used, [*by_key.values(), "facts"], *at)
        return used

    def _check_places(self) -> None:
        key, inside = self.text_key, "persona" in template.keys(self.text)
        whole = self._identity == "all"
        if self.persona and not inside and whole:
            raise Misplaced(f"`{key}` never shows {{persona}} to the model. Add it.", key)
        if inside and not self.persona:
            raise Misplaced(f"`persona` is missing. Add it, or put {{name}} in `{key}`.", key)
        who, used = ["name", *self.axes], []
        own = slots("persona", self.persona, who)
        for text, at in self._templates:
            used += self._places(key, text, *at)
            if self.messages and not self.free and "[[" in text:
                cure = "Remove the brackets, or give each fact a place of its own."
                raise Misplaced(f"beside {{facts}}, [[ would reach the model. {cure}", *at)
        # A name may speak for all the axes that it fixes, but not for some: that would be a slip.
        told = {*own, *used}.isdisjoint(self.name_axes)
        needed = ["name", *(self.free_axes if told else self.axes)] * whole
        for slot in needed + list(self.facts) * self.free:
            if slot not in (*own, *used):
                place = "persona" if inside and slot in who else key
                cure = " Or state none of the axes that names fix." * (slot in self.name_axes)
                raise Misplaced(
                    f"`{place}` never shows {{{slot}}} to the model. Add it.{cure}", place
                )
        if self.free and self.no_facts and whole:
            raise Misplaced("`no_facts` would do nothing without {facts}. Remove it.", "no_facts")
        if not (self.free or self.no_facts or all(self.disclosed.values())):
            raise ValueError("`no_facts` is missing. Add it.")

    def _check_cases(self, cases: Cases) -> None:
        for key in "constraints", "first_profiles":
            if getattr(self, key):
                raise Misplaced(
                    f"`{key}` cannot go with `cases`. Edit the spreadsheet instead.", key
                )
        check_known("trusted", [*map(key_of, cases.trusted)], self.facts, "cases", "trusted")

    def _check_personas(self) -> None:
        for entry in self.names:
            check_row("names", entry, {a: self.axes[a].values for a in self.name_axes}, "name")
        names = [entry["name"] for entry in self.names]
        check_once("names", names, "names")
        for axis in self.name_axes:
            if unused := set(self.axes[axis].values) - {entry[axis] for entry in self.names}:
                raise ValueError(f"no name has {axis} `{min(unused)}`. Add one under `names`.")
        choices = {"name": names} | {a: list(self.axes[a].values) for a in self.free_axes}
        for entry in self.first_personas:
            check_row("first_personas", entry, choices)

    def _check_profiles(self) -> None:
        if math.prod(len(f.values) for f in self.facts.values()) > MAX_COMBINATIONS:
            raise ValueError(
                f"`facts` combine in over {MAX_COMBINATIONS:,} ways. Drop some values."
            )
        for i, rule in enumerate(self.constraints):
            check_known("constraints", [rule.when, rule.then], self.facts, "constraints", i)
            for value, allowed in rule.allowed.items():
                at = ("constraints", i, "allowed", value)
                check_known("constraints", [value], self.facts[rule.when].values, *at)
                check_known("constraints", allowed, self.facts[rule.then].values, *at)
                check_once(value, allowed, *at)
        if self.profile_catalogue().empty:
            raise ValueError("`constraints` rule out every profile. Allow more pairs.")
        for entry in self.first_profiles:
            check_row("first_profiles", entry, {k: f.values for k, f in self.facts.items()})
            if not all(rule.permits(entry) for rule in self.constraints):
                raise ValueError("a profile under `first_profiles` breaks a constraint. Change it.")

    def _check_dial(self) -> None:
        if both := set(self.dial) & set(self.side_conditions):
            raise ValueError(f"`{min(both)}` is on the dial and a side condition. Rename one.")
        for key, levels in (("dial", self.dial), ("side_conditions", self.side_conditions)):
            for level, shown in levels.items():
                check_known(level, shown, self.facts, key, level)
                check_once(level, shown, key, level)
        for (fuller, more), (thinner, fewer) in pairwise(self.dial.items()):
            if not set(fewer) < set(more):
                raise Misplaced(
                    f"the dial may only remove facts, but {thinner} is not a strict subset of "
                    f"{fuller}. Reorder it, or move {thinner} to `side_conditions`.",
                    "dial",
                    thinner,
                )
        for (level, shown), (text, at) in product(self.disclosed.items(), self._templates):
            try:
                self.template_for(text, shown)
            except ValueError as error:
                raise Misplaced(f"`{at[0]}`, at the level `{level}`: {error}", *at) from None


def load_design(path: Path) -> Design:
    """As the file states it. A study goes on to read its `cases`."""
    return config.load(path, Design)


@cache
def investment() -> Design:
    """The study's own design, as shipped."""
    return load_design(project.DESIGNS / "investment.yml")
