"""From a stored request to an agent that has its first prompt."""

from twisted.internet.interfaces import IReactorTime

from mjolnir.model.session import Operation
from mjolnir.sessions.environments import Environments
from mjolnir.sessions.lifecycle.agent import await_agent
from mjolnir.sessions.lifecycle.chain import Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.session import Session
from mjolnir.sessions.workers import Workers, command


class Create:
    def __init__(self, clock: IReactorTime, environments: Environments, workers: Workers) -> None:
        self._clock = clock
        self._environments = environments
        self._workers = workers
        self.done = Lifecycle.came_up
        launch = [
            Step("provision", "Preparing the target", self._provision, undo=self._remove),
            Step("check-out", "Checking out the project", self._check_out),
            Step("start-worker", "Starting the worker", self._start_worker),
            Step("start-agent", "Starting the agent", self._start_agent),
        ]
        # Once a prompt may have reached the agent, the checkout may hold work.
        prompt = [Step("first-prompt", "Sending the first prompt", self._send_first_prompt)]
        self.stages = [
            Stage(launch, undone=Lifecycle.broke, fault="startup_failed"),
            Stage(prompt, undone=Lifecycle.came_up),
        ]

    async def _provision(self, session: Session, operation: Operation) -> None:
        kind = operation.parameters["target_kind"]
        await self._environments.provision(session, session.record.target_id, kind)

    async def _remove(self, session: Session, operation: Operation) -> None:
        await self._environments.leave(session)
        await self._environments.remove_unused(session)

    async def _check_out(self, session: Session, operation: Operation) -> None:
        await self._environments.prepare(session, session.report)

    async def _start_worker(self, session: Session, operation: Operation) -> None:
        await self._workers.start(session, progress=session.report)

    async def _start_agent(self, session: Session, operation: Operation) -> None:
        self._workers.attach(session)
        await await_agent(self._clock, session)

    async def _send_first_prompt(self, session: Session, operation: Operation) -> None:
        link = self._workers.attach(session)
        if (text := session.record.first_prompt) is None:
            return
        await link.submit(command("prompt", f"{operation.id}-prompt", text=text))
        if session.record.first_prompt is None:
            # It was withdrawn while it was on its way.
            await link.submit(command("interrupt"))
        await session.commit(first_prompt=None)
