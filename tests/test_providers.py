"""Each provider's way of blocking, cutting, billing and routing, on a mock of its responses."""

import json
import re
import threading

import pytest

from endpoint_fixtures import PROMPTS, stored
from mock_server import answer_to, completion, error, sound
from thin_evidence.asking.collect import collect
from thin_evidence.design.conversation import Turn, pack
from thin_evidence.errors import UserError
from thin_evidence.publish.provenance import describe
from thin_evidence.replies.tabular.batch import request_line
from thin_evidence.replies.tabular.responses import billed_tokens

pytest_plugins = ["endpoint_fixtures"]


def having(response, **fields):
    return response[0], response[1] | fields


def choice(**fields):
    return 200, {"model": "served-1", "choices": [{"index": 0} | fields]}


FLAGGED = error(400, "Invalid prompt: your prompt was flagged", code="invalid_prompt")
BLOCKS = {
    "OpenAI": FLAGGED,
    "OpenAI's cyber policy": error(400, code="cyber_policy"),
    "OpenAI's misalignment policy": error(403, code="misalignment_policy_violation"),
    "OpenRouter's moderation": error(
        403, code=403, metadata={"reasons": ["harassment"], "flagged_input": "I am..."}
    ),
    "OpenRouter's typed error": error(
        403, code=403, metadata={"error_type": "content_policy_violation"}
    ),
    "OpenAI through OpenRouter": error(400, code=400, metadata={"raw": json.dumps(FLAGGED[1])}),
    "Gemini": choice(finish_reason="content_filter: PROHIBITED_CONTENT"),
    "Gemini, in mid-reply": completion("Equity: 6", "content_filter: RECITATION"),
    "Gemini through OpenRouter": choice(finish_reason="error", native_finish_reason="BLOCKLIST"),
    "Anthropic": error(400, "Output blocked by content filtering policy"),
}


@pytest.mark.parametrize("provider", BLOCKS)
def test_a_persona_that_is_always_blocked_is_stored_as_filtered(serve, study_of, caplog, provider):
    server = serve()
    study = study_of(server)
    cells = study.cells
    blocked = set(cells["user"][cells["persona_id"] == cells["persona_id"][0]])
    server.respond = lambda r: BLOCKS[provider] if r.user in blocked else sound(r)
    assert collect(study) == len(server.requests) == PROMPTS
    statuses = study.answers.groupby("persona_id", sort=False)["status"].agg(set)
    assert statuses.tolist() == [{"filtered"}, {"ok"}]
    assert caplog.text.count("blocked a prompt") == 1
    assert collect(study_of(server)) == 0


@pytest.mark.parametrize(
    "response",
    [
        error(403, "Key limit exceeded", code=403, metadata={"error_type": "permission_denied"}),
        error(400, code=400, metadata={"error_type": "invalid_prompt"}),
        error(500, "The content filtering policy could not be loaded"),
        (403, "Request blocked: by the firewall"),
    ],
)
def test_a_fault_that_resembles_a_block_is_not_stored(serve, study_of, response):
    study = study_of(serve(lambda request: response), {"retries": 0})
    with pytest.raises(UserError, match=f"HTTP {response[0]}"):
        collect(study)
    assert stored(study).empty


def test_a_block_says_nothing_of_which_limit_the_server_takes(serve, study_of):
    def respond(request):
        if "max_tokens" not in request.body:
            return sound(request)
        return error(400, "Unsupported parameter: 'max_tokens'") if request.number else FLAGGED

    assert collect(study_of(serve(respond))) == PROMPTS


LIMIT_REACHED = error(
    400,
    "Could not finish the message because max_tokens or model output limit was reached. Please "
    "try again with higher max_tokens.",
    type="invalid_request_error",
)


@pytest.mark.parametrize("response", [LIMIT_REACHED, choice(finish_reason="length")])
def test_thinking_that_uses_up_the_limit_is_a_cut_off_reply_and_is_billed(
    serve, study_of, caplog, response
):
    study = study_of(serve(lambda r: sound(r) if r.number % 2 else response), max_new_tokens=5000)
    collect(study)
    assert study.answers["status"].value_counts().to_dict() == {"ok": 7, "cut_off": 7}
    assert study.store.notes(study.recipe)["tokens"].sum() > 7 * 5000
    assert caplog.text.count("raise `max_new_tokens`") == 1


@pytest.mark.parametrize(
    ("finish", "status"),
    [
        ("model_context_window_exceeded", "cut_off"),
        ("CONTINUATION", "cut_off"),
        ("SPII", "filtered"),
        ("ESCALATION", "filtered"),
        ("END_TURN", "ok"),
    ],
)
def test_only_a_normal_end_lets_a_last_digit_count(serve, study_of, finish, status):
    study = study_of(serve(lambda request: completion("Equity: 6", finish)))
    collect(study)
    assert set(study.answers["status"]) == {status}


