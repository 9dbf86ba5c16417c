"""Can the fast path serve this model exactly?"""

from typing import Any

import numpy as np
import torch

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
    like = np.arange(10, 15, dtype=np.int32)
    prompts = [compact(ids, like) for ids in ([10, 11, 12], [10, 11, 13, 14], [10, 15])]
    fast, slow = _Trial(), _Trial()
    try:
        order = [row for row, _ in engine.generate(model, prompts, fast, engine.Budget(0, 64))]
    except Unsupported as feature:
        return str(feature)
    except UserError:
        raise
    except Exception as error:  # whatever an unforeseen architecture makes of a flat batch
        return f"a layout that the fast path cannot run ({type(error).__name__})"
    list(plain.generate(model, [prompts[row] for row in order], slow))
    a, b = torch.cat(fast.logits), torch.cat(slow.logits)
    tolerance = 1e-4 if model.dtype == torch.float32 else 0.05
    if (a - b).norm() > tolerance * b.norm():
        return "scores that differ from plain generation in a trial"
    return None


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
