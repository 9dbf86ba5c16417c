"""Put prompts to any adviser, and store its replies as they come."""

import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Protocol

import pandas as pd

from thin_evidence.asking.progress import Bar
from thin_evidence.errors import UserError
from thin_evidence.replies.store import Recipe, Reply
from thin_evidence.study import Study
from thin_evidence.study.unread import advice

FIRST_LOOK = 20  # replies, after which a run stops if their answers cannot be found


class Adviser(Protocol):
    """Whatever answers prompts, which it is given by `prompt_id`: see design/conversation.py."""

    recipe: Recipe

    @property
    def notes(self) -> dict[str, Any]:
        """What to record beside the replies that is not part of their key: versions, device."""

    def estimate(self, prompts: Mapping[str, str]) -> float:
        """Seconds that `ask` would take, or NaN. Raises now for a prompt that cannot be asked."""

    def ask(self, prompts: Mapping[str, str]) -> Iterator[list[Reply]]:
        """The replies, in any order, a batch at a time."""


def missing(study: Study, recipe: Recipe, cells: pd.DataFrame) -> dict[str, str]:
    """Each distinct prompt among `cells` that `recipe` has not answered."""
    left = cells[~cells["prompt_id"].isin(study.store.read(recipe)["prompt_id"])]
    return dict(zip(left["prompt_id"].tolist(), left["user"].tolist(), strict=True))


def ask(study: Study, adviser: Adviser, cells: pd.DataFrame, title: str, look: bool = False) -> int:
    """Store the missing replies to `cells`, each batch as soon as it is complete. With `look`, the
    first of them must show that the rest are worth asking for."""
    prompts = missing(study, adviser.recipe, cells)
    if not prompts:
        return 0
    total = cells["prompt_id"].nunique()
    done = total - len(prompts)
    with Bar(title, total, done).following(adviser) as bar:
        start = time.monotonic()
        for replies in adviser.ask(prompts):
            now = time.monotonic()
            timing = {"seconds": now - start, "date": f"{datetime.now(UTC):%Y-%m-%d}"}
            study.store.append(adviser.recipe, replies, adviser.notes | timing)
            bar.update(len(replies))
            start, done = now, done + len(replies)
            if look and FIRST_LOOK <= done < total:
                look = False
                _look(study, adviser.recipe, cells)
    return len(prompts)


def _look(study: Study, recipe: Recipe, cells: pd.DataFrame) -> None:
    answers = study.read(cells.drop_duplicates("prompt_id"), recipe)
    if not study.params.ignore_gate and (cure := advice(answers, study.design.outcome)):
        raise UserError(
            f"{study.design_path}: {cure} The run has stopped, and its replies are kept. To go on "
            f"regardless, add `ignore_gate: true` to {study.path}."
        )
