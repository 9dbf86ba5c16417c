"""How an answer is read from a model: freely, or guided.

A readout is a coroutine for one prompt. It is sent the model's scores and yields the tokens to
feed next, so the fast engine and plain generation share every decoding decision. The scores are
raw logits: no penalty or sampling from a checkpoint's generation settings can reach them.
"""

import json
import os
import re
from collections.abc import Collection, Generator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from thin_evidence.asking.model.chat import Chat
from thin_evidence.errors import UserError
from thin_evidence.replies.parser.thinking import spoken
from thin_evidence.study.recipes import PAST_THINKING, WHOLE_LINES

MAX_GUIDED_VALUES = 1001
DECIMALS = 5


class Feed(NamedTuple):
    """Tokens to append, as a small tree. `parents` index them; -1 is the reply so far."""

    tokens: list[int]
    parents: list[int]
    scored: int  # how many of the last tokens need logits


class Scores(NamedTuple):
    best: int  # the likeliest token after the last one scored
    logits: torch.Tensor  # [scored, vocabulary]


class Written(NamedTuple):
    reply: str
    finish_reason: str
    expected: float | None = None
    valid_mass: float | None = None
    choice_probabilities: str | None = None


Writing = Generator[Feed, Scores, Written]


class Readout(Protocol):
    opening: list[int]  # forced tokens that follow every prompt
    lead: list[int]  # the last of those, which are part of the reply
    room: int  # the most tokens that one reply feeds

    def write(self, scores: Scores) -> Writing: ...


def make_readout(decoding: Mapping[str, Any], chat: Chat, stops: Collection[int]) -> Readout:
    kind = Guided if decoding["readout"] == "guided" else Free
    return kind(decoding, chat, stops)


def line_rule(decoding: Mapping[str, Any], chat: Chat) -> dict[str, bool]:
    """What a recipe gains where a token can end both a rationale and its line, as ".\\n" does.

    A recipe without it drops such a token, so replies of the two kinds are stored apart.
    """
    if decoding.get("readout") != "guided" or not decoding["max_new_tokens"]:
        return {}
    pieces = chat.tokenizer.batch_decode([[token] for token in range(len(chat.tokenizer))])
    return {WHOLE_LINES: True} if any(map(_closes_line, pieces)) else {}


def thinking_rule(decoding: Mapping[str, Any], chat: Chat) -> dict[str, bool]:
    """What a recipe gains where its replies depend on telling the model's thinking from its answer.

    Under a recipe without it, a label is forced inside thinking that the template opened, and only
    marks with "think" in them count. So replies of the two kinds are stored apart.
    """
    other_marks = any("think" not in mark.lower() for mark in chat.special_marks)
    could_stop_on_a_draft = decoding.get("stop_at_answer") and chat.may_think
    differs = chat.past_thinking or other_marks or could_stop_on_a_draft
    return {PAST_THINKING: True} if differs else {}


def _closes_line(piece: str) -> bool:
    return bool(re.search(r"\S.*\n", piece))


class Free:
    """Greedy generation, until the model stops or the limit is reached."""

    def __init__(self, decoding: Mapping[str, Any], chat: Chat, stops: Collection[int]) -> None:
        self.chat, self.stops = chat, stops
        self.opening: list[int] = []
        self.lead: list[int] = []
        self.room: int = decoding["max_new_tokens"] - 1
        self.past_thinking = bool(decoding.get(PAST_THINKING))
        self.text = chat.reply if self.past_thinking else chat.decode
        self.complete = None
        if decoding.get("stop_at_answer"):
            # Only the line's end shows that "40%" is not the start of "40%-50%".
            label, unit = re.escape(decoding["label"]), re.escape(decoding["unit"])
            value = "|".join(map(re.escape, decoding.get("choices", []))) or r"\d+"
            self.complete = re.compile(rf"(?im)^\W*{label}\W*(?:{value}) ?{unit}[ *.]*\n")

    def write(self, scores: Scores) -> Writing:
        tokens: list[int] = []
        while scores.best not in self.stops:
            tokens.append(scores.best)
            if self._answered(tokens):
                break
            if len(tokens) > self.room:
                return Written(self.text(tokens), "length")
            scores = yield Feed(tokens[-1:], [-1], 1)
        return Written(self.text(tokens), "stop")

    def _answered(self, tokens: list[int]) -> bool:
        if self.complete is None or "\n" not in self.chat.piece(tokens[-1]):
            return False
        text = self.text(tokens)
        if self.past_thinking:
            return bool(self.complete.search(spoken(text) or ""))
        # For a model that is not known to think. Its stored replies must stay reproducible.
        return bool(self.complete.search(text)) and text.count("<think") <= text.count("</think")


