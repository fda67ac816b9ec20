"""`session_command`, the one way in which a command is told which session to act on."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import click

from mjolnir.cli.app import SHORT_ID, App, current_app, is_id, pass_app, several
from mjolnir.cli.display.output import Failure, note, one_line
from mjolnir.cli.options.shared import Function, complete_session, session_option
from mjolnir.cli.sessions.naming import belonging_to, titled
from mjolnir.cli.time_limit import time_limit
from mjolnir.client.errors import Refused
from mjolnir.client.shapes import SessionView

# Given a word that stands alone, and the options: whether it is not the session's name.
IsArgument = Callable[[str, Mapping[str, Any]], bool]

# No word of a command line can hold a NUL.
_UNNAMED = "\0"
# Words in a refusal, and the command that does as they say.
_NEXT_STEPS = {
    "resume it": "resume",
    "restart it": "restart",
    "suspend it first": "suspend",
    "is still running": "wait",
    "the session is idle": "wait",
}


class Naming(NamedTuple):
    """How a command finds its session.

    `unnamed` says what happens when none is named:

    - `latest`: the session of this repository that was prompted last.
    - `only`: this repository's session, unless there is a choice.
    - `refuse`: for what destroys. A part of a title is not enough either.
    - `none`: the command is given None, as it is with the option that `unless` names.
    """

    unnamed: Literal["latest", "only", "refuse", "none"] = "latest"
    # If some of this repository's sessions pass this test, the others are not considered.
    prefer: Callable[[SessionView], object] = lambda session: True
    unless: str | None = None
    # For a command that has an argument of its own. By default a lone word is the session.
    is_argument: IsArgument = lambda word, options: False
    # A name that no session has is passed on, for a command that knows other ids too.
    keeps_unknown: bool = False


def session_command(**rules: Any) -> Callable[[Function], click.Command]:
    """Makes a command that is called with the `App` and with `session`, an id.

    The user names the session as the first argument or with `-s`, by the start of its id or by
    its title. `rules` are the fields of `Naming`.
    """

    def decorate(function: Function) -> click.Command:
        named = click.argument(
            "named", metavar="[SESSION]", required=False, shell_complete=complete_session
        )
        command = click.command(cls=SessionCommand, naming=Naming(**rules))
        return command(named(session_option("The same as SESSION.")(pass_app(function))))

    return decorate


def is_text(word: str, options: Mapping[str, Any]) -> bool:
    """For a command that needs TEXT. An id by itself is a slip, and is not sent as a prompt."""
    return not (isinstance(options.get("text_file"), str) or is_id(word))


def has_status(*words: str) -> Callable[[SessionView], bool]:
    return lambda session: session.status in words


class SessionCommand(click.Command):
    def __init__(self, *args: Any, naming: Naming, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._naming = naming

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [each for each in self.params if isinstance(each, click.Option)]
        parser = click.Command(None, params=list(options)).make_parser(ctx)
        given, words, _ = parser.parse_args(list(args))
        has_spare_word = len(words) >= len(self.params) - len(options)
        if "session" in given and has_spare_word:
            ctx.fail("Give SESSION or --session, not both. Text of several words needs quotes.")
        is_argument = words and not has_spare_word and self._naming.is_argument(words[0], given)
        if "session" in given or is_argument:
            args = [_UNNAMED, *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        app, named = current_app(), ctx.params.pop("named")
        name = ctx.params["session"] if named in (None, _UNNAMED) else named
        with time_limit(ctx.params.get("timeout")):
            session = self._choose(ctx, app) if name is None else find(app, name, self._naming)
        ctx.params["session"] = session
        with naming_next_step(app, session):
            return super().invoke(ctx)

    def _choose(self, ctx: click.Context, app: App) -> str | None:
        rules = self._naming
        if rules.unnamed == "none" or ctx.params.get(rules.unless or "") is not None:
            return None
        if rules.unnamed == "refuse":
            raise must_name(app)
        return choose(app, rules)


@contextmanager
def naming_next_step(app: App, session: str | None) -> Iterator[None]:
    """Adds to a refusal the command that it calls for."""
    try:
        yield
    except Refused as refusal:
        for words, command in _NEXT_STEPS.items():
            if session and words in str(refusal):
                advice = f"{refusal}\nNext: {app.command_line(command, session)}"
                raise Refused(refusal.status, advice, refusal.code) from None
        raise


def must_name(app: App) -> click.UsageError:
    listing = app.command_line("sessions")
    return click.UsageError(
        f"Name the session, since this cannot be undone. `{listing}` lists them."
    )


def find(app: App, name: str, rules: Naming) -> str:
    try:
        return app.session_id(name)
    except Refused as missing:
        found = titled(_top_level(app.sessions()), name) if missing.status == 404 else []
        if not found and rules.keeps_unknown:
            return name.strip()
        if not found:
            raise
    if rules.unnamed == "refuse":
        raise several(f"this needs an id or a whole title, and {name!r} is only part of", found)
    found = _here(app, found) or found
    if len(found) > 1:
        raise several(f"{len(found)} sessions have {name!r} in their titles", found)
    return _announce(found[0])


def choose(app: App, rules: Naming) -> str:
    """The session that is meant when none is named. Inside a session, it is that one."""
    if app.session_client and (own := os.environ.get("MJ_SESSION_ID")):
        return own
    if not (found := _here(app, _top_level(app.sessions()))):
        raise Failure(
            f'this repository has no session. `{app.command_line("run")} "TASK"` starts one, '
            f"and `{app.command_line('sessions')}` lists any others"
        )
    found = [each for each in found if rules.prefer(each)] or found
    if rules.unnamed == "only" and len(found) > 1:
        raise several("name the session, since it could be any of these", found)
    latest = max(reversed(found), key=lambda each: each.prompted_at_ms)
    return _announce(latest, f", the latest of {len(found)}" * (len(found) > 1))


def _here(app: App, sessions: list[SessionView]) -> list[SessionView]:
    """A remote daemon's directories are not this machine's."""
    return sessions if app.remote else belonging_to(sessions, os.getcwd())


def _top_level(sessions: Sequence[SessionView]) -> list[SessionView]:
    return [each for each in sessions if each.parent_session_id is None]


def _announce(session: SessionView, why: str = "") -> str:
    note(f"Session {session.id[:SHORT_ID]}{why}: {one_line(session.title)}")
    return session.id
