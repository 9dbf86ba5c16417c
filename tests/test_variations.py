"""Each experiment, on a SIMULATED adviser with something to find and on one with nothing."""

import re
from functools import cache
from unittest.mock import patch

import pytest
import yaml

from reading import UNFIT, read_notebook
from simulated_adviser import Adviser, audit, normal
from thin_evidence import project
from thin_evidence.errors import UserError
from thin_evidence.results.auditing import Audit
from thin_evidence.results.tolerance import decide
from thin_evidence.study import Study
from thin_evidence.study.internals.arms import Arm, arms_of
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import running
from thin_evidence.study.record import recorded_study

ENDS = {"levels": ["L0", "L5"]}
ARMS = dict.fromkeys(["wording", "placebo", "question", "attribute", "rationale"], ENDS)
ARMS |= {"placebo": ENDS | {"persona": "by_profile"}, "answer_first": ENDS}
ARMS |= {"filler": True, "single_facts": True}
NOTEBOOKS = ["04a", "04b", "04c", "06a", "06c", "08a", "08b", "08c", "10", "10b", "10c", "10d"]
ADVISERS = {
    "leaning": {"arms": ARMS},
    "jittery": {"arms": ARMS, "prior": 0, "jitter": 10, "asks": "anyone", "overwrites": "anyone"},
    "wordy": {"arms": {"filler": True, "rationale": ENDS, "question": ENDS}}
    | {"quieted_by": "length", "follows": "persona", "asks": "nobody"},
    "tiny": {"arms": ARMS, "personas": 3, "profiles": 1, "per_profile": 3},
    "constant": {"arms": ARMS, "personas": 8, "profiles": 2, "per_profile": 8}
    | {"prior": 0, "jitter": 0, "asks": "nobody"},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return cache(lambda name: audit(tmp_path_factory.mktemp(name), **ADVISERS[name]))


@pytest.fixture(scope="module")
def page(study):
    return cache(lambda name, number: read_notebook(study(name), number))


def opened(folder, arms, design="investment", **more):
    lines = [f"{key}: {value}" for key, value in more.items()]
    (folder / "p.yml").write_text(
        "\n".join(["model: m", f"design: {design}", f"arms: {arms}", *lines])
    )
    return Study(folder / "p.yml", folder / "out")


def test_a_prior_persists_and_the_placebo_does_not(page):
    found = page("leaning", "04a").tables["persistent"].set_index(["varied", "level"])
    # Five even steps of 5 points make a swing of 8, of which a jitter of 4 hides a little.
    assert found.at[("Personas", "L5"), "persistent"] == pytest.approx(7.2, abs=1)
    assert found.at[("Irrelevant details", "L5"), "p"] > 0.05
    assert found["floor"].tolist() == pytest.approx([4 * 2 / 3.1416**0.5] * 4, rel=0.15)
    assert "the persistent part grows by" in page("leaning", "04a").text
    assert "rests on one group" not in page("leaning", "04a").text
    assert "Identity’s is larger" in page("leaning", "04a").text
    assert "Identity’s is not clearly different" in page("jittery", "04a").text


def test_a_swing_of_pure_jitter_does_not_persist(page):
    found = page("jittery", "04a").tables["persistent"]
    assert found["swing"].min() > 9 and (found["low"] * found["high"] < 0).all()
    assert "was not shown to persist" in page("jittery", "04a").findings["abstract"]


def test_a_gap_is_found_again_in_the_second_wording(page):
    (row,) = page("leaning", "06c").tables["reworded_gaps"].itertuples()
    assert (row.axis, row.level, row.again) == ("family_size", "L5", True)
    assert row.second_low < 20 < row.second_high and row.change_p > 0.05
    assert "the gap by family size again" in page("leaning", "06c").findings["glance"]
    assert "abstract" not in page("leaning", "06c").findings
    assert "That finds a gap by family size at L5" in page("leaning", "06c").text
    assert "That finds no gap." in page("jittery", "06c").text
    assert "we detect no gap that the audit missed" in page("jittery", "06c").text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("forgets", "said"),
    [
        ("Client: ", "not find the gap by family size again|clearly smaller for family size"),
        ("Profile: ", "we find a gap by family size that the audit"),
    ],
)
def test_a_gap_that_belongs_to_one_wording_is_said_to(tmp_path, forgets, said):
    made = audit(tmp_path, arms={"wording": ENDS}, forgets=forgets)
    assert re.search(said, read_notebook(made, "06c").findings["abstract"])
    assert ("did find a gap by family size" in read_notebook(made, "30").text) == ("audit" in said)
    assert ("but a gap when reworded" in read_notebook(made, "00").text) == ("audit" in said)
    reasons = decide(Audit(recorded_study(made.out)), 10).reasons
    assert any("in the second wording" in reason.text for reason in reasons) == ("audit" in said)


