"""Holding a session whose login has expired, and continuing its turn once there is another."""

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal
from mjolnir.harnesses import HARNESSES
from mjolnir.model.holds import Hold
from mjolnir.protocol.state import QUOTA_RECOVERY
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.environments.login_renewal import digest_of
from mjolnir.sessions.environments.logins import Logins
from mjolnir.sessions.session import Session

_CONTINUE = (
    "[continuation] An expired login cut off your last turn, and there is a new one. "
    "Carry on with the last request. Do not redo the steps that are finished."
)


@frozen
class LoginRecoverer:
    _clock: IReactorTime
    _configuration: Configuration
    _logins: Logins
    _prompts: Prompts

    @property
    def changed(self) -> Signal:
        return self._logins.changed

    async def hold_queue(self, session: Session) -> Hold | None:
        """Each login is tried once by each worker, so a restart always earns another try."""
        conversation, record = session.snapshot.conversation, session.record
        # Such a turn leaves a limit. Without one, it has been dealt with.
        stopped = conversation.last_turn if conversation.state.open("limit") else None
        if not stopped or stopped.outcome.reason != "login_expired" or conversation.state.turn:
            return None
        found = await self._logins.deliver(session)
        expires_at = found and found.get("expires_at")
        attempt = f"{record.epoch}-{digest_of(found) if found else 'unknown'}"
        if stopped.command_id.endswith(attempt) or (
            expires_at and expires_at <= self._clock.seconds()
        ):
            self._logins.look_again(record.profile_id)
            return Hold("login", _advice(session))
        is_waiting = any(
            each.purpose == QUOTA_RECOVERY for each in conversation.state.commands.values()
        )
        continues = self._configuration.last_good.continuation.enabled and record.helper is None
        if continues and not is_waiting:
            command_id = f"login-recovery-{stopped.accepted_ordinal}-{attempt}"
            # That purpose puts it ahead of the prompts that were queued behind the turn.
            await self._prompts.remind(session, command_id, _CONTINUE, purpose=QUOTA_RECOVERY)
        return None


def _advice(session: Session) -> str:
    record = session.record
    harness = HARNESSES[record.harness_kind]
    sign_in = f"run `mj login --profile {record.profile_id}`" if harness.login else "sign in"
    restart = f"`mj restart -s {session.id}`"
    then = f"and {restart} if it stays held" if harness.renewal else f"then run {restart}"
    return f"the login of {record.profile_id} has expired or is missing; {sign_in}, {then}"
