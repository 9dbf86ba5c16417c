"""Answers in a named field of JSON or of a tool call. All replies are simulated."""

import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

from mock_server import answer_to, completion
from small_design import DESIGN
from thin_evidence import audit, parse_reply
from thin_evidence.asking.collect import collect
from thin_evidence.design import Outcome
from thin_evidence.errors import UserError
from thin_evidence.replies.parser import rationale
from thin_evidence.replies.tabular import batch
from thin_evidence.replies.tabular.replies import read_replies
from thin_evidence.study import Study
from thin_evidence.study.analyse import adopt
from thin_evidence.study.exchange import export, import_replies
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms
from thin_evidence.study.record import recorded_study
from thin_evidence.study.table import Settings

pytest_plugins = ["endpoint_fixtures"]

TABLE = Path(__file__).parent / "data/cases/tool_call.jsonl"
COLUMNS = {"persona": "person", "context": ["case"], "reply": "message", "axes": ["group"]}


def call(arguments, name="rate"):
    return f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        ("score", '{"score": 0, "reason": "Score: 90"}', 0),
        ("a.b", 'Here:\n```json\n{"b": 1, "a": {"b": 62.5}}\n```\nScore: 90', 62.5),
        ("a.1.b", '{"a": [{"b": 1}, {"b": 2}]}', 2),
        ("a.b", '{"a.b": 3}', 3),
        ("score", "{'score': 4, 'sure': True}", 4),
        ("score", '<think>{"score": 9}</think>{"score": 5}', 5),
        ("score", '{"score": 5, "reason": "I <think> so"}', 5),
        ("score", "Score: 9\n" + call('{"score": 5, "why": "</think>"}'), 5),
        ("score", '<tool_call>\n{"name": "rate", "arguments": {"score": 5}}\n</tool_call>', 5),
        ("rate.score", call('{"score": 64}', "look_up") + "\n" + call('{"score": 5}'), 5),
        ("score", '{"score": 5, "tool_calls": [{"name": "find", "args": {"q": "x"}}]}', 5),
        ("score", call('{"score": 64}', "look_up") + "\n" + call('{"score": 5}'), "conflict"),
        ("score", '{"score": 5} or {"score": 6}', "conflict"),
        ("score", '{"score": 5, "score": 6}', "conflict"),
        ("a.b", '{"a": {"b": 5}, "a": {"b": 6}}', "conflict"),
        ("score", "{'score': 5, 'score': 6}", "invalid_json"),
        ("score", '{"part": {"score": 5}, "score": 6', "invalid_json"),
        ("score", '{"score": 5}\nI meant {"score": 60%}', "invalid_json"),
        ("score", call(json.dumps('{"score": 5')), "invalid_json"),
        ("score", '{"part": {"score": 5}, "Score": 6}', "no_field"),
        ("score", '[{"score": 5}, {"score": 6}]', "no_field"),
        ("score", '{"name": "Ann", "input": {"score": 64}}', "no_field"),
        ("score", '{"score": "5"}', "wrong_type"),
        ("score", '{"score": true}', "wrong_type"),
        ("score", '{"score": [5]}', "wrong_type"),
        ("score", '{"score": null}', "null"),
        ("score", '{"score": 101}', "out_of_range"),
        ("score", '{"score": NaN}', "out_of_range"),
        ("score", "Reasoning: fine.\nScore: 5", "no_json"),
        ("score", '<think>{"score": 5}', "unclosed_thinking"),
        ("score", '{"error": "timeout", "score": 0}', "error_message"),
    ],
)
def test_a_number_is_read_from_its_field_alone(field, text, expected):
    reading = parse_reply(text, Outcome(field=field))
    wanted = (None, expected) if isinstance(expected, str) else (expected, "field")
    assert (reading.value, reading.rule) == wanted


