"""Work that an agent has left running in the background."""

from attrs import frozen

from mjolnir.sessions.controls import Controls
from mjolnir.sessions.registry import Registry
from mjolnir.web.routes import route


@frozen
class StopTaskRequest:
    background_task_id: str


@frozen
class TasksResource:
    _registry: Registry
    _controls: Controls

    @route("POST", "/sessions/<session_id>/background-tasks/stop", status=202)
    async def stop(self, session_id: str, body: StopTaskRequest) -> None:
        """Ask the agent to stop a task. It has ended once the session no longer lists it."""
        await self._controls.stop_task(
            await self._registry.find(session_id), body.background_task_id
        )
