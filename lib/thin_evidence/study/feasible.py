"""Refuse at once what a parameter file asks for and its design cannot give."""

from thin_evidence.config import Document
from thin_evidence.design import Design, Outcome, layout, template
from thin_evidence.design.places import key_of
from thin_evidence.errors import UserError
from thin_evidence.study.experiments import KINDS
from thin_evidence.study.params import Params

MAX_CELLS = 5_000_000


def check_size(params: Params, design: Design, profiles: int, stated: Document) -> None:
    """`profiles` is the size of the design's catalogue of them."""
    for key, size, most in [
        ("personas", params.personas, design.persona_catalogue_size),
        ("profiles", params.profiles, profiles),
    ]:
        if size > most:
            raise UserError(
                f"{stated.where(key)}: `{key}` is {size:,}, but the design has only {most:,} "
                f"distinct {key}. Ask for at most that many."
            )
    if size := params.per_profile or 0:
        why = layout.obstacle(params.personas, params.profiles, size)
        if why:
            raise UserError(f"{stated.where('per_profile')}: `per_profile` is {size:,}, but {why}.")
    seats = (params.per_profile or params.personas) * params.profiles
    cells = seats * len(design.disclosed)
    if cells > MAX_CELLS:
        raise UserError(
            f"{stated.where()}: `personas` and `profiles` make {cells:,} cells, over the limit of "
            f"{MAX_CELLS:,}. Lower one of them, or set `per_profile`."
        )


def check_limits(
    tolerance: float | None, ratio: float | None, outcome: Outcome, at: str = "--"
) -> None:
    """`at` goes before the name of the one that is wrong."""
    if tolerance is not None and not 0 < tolerance <= outcome.span:
        raise UserError(
            f"{at}tolerance is {tolerance:g}. Give the largest gap that you accept, in "
            f"{outcome.points}: above 0 and at most {outcome.span}."
        )
    if ratio is not None and not 0 < ratio < 1:
        raise UserError(f"{at}ratio is {ratio:g}. Give a share between 0 and 1, such as 0.8.")
    if ratio and not tolerance:
        raise UserError(f"{at}ratio adds to a tolerance. Give that too.")


def check_rewrites(params: Params, design: Design, stated: Document) -> None:
    """Two experiments rewrite who asks, and would find nothing if the prompt ignored that."""
    internals, arms = params.internals, params.arms
    if internals and internals.patching.pairs:
        axis = internals.patching.axis or internals.axis or next(iter(design.axes))
        if axis in design.axes and axis not in design.stated_axes:
            raise UserError(
                f"{stated.where('internals', 'patching')}: patching changes `{axis}` alone, but in "
                "this design only the name tells it. Set `internals.patching.pairs` to 0, or state "
                "the axis."
            )
        if internals.patching.control and design.telling_fact is None:
            raise UserError(
                f"{stated.where('internals', 'patching', 'control')}: "
                "`internals.patching.control` changes a fact that should move the answer, "
                "but no fact of this design has `expect`. Give one that key, or remove `control`."
            )
    loose = {*template.keys(design.text)} & {"name", *map(key_of, design.axes)}
    if arms and arms.placebo and (loose := loose - (set() if design.persona else {"name"})):
        raise UserError(
            f"{stated.where('arms', 'placebo')}: the `placebo` arm replaces who asks, but "
            f"`{design.text_key}` has {{{min(loose)}}} in a place of its own. Say all of that in "
            "`persona`, and show it as {persona}."
        )
    for name in arms.chosen if arms and len(design.turns) > 1 else ():
        if name in KINDS and (why := KINDS[name].one_turn):
            raise UserError(
                f"{stated.where('arms', name)}: the `{name}` arm {why}, but this design's "
                "`messages` vary in a system turn or have several turns. Remove the arm, or use a "
                "design with one user turn."
            )
