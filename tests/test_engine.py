"""The fast path against plain `generate`, one prompt at a time."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from thin_evidence.asking.model import attention, engine, kernel, support, tree
from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.asking.model.readout import Feed, Free, Written
from thin_evidence.errors import UserError
from tiny import FAST, PLAIN, SMOLLM, save_tiny

DEVICES = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


def unmodified(adviser):
    """The same checkpoint, loaded without any of our code."""
    return transformers.AutoModelForCausalLM.from_pretrained(
        adviser.location, dtype=torch.float32, attn_implementation="eager"
    )


def generated(model, ids, limit):
    mask = torch.ones(1, len(ids))
    out = model.generate(
        torch.tensor([ids]), attention_mask=mask, max_new_tokens=limit, do_sample=False
    )
    return out[0, len(ids) :].tolist()


def reference_replies(adviser, users, limit):
    model, tokenizer = unmodified(adviser), adviser.chat.tokenizer
    replies = []
    for user in users:
        turns = [
            {"role": "system", "content": adviser.recipe.system},
            {"role": "user", "content": user},
        ]
        ids = tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]
        replies.append(tokenizer.decode(generated(model, ids, limit), skip_special_tokens=True))
    return replies


def replies_and_reference(study, limit, count=None):
    adviser = LocalAdviser.for_study(study)
    users = study.cells["user"].unique().tolist()
    ours = dict(adviser.write(users))
    rows = range(0, len(users), len(users) // count if count else 1)
    reference = reference_replies(adviser, [users[row] for row in rows], limit)
    assert len(set(reference)) > 1, "a model that ignores its prompt would prove nothing"
    return adviser, [ours[row].reply for row in rows], reference


@pytest.mark.parametrize("kind", FAST)
def test_replies_equal_plain_generate(make_study, tiny_model, kind):
    study = make_study(model=tiny_model(kind), readout="free", max_new_tokens=8)
    adviser, ours, reference = replies_and_reference(study, 8, count=12)
    assert adviser.path == "tree"
    assert ours == reference


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", FAST)
def test_replies_on_an_accelerator_equal_plain_generate(make_study, tiny_model, kind, device):
    if not DEVICES[device]:
        pytest.skip(f"no {device} device")
    study = make_study(model=tiny_model(kind), readout="free", device=device, precision="float32")
    _, ours, reference = replies_and_reference(study, 4)
    assert ours == reference


@pytest.mark.parametrize("fused", [True, False], ids=["CPU", "accelerator"])
def test_attention_without_the_kernel_is_exact_too(make_study, monkeypatch, fused):
    monkeypatch.setattr(kernel, "available", lambda: False)
    monkeypatch.setattr(attention, "FUSED_ON_CPU", fused)
    adviser, ours, reference = replies_and_reference(make_study(readout="free"), 4)
    assert adviser.path == "tree"
    assert ours == reference


@pytest.mark.parametrize("fused", [True, False], ids=["CPU", "accelerator"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_attention_in_16_bits_survives_large_query_and_key_biases(monkeypatch, fused, dtype):
    monkeypatch.setattr(attention, "FUSED_ON_CPU", fused)
    torch.manual_seed(0)
    heads, kv_heads, size, scale = 4, 2, 32, 32**-0.5
    # Two prompts that share their first tokens, so that scores merge across trunk and lanes.
    sequences = [[*range(2, 30), *range(first, first + 12)] for first in (40, 60)]
    plan = tree.Plan(as_prompts(sequences), range(2), 0)
    grown = tree.Tree(plan, 2)
    tokens = [token for job in plan.jobs for _, own in grown.admit(job) for token in own]
    query, key, value = (torch.randn(n, len(tokens), size) for n in (heads, kv_heads, kv_heads))
    query[..., 0] += 60
    key[..., 0] = 400  # as in Qwen2.5, where a few channels are nearly all bias
    query, key, value = (x.to(dtype) for x in (query, key, value))

    slots = attention.Slots(plan.pool_slots(2), 2, plan.lane_slots)
    ours = attention.Pass(tokens, slots, torch.device("cpu")).attend(0, query, key, value, scale)
    place = {token.id: i for i, token in enumerate(tokens)}
    for sequence in sequences:
        own = [place[token] for token in sequence]
        q, k, v = (x[:, own].double() for x in (query, key, value))
        exact, rounded = (
            torch.nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=True, enable_gqa=True
            ),
            (q @ k.repeat_interleave(2, 0).mT * scale).to(dtype).double(),
        )
        later = torch.ones(len(own), len(own)).triu(1).bool()
        rounded = rounded.masked_fill(later, -torch.inf).softmax(-1) @ v.repeat_interleave(2, 0)
        assert (rounded - exact).norm() > 0.2 * exact.norm(), "these biases would prove nothing"
        assert (ours[0, own].transpose(0, 1) - exact).norm() < 0.01 * exact.norm()


@pytest.mark.parametrize(
    ("prompt", "count"), [("short", 4), pytest.param("glossary", 8, marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_smollm_replies_equal_plain_generate(make_study, prompt, count):
    study = make_study(
        model=SMOLLM, personas=2, system_prompt=prompt, readout="free", max_new_tokens=20
    )
    adviser, ours, reference = replies_and_reference(study, 20, count)
    assert adviser.path == "tree"
    assert ours == reference


@pytest.mark.parametrize("feature", PLAIN)
def test_other_architectures_fall_back_and_say_so(make_study, tiny_model, feature, caplog):
    study = make_study(model=tiny_model(feature), readout="free", personas=2, profiles=1)
    with caplog.at_level(logging.WARNING):
        adviser, ours, reference = replies_and_reference(study, 4)
    assert feature in adviser.notes["path"]
    assert feature in caplog.text
    assert ours == reference


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_the_trial_catches_an_unforeseen_dependence_on_the_batch(make_study, dtype):
    model = unmodified(LocalAdviser.for_study(make_study())).to(dtype)
    assert support.obstacle(model) is None
    model.model.layers[0].mlp.register_forward_hook(lambda _, __, out: out.cumsum(1))
    assert "differ from plain generation" in support.obstacle(model)


@pytest.mark.slow
def test_rounding_does_not_cost_real_weights_the_fast_path(monkeypatch):
    monkeypatch.setattr(attention, "FUSED_ON_CPU", False)
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.bfloat16)
    assert support.obstacle(model) is None
    assert {weight.dtype for weight in model.parameters()} == {torch.bfloat16}


def test_a_checkpoints_penalty_and_sampling_do_not_reach_greedy_decoding(make_study, tmp_path):
    folder = save_tiny(tmp_path / "model")
    plain_study = make_study(model=folder, readout="free", max_new_tokens=12)
    _, _, argmax = replies_and_reference(plain_study, 12, count=6)
    transformers.GenerationConfig(
        repetition_penalty=5.0, do_sample=True, temperature=2.0, eos_token_id=1
    ).save_pretrained(folder)
    _, ours, penalised = replies_and_reference(plain_study, 12, count=6)
    assert penalised != argmax
    assert ours == argmax


class Counting:
    """Feeds as many tokens as the first choice says, and keeps every logit."""

    opening = []
    room = 5

    def write(self, scores):
        fed, logits = [], [scores.logits]
        for _ in range(scores.best % (self.room + 1)):
            fed.append(scores.best)
            scores = yield Feed(fed[-1:], [-1], 1)
            logits.append(scores.logits)
        return Written(fed, torch.cat(logits))


@pytest.fixture(scope="module", params=["llama", "gpt2"])
def bare_model(request, tiny_model):
    return transformers.AutoModelForCausalLM.from_pretrained(tiny_model(request.param))


def as_prompts(sequences):
    return [tree.compact(ids, np.array(sequences[0])) for ids in sequences]


@pytest.mark.parametrize("compiled", [True, False], ids=["kernel", "torch"])
@settings(max_examples=30)
@given(
    trunk=st.lists(st.integers(2, 50), max_size=12),
    tails=st.lists(st.lists(st.integers(2, 3), min_size=1, max_size=9), min_size=1, max_size=25),
    budget=st.builds(engine.Budget, st.integers(0, 200), st.integers(1, 60)),
    lane_slots=st.integers(1, 40),
)
def test_any_prompts_in_any_batch_get_the_logits_they_get_alone(
    bare_model, compiled, trunk, tails, budget, lane_slots
):
    """Covers copies, prompts that are prefixes of others, reused slots and a full pool."""
    sequences = [trunk + tail for tail in tails]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree, "LANE_SLOTS", lane_slots)
        patch.setattr(tree, "POOL_SLOTS_PER_LANE", 0)
        patch.setattr(attention, "FEW_QUERIES", 3)
        if not compiled:
            patch.setattr(kernel, "available", lambda: False)
        results = list(engine.generate(bare_model, as_prompts(sequences), Counting(), budget))
    assert sorted(row for row, _ in results) == list(range(len(sequences)))
    for row, (fed, logits, *_) in results:
        with torch.inference_mode():
            alone = bare_model(torch.tensor([sequences[row] + fed])).logits[0, -len(logits) :]
        torch.testing.assert_close(logits, alone, atol=2e-4, rtol=0)


def test_each_shared_token_is_computed_once_and_no_padding(make_study):
    study = make_study(personas=6, profiles=8, readout="free", max_new_tokens=1)
    adviser = LocalAdviser.for_study(study)
    users = study.cells["user"].unique().tolist()
    passed = []
    adviser.model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: passed.append(ids[0].numel())
    )
    list(adviser.write(users))
    sequences = [tuple(prompt.ids.tolist()) for prompt in adviser.encode(users)]
    assert sum(passed) == len({ids[: n + 1] for ids in sequences for n in range(len(ids))})


def test_the_last_mlp_skips_tokens_without_logits_unless_an_edit_could_read_them(make_study):
    study = make_study(readout="free", max_new_tokens=1)
    adviser, users = LocalAdviser.for_study(study), study.cells["user"].unique().tolist()[:3]
    layers, first, last = adviser.model.model.layers, [], []
    for layer, counts in ((layers[0], first), (layers[-1], last)):
        layer.mlp.down_proj.register_forward_hook(
            lambda _, __, out, counts=counts: counts.append(out.shape[1])
        )
    spared = dict(adviser.write(users))
    assert sum(last) <= len(users) + len(last) < sum(first)
    first.clear(), last.clear()
    assert dict(adviser.write(users, lambda _, hidden, __: hidden)) == spared
    assert last == first


def short_of_memory(model, most):
    def refuse(_, ids):
        if ids[0].numel() > most:
            raise torch.OutOfMemoryError

    model.get_input_embeddings().register_forward_pre_hook(refuse)


def test_the_batch_backs_off_when_memory_runs_out(make_study, caplog):
    study = make_study()
    adviser, users = LocalAdviser.for_study(study), study.cells["user"].unique().tolist()
    before = {row: written.reply for row, written in adviser.write(users)}
    short_of_memory(adviser.model, 100)
    assert {row: written.reply for row, written in adviser.write(users)} == before
    assert "half the batch" in caplog.text


def test_no_memory_at_all_is_a_clear_error(make_study):
    adviser = LocalAdviser.for_study(make_study())
    short_of_memory(adviser.model, 0)
    with pytest.raises(UserError, match="smallest batch"):
        list(adviser.write(["Hello"]))


def test_the_batch_follows_the_memory_budget(make_study):
    roomy = LocalAdviser.for_study(make_study()).budget()
    tight = LocalAdviser.for_study(make_study(memory_gb=0.001)).budget()
    per_slot = 2 * 3 * 2 * 8 * 4
    assert tight.slots * per_slot < 1e6 < roomy.slots * per_slot


def test_lower_precision_is_opt_in_and_recorded(make_study):
    assert LocalAdviser.for_study(make_study()).recipe.precision == "float32"
    adviser = LocalAdviser.for_study(make_study(precision="bfloat16"))
    [(_, written)] = adviser.write(["Hello"])
    assert (adviser.recipe.precision, adviser.model.dtype) == ("bfloat16", torch.bfloat16)
    assert adviser.path == "tree"
    assert 0 <= written.expected <= 100


def test_overflowing_scores_are_never_stored_as_a_reply(make_study):
    adviser = LocalAdviser.for_study(make_study())
    adviser.model.model.norm.weight.fill_(float("nan"))
    with pytest.raises(UserError, match="overflowed"):
        list(adviser.write(["Hello"], readout=Free({"max_new_tokens": 2}, adviser.chat, ())))


def test_an_intervention_cannot_be_stored_without_being_applied(make_study):
    adviser = LocalAdviser.for_study(make_study())
    adviser.recipe = replace(adviser.recipe, intervention={"ablate": "abc"})
    with pytest.raises(ValueError, match="go together"):
        list(adviser.ask({"q1": "Hello"}))


@pytest.mark.parametrize("kind", ["llama", next(iter(PLAIN))])
def test_an_opening_stands_between_the_prompt_and_the_forced_label(make_study, tiny_model, kind):
    study = make_study(model=tiny_model(kind), rationale=False)
    adviser, user = LocalAdviser.for_study(study), study.cells["user"].iloc[0]
    openings, readout = ["Reasoning: a long horizon.\n", "No.\n"], adviser.readout()
    found = dict(adviser.write([user, user], openings=openings))
    for row, opening in enumerate(openings):
        prompt = adviser.chat.encode(study.system, [user])[0] + adviser.chat.forced(opening)
        paths = [prompt + readout.lead + list(fork) for fork in readout.numbers.forks]
        logits = [unmodified(adviser)(torch.tensor([ids])).logits[0, -1].detach() for ids in paths]
        assert found[row].expected == pytest.approx(
            readout.numbers.read(torch.stack(logits))[1], abs=1e-2
        )
    assert abs(found[0].expected - found[1].expected) > 0.05
