"""What Claude Code ties to a project's path: MCP servers, trust and the instructions above it."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from mjolnir.harnesses.loose_json import items_at, object_at
from mjolnir.harnesses.project_setup import ClonedProject, ProjectSetup
from mjolnir.protocol import Json

INSTRUCTIONS = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")

_FROM_ABOVE = ".claude/rules/directories-above.md"
_CHOICES = ("enabledMcpjsonServers", "disabledMcpjsonServers")
# In a rule's path, one leading slash means the project's top, and two mean the root.
_FROM_THE_TOP = re.compile(r"(Read|Edit|Write)\(/(?!/)")


def project_setup(project: ClonedProject, state_file: str) -> ProjectSetup:
    """`state_file` is the person's `.claude.json`, which is only ever read."""
    state = _read(state_file)
    paths = [*project.directories, *filter(None, [project.main_worktree])]
    entries = [object_at(state, "projects", path) for path in paths]
    # Claude files a project under its main worktree. It once used the working directory.
    entry = {key: value for each in entries for key, value in each.items()}
    servers = object_at(state, "mcpServers") if project.is_home_staged else {}
    servers = {**servers, **object_at(entry, "mcpServers")}
    disabled = items_at(entry, "disabledMcpServers")
    is_trusted = any(each.get("hasTrustDialogAccepted") is True for each in entries)
    settings = {
        **{name: items_at(entry, name) for name in _CHOICES},
        "deniedMcpServers": [{"serverName": name} for name in disabled],
        "permissions": {} if project.read_only else _permissions(project, is_trusted),
    }
    options = {"settings": _filled(settings), "mcp-config": _filled({"mcpServers": servers})}
    above = "\n\n".join(_instructions_above(project))
    return ProjectSetup(
        instructions={_FROM_ABOVE: above} if above else {},
        option_files={name: json.dumps(value) for name, value in _filled(options).items()},
    )


def _permissions(project: ClonedProject, is_trusted: bool) -> Json:
    """What trust lets in is read from the source. The clone's copy is the agent's to edit."""
    rules, roots = list(project.approvals), []
    if is_trusted:
        directory = project.directories[0]
        inner = os.path.relpath(directory, project.directories[-1])
        top = os.path.normpath(os.path.join(project.clone, inner))
        shared = object_at(_read(f"{directory}/.claude/settings.json"), "permissions")
        for rule in map(str, items_at(shared, "allow")):
            found = _FROM_THE_TOP.match(rule)
            rules.append(f"{found[1]}(/{top}/{rule[found.end() :]}" if found else rule)
        for root in map(str, items_at(shared, "additionalDirectories")):
            roots.append(root if root.startswith("~") else os.path.join(directory, root))
    return _filled({"allow": rules, "additionalDirectories": roots})


def _instructions_above(project: ClonedProject) -> list[str]:
    """The outermost first. It leaves out those that Claude will find by itself."""
    above = Path(project.directories[-1]).parents if project.directories else ()
    shared = () if project.is_home_staged else Path(project.clone).parents
    texts = []
    for directory in reversed([each for each in above if each not in shared]):
        for path in (directory / name for name in INSTRUCTIONS):
            with suppress(OSError):
                if path.parent != Path(project.home) and path.is_file():
                    texts.append(f"From {path}:\n\n{path.read_text('utf-8-sig', 'replace')}")
    return texts


def _read(path: str) -> object:
    """Claude too goes on without a file that it cannot read."""
    with suppress(OSError, ValueError):
        return json.loads(Path(path).read_bytes())
    return None


def _filled(members: Json) -> Json:
    return {name: value for name, value in members.items() if value}
