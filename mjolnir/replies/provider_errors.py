"""Tells a provider's notice that was passed off as a reply from a reply that speaks of one."""

from __future__ import annotations

import re
from typing import Literal

from mjolnir.replies.phrases import Phrases, fold

Notice = Literal["quota", "transient"]

MAX_NOTICE_LENGTH = 1200

_DECORATION = " \t\r\n\ufeff\ufe0f[■✕✗❌⚠"

# Only a program opens like this, capitals and all, so the cause may stand anywhere after it.
_ENVELOPE = re.compile(
    r"API Error(?=:| \()"
    r"|unexpected status(?= \d{3})"
    r"|exceeded retry limit, last status"
    r"|(?=stream disconnected before completion:)"
)
_ERROR_OBJECT = re.compile(r'\{\s*(?:"type":\s*"error",\s*)?"error":\s*\{')
# Anyone may open like this, so the cause must come next, and then nothing but advice.
_LABEL = re.compile(r"(?:(?:error|错误)[:\uff1a] ?)?(?:[45]\d\d:? )?")
_CLAUSE_END = re.compile(r"$|[.!|,\uff0c。\r\n]|: | ?[·∙•(]| [-\u2014] | resets? ")
_SENTENCE_BREAK = re.compile(r"[.!]\s|\n")
_LETTER = re.compile(r"[^\W\d_]")
_ADVICE = Phrases(
    r"please|try again|resets?|upgrade|sorry|you can retry|temporary errors|regain access",
    r"your (?:current )?(?:plan|quota|limit|admin|workspace)|credits|more information|per-day",
    r"请",
)
_NARRATION = Phrases(
    r"i|i'(?:ve|ll|m|d)|let me|fixed|because|caused|means|came from|that's|(?:is|are) now",
    r"was(?! closed)|were|added|handled|retried|tests?",
)
_STATUS = re.compile(r"\W{0,3}(?:(?:got status|repeated|rejected|code)\W{1,3})?([45]\d\d)\b")
_PASSING_STATUSES = ("408", "429", "500", "502", "503", "504", "529")

_PERIOD = r"(?:usage|session|daily|weekly|monthly|\d{1,2}-hour|spend|spending)"
_SPENT = Phrases(
    rf"you(?:'ve| have) (?:hit|reached) your (?:(?:\w+ ){{0,2}}{_PERIOD} )?limits?"
    r"(?: for this [a-z ]{1,20})?",
    r"you(?:'ve| have)? (?:exceeded|exhausted) your (?:\w+ ){0,2}(?:quota|allowance|capacity)"
    r"(?: on this model)?",
    rf"(?:(?:claude(?: ai)?|opus|sonnet|the|your|free) )?{_PERIOD} (?:request )?(?:limit|cap)"
    r" (?:has been )?(?:reached|exceeded)",
    r"quota (?:exceeded|exhausted)(?: for (?:quota )?metric.*)?",
    r"(?:your )?credit balance is too low",
    r"insufficient[ _](?:quota|balance|credits)",
    r"(?:you're|you are|your \w+ is) out of (?:credits|extra usage|usage)",
    r"(?:账户)?余额不足",
)
_PASSING = Phrases(
    r"(?:(?:the |selected )?(?:model|engine|server|service) is (?:currently )?)?"
    r"(?:overloaded|at capacity)",
    r"we're currently experiencing high demand",
    r"(?:the )?service (?:is )?(?:currently |temporarily )?unavailable",
    r"internal server error|bad gateway|gateway time-?out",
    r"(?:the server had an error|an error occurred) while processing your request",
    r"too many requests|rate limit (?:exceeded|reached)(?: for \S+ in organization.*)?",
    r"rate limited|request timed out|connection (?:error|reset)|socket hang up",
    r"(?:read )?econnreset|(?:the )?socket connection was closed(?: unexpectedly)?",
    r"stream (?:disconnected before completion|idle timeout)",
    r"服务器繁忙",
)
_SHORT_WINDOW = Phrases(r"per[ _-]?(?:min|minute|second)")
_LONG_WINDOW = Phrases(r"per[ _-]?(?:day|week|month)|daily|weekly|monthly")
_SHORT_WAIT = Phrases(r"(?:retry|try again) in [\d.]{1,12} ?(?:ms|s|seconds?)")
_LASTING = Phrases(r"billing|credits?|quota|request too large|context (?:window|length)")


def read_notice(message: str) -> Notice | None:
    if len(message) <= MAX_NOTICE_LENGTH and (notice := _read(message)):
        return notice
    return _read_appended(message[-MAX_NOTICE_LENGTH:])


def _read_appended(tail: str) -> Notice | None:
    """A failure in mid-stream comes after whatever the agent had said."""
    said, _, line = tail.rstrip().rpartition("\n")
    said = said.rstrip()
    may_be_quoted = said.endswith(":") or "```" in said or line.startswith((" ", "\t"))
    return _read(line) if said and not may_be_quoted and _ENVELOPE.match(line) else None


def _read(message: str) -> Notice | None:
    message = message.lstrip(_DECORATION).rstrip()
    text = fold(message)
    envelope = _ENVELOPE.match(message) or _ERROR_OBJECT.match(message)
    cause = _cause_within(text[envelope.end() :]) if envelope else _opening_cause(text)
    if cause is None or _NARRATION.found_in(text):
        return None
    return _by_duration(cause, text)


def _opening_cause(text: str) -> Notice | None:
    if label := _LABEL.match(text):
        text = text[label.end() :]
    if _is_all_it_says(_SPENT, text):
        return "quota"
    return "transient" if _is_all_it_says(_PASSING, text) else None


def _is_all_it_says(phrases: Phrases, text: str) -> bool:
    rest = phrases.after_opening(text)
    if rest is None or not _CLAUSE_END.match(rest):
        return False
    return all(
        _ADVICE.found_in(part) for part in _SENTENCE_BREAK.split(rest) if _LETTER.search(part)
    )


def _cause_within(body: str) -> Notice | None:
    status = _STATUS.match(body)
    if _SPENT.found_in(body) or (status and status[1] == "402"):
        return "quota"
    passes = status[1] in _PASSING_STATUSES if status else _PASSING.found_in(body)
    return "transient" if passes else None


def _by_duration(cause: Notice, text: str) -> Notice | None:
    """Providers call a limit per minute a quota, and a limit per day a rate limit."""
    if _LONG_WINDOW.found_in(text):
        return "quota"
    if cause == "transient":
        return cause if _SHORT_WINDOW.found_in(text) or not _LASTING.found_in(text) else None
    if _SHORT_WINDOW.found_in(text):
        return "transient"
    return None if _SHORT_WAIT.found_in(text) else "quota"
