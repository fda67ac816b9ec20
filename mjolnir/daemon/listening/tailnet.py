"""Keeping the control API on the tailnet, for as long as Tailscale allows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, within
from mjolnir.daemon.listening.tailscale import Node, Tailscale
from mjolnir.model.errors import Refusal
from mjolnir.shapes.daemon import TailnetStatus
from mjolnir.web.tls import TlsIdentity

# Tailscale may be just behind us at boot. Later, a certificate authority counts failures.
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 15, 900
RECHECK_SECONDS = 3600

_log = Logger()


class TailnetListener(Protocol):
    @property
    def why_no_tailnet(self) -> str | None: ...

    async def join_tailnet(
        self, domain: str, hosts: Sequence[str], identity: TlsIdentity
    ) -> str: ...

    async def leave_tailnet(self) -> None: ...


class TailnetService:
    def __init__(
        self, clock: IReactorTime, tailscale: Tailscale, listeners: TailnetListener
    ) -> None:
        self._clock = clock
        self._tailscale = tailscale
        self._listeners = listeners
        self._tasks = Tasks()
        self._asked, self._checked = Signal(), Signal()
        self._held: dict[str, TlsIdentity] = {}
        self.status = TailnetStatus("checking")

    def start(self) -> None:
        if reason := self._listeners.why_no_tailnet:
            self.status = TailnetStatus("off", problem=reason)
        else:
            self._tasks.start_loop("Serving on the tailnet", self._clock, self._keep_checking)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def check(self) -> None:
        """Wait for the check that is under way, or else for a new one."""
        if self.status.state != "off":
            checked = self._checked.wait()
            self._asked.notify()
            await checked

    async def _keep_checking(self) -> None:
        retry = FIRST_RETRY_SECONDS
        while True:
            status = await self._check()
            if status != self.status:
                _log.info("Tailnet: {news}", news=status.problem or status.url)
            self.status = status
            if status.problem:
                pause, retry = retry, min(2 * retry, LONGEST_RETRY_SECONDS)
            else:
                pause, retry = RECHECK_SECONDS, FIRST_RETRY_SECONDS
            resting = within(pause, self._clock, self._until_asked(), counting_sleep=True)
            self._checked.notify()
            with suppress(TimeoutError):
                await resting

    async def _until_asked(self) -> None:
        await self._asked.wait()

    async def _check(self) -> TailnetStatus:
        try:
            node = await self._tailscale.node()
            identity, problem = await self._identity(node)
            url = await self._listeners.join_tailnet(node.domain, node.addresses, identity)
        except Refusal as refusal:
            await self._listeners.leave_tailnet()
            return TailnetStatus("unavailable", problem=str(refusal))
        return TailnetStatus("serving", url, problem)

    async def _identity(self, node: Node) -> tuple[TlsIdentity, str | None]:
        """The last one, with the reason, if there is no new one and it is still good."""
        try:
            self._held = {node.domain: await self._tailscale.identity(node.domain)}
        except Refusal as refusal:
            held = self._held.get(node.domain)
            if held is None or held.expires_at <= self._clock.seconds():
                raise
            return held, f"the certificate was not renewed: {refusal}"
        return self._held[node.domain], None
