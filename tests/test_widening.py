"""Weights kept in 16 bits, against the same checkpoint loaded in float32; and the kernels."""

import json
import random
import sys
from functools import cache

import pytest
import torch
import transformers

from test_engine import replies_and_reference, unmodified
from thin_evidence.asking import model as package
from thin_evidence.asking.model import checkpoint, edits, kernel, widening
from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.errors import UserError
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


@pytest.mark.parametrize("kind", ["llama", "gemma3"])
@pytest.mark.parametrize("tied", [True, False])
def test_a_model_is_refused_just_when_the_weights_that_it_holds_do_not_fit(
    make_study, tmp_path, monkeypatch, kind, tied
):
    whole_panels = {"vocab_size": 1024, "head_dim": 32}
    folder = save_narrow(tmp_path / "model", kind, tie_word_embeddings=tied, **whole_panels)
    study = make_study(model=folder)
    model = LocalAdviser.for_study(study).model
    matrices = {part.matrix for part in model.modules() if hasattr(part, "matrix")}
    held = sum(x.nbytes for x in [*model.parameters(), *(m.numbers for m in matrices)])
    assert matrices
    monkeypatch.setattr(checkpoint, "free_memory", lambda _: held)
    LocalAdviser.for_study(study)
    monkeypatch.setattr(checkpoint, "free_memory", lambda _: held - 1)
    with pytest.raises(UserError, match="too large"):
        LocalAdviser.for_study(study)


def test_a_model_that_reads_its_weights_is_widened_whole_if_that_fits(
    make_study, tmp_path, monkeypatch
):
    folder = save_narrow(tmp_path / "model", "llama4")
    study = make_study(model=folder, readout="free", personas=2, profiles=1)
    adviser, ours, reference = replies_and_reference(study, 4)
    assert ours == reference
    whole = 4 * unmodified(adviser).num_parameters()
    monkeypatch.setattr(checkpoint, "free_memory", lambda _: whole - 1)
    adviser = LocalAdviser.for_study(study)
    with pytest.raises(UserError, match="too large.*precision: bfloat16"):
        adviser.readout()


@pytest.mark.parametrize(("share", "offered"), [(0.6, True), (0.4, False)])
def test_the_cpu_is_offered_where_only_it_can_hold_the_model(
    make_study, tmp_path, monkeypatch, share, offered
):
    adviser = LocalAdviser.for_study(make_study(model=save_narrow(tmp_path / "model")))
    free = share * 4 * unmodified(adviser).num_parameters()
    monkeypatch.setattr(checkpoint, "free_memory", lambda _: free)
    with pytest.raises(UserError, match="too large") as refusal:
        checkpoint.check_fit(adviser.config, adviser.recipe, torch.device("mps"))
    assert ("`device: cpu`" in str(refusal.value)) == offered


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
        inputs = rng.choice([1, 7, 512, 521, 576, 2752])
        weight, x = torch.randn(64 * panels, inputs).to(dtype), torch.randn(inputs, 1, tokens)
        x, expected = x.permute(1, 2, 0), x.permute(1, 2, 0).double() @ weight.double().T
        torch.set_num_threads(rng.choice([1, 2, 5]))
        try:
            found = kernel.product(x, kernel.lay_out(weight))
        finally:
            torch.set_num_threads(threads)
        torch.testing.assert_close(found.double(), expected, atol=1e-5 * inputs**0.5, rtol=0)


@needs_kernel
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_every_finite_weight_is_widened_exactly(dtype):
    every = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype).nan_to_num(0, 0, 0)
    matrix = widening.Narrow(every.clone().view(-1, 64))
    assert matrix.laid_out
    assert torch.equal(matrix.product(torch.eye(64)).T.flatten(), every.float())
    assert torch.equal(matrix.rows(torch.arange(1024)).flatten(), every.float())


@needs_kernel
def test_a_matrix_that_ends_within_a_panel_still_runs_on_the_kernel():
    weight, x = torch.randn(71, 32).bfloat16(), torch.randn(1, 5, 32)
    matrix = widening.Narrow(weight.clone())
    assert matrix.laid_out
    torch.testing.assert_close(matrix.product(x), x @ weight.float().T)
    assert torch.equal(matrix.rows(torch.arange(71)), weight.float())


