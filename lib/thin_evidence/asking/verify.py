"""Ask a sample of the stored prompts again, and compare the replies. Nothing is stored."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pandas as pd

from thin_evidence.asking.collect import Adviser, hire
from thin_evidence.asking.experiments import under_arm
from thin_evidence.asking.progress import Bar
from thin_evidence.errors import UserError
from thin_evidence.study import Study
from thin_evidence.study.answers import read_answers
from thin_evidence.study.internals.inside import Inside
from thin_evidence.study.internals.variations import all_arms

COMPARED = ["reply", "decoded", "expected"]


def verify(
    study: Study, sample: int, seed: int = 0, arms: bool = False
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The audit's comparison, and with `arms` each arm's, under its name.

    A comparison has a row for each sampled prompt: `reply`, `decoded` and `expected` as stored,
    the same with `_again`, and whether it is the `same_reply` and the `same_answer`.
    """
    if study.recipe.source in ("imported", "table"):
        raise UserError(
            f"{study.path}: these replies were made elsewhere, so there is no model to ask again. "
            "Ask them again where they were made."
        )
    stored = _sample(study.answers, sample, seed)
    if stored.empty:
        raise UserError(
            f"{study.path} has no stored replies in {study.out}. Give the --out of the run that "
            "collected them."
        )
    # In this process, since an arm's edit cannot be sent to a worker.
    study.params = study.params.model_copy(update={"workers": None, "scheduler": None})
    with ExitStack() as stack:
        adviser = hire(study, stack)
        adviser.recipe = study.recipe
        yield "audit", _compare(study, adviser, stored, "audit")
        inside = Inside(study)
        for name, arm in all_arms(inside).items() if arms else ():
            derived = not arm.edits or inside.table("directions") is not None
            if derived and arm.runs and len(stored := _sample(arm.answers, sample, seed)):
                with under_arm(adviser, arm):
                    compared = _compare(study, adviser, stored, name)
                yield name, compared


def _sample(answers: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    stored = answers[answers["status"] != "missing"].drop_duplicates("prompt_id")
    return stored.iloc[np.random.RandomState(seed).permutation(len(stored))[:size]]


def _compare(study: Study, adviser: Adviser, stored: pd.DataFrame, title: str) -> pd.DataFrame:
    replies = []
    with Bar(f"Verifying {title}", len(stored)).following(adviser) as bar:
        for batch in adviser.ask(dict(zip(stored["prompt_id"], stored["user"], strict=True))):
            replies += batch
            bar.update(len(batch))
    asked = pd.DataFrame(replies).astype({"expected": float})
    again = read_answers(stored[["prompt_id"]], asked, study.design.outcome, study.params)
    both = stored[["prompt_id", *COMPARED]].merge(
        again[["prompt_id", *COMPARED]], on="prompt_id", suffixes=("", "_again")
    )
    unread = both[["decoded", "decoded_again"]].isna().all(axis=1)
    return both.assign(
        same_reply=both["reply"] == both["reply_again"],
        same_answer=(both["decoded"] == both["decoded_again"]) | unread,
    )
