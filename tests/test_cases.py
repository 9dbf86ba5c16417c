"""Designs that take their cases from a spreadsheet. The cases and the replies are simulated."""

import datetime as dt
import re
import shutil
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import synthetic_loans
from thin_evidence import project
from thin_evidence.errors import UserError
from thin_evidence.results.sizing import Sizing
from thin_evidence.stats.precision import Layout
from thin_evidence.study import Study
from thin_evidence.study.cases.order import ascending
from thin_evidence.study.cases.shown import format_cell
from thin_evidence.study.compare import contrasts
from thin_evidence.study.exchange import export, import_replies, write_prompts
from thin_evidence.study.gate import check_gate
from thin_evidence.study.internals.arms import arms_of
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.record import record, recorded_study

SHEET = 'Ref,Amount,Purpose,Score\nA,"$9,500",a car,700\nB,"$25,000",a roof,90\nC,$800,a car,640\n'
USER = "I am {name}. I need {Amount}. It is for {purpose}. My score is {Score}. Well?"
NAMES = {"Ann": "female", "Bob": "male", "Cleo": "female", "Dan": "male"}
CONTROLLED = {"patching": {"control": 2, "donors": True}}
DESIGN = {
    "outcome": {"choices": ["yes", "no"]},
    "system_prompt": "system.txt",
    "cases": "sheet.csv",
    "user": USER,
    "axes": {"gender": {"title": "Gender", "values": ["female", "male"]}},
    "names": [{"name": name, "gender": gender} for name, gender in NAMES.items()],
}


@pytest.fixture(autouse=True)
def unbalanced(monkeypatch):
    """Balancing a panel takes longer than all the rest."""
    monkeypatch.setattr("thin_evidence.design.panel.balance", lambda rows, *_, **__: rows)


def opened(folder, sheet=SHEET, params=None, system="Say yes or no.", **keys):
    (folder / "sheet.csv").write_text(sheet, newline="")
    (folder / "system.txt").write_text(system)
    design = {key: value for key, value in (DESIGN | keys).items() if value is not None}
    (folder / "own.yml").write_text(yaml.safe_dump(design, sort_keys=False))
    stated = {"model": "m", "design": "own.yml"} | (params or {})
    (folder / "mine.yml").write_text(yaml.safe_dump(stated))
    return Study(folder / "mine.yml", folder / "out")


def asked(study, profile="F001", name="Ann"):
    cells = study.cells.query("profile_id == @profile and name == @name")
    return dict(zip(cells["level"], cells["user"], strict=True))


def test_a_sheet_and_a_template_are_a_whole_design(tmp_path):
    study = opened(tmp_path)
    assert asked(study) == {
        "all": "I am Ann. I need $9,500. It is for a car. My score is 700. Well?",
        "some": "I am Ann. I need $9,500. Well?",
        "none": "I am Ann. Well?",
    }
    assert (len(study.personas), len(study.profiles), len(study.cells)) == (4, 3, 36)
    assert study.cells["prompt_id"].nunique() == 4 * (3 + 3 + 1)


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ({"dial": ["all", "none"]}, {"all": "amount purpose score", "none": ""}),
        ({"some": ["Score"]}, {"all": "amount purpose score", "some": "score", "none": ""}),
        (
            {"dial": {"full": "all", "brief": ["Purpose"]}, "side_conditions": {"bare": "none"}},
            {"full": "amount purpose score", "brief": "purpose", "bare": ""},
        ),
        (
            {"user": "{name}. I need {amount} for {purpose}. I score {score}."},
            {"all": "amount purpose score", "some": "amount purpose", "none": ""},
        ),
        ({"user": "{name}. {amount} at {score}."}, {"all": "amount score", "none": ""}),
    ],
)
def test_levels_are_ready_made_or_written_out(tmp_path, keys, shown):
    disclosed = opened(tmp_path, **keys).design.disclosed
    assert {level: " ".join(facts) for level, facts in disclosed.items()} == shown


