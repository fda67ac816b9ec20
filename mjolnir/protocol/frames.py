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
    hello     {versions, session_id, epoch, after}   -> Greeting; replaces any earlier link
    submit    Command                                -> {ordinal}, once the command is on disk
    respond   {elicitation_id, action, content?}     -> {}; the content is never journaled
    trim      {through}                              -> {}; forgets records up to that ordinal
    answer    {call_id, text, failed}                -> {}; ends a tool call, if that is still open

`versions` is the oldest and the newest that the daemon speaks. The last four methods need a
`hello` first, and the records that they cause may arrive before their response.

The worker sends `{"call": Call}` when its agent calls one of the daemon's tools, and again after
each `hello` until it is answered. Neither a call nor its answer is journaled.
"""

from __future__ import annotations

import errno
import json
from typing import Any, Literal, TypedDict

Json = dict[str, Any]

VERSION = 1
OLDEST_VERSION = 1

# A login shell can print before we do. The daemon skips everything up to this line.
GREETING = b"mjolnir-worker-job 1"

SOCKET_NAME = "worker.sock"

# The purpose of a hold that the next lifecycle operation releases, whoever made it.
LIFECYCLE_HOLD = "lifecycle"
# Of a hold that lasts while a person runs the agent themselves.
TERMINAL_HOLD = "terminal"
# The purpose of a limit that stands until the daemon has looked at quota and budgets.
UNREVIEWED = "limit_review"
# The purpose of the prompt that continues a turn after a quota stop. It goes before the queue.
QUOTA_RECOVERY = "quota_recovery"

MAX_AGENT_LINE_BYTES = 64 * 2**20
# A record holds at most one line from the agent, and cleaning its text can lengthen it.
MAX_FRAME_BYTES = 3 * MAX_AGENT_LINE_BYTES + 2**20
MAX_NESTING = 100
MAX_QUEUED_PROMPTS = 256
MAX_PENDING_MAIL = 256
# How many turns mail may start between two prompts of the user's.
MAX_WAKES = 100

ErrorCode = Literal[
    "invalid",  # The request is malformed, or an answer does not fit its question.
    "unknown",  # It names something that does not exist.
    "refused",  # It cannot be done in this state.
    "failed",  # It was attempted, and went wrong.
    "full",  # Likewise, for lack of room on the disk.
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


class Seed(TypedDict):
    """All that the daemon has stored of a session. A worker whose journal is behind adopts it."""

    state: Json  # `SessionState.to_json()`
    known: dict[str, tuple[int, str]]  # Command id -> its ordinal and digest.
    commands: dict[str, Json]  # Command id -> the command, for those that are still open.


class Call(TypedDict):
    id: str
    server: str
    tool: str
    arguments: Json
    ordinal: int  # The last record before it.


class ToolServerOffer(TypedDict):
    name: str
    for_agent: bool  # If not, only scripts can reach it.
    tools: list[Json]  # As MCP lists them.


Access = Literal["hidden", "read", "write"]

# In a sandbox's variables, this becomes the address of its proxy. `/N` after it names a route.
PROXY_URL = "http://mjolnir-proxy.invalid"


class ProviderLogin(TypedDict):
    placeholder: str
    file: str
    keys: list[str]  # The way to the token in the file's JSON.


class ProviderRoute(TypedDict):
    url: str
    secrets: dict[str, str]  # Placeholder -> what the provider is sent in its place.
    login: ProviderLogin | None


class Network(TypedDict):
    hosts: list[str]
    routes: list[ProviderRoute]
    environment: dict[str, str]  # For the proxy alone: this machine's own proxy and authorities.
    bubblewrap: str  # The program.


class Confinement(TypedDict):
    paths: dict[str, Access]  # The innermost decides.
    network: Network | None  # With one it is a sandbox, where every other path is hidden.
    directory: str  # The worker's.


class _Extras(TypedDict, total=False):
    # These three are on unless they are given as false.
    jev: bool  # Read replies, and retry transient failures.
    continuation: bool  # With jev, prompt again when a reply leaves the work unfinished.
    own_subagents: bool  # Leave the harness its own way of delegating.

    read_only: bool  # Run in a mode that changes nothing, and refuse every permission.
    tool_servers: list[ToolServerOffer]
    instructions: str  # Goes, unseen and unjournaled, before the first prompt of a conversation.
    git_config: list[tuple[str, str]]
    scripts: dict[str, str]  # Path below `bin` in the worker's directory -> the program's text.
    scratch: list[str]  # Directories to make, whose contents Git ignores.
    confinement: Confinement | None
    sources: dict[str, str]  # The path of each of the person's repositories -> its clone.
    copied: list[str]  # The patterns of the ignored files that came from the first of those.


class Launch(_Extras):
    """The request of the `start` job. It holds secrets, so it never reaches the disk.

    The `probe` job takes one without session_id, epoch, seed and commands, and with `model` if
    wanted. It uses directories of its own, and returns {"options": [as in the record]}.
    """

    directory: str  # The worker's own: journal, socket, lock, logs.
    session_id: str
    epoch: int
    harness: str
    command: list[str] | None  # The profile's whole command line, else the harness's own.
    executable: str | None  # What the `install` job found.
    harness_options: Json  # The profile's keys that only its harness reads.
    home: str | None  # None gives the agent a private home, `home` in the worker's directory.
    home_variable: str | None  # Replaces the harness's own.
    environment: dict[str, str]
    cwd: str
    extra_roots: list[str]
    unconstrained: bool  # Run in the freest mode, and grant what the agent still asks.
    umask: int
    seed: Seed
    absence: str | None  # What the target said of the worker that this one replaces.
    commands: list[Json]  # Submitted, as over a link, before anything is dispatched.


# Who wrote a prompt that is not the user's. Only the worker gives a command an origin.
Origin = Literal[
    "retry",  # attempt (from 1), not_before_ms. The last turn again, after a transient failure.
    "continuation",  # The last reply left the work unfinished.
    "mailbox",  # All pending mail, for an idle agent.
    "agent",  # A turn that the agent began by itself. The text is its description.
]

# A command is {"command_id": ..., "kind": ...} with the fields listed here.
CommandKind = Literal[
    # text, queue?, origin?: Origin. Ends with `turn_ended`. One that arrives during a turn is
    # steered into it, unless it has `queue`, is a slash command, or has something to wait for.
    # With `routine` it is the daemon's, and is no sign that the user is there.
    "prompt",
    # Queued like a prompt, and in the queue until it ends. Starts a new conversation, records
    # `cleared`, and cancels the open briefs. If it fails, the old conversation goes on.
    "clear",
    # target?, spent_budget?. Cancels the running turn or the armed retry, if any, and the queue
    # goes on. With `target` it cancels only the turn with that command id. `spent_budget` says
    # which budget is the cause.
    "interrupt",
    "clear_queue",  # Cancels all that is queued, an armed retry included. Mail stays.
    "barrier",  # purpose. Closes the gate until it is released or the link is lost.
    "hold",  # purpose, park. Closes the gate until released. `park` keeps the agent stopped.
    # purpose, hold?: why, as the API shows it. A hold for quota or a budget, which no lifecycle
    # operation waits for or releases.
    "limit",
    # purpose: budget|quota. Until it is released, the end of a turn leaves a limit, `UNREVIEWED`.
    # For quota, only a turn that had news of it does.
    "meter",
    "release",  # target: the command id of one of those four. Harmless if that has ended.
    # script, purpose. Runs at once, whatever the gate, and never twice. Prompts wait for it. Its
    # output is `text` of role terminal, with the command's id as message_id. It fails as
    # nonzero_exit, signaled, timed_out, command_failed, runtime_stopped or worker_restarted.
    "shell",
    # text. Goes, unseen, before the next prompt that is not a slash command, and then ends.
    # The kind shell would run it as a command, so there it waits for another kind of agent.
    "brief",
    # key, value. Applied once the agent is ready, whatever the gate or the turn. Prompts wait for
    # it. It is `rejected` with the agent's reason or while parked, and `failed` as timed_out.
    "set_config",
    # text, wake?. Ends when it is delivered: steered after a tool call, before the next prompt's
    # text, or with `wake` as a prompt of its own. The kind shell refuses it.
    "mail",
    "stop_task",  # task_id. Refused unless `tasks` lists it with can_stop.
]

# A record is {"n": ordinal, "at": milliseconds, "type": ...} with the fields listed here.
RecordType = Literal[
    "worker_started",  # epoch, pid, build
    "agent_starting",
    "agent_ready",  # pid, native_id, resumed, tasks_known: true if it reports its tasks, or null
    "agent_stopped",  # reason, message, failed: whether it could not be started at all
    "accepted",  # command, digest
    # command_id, instructed?: true if the launch's instructions go with it. On disk before the
    # prompt is written to the agent.
    "turn_started",
    # command_id, outcome: Outcome, evidence: Evidence, usage?, diagnostic?, retried_as?,
    # steered_into?, quota_recovery?. A retry or a continuation is accepted just before it. The
    # prompts that were steered into the turn end just after it, with the same fields but no usage.
    "turn_ended",
    # command_id, of a prompt or of mail. On disk before it is offered to the running turn. If the
    # agent never says what became of it, it ends unsuccessfully, and is not sent again.
    "steering",
    "steered",  # command_id, into: the running prompt's id. Mail just ends instead.
    "unsteered",  # command_id. The agent did not take it, so it waits where it was.
    "command_ended",  # command_id, outcome: succeeded|cancelled|rejected|failed, reason?, message?
    "text",  # role: agent|thought|terminal, text, message_id?. Consecutive chunks are merged.
    "tool",  # tool_call_id, fields: what an ACP tool call or its update sets, under ACP's names
    "plan",  # entries, as in ACP
    "notice",  # text: for the transcript, from Mjolnir or the adapter rather than the model
    "options",  # options: [{key, label, current, choices: [{value, name, description?}]}]
    "setting",  # key, value: a `set_config` that was applied, and is again at each start and clear
    "cleared",  # native_id: of the new conversation
    # tasks: [{id, command, started_at_ms, can_stop}], all there are. One that has ended stays,
    # without can_stop, until it is clear whether the agent begins a turn over it.
    "tasks",
    # used, size, cost?: {amount, currency}, quota?: [{used_percent, window_minutes, resets_at}]
    "context",
    "spent",  # models: {model: its five counts of tokens}, for the running turn so far
    "asked",  # request: an elicitation as the API shows it
    "answered",  # elicitation_id, action: accept|decline|cancel|cleared
]


class _OutcomeKind(TypedDict):
    kind: Literal["completed", "input_required", "cancelled", "rejected", "interrupted", "failed"]


class Outcome(_OutcomeKind, total=False):
    """How a turn ended. Every unsuccessful kind has a reason and a message."""

    reason: str
    message: str
    stop_reason: str


class _EvidenceKind(TypedDict):
    kind: Literal["completed", "rejected", "interrupted"]


class Evidence(_EvidenceKind, total=False):
    """What the harness did, unjudged: `completed` says only that it returned."""

    stop_reason: str
    message: str
