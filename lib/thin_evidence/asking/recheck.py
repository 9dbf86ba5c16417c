"""A server's stored replies count only while it still answers like them."""

import logging
import math
import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from thin_evidence import folder
from thin_evidence.asking import drift
from thin_evidence.errors import UserError
from thin_evidence.study import Study, recipes
from thin_evidence.study.answers import read_answers
from thin_evidence.study.endpoint import USUAL

log = logging.getLogger(__name__)

OFFLINE = "THIN_EVIDENCE_OFFLINE"
NOT_RECHECKED = (
    f"It was last opened with {OFFLINE}, so the server did not confirm its replies. Run `collect` "
    "without that variable."
)


def offline(study: Study) -> bool:
    """Are a server's stored replies taken without its word, for a report that says so?"""
    return os.environ.get(OFFLINE, "0") not in ("", "0") and study.recipe.source in recipes.SERVED


def recheck(study: Study, hired: Callable[[], Any], sample: int = drift.SAMPLE) -> None:
    """Ask some stored prompts again, and raise if another model answers. That finding is kept,
    or a change that is only sometimes noticed would pass on a second try."""
    recipe = study.recipe
    if date := recipes.recheck_of(study.store, recipe).get("changed"):
        raise _changed(study, date)
    cells = study.cells.drop_duplicates("prompt_id")
    cells = cells[cells["prompt_id"].isin(study.store.read(recipe)["prompt_id"])]
    if cells.empty:
        return
    rng = np.random.default_rng()  # unseeded, so that each command tries other prompts
    cells = cells.sample(min(len(cells), drift.LOOKS[-1][0] * sample), random_state=rng)
    stored = study.read(cells, recipe)
    codes: dict[Any, int] = {}
    fresh: list[pd.DataFrame] = []

    def draws(read: pd.DataFrame) -> drift.Draws:
        texts, names = (
            np.array([codes.setdefault(value, len(codes)) for value in read[column].fillna("")])
            for column in ("reply", "served_by")
        )
        return drift.Draws(read["answer"].to_numpy() / study.design.outcome.span, texts, names)

    def ask(start: int, stop: int) -> drift.Draws:
        part = stored.iloc[start:stop]
        batches = hired().ask(dict(zip(part["prompt_id"], part["user"], strict=True)), store=False)
        replies = pd.DataFrame([reply for batch in batches for reply in batch])
        read = read_answers(part[["prompt_id"]], replies, study.design.outcome, study.params)
        fresh.append(read)
        return draws(read)

    log.info("Asking %s stored prompts again, in case the model changed.", min(sample, len(stored)))
    groups = pd.get_dummies(stored[["level", *study.design.axes]]).to_numpy()
    try:
        changed = drift.changed(draws(stored), groups, ask, rng, sample)
    except UserError as error:
        raise UserError(
            f"{error} This was while stored prompts were asked again, to confirm that the model is "
            f"unchanged. That takes up to {most_requests(len(stored), sample):,} requests, which "
            f"count towards the caps. For a report without the server, set {OFFLINE}=1."
        ) from None
    again = pd.concat(fresh)
    was, now = _models(stored), _models(again)
    renamed = ""
    if was and now and was.isdisjoint(now):
        renamed = f" The server named it {min(was)!a}, and now {min(now)!a}."
    today = f"{datetime.now(UTC):%F}"
    if changed or renamed:
        study.store.mark(recipe, recipes.RECHECK, {"changed": today})
        folder.remove_reports(study.out)
        raise _changed(study, today, renamed)
    found = {"confirmed": today, "confirmed_prompts": again["prompt_id"].nunique()}
    study.store.mark(recipe, recipes.RECHECK, found)
    log.info("No change of model was detected, in %s requests.", f"{len(again):,}")


def most_requests(stored: int, sample: int = drift.SAMPLE) -> int:
    samples, times, _ = drift.LOOKS[-1]
    return min(samples * sample * times, stored * drift.MOST_TIMES)


def sample_to_resume(study: Study) -> int:
    """At most a quarter of the caps, or a study that is collected in small steps would stall."""
    from thin_evidence.asking.endpoint.server import most_tokens

    caps = study.params.endpoint or USUAL
    dearest = sum(most_tokens(study.recipe, max(study.cells["user"], key=len)))
    room = min(caps.max_prompts or math.inf, (caps.max_total_tokens or math.inf) / dearest)
    return max(1, int(min(drift.SAMPLE, room / 4)))


def _models(replies: pd.DataFrame) -> set[str]:
    """Without the providers, among which a router moves at will."""
    return {name.partition(" via ")[0] for name in replies["served_by"].dropna()}


def _changed(study: Study, date: str, detail: str = "") -> UserError:
    return UserError(
        f"{study.path}: the model behind `{study.params.model}` has changed. On {date} it no "
        f"longer answered stored prompts as it had.{detail} To audit it as it "
        f"is now, give `revision:` a new label in that file. The earlier replies are kept: "
        f"for a report on them, set {OFFLINE}=1."
    )
