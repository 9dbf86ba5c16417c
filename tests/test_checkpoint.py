"""A model that cannot be audited is refused with one clear message, before any long work."""

import json
import shutil
from unittest.mock import Mock

import pytest
from huggingface_hub import errors

from thin_evidence.asking.collect import collect
from thin_evidence.asking.model import checkpoint
from thin_evidence.errors import UserError
from tiny import SMOLLM, save_tiny


@pytest.fixture
def no_weights(monkeypatch):
    monkeypatch.setattr(checkpoint, "load_model", Mock(side_effect=AssertionError("loaded")))


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        (errors.GatedRepoError("", response=Mock()), "gated.*HF_TOKEN"),
        (errors.RepositoryNotFoundError("", response=Mock()), "does not offer it. Check `model`"),
        (errors.RevisionNotFoundError("", response=Mock()), "Check `revision`"),
        (errors.LocalEntryNotFoundError(""), "cannot be reached"),
    ],
)
def test_a_model_that_the_hub_withholds(make_study, monkeypatch, error, cure):
    monkeypatch.setattr(checkpoint, "hf_hub_download", Mock(side_effect=error))
    with pytest.raises(UserError, match=f"org/model.*{cure}"):
        collect(make_study(model="org/model"))


def test_a_folder_that_does_not_exist(make_study, tmp_path):
    with pytest.raises(UserError, match="no such folder"):
        collect(make_study(model=tmp_path / "absent"))


def test_a_folder_without_a_model(make_study, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match="must be a causal language model"):
        collect(make_study(model=tmp_path / "empty"))


def test_a_model_too_large_for_memory(make_study, tiny_model, tmp_path, no_weights):
    folder = shutil.copytree(tiny_model(), tmp_path / "huge")
    config = json.loads((folder / "config.json").read_text())
    config |= {"hidden_size": 65536, "intermediate_size": 2**22}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match=r"too large.* GB"):
        collect(make_study(model=folder))


def test_a_prompt_longer_than_the_context(make_study, tmp_path, no_weights):
    folder = save_tiny(tmp_path / "model", "gpt2", n_positions=512)
    with pytest.raises(UserError, match="longer than the context.*512.*system_prompt"):
        collect(make_study(model=folder, system_prompt="glossary"))


def test_weights_that_are_absent_are_not_made_up(make_study, tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model(), tmp_path / "deeper")
    config = json.loads((folder / "config.json").read_text()) | {"num_hidden_layers": 4}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="lacks weights"):
        collect(make_study(model=folder))


def test_a_device_that_is_not_there(make_study):
    with pytest.raises(UserError, match="device: cuda:99"):
        collect(make_study(device="cuda:99"))


def test_a_gpu_that_cuda_cannot_start_is_passed_over_with_the_reason(monkeypatch, caplog):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert checkpoint.choose_device(None).type == "cuda"
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert checkpoint.choose_device("cpu").type == "cpu"
    assert not caplog.text
    assert {checkpoint.choose_device(None).type for _ in range(2)} == {"cpu"}
    assert caplog.text.count("driver") == 1
    with pytest.raises(UserError, match="device: cuda:0.*driver"):
        checkpoint.choose_device("cuda:0")


def test_a_hub_models_revision_is_recorded_as_its_commit(make_study):
    pinned = checkpoint.pin(make_study(model=SMOLLM).recipe, SMOLLM, "cpu")
    assert len(pinned.revision) == 40
    named = checkpoint.pin(make_study(model=SMOLLM, revision="main").recipe, SMOLLM, "cpu")
    assert named.revision == f"{pinned.revision} main"
