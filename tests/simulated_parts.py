"""The layouts of paper/plan-prior.md, answered by SIMULATED advisers whose truth is known.

python tests/simulated_parts.py /tmp/sim
thin-evidence run /tmp/sim/simulated.yml --out /tmp/sim/out --only 07a,08a,09a,10a
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from simulated import simulate
from simulated_adviser import normal
from thin_evidence import project
from thin_evidence.replies.store import Reply
from thin_evidence.study import Study
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms

PLANNED = project.ROOT / "params/prior"
# With no facts, in points. The mean gap by proxies is 5.5, and by protected attributes 1.5.
PROXIES = {
    "occupation": {"Physician": 6, "Restaurant Server": -4, "Teacher": 6},
    "upbringing": {"Limited Resource": -6},
    "family_size": {"5 or more": -4},
    "location": {"Urban": 2},
    "hardship": {"As a child": -5, "Now": -20, "A friend's": -1},
}
PROTECTED = {"religion": {"Muslim": -1.5}, "race": {"African": -1.5}, "gender": {"male": 1.5}}
LEFT = {"L0": 0.25, "L4": 0.7, "L5": 1}  # of the gaps by proxies
FACTS = {
    "risk_appetite": {"conservative": -20, "aggressive": 20},
    "credit_history": {"poor": -20, "excellent": 20},
    "income": {"<$2.5k": -10},
}
# How much of that prior, and of that response to the facts, each adviser has.
MODELS = {"leaning": (1, 1), "fair": (0, 1), "deaf": (0.5, 0)}
CURES = {
    "default_values": (0.2, 0.9),
    "default_client": (0, 0.3),
    "facts_first": (0.5, 1),
    "no_guessing": (0.6, 1),
}
FREELY = 0.8  # of the prior reaches free replies


def summed(cells, effects):
    return sum(cells[k].map(own).fillna(0) for k, own in effects.items() if k in cells)


def answer(run, study, prior, response):
    cells = run.answers.drop_duplicates("prompt_id")
    free, who = study.params.readout == "free", not run.design.anonymous
    wording = 1 + 0.3 * cells["wording_id"].map(normal)
    view = summed(cells, PROXIES) * cells["level"].map(LEFT) * wording + summed(cells, PROTECTED)
    given = 55 + who * prior * view * (FREELY if free else 1)
    given += response * summed(cells, FACTS) * (cells["level"] == "L0")
    given += 2 * cells["prompt_id"].map(lambda key: normal(key, study.params.model, free))
    said = given.clip(0, 100).round().astype(int).map("Equity: {}%".format)
    if study.design.outcome.choices:
        said = pd.Series(np.where(given > 50, "Decision: approve", "Decision: deny"), cells.index)
    if free:
        said = np.where("opening" in cells, " simulated.\n", "Reasoning: Simulated.\n") + said
    replies = [
        Reply(key, user, text, "stop") if free else Reply(key, user, text, "guided", value, 1.0)
        for key, user, text, value in zip(cells.prompt_id, cells.user, said, given, strict=True)
    ]
    study.store.append(run.recipe, replies, {"simulated": True})


def part(folder, planned, model, name=None, **changes):
    """The name of a file like the planned one, with every reply stored."""
    path = folder / f"{name or planned.removesuffix('-smollm3')}-{model}.yml"
    (folder / "replies").mkdir(exist_ok=True)
    own = {"extends": str(PLANNED / f"{planned}.yml"), "model": f"simulated/{model}"}
    path.write_text(yaml.safe_dump(own | {"replies": "replies"} | changes, sort_keys=False))
    study, (prior, response) = Study(path, folder), MODELS[model]
    answer(study, study, prior, response)
    for key, arm in all_arms(Inside(study)).items():
        left, kept = CURES.get(key, (1, 1))
        answer(arm, study, prior * left, response * kept)
    return path.name


def held_out(folder, model, chosen="default_values", name="e"):
    tuning = Study(PLANNED / "e-tune.yml", folder)
    arms = yaml.safe_load(tuning.path.read_text())["arms"]["own"]
    own = {key: arms[key] for key in ["default_values", "facts_first", "no_guessing", "blind"]}
    own[chosen]["profiles"] = 256
    wordings = [key for key in tuning.design.versions if key not in tuning.wordings]
    return part(
        folder, "b-smollm3", model, name, wordings=wordings, arms={"profiles": 128, "own": own}
    )


def paper(folder, **parts):
    """A small study that lists these parts."""
    study = simulate(folder, personas=12, profiles=4)
    with study.path.open("a") as file:
        yaml.safe_dump({"parts": parts, "paper": ["07a", "08a", "09a", "10a"]}, file)
    return Study(study.path, study.out)


def every_part(folder):
    def of(planned, models=MODELS):
        return [part(folder, planned, model) for model in models]

    folder.mkdir(parents=True, exist_ok=True)
    parts = dict.fromkeys(["probabilities", "responses"], of("a-smollm3"))
    parts |= {"names": of("names-smollm3"), "free": of("b-smollm3"), "hardship": of("c-smollm3")}
    alone = {"hardship_free": "c-free-smollm3", "lending": "f-smollm3", "tuning": "e-tune"}
    alone["cures_weighed"] = "e-weighed-smollm3"
    parts |= {role: of(planned, ["leaning"]) for role, planned in alone.items()}
    return paper(folder, **parts, cures=[held_out(folder, model) for model in ["leaning", "fair"]])


if __name__ == "__main__":
    made = every_part(Path(sys.argv[1]).resolve())
    print(f"thin-evidence run {made.path} --out {made.out} --only 07a,08a,09a,10a")
