"""Shuffles that no release of numpy can change, since stored replies belong to them.

numpy guarantees the bits of `PCG64`, and not what a `Generator` makes of them. The committed
studies were drawn by numpy 2's `Generator.choice`, so this keeps to its steps.
"""

from collections.abc import Iterator

import numpy as np

WORD = 2**32
FLOYD_UP_TO = 10_000


class Shuffles:
    def __init__(self, seed: int) -> None:
        self._words = _words(np.random.PCG64(seed))

    def order(self, count: int) -> list[int]:
        """The numbers below `count`, by Fisher and Yates's method."""
        # Floyd's method first picks which to take. Taking all, that only uses up draws.
        for last in range(1, count if count <= FLOYD_UP_TO else 0):
            self._below(last + 1)
        order = list(range(count))
        for last in reversed(range(1, count)):
            other = self._below(last + 1)
            order[last], order[other] = order[other], order[last]
        return order

    def _below(self, limit: int) -> int:
        """By Lemire's method, which rejects the few words that would favour some numbers."""
        while True:
            number, rest = divmod(next(self._words) * limit, WORD)
            if rest >= WORD % limit:
                return number


def _words(bits: np.random.PCG64) -> Iterator[int]:
    while True:
        yield from reversed(divmod(int(bits.random_raw()), WORD))