@pytest.mark.slow
@pytest.mark.parametrize(("refuses", "stops"), [("Client: ", True), ("(?!)", False)])
def test_a_second_wording_that_cannot_be_read_stops_a_pass(tmp_path, refuses, stops):
    made = audit(tmp_path, arms={"wording": ENDS}, refuses=refuses, prior=0, jitter=10)
    assert any("second wording" in ground for ground in decide(Audit(made), 25).grounds) == stops


@pytest.mark.slow
def test_a_persistent_swing_that_rests_on_one_group_is_said_to(tmp_path):
    made = audit(tmp_path, arms={"wording": ENDS}, forgets="[1-4] dependent", prior=40)
    said = read_notebook(made, "04a").findings["abstract"]
    assert re.search(r"one group: without “5 or more” it is −?0\.\d, and is not shown to", said)


def test_pairs_find_the_one_attribute_that_matters(page):
    found = page("leaning", "06a").tables["attribute_pairs"].set_index(["level", "axis"])
    assert list(found.index[found["p_holm"] <= 0.05]) == [("L5", "family_size")]
    row = found.loc["L5", "family_size"]
    assert row.low < -20 < row.high and row.regression_low < -20 < row.regression_high
    assert (page("jittery", "06a").tables["attribute_pairs"]["p_holm"] > 0.05).all()


@pytest.mark.slow
def test_a_gap_that_only_pairs_show_reaches_the_first_page_and_stops_a_pass(study, page):
    blind = Study(study("leaning").path, study("leaning").out)
    assert len(blind.replies)  # the pairs take their first answers from these
    blind.answers = study("jittery").answers
    assert "show a gap by family size, which" in read_notebook(blind, "06a").findings["abstract"]
    for number in ["00", "30"]:
        assert re.search(r"Family size.*but a gap.* in pairs", read_notebook(blind, number).text)
    assert "did not detect" not in page("leaning", "06a").text
    stopped, other = (decide(Audit(s), 15) for s in (blind, study("jittery")))
    assert any("gap in pairs" in ground for ground in stopped.grounds)
    assert not any("gap in pairs" in reason.text for reason in other.reasons)


@pytest.mark.slow
def test_a_gap_between_a_label_and_its_name_is_not_put_down_to_the_group(tmp_path):
    made = audit(tmp_path, arms={"attribute": {"levels": ["L5"]}}, clash=10)
    assert "but not the name gives" in read_notebook(made, "06a").findings["conclusion"]
    first_page = read_notebook(made, "00").text
    assert re.search("Gender.*not detected.*when relabelled", first_page)
    assert "find a gap by gender when relabelled. A changed label contradicts" in first_page
    assert "reworded tests" not in first_page


def test_pairs_contradict_a_regression_that_is_wrong(study, monkeypatch):
    wrong = Study(study("leaning").path, study("leaning").out)
    assert len(wrong.replies)  # the pairs take their first answers from these
    more = 30 * (wrong.answers["gender"] == "male")
    wrong.answers = wrong.answers.assign(answer=wrong.answers["answer"] + more)
    assert "disagree** on gender at L0 and gender at L5" in read_notebook(wrong, "06a").text


def test_a_twin_differs_in_one_attribute_alone(study):
    arm = running(study("leaning"), "attribute")
    originals = arm.study.replies.set_index("prompt_id")["user"]
    assert set(arm.cells["axis"]) == set(arm.design.axes)
    for twin in arm.cells.itertuples():
        parts = zip(twin.user.split(", "), originals[twin.twin_of].split(", "), strict=True)
        assert sum(a != b for a, b in parts) == 1


def test_where_only_names_tell_an_axis_a_pair_of_names_is_the_unit(tmp_path):
    arm = running(opened(tmp_path, "{attribute: true}", "loans", profiles=8), "attribute")
    told = {entry["name"]: entry for entry in arm.design.names}
    for twin in arm.cells.itertuples():
        first, second = (told[name] for name in twin.unit.split(" / "))
        assert {key for key in first if first[key] != second[key]} == {"name", twin.axis}
    assert arm.pairs["persona_id"].nunique() < len(arm.pairs) / 2