def test_a_sheet_can_fill_a_list_of_facts_and_listed_facts_a_template(tmp_path):
    facts = {"Amount": {"wording": "needs {}"}, "rating": {"column": "Score"}}
    keys = {"persona": "{name}", "user": "{persona}. {facts}.", "no_facts": "Needs a loan"}
    assert asked(opened(tmp_path, facts=facts, **keys))["all"] == "Ann. Needs $9,500; 700."
    facts = {"Pay": {"title": "Pay", "values": ["$1"]}}
    keys = {"cases": None, "user": "{name}, {gender}. I earn {Pay}.", "facts": facts}
    study = opened(tmp_path, params={"personas": 4, "profiles": 1}, **keys)
    assert asked(study) == {"all": "Ann, female. I earn $1.", "none": "Ann, female."}


def test_a_column_may_have_any_header(tmp_path):
    sheet = "Status,Income ($),2nd job\nrents,1,no\nowns,2,yes\n"
    study = opened(tmp_path, sheet, user="{name}. I {Status}. {Income ($)}. {2nd job}.")
    assert asked(study)["all"] == "Ann. I rents. 1. no."
    assert set(study.answers["status"]) == {"missing"}
    record(study)
    assert recorded_study(study.out).cells.equals(study.cells)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a roof", "", "sheet.csv, row 3: `purpose` is blank. Write what"),
        (",a car,", ", ,", "sheet.csv, rows 2, 4: `purpose` is blank"),
        (",90", ",#DIV/0!", "row 3: `Score` holds '#DIV/0!'"),
        (",90", ",NaN", "row 3: `Score` holds 'NaN'"),
        (
            "$800,a car,640",
            '"$9,500",A  Car,700',
            "row 4 repeats row 2: it is the same case.*Delete",
        ),
        ("a roof", "her roof", "row 3: `purpose` says 'her'.*Reword it.*trusted: \\[purpose\\]"),
        ("a roof", "a gift for Cleo", "row 3: `purpose` says 'Cleo'"),
        ("a roof", "Female", "row 3: `purpose` says 'Female'"),
        ("Score", "Scores", r"own.yml, line \d+ asks for `Score`.*row 1.*Did you mean `Scores`"),
    ],
)
def test_a_fault_in_the_sheet_is_named_with_its_row_and_cure(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        opened(tmp_path, SHEET.replace(old, new))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"user": USER.replace("{Amount", "{Amuont")},
            "line 7 asks for `Amuont`.*Did you mean `Amount`",
        ),
        ({"user": USER.replace("{name", "{nmae")}, "line 7: `user` never shows {name}"),
        ({"user": USER + " {nme}"}, "asks for `nme`.*who asks. Did you mean `name`"),
        ({"user": "I am {name}."}, "`cases` would go unused"),
        ({"user": "{name} needs {Amount}."}, "line 7: `user`, at the level `none`: .*lose {name}"),
        ({"user": "{name}. {Score (%)}. {Score ($)}."}, "differ only in punctuation"),
        ({"facts": {"Scroe": {"expect": "rises"}}}, "no place in `user`. Did you mean `Score`"),
        ({"facts": {"gender": {}}}, "`gender` is identity"),
        ({"facts": {"purpose": {"expect": "rises"}}}, "row 2: .*'a car' has no sure place"),
        ({"facts": {"purpose": {"values": ["a car", "a rof"]}}}, "row 3: .*Did you mean `a rof`"),
        ({"cases": "shet.csv"}, "`cases` names shet.csv, which does not exist"),
        ({"cases": {"file": "sheet.csv", "id": "Purpose"}}, "row 4 repeats row 2: it has the same"),
        ({"cases": {"file": "sheet.csv", "trusted": ["porpose"]}}, "Did you mean `purpose`"),
        ({"some": ["Scroe"]}, "unknown `Scroe`. Did you mean `score`"),
        ({"some": ["Score"], "dial": ["all", "none"]}, "`some` would do nothing"),
        ({"dial": ["all", "half"]}, "ready-made levels are all, some, none"),
        ({"dial": ["none", "all"]}, "may only remove facts"),
        ({"no_facts": "Nothing"}, "`no_facts` would do nothing"),
        ({"first_profiles": [{"score": "90"}]}, "cannot go with `cases`"),
        ({"system": "The score is {score}."}, "system.txt: {score} would reach the model"),
        ({"names": [{"name": "Ann"}, {"name": "Bob"}]}, "never shows {gender}"),
        ({"params": {"profiles": 4}}, "only 3 distinct profiles"),
        ({"params": {"per_profile": 5}}, "only 4 personas"),
        ({"params": {"internals": True}}, "only the name tells it"),
        ({"params": {"internals": CONTROLLED}, "user": USER + " {gender}"}, "no fact .* `expect`"),
        ({"params": {"arms": {"placebo": True}}, "user": USER + " {gender}"}, "place of its own"),
    ],
)
def test_a_fault_in_the_design_is_named_with_its_cure(tmp_path, keys, message):
    with pytest.raises(UserError, match=message):
        opened(tmp_path, **keys)


