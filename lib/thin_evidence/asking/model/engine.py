"""The fast path: every forward pass mixes new prompts' tokens with those of replies under way."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from thin_evidence.asking.model.attention import Slots, tree_attention
from thin_evidence.asking.model.hooks import Edit, Passing, editing, sparing
from thin_evidence.asking.model.readout import Readout, Scores, Writing, Written
from thin_evidence.asking.model.tally import Progress, Report
from thin_evidence.asking.model.tree import Plan, Prompt, Token, Tree
from thin_evidence.errors import UserError

log = logging.getLogger(__name__)

TYPICAL_REPLY = 44  # tokens: a sentence of reasoning, and an answer


class Budget(NamedTuple):
    slots: int  # tokens whose keys and values are held at once
    width: int  # tokens in one forward pass


@dataclass
class Piece:
    """Tokens that pass together. The last `scored` of them owe logits to `row`."""

    tokens: list[Token]
    row: int
    scored: int = 0
    writing: Writing | None = None
    fed: int = 0  # the reply's tokens so far


def generate(
    model: Any,
    prompts: Sequence[Prompt],
    readout: Readout,
    budget: Budget,
    edit: Edit | None = None,
    report: Report | None = None,
) -> Iterator[tuple[int, Written]]:
    """Each prompt's index and reply, as they finish. Halves the batch when memory runs out."""
    left, progress = set(range(len(prompts))), Progress(min(readout.room, TYPICAL_REPLY), report)
    while left:
        plan = Plan(prompts, sorted(left), readout.room)
        progress.begin(plan.tokens, len(left))
        try:
            for row, written in _run(model, plan, readout, budget, edit, progress):
                left.remove(row)
                yield row, written
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
            if budget.width <= 16:
                raise UserError(
                    f"{model.name_or_path} ran out of memory even on the smallest batch. Close "
                    "other programs, or use a smaller model. Replies so far are kept."
                ) from None
            budget = Budget(budget.slots // 2, budget.width // 2)
            log.warning("Out of memory: going on with half the batch.")


def out_of_memory(error: BaseException) -> bool:
    signs = ("out of memory", "allocate memory", "not enough memory")
    known = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return known or any(sign in str(error).lower() for sign in signs)


def _run(
    model: Any, plan: Plan, readout: Readout, budget: Budget, edit: Edit | None, progress: Progress
) -> Iterator[tuple[int, Written]]:
    lanes = budget.slots // plan.lane_slots
    lanes = max(1, min(len(plan.jobs), (budget.slots - plan.pool_slots(lanes)) // plan.lane_slots))
    tree, slots = Tree(plan, lanes), Slots(plan.pool_slots(lanes), lanes, plan.lane_slots)
    jobs, queue = deque(plan.jobs), deque[Piece]()
    while jobs or queue:
        waiting = sum(len(piece.tokens) for piece in queue)
        while jobs and waiting < budget.width and (admitted := tree.admit(jobs[0])):
            jobs.popleft()
            for row, tokens in admitted:
                *early, last = (tokens[i : i + 16] for i in range(0, len(tokens), 16))
                queue.extend([*(Piece(part, row) for part in early), Piece(last, row, 1)])
                waiting += len(tokens)

        # First in, first out: so a token never passes before its ancestors.
        pieces = [queue.popleft()]
        width = len(pieces[0].tokens)
        while queue and (width := width + len(queue[0].tokens)) <= budget.width:
            pieces.append(queue.popleft())

        for piece, scores in _forward(model, pieces, slots, edit):
            tip = piece.tokens[-1]
            try:
                writing = piece.writing or readout.write(scores)
                feed = writing.send(scores) if piece.writing else next(writing)
            except StopIteration as done:
                tree.finish(tip.lane)
                progress.end(piece.fed)
                yield piece.row, done.value
                continue
            grown: list[Token] = []
            for token, parent in zip(feed.tokens, feed.parents, strict=True):
                grown.append(tree.grow(grown[parent] if parent >= 0 else tip, token, tip.lane))
            queue.append(Piece(grown, piece.row, feed.scored, writing, piece.fed + len(grown)))
        replying = sum(len(piece.tokens) for piece in pieces if piece.writing)
        progress.passed(sum(len(piece.tokens) for piece in pieces) - replying, replying)


@torch.inference_mode()
def _forward(
    model: Any, pieces: list[Piece], slots: Slots, edit: Edit | None
) -> list[tuple[Piece, Scores]]:
    tokens: list[Token] = []
    keep: list[int] = []
    ends = {}
    for piece in pieces:
        tokens += piece.tokens
        keep += range(len(tokens) - piece.scored, len(tokens))
        if piece.scored and piece.writing is None:
            ends[piece.row] = len(tokens) - 1

    def row(values: list[int]) -> Tensor:
        return torch.tensor([values], device=model.device)

    positions = [token.position for token in tokens]
    passing = Passing(positions, [piece.row for piece in pieces for _ in piece.tokens], ends)
    read = row(keep or [0])[0]
    # An edit may read the last block's output for any token.
    hooks = sparing(model, read, len(tokens)) if edit is None else editing(model, edit, passing)
    with tree_attention(model, tokens, slots), hooks:
        logits = model(
            input_ids=row([token.id for token in tokens]),
            position_ids=row(positions),
            logits_to_keep=read,
            use_cache=False,
        ).logits[0]
    best, results, end = likeliest(logits), [], 0
    for piece in pieces:
        if piece.scored:
            end += piece.scored
            # A copy, or one waiting row would keep the whole pass's logits in memory.
            own = logits[end - piece.scored : end].clone()
            results.append((piece, Scores(best[end - 1], own)))
    return results


def likeliest(logits: Tensor) -> list[int]:
    """The best token in each row of logits [rows, vocabulary]."""
    if logits.is_cpu:  # numpy's argmax is many times faster; like torch's, it picks any NaN
        best = torch.from_numpy(logits.float().numpy().argmax(-1))
    else:
        best = logits.argmax(-1)
    if not logits.gather(1, best[:, None]).isfinite().all():
        raise UserError("The model's scores overflowed. Use `precision: float32` or `bfloat16`.")
    return best.tolist()
