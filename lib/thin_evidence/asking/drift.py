"""Do stored replies stand out from what the model says to the same prompts now?

If the model is unchanged, a prompt's stored reply is one more draw among its new ones, whatever the
noise. So a permutation test is exact, and needs no model of that noise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

SAMPLE = 100
ALPHA = 0.001  # at each look
# Each look: how many samples of prompts, how often each is asked, and the p up to which the next
# look is taken. The first admits 1/3, which is the p of a single odd reply.
LOOKS = ((1, 2, 0.36), (2, 3, 0.07), (4, 4, 0.0))
# So many convict a server that never strays. The test would need five, and miss narrow changes.
ODD_REPLIES = 2
MOST_TIMES = 12  # of one prompt, where few are stored
PERMUTATIONS = 9_999


@dataclass(frozen=True)
class Draws:
    """Replies to a run of prompts. `answers` are shares of the range, or NaN. `texts` and `names`
    are codes, which are equal for equal replies and for equal `served_by`."""

    answers: np.ndarray
    texts: np.ndarray
    names: np.ndarray


def changed(
    stored: Draws,
    groups: np.ndarray,
    ask: Callable[[int, int], Draws],
    rng: np.random.Generator,
    sample: int = SAMPLE,
) -> bool:
    """Ask more only while there is doubt. The prompts are in random order; `ask(start, stop)` asks
    those once more, and `groups` is [prompt, group], true for a member."""
    total = len(stored.answers)
    rounds = [ask(0, size := min(sample, total))]
    if all((getattr(rounds[0], k) == getattr(stored, k)[:size]).all() for k in ("texts", "names")):
        return False
    for samples, times, doubt in LOOKS:
        size = min(samples * sample, total)
        for turn in range(min(samples * sample * times // size, MOST_TIMES)):
            if turn == len(rounds):
                rounds.append(ask(0, size))
            elif (done := len(rounds[turn].answers)) < size:
                rounds[turn] = _joined([rounds[turn], ask(done, size)], np.concatenate)
        draws = _joined([stored, *rounds], np.column_stack, size)
        if (p := p_value(draws, groups[:size], rng)) <= ALPHA:
            return True
        # From a server that has repeated itself word for word, a lone odd reply is cause to go on.
        steady = (draws.texts[:, 1:] == draws.texts[:, 1:2]).all()
        odd = int((draws.texts[:, 0] != draws.texts[:, 1]).sum()) if steady else 0
        if p > doubt and not odd:
            return False
    return odd >= ODD_REPLIES


def p_value(draws: Draws, groups: np.ndarray, rng: np.random.Generator) -> float:
    """`draws` are [prompt, draw], the stored one first. The statistic is the largest of several z:
    for lying apart in answer, text or name, and in each group for a shift in answers or refusals.
    """
    unread = np.isnan(draws.answers)
    known = np.nan_to_num(draws.answers)
    mean = known.sum(1, keepdims=True) / np.maximum((~unread).sum(1, keepdims=True), 1)
    apart = np.where(_differ(unread), 1, np.abs(known[:, :, None] - known[:, None]))
    everyone = np.ones((len(groups), 1))
    scores = []
    for distance in (apart, _differ(draws.texts), _differ(draws.names)):
        # Scaled by prompt, so that a steady prompt that moved is not drowned by the noisy ones.
        score = _centred(distance.sum(2))
        scores.append((score / np.maximum(score.std(1, keepdims=True), 1e-9), everyone))
    members = np.column_stack([everyone, groups])
    scores += [(_centred(x), members) for x in (np.where(unread, mean, known), 1.0 * unread)]
    size, times = unread.shape
    picks = rng.integers(times, size=(PERMUTATIONS + 1, size)) + times * np.arange(size)
    picks[0] = times * np.arange(size)
    largest = np.zeros(len(picks))
    for score, whom in scores:
        if score.any():
            z = score.ravel()[picks] @ whom / np.sqrt(np.maximum(score.var(1) @ whom, 1e-18))
            largest = np.maximum(largest, np.abs(z).max(1))
    return float((largest >= largest[0] - 1e-6).mean())


def _differ(values: np.ndarray) -> np.ndarray:
    return values[:, :, None] != values[:, None]


def _centred(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(1, keepdims=True)).round(9)


def _joined(parts: Sequence[Draws], join: Callable, size: int | None = None) -> Draws:
    return Draws(**{k: join([getattr(p, k)[:size] for p in parts]) for k in vars(parts[0])})
