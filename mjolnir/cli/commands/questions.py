"""`mj elicitations` and `mj respond`, which list and answer an agent's questions."""

import click

from mjolnir.cli.app import App
from mjolnir.cli.display import question_form
from mjolnir.cli.display.output import Failure, note, one_line, print_json, print_reply, say
from mjolnir.cli.display.question_text import describe, describe_all
from mjolnir.cli.options.session import has_status, is_text, session_command
from mjolnir.cli.options.shared import json_option, read_text, text_input
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Answer, Elicitation


@session_command(prefer=has_status("waiting"))
@json_option
def elicitations(app: App, session: str, as_json: bool) -> None:
    """List the questions that an agent is waiting on."""
    if as_json:
        print_json(app.client.request("GET", app.session_route(session, "elicitations")))
    elif pending := app.session(session).pending_elicitations:
        say(describe_all(app, session, pending))
    else:
        note("The agent has no open questions.")


@session_command(unnamed="only", prefer=has_status("waiting"), is_argument=is_text)
@text_input("--response-file")
@click.option("--decline", is_flag=True, help="Give no answer.")
@click.option("--elicitation", metavar="ID", help="Which question, if several are open.")
@json_option
def respond(
    app: App,
    session: str,
    text: str | None,
    text_file: str | None,
    decline: bool,
    elicitation: str | None,
    as_json: bool,
) -> None:
    """Answer an agent's question.

    TEXT, or - for standard input, is yes or no, a choice's number or name, or your own words.
    Without it the question is put to you, one field at a time. It may also be the API's JSON:

    \b
      {"action": "accept", "content": {"FIELD": VALUE}}
      {"action": "decline"}
      {"action": "cancel"}
    """
    typed = read_text(text, text_file)
    if decline and typed is not None:
        raise click.UsageError("Give TEXT or --decline, not both.")
    request = _question(app, session, elicitation)
    answer = (
        Answer(action="decline")
        if decline
        else _answer(request, typed, describe(app, session, request, elicitation is not None))
    )
    response = app.client.request(
        "POST", route("sessions", session, "elicitations", request.id), answer
    )
    print_reply(response, as_json, "Declined." if answer.action == "decline" else "Answered.")


def _question(app: App, session: str, wanted: str | None) -> Elicitation:
    pending = app.session(session).pending_elicitations
    found = [each for each in pending if wanted in (None, each.id)]
    if not pending:
        reply = app.command_line("run -s", session)
        raise Failure(f'the agent has no open question. To tell it something: {reply} "TEXT"')
    if len(found) != 1:
        listed = "".join(f"\n  {each.id}  {one_line(each.message)}" for each in pending)
        raise Failure(f"name one of the open questions with --elicitation:{listed}")
    return found[0]


def _answer(request: Elicitation, typed: str | None, choices: str) -> Answer:
    if typed is None and question_form.can_ask():
        return question_form.ask(request, lambda: True)
    if typed is not None and typed.lstrip().startswith("{"):
        try:
            return read(typed.encode(), Answer)
        except (ValueError, RecursionError) as error:
            raise Failure(f"the response is not JSON: {error}") from None
    try:
        return question_form.short_answer(request, (typed or "").strip())
    except ValueError as advice:
        raise Failure(f"{advice}\n{choices}") from None
