"""Reversible changes to the text of a settings file. Each may raise `Malformed`."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from attrs import field, frozen

from mjolnir.monitor.consent import json_text
from mjolnir.monitor.consent.json_text import Malformed, Path, newline_of


class Edit(Protocol):
    def add(self, text: str) -> str:
        """Text that already has this change is returned as it is."""

    def remove(self, text: str) -> str:
        """Takes out what any version of this change put in."""


@frozen
class Entries:
    """Objects in JSON lists, known again by `mark` in one of their strings."""

    mark: str
    entries: Sequence[tuple[Sequence[str], object]]
    seed: Mapping[str, object] = field(factory=dict)
    """What a new file starts with."""

    def add(self, text: str) -> str:
        settings = json_text.load(text)
        if len(list(self._ours(settings, ()))) == len(self.entries) and all(
            isinstance(found := _at(settings, path), list) and entry in found
            for path, entry in self.entries
        ):
            return text
        if not text.strip():
            for key, value in self.seed.items():
                text = json_text.put(text, [key], value)
        text = self.remove(text)
        for path, entry in self.entries:
            text = json_text.append(text, path, entry)
        return text

    def remove(self, text: str) -> str:
        while path := next(self._ours(settings := json_text.load(text), ()), None):
            text = json_text.drop(text, _with_emptied_parents(text, settings, path))
        return text

    def _ours(self, value: object, path: Path) -> Iterator[Path]:
        if isinstance(value, dict):
            is_listed = bool(path) and isinstance(path[-1], int)
            if is_listed and any(isinstance(v, str) and self.mark in v for v in value.values()):
                yield path
            else:
                for key, each in value.items():
                    yield from self._ours(each, (*path, key))
        elif isinstance(value, list):
            for index, each in enumerate(value):
                yield from self._ours(each, (*path, index))


def _with_emptied_parents(text: str, settings: object, path: Path) -> Path:
    while len(path) > 1 and not json_text.has_comments(text, path[:-1]):
        parent = _at(settings, path[:-1])
        is_group = path[-1] == "hooks" and isinstance(path[-2], int)
        if len(parent) > 1 and not is_group:
            break
        path = path[:-1]
    return path


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key] if isinstance(key, int) else isinstance(value, dict) and value.get(key)
    return value


@frozen
class SettingEdit:
    """One member of a JSON object."""

    key: str
    value: str

    def add(self, text: str) -> str:
        return text if self._is_in(text) else json_text.put(text, [self.key], self.value)

    def remove(self, text: str) -> str:
        return json_text.drop(text, [self.key]) if self._is_in(text) else text

    def _is_in(self, text: str) -> bool:
        return bool(json_text.load(text).get(self.key) == self.value)


@frozen
class Statusline:
    """Copies Claude Code's status to `post`, and then runs the user's own command unchanged.

    The wrapping is a first line and a last, so those of several instances nest in any order.
    """

    mark: str
    post: str

    def add(self, text: str) -> str:
        feed = "printf '%s\\n' \"$mj_status\" |"
        first = f"mj_status=$(cat); {feed} {self.post} >/dev/null 2>&1 & {feed} ("
        command = self._command(text)
        if command is None:
            wrapped = {"type": "command", "command": f"{first}\n:\n)"}
            return json_text.put(text, ["statusLine"], wrapped)
        if first in command.split("\n"):
            return text
        own = self._unwrapped(command).strip() and self._unwrapped(command)
        return json_text.put(text, ["statusLine", "command"], f"{first}\n{own or ':'}\n)")

    def remove(self, text: str) -> str:
        command = self._command(text)
        if command is None or self.mark not in command:
            return text
        if (own := self._unwrapped(command)) == ":":
            return json_text.drop(text, ["statusLine"])
        return json_text.put(text, ["statusLine", "command"], own)

    def _command(self, text: str) -> str | None:
        status = json_text.load(text).get("statusLine")
        if status is None:
            return None
        if not isinstance(status, dict) or not isinstance(status.get("command"), str):
            raise Malformed("statusLine must be an object with a command")
        return str(status["command"])

    def _unwrapped(self, command: str) -> str:
        if self.mark not in command:
            return command
        lines = command.split("\n")
        ours = [line for line in lines if self.mark in line]
        if len(ours) > 1 or not ours[0].endswith("| (") or lines[-1] != ")":
            raise Malformed("Mjolnir's lines of statusLine.command were edited; remove them")
        return "\n".join(line for line in lines[:-1] if line != ours[0])


@frozen
class BlockEdit:
    """Lines between two comments. `comment` has `{}` where a comment's words go."""

    comment: str
    label: str
    body: str
    goes_first: bool = False

    def add(self, text: str) -> str:
        newline = newline_of(text)
        block = newline.join(
            [self._fence("begin"), *self.body.splitlines(), self._fence("end"), ""]
        )
        if block.rstrip() in text:
            return text
        text = self.remove(text)
        if self.goes_first or not text:
            return block + text
        return text + (newline if text.endswith("\n") else newline * 2) + block

    def remove(self, text: str) -> str:
        begin, end = self._fence("begin"), self._fence("end")
        while begin in text:
            before, _, rest = text.partition(begin)
            if end not in rest:
                raise Malformed(f"the line `{end}` is missing")
            after = re.sub(r"\A\r?\n", "", rest.partition(end)[2])
            text = re.sub(r"(?<=\n)\r?\n\Z", "", before) + after
        return text

    def _fence(self, edge: str) -> str:
        return self.comment.format(f"{edge} [{self.label}]")


@frozen
class InToml:
    """An edit that must find valid TOML, and leave it so."""

    edit: Edit

    def add(self, text: str) -> str:
        return _valid_toml(self.edit.add(_valid_toml(text)))

    def remove(self, text: str) -> str:
        return self.edit.remove(text)


def _valid_toml(text: str) -> str:
    try:
        tomllib.loads(text)
    except ValueError as error:
        raise Malformed(str(error)) from None
    return text
