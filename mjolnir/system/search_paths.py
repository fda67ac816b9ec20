"""Pointing the search paths that lead into a project's source at the session's checkout."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import product

_SEARCH_PATH = re.compile(
    r"(|PYTHON|MYPY|NODE_|GEM_|GO|CLASS|C|PKG_CONFIG_|CMAKE_PREFIX_|(LD_|DYLD_)?LIBRARY_)PATH"
    r"|PERL5LIB|RUBYLIB|PYTHONHOME|GEM_HOME|UV_PROJECT_ENVIRONMENT|CARGO_TARGET_DIR"
)
# The virtualenv that was active where the daemon was started. It serves only its own project.
ACTIVATED = "MJ_ACTIVATED_VIRTUALENV"

_SHARED_VIRTUALENVS = (
    ".virtualenvs",
    ".cache/pypoetry/virtualenvs",
    "Library/Caches/pypoetry/virtualenvs",
    ".local/share/virtualenvs",
)
_SITES = ("lib/python*/*-packages", "versions/*/lib/python*/*-packages")
_USER_SITES = (".local/lib/python*/site-packages", "Library/Python/*/lib/python/site-packages")
# setuptools lists each package's own directory in a finder, and its parent in a .pth file.
_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
_QUOTED_PATH = re.compile(r"""["'](/[^"']+)["']""")


def is_search_path(name: str) -> bool:
    return bool(_SEARCH_PATH.fullmatch(name))


def is_under(path: str, directory: str) -> bool:
    """Whether an absolute path is the directory or lies in it, once links are followed."""
    if not (os.path.isabs(path) and os.path.isabs(directory)):
        return False
    return f"{os.path.realpath(path)}/".startswith(os.path.join(os.path.realpath(directory), ""))


def redirected(
    environ: Mapping[str, str], sources: Mapping[str, str], with_tools: bool = False
) -> dict[str, str]:
    """`sources` gives, for each of the person's repositories, the session's clone of it.

    `with_tools` puts the project's virtualenv on the PATH. An agent gets none of the person's,
    since it would install into that.
    """
    home = environ.get("HOME", "/")
    # A home that is a repository holds all of the person's tools.
    sources = {source: clone for source, clone in sources.items() if not is_under(home, source)}
    changed = dict(environ)
    activated = changed.pop(ACTIVATED, None)
    if not sources:
        return changed
    for name in filter(is_search_path, environ):
        entries = environ[name].split(":")
        changed[name] = ":".join(_in_clone(each, sources) or each for each in entries)
    virtualenvs = _virtualenvs(sources, activated, home)
    on_path = filter(os.path.isabs, changed.get("PATH", "").split(":"))
    prefixes = [*virtualenvs, *(os.path.dirname(each.rstrip("/")) for each in on_path)]
    installs = [*_editable_installs(prefixes, _SITES), *_editable_installs([home], _USER_SITES)]
    # PYTHONPATH comes before an editable install, whichever interpreter is run.
    editable = filter(None, (_in_clone(each, sources) for each in installs))
    if found := [*filter(None, [changed.get("PYTHONPATH")]), *dict.fromkeys(editable)]:
        changed["PYTHONPATH"] = ":".join(found)
    if with_tools and (own := _virtualenvs_in(sources.values()) or virtualenvs):
        changed["PATH"] = f"{own[0]}/bin:{changed.get('PATH', os.defpath)}"
    return changed


def _virtualenvs(sources: Mapping[str, str], activated: str | None, home: str) -> list[str]:
    """Those that lie in a source, or have it installed. The activated one comes first."""
    inside = _virtualenvs_in(sources)
    shared = _virtualenvs_in(os.path.join(home, each) for each in _SHARED_VIRTUALENVS)
    return [
        each
        for each in dict.fromkeys(filter(None, [activated, *inside, *shared]))
        if each in inside
        or any(_in_clone(path, sources) for path in _editable_installs([each], _SITES))
    ]


def _virtualenvs_in(directories: Iterable[str]) -> list[str]:
    patterns = (
        f"{glob.escape(top)}/{name}/pyvenv.cfg" for top in directories for name in (".*", "*")
    )
    return [os.path.dirname(found) for each in patterns for found in sorted(glob.glob(each))]


def _in_clone(path: str, sources: Mapping[str, str]) -> str | None:
    for source, clone in sources.items():
        if is_under(path, source) and not is_under(path, clone):
            relative = os.path.relpath(os.path.realpath(path), os.path.realpath(source))
            return os.path.normpath(os.path.join(clone, relative))
    return None


def _editable_installs(prefixes: Iterable[str], sites: Iterable[str]) -> Iterator[str]:
    """The directories from which these Pythons import projects in place."""
    for root, site in product(dict.fromkeys(prefixes), sites):
        directory = os.path.join(glob.escape(root), site)
        for text in _texts(f"{directory}/*.pth"):
            yield from filter(os.path.isabs, text.splitlines())
        for text in _texts(f"{directory}/__editable__*finder.py"):
            yield from map(os.path.dirname, _QUOTED_PATH.findall("".join(_MAPPING.findall(text))))


def _texts(pattern: str) -> Iterator[str]:
    for path in sorted(glob.glob(pattern)):
        with suppress(OSError), open(path, "rb") as file:
            yield os.fsdecode(file.read())
