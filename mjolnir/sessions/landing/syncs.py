"""Bringing the base branch into a session, and giving a conflict to its agent."""

from attrs import frozen

from mjolnir.concurrency import uninterrupted
from mjolnir.model.landing import conflict_prompt
from mjolnir.protocol import Json
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.landing.base_branches import landable_checkout
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.shapes.landing import Synced


@frozen
class Syncs:
    _runner: Runner
    _prompts: Prompts
    _files: TemporaryFiles

    async def sync(self, session: Session, branch: str | None) -> Synced:
        """It goes on if its caller leaves, so that no conflict is left without its turn."""
        return await uninterrupted(self._sync(session, branch))

    async def merge(self, session: Session, branch: str | None, commit: str | None = None) -> Json:
        """Gives the `branch`, its `tip`, how many `commits` were new, and the `conflicts`.

        A `commit` that was fetched from the remote's branch takes the place of the tip.
        """
        landable_checkout(session)
        async with self._files.scratch() as file:
            parameters = {"branch": branch, "commit": commit, "file": file}
            return await self._runner.carry_out(session, "sync", parameters)

    async def _sync(self, session: Session, branch: str | None) -> Synced:
        done, turn_id = await self.merge(session, branch), None
        if done["conflicts"] and takes_requests(session):
            text = conflict_prompt(done["branch"], done["conflicts"])
            turn_id = await self._prompts.send(session, text, None, queue=True)
        return Synced(
            done["branch"], done["tip"], done["commits"], tuple(done["conflicts"]), turn_id
        )


def takes_requests(session: Session) -> bool:
    """The shell harness would run one as a command."""
    return session.record.harness_kind != "shell"
