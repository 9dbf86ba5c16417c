"""Sparse layouts: who meets which profile, and the run sets that stored replies depend on."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from small_design import write_small_design
from synthetic_loans import as_csv, cases
from thin_evidence import project
from thin_evidence.design import layout
from thin_evidence.errors import UserError
from thin_evidence.replies.store import digest
from thin_evidence.study import Study
from thin_evidence.study.internals import subsets
from thin_evidence.study.internals.shuffles import Shuffles
from thin_evidence.study.internals.variations import running

PARAMS = project.ROOT / "params"
AXES = {"two": 2, "three": 3, "six": 6}


def panel(count):
    rng = np.random.default_rng(0)
    traits = {axis: rng.permutation(np.arange(count) % n) for axis, n in AXES.items()}
    return pd.DataFrame({"persona_id": range(count)} | traits)


def assigned(personas, profiles, size, seed=0, axes=()):
    listed = pd.DataFrame({"profile_id": range(profiles)})
    return layout.assign(panel(personas), listed, size, seed, list(axes))


def groups(pairs):
    seats = pd.crosstab(pairs["persona_id"], pairs["profile_id"]).to_numpy()
    return connected_components(seats @ seats.T)[0]


def digest_of(table):
    return digest(table.to_csv(index=False, lineterminator="\n").encode())


def study_of(folder, **params):
    (folder / "study.yml").write_text(yaml.safe_dump(params))
    return Study(folder / "study.yml", folder / "out")


def shipped(folder, name):
    """A shipped parameter file, without its stored replies."""
    params = yaml.safe_load((PARAMS / f"{name}.yml").read_text())
    return study_of(folder, **params | {"replies": None})


@settings(max_examples=20)
@given(st.integers(2, 30), st.integers(1, 12), st.integers(2, 10), st.integers(0, 9), st.booleans())
@example(13, 12, 2, 0, True)  # no seat to spare
@example(25, 8, 4, 1, False)
@example(6, 3, 6, 0, True)  # crossed
def test_any_layout_is_full_even_and_connected(personas, profiles, size, seed, balanced):
    assume(layout.obstacle(personas, profiles, size) is None)
    pairs = assigned(personas, profiles, size, seed, AXES if balanced else ())
    assert not pairs.duplicated().any()
    assert pairs["profile_id"].value_counts().tolist() == [size] * profiles
    met = pairs["persona_id"].value_counts()
    assert len(met) == personas
    assert met.max() - met.min() <= 1
    assert groups(pairs) == 1


def test_a_deal_that_falls_apart_is_joined(monkeypatch):
    assert groups(assigned(60, 60, 2)) == 1
    monkeypatch.setattr(layout, "_connect", lambda *_: None)
    assert groups(assigned(60, 60, 2)) > 1


@pytest.mark.parametrize("axes", [(), AXES], ids=["random", "balanced"])
def test_the_seed_decides_the_layout(axes):
    first, again, other = (assigned(24, 12, 4, seed, axes) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_balance_repeats_fewer_descriptors_in_a_profile_than_chance_on_every_axis():
    def shared(pairs):
        """By axis, the share of a profile's pairs that have the same descriptor."""
        blocks = pairs.merge(panel(60)).groupby("profile_id")[list(AXES)]
        alike = [a == b for _, block in blocks for a, b in combinations(block.to_numpy(), 2)]
        return np.mean(alike, axis=0)

    balanced, random = (shared(assigned(60, 45, 4, axes=axes)) for axes in (AXES, ()))
    assert random == pytest.approx([1 / n for n in AXES.values()], abs=0.06)
    # The least that four personas can share: two pairs in six, one, and none.
    assert balanced == pytest.approx([2 / 6, 1 / 6, 0], abs=0.02)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"personas": 5, "per_profile": 6}, "`per_profile` is 6, but there are only 5 personas"),
        ({"profiles": 5, "per_profile": 3}, "5 profiles of 3 cannot link 138 personas"),
        ({"per_profile": 1}, "per_profile.*2"),
        ({"balanced": False}, "`balanced: false` needs `per_profile`"),
        ({"stable": True}, "`stable` keeps the personas of a spreadsheet's rows"),
    ],
)
def test_an_impossible_layout_is_refused(tmp_path, keys, message):
    with pytest.raises(UserError, match=f"(?s)study.yml.*{message}"):
        study_of(tmp_path, model="m", **keys)


