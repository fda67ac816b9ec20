"""Running jobs where a session's base branch is: here, or on the project's own machine."""

from attrs import frozen

from mjolnir.model.errors import Conflict
from mjolnir.model.session import SessionRecord
from mjolnir.protocol import Json
from mjolnir.relay.jobs import Sink, Source
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoint_store import CheckpointStore
from mjolnir.targets.site import TargetSite


@frozen
class BaseBranches:
    _configuration: Configuration
    _jobs: Jobs
    _checkpoint_store: CheckpointStore

    async def run(
        self,
        session: Session,
        job: str,
        request: Json,
        *,
        source: Source | None = None,
        sink: Sink | None = None,
    ) -> Json:
        record = session.record
        request = {
            "checkout": landable_checkout(session),
            "mirror": f"{self._checkpoint_store.store(record)}/mirror.git",
            "preferred": preferred_branch(session),
            **request,
        }
        if record.project.machine_id is None:
            return await self._jobs.run(None, job, request, source=source, sink=sink)
        machines = (await self._configuration.latest_usable()).machines
        if (machine := machines.get(record.project.machine_id)) is None:
            name = record.project.machine_id
            raise Conflict(f"the configuration no longer has this project's machine, {name!r}")
        site = TargetSite.bare(machine)
        return await self._jobs.run_at(site, job, request, source=source, sink=sink)


def landable_checkout(session: Session) -> Json:
    record, holder = session.record, session.snapshot.environment or session.record.checkpoint
    if obstacle := why_it_has_no_base(record):
        raise Conflict(obstacle)
    if holder is None or holder.checkout is None:
        raise Conflict(f"this session is {record.phase.description}, with no checkout")
    return holder.checkout


def why_it_has_no_base(record: SessionRecord) -> str | None:
    if record.parent_id:
        return f"this session works in the checkout of {record.parent_id}; ask that one instead"
    if record.project.in_place:
        return "this session works in your own directory, so its work is there already"
    if record.start.no_later_history:
        return "a session started with `no_later_history` is kept apart from its branch"
    return None


def preferred_branch(session: Session) -> str | None:
    record = session.record
    if record.landed:
        return record.landed.branch
    [primary] = (each for each in landable_checkout(session)["repositories"] if each["primary"])
    began: str | None = primary.get("branched_from") or primary["branch"]
    return record.start.start_from or began


def earlier_landing(record: SessionRecord) -> Json | None:
    return {"work": record.landed.work, "commit": record.landed.commit} if record.landed else None
