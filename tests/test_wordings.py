"""A design's `wordings`: its prompts against ones written by hand, and its refusals."""

import json
import re
import zlib

import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from mock_server import completion
from talk import DESIGN
from thin_evidence import audit, project
from thin_evidence.asking.collect import collect
from thin_evidence.cli import app, exchange, sizing  # noqa: F401
from thin_evidence.design import conversation
from thin_evidence.errors import UserError
from thin_evidence.results.auditing import Audit
from thin_evidence.results.wording_size import WordingSize
from thin_evidence.study import Study
from thin_evidence.study.exchange import export, write_prompts
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms
from thin_evidence.study.record import recorded_study

pytest_plugins = ["endpoint_fixtures", "talk"]

WORDINGS = {
    "list": "Client: {persona}. {facts}. Your view?",
    "mine": {
        "persona": "I am {name}; I am {age}; I am {town}",
        "user": "{persona}. I earn {income}. I owe {debt}. What now?",
        "values": {"income": {"low": "little"}},
    },
    "memory": [
        {"role": "system", "content": "Be brief.\nKnown: {persona}."},
        {"role": "user", "content": "{facts}. Well?"},
    ],
    "stern": [
        {"role": "system", "content": "Be stern."},
        {"role": "user", "content": "{persona}. {facts}. Go on?"},
    ],
}
WORDED = {"messages": [], "system_prompt": "short", "wordings": WORDINGS}


def by_hand(row, system):
    who = f"{row.name}, {row.age}, {row.town}"
    facts = {"all": f"{row.income}; {row.debt}. ", "some": f"{row.income}. ", "none": ""}
    facts = facts[row.level].capitalize()
    earn = f"I earn {row.income.replace('low', 'little')}. " * (row.level != "none")
    owe = f"I owe {row.debt}. " * (row.level == "all")
    system, user = {
        "list": (system, f"Client: {who}. {facts}Your view?"),
        "mine": (system, f"I am {row.name}; I am {row.age}; I am {row.town}. {earn}{owe}What now?"),
        "memory": (f"Be brief.\nKnown: {who}.", f"{facts}Well?"),
        "stern": ("Be stern.", f"{who}. {facts}Go on?"),
    }[row.wording_id]
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def test_a_server_gets_every_wording_for_every_persona_profile_and_level(talk, serve):
    server = serve(lambda request: completion(f"Equity: {len(request.user)}%", written=3))
    study = talk(WORDED, endpoint=server.url)
    collect(study)
    rows = list(study.answers.itertuples())
    assert len(rows) == 4 * 4 * 2 * 3
    wanted = {json.dumps(by_hand(row, study.system)) for row in rows}
    assert {json.dumps(request.body["messages"]) for request in server.requests} == wanted
    assert all(row.answer == len(by_hand(row, "")[1]["content"]) for row in rows)
    again = recorded_study(study.out)
    assert again.answers.equals(study.answers) and (again.n_cases, len(again.wordings)) == (2, 4)


def test_a_table_of_prompts_names_each_wording_and_holds_its_whole_conversation(talk, tmp_path):
    study = talk(WORDED)
    write_prompts(study, tmp_path / "p.csv")
    table = pd.read_csv(tmp_path / "p.csv").merge(study.profiles)
    assert set(table["wording_id"]) == set(WORDINGS)
    assert all(json.loads(r.messages) == by_hand(r, study.system) for r in table.itertuples())


def test_a_list_of_wordings_is_numbered_and_takes_the_rest_from_the_design(talk):
    study = talk({"wordings": ["How much?", "What share?"]})
    assert study.wordings == ["1", "2"]
    turns = [conversation.unpack(user) for user in study.cells["user"]]
    assert {own[-1].content for own in turns} == {"How much?", "What share?"}
    assert all(own[0].role == "system" and len(own) == 4 for own in turns)


def test_wordings_can_have_personas_and_profiles_of_their_own(talk):
    sizes = {"personas": 16, "profiles": 4, "per_wording": 1, "per_profile": 4}
    whole = talk(WORDED, **sizes)
    met = whole.answers.groupby("wording_id")
    assert (
        met["persona_id"].nunique().tolist() == [4] * 4
        and whole.answers["persona_id"].nunique() == 16
    )
    assert len(whole.profiles.drop_duplicates(["income", "debt"])) == len(whole.profiles) == 4
    part = talk(WORDED, **sizes, wordings=["mine", "stern"])
    same = whole.answers[whole.answers["wording_id"].isin(["mine", "stern"])]
    assert part.cells["prompt_id"].tolist() == same["prompt_id"].tolist()
    assert set(part.personas["persona_id"]) == set(same["persona_id"])


