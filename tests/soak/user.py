"""One session's user, who works in a project of their own and notes every answer."""

import itertools
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random
from threading import Event

from tests.soak.client import Stuck, attempts, send
from tests.soak.faults import Strike
from tests.soak.orders import order
from tests.soak.records import describe
from tests.soak.script import Aim
from tests.soak.traps import Trap
from tests.soak.world import PROFILE, World
from tests.support.landing import ENDED, commit
from tests.support.repositories import git, make_repository
from tests.support.sessions import workspace_of

_OPERATIONS = ("suspend", "move", "restart", "export")
_WAIT = {"timeout_secs": 20}
_SOUND = {"ending": "success", "leaves_process": False}


class User:
    def __init__(self, world: World, name: str, home: str) -> None:
        self._world = world
        self.name = name
        self.home = home
        self._random = Random(name)
        self._turns = 0
        self._greens = itertools.cycle([True, False, True, True, True])
        self._project = make_repository(world.records.parent / f"project-{name}-of-soak")
        commit(self._project, "Say whose it is", owner=name)
        self._where = {
            "workspace_id": workspace_of(world.daemon),
            "target_id": home,
            "project_directory": str(self._project),
        }
        wanted = {**self._where, "profile_id": PROFILE, "project_is_local": True}
        self.session = world.daemon.call("POST", "/sessions", wanted)["session_id"]
        self._path = f"/sessions/{self.session}"

    def act(self, aim: Aim, random: Random) -> None:
        self._aim, self._random = aim, random
        getattr(self, f"_{aim.activity}")()

    def look(self) -> None:
        """End up idle, after the agent has looked at its files again."""
        self._settle()
        self._collect(*self._prompt(**_SOUND))

    def destroy(self, session: str | None = None) -> None:
        path = f"/sessions/{session or self.session}"
        for _ in attempts(f"{path} to be destroyed"):
            reply = send(self._world.daemon, "POST", f"{path}/destroy", {})
            if reply and reply.status == 404:
                return

    def _turn(self) -> None:
        with self._under_fire(lambda: self._get(self._path).get("turn_id") and "running"):
            for turn in [self._prompt() for _ in range(self._random.choice([1, 1, 2, 3]))]:
                self._collect(*turn)

    def _checkpoint(self) -> None:
        self._collect(*self._prompt(**_SOUND))
        self._settle()
        with self._under_fire(self._progress):
            self._request("checkpoint", {})
        self._settle()

    def _rewind(self) -> None:
        name, turn_id = self._prompt(**_SOUND, edit="file")
        if self._collect(name, turn_id) != "finished":
            return
        self._settle()
        with self._under_fire(self._progress):
            is_done = self._request("rewind", {"before_turn_id": turn_id})
        self._settle()
        self._note("rewound", before=name, is_done=is_done)

    def _landing(self) -> None:
        is_green = next(self._greens)
        if self._collect(*self._prompt(**_SOUND, edit="file")) != "finished":
            return
        self._settle()
        body = {"session_ids": [self.session], "check": self._check(is_green), "rounds": 0}
        before, listing = self._tip(), f"/landings?session_id={self.session}"

        def step() -> str | None:
            states = {each["state"] for each in self._get(listing)["landings"]} - {*ENDED}
            return next(iter(states), None) and (self._progress() or "on the base branch")

        with self._under_fire(step):
            found = self._insist("POST", "/landings", {**body, "command_id": self._aim.name})
            path = f"/landings?landing_id={found['landings'][0]['landing_id']}"
            for _ in attempts(f"{path} to end"):
                found = self._get(f"{path}&after_revision={found['revision']}")
                if (landing := found["landings"][0])["state"] in ENDED:
                    break
        self._settle()
        told = {key: landing.get(key) for key in ("state", "reason", "commit")}
        self._note("landing", name=self._aim.name, is_green=is_green, **told, **self._base(before))

    def _task(self) -> None:
        name, before = self._aim.name, self._tip()
        text = json.dumps(order(name, self._random) | _SOUND | {"path": name, "edit": "file"})
        then = self._random.choice(["land", "nothing", "nothing"])
        body = {"text": text, "then": then, "profile_ids": [PROFILE], "command_id": name}
        if then == "land":
            body["check"] = self._check(True)
        path = f"/tasks/{self._insist('POST', '/tasks', body | self._where)['task_id']}"
        with self._under_fire(lambda: f"its task is {self._get(path)['state']}"):
            for _ in attempts(f"{path} to end"):
                if (task := self._get(path))["state"] in ("done", "failed"):
                    break
        told = {key: task.get(key) for key in ("state", "reason", "session_id")}
        self._note("task", name=name, then=then, **told, **self._base(before))
        if task.get("session_id"):
            self.destroy(task["session_id"])

    def _lifecycle(self) -> None:
        """A request that may come while a turn runs."""
        random = self._random
        operation, target = random.choice(_OPERATIONS), random.choice(list(self._world.stations))
        body = {
            "suspend": {"acknowledge_unpublished_work": True},
            "move": {"target_id": target, "queue": "start"},
            "export": {"kind": random.choice(["patch", "bundle"])},
        }.get(operation, {})
        turns = [self._prompt() for _ in range(random.randint(1, 2))]
        began = time.monotonic()
        with self._under_fire(self._progress):
            self._request(operation, body)
            self._settle()
        for _ in attempts(f"{self.session} to move to {self.home}"):
            if self._settle()["target_id"] == self.home:
                break
            self._request("move", {"target_id": self.home, "queue": "start"})
        self._note("operated", kind=operation, began=began)
        for turn in turns:
            self._collect(*turn)

    @contextmanager
    def _under_fire(self, step: Callable[[], str | None]) -> Iterator[None]:
        aim, world, is_over = self._aim, self._world, Event()
        setting = f"{aim.call} {self.session} {self._project.name}"
        trap = Trap(world.traps / aim.name, aim.place, setting)
        strike = Strike(world, aim, self.home, trap, Random(self._random.random()))
        began = time.monotonic()
        with ThreadPoolExecutor(1) as pool:
            striking = pool.submit(strike.when_held, step, is_over)
            try:
                yield
                self._note("activity", name=aim.name, began=began)
            finally:
                is_over.set()
        striking.result()

    def _progress(self) -> str | None:
        return self._get(self._path).get("progress")

    def _check(self, is_green: bool) -> str:
        """A command that records the commit that it passes."""
        passed = self._world.records / "passed"
        return f"/usr/bin/git rev-parse HEAD >> '{passed}'" if is_green else "false"

    def _tip(self) -> str:
        return git(self._project, "rev-parse", "main").strip()

    def _base(self, before: str) -> dict:
        """The user's own repository, as Git and the disk have it."""
        return {
            "before": before,
            "tip": self._tip(),
            "dropped": git(self._project, "rev-list", f"main..{before}").split(),
            "uncommitted": git(self._project, "status", "--porcelain"),
            "files": {each.name: describe(each) for each in self._project.glob("[!.]*")},
        }

    def _prompt(self, **fixed: object) -> tuple[str, int]:
        self._turns += 1
        name = f"{self.name}-{self._turns}"
        text = json.dumps(order(name, self._random) | fixed)
        body = {"text": text, "command_id": name, "queue": True}
        self._note("sent", name=name)
        # A client that missed the answer would send it again.
        for _ in range(2 if self._random.random() < 0.05 else 1):
            accepted = self._insist("POST", f"{self._path}/prompt", body)
            self._note("accepted", name=name, turn_id=accepted["turn_id"])
        return name, accepted["turn_id"]

    def _collect(self, name: str, turn_id: int) -> str:
        for _ in attempts(f"turn {turn_id} of {self.session} to end"):
            ended = self._insist("POST", f"{self._path}/wait", {"turn_id": turn_id, **_WAIT})
            if ended["outcome"] != "timeout":
                break
        told = {key: ended.get(key) for key in ("outcome", "message", "final_message")}
        self._note("told", name=name, **told)
        return ended["outcome"]

    def _settle(self) -> dict:
        for _ in attempts(f"{self.session} to settle"):
            settled = self._insist("POST", f"{self._path}/wait", _WAIT)
            session = settled["session"]
            if settled["outcome"] == "timeout":
                self._note("slow", why=settled.get("message"), progress=session.get("progress"))
            elif session["lifecycle"] == "live":
                break
            elif session["lifecycle"] == "suspended":
                self._request("resume", {})
            elif session["lifecycle"] == "failed":
                raise Stuck(f"{self.session} has failed: {session.get('error')}")
        return session

    def _request(self, operation: str, body: dict) -> bool:
        reply = send(self._world.daemon, "POST", f"{self._path}/{operation}", body)
        is_taken = reply is not None and reply.status < 300
        why = None if is_taken or reply is None else reply.json["error"]
        self._note("requested", kind=operation, taken=is_taken, why=why)
        return is_taken

    def _get(self, path: str) -> dict:
        return self._insist("GET", path)

    def _insist(self, method: str, path: str, body: dict | None = None) -> dict:
        """For a request that is harmless to repeat."""
        for _ in attempts(f"{path} to be answered"):
            if (reply := send(self._world.daemon, method, path, body)) is None:
                continue
            if reply.status < 300:
                break
            self._note("refused", path=path, status=reply.status, why=reply.json["error"])
        return reply.json

    def _note(self, what: str, **fields: object) -> None:
        self._world.record.note(what, session=self.session, **fields)
