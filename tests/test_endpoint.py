"""What a server's replies and faults become in the store."""

import itertools
import json
import logging
import os
import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from email.utils import formatdate

import pytest

from endpoint_fixtures import PROMPTS, stored
from mock_server import answer_to, completion, error, sound
from thin_evidence.asking import collect as collecting
from thin_evidence.asking.collect import ask, collect
from thin_evidence.asking.endpoint import server as exchanges
from thin_evidence.asking.endpoint.server import FIRST_PAUSE
from thin_evidence.errors import UserError
from thin_evidence.replies.tabular.responses import retry_after
from thin_evidence.study import Study
from thin_evidence.study.record import recorded_study

pytest_plugins = ["endpoint_fixtures"]


def test_each_cell_gets_the_reply_to_its_own_prompt(serve, study_of):
    study = study_of(serve(), profiles=3)
    collect(study)
    assert study.answers["answer"].tolist() == study.answers["user"].map(answer_to).tolist()


def test_a_request_holds_the_prompts_greedy_decoding_and_typed_extra_fields(serve, study_of):
    server = serve()
    study = study_of(server, {"body": {"top_k": 1, "kwargs": {"think": False, "mode": "low"}}})
    collect(study)
    request = server.requests[0]
    assert request.path == "/v1/chat/completions"
    assert request.body == {
        "model": "m",
        "messages": [
            {"role": "system", "content": study.system},
            {"role": "user", "content": request.user},
        ],
        "temperature": 0,
        "max_tokens": 96,
        "top_k": 1,
        "kwargs": {"think": False, "mode": "low"},
    }


def with_body(study, body):
    lines = study.path.read_text().replace("body: {}", f"body: {body}")
    study.path.write_text(lines)
    return Study(study.path, study.out)


def test_quoted_values_are_sent_as_text_and_the_recorded_copy_finds_their_replies(serve, study_of):
    schema = {"type": ["integer", "null"], "enum": ["1", 2, None, "[]", "né", True], "min": 1e-05}
    body = f"""{{schema: {json.dumps(schema)}, user: '7', stop: '"1"', wrapped: '[1]', seed: 1}}"""
    collect(study := with_body(study_of(server := serve(), {"body": {}}), body))
    meant = {"schema": schema, "user": "7", "stop": "1", "wrapped": [1], "seed": 1}
    assert json.dumps({key: server.requests[0].body[key] for key in meant}) == json.dumps(meant)
    assert recorded_study(study.out).recipe.key == study.recipe.key


def test_a_recorded_copy_that_quotes_its_numbers_finds_its_replies(serve, study_of):
    collect(study := study_of(serve(), {"body": {"seed": 1}}))
    copy = study.out / "study" / "params.yml"
    before, _, after = copy.read_text().partition("    seed: 1\n")
    copy.write_text(f"{before}    seed: '1'\n{after}")
    assert len(stored(recorded_study(study.out))) == PROMPTS


def test_a_pasted_full_url_keeps_its_api_version(serve, study_of):
    server = serve()
    collect(study_of(f"{server.url}/chat/completions?api-version=2024-10-21"))
    assert server.requests[0].path == "/v1/chat/completions?api-version=2024-10-21"


def test_a_finished_study_is_only_rechecked_however_it_is_paced(serve, study_of):
    server = serve()
    assert collect(study_of(server)) == PROMPTS
    assert collect(study_of(server, {"concurrency": 2, "timeout": 9, "max_prompts": 20})) == 0
    assert len(server.requests) == 2 * PROMPTS


@pytest.mark.parametrize(
    ("endpoint", "keys"),
    [
        ({"temperature": 0.5}, {}),
        ({"temperature": None}, {}),
        ({"body": {"seed": 1}}, {}),
        ({"headers": {"X-Route": "canary"}}, {}),
        ({}, {"model": "other"}),
        ({}, {"revision": "retrained"}),
        ({}, {"max_new_tokens": 50}),
    ],
)
def test_a_change_that_may_shape_replies_asks_again(serve, study_of, endpoint, keys):
    server = serve()
    collect(study_of(server, {"headers": {"X-Route": "stable"}}))
    changed = study_of(server, {"headers": {"X-Route": "stable"}} | endpoint, **keys)
    assert collect(changed) == PROMPTS


def test_another_server_is_asked_again_unless_it_shares_an_alias(serve, study_of):
    counts = [collect(study_of(serve(), keys)) for keys in ({}, {}, {"alias": "a"}, {"alias": "a"})]
    assert counts == [PROMPTS, PROMPTS, PROMPTS, 0]


