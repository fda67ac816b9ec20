"""`mj elicitations` and `mj respond`, which list and answer an agent's questions."""

import json

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import Failure, note, print_json, print_reply, say
from mjolnir.cli.display.question_text import describe
from mjolnir.cli.options.shared import json_option, require_text, session_option, text_input


@click.command()
@session_option()
@json_option
@pass_app
def elicitations(app: App, session: str, as_json: bool) -> None:
    """List the questions that an agent is waiting on."""
    session = app.session_id(session)
    if as_json:
        print_json(app.client.request("GET", app.session_route(session, "elicitations")))
    elif pending := app.session(session).pending_elicitations:
        say("\n\n".join(describe(app, session, request) for request in pending))
    else:
        note("The agent has no open questions.")


@click.command()
@session_option()
@click.option("--elicitation", required=True, metavar="ID", help="The question to answer.")
@text_input("--response-file")
@json_option
@pass_app
def respond(
    app: App, session: str, elicitation: str, text: str | None, text_file: str | None, as_json: bool
) -> None:
    """Answer an agent's question.

    \b
    TEXT, or - for standard input, is one of:
      {"action": "accept", "content": {"FIELD": VALUE}}
      {"action": "decline"}
      {"action": "cancel"}
    """
    try:
        answer = json.loads(require_text(text, text_file))
    except (ValueError, RecursionError) as error:
        raise Failure(f"the response is not JSON: {error}") from None
    if not isinstance(answer, dict):
        raise Failure('the response must be a JSON object, such as {"action": "decline"}')
    path = app.session_route(session, "elicitations", elicitation)
    response = app.client.request("POST", path, answer)
    print_reply(response, as_json, "Answered.")
