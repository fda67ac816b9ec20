"""Routes that open a shell in a session's checkout."""

from functools import partial

from attrs import frozen
from klein import Klein

from mjolnir.api.control.channel_sockets import channel_socket
from mjolnir.concurrency import InThread
from mjolnir.protocol.tunnel import Channel
from mjolnir.sessions.environments.tunnels import Tunnels
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.work.access import live_environment
from mjolnir.shapes.containers import Terminal
from mjolnir.shapes.ports import TerminalSize
from mjolnir.targets.kinds import Targets
from mjolnir.web.handlers import typed
from mjolnir.web.parsing import parse_body
from mjolnir.web.websocket import WebSocket


@frozen
class TerminalResource:
    app = Klein()

    _registry: Registry
    _tunnels: Tunnels
    _targets: Targets
    _in_thread: InThread

    @app.route("/sessions/<session_id>/terminal/stream", methods=["GET"])
    @typed(status=101)
    async def stream(self, session_id: str, query: TerminalSize) -> WebSocket:
        """Attach to the session's terminal, over a WebSocket. Its shell is started if need be.

        Binary messages carry the scrollback and then the output, and keys in return. The text
        `{rows, columns}` resizes it. The last message is text: `{exit_status}`, or
        `{error, is_temporary}`.
        """
        session = await self._registry.find(session_id)

        async def resize(channel: Channel, text: str) -> None:
            size = parse_body(text.encode(), TerminalSize)
            await self._tunnels.resize(session, size.rows, size.columns)

        attach = partial(self._tunnels.terminal, session, query.rows, query.columns)
        return channel_socket(attach, resize)

    @app.route("/sessions/<session_id>/terminal", methods=["GET"])
    @typed()
    async def command(self, session_id: str) -> Terminal:
        """Get a command that, on the daemon's machine, opens a separate shell in the checkout."""
        environment = live_environment(await self._registry.find(session_id))
        assert environment.checkout is not None
        driver, directory = self._targets.of(environment), environment.checkout["cwd"]
        return Terminal(tuple(await self._in_thread(driver.terminal, directory)))