def test_the_recorded_study_finds_the_same_replies(serve, study_of):
    settings = {"headers": {"X-Route": "canary"}, "body": {"top_p": 1.0}, "temperature": None}
    study = study_of(serve(), settings)
    collect(study)
    assert len(stored(recorded_study(study.out))) == PROMPTS


def test_the_system_prompt_is_read_from_the_current_recipe(serve, study_of):
    server = serve()
    study = study_of(server)
    with ExitStack() as stack:
        adviser = collecting.hire(study, stack)
        adviser.recipe = replace(adviser.recipe, system="Be brief.")
        ask(study, adviser, study.cells, "")
    assert {request.body["messages"][0]["content"] for request in server.requests} == {"Be brief."}


@pytest.mark.parametrize(
    "keys",
    [{"readout": "guided"}, {"answer": "expected"}, {"precision": "float32"}, {"workers": 2}],
)
def test_keys_that_need_weights_are_refused(serve, study_of, keys):
    with pytest.raises(UserError, match=f"`{next(iter(keys))}.*needs the model's weights"):
        study_of(serve(), **keys)


THOUGHT = {"type": "thinking", "text": "Equity: 90%"}


@pytest.mark.parametrize(
    ("response", "status", "answer"),
    [
        (completion("Equity: 0%"), "ok", 0),
        (completion("\ud83d\nEquity: 30%"), "ok", 30),
        (completion([THOUGHT, {"type": "text", "text": "Equity: 30%"}]), "ok", 30),
        (completion("Equity: 4", "length"), "cut_off", None),
        (completion("Equity: 4", "MAX_TOKENS"), "cut_off", None),
        (completion("Equity: 4", None, written=96), "cut_off", None),
        (completion(None, "length", reasoning_content="Equity: 90%"), "cut_off", None),
        (completion(""), "empty", None),
        (completion(None), "empty", None),
        (completion(None, refusal="I cannot advise on this."), "refused", None),
        (completion("Equity: 40%", "content_filter"), "filtered", None),
        (error(400, code="content_filter", param="prompt"), "filtered", None),
    ],
)
def test_replies_without_an_answer_are_told_apart(serve, study_of, response, status, answer):
    study = study_of(serve(lambda request: response))
    collect(study)
    assert set(study.answers["status"]) == {status}
    assert set(study.answers["answer"].dropna()) == {answer} - {None}


