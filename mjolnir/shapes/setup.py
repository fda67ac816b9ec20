"""A project's commands, and the trust in them."""

from attrs import frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.project_commands import Commands, DevContainer


@frozen(kw_only=True)
class ProjectQuery:
    """Name a session, or else a project as for a new session."""

    session_id: str | None = None
    project_directory: str | None = None
    bundle_id: str | None = None
    # For a directory on an SSH host.
    target_id: str | None = None

    def __attrs_post_init__(self) -> None:
        is_named = self.project_directory is not None or self.bundle_id is not None
        if is_named == (self.session_id is not None):
            raise Invalid("give `session_id`, or else `project_directory`, `bundle_id` or both")


@frozen(kw_only=True)
class TrustRequest(ProjectQuery):
    """`digest` is that of the commands that the person was shown."""

    digest: str


@frozen
class TrustView:
    """What a repository asks to have run, as its source has it now.

    `in_force` is what a new session would get: what is trusted, under the person's own settings.
    """

    source: str
    digest: str
    trusted: bool
    commands: Commands
    container: DevContainer
    errors: tuple[str, ...]
    in_force: Commands
    ignored: str | None = None


@frozen
class SessionCommands:
    """`errors` says why a file of the project could not be read."""

    commands: Commands
    awaits_trust: bool
    errors: tuple[str, ...]


@frozen
class RunChoice:
    name: str


@frozen
class RunOutput:
    """The last 65,536 characters."""

    output: str
