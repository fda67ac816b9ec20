"""Putting a download where the user wants it."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from mjolnir.cli.display.output import Failure, say, visible
from mjolnir.system.platform import sync_file

STANDARD_OUTPUT = (None, "-", "/dev/stdout")

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@contextmanager
def whole_file(path: str) -> Iterator[IO[bytes]]:
    """A file that takes its name only if the block ends well. A pipe or device is just written."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                yield device
        else:
            with _replacing(os.path.realpath(path)) as file:
                yield file
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None


def copy(chunks: Iterable[bytes], file: IO[bytes]) -> int:
    size = sum(map(file.write, chunks))
    file.flush()
    return size


def print_content(chunks: Iterable[bytes], is_diff: bool = False) -> None:
    """Exact for a pipe or a file. A terminal gets text, with control characters spelt out."""
    if not sys.stdout.isatty():
        copy(chunks, sys.stdout.buffer)
    elif text := visible(b"".join(chunks).decode(errors="replace")):
        for line in text.removesuffix("\n").split("\n"):
            style = {"fg": _DIFF_COLOURS.get(line[:1]), "bold": line.startswith("diff ")}
            say(line, nl=True, err=False, **(style if is_diff else {}))


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    partial = os.path.join(os.path.dirname(path), f".mj-{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, partial)
            yield file
            file.flush()
            sync_file(file.fileno())
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
