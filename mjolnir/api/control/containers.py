"""Routes that upgrade a session's container."""

from attrs import asdict, frozen
from klein import Klein

from mjolnir.model.errors import Invalid
from mjolnir.sessions.environments.container_upgrades import ContainerUpgrades
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.containers import UpgradeRequest, UpgradeSelection
from mjolnir.shapes.sessions import NoFields
from mjolnir.targets.containers import UpgradePreview
from mjolnir.web.handlers import typed


@frozen
class ContainersResource:
    app = Klein()

    _registry: Registry
    _upgrades: ContainerUpgrades

    @app.route("/sessions/<session_id>/container-upgrade", methods=["GET"])
    @typed()
    async def preview(self, session_id: str) -> UpgradeSelection:
        """Say what replacing the container with the configured image would keep and lose."""
        session = await self._registry.find(session_id)
        preview = await self._upgrades.preview(session)
        return UpgradeSelection(session.id, **asdict(preview, recurse=False))

    @app.route("/sessions/<session_id>/container-upgrade", methods=["POST"])
    @typed(status=202)
    async def request(self, session_id: str, body: UpgradeRequest) -> None:
        """Replace the container as previewed, once the session has finished its accepted work."""
        session, shown = (
            await self._registry.find(session_id),
            asdict(body.selection, recurse=False),
        )
        if shown.pop("session_id") != session.id:
            raise Invalid("`selection` is the preview of another session")
        if not body.acknowledge_writable_layer_loss:
            raise Invalid("`acknowledge_writable_layer_loss` must be true")
        await self._upgrades.request(session, UpgradePreview(**shown))

    @app.route("/sessions/<session_id>/container-upgrade", methods=["DELETE"])
    @typed(status=202)
    async def cancel(self, session_id: str, body: NoFields) -> None:
        """Withdraw an upgrade that has not begun."""
        await self._upgrades.cancel(await self._registry.find(session_id))
