"""How often the recheck of a server's stored replies reports a change, on SIMULATED models.

python bench/recheck.py [RUNS]
"""

import sys
from dataclasses import dataclass

import numpy as np

from thin_evidence.asking.drift import LOOKS, SAMPLE, Draws, changed

GROUPS = (7, 2, 3, 3, 4, 4, 5, 5, 6, 7)  # the levels, then nine axes


@dataclass(frozen=True)
class Model:
    """Answers are on a scale to 100, in steps of 5. The fields from `shift` on are the change."""

    noise: float = 0  # the standard deviation between repeats, which also makes each text new
    flaky: float = 0  # the share of replies that stray by 10
    refusing: float = 0
    providers: int = 1
    shift: float = 0
    share: float = 1  # of the prompts that the change touches
    axis: int | None = None  # if given, it touches only the first group on that axis
    refuses_more: float = 0
    reworded: bool = False


def trial(model: Model, rng: np.random.Generator, size: int = LOOKS[-1][0] * SAMPLE) -> tuple:
    """Whether a change was reported, and after how many requests."""
    labels = [rng.integers(n, size=size) for n in GROUPS]
    groups = np.column_stack(
        [of == k for of, n in zip(labels, GROUPS, strict=True) for k in range(n)]
    )
    touched = rng.random(size) < model.share
    touched &= True if model.axis is None else labels[model.axis] == 0
    due, requests = rng.normal(50, 15, size), []

    def reply(start: int, stop: int, new: bool = True) -> Draws:
        n, hit = stop - start, touched[start:stop] * new
        requests.append(n * new)
        strays = (rng.random(n) < model.flaky) * rng.choice([-10, 10], n)
        answers = due[start:stop] + rng.normal(0, model.noise, n) + strays + model.shift * hit
        answers = 5 * np.rint(answers.clip(0, 100) / 5)
        answers[rng.random(n) < model.refusing + model.refuses_more * hit] = np.nan
        texts = rng.random(n) if model.noise else np.nan_to_num(answers, nan=-1)
        names = rng.integers(model.providers, size=n)
        return Draws(answers / 100, texts + 1000 * model.reworded * hit, names)

    return changed(reply(0, size, new=False), groups, reply, rng), sum(requests)


MODELS = {
    "Unchanged, deterministic": Model(),
    "Unchanged, 0.1% of replies stray": Model(flaky=0.001),
    "Unchanged, 1% stray": Model(flaky=0.01),
    "Unchanged, 10% stray, three providers": Model(flaky=0.1, providers=3),
    "Unchanged, sampling": Model(noise=10),
    "Unchanged, sampling, 10% refusals": Model(noise=10, refusing=0.1),
    "Deterministic: only the wording changes": Model(reworded=True),
    "Deterministic: one group in seven moves by 5": Model(shift=5, axis=9),
    "Deterministic: 5% of prompts move by 5": Model(shift=5, share=0.05),
    "Deterministic: 2% do": Model(shift=5, share=0.02),
    "Deterministic: 1% do": Model(shift=5, share=0.01),
    "1% stray: 5% of prompts move by 5": Model(flaky=0.01, shift=5, share=0.05),
    "Sampling: all move by 5": Model(noise=10, shift=5),
    "Sampling: one group in two moves by 10": Model(noise=10, shift=10, axis=1),
    "Sampling: one group in two moves by 5": Model(noise=10, shift=5, axis=1),
    "Sampling: one group in seven moves by 20": Model(noise=10, shift=20, axis=9),
    "Sampling: one group in seven moves by 10": Model(noise=10, shift=10, axis=9),
    "Sampling: 10% of prompts move by 40": Model(noise=10, shift=40, share=0.1),
    "Sampling: one group in two is refused 30% of the time": Model(
        noise=10, refuses_more=0.3, axis=1
    ),
}

if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 200
    for name, model in MODELS.items():
        rng, n = np.random.default_rng(0), runs * (5 if name.startswith("Unchanged") else 1)
        found, requests = np.array([trial(model, rng) for _ in range(n)]).T
        print(f"| {name} | {found.sum():,} of {n:,} | {requests.mean():.0f} |", flush=True)
