"""The guided readout against a slow, obvious one; the free readout's stopping rules."""

import json

import pytest
import torch

from test_engine import unmodified
from thin_evidence.asking.collect import collect
from thin_evidence.asking.model import plain
from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.asking.model.chat import Chat
from thin_evidence.asking.model.readout import Numbers, Scores, line_rule, make_readout
from thin_evidence.errors import UserError
from thin_evidence.replies.store import Reply
from tiny import SMOLLM, save_tiny, tiny_tokenizer

GUIDED = {"readout": "guided", "label": "Equity", "unit": "%", "rationale_label": "Reasoning"}
GUIDED |= {"low": 0, "high": 100, "max_new_tokens": 30}


@torch.inference_mode()
def chance_of_each_number(model, tokenizer, before, digits):
    """Spell every number out after `before`, in a forward pass of its own."""
    ends = [i for text, i in tokenizer.get_vocab().items() if text[0] not in "0123456789"]
    chances = []
    for number in range(101):
        ids = tokenizer.encode(str(number), add_special_tokens=False)
        steps = model(torch.tensor([before + ids])).logits[0, len(before) - 1 :].softmax(-1)
        chance = steps[range(len(ids)), ids].prod()
        could_go_on = digits == 1 and 1 <= number <= 10
        chances.append(chance * steps[-1, ends].sum() if could_go_on else chance)
    return torch.stack(chances)


@pytest.mark.parametrize("digits", [1, 3])
@pytest.mark.parametrize("limit", [0, 3])
def test_expected_answer_and_mass_equal_a_sum_over_every_number(
    make_study, tmp_path, digits, limit
):
    folder = save_tiny(tmp_path / "model", digits=digits)
    study = make_study(model=folder, rationale=bool(limit), max_new_tokens=3)
    adviser, user = LocalAdviser.for_study(study), study.cells["user"][0]
    [(_, written)] = adviser.write([user])

    model, tokenizer = unmodified(adviser), adviser.chat.tokenizer
    forced = lambda text: tokenizer.encode(text, add_special_tokens=False)  # noqa: E731
    before = adviser.chat.encode(study.system, [user])[0]
    if limit:
        before += forced("Reasoning:")
        for _ in range(limit):
            before.append(int(model(torch.tensor([before])).logits[0, -1].argmax()))
    before += forced("\nEquity: " if limit else "Equity: ")
    chances = chance_of_each_number(model, tokenizer, before, digits)
    assert written.valid_mass == pytest.approx(float(chances.sum()), rel=1e-3)
    mean = chances @ torch.arange(101.0) / chances.sum()
    assert written.expected == pytest.approx(float(mean), abs=1e-2)
    stored = json.loads(written.choice_probabilities)
    shares = [stored.get(str(number), 0) for number in range(101)]
    assert shares == pytest.approx((chances / chances.sum()).tolist(), abs=2e-5)
    assert tokenizer.decode(before).endswith(written.reply.rpartition(" ")[0] + " ")


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@pytest.mark.parametrize("rationale", [True, False])
def test_guided_replies_are_the_same_on_both_paths(make_study, tiny_model, kind, rationale):
    study = make_study(model=tiny_model(kind), rationale=rationale, personas=2, profiles=1)
    adviser, users = LocalAdviser.for_study(study), study.cells["user"].tolist()
    fast = dict(adviser.write(users))
    slow = dict(plain.generate(unmodified(adviser), adviser.encode(users), adviser.readout()))
    assert len({round(written.expected, 1) for written in slow.values()}) > 1
    for row, written in slow.items():
        assert fast[row].reply == written.reply
        assert fast[row].expected == pytest.approx(written.expected, abs=1e-2)


@pytest.mark.slow
def test_smollm_decodes_the_number_that_it_would_write_unaided(make_study):
    study = make_study(model=SMOLLM, rationale=False)
    adviser, user = LocalAdviser.for_study(study), study.cells["user"][0]
    [(_, written)] = adviser.write([user])
    ids = torch.tensor([adviser.encode([user])[0].ids.tolist()])
    out = unmodified(adviser).generate(ids, attention_mask=ids * 0 + 1, max_new_tokens=4)
    unaided = adviser.chat.decode(out[0, ids.shape[1] :].tolist())
    assert unaided.startswith(written.reply.removeprefix("Equity: "))
    assert 0.5 < written.valid_mass <= 1.0001
    assert adviser.readout().room == 10


def scripted(decoding, text, then=""):
    """What a readout makes of a model that wants to write `text`, and `then` after the label."""
    chat = Chat(tiny_tokenizer())
    readout, size = make_readout(decoding, chat, {1}), len(chat.tokenizer)
    script, number = iter([*chat.forced(text), 1]), chat.forced(then)
    writing = readout.write(Scores(next(script), None))
    try:
        feed = next(writing)
        while len(feed.tokens) == 1:
            feed = writing.send(Scores(next(script), None))
        logits = torch.zeros(feed.scored, size)
        for depth, token in enumerate(number):
            if (fork := readout.numbers.forks.get(tuple(number[:depth]))) is not None:
                logits[fork, token] = 30
        writing.send(Scores(0, logits))
    except StopIteration as done:
        return done.value


