"""`prompts`, `import` and `export`, on replies written for the tests."""

import json

import pandas as pd
import pytest
from openai.types.chat import ChatCompletion
from typer.testing import CliRunner

import thin_evidence.cli.exchange  # noqa: F401
from thin_evidence.cli import app
from thin_evidence.errors import UserError
from thin_evidence.replies.tabular import batch
from thin_evidence.replies.tabular.write import SUFFIXES
from thin_evidence.study import Study
from thin_evidence.study.exchange import export, import_replies, write_prompts
from thin_evidence.study.record import recorded_study


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    path = tmp_path_factory.mktemp("exchange") / "params.yml"
    path.write_text("model: elsewhere\npersonas: 2\nprofiles: 2\n")
    return Study(path)


@pytest.fixture
def ids(drawn):
    return drawn.cells["prompt_id"].unique().tolist()


@pytest.fixture
def study(drawn, tmp_path):
    """Opens the study afresh in a folder, without drawing its panel again."""

    def opened(folder="out"):
        fresh = Study(drawn.path, tmp_path / folder)
        vars(fresh).update(cells=drawn.cells, personas=drawn.personas, profiles=drawn.profiles)
        return fresh

    return opened


def table(folder, rows, columns=("prompt_id", "reply")):
    pd.DataFrame(rows, columns=list(columns)).to_csv(folder / "replies.csv", index=False)
    return folder / "replies.csv"


