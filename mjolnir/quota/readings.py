"""One reading of each account's quota, whoever reported it."""

from collections.abc import Mapping, Sequence

from attrs import evolve
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IDelayedCall, IReactorTime

from mjolnir.concurrency import Signal, uninterrupted
from mjolnir.config import Profile
from mjolnir.model.offers import RemainingQuota
from mjolnir.model.quota import Quota
from mjolnir.quota import rules
from mjolnir.store.database import Database
from mjolnir.store.quota import load_readings, save_reading

# A statusline repeats itself several times a second.
_REPEAT_SECONDS = 60


class Readings:
    """`changed` wakes its waiters after news, and when a window resets or goes stale."""

    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database
        self._by_account: dict[str, Quota] = {}
        self._lock = DeferredLock()
        self._expiry: IDelayedCall | None = None
        self.changed = Signal()

    def start(self) -> None:
        self._by_account = self._database.read_at_startup(load_readings)
        self._announce()

    async def stop(self) -> None:
        async with self._lock:
            self._cancel_expiry()

    @property
    def by_account(self) -> Mapping[str, Quota]:
        return self._by_account

    def of(self, profile: Profile) -> Quota | None:
        return self._by_account.get(rules.account_of(profile))

    def for_ranking(self, profile: Profile) -> Sequence[RemainingQuota]:
        """A profile that would hold a new session's first prompt counts as spent."""
        reading, now = self.of(profile), self._clock.seconds()
        windows = rules.for_ranking(reading, now)
        if rules.quota_hold(profile, reading, now):
            return [evolve(each, remaining=0) for each in windows]
        return windows

    async def note(self, account: str, heard: Quota) -> None:
        """The same reading may be noted any number of times."""
        # A target's clock may run ahead, and its readings would then shut out all others.
        heard = evolve(heard, sampled_at=min(heard.sampled_at, int(self._clock.seconds())))
        async with self._lock:
            known = self._by_account.get(account)
            reading = rules.merged(known, heard)
            is_repeat = known == evolve(reading, sampled_at=known.sampled_at if known else 0)
            if known and is_repeat and reading.sampled_at < known.sampled_at + _REPEAT_SECONDS:
                return
            await uninterrupted(self._database.write(save_reading, account, reading))
            self._by_account[account] = reading
            self._announce()

    def _announce(self) -> None:
        self._cancel_expiry()
        now = self._clock.seconds()
        if (expiry := rules.next_expiry(self._by_account.values(), now)) is not None:
            self._expiry = self._clock.callLater(expiry - now, self._announce)
        self.changed.notify()

    def _cancel_expiry(self) -> None:
        if self._expiry is not None and self._expiry.active():
            self._expiry.cancel()
