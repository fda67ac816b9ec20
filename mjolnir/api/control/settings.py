"""Models and other settings: what a profile offers, and what a session uses."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import SessionView
from mjolnir.model.errors import NotFound
from mjolnir.model.offers import Offer
from mjolnir.sessions.configuration import Configuration, enabled
from mjolnir.sessions.conversation.controls import Controls
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.models import Models
from mjolnir.web.handlers import typed


@frozen
class OfferQuery:
    model: str | None = None
    unrestricted: bool = False


@frozen
class SettingRequest:
    key: str
    value: str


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
        return SessionView.of(session.snapshot)