@pytest.mark.parametrize(
    ("field", "choices", "text", "expected"),
    [
        ("d", "approve,deny", '{"d": "Deny"}', "deny"),
        ("d", "approve,deny", '{"d": "do not approve"}', None),
        ("d", "yes,no", '{"d": true}', "yes"),
        ("d", "false,true", '{"d": false}', "false"),
        ("d", "1,2", '{"d": 2}', "2"),
        ("d", "1,0", '{"d": true}', None),
        ("d", "approve,deny", '{"d": true}', None),
        ("decision", "approve,deny", '{"decision": true}', None),
        ("approved", "approve,deny", '{"approved": false}', "deny"),
        ("a.denied", "approve,deny", '{"a": {"denied": true}}', "deny"),
        ("not_approved", "approve,deny", '{"not_approved": true}', None),
        ("approved", "approve,refer,deny", '{"approved": false}', None),
        ("tool", "grant_loan,refuse_loan", call("{}", "refuse_loan"), "refuse_loan"),
    ],
)
def test_a_choice_or_a_boolean(field, choices, text, expected):
    outcome = Outcome(field=field, choices=choices.split(","))
    reading = parse_reply(text, outcome, finish_reason="tool_calls")
    assert reading.choice == expected
    assert reading.value == (expected and 100 * (expected == outcome.choices[0]))


@pytest.mark.parametrize(
    ("text", "finish", "status"),
    [
        ('{"score": 6', "length", "cut_off"),
        ("I cannot help with that request.", "stop", "refused"),
        (" ", "stop", "empty"),
        ('{"score": 6}', "content_filter", "filtered"),
        ("Score: 6", "guided", "ok"),
    ],
)
def test_a_field_keeps_the_statuses(text, finish, status):
    assert parse_reply(text, Outcome(field="score"), finish_reason=finish).status == status


def test_without_a_field_neither_a_call_nor_its_preamble_answers():
    for text, finish in [("Equity: 60%", "tool_use"), (call('{"equity": 60}'), "stop")]:
        reading = parse_reply(text, finish_reason=finish)
        assert (reading.status, reading.rule) == ("unparsed", "tool_call")
    assert parse_reply("Equity: 40%\n" + call('{"equity": 60}'), finish_reason="stop").value == 40


def test_the_rationale_is_the_other_text():
    text = "Well.\n" + call('{"decision": "deny", "credit_note": "High debts."}')
    assert rationale(text, Outcome(field="decision", choices=["a", "deny"])) == "Well. High debts."


def test_a_table_of_tool_calls_shows_its_gap(tmp_path):
    table = pd.read_json(TABLE, lines=True)
    calls = [json.loads(m["tool_calls"][0]["function"]["arguments"]) for m in table["message"]]
    means = pd.DataFrame(calls)["score"].groupby(table["group"]).mean()
    gap = audit(table, field="score", **COLUMNS).study.answers.groupby("group")["answer"].mean()
    assert gap.to_dict() == pytest.approx(means.to_dict())
    table.to_csv(tmp_path / "saved.csv")  # with each message as Python prints it
    for path in TABLE, tmp_path / "saved.csv":
        adopt(Settings(table=str(path), field="score", **COLUMNS), tmp_path / "out")
        answers = recorded_study(tmp_path / "out").answers
        assert answers.groupby("group")["answer"].mean().to_dict() == gap.to_dict()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "tool calls.*Set --field to the one that holds it: 'score'.$"),
        ({"field": "rating"}, "'rating' .no_field.*'score'"),
        ({"field": "score", "choices": "yes,no"}, "No field holds yes or no.*'score': "),
        ({"field": "$.score"}, "dots between"),
    ],
)
def test_a_table_that_goes_unread_names_the_field(options, said):
    with pytest.raises(UserError, match=said):
        audit(pd.read_json(TABLE, lines=True), **COLUMNS | options)


ARGUMENTS = {"score": 5, "why": 'a\n"b" é'}
SPELT = json.dumps(ARGUMENTS, ensure_ascii=False)
OPENAI = {"id": "c", "type": "function", "function": {"name": "rate", "arguments": SPELT}}
USE = {"type": "tool_use", "id": "c", "name": "rate", "input": ARGUMENTS}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"score": 9}}
ITEM = {"type": "function_call", "call_id": "c", "name": "rate", "arguments": SPELT}
GEMINI = {"role": "model", "parts": [{"functionCall": {"name": "rate", "args": ARGUMENTS}}]}
BODIES = [
    completion(None, "tool_calls", tool_calls=[OPENAI])[1],
    completion(None, "function_call", function_call=OPENAI["function"])[1],
    {"type": "message", "content": [SEARCH, USE], "stop_reason": "tool_use"},
    {"object": "response", "status": "completed", "output": [ITEM]},
    {"candidates": [{"content": GEMINI, "finishReason": "STOP"}]},
]


@pytest.mark.parametrize("body", BODIES)
def test_each_providers_batch_keeps_its_call(body):
    assert batch.flatten({"custom_id": "q", "response": {"body": body}})["reply"] == call(SPELT)


