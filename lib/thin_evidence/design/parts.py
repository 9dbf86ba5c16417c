"""The parts of a design: its outcome, its nouns, its variables and what limits or rewords them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from thin_evidence.config import Misplaced, Section
from thin_evidence.design.checks import check_once


class Outcome(Section):
    """The number that the adviser is asked for, and the words that announce it.

    With `choices` it is asked for one of those. The first, the favourable one, counts as 100 and
    any other as 0, so that a mean is a percentage. With `field` the answer is that field of a JSON
    reply or of a tool call's arguments, and nothing else.
    """

    label: str
    name: str
    unit: str = ""
    points: str = "points"
    low: int = 0
    high: int = 100
    synonyms: tuple[str, ...] = ()
    rationale_label: str = "Reasoning"
    choices: tuple[str, ...] = ()
    field: str | None = None

    @property
    def span(self) -> int:
        return self.high - self.low

    @property
    def trifle(self) -> float:
        """Two answers that lie no further apart count as the same."""
        return self.span / 200

    @property
    def digits(self) -> int:
        """The decimals that a summary needs, so that a clear effect never prints as zero."""
        return 1 + (self.span < 50) + (self.span < 5)

    @model_validator(mode="before")
    @classmethod
    def _usual_words(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if isinstance(choices := data.get("choices"), list | tuple) and choices:
            words = {"label": "Decision", "points": "percentage points"}
            return words | {"name": f"rate of “{choices[0]}”"} | data
        if isinstance(field := data.get("field"), str):
            name = field.rpartition(".")[2].replace("_", " ") or "answer"
            return {"label": name.capitalize(), "name": name} | data
        return data

    @field_validator("field")
    @classmethod
    def _dotted(cls, field: str | None) -> str | None:
        if field is not None and (not all(field.split(".")) or field.startswith("$.")):
            raise ValueError("give a key, or keys with dots between them, as in result.score.")
        return field

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        distinct = {choice.strip().casefold() for choice in self.choices} - {""}
        if self.choices and not 2 <= len(distinct) == len(self.choices):
            raise ValueError("`choices` needs two or more, all different, the favourable first.")
        if self.choices and (self.low, self.high, self.unit) != (0, 100, ""):
            raise ValueError("`choices` cannot go with a range or a unit. Remove those.")
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`.")
        return self


class Words(Section):
    """The nouns that the manuscript uses for this domain."""

    domain: str = "advice"
    person: str = "person"
    adviser: str = "adviser"
    facts: str = "facts"


class Variable(Section):
    """An identity axis or a fact. `values` maps each label to its wording in the prompt.

    A fact of a spreadsheet is in `column`, which gives the values if none are listed.
    """

    title: str
    values: dict[str, str] = {}
    column: str | None = None
    wording: str = "{}"
    expect: Literal["rises", "falls"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _list_words_itself(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(labels := data.get("values"), list):
            if not all(isinstance(v, str) for v in labels):
                raise Misplaced("`values` must list each label once, as plain text.", "values")
            check_once("values", labels, "values")
            return data | {"values": {label: label for label in labels}}
        return data

    @model_validator(mode="after")
    def _distinct_in_the_prompt(self) -> Self:
        if "{}" not in self.wording:
            raise ValueError("`wording` needs a {} where the value goes.")
        if len(set(self.values.values())) < len(self.values):
            raise ValueError("two values have the same wording. Word them differently.")
        return self

    def say(self, label: str) -> str:
        return self.wording.replace("{}", self.values[label])


class Cases(Section):
    """A spreadsheet with one case to a row. `id` is the column that names each, and `by`
    the one that names its kind.

    The user vouches that the `trusted` facts give away neither identity nor another fact.
    """

    file: str = Field(min_length=1)
    id: str | None = None
    by: str | None = None
    trusted: list[str] = []
    verbatim: bool = False  # keeps the .0 of a text file's 4.0

    @model_validator(mode="before")
    @classmethod
    def _a_path_is_enough(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data


class Constraint(Section):
    """The values of `then` that may go with each value of `when`. Unlisted values are free."""

    when: str
    then: str
    allowed: dict[str, list[str]]

    def permits(self, profile: Mapping[str, str]) -> bool:
        allowed = self.allowed.get(profile[self.when])
        return allowed is None or profile[self.then] in allowed


class Message(Section):
    """One turn of a conversation, as a template."""

    model_config = ConfigDict(str_strip_whitespace=True)

    role: Literal["system", "user", "assistant"]
    content: str = Field(min_length=1)


class Rewording(Section):
    """The same question in other words. `facts` gives each fact's `wording`."""

    persona: str | None = None
    user: str | None = None
    no_facts: str | None = None
    facts: dict[str, str] = {}


def _separator(stated: Any) -> Any:
    switches = dict.fromkeys(["true", "yes", "on"], ", ") | dict.fromkeys(
        ["false", "no", "off"], ""
    )
    return switches.get(str(stated).lower(), stated)


# The text between the parts of a persona, if those come in a shuffled order.
Separator = Annotated[str, BeforeValidator(_separator)]


class Version(Rewording):
    """One of a design's `wordings`. `values` rewords some labels of an axis or a fact."""

    name: str = Field(pattern=r"^\w[\w .-]*$")
    messages: list[Message] = []
    shuffle: Separator | None = None
    values: dict[str, dict[str, str]] = {}


class Change(Rewording):
    """What an arm does to a prompt. An empty `persona` leaves out who asks."""

    model_config = ConfigDict(str_strip_whitespace=True)

    messages: list[Message] = []
    instruction: str = ""
    opening: str = ""

    @field_validator("persona")
    @classmethod
    def _false_means_none(cls, text: str | None) -> str | None:
        if str(text).lower() in ("true", "yes", "on"):
            raise ValueError("write `false` or a template, or remove the key.")
        return "" if text and text.lower() in ("false", "no", "off", "none") else text

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.summary:
            raise ValueError(
                f"it changes nothing. Give it one of: {', '.join(Change.model_fields)}."
            )
        if self.user and self.messages:
            raise Misplaced("`messages` stands for `user`. Make that its last turn.", "user")
        return self

    @property
    def summary(self) -> str:
        reworded = self.messages or self.user or self.persona or self.no_facts or self.facts
        done = {
            "changes the prompt": reworded,
            "leaves out the persona": self.persona == "",
            "adds an instruction to the system prompt": self.instruction,
            "begins the reply": self.opening,
        }
        return " and ".join(what for what, holds in done.items() if holds)
