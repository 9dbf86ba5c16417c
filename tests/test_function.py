"""A Python function as the model. Its replies are simulated."""

import asyncio
import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import partial, wraps

import numpy as np
import pytest
import yaml
from openai.types.chat import ChatCompletion

from mock_server import answer_to
from small_design import write_small_design
from thin_evidence import open_study
from thin_evidence.asking.collect import collect
from thin_evidence.asking.endpoint import server
from thin_evidence.asking.endpoint.function import code_label
from thin_evidence.errors import UserError
from thin_evidence.replies.tabular.returned import completion_of
from thin_evidence.results.noise import Noise
from thin_evidence.stats.jackknife import Curve
from thin_evidence.study.exchange import export, import_replies
from thin_evidence.study.record import recorded_study, requested_study

PROMPTS = 14


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes the parameter file, and gives it with the output folder."""
    monkeypatch.setattr("thin_evidence.design.panel.balance", lambda rows, *_, **__: rows)
    monkeypatch.setattr(server, "FIRST_PAUSE", 0.001)

    def write(**keys):
        params = {"model": "mine", "personas": 2, "profiles": 1}
        params["design"] = write_small_design(tmp_path)
        (tmp_path / "mine.yml").write_text(yaml.safe_dump(params | keys))
        return tmp_path / "mine.yml", tmp_path / "out"

    return write


def sound(messages):
    return f"Equity: {answer_to(messages[-1]['content'])}%"


async def awaited(messages):
    await asyncio.sleep(0)
    return sound(messages)


async def streamed(messages):
    for letter in sound(messages):
        yield letter


class Assistant:
    """One piece of code, whose behaviour is data."""

    def __init__(self, shift=0, fails=lambda number: None):
        self.shift, self.fails, self.asked = shift, fails, []

    def __call__(self, messages):
        self.asked.append(messages)
        if error := self.fails(len(self.asked)):
            raise error
        return f"Equity: {(answer_to(messages[-1]['content']) + self.shift) % 101}%"


def is_sound(study):
    return study.answers["answer"].tolist() == study.answers["user"].map(answer_to).tolist()


def stored(path, out):
    study = requested_study(path, out)
    return study.store.read(study.recipe)


@pytest.mark.parametrize("ask", [sound, awaited, streamed, lambda m: awaited(m)])
def test_any_kind_of_function_answers_inside_a_running_loop(files, ask):
    async def cell():
        return open_study(*files(), ask=ask)

    assert is_sound(asyncio.run(cell()))


def test_the_folder_then_needs_no_function(files):
    path, out = files(repeat=3, arms={"instruction": {}})
    first = open_study(path, out, ask=(assistant := Assistant()))
    assert assistant.asked[0][0] == {"role": "system", "content": first.system}
    assert len(assistant.asked) == 2 * PROMPTS + 3
    assert collect(again := requested_study(path, out)) == 0
    for study in again, recorded_study(out):
        assert is_sound(study) and len(study.repeats) == 3
        assert study.recipe == first.recipe and study.recipe.source == "function"


def test_new_prompts_are_put_to_no_other_model(files):
    open_study(*files(), ask=sound)
    with pytest.raises(UserError, match="came from a function.*ask=FUNCTION"):
        open_study(*files(profiles=2))


def test_calls_overlap_up_to_the_concurrency(files):
    meeting, open_calls, most = threading.Barrier(3), [], []

    def ask(messages):
        open_calls.append(1)
        most.append(len(open_calls))
        if 1 < len(most) <= 4:
            meeting.wait(30)
        open_calls.pop()
        return sound(messages)

    open_study(*files(endpoint={"concurrency": 3, "retries": 0}), ask=ask)
    assert max(most) == 3


def test_a_cap_stops_it_and_the_next_call_resumes(files):
    path, out = files(endpoint={"max_prompts": 10})
    with pytest.raises(UserError, match="cap `endpoint.max_prompts`"):
        open_study(path, out, ask=Assistant())
    assert len(stored(path, out)) == 10
    assert is_sound(open_study(path, out, ask=(second := Assistant())))
    assert len(second.asked) == 4 + 2  # with a recheck of a quarter of the cap


def test_a_passing_exception_is_retried(files):
    flaky = Assistant(fails=lambda number: number % 3 == 1 and ConnectionError("Equity: 5%"))
    assert is_sound(open_study(*files(endpoint={"concurrency": 1}), ask=flaky))


def test_a_lasting_exception_is_reported_without_keys_and_never_stored(files, monkeypatch, caplog):
    monkeypatch.setenv("MY_API_KEY", "made-up-key-1")
    path, out = files(endpoint={"concurrency": 1, "retries": 3})
    broken = Assistant(fails=lambda number: number > 5 and RuntimeError("bad key made-up-key-1"))
    with pytest.raises(
        UserError, match=r"RuntimeError: bad key \[hidden\].*test_function.py, line"
    ):
        open_study(path, out, ask=broken)
    assert len(stored(path, out)) == 5
    assert "RuntimeError" in caplog.text and "made-up" not in caplog.text
    with pytest.raises(UserError, match="no verdict"):
        recorded_study(out)


async def hangs(messages):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("ask", "said"),
    [
        (lambda messages: None, "returned None"),
        (lambda messages: object(), "no JSON"),
        (lambda messages: ValueError("Equity: 5%"), "ValueError"),
        (lambda: "Equity: 5%", "one argument"),
        (hangs, "endpoint.timeout"),
        (lambda messages: threading.Event().wait(5), "endpoint.timeout"),
        ("Equity: 5%", "function itself"),
    ],
)
def test_what_gives_no_reply_is_explained(files, ask, said):
    path, out = files(endpoint={"timeout": 0.05 if "timeout" in said else 60})
    with pytest.raises(UserError, match=said):
        open_study(path, out, ask=ask)
    assert not list(out.rglob("*.parquet"))


def test_an_exit_in_a_coroutine_reaches_the_caller_and_spares_the_loop(files):
    async def leaves(messages):
        sys.exit(7)

    with pytest.raises(SystemExit):
        open_study(*files(), ask=leaves)
    assert is_sound(open_study(*files(), ask=awaited))


def test_other_code_is_asked_afresh_and_each_study_keeps_its_own(files, caplog):
    path, out = files()
    first = open_study(path, out, ask=sound)
    second = open_study(path, out, ask=lambda messages: "Equity: 7%")
    assert is_sound(first) and set(second.answers["answer"]) == {7}
    assert set(recorded_study(out).answers["answer"]) == {7}
    assert f"revision: {first.recipe.revision}" in caplog.text
    path, out = files(revision=first.recipe.revision)
    assert collect(requested_study(path, out), function=awaited) == 0


@pytest.mark.parametrize(
    ("ask", "said"),
    [
        (Assistant(shift=9), "has changed"),
        (Assistant(fails=lambda _: OSError("down")), "down"),
        (lambda messages: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_old_replies_never_pass_for_a_function_that_changed_or_failed(files, ask, said):
    path, out = files()
    open_study(path, out, ask=Assistant())
    with pytest.raises(UserError, match=said):
        open_study(path, out, ask=ask)
    with pytest.raises(UserError, match="ask=FUNCTION"):
        open_study(path, out)
    with pytest.raises(UserError, match="no verdict"):
        recorded_study(out)


def test_the_later_of_an_import_and_a_function_counts(files, tmp_path):
    path, out = files()
    table = export(open_study(path, out, ask=sound), tmp_path / "replies.csv")
    table.assign(reply="Equity: 7%").to_csv(tmp_path / "replies.csv")
    import_replies(requested_study(path, out), tmp_path / "replies.csv")
    assert set(recorded_study(out).answers["answer"]) == {7}
    open_study(path, out, ask=sound)
    assert is_sound(recorded_study(out))


@pytest.mark.parametrize(
    ("keys", "ask", "said"),
    [
        ({"answer": "expected"}, sound, "line 1: `answer: expected` needs .* a function"),
        ({"endpoint": {"body": {"seed": 1}}}, sound, "`url` is missing, and `body`"),
        ({"endpoint": {"concurrency": 2}}, None, "`endpoint.url` is missing"),
    ],
)
def test_keys_that_would_do_nothing_are_refused(files, keys, ask, said):
    with pytest.raises(UserError, match=said):
        open_study(*files(**keys), ask=ask)


MODULE = """
def rule(name): return name in {"Ann", "Bo", "Cy"}
def logged(f):
    @wraps(f)
    def wrapper(m): return f(m)
    return wrapper
