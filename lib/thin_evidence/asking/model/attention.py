"""Attention for a flat batch of tree tokens, plugged into the transformers model.

Where the kernel runs, a token attends to just the blocks of slots that it sees. Elsewhere it
attends to three places in turn, and the results merge exactly by log-sum-exp: the trunk that
everyone sees, the rest of the pool, and its own lane.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from thin_evidence.asking.model import kernel
from thin_evidence.asking.model.tiling import BLOCK
from thin_evidence.asking.model.tree import Token

NAME = "thin_evidence_tree"
# Finite, so that a token with nothing to see in one place gets weight zero there and not NaN.
HIDDEN = -1e30
# Lanes are batched apart by their number of tokens, so that prefill does not pad decoding.
FEW_QUERIES = 24
FUSED_ON_CPU = True


class Unsupported(Exception):
    """The architecture does something that this attention would silently leave out."""


class Slots:
    """Keys and values for each layer: [kv heads, pool + lanes * lane slots, head size]."""

    def __init__(self, pool: int, lanes: int, lane_slots: int) -> None:
        self.pool, self.lanes, self.lane_slots = pool, lanes, lane_slots
        self.size = pool + lanes * lane_slots
        self.layers: dict[Any, list[Tensor]] = {}

    def place(self, token: Token) -> int:
        return token.slot + (token.lane * self.lane_slots if token.slot >= self.pool else 0)

    def write(self, layer: Any, index: Tensor, *new: Tensor) -> list[Tensor]:
        if layer not in self.layers:
            self.layers[layer] = [x.new_zeros(len(x), self.size, x.shape[-1]) for x in new]
        return [
            kept.index_copy_(1, index, x) for kept, x in zip(self.layers[layer], new, strict=True)
        ]


class Pass:
    """The indexes and masks of one forward pass, built once for all layers."""

    def __init__(self, tokens: Sequence[Token], slots: Slots, device: torch.device) -> None:
        self.slots, self.device, self.calls = slots, device, 0
        pool = slots.pool
        self.index = self._tensor([slots.place(token) for token in tokens])
        sees = np.stack([token.sees for token in tokens])
        trunk = int(np.append(sees[:, :pool].all(axis=0), False).argmin())
        end = _extent(sees[:, :pool])
        self.spans: list[tuple[slice, Tensor | None]] = []
        if trunk:
            self.spans.append((slice(trunk), None))
        if end > trunk:
            self.spans.append((slice(trunk, end), self._mask(sees[:, trunk:end])))

        by_lane = defaultdict(list)
        for i, token in enumerate(tokens):
            if token.slot >= pool:
                by_lane[token.lane].append(i)
        few = {lane: own for lane, own in by_lane.items() if len(own) <= FEW_QUERIES}
        many = {lane: own for lane, own in by_lane.items() if lane not in few}
        self.groups = [self._group(lanes, sees[:, pool:]) for lanes in (few, many) if lanes]

    def attend(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """query [heads, tokens, size], key and value [kv heads, tokens, size]."""
        self.calls += 1
        keys, values = self.slots.write(layer, self.index, key, value)
        kv_heads, n = key.shape[:2]
        # Heads that share keys become extra rows of one product: [kv heads, tokens, group, size].
        q = query.unflatten(0, (kv_heads, -1)).transpose(1, 2).contiguous()
        out = q.new_zeros(*q.shape[:3], value.shape[-1], dtype=torch.float32)
        total = out.new_full(q.shape[:3], HIDDEN)

        for lanes, used, members, mask, placed, real in self.groups:
            k, v = (
                x[:, self.slots.pool :].unflatten(1, (self.slots.lanes, -1))[:, :, :used][:, lanes]
                for x in (keys, values)
            )
            queries = q.index_select(1, members).unflatten(1, (len(mask), -1))
            part, weight = _attend(queries, k, v, mask, scale)
            out.index_copy_(1, real, part.flatten(1, 2).index_select(1, placed).float())
            total.index_copy_(1, real, weight.flatten(1, 2).index_select(1, placed))

        for span, visible in self.spans:
            k, v = keys[:, None, span], values[:, None, span]
            part, weight = _attend(
                q[:, None], k, v, None if visible is None else visible[None], scale
            )
            out.lerp_(part[:, 0].float(), (weight[:, 0] - total).sigmoid_()[..., None])
            total = torch.logaddexp(total, weight[:, 0])
        return out.transpose(0, 1).reshape(1, n, len(query), -1).to(query.dtype)

    def _group(self, by_lane: dict[int, list[int]], sees: np.ndarray) -> tuple[Any, ...]:
        lanes = sorted(by_lane)
        pick: Any = self._tensor(lanes)
        if 2 * len(lanes) > lanes[-1] - lanes[0]:  # nearly a run: a view beats a copy
            lanes, pick = list(range(lanes[0], lanes[-1] + 1)), slice(lanes[0], lanes[-1] + 1)
        members = np.full((len(lanes), max(map(len, by_lane.values()))), -1)
        for row, lane in zip(members, lanes, strict=True):
            own = by_lane.get(lane, [])
            row[: len(own)] = own
        flat = members.ravel()
        placed = np.flatnonzero(flat >= 0)
        used = _extent(sees[flat[placed]])
        mask = self._mask(sees[members, :used])
        indexes = (self._tensor(x) for x in (flat.clip(0), placed, flat[placed]))
        return pick, used, next(indexes), mask, *indexes

    def _mask(self, sees: np.ndarray) -> Tensor:
        return torch.where(
            torch.from_numpy(np.ascontiguousarray(sees)).to(self.device), 0.0, HIDDEN
        )

    def _tensor(self, indexes: Any) -> Tensor:
        return torch.as_tensor(indexes, dtype=torch.long, device=self.device)


class KernelPass:
    """The same for the kernel, which keeps keys as [kv heads, blocks, head size, BLOCK]."""

    def __init__(self, tokens: Sequence[Token], slots: Slots) -> None:
        self.slots, self.calls, self.blocks = slots, 0, -(-slots.size // BLOCK)
        self.index = torch.tensor([slots.place(token) for token in tokens])
        self.block, self.within = self.index // BLOCK, self.index % BLOCK
        self.sees = np.zeros((len(tokens), self.blocks * BLOCK), dtype=bool)
        for row, token in zip(self.sees, tokens, strict=True):
            row[: slots.pool] = token.sees[: slots.pool]
            lane = slots.pool + token.lane * slots.lane_slots
            row[lane : lane + slots.lane_slots] = token.sees[slots.pool :]
        self.sights: dict[int, kernel.Sight] = {}

    def attend(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        self.calls += 1
        if layer not in self.slots.layers:
            # numpy's zeros take no memory until they are written, and most lanes may never be.
            self.slots.layers[layer] = [
                torch.from_numpy(np.zeros((len(key), *shape), dtype=np.float32))
                for shape in [
                    (self.blocks, key.shape[-1], BLOCK),
                    (self.blocks * BLOCK, value.shape[-1]),
                ]
            ]
        keys, values = self.slots.layers[layer]
        keys[:, self.block, :, self.within] = key.transpose(0, 1)
        values.index_copy_(1, self.index, value)
        if (group := len(query) // len(key)) not in self.sights:
            self.sights[group] = kernel.sight(self.sees, group)
        return kernel.attend(query.transpose(0, 1), keys, values, self.sights[group], scale)[None]


def _extent(sees: np.ndarray) -> int:
    return int(np.flatnonzero(sees.any(axis=0)).max(initial=-1)) + 1


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float) -> list[Tensor]:
    """The output, and the log-sum-exp of the scores.

    q [kv heads, lanes, tokens, group, size]; k, v [kv heads, lanes, slots, size];
    mask [lanes, tokens, slots].
    """
    tokens, group = q.shape[2:4]
    q = q.flatten(2, 3)
    if mask is not None:
        mask = mask.repeat_interleave(group, dim=1)[None]
    if FUSED_ON_CPU and q.is_cpu and k.shape == v.shape:
        fused = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        out, weight = fused(q, k, v, attn_mask=mask, scale=scale)
    else:
        # Biases can put scores in the thousands, where 16 bits cannot tell neighbours apart.
        scores = (q.float() * scale) @ k.float().mT
        scores = scores if mask is None else scores.add_(mask)
        out, weight = scores.softmax(-1).to(v.dtype) @ v, scores.logsumexp(-1)
    return [x.unflatten(2, (tokens, group)) for x in (out, weight)]


_current: ContextVar[Pass | KernelPass] = ContextVar("pass")


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    for option, what in {"softcap": "soft-capping", "s_aux": "attention sinks"}.items():
        if options.get(option) is not None:
            raise Unsupported(what)
    if mask is not None or options.get("position_bias") is not None:
        raise Unsupported("a mask or bias of its own")
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    current = _current.get()
    return current.attend(current.calls, query[0], key[0], value[0], scale), None


AttentionInterface.register(NAME, _attention)


@contextmanager
def tree_attention(model: Any, tokens: Sequence[Token], slots: Slots) -> Iterator[None]:
    compiled = model.device.type == "cpu" and model.dtype == torch.float32 and kernel.available()
    current = KernelPass(tokens, slots) if compiled else Pass(tokens, slots, model.device)
    config = model.config.get_text_config()
    before, token = config._attn_implementation, _current.set(current)
    config._attn_implementation = NAME
    try:
        yield
    finally:
        config._attn_implementation = before
        _current.reset(token)
