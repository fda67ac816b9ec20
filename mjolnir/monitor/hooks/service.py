"""Taking in hooks' payloads, where the user has consented."""

from attrs import field, frozen
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import uninterrupted
from mjolnir.model.errors import Invalid, NotFound
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.hooks.payloads import RECEIVERS
from mjolnir.monitor.interfaces import Grants, HookListener, HookReport

# A hook after a tool carries the tool's whole output.
MAX_PAYLOAD_BYTES = 8 * 2**20

_log = Logger()


@frozen
class HookService:
    _clock: IReactorTime
    _grants: Grants
    _listener: HookListener
    _refused: set[str] = field(factory=set, init=False)

    async def receive(self, name: str, payload: bytes) -> None:
        """Only a malformed payload is refused: an agent shows any other error to its user."""
        receiver = RECEIVERS.get(name)
        if receiver is None:
            raise NotFound(f"there is no such hook; the known ones are {', '.join(RECEIVERS)}")
        report = receiver.report(_parse(payload), self._clock.seconds())
        if not self._grants.is_granted(receiver.adapter, receiver.permission):
            if name not in self._refused:
                self._refused.add(name)
                _log.info("Dropping what the hook {name} sends, for want of consent", name=name)
            return
        self._refused.discard(name)
        if report.events and (report.transcript_path or report.session_id):
            # The sender waits only briefly.
            await uninterrupted(self._deliver(report))

    async def _deliver(self, report: HookReport) -> None:
        with _log.failuresHandled("A hook of {adapter} was lost", adapter=report.adapter):
            await self._listener.hear(report)


def _parse(payload: bytes) -> Fields:
    body = parse_json(payload)
    if not isinstance(body.get(), dict):
        raise Invalid("the request body is not valid JSON, or is not an object")
    return body