def plain(m): return rule(m)
class Bot:
    def guard(self, m): return rule(m)
    def reply(self, m): return self.guard(m)
    def __call__(self, m): return self.reply(m)
bot = Bot()
asks = [plain, logged(plain), partial(plain), bot, bot.reply, lambda m: bot.reply(m)]
"""


def labels(source):
    exec(source, space := {"__name__": "mine", "wraps": wraps, "partial": partial})
    return [code_label(ask) for ask in space["asks"]]


def test_the_label_follows_helpers_and_ignores_comments():
    assert labels(MODULE) == labels("# A comment\n\n" + MODULE)
    assert not set(labels(MODULE)) & set(labels(MODULE.replace('"Cy"', '"Di"')))


@pytest.mark.slow
def test_the_label_is_the_same_in_another_process():
    code = "from functools import *\nfrom thin_evidence.asking.endpoint.function import *\n"
    code += MODULE + "print(*map(code_label, asks))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert printed.stdout.split() == labels(MODULE)


@dataclass
class Advice:
    score: int


CALL = {"id": "c1", "type": "function", "function": {"name": "rate", "arguments": '{"score": 4}'}}
CALLED = '<tool_call>{"name": "rate", "arguments": {"score": 4}}</tool_call>'
CHOICE = {"index": 0, "finish_reason": "tool_calls"}
CHOICE["message"] = {"role": "assistant", "tool_calls": [CALL]}
RESPONSE = ChatCompletion(id="r", created=0, model="m", object="chat.completion", choices=[CHOICE])
USE = {"type": "tool_use", "id": "t", "name": "rate", "input": {"score": 4}}
OWN = {"role": "analyst", "content": "x", "output": 4, "choices": ["a"]}


@pytest.mark.parametrize(
    ("value", "text", "finish"),
    [
        (np.float32(4.5), "4.5", None),
        (0, "0", None),
        (Advice(4), '{"score": 4}', None),
        (OWN, json.dumps(OWN), None),
        (RESPONSE, CALLED, "tool_calls"),
        (RESPONSE.choices[0], CALLED, "tool_calls"),
        (RESPONSE.choices[0].message, CALLED, None),
        ({"type": "message", "content": [USE], "stop_reason": "tool_use"}, CALLED, "tool_use"),
        (
            {"type": "ai", "content": "4", "response_metadata": {"finish_reason": "length"}},
            "4",
            "length",
        ),
        (
            {
                "type": "ai",
                "content": [USE],
                "tool_calls": [{"name": "rate", "args": USE["input"]}],
            },
            CALLED,
            None,
        ),
    ],
)
def test_what_a_function_may_return(value, text, finish):
    completion = completion_of(value)
    assert (completion.text, completion.finish_reason) == (text, finish)


@pytest.mark.parametrize(("repeat", "doubted"), [(0, True), (3, False)])
def test_a_function_may_sample_until_repeats_show_otherwise(files, repeat, doubted):
    study = open_study(*files(repeat=repeat), ask=sound)
    assert Noise(study, Curve(study.answers, span=100)).counts == doubted
