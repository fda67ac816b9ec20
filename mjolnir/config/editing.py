"""Changing keys of `config.toml`, and leaving its comments and layout as they are."""

from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import tomlkit
from attrs import frozen
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from mjolnir.config.files import load_config, read_text
from mjolnir.config.problems import ConfigError, spell
from mjolnir.config.root import Config
from mjolnir.locations import Locations

_DEEPEST_PATH = 8


@frozen
class ConfigEdit:
    """`path` names a key of `config.toml`. A `value` of null removes the key."""

    path: tuple[str, ...]
    value: object

    def __attrs_post_init__(self) -> None:
        if not 1 <= len(self.path) <= _DEEPEST_PATH:
            raise ValueError(f"a setting's `path` has 1 to {_DEEPEST_PATH} parts")


def edited_text(
    locations: Locations, environ: Mapping[str, str], edits: Sequence[ConfigEdit]
) -> str:
    """What the file would hold. Raises ConfigError if that could not be used in full.

    This blocks, and writes nothing.
    """
    text = read_text(locations.config_file, newline="")
    before = load_config(locations, environ, text)
    document = tomlkit.parse(text)
    for edit in edits:
        _declare_implicit(document, edit.path, before)
        _apply(document, edit)
    changed = tomlkit.dumps(document)
    if "\r\n" in text:
        changed = changed.replace("\r\n", "\n").replace("\n", "\r\n")
    after = load_config(locations, environ, changed)
    if complaints := [each for each in after.warnings if _is_about(each, edits, locations)]:
        raise ConfigError("\n".join(complaints))
    return changed


def _apply(document: MutableMapping[str, Any], edit: ConfigEdit) -> None:
    table, (*parents, key) = document, edit.path
    try:
        for depth, name in enumerate(parents, 1):
            if name not in table:
                if edit.value is None:
                    return
                is_inline = isinstance(table, InlineTable)
                table[name] = tomlkit.inline_table() if is_inline else tomlkit.table()
            table = table[name]
            if not isinstance(table, MutableMapping):
                raise ConfigError(f"{spell(edit.path[:depth])} is not a table")
        if edit.value is None:
            table.pop(key, None)
        else:
            table[key] = edit.value
    except (TOMLKitError, ValueError):
        raise ConfigError(f"{spell(edit.path)} has a value that TOML cannot hold") from None


def _declare_implicit(document: MutableMapping[str, Any], path: Sequence[str], now: Config) -> None:
    """Some profiles and targets exist unwritten. An edit must not lose them, or their kind."""
    collection, name = path[0], path[1] if len(path) > 1 else ""
    edits = []
    if collection == "profiles":
        for profile in now.profiles.values():
            if profile.id == name or profile.kind != "shell":
                edits.append(ConfigEdit((collection, profile.id, "kind"), profile.kind))
    elif collection == "targets" and name in now.targets:
        edits.append(ConfigEdit((collection, name, "kind"), now.targets[name].kind))
    for edit in edits:
        if edit.path[1] not in document.get(collection, ()):
            _apply(document, edit)


def _is_about(warning: str, edits: Sequence[ConfigEdit], locations: Locations) -> bool:
    """Whether it names an edited key, or a table that holds one, or a key inside one."""
    subject = warning.removeprefix(f"{locations.config_file}: ").partition(" ")[0] + "."
    keys = (spell(edit.path) + "." for edit in edits if edit.value is not None)
    return any(key.startswith(subject) or subject.startswith(key) for key in keys)