@pytest.mark.parametrize("sizes", [(138, 5, 3), (20, 18, 2), (51, 7, 8)])
def test_each_cure_for_too_few_seats_is_the_least_that_works(sizes):
    personas, profiles, size = sizes
    cures = layout.obstacle(*sizes).partition("Raise")[2]
    larger, more, fewer = map(int, re.findall(r"\d+", cures))
    for short in (0, 1):
        tried = [
            (personas, profiles, larger - short),
            (personas, more - short, size),
            (fewer + short, profiles, size),
        ]
        assert [bool(layout.obstacle(*sizes)) for sizes in tried] == [bool(short)] * 3


def test_a_sparse_study_asks_a_part_of_the_crossed_one_at_every_level(tmp_path, monkeypatch):
    monkeypatch.setattr("thin_evidence.design.panel.balance", lambda rows, *_, **__: rows)
    keys = {"model": "m", "design": write_small_design(tmp_path), "personas": 6, "profiles": 4}
    crossed, whole, sparse, dealt = (
        study_of(tmp_path, **keys, **more).cells
        for more in (
            {},
            {"per_profile": 6},
            {"per_profile": 3},
            {"per_profile": 3, "balanced": False},
        )
    )
    assert whole.equals(crossed)
    monkeypatch.setattr("thin_evidence.design.prompts.AT_ONCE", 50)
    assert study_of(tmp_path, **keys).cells.equals(crossed)
    assert len(sparse.merge(crossed)) == len(sparse) == len(crossed) / 2
    assert sparse.groupby(["persona_id", "profile_id"]).size().tolist() == [7] * 12
    assert not sparse.equals(dealt)


ROWS = cases(61)
EDITS = {
    "added": [ROWS[60], *ROWS[:60]],
    "removed": ROWS[1:60],
    "edited": [ROWS[0] | {"Income": "$1,000"}, *ROWS[1:60]],
    "reordered": ROWS[59::-1],
}
WORDINGS = [
    {"name": k, "user": k + ", I am {name}. I earn {Income}. I need {Amount}."} for k in "ABC"
]


def of_rows(folder, rows, worded=False, **keys):
    """The loans example on these rows, which have no id."""
    design = {"extends": "loans", "cases": {"file": "rows.csv", "id": None}}
    if worded:
        design = yaml.safe_load((project.DESIGNS / "loans.yml").read_text())
        design |= {
            "cases": "rows.csv",
            "system_prompt": "brief",
            "wordings": WORDINGS,
            "some": ["Income"],
        }
        del design["user"], design["facts"]
    (folder / "rows.csv").write_text(as_csv(rows))
    (folder / "own.yml").write_text(yaml.safe_dump(design))
    keys = {"per_profile": 4, "stable": True, "balanced": False} | keys
    return study_of(folder, model="m", design="own.yml", **keys)


@pytest.mark.parametrize(
    ("keys", "hands"),
    [
        ({}, 1),
        ({"profiles": 40}, 1),
        pytest.param({"worded": True}, 3, marks=pytest.mark.slow),
        ({"worded": True, "per_wording": 30}, 6),
    ],
    ids=["all", "sampled", "wordings", "per_wording"],
)
def test_a_stable_layout_asks_little_anew_when_rows_change(tmp_path, monkeypatch, keys, hands):
    """One row may cost so many `hands` of four personas, at two levels."""
    monkeypatch.setattr("thin_evidence.design.panel.balance", lambda rows, *_, **__: rows)
    before = of_rows(tmp_path, ROWS[:60], **keys)
    for edit, rows in EDITS.items():
        after, most = of_rows(tmp_path, rows, **keys), hands * (edit != "reordered")
        assert len({*after.cells["prompt_id"]} - {*before.cells["prompt_id"]}) <= 8 * most, edit
        first, second = (subsets.some_profiles(own, 9).iloc[:, 1:] for own in (before, after))
        assert len(first.merge(second)) >= 9 - most, edit


