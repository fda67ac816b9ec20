"""One workspace's daemons, their sessions and its clients. Nothing here knows of another."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import orjson
from attrs import define, field
from twisted.internet.interfaces import IReactorTime

from mjolnir.hub.broadcast import Broadcast
from mjolnir.hub.frames import DaemonSnapshot, Push, write
from mjolnir.hub.outbox import ClientOutbox
from mjolnir.model.errors import Conflict
from mjolnir.notify.announcer import Announcer, NoticeSource
from mjolnir.notify.notices import SessionSummary
from mjolnir.protocol import Json
from mjolnir.store.hub.tokens import DaemonClaim

MOST_SESSIONS, MOST_CHARACTERS = 5000, 2**25
_LISTED_OFFLINE_SECONDS = 7 * 86_400

ClaimsIn = Callable[[str], Iterable[DaemonClaim]]


@define(eq=False)
class PublishingDaemon:
    """`pushes` holds the last frame about each session, ready to be sent again."""

    id: str
    source: NoticeSource
    since: int
    replaced: Callable[[], None]
    is_new: bool
    agents: list[Json] = field(factory=list)
    pushes: dict[str, str] = field(factory=dict)
    characters: int = 0

    def sessions(self) -> list[Json]:
        return [orjson.loads(text)["msg"]["session"] for text in self.pushes.values()]


class HubWorkspace:
    def __init__(
        self, clock: IReactorTime, announcer: Announcer, claims_in: ClaimsIn, name: str
    ) -> None:
        self._clock = clock
        self._announcer = announcer
        self._claims_in = claims_in
        self._name = name
        self._broadcast = Broadcast(clock)
        self.daemons: dict[str, PublishingDaemon] = {}

    def machines(self) -> list[Json]:
        """The daemons that are connected, and then those that have been lately."""
        connected = [
            _machine(each.id, each.source.machine, "connected", each.since)
            for each in self.daemons.values()
        ]
        return connected + [
            _machine(each.daemon_id, each.label, "disconnected", each.left_at)
            for each in self._claims_in(self._name)
            if each.label and each.left_at and self._now - each.left_at < _LISTED_OFFLINE_SECONDS
        ]

    def sessions_of(self, daemon_id: str) -> list[Json]:
        return self.daemons[daemon_id].sessions() if daemon_id in self.daemons else []

    @contextmanager
    def watching(self, client: ClientOutbox) -> Iterator[None]:
        client.put("snapshot", write("snapshot", daemons=self.machines()))
        for daemon in self.daemons.values():
            for session_id, text in daemon.pushes.items():
                client.put((daemon.id, session_id), text)
        with self._broadcast.including(client):
            yield

    @contextmanager
    def publishing(
        self, daemon_id: str, label: str, is_new: bool, replaced: Callable[[], None]
    ) -> Iterator[PublishingDaemon]:
        """`replaced` must leave this block. It is called if the daemon comes on another link."""
        if earlier := self.daemons.get(daemon_id):
            earlier.replaced()
        source = NoticeSource(label, self._name, daemon_id)
        daemon = self.daemons[daemon_id] = PublishingDaemon(
            daemon_id, source, self._now, replaced, is_new
        )
        self._tell_status(daemon, "connected")
        try:
            yield daemon
        finally:
            del self.daemons[daemon_id]
            for session_id in list(daemon.pushes):
                self._remove(daemon, session_id)
            self._tell_status(daemon, "disconnected")

    def replace(self, daemon: PublishingDaemon, snapshot: DaemonSnapshot) -> None:
        """What a daemon's first snapshot ever holds is no news."""
        daemon.agents = snapshot.agents
        for session_id in daemon.pushes.keys() - {each["session_id"] for each in snapshot.sessions}:
            self._remove(daemon, session_id)
        for session in snapshot.sessions:
            kind = "updated" if session["session_id"] in daemon.pushes else "created"
            self._put(daemon, {"type": f"session_{kind}", "session": session}, daemon.is_new)
        daemon.is_new = False

    def apply(self, daemon: PublishingDaemon, push: Push) -> None:
        if push.session is None:
            self._broadcast.tell(None, self._frame(daemon, push.message))
        elif push.message["type"] == "session_deleted":
            self._remove(daemon, push.session["session_id"], push.message)
        else:
            self._put(daemon, push.message, is_baseline=False)

    def _put(self, daemon: PublishingDaemon, message: Json, is_baseline: bool) -> None:
        session, text = message["session"], self._frame(daemon, message)
        session_id = session["session_id"]
        daemon.characters += len(text) - len(daemon.pushes.get(session_id, ""))
        daemon.pushes[session_id] = text
        if len(daemon.pushes) > MOST_SESSIONS or daemon.characters > MOST_CHARACTERS:
            raise Conflict("the daemon has more sessions than the hub keeps for one")
        self._broadcast.tell((daemon.id, session_id), text)
        self._announcer.see(daemon.source, SessionSummary.of(session), is_baseline=is_baseline)

    def _remove(
        self, daemon: PublishingDaemon, session_id: str, message: Json | None = None
    ) -> None:
        if (last := daemon.pushes.pop(session_id, None)) is not None:
            daemon.characters -= len(last)
            message = message or {"type": "session_deleted", "session": {"session_id": session_id}}
            self._broadcast.tell((daemon.id, session_id), self._frame(daemon, message))
            self._announcer.lose(daemon.source, session_id)

    def _tell_status(self, daemon: PublishingDaemon, status: str) -> None:
        machine = _machine(daemon.id, daemon.source.machine, status, self._now)
        self._broadcast.tell((daemon.id,), write("daemon_status", **machine))

    def _frame(self, daemon: PublishingDaemon, message: Json) -> str:
        return write("push", source=daemon.id, ts=self._now, msg=message)

    @property
    def _now(self) -> int:
        return int(self._clock.seconds())


class HubWorkspaces(dict[str, HubWorkspace]):
    """Each is made when it is first used."""

    def __init__(self, clock: IReactorTime, announcer: Announcer, claims_in: ClaimsIn) -> None:
        self._clock = clock
        self._announcer = announcer
        self._claims_in = claims_in

    def __missing__(self, name: str) -> HubWorkspace:
        return self.setdefault(
            name, HubWorkspace(self._clock, self._announcer, self._claims_in, name)
        )


def _machine(daemon_id: str, label: str, status: str, since: int) -> Json:
    return {"daemon_id": daemon_id, "daemon_label": label, "status": status, "since": since}
