"""Changing a session's settings, and stopping its background tasks."""

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Conflict, Failed, Invalid, Unavailable
from mjolnir.model.offers import not_offered, settings_of
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.session import Session

_ANSWER_SECONDS = 120


@frozen
class Controls:
    _clock: IReactorTime
    _configuration: Configuration
    _workers: Workers

    async def change_setting(self, session: Session, key: str, value: str) -> None:
        if not session.record.phase.is_live:
            raise Conflict(f"this session is {session.record.phase.description}")
        if key == "mode" and session.record.helper and session.record.helper.read_only:
            raise Conflict("this session is read-only, so its mode cannot be changed")
        settings = {
            each.key: each for each in settings_of(session.snapshot.conversation.state.options)
        }
        if key not in settings:
            known = ", ".join(settings) or "none"
            raise Invalid(f"this session's agent has no setting {key!r} (it has: {known})")
        choices = settings[key].choices
        profile = (await self._configuration.latest_usable()).profiles.get(
            session.record.profile_id
        )
        if key == "model" and profile is not None and profile.models:
            allowed = (*profile.models, settings[key].current)
            choices = tuple(each for each in choices if each.value in allowed)
        if problem := not_offered(key, value, choices):
            raise Invalid(problem)
        ending = await self._carry_out(
            session, command({"kind": "set_config", "key": key, "value": value})
        )
        if ending["outcome"] != "succeeded":
            raise Conflict(ending["message"])
        await session.clear_error()

    async def stop_task(self, session: Session, task_id: str) -> None:
        task = next((each for each in session.snapshot.tasks if each["id"] == task_id), None)
        if task is None:
            raise Conflict(f"the session has no running background task {task_id!r}")
        if not task["can_stop"]:
            raise Conflict(f"the agent cannot stop the background task {task_id!r}")
        ending = await self._carry_out(session, command({"kind": "stop_task", "task_id": task_id}))
        if ending["outcome"] != "succeeded":
            raise (Failed if ending["outcome"] == "failed" else Conflict)(ending["message"])

    async def _carry_out(self, session: Session, submitted: Json) -> Json:
        if not session.snapshot.is_attached:
            why = session.snapshot.relay_detail or "it is not attached"
            raise Unavailable(f"the session's worker cannot be reached: {why}")
        try:
            carrying_out = self._workers.carry_out(session, submitted)
            return await within(_ANSWER_SECONDS, self._clock, carrying_out)
        except TimeoutError:
            raise Unavailable(f"the agent did not answer within {_ANSWER_SECONDS} s") from None
