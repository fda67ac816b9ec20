"""Small files, often secret, that pass from one job to another as JSON and touch no archive."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import Tree, is_relative

MAX_BYTES = 16 * 2**20


def read_files(paths: Mapping[str, str]) -> dict[str, Json]:
    """By the name that each is to have. A link gives what it points at, if that is a file."""
    files, room = {}, MAX_BYTES
    for name, path in paths.items():
        if os.path.isfile(path):
            with open(path, "rb") as file:
                data = file.read(room + 1)
            room -= len(data)
            if room < 0:
                raise WireError("refused", f"with {path}, the files to send pass {MAX_BYTES} bytes")
            files[name] = described(data, os.stat(path).st_mode)
    return files


def described(data: bytes, mode: int) -> Json:
    return {"data": base64.b64encode(data).decode(), "mode": mode & 0o777}


def content_of(file: Json) -> bytes:
    return base64.b64decode(file["data"])


def text_of(data: bytes, file: str) -> str:
    """A ValueError names the line that is not UTF-8."""
    text = data.decode("utf-8-sig", "replace")
    if found := re.search("[\0\ufffd]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"{file}, line {line}: is not UTF-8 text; save it again as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_files(root: str, files: Mapping[str, Json], replace: bool) -> None:
    """Each appears whole, and no link is followed."""
    os.makedirs(root, exist_ok=True)
    tree = Tree(root)
    for name, file in files.items():
        if not is_relative(name):
            raise WireError("invalid", f"{name!r} is not a path inside {root}")
        if replace or tree.status(name) is None:
            partial = f"{name}.{os.urandom(4).hex()}"
            tree.write(partial, [content_of(file)], file["mode"])
            os.replace(tree.make_parents(partial), tree.make_parents(name))
