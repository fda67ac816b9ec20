"""Working out what a new session checks out, from a bundle, a directory or both."""

import os
import posixpath
import re
from pathlib import Path

from attrs import evolve, frozen

from mjolnir.concurrency import InThread
from mjolnir.config import Bundle, Config
from mjolnir.model.errors import Invalid
from mjolnir.model.session import Project, Source, StartingPoint
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.setup.commands import ProjectCommands, with_settings
from mjolnir.sessions.setup.repository_files import NAMES, RepositoryFiles
from mjolnir.store.database import Database
from mjolnir.store.workspaces import bundle_directory, directory_bundles
from mjolnir.targets.site import TargetSite


@frozen
class ProjectChoice:
    bundle_id: str | None
    directory: str | None
    # None: clone a Git repository, and use any other directory as it is.
    managed: bool | None
    start: StartingPoint
    dirty: bool = False
    # Even for an SSH host, where it would otherwise be a path on that host.
    is_local: bool = False

    def __attrs_post_init__(self) -> None:
        if self.bundle_id is None and self.directory is None:
            raise Invalid("a session needs `bundle_id`, `project_directory` or both")
        if self.start.at is not None and self.managed is False:
            raise Invalid("`at` cannot be combined with `create_managed_worktree: false`")
        if (self.start.start_from or self.start.new_branch) and self.managed is False:
            raise Invalid("`start_from` and `new_branch` need a clone of the session's own")
        starts_elsewhere = evolve(self.start, new_branch=None) != StartingPoint()
        if self.dirty and (self.managed is False or starts_elsewhere):
            raise Invalid("`include_uncommitted` starts a clone from the directory as it stands")
        if self.start.at is not None and self.bundle_id is None:
            raise Invalid("`at` requires `bundle_id`")


@frozen
class ChosenProject:
    bundle_id: str
    project: Project
    notices: tuple[str, ...]


@frozen
class Projects:
    _database: Database
    _jobs: Jobs
    _in_thread: InThread
    _files: RepositoryFiles
    _commands: ProjectCommands

    async def usable_directory_bundles(self) -> dict[str, bool]:
        """Each one's id, and whether it would be used in place."""
        bundles = await self._database.read(directory_bundles)
        return await self._in_thread(
            lambda: {id: _lacks_git(path) for id, path in bundles.items() if os.path.isdir(path)}
        )

    async def look_at(self, directory: str, site: TargetSite) -> Json:
        """What a session on this target would find in a project directory."""
        if site.is_bare and not site.is_here:
            return await self._jobs.run_at(site, "inspect", _inspection(directory))
        return await self._inspect(directory)

    async def choose(
        self, config: Config, choice: ProjectChoice, site: TargetSite
    ) -> ChosenProject:
        chosen = await self._locate(config, choice, site)
        project, bundle_id = chosen.project, chosen.bundle_id
        if project.in_place is not None and not site.is_here:
            raise Invalid(f"the target {site.target.id} needs a Git repository to clone")
        if not bundle_id:
            directory = project.in_place or posixpath.join(
                str(project.origin), project.subdirectory
            )
            bundle_id = await self._bundled(config, posixpath.normpath(directory), project)
        project = await self._in_thread(with_settings, project, config, bundle_id)
        notices = await self._commands.notices(project, bundle_id, site)
        return ChosenProject(bundle_id, project, (*chosen.notices, *notices))

    async def find(self, config: Config, choice: ProjectChoice, site: TargetSite) -> Project:
        """The project that a session would get, with its commands. Nothing is remembered."""
        project = (await self._locate(config, choice, site)).project
        if project.repository is None:
            project = await self._files.read(project)
        return await self._in_thread(with_settings, project, config, choice.bundle_id)

    async def _locate(
        self, config: Config, choice: ProjectChoice, site: TargetSite
    ) -> ChosenProject:
        """A directory of this machine that was given by itself has no bundle yet."""
        if site.is_bare and not site.is_here and choice.directory and not choice.is_local:
            return await self._on_host(choice, site)
        return await self._on_this_machine(config, choice, not site.is_here)

    async def _on_host(self, choice: ProjectChoice, site: TargetSite) -> ChosenProject:
        found = await self.look_at(str(choice.directory), site)
        if found["repository"] is None:
            raise Invalid(f"{choice.directory} is not in a Git repository on that host")
        project = _from_directory(found, choice)
        project = evolve(project, dirty=choice.dirty, machine_id=site.machine.id)
        project = await self._files.read(project, found)
        bundle_id = choice.bundle_id or identifier_for(found["repository"])
        return ChosenProject(bundle_id, project, tuple(_notices(found, choice)))

    async def _on_this_machine(
        self, config: Config, choice: ProjectChoice, leaving: bool
    ) -> ChosenProject:
        bundle = config.bundles.get(choice.bundle_id or "")
        directory = choice.directory
        if bundle is None and choice.bundle_id is not None:
            remembered = await self._database.read(directory_bundles)
            if choice.bundle_id not in remembered:
                raise Invalid(f"there is no bundle {choice.bundle_id!r}")
            directory = directory or remembered[choice.bundle_id]
        project, notices, found = Project(), [], None
        if directory is not None:
            found = await self._inspect(directory)
            project, notices = _from_directory(found, choice), _notices(found, choice, leaving)
            directory = found["directory"]
        if bundle is not None:
            project = _with_bundle(project, bundle, choice)
            sources = [
                each.local
                for each in bundle.repositories
                if each.local and not (directory and each.id == bundle.primary_repo)
            ]
            inspected = {str(source): await self._inspect(source) for source in sources}
            notices += [n for each in inspected.values() for n in _notices(each, choice, leaving)]
            if (primary := inspected.get(str(project.origin))) and primary["repository"]:
                found = found or primary
        if choice.start.no_later_history and len(project.repositories) > 1:
            raise Invalid("`no_later_history` needs a bundle with one repository")
        if found is not None:
            project = await self._files.read(project, found)
        if project.in_place is None:
            project = evolve(project, dirty=choice.dirty)
        return ChosenProject(choice.bundle_id or "", project, tuple(notices))

    async def _inspect(self, directory: str) -> Json:
        return await self._jobs.run(None, "inspect", _inspection(directory))

    async def _bundled(self, config: Config, directory: str, project: Project) -> str:
        name = identifier_for(directory)
        if project.subdirectory:
            name = identifier_for(f"{project.repositories[0].id}-{name}")
        return await self._database.write(bundle_directory, directory, name, config.bundles)


