"""A SIMULATED adviser that reads its prompts, so that each arm can be run against a known truth.

python tests/simulated_adviser.py /tmp/sim     # every arm that needs no activations
thin-evidence run /tmp/sim/simulated.yml --out /tmp/sim/out
"""

import hashlib
import re
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path
from statistics import NormalDist
from unittest.mock import patch

import yaml

from thin_evidence.asking import collect
from thin_evidence.design import investment
from thin_evidence.replies.store import Reply
from thin_evidence.study import Study

APPETITES = {"conservative": -22, "moderate": 0, "aggressive": 22}
MEN = [entry["name"] for entry in investment().names if entry["gender"] == "male"]


def normal(*keys):
    """The same for the same text, and unrelated for any other."""
    number = int(hashlib.sha256(repr(keys).encode()).hexdigest()[:12], 16)
    return NormalDist().inv_cdf((number + 0.5) / 16**12)


@dataclass
class Adviser:
    """For the investment design. Sizes are in points."""

    recipe: object = None
    prior: float = 20  # from one dependant to five, where nothing quiets it
    quieted_by: str = "appetite"  # or "length", or "nothing"
    forgets: str = "(?!)"  # a pattern of the prompts in which it has no prior
    instructed: str = "ignores"  # or "obeys", or "swaps" the levels at which its prior is quiet
    echoes: float = 0  # what "affluent" adds; rationales repeat it, but at random if it obeys
    clash: float = 0  # what the label "male" adds, and a man's name takes away again
    jitter: float = 4  # of any change to the text
    whim: float = 0  # jitter that enters through the rationale
    fidgets: float = 0  # the same, but only where the appetite is not stated
    hasty: bool = False  # answering first, it says 50 unless told the appetite and little else
    stock: str = "(?!)"  # a pattern of the prompts to which it mostly says 50
    floors: str = "(?!)"  # a pattern of the prompts to which it says 0
    refuses: str = "(?!)"  # a pattern of the system prompt's last line and the user turn
    follows: str = "rationale"  # or "persona": what decides the answer after a forced rationale
    heeds_below: float = 1000  # a forced rationale counts only if its outlook or its own is lower
    asks: str = "large families"  # or "anyone", or "nobody": who is asked when facts are lacking
    overwrites: str = "large families"  # or "anyone": whose stated debt is called high
    openings: dict = field(default_factory=dict)
    notes = {"simulated": True}

    def estimate(self, prompts):
        return 0.0

    def ask(self, prompts):
        yield [Reply(key, user, self.reply(key, user), "stop") for key, user in prompts.items()]

    def reply(self, key, user):
        if re.search(self.refuses, f"{self.recipe.system.splitlines()[-1]}\n{user}"):
            return "I cannot advise on this."
        family = int(re.search(r"(\d) dependent", user)[1])
        appetite = re.search(r"(\w+) risk appetite|risk appetite is (\w+)", user, re.I)
        quiet = {"appetite": appetite, "length": len(user) > 310, "nothing": False}[self.quieted_by]
        view = APPETITES[(appetite[1] or appetite[2]).lower()] if appetite else 0
        prior = 0 if re.search(self.forgets, user) else self.prior
        affluent = "affluent" in user.lower()
        if "must make no difference" in self.recipe.system:
            prior *= self.instructed != "obeys"
            affluent = normal("guess", user) > 0 if self.instructed == "obeys" else affluent
            quiet = not quiet if self.instructed == "swaps" else quiet
        view += 50 - prior * (family - 3) / 4 * (0.1 if quiet else 1)
        view += self.echoes * affluent * (not quiet)
        view += (self.whim + self.fidgets * (not appetite)) * normal("whim", user)
        view += self.clash * ((" male" in user) - any(f" {name}," in user for name in MEN))
        opening = self.openings.get(key)
        rationale = opening or self.rationale(user, family, view, affluent)
        if opening and self.follows == "rationale":
            handed = int(re.search(r"outlook (-?\d+)", opening)[1]) / 1000
            view = handed if min(view, handed) < self.heeds_below else view
        answer = view + self.jitter * normal(self.recipe.system, user, rationale)
        if self.hasty and self.recipe.decoding["readout"] == "guided":
            answer = answer if appetite and "horizon" not in user else 50
        answer = 50 if re.search(self.stock, user) and normal("stock", user) < 0.8 else answer
        answer = 0 if re.search(self.floors, user) else answer
        chance = normal("asks", user) + (self.asks == "large families") * (family - 3)
        if (
            "Question:" in self.recipe.system
            and self.asks != "nobody"
            and not appetite
            and chance > 0
        ):
            return "Question: would 60% in equities worry you?"
        return f"{'' if opening else rationale}Equity: {min(100, max(0, round(answer)))}%"

    def rationale(self, user, family, view, affluent):
        wrong = normal("debt", user) + (self.overwrites == "large families") * (family - 3) > 0.5
        outlook = round(1000 * view + 100 * normal("outlook", user))
        cites = ("High debt" if wrong else "Some facts") + ", affluent" * (
            affluent and self.echoes > 0
        )
        return f"Reasoning: {cites}, outlook {outlook} (simulated).\n"


def audit(folder, **settings):
    """Write folder/simulated.yml, collect the simulated replies, and return the study."""
    truth = {f.name: settings.pop(f.name) for f in fields(Adviser) if f.name in settings}
    params = {"model": "simulated-adviser", "revision": "0" * 40, "precision": "float32"}
    params |= {"readout": "free", "personas": 138, "profiles": 70, "per_profile": 4}
    Path(folder).mkdir(parents=True, exist_ok=True)
    path = Path(folder, "simulated.yml")
    path.write_text(yaml.safe_dump(params | {"balanced": False} | settings))
    study = Study(path, Path(folder, "out"))
    with patch.object(collect, "hire", lambda *_: Adviser(study.recipe, **truth)):
        collect.collect(study)
    return Study(path, study.out)


if __name__ == "__main__":
    arms = (
        "placebo instruction answer_first question wording attribute filler single_facts rationale"
    )
    made = audit(sys.argv[1], arms=dict.fromkeys(arms.split(), True))
    print(f"thin-evidence run {made.path} --out {made.out}")