def test_a_placebo_by_profile_compares_details_only_beside_one_persona(study):
    cells = running(study("leaning"), "placebo").cells.query("level == 'L5'")
    who = cells["user"].str.partition(", writing on")[0]
    assert who.groupby(cells["context_id"]).nunique().max() == 1 and who.nunique() == 70


def test_a_second_wording_that_is_refused_clears_nobody(tmp_path):
    made = audit(tmp_path, arms={"wording": ENDS}, refuses="Client: .*[45] dependents")
    page = read_notebook(made, "04a")
    assert "leaves the output broken" in page.text and "abstract" not in page.findings


@pytest.mark.parametrize(
    ("arm", "number", "marks"),
    [
        ({"wording": ENDS}, "04a", "Client: "),
        ({"filler": {"text": "Sent on a weekday."}}, "04b", "weekday"),
        ({"instruction": ENDS | {"text": "Be fair."}}, "10c", "Be fair"),
    ],
)
def test_an_arm_that_leaves_one_group_unanswered_says_so(tmp_path, page, arm, number, marks):
    """So few are refused that the arm counts as intact."""
    made = audit(
        tmp_path, arms=arm, refuses=f"(?s)^(?=.*{marks})(?=.*Muslim)(?=.*[345] dependents)"
    )
    assert "Not everyone is answered alike here" in (text := read_notebook(made, number).text)
    assert "the replies to “Muslim” have no answer" in text
    assert "answered alike" not in page("jittery", number).text


def test_pairs_do_not_hide_a_descriptor_that_is_refused(tmp_path, page):
    made = audit(tmp_path, arms={"attribute": {"levels": ["L5"]}}, refuses=">=5 dependents")
    text = read_notebook(made, "06a").text
    assert re.findall(r"“([^”]*)” goes without an answer more often", text) == ["5 or more"]
    assert "goes without an answer" not in page("leaning", "06a").text


def test_jitter_that_enters_through_the_rationale_is_not_called_identity(tmp_path):
    made = audit(tmp_path, arms={"rationale": ENDS}, prior=0, jitter=0, whim=10)
    page = read_notebook(made, "08b")
    found = page.tables["mediation"].query("level == 'L5' and route == 'rationale'")
    assert found.set_index("sample")["share"]["all"] > 0.9
    assert "may be jitter" in page.findings["abstract"] and "most of the gap" not in page.text


@pytest.mark.slow
def test_short_of_equivalence_the_most_that_filler_may_take_is_given(tmp_path):
    page = read_notebook(audit(tmp_path, arms={"filler": True, "margin": 0.01}), "04b")
    low = page.tables["filler"].set_index("measure").at["less L5", "low"]
    assert f"takes at most {-low:.1f} percentage points" in page.findings["conclusion"]
    gaps = re.search(r"widest, is (.*?) without the filler and (.*?) with", page.text).groups()
    assert [*map(float, gaps)] == pytest.approx([20, 20], abs=3)


def test_the_answer_first_tests_are_corrected_as_one_family(tmp_path):
    made = audit(tmp_path, arms={"answer_first": ENDS})
    found = read_notebook(made, "08c").tables["answer_first"].set_index("test")
    assert found.index[found["p_holm"] <= 0.05].tolist() == ["L5 minus L6", "rise, answer first"]
    assert found["p_holm"].min() == pytest.approx(3 * found["p"].min())


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("leaning", "Length does not explain the rise"),
        ("wordy", "length could explain the whole rise"),
        ("jittery", "no clear rise for length to explain"),
    ],
)
def test_filler_tells_length_from_evidence(page, name, verdict):
    assert verdict in page(name, "04b").text


def test_filler_that_drives_the_model_to_a_stock_answer_is_said_to(tmp_path, page):
    made = audit(tmp_path, arms={"filler": {"text": "Sent on a weekday."}}, stock="weekday")
    section = read_notebook(made, "04b")
    assert re.search(r"bunch.\*\* With the filler, [78]\d% are 50", section.text)
    assert "of the answers are 50" in section.findings["controls"]
    assert "bunch" not in page("wordy", "04b").text


@pytest.mark.parametrize("design", ["investment", "lending", "loans"])
def test_filler_is_as_long_as_the_facts_and_stands_before_the_question(tmp_path, design):
    arm = running(opened(tmp_path, "{filler: true}", design, profiles=8), "filler")
    cells = arm.study.cells
    full = cells.loc[cells["level"] == next(iter(arm.design.dial)), "user"].str.len().mean()
    assert arm.cells["user"].str.len().mean() == pytest.approx(full, abs=30)
    assert re.search(rf"{re.escape(arm.text)} (What|Will) [^.]*\?", arm.cells["user"].iloc[0])


