"""One connection to the hub's stream, from its hello to its end."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import Tasks
from mjolnir.hub import frames
from mjolnir.hub.access import Access, lacks
from mjolnir.hub.frames import DaemonSnapshot, Hello, Push
from mjolnir.hub.heartbeat import Heartbeat
from mjolnir.hub.outbox import ClientOutbox
from mjolnir.hub.tokens import DEFAULT_WORKSPACE
from mjolnir.hub.workspace import HubWorkspace, HubWorkspaces, PublishingDaemon
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.store.hub.tokens import HubToken, Right
from mjolnir.web.websocket import WebSocketPeer

HELLO_SECONDS = 10

_Frame = Hello | DaemonSnapshot | Push | None

_log = Logger()


class HubConnection:
    """`secret` came with the handshake, and stands in for a hello that has no token."""

    def __init__(
        self, clock: IReactorTime, access: Access, workspaces: HubWorkspaces, secret: str
    ) -> None:
        self._clock = clock
        self._access = access
        self._workspaces = workspaces
        self._secret = secret
        self._held = ExitStack()
        self._handle: Callable[[_Frame], None] = self._greet

    async def serve(self, peer: WebSocketPeer) -> None:
        self._peer = peer
        self._heartbeat = Heartbeat(self._clock, peer.ping, peer.abort)
        self._deadline = self._clock.callLater(HELLO_SECONDS, self._close, frames.TOO_SLOW)
        peer.received, peer.ponged = self._received, self._heartbeat.heard
        with self._held:
            self._held.callback(self._heartbeat.stop)
            self._held.callback(self._lift_deadline)
            await Deferred()

    def _lift_deadline(self) -> None:
        if self._deadline.active():
            self._deadline.cancel()

    def _received(self, text: str) -> None:
        self._heartbeat.heard()
        try:
            self._handle(frames.parse(text))
        except Invalid as error:
            self._close(frames.MALFORMED, str(error))
        except Conflict as error:
            self._close(frames.TOO_MUCH, str(error))

    def _close(self, code: int, reason: str = "") -> None:
        """Let go at once, since a peer that does not read could keep the connection a while."""
        self._held.close()
        self._peer.close(code, reason)

    def _greet(self, hello: _Frame) -> None:
        if not isinstance(hello, Hello):
            raise Invalid("the first frame must be a hello")
        self._lift_deadline()
        token, tokens = None, self._access.tokens
        if self._access.has_auth:
            if (token := tokens.find(hello.token or self._secret)) is None:
                self._close(frames.UNAUTHORIZED, "the token is missing, wrong or revoked")
                return
            right: Right = "read" if hello.daemon_id is None else "publish"
            if not tokens.allows(token, right):
                self._close(frames.UNAUTHORIZED, lacks(right))
                return
            revoked = partial(self._close, frames.UNAUTHORIZED, "the token has been revoked")
            self._held.enter_context(tokens.watching(token, revoked))
        name = token.workspace if token else DEFAULT_WORKSPACE
        if hello.daemon_id is None:
            self._watch(self._workspaces[name])
        else:
            self._publish(name, token, hello, hello.daemon_id)

    def _watch(self, workspace: HubWorkspace) -> None:
        self._accept()
        self._handle = lambda frame: None
        outbox = ClientOutbox(self._peer)
        self._held.callback(Tasks().start("Serving a client", outbox.catch_up()).cancel)
        self._held.enter_context(workspace.watching(outbox))

    def _publish(self, name: str, token: HubToken | None, hello: Hello, daemon_id: str) -> None:
        try:
            is_new = self._access.tokens.claim(name, token, hello)
        except Conflict as error:
            _log.warn("Refused {label!r}: {error}", label=hello.daemon_label, error=str(error))
            self._close(frames.ID_TAKEN, str(error))
            return
        self._accept()
        self._peer.longest_message = frames.LONGEST_FRAME
        workspace = self._workspaces[name]
        replaced = partial(self._close, frames.REPLACED, "this daemon id came on another link")
        daemon = self._held.enter_context(
            workspace.publishing(daemon_id, hello.daemon_label, is_new, replaced)
        )
        self._held.enter_context(self._access.tokens.connected(name, hello))
        self._handle = partial(_from_daemon, workspace, daemon)

    def _accept(self) -> None:
        self._peer.send(frames.write("hello_ack", accepted_version=frames.VERSION))


def _from_daemon(workspace: HubWorkspace, daemon: PublishingDaemon, frame: _Frame) -> None:
    match frame:
        case Push():
            workspace.apply(daemon, frame)
        case DaemonSnapshot():
            workspace.replace(daemon, frame)
        case Hello():
            raise Invalid("a link says hello only once")
