"""Put prompts to any adviser, and store its replies as they come."""

import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Protocol

import pandas as pd

from thin_evidence.asking.progress import Bar
from thin_evidence.replies.store import Recipe, Reply
from thin_evidence.study import Study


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


def ask(study: Study, adviser: Adviser, cells: pd.DataFrame, title: str) -> int:
    """Store the missing replies to `cells`, each batch as soon as it is complete."""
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
            start = now
    return len(prompts)