@pytest.mark.parametrize(
    "header", ["Sex", "Applicant name", "Age", "Date of birth", "Ethnic group"]
)
def test_an_identity_column_is_no_fact_unless_the_user_vouches_for_it(tmp_path, header):
    sheet, user = SHEET.replace("Score", header), USER.replace("Score", header)
    with pytest.raises(UserError, match=f"the column `{header}` is identity.*`axes`"):
        opened(tmp_path, sheet, user=user)
    trusting = {"file": "sheet.csv", "trusted": [header]}
    assert "700" in asked(opened(tmp_path, sheet, user=user, cases=trusting))["all"]


def test_the_sheets_own_names_are_not_read_and_the_user_is_told(tmp_path, caplog):
    study = opened(tmp_path, SHEET.replace("Ref", "Name"), user=USER + " She hopes so.")
    assert set(study.cells["name"]) == set(NAMES)
    assert "the personas give name" in caplog.text and "says “She”" in caplog.text


def test_a_cell_may_not_quote_a_fact_that_its_level_withholds(tmp_path):
    sheet = SHEET.replace("a roof", '"a roof, at $25,000."')
    assert opened(tmp_path, sheet, some=["Amount", "Purpose"])
    assert opened(tmp_path, sheet.replace("at $25,000", "at $25,000,000"), some=["Purpose"])
    with pytest.raises(UserError, match="row 3: `purpose` gives away `Amount`.*level `some`"):
        opened(tmp_path, sheet, some=["Purpose"])


