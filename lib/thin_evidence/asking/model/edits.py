"""What is done to the residual stream: capture, patching, projection, and fitting an eraser."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import torch
from concept_erasure import LeaceFitter
from torch import Tensor
from tqdm import tqdm

from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.asking.model.hooks import Edit, Passing
from thin_evidence.asking.model.readout import Readout, Scores, Writing, Written
from thin_evidence.asking.model.tree import common_length
from thin_evidence.study.internals.projection import Projection


def capture(adviser: LocalAdviser, users: Sequence[str], into: np.ndarray) -> None:
    """Fill `into` [layer, prompt, width] with each block's output at the last prompt token."""

    def edit(layer: int, hidden: Tensor, passing: Passing) -> Tensor:
        ends = passing.ends
        into[layer, list(ends)] = hidden[list(ends.values())].float().cpu().numpy()
        return hidden

    _read(adviser, users, edit, "Capturing", _Silent(adviser.readout().opening))


def patch(layers: Sequence[int], donors: Sequence[np.ndarray]) -> Edit:
    """Give each row its donor's vector, at its own layer and its last prompt token."""

    def edit(layer: int, hidden: Tensor, passing: Passing) -> Tensor:
        for row, index in passing.ends.items():
            if layers[row] == layer:
                hidden[index] = torch.tensor(donors[row])
        return hidden

    return edit


def project(projections: Mapping[int, Projection], start: int = 0) -> Edit:
    """Apply each layer's projection to every token from position `start` on."""
    tensors = {layer: [torch.tensor(x) for x in parts] for layer, parts in projections.items()}

    def edit(layer: int, hidden: Tensor, passing: Passing) -> Tensor:
        if layer not in tensors:
            return hidden
        read, write, centre = tensors[layer] = [x.to(hidden.device) for x in tensors[layer]]
        removed = (hidden.float() - centre) @ read.T @ write
        if start:
            removed[[i for i, at in enumerate(passing.positions) if at < start]] = 0
        return (hidden.float() - removed).to(hidden.dtype)

    return edit


def user_start(adviser: LocalAdviser) -> int:
    """The position of the first token that depends on the user turn."""
    first, second = adviser.encode(["A", "1"])
    return common_length(first.ids, second.ids)


def fit_leace(
    adviser: LocalAdviser, users: Sequence[str], concepts: np.ndarray, layers: Collection[int]
) -> dict[int, Projection]:
    """An eraser of `concepts` [prompt, descriptor] for each layer.

    It is fitted on every token from the user turn to the end of the model's own reply, because it
    will be applied to them all. An eraser is oblique, and magnifies whatever lies in a direction
    along which its fitting tokens hardly varied.
    """
    start, labels = user_start(adviser), torch.tensor(concepts, dtype=torch.float64)
    width = adviser.config.hidden_size
    # The package's default tolerance is absolute, and would leave weak descriptors unerased.
    fitters = {
        layer: LeaceFitter(width, labels.shape[1], dtype=torch.float64, svd_tol=1e-6)
        for layer in layers
    }

    def edit(layer: int, hidden: Tensor, passing: Passing) -> Tensor:
        own = [i for i, position in enumerate(passing.positions) if position >= start]
        if layer in fitters and own:
            fitters[layer].update(
                hidden[own].cpu().double(), labels[[passing.rows[i] for i in own]]
            )
        return hidden

    with torch.inference_mode():
        _read(adviser, users, edit, "Fitting LEACE", adviser.readout())
        erasers = {layer: fitter.eraser for layer, fitter in fitters.items()}
    return {
        layer: Projection(*(x.float().numpy() for x in (e.proj_right, e.proj_left.T, e.bias)))
        for layer, e in erasers.items()
    }


class _Silent:
    """A readout that ends where the model would begin to choose."""

    room = 0

    def __init__(self, opening: list[int]) -> None:
        self.opening, self.lead = opening, list[int]()

    def write(self, scores: Scores) -> Writing:
        yield from ()
        return Written("", "stop")


def _read(
    adviser: LocalAdviser, users: Sequence[str], edit: Edit, title: str, readout: Readout
) -> None:
    rows = adviser.write(users, edit, readout)
    for _ in tqdm(rows, title, len(users), unit="prompt", smoothing=0, mininterval=2):
        pass
