"""GET and PUT /api/v1/relay/publish"""

from attrs import frozen
from klein import Klein

from mjolnir.hub.publishing.publisher import Publisher, PublishStatus
from mjolnir.store.publishing import HubDestination
from mjolnir.web.handlers import typed


@frozen
class PublishSettings:
    enabled: bool
    url: str = ""
    token: str = ""
    label: str = ""
    ca: str = ""


@frozen
class PublishResource:
    app = Klein()

    _publisher: Publisher

    @app.route("/api/v1/relay/publish", methods=["GET"])
    @typed()
    async def status(self) -> PublishStatus:
        return await self._publisher.status()

    @app.route("/api/v1/relay/publish", methods=["PUT"])
    @typed()
    async def configure(self, body: PublishSettings) -> PublishStatus:
        to = HubDestination(body.url.strip(), body.token.strip(), body.label.strip(), body.ca)
        await self._publisher.configure(to if body.enabled else None)
        return await self._publisher.status()
