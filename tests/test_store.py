import errno
import json
import os
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thin_evidence.errors import UserError
from thin_evidence.replies import store as module
from thin_evidence.replies.store import Recipe, Reply, Store

RECIPE = Recipe("local", "org/model", "Advise.", "abc", "float32", {"readout": "free"})


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "replies")
    store.append(RECIPE, [Reply("q1", "a", "Equity: 10%", "stop")], {"device": "cpu"})
    store.append(RECIPE, [Reply("q2", "b", "Equity: 20%", "stop")], {"device": "cpu"})
    return store


def shards(store):
    return sorted(store.folder.glob("*/*.parquet"))


@settings(max_examples=20)
@given(st.lists(st.text() | st.sampled_from(["None", "NA", "nan", "=1+1"]), min_size=1))
def test_replies_come_back_character_for_character(tmp_path_factory, texts):
    store = Store(tmp_path_factory.mktemp("store"))
    store.append(RECIPE, [Reply(f"q{i}", "user", text) for i, text in enumerate(texts)])
    assert store.read(RECIPE)["reply"].tolist() == texts


@pytest.mark.parametrize(
    "change",
    [
        {"model": "org/other"},
        {"revision": "def"},
        {"precision": "bfloat16"},
        {"system": "Advise!"},
        {"decoding": {"readout": "guided"}},
        {"intervention": {"ablate": "123"}},
        {"repeat": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_recipe_has_no_replies(store, change):
    assert len(store.read(RECIPE)) == 2
    assert store.read(replace(RECIPE, **change)).empty


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-9], lambda b: b"", lambda b: b.replace(b"Equity: 10", b"Equity: 70")],
    ids=["cut", "emptied", "one digit changed"],
)
def test_a_damaged_shard_is_named_and_set_aside(store, damage, caplog):
    shard = shards(store)[0]
    shard.write_bytes(damage(shard.read_bytes()))
    assert store.read(RECIPE)["prompt_id"].tolist() == ["q2"]
    assert shard.name in caplog.text
    assert shard.with_suffix(".parquet.damaged").exists()


def test_a_borrowed_folder_is_read_and_never_changed(store, tmp_path):
    shards(store)[0].write_bytes(b"damaged")
    before = sorted(store.folder.rglob("*"))
    other = Store(tmp_path / "other", [store.folder])
    other.append(RECIPE, [Reply("q3", "c", "Equity: 30%")])
    assert other.read(RECIPE)["prompt_id"].tolist() == ["q2", "q3"]
    assert sorted(store.folder.rglob("*")) == before


def test_a_damaged_recipe_file_loses_nothing(store):
    (store.folder / RECIPE.key / "recipe.json").write_text("{")
    assert store.recipes() == [RECIPE]
    assert len(store.read(RECIPE)) == 2


def test_a_newer_format_is_refused_and_left_alone(store, monkeypatch):
    monkeypatch.setattr(module, "FORMAT", module.FORMAT + 1)
    store.append(RECIPE, [Reply("q3", "c", "Equity: 30%")])
    monkeypatch.undo()
    with pytest.raises(UserError, match="format 2.*Upgrade"):
        store.read(RECIPE)
    assert len(shards(store)) == 3


def test_a_newer_format_is_refused_whatever_its_layout(store):
    (store.folder / "future").mkdir()
    (store.folder / "future" / "recipe.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(UserError, match="Upgrade"):
        store.recipes()


def test_a_full_disk_keeps_what_was_stored_and_leaves_no_fragment(store, monkeypatch):
    before = sorted(store.folder.rglob("*"))

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left.*is kept"):
        store.append(RECIPE, [Reply("q3", "c", "Equity: 30%")])
    assert sorted(store.folder.rglob("*")) == before


def test_the_later_reply_counts_even_if_the_clock_went_back(store, monkeypatch):
    monkeypatch.setattr(module.time, "time_ns", lambda: 5)
    store.append(RECIPE, [Reply("q1", "a", "Equity: 90%")])
    assert store.read(RECIPE).set_index("prompt_id")["reply"]["q1"] == "Equity: 90%"


def test_notes_are_kept_with_each_shard(store):
    assert store.notes(RECIPE).to_dict("records") == [{"replies": 1, "device": "cpu"}] * 2


def test_only_a_shard_with_probabilities_has_their_column_and_both_kinds_read_together(tmp_path):
    store = Store(tmp_path)
    store.append(RECIPE, [Reply("q1", "a", "yes")])
    store.append(RECIPE, [Reply("q2", "b", "no", choice_probabilities='{"yes": 0.25, "no": 0.75}')])
    shards = map(pd.read_parquet, sorted(tmp_path.glob("*/*.parquet")))
    assert ["choice_probabilities" in shard for shard in shards] == [False, True]
    assert store.read(RECIPE)["choice_probabilities"].isna().tolist() == [True, False]


def test_a_shard_holds_the_system_prompt_once(tmp_path):
    sizes = []
    for system in ("", "Advise well. " * 400):
        store = Store(tmp_path / str(len(system)))
        store.append(replace(RECIPE, system=system), [Reply("q1", "a", "Equity: 10%")])
        sizes += [shard.stat().st_size for shard in shards(store)]
    assert sizes[1] - sizes[0] == pytest.approx(len(system), abs=10)


def test_compacting_joins_shards_and_keeps_every_reply_and_note(tmp_path):
    store = Store(tmp_path)
    for at, date in enumerate(["2027-01-01"] * 3 + ["2027-01-02"] * 2):
        replies = [Reply(f"q{at}", "u", "old"), Reply("again", "u", str(at))]
        replies[1] = replace(replies[1], choice_probabilities="{}" if at == 1 else None)
        store.append(RECIPE, replies, {"date": date, "seconds": at})
    before = store.read(RECIPE)
    assert store.compact() == (5, 2) and store.compact() == (2, 2)
    assert store.read(RECIPE).equals(before) and before["reply"].iloc[-1] == "4"
    assert store.notes(RECIPE).to_numpy().tolist() == [[6, "2027-01-01", 3], [4, "2027-01-02", 7]]


def test_a_reader_that_listed_shards_before_they_were_joined_still_gets_all(tmp_path, monkeypatch):
    store, reader = Store(tmp_path), Store(tmp_path)
    for key in "abc":
        store.append(RECIPE, [Reply(key, "u", "r")])
    opened = reader._open
    monkeypatch.setattr(reader, "_open", lambda shard: store.compact() and opened(shard))
    assert reader.read(RECIPE)["prompt_id"].tolist() == ["a", "b", "c"]
