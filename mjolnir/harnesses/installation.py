"""Finding an agent's executable, and installing its pinned package where it has one."""

from __future__ import annotations

import fcntl
import glob
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping

from mjolnir.harnesses.base import Harness, NpmPackage
from mjolnir.protocol.frames import WireError

_ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64"}
_QUOTED_OUTPUT_LINES = 8
_VERSION_SECONDS = 60


def default_cache(environ: Mapping[str, str]) -> str:
    home = environ.get("HOME") or os.path.expanduser("~")
    usual = os.path.join(environ.get("XDG_CACHE_HOME") or f"{home}/.cache", "mjolnir")
    return environ.get("MJ_CACHE_DIR") or usual


def locate(
    harness: Harness, cache: str, environ: Mapping[str, str], program: str | None = None
) -> str | None:
    """The harness's executable, or another `program` of its own, if it is there already."""
    program = program or harness.program
    if program is None:
        return None
    if harness.package is None:
        return _which(program, environ)
    package = harness.package
    # Where an image keeps the adapters that it was built with.
    if provided := environ.get("MJ_ADAPTERS_DIR"):
        directory = os.path.join(provided, f"{package.name}@{package.version}")
        if found := _executable(harness, directory, program):
            return found
    return _executable(harness, _directory(cache, harness, package), program)


def ensure(
    harness: Harness,
    cache: str,
    environ: Mapping[str, str],
    progress: Callable[[str], None],
    program: str | None = None,
) -> str:
    """Like `locate`, but it installs what is missing, or raises a WireError that says how to."""
    program = program or harness.program
    if program is None:
        raise WireError("invalid", f"a profile of kind {harness.kind} has no program to install")
    found = locate(harness, cache, environ, program)
    if found is None and harness.package is not None:
        _install(harness, harness.package, cache, environ, progress)
        found = locate(harness, cache, environ, program)
    if found is None:
        raise WireError(
            "failed",
            f"{harness.title} needs the program `{program}`, which is not on PATH. "
            "Install it, or give the profile a `command`.",
        )
    if _is_node_script(found) and _which("node", environ) is None:
        raise WireError("failed", _missing(harness, "node"))
    return found


def node_environment(
    harness: Harness, cache: str, environ: Mapping[str, str], progress: Callable[[str], None]
) -> dict[str, str]:
    """What gives the harness a Node.js of Mjolnir's own, if the machine's will not do."""
    found = locate(harness, cache, environ)
    if found is not None and not _is_node_script(found):
        return {}
    problem = node_problem(harness, environ, needs_npm=found is None)
    if problem is None:
        return {}
    # Its HTTP client is slow to import, and seldom needed.
    from mjolnir.harnesses import node_runtime

    try:
        programs = node_runtime.ensure(node_runtime.PINNED, _platform(), cache, environ, progress)
    except WireError as error:
        raise WireError("failed", f"{problem} Mjolnir could not install it: {error}") from None
    added = {"PATH": f"{programs}:{environ.get('PATH', os.defpath)}"}
    # As on a system whose C library is too old for it.
    if problem := node_problem(harness, {**environ, **added}):
        raise WireError("failed", problem)
    return added


def node_problem(
    harness: Harness, environ: Mapping[str, str], needs_npm: bool = True
) -> str | None:
    """Why the harness's package could not be installed here, if anything stands in the way."""
    if harness.package is None:
        return None
    node = _which("node", environ)
    if node is None or (needs_npm and _which("npm", environ) is None):
        return _missing(harness, "npm" if node else "node")
    try:
        answer = _run([node, "--version"], environ, timeout=_VERSION_SECONDS).stdout.strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        answer = str(error)
    version = re.search(r"^v(\d+)\.\S+", answer, re.MULTILINE)
    if version is None:
        return f"{_requirement(harness)}, but `{node} --version` answered: {answer}"
    if int(version[1]) < harness.package.oldest_node:
        return f"{_requirement(harness)}, but {node} is {version[0]}. Install a newer one."
    return None


def _install(
    harness: Harness,
    package: NpmPackage,
    cache: str,
    environ: Mapping[str, str],
    progress: Callable[[str], None],
) -> None:
    problem = node_problem(harness, environ)
    if problem is not None:
        raise WireError("failed", problem)
    directory = _directory(cache, harness, package)
    os.makedirs(os.path.dirname(directory), exist_ok=True)
    with open(f"{directory}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"Waiting for another session to install {harness.title}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if locate(harness, cache, environ) is None:
            progress(f"Installing {package.name}@{package.version}; this happens only once")
            _build(harness, package, directory, environ)


def _build(
    harness: Harness, package: NpmPackage, directory: str, environ: Mapping[str, str]
) -> None:
    """Install to one side, and give the result its name only once it is whole."""
    for leftover in (directory, *glob.glob(f"{glob.escape(directory)}.partial-*")):
        shutil.rmtree(leftover, ignore_errors=True)
    # The name is new each time, since the npm of a killed job may still be writing.
    partial = f"{directory}.partial-{os.urandom(4).hex()}"
    os.mkdir(partial)
    try:
        _npm_install(package, partial, environ)
        if _executable(harness, partial, harness.program or "") is None:
            raise WireError("failed", f"{package.name} has no program for {_platform()}")
        os.rename(partial, directory)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _npm_install(package: NpmPackage, directory: str, environ: Mapping[str, str]) -> None:
    wanted = f"{package.name}@{package.version}"
    # The native programs are optional dependencies, which a user's settings may leave out.
    flags = [
        "--ignore-scripts",
        "--include=optional",
        "--no-audit",
        "--no-fund",
        "--loglevel=error",
    ]
    npm = _run(["npm", "install", *flags, "--prefix", directory, wanted], environ)
    if npm.returncode != 0:
        output = "\n".join(npm.stdout.strip().splitlines()[:_QUOTED_OUTPUT_LINES])
        raise WireError("failed", f"npm could not install {wanted}:\n{output}")


def _run(
    argv: list[str], environ: Mapping[str, str], timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv,
        env=environ,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
    )


def _directory(cache: str, harness: Harness, package: NpmPackage) -> str:
    # Machines of different kinds can share one home directory.
    name = f"{harness.kind}-{package.version}-{_platform()}"
    return os.path.abspath(os.path.join(cache, "harnesses", name))


def _executable(harness: Harness, directory: str, program: str) -> str | None:
    for name in harness.executables(program, _platform()):
        path = os.path.join(directory, "node_modules", name)
        if os.access(path, os.X_OK):
            return path
    return None


def _platform() -> str:
    machine = os.uname().machine
    musl = "-musl" if glob.glob("/lib/ld-musl-*") and not glob.glob("/lib*/ld-linux-*") else ""
    return f"{sys.platform}-{_ARCHITECTURES.get(machine, machine)}{musl}"


def _which(program: str, environ: Mapping[str, str]) -> str | None:
    found = shutil.which(program, path=environ.get("PATH", os.defpath))
    return os.path.abspath(found) if found else None


def _is_node_script(path: str) -> bool:
    with open(path, "rb") as file:
        return re.match(rb"#!\S*/env (-S )?node\b", file.read(64)) is not None


def _requirement(harness: Harness) -> str:
    version = f" {harness.package.oldest_node} or newer" if harness.package else ""
    return f"{harness.title} needs Node.js{version}"


def _missing(harness: Harness, program: str) -> str:
    return f"{_requirement(harness)}, and `{program}` is not on PATH. See https://nodejs.org/."
