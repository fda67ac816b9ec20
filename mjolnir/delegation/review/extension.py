"""The session extension that adds push review."""

from collections.abc import Sequence

from attrs import Factory, evolve, frozen

from mjolnir.config import Config, Profile
from mjolnir.delegation.choices import Choices
from mjolnir.delegation.review import prompts
from mjolnir.delegation.review.commits import Commits
from mjolnir.delegation.review.policy import REVIEWER, reviewers, why_off
from mjolnir.delegation.review.pre_push_hook import gate
from mjolnir.delegation.review.tools import ReviewTools
from mjolnir.model.errors import Invalid
from mjolnir.model.options import OptionsRequest, SessionOptions
from mjolnir.sessions.agent_tools import ToolServer
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.extensions import Admission, Extension, LaunchExtras, scripts_directory
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.reviews import gated_sessions, set_gated


@frozen
class PushReview(Extension):
    """A worker keeps the gate that it started with, so that is recorded, and the tools follow."""

    _database: Database
    _configuration: Configuration
    _choices: Choices
    _commits: Commits
    _tools: ReviewTools
    _gated: set[str] = Factory(set)

    def start(self) -> None:
        self._gated.update(self._database.read_at_startup(gated_sessions))

    async def stop(self) -> None:
        """It runs nothing of its own."""

    async def is_on(self, session: Session) -> bool:
        """Whether its pushes are gated, or will be when it next runs."""
        if session.record.phase.is_live:
            return session.id in self._gated
        return await self._is_wanted(session)

    async def admit(
        self,
        config: Config,
        profile: Profile,
        options: SessionOptions,
        asked: OptionsRequest,
        is_new: bool,
    ) -> Admission:
        if options.review is None or options.review.mode == "off":
            return Admission(options)
        reason = why_off(config, profile.kind, options)
        if not is_new:
            return Admission(options, (f"Pushes are not reviewed: {reason}.",) if reason else ())
        if reason:
            raise Invalid(f"`review.mode` cannot be push, since {reason}")
        for choice in reviewers(config, options):
            await self._choices.profile_for(config, REVIEWER, choice)
        return Admission(options)

    def tool_servers(self, session: Session) -> Sequence[ToolServer]:
        if _is_reviewer(session):
            return [self._tools.for_reviewer]
        return [self._tools.for_author] if session.id in self._gated else []

    async def launch_extras(self, session: Session) -> LaunchExtras:
        if parent_id := session.record.parent_id:
            instructions = prompts.FOR_REVIEWER if _is_reviewer(session) else None
            if parent_id not in self._gated:
                return LaunchExtras(instructions)
            return await self._gate(session, prompts.ADVICE_FOR_HELPER, instructions)
        is_wanted = await self._is_wanted(session)
        if is_wanted != (session.id in self._gated):
            await self._database.write(set_gated, session.id, is_wanted)
            self._gated.symmetric_difference_update([session.id])
        if not is_wanted:
            return LaunchExtras()
        return await self._gate(session, prompts.ADVICE, prompts.FOR_AUTHOR)

    async def _is_wanted(self, session: Session) -> bool:
        record, environment = session.record, session.snapshot.environment
        checkout = environment and environment.checkout
        if record.helper or (checkout and not checkout["repositories"]):
            return False
        config = await self._configuration.latest_usable()
        return why_off(config, record.harness_kind, record.options) is None

    async def _gate(self, session: Session, advice: str, instructions: str | None) -> LaunchExtras:
        directories = await self._commits.git_directories(session)
        extras = gate(scripts_directory(session), directories, advice)
        return evolve(extras, instructions=instructions)


def _is_reviewer(session: Session) -> bool:
    return session.record.helper is not None and session.record.helper.role == REVIEWER
