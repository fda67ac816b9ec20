"""Routes that create sessions, list them and show one."""

from functools import partial

from attrs import frozen
from klein import Klein

from mjolnir.api.control.attachments import files_of
from mjolnir.api.control.session_list import SessionLister
from mjolnir.api.control.views import session_view
from mjolnir.concurrency import InThread
from mjolnir.model.errors import Invalid
from mjolnir.model.options import SessionOptions
from mjolnir.model.session import Resources, StartingPoint
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.creator import CreatedSession, NewSession, SessionCreator
from mjolnir.sessions.starting.projects import ProjectChoice
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.shapes.attachments import BODY_BYTES
from mjolnir.shapes.creation import CreateRequest, options_request
from mjolnir.shapes.sessions import Created, SessionChanges, SessionList, SessionQuery, SessionView
from mjolnir.web.handlers import typed


@frozen
class SessionsResource:
    app = Klein()

    _registry: Registry
    _lister: SessionLister

    @app.route("/sessions", methods=["GET"])
    @typed()
    async def list(self, query: SessionQuery) -> SessionList:
        """List sessions, the oldest first. With `limit`, only that many of the newest."""
        return await self._lister.list(query)

    @app.route("/sessions/<session_id>", methods=["GET"])
    @typed()
    async def get(self, session_id: str) -> SessionView:
        """Get one session, with its last turn and any questions that it is waiting on."""
        return session_view((await self._registry.find(session_id)).snapshot)

    @app.route("/sessions/<session_id>", methods=["PATCH"])
    @typed()
    async def change(self, session_id: str, body: SessionChanges) -> SessionView:
        """Give a session another title, or mark its work as seen."""
        session = await self._registry.find(session_id)
        if body.title is not None:
            if not (title := " ".join(body.title.split())):
                raise Invalid("`title` is empty")
            await session.commit(title=title)
        if body.seen:
            await session.mark_seen()
        return session_view(session.snapshot)


@frozen
class CreationResource:
    app = Klein()

    _creator: SessionCreator
    _repeated_requests: RepeatedRequests
    _in_thread: InThread

    @app.route("/sessions", methods=["POST"])
    @typed(status=201, limit=BODY_BYTES)
    async def create(self, body: CreateRequest) -> Created:
        """Create a session. It starts in the background, and is then given its first prompt."""
        start = StartingPoint(
            body.at, body.branch, body.base, body.no_later_history, body.start_from, body.new_branch
        )
        mounts = tuple((each.source, each.destination) for each in body.additional_mounts)
        wanted = NewSession(
            project=ProjectChoice(
                body.bundle_id,
                body.project_directory,
                body.create_managed_worktree,
                start,
                body.include_uncommitted,
                body.project_is_local,
            ),
            workspace_id=body.workspace_id,
            profile_id=body.profile_id,
            target_id=body.target_id,
            resources=Resources(body.cpus, body.memory_bytes, mounts),
            remember_size=body.remember_container_size,
            model=body.model,
            effort=body.effort,
            title=" ".join((body.title or "").split()),
            prompt=body.prompt,
            files=await files_of(self._in_thread, body.attachments),
            asked=options_request(
                body.subagents, body.oracle, body.oracle_choice, body.remember_oracle
            ),
            options=SessionOptions(
                review=body.review.policy if body.review else None,
                no_project_memory=body.no_project_memory,
                no_github_events=body.no_github_events,
                budget=body.budget.budget if body.budget else None,
            ),
        )
        launch = partial(self._creator.launch, wanted)
        launched = await self._repeated_requests.once(body.command_id, body, CreatedSession, launch)
        return Created(launched.session_id, None, launched.notice)
