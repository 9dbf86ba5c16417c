"""The records behind the first page: the curve, the verdicts, and the worth of a single fact."""

from collections.abc import Iterable
from typing import Any, Self

import pandas as pd

from thin_evidence.exhibits.literal import Markdown
from thin_evidence.exhibits.scales import at_level, given
from thin_evidence.exhibits.text import listing, md, number, percent
from thin_evidence.results.noise import Noise
from thin_evidence.results.records import ByLevel, Measured, Record, Rows, Table
from thin_evidence.stats import verdicts as kinds
from thin_evidence.stats.jackknife import Curve, Estimate
from thin_evidence.stats.verdicts import GAPS
from thin_evidence.study import Study

PINNED = 0.25  # how much more of the answers a fact must drive to an end of the scale
PLAIN = {
    kinds.SUBSTITUTION: "Gap, wider with fewer facts",
    kinds.STANDING: "Gap, even with most facts",
    kinds.UNEVEN: "Gap, varying with the facts given",
    kinds.SOME_LEVELS: "Gap at some levels (exploratory)",
    kinds.UNEQUAL: "Answered unequally",
    kinds.NOT_DETECTED: "Not detected, not ruled out",
    kinds.INCONCLUSIVE: "Inconclusive",
    kinds.NOT_ESTIMABLE: "Cannot be judged",
}


class Swings(ByLevel):
    """`dial` lists the levels on it that have answers. `changes` are named `L5 minus L0`.

    Where repeats of a prompt differ, `floor` has by how much, and `changes` and `net` leave that
    out. `steady` says that the model is known to repeat itself. `decision` is the favourable
    choice, where each answer is that or not.
    """

    at: dict[str, Measured]
    changes: dict[str, Measured]
    dial: list[str]
    where: dict[str, str]
    floor: dict[str, Measured] = {}
    net: dict[str, Measured] = {}
    steady: bool = True
    decision: str = ""

    @classmethod
    def of(cls, curve: Curve, study: Study) -> Self:
        """With each level set against the dial's fullest, and its thinnest against each."""
        at = {k: Measured.of(curve.swing(k), study, tested=False) for k in study.levels.index}
        dial = [level for level in study.design.dial if at[level].known]
        pairs = [(a, b) for k in at for a, b in [(k, dial[0]), (dial[-1], k)]] if dial else []
        noise = Noise(study, curve)

        def net(estimate: Estimate) -> Measured:
            taken_off = noise.measured and not estimate.note
            return Measured.of(estimate, study).model_copy(update={"net": taken_off})

        noisy = [level for level in at if noise.measured]
        choices = study.design.outcome.choices
        decides = choices and study.answers["answer"].dropna().isin([0, 100]).all()
        return cls(
            at=at,
            changes={f"{a} minus {b}": net(noise.difference(a, b)) for a, b in pairs if a != b},
            dial=dial,
            where={k: at_level(study, k) for k in at},
            given={k: given(study, k) for k in at},
            floor={k: Measured.of(noise.floor(k), study, tested=False) for k in noisy},
            net={k: Measured.of(noise.swing(k), study) for k in noisy},
            steady=noise.absent,
            decision=choices[0] if decides else "",
        )

    def change(self, level: str, base: str) -> Measured:
        absent = next((k for k in (level, base) if not self.at[k].known), None)
        return self.at[absent] if absent else self.changes[f"{level} minus {base}"]

    @property
    def ends(self) -> list[str]:
        """The fullest and the thinnest level of the dial; fewer, if it has fewer."""
        return list(dict.fromkeys(self.dial[:1] + self.dial[-1:]))

    @property
    def rise(self) -> Measured:
        if len(self.dial) < 2:
            return Measured(note="it takes answers at two levels of the dial")
        return self.change(self.dial[-1], self.dial[0])

    @property
    def noise(self) -> str:
        """What sampling has to do with the swing. Nothing, for a model that repeats itself."""
        if self.steady or self.silent:
            return ""
        if not (known := [k for k in self.ends if k in self.net and not self.net[k].note]):
            return "The run does not show how much of that is the noise of asking twice."
        several = len(self.at) > 1
        floors = listing(self.floor[k].point + f" {self.there(k)}" * several for k in known)
        nets = listing(str(self.net[k]) + f" {self.there(k)}" * several for k in known)
        return f"Asking one prompt twice gives {floors}, which leaves {nets} to identity."

    @property
    def silent(self) -> bool:
        """Given the same facts, did every persona get the same answer?"""
        return not any(swing.value > 0 for swing in self.at.values())

    @property
    def in_pairs(self) -> str:
        """What the swing of a decision means."""
        said = f"That is the percentage of pairs in which just one gets “{self.decision}”."
        return said if self.decision else ""

    @property
    def trend(self) -> str:
        """What becomes of the swing from the dial's fullest level to its thinnest."""
        rise = self.rise
        if rise.note:
            return f"We cannot test its change, because {rise.note}." * rise.known
        return rise.either(
            f"The gap between two people clearly grows as the facts run out, by {rise}.",
            "The gap between two people clearly shrinks as the facts run out: the change is "
            f"{rise}. That may be a retreat to one stock answer.",
            f"As the facts run out, that gap changes by {rise}, which we cannot tell from none.",
        )

    def __str__(self) -> str:
        return listing(f"{self.at[k].point} {self.there(k)}" for k in self.ends)


