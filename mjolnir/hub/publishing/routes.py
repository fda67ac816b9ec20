"""GET and PUT /api/v1/relay/publish"""

from attrs import frozen

from mjolnir.hub.publishing.publisher import Publisher, PublishStatus
from mjolnir.store.publishing import Destination
from mjolnir.web.routes import route


@frozen
class PublishSettings:
    enabled: bool
    url: str = ""
    token: str = ""
    label: str = ""
    ca: str = ""


@frozen
class PublishResource:
    _publisher: Publisher

    @route("GET", "/api/v1/relay/publish")
    async def status(self) -> PublishStatus:
        return await self._publisher.status()

    @route("PUT", "/api/v1/relay/publish")
    async def configure(self, body: PublishSettings) -> PublishStatus:
        to = Destination(body.url.strip(), body.token.strip(), body.label.strip(), body.ca)
        await self._publisher.configure(to if body.enabled else None)
        return await self._publisher.status()
