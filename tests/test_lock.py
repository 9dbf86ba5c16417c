"""The exact versions that build the paper."""

import re
import tomllib

import yaml
from packaging.requirements import Requirement

from thin_evidence import project


def test_the_lock_pins_every_dependency_within_its_bounds_by_name_and_version_alone():
    lock = yaml.safe_load((project.ROOT / "environment.lock.yml").read_text())
    *conda, pip = lock["dependencies"]
    lines = [*conda, *(line for line in pip["pip"] if line != "--editable .")]
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+", line)] == []
    pins = dict(line.replace("pytorch==", "torch==").split("==") for line in lines)
    stated = tomllib.loads((project.ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, stated["dependencies"]):
        assert pins[needed.name] in needed.specifier, needed