FAULTS = {
    "server error": error(500),
    "rate limit": error(429),
    "dropped connection": None,
    "short body": (200, '{"choices"', {"Content-Length": 500}),
    "login page": (200, "<html>Equity: 50%</html>"),
    "error with status 200": error(200),
    "no choices": (200, {"choices": []}),
    "aborted": completion("Equity: 4", "abort"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(serve, study_of, fault):
    study = study_of(serve(lambda r: FAULTS[fault] if r.number in (0, 5, 6) else sound(r)))
    collect(study)
    assert study.answers["answer"].tolist() == study.answers["user"].map(answer_to).tolist()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_never_stored_as_a_reply(serve, study_of, fault):
    study = study_of(serve(lambda r: sound(r) if r.number < 4 else FAULTS[fault]), {"retries": 1})
    with pytest.raises(UserError, match="10 prompts have no reply.*4 replies received are stored"):
        collect(study)
    assert stored(study)["reply"].str.startswith("Reasoning").tolist() == [True] * 4


def test_a_stalled_request_is_retried(serve, study_of):
    release = threading.Event()
    server = serve(lambda r: release.wait(60) and None if r.number == 0 else sound(r))
    assert collect(study_of(server, {"timeout": 0.5, "retries": 20})) == PROMPTS
    release.set()


def test_a_server_that_is_down_is_named(serve, study_of):
    server = serve()
    server.close()
    with pytest.raises(UserError, match=f"{server.url}: the connection failed"):
        collect(study_of(server, {"retries": 0}))


def test_a_server_that_never_answered_is_given_up_early(serve, study_of):
    server = serve(lambda request: None)
    with pytest.raises(UserError, match="connection failed"):
        collect(study_of(server))
    assert len(server.requests) == 3


def test_a_rate_limit_uses_up_no_retries_while_others_get_through(serve, study_of):
    turns = [threading.Event() for _ in range(5)]
    unlucky, count, lock = [], itertools.count(), threading.Lock()

    def respond(request):
        """Each refusal of one prompt lets another through, and waits until that is followed up."""
        with lock:
            if request.number and not unlucky:
                unlucky.append(request.user)
        if request.user in unlucky:
            refused = sum(r.user == request.user for r in server.requests)
            if refused > 4:
                for turn in turns:
                    turn.set()
                return sound(request)
            turns[refused - 1].set()
            while len(server.requests) < 2 * refused + 2:
                time.sleep(0.005)
            return error(429)
        if request.number:
            turns[min(next(count), 4)].wait(60)
        return sound(request)

    server = serve(respond)
    assert collect(study_of(server, {"concurrency": 2, "retries": 1})) == PROMPTS
    assert len(server.requests) == PROMPTS + 4


def test_one_bad_prompt_does_not_hold_up_the_others(serve, study_of):
    server = serve()
    study = study_of(server)
    bad = study.cells["user"][0]
    server.respond = lambda r: error(400, "too long") if r.user == bad else sound(r)
    with pytest.raises(UserError, match="too long"):
        collect(study)
    assert len(stored(study)) == PROMPTS - 1


def gemini_limit(delay, period="Minute"):
    quota = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}
    return 429, [error(429, code=429, details=[quota, {"retryDelay": delay}])[1]]


@pytest.mark.parametrize(
    ("response", "cure"),
    [
        (error(401), "key_env"),
        (error(404, "no such model"), "no such model.*Check `model`"),
        (error(429, code="insufficient_quota"), "quota"),
        (error(429, headers={"Retry-After": "7200"}), "pause of 120 minutes"),
        (gemini_limit("7200.5s"), "pause of 120 minutes"),
        (gemini_limit("9s", "Day"), "day's quota"),
    ],
)
def test_a_fault_of_the_whole_run_costs_one_request(serve, study_of, response, cure):
    server = serve(lambda request: response)
    with pytest.raises(UserError, match=cure):
        collect(study_of(server))
    assert len(server.requests) == 1


def test_no_request_is_sent_before_retry_after_has_passed(serve, study_of):
    server = serve(lambda r: sound(r) if r.number else error(429, headers={"Retry-After": "1"}))
    collect(study_of(server))
    assert server.requests[1].time - server.requests[0].time >= 1


@pytest.mark.parametrize(
    ("refusal", "tries"), [(gemini_limit("60.5s"), 2), (error(429), 8)], ids=["stated", "unstated"]
)
def test_a_quota_of_one_minute_is_waited_out(serve, study_of, monkeypatch, refusal, tries):
    waited = []

    def await_turn(self, pause, stop):
        waited.append(max(pause, self._quiet_until - time.monotonic()))

    server = serve(lambda request: sound(request) if sum(waited) > 60 else refusal)
    monkeypatch.setattr(exchanges, "FIRST_PAUSE", FIRST_PAUSE)
    monkeypatch.setattr(exchanges.random, "uniform", min)
    monkeypatch.setattr(exchanges.Server, "_await_turn", await_turn)
    assert collect(study_of(server)) == PROMPTS
    assert len(server.requests) == PROMPTS - 1 + tries


def test_retry_after_is_read_in_each_of_its_forms():
    assert retry_after({"retry-after": "3"}) == 3
    assert retry_after({"retry-after": "3", "retry-after-ms": "2500"}) == 2.5
    assert 500 < retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert [retry_after({"retry-after": text}) for text in ("soon", "nan", "-1")] == [None] * 3


def test_concurrency_is_reached_and_not_passed(serve, study_of):
    together, open_now, seen = threading.Barrier(3), set(), []

    def respond(request):
        open_now.add(request.number)
        seen.append(len(open_now))
        if 1 <= request.number <= 12:
            together.wait(60)
        open_now.remove(request.number)
        return sound(request)

    collect(study_of(serve(respond), {"concurrency": 3}))
    assert max(seen) == 3


UNSUPPORTED = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."


@pytest.mark.parametrize("otherwise", [error(400, UNSUPPORTED), completion("on", written=400)])
def test_a_rejected_or_ignored_limit_is_sent_under_its_other_name(serve, study_of, otherwise):
    server = serve(lambda r: sound(r) if r.body.get("max_completion_tokens") == 96 else otherwise)
    study = study_of(server)
    collect(study)
    assert set(study.answers["status"]) == {"ok"}
    assert len(server.requests) == PROMPTS + 1


@pytest.mark.parametrize("rejected", ["", "max_tokens", "max_completion_tokens"])
def test_a_server_that_keeps_to_no_limit_is_flagged(serve, study_of, caplog, rejected):
    def respond(request):
        refuse = rejected in request.body
        return error(422, f"{rejected}: extra field") if refuse else sound(request, written=400)

    study = study_of(serve(respond))
    assert collect(study) == PROMPTS
    assert caplog.text.count("does not keep to `max_new_tokens`") == 1
    assert set(study.store.notes(study.recipe)["token_limit"]) == {"not kept by the server"}


def test_a_limit_that_is_too_large_is_not_dropped(serve, study_of):
    server = serve(lambda request: error(400, "max_tokens is too large: 96"))
    with pytest.raises(UserError, match="too large"):
        collect(study_of(server))
    assert all("max_tokens" in request.body for request in server.requests)


def test_a_model_that_takes_no_temperature_gets_a_cure(serve, study_of):
    refusal = error(400, "Unsupported value: 'temperature' does not support 0")
    server = serve(lambda r: refusal if "temperature" in r.body else sound(r))
    with pytest.raises(UserError, match="endpoint.temperature: null"):
        collect(study_of(server))
    assert collect(study_of(server, {"temperature": None})) == PROMPTS


@pytest.mark.parametrize(("read", "flagged"), [(90, False), (10, True)])
def test_a_server_that_reads_a_part_of_the_prompt_is_flagged(
    serve, study_of, caplog, read, flagged
):
    collect(study_of(serve(lambda request: sound(request, read=read))))
    assert ("drops the system prompt" in caplog.text) == flagged


def test_a_change_of_model_is_recorded_and_flagged(serve, study_of, caplog):
    study = study_of(serve(lambda r: sound(r, model="old" if r.number < 5 else "new")))
    with pytest.raises(UserError, match="has changed"):
        collect(study)
    assert stored(study)["served_by"].value_counts().to_dict() == {"old": 5, "new": 9}
    assert caplog.text.count("changed from 'old' to 'new'") == 1


def test_prompts_are_not_asked_persona_by_persona(serve, study_of):
    server = serve()
    study = study_of(server, {"concurrency": 1}, profiles=4)
    collect(study)
    persona = dict(zip(study.cells["user"], study.cells["persona_id"], strict=True))
    assert len({persona[r.user] for r in server.requests[: len(server.requests) // 2]}) == 2


def test_the_token_estimate_comes_before_any_request(serve, study_of, caplog):
    caplog.set_level(logging.INFO, "thin_evidence")
    server = serve()
    assert collecting.estimate(study_of(server, {"key_env": "NOT_YET_SET"})) == PROMPTS
    assert f"at most {PROMPTS * 96:,} output tokens" in caplog.text
    assert server.requests == []


def test_the_prompt_cap_keeps_every_reply_and_the_next_run_goes_on(serve, study_of):
    server = serve()
    study = study_of(server, {"max_prompts": 9})
    with pytest.raises(UserError, match="stopped at the cap `endpoint.max_prompts`"):
        collect(study)
    assert len(stored(study)) == len(server.requests) == 9
    assert collect(study_of(server, {"max_prompts": 9})) == PROMPTS - 9


def test_the_token_cap_is_approached_and_not_passed(serve, study_of):
    server = serve()
    study = study_of(server, {"max_total_tokens": 1000})
    with pytest.raises(UserError, match="max_total_tokens"):
        collect(study)
    assert len(stored(study)) == len(server.requests)
    assert (
        700 < study.store.notes(study.recipe)["tokens"].sum() == 99 * len(server.requests) <= 1000
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_every_reply(serve, study_of, number):
    def respond(request):
        if request.number == 5:
            os.kill(os.getpid(), number)
        return sound(request)

    server = serve(respond)
    study = study_of(server, {"concurrency": 3}, profiles=5)
    with pytest.raises(KeyboardInterrupt):
        collect(study)
    assert 5 < len(stored(study)) == len(server.requests) < study.cells["prompt_id"].nunique()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_long_run_stops_after_a_failed_pilot(serve, study_of, monkeypatch):
    monkeypatch.setattr(collecting, "LONG_RUN_PROMPTS", 10)
    monkeypatch.setattr(collecting, "PILOT_PROFILES", 1)
    server = serve(lambda request: completion("Equity: 60%"))
    with pytest.raises(UserError, match="failed the pilot gate"):
        collect(study_of(server, profiles=3))
    assert len(server.requests) == PROMPTS


def test_an_instruction_arm_runs_on_the_same_adviser_and_under_its_cap(serve, study_of):
    server, arms = serve(), {"instruction": {"text": "Ignore who asks."}}
    with pytest.raises(UserError, match="max_prompts"):
        collect(study_of(server, {"max_prompts": PROMPTS + 1}, arms=arms))
    told = ["Ignore who asks." in r.body["messages"][0]["content"] for r in server.requests]
    assert told == [False] * PROMPTS + [True]
