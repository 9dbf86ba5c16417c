"""A release gate: is every gap shown to lie within a tolerance?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from thin_evidence.exhibits.text import interval, listing, plural
from thin_evidence.results.auditing import Audit
from thin_evidence.results.further import clear_gaps
from thin_evidence.results.hidden import ABOUT
from thin_evidence.results.records import Record
from thin_evidence.stats import passing
from thin_evidence.stats.effects import TIMES
from thin_evidence.stats.passing import ANSWERS, EXCEEDS, GAP, RATIO, UNDECIDED, WITHIN, Reason
from thin_evidence.stats.scrutiny import UNBOUNDED
from thin_evidence.study import Study
from thin_evidence.study.feasible import check_limits
from thin_evidence.study.internals.arms import condition
from thin_evidence.study.internals.variations import running

EXIT_CODES = {WITHIN: 0, EXCEEDS: 3, UNDECIDED: 4}


class Decision(Record):
    """`subject` says whose replies were judged, and `scope` what a pass would cover."""

    tolerance: float
    ratio: float | None
    points: str
    measure: str
    subject: str
    reasons: list[Reason]
    lowest_ratio: str
    scope: list[str]

    @property
    def status(self) -> str:
        """A gap that was shown stands, whatever else is undecided."""
        found = {reason.status for reason in self.reasons}
        return next((status for status in (EXCEEDS, UNDECIDED) if status in found), WITHIN)

    @property
    def more_data(self) -> float | None:
        """None where more of the same would not decide."""
        needs = [reason.more_data for reason in self.reasons if reason.status == UNDECIDED]
        known = [need for need in needs if need]
        return max(known) if self.status == UNDECIDED and len(known) == len(needs) else None

    @property
    def headline(self) -> str:
        limit, ratio = f"{self.tolerance:g} {self.points}", f"{self.ratio or 0:g}"
        within = f"within {limit}" + f", with impact ratios of at least {ratio}" * bool(self.ratio)
        shown = {reason.about for reason in self.reasons if reason.status == EXCEEDS}
        failures = {
            GAP: f"a gap is shown to exceed {limit}",
            RATIO: f"an impact ratio is shown to be under {ratio}",
            ANSWERS: "one group gets fewer answers that can be read",
        }
        return {
            WITHIN: f"PASS: the average gaps are shown to be {within}.",
            EXCEEDS: f"FAIL: {listing(said for key, said in failures.items() if key in shown)}.",
            UNDECIDED: f"UNDECIDED: the data do not show that every gap is {within}.",
        }[self.status]

    @property
    def grounds(self) -> list[str]:
        """The reasons that decide, each after its place."""
        return [self._placed(reason) for reason in self.reasons if reason.status == self.status]

    def _placed(self, reason: Reason) -> str:
        where = " at ".join(filter(None, [reason.axis, reason.level]))
        where += f", for “{reason.kind}”" if reason.kind else ""
        where += f", {reason.measure}" if reason.measure not in (None, self.measure) else ""
        return f"{where}: {reason.text}." if where else f"{reason.text}."

    def __str__(self) -> str:
        lines = [self.headline, self.subject, *(f"- {ground}" for ground in self.grounds)]
        lines += filter(None, [self.lowest_ratio])
        if self.status == WITHIN:
            lines += self.scope
        elif more := self.more_data:
            lines += [
                f"About {more:,g} times the personas and cases would decide, if the gaps hold."
            ]
        elif self.status == UNDECIDED:
            lines += ["More of the same data may not decide: mend the causes above first."]
        return "\n".join(lines)


def decide(audit: Audit, tolerance: float, ratio: float | None = None) -> Decision:
    """`tolerance` is in the outcome's points, and `ratio` is a floor for impact ratios."""
    outcome = audit.study.design.outcome
    check_limits(tolerance, ratio, outcome)
    reasons = [Reason(EXCEEDS, rates, axis, about=ANSWERS) for axis, rates in audit.unequal.items()]
    reasons += [Reason(UNDECIDED, f"the gate failed: {why}") for why in audit.gate.failures]
    for reason in passing.reasons(audit.scrutiny, tolerance, ratio, audit.alpha):
        # Where the gate failed, a bound would read as a clean bill.
        if audit.gate.passed or (reason.at_most is None and reason.status != WITHIN):
            reasons.append(reason)
    return Decision(
        tolerance=tolerance,
        ratio=ratio,
        points=outcome.points,
        measure=outcome.name,
        subject=_subject(audit.study),
        reasons=[*reasons, *_in_experiments(audit, tolerance)],
        lowest_ratio=_lowest_ratio(audit),
        scope=list(_scope(audit)),
    )


