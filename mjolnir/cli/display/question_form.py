"""Filling in an agent's question at the terminal."""

import getpass
import math
import select
import sys
import termios
from collections.abc import Callable, Sequence

from mjolnir.cli.display.output import note, one_line, say, visible, warn
from mjolnir.cli.display.question_text import main_field, wording
from mjolnir.client.shapes import Answer, Elicitation, ElicitationField, FieldOption
from mjolnir.protocol import Json

_RECHECK_SECONDS = 2
_GO_AHEAD = ElicitationField(id="", title="Go ahead", kind="boolean", required=True, secret=False)
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}
_PERMISSION_KINDS = {True: "allow_once", False: "reject_once"}


class Withdrawn(Exception):
    """The question was answered elsewhere, or its turn ended, while we waited for the user."""


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(request: Elicitation, is_open: Callable[[], bool]) -> Answer:
    """The user's answer, as the API takes it. End of input declines."""
    # What was typed before the question appeared cannot be an answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    opening = "Allow this?" if request.tool_permission else "?"
    say(f"\n{opening} {wording(request)}", err=True, fg="yellow", bold=True)
    content: Json = {}
    try:
        if not request.fields:
            agreed = _ask_field(_GO_AHEAD, is_open)
            return Answer(action="accept", content={}) if agreed else Answer(action="decline")
        for field in request.fields:
            if _applies(field, content) and (value := _ask_field(field, is_open)) is not None:
                content[field.id] = value
    except EOFError:
        note("\nDeclined.")
        return Answer(action="decline")
    return Answer(action="accept", content=content)


def short_answer(request: Elicitation, typed: str) -> Answer:
    """The answer that a few words stand for. Raises ValueError with advice."""
    if not typed:
        raise ValueError("This needs an answer.")
    if not request.fields:
        agreed = parse(_GO_AHEAD, typed)
        return Answer(action="accept", content={}) if agreed else Answer(action="decline")
    if (field := main_field(request)) is None:
        raise ValueError("This question has several parts, so it needs a terminal or JSON.")
    try:
        return Answer(action="accept", content={field.id: parse(field, typed)})
    except ValueError:
        own_words = [each for each in request.fields if each.custom_answer_for == field.id]
        if not own_words or typed.isdecimal():
            raise
    content: Json = {own_words[0].id: typed}
    if other := own_words[0].custom_answer_option:
        content[field.id] = [other] if field.kind == "multi_select" else other
    return Answer(action="accept", content=content)


def parse(field: ElicitationField, typed: str) -> object:
    """The value that a line stands for, or None for no answer. Raises ValueError with advice."""
    word = typed.strip()
    if not word:
        if field.required and field.default is None:
            raise ValueError("This needs an answer. Ctrl-D declines the question.")
        return field.default
    match field.kind:
        case "single_select":
            return _choice(field.options or (), word)
        case "multi_select":
            chosen = (_choice(field.options or (), each.strip()) for each in word.split(","))
            return list(dict.fromkeys(chosen))
        case "boolean":
            if word.lower() not in _YES_OR_NO:
                raise ValueError("Type y or n.")
            return _YES_OR_NO[word.lower()]
        case "integer" | "number":
            return _number(word, whole=field.kind == "integer")
    return typed


def _choice(options: Sequence[FieldOption], word: str) -> object:
    by_number = {str(number): option for number, option in enumerate(options, 1)}
    if word in by_number:
        return by_number[word].value
    word = word.casefold()
    kind = _PERMISSION_KINDS[_YES_OR_NO[word]] if word in _YES_OR_NO else None
    # For a permission, yes is always the narrowest grant, whatever the options are called.
    matches = [option for option in options if kind and option.kind == kind] or [
        option for option in options if word in (option.title.casefold(), option.value)
    ]
    if not matches:
        raise ValueError(f"Type a number from 1 to {len(options)}.")
    return matches[0].value


def _number(word: str, whole: bool) -> float:
    try:
        number = int(word) if whole else float(word)
        if whole or math.isfinite(number):
            return number
    except ValueError:
        pass
    raise ValueError("Type a whole number." if whole else "Type a number.")


def _applies(field: ElicitationField, content: Json) -> bool:
    """A field for an answer in the user's own words is offered in place of a listed choice."""
    if (other := field.custom_answer_for) is None or other not in content:
        return True
    chosen = content[other]
    return field.custom_answer_option in (chosen if isinstance(chosen, list) else [chosen])


def _ask_field(field: ElicitationField, is_open: Callable[[], bool]) -> object:
    if description := field.description:
        say(f"  {visible(description)}", err=True)
    for number, option in enumerate(field.options or (), 1):
        about = f": {option.description}" if option.description else ""
        say(f"  {number}. {visible(option.title + about)}", err=True)
    label = f"  {one_line(field.title)}{_hint(field)}: "
    while True:
        typed = getpass.getpass(label) if field.secret else _read_line(label, is_open)
        try:
            return parse(field, typed)
        except ValueError as advice:
            warn(f"  {advice}")


def _hint(field: ElicitationField) -> str:
    options = field.options or ()
    hints = [f"1-{len(options)}"] if options else []
    if field.kind == "multi_select":
        hints.append("with commas between")
    if field.kind == "boolean" or any(each.kind == "allow_once" for each in options):
        hints.append("y/n")
    if field.default is not None and not field.secret:
        hints.append(f"Enter for {one_line(str(field.default))}")
    elif not field.required:
        hints.append("Enter to skip")
    return f" [{', '.join(hints)}]" if hints else ""


def _read_line(label: str, is_open: Callable[[], bool]) -> str:
    say(label, nl=False, err=True, bold=True)
    while not select.select([sys.stdin], [], [], _RECHECK_SECONDS)[0]:
        if not is_open():
            raise Withdrawn
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return line.decode(errors="replace").removesuffix("\n")
