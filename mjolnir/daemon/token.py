"""The API's bearer token."""

import os
import secrets
import tempfile
from contextlib import suppress

_SHORTEST = 32


def load_token(path: str) -> str:
    """The token kept at `path`, which is replaced if it is missing or too short to be safe."""
    with suppress(FileNotFoundError, UnicodeDecodeError), open(path, encoding="utf-8-sig") as file:
        token = file.read().strip()
        if len(token) >= _SHORTEST:
            return token
    token = secrets.token_hex(32)
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".api-token-")
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(token)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)
        raise
    return token
