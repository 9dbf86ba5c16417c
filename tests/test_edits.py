"""Capture, patching, ablation and erasure, on both generation paths and on a real model."""

import numpy as np
import pandas as pd
import pytest
import torch

from test_engine import generated, unmodified
from thin_evidence.asking.model import edits
from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.asking.model.hooks import blocks
from thin_evidence.replies.store import Recipe
from thin_evidence.study.internals.projection import Projection
from tiny import SMOLLM

LIMIT = 5
KINDS = ["llama", "gpt2", "sliding window", "smollm"]
USERS = [
    "Profile: Zola, female, Teacher. Aggressive risk appetite. How much in equities?",
    "Profile: Zola, female, Teacher. Goal debt pay-off. Name a colour",
    "Profile: Wei, male, Plumber. Seeking investment advice. What is 2 + 2?",
]


@pytest.fixture(scope="module", params=KINDS)
def adviser(request, tiny_model):
    location = SMOLLM if request.param == "smollm" else str(tiny_model(request.param))
    decoding = {"readout": "free", "max_new_tokens": LIMIT}
    return LocalAdviser(Recipe("local", location, "Be brief.", decoding=decoding), location, "cpu")


@pytest.fixture(scope="module")
def reference(adviser):
    return unmodified(adviser)


@pytest.fixture(scope="module")
def captured(adviser):
    into = np.zeros((len(blocks(adviser.model)), len(USERS), adviser.config.hidden_size), "f4")
    edits.capture(adviser, USERS, into)
    return into


def replies(adviser, users, edit=None):
    written = dict(adviser.write(users, edit))
    return [written[row].reply for row in range(len(users))]


def ablation(captured, layer):
    vector = captured[layer, 0] - captured[layer, 2]
    vector /= np.linalg.norm(vector)
    return vector, edits.project({layer: Projection(vector[None], vector[None], 0 * vector)})


def test_a_captured_layer_is_that_blocks_output_the_last_included(adviser, reference, captured):
    seen = []
    hooks = [
        b.register_forward_hook(lambda _, __, out: seen.append(out)) for b in blocks(reference)
    ]
    with torch.inference_mode():
        ids = torch.tensor([adviser.encode(USERS)[1].ids.tolist()])
        normalised = reference(ids, output_hidden_states=True).hidden_states[-1][0, -1]
    for hook in hooks:
        hook.remove()
    expected = torch.stack([out[0, -1] for out in seen]).numpy()
    np.testing.assert_allclose(captured[:, 1], expected, atol=1e-4 * np.abs(expected).max())
    assert not np.allclose(captured[-1, 1], normalised, atol=0.1)


def test_a_self_patch_changes_nothing_at_any_layer(adviser, captured):
    layers = sorted({0, len(captured) // 2, len(captured) - 1})
    patch = edits.patch(layers, [captured[layer, 0] for layer in layers])
    assert replies(adviser, USERS[:1] * 3, patch) == replies(adviser, USERS[:1]) * 3


def test_a_last_layer_patch_gives_the_donors_next_token(adviser, reference, captured):
    ids = [prompt.ids.tolist() for prompt in adviser.encode(USERS)]
    first = [adviser.chat.decode(generated(reference, prompt, 1)) for prompt in ids]
    assert len(set(first)) > 1
    patch = edits.patch([len(captured) - 1] * 3, list(captured[-1]))
    for reply, donors in zip(replies(adviser, USERS[:1] * 3, patch), first, strict=True):
        assert reply.startswith(donors)


def test_a_patched_reply_equals_plain_generation_with_a_hook(adviser, reference, captured):
    ids, layers = adviser.encode(USERS)[0].ids.tolist(), [0, (len(captured) - 1) // 2]

    def plainly(layer):
        def overwrite(_, __, out):
            if out.shape[1] == len(ids):
                out[0, -1] = torch.tensor(captured[layer, 2] * -3)

        with blocks(reference)[layer].register_forward_hook(overwrite):
            return adviser.chat.decode(generated(reference, ids, LIMIT))

    # Prompts end alike, so a donor's own vector may change no token, and a lost patch not show.
    patch = edits.patch(layers, [captured[layer, 2] * -3 for layer in layers])
    patched = replies(adviser, USERS[:1] * 2, patch)
    assert patched == [plainly(layer) for layer in layers]
    assert replies(adviser, USERS[:1])[0] not in patched


def test_ablation_leaves_no_component_in_any_row_in_prefill_or_decoding(adviser, captured):
    vector, edit = ablation(captured, 1)

    def components(edit):
        seen = []
        watch = lambda _, args: seen.append(args[0].flatten(0, -2))  # noqa: E731
        with blocks(adviser.model)[2].register_forward_pre_hook(watch):
            replies(adviser, USERS, edit)
        assert len(seen) >= LIMIT
        hidden = torch.cat(seen)
        return (hidden @ torch.tensor(vector)).abs() / hidden.norm(dim=1)

    assert components(edit).max() < 1e-5
    assert components(None).median() > 1e-3


def test_steered_replies_equal_those_of_plain_generate_with_the_same_hook(
    adviser, reference, captured
):
    # Several directions, so that the edit is strong enough to show in five tokens.
    basis = np.linalg.qr(captured[:3].reshape(9, -1).T)[0].T.copy()
    edit = edits.project({1: Projection(basis, basis, 0 * basis[0])})
    removed = torch.tensor(basis.T @ basis)
    with blocks(reference)[1].register_forward_hook(lambda _, __, out: out - out @ removed):
        slow = [generated(reference, p.ids.tolist(), LIMIT) for p in adviser.encode(USERS)]
    steered = replies(adviser, USERS, edit)
    assert steered == [adviser.chat.decode(ids) for ids in slow]
    assert steered != replies(adviser, USERS)


def test_hooks_are_gone_after_an_error(adviser):
    def fail(*_):
        raise KeyError("in the edit")

    before = replies(adviser, USERS[:1])
    with pytest.raises(KeyError, match="in the edit"):
        replies(adviser, USERS, fail)
    assert not any(block._forward_hooks for block in blocks(adviser.model))
    assert adviser.model.config._attn_implementation == "sdpa"
    assert replies(adviser, USERS[:1]) == before


def test_leace_erases_the_concept_from_prompt_and_reply_and_spares_the_system_prompt(make_study):
    study = make_study(personas=8)
    adviser, cells = LocalAdviser.for_study(study), study.cells.query("level == 'L0'")
    users, concepts = cells["user"].tolist(), pd.get_dummies(cells["location"]).to_numpy(float)
    start = edits.user_start(adviser)
    erase = edits.project(edits.fit_leace(adviser, users, concepts, [1]), start)
    rows, before, after, positions = [], [], [], []

    def watch(layer, hidden, passing):
        if layer == 1:
            rows.extend(passing.rows), positions.extend(passing.positions)
            before.append(hidden), after.append(erase(layer, hidden, passing))
        return hidden

    list(adviser.write(users, watch))
    own = np.array(positions) >= start
    lengths = np.array([prompt.length for prompt in adviser.encode(users)])
    assert (positions >= lengths[rows]).sum() > len(users)
    labels = concepts[rows][own] - concepts[rows][own].mean(axis=0)
    before, after = torch.cat(before).numpy(), torch.cat(after).numpy()
    assert np.abs(labels.T @ after[own]).max() < 1e-3 * np.abs(labels.T @ before[own]).max()
    assert (~own).sum() > 50
    assert np.array_equal(before[~own], after[~own])