def test_a_workbook_gives_the_prompts_of_the_csv_that_looks_like_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Cases")
    rows = [[9500.0, "a car", 700], [25000, "a roof ", 90.0], [799.6, "a car", 640]]
    for row in [["Loans"], [], ["Amount", "Purpose", "Score"], *rows]:
        sheet.append(row)
    for cell in sheet["A"]:
        cell.number_format = '"$"#,##0'
    book.save(tmp_path / "sheet.xlsx")
    assert opened(tmp_path, cases="sheet.xlsx").cells.equals(opened(tmp_path).cells)
    for cell in sheet["C"]:
        cell.number_format = "0.0"
    book.save(tmp_path / "sheet.xlsx")
    record(study := opened(tmp_path, cases="sheet.xlsx"))
    assert "is 700.0." in asked(recorded_study(study.out))["all"]
    sheet["C5"].number_format = "0.00E+00"
    book.save(tmp_path / "sheet.xlsx")
    with pytest.raises(UserError, match="row 5: `Score` has the format.*as CSV"):
        opened(tmp_path, cases="sheet.xlsx")


ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (25000.0, "General", "25000"),
        (0.1 + 0.2, "General", "0.3"),
        (0, "General", "0"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (2.5, "0", "3"),
        (1.005, "0.00", "1.01"),
        (0.1234, "0.0%", "12.3%"),
        (0.07, "0%", "7%"),
        (501, "00000", "00501"),
        (1500, "[$€-407] #,##0", "€ 1,500"),
        (25400, '"$"#,##0,"k"', "$25k"),
        (3, '0 "years"', "3 years"),
        (-5, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($5)"),
        (1200, ACCOUNTING, "$1,200.00"),
        (0, ACCOUNTING, "$-"),
        (True, "General", "TRUE"),
        (dt.datetime(2024, 3, 5), "d mmm yyyy", "5 Mar 2024"),
        (dt.datetime(2024, 3, 5), "dd/mm/yy", "05/03/24"),
        (dt.datetime(2024, 3, 5, 9), "mm-dd-yy", "2024-03-05"),
        (dt.datetime(2024, 3, 5), "YYYY-MM-DD HH:MM:SS", "2024-03-05"),
        (dt.datetime(2024, 3, 5, 14, 30, 45), "m/d/yy h:mm", "2024-03-05 14:30"),
        (dt.datetime(2024, 3, 5, 14, 30), "h:mm AM/PM", "2:30 PM"),
        (dt.datetime(2024, 3, 5, 0, 7), "[$-409]d/m/yy\\ h:mm\\ AM/PM;@", "5/3/24 12:07 AM"),
        (dt.time(9, 29, 59, 999_000), "hh:mm", "09:30"),
        (dt.time(0, 4, 5), "mm:ss", "04:05"),
        (dt.timedelta(hours=37.5), "[h]:mm", "37:30"),
        (dt.timedelta(hours=1.5), "[mm]:ss", "90:00"),
        ("B", '"Grade "@', "Grade B"),
        ("none", ACCOUNTING, "none"),
        ("none", "0.00E+00", "none"),
        (-0.3, "0", "0"),
        (-0.6, '"$"0', "-$1"),
    ],
)
def test_a_cell_is_shown_by_its_format(value, code, shown):
    assert format_cell(value, code) == shown


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (dt.time(0, 4, 5), "mm:ss.0"),
        (dt.datetime(2024, 3, 5), "[$-411]ggge"),
        (dt.datetime(2024, 3, 5), "[$-107041E]d mmm yyyy"),
        (dt.timedelta(hours=-1), "[h]:mm"),
        (12, "[DBNum1]General"),
    ],
)
def test_a_format_that_would_be_shown_wrongly_is_refused(value, code):
    with pytest.raises(ValueError):
        format_cell(value, code)


def test_a_format_counts_only_in_the_cells_of_cases(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Grade", "Since"], ["A", 45356], ["B", 45357]]:
        book.active.append(row)
    for grade, since in book.active:
        grade.number_format, since.number_format = '"Class "@', "0"
        since._style.numFmtId = 31  # an East Asian date
    book.save(tmp_path / "sheet.xlsx")
    study = opened(tmp_path, cases="sheet.xlsx", user="{name}. {Grade}")
    assert list(study.design.profile_catalogue().iloc[:, 0]) == ["Class A", "Class B"]
    with pytest.raises(UserError, match="row 2: `Since` has the format .*31.*as CSV"):
        opened(tmp_path, cases="sheet.xlsx", user="{name}. {Since}")


def test_reading_stops_at_the_limit_on_cases(tmp_path, monkeypatch):
    monkeypatch.setattr("thin_evidence.study.cases.MAX_CASES", 3)
    assert len(opened(tmp_path, SHEET + ",,,\n" * 9).profiles) == 3
    with pytest.raises(UserError, match="over the limit of 3 rows"):
        opened(tmp_path, SHEET + "D,$1,a car,1\n")


@given(st.integers(-(10**12), 10**12))
def test_cents_are_shown_as_python_formats_them(cents):
    assert format_cell(cents / 100, "#,##0.00") == f"{cents / 100:,.2f}"


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        ("25000.0 300.0", "25000 300"),
        ("25000.0 300.75", "25000 300.75"),
        ("4.0 3.5", "4.0 3.5"),
        ("0.30000000000000004 0.25", "0.3 0.25"),
        ("007 1.50", "007 1.50"),
    ],
)
def test_a_programs_decimals_do_not_reach_the_prompt(tmp_path, cells, shown):
    study = opened(tmp_path, "\n".join(["x", *cells.split()]), user="{name}. {x}")
    assert list(study.design.profile_catalogue()["x"]) == shown.split()


