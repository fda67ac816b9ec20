"""The session extension that gives an agent its sub-agents and oracle."""

from collections.abc import Sequence

from attrs import frozen

from mjolnir.config import Config, Profile
from mjolnir.delegation import prompts
from mjolnir.delegation.choices import Choices
from mjolnir.delegation.policy import ORACLE, SUBAGENT
from mjolnir.delegation.report_directories import ReportDirectories, report_directory, reports_root
from mjolnir.delegation.reports import Reports
from mjolnir.delegation.subagent_supervisor import role_of
from mjolnir.delegation.subagents import Subagents
from mjolnir.delegation.tools import SERVER, AgentTools
from mjolnir.model.options import OptionsRequest, SessionOptions
from mjolnir.sessions.agent_tools import ToolServer
from mjolnir.sessions.extensions import Admission, Extension, LaunchExtras
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session


@frozen
class Delegation(Extension):
    _registry: Registry
    _choices: Choices
    _subagents: Subagents
    _reports: Reports
    _report_directories: ReportDirectories
    _tools: AgentTools

    async def admit(
        self,
        config: Config,
        profile: Profile,
        options: SessionOptions,
        asked: OptionsRequest,
        is_new: bool,
    ) -> Admission:
        return await self._choices.admit(config, profile, options, asked, is_new)

    def tool_servers(self, session: Session) -> Sequence[ToolServer]:
        tools = self._tools.of(session)
        return [ToolServer(SERVER, tools)] if tools else []

    async def launch_extras(self, session: Session) -> LaunchExtras:
        record = session.record
        if record.helper is None:
            if record.checkpoint:
                await self._report_directories.restore(session)
            delegates = record.options.subagents.mode == "mjolnir"
            return LaunchExtras(prompts.FOR_PARENT if delegates else None)
        if record.helper.role != SUBAGENT:
            return LaunchExtras(prompts.FOR_ORACLE if record.helper.role == ORACLE else None)
        directory = report_directory(session)
        return LaunchExtras(
            prompts.for_subagent(record.title, directory),
            scratch=[reports_root(session), directory],
            roots=[directory] if record.helper.directory else [],
        )

    async def suspending(self, session: Session) -> None:
        if role_of(session):
            await self._stopping(session)
        elif await self._subagents.of(session):
            await self._report_directories.save(session)

    async def destroying(self, session: Session) -> None:
        if role_of(session):
            await self._stopping(session)

    async def _stopping(self, child: Session) -> None:
        """A parent that is itself going hears with its next prompt, and is not woken for it."""
        assert child.record.parent_id is not None
        is_live = (await self._registry.find(child.record.parent_id)).record.phase.is_live
        why = "It was stopped" if is_live else "It was stopped when you were suspended or moved"
        why += ", before it handed back. The checkout may hold some of its work."
        await self._reports.end(child, why, tell=child.snapshot.owes_report, wake=is_live)
