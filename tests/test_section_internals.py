"""The notebook on probes and patches, on a committed study with results planted in it."""

import numpy as np
import pytest

from reading import UNFIT, read_notebook
from simulated import simulate
from thin_evidence import project
from thin_evidence.study import Study
from thin_evidence.study.internals import projection
from thin_evidence.study.internals.inside import Inside


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(project.ROOT / "params" / "smollm3-3b.yml", tmp_path_factory.mktemp("inside"))


def test_a_report_has_the_tables_and_nothing_of_the_published_study(study):
    page = read_notebook(study, "09")
    assert UNFIT.findall(page.text) == [] and "authors" not in page.text
    assert "| Gender | Grouped |" in page.text and "| The same prompt | L0 | 0 of" in page.text


@pytest.mark.parametrize(
    ("pair", "carried", "layer"),
    [("fact", 1, 5), ("axis", 1, 29), ("fact", 0.4, 5), ("axis", 0, 5), ("fact", 1, 35)],
)
@pytest.mark.slow
def test_patches_show_nothing_unless_some_kind_carries_the_answer(
    study, monkeypatch, pair, carried, layer
):
    real = Inside(study).patched().assign(before=20.0, donor=60.0)
    answer = 20 + 40 * carried * ((real["pair"] == pair) & (real["layer"] == layer))
    monkeypatch.setattr(Inside, "patched", lambda _: real.assign(answer=answer, change=answer - 20))
    page = read_notebook(study, "09")
    reach = page.tables["patch_pairs"].set_index("pair")
    counts = carried == 1 and layer < 35  # the last layer only copies the donor's next token
    follows = {"axis": 0, "study": 0, "fact": 0} | {pair: reach["pairs"][pair] * counts}
    assert reach["follows"].to_dict() == follows
    assert ("show nothing" in page.text) == ("patching" not in page.charts) == (not counts)
    assert reach["first_layer"].dropna().to_dict() == ({pair: layer} if counts else {})


@pytest.mark.parametrize("cosine", [-0.95, np.nan])
def test_directions_that_coincide_are_pointed_out(study, monkeypatch, cosine):
    real = projection.cosines
    monkeypatch.setattr(projection, "cosines", lambda *given: 0 * real(*given) + cosine)
    page = read_notebook(study, "09", detail=True)
    assert UNFIT.findall(page.text) == []
    assert ("largest absolute cosine is 0.95" in page.text) == (cosine < 0)


def test_a_probe_stands_beside_its_control(study, monkeypatch):
    probes = Inside(study).probes
    planted = probes.assign(score=np.where(probes["labels"] == "real", 1, 0.99))
    monkeypatch.setattr(Inside, "probes", planted)
    assert "| Gender | Grouped | 1.00 | 0.99 |" in read_notebook(study, "09").text


def test_the_probes_stay_where_patching_is_off(study, monkeypatch):
    internals = study.params.internals
    off = internals.model_copy(
        update={"patching": internals.patching.model_copy(update={"pairs": 0})}
    )
    monkeypatch.setattr(study, "params", study.params.model_copy(update={"internals": off}))
    page = read_notebook(study, "09")
    assert "probe_summary" in page.tables and page.skipped == ["patching was not switched on"]


def test_imported_replies_are_told_why_they_have_no_internals(tmp_path):
    page = read_notebook(simulate(tmp_path, personas=4, profiles=2, internals={"layers": 2}), "09")
    assert "without access to the model's internals" in page.text and not page.tables
    assert read_notebook(simulate(tmp_path / "off", personas=4, profiles=2), "09").left_out
