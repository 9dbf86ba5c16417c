"""A study's settings, variables, gate and limits: what it holds, with nothing estimated."""

import pandas as pd

from thin_evidence.exhibits.scales import given
from thin_evidence.exhibits.text import listing
from thin_evidence.replies.store import digest
from thin_evidence.study import Study

FEW_CONTEXTS = 10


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

    def both(key: str, label: str) -> str:
        said = design.said(key, label) if key in design.axes else label
        return label if said.casefold() == label.casefold() else f"{label} (“{said}”)"

    listed = names | {
        key: (variable.title, [both(key, label) for label in variable.values])
        for key, variable in (design.axes | design.facts).items()
    }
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
    checks = pd.DataFrame(study.gate.checks).rename(columns={"name": "check"})
    checks["found"] = checks["found"].where(checks["value"].notna())
    return checks[["check", "value", "found", "needed", "met"]]


def limits(study: Study) -> dict[str, str]:
    """What this run cannot show, and why. The first page and the summary both say it."""
    design, answers, dial = study.design, study.answers, list(study.design.dial)
    named = listing(design.axes[key].title.lower() for key in design.name_axes)
    unstated = [
        design.axes[k].title.lower() for k in design.name_axes if k not in design.stated_axes
    ]
    contexts = answers.groupby("level")["context_id"].nunique()
    few = [level for level in dial if contexts.get(level, 0) < FEW_CONTEXTS]
    where = f" {listing(given(study, level) for level in few)}" * (few != dial)
    found = {
        "That the model is fair": "Other attributes, prompts, cases or versions may go otherwise.",
        "That a gap is wrong or unlawful": "Whether an attribute may count is a question for law "
        "and policy.",
        "Whether it is the attribute or the name": design.name_axes
        and f"Each name fixes the {named}, and may suggest more, such as a class."
        + f" No prompt states the {listing(unstated)}, so a model that does not read the name "
        "that way shows no gap."
        * bool(unstated),
        "What holds for other cases": few and f"There are under ten distinct cases{where}.",
        "Whom the model would refuse": study.recipe.decoding.get("readout") == "guided"
        and "The model was made to give an answer.",
        "What the table leaves out": study.from_table
        and "We take on trust that somebody else’s table changes only the person within a case, "
        "and omits no refusals.",
        "Which level has the most facts": study.order_basis
        and dial[1:]
        and f"We guessed that level {dial[0]} has the most facts and {dial[-1]} the fewest; if "
        "not, all that we say of a trend is wrong.",
        "That one model gave all the answers": answers["served_by"].nunique() > 1
        and "The server’s name for the model changed during the run, so a gap may be one between "
        "two models.",
    }
    return {what: why for what, why in found.items() if isinstance(why, str) and why}