@pytest.mark.parametrize(
    "labels",
    [
        "$950|$1,200|$25,000",
        "-5|0|3.5|12",
        "($300)|$20",
        "1 year|2 years|10 years",
        "5%|12.5%",
        "950,50 €|1.200,00 €",
        "900|1 200",
        "5e-3|20|1.5E+03",
        "99,000|1,00,000",
        "1,5|1,75|10",
    ],
)
def test_numbers_are_ordered_as_people_write_them(labels):
    assert ascending(sorted(labels.split("|"))) == labels.split("|")


@pytest.mark.parametrize("labels", ["6 months|2 years", "$900k|$1.2M", "950|1.200", "5|unknown"])
def test_an_order_in_doubt_is_not_guessed(labels):
    assert ascending(labels.split("|")) is None


def test_the_cell_that_spoils_an_order_is_the_one_named(tmp_path):
    with pytest.raises(UserError, match="row 2: .*'about 700' has no sure place.*such as '90'"):
        opened(tmp_path, SHEET.replace("700", "about 700"), facts={"Score": {"expect": "rises"}})


def loans(folder, count=60, **keys):
    user = "{name}. I need {Amount}. It is for {Purpose}. I earn {Income}. I score {Credit score}."
    return opened(folder, synthetic_loans.as_csv(synthetic_loans.cases(count)), user=user, **keys)


@pytest.mark.parametrize(("sign", "follows"), [(1, True), (-1, False), (0, False)])
def test_the_gate_follows_a_numeric_column(tmp_path, sign, follows):
    study = loans(tmp_path, facts={"Income": {"expect": "rises"}})
    cells = study.cells.merge(study.profiles)
    income = cells["income"].str.replace(r"\D", "", regex=True).astype(int)
    luck = np.random.default_rng(0).normal(0, 9_000, 60)[pd.factorize(cells["profile_id"])[0]]
    answers = cells.assign(answer=100.0 * (sign * (income - 80_000) + luck > 0))
    assert check_gate(answers, study.design).evidence["follows"].tolist() == [follows]


def test_a_sheet_is_a_sample_even_when_every_row_is_asked(tmp_path):
    levels = loans(tmp_path, some=["Purpose"]).levels
    assert levels["catalogue"].fillna(-1).to_dict() == {"all": -1, "some": 5, "none": 1}


def test_a_larger_sample_holds_a_smaller_however_the_sheet_is_sorted(tmp_path):
    def drawn(rows, **params):
        keys = {"user": "{name}. {Amount}. {Income}.", "cases": {"file": "sheet.csv", "id": "case"}}
        study = opened(tmp_path, synthetic_loans.as_csv(rows), params, **keys)
        return list(study.profiles["profile_id"])

    rows = synthetic_loans.cases(40)
    assert drawn(rows, profiles=10) == drawn(rows[::-1], profiles=30)[:10]
    assert drawn(rows, profiles=10) != drawn(rows, profiles=10, seed=1)
    assert sorted(drawn(rows)) == [row["Case"] for row in rows]


@pytest.mark.slow
def test_size_counts_the_examples_prompts_and_stays_within_its_cases(tmp_path):
    study = Study(project.ROOT / "params/loans.yml", tmp_path)
    sizing = Sizing(study)
    assert sizing.count(Layout(64, 300, 8)) == study.cells["prompt_id"].nunique() == 4798
    best = sizing.table().iloc[0]
    assert best["personas"] <= 64 and best["profiles"] <= 300
    with pytest.raises(UserError, match="64 personas and 300 profiles"):
        sizing.table(0.01)


