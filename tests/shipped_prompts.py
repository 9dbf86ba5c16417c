"""What each shipped parameter file asks, in digests. As a script, it prints those of the library on
the path: tests/data/shipped_prompts.json is what it printed for commit 99e6d3b."""

import json
import tempfile

from thin_evidence import project
from thin_evidence.replies.store import digest
from thin_evidence.study import Study
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms

PARAMS = project.ROOT / "params"
FILES = sorted([*PARAMS.glob("*.yml"), *PARAMS.glob("pilots/*.yml")])


def asked(path, out):
    """By audit and arm: the recipe's key, and a digest of the cells with their prompts' ids."""
    study = Study(path, out)
    parts = {"audit": study} | all_arms(Inside(study))
    # Without stored replies there are no directions, and so no recipe for an edit.
    known = {k: p for k, p in parts.items() if study.params.replies or k == "audit"}
    columns = ["prompt_id", "persona_id", "profile_id", "context_id", "level", "user"]
    rows = {name: json.dumps(p.cells[columns].to_numpy().tolist()) for name, p in known.items()}
    return {name: f"{p.recipe.key} {digest(rows[name].encode())}" for name, p in known.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        found = {path.relative_to(PARAMS).as_posix(): asked(path, out) for path in FILES}
    print(json.dumps(found, indent=1))
