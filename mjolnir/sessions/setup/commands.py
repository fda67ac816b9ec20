"""Which of a project's commands are in force: the person's own, and those that they trust."""

import os
import shlex

from attrs import evolve, frozen

from mjolnir.concurrency import InThread
from mjolnir.config import Config
from mjolnir.config.projects import PROJECT_FILE
from mjolnir.model.errors import Conflict
from mjolnir.model.project_commands import Commands, RepositoryCommands
from mjolnir.model.session import Project
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.trust import add_trust, drop_trust, trust_key, trusted_digests
from mjolnir.targets.site import TargetSite

_UNTRUSTED = (
    "The project's own commands have not been trusted as they now are, so the session starts "
    "without them. `mj trust{}` shows them."
)


@frozen
class ProjectCommands:
    """A session keeps what its source asked for as it began, until the person trusts other."""

    _database: Database
    _configuration: Configuration
    _registry: Registry
    _in_thread: InThread

    async def of(self, session: Session) -> Commands:
        """As the person trusted them, whatever the agent has done to the files in its checkout.

        Each is ready to run in the agent's directory.
        """
        project = session.record.project
        holder = session.snapshot.environment or session.record.checkpoint
        below = holder.checkout["subdirectory"] if holder and holder.checkout else None
        return await self.in_force(project, _is_in_container(session), below)

    async def check_of(self, session: Session, given: str | None) -> str:
        """What a `--check` runs."""
        if check := given or (await self.of(session)).check:
            return check
        if await self.awaits_trust(session):
            raise Conflict(f"name a check, since {untrusted(session)}")
        raise Conflict("name a check, since the project has none. `mj init` proposes one")

    async def require_no_lost_check(self, project: Project) -> None:
        """For work that may go unchecked, but only if the project asks for no check."""
        asked = project.repository
        if asked is None or (await self.in_force(project, False)).check:
            return
        if asked.commands.check:
            raise Conflict("name a check, since the project's is not trusted. `mj trust` shows it")
        if errors := [each for each in asked.errors if PROJECT_FILE in each]:
            raise Conflict(f"name a check, since the project's cannot be read: {errors[0]}")

    async def in_force(
        self, project: Project, is_container: bool, subdirectory: str | None = None
    ) -> Commands:
        theirs = (await self.trusted(project)).for_target(is_container).combined
        return project.own_commands.over(theirs.from_the_top(subdirectory or project.subdirectory))

    async def trusted(self, project: Project) -> RepositoryCommands:
        asked = project.repository or RepositoryCommands("")
        if not asked.digests:
            return asked
        return asked.only(await self._database.read(trusted_digests, project))

    async def awaits_trust(self, session: Session) -> bool:
        return await self._awaits_trust(session.record.project, _is_in_container(session))

    async def notices(self, project: Project, bundle_id: str, site: TargetSite) -> list[str]:
        """What a new session goes without."""
        if project.repository is None:
            return []
        asked = project.repository.for_target(not site.is_directory)
        notices = [f"{error}. The session starts without that file." for error in asked.errors]
        if await self._awaits_trust(project, not site.is_directory):
            which = "" if os.path.isabs(asked.source) else f" --bundle {bundle_id}"
            if project.machine_id is not None:
                which = f" --target {site.target.id} {shlex.quote(asked.source)}"
            notices.append(_UNTRUSTED.format(which))
        if asked.container.build and not site.has_engine:
            notices.append("A cluster builds no Dockerfile, so the pod has the target's image.")
        return [*notices, *filter(None, [asked.ignored])]

    async def trust(self, project: Project, digest: str) -> None:
        """`digest` is of what the person was shown. The project's sessions take the commands."""
        asked = project.repository
        if asked is None or asked.digest != digest:
            raise Conflict("the project's commands have changed since they were shown; look again")
        await self._database.write(add_trust, project)
        for each in await self._registry.snapshots():
            theirs = each.record.project
            is_stale = trust_key(theirs) == trust_key(project) and theirs.repository != asked
            if is_stale and not each.damage:
                session = self._registry.load(each)
                await session.commit(project=evolve(session.record.project, repository=asked))

    async def revoke(self, project: Project) -> None:
        await self._database.write(drop_trust, project)

    async def refresh(self, session: Session) -> None:
        """Take the person's configuration as it is now."""
        record, config = session.record, await self._configuration.current()
        now = await self._in_thread(with_settings, record.project, config, record.bundle_id)
        project = evolve(session.record.project, setup=now.setup, check=now.check, run=now.run)
        await session.commit(project=project)

    async def _awaits_trust(self, project: Project, is_container: bool) -> bool:
        asked, trusted = project.repository, await self.trusted(project)
        return asked is not None and (
            asked.for_target(is_container) != trusted.for_target(is_container)
        )


def untrusted(session: Session) -> str:
    return f"the project's commands are not trusted; `mj trust -s {session.id[:8]}` shows them"


def with_settings(project: Project, config: Config, bundle_id: str | None) -> Project:
    """With what the person's own configuration says of it, which needs no trust. It blocks."""
    if project.machine_id is not None:
        return project
    top = os.path.realpath(str(trust_key(project)[1]))
    for settings in config.projects.values():
        directory = settings.directory and os.path.realpath(settings.directory)
        if (bundle_id and settings.bundle == bundle_id) or directory == top:
            below = os.path.relpath(project.in_place, top) if project.in_place else "."
            own = Commands(settings.setup, settings.check, dict(settings.run)).stopping_at_failure()
            own = own.from_the_top(project.subdirectory if below == "." else below)
            copy = () if project.in_place else settings.copy
            return evolve(project, setup=own.setup, check=own.check, run=own.run, copy=copy)
    return evolve(project, setup=None, check=None, run={})


def _is_in_container(session: Session) -> bool:
    environment = session.snapshot.environment
    return environment is not None and not TargetSite.from_json(environment.site).is_directory
