"""Proposing a `.mjolnir.toml` from the files at the top of a repository."""

import re
import shlex
import subprocess
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from mjolnir.cli.display.output import Failure
from mjolnir.protocol import Json
from mjolnir.system.jsonc import parse_jsonc
from mjolnir.system.small_files import text_of

_HEADING = "# Commands for Mjolnir's sessions. Each runs at the top of the repository.\n"
# A lock file, its package manager, and the install that leaves it as it is.
_NODE_MANAGERS = (
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
    ("npm-shrinkwrap.json", "npm", "npm ci"),
)
_TAKES_A_PORT = re.compile(r"(vite|astro dev|ng serve)(?! build)(?!.*--port)( [^&|;]*)?")
_TESTING = ("test", "tests", "testing", "dev")
_MORE_REQUIREMENTS = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "requirements/{}.txt",
)
_LAUNCH = ".claude/launch.json"


@dataclass
class Proposal:
    setup: list[str] = field(default_factory=list)
    check: list[str] = field(default_factory=list)
    run: dict[str, str] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        lines = [
            tomlkit.dumps({key: " && ".join(steps)}) if steps else f'# {key} = ""\n'
            for key, steps in (("setup", self.setup), ("check", self.check))
        ]
        run = "\n" + tomlkit.dumps({"run": self.run}) if self.run else ""
        return "".join([_HEADING, *lines, run])


def propose(top: Path) -> Proposal:
    proposal = Proposal()
    try:
        for add in (_python, _node, _cargo, _go, _launch):
            add(top, proposal)
    except (OSError, ValueError) as error:
        raise Failure(str(error)) from None
    if not proposal.setup:
        proposal.advice.append("No package manager that Mjolnir knows was found. Fill in `setup`.")
    secrets = _ignored(top, sorted(each.name for each in top.glob(".env*") if each.is_file()))
    if secrets and not (top / ".worktreeinclude").exists():
        proposal.advice.append(
            f"To give sessions {', '.join(secrets)}, list it in .worktreeinclude."
        )
    return proposal


def _python(top: Path, proposal: Proposal) -> None:
    project = _toml(top, "pyproject.toml")
    extras = _table(_table(project, "project"), "optional-dependencies")
    extra = next((each for each in _TESTING if each in extras), None)
    groups = _table(project, "dependency-groups")
    group = next((each for each in _TESTING if each in groups), None)
    declared = [_table(project, "project").get("dependencies"), extras.get(extra or "")]
    has_pytest = "pytest" in str([*declared, groups.get(group or "")])
    requirements = _requirements(top)
    # As bytes, since pip also reads the UTF-16 that PowerShell writes.
    is_required = any(b"pytest" in (top / each).read_bytes() for each in requirements)
    # pytest also runs unittest's tests, and does not pass when it finds none.
    is_tested = is_required or "pytest" in str(project) or any(top.glob("test*/"))
    is_package = "project" in project or (top / "setup.py").exists()
    if (top / "uv.lock").exists():
        options = [f"--extra {extra}"] * bool(extra)
        options += [f"--group {group}"] * (group not in (None, "dev"))
        proposal.setup.append(" ".join(["uv sync --frozen", *options]))
        has_pytest = has_pytest or "pytest" in str(groups.get("dev"))
        python = f"uv run --no-sync{'' if has_pytest else ' --with pytest'} python"
    elif requirements or is_package:
        wanted = [f"-r {shlex.quote(each)}" for each in requirements]
        wanted += [f"-e '.[{extra}]'" if extra else "-e ."] * is_package
        wanted += [f"--group {group}"] * bool(group)
        wanted += ["pytest"] * (is_tested and not (has_pytest or is_required))
        proposal.setup.append("python3 -m venv .venv")
        # The first pip that knows groups.
        proposal.setup += [".venv/bin/pip install 'pip>=25.1'"] * bool(group)
        proposal.setup.append(f".venv/bin/pip install {' '.join(wanted)}")
        python = ".venv/bin/python"
        if not _ignored(top, [".venv/"]):
            proposal.advice.append("Add .venv to .gitignore, or it will show as a session's work.")
    else:
        return
    if is_tested:
        proposal.check.append(f"{python} -m pytest")


