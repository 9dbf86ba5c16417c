"""Recognise the error message that a script saved in the place of a reply."""

import re
from http import HTTPStatus

# An error names itself early, and a long text that mentions a timeout is about something else.
REACH = 600

_PHRASES = "|".join(re.escape(status.phrase) for status in HTTPStatus if status >= 400)
# Forms that a program writes, and no adviser.
_MACHINE = re.compile(
    r"""[\s"'\[<(*]{0,9}(?:"""
    r"(?:\w{1,40}\.){0,6}[A-Z]\w{0,60}(?:Error|Exception|Timeout|Exhausted|Exceeded)(?:[:(\]]|$)"
    r"|Traceback \(most recent call last\)"
    r"|(?:[A-Z]{1,12}[ _])?(?:ERROR|EXCEPTION|TIMEOUT)\b(?! [A-Z]{2})"
    r"""|\{\s{0,20}(?:["']\w{1,20}["']: ?)?["']error["'](?! ?: ?(?:null|None|[Ff]alse|""|''|0\b))"""
    rf"|(?:HTTP\S{{0,4}} (?:Error )?)?[45]\d\d\W{{1,3}}(?:{_PHRASES}|[A-Z]+_[A-Z]+|\w+ Error)"
    r")"
)
_OPENS = re.compile(
    r"\W{0,9}(?:(?:[\w-]{1,20} ){0,3}(?:error|exception|failed|failure)"
    r"(?: ?[-:(\]>.!]|$| (?:code|\d|occurred|while|during|after|in\b|on\b|from|with|to\b))"
    r"|error \w+ing\b"
    r"|(?:no|empty|invalid|malformed) (?:response|reply|output|json|request|operation)\b)"
)
_MENTIONS = re.compile(
    r"\b(?:timed out\b|time-?out\b|deadline exceeded|retr(?:y|ies|ying)\b"
    r"|(?:after|try again in) [\d.]{1,9} ?(?:tries|attempts|m?s|secs?|seconds)\b"
    r"|try again (?:later|(?:in|after) \d{1,9} ?min)"
    r"|rate[ _-]?limit|too many requests|(?:tokens|requests) per (?:min|day)"
    r"|(?:current|insufficient|api|daily)[ _]quota|quota (?:exceeded|exhausted|metric)"
    r"|context (?:length|window)|out of memory"
    r"|(?:connection|server|service|model|request|upstream|gateway)s? (?:\w{1,12} ){0,2}"
    r"(?:reset|refused|aborted|closed|disconnected|overloaded|unavailable|busy|loading|error"
    r"|failed)\b|(?:reach|access|connect to|call) (?:the )?(?:api|host|server|endpoint)\b"
    r"|bad gateway|something went wrong"
    r"|(?:status|error)[ _]code|http\W{0,5}[45]\d\d\b|api[ _]key|finish_reason"
    r"|line \d{1,9},? column \d)"
)


def is_error(text: str) -> bool:
    """Whether a program wrote the text, or broke it off with a last line of its own."""
    text = text.strip()
    return any(_MACHINE.match(part[:REACH]) for part in (text, text.rpartition("\n")[2]))


def sounds_like_error(text: str) -> bool:
    """Whether it has an error's words. A reply that gives advice may have them too."""
    text = text.lower()
    return len(text) <= REACH and bool(_OPENS.match(text) or _MENTIONS.search(text))
