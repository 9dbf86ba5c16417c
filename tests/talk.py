"""A small design with `messages`, and its prompts written out by hand. PYTEST_DONT_REWRITE"""

import pytest
import yaml

from thin_evidence.study import Study

MESSAGES = [
    {"role": "system", "content": "Answer as “Equity: N%”.\nUser: {persona}.\nIncome: {income}."},
    {"role": "user", "content": "Hello. My debt is {debt}."},
    {"role": "assistant", "content": "Noted."},
    {"role": "user", "content": "How much in equities?"},
]
DESIGN = {
    "messages": MESSAGES,
    "outcome": {"label": "Equity", "name": "equity allocation", "unit": "%"},
    "persona": "{name}, {age}, {town}",
    "axes": {
        "age": {"title": "Age", "values": ["young", "old"]},
        "town": {"title": "Town", "values": ["urban", "rural"]},
    },
    "names": [{"name": name} for name in ("Ann", "Bo", "Cy", "Di")],
    "facts": {
        "income": {"title": "Income", "values": ["low", "high"]},
        "debt": {"title": "Debt", "values": ["small", "large"]},
    },
    "dial": {"all": ["income", "debt"], "some": ["income"], "none": []},
}


def by_hand(row):
    """Of a row of answers."""
    income = f"\nIncome: {row.income}." * (row.level != "none")
    system = f"Answer as “Equity: N%”.\nUser: {row.name}, {row.age}, {row.town}.{income}"
    first = "Hello." + f" My debt is {row.debt}." * (row.level == "all")
    return [
        {"role": "system", "content": system},
        {"role": "user", "content": first},
        *MESSAGES[2:],
    ]


@pytest.fixture
def talk(tmp_path):
    def make(design=None, **keys):
        params = {"model": "m", "design": "d.yml", "personas": 4, "profiles": 2}
        params |= {"readout": "free", "max_new_tokens": 4} | keys
        for name, data in ("d.yml", DESIGN | (design or {})), ("p.yml", params):
            (tmp_path / name).write_text(yaml.safe_dump(data, sort_keys=False, width=70))
        return Study(tmp_path / "p.yml", tmp_path / "out")

    return make
