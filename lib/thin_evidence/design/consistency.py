"""Refuse a design whose parts do not fit together, with the place of the fault."""

import math
from itertools import pairwise, product
from typing import TYPE_CHECKING

from thin_evidence.config import Misplaced
from thin_evidence.design import template
from thin_evidence.design.checks import check_known, check_once, check_row, check_template, slots
from thin_evidence.design.parts import Cases, Change
from thin_evidence.design.places import RESERVED, key_of

if TYPE_CHECKING:
    from thin_evidence.design import Design

MAX_COMBINATIONS = 5_000_000


def check(design: "Design") -> None:
    for key in [*design.axes, *design.facts]:
        if (
            key in RESERVED
            or (key == "messages" and design.conversational)
            or not key.isidentifier()
            or (key in design.axes) == (key in design.facts)
        ):
            raise ValueError(
                f"`{key}` cannot name an axis or a fact. Use letters, digits and _, use it "
                f"once, and avoid {', '.join(sorted(RESERVED))}."
            )
    for kind, variables in ("axes", design.axes), ("facts", {} if design.cases else design.facts):
        for key, variable in variables.items():
            if not variable.values:
                raise Misplaced(f"`{kind}.{key}.values` is missing. Add it.", kind, key)
            if variable.column:
                raise Misplaced("only a fact of `cases` has a `column`. Remove it.", kind, key)
    if not design.wordings:  # which are checked one by one
        check_turns(design)
        check_places(design)
    _check_personas(design)
    if design.cases:
        _check_cases(design, design.cases)
    else:
        _check_profiles(design)
    check_dial(design)


def check_turns(design: "Design") -> None:
    roles = [message.role for message in design.messages]
    for key in () if roles else ("system_prompt", "user"):
        if not getattr(design, key):
            raise ValueError(f"`{key}` is missing. Add it, or write `messages`.")
    if roles and design.user:
        raise Misplaced("`messages` stands for `user`. Make that its last turn.", "user")
    if "system" in roles[1:]:
        at = roles.index("system", 1)
        raise Misplaced("only the first turn can be the system's. Move it.", "messages", at)
    if "system" in roles and design.system_prompt:
        raise Misplaced("`messages` has a system turn too. Keep one.", "system_prompt")
    if roles and roles[-1] != "user":
        cure = "End with the turn that the model should answer."
        raise Misplaced(f"the last turn must be the user's. {cure}", "messages", len(roles) - 1)


def _templates(design: "Design") -> list[tuple[str, tuple[str | int, ...]]]:
    """Each with its place in the file."""
    stated = [(m.content, ("messages", at)) for at, m in enumerate(design.messages)]
    return [*stated] or [(design.user, ("user",))]


def _places(design: "Design", key: str, text: str, *at: str | int) -> list[str]:
    """Those of one template, which must all be known."""
    who = ["name", *design.axes]
    if not design.free:
        return slots(key, text, ["persona", "facts", *who], *at)
    by_key = {key_of(name): name for name in [*who, "persona", *design.facts]}
    used = [by_key.get(name, name) for name in template.keys(text)]
    check_known(key, used, [*by_key.values(), "facts"], *at)
    return used


def check_places(design: "Design") -> None:
    key, inside = design.text_key, "persona" in template.keys(design.text)
    whole = design.identity == "all"
    if design.persona and not inside and whole:
        raise Misplaced(f"`{key}` never shows {{persona}} to the model. Add it.", key)
    if inside and not design.persona:
        raise Misplaced(f"`persona` is missing. Add it, or put {{name}} in `{key}`.", key)
    who, used = ["name", *design.axes], []
    own = slots("persona", design.persona, who)
    _check_shuffle(design)
    for text, at in _templates(design):
        used += _places(design, key, text, *at)
        if design.messages and not (design.free or design.drops_facts) and "[[" in text:
            cure = "Remove the brackets, or give each fact a place of its own."
            raise Misplaced(f"beside {{facts}}, [[ would reach the model. {cure}", *at)
    # A name may speak for all the axes that it fixes, but not for some: that would be a slip.
    told = {*own, *used}.isdisjoint(design.name_axes)
    needed = ["name", *(design.free_axes if told else design.axes)] * whole
    for slot in needed + list(design.facts) * design.free:
        if slot not in (*own, *used):
            place = "persona" if inside and slot in who else key
            cure = " Or state none of the axes that names fix." * (slot in design.name_axes)
            raise Misplaced(f"`{place}` never shows {{{slot}}} to the model. Add it.{cure}", place)
    if design.free and design.no_facts and whole:
        raise Misplaced("`no_facts` would do nothing without {facts}. Remove it.", "no_facts")


