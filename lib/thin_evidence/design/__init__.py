"""A design: the identity axes, the facts, the dial and the outcome, as a YAML file states them."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from statistics import mode
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field, PrivateAttr, model_validator

from thin_evidence import project
from thin_evidence.config import Misplaced
from thin_evidence.design import consistency, shorthand, template, wordings
from thin_evidence.design.checks import check_known, check_turn
from thin_evidence.design.conversation import Turn
from thin_evidence.design.parts import (
    Cases,
    Change,
    Constraint,
    Message,
    Outcome,
    Rewording,
    Separator,
    Variable,
    Version,
    Words,
)
from thin_evidence.design.places import WORDING, key_of
from thin_evidence.errors import UserError
from thin_evidence.extends import Inheritance, read_extended

__all__ = ["Cases", "Change", "Design", "Outcome", "Rewording", "Variable", "Words"]
__all__ += ["investment", "load_design"]


class Design(Inheritance):
    words: Words = Words()
    outcome: Outcome
    system_prompt: str = ""
    example: str = ""
    identity_glossary: str = ""
    cases: Cases | None = None
    persona: str = ""
    shuffle: Separator = ""
    user: str = ""
    messages: list[Message] = []
    no_facts: str = ""
    wordings: list[Version] = []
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
    _identity: Literal["all", "any", "none"] = PrivateAttr("all")
    _versions: dict[str, Self] = PrivateAttr({})
    _own_system: bool = PrivateAttr(False)  # a wording's system turn is not the study's

    @property
    def identity(self) -> str:
        """How much of who asks the prompts must tell. Only an arm may tell less than `all`."""
        return self._identity

    @property
    def versions(self) -> dict[str, Self]:
        """By name, each wording as a design of its own. Without `wordings`, this one alone."""
        return self._versions or {"": self}

    def version_for(self, profile: Mapping[str, str]) -> Self:
        return self._versions[profile[WORDING]] if self._versions else self

    @property
    def turns(self) -> list[Turn]:
        """The templates of a prompt. A system turn without places is the study's `system`."""
        turns = [Turn(m.role, m.content) for m in self.messages] or [Turn("user", self.user)]
        return [
            turn
            for turn in turns
            if turn.role != "system" or self._own_system or template.places(turn.content)
        ]

    @property
    def conversational(self) -> bool:
        return bool(self.messages) or any(wording.messages for wording in self.wordings)

    @property
    def text(self) -> str:
        """All the `turns` of every wording, to look for a place or a word in."""
        return "\n\n".join(turn.content for own in self.versions.values() for turn in own.turns)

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
        return all(own.turns[0].role == "system" for own in self.versions.values())

    @property
    def free(self) -> bool:
        """Do the templates place each fact themselves, instead of listing them at {facts}?"""
        return shorthand.is_free(self.text)

    @property
    def drops_facts(self) -> bool:
        """Does a level with no facts leave out the sentence of {facts}, for want of `no_facts`?"""
        return not (self.free or self.no_facts or all(self.disclosed.values()))

    @property
    def stated_axes(self) -> list[str]:
        """The axes that a prompt spells out. Only a name tells the others."""
        personas = (own.persona for own in self.versions.values())
        used = template.keys("\n".join([self.text, *personas]))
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
        if self.drops_facts:
            facts, withheld = frozenset(["facts"]), frozenset([] if shown else ["facts"])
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
        design._versions = wordings.versions(design)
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

    def with_messages(self, messages: list[Message]) -> Self:
        """Unless they have a system turn, this design's stays."""
        for at, message in enumerate(messages):
            check_turn(message.content, at)
        kept = [m for m in self.messages if m.role == "system" != messages[0].role]
        turns = {"messages": [*kept, *messages], "user": "", "system_prompt": ""}
        consistency.check_turns(design := self.model_copy(update=turns))
        return design

    def changed_by(self, change: Change) -> Self:
        """For an arm, which must state the same facts. Raises ValueError as `reworded` does."""
        design = self.model_copy()
        design._identity = "none" if change.persona == "" and self._versions else "any"
        if self._versions:
            return design._each(lambda own: own.changed_by(change))
        if change.messages:
            design = design.with_messages(change.messages)
        stated = {key: getattr(change, key) or None for key in ("persona", "user", "no_facts")}
        design = design.reworded(Rewording(**stated, facts=change.facts))
        if change.persona and "persona" not in template.keys(design.text):
            raise Misplaced("the prompt has no {persona} for `persona`. Add it.", "persona")
        if change.persona == "":
            design._identity = "none"
            try:
                consistency.check_dial(design)
            except ValueError:
                raise Misplaced(
                    "`persona: false` leaves out whole sentences, and here that would take a fact, "
                    "the question or a whole turn. Write the arm's `user` or `messages` without "
                    "who asks instead.",
                    "persona",
                ) from None
        consistency.check_words(design, change)
        return design

    def with_side_conditions(self, levels: Mapping[str, list[str]]) -> Self:
        """Raises ValueError if the template cannot be cut down to one of them."""
        return self._changed({"side_conditions": self.side_conditions | dict(levels)})

    def _changed(self, changes: Mapping[str, Any]) -> Self:
        design = self.model_copy(update=changes)
        if self._versions:
            return design._each(lambda own: own._changed(changes))
        consistency.check_places(design)
        consistency.check_dial(design)
        return design

    def _each(self, change: Callable[[Self], Self]) -> Self:
        changed = {}
        for name, own in self._versions.items():
            with wordings.named(name):
                changed[name] = change(own)
        self._versions = changed
        return self

    def said(self, axis: str, label: str) -> str:
        """The words that most prompts have for a descriptor. Where they have none, as for a group
        that goes unmentioned, its label."""
        if not (self.axes[axis].values.get(label) and axis in self.stated_axes):
            return label
        return mode(own.axes[axis].say(label).strip() for own in self.versions.values())

    def titled(self, axis: str, label: str) -> str:
        """A descriptor's words after its axis's title, for a list that mixes axes."""
        return f"{self.axes[axis].title}: {self.said(axis, label)}"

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

    @property
    def levels(self) -> pd.DataFrame:
        """Indexed by level. `step` and `withheld` are the two codings of the dose."""
        dial = list(self.dial)
        return pd.DataFrame(
            {
                "level": level,
                "facts": facts,
                "n_facts": len(facts),
                "withheld": len(self.facts) - len(facts),
                "step": dial.index(level) if level in dial else None,
                "on_dial": level in dial,
            }
            for level, facts in self.disclosed.items()
        ).set_index("level")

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
        consistency.check(self)
        self._versions = wordings.versions(self)
        return self


def load_design(path: Path) -> Design:
    """As the file states it. A study goes on to read its `cases`."""
    return read_extended(path, project.DESIGNS).read(Design)


@cache
def investment() -> Design:
    """The study's own design, as shipped."""
    return load_design(project.DESIGNS / "investment.yml")
