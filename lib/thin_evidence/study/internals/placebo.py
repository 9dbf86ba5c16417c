"""The placebo's irrelevant details, which stand in for who a persona is."""

import random

from pydantic import Field

from thin_evidence import config, project
from thin_evidence.errors import UserError
from thin_evidence.study.core import Study
from thin_evidence.study.experiments import Placebo


class Detail(config.Section):
    wording: str = Field(pattern=r"\{\}")
    values: list[str] = Field(min_length=2)


class Details(config.Section):
    details: list[Detail] = Field(min_length=1)


def read_details(study: Study, settings: Placebo) -> list[Detail]:
    """As many as a persona has parts: a name, and a descriptor for each axis."""
    name = settings.details or "placebo"
    key = ("arms", "placebo", "details")
    path = project.locate(name, study.folder_of(*key), project.PROMPTS, suffix=".yml")
    if path is None:
        raise UserError(
            f"{study.stated.where(*key)}: `arms.placebo.details` names {name}, which does not "
            "exist. Give a path from the parameter file's folder."
        )
    return config.load(path, Details).details[: 1 + len(study.design.axes)]


def dealt(details: list[Detail], count: int, seed: int) -> list[tuple[str, ...]]:
    """So many sets of details, over which each one's values are spread evenly."""
    rng, columns = random.Random(seed), []
    for detail in details:
        order = sorted(range(count), key=lambda _: rng.random())
        values = [detail.values[i % len(detail.values)] for i in order]
        columns.append([detail.wording.replace("{}", value) for value in values])
    return list(zip(*columns, strict=True))
