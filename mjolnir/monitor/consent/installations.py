"""Making and undoing the changes that a permission stands for. Everything here blocks."""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from attrs import frozen

from mjolnir.model.errors import Failed
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.consent.declarations import AgentDeclaration, FileChange, HookTarget, Installer
from mjolnir.monitor.consent.edits import Edit
from mjolnir.monitor.consent.files import read_text, write_text
from mjolnir.monitor.consent.json_text import Malformed
from mjolnir.monitor.consent.receipts import Receipt, Receipts, load_receipts, save_receipts

_BYTE_ORDER_MARK = "\ufeff"


@frozen
class Installations:
    """A receipt is stored before a file changes, and no file is opened to undo what has none."""

    _path: str
    _home: AgentHome
    _daemon: HookTarget

    def install(self, agent: AgentDeclaration, key: str, installer: Installer) -> None:
        receipts = load_receipts(self._path)
        prefix = f"{agent.name}/{key}/"
        if installer.needs_version and not _installed(receipts, prefix):
            require_version(agent, installer.needs_version, self._home)
        folder = installer.folder.of(self._home)
        changes = {prefix + each.file: each for each in installer.changes(self._daemon)}
        wanted = [(path, name) for name in changes if (path := _locate(changes[name], folder))]
        # One malformed file leaves the others alone too.
        for path, name in wanted:
            _edited(path, read_text(path) or "", changes[name].edit.add)
        for path, name in _installed(receipts, prefix):
            if (path, name) not in wanted and name in changes:
                self._remove(receipts, path, name, changes[name].edit)
        for path, name in wanted:
            self._add(receipts, path, name, changes[name].edit)

    def undo(self, agent: AgentDeclaration, key: str, installer: Installer) -> None:
        receipts = load_receipts(self._path)
        prefix = f"{agent.name}/{key}/"
        if installed := _installed(receipts, prefix):
            edits = {prefix + each.file: each.edit for each in installer.changes(self._daemon)}
            for path, name in installed:
                if name in edits:
                    self._remove(receipts, path, name, edits[name])

    def _add(self, receipts: Receipts, path: str, name: str, edit: Edit) -> None:
        found = read_text(path)
        text = _edited(path, found or "", edit.add)
        receipt = receipts.files.get(path)
        if receipt and name in receipt.changes and text == found:
            return
        if receipt is None or found is None:
            others = receipt.changes if receipt else []
            receipt = Receipt(found is not None, found or "", _digest(found or ""), others)
        receipts.files[path] = receipt
        receipts.directories += _missing_directories(path)
        receipt.changes = sorted({*receipt.changes, name})
        _advance(receipt, found or "", text)
        if receipt.original is not None:
            receipt.original = _edited(path, receipt.original, edit.remove)
        save_receipts(self._path, receipts)
        _replace(path, found, text)

    def _remove(self, receipts: Receipts, path: str, name: str, edit: Edit) -> None:
        receipt = receipts.files[path]
        others = [each for each in receipt.changes if each != name]
        if (found := read_text(path)) is not None:
            text = _edited(path, found, edit.remove)
            _advance(receipt, found, text)
            if not others and receipt.original is not None:
                text = receipt.original
            is_needless = not others and not receipt.existed and text.strip() in ("", "{}")
            _replace(path, found, None if is_needless else text)
        receipt.changes = others
        if not others:
            del receipts.files[path]
        for directory in sorted(receipts.directories, reverse=True):
            if path.startswith(directory + os.sep):
                with suppress(OSError):
                    os.rmdir(directory)
        receipts.directories = sorted(set(filter(os.path.isdir, receipts.directories)))
        save_receipts(self._path, receipts)


def _installed(receipts: Receipts, prefix: str) -> list[tuple[str, str]]:
    files = receipts.files
    return [
        (path, name) for path in files for name in files[path].changes if name.startswith(prefix)
    ]


def _locate(change: FileChange, folder: str) -> str | None:
    with _reporting(os.path.join(folder, change.file)):
        file = change.choose(folder) if change.choose else change.file
    return file and os.path.join(folder, file)


def _edited(path: str, text: str, edit: Callable[[str], str]) -> str:
    body = text.removeprefix(_BYTE_ORDER_MARK)
    with _reporting(path):
        return text[: len(text) - len(body)] + edit(body)


@contextmanager
def _reporting(path: str) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise Failed(f"{path} is malformed: {error}") from None
    except RecursionError:
        raise Failed(f"{path} is malformed: it is nested too deeply") from None


def _advance(receipt: Receipt, found: str, text: str) -> None:
    if receipt.digest != _digest(found):
        receipt.original = None
    receipt.digest = _digest(text)


def _replace(path: str, found: str | None, text: str | None) -> None:
    """None stands for no file."""
    if text == found:
        return
    if read_text(path) != found:
        raise Failed(f"{path} was being changed by another program; answer again")
    if text is not None:
        write_text(path, text)
        return
    try:
        os.unlink(os.path.realpath(path))
    except OSError as error:
        raise Failed(f"{path} cannot be removed: {error.strerror}") from None


def _missing_directories(path: str) -> Iterator[str]:
    while not os.path.lexists(path := os.path.dirname(path)):
        yield path


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


_TIMEOUT_SECONDS = 10
_VERSION = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}")


def require_version(agent: AgentDeclaration, least: str, home: AgentHome) -> None:
    """One that is not on the daemon's PATH, or does not say, is given the benefit. Blocks."""
    if (executable := agent.executable(home)) is None:
        return
    try:
        output = subprocess.run(
            [executable, "--version"],
            env=home.environ,
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return
    found = _VERSION.search(output.decode(errors="replace"))
    if found and _numbers(found[0]) < _numbers(least):
        raise Failed(
            f"{agent.display_name} {found[0]} is below the required version {least}; "
            "update it, and grant again"
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
