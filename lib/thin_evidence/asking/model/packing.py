"""Lay weights out once in the order that oneDNN multiplies them.

The default product repacks its weights on every call, which costs a third of the time at the
batch sizes of decoding.
"""

import ctypes
import os
import platform
from typing import Any

import torch
from torch import Tensor, nn

TYPICAL_ROWS = 256
# oneDNN keeps a kernel for each batch size that it has seen. By default they grow to over 0.5 GB.
KERNEL_CACHES = {"LRU_CACHE_CAPACITY": "32", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "32"}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as in malloc.h


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.weight = packed(linear.weight.data)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return product(x, self.weight, self.bias)


def pack(model: Any) -> None:
    """Replace the model's float32 linear layers in place, where that is known to pay."""
    if not (model.dtype == torch.float32 and can_pack(model.device)):
        return
    # By name, so that each old weight is freed as soon as it is replaced.
    for name in replaceable(model):
        model.set_submodule(name, PackedLinear(model.get_submodule(name)))
    keep_freed_memory()


def keep_freed_memory() -> None:
    """By default glibc hands a layer's large results back to the system, and the next layer then
    waits for fresh pages. In a full batch, that takes a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def replaceable(model: Any) -> list[str]:
    """The linear layers that are only ever called. Routers and the like read their weights."""
    linear = (name for name, module in model.named_modules() if type(module) is nn.Linear)
    return [name for name in linear if name.endswith(("_proj", "lm_head"))]


def can_pack(device: torch.device) -> bool:
    on_x86 = device.type == "cpu" and platform.machine() in ("x86_64", "AMD64")
    return on_x86 and torch.backends.mkldnn.is_available()


def packed(weight: Tensor) -> Tensor:
    for variable, kernels in KERNEL_CACHES.items():
        os.environ.setdefault(variable, kernels)
    return torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
