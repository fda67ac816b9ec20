"""Pointing the search paths that lead into a project's source at the session's checkout."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

_SEARCH_PATH = re.compile(
    r"(|PYTHON|MYPY|NODE_|GEM_|GO|CLASS|C|PKG_CONFIG_|CMAKE_PREFIX_|(LD_|DYLD_)?LIBRARY_)PATH"
    r"|PERL5LIB|RUBYLIB|PYTHONHOME|GEM_HOME|UV_PROJECT_ENVIRONMENT|CARGO_TARGET_DIR"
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


def redirected(environ: Mapping[str, str], sources: Mapping[str, str]) -> dict[str, str]:
    """`sources` gives, for each of the person's repositories, the session's clone of it."""
    home = environ.get("HOME", "/")
    # A home that is a repository holds all of the person's tools.
    sources = {source: clone for source, clone in sources.items() if not is_under(home, source)}
    changed = dict(environ)
    if not sources:
        return changed
    for name in filter(is_search_path, environ):
        entries = environ[name].split(":")
        changed[name] = ":".join(_in_clone(each, sources) or each for each in entries)
    # PYTHONPATH comes before an editable install in an interpreter that all projects share.
    editable = filter(None, (_in_clone(each, sources) for each in _editable_installs(changed)))
    if found := [*filter(None, [changed.get("PYTHONPATH")]), *dict.fromkeys(editable)]:
        changed["PYTHONPATH"] = ":".join(found)
    return changed


def _in_clone(path: str, sources: Mapping[str, str]) -> str | None:
    for source, clone in sources.items():
        if is_under(path, source) and not is_under(path, clone):
            relative = os.path.relpath(os.path.realpath(path), os.path.realpath(source))
            return os.path.normpath(os.path.join(clone, relative))
    return None


def _editable_installs(environ: Mapping[str, str]) -> Iterator[str]:
    """The directories from which the Pythons on the PATH import projects in place."""
    entries = filter(os.path.isabs, environ.get("PATH", "").split(":"))
    sites = [(os.path.dirname(each.rstrip("/")), site) for each in entries for site in _SITES]
    sites += [(environ.get("HOME", "/"), site) for site in _USER_SITES]
    for root, site in dict.fromkeys(sites):
        directory = os.path.join(glob.escape(root), site)
        for text in _texts(f"{directory}/*.pth"):
            yield from filter(os.path.isabs, text.splitlines())
        for text in _texts(f"{directory}/__editable__*finder.py"):
            yield from map(os.path.dirname, _QUOTED_PATH.findall("".join(_MAPPING.findall(text))))


def _texts(pattern: str) -> Iterator[str]:
    for path in sorted(glob.glob(pattern)):
        with suppress(OSError), open(path, "rb") as file:
            yield os.fsdecode(file.read())
