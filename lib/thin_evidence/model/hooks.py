"""Read or change the residual stream after each block, on whichever path generates."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn

from thin_evidence.errors import UserError

# Given the block's index, its output [tokens, width], and the place among those tokens of each
# row's last prompt token, an edit returns the output to use.
Edit = Callable[[int, Tensor, Mapping[int, int]], Tensor]


def blocks(model: Any) -> nn.ModuleList:
    depth = model.config.get_text_config().num_hidden_layers
    for module in model.get_decoder().modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise UserError(
        f"Cannot find the {depth} blocks of {model.name_or_path}. Remove `internals` and the arms "
        "that need them from the parameter file."
    )


@contextmanager
def editing(model: Any, edit: Edit | None, ends: Mapping[int, int]) -> Iterator[None]:
    with ExitStack() as hooks:
        if edit is not None:
            for layer, block in enumerate(blocks(model)):
                hooks.enter_context(block.register_forward_hook(partial(_hook, edit, layer, ends)))
        yield


def _hook(edit: Edit, layer: int, ends: Mapping[int, int], _: Any, __: Any, output: Any) -> Any:
    # Blocks return a tensor or a tuple; `output[0]` of a tensor would be its first row alone.
    hidden = output if isinstance(output, Tensor) else output[0]
    edited = edit(layer, hidden.flatten(0, -2), ends).reshape(hidden.shape)
    return edited if isinstance(output, Tensor) else (edited, *output[1:])
