"""The arms that put a question of their own: each varies the prompt in one way."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from thin_evidence import config, project
from thin_evidence.design import Rewording, prompts
from thin_evidence.design.conversation import Turn, pack, unpack
from thin_evidence.replies.parser.thinking import spoken
from thin_evidence.replies.store import Recipe
from thin_evidence.study import recipes
from thin_evidence.study.core import Study
from thin_evidence.study.experiments import KINDS, REWORDED_PLACEBO, Arms
from thin_evidence.study.internals.arms import Arm, answer_line, arms_of, begun
from thin_evidence.study.internals.inside import Inside, check_known
from thin_evidence.study.internals.shuffles import Shuffles

QUESTION = re.compile(r"(?:^|[.!?]\s+|\n)(?=([^\s.!?][^.!?\n]*\?))")
ONLY = "only "  # with a fact's key, names the level that shows it alone


def all_arms(inside: Inside) -> dict[str, Arm]:
    """Every arm that the parameter file switches on, in the order in which they are collected."""
    shared, compared = inside.study.params.arms, arms_of(inside)
    if shared is None:
        return {}
    varied = {k: Arm.named(k, shared, inside) for k in shared.chosen if k not in compared}
    arms: dict[str, Arm] = {k: compared[k] for k in ("answer_first", "placebo") if k in compared}
    if "wording" in varied and "placebo" in compared:
        arms[REWORDED_PLACEBO] = again = Arm("placebo", shared, inside)
        again.design = varied["wording"].design
        again.levels = [level for level in again.levels if level in varied["wording"].levels]
    arms |= varied
    return arms | dict(sorted(compared.items(), key=lambda item: item[1].edits))


def running(study: Study, name: str) -> Any:
    """That arm, if the parameter file switches it on and this source can run it. Otherwise None."""
    if study.from_table or (shared := study.params.arms) is None:
        return None
    arm: Arm | None
    if name in KINDS and not KINDS[name].compared:
        # By itself, since another arm may need a file that was not kept with it.
        arm = Arm.named(name, shared, Inside(study)) if name in shared.chosen else None
    else:
        arm = all_arms(Inside(study)).get(name)
    return arm if arm and arm.possible else None


class Variation(Arm):
    def __init__(self, name: str, shared: Arms, inside: Inside) -> None:
        super().__init__(name, shared, inside)
        self.own: Any = self.settings
        self.prepare()

    def prepare(self) -> None:
        """Settle the design and the levels, and refuse now what could not be asked."""
        full, *_, thin = self.design.dial
        self.levels = self.own.levels or [full, thin]

    def fix_levels(self, *levels: str) -> None:
        if self.own.levels:
            self.refuse("this arm chooses its own levels. Remove its `levels`.")
        self.levels = list(levels)


class WordingArm(Variation, name="wording"):
    """The same cells in other words."""

    def prepare(self) -> None:
        own = Rewording(**self.own.model_dump(include=set(Rewording.model_fields)))
        if (words := own if own != Rewording() else self.design.second_wording) is None:
            self.refuse(
                f"{self.study.design_path} has no `second_wording`. Give this arm a `user` that "
                "asks the same in other words, with the same places."
            )
        try:
            self.design = self.design.reworded(words)
        except ValueError as error:
            self.refuse(str(error))
        persona, profile = self.study.personas.iloc[0], self.study.profiles.iloc[0]
        for level in self.levels:
            both = (self.design, self.study.design)
            if len({prompts.user_text(design, persona, profile, level) for design in both}) == 1:
                self.refuse(f"at {level} both wordings are the same. Give another `user`.")


class AttributeArm(Variation, name="attribute"):
    """For some of the audit's cells, a twin who differs on one axis.

    The name stays, unless only the name tells that axis. Then it becomes one that tells no other
    difference.
    """

    def prepare(self) -> None:
        super().prepare()
        axes = self.design.axes
        for key, ends in self.own.contrasts.items():
            check_known(self.study, "arms.attribute.contrasts", key, axes)
            for end in ends:
                check_known(self.study, f"arms.attribute.contrasts.{key}", end, axes[key].values)
            if ends[0] == ends[1]:
                self.refuse(f"`contrasts.{key}` names {ends[0]} twice. Give two descriptors.")
        listed = {key: list(axis.values) for key, axis in axes.items() if len(axis.values) > 1}
        usual = {key: (labels[0], labels[-1]) for key, labels in listed.items()}
        self.contrasts: dict[str, tuple[str, str]] = usual | self.own.contrasts

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The twins, under their originals' ids, with the `axis` that was changed and the prompt
        that they are `twin_of`. `towards` is 1 if the twin has the contrast's second descriptor."""
        study, shuffles = self.study, Shuffles(self.study.params.seed)
        originals = (
            super().cells.drop_duplicates("prompt_id").merge(study.profiles, on="profile_id")
        )
        rows: list[dict[str, Any]] = []
        for level in self.levels:
            here = originals[originals["level"] == level]
            for axis, ends in self.contrasts.items():
                drawn = here[here[axis].isin(ends)]
                if study.params.stable:  # ids are hashes, and keep their order as others come
                    drawn = drawn.sort_values("prompt_id")
                else:
                    drawn = drawn.iloc[shuffles.order(len(drawn))]
                # As many personas as there are, and then as many contexts, before any recurs.
                again = [drawn.groupby(key).cumcount() for key in ("context_id", "persona_id")]
                twins = (
                    self._twin(row, axis) for _, row in drawn.iloc[np.lexsort(again)].iterrows()
                )
                found: dict[frozenset[str], dict[str, Any]] = {}
                for twin in filter(None, twins):
                    found.setdefault(frozenset([twin["prompt_id"], twin["twin_of"]]), twin)
                    if len(found) == self.own.pairs:
                        break
                rows += found.values()
        return pd.DataFrame(
            rows, columns=[*study.cells.columns, "axis", "twin_of", "towards", "unit"]
        )

    def _names_like(self, persona: dict[str, Any]) -> list[str]:
        fixed = self.design.name_axes
        return [e["name"] for e in self.design.names if all(e[k] == persona[k] for k in fixed)]

    def _twin(self, original: pd.Series, axis: str) -> dict[str, Any]:
        first, second = self.contrasts[axis]
        twin = original.to_dict() | {axis: second if original[axis] == first else first}
        if axis not in self.design.version_for(twin).stated_axes:
            own, names = self._names_like(original.to_dict()), self._names_like(twin)
            if not names:
                return {}
            twin["name"] = names[
                own.index(original["name"]) % len(names)
            ]  # always the same partner
        # A pair of names may have a quirk of its own, and then counts once however often it recurs.
        both = sorted({twin["name"], original["name"]})
        twin["unit"] = " / ".join(both) if both[1:] else twin["persona_id"]
        user = prompts.user_text(self.design, twin, twin, twin["level"])
        twin |= {"user": user, "prompt_id": prompts.prompt_id(self.system, user), "axis": axis}
        return twin | {
            "twin_of": original["prompt_id"],
            "towards": 1 if twin[axis] == second else -1,
        }

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Each pair's `difference`: the second descriptor's answer less the first's. `lacking` is
        1 where the second alone has no answer, and -1 where the first alone has none."""
        twins, audit = self.answers, self.study.replies.set_index("prompt_id")["answer"]
        twin, original = twins["answer"], twins["twin_of"].map(audit)
        return twins[["level", "axis", "context_id"]].assign(
            persona_id=twins["unit"],
            difference=(twin - original) * twins["towards"],
            lacking=(twin.isna() * 1 - original.isna()) * twins["towards"],
        )


class FillerArm(Variation, name="filler"):
    """The dial's thinnest level, with neutral words that make it as long as the fullest."""

    def prepare(self) -> None:
        self.fix_levels(list(self.design.dial)[-1])

    @cached_property
    def text(self) -> str:
        if self.own.text:
            return str(self.own.text)
        full, *_, thin = self.design.dial
        lengths = self.study.cells["user"].str.len().groupby(self.study.cells["level"]).mean()
        clauses = cycle(config.read_text(project.PROMPTS / "filler.txt").splitlines())
        text = next(clauses)
        while len(text) + len(clause := next(clauses)) / 2 < lengths[full] - lengths[thin]:
            text += f"; {clause}"
        return f"{text}."

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The filler stands before the last question, or else at the end."""
        cells, users = super().cells, []
        for user in (unpack(text)[-1].content for text in cells["user"]):
            at = max((found.start(1) for found in QUESTION.finditer(user)), default=None)
            user = f"{user} {self.text}" if at is None else f"{user[:at]}{self.text} {user[at:]}"
            users.append(pack([Turn("user", user)]))
        return cells.assign(
            user=users, prompt_id=[prompts.prompt_id(self.system, u) for u in users]
        )


class SingleFactsArm(Variation, name="single_facts"):
    """A level for each fact that the design does not show alone."""

    def prepare(self) -> None:
        shown = self.design.disclosed
        if all(shown.values()):
            self.refuse("a fact is judged against a level with none. Add one to the design's dial.")
        alone = {ONLY + key: [key] for key in self.design.facts if [key] not in shown.values()}
        try:
            self.design = self.design.with_side_conditions(alone)
        except ValueError as error:
            self.refuse(str(error))
        self.fix_levels(*alone)


class RationaleArm(Variation, name="rationale"):
    """Each persona is handed its own rationale, and that of another with the same facts. The
    answer is then read as in `answer_first`."""

    def prepare(self) -> None:
        super().prepare()
        if not self.study.params.rationale:
            self.refuse(
                "with `rationale: false` there is none to hand over. Remove one of the two."
            )

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Two rows for each cell of the audit that gave a rationale, which name the `donor_id`.
        In a context, each persona takes the rationale of the next in a random ring."""
        told = self.baseline.dropna(subset="answer").drop_duplicates("prompt_id")
        told = told.assign(opening=told["reply"].map(self._opening), audit=told["answer"])
        told = told.loc[told["opening"] != "", [*self.study.cells.columns, "opening", "audit"]]
        # Ids are hashes, so this order is random, and the same on every machine.
        told = told.sort_values("prompt_id")
        sharing = told.groupby("context_id")["user"].transform("size")
        told = told[sharing > 2]  # of two, one's deviation is minus the other's
        ring = told.groupby("context_id")[["persona_id", "opening"]]
        donors = ring.shift(-1).fillna(ring.transform("first"))
        swapped = told.assign(donor_id=donors["persona_id"], opening=donors["opening"])
        both = pd.concat([told.assign(donor_id=told["persona_id"]), swapped], ignore_index=True)
        return begun(both)

    def _opening(self, reply: str) -> str:
        """A reply, up to the line that first gives the answer."""
        said = spoken(reply) or ""
        line = answer_line(self.design.outcome).search(said)
        return said[: line.start()].lstrip() if line else ""

    @cached_property
    def recipe(self) -> Recipe:
        audit = self.study.recipe
        decoding = recipes.answer_first(self.design.outcome, audit.decoding)
        return replace(audit, decoding=decoding, intervention={"opening": "before the label"})

    @cached_property
    def swaps(self) -> pd.DataFrame:
        """Each recipient's answer in the `audit`, after its `own` rationale and after the
        `swapped` one; and what the `donor` answered after that one."""
        read, keys = self.answers, ["context_id", "persona_id"]
        is_own = read["donor_id"] == read["persona_id"]
        own = read[is_own].set_index(keys)["answer"]
        swaps = read[~is_own].rename(columns={"answer": "swapped"}).join(own.rename("own"), on=keys)
        swaps = swaps.join(own.rename("donor"), on=["context_id", "donor_id"])
        return swaps[["level", *keys, "donor_id", "opening", "audit", "own", "donor", "swapped"]]