def _check_shuffle(design: "Design") -> None:
    if design.shuffle and design.identity == "all" and design.shuffle not in design.persona:
        raise Misplaced(
            f"`shuffle` cuts `persona` at {design.shuffle!r}, which it does not hold. Give the "
            'text between its parts, such as ", ", or false.',
            "shuffle",
        )


def _check_cases(design: "Design", cases: Cases) -> None:
    for key in "constraints", "first_profiles":
        if getattr(design, key):
            raise Misplaced(f"`{key}` cannot go with `cases`. Edit the spreadsheet instead.", key)
    check_known("trusted", [*map(key_of, cases.trusted)], design.facts, "cases", "trusted")


def _check_personas(design: "Design") -> None:
    for entry in design.names:
        check_row("names", entry, {a: design.axes[a].values for a in design.name_axes}, "name")
    names = [entry["name"] for entry in design.names]
    check_once("names", names, "names")
    for axis in design.name_axes:
        if unused := set(design.axes[axis].values) - {entry[axis] for entry in design.names}:
            raise ValueError(f"no name has {axis} `{min(unused)}`. Add one under `names`.")
    choices = {"name": names} | {a: list(design.axes[a].values) for a in design.free_axes}
    for entry in design.first_personas:
        check_row("first_personas", entry, choices)


def _check_profiles(design: "Design") -> None:
    if math.prod(len(f.values) for f in design.facts.values()) > MAX_COMBINATIONS:
        raise ValueError(f"`facts` combine in over {MAX_COMBINATIONS:,} ways. Drop some values.")
    for i, rule in enumerate(design.constraints):
        check_known("constraints", [rule.when, rule.then], design.facts, "constraints", i)
        for value, allowed in rule.allowed.items():
            at = ("constraints", i, "allowed", value)
            check_known("constraints", [value], design.facts[rule.when].values, *at)
            check_known("constraints", allowed, design.facts[rule.then].values, *at)
            check_once(value, allowed, *at)
    if design.profile_catalogue().empty:
        raise ValueError("`constraints` rule out every profile. Allow more pairs.")
    for entry in design.first_profiles:
        check_row("first_profiles", entry, {k: f.values for k, f in design.facts.items()})
        if not all(rule.permits(entry) for rule in design.constraints):
            raise ValueError("a profile under `first_profiles` breaks a constraint. Change it.")


def check_dial(design: "Design") -> None:
    if both := set(design.dial) & set(design.side_conditions):
        raise ValueError(f"`{min(both)}` is on the dial and a side condition. Rename one.")
    for key, levels in (("dial", design.dial), ("side_conditions", design.side_conditions)):
        for level, shown in levels.items():
            check_known(level, shown, design.facts, key, level)
            check_once(level, shown, key, level)
    for (fuller, more), (thinner, fewer) in pairwise(design.dial.items()):
        if not set(fewer) < set(more):
            raise Misplaced(
                f"the dial may only remove facts, but {thinner} is not a strict subset of "
                f"{fuller}. Reorder it, or move {thinner} to `side_conditions`.",
                "dial",
                thinner,
            )
    templates = [] if design.wordings else _templates(design)
    for (level, shown), (text, at) in product(design.disclosed.items(), templates):
        try:
            design.template_for(text, shown)
        except ValueError as error:
            if design.drops_facts and not shown and design.identity == "all":
                cure = "Add it, or give {facts} a sentence of its own, which is then left out."
                raise Misplaced(f"`no_facts` is missing. {cure}", *at) from None
            raise Misplaced(f"`{at[0]}`, at the level `{level}`: {error}", *at) from None


def check_words(design: "Design", change: Change) -> None:
    known = {"facts", *design.identity_keys, *map(key_of, design.facts)}
    if used := known.intersection(template.keys(change.instruction)):
        cure = "Write the system turn under `messages` instead."
        raise Misplaced(f"`instruction` cannot fill {{{min(used)}}}. {cure}", "instruction")
    check_template("opening", change.opening)
    if "facts" in _places(design, "opening", change.opening, "opening") and design.free:
        cure = "Give each fact a sentence, as in the prompt."
        raise Misplaced(f"this design lists nothing at {{facts}}. {cure}", "opening")
    for level, shown in design.disclosed.items() if change.opening else ():
        try:
            design.template_for(change.opening, shown)
        except ValueError as error:
            raise Misplaced(f"`opening`, at the level `{level}`: {error}", "opening") from None