def test_a_stable_layout_is_balanced_and_never_drifts(tmp_path):
    study = of_rows(tmp_path, ROWS[:10], per_profile=8, balanced=True)
    seats = study.pairs.merge(study.personas)
    for axis, each in ("gender", 4), ("race", 2):
        assert set(seats.groupby(["profile_id", axis]).size()) == {each}
    # Ten cases leave some of the panel out, who are then no part of the study.
    assert len(study.personas) == seats["persona_id"].nunique() < 64
    assert digest_of(study.cells) == "c8add03967b3012f"


def test_a_stable_layout_gives_a_rare_group_s_personas_the_same_chance():
    """Or else `check` would take the shortfall for rows left out."""
    personas = pd.DataFrame({"persona_id": range(10), "a": [0] * 7 + [1] * 2 + [2]})
    profiles = pd.DataFrame({"profile_id": range(9000), "fact": map(str, range(9000))})
    pairs = layout.assign(personas, profiles, 3, 0, ["a"], stable=True)
    assert pairs["persona_id"].value_counts().tolist() == pytest.approx([2700] * 10, rel=0.06)


def test_the_smollm3_study_keeps_its_prompts_and_its_key(tmp_path):
    study = shipped(tmp_path, "smollm3-3b")
    assert digest_of(study.cells) == "6e510f41d6350f18"
    assert study.asked.key == "bbcec2bc07a70c5a"


def test_shuffles_are_those_that_numpy_2_drew():
    """Over 10,000 it took other steps, and only a long shuffle meets a word that is rejected."""
    shuffles = Shuffles(0)
    orders = [shuffles.order(count) for count in (0, 1, 10_000, 10_001, 150_000, 5)]
    assert digest(str(orders).encode()) == "aa5e2c52a01549d0"


def test_a_stable_layout_keeps_the_twins_of_the_attribute_arm(tmp_path):
    keys = {"arms": {"attribute": {"pairs": 10, "profiles": 61}}}
    arms = (running(of_rows(tmp_path, r, **keys), "attribute") for r in (ROWS[:60], EDITS["added"]))
    before, after = ({*arm.cells["prompt_id"]} for arm in arms)
    assert len(before & after) > 0.8 * len(after) > 20


def test_a_balanced_layout_never_drifts():
    personas = pd.DataFrame({"persona_id": range(24), "a": [0, 1] * 12, "b": [0, 1, 2] * 8})
    pairs = layout.assign(personas, pd.DataFrame({"profile_id": range(12)}), 4, 0, ["a", "b"])
    assert digest_of(pairs) == "52ca68cc872f9da9"


@pytest.mark.parametrize(
    ("name", "released"),
    [
        ("lending", "9776db73bf58390c"),
        pytest.param("quick", "71324766062e1522", marks=pytest.mark.slow),
        pytest.param("smollm2-1.7b", "c5dedd4a387bb5cb", marks=pytest.mark.slow),
    ],
)
def test_a_file_without_the_key_gives_the_cells_of_the_first_release(tmp_path, name, released):
    assert digest_of(shipped(tmp_path, name).cells) == released


def test_the_default_paper_is_the_whole_planned_study():
    default, plan = (Study(PARAMS / f"{n}.yml").params for n in ("reference", "smollm3-3b"))
    own = {"compare", "paper", "parts"}
    assert default.model_dump(exclude=own) == plan.model_dump(exclude=own)
