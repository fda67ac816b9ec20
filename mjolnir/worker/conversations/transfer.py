"""The two jobs: which way an agent's conversation travels, and what is asked of both."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import cast

from mjolnir.confinement.request import confining
from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.storage import ExportedStorage, TranscriptStorage, is_plain_name
from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.launch import Access, Launch
from mjolnir.system import worker_directory
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import Tree, find, is_within, named
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.acp.agent_command import AgentCommand, agent_command, agent_home
from mjolnir.worker.checkout.checkpoints.agent_files import AgentFiles
from mjolnir.worker.conversations import transcripts
from mjolnir.worker.conversations.copies import is_file, later
from mjolnir.worker.conversations.exports import AgentDatabase

_WHOLE_HOME = [f"{worker_directory.HOME}/**"]


class ConversationTransfer:
    def __init__(self, request: Json, note: Callable[[str], None]) -> None:
        if request["harness"] not in HARNESSES:
            raise WireError("unknown", f"there is no kind of agent called {request['harness']!r}")
        self._harness = HARNESSES[request["harness"]]
        self._launch = cast(Launch, {**request, "session_id": ""})
        self._native_id: str = request["native_id"]
        self._native_ids = [self._native_id, *filter(is_plain_name, request.get("also", ()))]
        self._borrowed = bool(request.get("borrowed"))
        self._spared: str | None = request.get("spared")
        self._note = note
        self._directory = os.path.realpath(request["directory"])
        self._home = os.path.realpath(self._harness.files_directory(agent_home(self._launch)))
        self._staging = os.path.realpath(request["staging"])
        private_home = os.path.join(self._directory, worker_directory.HOME)
        if not is_within(self._staging, self._directory) or is_within(private_home, self._staging):
            raise WireError("invalid", "staging must be a directory of its own in the worker's")

    def gather(self) -> AgentFiles | None:
        storage = self._harness.storage
        if storage is None:
            whole = self._launch["home"] is None and find(self._directory, _WHOLE_HOME)
            return AgentFiles(root=self._directory, files=_WHOLE_HOME) if whole else None
        if not self._has_usable_id():
            return None
        native = None
        if isinstance(storage, TranscriptStorage):
            folders = transcripts.folders_of(storage, self._home, self._spared)
            native = transcripts.gather(storage, folders, self._native_ids, self._staging)
        elif database := self._database(storage):
            native = database.gather(self._native_id)
        if native is None:
            self._note(f"{self._harness.title} has no record of the conversation to carry")
        return native

    def restore(self) -> None:
        storage, cwd = self._harness.storage, self._launch["cwd"]
        if storage is None:
            self._restore_private_home()
        elif not self._has_usable_id():
            pass
        elif isinstance(storage, TranscriptStorage):
            for native_id in reversed(self._native_ids):
                folders = transcripts.folders_of(storage, self._home, self._spared)
                transcripts.restore(
                    storage, self._home, folders, native_id, self._staging, cwd, self._borrowed
                )
        elif database := self._database(storage):
            owner = self._launch["directory"] if self._borrowed else None
            database.restore(self._native_id, cwd, copy_for=owner)
        remove_tree(self._staging)

    def _restore_private_home(self) -> None:
        source, worker = Tree(self._staging), Tree(self._directory)
        for path in find(self._staging, _WHOLE_HOME) if self._launch["home"] is None else ():
            carried, held = os.path.join(source.root, path), os.path.join(worker.root, path)
            both = is_file(source, path) and is_file(worker, path)
            missing = source.status(path) and not worker.status(path)
            if missing or (both and later(held, carried) == carried):
                os.replace(carried, worker.make_parents(path))

    def _has_usable_id(self) -> bool:
        usable = is_plain_name(self._native_id)
        if not usable:
            shown = named([self._native_id[:80]])
            self._note(f"{shown} is not an id that {self._harness.title} gives a conversation")
        return usable

    def _database(self, storage: ExportedStorage) -> AgentDatabase | None:
        argv, environment = agent_command(self._launch, self._harness, "", os.environ)[:2]
        subcommand = self._harness.arguments[0]
        if subcommand not in argv[1:]:
            self._note(f"The profile's command has no `{subcommand}` for another to replace")
            return None
        # With the mark, a worker that clears away what its agent left would end this too.
        del environment[MARK_VARIABLE]
        # The agent can change its own program and settings. A sandbox holds this whole job.
        confinement = self._launch.get("confinement")
        hiding = None if confinement and confinement["network"] else confinement
        os.makedirs(agent_home(self._launch), exist_ok=True)
        own: dict[str, Access] = {agent_home(self._launch): "write", self._staging: "write"}
        prefix, added = confining(hiding, sys.argv[0], own)
        command = AgentCommand([*prefix, *argv[: argv.index(subcommand, 1)]], environment | added)
        return AgentDatabase(storage, command, self._staging)
