"""Options and arguments that several commands share."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, one_line
from mjolnir.client.api import Client
from mjolnir.client.errors import ClientError
from mjolnir.client.shapes import Options, SessionList

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

# Above anything that the daemon takes. It stops an endless pipe.
MAX_INPUT_CHARACTERS = 16 * 2**20
_COMPLETION_SECONDS = 2


def completer(list_ids: Callable[[Client], dict[str, str]]) -> Callable[..., list[Any]]:
    """Completes ids, each with a few words. It never starts the daemon and never fails."""

    def complete(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        try:
            found = list_ids(App(ctx).passive_client)
        except (ClientError, OSError, click.UsageError):
            return []
        matches = (each for each in found if each.startswith(typed))
        return [CompletionItem(each, help=one_line(found[each])) for each in matches]

    return complete


@completer
def complete_session(client: Client) -> dict[str, str]:
    listed = client.get("/sessions", SessionList, _COMPLETION_SECONDS)
    return {each.id: each.title for each in listed.sessions}


@completer
def complete_profile(client: Client) -> dict[str, str]:
    offer = client.get("/options", Options, _COMPLETION_SECONDS)
    return {each.id: each.harness for each in offer.profiles}


@completer
def complete_target(client: Client) -> dict[str, str]:
    offer = client.get("/options", Options, _COMPLETION_SECONDS)
    return {each.id: each.kind for each in offer.targets}


yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the response as JSON.")
command_id_option = click.option(
    "--command-id", metavar="ID", help="Repeating a command with the same id does it only once."
)
queue_option = click.option(
    "--queue", type=click.Choice(["start", "discard"]), help="What becomes of queued prompts."
)


def session_option(text: str) -> Decorator:
    return click.option(
        "-s", "--session", metavar="SESSION", shell_complete=complete_session, help=text
    )


def stacked(*decorators: Decorator) -> Decorator:
    """Several decorators as one, with their options in the order given."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


destination_options = stacked(
    click.option(
        "--profile",
        "profile_id",
        metavar="ID",
        shell_complete=complete_profile,
        help="The agent and account to use.",
    ),
    click.option(
        "--target",
        "target_id",
        metavar="ID",
        shell_complete=complete_target,
        help="Where the agent runs.",
    ),
)


def text_input(file_option: str = "--prompt-file") -> Decorator:
    """The parameters `text` and `text_file`, for `read_text`."""
    return stacked(
        click.argument("text", required=False),
        click.option(
            file_option, "text_file", type=click.Path(), help="Read TEXT from this UTF-8 file."
        ),
    )


def _read_attachments(ctx: click.Context, parameter: click.Parameter, paths: tuple[str]) -> object:
    if not paths or ctx.resilient_parsing:
        return None
    from mjolnir.client.attachments import read_attachments

    return read_attachments(paths)


attach_option = click.option(
    "--attach",
    "attachments",
    type=click.Path(readable=False),
    metavar="FILE",
    multiple=True,
    callback=_read_attachments,
    help="Send an image or another file with TEXT; repeatable.",
)


def read_text(text: str | None, text_file: str | None) -> str | None:
    """The text as typed, from standard input for `-`, or from the file."""
    if text is not None and text_file is not None:
        raise click.UsageError("Give TEXT or a file, not both.")
    if "-" in (text, text_file):
        return _decode(sys.stdin.buffer, "standard input")
    if text_file is not None:
        try:
            return _decode(open(text_file, "rb"), text_file)
        except OSError as error:
            raise Failure(f"cannot read {text_file}: {error.strerror}") from None
    return text and _decode(io.BytesIO(os.fsencode(text)), "TEXT")


def require_text(text: str | None, text_file: str | None) -> str:
    if (found := read_text(text, text_file)) is None:
        raise click.UsageError("Missing TEXT: type it, name a file, or use - for standard input.")
    return found


def _decode(source: Any, name: str) -> str:
    try:
        with io.TextIOWrapper(source, encoding="utf-8-sig") as reader:
            text = reader.read(MAX_INPUT_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise Failure(f"{name} is not UTF-8 text") from None
    if len(text) > MAX_INPUT_CHARACTERS:
        raise Failure(f"{name} is longer than {MAX_INPUT_CHARACTERS:,} characters")
    if "\0" in text:
        raise Failure(f"{name} is not UTF-8 text: it holds NUL bytes")
    return text


exclude_option = click.option(
    "--exclude",
    metavar="PATH",
    multiple=True,
    help="Leave these ignored files out of the saved copy. A path or glob; repeatable.",
)