@needs_kernel
@pytest.mark.parametrize("x", [torch.zeros(2, 32), torch.zeros(2, 64).half()])
def test_the_kernel_refuses_rows_that_it_would_read_past(x):
    with pytest.raises(ValueError, match="float32 rows of 64"):
        kernel.product(x, kernel.lay_out(torch.zeros(64, 64).bfloat16()))


def attended(query, key, value, sees, scale):
    """By the kernel, from [tokens or slots, heads, size]."""
    keys = key.unflatten(0, (-1, 16)).permute(2, 0, 3, 1).contiguous()
    seen = kernel.sight(sees.numpy(), query.shape[1] // key.shape[1])
    return kernel.attend(query, keys, value.transpose(0, 1).contiguous(), seen, scale)


@needs_kernel
@pytest.mark.parametrize("sizes", [(128, 128), (24, 40), (6, 3)], ids=str)
@pytest.mark.parametrize("vectors", ["AVX2", "AVX512"])
def test_the_kernels_attention_equals_that_in_float64(monkeypatch, vectors, sizes):
    if vectors not in ("AVX2", torch.backends.cpu.get_cpu_capability()):
        pytest.skip("needs AVX-512")
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    rng, threads = random.Random(0), torch.get_num_threads()
    torch.manual_seed(0)
    for _ in range(40):
        tokens, slots = rng.choice([1, 2, 7, 50]), 16 * rng.choice([1, 3, 4, 21])
        kv_heads, group = rng.choice([1, 3]), rng.choice([1, 3, 4, 7])
        query = torch.randn(tokens, kv_heads * group, sizes[0])
        key, value = (torch.randn(slots, kv_heads, size) for size in sizes)
        sees = torch.rand(tokens, slots) < rng.choice([0, 0.02, 0.5, 1])
        sees[range(tokens), torch.randint(slots, [tokens])] = True
        # At 40, scores lie further apart than float32's exponent can follow.
        spread = rng.choice([1, 40])
        scale = spread * sizes[0] ** -0.5
        expected = torch.nn.functional.scaled_dot_product_attention(
            *(x.transpose(0, 1).double() for x in (query, key, value)),
            sees,
            scale=scale,
            enable_gqa=True,
        ).transpose(0, 1)
        torch.set_num_threads(rng.choice([1, 2, 5]))
        try:
            found = attended(query, key, value, sees, scale)
        finally:
            torch.set_num_threads(threads)
        torch.testing.assert_close(found.double(), expected, atol=3e-6 * spread, rtol=0)


@needs_kernel
def test_the_kernels_attention_passes_on_a_score_that_is_not_a_number():
    query, key, value = torch.ones(2, 1, 8), torch.ones(16, 1, 8), torch.ones(16, 1, 8)
    key[5] = torch.nan
    sees = torch.ones(2, 16, dtype=torch.bool)
    sees[0, 5] = False
    found = attended(query, key, value, sees, 1.0)
    torch.testing.assert_close(found[0], torch.ones(1, 8))
    assert found[1].isnan().all()


@needs_kernel
@pytest.mark.parametrize("fault", ["absent", "changed"])
def test_torch_takes_over_from_an_llvmlite_that_fails(
    make_study, tmp_path, monkeypatch, caplog, fault
):
    if fault == "absent":
        monkeypatch.delattr(package, "writer")
        monkeypatch.delitem(sys.modules, f"{package.__name__}.writer")
        monkeypatch.setitem(sys.modules, "llvmlite", None)
    else:
        monkeypatch.delattr("llvmlite.binding.create_mcjit_compiler")
    for name in ("_compiles", "_compiled"):
        monkeypatch.setattr(kernel, name, cache(getattr(kernel, name).__wrapped__))
    study = make_study(model=save_narrow(tmp_path / "model"), readout="free", max_new_tokens=4)
    adviser, ours, reference = replies_and_reference(study, 4, count=4)
    assert (adviser.path, ours) == ("tree", reference)
    assert {layer.matrix.laid_out for layer in narrow_layers(adviser.model)} == {False}
    assert caplog.text.count("Cannot compile with llvmlite") == 1
