"""A blocking client for a worker's socket, which checks what the daemon relies on."""

import itertools
import socket
import uuid

import orjson

from mjolnir.protocol import frames
from mjolnir.system.unix_socket import socket_address
from mjolnir.system.worker_directory import SOCKET_NAME

PATIENCE = 90


class WorkerLink:
    """`records` holds all that has been read. Each frame must be one that orjson takes."""

    def __init__(self, directory):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(PATIENCE)
        self._frames = self._socket.makefile("rb")
        try:
            with socket_address(f"{directory}/{SOCKET_NAME}") as address:
                self._socket.connect(address)
        except OSError:
            self.close()
            raise
        self._ids = itertools.count(1)
        self.cursor = 0
        self.records = []

    def close(self):
        self._frames.close()
        self._socket.close()

    def send(self, data):
        self._socket.sendall(data)

    def read(self):
        """The next frame, or EOFError."""
        line = self._frames.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        frame = orjson.loads(line)
        if "n" in frame:
            assert frame["n"] == self.cursor + 1
            self.cursor += 1
            self.records.append(frame)
        return frame

    def reply(self):
        """The next response's result. Its error is raised as a WireError."""
        while "n" in (frame := self.read()):
            pass
        if "error" in frame:
            raise frames.WireError(**frame["error"])
        return frame["result"]

    def request(self, method, /, **params):
        self.send(frames.encode({"id": next(self._ids), "method": method, "params": params}))
        return self.reply()

    def hello(self, session_id, epoch, after=0, versions=(frames.OLDEST_VERSION, frames.VERSION)):
        self.cursor = after
        params = {"session_id": session_id, "epoch": epoch, "after": after, "versions": versions}
        return self.request("hello", **params)

    def submit(self, kind, command_id=None, **fields):
        """Submit a command, and return its id."""
        command_id = command_id or uuid.uuid4().hex
        self.request("submit", command_id=command_id, kind=kind, **fields)
        return command_id

    def prompt(self, text, command_id=None):
        return self.submit("prompt", command_id, text=text)

    def found(self, kind, after=0, **fields):
        """The records read so far that are of this type and have these fields."""
        return [record for record in self.records if _matches(record, kind, after, fields)]

    def wait_for(self, kind, after=0, **fields):
        """The first such record, read already or yet to come."""
        for record in itertools.chain(self.records, iter(self.read, None)):
            if _matches(record, kind, after, fields):
                return record
        raise AssertionError

    def catch_up(self):
        ordinal = self.request("describe")["ordinal"]
        while self.cursor < ordinal:
            self.read()

    def ending(self, command_id):
        """A prompt's `turn_ended` record, with the agent's text added as `text`."""
        ended = self.wait_for("turn_ended", command_id=command_id)
        started = [*self.found("turn_started", command_id=command_id), ended][0]
        texts = self.found("text", after=started["n"], role="agent")
        return {**ended, "text": "".join(each["text"] for each in texts if each["n"] < ended["n"])}

    def command(self, kind, **fields):
        """Submit a command, and return its `command_ended` record."""
        return self.wait_for("command_ended", command_id=self.submit(kind, **fields))

    def turn(self, text):
        return self.ending(self.prompt(text))


def _matches(record, kind, after, fields):
    wanted = {"type": kind, **fields}
    return record.get("n", 0) > after and all(record.get(k) == v for k, v in wanted.items())
