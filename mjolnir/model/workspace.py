"""A named group of sessions."""

import unicodedata

from attrs import frozen

from mjolnir.model.errors import Invalid

MAX_NAME_LENGTH = 64


@frozen
class Workspace:
    id: str
    name: str
    created_at_ms: int
    last_opened_at_ms: int
    session_count: int


def workspace_name(typed: str) -> str:
    name = typed.strip()
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise Invalid(f"a workspace name must be 1 to {MAX_NAME_LENGTH} characters long")
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise Invalid("a workspace name cannot contain control characters")
    return name


def name_identity(name: str) -> str:
    """Two names that give the same identity are one workspace."""
    return unicodedata.normalize("NFC", name.casefold())
