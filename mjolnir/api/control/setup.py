"""Routes that show and trust a project's commands, and run them in a session."""

from attrs import frozen
from klein import Klein

from mjolnir.config.targets import LOCAL
from mjolnir.model.session import Project, StartingPoint
from mjolnir.sessions.configuration import Configuration, enabled
from mjolnir.sessions.lifecycle.requests import LifecycleRequests
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.setup.repository_files import RepositoryFiles
from mjolnir.sessions.setup.run_commands import RunCommands
from mjolnir.sessions.starting.projects import ProjectChoice, Projects
from mjolnir.shapes.setup import (
    ProjectQuery,
    RunChoice,
    RunOutput,
    SessionCommands,
    TrustRequest,
    TrustView,
)
from mjolnir.targets.site import TargetSite
from mjolnir.web.handlers import typed


@frozen
class TrustResource:
    app = Klein()

    _configuration: Configuration
    _registry: Registry
    _projects: Projects
    _files: RepositoryFiles
    _commands: ProjectCommands

    @app.route("/trust", methods=["GET"])
    @typed()
    async def show(self, query: ProjectQuery) -> TrustView:
        """Show the commands of a project's `.mjolnir.toml` and `devcontainer.json`."""
        project = await self._find(query)
        asked = project.repository
        assert asked is not None
        return TrustView(
            asked.source,
            asked.digest,
            asked == await self._commands.trusted(project),
            asked.commands,
            asked.container,
            asked.errors,
            await self._commands.in_force(project, is_container=False),
            asked.ignored,
        )

    @app.route("/trust", methods=["POST"])
    @typed(status=204)
    async def trust(self, body: TrustRequest) -> None:
        """Allow them to run, in the project's present sessions too. 409 if they have changed."""
        await self._commands.trust(await self._find(body), body.digest)

    @app.route("/trust/revoke", methods=["POST"])
    @typed(status=204)
    async def revoke(self, body: ProjectQuery) -> None:
        """Take back the trust in every version of them. What is running goes on."""
        await self._commands.revoke(await self._find(body))

    async def _find(self, query: ProjectQuery) -> Project:
        if query.session_id is not None:
            session = await self._registry.find(query.session_id)
            return await self._files.read(session.record.project)
        config = await self._configuration.current()
        site = TargetSite.bare(config.machines[LOCAL])
        if query.target_id is not None:
            site = TargetSite.of(config, enabled("target", query.target_id, config.targets))
        choice = ProjectChoice(query.bundle_id, query.project_directory, None, StartingPoint())
        return await self._projects.find(config, choice, site)


@frozen
class CommandsResource:
    app = Klein()

    _registry: Registry
    _commands: ProjectCommands
    _run_commands: RunCommands
    _lifecycle_requests: LifecycleRequests

    @app.route("/sessions/<session_id>/project-commands", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> SessionCommands:
        """Get the project's `setup`, `check` and `run` commands that are in force here."""
        session = await self._registry.find(session_id)
        asked = session.record.project.repository
        return SessionCommands(
            await self._commands.of(session),
            await self._commands.awaits_trust(session),
            asked.errors if asked else (),
        )

    @app.route("/sessions/<session_id>/setup", methods=["POST"])
    @typed(status=202)
    async def set_up(self, session_id: str) -> None:
        """Run the setup command again, and then send a first prompt that its failure kept back.

        A wait answers when it ends.
        """
        await self._lifecycle_requests.set_up(await self._registry.find(session_id))

    @app.route("/sessions/<session_id>/run", methods=["POST"])
    @typed(status=204)
    async def start(self, session_id: str, body: RunChoice) -> None:
        """Start a `run` command beside the agent, unless it is running."""
        await self._run_commands.start(await self._registry.find(session_id), body.name)

    @app.route("/sessions/<session_id>/run/stop", methods=["POST"])
    @typed(status=204)
    async def stop(self, session_id: str, body: RunChoice) -> None:
        """End a `run` command, and all that it started."""
        await self._run_commands.stop(await self._registry.find(session_id), body.name)

    @app.route("/sessions/<session_id>/run/output", methods=["GET"])
    @typed()
    async def output(self, session_id: str, query: RunChoice) -> RunOutput:
        """Get the end of what a `run` command printed when it last ran."""
        session = await self._registry.find(session_id)
        return RunOutput(await self._run_commands.output(session, query.name))
