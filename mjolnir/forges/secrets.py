"""Reading tokens and keys. No error here quotes what it read."""

import re

from mjolnir.forges.api import ApiToken
from mjolnir.model.errors import Conflict

_MOST_BYTES = 2**16
_TOKEN = re.compile(r"[!-~]+")


def read_secret(path: str, key: str) -> str:
    """`key` is the setting that names the file. Blocks."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_BYTES)
    except OSError as error:
        raise Conflict(f"{key} is {path}, which cannot be read: {error.strerror}") from None


def as_token(text: str, source: str, account: str | None = None) -> ApiToken:
    """It goes into a header and into Git's credential protocol, so it is one printable word."""
    if not _TOKEN.fullmatch(text.strip()):
        raise Conflict(f"{source} does not hold one token")
    return ApiToken(text.strip(), account or f"the token in {source}")
