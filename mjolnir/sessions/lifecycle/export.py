"""The side operations that export a session's work, apply it, or upload a file."""

from contextlib import suppress
from functools import partial
from operator import attrgetter

from attrs import frozen
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import within
from mjolnir.model.errors import Failed, Refusal
from mjolnir.model.session import Operation
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.lifecycle.chain import Chain, Step
from mjolnir.sessions.lifecycle.checkpoint import CheckpointSteps
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import Checkpoints
from mjolnir.sessions.work.temporary_files import TemporaryFiles

_log = Logger()

_TRANSFER_SECONDS = 300


@frozen
class Exports:
    """Each takes its job's request in the parameter `request`, and adds the job's `result`."""

    _clock: IReactorTime
    _jobs: Jobs
    _temporary_files: TemporaryFiles
    _checkpoints: Checkpoints
    _gate: GateSteps
    _saving: CheckpointSteps

    @property
    def chains(self) -> dict[str, Chain]:
        gate, saved, is_busy = self._gate, self._saving.live, attrgetter("busy_with")
        push = Step("push", "Pushing the branch", self._push)
        put = Step("put", "Uploading the file", self._put)
        push_saved = Step("push", "Pushing the branch", self._push_saved)
        bundle = Step("bundle", "Writing the bundle", partial(self._from_saved, "bundle"))
        applying = partial(self._from_saved, "apply")
        apply = Step("apply", "Applying the work", applying, self._undo_apply, cancellable=False)
        return {
            "export_branch": Chain.side_operation(
                [gate.barrier("export", is_busy), push, gate.lower]
            ),
            "export_saved_branch": Chain.side_operation(
                [*saved, push_saved], fault="checkpoint_failed"
            ),
            "upload": Chain.side_operation([gate.barrier("upload", is_busy), put, gate.lower]),
            "export_bundle": Chain.side_operation([*saved, bundle], fault="checkpoint_failed"),
            "apply": Chain.side_operation([*saved, apply], fault="checkpoint_failed"),
        }

    async def _push(self, session: Session, operation: Operation) -> Json:
        request = {"checkout": session.environment.checkout, **operation.parameters["request"]}
        return {"result": await self._jobs.run(session.environment, "push", request)}

    async def _push_saved(self, session: Session, operation: Operation) -> Json:
        pushed = await self._checkpoints.push(session, operation.parameters["request"])
        request = {"checkout": session.environment.checkout, "pushed": pushed}
        # The push stands even if the checkout does not hear of it.
        with suppress(Refusal):
            await self._jobs.run(session.environment, "push_note", request)
        return {"result": pushed}

    async def _undo_apply(self, session: Session, operation: Operation) -> None:
        """The job undoes its own failure, unless it was killed."""
        request = {"directory": operation.parameters["request"]["directory"]}
        for notice in (await self._jobs.run(None, "apply_undo", request))["notices"]:
            _log.warn("{notice}", notice=notice)

    async def _put(self, session: Session, operation: Operation) -> Json:
        request = {"checkout": session.environment.checkout, **operation.parameters["request"]}
        async with self._temporary_files.reading(operation.parameters["file"]) as source:
            putting = self._jobs.run(session.environment, "put", request, source=source)
            try:
                return {"result": await within(_TRANSFER_SECONDS, self._clock, putting)}
            except TimeoutError:
                raise Failed(f"the upload took more than {_TRANSFER_SECONDS} s") from None

    async def _from_saved(self, job: str, session: Session, operation: Operation) -> Json:
        request = operation.parameters["request"]
        return {"result": await self._checkpoints.run_on_saved(session, job, request)}
