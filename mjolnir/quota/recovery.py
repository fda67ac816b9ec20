"""Continuing a turn that ran out of quota, after the reset or on another profile."""

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms
from mjolnir.model.errors import Refusal
from mjolnir.model.holds import Hold
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol.state import QUOTA_RECOVERY
from mjolnir.quota.readings import Readings
from mjolnir.quota.rules import account_of, low_windows
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.lifecycle.requests import Destination, LifecycleRequests
from mjolnir.sessions.session import Session

_CONTINUE = (
    "[continuation] A usage limit cut off your last turn, and there is quota again. "
    "Carry on with the work. Do not redo the steps that are finished."
)


class QuotaRecoverer:
    def __init__(
        self,
        clock: IReactorTime,
        configuration: Configuration,
        readings: Readings,
        prompts: Prompts,
        lifecycle_requests: LifecycleRequests,
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._readings = readings
        self._prompts = prompts
        self._lifecycle_requests = lifecycle_requests
        # A move that failed is not tried again for the same hold.
        self._moved_for: dict[str, Hold | None] = {}

    def forget(self, session_id: str) -> None:
        self._moved_for.pop(session_id, None)

    async def hold_queue(self, session: Session) -> Hold | None:
        """What was queued behind a quota stop waits for the reset, and then follows the work."""
        await self._continue(session, at_once=False)
        conversation = session.snapshot.conversation
        stopped, state = conversation.last_turn, conversation.state
        recovery = stopped.quota_recovery if stopped else None
        # A resume or a move drops the session's reading, which may be another account's.
        if stopped is None or recovery is None or conversation.quota is None:
            return None
        queued = (state.commands[each].ordinal for each in state.queue)
        is_behind = any(ordinal < stopped.completed_ordinal for ordinal in queued)
        if is_behind and now_ms(self._clock) < recovery.resume_at_ms:
            return Hold("quota", "the last turn ran out of quota", recovery.resume_at_ms)
        return None

    async def _continue(self, session: Session, at_once: bool) -> None:
        recovery, stopped = session.snapshot.quota_recovery, session.snapshot.conversation.last_turn
        if recovery and stopped and (at_once or now_ms(self._clock) >= recovery.resume_at_ms):
            command_id = f"quota-recovery-{stopped.accepted_ordinal}"
            await self._prompts.remind(session, command_id, _CONTINUE, purpose=QUOTA_RECOVERY)

    async def carry_on(self, session: Session, helpers_work: bool) -> None:
        """Do whatever is due. Asking again is harmless."""
        now = session.snapshot
        fallback = None if helpers_work else self._fallback(now)
        await self._continue(session, at_once=fallback is not None)
        if fallback and session.snapshot.conversation.state.queue:
            self._moved_for[session.id] = now.hold
            try:
                await self._lifecycle_requests.move(
                    session, Destination(fallback, queue="start"), False
                )
            except Refusal as refusal:
                await session.commit(error=f"it could not fall back to {fallback!r}: {refusal}")

    def _fallback(self, session: Snapshot) -> str | None:
        """The profile to move to. A move stops the agent, so it waits for all that is running."""
        hold, profiles = session.hold, self._configuration.last_good.profiles
        if hold is None or hold.reason != "quota" or self._moved_for.get(session.record.id) == hold:
            return None
        own = profiles.get(session.record.profile_id)
        other = profiles.get(own.fallback_profile or "") if own else None
        if own is None or other is None or session.record.helper or session.busy_with:
            return None
        is_low = low_windows(other, self._readings.of(other), self._clock.seconds())
        is_no_better = is_low or not other.enabled or account_of(other) == account_of(own)
        return None if is_no_better else other.id
