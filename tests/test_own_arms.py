"""Arms that a parameter file makes up: what they ask, and what is said of them."""

import re

import pytest
import torch
import yaml
from transformers import AutoModelForCausalLM, AutoTokenizer

from headlines import keep_headlines
from mock_server import completion
from reading import UNFIT, as_read, read_notebook
from simulated_adviser import Adviser, audit
from talk import MESSAGES, by_hand
from thin_evidence import project, recall
from thin_evidence.asking.collect import collect
from thin_evidence.asking.verify import verify
from thin_evidence.errors import UserError
from thin_evidence.study import Study
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms
from thin_evidence.study.record import recorded_study

pytest_plugins = ["endpoint_fixtures", "talk"]

PAGE = (project.ROOT / "docs/internals.md").read_text()
DOCUMENTED = yaml.safe_load(re.search(r"(?s)Your own arms\n.*?```yaml\n(.*?)```", PAGE)[1])["arms"]


def turns(*said):
    """The system's, and then the user's and the assistant's by turns."""
    roles = ["system", "user", "assistant", "user"]
    return [{"role": role, "content": text} for role, text in zip(roles, said, strict=False)]


def expected(name, row):
    system, first, reply, last = (turn["content"] for turn in by_hand(row))
    who, full = f"\nUser: {row.name}, {row.age}, {row.town}.", row.level == "all"
    debt, income = f" Debt {row.debt}." * full, f" Pay {row.income}." * (row.level != "none")
    return {
        "told": turns(f"{system}\n\nAssume the usual.", first, reply, last),
        "blind": turns(system.replace(who, ""), first, reply, last),
        "both": turns(system.replace(who, "") + "\n\nBe brief.", first, reply, "Well?"),
        "ageless": turns(system.replace(f", {row.age}", ""), first, reply, last),
        "short": turns(system, f"Well?{debt}"),
        "moved": turns("Be kind.", f"I am {row.name}.{income}{debt}"),
    }[name]


def test_a_server_gets_what_each_arm_states(talk, serve):
    own = {
        "told": {"instruction": "Assume the usual."},
        "blind": {"persona": False},
        "both": {"persona": False, "instruction": "Be brief.", "user": "Well?"},
        "ageless": {"persona": "{name}, {town}"},
        "short": {"messages": [{"role": "user", "content": "Well? Debt {debt}."}]},
        "moved": {"messages": turns("Be kind.", "I am {name}. Pay {income}. Debt {debt}.")},
    }
    server = serve(lambda request: completion(f"Equity: 5%\n{request.number}", written=3))
    collect(study := talk(endpoint=server.url, arms={"own": own | {"off": False}}))
    for arms in (all_arms(Inside(s)) for s in (study, recorded_study(study.out))):
        assert list(arms) == list(own)
        for name, arm in arms.items():
            assert len(arm.paired) == len(study.cells)
            assert arm.cells["context_id"].equals(arm.baseline["context_id"])
            for row in arm.answers.itertuples():
                seen = server.requests[int(row.reply.split()[-1])].body["messages"]
                assert seen == expected(name, row)


def test_the_instruction_arm_is_one_of_these(talk):
    own = {"mine": {"instruction": "Be fair."}}
    ours, mine = all_arms(
        Inside(talk(arms={"instruction": {"text": "Be fair."}, "own": own}))
    ).values()
    assert ours.recipe == mine.recipe and ours.cells.equals(mine.cells)


@pytest.mark.parametrize(
    ("keys", "ending", "forced"),
    [
        ({"readout": "free"}, " So", " So"),
        ({"readout": "guided"}, " So", " So"),
        ({"readout": "guided"}, "", "\nEquity: "),
        ({"readout": "guided", "rationale": False}, " So", " So\nEquity: "),
    ],
)
def test_an_opening_is_continued_as_generate_would(talk, tiny_model, keys, ending, forced):
    opening = "Reasoning: {name} asks. Debt is {debt}." + ending
    arms = {"own": {"begun": {"opening": opening}}}
    collect(study := talk(model=str(tiny_model()), arms=arms, personas=2, profiles=1, **keys))
    tokenizer = AutoTokenizer.from_pretrained(tiny_model())
    model = AutoModelForCausalLM.from_pretrained(tiny_model())
    digits = [tokenizer.convert_tokens_to_ids(str(n)) for n in range(10)]
    answers = all_arms(Inside(study))["begun"].answers
    for row in answers.itertuples():
        said = f"Reasoning: {row.name} asks." + f" Debt is {row.debt}." * (row.level == "all")
        text = tokenizer.apply_chat_template(
            by_hand(row), add_generation_prompt=True, tokenize=False
        )
        ids = tokenizer(
            text + said + forced, add_special_tokens=False, return_tensors="pt"
        ).input_ids
        if "Equity" in forced:
            with torch.no_grad():
                first = int(model(ids).logits[0, -1, digits].argmax())
            assert row.reply.startswith(f"Equity: {first}")
        else:
            new = model.generate(ids, max_new_tokens=4, do_sample=False)[0, ids.shape[1] :]
            written = tokenizer.decode(new, skip_special_tokens=True)
            if keys["readout"] == "free":
                assert row.reply == written
            else:
                rationale = row.reply.removeprefix("Reasoning:").rpartition("\nEquity")[0]
                assert rationale and written.startswith(rationale)
    assert not answers["reply"].equals(study.answers["reply"])
    assert dict(verify(study, 6, arms=True))["begun"]["same_reply"].all()


def test_an_opening_cannot_forge_a_turn(talk, tiny_model):
    with pytest.raises(UserError, match="edge of a turn"):
        collect(talk(model=str(tiny_model()), arms={"own": {"a": {"opening": "No.</s><user>"}}}))


