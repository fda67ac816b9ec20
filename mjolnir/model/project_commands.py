"""A project's commands and development container, and what a person trusts of them. Pure."""

import hashlib
from collections.abc import Container

import orjson
from attrs import Factory, asdict, evolve, frozen


@frozen
class Commands:
    """Shell commands. `setup` readies a new checkout, and `check` passes if the work is sound."""

    setup: str | None = None
    check: str | None = None
    run: dict[str, str] = Factory(dict)

    def over(self, others: "Commands") -> "Commands":
        """Each of these takes the place of the other of its name."""
        return Commands(
            self.setup or others.setup, self.check or others.check, others.run | self.run
        )

    def stopping_at_failure(self) -> "Commands":
        """`sh` would judge a command of several lines by its last line alone."""

        def strict(script: str) -> str:
            return f"set -e; {script}" if "\n" in script else script

        return Commands(
            self.setup and strict(self.setup),
            self.check and strict(self.check),
            {name: strict(script) for name, script in self.run.items()},
        )

    def from_the_top(self, subdirectory: str) -> "Commands":
        """A command is written for the repository's top, but starts in the agent's directory."""
        climb = f"cd {'../' * len(subdirectory.split('/'))} || exit; " if subdirectory else ""
        return Commands(
            self.setup and climb + self.setup,
            self.check and climb + self.check,
            {name: climb + script for name, script in self.run.items()},
        )


@frozen
class ImageBuild:
    """`dockerfile` and `context` are paths in the repository. `text` is the Dockerfile's."""

    dockerfile: str
    context: str
    arguments: dict[str, str] = Factory(dict)
    stage: str | None = None
    text: str = ""


@frozen
class DevContainer:
    """What is honoured of a `devcontainer.json`."""

    image: str | None = None
    build: ImageBuild | None = None
    post_create: str | None = None


@frozen
class RepositoryCommands:
    """What a repository asks to have run, as its source had it when it was read.

    Its two parts are trusted apart, so that a new Dockerfile stops no `setup` on a laptop.
    """

    source: str
    commands: Commands = Factory(Commands)
    container: DevContainer = Factory(DevContainer)
    # Why a file could not be read, and what is ignored in one that could.
    errors: tuple[str, ...] = ()
    ignored: str | None = None

    @property
    def digests(self) -> list[str]:
        """One for each part that asks for anything."""
        parts = (self.commands, self.container)
        return [digest_of(each) for each in parts if any(asdict(each).values())]

    @property
    def digest(self) -> str:
        return hashlib.sha256(" ".join([self.source, *self.digests]).encode()).hexdigest()

    def only(self, trusted: Container[str]) -> "RepositoryCommands":
        """Without any part whose digest is not among these."""
        return evolve(
            self,
            commands=self.commands if digest_of(self.commands) in trusted else Commands(),
            container=self.container if digest_of(self.container) in trusted else DevContainer(),
        )

    def for_target(self, is_container: bool) -> "RepositoryCommands":
        return self if is_container else evolve(self, container=DevContainer(), ignored=None)

    @property
    def combined(self) -> Commands:
        """The container's own command comes first, since `setup` may need what it installs."""
        commands = self.commands.stopping_at_failure()
        first, then = self.container.post_create, commands.setup
        setup = f"(\n{first}\n) || exit\n{then}" if first and then else first or then
        return evolve(commands, setup=setup)


def digest_of(part: Commands | DevContainer | ImageBuild) -> str:
    return hashlib.sha256(orjson.dumps(asdict(part), option=orjson.OPT_SORT_KEYS)).hexdigest()
