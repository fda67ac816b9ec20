"""Routes that list the ports that a session listens on, and connect to one."""

from functools import partial

from attrs import frozen
from klein import Klein

from mjolnir.api.control.channel_sockets import channel_socket
from mjolnir.model.errors import Invalid
from mjolnir.previews.service import Previews
from mjolnir.protocol.tunnel import Channel
from mjolnir.sessions.environments.tunnels import Tunnels
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.ports import PortList
from mjolnir.shapes.sessions import NoFields
from mjolnir.web.handlers import typed
from mjolnir.web.websocket import WebSocket


@frozen
class PortsResource:
    app = Klein()

    _registry: Registry
    _previews: Previews
    _tunnels: Tunnels

    @app.route("/sessions/<session_id>/ports", methods=["GET"])
    @typed()
    async def ports(self, session_id: str) -> PortList:
        """List the ports that the session's processes listen on, each with a preview's address."""
        return PortList(tuple(await self._previews.of(await self._registry.find(session_id))))

    @app.route("/sessions/<session_id>/ports/revoke", methods=["POST"])
    @typed(status=204)
    async def revoke(self, session_id: str, body: NoFields) -> None:
        """End the addresses of the session's previews. The next listing gives new ones."""
        await self._previews.revoke((await self._registry.find(session_id)).id)

    @app.route("/sessions/<session_id>/ports/<port>/stream", methods=["GET"])
    @typed(status=101)
    async def stream(self, session_id: str, port: int) -> WebSocket:
        """Connect to one of its ports, over a WebSocket whose binary messages carry the bytes.

        The text `end` closes the sending half. The last message is text: `{}`, or
        `{error, is_temporary}`.
        """
        session = await self._registry.find(session_id)
        return channel_socket(partial(self._tunnels.connect, session, port), _end)


async def _end(channel: Channel, text: str) -> None:
    if text != "end":
        raise Invalid("the only text that this WebSocket takes is `end`")
    channel.end()
