"""Routes for a person's review of a session's changes: comments, and files marked as seen."""

from attrs import frozen
from klein import Klein

from mjolnir.model.comments import Comment
from mjolnir.sessions.conversation.comments import Comments
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.comments import (
    SEEN_BODY_BYTES,
    CommentList,
    CommentRequest,
    SeenFile,
    SeenList,
    SeenQuery,
    SeenRequest,
)
from mjolnir.shapes.prompts import Accepted, CommandRequest
from mjolnir.shapes.validators import PROMPT_BODY_BYTES
from mjolnir.store.database import Database
from mjolnir.store.seen_files import mark_file, seen_patch, seen_versions
from mjolnir.web.handlers import typed


@frozen
class CommentsResource:
    app = Klein()

    _registry: Registry
    _comments: Comments

    @app.route("/sessions/<session_id>/comments", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> CommentList:
        """List the comments on a session's changes that have not been sent."""
        return CommentList(tuple(await self._comments.of(await self._registry.find(session_id))))

    @app.route("/sessions/<session_id>/comments/<comment_id>", methods=["PUT"])
    @typed(status=204, limit=PROMPT_BODY_BYTES)
    async def save(self, session_id: str, comment_id: str, body: CommentRequest) -> None:
        """Draft a comment under an id of your choice, or change that draft."""
        session = await self._registry.find(session_id)
        await self._comments.save(session, Comment(comment_id, body.text, body.lines))

    @app.route("/sessions/<session_id>/comments/<comment_id>", methods=["DELETE"])
    @typed(status=204)
    async def remove(self, session_id: str, comment_id: str) -> None:
        """Discard a draft."""
        await self._comments.remove(await self._registry.find(session_id), comment_id)

    @app.route("/sessions/<session_id>/comments/send", methods=["POST"])
    @typed(status=202)
    async def send(self, session_id: str, body: CommandRequest) -> Accepted:
        """Queue the drafts as one prompt, with the path, lines and code of each.

        No comment is sent twice. Repeating a `command_id` gives the first turn again.
        """
        session = await self._registry.find(session_id)
        return Accepted(await self._comments.send(session, body.command_id))


@frozen
class SeenFilesResource:
    app = Klein()

    _registry: Registry
    _database: Database

    @app.route("/sessions/<session_id>/seen-files", methods=["GET"])
    @typed()
    async def list(self, session_id: str, query: SeenQuery) -> SeenList:
        """List the files that are marked as seen. The one that `path` names has its `patch`."""
        key = (await self._registry.find(session_id)).id, query.turn_id
        versions = await self._database.read(seen_versions, *key)
        patch = query.path and await self._database.read(seen_patch, *key, query.path)
        return SeenList(
            tuple(
                SeenFile(path, version, patch if path == query.path else None)
                for path, version in versions.items()
            )
        )

    @app.route("/sessions/<session_id>/seen-files", methods=["POST"])
    @typed(status=204, limit=SEEN_BODY_BYTES)
    async def mark(self, session_id: str, body: SeenRequest) -> None:
        """Mark a file as seen, and keep its patch to compare a later one with."""
        key = (await self._registry.find(session_id)).id, body.turn_id, body.path
        await self._database.write(mark_file, *key, body.version, body.patch)
