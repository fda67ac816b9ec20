"""Removing a session and everything of it. Nothing here can be undone."""

from mjolnir.model.session import Operation
from mjolnir.sessions.environments import Environments
from mjolnir.sessions.lifecycle.chain import Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.session import Session


class Destroy:
    def __init__(self, environments: Environments) -> None:
        self._environments = environments
        self.done = Lifecycle.vanished
        steps = [
            Step("leave", "Letting go of the worker", self._leave),
            Step("remove", "Stopping the agent and removing its checkout", self._remove),
        ]
        self.stages = [Stage(steps, undone=Lifecycle.broke)]

    async def _leave(self, session: Session, operation: Operation) -> None:
        await self._environments.leave(session)

    async def _remove(self, session: Session, operation: Operation) -> None:
        await self._environments.remove_unused(session)