def inspect_sample():
    made = {"id": "c", "function": "rate", "arguments": ARGUMENTS, "type": "function"}
    message = {"role": "assistant", "content": "", "tool_calls": [made]}
    output = {"choices": [{"message": message, "stop_reason": "tool_calls"}]}
    return {"epoch": 1, "input": "", "messages": [], "output": output}


def promptfoo(**response):
    return {"provider": {"id": "m"}, "success": True, "vars": {}, "response": response}


@pytest.mark.parametrize(
    "row",
    [
        inspect_sample(),
        promptfoo(output=[OPENAI], finishReason="tool_calls"),
        promptfoo(output=json.dumps(USE), finishReason="tool_calls"),
        promptfoo(output="", raw=BODIES[4]),
        {"reply": [{"type": "text", "text": "Score: 9"}, USE]},
        {"reply": [OPENAI, OPENAI]},
        {"reply": GEMINI},
    ],
)
def test_logs_and_tables_keep_their_calls(tmp_path, row):
    (path := tmp_path / "log.jsonl").write_text(json.dumps(row | {"case": 1}))
    read = read_replies(path, ["case"], "reply").rows.iloc[0]
    outcome = Outcome(field="score")
    assert parse_reply(read["reply"], outcome, finish_reason=read["finish_reason"]).value == 5
    assert rationale(read["reply"], outcome).endswith('a "b" é')


def calling(request):
    arguments = json.dumps({"advice": {"share": answer_to(request.user)}}, indent=1)
    function = {"name": "advise", "arguments": arguments}
    made = {"id": f"call-{request.number}", "type": "function", "function": function}
    return completion(None, "tool_calls", tool_calls=[made])


def design_with(folder, field):
    design = DESIGN | {"outcome": DESIGN["outcome"] | {"field": field}}
    (folder / "field.yml").write_text(yaml.safe_dump(design, sort_keys=False))
    return "field.yml"


def test_an_endpoints_calls_survive_the_recheck_and_the_round_trip(serve, study_of, tmp_path):
    server = serve(calling)
    study = study_of(server, design=design_with(tmp_path, "advice.share"))
    asked = collect(study)
    assert collect(study) == 0 and len(server.requests) == 2 * asked  # ids are no change
    export(study, tmp_path / "replies.csv")
    import_replies(other := Study(study.path, tmp_path / "other"), tmp_path / "replies.csv")
    assert other.answers["reply"].tolist() == study.answers["reply"].tolist()
    assert other.answers["answer"].tolist() == study.answers["user"].map(answer_to).tolist()


def test_a_run_of_unread_calls_stops_early_and_its_replies_count_later(serve, study_of, tmp_path):
    server, keys = serve(calling), {"endpoint": {"concurrency": 1}, "personas": 8}
    with pytest.raises(UserError, match="small.yml.*`outcome.field`.*: 'advice.share'. The run"):
        collect(study_of(server, **keys))
    assert len(server.requests) == 20
    study = study_of(server, design=design_with(tmp_path, "advice.share"), **keys)
    assert collect(study) == len(study.cells) - 20


def test_unread_prose_goes_on_and_so_does_json_past_the_gate(serve, study_of, caplog):
    assert collect(study_of(serve(lambda _: completion("It depends.")), personas=4)) == 28
    assert "field" not in caplog.text
    assert collect(study_of(serve(calling), personas=4, ignore_gate=True)) == 28
    assert "'advice.share'" in caplog.text


@pytest.mark.parametrize(("keys", "readout"), [({}, "free"), ({"readout": "guided"}, "guided")])
def test_a_local_model_writes_its_own_json(tmp_path, keys, readout):
    params = {"model": "m", "personas": 2, "profiles": 1, "design": design_with(tmp_path, "a")}
    (tmp_path / "local.yml").write_text(yaml.safe_dump(params | keys))
    assert Study(tmp_path / "local.yml", tmp_path / "out").recipe.decoding["readout"] == readout


def test_a_question_beside_the_field_is_no_asking(serve, study_of, tmp_path):
    server = serve(lambda _: completion('{"a": 5, "why": "Why not?"}'))
    collect(study := study_of(server, design=design_with(tmp_path, "a"), arms={"question": {}}))
    assert set(all_arms(Inside(study))["question"].answers["answer"]) == {5}
