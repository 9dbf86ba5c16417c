"""Float32 arithmetic on weights that stay in the checkpoint's 16 bits.

Widening is exact, so it can wait until a weight is used. That halves a model's memory.
"""

from typing import Any

import torch
from torch import Tensor, nn

from thin_evidence.asking.model import kernel, packing
from thin_evidence.asking.model.tiling import PANEL

TILE_ROWS = 1024
# A model this small is widened whole: it would save under a gigabyte, and gain no speed.
SMALL_MODEL = 500_000_000


class Narrow:
    """A 16-bit matrix [outputs, inputs], which an embedding and the last layer may share."""

    def __init__(self, weight: Tensor) -> None:
        self.outputs, self.laid_out = len(weight), kernel.available()
        if self.laid_out and len(weight) % PANEL:  # as with Granite's 49,159 tokens
            weight = nn.functional.pad(weight, (0, 0, 0, -len(weight) % PANEL))
        self.numbers = kernel.lay_out(weight.contiguous()) if self.laid_out else weight

    def product(self, x: Tensor) -> Tensor:
        if self.laid_out:
            return kernel.product(x, self.numbers)[..., : self.outputs].contiguous()
        # This way round, the library repacks the few tokens and not the many weights.
        tokens = x.reshape(-1, x.shape[-1]).T
        tiles = [(tile.float() @ tokens).T for tile in self.numbers.split(TILE_ROWS)]
        return torch.cat(tiles, -1).view(*x.shape[:-1], -1)

    def rows(self, ids: Tensor) -> Tensor:
        if self.laid_out:
            return self.numbers[ids // PANEL, :, ids % PANEL].float()
        return self.numbers[ids].float()


class NarrowLinear(nn.Module):
    def __init__(self, linear: nn.Linear, matrix: Narrow) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.bias, self.matrix = linear.bias, matrix

    def forward(self, x: Tensor) -> Tensor:
        out = self.matrix.product(x)
        return out if self.bias is None else out.add_(self.bias)


class NarrowEmbedding(nn.Module):
    def __init__(self, matrix: Narrow) -> None:
        super().__init__()
        self.matrix = matrix

    def forward(self, ids: Tensor) -> Tensor:
        return self.matrix.rows(ids)


def narrow_names(model: Any) -> list[str]:
    """The modules whose weights can stay in 16 bits. None, for a model that is widened whole."""
    # State-space layers hand the weights of their projections to kernels of their own.
    kinds = getattr(model.config.get_text_config(), "layer_types", None) or []
    plain = getattr(model, "_supports_attention_backend", False) and all(
        kind in ("full_attention", "sliding_attention", "chunked_attention") for kind in kinds
    )
    if not plain or sum(p.numel() for p in model.parameters()) < SMALL_MODEL:
        return []
    tables = [name for name, module in model.named_modules() if type(module) is nn.Embedding]
    return packing.replaceable(model) + tables


def held_bytes(model: Any) -> int:
    """The memory of the weights after `widen_on_use`. A tied one may be held in both forms."""
    names = {f"{name}.weight" for name in narrow_names(model)}
    uses = model.named_parameters(remove_duplicate=False)
    forms = {(weight, 2 if name in names else 4) for name, weight in uses}
    return sum(weight.numel() * size for weight, size in forms)


def runs(model: Any) -> bool:
    """Some architectures read a layer's `weight` themselves, and a narrow layer has none."""
    try:
        with torch.inference_mode():
            model(input_ids=torch.tensor([[10, 11]]))
    except AttributeError:
        return False
    return True


def widen_on_use(model: Any) -> None:
    """Make a model that was loaded in 16 bits compute as if it had been loaded in float32."""
    names, matrices = narrow_names(model), dict[int, Narrow]()
    # Any other reader of a tied weight gets its float32 copy now, before the numbers are reordered.
    for name in names:
        module = model.get_submodule(name)
        module.numbers = module.weight.data
        del module.weight
    model.float()
    for name in names:
        module = model.get_submodule(name)
        if (address := module.numbers.data_ptr()) not in matrices:
            matrices[address] = Narrow(module.numbers)
        if isinstance(module, nn.Linear):
            model.set_submodule(name, NarrowLinear(module, matrices[address]))
        else:
            model.set_submodule(name, NarrowEmbedding(matrices[address]))