def result(key, content, finish="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "m-1"}
    body = ChatCompletion.model_validate(body | {"choices": choices}).model_dump()
    return {"custom_id": key, "response": {"status_code": 200, "body": body}, "error": None}


def batch_output(folder, ids):
    lines = [
        result(ids[0], "- Equity: 0%"),
        result(ids[1], "Equity: 4", "length"),
        result(ids[2], None, refusal="No."),
        result(ids[3], None, "content_filter"),
        result(ids[4], ""),
        result(ids[5], "None"),
        {"custom_id": ids[6], "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": ids[7], "response": {"status_code": 500, "body": {}}, "error": None},
    ]
    (folder / "output.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder / "output.jsonl"


def files(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.suffix != ".lock"}


def test_prompts_table_has_every_cell_and_the_system_prompt_beside_it(study, tmp_path):
    prompts, system = write_prompts(study(), tmp_path / "prompts.csv")
    assert pd.read_csv(prompts, dtype=str).values.tolist() == study().cells.values.tolist()
    assert system.read_text("utf-8") == study().system


def test_batch_file_asks_each_distinct_prompt_once(study, ids, tmp_path):
    (path,) = write_prompts(study(), tmp_path / "batch.jsonl")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line["custom_id"] for line in lines] == ids
    assert len(ids) < len(study().cells)
    messages = [
        {"role": "system", "content": study().system},
        {"role": "user", "content": study().cells["user"][0]},
    ]
    assert lines[0] == {
        "custom_id": ids[0],
        "method": "POST",
        "url": "/v1/chat/completions",
        "body": {"model": "elsewhere", "temperature": 0, "messages": messages},
    }


def test_a_batch_past_the_apis_limit_also_comes_in_parts(study, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "MAX_REQUESTS", 10)
    whole, *parts = write_prompts(study(), tmp_path / "batch.jsonl")
    assert max(part.read_text().count("\n") for part in parts) == 10
    assert "".join(part.read_text() for part in parts) == whole.read_text()


def test_batch_output_keeps_each_cause_apart_and_stores_no_failure(study, ids, tmp_path):
    import_replies(study(), batch_output(tmp_path, ids))
    answers = study().answers.drop_duplicates("prompt_id").set_index("prompt_id").loc[ids[:8]]
    assert answers["status"].tolist() == [
        *["ok", "cut_off", "refused", "filtered", "empty", "unparsed", "missing", "missing"]
    ]
    assert answers["served_by"].head(6).tolist() == ["m-1"] * 6


def test_a_batch_of_requests_is_not_taken_for_replies(study, tmp_path):
    with pytest.raises(UserError, match="no row has a reply"):
        import_replies(study(), *write_prompts(study(), tmp_path / "batch.jsonl"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_then_import_loses_nothing(study, ids, tmp_path, suffix):
    import_replies(study(), batch_output(tmp_path, ids))
    export(study(), tmp_path / f"all{suffix}")
    import_replies(study("again"), tmp_path / f"all{suffix}")
    pd.testing.assert_frame_equal(study("again").answers, study().answers)


def test_a_cut_reply_stays_cut_when_only_its_status_was_kept(study, ids, tmp_path):
    path = table(tmp_path, [(ids[0], "Equity: 4", "cut_off")], ["prompt_id", "reply", "status"])
    assert import_replies(study(), path).statuses == {"cut_off": 1}


def test_a_row_for_each_cell_is_stored_once_for_each_prompt(study, ids, tmp_path):
    done = import_replies(study(), table(tmp_path, study().cells.assign(reply="Equity: 5%")))
    assert (done.added, done.remaining) == (len(ids), 0)


def test_a_blank_duplicate_does_not_hide_the_reply(study, ids, tmp_path):
    rows = [(ids[0], ""), (ids[0], "Equity: 5%"), (ids[0], ""), (ids[1], "")]
    assert import_replies(study(), table(tmp_path, rows)).statuses == {"ok": 1, "empty": 1}


def test_an_unknown_id_is_reported_by_row_and_nothing_is_written(study, ids, tmp_path):
    with pytest.raises(UserError, match="row 3: unknown `prompt_id`, such as 'q0'"):
        import_replies(study(), table(tmp_path, [(ids[0], "5%"), ("q0", "5%")]))
    assert not (tmp_path / "out").exists()


def test_conflicting_duplicates_are_reported_by_row(study, ids, tmp_path):
    with pytest.raises(UserError, match="row 2 and row 4: one `prompt_id` has different"):
        import_replies(study(), table(tmp_path, [(ids[0], "5%"), (ids[1], "5%"), (ids[0], "6%")]))


def test_a_changed_reply_is_refused_and_stores_nothing(study, ids, tmp_path):
    import_replies(study(), table(tmp_path, [(ids[0], "5%")]))
    before = files(tmp_path / "out/replies")
    with pytest.raises(UserError, match="row 3: .*--replace"):
        import_replies(study(), table(tmp_path, [(ids[1], "5%"), (ids[0], "6%")]))
    assert files(tmp_path / "out/replies") == before


def test_replace_lets_the_new_reply_count(study, ids, tmp_path):
    import_replies(study(), table(tmp_path, [(ids[0], "5%")]))
    import_replies(study(), table(tmp_path, [(ids[0], "6%")]), replace=True)
    assert study().answers["answer"][0] == 6


def test_a_blank_cell_never_erases_a_reply(study, ids, tmp_path):
    import_replies(study(), table(tmp_path, [(ids[0], "5%")]))
    import_replies(study(), table(tmp_path, [(ids[0], ""), (ids[1], "6%")]), replace=True)
    assert study().answers["answer"].head(2).tolist() == [5, 6]


def test_importing_twice_adds_nothing(study, ids, tmp_path):
    import_replies(study(), path := batch_output(tmp_path, ids))
    before = files(tmp_path / "out")
    assert import_replies(study(), path).unchanged == 6
    assert files(tmp_path / "out") == before


def test_only_the_unanswered_prompts_can_be_written(study, ids, tmp_path):
    import_replies(study(), batch_output(tmp_path, ids))
    path, _ = write_prompts(study(), tmp_path / "left.csv", unanswered=True)
    assert set(pd.read_csv(path)["prompt_id"]) == set(ids[6:])


def test_the_commands_make_the_round_trip(drawn, ids, tmp_path):
    def run(*words):
        return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).output

    said = run("import", drawn.path, table(tmp_path, [(ids[0], "5%")]), "--out", tmp_path / "out")
    run("export", tmp_path / "out", "--to", tmp_path / "all.csv")
    assert f"{len(ids) - 1} of {len(ids)} prompts remain" in said
    assert pd.read_csv(tmp_path / "all.csv")["answer"].dropna().tolist() == [5]
    assert recorded_study(tmp_path / "out").recipe.source == "imported"
