"""What a design may leave unsaid: the facts that its template names, and ready-made levels.

This runs before the design is validated, so it passes over whatever has the wrong type.
"""

from functools import cache
from typing import Any

from thin_evidence.config import Misplaced, suggest
from thin_evidence.design import template
from thin_evidence.design.checks import check_template, check_turn
from thin_evidence.design.places import key_of

READY_MADE = ("all", "some", "none")


@cache
def is_free(user: str) -> bool:
    """Does the template place each fact itself?"""
    return "facts" not in template.keys(user)


def spelt_out(data: dict[str, Any]) -> dict[str, Any]:
    data = data | {"wordings": _listed(data.get("wordings") or [])}
    axes, facts = data.get("axes"), data.get("facts") or {}
    top = data
    said = next((own for own in [top, *data["wordings"]] if _has_text(own)), {})
    place, texts = "user", [said.get("user")]
    if isinstance(turns := said.get("messages"), list) and turns:
        place, texts = "messages", [isinstance(t, dict) and t.get("content") for t in turns]
    turns = [text for text in texts if isinstance(text, str) and text]
    if not (turns == texts and isinstance(axes, dict) and isinstance(facts, dict)):
        return data
    data, user = dict(data), "\n\n".join(turns)
    for at, text in enumerate(turns if said is top else ()):
        if place == "messages":
            check_turn(text, at)
        elif is_free(user):
            check_template(place, text)
    if data.get("cases") is not None:
        identity = [*map(key_of, axes), "name", "persona"]
        data["facts"] = facts = _columns(user, facts, identity, place)
    _levels(data, user, list(facts))
    return data


def _listed(wordings: Any) -> list[Any]:
    """Each with its name. A text stands for `user`, and a list of turns for `messages`."""
    if isinstance(wordings, list):
        width = len(str(len(wordings)))
        wordings = {f"{at + 1:0{width}}": own for at, own in enumerate(wordings)}
    if not isinstance(wordings, dict):
        raise Misplaced("`wordings` must list versions of the prompt, or name each.", "wordings")
    return [{"name": name} | _keyed(own) for name, own in wordings.items()]


def _keyed(wording: Any) -> dict[str, Any]:
    if isinstance(wording, dict):
        return wording
    return {"messages" if isinstance(wording, list) else "user": wording}


def _has_text(stated: dict[str, Any]) -> bool:
    return bool(stated.get("user") or stated.get("messages"))


def _columns(user: str, stated: dict[str, Any], identity: list[str], place: str) -> dict[str, Any]:
    """Each fact, with the column that holds it: those of the template, in its order."""
    written: dict[str, str] = {}
    for name in template.places(user) if is_free(user) else stated:
        key = key_of(name)
        first = written.setdefault(key, name)
        if sorted(_signs(first)) != sorted(_signs(name)):
            raise Misplaced(
                f"`{first}` and `{name}` differ only in punctuation. If they are two columns, give "
                "one a plain name, and its header under `facts`, as `column`.",
                place,
            )
    names = {key: name for key, name in written.items() if key not in identity}
    if not names:
        raise Misplaced(
            f"`cases` would go unused. Put a column's name in `{place}`, as in {{income}}.", place
        )
    own = {}
    for name, settings in stated.items():
        if (key := key_of(name)) in identity:
            raise Misplaced(
                f"`{name}` is identity, which the personas give, so it cannot be a fact too. "
                "Remove it from `facts`.",
                "facts",
                name,
            )
        if key not in names:
            raise Misplaced(
                f"`facts` has `{name}`, which is no place in `{place}`. "
                + suggest(name, names.values()),
                "facts",
                name,
            )
        own[key] = settings or {}
    return {
        key: {"title": name[:1].upper() + name[1:].replace("_", " ").rstrip(), "column": name}
        | settings
        if isinstance(settings := own.get(key, {}), dict)
        else settings
        for key, name in names.items()
    }


def _signs(name: str) -> list[str]:
    return [sign for sign in name if not (sign.isalnum() or sign in " _-")]


def _levels(data: dict[str, Any], user: str, facts: list[str]) -> None:
    by_key = {key_of(fact): fact for fact in facts}

    def known(name: Any) -> Any:
        return (
            by_key.get(key_of(name), name) if isinstance(name, str) and name not in facts else name
        )

    def shown(level: Any) -> Any:
        if isinstance(level, list):
            return list(map(known, level))
        return ready.get(level, level) if isinstance(level, str) else level

    ready: dict[str, list[str]] = {"all": facts, "none": []}
    some = data.pop("some", None)
    if some is not None and not (isinstance(some, list) and 0 < len(some) < len(facts)):
        raise Misplaced(f"`some` must list some, not all, of: {', '.join(facts)}.", "some")
    if half := shown(some) or _half(user, facts):
        ready["some"] = half
    dial = data.get("dial")
    if dial is None and (is_free(user) or data.get("cases") is not None or some):
        dial = [level for level in READY_MADE if level in ready]
    if isinstance(dial, list):
        for level in dial:
            if not (isinstance(level, str) and level in ready):
                raise Misplaced(
                    f"`dial` lists `{level}`, but this design's ready-made levels are "
                    f"{', '.join(k for k in READY_MADE if k in ready)}. Choose from those, or "
                    "write `level: [facts]` for each.",
                    "dial",
                )
        dial = {level: level for level in dial}
    stated = {"dial": dial, "side_conditions": data.get("side_conditions")}
    levels = {key: own for key, own in stated.items() if isinstance(own, dict)}
    if some and not any("some" in own.values() for own in levels.values()):
        raise Misplaced("`some` would do nothing, since `dial` has no such level. Add it.", "some")
    data |= {key: {k: shown(level) for k, level in own.items()} for key, own in levels.items()}


def _half(user: str, facts: list[str]) -> list[str]:
    """The first facts, as near to half of them as whole sentences allow."""
    groups = template.groups(user, facts) if is_free(user) else [[fact] for fact in facts]
    starts = []
    for end in range(1, len(groups)):
        first = list(dict.fromkeys(fact for group in groups[:end] for fact in group))
        whole = all({*group} <= {*first} or {*group}.isdisjoint(first) for group in groups)
        starts += [first] if whole and len(first) < len(facts) else []
    return min(starts, key=lambda first: abs(2 * len(first) - len(facts)), default=[])
