"""Commands under `hooks:` in a YAML file, with every other line left as it is."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from attrs import frozen

from mjolnir.monitor.consent.json_text import Malformed, newline_of

_Pair = tuple[yaml.Node, yaml.Node]


@frozen
class YamlHooks:
    mark: str
    command: str
    events: Sequence[str]
    timeout: int

    def add(self, text: str) -> str:
        entry = {"command": self.command, "timeout": self.timeout}
        if all(entry in _hooks(_load(text)).get(event, ()) for event in self.events):
            return text
        edited = self.remove(text)
        if _find(edited, "hooks") is None:
            newline = newline_of(text)
            edited += ("" if edited[-1:] in "\n" else newline) + "hooks:" + newline
        lines = [f"- command: {json.dumps(self.command)}", f"  timeout: {self.timeout}"]
        for event in reversed(self.events):
            if _find(edited, "hooks", event) is None:
                edited = _insert(edited, _find(edited, "hooks"), [f"{event}:"])
            edited = _insert(edited, _find(edited, "hooks", event), lines)
        return self._checked(text, edited)

    def remove(self, text: str) -> str:
        edited = text
        while found := next(self._ours(edited), None):
            event, entry = found
            edited = _cut(edited, entry, entry.value[-1][1])
            for path in (("hooks", event), ("hooks",)):
                pair = _find(edited, *path)
                if pair and not pair[1].value:
                    edited = _cut(edited, pair[0], pair[0])
        return self._checked(text, edited)

    def _ours(self, text: str) -> Iterator[tuple[str, yaml.Node]]:
        for event, entries in _hooks(_load(text)).items():
            for index, entry in enumerate(entries):
                if self._is_ours(entry) and (pair := _find(text, "hooks", event)):
                    yield event, pair[1].value[index]

    def _is_ours(self, entry: object) -> bool:
        return isinstance(entry, dict) and self.mark in str(entry.get("command"))

    def _checked(self, before: str, after: str) -> str:
        """YAML has more ways to write a list than lines can be added to."""
        if self._theirs(before) != self._theirs(after):
            raise _not_in_blocks()
        return after

    def _theirs(self, text: str) -> object:
        settings = _load(text)
        hooks = {**(settings.pop("hooks", None) or {})}
        for event, entries in hooks.items():
            if isinstance(entries, list):
                hooks[event] = [each for each in entries if not self._is_ours(each)]
        return settings, {event: entries for event, entries in hooks.items() if entries}


def _load(text: str) -> dict[str, Any]:
    settings = _parse(yaml.safe_load, text) or {}
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks") or {}, dict):
        raise Malformed("it must be a mapping, and so must its hooks")
    return settings


def _parse(parser: Any, text: str) -> Any:
    try:
        return parser(text)
    except (yaml.YAMLError, ValueError) as error:
        place = getattr(error, "problem_mark", None)
        raise Malformed("invalid YAML" + (f" at line {place.line + 1}" if place else "")) from None


def _hooks(settings: dict[str, Any]) -> dict[str, list[object]]:
    hooks = settings.get("hooks") or {}
    return {event: entries for event, entries in hooks.items() if isinstance(entries, list)}


def _find(text: str, *path: str) -> _Pair | None:
    pair, node = None, _parse(yaml.compose, text)
    for key in path:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        pair = next((each for each in reversed(pairs) if each[0].value == key), None)
        node = pair and pair[1]
    return pair


def _insert(text: str, under: _Pair | None, lines: Sequence[str]) -> str:
    """As the first thing below a key, in place of any `{}`, `[]` or `null`."""
    if under is None:
        raise _not_in_blocks()
    key, value = under
    column = value.start_mark.column
    if not value.value or value.tag.endswith(":null"):
        column = key.start_mark.column + 2
        text = text[: value.start_mark.index].rstrip(" ") + text[value.end_mark.index :]
    elif value.start_mark.line == key.start_mark.line:
        raise _not_in_blocks()
    newline = newline_of(text)
    if "\n" not in text[key.end_mark.index :]:
        text += newline
    at = text.index("\n", key.end_mark.index) + 1
    return text[:at] + "".join(" " * column + line + newline for line in lines) + text[at:]


def _cut(text: str, first: yaml.Node, last: yaml.Node) -> str:
    start = text.rfind("\n", 0, first.start_mark.index) + 1
    return text[:start] + text[last.end_mark.index :].partition("\n")[2]


def _not_in_blocks() -> Malformed:
    return Malformed("its hooks cannot be edited unless they are written as indented lists")
