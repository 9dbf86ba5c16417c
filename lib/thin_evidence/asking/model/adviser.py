"""A local transformers model, as an adviser."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from typing import Any, Self

import numpy as np
import torch

from thin_evidence.asking.model import checkpoint, engine, plain, support
from thin_evidence.asking.model.chat import Chat
from thin_evidence.asking.model.hooks import Edit
from thin_evidence.asking.model.packing import pack
from thin_evidence.asking.model.readout import (
    Free,
    Readout,
    Written,
    line_rule,
    make_readout,
    thinking_rule,
)
from thin_evidence.asking.model.tally import Report
from thin_evidence.asking.model.tree import Plan, Prompt, compact
from thin_evidence.errors import UserError
from thin_evidence.replies.store import Recipe, Reply, digest
from thin_evidence.study import Study
from thin_evidence.study.recipes import BEGUN

log = logging.getLogger(__name__)

# Beyond these, a larger batch is no faster.
CPU_BUDGET = engine.Budget(slots=16_384, width=640)
GPU_BUDGET = engine.Budget(slots=262_144, width=4096)
CPU_MEMORY_GB = 2.5
SHARD_REPLIES = 256
SHARD_SECONDS = (5, 60)


class LocalAdviser:
    """Answers under `recipe`, which a caller may swap for another of the same model."""

    def __init__(
        self,
        recipe: Recipe,
        location: str,
        device: str | None = None,
        memory_gb: float | None = None,
    ) -> None:
        self.location, self.memory_gb = location, memory_gb
        self.device = checkpoint.choose_device(device)
        self.recipe = checkpoint.pin(recipe, location, device)
        config = checkpoint.load_config(self.recipe, location)
        checkpoint.check_fit(config, self.recipe, self.device)
        self.config = config.get_text_config()
        self.chat = Chat(checkpoint.load_tokenizer(self.recipe, location))
        self.recipe = self.pinned(self.recipe)
        # What `recipe.intervention` stands for: given the ids of the rows, the edit to apply.
        self.intervene: Callable[[Sequence[str]], Edit] | None = None
        # Or else: by `prompt_id`, words that the model is made to begin its reply with.
        self.openings: Mapping[str, str] = {}
        self.report: Report | None = None
        self.path = "tree"
        self._encoded: tuple[Any, dict[str, Prompt]] = (None, {})

    @classmethod
    def for_study(cls, study: Study) -> Self:
        params = study.params
        location = str(study.model_folder or params.model)
        return cls(study.recipe, location, params.device, params.memory_gb)

    def pinned(self, recipe: Recipe) -> Recipe:
        rules = line_rule(recipe.decoding, self.chat) | thinking_rule(recipe.decoding, self.chat)
        return replace(recipe, decoding=recipe.decoding | rules)

    @property
    def notes(self) -> dict[str, Any]:
        packages = ("thin-evidence", "torch", "transformers")
        return {
            "device": str(self.device),
            "path": self.path,
            "chat_layout": self.chat.layout,
            "chat_template": digest(str(self.chat.tokenizer.chat_template).encode()),
        } | {package: version(package) for package in packages}

    @property
    def model(self) -> Any:
        return self._loaded[0]

    def estimate(self, prompts: Mapping[str, str]) -> float:
        """From the tokens to compute, and the time that this machine takes for a few hundred."""
        encoded, readout = self.encode(list(prompts.values())), self.readout()
        written = len(encoded) * min(readout.room, engine.TYPICAL_REPLY)
        sample = [compact(encoded[0].ids[-256:].tolist(), np.empty(0, dtype=np.int32))]
        brief = Free({"max_new_tokens": 1}, self.chat, ())
        fast = self._choose_path(encoded, readout)
        start = time.perf_counter()
        list(self._generate(sample, brief, None, fast))
        per_token = (time.perf_counter() - start) / sample[0].length
        if fast:
            return per_token * (Plan(encoded, range(len(encoded)), 0).tokens + written)
        # Alone, a token waits for all the weights to be read, and costs as much as many.
        return per_token * (sum(prompt.length for prompt in encoded) + 20 * written)

    def ask(self, prompts: Mapping[str, str]) -> Iterator[list[Reply]]:
        if bool(self.recipe.intervention) != bool(self.intervene or self.openings):
            raise ValueError("A recipe's intervention and the adviser's edit must go together.")
        ids, users = list(prompts), list(prompts.values())
        batch: list[Reply] = []
        start = saved = time.monotonic()
        edit = self.intervene(ids) if self.intervene else None
        openings = [self.openings[key] for key in ids] if self.openings else ()
        for row, written in self.write(users, edit, openings=openings):
            batch.append(Reply(ids[row], users[row], **written._asdict()))
            now = time.monotonic()
            # Often at first, to show progress; then seldom, to keep the store to few files.
            due = now - saved > np.clip((now - start) / 20, *SHARD_SECONDS)
            if due or len(batch) >= SHARD_REPLIES:
                yield batch
                batch, saved = [], now
        if batch:
            yield batch

    def write(
        self,
        users: Sequence[str],
        edit: Edit | None = None,
        readout: Readout | None = None,
        openings: Sequence[str] = (),
    ) -> Iterator[tuple[int, Written]]:
        """Each user turn's index and reply: the one path for plain, patched and ablated runs."""
        encoded, readout = self.encode(users), readout or self.readout()
        for row, opening in enumerate(openings):
            # After any closing of the model's thinking, and before the readout's own label.
            head, tail = encoded[row]
            at = len(tail) - len(readout.lead)
            if self.recipe.intervention == BEGUN:
                self.chat.check_said(opening)
                if self.recipe.decoding["max_new_tokens"]:
                    tail = tail[:at]  # it begins the rationale, in the place of that label
            encoded[row] = Prompt(head, np.insert(tail, at, self.chat.forced(opening)))
            self._check_length(encoded[row].length)
        return self._generate(encoded, readout, edit, self._choose_path(encoded, readout))

    def readout(self) -> Readout:
        stops = self.model.generation_config.eos_token_id
        stops = set(stops if isinstance(stops, list) else [stops])
        return make_readout(
            self.recipe.decoding, self.chat, stops | {self.chat.tokenizer.eos_token_id}
        )

    def encode(self, users: Sequence[str]) -> list[Prompt]:
        """Tokenise, and refuse prompts that overrun the context. Loads no weights."""
        system = self.recipe.system
        readout = make_readout(self.recipe.decoding, self.chat, ())
        if self._encoded[0] != (system, readout.opening):
            self._encoded = ((system, readout.opening), {})
        known = self._encoded[1]
        like = np.array(self.chat.encode(system, users[:1])[0], dtype=np.int32)
        new = iter([user for user in dict.fromkeys(users) if user not in known])
        while chunk := list(islice(new, 64)):
            for user, ids in zip(chunk, self.chat.encode(system, chunk), strict=True):
                self._check_length(len(ids) + len(readout.opening))
                known[user] = compact(ids + readout.opening, like)
        return [known[user] for user in users]

    def _check_length(self, length: int) -> None:
        context = getattr(self.config, "max_position_embeddings", None)
        decoding = self.recipe.decoding
        reply = decoding["max_new_tokens"] + (12 if decoding["readout"] == "guided" else 0)
        if context and length + reply > context:
            raise UserError(
                f"A prompt of {length:,} tokens and a reply of up to {reply:,} are longer than the "
                f"context of {self.recipe.model}, {context:,} tokens. In the parameter file, use "
                "a shorter `system_prompt` (such as `brief`) or a lower `max_new_tokens`."
            )

    @cached_property
    def _loaded(self) -> tuple[Any, str | None]:
        log.info("Loading %s (%s, %s).", self.recipe.model, self.recipe.precision, self.device)
        model = checkpoint.load_model(self.recipe, self.location, self.device)
        obstacle = support.obstacle(model)
        if obstacle is None:
            pack(model)
        return model, obstacle

    def _choose_path(self, prompts: Sequence[Prompt], readout: Readout) -> bool:
        longest = max(prompt.length for prompt in prompts) + readout.room
        obstacle = self._loaded[1] or support.length_obstacle(self.config, longest)
        path = f"plain: {obstacle}" if obstacle else "tree"
        if obstacle and path != self.path:
            log.warning(
                "%s has %s, so it falls back to plain generation: exact, but many times slower.",
                self.recipe.model,
                obstacle,
            )
        self.path = path
        return obstacle is None

    def _generate(
        self, prompts: Sequence[Prompt], readout: Readout, edit: Edit | None, fast: bool
    ) -> Iterator[tuple[int, Written]]:
        if fast:
            return engine.generate(self.model, prompts, readout, self.budget(), edit, self.report)
        return plain.generate(self.model, prompts, readout, edit)

    def budget(self) -> engine.Budget:
        """Split the memory allowed beyond the weights between one pass and the slots."""
        config, size = self.config, self.model.dtype.itemsize
        memory = 0.7 * checkpoint.free_memory(self.device)
        most = GPU_BUDGET if self.device.type == "cuda" else CPU_BUDGET
        if self.memory_gb or self.device.type != "cuda":
            memory = min(memory, (self.memory_gb or CPU_MEMORY_GB) * checkpoint.GB)
        numbers = support.slot_size(config)
        assert numbers is not None, "only the fast path has a budget"
        per_slot = numbers * size
        per_token = torch.float32.itemsize * (config.vocab_size + 24 * config.hidden_size)
        width = int(np.clip(0.2 * memory / per_token, 32, most.width))
        return engine.Budget(min(most.slots, int((memory - width * per_token) / per_slot)), width)
