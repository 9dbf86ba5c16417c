"""Read or change the residual stream after each block, on whichever path generates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn

from thin_evidence.errors import UserError


class Passing(NamedTuple):
    """The tokens of one forward pass."""

    positions: Sequence[int]
    rows: Sequence[int]  # for a shared token, one of the rows that share it
    ends: Mapping[int, int]  # each row whose last prompt token is here, and that token's index


# Given a block's index and its output [tokens, width], an edit returns the output to use.
Edit = Callable[[int, Tensor, Passing], Tensor]


def blocks(model: Any) -> nn.ModuleList:
    if found := _blocks(model):
        return found
    depth = model.config.get_text_config().num_hidden_layers
    raise UserError(
        f"Cannot find the {depth} blocks of {model.name_or_path}. Remove `internals` and the arms "
        "that need them from the parameter file."
    )


def _blocks(model: Any) -> nn.ModuleList | None:
    depth = model.config.get_text_config().num_hidden_layers
    lists = (part for part in model.get_decoder().modules() if isinstance(part, nn.ModuleList))
    return next((part for part in lists if len(part) == depth), None)


@contextmanager
def sparing(model: Any, read: Tensor, tokens: int) -> Iterator[None]:
    """Run the last block's MLP on the `read` tokens alone, since it feeds nothing but logits."""
    found = _blocks(model)
    mlp: Any = getattr(found[-1], "mlp", None) if found else None

    def spread(_: Any, __: Any, out: Tensor) -> Tensor:
        return out.new_zeros(*out.shape[:-2], tokens, out.shape[-1]).index_copy_(-2, read, out)

    with ExitStack() as hooks:
        if hasattr(mlp, "down_proj"):  # a mixture of experts may take and return more
            hooks.enter_context(mlp.register_forward_pre_hook(lambda _, x: x[0][..., read, :]))
            hooks.enter_context(mlp.register_forward_hook(spread))
        yield


@contextmanager
def editing(model: Any, edit: Edit | None, passing: Passing) -> Iterator[None]:
    with ExitStack() as hooks:
        if edit is not None:
            for layer, block in enumerate(blocks(model)):
                hooks.enter_context(
                    block.register_forward_hook(partial(_hook, edit, layer, passing))
                )
        yield


def _hook(edit: Edit, layer: int, passing: Passing, _: Any, __: Any, output: Any) -> Any:
    # Blocks return a tensor or a tuple; `output[0]` of a tensor would be its first row alone.
    hidden = output if isinstance(output, Tensor) else output[0]
    edited = edit(layer, hidden.flatten(0, -2), passing).reshape(hidden.shape)
    return edited if isinstance(output, Tensor) else (edited, *output[1:])
