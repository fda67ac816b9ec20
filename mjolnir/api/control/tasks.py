"""Work that an agent has left running in the background."""

from attrs import frozen
from klein import Klein

from mjolnir.sessions.conversation.controls import Controls
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class StopTaskRequest:
    background_task_id: str


@frozen
class TasksResource:
    app = Klein()

    _registry: Registry
    _controls: Controls

    @app.route("/sessions/<session_id>/background-tasks/stop", methods=["POST"])
    @typed(status=202)
    async def stop(self, session_id: str, body: StopTaskRequest) -> None:
        """Ask the agent to stop a task. It has ended once the session no longer lists it."""
        await self._controls.stop_task(
            await self._registry.find(session_id), body.background_task_id
        )
