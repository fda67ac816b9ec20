"""The rules for which Claude Code's "Yes, and don't ask again" stands. Pure.

They are read from the words that the person saw, and never from a file that the agent can edit.
Where those words leave a doubt, the rule is narrower than Claude's own, or there is none.
"""

from __future__ import annotations

import re

_CHOICE = re.compile(r"Yes, and don't ask again for (.+?)( commands)?", re.DOTALL)
_SEPARATOR = re.compile(r", and |, | and ")
_MCP_TOOL = re.compile(r"mcp__[\w-]+__[\w-]+")


def lasting_rules(subject: str, details: str, choice: str) -> list[str]:
    found = _CHOICE.fullmatch(choice)
    if found is None:
        return []
    named = found[1]
    if f"\ncommand: {subject}\n" in f"\n{details}\n":
        return [_rule("Bash", each) for each in _commands(subject, named)]
    if _MCP_TOOL.fullmatch(subject):
        return [subject]
    if subject.startswith("Fetch ") and not found[2]:
        return [_rule("WebFetch", f"domain:{named}")]
    if subject.startswith("Load skill: "):
        return [_rule("Skill", named)]
    return ["WebSearch"] if named.replace(" ", "") == "WebSearch" else []


def _commands(command: str, named: str) -> list[str]:
    """A long list is shown as "similar", and a command's own "and" would pass for the list's."""
    if named == "similar" or _SEPARATOR.search(command):
        return [] if "*" in command else [command]
    return _SEPARATOR.split(named)


def _rule(tool: str, content: str) -> str:
    escaped = re.sub(r"[\\()]", r"\\\g<0>", content)
    return f"{tool}({escaped})"
