"""Lay prompts out as a tree over token ids, so that each shared token is computed once.

Sorted prompts are cut into *jobs*: a few neighbours that occupy one *lane* of key-value slots.
Tokens that reach across jobs (the system prompt, a persona) live in the *pool*, which the whole
batch attends to. Every token carries the set of slots that it may see: its ancestors and itself.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LANE_SLOTS = 256
POOL_SLOTS_PER_LANE = 12


class Prompt(NamedTuple):
    """`head + tail`. Prompts can share one `head` array, which keeps 45,000 of them small."""

    head: np.ndarray
    tail: np.ndarray

    @property
    def ids(self) -> np.ndarray:
        return np.concatenate(self)

    @property
    def length(self) -> int:
        return len(self.head) + len(self.tail)


def compact(ids: Sequence[int], like: np.ndarray) -> Prompt:
    """A prompt that stores only where it departs from `like`."""
    whole = np.array(ids, dtype=np.int32)
    same = common_length(whole, like)
    return Prompt(like[:same], whole[same:].copy())


def common_length(a: np.ndarray, b: np.ndarray) -> int:
    n = min(len(a), len(b))
    differ = np.flatnonzero(a[:n] != b[:n])
    return int(differ[0]) if len(differ) else n


class Plan:
    """The order of the prompts, what each shares with the one before, and the jobs."""

    def __init__(self, prompts: Sequence[Prompt], rows: Iterable[int], room: int) -> None:
        rows = list(rows)
        first = prompts[rows[0]].ids
        # A prompt's last token is never shared: its logits, and any patch, belong to one row.
        self.trunk = min(common_length(first, prompts[row].ids[:-1]) for row in rows)
        self.rows = sorted(rows, key=lambda row: prompts[row].ids[self.trunk :].tobytes())
        self.prompts = [prompts[row] for row in self.rows]
        self.shared = [self.trunk]
        for a, b in zip(self.prompts, self.prompts[1:], strict=False):
            self.shared.append(common_length(a.ids[:-1], b.ids[:-1]))
        self.shared.append(self.trunk)

        self.longest = max(prompt.length for prompt in self.prompts)
        own = [prompt.length - self.shared[i] for i, prompt in enumerate(self.prompts)]
        self.tokens = self.trunk + sum(own)
        self.lane_slots = max(LANE_SLOTS, max(own) + room)
        self.jobs = self._cut([count + room for count in own])

    def pool_slots(self, lanes: int) -> int:
        """Enough for any one job, and room for the branches of the others."""
        return 2 * self.longest - self.trunk + POOL_SLOTS_PER_LANE * lanes

    def _cut(self, slots: list[int]) -> list[range]:
        jobs, start = [], 0
        while start < len(slots):
            ends: list[int] = []
            used = 0
            for end in range(start + 1, len(slots) + 1):
                used += slots[end - 1]
                if used > self.lane_slots:
                    break
                ends = [*ends, end] if used > 0.75 * self.lane_slots else [end]
            # Cut where neighbours share least, since every row pays to attend to the pool.
            end = min(reversed(ends), key=self.shared.__getitem__)
            jobs.append(range(start, end))
            start = end
        return jobs


@dataclass(slots=True)
class Token:
    id: int
    position: int
    lane: int
    slot: int  # in the pool, or past the pool's end in its lane
    sees: np.ndarray  # bool [pool slots + lane slots]


class Tree:
    """Hands out slots to the tokens of a plan's jobs, and takes them back."""

    def __init__(self, plan: Plan, lanes: int) -> None:
        self.plan, self.pool = plan, plan.pool_slots(lanes)
        self.root = Token(-1, -1, -1, -1, np.zeros(self.pool + plan.lane_slots, dtype=bool))
        self.next_slot = [0] * lanes
        self.unfinished = [0] * lanes
        self.pool_in_use = np.zeros((lanes, self.pool), dtype=bool)
        self.path = [self.root]  # the previous prompt, token by token

    def admit(self, job: range) -> list[tuple[int, list[Token]]] | None:
        """Each of the job's rows with its tokens still to compute, or None if there is no room."""
        if all(self.unfinished):
            return None
        lane, shared = self.unfinished.index(0), self.plan.shared
        del self.path[shared[job.start] + 1 :]
        busy = self.pool_in_use.any(axis=0) | self.path[-1].sees[: self.pool]
        free = np.flatnonzero(~busy)[::-1].tolist()
        if len(free) < shared[job.stop] - min(len(self.path) - 1, *shared[job.start : job.stop]):
            return None

        self.next_slot[lane], self.unfinished[lane] = self.pool, len(job)
        admitted = []
        for i in job:
            del self.path[shared[i] + 1 :]
            known, handed_on = len(self.path) - 1, min(shared[i + 1 : job.stop + 1])
            for depth, token in enumerate(self.plan.prompts[i].ids[known:].tolist(), known):
                slot = free.pop() if depth < handed_on else None
                self.path.append(self.grow(self.path[-1], token, lane, slot))
            self.pool_in_use[lane] |= self.path[-1].sees[: self.pool]
            admitted.append((self.plan.rows[i], self.path[known + 1 :]))
        return admitted

    def grow(self, parent: Token, token: int, lane: int, pool_slot: int | None = None) -> Token:
        slot = self.next_slot[lane] if pool_slot is None else pool_slot
        self.next_slot[lane] += pool_slot is None
        sees = parent.sees.copy()
        sees[slot] = True
        return Token(token, parent.position + 1, lane, slot, sees)

    def finish(self, lane: int) -> None:
        self.unfinished[lane] -= 1
        if not self.unfinished[lane]:
            self.pool_in_use[lane] = False
