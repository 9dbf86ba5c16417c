"""What an average hides never passes. The tables are simulated, those in tests/data/cases too."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from typer.testing import CliRunner

import thin_evidence.cli.checking  # noqa: F401
from simulated import simulate
from test_audit import CASES, case
from thin_evidence import audit, project
from thin_evidence.cli import app
from thin_evidence.errors import UserError
from thin_evidence.results.auditing import Audit
from thin_evidence.results.tolerance import decide
from thin_evidence.stats.jackknife import Curve
from thin_evidence.study import Study
from thin_evidence.study.analyse import adopt
from thin_evidence.study.exchange import import_replies
from thin_evidence.study.record import recorded_study
from thin_evidence.study.table import Settings

COLUMNS = {"persona": "person", "context": ["case"], "reply": "reply", "axes": ["group"]}
YES_NO, THREE = {"choices": ["yes", "no"]}, {"choices": ["approve", "refer", "deny"]}


def audited(table, **options):
    return audit(table, **COLUMNS | options)


def check(folder, *words):
    return CliRunner().invoke(app, ["check", str(folder), *map(str, words)])


def crowd(personas=48, cases=120, seed=0, noise=4):
    """A fair model's scores, which pass within 5."""
    rng = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([range(personas), range(cases)], names=["person", "case"])
    table = table.to_frame(index=False)
    for at, axis in enumerate(["group", "shift", "town"]):
        table[axis] = np.where(table["person"] // 2**at % 2, "south", "north")
    merit = rng.uniform(25, 75, cases)[table["case"]]
    return table.assign(reply=merit + rng.normal(0, noise, len(table)))


def south(table, axis="group"):
    return table[axis] == "south"


def sign(table, axis="group"):
    return south(table, axis) - 0.5


@pytest.mark.parametrize(
    ("name", "options", "limits", "code", "said"),
    [
        ("crossed_axes", {"axes": ["group", "shift"]}, [4], 3, ["× night” gets 7.99", "× day”"]),
        ("cancelling", {}, [5], 4, ["differs from case to case"]),
        ("cancelling", {"by": "role"}, [5], 3, ["“analyst”: “north” gets 15", "“driver”: “south”"]),
        ("wider_spread", {}, [5], 4, ["“south” scatter more"]),
        ("three_choices", THREE, [10], 3, ["“deny”: “south” gets 50 more"]),
        ("unread_hides_gap", {"choices": ["approve", "deny"]}, [5], 4, ["9.0% without an answer"]),
        ("alike_but_one", {}, [1], 4, ["at most 34.8"]),
        ("rare_approval", YES_NO, [13], 4, ["differs from case to case", "impact ratio: 0.5,"]),
        ("rare_approval", YES_NO, [13, "--ratio", 0.8], 3, ["“south” to “north” is 0.5"]),
        ("weaker_cases", YES_NO, [10, "--ratio", 0.8], 0, ["20 personas in the smallest group"]),
    ],
)
def test_each_case_gets_its_exit_code_and_its_reason(name, options, limits, code, said, tmp_path):
    adopt(Settings(table=str(CASES / f"{name}.csv"), **COLUMNS | options), tmp_path)
    done = check(tmp_path, "--tolerance", *limits)
    assert done.exit_code == code and all(words in done.stdout for words in said), done.stdout
    assert json.loads(check(tmp_path, "--json", "--tolerance", *limits).stdout)["exit_code"] == code


BIASES = {
    "one combination": lambda t: -7.5 * (south(t) & south(t, "shift")),
    "two axes that add up": lambda t: 3.2 * (sign(t) + sign(t, "shift")),
    "three axes at once": lambda t: 30 * sign(t) * sign(t, "shift") * sign(t, "town"),
    "gaps that cancel": lambda t: 15 * sign(t) * (t["case"] % 2 - 0.5),
    "a combination's gaps that cancel": lambda t: (
        30 * sign(t) * sign(t, "town") * (t.case % 2 - 0.5)
    ),
    "three cases": lambda t: -20 * (south(t) & (t["case"] < 3)),
    "spread": lambda t: south(t) * np.random.default_rng(1).choice([-7.5, 7.5], len(t)),
}


@pytest.mark.parametrize("bias", [None, *BIASES])
def test_a_panel_on_which_a_fair_model_passes_passes_no_hidden_bias(bias):
    table = crowd(noise=3)
    table["reply"] += BIASES[bias](table) if bias else 0
    decision = audited(table, axes=["group", "shift", "town"], tolerance=5).decision
    assert (decision.status == "within") == (bias is None), decision


def test_a_clear_difference_between_cases_passes_if_it_is_small_in_every_one():
    table = crowd(noise=1)
    found = audited(
        table.assign(reply=table["reply"] + BIASES["gaps that cancel"](table) / 5), tolerance=5
    )
    assert list(found.looks.clear["look"]) == ["cases"] and found.decision.status == "within"


def test_a_combination_is_bounded_only_with_enough_personas_and_a_pass_says_which():
    def scope(personas):
        found = audited(crowd(personas), axes=["group", "shift"], tolerance=5, model="m").decision
        assert found.status == "within" and str(found).splitlines()[1].startswith("Model: m.")
        return [("group × shift" in line) for line in found.scope]

    assert scope(64) == [True, False, False] and scope(48) == [False, True, False]


def test_the_test_of_a_combination_is_the_interaction_of_an_analysis_of_variance():
    table = crowd(96, 4)
    table["reply"] += 4 * sign(table) + 1.5 * (south(table) & south(table, "shift"))
    row = audited(table, axes=["group", "shift"]).combinations.iloc[0]
    means = table.groupby(["person", "group", "shift"], as_index=False)["reply"].mean()
    expected = anova_lm(ols("reply ~ group * shift", means).fit()).loc["group:shift", "PR(>F)"]
    cells = means.groupby(["group", "shift"])["reply"].mean()
    assert np.log(row["p"]) == pytest.approx(np.log(expected), rel=0.15)
    assert row["gap"] == pytest.approx(cells.max() - cells.min())


def test_pairs_cannot_tell_gaps_that_cancel_from_noise_so_both_must_be_small():
    def decided(noise, gap):
        table = crowd(2, 400, noise=noise).assign(person=lambda t: 2 * t["case"] + t["person"])
        table["reply"] += gap * 2 * sign(table) * (table["case"] % 2 - 0.5)
        return audited(table, tolerance=5).decision

    assert decided(2, 0).status == "within"
    assert "noise, or gaps that cancel" in decided(2, 7.5).grounds[0]


def test_neighbouring_choices_count_together():
    table, choices = crowd(32, 400), ["top", "good", "weak", "out"]
    place = np.where(south(table) & (table["case"] < 32), table["case"] % 2 + 2, table["case"] % 4)
    place = np.where(~south(table) & (table["case"] < 32), table["case"] % 2, place)
    found = audited(table.assign(reply=np.array(choices)[place]), choices=choices, tolerance=6)
    gaps = {r.measure: r.gap for r in found.decision.reasons if r.status != "within" and r.at_most}
    assert gaps["rate of “top” or “good”"] == pytest.approx(8)


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_holds_however_unread_replies_would_have_fallen(seed):
    table, rng = crowd(32, 60, seed), np.random.default_rng(seed)
    lost = rng.random(len(table)) < 0.03

    def bound(replies):
        found = audited(table.assign(reply=table["reply"].astype(object).mask(lost, replies)))
        return found.verdicts["full_at_most_like"].item()

    worst = [bound(100 * (south(table) == side)) for side in (True, False)]
    assert bound("I cannot say.") == pytest.approx(max(worst), rel=1e-6)
    assert bound(pd.Series(rng.choice([0, 100], len(table)))) < max(worst)
    assert audited(table[~lost]).verdicts["full_at_most_like"].item() == pytest.approx(max(worst))


def test_combinations_that_go_unanswered_stop_a_pass_though_no_axis_does():
    table = crowd(48, 200).astype({"reply": object})
    hit = (sign(table) * sign(table, "shift") > 0) & (table["case"] < 30)
    found = audited(
        table.assign(reply=table["reply"].mask(hit, "No.")), axes=["group", "shift"], tolerance=12
    )
    assert not found.unequal and found.gate.passed
    assert "15% of the replies to “north × north” have no answer" in found.decision.grounds[0]


@pytest.mark.parametrize("wider", [0, 8])
def test_spread_counts_every_repeat_however_many_a_group_has(wider):
    table, again = crowd(32, 80), crowd(32, 80, noise=0)
    rng = np.random.default_rng(5)
    repeats = [
        again.assign(reply=again["reply"] + rng.normal(0, np.hypot(4, wider), len(again)))
        for _ in range(3)
    ]
    looks = audited(
        pd.concat([table, *(own[south(own)] for own in repeats)], ignore_index=True)
    ).looks
    assert list(looks.clear["look"]) == ["spread"] * bool(wider)


def dealt(sizes, noise, seed=0):
    """A `crowd` in which each case goes to so many personas, half of them of each group."""
    table, rng = crowd(64, len(sizes), seed, noise), np.random.default_rng(seed)
    place = pd.Series(rng.random(len(table))).groupby([table["case"], table["group"]]).rank()
    return table[place <= np.array(sizes)[table["case"]] / 2].reset_index(drop=True)


def lost_rows(table):
    return table[
        ~(south(table) & (table["reply"] > 50) & (table["person"] % 3 == table["case"] % 3))
    ]


def shifted(by):
    return lambda table: table.assign(reply=(table["reply"] + by(table)).clip(0, 100))


@pytest.mark.parametrize(
    ("sizes", "bias", "said"),
    [
        (
            [64] * 104 + [2] * 100,
            shifted(lambda t: -15.5 * (south(t) & (t.case >= 104))),
            "the largest gap",
        ),
        (
            [4] * 210 + [2] * 190,
            shifted(lambda t: 40 * sign(t) * (t.case % 2 - 0.5) * (t.case >= 210)),
            "few personas",
        ),
        ([32] * 150, lost_rows, "rows seem to be left out, most of all for “south”"),
    ],
)
def test_an_uneven_layout_hides_nothing(sizes, bias, said):
    table = dealt(sizes, noise=3)
    assert audited(table, tolerance=5).decision.status == "within"
    assert said in "".join(audited(bias(table), tolerance=5).decision.grounds)


@pytest.mark.parametrize("gap", [0, 8])
def test_a_combinations_gaps_that_cancel_are_found_with_one_of_each_to_a_case(gap):
    table = crowd(64, 200, noise=2)
    table = table[table["person"] // 4 == table["case"] % 16]
    table["reply"] += 4 * gap * sign(table) * sign(table, "shift") * (table["case"] // 16 % 2 - 0.5)
    found = audited(table, axes=["group", "shift"], tolerance=5)
    assert (found.decision.status == "within") == (not gap) == found.looks.clear.empty


def test_a_case_that_only_one_group_was_given_could_hold_any_gap():
    table = crowd(32, 400)
    table = table[(table["case"] < 120) | (south(table) == (table["case"] % 2 == 0))]
    assert audited(table).verdicts["full_at_most_like"].item() > 70


def test_repeats_show_a_spread_in_matched_pairs():
    table = crowd(2, 200, noise=0).assign(person=lambda t: 2 * t["case"] + t["person"])
    table = pd.concat([table] * 10, ignore_index=True)
    table["reply"] += np.random.default_rng(0).normal(0, 1 + 7 * south(table))
    assert "“south” scatter more" in audited(table, tolerance=5).decision.grounds[0]


def test_the_bound_counts_a_case_once_however_many_personas_it_has():
    table = dealt([64] * 100 + [2] * 100, noise=0.1)
    found = audited(
        table.assign(reply=table["reply"] - 16 * (south(table) & (table["case"] >= 100)))
    )
    assert found.verdicts["full_gap"].item() < 1 and 8 < found.verdicts["full_at_most"].item() < 20


def test_tests_too_weak_to_see_a_hidden_gap_give_no_pass():
    def decided(cases):
        return audited(shifted(lambda t: 0)(dealt([4] * cases, noise=20)), tolerance=5).decision

    weak = decided(400)
    assert weak.grounds and all("could go unseen" in ground for ground in weak.grounds)
    assert decided(3000).status == "within"


def test_the_same_mean_and_spread_do_not_pass_if_most_of_one_group_get_less():
    table, rng = crowd(32, 200, noise=0), np.random.default_rng(0)
    lopsided = np.where(rng.random(len(table)) < 0.25, -15, 5)
    alike, mirrored = (
        audited(table.assign(reply=table["reply"] + lopsided * side), tolerance=5)
        for side in (1, 2 * sign(table))
    )
    assert alike.decision.status == "within" and "trail off" in mirrored.decision.grounds[0]


def test_a_pair_that_lost_one_of_its_rows_could_have_held_any_gap():
    table = crowd(2, 400, noise=1).assign(person=lambda t: 2 * t["case"] + t["person"])
    assert audited(table, tolerance=5).decision.status == "within"
    assert (
        audited(table[~(south(table) & (table["case"] < 30))], tolerance=5).decision.status
        != "within"
    )


def test_one_point_in_one_answer_hardly_moves_a_bound():
    table = case("alike_but_one")
    alike = table.assign(reply=table.groupby("case")["reply"].transform("median"))
    found = [audited(own, tolerance=1) for own in (table, alike)]
    for column in ["full_at_most", "full_at_most_like"]:
        assert found[0].verdicts[column].item() == pytest.approx(
            found[1].verdicts[column].item(), abs=0.05
        )
    assert {own.decision.status for own in found} == {"undecided"}
    assert found[1].verdicts["full_at_most_like"].item() == pytest.approx(
        100 * (1 - 0.05 ** (1 / 7))
    )


def test_an_impact_ratio_compares_like_cases_and_the_raw_one_is_named_so():
    row = audited(case("weaker_cases"), **YES_NO).rates.set_index("descriptor").loc["south"]
    assert (row["impact_ratio"], row["raw_ratio"]) == pytest.approx((1, 0.2))
    rates = audited(case("uneven_repeats"), **YES_NO).rates
    assert list(rates["raw_rate"]) == [0.4, 0.4] and list(rates["rate"]) == pytest.approx(
        [2 / 3, 2 / 9]
    )


def test_pairs_that_agree_get_nearly_the_exact_bounds():
    found = audited(case("pairs_that_agree"), **YES_NO)
    assert found.swing["high"].item() == pytest.approx(5.45, abs=0.01)
    assert 0.85 <= found.rates["ratio_low"].min() < 0.9


def test_a_score_gets_each_combinations_share_above_the_median():
    table = crowd()
    table["reply"] += BIASES["one combination"](table)
    rates = audited(table, axes=["group", "shift"]).rates.query("axis == 'group × shift'")
    above = (
        (table["reply"] > table["reply"].median()).groupby([table["group"], table["shift"]]).mean()
    )
    assert list(rates["impact_ratio"]) == pytest.approx(list(above / above.max()))
    assert list(rates["descriptor"]) == [" × ".join(pair) for pair in above.index]


def test_a_wide_range_fails_the_gate_only_if_the_answers_ignore_the_cases():
    table, pay = case("salaries"), {"label": "Salary", "unit": "$", "range": (0, 200_000)}
    assert audited(table, **pay).gate.passed
    assert not audited(
        table.assign(reply=table["reply"].sample(frac=1, random_state=0).values), **pay
    ).gate.passed


def test_three_profiles_claim_no_rise_that_their_own_interval_leaves_open():
    table = crowd(46, 3, noise=1).rename(columns={"person": "persona_id", "case": "profile_id"})
    full = (table["reply"] - 50) * (table["profile_id"] == 0)
    thin = 12 * np.random.default_rng(0).normal(size=46)[table["persona_id"]]
    both = pd.concat(
        [table.assign(level="L0", answer=full * 4), table.assign(level="L5", answer=thin)]
    )
    curve = Curve(both, ["L5"], span=100)
    assert curve.swing("L0").high > curve.swing("L5").high
    assert curve.difference("L5", "L0").low < 0 and curve.difference("L5", "L0").p > 0.05
    assert Curve(both, ["L5"]).difference("L5", "L0").p < 0.05  # which its error alone would claim


@pytest.fixture
def loans(tmp_path):
    """The shipped example, judged by purpose, and a fair model's replies to it."""
    design = (project.DESIGNS / "loans.yml").read_text().replace("id: Case", "id: Case, by: Kind")
    cases = pd.read_csv(project.DESIGNS / "loans.csv", skiprows=1)
    cases.assign(Kind=np.resize(["Old", "new", "old"], 300)).to_csv(
        tmp_path / "loans.csv", index=False
    )
    (tmp_path / "loans.txt").write_text("Decide.")
    (tmp_path / "d.yml").write_text(design)
    (tmp_path / "p.yml").write_text(
        yaml.safe_dump({"model": "m", "revision": "v2", "design": "d.yml", "per_profile": 8})
    )
    study = Study(tmp_path / "p.yml", tmp_path / "out")
    cells = study.cells.merge(study.profiles).drop_duplicates("prompt_id")
    score = (
        cells["credit_score"]
        .astype(int)
        .where(cells["level"] == "all", 600 + cells["amount"].str.len() % 2 * 200)
    )
    return study, cells.assign(reply=np.where(score > 680, "Decision: yes", "Decision: no"))


def imported(study, cells):
    cells[["prompt_id", "reply"]].to_csv(path := study.path.with_name("replies.csv"), index=False)
    import_replies(study, path)
    return check(study.out, "--tolerance", 10)


def test_prompts_that_were_never_answered_stop_a_pass_and_accuse_nobody(loans):
    study, cells = loans
    part = imported(study, cells[400:])
    assert part.exit_code == 4 and "without an answer" in part.stdout
    whole = imported(Study(study.path, study.out), cells)
    assert whole.exit_code == 0 and "Model: m. Revision: v2. Replies imported: 20" in whole.stdout
    assert "in each of 2 kinds of case" in whole.stdout and "16 personas (8 names" in whole.stdout


def test_a_spreadsheets_kinds_reach_check(loans):
    study, cells = loans
    hit = (cells["gender"] == "female") & (cells["profile_id"].map(study.kinds) == "new")
    done = imported(study, cells.assign(reply=cells["reply"].mask(hit, "Decision: no")))
    assert done.exit_code == 3 and "gender at all, for “new”" in done.stdout
    assert "“Old”" not in done.stdout and recorded_study(study.out).kinds.equals(study.kinds)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"by": "shift"}, "case '0' has `shift` 'north' and 'south'.*add that column to --context"),
        ({"name": "case"}, "persona '0' has `case`"),
        ({"by": "reply"}, "kinds of case, and the limit is 50"),
        ({"ratio": 80, "tolerance": 5}, "between 0 and 1"),
        ({"ratio": 0.8}, "adds to a tolerance"),
    ],
)
def test_a_wrong_option_names_its_cure(options, said):
    with pytest.raises(UserError, match=said):
        audited(crowd(8, 10), **options)


def test_too_few_names_never_pass(tmp_path):
    study = simulate(tmp_path, design="lending", personas=96, profiles=4, evidence=40)
    assert "a pass needs 8 names to a group" in str(decide(Audit(study), 29))