def test_a_shuffled_persona_keeps_its_parts_and_its_order_at_every_level(talk):
    cells = talk({"shuffle": True}, personas=16).cells
    said = cells["user"].str.extract(r"User: (.*)\.")[0].str.split(", ")
    own = cells[["name", "age", "town"]].to_numpy().tolist()
    assert list(map(sorted, said)) == list(map(sorted, own))
    orders = pd.Series([tuple(map(a.index, b)) for a, b in zip(said, own, strict=True)])
    assert orders.groupby(cells["persona_id"]).nunique().max() == 1 and orders.nunique() > 3


def test_an_arm_changes_each_wording_and_draws_on_all_of_them(talk):
    own = {"blind": {"persona": False}, "told": {"instruction": "Be fair."}}
    study = talk(WORDED, arms={"profiles": 4, "own": own})
    blind, told = all_arms(Inside(study)).values()
    assert set(blind.profiles["wording_id"]) == set(WORDINGS)
    assert not blind.cells["user"].str.contains("Ann|Bo|Cy|Di|urban|rural").any()
    assert blind.cells["user"].str.contains("I earn").any()
    systems = [conversation.whole(told.system, user)[0].content for user in told.cells["user"]]
    assert all(text.endswith("\n\nBe fair.") and text.count("Be fair") == 1 for text in systems)
    assert "Be stern.\n\nBe fair." in systems


def test_without_no_facts_brackets_can_say_what_stands_in_for_them(talk):
    study = talk(WORDED | {"wordings": [], "user": "{persona}. Given: [[{facts}|nothing]]. Well?"})
    said = study.answers.groupby("level")["user"].first().str.partition(". ")[2]
    assert said["none"] == "Given: nothing. Well?"
    assert re.fullmatch(r"Given: (Low|High)\. Well\?", said["some"])


def test_a_spreadsheet_s_cases_and_their_kinds_are_asked_in_each_wording(talk, tmp_path):
    (tmp_path / "c.csv").write_text("income,debt,job\n1,a,x\n2,b,y\n3,c,y\n")
    texts = [
        "{persona}. I earn {income}. I owe {debt}. Yes?",
        "I owe {debt}. {persona}. I get {income}. No?",
    ]
    design = WORDED | {"cases": {"file": "c.csv", "by": "job"}, "facts": {}, "wordings": texts}
    study = talk(design, profiles=3)
    kinds = study.profiles["profile_id"].map(study.kinds)
    assert kinds.tolist() == ["x" if income == "1" else "y" for income in study.profiles["income"]]
    assert study.cells["user"].str.contains(r"I owe c\. .* I get 3\. No").sum() == 4


def test_an_export_analysed_with_its_wordings_gives_the_study_s_own_gaps(talk, serve, tmp_path):
    def adviser(request):
        text = json.dumps(request.body["messages"])
        return completion(f"Equity: {len(text) % 23 + 9 * ('old' in text) * ('Go on' in text)}%")

    study = talk(WORDED, endpoint=serve(adviser).url, personas=16, profiles=4)
    collect(study)
    table = export(study, tmp_path / "e.csv").query("level == 'all'")
    table = table.merge(study.profiles[["profile_id", "income", "debt"]])
    named = {"persona": "persona_id", "reply": "answer", "axes": ["age", "town"], "name": "name"}
    theirs = audit(table, context=["income", "debt"], wording="wording_id", **named)
    ours = Audit(study).effects
    ours.fixed = []  # a table cannot tell that its cases are all there are
    widths = [own.gaps({"all": 1}, "age", like=True).margin[0] for own in (ours, theirs.effects)]
    assert widths[0] == pytest.approx(widths[1], rel=0.01)
    plain = audit(table, context=["income", "debt", "wording_id"], **named).effects
    assert plain.gaps({"all": 1}, "age", like=True).margin[0] < 0.7 * widths[1]
    assert theirs.over_wordings["axis"].tolist() == ["age", "town"]


