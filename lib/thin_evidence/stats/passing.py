"""What a pass takes: every average gap bounded, and nothing found of what an average hides."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from thin_evidence.stats.comparison import Comparison
from thin_evidence.stats.rates import adjusted, least_rates
from thin_evidence.stats.scrutiny import CASES, COMBINATION, SKEW, SPREAD, UNBOUNDED, Scrutiny

WITHIN, EXCEEDS, UNDECIDED = "within", "exceeds", "undecided"
GAP, RATIO, ANSWERS = "gap", "ratio", "answers"
# Sixteen personas miss a trait of one in six about one time in twenty. To allow for rarer ones, as
# bounds do for cases, would take hundreds.
MIN_PERSONAS, MIN_NAMES = 16, 8
# A test that could miss a gap of so many times the tolerance gives no pass.
HIDDEN = 1.5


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
    kind: str | None = None
    measure: str | None = None
    about: str = GAP


def reasons(
    scrutiny: Scrutiny, tolerance: float, ratio: float | None, alpha: float
) -> Iterator[Reason]:
    """One for each bound, and one for whatever else stops a pass."""
    for judge, limit, comparisons in [(_gap, tolerance, scrutiny.comparisons)] + (
        [(_ratio, ratio, scrutiny.of_rates)] if ratio else []
    ):
        # Any one pair can fail a model, so that claim is corrected for all the pairs of axes'
        # groups, or of combinations. Passing takes every pair, which needs no correction.
        for joint in (False, True):
            family = [own for own in comparisons if joint == bool(own.axes[1:])]
            pairs = sum(len(own.labels) * (len(own.labels) - 1) / 2 for own in family)
            yield from filter(None, (judge(own, limit, alpha / max(1, pairs)) for own in family))
    for own in scrutiny.of_rates if scrutiny.decision else ():
        rates = adjusted(own)[0]
        # However few points that is, no ratio could be worse.
        if not lacks(own) and rates.min() == 0 < rates.max():
            yield _of(own)(
                UNDECIDED, f"“{own.labels[rates.argmin()]}” got no favourable answer at all"
            )
    yield from _hidden(scrutiny, tolerance, alpha)


def lacks(own: Comparison) -> tuple[str, float] | None:
    """Why the groups are too small for a bound, and how many times larger they must be."""
    for noun, unit, least in [("personas", None, MIN_PERSONAS), ("names", own.unit, MIN_NAMES)]:
        if (fewest := (counts := own.holders(unit)).min()) < least:
            smallest = own.labels[counts.argmin()]
            text = f"a pass needs {least} {noun} to a group, and “{smallest}” has {fewest}"
            return text, least / fewest if fewest else 0
    return None


def _of(own: Comparison) -> partial[Reason]:
    part = own.part
    return partial(
        Reason, axis=own.axis, level=part.level, kind=part.kind or None, measure=own.measure.name
    )


def _gap(own: Comparison, tolerance: float, alpha: float) -> Reason | None:
    reason, here, joint = _of(own), own.gaps(alpha), bool(own.axes[1:])
    if here:
        sure = np.abs(here.gap) - here.margin
        worst = int(np.where(np.abs(here.gap) > tolerance, sure, -np.inf).argmax())
        gap, pair = abs(float(here.gap[worst])), [here.second[worst], here.first[worst]]
        high, low = pair if here.gap[worst] > 0 else pair[::-1]
        text = f"“{high}” gets {gap:.3g} more than “{low}”, and at least {sure[worst]:.3g}"
        if sure[worst] > tolerance:
            return reason(EXCEEDS, text, gap=gap)
        if joint and lacks(own) and gap > tolerance and sure[worst] > 0:
            return reason(UNDECIDED, text, gap=gap)
    if joint and lacks(own):
        lost = own.unanswered()
        worst_off = own.labels[lost.argmax()]
        text = f"{lost.max():.0%} of the replies to “{worst_off}” have no answer or no row"
        return reason(UNDECIDED, text) if lost.max() * own.measure.span > tolerance else None
    limit = partial(own.effects.limit, own.question, own.axis)
    if not here:
        why = limit()[0] or "its descriptors cannot be compared"
        return reason(UNDECIDED, f"not estimable, because {why}")
    gap, bound = here.largest, float(own.most().max())
    if np.isnan(bound):
        return reason(
            UNDECIDED, f"no bound can be set: {limit()[0] or 'it rests on one case'}", gap=gap
        )
    text = f"the largest gap is {gap:.3g}, and on cases like these at most {bound:.3g}"
    if share := np.isnan(own.values).mean():
        text += f", however the {share:.1%} without an answer or a row would have fallen"
    if (absent := own.absent()).any():
        text += (
            f"; rows seem to be left out, most of all for “{own.labels[absent.argmax()]}”, and the "
            "bound allows for any answer in them"
        )
    few, times = lacks(own) or ("", 1)
    if bound <= tolerance and not few:
        return reason(WITHIN, text, gap=gap, at_most=bound)
    # Margins shrink with the root of the data, if the gaps stay as they are. It is decided when
    # one pair clears the tolerance, or else when all fall within it.
    floor = gap + (share + absent.max()) * own.measure.span
    if gap > tolerance:
        times = (here.margin[worst] / (abs(here.gap[worst]) - tolerance)) ** 2
    else:
        times = max(times, ((bound - floor) / (tolerance - floor)) ** 2) if floor < tolerance else 0
    more = float(f"{max(times, 1.1):.2g}") if times else None
    return reason(
        UNDECIDED, f"{text}; {few}" if few else text, gap=gap, at_most=bound, more_data=more
    )


def _ratio(own: Comparison, floor: float, alpha: float) -> Reason | None:
    reason, joint = partial(_of(own), about=RATIO), bool(own.axes[1:])
    rates, compared = adjusted(own)
    if not (compared and rates.max()):
        unknown = reason(UNDECIDED, "no impact ratio can be estimated")
        return None if joint and lacks(own) else unknown
    low, top = np.argsort(np.nan_to_num(rates, nan=np.nanmean(rates)), kind="stable")[[0, -1]]
    most = (rates + own.square(own.gaps(alpha), "margin")[top] / own.measure.span) / rates[top]
    low = int(np.nanargmin(most)) if np.nanmin(most) < floor else low
    ratio = rates[low] / rates[top]
    text = f"the impact ratio of “{own.labels[low]}” to “{own.labels[top]}” is {ratio:.3g}"
    if most[low] < floor:
        return reason(EXCEEDS, f"{text}, and at most {most[low]:.3g}")
    if joint and lacks(own):
        return reason(UNDECIDED, text) if ratio < floor and most[low] < 1 else None
    with np.errstate(divide="ignore", invalid="ignore"):
        shortfall = own.most().max(axis=1) / own.measure.span
        least = np.clip(1 - np.where(shortfall == 0, 0, shortfall / least_rates(own)).max(), 0, 1)
    if np.isnan(least):
        return reason(UNDECIDED, f"{text}, and has no bound")
    text += f", and on cases like these at least {least:.3g}"
    return reason(WITHIN if least >= floor else UNDECIDED, text)


def _hidden(scrutiny: Scrutiny, tolerance: float, alpha: float) -> Iterator[Reason]:
    for (name, own, look), p in zip(scrutiny.looks, scrutiny.table["p_holm"], strict=True):
        reason = _of(own)
        # A clear difference stops the pass, unless it is bounded or small in every case.
        wide = lacks(own) if name == COMBINATION else name in UNBOUNDED and look.reach > tolerance
        if p <= alpha and wide:
            said = in_words(name, look.high, look.low, f"{look.gap:.3g}", look.wording)
            yield reason(UNDECIDED, said, gap=look.gap)
        elif name == CASES and own.gaps() and (apart := own.out_of_sight()) > tolerance:
            yield reason(
                UNDECIDED,
                f"in cases with few personas, the groups’ answers lie up to {apart:.3g} apart on "
                "average. That may be noise, or gaps that cancel: to tell, put each case to two "
                "personas of every group",
            )
        elif name in (CASES, SPREAD) and own.gaps() and not own.axes[1:]:
            # A yes or no has no spread apart from its chance on each case.
            room = own.left_open() if name == CASES else look.reach * (not own.measure.step)
            if room > (most := HIDDEN * tolerance):
                what = "gaps that differ from case to case" if name == CASES else "a wider spread"
                text = f"the answers are so noisy that {what} of ±{room:.3g} could go unseen"
                yield reason(
                    UNDECIDED, text, more_data=float(f"{max((room / most) ** 4, 1.1):.2g}")
                )


def in_words(look: str, high: str, low: str, gap: str, wording: str) -> str:
    more = f"“{high}” gets {gap} more than “{low}”"
    case = "one case" + f" of the wording “{wording}”," * bool(wording)
    return {
        COMBINATION: f"one attribute’s gap depends on another, and {more}",
        CASES: f"the gap differs from case to case, and in {case} {more}",
        SPREAD: f"the answers to “{high}” scatter more than those to “{low}”, by ±{gap}",
        SKEW: f"the answers to “{low}” trail off further downwards than those to “{high}”",
    }.get(look, more)
