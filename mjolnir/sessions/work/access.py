"""Reading a session's diff and files, and exporting, applying or uploading work."""

from typing import IO

from mjolnir.model.errors import Conflict
from mjolnir.model.session import Environment
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import is_home_of
from mjolnir.sessions.work.saved_checkouts import SavedCheckouts
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.targets.site import TargetSite


class WorkAccess:
    def __init__(
        self,
        jobs: Jobs,
        temporary_files: TemporaryFiles,
        runner: Runner,
        configuration: Configuration,
        saved_checkouts: SavedCheckouts,
    ) -> None:
        self._saved_checkouts = saved_checkouts
        self._configuration = configuration
        self._jobs = jobs
        self._temporary_files = temporary_files
        self._runner = runner

    async def diff(
        self, session: Session, base: str | None, own_work: bool, *, or_saved: bool = False
    ) -> tuple[IO[bytes], Json]:
        """The patch, and which commits it lies between. A base that was named is always kept to."""
        own_work = own_work and session.record.start.base is None
        return await self._read(session, "diff", or_saved, base=base, own_work=own_work)

    async def turn_diff(
        self, session: Session, before: Json, after: Json
    ) -> tuple[IO[bytes], Json]:
        """As `diff`, between two snapshots. A suspended session's come from its checkpoint."""
        return await self._read(session, "turn_diff", True, before=before, after=after)

    async def fetch(
        self, session: Session, path: str, listing: bool, *, or_saved: bool = False
    ) -> tuple[IO[bytes], Json]:
        return await self._read(session, "fetch", or_saved, path=path, list=listing)

    async def find_files(
        self, session: Session, path: str, search: str, *, or_saved: bool = False
    ) -> tuple[IO[bytes], Json]:
        return await self._read(session, "find_files", or_saved, path=path, search=search)

    async def put(self, session: Session, path: str, content: bytes, overwrite: bool) -> Json:
        live_environment(session)
        # While the link is away its last word serves, since the barrier looks again.
        activity, queue = session.snapshot.activity, session.snapshot.conversation.state.queue
        if (activity.last_known or activity).state != "idle" or queue:
            raise Conflict("a file can be uploaded only while the session is idle")
        async with self._temporary_files.scratch() as file:
            async with self._temporary_files.writing(file) as write:
                await write(content)
            request = {"path": path, "bytes": len(content), "overwrite": overwrite}
            return await self._side_operation(session, "upload", request, file=file)

    async def push(self, session: Session, branch: str) -> Json:
        """From where the project was cloned, which is where its remote is known to be in reach."""
        environment, project = live_environment(session), session.record.project
        if is_home_of(project, environment.site):
            return await self._side_operation(session, "export_branch", {"branch": branch})
        if reason := session.snapshot.busy_with:
            raise Conflict(f"{reason}; try again when the session is idle")
        host = (await self._host(project.machine_id)).to_json() if project.machine_id else None
        return await self._side_operation(
            session, "export_saved_branch", {"branch": branch, "host": host}
        )

    async def bundle(self, session: Session, ignore_tasks: bool) -> tuple[IO[bytes], Json]:
        if not ignore_tasks and (reason := session.snapshot.bundle_obstacle):
            raise Conflict(f"{reason}; to go ahead, set `ignore_background_work`")
        async with self._temporary_files.scratch() as output:
            result = await self._side_operation(session, "export_bundle", {"output": output})
            return await self._temporary_files.open(output), result

    async def apply(self, session: Session, request: Json) -> Json:
        """Never cancelled part of the way through someone's own checkout."""
        run = await self._runner.side_operation(session, "apply", {"request": request})
        return dict((await run.outcome())["result"])

    async def unpublished(self, session: Session, *, with_ignored: bool = False) -> str | None:
        """What the checkout holds that no remote is known to have."""
        environment = live_environment(session)
        request: Json = {"checkout": environment.checkout, "with_ignored": with_ignored}
        request["landed"] = session.record.landed and session.record.landed.work
        found = await self._jobs.run(environment, "publication", request)
        return str(found["summary"]) if found["unpublished"] else None

    async def _host(self, machine_id: str) -> TargetSite:
        machine = (await self._configuration.latest_usable()).machines.get(machine_id)
        if machine is None:
            raise Conflict(
                f"this project is pushed from the machine {machine_id!r}, which the configuration "
                "no longer has; add it again, or export a bundle"
            )
        return TargetSite.bare(machine)

    async def _side_operation(
        self, session: Session, kind: str, request: Json, **more: str
    ) -> Json:
        done = await self._runner.carry_out(session, kind, {"request": request, **more})
        return dict(done["result"])

    async def _read(
        self, session: Session, job: str, or_saved: bool, **request: object
    ) -> tuple[IO[bytes], Json]:
        """From the live checkout or, if there is none and `or_saved`, from the checkpoint."""
        environment, saved = session.snapshot.environment, session.record.checkpoint
        if (environment and environment.checkout) or not (or_saved and saved):
            live = live_environment(session)
            where = {"checkout": live.checkout, "history": live.history_directory(session.id)}
            return await self._collect(live, job, where | request)
        if not saved.checkout["repositories"] and session.record.project.machine_id is None:
            # A directory without Git is used in place, so it is still there.
            return await self._collect(None, job, {"checkout": saved.checkout, **request})
        async with self._saved_checkouts.restored(session) as copy:
            where = {"checkout": copy, "original_cwd": saved.checkout["cwd"]}
            where["history"] = self._saved_checkouts.history
            return await self._collect(None, job, where | request)

    async def _collect(
        self, environment: Environment | None, job: str, request: Json
    ) -> tuple[IO[bytes], Json]:
        async with self._temporary_files.collecting() as file:
            result = await self._jobs.run(
                environment, job, request, sink=self._temporary_files.sink(file)
            )
        return file, result


def live_environment(session: Session) -> Environment:
    environment = session.snapshot.environment
    if environment is None or environment.checkout is None:
        advice = "; export a bundle, or resume it" if session.record.checkpoint else ""
        raise Conflict(
            f"this session is {session.record.phase.description}, with no live checkout{advice}"
        )
    return environment