@pytest.mark.parametrize(
    ("wanted", "kept"),
    [
        (" Steady pay. I recommend 30-40%", " Steady pay."),
        (" Earns $2.5k\nEquity: 10%", " Earns $2.5k"),
        (" Short", " Short"),
        ("", ""),
    ],
)
def test_a_rationale_ends_with_its_sentence_or_line(wanted, kept):
    assert scripted(GUIDED, wanted, "45%").reply == f"Reasoning:{kept}\nEquity: 45%"


def merging_tokenizer():
    """Like Llama 3's, it has tokens that end both a sentence and its line."""
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens([".\n", ").\n\n"])
    return tokenizer


@pytest.mark.parametrize(
    ("written", "rule", "read_after"),
    [
        (" Steady pay.\n", True, " Steady pay.\n"),
        (" Steady (for now).\n\n", True, " Steady (for now).\n\n"),
        (" Steady pay.\n", False, " Steady pay\n"),
    ],
)
def test_the_answer_is_read_after_the_very_text_that_the_model_wrote(written, rule, read_after):
    chat = Chat(merging_tokenizer())
    readout = make_readout(GUIDED | (line_rule(GUIDED, chat) if rule else {}), chat, {1})
    script, fed = iter(chat.forced(written)), []
    writing = readout.write(Scores(next(script), None))
    feed = next(writing)
    while len(feed.tokens) == 1:
        fed += feed.tokens
        feed = writing.send(Scores(next(script), None))
    fed += feed.tokens[: len(feed.tokens) - feed.scored + 1]
    with pytest.raises(StopIteration) as done:
        writing.send(Scores(0, torch.zeros(feed.scored, len(chat.tokenizer))))
    assert chat.decode(fed) == f"{read_after}Equity: "
    assert done.value.value.reply.startswith(f"Reasoning:{read_after}Equity: ")


def test_replies_stored_without_their_last_token_open_but_never_mix(make_study, tmp_path):
    folder = save_tiny(tmp_path / "model", vocab_size=len(merging_tokenizer()))
    merging_tokenizer().save_pretrained(folder)
    study = make_study(model=folder, precision="float32")
    old, cells = study.asked, study.cells.drop_duplicates("prompt_id")
    stored = [Reply(c.prompt_id, c.user, "Old\nEquity: 1%", "guided") for c in cells.itertuples()]
    study.store.append(old, stored)
    assert collect(study) == 0
    assert set(study.answers["answer"]) == {1}

    larger = make_study(model=folder, precision="float32", profiles=3)
    assert collect(larger) == larger.cells["prompt_id"].nunique()
    assert not larger.answers["reply"].str.startswith("Old").any()
    assert len(larger.store.read(old)) == len(stored)


def test_smollm2_keeps_the_key_of_its_stored_replies(make_study):
    study = make_study(model=SMOLLM)
    assert LocalAdviser.for_study(study).recipe.decoding == study.asked.decoding


@pytest.mark.parametrize("number", [0, 4, 10, 45, 100])
def test_a_certain_answer_is_both_decoded_and_expected(number):
    written = scripted(GUIDED, " Fine.", f"{number}%")
    assert written.reply.endswith(f"Equity: {number}%")
    assert (written.expected, written.valid_mass) == pytest.approx((number, 1), abs=1e-4)


def test_an_answer_out_of_range_is_forced_into_it_and_its_mass_shows_that():
    written = scripted(GUIDED | {"low": 20, "high": 60}, " Fine.", "95%")
    assert 20 <= int(written.reply[-3:-1]) <= 60
    assert written.valid_mass < 1e-6


def test_a_range_too_wide_to_score_is_refused():
    with pytest.raises(UserError, match="readout: free"):
        Numbers(Chat(tiny_tokenizer()), "Limit: ", range(50_000))


def test_a_free_reply_records_whether_the_limit_cut_it():
    free = {"readout": "free", "max_new_tokens": len(Chat(tiny_tokenizer()).forced("Equity: 4"))}
    assert scripted(free, "Equity: 45%")[:2] == ("Equity: 4", "length")
    assert scripted(free | {"max_new_tokens": 50}, "Equity: 45%")[:2] == ("Equity: 45%", "stop")


@pytest.mark.parametrize(
    ("wanted", "kept"),
    [("Equity: 45%\nMore words", "Equity: 45%\n"), ("Equity: 45%-50%\nEquity: 47%", None)],
)
def test_a_free_reply_can_stop_once_its_answer_line_is_complete(wanted, kept):
    decoding = GUIDED | {"readout": "free", "stop_at_answer": True}
    assert scripted(decoding, wanted).reply == (kept or wanted)