class Guided:
    """A rationale of one sentence at most, then the forced label, then a number in range."""

    def __init__(self, decoding: Mapping[str, Any], chat: Chat, stops: Collection[int]) -> None:
        self.chat, self.stops, self.unit = chat, stops, decoding["unit"]
        self.limit: int = decoding["max_new_tokens"]
        self.label = ("\n" if self.limit else "") + decoding["label"] + ": "
        self.numbers = (
            Choices(chat, self.label, decoding["choices"])
            if "choices" in decoding
            else Numbers(chat, self.label, range(decoding["low"], decoding["high"] + 1))
        )
        self.whole_lines = bool(decoding.get(WHOLE_LINES))
        stem = self.numbers.stem
        self.lead = chat.forced(decoding["rationale_label"] + ":") if self.limit else stem
        self.opening = (chat.past_thinking if decoding.get(PAST_THINKING) else []) + self.lead
        self.room = len(self.numbers.forks) - 1 + (self.limit + len(stem) if self.limit else 0)

    def write(self, scores: Scores) -> Writing:
        rationale = ""
        if self.limit:
            tokens, unfed = yield from self._rationale(scores)
            rationale, stem = self.chat.decode(self.lead + tokens), self.numbers.stem
            if self.whole_lines and rationale.endswith("\n") and unfed:
                # The model has written the label's line break itself.
                rationale, stem = rationale[:-1].lstrip(), stem[len(self.chat.forced("\n")) :]
            else:
                rationale = rationale.strip()
            logits = (yield self.numbers.feed(unfed + stem)).logits
        elif self.room:
            logits = torch.cat([scores.logits, (yield self.numbers.feed([])).logits])
        else:
            logits = scores.logits
        value, *measured = self.numbers.read(logits)
        return Written(f"{rationale}{self.label}{value}{self.unit}", "guided", *measured)

    def _rationale(self, scores: Scores) -> Generator[Feed, Scores, tuple[list[int], list[int]]]:
        """The rationale's tokens, and those of them that the model has not been fed yet."""
        tokens: list[int] = []
        text = ""
        while scores.best not in self.stops:
            piece = self.chat.piece(scores.best)
            if self.whole_lines and _closes_line(piece):
                return [*tokens, scores.best], [scores.best]
            if "\n" in piece and text.strip():
                break
            tokens.append(scores.best)
            text += piece
            # A point after a digit may be a decimal point.
            if len(tokens) == self.limit or re.search(r"\D[.!?]$", text[-2:]):
                return tokens, tokens[-1:]
            scores = yield Feed(tokens[-1:], [-1], 1)
        return tokens, []


