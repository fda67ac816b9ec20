"""Driving one session of a real daemon through its API."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.daemon import SCRIPTED_AGENT, Daemon, wait_until
from tests.support.repositories import contents, git, status

WAIT = {"timeout_secs": 60}

# A commit, a stash, and staged, unstaged and untracked changes.
MESSY_WORK = (
    "run: echo committed > c.txt && git add c.txt && git commit -qm work"
    " && echo stashed >> c.txt && git stash -q"
    " && echo staged >> README.md && git add README.md && echo unstaged >> README.md"
    " && head -c 3000 /dev/urandom > untracked.bin && ln -s README.md link"
)


def state_of(directory):
    """All that must be the same after a session has been put away and brought back."""
    history = git(directory, "log", "--all", "--format=%H %s"), git(directory, "stash", "list")
    return contents(directory), status(directory), history


def scripted_profile(name, quirks="", kind="acp", **environment):
    variables = {"SCRIPTED_AGENT_QUIRKS": quirks, **environment}
    pairs = ", ".join(f"{key} = {json.dumps(value)}" for key, value in variables.items())
    return (
        f'[profiles.{name}]\nkind = "{kind}"\nhome_variable = "SCRIPTED_AGENT_HOME"\n'
        f"command = {json.dumps([sys.executable, str(SCRIPTED_AGENT)])}\n"
        f"environment = {{ {pairs} }}\n"
    )


def quirky_profiles():
    return "\n".join(
        [
            scripted_profile("twin"),
            scripted_profile("other-kind", kind="kimi"),
            '[targets.second]\nkind = "bare"\n',
            scripted_profile("stubborn", "stubborn"),
            scripted_profile("broken", "exit-on=initialize"),
            scripted_profile("stuck", "hang-on=session/new"),
            scripted_profile("slow", "hang-on=session/new", MJ_AGENT_START_TIMEOUT_MS="300"),
        ]
    )


def workspace_of(daemon, name="tests"):
    return daemon.call("POST", "/workspaces", {"name": name})["workspace"]["id"]


def creation(daemon, project=None, **fields):
    """The body of a request for a session."""
    where = {"project_directory": str(project)} if project else {}
    return {"workspace_id": workspace_of(daemon), "profile_id": "scripted", **where, **fields}


def create_session(daemon, project=None, **fields):
    created = daemon.call("POST", "/sessions", creation(daemon, project, **fields))
    return RemoteSession(daemon, created["session_id"])


def start_session(daemon, project=None, **fields):
    session = create_session(daemon, project, **fields)
    settled = session.wait()
    assert settled["outcome"] == "finished", settled
    return session


@dataclass
class RemoteSession:
    daemon: Daemon
    id: str

    def request(self, method, path="", body=None, **options):
        return self.daemon.request(method, f"/sessions/{self.id}{path}", body, **options)

    def get(self, path=""):
        return self.daemon.call("GET", f"/sessions/{self.id}{path}")

    def post(self, path, **body):
        return self.daemon.call("POST", f"/sessions/{self.id}{path}", body)

    def prompt(self, text, **fields):
        return self.post("/prompt", text=text, **fields)["turn_id"]

    def wait(self, turn_id=None, **fields):
        return self.post("/wait", **{"turn_id": turn_id, **WAIT, **fields})

    def turn(self, text, **fields):
        return self.post("/prompt", text=text, wait=WAIT, **fields)

    def answer(self, text):
        """What the agent says in a turn that must succeed."""
        ended = self.turn(text)
        assert ended["outcome"] == "finished", ended
        return ended["final_message"]

    def items(self, *roles):
        query = "".join(f"&role={role}" for role in roles)
        return self.get(f"/transcript?limit=1000{query}")["items"]

    def texts(self, *roles):
        return [item["text"] for item in sorted(self.items(*roles), key=lambda i: i["position"])]

    def until_said(self, text):
        wait_until(lambda: any(text in said for said in self.texts("agent")), repr(text))

    def until(self, **wanted):
        def reached():
            now = self.get()
            return all(now.get(key) == value for key, value in wanted.items()) and now

        return wait_until(reached, str(wanted))

    def events(self, after=0):
        """The durable events so far."""
        with self.daemon.events(f"/events?session_id={self.id}&after_seq={after}") as stream:
            return [event.data for event in stream.until("activity_changed")[:-1]]

    def suspend(self):
        self.post("/suspend", acknowledge_unpublished_work=True)
        stopped = self.wait()
        assert (stopped["outcome"], stopped["session"]["has_error"]) == ("stopped", False), stopped

    def resume(self, **fields):
        self.post("/resume", **fields)
        settled = self.wait()
        assert settled["session"]["lifecycle"] == "live", settled
        return settled

    def destroy(self):
        assert self.request("POST", "/destroy").status == 202
        wait_until(lambda: self.request("GET").status == 404, "the session to go")

    @property
    def directory(self):
        return Path(self.get()["directory"])

    @property
    def worker_directory(self):
        return self.daemon.data_dir / "workers" / self.id

    @property
    def worker(self):
        """The parent of an idle session's scripted agent."""
        return psutil.Process(int(self.answer("pid"))).parent()
