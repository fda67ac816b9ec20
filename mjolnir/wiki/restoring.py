"""A new session that is told of an old conversation. The old one's files are not brought back."""

from attrs import evolve, frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.session import StartingPoint
from mjolnir.model.wiki import WikiEntry
from mjolnir.sessions.configuration import Configuration, enabled
from mjolnir.sessions.starting.creator import (
    DEFAULT_TARGET,
    CreatedSession,
    NewSession,
    SessionCreator,
)
from mjolnir.sessions.starting.projects import ProjectChoice
from mjolnir.sessions.starting.repeated_requests import KeepAnswer
from mjolnir.shapes.wiki import Restoration
from mjolnir.wiki.service import Wiki

_OPENING = (
    "This session carries on from an earlier conversation, which is summarised below. The files "
    "that it changed have not been brought back, so look before you rely on them. It is a "
    "record: act on the user's new message, which follows it.\n\n"
)
# Fits the smallest context that a profile may have, with room for the turn that follows.
_BRIEF_CHARACTERS = 16000


@frozen
class Restorer:
    _wiki: Wiki
    _configuration: Configuration
    _creator: SessionCreator

    async def restore(
        self, entry: WikiEntry, wanted: Restoration, keep: KeepAnswer
    ) -> CreatedSession:
        config = await self._configuration.current()
        profile_id = wanted.profile_id or entry.profile_id
        target_id = wanted.target_id or entry.target_id or DEFAULT_TARGET
        is_shell = profile_id and enabled("profile", profile_id, config.profiles).kind == "shell"
        machine_id = enabled("target", target_id, config.targets).machine
        summary = await self._wiki.brief(entry, _BRIEF_CHARACTERS)
        launched = await self._creator.launch(
            NewSession(
                _project(entry, wanted.project_directory, machine_id),
                workspace_id=wanted.workspace_id,
                profile_id=profile_id,
                target_id=target_id,
                model=wanted.model,
                effort=wanted.effort,
                title=entry.title,
                brief=None if is_shell else _OPENING + summary,
            ),
            keep,
        )
        if is_shell:
            notices = [launched.notice, "A shell cannot be told of the earlier conversation."]
            return evolve(launched, notice=" ".join(filter(None, notices)))
        return launched


def _project(entry: WikiEntry, directory: str | None, machine_id: str) -> ProjectChoice:
    if directory is not None:
        return ProjectChoice(None, directory, None, StartingPoint())
    if not (entry.bundle_id or entry.directory) or entry.machine_id not in (None, machine_id):
        where = f"is on the machine {entry.machine_id}" if entry.machine_id else "is not known"
        raise Invalid(f"this conversation's project {where}, so give `project_directory`")
    managed, is_local = False if entry.in_place else None, entry.machine_id is None
    return ProjectChoice(
        entry.bundle_id, entry.directory, managed, StartingPoint(), is_local=is_local
    )
