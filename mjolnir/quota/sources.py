"""Collecting quota readings from the statusline, transcripts and managed sessions."""

from collections.abc import Callable

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Tasks
from mjolnir.config import Profile
from mjolnir.model import codec
from mjolnir.model.quota import Quota
from mjolnir.monitor.adapters import ADAPTER_NAMES
from mjolnir.monitor.events import QuotaRead
from mjolnir.monitor.interfaces import HookListener, HookReport
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState, storable
from mjolnir.quota.readings import Readings
from mjolnir.quota.rules import account_at, account_of
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry

_KINDS = {adapter: kind for kind, adapter in ADAPTER_NAMES.items()}


class QuotaSources:
    """A `HookListener`, which passes every report on."""

    def __init__(
        self,
        clock: IReactorTime,
        readings: Readings,
        configuration: Configuration,
        usual_home: Callable[[str], str | None],
        registry: Registry,
        feed: Feed,
        session_table: SessionTable,
        listener: HookListener,
    ) -> None:
        self._clock = clock
        self._readings = readings
        self._configuration = configuration
        self._usual_home = usual_home
        self._registry = registry
        self._feed = feed
        self._listener = listener
        self._tasks = Tasks()
        session_table.subscribe(self._shown)

    def start(self) -> None:
        self._tasks.start_loop("Reading managed sessions' quota", self._clock, self._follow)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def hear(self, report: HookReport) -> None:
        """A statusline counts even if its transcript may not be read."""
        for event in report.events:
            if isinstance(event, QuotaRead) and (
                account := self._account_holding(report.adapter, report.transcript_path)
            ):
                await self._readings.note(account, event.quota)
        await self._listener.hear(report)

    def account_of(self, session: SessionState) -> str | None:
        if not session.managed:
            return self._account_holding(session.adapter, session.transcript_path or None)
        managed = self._registry.loaded(session.session_id)
        profile = managed and self._profile(managed.record.profile_id)
        return account_of(profile) if profile else None

    def _account_holding(self, adapter: str, path: str | None) -> str | None:
        """Whose home the transcript is in."""
        kind = _KINDS.get(adapter, "")
        profiles = self._configuration.last_good.profiles.values()
        homes = [kind and self._usual_home(kind), *(p.home for p in profiles if p.kind == kind)]
        if path is not None:
            homes = [home for home in homes if home and path.startswith(f"{home}/")]
        return storable(account_at(kind, homes[0])) if homes and homes[0] else None

    def _profile(self, profile_id: str) -> Profile | None:
        return self._configuration.last_good.profiles.get(profile_id)

    def _shown(self, before: SessionState | None, after: SessionState | None) -> None:
        reading = after.metrics.get("rate_limit") if after else None
        if after is None or not reading or (before and before.metrics.get("rate_limit") == reading):
            return
        if (account := self.account_of(after)) and self._is_own(after):
            noting = self._readings.note(account, codec.from_json(reading, Quota))
            self._tasks.start("Storing a reading of quota", noting)

    def _is_own(self, session: SessionState) -> bool:
        """One that has moved to another profile may still show the transcript that it left."""
        managed = self._registry.loaded(session.session_id) if session.managed else None
        profile = managed and self._profile(managed.record.profile_id)
        return not profile or session.transcript_path.startswith(f"{profile.home}/")

    async def _follow(self) -> None:
        """Without a pause, since the next prompt may be about to leave the queue."""
        version, noted = 0, dict[str, Quota]()
        while True:
            if version == self._feed.version:
                await self._feed.changed.wait()
            changed, version = self._feed.sessions_changed_after(version), self._feed.version
            self._feed.prune(noted)
            for session in changed:
                session_id, reading = session.record.id, session.conversation.quota
                if reading is None or noted.get(session_id) is reading:
                    continue
                noted[session_id] = reading
                if profile := self._profile(session.record.profile_id):
                    noting = self._readings.note(account_of(profile), reading)
                    self._tasks.start("Storing a reading of quota", noting)