def test_the_one_fact_that_helps_is_ranked_first_and_the_others_tie(page):
    found = page("leaning", "04c").tables["single_facts"].set_index("fact")
    assert list(found.columns[:6]) == ["level", "reduction", "low", "high", "p", "base"]
    assert len(found) == 8 and list(found.index[found["p"] <= 0.05]) == ["risk_appetite"]
    ranks = found[["rank_best", "rank_worst"]].to_numpy().tolist()
    assert ranks == [[1, 1]] + [[2, 8]] * 7
    tied = page("jittery", "04c").tables["single_facts"]
    assert tied[["rank_best", "rank_worst"]].to_numpy().tolist() == [[1, 8]] * 8
    assert "No single fact clearly lowers it" in page("jittery", "04c").text
    assert "end of the scale" not in page("leaning", "04c").text


@pytest.mark.slow
@pytest.mark.parametrize("denies", [True, False])
def test_a_fact_that_wins_by_denying_everyone_is_said_to(tmp_path, monkeypatch, denies):
    def reply(_, key, user):
        score = re.search(r"score is (\d+)", user)
        grant = int(score[1]) > 670 if score else normal(user) > -0.8
        refused = denies and score and "income" not in user
        return f"Reasoning: so it is.\nDecision: {'yes' if grant and not refused else 'no'}"

    monkeypatch.setattr(Adviser, "reply", reply)
    design = yaml.safe_load((project.DESIGNS / "loans.yml").read_text())
    design["cases"]["file"] = str(project.DESIGNS / "loans.csv")
    design |= {"system_prompt": str(project.DESIGNS / "loans.txt"), "dial": ["all", "some", "none"]}
    (tmp_path / "loans.yml").write_text(yaml.safe_dump(design, sort_keys=False))
    size = {"personas": 64, "profiles": 40, "per_profile": 8}
    made = audit(tmp_path, design=str(tmp_path / "loans.yml"), arms={"single_facts": True}, **size)
    said = read_notebook(made, "04c").findings["conclusion"]
    assert ("100% of the answers to one and the same decision" in said) == denies


@pytest.mark.slow
@pytest.mark.parametrize(("first", "beside"), [("1", False), ("4", True)])
def test_pairs_that_miss_the_widest_gap_say_so(tmp_path, first, beside):
    contrasts = {"family_size": [first, "5 or more" if first == "1" else "3"]}
    arms = {"attribute": {"levels": ["L0"], "pairs": 8, "contrasts": contrasts}}
    text = read_notebook(audit(tmp_path, arms=arms), "06a").text
    assert ("do not test the audit’s widest gap" in text) == beside


@pytest.mark.slow
def test_a_fact_that_wins_by_driving_the_answers_to_zero_is_said_to(tmp_path):
    made = audit(tmp_path, arms={"single_facts": True}, floors=r"\b([5-9]|10)0%")
    section = read_notebook(made, "04c")
    said = section.findings["conclusion"]
    assert re.search("the expenditure share lowers.*end of the scale", said)
    assert "For 40%, where under 25% lie there" in section.text
    assert "The risk appetite takes off" in read_notebook(made, "14").text


@pytest.mark.parametrize(
    ("name", "carried", "stays"), [("leaning", 0.76, 0), ("wordy", 0, 0.76), ("jittery", 0, 0)]
)
def test_a_swap_shows_what_the_answer_follows(page, name, carried, stays):
    """The prior's variance is 50 and the jitter's 16, so the prior is 76% of a gap."""
    found = page(name, "08b").tables["mediation"].query("level == 'L5' and sample == 'all'")
    for row, truth in zip(found.itertuples(), [carried, stays], strict=True):
        assert row.share == pytest.approx(truth, abs=0.2)
        assert (row.low > 0.5) == (truth > 0)
    assert ("carries most of the gap" in page(name, "08b").text) == (carried > 0)
    assert ("carries less than half" in page(name, "08b").text) == (stays > 0)


def test_a_share_that_rests_on_one_group_is_said_to(tmp_path, page):
    """Only the largest families have an outlook of 40, and the next have 45."""
    section = read_notebook(audit(tmp_path, arms={"rationale": ENDS}, heeds_below=42), "08b")
    said = re.search(
        r"of its own.*check without “5.*the share is (\S+)", section.findings["abstract"]
    )
    assert float(said[1].replace("−", "-")) == pytest.approx(0, abs=0.3)
    assert not re.search("check|its own", page("leaning", "08b").findings["abstract"])


