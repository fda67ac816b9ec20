"""What a sandbox sees of this machine: the system and the person's tools. It reads the disk."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator, Mapping

from mjolnir.protocol.launch import Access
from mjolnir.system.search_paths import is_under

# Not /run nor /var, where services keep their sockets.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys"),
    *("/nix/store", "/run/current-system", "/gnu/store", "/home/linuxbrew/.linuxbrew"),
    *("/System/Library", "/System/Cryptexes", "/Library/Apple", "/Library/Developer"),
    *("/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app"),
    *("/private/var/db/timezone", "/private/var/select"),
)
_NOT_OF_THE_SYSTEM = (
    # Only root could read the first few.
    *("/etc/shadow*", "/etc/gshadow*", "/etc/ssh/*_key", "/etc/ssl/private"),
    *("/usr/local/var", "/opt/homebrew/var", "/home/linuxbrew/.linuxbrew/var"),
)
# What an installation keeps beside its `bin` or `shims`. Its settings and tokens are not here.
_BESIDE_PROGRAMS = (
    *("lib", "lib64", "libexec", "include", "pyvenv.cfg", "conf", "ssl", "pkg", "src", "VERSION"),
    *("versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d", "tools"),
)
_IN_THE_HOME = (
    *(".local/lib", ".local/share/uv/python", ".local/share/uv/tools", ".local/pipx/venvs"),
    *(".local/share/pipx/venvs", ".rustup/toolchains", ".rustup/settings.toml"),
)
# Version managers would look in the sandbox's own home.
_MANAGERS = {
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
}


def machine_paths(home: str, search_path: str, private: Iterable[str]) -> dict[str, Access]:
    """`private` directories stay hidden, even inside one that is shown."""
    python = (sys.base_prefix, os.path.dirname(sys.executable))
    entries = [*filter(os.path.isabs, search_path.split(":")), python[1]]
    tools = [*python, *_installations(home, entries), *(f"{home}/{each}" for each in _IN_THE_HOME)]
    private = [*private]
    shown = [each for each in tools if not any(is_under(each, other) for other in private)]
    shown = [each for each in shown if not is_under(home, each) and each != "/tmp"]
    hidden = [home, *private, *(path for each in _NOT_OF_THE_SYSTEM for path in glob.glob(each))]
    paths: dict[str, Access] = dict.fromkeys([*_SYSTEM, *shown], "read")
    return paths | dict.fromkeys(hidden, "hidden")


def manager_variables(home: str, environ: Mapping[str, str]) -> dict[str, str]:
    found = {name: environ.get(name, f"{home}/{usual}") for name, usual in _MANAGERS.items()}
    return {name: path for name, path in found.items() if os.path.isdir(path)}


def _installations(home: str, entries: Iterable[str]) -> Iterator[str]:
    for entry in map(os.path.normpath, entries):
        yield entry
        prefix, name = os.path.split(entry)
        if name in ("bin", "shims") and not is_under(home, prefix):
            yield from (os.path.join(prefix, each) for each in _BESIDE_PROGRAMS)
