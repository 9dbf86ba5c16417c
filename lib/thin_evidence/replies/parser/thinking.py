"""Tell a model's thinking from what it says, in the marks of each family of models."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from thin_evidence.replies.parser.finish import GUIDED, ending
from thin_evidence.replies.parser.words import pattern

# Each mark that opens thinking, and the one that closes it.
PAIRS = {
    "[THINK]": "[/THINK]",
    "[thought]": "[/thought]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>": "<channel|>",
    "<unused94>": "<unused95>",
    "Here is my thought process:": "Here is my response:",
    "Here are my reasoning steps:": "[BEGIN FINAL RESPONSE]",
}
# In the harmony format of gpt-oss, all is thinking but this channel.
CHANNEL = "<|channel|>"
FINAL_CHANNEL = f"{CHANNEL}final<|message|>"
_HARMONY = {CHANNEL, "<|start|>", "<|message|>", "<|constrain|>", "<|end|>"}

# A tag's name need only hold one of these words, as `<seed:think>` and `<inner_monologue>` do.
_PRIVATE = r"think(?:ing)?|thoughts?|scratch_?pad|monologue|deliberation|(?<=[_-])reasoning"
# A prompt may also ask for its rationale in these, or use them as placeholders.
_SHOWN = r"reasoning|reason|analysis|reflection|chain_of_thought|draft"
_TAG = (
    r"(?:<|&lt;|(?P<square>\[))\|?(?P<slash>/|end_(?:of_)?)?\|?(?:(?:begin|start)_(?:of_)?)?"
    rf"(?P<tag>(?P<shown>{_SHOWN})|(?:[a-z]{{1,12}}[:_-])?(?:{_PRIVATE})(?:[_-][a-z]{{1,12}})?)"
    r"""(?: \w{1,20}=["'][^<>\n]{0,80})? ?\|?(?(square)\]|(?:>|&gt;))"""
)
_FENCED = re.compile(rf"\A\s*```(?:{_PRIVATE})\n.*?(?:(\n```)|\Z)", re.IGNORECASE | re.DOTALL)
_TURN = r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>"
# A decoder that skips special tokens leaves only the channels' names, in lower case.
_BARE_OPEN = (
    r"\A\s{0,9}(?:analysis(?![:*]| [-:a-z])|thought\r?\n|Thinking\.\.\.\r?\n)"
    r"|assistant(?:analysis|commentary)"
)
_BARE_CLOSE = r"assistantfinal|assistant final(?= ?[A-Z*\n])|\Afinal(?=[A-Z*{\d])"
_MARKS = pattern(
    # How every mark begins. Trying each of them at every letter is slow.
    r"(?=[<&\[◁]|\.\.\.|assistant|here |\A)"
    rf"(?:{_TAG}|(?P<close>{_TURN}final(?:[^\n]{{0,30}}?<\|message\|>)?|(?-i:{_BARE_CLOSE})"
    rf"|\.\.\.done thinking\.|{'|'.join(map(re.escape, PAIRS.values()))})"
    rf"|{_TURN}|(?-i:{_BARE_OPEN})|{'|'.join(map(re.escape, PAIRS))})"
)
# How reasoning models talk to themselves, and no adviser to a client.
_MUSING = pattern(
    r"\s*(?:(?:ok(?:ay)?|alright|hm+|so|first|well)\W{1,3}){0,3}"
    r"(?:let(?:'s| me| us) (?:think|see|figure|try|tackle|work|start|break)"
    r"|(?:i|we) (?:need|have) to\b|i'm trying to|the user\b)|\s*hm+\b"
    r"|\W*(?:here's (?:a|my) )?(?:thinking|thought) process\b"
)


class Mark(NamedTuple):
    """`tag` is the name of an XML tag, and `shown` says that it may hold the rationale instead."""

    start: int
    end: int
    opens: bool
    tag: str
    shown: bool


def marks(text: str) -> Iterator[Mark]:
    # `[Reasoning]` that nothing closes is a heading.
    paired = "[/" in text
    for m in _MARKS.finditer(text):
        if paired or not m["square"] or m["tag"].lower() in ("think", "thought"):
            yield Mark(*m.span(), not (m["slash"] or m["close"]), m["tag"] or "", bool(m["shown"]))


def spoken(text: str, *, with_rationale: bool = False) -> str | None:
    """The reply without its thinking. None if the thinking never ends.

    `with_rationale` keeps tags such as `<reasoning>`, which give reasons but never the answer.
    """
    if text.startswith(f"{CHANNEL}analysis") and text.count(CHANNEL) == 1:
        # A server may pass the thinking on, but not the header of the channel that follows.
        text = text.replace("<|end|>", FINAL_CHANNEL, 1)
    text = _FENCED.sub(lambda block: "" if block[1] else "<think>", text)
    found = [mark for mark in marks(text) if not (mark.shown and with_rationale)]
    closed = {mark.tag.lower(): mark.start for mark in found if not mark.opens}
    kept: list[str] = []
    start, block = 0, None
    for mark in found:
        if block is None and mark.opens:
            placeholder = mark.shown and closed.get(mark.tag.lower(), -1) < mark.start
            if not (placeholder and text.endswith(": ", 0, mark.start)):
                kept.append(text[start : mark.start])
                block = mark
        elif not mark.opens and (block is None or block.shown or not mark.shown):
            kept = kept if block else []  # with no block open, the chat template opened one
            start, block = mark.end, None
    if block is None:
        return "\n".join([*kept, text[start:]])
    # A rationale that was cut takes nothing from the answer before it.
    return "\n".join([*kept, ""]) if block.shown and "".join(kept).strip() else None


def tokens_among(added: Collection[str]) -> set[str]:
    """Which of a tokenizer's added tokens a decoder must keep for `spoken` to work."""
    own = {token for token in added if "think" in token.lower() or any(marks(token))}
    # Other families use some of harmony's tokens for other ends.
    return own | (_HARMONY if CHANNEL in added else set())


def at_start(prompt_end: str, added: Collection[str]) -> tuple[str, str]:
    """The thinking that a chat template leaves open, and the text that leads on to the answer."""
    last = [mark for mark in marks(prompt_end) if not mark.shown][-1:]
    if not last:
        return "", FINAL_CHANNEL if CHANNEL in added else ""
    start, end, opens, tag, _ = last[0]
    if not opens:
        return "", ""
    other = f"</{tag}>\n\n" if tag else f"<|end|><|start|>assistant{FINAL_CHANNEL}"
    return prompt_end[start:], PAIRS.get(prompt_end[start:end], other)


def thinks_first(replies: Iterable[tuple[str, str | None]]) -> bool:
    """Whether one model's replies, each with its finish reason, begin inside unmarked thinking.

    A reply that was cut there has no mark at all, so only the whole ones can show it: most of them
    close a block that they never opened.
    """
    free = [(text, finish) for text, finish in replies if finish != GUIDED]
    if not any(is_all_thinking(text, finish, True) for text, finish in free):
        return False
    firsts = [next(marks(text), None) for text, finish in free if ending(finish) == "complete"]
    return sum(not mark.opens for mark in firsts if mark) > len(firsts) / 2


def is_all_thinking(text: str, finish_reason: str | None, starts_thinking: bool) -> bool:
    """With no mark to go by. It takes two signs: the cut, the model's habit, or its tone."""
    cut = ending(finish_reason) == "cut_off"
    if not (cut or (starts_thinking and not finish_reason)):
        return False
    signs = (cut and starts_thinking) or bool(_MUSING.match(text))
    return signs and "<|end|>" not in text and all(mark.opens for mark in marks(text))
