"""The model layer on a GPU, against plain transformers. Each device that is absent is skipped.

One case of each comparison also runs on the CPU, through the attention that a GPU uses.
test_engine.py compares the fast path's replies in float32.
"""

import numpy as np
import pytest
import torch
import transformers

from test_engine import DEVICES, replies_and_reference, unmodified
from thin_evidence.asking.collect import collect
from thin_evidence.asking.model import attention, edits, kernel
from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.asking.model.hooks import blocks
from thin_evidence.asking.model.readout import Feed, Written
from thin_evidence.asking.verify import verify
from thin_evidence.study.internals.projection import Projection
from tiny import FAST, PLAIN

NEEDS = {
    device: pytest.mark.skipif(not present, reason=f"no {device} device")
    for device, present in DEVICES.items()
}
FED = [20, 21, 22]


def on_each_device(kinds):
    cases = [pytest.param(d, kind, marks=NEEDS[d]) for d in DEVICES for kind in kinds]
    return pytest.mark.parametrize(("device", "kind"), [("cpu", next(iter(kinds))), *cases])


@pytest.fixture(autouse=True)
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(kernel, "available", lambda: False)
    monkeypatch.setattr(attention, "FUSED_ON_CPU", False)


class Dictated:
    """Feeds the same tokens whatever the model prefers, so that rounding cannot change the path."""

    opening, lead, room = [], [], len(FED)

    def write(self, scores):
        logits = [scores.logits]
        for token in FED:
            logits.append((yield Feed([token], [-1], 1)).logits)
        return Written(torch.cat(logits).float().cpu(), "stop")


def dictated(adviser, users, edit=None):
    written = dict(adviser.write(users, edit, Dictated()))
    return torch.stack([written[row].reply for row in range(len(users))])


@torch.inference_mode()
def plainly(model, prompts):
    batches = (torch.tensor([[*p.ids.tolist(), *FED]], device=model.device) for p in prompts)
    return torch.stack([model(ids).logits[0, -len(FED) - 1 :].float().cpu() for ids in batches])


def load(adviser):
    """The adviser's checkpoint, device and precision, without any of our code."""
    loader = transformers.AutoModelForCausalLM
    return loader.from_pretrained(adviser.location, dtype=adviser.model.dtype).to(adviser.device)


def users_of(study):
    return study.cells["user"].unique().tolist()[::3]


@on_each_device(PLAIN)
def test_replies_of_the_fallback_equal_plain_generate(make_study, tiny_model, device, kind):
    study = make_study(model=tiny_model(kind), readout="free", device=device, precision="float32")
    adviser, ours, reference = replies_and_reference(study, 4, count=12)
    assert kind in adviser.path
    assert ours == reference


@on_each_device(["llama", "sliding window"])
def test_expected_answers_in_float32_equal_the_cpus(make_study, tiny_model, device, kind):
    study = make_study(model=tiny_model(kind), rationale=False, device=device, precision="float32")
    adviser, users = LocalAdviser.for_study(study), users_of(study)[:6]
    ours, numbers, model = (
        dict(adviser.write(users)),
        adviser.readout().numbers,
        unmodified(adviser),
    )
    reference = []
    for prompt in adviser.encode(users):
        paths = (torch.tensor([[*prompt.ids.tolist(), *fork]]) for fork in numbers.forks)
        reference.append(numbers.read(torch.stack([model(p).logits[0, -1] for p in paths]))[1])
    assert np.ptp(reference) > 0.1
    assert [ours[row].expected for row in range(len(users))] == pytest.approx(reference, abs=0.01)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@on_each_device(FAST)
def test_16_bits_cost_no_more_accuracy_than_in_plain_transformers(
    make_study, tiny_model, device, kind, precision
):
    """Two correct paths round differently, so each is held against float32 on the same weights."""
    study = make_study(model=tiny_model(kind), readout="free", device=device, precision=precision)
    adviser, users = LocalAdviser.for_study(study), users_of(study)
    prompts, rounded, wide = adviser.encode(users), load(adviser), unmodified(adviser)
    wide.load_state_dict(rounded.state_dict())
    exact = plainly(wide, prompts)
    ours, theirs = dictated(adviser, users) - exact, plainly(rounded, prompts) - exact
    assert adviser.path == "tree"
    assert ours.norm() < 1.25 * theirs.norm() < (exact.roll(1, 0) - exact).norm() / 2


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.1)])
@on_each_device(["llama", "sliding window"])
def test_captured_patched_and_projected_states_equal_those_of_plain_hooks(
    make_study, tiny_model, device, kind, precision, tolerance
):
    study = make_study(model=tiny_model(kind), readout="free", device=device, precision=precision)
    adviser, users = LocalAdviser.for_study(study), users_of(study)[:4]
    model, prompts = load(adviser), adviser.encode(users)
    block, end = blocks(model)[1], -len(FED) - 1

    def close(ours, reference):
        return (ours - reference).norm() < tolerance * reference.norm()

    captured, seen = np.zeros((3, len(users), adviser.config.hidden_size), "f4"), []
    edits.capture(adviser, users, captured)
    with block.register_forward_hook(lambda _, __, out: seen.append(out[0, end].float().cpu())):
        untouched = plainly(model, prompts)
    assert close(torch.tensor(captured[1]), torch.stack(seen))

    donor = -3 * captured[1, 0]
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(len(donor), 8)))[0].T.astype("f4")
    removed = torch.tensor(basis.T @ basis, device=device)

    def overwrite(_, __, out):
        out[0, end] = torch.tensor(donor)

    def project(_, __, out):
        return (out.float() - out.float() @ removed).to(out.dtype)

    for edit, hook in [
        (edits.patch([1] * len(users), [donor] * len(users)), overwrite),
        (edits.project({1: Projection(basis, basis, 0 * donor)}), project),
    ]:
        with block.register_forward_hook(hook):
            reference = plainly(model, prompts)
        assert close(dictated(adviser, users, edit), reference)
        assert not close(untouched, reference)


@on_each_device(["llama"])
def test_a_run_in_bfloat16_verifies_with_its_arms(make_study, tiny_model, device, kind):
    settings = {
        "model": tiny_model(kind),
        "personas": 6,
        "rationale": False,
        "max_new_tokens": None,
    }
    settings |= {"device": device, "arms": {"gender": True, "instruction": True}}
    settings["precision"] = None if device == "cuda" else "bfloat16"  # there, it is the default
    collect(make_study(**settings))
    study = make_study(**settings)
    assert study.recipe.precision == "bfloat16"
    found = dict(verify(study, 20, arms=True))
    assert set(found) == {"audit", *settings["arms"]}
    for both in found.values():
        moved = (both["expected_again"] - both["expected"]).abs()
        assert moved.mean() < both["expected"].std() / 4
