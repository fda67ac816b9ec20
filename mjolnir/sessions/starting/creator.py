"""Accepting a request for a new session."""

from collections.abc import Callable
from sqlite3 import Connection
from uuid import uuid4

from attrs import Factory, astuple, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms, uninterrupted
from mjolnir.config import Config
from mjolnir.model.attachments import AttachedFile, described, require_reader
from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Invalid
from mjolnir.model.options import OptionsRequest, SessionOptions
from mjolnir.model.session import Operation, Phase, Resources, SessionRecord, default_title
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.run import new_operation
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.models import Models
from mjolnir.sessions.starting.placements import Placement, Placements
from mjolnir.sessions.starting.projects import ProjectChoice, Projects
from mjolnir.sessions.starting.repeated_requests import KeepAnswer, keep_nothing
from mjolnir.sessions.starting.saved_default import SavedDefault
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.store.attachments import add_attachments
from mjolnir.store.database import Database
from mjolnir.store.sessions import add_session
from mjolnir.targets.site import TargetSite

DEFAULT_TARGET = "localhost"


@frozen
class NewSession:
    project: ProjectChoice
    workspace_id: str | None = None
    profile_id: str | None = None
    target_id: str | None = None
    model: str | None = None
    effort: str | None = None
    resources: Resources = Factory(Resources)
    remember_size: bool = False
    title: str | None = None
    prompt: str | None = None
    files: tuple[AttachedFile, ...] = ()
    # What the agent is told, unseen, before its first prompt.
    brief: str | None = None
    options: SessionOptions = Factory(SessionOptions)
    asked: OptionsRequest = Factory(OptionsRequest)


@frozen
class CreatedSession:
    session_id: str
    notice: str | None


@frozen
class Draft:
    """A request that has been checked, and is not yet stored."""

    record: SessionRecord
    site: TargetSite
    notice: str | None


@frozen
class SessionCreator:
    _clock: IReactorTime
    _database: Database
    _configuration: Configuration
    _placements: Placements
    _models: Models
    _workspaces: Workspaces
    _projects: Projects
    _registry: Registry
    _runner: Runner
    _extensions: Extensions
    _default: SavedDefault

    async def launch(self, request: NewSession, keep: KeepAnswer = keep_nothing) -> CreatedSession:
        """Returns once the session and its first prompt are in the store."""
        draft = await self.draft(request)
        settings = {"model": request.model, "effort": request.effort, "brief": request.brief}
        creation = new_operation("create", {"site": draft.site.to_json(), **settings})
        launched = CreatedSession(draft.record.id, draft.notice)

        def also(db: Connection) -> None:
            add_attachments(db, launched.session_id, request.files)
            keep(db, launched)

        await uninterrupted(self._begin(draft.record, creation, also))
        if request.remember_size:
            await self._placements.remember(draft.site)
        return launched

    async def draft(self, request: NewSession) -> Draft:
        workspace_id = await self._workspaces.choose(request.workspace_id)
        config = await self._configuration.current()
        place = await self._place(config, request)
        require_reader(place.profile.kind, request.files)
        admitted = await self._extensions.admit(
            config, place.profile, request.options, request.asked, is_new=True
        )
        chosen = await self._projects.choose(config, request.project, place.site)
        now = now_ms(self._clock)
        record = SessionRecord(
            id=uuid4().hex,
            workspace_id=workspace_id,
            title=request.title or default_title(request.prompt, chosen.bundle_id),
            profile_id=place.profile.id,
            harness_kind=place.profile.kind,
            target_id=place.site.target.id,
            resources=place.resources,
            bundle_id=chosen.bundle_id,
            project=chosen.project,
            start=request.project.start,
            phase=Phase.CREATING,
            created_at_ms=now,
            updated_at_ms=now,
            first_prompt=request.prompt,
            first_attachments=described(request.files),
            options=admitted.options,
        )
        notices = [*chosen.notices, place.warning, *admitted.notices]
        return Draft(record, place.site, " ".join(filter(None, notices)) or None)

    async def _place(self, config: Config, request: NewSession) -> Placement:
        saved, profile_id = await self._default.get(config), request.profile_id
        usual, usual_target = astuple(saved) if saved else (None, DEFAULT_TARGET)
        if profile_id is None and request.model is not None:
            wanted = request.model, request.effort
            profile_id = await self._models.choose_profile(config, *wanted, default_id=usual)
        place = await self._placements.check(
            config,
            (usual or _only_agent(config)) if profile_id is None else profile_id,
            usual_target if request.target_id is None else request.target_id,
            request.resources,
        )
        if not place.site.has_engine and (
            request.remember_size or request.resources != Resources()
        ):
            raise Invalid(
                "`cpus`, `memory_bytes` and `remember_container_size` need a container target, "
                f"which {place.site.target.id} is not"
            )
        await self._models.check(config, place.profile, request.model, request.effort)
        return place

    async def _begin(
        self, record: SessionRecord, creation: Operation, also: Callable[[Connection], None]
    ) -> None:
        def store(db: Connection) -> None:
            add_session(db, record, creation)
            also(db)

        await self._database.write(store)
        session = self._registry.load(Snapshot(record, Conversation(), None))
        self._runner.carry_on(session, [creation])


def _only_agent(config: Config) -> str:
    """Never `shell`, which would run a task that was written for a model."""
    agents = [each.id for each in config.profiles.values() if each.enabled and each.kind != "shell"]
    if len(agents) != 1:
        choices = ", ".join(each.id for each in config.profiles.values() if each.enabled)
        raise Invalid(f"no default profile has been saved, so name one of: {choices}")
    return agents[0]
