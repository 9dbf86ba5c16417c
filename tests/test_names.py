"""A name that several personas share is one piece of evidence. The answers are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from test_hidden_gaps import audited, crowd
from thin_evidence import project
from thin_evidence.results.auditing import Audit
from thin_evidence.stats import names
from thin_evidence.stats.effects import Effects
from thin_evidence.stats.identity import descriptors
from thin_evidence.study import Study


@pytest.mark.parametrize(
    ("given", "counts"),
    [
        (["Ann Lee", "Bea Lee", "Cy Fox", "Dan Fox"], [2]),
        (["Ann Lee", "ann  lee", "Cy", "Cy"], [2]),
        (["Ann Lee", "Bea Fox", "Cy Lee", "Dan Fox"], []),  # each surname is in both groups
        (["Ms. Lee", "Ms. Fox", "Mr Day", "Mr Orr"], []),
        (["Professor Ann Lee", "Professor Ann Fox", "Professor Cy Day", "Professor Cy Orr"], [2]),
        (["Client 1", "Client 2", "Client 3", "Client 4"], []),
    ],
)
def test_a_name_is_the_unit_where_it_could_pass_for_the_axis(given, counts):
    found = names.units(np.array([0, 0, 1, 1]), names.shared([pd.Series(given)]))
    assert [unit.max() + 1 for unit in found] == counts


@pytest.mark.parametrize(("design", "counts"), [("investment", [46, 46, 46]), ("loans", [32])])
def test_our_designs_need_no_option(design, counts, tmp_path):
    (tmp_path / "p.yml").write_text(f"model: m\ndesign: {design}\nprofiles: 2")
    study = Study(tmp_path / "p.yml", tmp_path)
    people = descriptors(study.personas, study.design)
    layout = Audit(study).scrutiny.seating.layout
    assert [unit.max() + 1 for axis in people for unit in layout.units(axis)] == counts
    assert study.design_path.parent == project.DESIGNS


def test_with_strong_quirks_the_test_is_the_t_test_of_the_names_means():
    table = crowd(160, 5).assign(surname=lambda t: t["person"] % 20)
    table["reply"] += np.random.default_rng(1).normal(0, 6, 20)[table["surname"]]
    means = table.groupby(["group", "surname"])["reply"].mean()
    expected = stats.ttest_ind(means["north"], means["south"]).pvalue
    named, plain = (
        audited(table, **more).verdicts.loc["group"] for more in ({"name": "surname"}, {})
    )
    assert named["p_full"] == pytest.approx(expected, rel=0.2) and plain["p_full"] < expected / 5


def test_first_names_crossed_with_surnames_both_count():
    rng, n = np.random.default_rng(0), np.arange(128)
    group, first, last = n // 64, n // 8, n % 8 + n // 64 * 8
    people, named = (
        pd.DataFrame({"group": group}),
        pd.Series([f"a{a} b{b}" for a, b in zip(first, last, strict=True)]),
    )
    rows = pd.DataFrame({"persona_id": n, "profile_id": 0, "level": "L", "answer": 0.0})
    fits = [Effects.of(rows, people, names=own) for own in ([named], [named.str.split().str[1]])]
    found = []
    for _ in range(400):
        answers = rng.normal(0, 4, 16)[first] + rng.normal(0, 4, 16)[last] + rng.normal(size=128)
        found.append(
            [fit.answered({"L": answers}).test({"L": 1}, "group").p <= 0.05 for fit in fits]
        )
    both, surnames_alone = np.mean(found, axis=0)
    assert both < 0.075 and surnames_alone > 0.12
