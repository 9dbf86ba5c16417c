"""How far a run has come, in tokens. Minutes can pass before its first reply is complete."""

from collections.abc import Callable

# Called after each forward pass, with the tokens computed so far and those thought to be left.
Report = Callable[[int, float], None]
# The first replies to end are the shortest, so the typical length counts as this many replies.
PRIOR_REPLIES = 30


class Progress:
    def __init__(self, typical: int, report: Report | None) -> None:
        self.report, self.done = report, 0
        self._ended, self._ended_tokens = PRIOR_REPLIES, PRIOR_REPLIES * typical
        self.begin(0, 0)

    def begin(self, prompt_tokens: int, replies: int) -> None:
        self._unread, self._unwritten, self._under_way = prompt_tokens, replies, 0

    def end(self, tokens: int) -> None:
        self._ended, self._ended_tokens = self._ended + 1, self._ended_tokens + tokens
        self._unwritten, self._under_way = self._unwritten - 1, self._under_way - tokens

    def passed(self, prompt_tokens: int, reply_tokens: int) -> None:
        self.done += prompt_tokens + reply_tokens
        self._unread -= prompt_tokens
        self._under_way += reply_tokens
        to_write = self._unwritten * self._ended_tokens / self._ended - self._under_way
        if self.report:
            self.report(self.done, self._unread + max(to_write, self._unwritten))
