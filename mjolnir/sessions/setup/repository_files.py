"""Reading what a repository asks to have run from its source, and never from a session's clone."""

from attrs import evolve, frozen

from mjolnir.concurrency import InThread
from mjolnir.config import ConfigError
from mjolnir.config.parsing import parse_toml
from mjolnir.config.projects import PROJECT_FILE, read_project_file
from mjolnir.model import devcontainer
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.project_commands import Commands, DevContainer, ImageBuild, RepositoryCommands
from mjolnir.model.session import Project
from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import MAX_PROJECT_FILE_BYTES
from mjolnir.relay.jobs import Sink
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.store.trust import trust_key
from mjolnir.system.small_files import content_of, text_of
from mjolnir.targets.site import TargetSite

NAMES = (PROJECT_FILE, *devcontainer.FILES)

_MAX_CONTEXT_BYTES = 256 * 2**20


@frozen
class RepositoryFiles:
    _configuration: Configuration
    _jobs: Jobs
    _in_thread: InThread
    _mirrors: str

    async def read(self, project: Project, inspected: Json | None = None) -> Project:
        """The project, with what its repository asks for now.

        `inspected` is what the `inspect` job, given `NAMES`, has just found there.
        """
        if inspected is None and project.in_place is not None:
            request = {"directory": project.in_place, "names": NAMES}
            inspected = await self._jobs.run(None, "inspect", request)
        if inspected is None:
            source, files = str(trust_key(project)[1]), await self._files(project, NAMES)
        else:
            source, files = inspected["repository"] or inspected["directory"], inspected["files"]
        found = RepositoryCommands(source)
        try:
            if PROJECT_FILE in files:
                found = evolve(found, commands=await self._in_thread(_commands, files))
        except (ConfigError, ValueError) as error:
            found = evolve(found, errors=tuple(str(error).splitlines()))
        try:
            container, ignored = await self._container(evolve(project, repository=found), files)
            found = evolve(found, container=container, ignored=ignored)
        except ValueError as error:
            found = evolve(found, errors=(*found.errors, str(error)))
        return evolve(project, repository=found)

    async def pack(self, project: Project, build: ImageBuild) -> bytes:
        """A tar of the Dockerfile as it was trusted, and of its context as it is now."""
        packed = bytearray()

        async def add(data: bytes) -> None:
            packed.extend(data)
            if len(packed) > _MAX_CONTEXT_BYTES:
                raise Invalid(f"the build context passes {_MAX_CONTEXT_BYTES >> 20} MiB")

        request = {"context": build.context, "dockerfile": build.text}
        await self._run(project, "pack_build", request, add)
        return bytes(packed)

    async def _container(self, project: Project, files: Json) -> tuple[DevContainer, str | None]:
        if (name := next((each for each in devcontainer.FILES if each in files), None)) is None:
            return DevContainer(), None
        text = _text(files, name)
        container, ignored = await self._in_thread(devcontainer.parse_devcontainer, text, name)
        if build := container.build:
            if not (found := await self._files(project, (build.dockerfile,))):
                raise ValueError(f"{name}: its Dockerfile, {build.dockerfile!r}, does not exist")
            container = evolve(container, build=evolve(build, text=_text(found, build.dockerfile)))
        return container, ignored

    async def _files(self, project: Project, names: tuple[str, ...]) -> Json:
        return dict((await self._run(project, "read_project", {"names": names}))["files"])

    async def _run(
        self, project: Project, job: str, request: Json, sink: Sink | None = None
    ) -> Json:
        request = {**request, "source": trust_key(project)[1], "mirrors": self._mirrors}
        if project.machine_id is None:
            return await self._jobs.run(None, job, request, sink=sink)
        machine = (await self._configuration.latest_usable()).machines.get(project.machine_id)
        if machine is None:
            raise Conflict(f"the configuration no longer has the machine {project.machine_id!r}")
        return await self._jobs.run_at(TargetSite.bare(machine), job, request, sink=sink)


def _commands(files: Json) -> Commands:
    text = _text(files, PROJECT_FILE)
    found = read_project_file(parse_toml(text, PROJECT_FILE), text)
    return Commands(found.setup, found.check, dict(found.run))


def _text(files: Json, name: str) -> str:
    if len(data := content_of(files[name])) > MAX_PROJECT_FILE_BYTES:
        raise ValueError(f"{name}: is longer than the limit of {MAX_PROJECT_FILE_BYTES} bytes")
    return text_of(data, name)
