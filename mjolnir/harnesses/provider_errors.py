"""Reading a provider's refusal. Agents pass on its words more faithfully than its codes."""

from __future__ import annotations

import re
from typing import Literal

FailureKind = Literal["quota", "transient", "authentication", "login", "other"]

MAX_MESSAGE_LENGTH = 4000

_PASSING_STATUSES = (408, 500, 502, 503, 504, 529)


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_SPENT = _any_of(
    r"(exceeded|exhausted|reached) your (\w+ ){0,2}quota",
    r"quota (is |has been )?(exceeded|exhausted)",
    r"(hit|reached) your ([\w-]+ )?(usage |spend )?limit",
    r"(usage|weekly|\d-hour) limit (has been )?(reached|exceeded)",
    r"insufficient[ _](quota|balance|credits)",
    r"credit balance is too low",
    r"out of (credits|(extra )?usage)",
)
# Claude Code opens each of its own messages about a usage limit in one of these ways.
_CLAUDES_LIMITS = re.compile(
    "You.ve (?:hit|reached) your |You.re out of (?:extra )?usage|Your org is out of usage"
    "|Your seat type doesn.t include (?:extra )?usage|Your usage allocation has been disabled"
    r"|Your group.s usage limit is set to|[A-Z]\w+ [\d.]+ requires usage credits"
)
_LOGIN_ENDED = _any_of(
    "(oauth|refresh|access|authentication) token "
    "(has |was |is )?(been |already )?(expired|revoked|used)",
    "(login|oauth session) (has )?(expired|reached its time limit)",
    "token could not be refreshed",
    # Codex, where it has no refresh token or no way to the endpoint.
    "failed to refresh token",
    r"error sending request for url \(\S+/oauth/token\)",
)
_SHORT_WINDOW = _any_of(r"per[ _-]?(min|second)")
_RETRY_IN_SECONDS = _any_of(r"(retry|try again) in [\d.]+ ?m?s(ec|\b)")
_LONG_WINDOW = _any_of(r"per[ _-]?(day|week|month)", "daily", "weekly", "monthly")
_RATE_LIMITED = _any_of("rate[ -]limit", "too many requests")
_PASSING = _any_of(
    "overloaded",
    "at capacity",
    "high demand",
    "(service|temporarily) unavailable",
    "stream disconnected",
    "connection (error|reset)",
)
_NOT_LOGGED_IN = _any_of(
    "(invalid|incorrect|missing) (x-)?api[ -]key",
    "api key (is )?(not valid|invalid|missing)",
    "authentication (required|failed)",
    "failed to authenticate",
    "not logged in",
    r"\bunauthorized\b",
)
_STATUS = re.compile(r"\b(?:status|error|code|http|rejected)[:( ]{1,3}([45]\d\d)\b", re.IGNORECASE)
_RESET = re.compile(
    r"\b(?:resets?|try again(?= at| in| on))(?: at| on)? "
    r"((?:in |[a-z]{3,9} )?\d.{0,60}?)(?:\.(?!\d)|\s*$| ·)",
    re.IGNORECASE | re.MULTILINE,
)


def classify(message: str, status: int | None) -> FailureKind:
    """A 429 may be a spent quota or a rate limit, so alone it is neither."""
    if _LOGIN_ENDED.search(message):
        return "login"
    if status == 401:
        return "authentication"
    if _CLAUDES_LIMITS.match(message) and not _RATE_LIMITED.search(message):
        return "quota"
    if _SPENT.search(message):
        return _kind_of_quota(message)
    if _NOT_LOGGED_IN.search(message):
        return "authentication"
    if _RATE_LIMITED.search(message):
        return "other" if _LONG_WINDOW.search(message) else "transient"
    if status is not None and status != 429:
        return "transient" if status in _PASSING_STATUSES else "other"
    return "transient" if _PASSING.search(message) else "other"


def _kind_of_quota(message: str) -> FailureKind:
    """Google calls a limit per minute a quota too, and suggests a short wait for either."""
    if _LONG_WINDOW.search(message):
        return "quota"
    if _SHORT_WINDOW.search(message):
        return "transient"
    return "other" if _RETRY_IN_SECONDS.search(message) else "quota"


def status_in(message: str) -> int | None:
    match = _STATUS.search(message)
    return int(match[1]) if match else None


def reset_in(message: str) -> str | None:
    """When a limit lifts, in the provider's own words."""
    match = _RESET.search(message)
    return match[1] if match else None
