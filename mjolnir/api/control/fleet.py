"""Routes that list every live session, whoever started it."""

from typing import Annotated

from attrs import frozen
from klein import Klein

from mjolnir.fleet import service
from mjolnir.shapes.annotations import Sends
from mjolnir.shapes.fleet import Fleet, FleetChange, FleetMember
from mjolnir.web.events import EventSink, EventStream, Frame
from mjolnir.web.handlers import typed


@frozen
class FleetResource:
    app = Klein()

    _fleet: service.FleetService

    @app.route("/fleet", methods=["GET"])
    @typed()
    async def fleet(self) -> Fleet:
        """List the live sessions, managed and watched, with those that need a person first."""
        return Fleet(tuple(await self._fleet.current()))

    @app.route("/fleet/stream", methods=["GET"])
    @typed()
    def stream(self) -> Annotated[EventStream, Sends(("fleet",), FleetChange)]:
        """Follow that list. The first frame holds all of it."""
        return EventStream(self._follow)

    async def _follow(self, sink: EventSink) -> None:
        shown: dict[str, FleetMember] | None = None
        versions = None
        async for rows in self._fleet.changes():
            changed = tuple(row for row in rows if not shown or shown.get(row.id) is not row)
            has_news = shown is None or changed or len(shown) != len(rows)
            shown = {row.id: row for row in rows}
            latest = self._fleet.quota_version, self._fleet.consent_version
            if has_news or versions != latest:
                versions = latest
                await sink.send([Frame("fleet", FleetChange(changed, tuple(shown), *latest))])
