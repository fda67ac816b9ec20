"""Secrets kept in files of their own: the API's bearer token, and the viewer's signing key."""

import os
import secrets
import tempfile
from contextlib import suppress

from mjolnir.system.platform import sync_file

_SHORTEST = 32


def load_token(path: str) -> str:
    """The token kept at `path`, which is replaced if it is missing or too short to be safe."""
    with suppress(FileNotFoundError, UnicodeDecodeError), open(path, encoding="utf-8-sig") as file:
        token = file.read().strip()
        if len(token) >= _SHORTEST:
            return token
    return replace_token(path)


def replace_token(path: str) -> str:
    token = secrets.token_hex(32)
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".token-")
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(token)
            file.flush()
            sync_file(descriptor)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)
        raise
    return token
