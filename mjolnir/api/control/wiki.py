"""The routes under /wiki."""

from functools import partial

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import timestamp
from mjolnir.model.wiki import Query, WikiEntry
from mjolnir.sessions.starting.creator import CreatedSession
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.shapes.sessions import Created, NoFields
from mjolnir.shapes.wiki import (
    BriefQuery,
    Forgotten,
    Hits,
    HitsQuery,
    RestoreRequest,
    SearchQuery,
    WikiBrief,
    WikiRow,
    WikiRows,
    WikiSession,
)
from mjolnir.web.handlers import typed
from mjolnir.wiki.forgetting import Forgetting
from mjolnir.wiki.restoring import Restorer
from mjolnir.wiki.service import Match, Wiki


def wiki_row(match: Match) -> WikiRow:
    entry = match.entry
    return WikiRow(
        id=entry.id,
        tool=entry.tool,
        project=entry.project,
        title=entry.title,
        started=timestamp(entry.started_ms),
        msgs=entry.messages,
        preview=entry.preview,
        archived=entry.standing == "archived",
        native_id=entry.native_id,
        snippet=match.snippet,
        hel_session_id=entry.id if entry.standing == "mine" else None,
        target=entry.target_id,
        profile=entry.profile_id,
        harness=entry.harness,
    )


def wiki_session(entry: WikiEntry) -> WikiSession:
    return WikiSession(
        wiki_id=entry.id,
        tool=entry.tool,
        path=entry.path,
        status=entry.standing,
        mjolnir_session_id=None if entry.standing == "native" else entry.id,
        native_id=entry.native_id,
        profile_id=entry.profile_id,
        target_template_id=entry.target_id,
        harness=entry.harness,
        title=entry.title,
        project=entry.project,
    )


@frozen
class WikiResource:
    app = Klein()

    _wiki: Wiki
    _restorer: Restorer
    _repeated_requests: RepeatedRequests
    _forgetting: Forgetting

    @app.route("/wiki/search", methods=["GET"])
    @typed()
    async def search(self, query: SearchQuery) -> WikiRows:
        """Find the conversations that have every word of `q`, the most recently active first."""
        matches, status = await self._wiki.search(Query.of(query.q), query.limit)
        return WikiRows(tuple(map(wiki_row, matches)), status)

    @app.route("/wiki/sessions/<wiki_id>", methods=["GET"])
    @typed()
    async def describe(self, wiki_id: str) -> WikiSession:
        """Say whose a conversation is, and whether its session still exists.

        One that was started by hand can also be named by its agent's own id.
        """
        return wiki_session(await self._wiki.find(wiki_id))

    @app.route("/wiki/sessions/<wiki_id>/brief", methods=["GET"])
    @typed()
    async def brief(self, wiki_id: str, query: BriefQuery) -> WikiBrief:
        """Get a conversation's first prompt, and as much of its end as fits."""
        return WikiBrief(await self._wiki.brief(await self._wiki.find(wiki_id), query.max_chars))

    @app.route("/wiki/sessions/<wiki_id>/hits", methods=["GET"])
    @typed()
    async def hits(self, wiki_id: str, query: HitsQuery) -> Hits:
        """Get the messages that have a word of `q`, with those around them."""
        wanted, entry = Query.of(query.q), await self._wiki.find(wiki_id)
        return await self._wiki.hits(entry, wanted, query.context_messages, query.per_message_chars)

    @app.route("/wiki/sessions/<wiki_id>/restore", methods=["POST"])
    @typed(status=201)
    async def restore(self, wiki_id: str, body: RestoreRequest) -> Created:
        """Create a session whose agent is given a summary of the conversation."""
        entry = await self._wiki.find(wiki_id)
        restore = partial(self._restorer.restore, entry, body)
        launched = await self._repeated_requests.once(
            body.command_id, [entry.id, body], CreatedSession, restore
        )
        return Created(launched.session_id, None, launched.notice)

    @app.route("/wiki/sessions/<wiki_id>/forget", methods=["POST"])
    @typed()
    async def forget(self, wiki_id: str, body: NoFields) -> Forgotten:
        """Erase a conversation, and its sub-agents', from the daemon's files. Destroy it first."""
        return await self._forgetting.forget(wiki_id)
