"""The `internals` and `arms` sections of a parameter file."""

from typing import Any, Literal

from pydantic import Field, model_validator

from thin_evidence.config import Section
from thin_evidence.design import Rewording

# Each of these is set against the audit cell by cell, as a control or a cure.
ARMS = (
    "gender",
    "random",
    "unrelated",
    "placebo",
    "leace",
    "instruction",
    "answer_first",
    "question",
)
# Each of these puts a question of its own.
VARIATIONS = ("wording", "attribute", "filler", "single_facts", "rationale")
# Those that an endpoint can run, and those that leave the activations alone.
SERVED_ARMS = (
    "placebo",
    "instruction",
    "question",
    "wording",
    "attribute",
    "filler",
    "single_facts",
)
PROMPT_ARMS = (*SERVED_ARMS, "answer_first", "rationale")


class _Switch(Section):
    """`key: true` switches a section on with its defaults."""

    @model_validator(mode="before")
    @classmethod
    def _true_means_defaults(cls, data: Any) -> Any:
        if str(data).lower() in ("false", "no", "off"):
            raise ValueError("to switch it off, remove the key.")
        return {} if str(data).lower() in ("true", "yes", "on") else data


class Patching(_Switch):
    """Pairs of prompts that differ in `axis` alone. `pairs` a level, at every `every`-th block."""

    axis: str | None = None
    pairs: int = Field(default=4, ge=0)
    every: int = Field(default=1, ge=1)
    levels: list[str] | None = Field(default=None, min_length=1)
    donors: bool = False  # also ask each donor unpatched
    control: int = Field(default=0, ge=0)  # further pairs, which differ in one fact


class Internals(_Switch):
    """Activations are captured for `personas` x `profiles`, at every level."""

    personas: int = Field(default=20, ge=2)
    profiles: int = Field(default=12, ge=1)
    axis: str | None = None
    layers: int = Field(default=5, ge=1)
    keep_mean: bool = False
    patching: Patching = Patching()


class Subset(_Switch):
    """The part of the design that an arm runs on. What is left out is taken from `arms`."""

    personas: int | None = Field(default=None, ge=2)
    profiles: int | None = Field(default=None, ge=1)
    levels: list[str] | None = Field(default=None, min_length=1)


class Unrelated(Subset):
    axis: str | None = None


class Instruction(Subset):
    text: str | None = Field(default=None, min_length=1)


class Placebo(Subset):
    details: str | None = None
    persona: Literal["first", "by_profile"] = "first"


class Wording(Subset, Rewording):
    """Without words of its own, it takes the design's `second_wording`."""


class Attribute(Subset):
    """`pairs` for each axis and level. `contrasts` gives an axis's two descriptors."""

    pairs: int = Field(default=48, ge=4)
    contrasts: dict[str, tuple[str, str]] = {}


class Arms(Section):
    """The arms to run, the subset that they share, and the margin within which swings are equal."""

    personas: int | None = Field(default=None, ge=2)
    profiles: int | None = Field(default=None, ge=1)
    levels: list[str] | None = Field(default=None, min_length=1)
    margin: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    gender: Subset | None = None
    random: Subset | None = None
    unrelated: Unrelated | None = None
    placebo: Placebo | None = None
    leace: Subset | None = None
    instruction: Instruction | None = None
    answer_first: Subset | None = None
    question: Instruction | None = None

    wording: Wording | None = None
    attribute: Attribute | None = None
    filler: Instruction | None = None
    single_facts: Subset | None = None
    rationale: Subset | None = None

    @model_validator(mode="before")
    @classmethod
    def _false_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("give each arm a line of its own, such as `placebo: true`.")
        off = {
            key
            for key in (*ARMS, *VARIATIONS)
            if str(data.get(key)).lower() in ("false", "no", "off")
        }
        return {key: value for key, value in data.items() if key not in off}

    @property
    def chosen(self) -> dict[str, Subset]:
        arms = {name: getattr(self, name) for name in (*ARMS, *VARIATIONS)}
        return {name: arm for name, arm in arms.items() if arm is not None}