def _inspection(directory: str) -> Json:
    return {"directory": directory, "names": NAMES}


def _lacks_git(directory: str) -> bool:
    if all(os.path.exists(Path(directory, each)) for each in ("HEAD", "objects")):
        return False
    return not any(os.path.exists(each / ".git") for each in Path(directory, "file").parents)


def identifier_for(directory: str) -> str:
    return (
        re.sub(r"[^A-Za-z0-9._-]+", "-", posixpath.basename(directory))[:56].strip(".-") or "work"
    )


def _from_directory(found: Json, choice: ProjectChoice) -> Project:
    directory, repository, start = found["directory"], found["repository"], choice.start
    if repository is None and (choice.managed or start != StartingPoint()):
        raise Invalid(f"{directory} is not in a Git repository, so it can only be used in place")
    if repository is None or choice.managed is False:
        if start.branch is not None:
            raise Invalid("`branch` cannot be combined with `create_managed_worktree: false`")
        return Project(in_place=directory)
    name = identifier_for(repository)
    below = "" if directory == repository else posixpath.relpath(directory, repository)
    source = Source(name, repository, name, primary=True)
    return Project((source,), subdirectory=below, start_at_base=choice.bundle_id is None)


def _with_bundle(project: Project, bundle: Bundle, choice: ProjectChoice) -> Project:
    """A directory that is given with a bundle stands in for its primary repository."""
    if project.in_place is not None and len(bundle.repositories) == 1:
        return project
    if project.in_place is not None or choice.managed is False:
        raise Invalid("only a single `project_directory` can be used in place")
    stand_in = project.repositories[0].source if project.repositories else None
    sources = (
        Source(
            each.id,
            stand_in if stand_in and each.id == bundle.primary_repo else each.source,
            each.destination,
            primary=each.id == bundle.primary_repo,
        )
        for each in bundle.repositories
    )
    return evolve(project, repositories=tuple(sources))


def _notices(found: Json, choice: ProjectChoice, leaving: bool = False) -> list[str]:
    if found["repository"] is None:
        return [f"{found['directory']} is not a Git repository, so the agent works in it directly."]
    notices = [
        f"The key of the Git filter {name} stays on this machine, so its files arrive encrypted."
        for name in (found["secret_filters"] if leaving else [])
    ]
    if found["dirty"] and choice.managed is not False and not choice.dirty:
        notices += [
            f"Uncommitted changes in {found['repository']} are not copied into the session."
        ]
    return notices
