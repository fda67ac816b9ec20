"""Carrying commits between a session and its pull request's branches.

They pass through the repository that it was cloned from, so no token goes near its checkout.
"""

from contextlib import suppress

from attrs import frozen

from mjolnir.forges.logins import ForgeRepository
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.model.pull_request import PullRequest
from mjolnir.protocol import Json
from mjolnir.relay.jobs import Source
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.landing.base_branches import BaseBranches
from mjolnir.sessions.landing.syncs import Syncs
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.temporary_files import TemporaryFiles


@frozen
class RemoteBranches:
    _bases: BaseBranches
    _syncs: Syncs
    _runner: Runner
    _jobs: Jobs
    _files: TemporaryFiles

    async def find(self, session: Session) -> Json:
        """As the jobs `base_find` and `remote_find` answer."""
        base = await self._bases.run(session, "base_find", {})
        return base | await self._bases.run(session, "remote_find", {"branch": base["branch"]})

    async def push(
        self, session: Session, pull: PullRequest, at: ForgeRepository, message: str
    ) -> Json:
        """Gives a `problem` for the agent, or else its `work`, `ordinal` and the branch's `head`.

        `work` is None if it has none, and `head` is None if the branch has moved on without it.
        """
        shared = (await self._bases.run(session, "base_find", {}))["shared"]
        async with self._files.scratch() as file:
            parameters = {"message": message, "shared": shared, "work_file": file}
            made = await self._runner.carry_out(session, "commit_work", parameters)
            if not made.get("work"):
                return made
            async with self._files.reading(file) as source:
                pushed = await self._run(
                    session, pull, at, "remote_push", source, work=made["work"]
                )
        if pushed["head"] == made["work"] and (environment := session.snapshot.environment):
            note = {"remote": pull.remote, "branch": pull.branch, "head": made["work"]}
            # The push stands even if the checkout does not hear of it.
            with suppress(Refusal):
                request = {"checkout": environment.checkout, "pushed": note}
                await self._jobs.run(environment, "push_note", request)
        return made | pushed

    async def merge(
        self, session: Session, pull: PullRequest, at: ForgeRepository, branch: str
    ) -> list[str]:
        """Merge one of the forge's branches into the session. Gives the paths that conflict."""
        tips = (await self._run(session, pull, at, "remote_fetch", branches=[branch]))["tips"]
        if branch not in tips:
            raise Conflict(f"the forge no longer has the branch {branch!r}")
        return list((await self._syncs.merge(session, branch, tips[branch]))["conflicts"])

    async def has_conflicts(self, session: Session, pull: PullRequest, at: ForgeRepository) -> bool:
        return bool((await self._run(session, pull, at, "remote_conflicts"))["conflicts"])

    async def pull_base(
        self, session: Session, pull: PullRequest, at: ForgeRepository
    ) -> str | None:
        """Bring the person's own base branch up to the forge's. Gives why it could not be."""
        pulled = await self._run(session, pull, at, "remote_pull", branch=pull.base)
        problem: str | None = pulled["problem"]
        return problem

    async def _run(
        self,
        session: Session,
        pull: PullRequest,
        at: ForgeRepository,
        job: str,
        source: Source | None = None,
        **more: object,
    ) -> Json:
        request = {"remote": pull.remote, "branch": pull.branch, "base": pull.base, **more}
        # A project on another machine is pushed with that machine's own access.
        if session.record.project.machine_id is None:
            request["git_login"] = await at.git_login()
        return await self._bases.run(session, job, request, source=source)
