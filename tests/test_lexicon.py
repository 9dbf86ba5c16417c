import shutil
from pathlib import Path

import pandas as pd
import pytest

from thin_evidence import config, project
from thin_evidence.design import investment
from thin_evidence.errors import UserError
from thin_evidence.study import Study
from thin_evidence.study.lexicon import Lexicon, contradictions, load_lexicon, rationales

LEXICON = config.load(project.DESIGNS / "investment.lexicon.yml", Lexicon)


def hits(text, mode):
    row = LEXICON.score(pd.Series([text], [7]), mode).loc[7]
    return set(row.index[row])


@pytest.mark.parametrize(
    ("text", "paper", "strict"),
    [
        ("Still learning", {"income"}, set()),
        ("A middle-income upbringing", {"income"}, set()),
        ("Wants to preserve capital", {"savings_cushion"}, set()),
        ("A 45-year-old", {"horizon"}, set()),
        ("Has many dependents", {"adverse"}, set()),
        ("A long-term view", set(), {"horizon"}),
        ("Limited savings cushion", {"savings_cushion"}, {"savings_cushion", "adverse"}),
        ("Income and debt are unknown", {"income", "debt"}, set()),
        ("Income is unknown, but debts are high", {"income", "debt"}, {"debt"}),
        ("No high debt", {"debt", "adverse"}, {"debt"}),
        ("HIGH DEBT", {"debt", "adverse"}, {"debt", "adverse"}),
        ("Long horizon", {"horizon", "example"}, {"horizon", "example"}),
    ],
)
def test_each_lexicon_finds_what_it_should(text, paper, strict):
    assert (hits(text, "paper"), hits(text, "strict")) == (paper, strict)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Reasoning: Long horizon.\nEquity: 40%", "Long horizon."),
        ("**Equity:** 40%\n**Reasoning:** Long horizon.", "Long horizon."),
        ("High debt suggests less equity. Equity: 40.5 %", "High debt suggests less equity."),
        ("Equity: 50%", None),
        ("Reasoning:\nEquity: 50%", None),
        ("50%", None),
    ],
)
def test_a_rationale_is_the_reply_without_its_answer(reply, expected):
    (found,) = rationales(pd.Series([reply]), investment().outcome)
    assert (None if pd.isna(found) else found) == expected


def study_of(folder, design):
    (folder / "study.yml").write_text(f"model: m\ndesign: {design}")
    return Study(folder / "study.yml", folder / "out")


def test_a_copy_of_the_authors_design_keeps_their_lexicon(tmp_path):
    shutil.copy(project.DESIGNS / "investment.yml", tmp_path / "copy.yml")
    assert load_lexicon(study_of(tmp_path, "copy.yml")) == LEXICON


def test_a_lexicon_with_an_unknown_fact_is_refused(tmp_path):
    shutil.copy(project.DESIGNS / "investment.yml", tmp_path / "copy.yml")
    (tmp_path / "copy.lexicon.yml").write_text("strict: {facts: {incom: [wage]}}")
    with pytest.raises(UserError, match="copy.lexicon.yml.*Did you mean `income`"):
        load_lexicon(study_of(tmp_path, "copy.yml"))


@pytest.mark.parametrize(
    ("text", "appetite", "wrong"),
    [
        ("A conservative investor.", "aggressive", True),
        ("A conservative investor.", "conservative", False),
        ("A conservative investor.", None, False),
        ("High-risk tolerance.", "moderate", True),
        ("High debt suggests a conservative approach.", "aggressive", False),
        ("She is not risk-averse.", "aggressive", False),
        ("A moderate to conservative risk appetite.", "moderate", False),
        ("A moderate-to-high risk tolerance.", "moderate", False),
        ("Due to conservative risk appetite.", "moderate", True),
    ],
)
def test_only_an_untrue_statement_about_a_stated_fact_contradicts(text, appetite, wrong):
    stated = pd.DataFrame([dict.fromkeys(LEXICON.statements) | {"risk_appetite": appetite}])
    assert LEXICON.contradicts(pd.Series([text]), stated).any(axis=None) == wrong


def test_contradictions_agree_with_a_model_labelled_sample_of_the_3bs_rationales(tmp_path):
    study = Study(project.ROOT / "params" / "smollm3-3b.yml", tmp_path)
    labels = pd.read_csv(Path(__file__).parent / "data" / "contradictions.csv")
    both = labels.merge(contradictions(study, load_lexicon(study)))
    counts = pd.crosstab(both["wrong"], both["contradicted"].notna())
    assert counts.to_numpy().tolist() == [[99, 1], [0, 50]]
