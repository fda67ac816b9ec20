"""Getting a checkout onto a target, which may be able to reach nothing but the daemon."""

from collections.abc import Callable

from attrs import frozen
from twisted.internet.defer import Deferred

from mjolnir.model import codec
from mjolnir.model.session import Environment, SessionRecord
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.work.checkpoint_store import CheckpointStore
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.targets.site import TargetSite

Progress = Callable[[str], None]


@frozen
class CheckoutDelivery:
    """`saved` locates an archive and its store, and holds its checkout's description."""

    _jobs: Jobs
    _temporary_files: TemporaryFiles
    _checkpoint_store: CheckpointStore
    _mirrors: str

    async def prepare(
        self,
        record: SessionRecord,
        environment: Environment,
        progress: Progress,
        ready: Deferred[None],
    ) -> Json:
        """For another machine, clone here, with the owner's access, and send the result.

        The clone does not wait for the target to be `ready`, but until then the target's own
        progress, such as why a pod is pending, matters more.
        """
        request = {**codec.to_json(record.project), **codec.to_json(record.start)}
        if self._jobs.is_here(environment) or record.project.machine_id is not None:
            await ready
            mirrors = self._mirrors if self._jobs.is_here(environment) else None
            request |= {"root": environment.directory, "mirrors": mirrors}
            made = await self._jobs.run(environment, "prepare", request, progress=progress)
            return _described(made)
        async with (
            self._temporary_files.scratch() as root,
            self._temporary_files.scratch() as packed,
        ):
            store = self._checkpoint_store.store(record)
            request |= {"root": root, "mirrors": self._mirrors, "store": store, "output": packed}
            made = await self._jobs.run(
                None,
                "pack",
                request,
                progress=lambda text: progress(text) if ready.called else None,
            )
            await ready
            saved = {"checkout": made["checkout"], "away": True}
            sent = await self._send(record, environment, saved, packed, progress)
            return {**sent, "notices": [*made["notices"], *sent["notices"]]}

    async def keep_history(self, environment: Environment | None, saved: Json) -> None:
        """An archive is thin, so keep what it stands on, which its source may one day lose."""
        if not (wants := (await self._jobs.run(None, "store_lacks", saved))["wants"]):
            return
        async with self._temporary_files.scratch() as path:
            async with self._temporary_files.writing(path) as sink:
                request = {"checkout": saved["checkout"], "wants": wants}
                await self._jobs.run(environment, "store_send", request, sink=sink)
            await self._jobs.run(None, "store_add", {**saved, "wants": wants, "path": path})

    async def restore(
        self, record: SessionRecord, environment: Environment, saved: Json, progress: Progress
    ) -> Json:
        if self._jobs.is_here(environment):
            request = {**saved, "root": environment.directory, "copy": record.project.copy}
            restored = await self._jobs.run(environment, "restore", request, progress=progress)
            return _described(restored)
        async with self._temporary_files.scratch() as packed:
            await self._jobs.run(None, "pack_saved", {**saved, "output": packed})
            return await self._send(record, environment, saved, packed, progress)

    async def push(self, saved: Json, host: TargetSite | None) -> Json:
        """From the host that the project came from, or else from here."""
        if host is None:
            return await self._jobs.run(None, "push_saved", saved)
        async with self._temporary_files.scratch() as packed:
            await self._jobs.run(None, "pack_saved", {**saved, "output": packed})
            async with self._temporary_files.reading(packed) as source:
                request = {**saved, "archive": None, "store": None}
                return await self._jobs.run_at(host, "push_saved", request, source=source)

    async def _send(
        self,
        record: SessionRecord,
        environment: Environment,
        saved: Json,
        packed: str,
        progress: Progress,
    ) -> Json:
        progress("Sending the checkout")
        request = {**saved, "root": environment.directory, "archive": None, "store": None}
        async with self._temporary_files.reading(packed) as source:
            restored = await self._jobs.run(
                environment, "restore", request, source=source, progress=progress
            )
        if record.project.copy and not saved.get("native_only"):
            await self._copy_ignored(record, environment, restored["checkout"])
        return _described(restored)

    async def _copy_ignored(
        self, record: SessionRecord, environment: Environment, checkout: Json
    ) -> None:
        """Those that the checkout lacks, from one job straight to the other."""
        source = next(each.source for each in record.project.repositories if each.primary)
        root = next(each["path"] for each in checkout["repositories"] if each["primary"])
        request = {"root": source, "patterns": record.project.copy}
        found = await self._jobs.run(None, "read_files", request)
        await self._jobs.run(environment, "write_files", {"root": root, **found})


def _described(made: Json) -> Json:
    """A checkout, with what the job that made it had to say of it."""
    return {**made["checkout"], "notices": made["notices"]}
