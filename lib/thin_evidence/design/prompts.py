"""Turn personas and profiles into the text that a model reads."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd

from thin_evidence.design import Design, template
from thin_evidence.design.conversation import Turn, pack
from thin_evidence.design.places import IN_WORDING, WORDING, key_of

AT_ONCE = 20_000  # cells


def system_text(text: str, design: Design, *, example: bool, identity_glossary: bool) -> str:
    """Fill a system prompt's two switches. A file without the markers is used as it stands."""
    switches = {
        "example": design.example if example else "",
        "identity_glossary": design.identity_glossary if identity_glossary else "",
    }
    for marker, content in switches.items():
        marker = "{{" + marker + "}}"
        text = text.replace(marker, content) if content else re.sub(f" ?{marker}", "", text)
    return text.strip()


def persona_text(design: Design, persona: Mapping[str, str]) -> str:
    """What a prompt says of who asks."""
    wordings = {key: axis.say(persona[key]) for key, axis in design.axes.items()}
    if not design.persona:
        return ", ".join([persona["name"], *(wordings[key] for key in design.stated_axes)])
    parts = design.persona.split(design.shuffle) if design.shuffle else [design.persona]
    if design.shuffle:
        # By the id and not the descriptors, so that a twin who differs in one has the same order.
        lot = f"{persona['persona_id']} {design.persona} "
        parts.sort(key=lambda part: hashlib.sha256((lot + part).encode()).digest())
    return design.shuffle.join(parts).format(name=persona["name"], **wordings)


def _identity(design: Design, persona: Mapping[str, str], sentence: str | None) -> dict[str, str]:
    """For the places that tell who asks. A `sentence` replaces the persona's own."""
    said = {key: axis.say(persona[key]) for key, axis in design.axes.items()}
    said |= {"name": persona["name"], "persona": persona_text(design, persona)}
    if sentence:
        said["persona" if design.persona else "name"] = sentence
    return {key_of(key): text for key, text in said.items()} if design.free else said


class Context(NamedTuple):
    """All of a prompt but who asks: what stands for {facts}, and the turns with their own facts."""

    facts: str
    turns: tuple[Turn, ...]

    def filled(self, who: Mapping[str, str]) -> list[Turn]:
        # Each turn is filled by itself, so no value can reach beyond its own.
        return [Turn(role, text.format(facts=self.facts, **who)) for role, text in self.turns]


def context(
    design: Design, profile: Mapping[str, str], facts: list[str], turns: Sequence[Turn] = ()
) -> Context:
    said = {key: design.facts[key].say(profile[key]) for key in facts}
    turns = tuple(
        Turn(role, design.template_for(text, facts)) for role, text in turns or design.turns
    )
    if design.free:
        said = {key_of(key): text for key, text in said.items()}
        return Context("", tuple(Turn(role, template.fill(text, said)) for role, text in turns))
    text = "; ".join(said.values()) or design.no_facts
    return Context(text[:1].upper() + text[1:], turns)


def user_text(
    design: Design, persona: Mapping[str, str], profile: Mapping[str, str], level: str
) -> str:
    """The user turn; or of a conversation, its transcript."""
    design = design.version_for(profile)
    said = context(design, profile, design.disclosed[level])
    return pack(said.filled(_identity(design, persona, None)))


def opening_text(design: Design, opening: str, cell: Mapping[str, str]) -> str:
    """An arm's first words of the reply, for a cell that has its persona, profile and `level`."""
    design = design.version_for(cell)
    said = context(design, cell, design.disclosed[cell["level"]], [Turn("assistant", opening)])
    return said.filled(_identity(design, cell, None))[0].content


def prompt_id(system: str, user: str) -> str:
    """Equal for identical prompts. The letter keeps spreadsheets from reading it as a number."""
    return "q" + hashlib.sha256(f"{system}\0{user}".encode()).hexdigest()[:16]


def cross(
    design: Design,
    personas: pd.DataFrame,
    profiles: pd.DataFrame,
    system: str,
    sentences: Sequence[str] | None = None,
    pairs: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """One row for each persona, profile and level, or for those `pairs` of the first two that a
    layout asks. `sentences` replace the personas' own."""
    disclosed, versions = design.disclosed, design.versions
    rows = [
        (profile, level, facts)
        for profile in profiles.to_dict("records")
        for level, facts in disclosed.items()
    ]
    said = [context(design.version_for(profile), profile, facts) for profile, _, facts in rows]
    contexts = pd.DataFrame(
        {
            "profile_id": [profile["profile_id"] for profile, _, _ in rows],
            "level": [level for _, level, _ in rows],
            WORDING: [profile.get(WORDING, "") for profile, _, _ in rows],
            "facts": pd.Series(said, dtype=object),
        }
    )
    alike = contexts["facts"]
    if design.wordings:  # the same facts have one number in all of them
        alike = pd.Series([tuple(profile[key] for key in facts) for profile, _, facts in rows])
    number = alike.groupby(contexts["level"]).transform(lambda own: own.factorize()[0] + 1)
    contexts["context_id"] = contexts["level"] + "-" + number.astype(str).str.zfill(3)
    if design.wordings:
        contexts["context_id"] += IN_WORDING + contexts[WORDING]

    people = personas.to_dict("records")

    @cache
    def who(wording: str, at: int) -> dict[str, str]:
        return _identity(versions[wording], people[at], sentences[at] if sentences else None)

    described = personas.assign(persona=range(len(people)))
    if pairs is None:
        cells = described.merge(contexts, how="cross")
    else:
        cells = described.merge(pairs, on="persona_id").merge(contexts, on="profile_id")

    def worded(some: pd.DataFrame) -> pd.DataFrame:
        parts = zip(*(some[key].tolist() for key in (WORDING, "persona", "facts")), strict=True)
        users = [pack(facts.filled(who(wording, at))) for wording, at, facts in parts]
        ids = [prompt_id(system, user) for user in users]
        return some.assign(user=pd.array(users, "str"), prompt_id=pd.array(ids, "str"))

    # A few at a time, so that the text is held once, in Arrow, and never all as Python's strings.
    cells = pd.concat(worded(cells[at : at + AT_ONCE]) for at in range(0, len(cells) or 1, AT_ONCE))
    keys = ["prompt_id", "persona_id", "profile_id", "context_id", "level", "user", "name"]
    return cells[[*keys, *design.axes]]
