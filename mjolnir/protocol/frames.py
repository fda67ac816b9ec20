"""The frames that pass between the daemon and a target, for both ends.

Every frame is one line of JSON. There are two conversations.

A *job* is a short-lived process, `python3 ARCHIVE NAME`. It reads one request frame, then any
`{"data": N}` frames, each followed by N raw bytes and the last with N = 0. It writes `GREETING`,
any `{"progress": ...}` and `{"data": N}` frames, and then `{"result": ...}` or `{"error": ...}`.
Its standard input stays open: end of file there means that nobody wants the result.

A *link* is a connection to a running worker's socket. The daemon sends requests,
`{"id": N, "method": NAME, "params": {...}}`, and each gets `{"id": N, "result": {...}}` or
`{"id": N, "error": {"code": ..., "message": ...}}`. After `hello`, the worker also sends every
journal record past the cursor, in order, and only once it is on disk.

    describe  {}                                     -> Greeting, without attaching
    tunnel    {session_id, epoch}                    -> {}; the rest is as `tunnel.py` says
    hello     {versions, session_id, epoch, after}   -> Greeting; replaces any earlier link
    submit    Command                                -> {ordinal}, once the command is on disk
    respond   {elicitation_id, action, content?}     -> {}; the content is never journaled
    trim      {through}                              -> {}; forgets records up to that ordinal
    answer    {call_id, text, failed}                -> {}; ends a tool call, if that is still open

`versions` is the oldest and the newest that the daemon speaks. The last four methods need a
`hello` first, and the records that they cause may arrive before their response.

The worker sends `{"call": ToolCall}` when its agent calls one of the daemon's tools, and again
after each `hello` until it is answered. Neither a call nor its answer is journaled.
"""

from __future__ import annotations

import errno
import json
from typing import Literal, TypedDict

from mjolnir.protocol import Json

VERSION = 1
OLDEST_VERSION = 1

# A login shell can print before we do. The daemon skips everything up to this line.
GREETING = b"mjolnir-worker-job 1"

# Run in place of a job that must see no more than the agent does. It reads one frame,
# {job, confinement}, and becomes that job, whose request follows.
HIDDEN_JOB = "hidden"

# On the daemon's machine, the job server is sent each job's name, padded with spaces to this.
JOB_NAME_BYTES = 32

# The first line from the `bridge`, which joins a link to a worker on another machine.
CONNECTED = b"mjolnir-bridge connected\n"
ABSENT = b"mjolnir-bridge absent\n"


MAX_AGENT_LINE_BYTES = 64 * 2**20
# A record holds at most one line from the agent, and cleaning its text can lengthen it.
MAX_FRAME_BYTES = 3 * MAX_AGENT_LINE_BYTES + 2**20

ErrorCode = Literal[
    "invalid",  # The request is malformed, or an answer does not fit its question.
    "unknown",  # It names something that does not exist.
    "refused",  # It cannot be done in this state.
    "failed",  # It was attempted, and went wrong.
    "full",  # Likewise, for lack of room on the disk.
    "missing",  # The checkout that was made for the session is no longer there.
    "stale",  # hello: the worker is of another session, epoch or wire version.
    "cursor",  # hello: the journal does not hold what follows the cursor.
]


class WireError(Exception):
    """A failure to report to the other end, in a sentence written for the user."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code: ErrorCode = code

    def to_json(self) -> Json:
        return {"code": self.code, "message": str(self)}


def code_of(error: WireError | OSError) -> ErrorCode:
    if isinstance(error, WireError):
        return error.code
    return "full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "failed"


def encode(frame: object) -> bytes:
    """One frame. SQLite and orjson reject a lone surrogate, so each becomes U+FFFD."""
    text = json.dumps(frame, ensure_ascii=False, separators=(",", ":"), allow_nan=False) + "\n"
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


class Greeting(TypedDict):
    version: int
    session_id: str
    epoch: int
    pid: int
    build: str  # The name of the archive that the worker runs from.
    ordinal: int  # The last record on disk.


class ToolCall(TypedDict):
    id: str
    server: str
    tool: str
    arguments: Json
    ordinal: int  # The last record before it.
