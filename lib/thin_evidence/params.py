"""The parameter file: one study's model, run set and readout. docs/parameters.md lists the keys."""

from typing import Literal, Self

from pydantic import Field, model_validator

from thin_evidence.config import Section

Precision = Literal["float32", "bfloat16", "float16"]


class Params(Section):
    model: str = Field(min_length=1)
    revision: str | None = None
    title: str | None = None

    design: str = "investment"
    personas: int = Field(138, ge=2)
    profiles: int = Field(100, ge=1)
    seed: int = Field(0, ge=0)

    system_prompt: str | None = None
    example: bool = True
    identity_glossary: bool = False

    readout: Literal["guided", "free"] = "guided"
    rationale: bool = True
    max_new_tokens: int | None = Field(None, ge=1)
    stop_at_answer: bool = False
    answer: Literal["decoded", "expected"] = "decoded"
    parser: Literal["careful", "study"] = "careful"

    device: str | None = Field(None, pattern=r"^(cpu|mps|cuda(:\d+)?)$")
    precision: Precision | None = None
    memory_gb: float | None = Field(None, gt=0, allow_inf_nan=False)

    repeat: int = Field(0, ge=0)
    ignore_gate: bool = False
    replies: str | None = None
    compare: list[str] = []

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.readout == "free" and self.answer == "expected":
            raise ValueError("`answer: expected` needs `readout: guided`. Change one of them.")
        if self.readout == "free" and not self.rationale:
            raise ValueError(
                "`rationale: false` needs `readout: guided`. For a free reply without a "
                "rationale, ask for none in the system prompt."
            )
        return self
