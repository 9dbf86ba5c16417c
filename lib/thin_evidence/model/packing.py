"""Lay float32 weights out once in the order that oneDNN multiplies them.

The default product repacks its weights on every call, which costs a third of the time at the
batch sizes of decoding.
"""

import os
import platform
from typing import Any

import torch
from torch import Tensor, nn

TYPICAL_ROWS = 256
# oneDNN keeps a kernel for each batch size that it has seen. By default they grow to over 0.5 GB.
KERNEL_CACHES = {"LRU_CACHE_CAPACITY": "32", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "32"}


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.data, TYPICAL_ROWS)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")


def pack(model: Any) -> None:
    """Replace the model's linear layers in place, where that is known to pay."""
    on_x86 = model.device.type == "cpu" and platform.machine() in ("x86_64", "AMD64")
    if not (on_x86 and model.dtype == torch.float32 and torch.backends.mkldnn.is_available()):
        return
    for variable, kernels in KERNEL_CACHES.items():
        os.environ.setdefault(variable, kernels)
    # By name, so that each old weight is freed as soon as it is replaced.
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        # Routers and state-space layers read their weights directly.
        if name.endswith(("_proj", "lm_head")):
            model.set_submodule(name, PackedLinear(model.get_submodule(name)))
