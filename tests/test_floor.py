"""The rise at a like mean, on SIMULATED answers that are cut off at zero."""

import numpy as np
import pandas as pd
import pytest

from thin_evidence.stats.floor import rise_at_like_mean
from thin_evidence.stats.jackknife import Curve


def answers(thin_scatter, profiles=160, seed=0):
    """Three full cases in four lie at the floor. Without it, their scatter would be 8."""
    rng = np.random.default_rng(seed)
    cells = pd.DataFrame({"persona_id": range(4 * profiles)}).eval("profile_id = persona_id // 4")
    cells = cells.assign(debt=cells["profile_id"] % 4, town=cells["profile_id"] % 5)
    mean = np.where(cells["debt"], -10, 40)
    full = cells.assign(level="full", context_id=cells["profile_id"], answer=rng.normal(mean, 8))
    thin = cells.assign(level="thin", context_id=-1, answer=rng.normal(0 * mean + 40, thin_scatter))
    return [table.assign(answer=table["answer"].clip(0)) for table in (full, thin)]


@pytest.mark.parametrize("scatter", [8, 14])
def test_only_the_rise_that_the_floor_did_not_make_is_left(scatter):
    true = 2 * (scatter - 8) / np.sqrt(np.pi)
    assert Curve(pd.concat(answers(scatter)), ["thin"]).difference("thin", "full").low > true + 4
    runs = (answers(scatter, seed=seed) for seed in range(30))
    found, counts = zip(*(rise_at_like_mean(*r, ["debt"], 10, ["thin"]) for r in runs), strict=True)
    assert np.mean([rise.value for rise in found]) == pytest.approx(true, abs=0.4)
    assert np.mean([rise.low < true < rise.high for rise in found]) >= 0.85
    assert set(counts) == {40}


@pytest.mark.parametrize(
    ("profiles", "fact", "why"), [(20, "debt", "under 10 contexts"), (160, "town", "too little")]
)
def test_few_contexts_or_idle_facts_give_a_reason_and_no_number(profiles, fact, why):
    found, _ = rise_at_like_mean(*answers(8, profiles), [fact], 10, ["thin"])
    assert np.isnan(found.value) and why in found.note
