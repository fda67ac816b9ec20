"""Changing what the terminal dashboards show."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Literal

from attrs import asdict, evolve, field, frozen
from klein import Klein
from twisted.web.server import Request

from mjolnir.api.control.session_guard import sender_of
from mjolnir.concurrency import Signal
from mjolnir.config import ConfigError
from mjolnir.config.editing import ConfigEdit
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.model.session import SessionRecord
from mjolnir.sessions.registry import Registry
from mjolnir.web.contract import Sends, keywords
from mjolnir.web.events import EventSink, EventStream, Frame
from mjolnir.web.handlers import typed

_MOST_EDITS = 100
# A dashboard that has stopped reading misses any before these.
_REMEMBERED_REQUESTS = 64
_FIELDS = {
    "pane_size": {"pane", "size"},
    "show_session": {"session_id", "placement"},
    "stage_settings": {"edits"},
}


@keywords(minItems=1, maxItems=_MOST_EDITS)
def _some_edits(body: object, attribute: object, edits: tuple[ConfigEdit, ...] | None) -> None:
    if edits is not None and not 1 <= len(edits) <= _MOST_EDITS:
        raise Invalid(f"`edits` must list 1 to {_MOST_EDITS} settings")


@frozen
class UiAction:
    """`pane_size` takes `pane` and `size`, `show_session` takes `session_id` and `placement`, and
    `stage_settings` takes `edits`.
    """

    kind: Literal["pane_size", "show_session", "stage_settings"]
    pane: Literal["sessions", "targets", "profiles"] | None = None
    size: Literal["minimized", "standard", "maximized"] | None = None
    session_id: str | None = None
    placement: Literal["main", "right", "below"] | None = None
    edits: tuple[ConfigEdit, ...] | None = field(default=None, validator=_some_edits)

    def __attrs_post_init__(self) -> None:
        given = {name for name, value in asdict(self, recurse=False).items() if value is not None}
        if missing := _FIELDS[self.kind] - given - {"placement"}:
            raise Invalid(f"the action {self.kind} needs `{min(missing)}`")
        if extra := given - _FIELDS[self.kind] - {"kind"}:
            raise Invalid(f"the action {self.kind} does not take `{min(extra)}`")


@frozen
class UiRequest:
    action: UiAction
    from_session_id: str | None = None


@frozen
class UiReceipt:
    id: int
    dashboards: int


@frozen
class UiNotice:
    """A request that has been checked. Its session ids are whole."""

    id: int
    action: UiAction
    from_session_id: str | None = None
    from_title: str | None = None


class UiRequestsResource:
    app = Klein()

    def __init__(
        self, registry: Registry, check_edits: Callable[[Sequence[ConfigEdit]], Awaitable[object]]
    ) -> None:
        self._registry = registry
        self._check_edits = check_edits
        self._recent: deque[UiNotice] = deque(maxlen=_REMEMBERED_REQUESTS)
        self._latest_id = 0
        self._dashboards = 0
        self._published = Signal()

    @app.route("/ui/requests", methods=["POST"])
    @typed()
    async def request(self, request: Request, body: UiRequest) -> UiReceipt:
        """Have every attached dashboard act as if its person had pressed the keys.

        Staged settings are only filled in: this never changes the configuration.
        """
        action = await self._checked(body.action)
        sender_id = sender_of(request, body.from_session_id)
        sender = None if sender_id is None else await self._known(sender_id)
        if not self._dashboards:
            raise Conflict("no dashboard is attached; `mj` at a terminal opens one")
        self._latest_id += 1
        receipt = UiReceipt(self._latest_id, self._dashboards)
        named = (sender.id, sender.title) if sender else ()
        self._recent.append(UiNotice(receipt.id, action, *named))
        self._published.notify()
        return receipt

    @app.route("/ui/requests", methods=["GET"])
    @typed()
    def attach(self) -> Annotated[EventStream, Sends(("request",), UiNotice)]:
        """Attach as a dashboard, and receive the requests that are made from now on."""
        return EventStream(self._follow)

    async def _follow(self, sink: EventSink) -> None:
        cursor = self._latest_id
        self._dashboards += 1
        try:
            while True:
                if cursor == self._latest_id:
                    await self._published.wait()
                frames = [Frame("request", each) for each in self._recent if each.id > cursor]
                cursor = self._latest_id
                await sink.send(frames)
        finally:
            self._dashboards -= 1

    async def _checked(self, action: UiAction) -> UiAction:
        if action.session_id is not None:
            session = await self._known(action.session_id)
            return evolve(action, session_id=session.id, placement=action.placement or "main")
        if action.edits is not None:
            try:
                await self._check_edits(action.edits)
            except ConfigError as error:
                raise Invalid(f"those settings cannot be used: {error}") from None
        return action

    async def _known(self, reference: str) -> SessionRecord:
        try:
            return (await self._registry.find(reference)).record
        except NotFound as error:
            raise Invalid(str(error)) from None
