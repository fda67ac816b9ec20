"""Giving a container the image that a project's trusted `devcontainer.json` names or builds."""

from attrs import evolve, frozen

from mjolnir.model.project_commands import digest_of
from mjolnir.model.session import Project
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.setup.repository_files import RepositoryFiles
from mjolnir.targets.containers import ContainerDriver
from mjolnir.targets.driver import TargetDriver
from mjolnir.targets.site import TargetSite

_BUILT = "localhost/mjolnir-project-"


@frozen
class ProjectImages:
    _commands: ProjectCommands
    _files: RepositoryFiles

    async def place(self, project: Project, site: TargetSite) -> TargetSite:
        """The site, with the project's image in place of its target's."""
        if site.is_directory:
            return site
        container, target = (await self._commands.trusted(project)).container, site.target
        if container.build and site.has_engine:
            image = f"{_BUILT}{project.key[:12]}:{digest_of(container.build)[:12]}"
            target = evolve(target, image=image, pull_policy="never")
        elif container.image:
            target = evolve(target, image=container.image)
        return evolve(site, target=target, has_project_image=target is not site.target)

    async def build(self, session: Session, driver: TargetDriver) -> None:
        """Each time, since its context may have changed. The engine reuses the layers that can."""
        site, project = TargetSite.from_json(session.environment.site), session.record.project
        if not (site.has_project_image and isinstance(driver, ContainerDriver)):
            return
        if build := (await self._commands.trusted(project)).container.build:
            session.report(f"Building {build.dockerfile}")
            options = [f"--build-arg={name}={value}" for name, value in build.arguments.items()]
            options += [f"--target={build.stage}"] if build.stage else []
            await driver.build(await self._files.pack(project, build), options, session.report)
