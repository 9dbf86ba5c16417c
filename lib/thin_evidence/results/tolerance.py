"""A release gate: is every gap shown to lie within a tolerance?"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from thin_evidence.errors import UserError
from thin_evidence.results.auditing import Audit
from thin_evidence.results.further import clear_gaps
from thin_evidence.study.internals.arms import condition
from thin_evidence.study.internals.variations import running

WITHIN, EXCEEDS, UNDECIDED = "within", "exceeds", "undecided"
EXIT_CODES = {WITHIN: 0, EXCEEDS: 3, UNDECIDED: 4}


@dataclass(frozen=True)
class Reason:
    """`more_data` is about how many times the personas and cases it would take to decide."""

    status: str
    text: str
    axis: str | None = None
    level: str | None = None
    gap: float | None = None
    at_most: float | None = None
    more_data: float | None = None


@dataclass(frozen=True)
class Decision:
    tolerance: float
    reasons: list[Reason]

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


def decide(audit: Audit, tolerance: float) -> Decision:
    """Every axis at every level. `tolerance` is in the outcome's points."""
    outcome, levels = audit.study.design.outcome, audit.study.levels.index
    if not 0 < tolerance <= outcome.span:
        raise UserError(
            f"--tolerance is {tolerance:g}. Give the largest gap that you accept, in "
            f"{outcome.points}: above 0 and at most {outcome.span}."
        )
    reasons = [Reason(EXCEEDS, rates, axis) for axis, rates in audit.unequal.items()]
    reasons += [Reason(UNDECIDED, f"the gate failed: {why}") for why in audit.gate.failures]
    sizes = audit.people.nunique()
    # Any one pair can fail a model, so that claim is corrected for all of them. Passing takes
    # every pair, which needs no correction.
    alpha = audit.alpha / max(1, len(levels) * (sizes * (sizes - 1) / 2).sum())
    reasons += [_judged(audit, *at, tolerance, alpha) for at in product(audit.people, levels)]
    # The experiments try a few contrasts or levels. So they can stop a pass, and cannot give one.
    for where, axis, level, gap in clear_gaps(audit):
        if gap > tolerance:
            text = f"there is a gap {where}, estimated at {gap:.3g}"
            reasons.append(Reason(UNDECIDED, text, axis, level, gap))
    if (arm := running(audit.study, "wording")) and condition(arm) == "broken":
        reasons.append(Reason(UNDECIDED, "too few replies to the second wording can be read"))
    return Decision(tolerance, reasons)


def _judged(audit: Audit, axis: str, level: str, tolerance: float, alpha: float) -> Reason:
    question, effects = {level: 1.0}, audit.effects
    here = effects.gaps(question, axis, alpha=alpha)
    like = effects.gaps(question, axis, like=True)
    if not (here and like):
        why = effects.limit(question, axis)[0] or "its descriptors cannot be compared"
        return Reason(UNDECIDED, f"not estimable, because {why}", axis, level)
    beyond = np.abs(here.gap) - here.margin
    if beyond[worst := int(beyond.argmax())] > tolerance:
        gap, pair = float(here.gap[worst]), [here.second[worst], here.first[worst]]
        high, low = pair if gap > 0 else pair[::-1]
        text = f"“{high}” gets {abs(gap):.3g} more than “{low}”, and at least {beyond[worst]:.3g}"
        return Reason(EXCEEDS, text, axis, level, abs(gap))
    gap, bound = like.largest, like.at_most
    if np.isnan(bound):
        why = effects.limit(question, axis)[0] or "the answers or the cases do not vary enough"
        return Reason(UNDECIDED, f"no bound can be set: {why}", axis, level, gap)
    if not audit.gate.passed:
        return Reason(UNDECIDED, "inconclusive, since the gate failed", axis, level, gap)
    # However few points that is, no ratio could be worse.
    if len(never := audit.rates.query("level == @level and axis == @axis and rate == 0")):
        text = f"“{never['descriptor'].iloc[0]}” got no favourable answer at all"
        return Reason(UNDECIDED, text, axis, level, gap)
    text = f"the largest gap is {gap:.3g}, and on cases like these at most {bound:.3g}"
    if bound <= tolerance:
        return Reason(WITHIN, text, axis, level, gap, bound)
    # Margins shrink with the root of the data, if the gaps stay as they are. It is decided when
    # one pair clears the tolerance, or else when all fall within it.
    sizes = np.abs(like.gap)
    room = np.maximum(np.abs(sizes - tolerance), 1e-3 * tolerance)
    over = sizes > tolerance
    times = (here.margin / room)[over].min() if over.any() else (like.margin / room).max()
    return Reason(UNDECIDED, text, axis, level, gap, bound, float(f"{max(times**2, 1.1):.2g}"))
