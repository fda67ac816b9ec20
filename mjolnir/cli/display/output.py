"""Printing text, tables and JSON so that no one's text can steer the terminal."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import IO, Any

import click

_COLOUR_OR_CURSOR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# The same characters in UTF-8, less those that JSON always escapes.
_CONTROL_IN_JSON = rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]"


class Failure(click.ClickException):
    """Exit status 1, with a sentence on standard error."""

    def show(self, file: IO[Any] | None = None) -> None:
        say(f"Error: {self.message}", err=True)


def visible(text: str) -> str:
    """With each control character spelt out, for text of which nothing may be hidden."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(text: str) -> str:
    """For reading: a program's colours are dropped and its redrawn lines are kept apart."""
    return visible(_COLOUR_OR_CURSOR.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def one_line(text: str, width: int = 72) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def say(text: str = "", *, nl: bool = True, err: bool = False, **style: Any) -> None:
    """`style` is as for `click.style`, and shows only at a terminal."""
    text = plain(text)
    click.echo(click.style(text, **style) if style and text else text, nl=nl, err=err)


def note(text: str) -> None:
    """A remark that is not the command's result."""
    say(text, err=True, dim=True)


def warn(text: str) -> None:
    say(text, err=True, fg="yellow")


def print_json(body: bytes) -> None:
    """A response as it came. One with no body is shown as `{}`, so that it always parses."""
    if sys.stdout.isatty():
        body = re.sub(_CONTROL_IN_JSON, lambda match: b"\\u%04x" % ord(match[0].decode()), body)
    click.echo(body or b"{}", nl=not body.endswith(b"\n"))


def print_reply(body: bytes, as_json: bool, text: str) -> None:
    """The whole response for `--json`, and otherwise `text`."""
    print_json(body) if as_json else say(text)


def print_table(rows: Iterable[Sequence[object]], heading: Sequence[str] = ()) -> None:
    """Aligns every column but the last."""
    cells = [[" ".join(plain(str(cell)).split("\n")) for cell in row] for row in rows]
    lines = [list(heading), *cells] if heading else cells
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(map(str.ljust, line, widths)).rstrip()
        say(text, **({"bold": True} if heading and number == 0 else {}))


def duration(milliseconds: float) -> str:
    seconds = max(milliseconds, 0) / 1000
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.95 or unit == "TB":
            break
        count /= 1000
    return f"{count:.{0 if unit == 'B' else 1}f} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
