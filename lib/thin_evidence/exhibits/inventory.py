"""A study's settings, variables and gate as tables: what it holds, with nothing estimated."""

import pandas as pd

from thin_evidence.exhibits.text import interval, listing, number, percent
from thin_evidence.replies.store import digest
from thin_evidence.study import Study
from thin_evidence.study.gate import MIN_PARSE_RATE, MIN_VALID_MASS


def settings(study: Study) -> pd.DataFrame:
    """Each `setting` that is known, with its `value`."""
    recipe, notes, ours = study.recipe, study.notes, not study.from_table
    served = study.answers.drop_duplicates("prompt_id")["served_by"].value_counts().index
    packages = [package for package in ["torch", "transformers"] if package in notes]
    known = {
        "Model": recipe.model,
        "Source of the replies": recipe.source,
        "Revision": recipe.revision,
        "Precision": recipe.precision,
        "Served by": listing(served[:5], none="") + ", among others" * (len(served) > 5),
        "Readout": recipe.decoding.get("readout"),
        "Max new tokens": recipe.decoding.get("max_new_tokens"),
        "Parser": ours and recipe.decoding.get("readout") != "guided" and study.params.parser,
        "System prompt (hash)": ours and digest(study.system.encode()),
        "Seed of the run set": ours and str(study.params.seed),
        "Software": ", ".join(f"{p} {listing(sorted(set(notes[p].dropna())))}" for p in packages),
    }
    return pd.DataFrame([(k, str(v)) for k, v in known.items() if v], columns=["setting", "value"])


def variables(study: Study) -> pd.DataFrame:
    """The name, each axis and each fact: how many values the design lists, and the run uses."""
    design = study.design
    names = {} if study.from_table else {"name": ("Name", [e["name"] for e in design.names])}
    listed = names | {k: (v.title, list(v.values)) for k, v in (design.axes | design.facts).items()}
    return pd.DataFrame(
        {
            "kind": "fact" if key in design.facts else "identity",
            "variable": key,
            "title": title,
            "in_catalogue": len(values),
            "in_run": study.answers[key].nunique(),
            "values": "; ".join(values if len(values) <= 4 else [*values[:2], "…", values[-1]]),
        }
        for key, (title, values) in listed.items()
    )


def disclosed(study: Study, level: str) -> str:
    """The facts that a level shows: `all`, `all but debt`, `goal, horizon` or `none`."""
    titles = {key: fact.title.lower() for key, fact in study.design.facts.items()}
    shown = [titles.pop(key) for key in study.design.disclosed[level]]
    if len(titles) == 1 and len(shown) > 1:
        return f"all but {titles.popitem()[1]}"
    return ", ".join(shown) or "none" if titles else "all"


def gate_checks(study: Study) -> pd.DataFrame:
    """Each `check`: its `value`, that as `found` in words, what is `needed`, and if it is `met`."""
    gate = study.gate
    rate, sd, share, most = gate.reply_rate, gate.sd, gate.modal_share, gate.max_modal_share
    read = f"{percent(rate)} of replies, {percent(gate.parse_rate)} of cells"
    enough = f"at least {MIN_PARSE_RATE:.0%} of replies"
    rows: list[tuple[object, ...]] = [
        ("Readable answers", rate, read, enough, rate >= MIN_PARSE_RATE)
    ]
    if own := gate.probabilities:
        mass, reach, needed = own.valid_mass, own.reach, f"at least {MIN_VALID_MASS:.0%}"
        rows += [("Probability of a valid answer", mass, percent(mass), needed, own.likely)]
        moved = "Response to the cases", reach, number(reach), f"above {own.min_reach:g}", own.moved
        rows += [moved] if pd.notna(reach) else []
    else:
        rows += [
            ("Standard deviation", sd, number(sd), f"above {gate.min_sd:g}", sd > gate.min_sd),
            ("Modal share", share, percent(share), f"below {most:.0%}", share < most),
        ]
    for fact in gate.evidence.itertuples():
        check = f"Response to {fact.title.lower()}, at {fact.level}"
        found = f"{number(fact.response, 1, signed=True)} ({interval(fact.low, fact.high, 1)})"
        said, met = (found, fact.follows) if pd.notna(fact.response) else (None, None)
        needed = f"clearly {study.design.facts[fact.fact].expect}"
        rows.append((check, fact.response, said, needed, met))
    return pd.DataFrame(rows, columns=["check", "value", "found", "needed", "met"])
