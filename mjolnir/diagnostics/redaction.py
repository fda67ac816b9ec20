"""Keeping secrets out of what a user will hand to strangers."""

import re
from collections.abc import Iterable, Iterator, Mapping

REDACTED = "[redacted]"

# Any other text may be, or hold, a secret.
_PLAIN_KEYS = frozenset({"kind", "bind", "permission_mode", "permissions", "model", "effort"})
_SECRET_NAME = re.compile("token|secret|pass|key|credential|auth", re.IGNORECASE)
_SHORTEST_SECRET = 6
_SECRET_SHAPES = re.compile(
    r"""
      (?<=://)[^/\s]{1,500}(?=@)
    | (?<=\bbearer\ )[\w.~+/=-]{8,}
    | \b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{12,}
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    r"""((?:token|secret|password|key)["']?\s?[=:]\s?["']?)[^\s"'&]+""", re.IGNORECASE
)


def redacted(value: object, key: str = "", is_private: bool = False) -> object:
    """A configuration's keys, numbers and switches, and only such text as is known to be plain."""
    is_private = is_private or _is_private(key)
    if isinstance(value, dict):
        return {name: redacted(each, name, is_private) for name, each in value.items()}
    if isinstance(value, list):
        return [redacted(each, key, is_private) for each in value]
    is_plain = key in _PLAIN_KEYS or isinstance(value, int | float)
    return value if isinstance(value, bool) or (is_plain and not is_private) else REDACTED


def secrets_in(value: object, is_private: bool = False) -> Iterator[str]:
    """Each text under an `environment` table, or under a key that sounds secret."""
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from secrets_in(each, is_private or _is_private(name))
    elif isinstance(value, list):
        for each in value:
            yield from secrets_in(each, is_private)
    elif is_private and isinstance(value, str):
        yield value


def scrubbed(text: str, secrets: Iterable[str]) -> str:
    # A secret of several lines is also logged a line at a time.
    pieces = {line.strip() for secret in secrets for line in secret.splitlines()}
    for piece in sorted(pieces, key=len, reverse=True):
        if len(piece) >= _SHORTEST_SECRET:
            text = text.replace(piece, REDACTED)
    return _ASSIGNMENT.sub(rf"\1{REDACTED}", _SECRET_SHAPES.sub(REDACTED, text))


def without_home(text: str, home: str) -> str:
    """The home directory's name is usually the user's."""
    return re.sub(rf"{re.escape(home.rstrip('/') or '~')}(?![\w.-])", "~", text)


def _is_private(key: str) -> bool:
    return key == "environment" or bool(_SECRET_NAME.search(key))
