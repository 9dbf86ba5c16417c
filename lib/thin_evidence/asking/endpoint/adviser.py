"""Ask a server or a function many prompts at once, and lose no reply however the run ends."""

import logging
import math
import queue
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from thin_evidence.asking.ask import FIRST_LOOK
from thin_evidence.asking.endpoint.server import NoReply, Source, Stopped, most_tokens
from thin_evidence.errors import UserError
from thin_evidence.replies.store import Recipe, Reply
from thin_evidence.replies.tabular.responses import Completion
from thin_evidence.study import Study

log = logging.getLogger(__name__)

SHARD_SECONDS = 2.0  # what `kill -9` can lose. Less would slow the reading of a long run's store
SHARD_REPLIES = 2000
FAILURES_IN_A_ROW = 3
PIN_MODEL = "set `model` to a fixed version, or a new `revision`"
PIN_PROVIDER = "set `endpoint.body: {provider: {order: [NAME], allow_fallbacks: false}}`"


class EndpointAdviser:
    """The caps count over the adviser's life, which is one command."""

    def __init__(self, study: Study, source: Source) -> None:
        self.recipe = study.recipe
        self.settings = source.settings
        self._path = study.path
        self._source = source
        self._sent = 0
        self._answered = 0
        self._unstored = 0
        self._noted_tokens = 0
        self._notes: dict[str, Any] = {}
        self._fingerprints: set[str] = set()
        self._models = set(study.store.read(self.recipe)["served_by"].dropna())

    @property
    def notes(self) -> dict[str, Any]:
        return self._source.notes | self._notes

    def estimate(self, prompts: Mapping[str, str]) -> float:
        """Reports the tokens. A server's speed is unknown until it has been asked."""
        log.info("%s", token_estimate(self.recipe, prompts))
        return math.nan

    def ask(self, prompts: Mapping[str, str], store: bool = True) -> Iterator[list[Reply]]:
        if self.recipe.intervention:
            raise UserError(f"{self._path}: an endpoint's activations cannot be changed.")
        # In the design's order, a server that drifts or changes its model would pass for an
        # identity effect. A fresh order each time also gets past a prompt that always fails.
        waiting = random.sample(list(prompts), len(prompts))
        results: queue.SimpleQueue[tuple[str, Completion | BaseException]] = queue.SimpleQueue()
        stop = threading.Event()
        flying: dict[str, int] = {}
        batch: list[Reply] = []
        failure: BaseException | None = None
        cap, in_a_row, left, flushed = None, 0, len(prompts), time.monotonic()

        def fly(prompt_id: str, recipe: Recipe) -> None:
            try:
                results.put((prompt_id, self._source.complete(recipe, prompts[prompt_id], stop)))
            except BaseException as error:  # a function may exit, and we would wait for ever
                results.put((prompt_id, error))

        with _deferred_interrupts() as interrupts, ExitStack() as at_end:
            at_end.callback(stop.set)  # also if whoever takes the replies raises
            while interrupts() < 2:
                if interrupts() and not stop.is_set():
                    log.warning("Waiting for the open requests. Interrupt again to drop them.")
                    stop.set()
                # One request goes alone, so that a wrong key or model costs one error.
                room = self.settings.concurrency if self._answered else 1
                while waiting and len(flying) < room and not stop.is_set():
                    cost = self._source.reserve(self.recipe, prompts[waiting[-1]])
                    if cap := self._cap(cost + sum(flying.values())):
                        break
                    flying[prompt_id := waiting.pop()] = cost
                    self._sent += 1
                    # A daemon, so that a second interrupt need not wait for a stalled server.
                    threading.Thread(target=fly, args=(prompt_id, self.recipe), daemon=True).start()
                if not flying:
                    break
                for prompt_id, result in _arrivals(results, wait=0.2):
                    del flying[prompt_id]
                    if isinstance(result, Completion):
                        batch.append(self._reply(prompt_id, prompts[prompt_id], result))
                        in_a_row, left = 0, left - 1
                        self._unstored += not store
                    elif not isinstance(result, Stopped) and not stop.is_set():
                        failure, in_a_row = result, in_a_row + 1
                        if getattr(result, "general", True) or in_a_row >= FAILURES_IN_A_ROW:
                            stop.set()
                due = time.monotonic() - flushed > SHARD_SECONDS or len(batch) >= SHARD_REPLIES
                due |= len(prompts) - left == len(batch) >= FIRST_LOOK
                if batch and (due or stop.is_set()):
                    yield self._noted(batch)
                    batch, flushed = [], time.monotonic()
            if batch:
                yield self._noted(batch)
        self._conclude(left, bool(interrupts()), failure, cap or "max_total_tokens")

    def _conclude(
        self, left: int, interrupted: bool, failure: BaseException | None, cap: str
    ) -> None:
        kept = f"The {self._answered - self._unstored:,} replies received are stored"
        if interrupted:
            log.warning("Stopped. %s. The same command goes on from here.", kept)
            raise KeyboardInterrupt
        if failure and not isinstance(failure, NoReply):
            raise failure
        again = f"{kept}; run the same command again to go on."
        again *= self._answered > self._unstored
        if failure:
            raise UserError(
                f"{self._path}: {left:,} prompts have no reply from {self._source.name}: "
                f"{failure} {again}".strip()
            )
        if left:
            raise UserError(
                f"{self._path}: stopped at the cap `endpoint.{cap}`, after {self._sent:,} prompts "
                f"and {self._source.tokens:,} tokens. "
                + (again or "The cap is too low for one new prompt. Raise it.")
            )

    def _cap(self, reserved: int) -> str | None:
        """The cap that one more request could pass."""
        if self._sent >= (self.settings.max_prompts or math.inf):
            return "max_prompts"
        if not self._source.affords(reserved):
            return "max_total_tokens"
        return None

    def _reply(self, prompt_id: str, user: str, completion: Completion) -> Reply:
        self._answered += 1
        if (model := completion.served_by) and model not in self._models:
            if self._models:
                log.warning(
                    "The served model changed from %s to %s. Each reply records which answered, "
                    "but whatever they differ by will count as swing. To audit one alone, %s.",
                    ", ".join(map(ascii, sorted(self._models))),
                    ascii(model),
                    PIN_PROVIDER if completion.provider else PIN_MODEL,
                )
            self._models.add(model)
        if completion.fingerprint:
            self._fingerprints.add(completion.fingerprint)
        return Reply(prompt_id, user, completion.text, completion.finish_reason, served_by=model)

    def _noted(self, batch: list[Reply]) -> list[Reply]:
        tokens = self._source.tokens
        self._notes = {
            "tokens": tokens - self._noted_tokens,
            "fingerprints": " ".join(sorted(self._fingerprints)),
        }
        self._noted_tokens, self._fingerprints = tokens, set()
        return batch


def token_estimate(recipe: Recipe, prompts: Mapping[str, str]) -> str:
    costs = [most_tokens(recipe, user) for user in prompts.values()]
    read, written = sum(cost[0] for cost in costs), sum(cost[1] for cost in costs)
    output = f", and at most {written:,} output tokens" * bool(written)
    return f"{len(prompts):,} prompts to ask: about {read:,} input tokens{output}."


def _arrivals(results: queue.SimpleQueue[Any], wait: float) -> Iterator[Any]:
    try:
        yield results.get(timeout=wait)
        while True:
            yield results.get_nowait()
    except queue.Empty:
        return


@contextmanager
def _deferred_interrupts() -> Iterator[Callable[[], int]]:
    """Count Ctrl-C and `kill`, which would otherwise strike between a reply and its storing."""
    seen: list[int] = []
    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                before[number] = signal.signal(number, lambda number, _: seen.append(number))
    try:
        yield seen.__len__
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