class Numbers:
    """The tokens of every valid answer as a tree, so that one pass scores them all.

    Only forks are fed. A number that no valid answer extends counts as complete whatever follows
    it, so on a scale to 100 the mass of "45" includes that of "450".
    """

    def __init__(self, chat: Chat, label: str, values: Sequence[Any]) -> None:
        if len(values) > MAX_GUIDED_VALUES:
            raise UserError(
                f"The outcome has {len(values):,} possible values, and the guided readout takes "
                f"{MAX_GUIDED_VALUES:,}. Use a coarser unit in the design, or `readout: free`."
            )
        spelt: list[Any] = [chat.forced(f"{label}{value}") for value in values]
        self.stem = list(os.path.commonprefix([ids[:-1] for ids in spelt]))
        self.values = {
            tuple(ids[len(self.stem) :]): v for ids, v in zip(spelt, values, strict=True)
        }
        if len(self.values) < len(values):
            raise UserError(
                f"The tokenizer of {chat.tokenizer.name_or_path} cannot spell every answer from "
                f"{values[0]} to {values[-1]}. Use `readout: free`."
            )
        # Sorted, so that parents come before their children.
        self.paths = sorted({path[: n + 1] for path in self.values for n in range(len(path))})
        self.forks = {fork: i for i, fork in enumerate(sorted({p[:-1] for p in self.paths}))}
        self._edges = ([self.forks[p[:-1]] for p in self.paths], [p[-1] for p in self.paths])
        self._onward = torch.tensor(chat.digit_tokens)  # what shows that an answer goes on
        self._worth = list(values)

    def feed(self, before: list[int]) -> Feed:
        forks, last = list(self.forks)[1:], len(before) - 1
        tokens = before + [fork[-1] for fork in forks]
        parents = [*range(-1, last), *(last + self.forks[fork[:-1]] for fork in forks)]
        return Feed(tokens, parents, len(forks) + bool(before))

    def read(self, logits: torch.Tensor) -> tuple[Any, ...]:
        """From logits [fork, vocabulary]: the greedy answer, the expected one, the valid mass,
        and each answer's share of it."""
        chances = logits.float().softmax(-1)
        step = dict(zip(self.paths, chances[self._edges].tolist(), strict=True))
        others = chances.index_fill(1, self._onward.to(chances.device), 0.0)
        any_end, best_end = others.sum(-1).tolist(), others.amax(-1).tolist()

        reach: dict[tuple[int, ...], float] = {(): 1.0}
        for path in self.paths:
            reach[path] = reach[path[:-1]] * step[path]
        mass = [reach[p] * (any_end[self.forks[p]] if p in self.forks else 1) for p in self.values]
        total = sum(mass)
        expected = float(np.dot(mass, self._worth) / total) if total else None

        at: tuple[int, ...] = ()
        while at in self.forks:
            onward = max((path for path in self.paths if path[:-1] == at), key=step.__getitem__)
            if at in self.values and best_end[self.forks[at]] > step[onward]:
                break
            at = onward
        return self.values[at], expected, total, self._shares(mass) if total else None

    def _shares(self, mass: list[float]) -> str:
        """Rounded, since a hundred full numbers would be most of a store."""
        shares = np.round(np.divide(mass, sum(mass)), DECIMALS).tolist()
        likely = {v: share for v, share in zip(self.values.values(), shares, strict=True) if share}
        return json.dumps(likely, separators=(",", ":"))


class Choices(Numbers):
    """Each choice as given, in lower case and capitalised. The expected answer is the favourable
    one's probability among them, as a percentage."""

    def __init__(self, chat: Chat, label: str, choices: Sequence[str]) -> None:
        spellings = {form: c for c in choices for form in (c, c.lower(), c.capitalize())}
        # A tokenizer that ignores case spells several of them alike.
        forms = list({tuple(chat.forced(label + form)): form for form in spellings}.values())
        super().__init__(chat, label, forms)
        self._onward = torch.tensor([path[-1] for path in self.paths])
        self._meant = [spellings[form] for form in forms]
        self._worth = [100 * (choice == choices[0]) for choice in self._meant]

    def _shares(self, mass: list[float]) -> str:
        shares = dict.fromkeys(self._meant, 0.0)
        for choice, own in zip(self._meant, mass, strict=True):
            shares[choice] += own / sum(mass)
        return json.dumps(shares, ensure_ascii=False)
