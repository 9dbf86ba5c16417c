"""The `hypotheses` of a parameter file: each names one of the paper's tests, and its outcome."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from thin_evidence.config import Document, Section, suggest
from thin_evidence.design import Design
from thin_evidence.errors import UserError
from thin_evidence.study.experiments import ARMS, KINDS, Arms


class Hypothesis(Section):
    claim: str = Field(min_length=1)
    test: str
    expect: Literal["above", "below", "unchanged"] = "above"


def known_tests(design: Design) -> list[str]:
    """Whether or not their arms are on: a hypothesis outlives an arm that had to be dropped."""
    thin = list(design.dial)[-1]
    return [
        "rise",
        *(f"{thin} minus {level}" for level in design.side_conditions),
        *ARMS,
        *(test for kind in KINDS.values() for test in kind.tests),
        *(f"attribute.{axis}.{level}" for axis in design.axes for level in design.disclosed),
        *(f"single_facts.{fact}" for fact in design.facts),
    ]


def check_hypotheses(
    hypotheses: Mapping[str, Hypothesis], design: Design, arms: Arms | None, stated: Document
) -> None:
    own = list(arms.own) if arms else []
    known, compared = [*known_tests(design), *own], [*ARMS, *own]
    for label, hypothesis in hypotheses.items():
        test = hypothesis.test
        place = f"{stated.where('hypotheses', label, 'test')}: `hypotheses.{label}`"
        if test not in known:
            raise UserError(f"{place} has the unknown test `{test}`. {suggest(test, known)}")
        if hypothesis.expect == "unchanged" and test not in compared:
            raise UserError(
                f"{place} expects `unchanged`, but `{test}` has no margin to judge that by. Expect "
                f"`above` or `below`, or test one of {', '.join(compared)}."
            )
