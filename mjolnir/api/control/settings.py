"""Routes for a profile's models, and for a session's settings and background tasks."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import session_view
from mjolnir.model.errors import NotFound
from mjolnir.model.offers import Offer
from mjolnir.sessions.configuration import Configuration, enabled
from mjolnir.sessions.conversation.controls import Controls
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.models import Models
from mjolnir.shapes.options import OfferQuery, SettingRequest
from mjolnir.shapes.prompts import StopTaskRequest
from mjolnir.shapes.sessions import SessionView
from mjolnir.web.handlers import typed


@frozen
class SettingsResource:
    app = Klein()

    _configuration: Configuration
    _models: Models
    _registry: Registry
    _controls: Controls

    @app.route("/profiles/<profile_id>/config", methods=["GET"])
    @typed()
    async def offer(self, profile_id: str, query: OfferQuery) -> Offer:
        """List a profile's models, and one model's efforts. A first call may install its agent."""
        config = await self._configuration.latest_usable()
        if profile_id not in config.profiles:
            raise NotFound(f"there is no profile {profile_id!r}")
        profile = enabled("profile", profile_id, config.profiles)
        return await self._models.offer(
            config, profile, query.model, unrestricted=query.unrestricted
        )

    @app.route("/sessions/<session_id>/config", methods=["PATCH"])
    @typed()
    async def change(self, session_id: str, body: SettingRequest) -> SessionView:
        """Change one of the session's `config_options`, and wait until the agent has taken it."""
        session = await self._registry.find(session_id)
        await self._controls.change_setting(session, body.key, body.value)
        return session_view(session.snapshot)


@frozen
class BackgroundTasksResource:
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
