"""Routes for diagnostics and profiles, for the daemon's own user."""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import define, frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir import __version__
from mjolnir.concurrency import InThread
from mjolnir.diagnostics import profiles
from mjolnir.diagnostics.pprof import PprofProfile, as_protobuf, as_text
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.web.handlers import typed
from mjolnir.web.rendering import JSON, render
from mjolnir.web.replies import BYTES, Content

MAX_SECONDS = 300

_TEXT = "text/plain; charset=utf-8"
_INDEX = """\
<!doctype html>
<title>/debug/pprof/</title>
<base href="/debug/pprof/">
<h1>/debug/pprof/</h1>
<p>Open a profile with <code>go tool pprof URL</code>, or add <code>debug=1</code> for text.
<ul>
<li><a href="profile?seconds=10">profile</a>: CPU time by stack
<li><a href="heap?debug=1">heap</a>: objects by type
<li><a href="allocs?seconds=10">allocs</a>: memory allocated over a period and still held, by stack
<li><a href="goroutine?debug=1">goroutine</a>: the stack of each thread
<li><a href="trace?seconds=5">trace</a>: CPU samples in order, as Trace Event JSON
<li><a href="cmdline">cmdline</a>: the daemon's command line
</ul>
"""


@frozen
class BundleResource:
    app = Klein()

    _in_thread: InThread
    _build: Callable[[], bytes]

    @app.route("/debug/bundle", methods=["GET"])
    @typed()
    async def bundle(self) -> Content:
        disposition = f'attachment; filename="irrlicht-diag-{__version__}.tar.gz"'
        packed = await self._in_thread(self._build)
        return Content(packed, "application/gzip", {"Content-Disposition": disposition})


@frozen
class ProfileQuery:
    seconds: int | None = None
    debug: int = 0
    gc: int = 0


@define
class ProfilesResource:
    app = Klein()

    _clock: IReactorTime
    _in_thread: InThread
    _is_recording: bool = False

    @app.route("/debug/pprof/", methods=["GET"])
    @app.route("/debug/pprof", methods=["GET"])
    @typed()
    def index(self) -> Content:
        return Content(_INDEX.encode(), "text/html; charset=utf-8")

    @app.route("/debug/pprof/cmdline", methods=["GET"])
    @typed()
    def command_line(self) -> Content:
        return Content(b"\0".join(map(os.fsencode, sys.orig_argv)), _TEXT)

    @app.route("/debug/pprof/symbol", methods=["GET"])
    @app.route("/debug/pprof/symbol", methods=["POST"])
    @typed()
    def symbols(self) -> Content:
        """A profile names its own functions, and has no addresses to look up."""
        return Content(b"num_symbols: 0\n", _TEXT)

    @app.route("/debug/pprof/profile", methods=["GET"])
    @typed()
    async def cpu(self, query: ProfileQuery) -> Content:
        with self._recording(query, 30) as seconds, profiles.sampling() as samples:
            await deferLater(self._clock, seconds)
        return await self._in_thread(
            lambda: _content(profiles.cpu_profile(samples, seconds), query)
        )

    @app.route("/debug/pprof/trace", methods=["GET"])
    @typed()
    async def trace(self, query: ProfileQuery) -> Content:
        with self._recording(query, 1) as seconds, profiles.sampling() as samples:
            await deferLater(self._clock, seconds)
        return Content(await self._in_thread(lambda: render(profiles.timeline(samples))), JSON)

    @app.route("/debug/pprof/allocs", methods=["GET"])
    @typed()
    async def allocations(self, query: ProfileQuery) -> Content:
        return await self._allocations(query)

    @app.route("/debug/pprof/heap", methods=["GET"])
    @typed()
    async def heap(self, query: ProfileQuery) -> Content:
        if query.seconds is not None:
            return await self._allocations(query)
        if query.gc:
            gc.collect()
        return await self._in_thread(_content, profiles.heap_profile(), query)

    @app.route("/debug/pprof/goroutine", methods=["GET"])
    @typed()
    def threads(self, query: ProfileQuery) -> Content:
        return _content(profiles.thread_profile(), query)

    @contextmanager
    def _recording(self, query: ProfileQuery, usual: int) -> Iterator[int]:
        seconds = usual if query.seconds is None else query.seconds
        if not 1 <= seconds <= MAX_SECONDS:
            raise Invalid(f"'seconds' must be from 1 to {MAX_SECONDS}")
        if self._is_recording:
            raise Conflict("another profile is being recorded")
        self._is_recording = True
        try:
            yield seconds
        finally:
            self._is_recording = False

    async def _allocations(self, query: ProfileQuery) -> Content:
        with self._recording(query, 1) as seconds, profiles.tracing_allocations():
            await deferLater(self._clock, seconds)
            profile = await self._in_thread(profiles.allocation_profile, seconds)
        return await self._in_thread(_content, profile, query)


def _content(profile: PprofProfile, query: ProfileQuery) -> Content:
    if query.debug:
        return Content(as_text(profile).encode(errors="replace"), _TEXT)
    return Content(as_protobuf(profile, time.time()), BYTES)
