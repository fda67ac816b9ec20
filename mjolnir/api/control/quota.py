"""The route that reports each account's quota."""

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.config import Profile
from mjolnir.model.quota import Quota
from mjolnir.quota.enforcer import LimitEnforcer
from mjolnir.quota.readings import Readings
from mjolnir.quota.rules import account_of, current_windows, guards_quota, quota_hold
from mjolnir.sessions.configuration import Configuration
from mjolnir.shapes.spending import AccountView, QuotaReport, ReserveView, WindowView
from mjolnir.web.handlers import typed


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