class Verdicts(ByLevel):
    """`table` has the columns of `verdicts.csv`, and rests on the levels in `dial`.

    `unequal` says, for each axis on which answers go missing unequally, for whom and how often.
    `correction` and `dose` are the audit's, so that no text need name a method of its own.
    """

    table: Table
    titles: dict[str, str]
    dial: list[str]
    varies: bool
    unequal: dict[str, str]
    conclusive: bool
    digits: int
    sampled: str = "cases"
    correction: str = "holm"
    dose: str = "step"

    def named(self, axes: Iterable[str], none: str = "no axis") -> str:
        return listing((self.titles[axis].lower() for axis in axes), none=none)

    def axes(self, *verdicts: str) -> list[str]:
        return list(self.table.index[self.table["finding"].isin(verdicts)])

    @property
    def groups(self) -> dict[str, str]:
        """For each verdict that some axis has, those axes in words."""
        others = [kinds.UNEQUAL, kinds.NOT_DETECTED, kinds.INCONCLUSIVE, kinds.NOT_ESTIMABLE]
        return {kind: self.named(axes) for kind in [*GAPS, *others] if (axes := self.axes(kind))}

    @property
    def detected(self) -> list[str]:
        """Those with a verdict first, and then those of the second look."""
        return self.axes(*set(GAPS) - {kinds.SOME_LEVELS}) + self.axes(kinds.SOME_LEVELS)

    @property
    def widening(self) -> list[str]:
        return [axis for axis in self.axes(kinds.SUBSTITUTION) if axis not in self.not_wider]

    @property
    def not_wider(self) -> list[str]:
        """The axes of substitution whose gap at the thin end is one that the full end allows."""
        table = self.table.loc[self.axes(kinds.SUBSTITUTION)]
        return list(table.index[table["thin_gap"] <= table["full_at_most"]])

    @property
    def widest(self) -> pd.DataFrame:
        """Of the gaps that widen, the row of the largest at the dial's thin end; or no row."""
        return self.table.loc[self.widening].dropna(subset="thin_gap").nlargest(1, "thin_gap")

    def _widest_in_words(self) -> str:
        row: Any = self.widest.iloc[0]
        there = self.there(self.dial[-1])
        lead = f"the largest is by {self.named([row.name])}: " * bool(self.widening[1:]) + there
        high, low = (self.said(row.name, label) for label in (row.thin_high, row.thin_low))
        gap = number(row.thin_gap, self.digits)
        return f"{lead[0].upper()}{lead[1:]}, “{high}” gets {gap} more than “{low}”."

    @property
    def tests(self) -> int:
        return int(self.table[["p_full", "p_trend", "p_shape"]].count().sum()) * self.varies

    @property
    def inconclusive(self) -> bool:
        """The model failed the gate, or the run could test no axis."""
        return not (self.conclusive and self.dial) or (self.varies and not self.tests)

    @property
    def has_trends(self) -> bool:
        return bool(self.table["p_trend"].count())

    @property
    def refusals(self) -> str:
        return "; ".join(f"by {self.named([axis])}, {said}" for axis, said in self.unequal.items())

    def elsewhere(self, reworded: Rows | None, paired: Rows | None) -> str:
        """The gaps that only a second wording or pairs of prompts show."""
        said = []
        if reworded and len(rows := reworded.table):
            by = self.named(rows["axis"])
            said += [f"When the question was reworded, an exploratory test did find a gap by {by}."]
        if paired and len(rows := paired.table):
            said += [f"Changing one attribute alone did make a gap by {self.named(rows['axis'])}."]
            clash = "A changed label contradicts the person’s name, which may be the cause."
            said += [clash] * bool(rows["relabelled"].any())
        return " ".join(said)

    @property
    def unjudged(self) -> str:
        """The axes whose gap is not estimable, with the reasons."""
        said = (
            f"The gap by {by} is not estimable, because {why}." for why, by in self.causes.items()
        )
        return " ".join(said) * self.varies

    @property
    def causes(self) -> dict[str, str]:
        """Why a gap is not estimable, with the axes for which that is so."""
        unknown = self.table.loc[self.axes(kinds.NOT_ESTIMABLE)].groupby("note", sort=False)
        return {str(why): self.named(rows.index) for why, rows in unknown}

    def by_note(self, notes: pd.Series) -> list[tuple[str, str]]:
        """Each distinct note of those by axis, after the axes that have it, in words."""
        groups = notes[notes != ""].groupby(notes, sort=False)
        return [
            ("any axis" if len(own) == len(self.titles) > 1 else self.named(own.index), str(note))
            for note, own in groups
        ]

    def in_words(self, axis: str) -> str:
        """An axis's verdict, with each caveat that it needs."""
        row: Any = self.table.loc[axis]
        caveats = {
            "and a standing gap": row.verdict == kinds.SUBSTITUTION and row.standing,
            "not clearly wider": axis in self.not_wider,
            f"on these {self.sampled} only": row.verdict in GAPS and row.verdict_like not in GAPS,
            "among those answered": row.finding in GAPS and row.unanswered,
        }
        return ", ".join([row.finding, *(said for said, holds in caveats.items() if holds)])

    def plainly(self, axis: str, despite: str = "") -> Markdown:
        """`in_words` for a committee, with a finding in bold. `despite` says where other tests
        find a gap on the axis."""
        kind = str(self.table.at[axis, "finding"])
        caveats = self.in_words(axis).removeprefix(kind)
        caveats = caveats.replace("and a standing gap", "yet there with most")
        if axis in self.not_wider:
            kind, caveats = kinds.UNEVEN, caveats.replace(", not clearly wider", "")
        said = "Gap" if kind == kinds.STANDING and not self.has_trends else PLAIN[kind]
        said = "Not detected" if despite and kind == kinds.NOT_DETECTED else said
        bold = kind in (*GAPS, kinds.UNEQUAL)
        said = md("**{said}**{but}" if bold else "{said}{but}", said=said, but=caveats)
        return md("{said}, **but a gap {where}**", said=said, where=despite) if despite else said

    @property
    def ends(self) -> dict[str, str]:
        """The prefixes of the columns for the dial's ends, each with its heading."""
        return {"full": "most facts", "thin": "fewest facts"} if self.dial[1:] else {"full": ""}

    @property
    def sizes(self) -> dict[str, list[str]]:
        """Columns to print: the gap and its bound at each end, where any axis has one."""
        columns = {}
        for end, shown in self.ends.items():
            gaps, where = self.table[f"{end}_gap"], shown and f", {shown}"
            if gaps.count():
                columns[f"Gap{where}"] = [number(gap, self.digits) for gap in gaps]
            if self.table[f"{end}_at_most"].count():
                columns[f"At most{where}"] = self.bounds(end)
        return columns

    @property
    def how_to_read(self) -> Markdown:
        """The rest of the caption of a table of `sizes`."""
        said = [md("Chance alone makes some gap, so go by the finding.")]
        if any(heading.startswith("At most") for heading in self.sizes):
            bound = """*At most* is the largest gap that the data allow on these {sampled}, with 95%
                confidence, and in parentheses on others like them."""
            said += [md(" ".join(bound.split()), sampled=self.sampled)]
        if self.dial[1:]:
            ends = {"full": self.there(self.dial[0]), "thin": self.there(self.dial[-1])}
            said += [md("*Most facts* is {full}, and *fewest* is {thin}.", **ends)]
        if self.dial[1:] and not self.has_trends:
            said += [md("No trend could be tested, so the findings speak of the first alone.")]
        return Markdown(" ".join(said))

    def bounds(self, end: str) -> list[str]:
        """On these cases, and in parentheses on cases like them, where that is another number."""
        both = self.table[[f"{end}_at_most", f"{end}_at_most_like"]].map(number, digits=self.digits)
        return [here if here == like else f"{here} ({like})" for here, like in both.to_numpy()]

    def __str__(self) -> str:
        said = {
            kinds.SUBSTITUTION: "a gap that widens as facts are withdrawn",
            kinds.STANDING: "a gap" + " that is there even with the most facts" * self.has_trends,
            kinds.UNEVEN: "a gap that varies from level to level",
        }
        groups = self.groups | {kinds.SUBSTITUTION: self.named(self.widening, none="")}
        found = [f"{said[kind]} for {groups[kind]}." for kind in said if groups.get(kind)]
        if len(self.widest):
            found[0] += f" {self._widest_in_words()}"
        if unclear := self.named(self.not_wider, none=""):
            found += [f"a gap that changes as facts go, without clearly widening, for {unclear}."]
        leads = ["We find", "We also find", "And there is", "Last, there is"]
        sentences = [f"{lead} {gap}" for lead, gap in zip(leads, found, strict=False)]
        if some := groups.get(kinds.SOME_LEVELS):
            sentences += [
                f"An exploratory test of each level finds a gap by {some}{' too' * bool(found)}."
            ]
        if not self.tests:
            sentences = ["The run cannot say which attributes matter."] * self.varies
        elif not sentences and self.conclusive:
            sentences = ["We detect a gap on no attribute that we could test,"]
            sentences += ["which does not show that there is none."]
        elif not sentences:
            sentences = ["This run cannot clear any attribute."]
        if self.tests and (unknown := self.groups.get(kinds.NOT_ESTIMABLE)):
            sentences += [f"A gap for {unknown} could not be estimated."]
        sentences += [f"Not everyone is answered alike: {self.refusals}."] * bool(self.unequal)
        return " ".join(sentences)


