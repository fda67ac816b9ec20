"""The daemon's parts in this process: real SQLite, a fake clock, and no threads."""

from twisted.internet.defer import Deferred, maybeDeferred
from twisted.internet.task import Clock
from twisted.python.failure import Failure

from mjolnir.model.conversation import Conversation
from mjolnir.model.session import Operation, Phase, Project, SessionRecord, StartingPoint
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.store.database import Database
from mjolnir.store.sessions import OPERATIONS, add_session
from mjolnir.store.workspaces import open_workspace


def result_of(work):
    """The result of work that must already be over."""
    results = []
    (work if isinstance(work, Deferred) else Deferred.fromCoroutine(work)).addBoth(results.append)
    assert results, "it is still waiting"
    if isinstance(results[0], Failure):
        results[0].raiseException()
    return results[0]


def session_record(session_id="a" * 32, phase=Phase.RUNNING, **fields):
    names = ("workspace", "title", "profile", "acp", "localhost", "bundle")
    return SessionRecord(session_id, *names, Project(), StartingPoint(), phase, 0, 0, **fields)


class Journal:
    """Makes numbered records."""

    def __init__(self):
        self.ordinal = 0

    def __call__(self, record_type, **fields):
        self.ordinal += 1
        return {"n": self.ordinal, "at": 1000 + self.ordinal, "type": record_type, **fields}

    def accepted(self, command_id, kind="prompt", **fields):
        command = {"command_id": command_id, "kind": kind, "text": command_id, **fields}
        return self("accepted", command=command, digest="digest")

    def begun(self, command_id):
        return [self.accepted(command_id), self("turn_started", command_id=command_id)]

    def said(self, text, role="agent", **fields):
        return self("text", role=role, text=text, **fields)

    def tool(self, call_id, **fields):
        return self("tool", tool_call_id=call_id, fields=fields)

    def ended(self, command_id, kind="completed", usage=None, **outcome):
        ending = {"outcome": {"kind": kind, **outcome}, "evidence": {"kind": "completed"}}
        return self("turn_ended", command_id=command_id, usage=usage, **ending)


class Memory:
    def __init__(self, path):
        self.clock = Clock()
        self.database = Database(str(path), maybeDeferred, maybeDeferred)
        self.database.open()
        self.feed = Feed()
        self.registry = Registry(self.clock, self.database, self.feed)
        self.write(open_workspace, "workspace", "Workspace", 0)

    def read(self, query, *arguments):
        return result_of(self.database.read(query, *arguments))

    def write(self, change, *arguments):
        return result_of(self.database.write(change, *arguments))

    def add_session(self, creation=None, **fields):
        record = session_record(**fields)
        self.write(add_session, record, creation or Operation("none", "create", {}))
        self.write(OPERATIONS.delete, "none")
        return self.registry.load(Snapshot(record, Conversation(), None))
