"""Conversations in a database, which pass through the agent's own export and import commands."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Sequence

from mjolnir.harnesses.storage import ExportedStorage, StoredConversation, is_plain_name
from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import Tree, find, named, read_bytes
from mjolnir.worker.acp.agent_command import AgentCommand
from mjolnir.worker.checkout.checkpoints.agent_files import AgentFiles
from mjolnir.worker.conversations.copies import install, is_file

# In an archive: ID/export.json and ID/results/NAME below this. The number is the format's.
CARRIED = "exports-1"

_EXPORT = "export.json"
_RESULTS = "results"
_REVISION = "revision"
_TIMEOUT_SECONDS = 600
_ERROR_CHARACTERS = 500


class AgentDatabase:
    def __init__(self, storage: ExportedStorage, command: AgentCommand, staging: str) -> None:
        """`command` runs the agent's program, with no arguments yet."""
        self._storage = storage
        self._command = command
        self._staging = Tree(staging)
        self._results = Tree(os.path.realpath(storage.results_directory(command.environment)))

    def gather(self, native_id: str) -> AgentFiles | None:
        """Each export starts the agent, so those that an earlier run left are used if current."""
        entries = self._list([native_id])
        if native_id not in entries:
            return None
        for each, entry in entries.items():
            directory, revision = f"{CARRIED}/{each}", entry.revision.encode()
            if read_bytes(self._staging.make_parents(f"{directory}/{_REVISION}")) != revision:
                self._export(each, self._staging.directory(directory))
                self._staging.write(f"{directory}/{_REVISION}", [revision])
        patterns = (_EXPORT, f"{_RESULTS}/*")
        files = [f"{CARRIED}/{each}/{pattern}" for each in entries for pattern in patterns]
        return AgentFiles(root=self._staging.root, files=files)

    def restore(self, native_id: str, cwd: str, copy_for: str | None) -> None:
        documents = self._carried(native_id)
        for each, document in documents.items():
            for name in self._storage.results(document):
                path = f"{CARRIED}/{each}/{_RESULTS}/{name}"
                if is_file(self._staging, path) and not self._results.status(name):
                    os.makedirs(self._results.root, exist_ok=True)
                    install(os.path.join(self._staging.root, path), self._results, name)
        wanted = list(documents.values())
        if copy_for is not None:
            wanted = self._storage.copies(wanted, copy_for)
        elif len(wanted) > 1:
            wanted = self._without_false_subagents(documents)
        for document in wanted:
            path = self._fresh("import.json")
            with open(path, "x") as file:
                json.dump(document, file)
            self._run(self._storage.import_arguments(path), cwd, self._fresh("output"))

    def _export(self, native_id: str, directory: str) -> None:
        remove_tree(directory)
        os.makedirs(os.path.join(directory, _RESULTS))
        path = os.path.join(directory, _EXPORT)
        self._run(self._storage.export_arguments(native_id), self._staging.root, path)
        document = _load(path)
        if self._storage.header(document).native_id != native_id:
            raise WireError("failed", f"the agent did not export the conversation {native_id}")
        for name in self._storage.results(document):
            if is_file(self._results, name):
                source = os.path.join(self._results.root, name)
                shutil.copy2(source, os.path.join(directory, _RESULTS))

    def _carried(self, native_id: str) -> dict[str, object]:
        """The conversation and then its sub-agents. Whatever else was carried is passed over."""
        children: dict[str | None, dict[str, object]] = {}
        for path in find(self._staging.root, [f"{CARRIED}/*/{_EXPORT}"]):
            name = path.split("/")[1]
            if is_plain_name(name) and is_file(self._staging, path):
                document = self._storage.confined(_load(os.path.join(self._staging.root, path)))
                header = self._storage.header(document)
                if header.native_id == name and (header.parent or name == native_id):
                    parent = None if name == native_id else header.parent
                    children.setdefault(parent, {})[name] = document
        found: dict[str, object] = {}
        pending: list[str | None] = [None]
        while pending:
            generation = children.pop(pending.pop(), {})
            found.update(generation)
            pending += generation
        return found

    def _without_false_subagents(self, documents: dict[str, object]) -> list[object]:
        """A document may claim as a sub-agent a conversation that is known here to be none."""
        held = self._list(list(documents))
        return [
            document
            for each, document in documents.items()
            if each not in held or held[each].parent == self._storage.header(document).parent
        ]

    def _list(self, native_ids: Sequence[str]) -> dict[str, StoredConversation]:
        path = self._fresh("listing.json")
        self._run(self._storage.list_arguments(native_ids), self._staging.root, path)
        entries = self._storage.entries(_load(path))
        return {each: entry for each, entry in entries.items() if is_plain_name(each)}

    def _fresh(self, name: str) -> str:
        os.makedirs(self._staging.root, 0o700, exist_ok=True)
        remove_tree(path := self._staging.make_parents(name))
        return path

    def _run(self, arguments: Sequence[str], cwd: str, output: str) -> None:
        """The output goes to a file, because an agent may exit before a pipe has taken it all."""
        argv, environment = self._command
        what = f"the agent's `{arguments[0]}` command"
        try:
            with open(output, "xb") as file:
                done = subprocess.run(
                    [*argv, *arguments],
                    cwd=cwd,
                    env={**environment, "PWD": cwd, "NO_COLOR": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=subprocess.PIPE,
                    timeout=_TIMEOUT_SECONDS,
                    check=False,
                )
        except subprocess.TimeoutExpired:
            raise WireError("failed", f"{what} did not end in {_TIMEOUT_SECONDS} s") from None
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[:_ERROR_CHARACTERS]
            raise WireError("failed", f"{what} exited with {done.returncode}: {named([said])}")


def _load(path: str) -> object:
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise WireError("failed", f"{path} is not the JSON that it should be: {error}") from None
