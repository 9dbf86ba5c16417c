"""Two float32 kernels that torch lacks, compiled for the processor at hand.

One is a matrix product that reads 16-bit weights. torch would widen them first and multiply
afterwards, and so wait for memory and for arithmetic in turn. The other is attention that visits
only the slots which a token sees, where torch would score them all and mask most.
"""

import ctypes
import logging
import platform
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from thin_evidence.asking.model.tiling import BLOCK, PANEL, ROWS, STEP

log = logging.getLogger(__name__)


class Sight(NamedTuple):
    """What each tile of ROWS queries sees. A query is one token in one head of a group."""

    tokens: Tensor  # [tiles, ROWS]
    heads: Tensor  # [tiles, ROWS], within the group
    counts: Tensor  # [tiles]: how many blocks
    blocks: Tensor  # [tiles, most]
    masks: Tensor  # uint16 [tiles, most, ROWS], with a bit for each slot of the block


def available() -> bool:
    vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return vectors and platform.system() == "Linux" and bool(_parallel()) and _compiles()


@cache
def _compiles() -> bool:
    """Asked before any weight is reordered, so that torch can still take over."""
    try:
        _compiled("Product", _avx512(), torch.bfloat16)
        _compiled("Attention", _avx512(), 64, 64)
    except Exception as error:  # llvmlite may be absent, and may change its API in any release
        log.warning("Cannot compile with llvmlite (%r), so the model runs more slowly.", error)
        return False
    return True


def lay_out(weight: Tensor) -> Tensor:
    """Reorder [outputs, inputs] in place, as [outputs / PANEL, inputs, PANEL]."""
    panels = weight.view(-1, weight.shape[1], PANEL)
    for rows, into in zip(weight.split(16 * PANEL), panels.split(16), strict=True):
        into.copy_(rows.unflatten(0, (-1, PANEL)).mT.clone(memory_format=torch.contiguous_format))
    return panels


def product(x: Tensor, panels: Tensor) -> Tensor:
    """`x @ weight.T`, for float32 `x` [..., inputs] and the panels that `lay_out` made."""
    inputs, outputs = panels.shape[1], len(panels) * PANEL
    if x.dtype != torch.float32 or x.shape[-1] != inputs:  # the kernel checks no bounds
        raise ValueError(f"Expected float32 rows of {inputs}, not {x.dtype} {tuple(x.shape)}.")
    rows = x.reshape(-1, inputs).contiguous()
    # Inputs widened at once. They must stay in the core's cache, which is larger with AVX-512.
    depth = next(size for size in range(2048 if _avx512() else 512, 0, -1) if inputs % size == 0)
    tokens = -(-len(rows) // ROWS) * ROWS
    out = rows.new_empty(tokens, outputs)
    widened = rows.new_empty(torch.get_num_threads(), depth, PANEL)
    work = _compiled("Product", _avx512(), panels.dtype)
    if len(rows):  # the kernel divides by their number
        _run(work, [rows, panels, out, widened], [len(rows), inputs, outputs, depth])
    return out[: len(rows)].view(*x.shape[:-1], outputs)


def sight(sees: np.ndarray, group: int) -> Sight:
    """From bool [tokens, slots], for `group` heads that share their keys."""
    bits = np.packbits(sees, axis=1, bitorder="little").view(np.uint16)
    used = np.flatnonzero(bits.any(axis=0))
    queries = len(sees) * group
    # The last tile is filled up with copies of the last query.
    padded = np.arange(-(-queries // ROWS) * ROWS).clip(max=queries - 1)
    tokens, heads = np.divmod(padded.reshape(-1, ROWS), group)
    masks = bits[:, used][tokens]
    seen = masks.any(axis=1)
    counts = seen.sum(axis=1)
    order = np.argsort(~seen, axis=1, kind="stable")[:, : counts.max()]
    order = np.pad(order, [(0, 0), (0, -order.shape[1] % STEP)])  # scored, and then ignored
    masks = np.take_along_axis(masks.transpose(0, 2, 1), order[..., None], axis=1)
    parts = (tokens, heads, counts, used[order], masks)
    return Sight(*(torch.from_numpy(np.ascontiguousarray(part)) for part in parts))


def attend(query: Tensor, keys: Tensor, values: Tensor, seen: Sight, scale: float) -> Tensor:
    """[tokens, heads, size], from `query` of that shape, `keys` [kv heads, blocks, size, BLOCK]
    and `values` [kv heads, slots, size]."""
    (tokens, heads, size), (tiles, most) = query.shape, seen.blocks.shape
    if {query.dtype, keys.dtype, values.dtype} != {torch.float32} or keys.shape[2] != size:
        raise ValueError(f"Expected float32 heads of {size}, not {query.dtype} {keys.shape[2]}.")
    out = query.new_empty(tokens, heads, values.shape[-1])
    scores = query.new_empty(torch.get_num_threads(), most, ROWS, BLOCK)
    _run(
        _compiled("Attention", _avx512(), size, values.shape[-1]),
        [query.contiguous(), keys, values, out, scores, query.new_full([1], scale), *seen],
        [tiles, most, len(keys), heads // len(keys), keys.shape[1]],
    )
    return out


def _run(work: Any, arrays: list[Tensor], numbers: list[int]) -> None:
    """Every job ends with how many shares it has, and how many of them are taken."""
    threads = torch.get_num_threads()
    job = [*(array.data_ptr() for array in arrays), *numbers, threads, 0]
    _parallel()(work.address, (ctypes.c_int64 * len(job))(*job), threads, 0)


@cache
def _parallel() -> Any:
    """The entry to torch's own threads. Others would compete with those for the cores."""
    entry = getattr(ctypes.CDLL(None), "GOMP_parallel", None)
    if entry:
        entry.argtypes, entry.restype = [ctypes.c_void_p] * 2 + [ctypes.c_uint] * 2, None
    return entry


def _avx512() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def _compiled(name: str, avx512: bool, *shape: Any) -> Any:
    from thin_evidence.asking.model import writer  # only Linux on x86 installs llvmlite

    return getattr(writer, name)(avx512, *shape).compile()
