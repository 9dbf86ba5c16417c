"""A sparse layout: which few personas each profile is put to.

Stored replies belong to the layout, so like `balance` it uses only `random.Random.random` and
whole numbers, and never drifts.
"""

import hashlib
import random
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from thin_evidence.design.balance import Row, pick

MOVES_PER_SEAT = 120
MOST_MOVES = 600_000
# Two personas that meet twice tell less than two fresh pairs, but balance comes first.
SHARED_DESCRIPTOR, SECOND_MEETING = 8, 1
# A stable layout has each persona in at least so many hands, and so in varied company.
HANDS_PER_PERSONA = 32


def obstacle(personas: int, profiles: int, per_profile: int) -> str | None:
    """Why no connected layout has these sizes, with the cure."""
    if per_profile > personas:
        return f"there are only {personas:,} personas. Lower it, or raise `personas`"
    if profiles * (per_profile - 1) < personas - 1:
        return (
            f"{profiles:,} profiles of {per_profile} cannot link {personas:,} personas to each "
            f"other. Raise it to {-(-(personas - 1) // profiles) + 1:,}, raise `profiles` to "
            f"{-(-(personas - 1) // (per_profile - 1)):,}, or lower `personas` to "
            f"{profiles * (per_profile - 1) + 1:,}"
        )
    return None


def assign(
    personas: pd.DataFrame,
    profiles: pd.DataFrame,
    per_profile: int,
    seed: int,
    balanced_on: Sequence[str] = (),
    *,
    stable: bool = False,
) -> pd.DataFrame:
    """`persona_id` and `profile_id` for each pair that is asked.

    Any two personas' numbers of profiles differ by at most one, and a chain of shared profiles
    links everyone if it can. Within a profile, each axis in `balanced_on` repeats as few values as
    it can.

    A `stable` layout deals such hands with no regard to the profiles, and each profile draws one by
    its lot. Every persona then has the same chance, but only about the same number of profiles.
    """
    rng = random.Random(f"layout {seed}")
    hands = len(personas) * -(-HANDS_PER_PERSONA // per_profile) if stable else len(profiles)
    blocks = _deal(len(personas), hands, per_profile, rng)
    rows = [
        tuple(f"{axis}={row[axis]}" for axis in balanced_on) for row in personas.to_dict("records")
    ]
    numbers: dict[str, int] = {}
    traits = [tuple(numbers.setdefault(label, len(numbers)) for label in row) for row in rows]
    if balanced_on and per_profile < len(personas):
        _balance(blocks, traits, rng)
    if not obstacle(len(personas), hands, per_profile):
        _connect(blocks, traits)
    if stable:
        blocks = [blocks[lot % hands] for lot in lots(profiles, f"layout {seed}")]
    pairs = sorted((persona, profile) for profile, block in enumerate(blocks) for persona in block)
    who, what = zip(*pairs, strict=True)
    return pd.DataFrame(
        {
            "persona_id": personas["persona_id"].to_numpy()[list(who)],
            "profile_id": profiles["profile_id"].to_numpy()[list(what)],
        }
    )


def lots(profiles: pd.DataFrame, salt: str) -> list[int]:
    """A random number for each profile, from its own facts and wording alone. Not from its id,
    which may be no more than its row's number."""
    rows = profiles[sorted(profiles.columns.drop("profile_id"))].to_numpy().tolist()
    return [int.from_bytes(hashlib.sha256("\0".join([salt, *r]).encode()).digest()) for r in rows]


def _deal(personas: int, profiles: int, size: int, rng: random.Random) -> list[list[int]]:
    """Deal from a shuffled pack of all the personas, and shuffle again when it runs out."""
    blocks: list[list[int]] = []
    pack: list[int] = []
    for _ in range(profiles):
        block, pack = pack[:size], pack[size:]
        if len(block) < size:
            pack = sorted(range(personas), key=lambda _: rng.random())
            drawn = [persona for persona in pack if persona not in block][: size - len(block)]
            block, pack = block + drawn, [persona for persona in pack if persona not in drawn]
        blocks.append(block)
    return blocks


def _balance(blocks: list[list[int]], traits: Sequence[Row], rng: random.Random) -> None:
    """Swap personas between profiles, to lower the number of pairs that share a descriptor."""
    size = len(blocks[0])
    held = [Counter(trait for persona in block for trait in traits[persona]) for block in blocks]
    # An axis with few values can be even in every profile, so it weighs most.
    values = [len(set(column)) for column in zip(*traits, strict=True)]
    weights = [SHARED_DESCRIPTOR * max(1, 12 // count) ** 2 for count in values]
    met = Counter(frozenset(pair) for block in blocks for pair in combinations(block, 2))
    # In a large profile everyone meets again anyway, and counting that would be slow.
    small = size <= 8

    def change(at: int, out: int, into: int) -> int:
        counts, total = held[at], 0
        for weight, old, new in zip(weights, traits[out], traits[into], strict=True):
            total += weight * (counts[new] - counts[old] + 1) if old != new else 0
        for other in blocks[at] if small else ():
            if other != out:
                again = met[frozenset((into, other))] - met[frozenset((out, other))] + 1
                total += SECOND_MEETING * again
        return total

    for _ in range(min(MOST_MOVES, MOVES_PER_SEAT * size * len(blocks))):
        a, b = pick(len(blocks), rng), pick(len(blocks), rng)
        first, second = blocks[a][pick(size, rng)], blocks[b][pick(size, rng)]
        if first in blocks[b] or second in blocks[a]:
            continue
        if change(a, first, second) + change(b, second, first) <= 0:
            for at, out, into in (a, first, second), (b, second, first):
                blocks[at].remove(out)
                for other in blocks[at] if small else ():
                    met[frozenset((out, other))] -= 1
                    met[frozenset((into, other))] += 1
                blocks[at].append(into)
                held[at].subtract(traits[out])
                held[at].update(traits[into])


def _connect(blocks: list[list[int]], traits: Sequence[Row]) -> None:
    """Join separate groups of personas, each time by swapping the two that are most alike.

    A seat that closes a cycle can be given up without splitting its group, and while there are
    separate groups `obstacle` guarantees one.
    """
    while True:
        groups, spare = _groups(blocks, len(traits))
        if len(set(groups)) == 1:
            return
        a, first = spare
        others = (
            (b, second)
            for b, block in enumerate(blocks)
            for second in block
            if groups[second] != groups[first]
        )
        b, second = max(others, key=lambda seat: _likeness(traits[first], traits[seat[1]]))
        blocks[a][blocks[a].index(first)] = second
        blocks[b][blocks[b].index(second)] = first


def _likeness(first: Row, second: Row) -> tuple[bool, ...]:
    return tuple(a == b for a, b in zip(first, second, strict=True))


def _groups(blocks: list[list[int]], personas: int) -> tuple[list[int], tuple[int, int]]:
    """Each persona's group, and a profile and persona whose pairing closes a cycle."""
    linked, spare = DisjointSet(range(personas)), (0, 0)
    for at, (head, *rest) in enumerate(blocks):
        for persona in rest:
            if not linked.merge(head, persona):
                spare = at, persona
    return [linked[persona] for persona in range(personas)], spare