def _requirements(top: Path) -> list[str]:
    names = [form.format(each) for each in _TESTING for form in _MORE_REQUIREMENTS]
    return [each for each in ("requirements.txt", *names) if (top / each).is_file()]


def _node(top: Path, proposal: Proposal) -> None:
    if not (top / "package.json").exists():
        return
    scripts = _table(parse_jsonc(_text(top, "package.json"), "package.json"), "scripts")
    locked = (each[1:] for each in _NODE_MANAGERS if (top / each[0]).exists())
    manager, install = next(locked, ("npm", "npm install --no-package-lock"))
    proposal.setup.append(install)
    # `npm init` writes a test that always fails.
    is_real = "test" in scripts and "no test specified" not in str(scripts["test"])
    others = [each for each in ("typecheck", "lint", "build") if each in scripts]
    proposal.check += [f"{manager} run {each}" for each in (["test"] if is_real else others)]
    for name in (each for each in ("dev", "start", "serve") if each in scripts):
        port = ' --port "$PORT"' if _TAKES_A_PORT.fullmatch(str(scripts[name])) else ""
        proposal.run[name] = f"{manager} run {name}{' --' * bool(port and manager == 'npm')}{port}"


def _cargo(top: Path, proposal: Proposal) -> None:
    if (top / "Cargo.toml").exists():
        proposal.setup.append("cargo fetch" + " --locked" * (top / "Cargo.lock").exists())
        proposal.check.append("cargo test")


def _go(top: Path, proposal: Proposal) -> None:
    if (top / "go.mod").exists():
        proposal.setup.append("go mod download")
        proposal.check.append("go test ./...")


def _launch(top: Path, proposal: Proposal) -> None:
    """Claude Code's servers. One's fixed port becomes the session's own."""
    if not (top / _LAUNCH).exists():
        return
    for each in _list(parse_jsonc(_text(top, _LAUNCH), _LAUNCH), "configurations"):
        if isinstance(each, dict) and (each.get("runtimeExecutable") or each.get("program")):
            name = re.sub(r"[^\w.:-]+", "-", str(each.get("name", ""))).strip(".:-")[:56]
            name = f"{name}-server" if name in ("setup", "check") else name or "server"
            command = " ".join(_server(each))
            with_port = (f'{command} -- --port "$PORT"', f'{command} --port "$PORT"')
            proposal.run[name] = next((c for c in with_port if c in proposal.run.values()), command)


def _server(server: Json) -> Iterator[str]:
    def spelled(word: object) -> str:
        text = str(word).replace("${workspaceFolder}", ".")
        found = re.fullmatch(r"(.*[=:])?(\d+)", text)
        if found and found[2] == str(server.get("port")):
            return f'{shlex.quote(found[1]) if found[1] else ""}"$PORT"'
        return shlex.quote(text)

    if server.get("cwd"):
        yield f"cd {spelled(server['cwd'])} &&"
    if variables := _table(server, "env"):
        yield from ["env", *(spelled(f"{name}={value}") for name, value in variables.items())]
    program = [server["program"]] if server.get("program") else []
    runtime = [server.get("runtimeExecutable") or "node", *_list(server, "runtimeArgs")]
    yield from map(spelled, [*runtime, *program, *_list(server, "args")])


def _ignored(top: Path, names: list[str]) -> list[str]:
    asked = ["git", "check-ignore", "--", *names]
    return subprocess.run(asked, cwd=top, capture_output=True, text=True).stdout.splitlines()


def _text(top: Path, name: str) -> str:
    return text_of((top / name).read_bytes(), name) if (top / name).exists() else ""


def _toml(top: Path, name: str) -> Json:
    try:
        return tomllib.loads(_text(top, name))
    except tomllib.TOMLDecodeError as error:
        raise Failure(f"{name}: not valid TOML: {error}") from None


def _table(outer: Json, key: str) -> Json:
    return inner if isinstance(inner := outer.get(key), dict) else {}


def _list(outer: Json, key: str) -> list[Any]:
    return inner if isinstance(inner := outer.get(key), list) else []