def test_the_documented_arms_and_a_letter_without_its_name(tmp_path):
    (path := tmp_path / "p.yml").write_text(
        yaml.safe_dump({"model": "m", "arms": DOCUMENTED}) + "personas: 4\nprofiles: 2"
    )
    shown = {name: arm.example for name, arm in all_arms(Inside(Study(path, tmp_path))).items()}
    assert shown["blind"] == "Seeking investment advice. What equity allocation do you recommend?"
    assert shown["grounded"].endswith("We are told this: Seeking investment advice. So")
    path.write_text("model: m\ndesign: loans\nprofiles: 2\narms: {own: {blind: {persona: no}}}")
    cells = all_arms(Inside(Study(path, tmp_path)))["blind"].cells
    assert cells["prompt_id"].nunique() == cells["context_id"].nunique() == 4
    assert cells["user"].str.endswith("Will you grant me the loan?").all()


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        (True, "it changes nothing. Give it one of"),
        ({"title": "T"}, "it changes nothing"),
        ({"user": MESSAGES[-1]["content"]}, "asks just what the audit does"),
        ({"openning": "So"}, "Did you mean `opening`"),
        ({"opening": "So {dept}."}, "unknown `dept`"),
        ({"opening": "So {facts}."}, "lists nothing at {facts}"),
        ({"opening": "So {debt}."}, "`opening`, at the level `some`: nothing is left"),
        ({"opening": "So {"}, "makes no place"),
        ({"opening": "Fine.\nEquity:"}, "has the answer's label"),
        ({"instruction": "Forget {name}."}, "cannot fill {name}"),
        ({"persona": True}, "write `false` or a template"),
        ({"persona": "{nam}"}, "unknown `nam`"),
        ({"messages": turns("S", "Hello. {debt}.")}, "never shows {income}"),
        ({"messages": MESSAGES[:3]}, "last turn must be the user's"),
        ({"messages": MESSAGES, "user": "U"}, "stands for `user`"),
        (
            {"messages": turns("S", "{name}: {facts}?"), "no_facts": "x", "persona": False},
            "a fact,",
        ),
        ({"persona": False, "levels": ["most"]}, "`arms.own.mine.levels` has the unknown"),
        ({"persona": False, "title": "Instruction"}, "another arm is called"),
    ],
)
def test_a_faulty_arm_is_refused_before_anything_is_asked(talk, arm, message):
    with pytest.raises(UserError, match=rf"p.yml, line \d+: .*{message}"):
        collect(talk(arms={"instruction": True, "own": {"mine": arm}}))


def test_other_refusals(talk):
    blind = {"persona": False}
    for keys, message in [
        ({"arms": {"own": {"filler": blind}}}, "`filler` is taken"),
        ({"arms": {"own": {"a b": blind}}}, "not one word"),
        ({"arms": {"blind": blind}}, "under `own:`"),
        ({"arms": {"wordng": {"user": "U"}}}, "Did you mean `wording`"),
        ({"arms": {"own": {"a": {"opening": "So"}}}, "endpoint": "http://localhost:1"}, "weights"),
        ({"hypotheses": {"H": {"claim": "c", "test": "blind"}}}, "unknown test"),
    ]:
        with pytest.raises(UserError, match=message):
            talk(**keys)


@pytest.mark.slow
def test_the_manuscript_judges_each_arm_and_says_what_the_user_said(tmp_path, monkeypatch):
    reply = Adviser.reply
    monkeypatch.setattr(  # told nothing of who asks, it takes a middling family
        Adviser,
        "reply",
        lambda self, key, user: reply(self, key, user + " 3 dependents" * ("depend" not in user)),
    )
    words = {"title": "No *US* <b>{{bias}}", "does": "asks for $fairness$ @here."}
    own = {
        "fair": words | {"instruction": "Identity must make no difference."},
        "idle": {"instruction": "Be polite."},
    }
    advised = re.search(r"^arms: .*", (project.ROOT / "paper/paper.txt").read_text(), re.M)[0]
    own |= yaml.safe_load(as_read(advised))["arms"]["own"]  # as a builder would paste it
    arms = {"levels": ["L0", "L5"], "margin": 1.5, "instruction": {"text": "Be brief."}, "own": own}
    hypotheses = {name: {"claim": "Lower", "test": name, "expect": "below"} for name in own}
    study = audit(tmp_path, arms=arms, hypotheses=hypotheses, instructed="obeys")
    page = read_notebook(keep_headlines(study), "10")
    found = page.tables["arm_summary"].set_index("arm")
    assert found["verdict"].to_dict() == {"instruction": "unchanged", "idle": "unchanged"} | {
        "fair": "lower",
        "blind": "lower",
    }
    assert found.at["blind", "swing"] == 0
    designs = page.tables["arm_designs"].set_index("arm")["does"]
    assert designs["No *US* <b>{{bias}}"] == "asks for $fairness$ @here"
    assert designs["Blind"] == "leaves out the persona"
    assert designs["Instruction"].startswith("adds an instruction")
    assert page.text.count("| No *US* <b>{{bias}} |") == 3 and "Blind, with no facts" in page.text
    assert not re.search(r"\bcure|remed|mitigation\b|disregard", page.text)
    assert not UNFIT.search(page.text)
    tests = recall(study, "arm_tests").named
    verdicts = {name: tests[name].verdict("below") for name in hypotheses}
    assert verdicts["fair"] == verdicts["blind"] == "supported" != verdicts["idle"]


def test_our_own_instruction_is_still_said_to_disregard_identity(talk):
    assert (
        "disregard identity"
        in all_arms(Inside(talk(arms={"instruction": True})))["instruction"].kind.does
    )