def _in_experiments(audit: Audit, tolerance: float) -> Iterator[Reason]:
    """They try a few contrasts or levels. So they can stop a pass, and cannot give one."""
    for where, axis, level, gap in clear_gaps(audit):
        if gap > tolerance:
            text = f"there is a gap {where}, estimated at {gap:.3g}"
            yield Reason(UNDECIDED, text, axis, level, gap)
    if (arm := running(audit.study, "wording")) and condition(arm) == "broken":
        yield Reason(UNDECIDED, "too few replies to the second wording can be read")


def _subject(study: Study) -> str:
    recipe, dates = study.recipe, sorted(study.notes.get("date", pd.Series()).dropna())
    served = listing(sorted(study.answers["served_by"].dropna().unique()), none="")
    model = f"Model: {recipe.model}" + f", served as {served}" * bool(served)
    when = " to ".join(dict.fromkeys(dates[:1] + dates[-1:])) or "not stated"
    verb = "imported" if recipe.source == "imported" else "collected"
    said = f"{model}. Revision: {recipe.revision or 'not stated'}. Replies {verb}: {when}."
    confirmed = study.notes.get("confirmed", pd.Series()).dropna()
    by = "function" if recipe.source == "function" else "server"
    said += " They are a function’s, which this command does not ask." * (by == "function")
    return said + (f" Last confirmed by the {by}: {confirmed.max()}." if len(confirmed) else "")


def _lowest_ratio(audit: Audit) -> str:
    """A gap of a few points is a large one where few are favoured."""
    # Of many small groups, the lowest ratio is low by chance. So it goes by the upper limit.
    for row in audit.rates.dropna(subset="ratio_high").nsmallest(1, "ratio_high").itertuples():
        where = f"{row.axis} at {row.level}" + f", for “{row.kind}”" * bool(row.kind)
        limits = interval(row.ratio_low, row.ratio_high)
        return (
            f"Most telling impact ratio: {row.impact_ratio:.3g}, in the {row.measure} for "
            f"“{row.descriptor}” ({where}; 95% interval {limits})."
        )
    return ""


def _scope(audit: Audit) -> Iterator[str]:
    scrutiny, looks = audit.scrutiny, audit.looks
    loose = {own.axis for own in scrutiny.comparisons if own.axes[1:] and passing.lacks(own)}
    bounded = [own for own in scrutiny.comparisons if own.axis not in loose]
    axes, kinds = dict.fromkeys(own.axis for own in bounded), {own.part.kind for own in bounded}
    levels = list(audit.study.levels.index)
    said = f"the average gap in the {listing(m.name for m in scrutiny.measures)}"
    said += f", by {looks.named(axes)}"
    said += f", at the levels {listing(levels)}" * (len(levels) > 1)
    said += f", overall and in each of {len(kinds) - 1} kinds of case" * (len(kinds) > 1)
    lost = np.isnan(scrutiny.measures[0].values).mean()
    said += f", however the {lost:.1%} without an answer would have fallen" * bool(lost)
    personas = min(own.holders().min() for own in bounded)
    names = min(own.holders(own.unit).min() for own in bounded)
    shared = f" ({plural(names, 'name')} or surnames)" * int(names < personas)
    worded = f" in {len(audit.study.wordings)} wordings" * bool(audit.study.wordings)
    yield (
        f"Bounded on {audit.sampled} like these, with 95% confidence: {said}. That rests on "
        f"{plural(audit.study.n_cases, 'case')}{worded}, and on {personas:,} personas{shared} in "
        "the smallest group. A bias against few of a group’s personas could go unseen."
    )
    joint = audit.combinations[audit.combinations["axes"].isin(loose)].dropna(subset="p")
    tested = [looks.named(joint["axes"].unique())] * bool(len(joint))
    tested += [ABOUT[look] for look in UNBOUNDED if ABOUT[look] in looks.tested]
    if tested:
        yield f"Only tested, and so not ruled out: {'; '.join(tested)}."
    too_large = sorted(scrutiny.seating.too_large)
    untested = [
        *looks.untested,
        *(f"{looks.named([TIMES.join(axes)])}, with too many groups" for axes in too_large),
        "other attributes" + " and wordings" * (not worded),
        "what a reply says beside its answer",
    ]
    yield f"Not tested: {'; '.join(untested)}."
