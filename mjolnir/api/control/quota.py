"""GET /quota"""

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.config import Profile
from mjolnir.model.holds import Hold
from mjolnir.model.quota import Quota
from mjolnir.quota.enforcer import LimitEnforcer
from mjolnir.quota.readings import Readings
from mjolnir.quota.rules import account_of, current_windows, guards_quota, quota_hold
from mjolnir.sessions.configuration import Configuration
from mjolnir.web.handlers import typed


@frozen(kw_only=True)
class WindowView:
    """`window_minutes` is 0 if the provider did not say. A window that is stale holds nothing."""

    used_percent: float
    window_minutes: int
    resets_at_ms: int | None = None
    stale: bool


@frozen
class ReserveView:
    id: str
    reserve_percent: int | None = None
    fallback_profile: str | None = None
    hold: Hold | None = None


@frozen
class AccountView:
    """`account` is a kind of agent and its home, or a profile that has a key of its own."""

    account: str
    profiles: tuple[ReserveView, ...]
    windows: tuple[WindowView, ...]
    sampled_at_ms: int | None = None
    plan_type: str | None = None


@frozen
class QuotaReport:
    accounts: tuple[AccountView, ...]


@frozen
class QuotaResource:
    app = Klein()

    _clock: IReactorTime
    _configuration: Configuration
    _readings: Readings
    _enforcer: LimitEnforcer

    @app.route("/quota", methods=["GET"])
    @typed()
    async def quota(self) -> QuotaReport:
        """List the accounts that have a reading or a reserve. An edited reserve takes effect."""
        profiles = (await self._configuration.latest_usable()).profiles.values()
        await self._enforcer.review()
        readings, now = self._readings.by_account, self._clock.seconds()
        accounts = {*readings, *(account_of(each) for each in profiles if guards_quota(each))}
        return QuotaReport(
            tuple(
                _view(name, [p for p in profiles if account_of(p) == name], readings.get(name), now)
                for name in sorted(accounts)
            )
        )


def _view(account: str, profiles: list[Profile], reading: Quota | None, now: float) -> AccountView:
    reserves = tuple(
        ReserveView(p.id, p.reserve_percent, p.fallback_profile, quota_hold(p, reading, now))
        for p in profiles
    )
    if reading is None:
        return AccountView(account, reserves, ())
    windows = tuple(
        WindowView(
            used_percent=each.used_percent,
            window_minutes=each.window_minutes,
            resets_at_ms=each.resets_at and each.resets_at * 1000,
            stale=each not in current_windows(reading, now),
        )
        for each in reading.windows
    )
    return AccountView(account, reserves, windows, reading.sampled_at * 1000, reading.plan_type)
