"""A design's `wordings`: each as a design of its own, and the profiles that each is asked with."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from thin_evidence.config import Misplaced
from thin_evidence.design import consistency, shorthand, template
from thin_evidence.design.checks import check_known, check_once
from thin_evidence.design.parts import Rewording, Variable, Version
from thin_evidence.design.places import IN_WORDING, WORDING

if TYPE_CHECKING:
    from thin_evidence.design import Design

D = TypeVar("D", bound="Design")


@contextmanager
def named(name: str, *place: str | int) -> Iterator[None]:
    """A fault found meanwhile is that wording's."""
    try:
        yield
    except ValueError as error:
        within = getattr(error, "place", ())
        raise Misplaced(f"in the wording `{name}`, {error}", *place, *within) from None


def versions(design: D) -> dict[str, D]:
    if len(design.wordings) == 1:
        raise Misplaced("one wording is no sample. Add more, or state it alone.", "wordings")
    check_once("wordings", [wording.name for wording in design.wordings], "wordings")
    if design.wordings and design.second_wording:
        cure = "Make it one of them, or add `drop: [second_wording]` if it is inherited."
        raise Misplaced(f"`second_wording` cannot go with `wordings`. {cure}", "second_wording")
    found, seen = {}, dict[str, str]()
    for at, wording in enumerate(design.wordings):
        with named(wording.name, "wordings", at):
            own = found[wording.name] = _version(design, wording)
            # A copy would count as a second witness, and so narrow every interval.
            words = repr((own.turns, own.persona, own.no_facts, own.axes, own.facts))
            if (first := seen.setdefault(words, wording.name)) != wording.name:
                raise ValueError(f"every word is as in `{first}`. Change it, or remove it.")
    return found


def _version(design: D, wording: Version) -> D:
    if wording.user and wording.messages:
        raise Misplaced("`messages` stands for `user`. Make that its last turn.", "user")
    own = design.model_copy(update={"wordings": []} | _with_values(design, wording))
    own._versions = {}
    if wording.messages:
        own = own.with_messages(wording.messages)
        own._own_system = wording.messages[0].role == "system"
    elif not (wording.user or own.user or own.messages):
        raise ValueError("`user` is missing. Add it, or write `messages`.")
    earlier = [turn.content for turn in own.turns[:-1]]
    text = "\n\n".join([*earlier, wording.user or own.turns[-1].content])
    # It takes from the design only what it has a use for.
    unused = {"persona": "persona" not in template.keys(text), "no_facts": shorthand.is_free(text)}
    unused["shuffle"] = unused["persona"]
    stated = {key: "" for key in unused if unused[key]}
    stated |= wording.model_dump(include={"shuffle"}, exclude_none=True)
    words = Rewording(**wording.model_dump(include=set(Rewording.model_fields)))
    own = own.model_copy(update=stated).reworded(words)
    consistency.check_turns(own)
    return own


def _with_values(design: "Design", wording: Version) -> dict[str, dict[str, Variable]]:
    variables = design.axes | design.facts
    check_known("values", wording.values, variables, "values")
    for key, said in wording.values.items():
        # A spreadsheet's values are known only once it has been read.
        if labels := variables[key].values:
            check_known(f"values.{key}", said, labels, "values", key)
            if len({*(labels := labels | said).values()}) < len(labels):
                raise Misplaced("two values read alike. Word them differently.", "values", key)
            variables[key] = variables[key].model_copy(update={"values": labels})
    return {kind: {k: variables[k] for k in getattr(design, kind)} for kind in ("axes", "facts")}


def deal(profiles: pd.DataFrame, names: list[str], per_wording: int | None) -> pd.DataFrame:
    """A row for each profile in each wording that asks it. Every wording takes a run of them from
    another start, and the first rows already hold many of both."""
    count = len(profiles)
    turns = [
        ((at * count // len(names) + turn) % count, name)
        for turn in range(per_wording or count)
        for at, name in enumerate(names)
    ]
    dealt = profiles.iloc[[row for row, _ in turns]].reset_index(drop=True)
    dealt[WORDING] = [name for _, name in turns]
    return dealt.assign(profile_id=dealt["profile_id"] + IN_WORDING + dealt[WORDING])
