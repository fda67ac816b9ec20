"""Reading the login that an agent has stored, in a file or in the Keychain of macOS."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence

from mjolnir.harnesses.loose_json import object_at
from mjolnir.protocol import Json

_KEYCHAIN_SECONDS = 10
_NOT_IN_KEYCHAIN = 44


def read_login(file: str, keychain_command: Sequence[str] = ()) -> Json | None:
    """None if there is no login. Raises OSError or ValueError if that cannot be known.

    The Keychain comes first and the file stands in for it, as they do for Claude Code.
    """
    try:
        login = _from_keychain(keychain_command) if keychain_command else None
    except OSError:
        if (login := _from_file(file)) is None:
            raise
    return _from_file(file) if login is None else login


def has_login(file: str, keychain_command: Sequence[str] = ()) -> bool:
    """One that cannot be read counts."""
    try:
        return read_login(file, keychain_command) is not None
    except (OSError, ValueError):
        return True


def _from_file(file: str) -> Json | None:
    try:
        with open(file, "rb") as opened:
            return object_at(json.load(opened))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError:
        raise ValueError(f"the login in {file} is not valid JSON") from None


def _from_keychain(command: Sequence[str]) -> Json | None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_KEYCHAIN_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise OSError("the Keychain did not answer") from None
    if done.returncode == _NOT_IN_KEYCHAIN:
        return None
    if done.returncode:
        raise OSError("the Keychain could not be read; `security unlock-keychain` unlocks it")
    text = done.stdout.strip()
    try:
        # `security` prints in hexadecimal what is not all ASCII.
        return object_at(json.loads(text if text[:1] == b"{" else bytes.fromhex(text.decode())))
    except ValueError:
        raise ValueError("the login in the Keychain is not valid JSON") from None
