"""OpenCode, which speaks ACP itself."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence

from mjolnir.harnesses.base import AgentReport, Harness, Login, NpmPackage
from mjolnir.harnesses.loose_json import (
    count_at,
    items_at,
    object_at,
    text_at,
    value_at,
    with_members,
)
from mjolnir.harnesses.storage import (
    ExportedStorage,
    StoredConversation,
    TranscriptHeader,
    is_plain_name,
)
from mjolnir.protocol import Json

# OpenCode has no mode for this, and by default it asks for none of them.
_ASKED_FOR = ("bash", "webfetch", "websearch")

# A kind, a time by which ids are sorted, and then chance.
_ID = re.compile(r"(?:ses|msg|prt)_[0-9A-Za-z]{26}")
_SORTED_CHARACTERS = 16
_FAMILY = """
WITH RECURSIVE family(id) AS (
    SELECT id FROM session WHERE id IN ({ids})
    UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
)
SELECT id, parent_id, time_updated,
    (SELECT count(*) || ':' || max(time_updated) FROM message WHERE session_id = id_) AS messages,
    (SELECT count(*) || ':' || max(time_updated) FROM part WHERE session_id = id_) AS parts
FROM session JOIN (SELECT id AS id_ FROM family) ON id = id_
"""
# These name things that exist only where the conversation was.
_LOCAL_KEYS = ("workspaceID", "share", "revert")


class _Database(ExportedStorage):
    """OpenCode's database. `--pure` keeps plugins from running, the repository's among them."""

    def list_arguments(self, native_ids: Sequence[str]) -> Sequence[str]:
        query = _FAMILY.format(ids=", ".join(f"'{each}'" for each in native_ids))
        return ("db", query, "--format", "json", "--pure")

    def entries(self, listing: object) -> dict[str, StoredConversation]:
        return {
            text_at(row, "id") or "": StoredConversation(text_at(row, "parent_id"), json.dumps(row))
            for row in items_at(listing)
        }

    def export_arguments(self, native_id: str) -> Sequence[str]:
        return ("export", native_id, "--pure")

    def import_arguments(self, path: str) -> Sequence[str]:
        return ("import", path, "--pure")

    def header(self, document: object) -> TranscriptHeader:
        return TranscriptHeader(
            text_at(document, "info", "id"), text_at(document, "info", "parentID")
        )

    def confined(self, document: object) -> Json:
        info = {k: v for k, v in object_at(document, "info").items() if k not in _LOCAL_KEYS}
        rules = items_at(info, "permission")
        info["permission"] = [rule for rule in rules if value_at(rule, "action") != "allow"]
        messages = []
        for message in items_at(document, "messages"):
            own = value_at(message, "info", "id")
            parts = [p for p in items_at(message, "parts") if value_at(p, "messageID") == own]
            messages.append({"info": value_at(message, "info"), "parts": parts})
        return {"info": info, "messages": messages}

    def results_directory(self, environ: Mapping[str, str]) -> str:
        return os.path.join(_data_directory(environ), "tool-output")

    def results(self, document: object) -> set[str]:
        paths = (text_at(part, "state", "metadata", "outputPath") for part in _parts(document))
        return {name for path in paths if is_plain_name(name := os.path.basename(path or ""))}

    def copy_id(self, original: str, owner: str) -> str:
        digest = hashlib.sha256(os.fsencode(f"{original} {owner}")).hexdigest()
        return original[:_SORTED_CHARACTERS] + digest[: len(original[_SORTED_CHARACTERS:])]

    def copies(self, documents: Sequence[object], owner: str) -> list[object]:
        """A sub-agent's id also occurs in text, where the model finds it to call on it again."""
        own = set()
        for document in documents:
            described = [document, *items_at(document, "messages")]
            own |= {text_at(each, "info", "id") for each in described}
            own |= {text_at(part, "id") for part in _parts(document)}
        text = _ID.sub(
            lambda found: self.copy_id(found[0], owner) if found[0] in own else found[0],
            json.dumps(documents),
        )
        return [_dated_as_fork(each) for each in items_at(json.loads(text))]


