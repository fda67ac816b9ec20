"""One session's user, who sends prompts and lifecycle requests, and notes every answer."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from tests.soak.client import Stuck, attempts, send
from tests.soak.orders import order
from tests.soak.world import PROFILE, World
from tests.support.http_client import Response
from tests.support.sessions import workspace_of

OPERATIONS = ("suspend", "move", "restart", "checkpoint", "export")

_WAIT = {"timeout_secs": 20}


class User:
    def __init__(self, world: World, name: str, home: str, random: Random) -> None:
        self._world = world
        self._name = name
        self.home = home
        self._random = random
        self.turns = 0
        self.is_operating = False
        wanted = {
            "workspace_id": workspace_of(world.daemon),
            "profile_id": PROFILE,
            "target_id": home,
            "project_directory": str(world.project),
            "project_is_local": True,
        }
        self.session = world.daemon.call("POST", "/sessions", wanted)["session_id"]

    def work(self, operation: str | None = None) -> None:
        """A few prompts at once, and perhaps a request while they run or just after."""
        random = self._random
        turns = [self._prompt() for _ in range(random.randint(1, 3))]
        if operation:
            if operation == "checkpoint" or random.random() < 0.3:
                self._settle()
            time.sleep(random.choice([0, 0.02, 0.1]))
            self._operate(operation, random.choice(list(self._world.stations)))
        for name, turn_id in turns:
            self._collect(name, turn_id)

    def come_home(self) -> None:
        """End up idle on its first target, where the agent has looked at its files again."""
        for _ in attempts(f"{self.session} to move to {self.home}"):
            if self._settle()["target_id"] == self.home:
                break
            self._operate("move", self.home)
        self._collect(*self._prompt(ending="success", leaves_process=False))

    def destroy(self) -> None:
        self._post("/destroy", {})
        for _ in attempts(f"{self.session} to be destroyed"):
            if self._world.daemon.request("GET", f"/sessions/{self.session}").status == 404:
                return

    def _prompt(self, **fixed: object) -> tuple[str, int]:
        self.turns += 1
        name = f"{self._name}-{self.turns}"
        text = json.dumps(order(name, self._random) | fixed)
        self._note("sent", name=name)
        # A client that missed the answer would send it again.
        for _ in range(2 if self._random.random() < 0.05 else 1):
            accepted = self._insist("/prompt", {"text": text, "command_id": name, "queue": True})
            self._note("accepted", name=name, turn_id=accepted["turn_id"])
        return name, accepted["turn_id"]

    def _collect(self, name: str, turn_id: int) -> None:
        for _ in attempts(f"turn {turn_id} of {self.session} to end"):
            ended = self._insist("/wait", {"turn_id": turn_id, **_WAIT})
            if ended["outcome"] != "timeout":
                told = {key: ended.get(key) for key in ("outcome", "message", "final_message")}
                self._note("told", name=name, **told)
                return

    def _operate(self, operation: str, target: str) -> None:
        body = {
            "suspend": {"acknowledge_unpublished_work": True},
            "move": {"target_id": target, "queue": "start"},
            "export": {"kind": self._random.choice(["patch", "bundle"])},
        }.get(operation, {})
        with self._operating(operation):
            self._request(operation, body)
            self._settle(target)

    @contextmanager
    def _operating(self, operation: str) -> Iterator[None]:
        began, self.is_operating = time.monotonic(), True
        yield
        self.is_operating = False
        self._note("operated", kind=operation, began=began)

    def _settle(self, resume_on: str | None = None) -> dict:
        for _ in attempts(f"{self.session} to settle"):
            settled = self._insist("/wait", _WAIT)
            session = settled["session"]
            if settled["outcome"] == "timeout":
                self._note("slow", why=settled.get("message"), progress=session.get("progress"))
            elif session["lifecycle"] == "live":
                break
            elif session["lifecycle"] == "suspended":
                self._request("resume", {"target_id": resume_on})
            elif session["lifecycle"] == "failed":
                raise Stuck(f"{self.session} has failed: {session.get('error')}")
        return session

    def _request(self, operation: str, body: dict) -> None:
        reply = self._post(f"/{operation}", body)
        is_taken = reply is not None and reply.status < 300
        why = None if is_taken or reply is None else reply.json["error"]
        self._note("requested", kind=operation, taken=is_taken, why=why)

    def _insist(self, path: str, body: dict) -> dict:
        """For a request that is harmless to repeat."""
        for _ in attempts(f"{path} of {self.session} to be answered"):
            if (reply := self._post(path, body)) is None:
                continue
            if reply.status < 300:
                break
            self._note("refused", path=path, status=reply.status, why=reply.json["error"])
        return reply.json

    def _post(self, path: str, body: dict) -> Response | None:
        return send(self._world.daemon, "POST", f"/sessions/{self.session}{path}", body)

    def _note(self, what: str, **fields: object) -> None:
        self._world.record.note(what, session=self.session, **fields)
