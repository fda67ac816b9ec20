"""Comments on a session's changes, and the files that have been marked as seen."""

from attrs import field, frozen

from mjolnir.model.comments import Comment, CommentedLines
from mjolnir.model.errors import Invalid
from mjolnir.shapes import validators

SEEN_BODY_BYTES = 16 * 2**20


@frozen
class CommentRequest:
    text: str = field(validator=validators.prompt_text)
    lines: CommentedLines | None = None

    def __attrs_post_init__(self) -> None:
        if self.lines and not (self.lines.path and 1 <= self.lines.first <= self.lines.last):
            raise Invalid("`lines` needs a `path`, and a `first` line from 1 to its `last`")


@frozen
class CommentList:
    comments: tuple[Comment, ...]


@frozen
class SeenQuery:
    """`turn_id` names the diff of one turn, which has marks of its own."""

    turn_id: int = field(default=0, validator=validators.not_negative)
    path: str | None = None


@frozen
class SeenFile:
    """`version` is any text that changes when the file's `patch` does."""

    path: str
    version: str
    patch: str | None = None


@frozen
class SeenList:
    files: tuple[SeenFile, ...]


@frozen
class SeenRequest:
    """Without a `version`, the mark is taken away. `turn_id` is as for the list."""

    path: str = field(validator=validators.path)
    version: str | None = None
    patch: str = ""
    turn_id: int = field(default=0, validator=validators.not_negative)
