"""Requests that change where a session is, or whether it exists."""

from attrs import frozen

from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.web.routes import route


@frozen
class DestroyRequest:
    # It concerns linked worktrees. Every checkout here is a clone, with no branch in its source.
    delete_branch: bool = False


@frozen
class LifecycleResource:
    _registry: Registry
    _runner: Runner

    @route("POST", "/sessions/<session_id>/destroy", status=202)
    async def destroy(self, session_id: str, body: DestroyRequest) -> None:
        """Remove a session for good. It is gone once getting it answers 404."""
        await self._runner.request(await self._registry.find(session_id), Lifecycle.destroy)
