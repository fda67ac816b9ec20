"""Adopting a conversation: finding it, checking that nothing runs it, and importing it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from attrs import evolve, frozen
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime

from mjolnir.adoption.candidates import AGENTS, Candidate, sources_of
from mjolnir.adoption.history import history_of
from mjolnir.concurrency import InThread, now_ms, uninterrupted
from mjolnir.config import Config, Profile
from mjolnir.config.profiles import usual_home
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.model.session import Project, StartingPoint, default_title
from mjolnir.model.turn_reports import native_key
from mjolnir.sessions.configuration import Configuration, enabled, variables
from mjolnir.sessions.starting.creator import NewSession, SessionCreator
from mjolnir.sessions.starting.imports import ImportedConversation, Imports
from mjolnir.sessions.starting.projects import ProjectChoice
from mjolnir.sessions.starting.repeated_requests import KeepAnswer
from mjolnir.shapes.creation import Adopted
from mjolnir.store.database import Database
from mjolnir.store.sessions import session_with_conversation

# These keep a folder for each directory, so that a copy elsewhere can have the same id.
_KEEP_THEIR_ID = ("claude", "gemini")
_SHORTEST_ID = 8


@frozen(kw_only=True)
class Wanted:
    kind: str
    # None for the latest.
    session: str | None
    profile_id: str | None = None
    workspace_id: str | None = None
    bundle_id: str | None = None
    title: str | None = None
    dirty: bool = False
    allow_in_place: bool = False


class Adoption:
    def __init__(
        self,
        clock: IReactorTime,
        in_thread: InThread,
        database: Database,
        configuration: Configuration,
        creator: SessionCreator,
        imports: Imports,
        environ: Mapping[str, str],
        data_dir: str,
        ancestor: int | None,
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._database = database
        self._configuration = configuration
        self._creator = creator
        self._imports = imports
        self._environ = environ
        self._checkouts = os.path.join(data_dir, "")
        self._ancestor = ancestor
        self._one_at_a_time = DeferredLock()

    async def adopt(self, wanted: Wanted, keep: KeepAnswer) -> Adopted:
        """It goes on if its caller leaves, so that a second request finds what the first made."""
        return await uninterrupted(self._one_at_a_time.run(self._adopt, wanted, keep))

    async def _adopt(self, wanted: Wanted, keep: KeepAnswer) -> Adopted:
        source = await self._find(await self._configuration.current(), wanted)
        native_id = await self._in_thread(lambda: source.native_id)
        ending = f"Imported from {HARNESSES[wanted.kind].title}, conversation {native_id}."
        history = await self._in_thread(history_of, source.events(), ending, now_ms(self._clock))
        if history.directory is None or history.first_prompt is None:
            raise Conflict(f"the conversation {native_id} has no prompt, or names no directory")
        draft = await self._creator.draft(
            NewSession(
                ProjectChoice(
                    wanted.bundle_id, history.directory, None, StartingPoint(), wanted.dirty
                ),
                wanted.workspace_id,
                source.profile.id,
                title=wanted.title or default_title(history.first_prompt.strip(), native_id),
            )
        )
        record = draft.record
        key = native_key(record, native_id)
        if owner := await self._database.read(session_with_conversation, key):
            raise Conflict(f"the conversation {native_id} already belongs to the session {owner}")
        if process := await self._in_thread(source.process, history.directory, self._ancestor):
            raise Conflict(
                f"{HARNESSES[wanted.kind].title} is still running there, as process "
                f"{process.pid}. Quit it first",
                "still_running",
            )
        if record.project.in_place and not wanted.allow_in_place:
            raise Conflict(
                f"{history.directory} is not in a Git repository, so its files cannot be copied. "
                "To go on in that directory itself, set `allow_omitted_non_git`"
            )
        past = await self._in_thread(
            _protected, ImportedConversation(native_id, history.parts), source, record.project
        )
        adopted = Adopted(
            record.id, native_id, record.profile_id, history.directory, record.title, draft.notice
        )
        await self._imports.make(draft, past, lambda db: keep(db, adopted))
        return adopted

    async def _find(self, config: Config, wanted: Wanted) -> Candidate:
        profiles = _profiles(config, wanted)
        try:
            return await self._search(config, profiles, wanted)
        except NotFound as missing:
            advice = await self._advice(config, profiles, wanted)
            raise NotFound(f"{missing} {advice}") from None

    async def _advice(self, config: Config, searched: list[Profile], wanted: Wanted) -> str:
        """Where the conversation was looked for, and where else it is or may be."""
        home = usual_home(wanted.kind, self._environ["HOME"], self._environ)
        homes = ", ".join(f"{each.id} ({each.home or 'the usual one'})" for each in searched)
        looked = f"in the home of the profile {homes}."
        others = [each for each in config.profiles.values() if each.kind == wanted.kind]
        for other in [*others, evolve(searched[0], id="", home=home)]:
            if other in searched:
                continue
            with suppress(NotFound, Invalid):
                await self._search(config, [other], wanted)
                if other.id:
                    state = "" if other.enabled else ", which is not enabled"
                    return f"{looked} It is in that of the profile {other.id}{state}"
                return (
                    f'{looked} It is in {home}, which no profile has: add one with home = "{home}"'
                )
        return f"{looked} A conversation in any other home needs a profile with that home"

    async def _search(self, config: Config, profiles: list[Profile], wanted: Wanted) -> Candidate:
        sources: list[Candidate] = []
        for profile in profiles:
            environ = {**self._environ, **variables(config, profile, None)}
            sources += await self._in_thread(list, sources_of(profile, environ))
        sources.sort(key=lambda each: each.transcript.modified, reverse=True)
        if wanted.session is None:
            return await self._in_thread(self._latest, sources, wanted.kind)
        return await self._in_thread(_named, sources, wanted.kind, wanted.session)

    def _latest(self, sources: Sequence[Candidate], kind: str) -> Candidate:
        for source in sources:
            directory = source.directory()
            if directory and not directory.startswith(self._checkouts) and source.has_prompt():
                return source
        raise NotFound(f"{HARNESSES[kind].title} has no conversation that was started by hand")


def _profiles(config: Config, wanted: Wanted) -> list[Profile]:
    if wanted.kind not in AGENTS:
        raise Invalid(f"only these can be imported: {', '.join(AGENTS)}")
    profiles = [each for each in config.profiles.values() if each.enabled]
    if wanted.profile_id is not None:
        profiles = [enabled("profile", wanted.profile_id, config.profiles)]
    if suitable := [each for each in profiles if each.kind == wanted.kind]:
        return suitable
    raise Invalid(f"importing needs a profile of the kind {wanted.kind}, whose home it reads")


def _named(sources: Sequence[Candidate], kind: str, name: str) -> Candidate:
    """By the agent's id or the monitor's, or by enough of either end of one."""
    found: dict[str, Candidate] = {}
    for source in sources:
        ids = native_id, _ = source.native_id, source.transcript.session_id
        if name in ids:
            return source
        is_part = any(each.startswith(name) or each.endswith(name) for each in ids)
        if is_part and len(name) >= _SHORTEST_ID:
            found.setdefault(native_id, source)
    if not found:
        raise NotFound(f"{HARNESSES[kind].title} has no conversation {name!r}")
    if len(found) > 1:
        raise Invalid(f"{name!r} is part of the ids of {len(found)} conversations")
    return found.popitem()[1]


def _protected(
    past: ImportedConversation, source: Candidate, project: Project
) -> ImportedConversation:
    """Keep the agent from writing to the source, unless it is to go on in the same directory."""
    if project.in_place:
        return past
    if source.profile.kind in _KEEP_THEIR_ID:
        return evolve(past, spared=os.path.realpath(source.transcript.path))
    return evolve(past, borrowed=True)