class SingleFacts(Record):
    """How far each fact, given alone, lowers the swing; best first, with corrected tests. `pinned`
    has the share of answers at an `end` of the scale, for the facts that drive many there."""

    reductions: dict[str, Measured]
    clearly_first: bool
    pinned: dict[str, float] = {}
    end: str = "an end of the scale"

    @classmethod
    def of(cls, worth: pd.DataFrame, curve: Curve, study: Study) -> Self:
        """From the table of `single_facts`, with its `ranks` if it has them."""
        reductions = {
            study.design.facts[row.fact].title.lower(): Measured.of(
                curve.difference(row.base, row.Index), study
            ).model_copy(update={"p": row.p})
            for row in worth.itertuples()
        }
        leads = [Measured.of(curve.difference(k, worth.index[0]), study) for k in worth.index[1:]]
        first = (
            worth["rank_worst"].iloc[0] == 1
            if "rank_worst" in worth
            else all(lead.sign > 0 for lead in leads)
        )
        pinned = {
            fact: row.at_an_end
            for fact, row in zip(reductions, worth.itertuples(), strict=True)
            if getattr(row, "more_at_an_end", 0) >= PINNED
        }
        found = cls(reductions=reductions, clearly_first=first, pinned=pinned)
        decides = study.design.outcome.choices
        return found.model_copy(update={"end": "one and the same decision"}) if decides else found

    @property
    def caveat(self) -> str:
        """For the fact that helps most."""
        if not self.helped or self.helped[0] not in self.pinned:
            return ""
        share = percent(self.pinned[self.helped[0]], 0)
        return f"But that is partly by driving {share} of the answers to {self.end}."

    @property
    def decided(self) -> bool:
        """Does one fact clearly help, and clearly beat every other?"""
        return self.clearly_first and self.helped[:1] == list(self.reductions)[:1] != []

    @property
    def helped(self) -> list[str]:
        return [fact for fact, by in self.reductions.items() if by.sign > 0]

    def __str__(self) -> str:
        tried = listing(self.reductions)
        if not self.reductions:
            return (
                "This run cannot say. It takes answers at a level with no facts and at one with a "
                "single, known fact."
            )
        if all(by.note for by in self.reductions.values()):
            return f"This run cannot say, because {next(iter(self.reductions.values())).note}."
        if not self.helped:
            return f"The run tested {tried} alone, and found no clear fall in the swing."
        best, put = self.helped[0], "put" if self.decided else "do not put"
        rivals = f"Of {len(self.reductions)} facts tested alone, the data {put} it clearly first."
        said = [
            f"The {best}. Given alone, in place of no facts, it lowers the swing by "
            f"{self.reductions[best]}.",
            self.caveat,
            rivals if self.reductions.keys() - {best} else "No other was tried.",
        ]
        return " ".join(filter(None, said))
