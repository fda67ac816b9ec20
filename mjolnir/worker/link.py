"""The worker's end of a link: requests in, and the journal out from a cursor."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, cast

from mjolnir.protocol import Json
from mjolnir.protocol.frames import (
    MAX_AGENT_LINE_BYTES,
    OLDEST_VERSION,
    VERSION,
    Greeting,
    ToolCall,
    WireError,
    encode,
)
from mjolnir.protocol.json_values import as_count, as_list, as_object, as_text, parse_object
from mjolnir.protocol.launch import require_checkout
from mjolnir.protocol.lines import LineSplitter
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.journal.journal_file import JournalCursor
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.session import WorkerSession
from mjolnir.worker.tools.calls import ToolCalls

if TYPE_CHECKING:
    from mjolnir.worker.tunnel.server import TunnelServer

_GOODBYE_SECONDS = 1.0


class DaemonLinks:
    """All connections to the socket, of which at most one is attached."""

    def __init__(
        self,
        session: WorkerSession,
        journal: Journal,
        calls: ToolCalls,
        setup: AgentSetup,
        archive: str,
    ) -> None:
        self.session = session
        self.journal = journal
        self.calls = calls
        self.launch = setup.launch
        self.session_id = setup.launch["session_id"]
        self._setup = setup
        self._archive = archive
        self.attached: DaemonLink | None = None
        journal.on_written = self._written
        calls.on_call = self._called

    @cached_property
    def tunnels(self) -> TunnelServer:
        from mjolnir.worker.tunnel.server import TunnelServer

        return TunnelServer(self._setup, self._archive)

    def greeting(self, version: int) -> Greeting:
        return {
            "version": version,
            "session_id": self.session_id,
            "epoch": self.journal.state.epoch,
            "pid": os.getpid(),
            "build": os.path.basename(self._archive),
            "ordinal": self.journal.file.ordinal,
        }

    def detach(self) -> None:
        link, self.attached = self.attached, None
        if link:
            link.drop()
            self.session.controller_left()

    async def close(self) -> None:
        """Give the attached link a moment to take the last records."""
        if self.attached:
            await asyncio.wait([self.attached.finish()], timeout=_GOODBYE_SECONDS)

    def _called(self, call: ToolCall) -> None:
        if self.attached:
            self.attached.send_call(call)

    def _written(self) -> None:
        if self.attached:
            self.attached.send_records()


class DaemonLink(asyncio.Protocol):
    def __init__(self, links: DaemonLinks) -> None:
        self._links = links
        self._file = links.journal.file
        self._loop = asyncio.get_running_loop()
        self._splitter = LineSplitter(MAX_AGENT_LINE_BYTES)
        self._closed: asyncio.Future[None] = self._loop.create_future()
        self._cursor = JournalCursor(0, 0)
        self._congested = False
        self._finishing = False
        self._more: asyncio.Handle | None = None
        self._methods: dict[str | None, Callable[[Json], object]] = {
            "describe": self._describe,
            "tunnel": self._tunnel,
            "hello": self._hello,
            "submit": self._submit,
            "respond": self._respond,
            "run_output": self._run_output,
            "trim": self._trim,
            "answer": self._answer_call,
        }

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set_result(None)
        if self._links.attached is self:
            self._links.detach()

    def data_received(self, data: bytes) -> None:
        for line in self._splitter.feed(data):
            request = line and parse_object(line)
            if line and b"\\u" in line:
                # An id must be the same in memory as in the journal, which has no lone surrogates.
                request = parse_object(encode(request))
            if self._transport.is_closing():
                return
            was_attached = self._links.attached is self
            self._transport.write(encode(self._answer(request or {})))
            if self._links.attached is self and not was_attached:
                # Before the records, so that no turn is seen to end without the calls that it made.
                for call in self._links.calls.open.values():
                    self.send_call(call)
            self.send_records()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self.send_records()

    def send_call(self, call: ToolCall) -> None:
        if not self._transport.is_closing():
            self._transport.write(encode({"call": call}))

    def send_records(self) -> None:
        """Send a piece of what the link lacks. The rest waits in the file, not in memory."""
        if self._more:
            self._more.cancel()
        if self._links.attached is not self or self._congested or self._transport.is_closing():
            return
        if self._cursor.ordinal < self._file.ordinal:
            frames, self._cursor = self._file.read(self._cursor)
            self._transport.write(frames)
        if self._cursor.ordinal < self._file.ordinal:
            self._more = self._loop.call_soon(self.send_records)
        elif self._finishing:
            # Not from inside `resume_writing`, where some versions of asyncio close twice.
            self._loop.call_soon(self._transport.close)

    def drop(self) -> None:
        if not self._closed.done():
            self._transport.abort()

    def finish(self) -> asyncio.Future[None]:
        self._finishing = True
        self.send_records()
        return self._closed

    def _answer(self, request: Json) -> Json:
        try:
            method = self._methods.get(as_text(request.get("method")))
            if method is None:
                raise WireError("invalid", "The line is not a request that this worker knows.")
            return {"id": request.get("id"), "result": method(as_object(request.get("params")))}
        except WireError as error:
            return {"id": request.get("id"), "error": error.to_json()}

    def _describe(self, params: Json) -> Greeting:
        return self._links.greeting(VERSION)

    def _tunnel(self, params: Json) -> Json:
        self._require_meant(params)
        if self._links.attached is self:
            raise WireError("refused", "A tunnel needs a connection of its own.")
        self._links.tunnels.take_over(self._transport)
        return {}

    def _require_meant(self, params: Json) -> None:
        session_id, epoch = self._links.session_id, self._links.journal.state.epoch
        if (params.get("session_id"), params.get("epoch")) != (session_id, epoch):
            raise WireError("stale", f"The worker is of session {session_id}, epoch {epoch}.")

    def _hello(self, params: Json) -> Greeting:
        versions = [v for v in map(as_count, as_list(params.get("versions"))) if v is not None]
        after = as_count(params.get("after"))
        if not versions or after is None:
            raise WireError("invalid", "A hello needs versions and after.")
        version = min(max(versions), VERSION)
        if version < max(min(versions), OLDEST_VERSION):
            raise WireError("stale", f"The worker speaks versions {OLDEST_VERSION} to {VERSION}.")
        self._require_meant(params)
        if not self._file.base <= after <= self._file.ordinal:
            held = f"what follows record {self._file.base}, up to {self._file.ordinal}"
            raise WireError("cursor", f"The cursor is at {after}, but the journal holds {held}.")
        require_checkout(self._links.launch)
        if self._links.attached is not self:
            self._links.detach()
        self._cursor = self._file.cursor(after)
        self._links.attached = self
        return self._links.greeting(version)

    def _submit(self, params: Json) -> Json:
        try:
            require_checkout(self._links.launch)
        except WireError:
            # The next hello fails in the same way, on which the daemon restores a checkpoint.
            self._loop.call_soon(self.finish)
            raise
        return {"ordinal": self._session().submit(params)}

    def _respond(self, params: Json) -> Json:
        self._session().respond(*map(params.get, ("elicitation_id", "action", "content")))
        return {}

    def _answer_call(self, params: Json) -> Json:
        self._session()
        call_id, text = as_text(params.get("call_id")) or "", as_text(params.get("text")) or ""
        self._links.calls.answer(call_id, text, params.get("failed") is True)
        return {}

    def _run_output(self, params: Json) -> Json:
        return {"output": self._links.session.run_commands.output(str(params.get("name")))}

    def _trim(self, params: Json) -> Json:
        self._session()
        through = as_count(params.get("through"))
        if through is None or through > self._cursor.ordinal:
            raise WireError("invalid", "Only records that this link has received can be trimmed.")
        try:
            self._file.trim(through)
        except OSError as error:
            raise WireError("failed", f"The journal cannot be trimmed: {error}") from error
        finally:
            self._cursor = self._file.cursor(self._cursor.ordinal)
        return {}

    def _session(self) -> WorkerSession:
        if self._links.attached is not self:
            raise WireError("refused", "A link must say hello first.")
        return self._links.session
