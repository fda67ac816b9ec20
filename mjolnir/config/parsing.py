"""From the text of the files to a `Config`. Nothing here touches the disk."""

import tomllib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from mjolnir.config.bundles import read_bundle
from mjolnir.config.environment import Sources
from mjolnir.config.features import (
    APPEARANCE_KEYS,
    GitHub,
    Notify,
    ReviewSettings,
    SessionSettings,
    SessionWiki,
    SubagentSettings,
    Switch,
    TaskSettings,
    read_appearance,
)
from mjolnir.config.forges import ForgeSettings, PullRequestSettings
from mjolnir.config.listeners import MonitorSettings, Phone
from mjolnir.config.prices import Price
from mjolnir.config.problems import ConfigError
from mjolnir.config.profiles import Profile, check_fallbacks, read_profile
from mjolnir.config.projects import read_project
from mjolnir.config.reader import ConfigReader, Table
from mjolnir.config.root import Config, variable_key
from mjolnir.config.targets import (
    LOCAL,
    MachineSettings,
    Target,
    read_machine,
    read_target,
    usual_targets,
)
from mjolnir.config.values import identifier
from mjolnir.locations import Locations

T = TypeVar("T")

_SECTIONS: dict[str, Any] = {
    "phone": Phone,
    "monitor": MonitorSettings,
    "prices": Mapping[str, Price],
    "sessions": SessionSettings,
    "tasks": TaskSettings,
    "jev": Switch,
    "continuation": Switch,
    "review": ReviewSettings,
    "subagents": SubagentSettings,
    "github": GitHub,
    "forges": Mapping[str, ForgeSettings],
    "pull_requests": PullRequestSettings,
    "sessionwiki": SessionWiki,
    "notify": Notify,
}
_COLLECTIONS = ("profiles", "machines", "targets", "bundles", "projects")


def parse_secrets(text: str, locations: Locations) -> dict[str, str]:
    reader = ConfigReader(locations.secrets_file, locations.home)
    secrets = parse_toml(text, locations.secrets_file)
    for name, value in secrets.items():
        reader.read(str, value, (name,))
    reader.raise_errors()
    return secrets


def parse_config(
    text: str,
    locations: Locations,
    sources: Sources,
    detected: Mapping[str, Profile],
    platform: str,
) -> Config:
    """`detected` stands in for the profiles of a file that has none."""
    reader = ConfigReader(locations.config_file, locations.home)
    known = ("version", *_SECTIONS, *_COLLECTIONS, *APPEARANCE_KEYS)
    document = reader.known_keys(parse_toml(text, locations.config_file), known, ())
    reader.read(int, document.get("version", 0), ("version",))
    sections = _sections(reader, document, locations)
    profiles = _read_each(
        _entries(reader, document, "profiles"),
        lambda name, table: read_profile(reader, name, table, sources.environ),
    ) or dict(detected)
    profiles.setdefault("shell", Profile("shell", "shell"))
    machines, targets = _places(reader, document)
    bundles = _read_each(
        _entries(reader, document, "bundles"), lambda name, table: read_bundle(reader, name, table)
    )
    projects = _read_each(
        _entries(reader, document, "projects"),
        lambda name, table: read_project(reader, name, table),
    )
    reader.raise_errors()
    check_fallbacks(reader, profiles)
    reader.raise_errors()
    owners: list[Profile | Target] = [*profiles.values(), *targets.values()]
    for owner in filter(lambda owner: owner.enabled, owners):
        for name, why in sources.resolve(owner.environment)[1].items():
            reader.warn(variable_key(owner, name), why)
    return Config(
        profiles=profiles,
        machines=machines,
        targets=usual_targets(platform) | targets,
        bundles=bundles,
        projects=projects,
        appearance=read_appearance(reader, document, locations.config_file),
        warnings=tuple(reader.warnings),
        sources=sources,
        **sections,
    )


def parse_toml(text: str, file: str) -> Table:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ConfigError(f"{file}: arrays or tables are nested too deeply") from None
    except ValueError as error:
        last_line = text.rstrip().count("\n") + 1
        reason = str(error).replace("end of document", f"line {last_line}, where the file ends")
        raise ConfigError(f"{file}: not valid TOML: {reason}") from None


def _sections(reader: ConfigReader, document: Table, locations: Locations) -> dict[str, Any]:
    ports = {"phone": locations.control_port, "monitor": locations.monitor_port}
    sections: dict[str, Any] = {}
    for name, kind in _SECTIONS.items():
        table = reader.table(document.get(name, {}), (name,)) or {}
        if name in ports:
            table.setdefault("bind", f"127.0.0.1:{ports[name]}")
        sections[name] = reader.read(kind, table, (name,))
    return sections


def _places(
    reader: ConfigReader, document: Table
) -> tuple[dict[str, MachineSettings], dict[str, Target]]:
    machine_tables = {LOCAL: {}, **_entries(reader, document, "machines")}
    target_tables = _entries(reader, document, "targets")
    machines = _read_each(machine_tables, lambda name, table: read_machine(reader, name, table))
    targets = _read_each(
        target_tables,
        lambda name, table: read_target(reader, name, table, machines, machine_tables),
    )
    return machines, targets


def _entries(reader: ConfigReader, document: Table, collection: str) -> dict[str, Table]:
    """The tables of a collection such as `profiles`, by id."""
    entries = {}
    for name, value in (reader.table(document.get(collection, {}), (collection,)) or {}).items():
        try:
            identifier(name)
        except ValueError as error:
            reader.error((collection, name), str(error))
        if (table := reader.table(value, (collection, name))) is not None:
            entries[name] = table
    return entries


def _read_each(tables: Mapping[str, Table], read: Callable[[str, Table], T | None]) -> dict[str, T]:
    return {
        name: entry for name, table in tables.items() if (entry := read(name, table)) is not None
    }
