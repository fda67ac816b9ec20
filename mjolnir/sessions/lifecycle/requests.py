"""Accepting requests to suspend, resume, move and restart, which the runner then carries out."""

from collections.abc import Sequence

from attrs import Factory, evolve, frozen

from mjolnir.disk_reserve import FOR_SUSPENDING
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.options import OptionsRequest
from mjolnir.model.session import Phase, Resources
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.gate import require_top_level
from mjolnir.sessions.lifecycle.machine import Effect, Input, Lifecycle, decide
from mjolnir.sessions.lifecycle.run import Cancelled
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands, untrusted
from mjolnir.sessions.starting.placements import Placements
from mjolnir.sessions.upkeep.disk_space import DiskSpace
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.sessions.work.checkpoints import is_home_of, latest
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.shapes.lifecycle import Queue


@frozen
class Destination:
    """Whatever is left out stays as it is."""

    profile_id: str | None = None
    target_id: str | None = None
    workspace_id: str | None = None
    queue: Queue | None = None
    clear_resources: bool = False
    options: OptionsRequest = Factory(OptionsRequest)


@frozen
class LifecycleRequests:
    _configuration: Configuration
    _placements: Placements
    _workspaces: Workspaces
    _work: WorkAccess
    _runner: Runner
    _extensions: Extensions
    _disk: DiskSpace
    _commands: ProjectCommands

    async def suspend(
        self, session: Session, acknowledged: bool, exclude: Sequence[str] = ()
    ) -> None:
        await self._disk.make_room(FOR_SUSPENDING)
        if session.record.helper:
            await self._runner.request(session, Lifecycle.dismiss)
            return
        await self._extensions.require_unused(session)
        needs_review = session.record.phase.is_live and not acknowledged
        if needs_review and (summary := await self._work.unpublished(session)):
            raise Conflict(
                f"{summary.rstrip('.')}. Suspending keeps this only in the recovery copy on this "
                "machine; to go ahead, set `acknowledge_unpublished_work`"
            )
        await self._runner.request(session, Lifecycle.suspend, {"exclude": list(exclude)})

    async def resume(self, session: Session, wanted: Destination) -> Json:
        """The settings that it will come back with."""
        require_top_level(session)
        if session.record.phase in (Phase.SUSPENDED, Phase.LAUNCH_FAILED):
            latest(session)
        _require_allowed(session, Lifecycle.resume)
        to = await self._begin(session, Lifecycle.resume, await self.plan(session, wanted))
        checkpoint = session.record.checkpoint
        left_out = checkpoint.left_out if checkpoint and not session.record.project.in_place else ()
        notices = [to["notice"], *(f"The recovery copy left out {what}." for what in left_out)]
        return {**to, "notice": " ".join(filter(None, notices)) or None}

    async def restart(self, session: Session) -> None:
        await self._extensions.require_unused(session)
        await self._runner.request(session, Lifecycle.restart)

    async def set_up(self, session: Session) -> None:
        require_top_level(session)
        _require_allowed(session, Lifecycle.set_up)
        await self._commands.refresh(session)
        if (await self._commands.of(session)).setup is None:
            is_waiting = await self._commands.awaits_trust(session)
            raise Conflict(untrusted(session) if is_waiting else "the project has no setup command")
        await self._runner.request(session, Lifecycle.set_up)

    async def plan_move(self, session: Session, wanted: Destination, allow_large: bool) -> Json:
        if wanted == Destination(queue=wanted.queue):
            raise Invalid("a move needs `profile_id`, `target_id` or both")
        require_top_level(session)
        _require_allowed(session, Lifecycle.move)
        await self._extensions.require_unused(session)
        plan = await self.plan(session, wanted)
        if plan["to"] == plan["from"] and session.record.phase.is_live:
            raise Conflict("the session has that profile and target already")
        keep_checkout = all(
            plan["to"][key] == plan["from"][key] for key in ("target_id", "resources")
        )
        return {**plan, "keep_checkout": keep_checkout, "allow_large_transfer": allow_large}

    async def move(
        self, session: Session, wanted: Destination, allow_large: bool, exclude: Sequence[str] = ()
    ) -> Json:
        plan = await self.plan_move(session, wanted, allow_large)
        queued = len(session.snapshot.conversation.state.queue)
        if queued and wanted.queue is None and session.record.phase.is_live:
            raise Conflict(f"{queued} prompts are queued, so `queue` must be `start` or `discard`")
        return await self._begin(session, Lifecycle.move, {**plan, "exclude": list(exclude)})

    def cancel_move(self, session: Session) -> None:
        if session.record.phase is not Phase.MOVING:
            raise Conflict("this session is not moving")
        run = self._runner.under_way(session)[-1]
        # The last stage only lets the agent go on, where it has arrived already.
        if not self._runner.is_in_last_stage(run):
            run.cancel(Cancelled("the move was cancelled"))

    async def plan(self, session: Session, wanted: Destination) -> Json:
        require_top_level(session)
        record = session.record
        if record.start.no_later_history:
            raise Conflict(
                "a session started with `no_later_history` cannot be resumed, moved or forked; "
                "start a new one instead"
            )
        workspace_id = await self._workspaces.choose(wanted.workspace_id or record.workspace_id)
        config = await self._configuration.current()
        place = await self._placements.check(
            config,
            wanted.profile_id or record.profile_id,
            wanted.target_id or record.target_id,
            Resources() if wanted.clear_resources else record.resources,
            record.id,
        )
        admitted = await self._extensions.admit(
            config, place.profile, record.options, wanted.options, is_new=False
        )
        notice = " ".join(filter(None, [place.warning, *admitted.notices])) or None
        place = evolve(place, warning=notice)
        plan = place.arrival(record, workspace_id, wanted.queue or "start", admitted.options)
        if not is_home_of(record.project, plan["site"]):
            _require_portable(session)
        return plan

    async def _begin(self, session: Session, given: Input, plan: Json) -> Json:
        under_way = (await self._runner.request(session, given, plan)).operation.parameters
        if under_way["to"] != plan["to"]:
            raise Conflict(f"this session is {session.record.phase.description} to somewhere else")
        return {**under_way["to"], "notice": under_way.get("notice")}


def _require_allowed(session: Session, given: Input) -> None:
    """The runner would refuse too, but only after slower checks had given a less useful reason."""
    decision = decide(session.record.phase, given)
    if decision.effect is Effect.REFUSE:
        raise Conflict(decision.reason)


def _require_portable(session: Session) -> None:
    holder = session.snapshot.environment or session.record.checkpoint
    repositories = holder.checkout["repositories"] if holder and holder.checkout else []
    if session.record.project.in_place and not repositories:
        raise Conflict("a directory without Git is only ever used in place, on its own machine")
    if unlocked := [name for each in repositories for name in each.get("unlocked", [])]:
        raise Conflict(
            f"this checkout is decrypted by the Git filter {unlocked[0]}, whose key stays where "
            "the project is; start a new session on that target, which gets the files encrypted"
        )
