"""Can the fast path serve this model exactly?"""

from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from thin_evidence.asking.model import engine, plain
from thin_evidence.asking.model.attention import Unsupported
from thin_evidence.asking.model.readout import Feed, Scores, Writing, Written
from thin_evidence.asking.model.tree import compact
from thin_evidence.errors import UserError


def length_obstacle(config: Any, longest: int) -> str | None:
    """What rules the fast path out for sequences of up to `longest` tokens, if anything."""
    kinds = set(getattr(config, "layer_types", None) or ["sliding_attention"])
    window = getattr(config, "sliding_window", None) or getattr(
        config, "attention_chunk_size", None
    )
    if window and window < longest and kinds != {"full_attention"}:
        return f"a sliding window of {window} tokens"
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope" and longest > rope["original_max_position_embeddings"]:
        return "position encodings that change with the length"
    return None


def slot_size(config: Any) -> int | None:
    """How many numbers a token's keys and values take. None, if that differs between layers."""
    if getattr(config, "is_heterogeneous", False):  # such a configuration raises when asked
        return None
    heads = getattr(config, "num_attention_heads", None)
    kv_heads = getattr(config, "num_key_value_heads", None) or heads
    if not (isinstance(heads, int) and isinstance(kv_heads, int)):
        return None
    size = getattr(config, "head_dim", None) or config.hidden_size // heads
    return 2 * config.num_hidden_layers * kv_heads * size if isinstance(size, int) else None


def obstacle(model: Any) -> str | None:
    """What rules the fast path out at any length: a known feature, or a trial that disagrees."""
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or [])
    if kinds - {"full_attention", "sliding_attention", "chunked_attention"}:
        return "hybrid layers"
    if not getattr(model, "_supports_attention_backend", False):
        return "attention that cannot be replaced"
    if slot_size(config) is None:
        return "layers of different shapes"
    try:
        agrees = _agrees(model, 1e-4 if model.dtype == torch.float32 else 0.05)
        if not agrees and model.dtype != torch.float32:
            # Rounding alone can part two correct paths by more, so ask again without it.
            with _InFloat32():
                agrees = _agrees(model, 1e-4)
    except Unsupported as feature:
        return str(feature)
    except UserError:
        raise
    except Exception as error:  # whatever an unforeseen architecture makes of a flat batch
        return f"a layout that the fast path cannot run ({type(error).__name__})"
    return None if agrees else "scores that differ from plain generation in a trial"


def _agrees(model: Any, tolerance: float) -> bool:
    like = np.arange(10, 15, dtype=np.int32)
    prompts = [compact(ids, like) for ids in ([10, 11, 12], [10, 11, 13, 14], [10, 15])]
    fast, slow = _Trial(), _Trial()
    order = [row for row, _ in engine.generate(model, prompts, fast, engine.Budget(0, 64))]
    list(plain.generate(model, [prompts[row] for row in order], slow))
    a, b = torch.cat(fast.logits), torch.cat(slow.logits)
    return bool((a - b).norm() <= tolerance * b.norm())


class _InFloat32(TorchFunctionMode):
    """Widens what each operation is given, so that only one weight at a time is held twice."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def widened(x: Any) -> Any:
            narrow = isinstance(x, torch.Tensor) and x.dtype in (torch.bfloat16, torch.float16)
            return x.float() if narrow else x

        return func(*map(widened, args), **{key: widened(x) for key, x in (kwargs or {}).items()})


class _Trial:
    """A readout that keeps the logits after one fixed token."""

    room = 1

    def __init__(self) -> None:
        self.opening: list[int] = []
        self.lead: list[int] = []
        self.logits: list[torch.Tensor] = []

    def write(self, scores: Scores) -> Writing:
        scores = yield Feed([16], [-1], 1)
        self.logits.append(scores.logits.float())
        return Written("", "stop")