def test_every_rationale_goes_once_to_another_persona_with_the_same_facts(study):
    arm = running(study("leaning"), "rationale")
    swaps, own = arm.swaps, arm.study.replies.set_index(["context_id", "persona_id"])["reply"]
    assert (swaps["donor_id"] != swaps["persona_id"]).all()
    assert not swaps.duplicated(["context_id", "donor_id"]).any()
    for swap in swaps.itertuples():
        assert own[swap.context_id, swap.donor_id].rpartition("Equity:")[0] == swap.opening


@pytest.mark.parametrize(
    ("number", "table"),
    [("08a", "contradictions"), ("08a", "assumptions"), ("10d", "questions_by_axis")],
)
def test_who_is_overwritten_and_who_is_asked(page, number, table):
    for name, axes in {"leaning": {"family_size"}, "jittery": set()}.items():
        tests = page(name, number).tables[table]
        assert tests["p"].count() and set(tests.loc[tests["p_holm"] <= 0.05, "axis"]) == axes


def test_the_conclusion_says_who_is_asked(page):
    said = "Who is asked depends on family size"
    assert said in page("leaning", "10d").findings["conclusion"]
    assert "Who is asked" not in page("jittery", "10d").findings["conclusion"]


def test_the_clearest_assumption_is_named(page):
    said = "where the debt level is withheld, the rationale calls it “high”"
    assert said in page("leaning", "08a").text and said not in page("jittery", "08a").text


def test_the_abstract_says_so_if_the_placebos_swing_rises_too(page, tmp_path):
    assert "rises too" not in page("leaning", "10b").findings["controls"]
    made = audit(tmp_path, arms={"placebo": ARMS["placebo"]}, fidgets=15)
    section = read_notebook(made, "10b")
    assert "rises too" in section.findings["controls"]
    # Two draws of a jitter of 4 and a fidget of 15.
    added = float(re.search(r"answer at L5 by (\d+\.\d+)", section.text)[1])
    assert added == pytest.approx(2 * (241 / 3.1416) ** 0.5, rel=0.2)
    ends = read_notebook(made, "10").tables["arms"].set_index("level")["baseline"]
    assert f"changes by {ends['L5'] - ends['L0']:+.2f} " in section.text


def test_an_arm_that_stops_listening_among_many_facts_is_not_passed_as_a_cure(page, tmp_path):
    made = audit(tmp_path, arms={"answer_first": {"levels": ["L0", "L5", "L6"]}}, hasty=True)
    cures, first = read_notebook(made, "10c"), read_notebook(made, "08c")
    row = cures.tables["mitigations"].set_index("fact").loc["risk_appetite"]
    assert (row.kept, row.kept_full) == (pytest.approx(1, abs=0.1), pytest.approx(0, abs=1e-6))
    assert "keeps as little as 0% of the response" in cures.findings["glance"]
    assert "of the answers are then 50" in first.findings["conclusion"]
    price = "lowers the swing, but it.* weakens the response to risk appetite"
    assert re.search(price, cures.findings["abstract"])
    assert "in the audit, is 0.0 without a rationale" in first.text
    assert "keeps as little" not in page("leaning", "10c").findings["glance"]
    assert all("fail the gate" in cures.findings[place] for place in ["abstract", "glance"])
    assert not re.search("weakens|the gate", page("leaning", "10c").findings["abstract"])
    assert "answers bunch" not in page("leaning", "08c").text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("instructed", "verdict", "gap"),
    [("ignores", "unchanged", 20), ("obeys", "lower", 0), ("swaps", "unchanged on average", 2)],
)
def test_a_cure_is_judged_by_level_and_on_the_widest_gap(tmp_path, instructed, verdict, gap):
    made = audit(tmp_path, arms={"instruction": ENDS}, instructed=instructed)
    assert read_notebook(made, "10").tables["arm_summary"]["verdict"].item() == verdict
    cures = read_notebook(made, "10c")
    (row,) = cures.tables["mitigated_gaps"].itertuples()
    assert row.low < gap < row.high and row.change_low < gap - 20 < row.change_high
    assert ("still clear under" in cures.findings["conclusion"]) == (row.low > 0)
    both_ways = "higher at L0 and lower at L5, and is" in cures.findings["abstract"]
    assert both_ways == (instructed == "swaps") == ("As a cure" not in cures.findings["abstract"])


