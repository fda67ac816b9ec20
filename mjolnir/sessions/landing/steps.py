"""The side operations that sync a session, commit its work, and try that on the base branch."""

from attrs import frozen

from mjolnir.model.session import Operation
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.landing.base_branches import BaseBranches, earlier_landing
from mjolnir.sessions.lifecycle.chain import Chain, Step
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.lifecycle.rewind import record_files
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.access import live_environment
from mjolnir.sessions.work.checks import Checks
from mjolnir.sessions.work.temporary_files import TemporaryFiles


@frozen
class LandingSteps:
    """Data passes between machines in the files that the parameters `work_file` and `file` name."""

    _jobs: Jobs
    _workers: Workers
    _bases: BaseBranches
    _checks: Checks
    _files: TemporaryFiles
    _gate: GateSteps

    @property
    def chains(self) -> dict[str, Chain]:
        barrier, lower = (
            self._gate.barrier("land", lambda now: now.checkpoint_obstacle),
            self._gate.lower,
        )
        fetch = Step("fetch-base", "Fetching the base branch", self._fetch)
        merge = Step("merge", "Merging the base branch", self._merge, self._undo_merge)
        commit = Step("commit", "Committing the work", self._commit)
        build = Step("build", "Putting the work on the base branch", self._build)
        check = Step("check", "Checking the work on the base branch", self._check)
        return {
            "sync": Chain.side_operation([fetch, barrier, merge, lower]),
            "commit_work": Chain.side_operation([barrier, commit, lower]),
            "try_landing": Chain.side_operation([barrier, commit, lower, build, check]),
        }

    async def _fetch(self, session: Session, operation: Operation) -> Json:
        live_environment(session)
        request = {key: operation.parameters.get(key) for key in ("branch", "commit")}
        async with self._files.writing(operation.parameters["file"]) as sink:
            found = await self._bases.run(session, "base_send", request, sink=sink)
        return {"branch": found["branch"], "tip": found["tip"], "commits": 0, "conflicts": []}

    async def _merge(self, session: Session, operation: Operation) -> Json | None:
        asked, environment = operation.parameters, session.environment
        if asked["tip"] is None:
            return None
        await record_files(self._workers, session)
        before = session.snapshot.conversation.point(session.cursor + 1)
        request = {"checkout": environment.checkout, "landed": earlier_landing(session.record)}
        request |= {"branch": asked["branch"], "tip": asked["tip"]}
        async with self._files.reading(asked["file"]) as source:
            merged = await self._jobs.run(environment, "sync", request, source=source)
        if merged["commits"]:
            await session.commit(before_sync=before)
            await record_files(self._workers, session)
        return merged

    async def _undo_merge(self, session: Session, operation: Operation) -> None:
        """The job undoes its own failure, unless it was killed."""
        environment = session.environment
        await self._jobs.run(environment, "sync_undo", {"checkout": environment.checkout})

    async def _commit(self, session: Session, operation: Operation) -> Json:
        asked, environment = operation.parameters, live_environment(session)
        request = {key: asked[key] for key in ("message", "shared")}
        request["checkout"] = environment.checkout
        async with self._files.writing(asked["work_file"]) as sink:
            made = await self._jobs.run(environment, "commit_work", request, sink=sink)
        return {**made, "ordinal": session.cursor}

    async def _build(self, session: Session, operation: Operation) -> Json | None:
        asked = operation.parameters
        if not asked.get("work"):
            return None
        request = {key: asked[key] for key in ("tip", "work", "squash")}
        request |= {"message": asked["whole_message"], "landed": earlier_landing(session.record)}
        async with (
            self._files.reading(asked["work_file"]) as source,
            self._files.writing(asked["file"]) as sink,
        ):
            return await self._bases.run(
                session, "base_candidate", request, source=source, sink=sink
            )

    async def _check(self, session: Session, operation: Operation) -> Json | None:
        asked, environment = operation.parameters, session.environment
        if not asked.get("candidate"):
            return None
        request = {
            "checkout": environment.checkout,
            "candidate": asked["candidate"],
            "name": f"land-{session.id}",
            "given": session.record.project.copy,
            "share": asked["setup"] is None,
        }
        async with self._files.reading(asked["file"]) as source:
            copy = await self._jobs.run(environment, "copy_commit", request, source=source)
        commands = asked["setup"], asked["check"], asked["timeout_secs"]
        return {"checked": await self._checks.run_in_copy(session, copy["checkout"], *commands)}