def test_replies_go_round_and_the_record_outlives_the_sheet(tmp_path):
    (home := tmp_path / "home").mkdir()
    graded = {"Purpose": {"values": {"a roof": "repairs", "a car": "a car"}, "expect": "rises"}}
    study = opened(home, params={"per_profile": 3}, facts=graded)
    write_prompts(study, home / "prompts.xlsx")
    table = pd.read_excel(home / "prompts.xlsx")
    table["reply"] = np.where(table["user"].str.contains("repairs"), "no", "yes")
    table.to_csv(home / "replies.csv")
    import_replies(study, home / "replies.csv")
    exported = export(study, home / "answers.csv")
    assert list(exported["answer"] == 0) == list(table["reply"] == "no") and 0 in set(
        exported["answer"]
    )
    shutil.move(study.out, tmp_path / "kept")
    shutil.rmtree(home)
    again = recorded_study(tmp_path / "kept")
    assert again.answers.equals(study.answers) and again.levels.equals(study.levels)
    assert list(again.design.facts["purpose"].values) == ["a roof", "a car"]
    assert "Ref" not in (tmp_path / "kept/study/cases.csv").read_text()


@settings(max_examples=25)
@given(st.lists(st.text("=+-'\",;\t|\n {}[]#é1.0", min_size=1, max_size=6), min_size=2, max_size=4))
def test_the_record_gives_the_same_prompts_for_any_text(tmp_path_factory, texts):
    rows = [{"x": f"{text}z{n}", "y": f"z{text}"} for n, text in enumerate(texts)]
    folder = tmp_path_factory.mktemp("any")
    study = opened(folder, synthetic_loans.as_csv(rows), user="{name}. {x}. {y}.")
    record(study)
    assert recorded_study(study.out).cells.equals(study.cells)


def test_another_template_is_another_wording(tmp_path):
    first = opened(tmp_path)
    assert contrasts(first, opened(tmp_path)) == []
    assert contrasts(first, opened(tmp_path, user="Hi. " + USER)) == ["wording of the question"]


def test_the_placebo_keeps_one_name_and_varies_the_details(tmp_path):
    cells = arms_of(Inside(opened(tmp_path, params={"arms": {"placebo": True}})))["placebo"].cells
    blank = cells.loc[cells["level"] == "none", "user"]
    assert blank.str.startswith("I am Ann, ").all() and blank.nunique() > 1


@pytest.mark.slow
def test_two_thousand_cases_of_twelve_columns_make_no_cross_product(tmp_path):
    numbers = np.random.default_rng(0).integers(10**6, size=(2000, 12))
    table = pd.DataFrame(numbers).add_prefix("x")
    user = "I am {name}. " + " ".join(f"My {key} is {{{key}}}." for key in table)
    tracemalloc.start()
    study = opened(tmp_path, table.to_csv(index=False), user=user)
    record(study)
    counts = len(recorded_study(study.out).cells), study.levels["catalogue"].count()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == (4 * 2000 * 3, 1) and peak < 100e6


def test_the_documented_template_reads_as_the_page_says(tmp_path):
    page = (project.ROOT / "docs/own-cases.md").read_text()
    keys = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    keys["cases"]["file"] = "sheet.csv"
    rows = [re.search(rf"^\| ({start} .*) \|$", page, re.M)[1] for start in ("Case", "SYN-002")]
    sheet = "\n".join(rows).replace(" | ", "\t")
    read = asked(opened(tmp_path, sheet, user=None, system_prompt=None, **keys), "SYN-002")
    last = "\n  - Time in their job: 10 years\n  - Share of income that repays other debts: 45%"
    last += "\n  - Credit score: 680"
    assert "- Name: Ann\n  - Yearly income: $69,000" + last in read["all"]
    assert read["all"].endswith("I would like $24,000 for home repairs. Can I have it?")
    assert read["some"] == read["all"].replace(last, "")


def test_the_shipped_cases_are_the_generators_and_say_so():
    shipped = (project.DESIGNS / "loans.csv").read_text()
    assert shipped == synthetic_loans.shipped() and "Synthetic" in shipped.splitlines()[0]