def _dated_as_fork(document: object) -> Json:
    """A fork begins after the messages that it copies, which shows that they were paid for."""
    info = object_at(document, "info")
    ends = [count_at(each, "info", "time", "completed") for each in items_at(document, "messages")]
    if last := max(filter(None, ends), default=None):
        info = {**info, "time": {**object_at(info, "time"), "created": last + 1}}
    return {**object_at(document), "info": info}


def _parts(document: object) -> list[object]:
    return [part for each in items_at(document, "messages") for part in items_at(each, "parts")]


def _data_directory(environ: Mapping[str, str]) -> str:
    data = environ.get("XDG_DATA_HOME") or os.path.join(environ.get("HOME", ""), ".local/share")
    return os.path.join(data, "opencode")


class OpenCode(Harness):
    kind = "opencode"
    title = "OpenCode"
    program = native_command = "opencode"
    resume_argument = "--session"
    package = NpmPackage("opencode-ai", "1.19.5")
    arguments = ("acp",)
    # XDG_CONFIG_HOME would work too, but git and every other tool that it runs would follow it.
    home_variable = "OPENCODE_CONFIG_DIR"
    default_home = ".config/opencode"
    staged_files = (
        "opencode.json",
        "opencode.jsonc",
        "AGENTS.md",
        "agent*/**",
        "command*/**",
        "skill*/**",
    )
    project_files = (
        "AGENTS.md",
        "CLAUDE.md",
        "CONTEXT.md",
        *(f".opencode/{name}*/**" for name in ("agent", "command", "plugin", "skill", "tool")),
    )
    project_settings = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json*")
    # It sends a linked file to the provider, and one of an unknown type fails every later turn.
    takes_file_links = False
    login = Login(("auth", "login"))
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENCODE_API_KEY")
    usage_scope = "last_request"
    error_code_key = "errorName"
    storage = _Database()

    def settings(
        self, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        if unconstrained or "OPENCODE_PERMISSION" in environ:
            return {}
        return {"OPENCODE_PERMISSION": json.dumps(dict.fromkeys(_ASKED_FOR, "ask"))}

    def restrictions(
        self, own_subagents: bool, read_only: bool, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        """Its plan mode would still run any command."""
        denied = [*(() if own_subagents else ["task"]), *(["bash", "edit"] if read_only else ())]
        rules = with_members(environ.get("OPENCODE_PERMISSION"), dict.fromkeys(denied, "deny"))
        return {"OPENCODE_PERMISSION": rules} if denied else {}

    def usual_home(self, environ: Mapping[str, str]) -> str | None:
        if environ.get("XDG_CONFIG_HOME") and not environ.get("OPENCODE_CONFIG_DIR"):
            return os.path.normpath(os.path.join(environ["XDG_CONFIG_HOME"], "opencode"))
        return super().usual_home(environ)

    def login_file(self, home: str, environ: Mapping[str, str]) -> str | None:
        return os.path.join(_data_directory(environ), "auth.json")

    def staged_environment(self, home: str) -> dict[str, str]:
        """Its login and conversations lie outside its home, where the host's own user has some."""
        return {"XDG_DATA_HOME": os.path.join(home, "data")}

    def executables(self, program: str, platform: str) -> Sequence[str]:
        """`.bin/opencode` is a stub, which an install script would have replaced."""
        # Unlike the faster build, the baseline one runs on processors without AVX2.
        builds = (platform.replace("x64", "x64-baseline"), platform)
        return [f"opencode-{build}/bin/opencode" for build in builds]

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("build",)

    def usage(self, report: AgentReport) -> Json | None:
        """A request that was cut off counts zero, even in a turn that is said to have ended."""
        usage = super().usage(report)
        return {**usage, "scope": "unspecified"} if usage and not usage["total_tokens"] else usage
