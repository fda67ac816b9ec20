"""A twistd application: the real listeners, serving routes that exercise them."""

import os

from klein import Klein
from twisted.application.service import Application
from twisted.internet import reactor
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from mjolnir.config import load_config
from mjolnir.daemon.listening.control import ControlListeners
from mjolnir.locations import Locations
from mjolnir.web.events import EventStream, Frame
from mjolnir.web.handlers import typed
from mjolnir.web.replies import Download
from mjolnir.web.routes import RouteTable


class Sample:
    app = Klein()

    def __init__(self, listeners):
        self._listeners = listeners
        self._waiting = 0

    @app.route("/daemon", methods=["GET"])
    @typed()
    def status(self):
        return {
            "pid": os.getpid(),
            "viewer": {"url": self._listeners.url, "problem": self._listeners.problem},
            "clients": self._listeners.clients,
            "waiting": self._waiting,
        }

    @app.route("/weigh", methods=["POST"])
    @typed()
    def weigh(self, body: bytes):
        return len(body)

    @app.route("/wait", methods=["GET"])
    @typed()
    async def wait(self):
        self._waiting += 1
        try:
            await Deferred()
        finally:
            self._waiting -= 1

    @app.route("/file", methods=["GET"])
    @typed()
    def download(self):
        return Download(open("file", "rb"), "application/octet-stream")

    @app.route("/events/<count>", methods=["GET"])
    @typed()
    def follow(self, count: int):
        async def produce(sink):
            await deferLater(reactor, 0)
            for number in range(count):
                await sink.send([Frame("filler", "x" * 100_000, number)])
            await sink.send([Frame("end", {})])
            await Deferred()

        return EventStream(produce)


locations = Locations.find(os.environ)
os.makedirs(locations.data_dir, exist_ok=True)
listeners = ControlListeners(reactor, locations, load_config(locations, os.environ).phone)
listeners.serve(RouteTable("/api/v1", [Sample(listeners)]))
application = Application("sample")
listeners.setServiceParent(application)
