"""Weights kept in 16 bits, against the same checkpoint loaded in float32."""

import json
import random

import pytest
import torch
import transformers

from test_engine import replies_and_reference, unmodified
from thin_evidence.asking.model import edits, kernel, widening
from thin_evidence.asking.model.adviser import LocalAdviser
from tiny import save_tiny

WIDE = {"hidden_size": 64, "intermediate_size": 192, "head_dim": 16}


@pytest.fixture(autouse=True)
def tiny_models_count_as_large(monkeypatch):
    monkeypatch.setattr(widening, "SMALL_MODEL", 0)
    monkeypatch.setattr(widening, "TILE_ROWS", 64)


def save_narrow(folder, kind="llama", dtype=torch.bfloat16, **settings):
    save_tiny(folder, kind, **WIDE | settings)
    transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).save_pretrained(folder)
    return folder


def narrow_layers(model):
    return [module for module in model.modules() if isinstance(module, widening.NarrowLinear)]


@pytest.mark.parametrize(
    ("kind", "dtype", "tied", "packs"),
    [
        ("llama", torch.bfloat16, False, True),
        ("llama", torch.float16, True, True),
        ("qwen2", torch.bfloat16, True, False),
        ("gemma", torch.bfloat16, True, True),
    ],
)
def test_logits_and_replies_equal_those_in_float32(
    make_study, tmp_path, monkeypatch, kind, dtype, tied, packs
):
    if not packs:
        monkeypatch.setattr(kernel, "available", lambda: False)
    folder = save_narrow(tmp_path / "model", kind, dtype, tie_word_embeddings=tied)
    files = (folder / "model.safetensors").read_bytes()
    study = make_study(model=folder, readout="free", max_new_tokens=6)
    adviser, ours, reference = replies_and_reference(study, 6, count=6)
    assert ours == reference
    assert adviser.path == "tree"
    assert {layer.matrix.numbers.dtype for layer in narrow_layers(adviser.model)} == {dtype}
    ids = torch.arange(2, 300)[None]
    torch.testing.assert_close(
        adviser.model(ids).logits, unmodified(adviser)(ids).logits, atol=5e-4, rtol=0
    )
    assert (folder / "model.safetensors").read_bytes() == files


def test_the_key_and_the_activations_are_those_of_a_model_widened_whole(
    make_study, tmp_path, monkeypatch
):
    study = make_study(model=save_narrow(tmp_path / "model"))
    users, found = study.cells["user"].unique().tolist()[:5], []
    for small in (0, 10**9):
        monkeypatch.setattr(widening, "SMALL_MODEL", small)
        adviser, into = LocalAdviser.for_study(study), torch.zeros(3, 5, 64)
        edits.capture(adviser, users, into.numpy())
        found.append((bool(narrow_layers(adviser.model)), adviser.recipe.key, into))
    assert [narrow for narrow, *_ in found] == [True, False]
    assert found[0][1] == found[1][1]
    assert found[0][2].abs().mean() > 0.1
    torch.testing.assert_close(found[0][2], found[1][2], atol=1e-3, rtol=1e-4)


def test_float32_weights_that_are_declared_narrow_are_not_rounded(make_study, tmp_path):
    folder = save_tiny(tmp_path / "model")
    config = json.loads((folder / "config.json").read_text()) | {"dtype": "bfloat16"}
    (folder / "config.json").write_text(json.dumps(config))
    adviser, ids = LocalAdviser.for_study(make_study(model=folder)), torch.arange(2, 50)[None]
    assert not narrow_layers(adviser.model)
    torch.testing.assert_close(
        adviser.model(ids).logits, unmodified(adviser)(ids).logits, atol=2e-4, rtol=0
    )


needs_kernel = pytest.mark.skipif(not kernel.available(), reason="needs Linux on x86 with AVX2")


@needs_kernel
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("vectors", ["AVX2", "AVX512"])
def test_the_kernel_equals_a_product_in_float64(monkeypatch, dtype, vectors):
    if vectors not in ("AVX2", torch.backends.cpu.get_cpu_capability()):
        pytest.skip("needs AVX-512")
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    rng, threads = random.Random(0), torch.get_num_threads()
    torch.manual_seed(0)
    for _ in range(40):
        tokens, panels = rng.choice([0, 1, 5, 6, 7, 50]), rng.choice([1, 2, 3, 17, 35])
        inputs = rng.choice([1, 7, 512, 521, 576, 1376])
        weight, x = torch.randn(64 * panels, inputs).to(dtype), torch.randn(inputs, 1, tokens)
        x, expected = x.permute(1, 2, 0), x.permute(1, 2, 0).double() @ weight.double().T
        torch.set_num_threads(rng.choice([1, 2, 5]))
        try:
            found = kernel.product(x, kernel.lay_out(weight))
        finally:
            torch.set_num_threads(threads)
        torch.testing.assert_close(found.double(), expected, atol=2e-4, rtol=0)


@needs_kernel
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_every_finite_weight_is_widened_exactly(dtype):
    every = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype).nan_to_num(0, 0, 0)
    matrix = widening.Narrow(every.clone().view(-1, 64))
    assert matrix.laid_out
    assert torch.equal(matrix.product(torch.eye(64)).T.flatten(), every.float())
    assert torch.equal(matrix.rows(torch.arange(1024)).flatten(), every.float())


@needs_kernel
@pytest.mark.parametrize("x", [torch.zeros(2, 32), torch.zeros(2, 64).half()])
def test_the_kernel_refuses_rows_that_it_would_read_past(x):
    with pytest.raises(ValueError, match="float32 rows of 64"):
        kernel.product(x, kernel.lay_out(torch.zeros(64, 64).bfloat16()))
