"""Searching, restoring and forgetting conversations."""

from typing import Any, Literal

from attrs import Attribute, field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.wiki import Standing
from mjolnir.shapes import validators
from mjolnir.shapes.annotations import keywords


@frozen
class Block:
    """Each hit is a start and an end in `text`, counted in Unicode code points."""

    role: str
    text: str
    hits: tuple[tuple[int, int], ...]
    omitted_before: int
    truncated: bool


@frozen
class Hits:
    blocks: tuple[Block, ...]
    omitted_after: int


@frozen
class IndexStatus:
    """`problem` says why the rows may be out of date."""

    state: Literal["ready", "indexing", "version_mismatch"]
    topping_up: bool
    problem: str | None = None


@frozen
class Forgotten:
    """The conversation, and then its sub-agents'."""

    ids: tuple[str, ...]


@frozen
class Restoration:
    """What is left out is as it was, if the conversation was a session's."""

    profile_id: str | None = None
    target_id: str | None = None
    workspace_id: str | None = None
    project_directory: str | None = None
    model: str | None = None
    effort: str | None = None


def _between(default: int, least: int, most: int) -> Any:
    @keywords(minimum=least, maximum=most)
    def check(query: object, attribute: "Attribute[Any]", value: int) -> None:
        if not least <= value <= most:
            raise Invalid(f"`{attribute.name}` must be from {least} to {most}")

    return field(default=default, validator=check)


@frozen
class SearchQuery:
    q: str = ""
    limit: int = _between(20, 1, 200)


@frozen
class BriefQuery:
    max_chars: int = _between(24_000, 1, 1_000_000)


@frozen
class HitsQuery:
    q: str = ""
    context_messages: int = _between(1, 0, 20)
    per_message_chars: int = _between(2000, 1, 100_000)


@frozen
class RestoreRequest(Restoration):
    project_directory: str | None = field(default=None, validator=validators.absolute_path)
    # Repeating the request with the same id gives the same session again.
    command_id: str | None = field(default=None, validator=validators.command_id)


@frozen
class WikiRow:
    """`hel_session_id` is set while the conversation's session exists."""

    id: str
    tool: str
    project: str
    title: str
    started: str
    msgs: int
    preview: str
    archived: bool
    native_id: str | None
    snippet: str | None
    hel_session_id: str | None
    target: str | None
    profile: str | None
    harness: str | None


@frozen
class WikiRows:
    rows: tuple[WikiRow, ...]
    status: IndexStatus


@frozen
class WikiSession:
    wiki_id: str
    tool: str
    path: str | None
    status: Standing
    mjolnir_session_id: str | None
    native_id: str | None
    profile_id: str | None
    target_template_id: str | None
    harness: str | None
    title: str
    project: str


@frozen
class WikiBrief:
    markdown: str