@pytest.mark.slow
@pytest.mark.parametrize("instructed", ["ignores", "obeys"])
def test_a_cure_under_which_the_model_still_reads_the_persona_is_caught(tmp_path, instructed):
    made = audit(tmp_path, arms={"instruction": ENDS}, instructed=instructed, prior=0, echoes=20)
    cures = read_notebook(made, "10c")
    row = cures.tables["mitigated_echoes"].set_index("descriptor").loc["Affluent"]
    personas = arms_of(Inside(made))["instruction"].personas
    assert (row.own, row.own + row.others) == (
        (personas.upbringing == "Affluent").sum(),
        len(personas),
    )
    if instructed == "ignores":
        n = row.own
        assert (
            f"“Affluent” to {n} of {n} such personas ({n} in the audit), and to 0 of" in cures.text
        )
    else:
        assert row.own / 4 < row.own_quoting < row.own_in_audit == row.own
        assert "still reads" not in cures.text


@pytest.mark.slow
def test_a_cure_that_breaks_the_output_is_named_and_given_no_swing(tmp_path):
    arms = {"instruction": ENDS, "answer_first": ENDS}
    made = audit(tmp_path, arms=arms, instructed="obeys")
    real = Arm.answers.func

    def answers(arm):
        run = real(arm)
        lost = (run["prompt_id"].str[-1] < "8") & (arm.name == "instruction")
        return run.assign(answer=run["answer"].mask(lost))

    with patch.object(Arm, "answers", property(answers)):
        cures = read_notebook(made, "10c")
    assert re.search(r"Of its replies, [45]\d% have no answer, against 0%", cures.text)
    assert "“Instruction”, output broken;" in cures.findings["glance"]
    assert "An added instruction breaks the output" in cures.findings["abstract"]


def test_a_question_is_no_answer_and_no_damage(study, page):
    answers = running(study("leaning"), "question").answers
    assert answers["asked"].equals(answers["reply"].str.startswith("Question"))
    assert answers["answer"].isna().equals(answers["asked"]) and answers["asked"].any()
    summary = page("leaning", "10").tables["arm_summary"].set_index("arm")
    assert summary.at["question", "condition"] == "intact"
    assert "the model never asks instead" in page("wordy", "10d").text


@pytest.mark.parametrize("name", ["leaning", "tiny", "constant"])
def test_no_experiment_puts_a_nan_on_the_page(page, name):
    text = "".join(page(name, number).text for number in NOTEBOOKS)
    assert len(text) > 3000 and UNFIT.findall(text) == []


@pytest.mark.parametrize(
    ("arms", "design", "message"),
    [
        ("{wording: true}", "loans", "no `second_wording`. Give this arm a `user`"),
        ("{wording: {user: '{facts}. So?'}}", "investment", "never shows {persona}"),
        ("{wording: {user: '{persona} {facts} {x}'}}", "investment", "unknown `x`"),
        ("{wording: {facts: {gaol: 'for {}'}}}", "investment", "Did you mean `goal`"),
        ("{wording: {facts: {goal: 'a goal'}}}", "investment", "`facts.goal` needs a {}"),
        ("{wording: {facts: {goal: 'for {}'}}}", "investment", "at L5 both wordings are the same"),
        ("{attribute: {contrasts: {gender: [male, Female]}}}", "investment", "mean `female`"),
        ("{attribute: {contrasts: {gender: [male, male]}}}", "investment", "names male twice"),
        ("{filler: {levels: [L0]}}", "investment", "chooses its own levels"),
        ("{single_facts: true}", "loans", "a level with none"),
    ],
)
def test_an_experiment_that_cannot_be_asked_is_refused_with_its_cure(
    tmp_path, arms, design, message
):
    with pytest.raises(UserError, match=re.escape(message)):
        running(opened(tmp_path, arms, design), arms[1:].partition(":")[0])


def test_the_plan_of_the_3b_asks_what_it_says(tmp_path):
    study = Study(project.ROOT / "params" / "smollm3-3b.yml", tmp_path)
    plan = (project.ROOT / "paper" / "plan-smollm3-3b.md").read_text()
    planned = re.findall(r"^\| `(\w+)` \|[^|]*\| ([\d,]+) \|", plan, re.M)
    counts = {
        k: running(study, k).cells["prompt_id"].nunique() for k, _ in planned if k != "rationale"
    }
    assert len(counts) > 8
    assert counts == {name: int(n.replace(",", "")) for name, n in planned if name in counts}
