"""The options of `ssh` that this client honours. It refuses the rest."""

import getpass
import os
import shlex
from collections.abc import Mapping

from attrs import frozen

from mjolnir import config
from mjolnir.config.values import expand_home
from mjolnir.targets.ssh.options import Option, bad_arguments, options_of

_HONOURED = {
    "-i",
    "connecttimeout",
    "globalknownhostsfile",
    "hostkeyalias",
    "identitiesonly",
    "identityfile",
    "port",
    "serveralivecountmax",
    "serveraliveinterval",
    "user",
    "userknownhostsfile",
}
_NO_CONFIGURATION = (Option("-F", "none"), Option("-F", os.devnull))
_USUAL_IDENTITIES = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_KNOWN_HOSTS = {
    "userknownhostsfile": ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"],
}
_LARGEST_NUMBER = 65535


@frozen
class ConchSettings:
    host: str
    port: int
    user: str
    # As known_hosts spells it.
    known_as: str
    known_hosts_files: list[str]
    identity_files: list[str]
    identities_only: bool
    agent_socket: str | None
    connect_seconds: int
    keepalive_seconds: int
    keepalives_missed: int


def settings_of(machine: config.MachineSettings, environ: Mapping[str, str]) -> ConchSettings:
    options = [option for option in options_of(machine) if option not in _NO_CONFIGURATION]
    try:
        return _settings(machine.host or "", options, environ)
    except ValueError as error:
        raise bad_arguments(machine, str(error)) from None


def _settings(destination: str, options: list[Option], environ: Mapping[str, str]) -> ConchSettings:
    if refused := [option.name for option in options if option.key not in _HONOURED]:
        raise ValueError(f'the conch client cannot honour {", ".join(refused)}; use "openssh"')
    first = {option.key: option for option in reversed(options)}
    home = environ.get("HOME") or os.path.expanduser("~")
    user, _, host = destination.rpartition("@")
    port = _number(first.get("port"), 22)
    known_as = host if port == 22 else f"[{host}]:{port}"
    identities = [
        path for each in options if each.key in ("-i", "identityfile") for path in _paths(each)
    ]
    known_hosts = [
        path
        for key, usual in _KNOWN_HOSTS.items()
        for path in (_paths(first[key]) if key in first else usual)
    ]
    return ConchSettings(
        host=host,
        port=port,
        user=first["user"].value if "user" in first else user or getpass.getuser(),
        known_as=(first["hostkeyalias"].value if "hostkeyalias" in first else known_as).lower(),
        known_hosts_files=[expand_home(path, home) for path in known_hosts],
        identity_files=[expand_home(path, home) for path in identities or _USUAL_IDENTITIES],
        identities_only="identitiesonly" in first and first["identitiesonly"].is_yes,
        agent_socket=environ.get("SSH_AUTH_SOCK"),
        connect_seconds=_number(first.get("connecttimeout"), 15),
        keepalive_seconds=_number(first.get("serveraliveinterval"), 15),
        keepalives_missed=_number(first.get("serveralivecountmax"), 3),
    )


def _number(option: Option | None, default: int) -> int:
    if option is None:
        return default
    if not option.value.isdecimal() or not 1 <= int(option.value) <= _LARGEST_NUMBER:
        raise ValueError(f"{option.name} must be 1 to {_LARGEST_NUMBER}, not {option.value!r}")
    return int(option.value)


def _paths(option: Option) -> list[str]:
    if option.key == "-i":
        return [option.value]
    if "%" in option.value or "${" in option.value:
        raise ValueError(f"the conch client cannot expand the tokens in {option.name}")
    return [path for path in shlex.split(option.value) if path != "none"]
