"""Looking at how one pull request stands."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from twisted.internet.interfaces import IReactorTime

from mjolnir.forges.decisions import Standing
from mjolnir.forges.forge import Forge, ForgeCheck, ForgePull
from mjolnir.model.errors import Refusal

# Access that is given or taken away counts within this time.
_ACCESS_SECONDS = 60


class StandingReader:
    def __init__(self, clock: IReactorTime, forge: Forge) -> None:
        self._clock = clock
        self._forge = forge
        self._head, self._head_since = "", 0.0
        self._checks: set[tuple[str, str]] = set()
        self._writers: dict[str, tuple[bool, float]] = {}

    async def read(
        self, pull: ForgePull, conflicts: Callable[[], Awaitable[bool]]
    ) -> Standing | None:
        """None until finished checks have stayed so for two looks, since one may start another."""
        now = self._clock.seconds()
        if pull.head != self._head:
            self._head, self._head_since, self._checks = pull.head, now, set()
        checks = tuple(await self._forge.checks(pull))
        before, self._checks = self._checks, {(each.name, each.outcome) for each in checks}
        if any(each.outcome == "running" for each in checks):
            return Standing(pull, checks, (), False, now - self._head_since)
        if before != self._checks:
            return None
        everyones = await self._forge.remarks(pull.number)
        remarks = tuple([each for each in everyones if await self._can_write(each.author)])
        has_conflicts = pull.may_conflict and await conflicts()
        return Standing(pull, checks, remarks, has_conflicts, now - self._head_since)

    async def logs(self, pull: ForgePull, failures: Iterable[ForgeCheck]) -> dict[str, str]:
        """By job. A log may have expired or be too long, and the failure is told all the same."""
        found = {}
        for job in filter(None, (each.job for each in failures)):
            with suppress(Refusal):
                found[job] = await self._forge.log(pull, job)
        return found

    async def _can_write(self, login: str) -> bool:
        can, until = self._writers.get(login, (False, -1))
        if until < self._clock.seconds():
            can = await self._forge.can_write(login)
            self._writers[login] = can, self._clock.seconds() + _ACCESS_SECONDS
        return can
