"""The files in a worker's directory."""

from __future__ import annotations

import fcntl
import os
import socket

from mjolnir.system.unix_socket import socket_address

# Every process of a worker has this variable. Its value stands for the directory.
MARK_VARIABLE = "MJ_WORKER_MARK"

SOCKET_NAME = "worker.sock"
JOURNAL = "journal"
LOCK = "worker.lock"
WORKER_LOG = "worker.log"
AGENT_LOG = "agent.log"
HOME = "home"
HISTORY = "history"
LABEL = "label.json"
# It exists once the copied files lead to the checkout.
RELOCATED = "relocated"
REFUSALS = "refusals.sock"
ATTACHMENTS = "attachments"
BIN = "bin"
# Below BIN: the scripts that come first on the agent's PATH.
ON_PATH = "path"
# Below BIN: the scripts that take the place of Git's own programs.
GIT_PROGRAMS = "git-core"
# Below BIN: the files that the agent's options name.
OPTIONS = "options"


def attachment_file(directory: str, attachment_id: str, name: str) -> str:
    return os.path.join(directory, ATTACHMENTS, attachment_id, name)


def option_file(directory: str, option: str) -> str:
    return os.path.join(directory, BIN, OPTIONS, f"{option}.json")


def tool_socket(directory: str, server: str) -> str:
    return os.path.join(directory, f"tools-{server}.sock")


def open_private(path: str, flags: int) -> int:
    """An opener for `open`: whatever the umask, only the owner can read what it creates."""
    return os.open(path, flags, 0o600)


def open_lock(directory: str) -> int:
    """The file that a running worker keeps locked, and that holds its process id."""
    return open_private(os.path.join(directory, LOCK), os.O_RDWR | os.O_CREAT)


def try_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def write_pid(lock: int) -> None:
    # A fixed width overwrites the last id whole.
    os.pwrite(lock, b"%10d\n" % os.getpid(), 0)


def read_pid(lock: int) -> int | None:
    """The last worker's process id, which another process may have by now."""
    text = os.pread(lock, 16, 0).strip()
    return int(text) if text.isdigit() else None


def is_listening(directory: str) -> bool:
    path = os.path.join(directory, SOCKET_NAME)
    with socket.socket(socket.AF_UNIX) as probe, socket_address(path) as address:
        probe.setblocking(False)
        return probe.connect_ex(address) == 0