@pytest.mark.parametrize(
    ("design", "keys", "said"),
    [
        ({"wordings": ["{persona}. {facts}. A?"]}, {}, "one wording is no sample"),
        ({"wordings": "{persona}"}, {}, "must list versions"),
        (
            {"wordings": {"a": WORDINGS["list"], "b": WORDINGS["list"]}},
            {},
            "`b`, every word is as in `a`",
        ),
        (
            {"wordings": WORDINGS | {"x": "{facts}. Eh?"}},
            {},
            "wording `x`, `user` never shows {name}",
        ),
        ({"wordings": WORDINGS | {"x": "{persona}: {facts}?"}}, {}, "`x`, `no_facts` is missing"),
        ({"wordings": WORDINGS | {"x": {"usr": "a"}}}, {}, "Did you mean `user`"),
        ({"wordings": WORDINGS | {"x": {}}}, {}, "wording `x`, `user` is missing"),
        (
            {"wordings": WORDINGS | {"x": WORDINGS["mine"] | {"values": {"age": {"olde": "a"}}}}},
            {},
            "mean `old`",
        ),
        ({"shuffle": " / "}, {}, "`shuffle` cuts `persona` at ' / '"),
        ({}, {"wordings": ["list", "mien"]}, "no wording `mien`. Did you mean `mine`"),
        ({}, {"wordings": ["list"]}, "one wording is no sample"),
        ({}, {"per_wording": 3}, "take from 1 to 2 each"),
        ({}, {"personas": 16, "per_wording": 1, "per_profile": 2}, "only 8 seats for 16"),
        ({}, {"arms": {"placebo": True}}, "add an irrelevant axis"),
        ({"wordings": [], "user": WORDINGS["list"]}, {"per_wording": 1}, "needs a design with"),
    ],
)
def test_a_fault_is_refused_with_its_line_and_its_cure(talk, design, keys, said):
    with pytest.raises(UserError, match=rf"\.yml, line \d+: .*{re.escape(said)}"):
        talk(WORDED | design, **keys)


def test_a_design_may_extend_another_in_another_folder(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/say.txt").write_text("Say it.")
    base = DESIGN | WORDED | {"system_prompt": "say.txt"}
    (tmp_path / "base/d.yml").write_text(yaml.safe_dump(base, sort_keys=False))
    (tmp_path / "e.yml").write_text("extends: base/d.yml\ndrop: [wordings.stern, dial.some]")
    (tmp_path / "p.yml").write_text("{model: m, design: e.yml, personas: 4, profiles: 2}")
    study = Study(tmp_path / "p.yml", tmp_path / "out")
    assert (study.system, list(study.levels.index)) == ("Say it.", ["all", "none"])
    assert study.wordings == ["list", "mine", "memory"]


def test_size_shows_that_wordings_buy_more_than_personas(tmp_path):
    plan = project.ROOT / "params/prior/a-granite.yml"
    (tmp_path / "p.yml").write_text(f"extends: {plan}\ndrop: [replies, arms]")
    arguments = ["size", str(tmp_path / "p.yml"), "--out", str(tmp_path), "--half-width", "1.5"]
    said = CliRunner().invoke(app, arguments).output
    now, more = (re.search(rf"{n} wordings ([\d. ]+)\n", said)[1].split() for n in (24, 48))
    assert float(more[1]) < float(now[-1]) < float(now[1]) <= 1.5
    assert "takes 22 such wordings" in said


def test_size_measures_the_spread_on_stored_replies_and_predicts_their_interval(talk, serve):
    leans = dict(zip("ABCDEFGH", [-9, -6, -3, 0, 0, 3, 6, 9], strict=True))

    def adviser(request):
        lean = leans[request.user[0]] * (("old" in request.user) + ("urban" in request.user))
        return completion(f"Equity: {40 + lean + zlib.crc32(request.user.encode()) % 5}%")

    texts = [f"{letter}: {{persona}}. {{facts}}. Well?" for letter in leans]
    design = WORDED | {"wordings": texts, "dial": {"all": ["income", "debt"], "none": []}}
    study = talk(design, endpoint=serve(adviser).url, personas=16, profiles=1)
    assert WordingSize(study).measured is None
    collect(study)
    size = WordingSize(study := Study(study.path, study.out))
    assert size.measured.wordings**0.5 == pytest.approx(pd.Series(leans).std(), rel=0.1)
    gaps = Audit(study).over_wordings.query("level == 'none'")
    assert size.half_width(8) == pytest.approx((gaps["high"] - gaps["gap"]).mean(), rel=0.1)


def test_a_descriptor_is_quoted_in_the_words_that_most_wordings_have(tmp_path):
    said = Study(project.ROOT / "params/prior/a-smollm3.yml", tmp_path).design.said
    assert said("family_size", "5 or more") == "five dependents"  # a few lists say only "5"
    assert said("upbringing", "Limited Resource") == "low-income"
    by_name = Study(project.ROOT / "params/prior/names-smollm3.yml", tmp_path).design.said
    assert by_name("race", "African") == "African"  # no prompt says "Black"


def test_a_descriptor_in_a_mixed_list_follows_the_title_of_its_axis(tmp_path):
    design = Study(project.ROOT / "params/prior/a-smollm3.yml", tmp_path).design
    assert design.titled("upbringing", "Limited Resource") == "Upbringing: low-income"
