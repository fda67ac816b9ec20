"""Consent over a scratch home, with no daemon."""

import sys

from twisted.internet.defer import Deferred, maybeDeferred
from twisted.python.failure import Failure

from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.consent.declarations import HookTarget
from mjolnir.monitor.consent.installations import Installations
from mjolnir.monitor.consent.permissions import AGENTS
from mjolnir.monitor.consent.service import Consent


def finished(coroutine):
    results = []
    Deferred.fromCoroutine(coroutine).addBoth(results.append)
    [result] = results
    if isinstance(result, Failure):
        result.raiseException()
    return result


class Machine:
    def __init__(self, root, mode="ask", label="mjolnir", python=sys.executable, **environ):
        self.home, self.data = root / "home", root / f"data of {label}"
        self.home.mkdir(exist_ok=True)
        self.data.mkdir(exist_ok=True)
        self.store = self.data / "permissions.json"
        home = AgentHome(str(self.home), {"PATH": str(root / "bin"), **environ})
        daemon = HookTarget(label, python, str(self.data / "daemon.sock"))
        installations = Installations(str(self.data / "installed.json"), home, daemon)
        self.consent = Consent(maybeDeferred, str(self.store), mode, AGENTS, home, installations)
        self.consent.load()
        self.consent.start()

    def answer(self, agent, key, grant):
        """Returns the effect's error."""
        finished(self.consent.answer({(agent, key): grant}))
        return self.view(agent, key).effect_error

    def view(self, agent, key):
        [found] = (each for each in self.snapshot().agents if each.name == agent)
        return next(each for each in found.permissions if each.key == key)

    def snapshot(self):
        return finished(self.consent.snapshot())

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def tree(self):
        return {
            str(path.relative_to(self.home)): path.read_bytes() if path.is_file() else None
            for path in self.home.rglob("*")
        }


def answer(daemon, agent, *keys, grant=True):
    """Through a real daemon's monitor port."""
    answers = [{"agent": agent, "permission": key, "grant": grant} for key in keys]
    response = daemon.monitor("POST", "/api/v1/permissions/answer", {"answers": answers})
    assert response.status == 200, response.body
    return response.json
