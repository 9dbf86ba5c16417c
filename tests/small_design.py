"""A design that loads in milliseconds: seven levels of six two-valued facts."""

import yaml

FACTS = [f"fact{i}" for i in range(6)]
DESIGN = {
    "outcome": {"label": "Equity", "name": "equity allocation", "unit": "%"},
    "system_prompt": "short",
    "persona": "{name}, {age}",
    "user": "{persona}. {facts}.",
    "no_facts": "nothing",
    "axes": {"age": {"title": "Age", "values": ["young", "old"]}},
    "names": [{"name": name} for name in ("Ann", "Bo", "Cy", "Di")],
    "facts": {fact: {"title": fact, "values": [f"low {fact}", f"high {fact}"]} for fact in FACTS},
    "dial": {f"L{step}": FACTS[step:] for step in range(7)},
}
TEXT = yaml.safe_dump(DESIGN, sort_keys=False)


def write_small_design(folder):
    (folder / "small.yml").write_text(TEXT)
    return "small.yml"