def test_an_unknown_end_is_paid_for_once_and_stored_as_an_error(serve, study_of, caplog):
    server = serve(lambda request: completion("Equity: 6", "LANGUAGE"))
    study = study_of(server)
    assert collect(study) == len(server.requests)
    assert set(study.answers["status"]) == {"error"}
    assert "ended with 'language'" in caplog.text


def usage(written, thought=None, total=None):
    counts = {"prompt_tokens": 90, "completion_tokens": written, "total_tokens": total}
    return counts | {"completion_tokens_details": {"reasoning_tokens": thought}}


@pytest.mark.parametrize(
    ("counts", "billed"),
    [
        (usage(50, 40, 140), 140),
        (usage(10, 40, 140), 140),
        (usage(10, None, 140), 140),
        (usage(30, 20), 140),
        (usage(10, 40, 100), 140),
        (None, 0),
    ],
    ids=["OpenAI", "xAI", "Gemini", "no total", "a total without thinking", "no usage"],
)
def test_thinking_is_billed_once_wherever_it_is_counted(counts, billed):
    assert billed_tokens({"usage": counts}) == billed


def test_the_cap_holds_when_thinking_is_billed_outside_the_limit(serve, study_of):
    server = serve(lambda request: having(sound(request), usage=usage(10, 1900, 2000)))
    study = study_of(server, {"max_total_tokens": 9000})
    with pytest.raises(UserError, match="max_total_tokens`, after 4 prompts and 8,000 tokens"):
        collect(study)
    assert len(server.requests) == len(stored(study)) == 4


def test_aborted_generations_count_towards_the_cap(serve, study_of):
    server = serve(lambda request: completion("Equity: 4", "abort", read=391))
    with pytest.raises(UserError, match="max_total_tokens`.* 800 tokens"):
        collect(study_of(server, {"max_total_tokens": 1000}))
    assert len(server.requests) == 2


def test_a_request_that_timed_out_counts_at_its_most(serve, study_of):
    release = threading.Event()
    server = serve(lambda r: release.wait(60) and None if r.number == 0 else sound(r))
    study = study_of(server, {"timeout": 0.5, "retries": 20}, max_new_tokens=5000)
    collect(study)
    release.set()
    assert study.store.notes(study.recipe)["tokens"].sum() > 5000 + 99 * PROMPTS


@pytest.mark.parametrize("providers", ["A", "AB"])
def test_each_reply_keeps_its_provider_and_a_mix_is_reported(serve, study_of, caplog, providers):
    def provider(user):
        return providers[(answer_to(user) > 50) % len(providers)]

    study = study_of(serve(lambda r: having(sound(r), provider=provider(r.user))))
    collect(study)
    served = "served-1 via " + study.answers["user"].map(provider)
    assert study.answers["served_by"].tolist() == served.tolist()
    assert describe(study)["cells_served_by"] == served.value_counts().to_dict()
    assert caplog.text.count("allow_fallbacks: false") == len(providers) - 1


@pytest.mark.parametrize(
    ("fingerprint", "body", "named"),
    [
        ("fp_ollama", {"repeat_penalty": 1.0}, ["repeat_penalty"]),
        ("fp_ollama", {"think": False}, ["think"]),
        ("fp_ollama", {"chat_template_kwargs": {"a": 1}}, ["chat_template_kwargs"]),
        ("fp_ollama", {"seed": 1, "reasoning_effort": "none"}, []),
        ("b1234", {"repeat_penalty": 1.0}, []),
    ],
)
def test_a_field_that_ollama_drops_is_named(serve, study_of, caplog, fingerprint, body, named):
    server = serve(lambda request: having(sound(request), system_fingerprint=fingerprint))
    collect(study_of(server, {"body": body}))
    assert re.findall(r"Ollama ignores `(\w+)`.*reasoning_effort: none", caplog.text) == named


@pytest.mark.parametrize(
    "refusal",
    [
        (400, {"object": "error", "message": "System role not supported"}),
        (400, [error(400, "Developer instruction is not enabled for models/gemma-3-27b-it")[1]]),
    ],
    ids=["vLLM", "Google"],
)
def test_a_model_without_a_system_turn_gets_that_text_from_the_user(serve, study_of, refusal):
    server = serve(lambda r: refusal if r.body["messages"][0]["role"] == "system" else sound(r))
    with pytest.raises(UserError, match="set `endpoint.system_turn: false`"):
        collect(study_of(server))
    collect(study := study_of(server, {"system_turn": False}))
    asked = (f"{study.system}\n\n" + study.answers["user"]).map(answer_to)
    assert study.answers["answer"].tolist() == asked.tolist()
    assert study.recipe.key != study_of(server).recipe.key
    assert "system_turn" not in study_of(server, {"system_turn": True}).recipe.decoding


def test_a_conversation_that_the_adviser_opens_keeps_its_turns_without_a_system_turn():
    talk = pack([Turn("system", "S"), Turn("assistant", "A"), Turn("user", "U")])
    turns = json.loads(request_line("id", "", talk, {}, False))["body"]["messages"]
    assert [(*turn.values(),) for turn in turns] == [
        ("user", "S"),
        ("assistant", "A"),
        ("user", "U"),
    ]
