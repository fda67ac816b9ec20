"""`mj unsent`, for prompts that were accepted and did not reach the agent."""

import json
import sys

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, counted, note, one_line, print_json, say
from mjolnir.cli.display.run_summary import print_commands
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.shapes import UnsentChoice, UnsentList, UnsentPrompt


@session_command(
    unnamed="only",
    prefer=lambda each: each.unsent_prompts,
    is_argument=lambda word, options: word.isdecimal() and len(word) < 4,
)
@click.argument("number", type=click.IntRange(1), required=False)
@click.option("--send", is_flag=True, help="Queue them again, in order.")
@click.option("--discard", is_flag=True, help="Take them off the list.")
@json_option
def unsent(
    app: App, session: str, number: int | None, send: bool, discard: bool, as_json: bool
) -> None:
    """Show, send or discard the prompts that did not reach the agent.

    NUMBER picks one. By itself it prints that prompt's text, which `mj run -` can read.
    """
    if send + discard + as_json > 1:
        raise click.UsageError("Give only one of --send, --discard and --json.")
    prompts = app.client.get(route("sessions", session, "unsent-prompts"), UnsentList).prompts
    if number is not None:
        if number > len(prompts):
            raise Failure(f"this session has {counted(len(prompts), 'unsent prompt')}")
        prompts = prompts[number - 1 : number]
    if as_json:
        print_json(json.dumps({"prompts": prompts}).encode())
    elif send or discard:
        path = route("sessions", session, "unsent-prompts", "send" if send else "discard")
        for each in prompts:
            app.client.request("POST", path, UnsentChoice(id=each.id))
        say(f"{'Queued' if send else 'Discarded'} {counted(len(prompts), 'prompt')}.")
    elif number is None:
        _list(app, session, prompts)
    elif sys.stdout.isatty():
        say(prompts[0].text)
    else:
        click.echo(prompts[0].text.encode(), nl=False)


def _list(app: App, session: str, prompts: tuple[UnsentPrompt, ...]) -> None:
    if not prompts:
        note("Every prompt has reached the agent, or is queued.")
        return
    for number, each in enumerate(prompts, 1):
        say(f"{number}. {one_line(each.reason, 200)}", bold=True)
        say(f"{each.text.rstrip()}\n")
    command = app.command_line("unsent", session)
    commands = {
        f"{command} --send": "queue them again",
        f"{command} 1 | {app.command_line('run')} -": "give the first to a new session",
    }
    print_commands(commands, err=True)
