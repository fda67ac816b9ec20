"""The scripted agent, keeping its own record of all that it hears, finds, leaves and answers.

The record lies beside this file, where no checkpoint carries it and no full disk reaches it. The
last object in a prompt is an order, in JSON, as `orders.py` makes them.
"""

import fcntl
import json
import os
import random
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from records import Record, describe, digest
from scripted_agent import HOME, Agent, Turn

HERE = Path(__file__).parent
SESSION = os.environ["MJ_SESSION_ID"]
RECORD = Record(HERE / "agents.jsonl")
# Not the one on PATH, which springs traps.
GIT = [
    "/usr/bin/git",
    "-c",
    "user.name=Soak",
    "-c",
    "user.email=soak@example.invalid",
    "-c",
    "gc.auto=0",
]
FAILURES = {
    "refusal": {"error": {"code": -32603, "message": "the agent refuses"}},
    "max_tokens": {"result": {"stopReason": "max_tokens"}},
}


def wait_if_trapped(place: str, checkout: str, **about: str) -> None:
    """See `traps.py`."""
    with suppress(FileNotFoundError):
        for wanted in HERE.glob(f"traps/{Path(checkout, 'owner').read_text()}.*/{place}"):
            with suppress(FileExistsError), wanted.with_name("lock").open() as lock:
                with wanted.with_name("sprung").open("x") as sprung:
                    json.dump({"session": SESSION, **about}, sprung)
                fcntl.flock(lock, fcntl.LOCK_SH)


class Job(Turn):
    def perform(self, text):
        order = json.JSONDecoder().raw_decode(text, text.rindex('{"name"'))[0]
        self.checkout, said = Path(self.agent.cwd), ""
        self.about = {"session": SESSION, "name": order["name"]}
        RECORD.note("heard", **self.about)
        wait_if_trapped("heard", self.agent.cwd, prompt=order["name"])
        try:
            self.work(order)
        except (OSError, subprocess.CalledProcessError):
            order["ending"] = "refusal"
        wait_if_trapped("worked", self.agent.cwd, prompt=order["name"])
        for number in range(order["chunks"]):
            said += (chunk := f"{order['name']}/{number} ")
            self.say(chunk)
            if self.cancelled.wait(order["pause_ms"] / 1000):
                order["ending"] = "cancelled"
                break
        wait_if_trapped("said", self.agent.cwd, prompt=order["name"])
        self.ending = FAILURES.get(order["ending"], self.ending)
        RECORD.note("answered", **self.about, ending=order["ending"], said=said)
        if order["ending"] == "crash":
            os._exit(3)

    def work(self, order):
        may_change = [order["path"], "(conversation)", *(["(git)"] if order["git"] else [])]
        RECORD.note("found", **self.about, state=self.state(), may_change=may_change)
        self.agent.prompts.append(order["name"])
        self.agent.remember()
        self.edit(self.checkout / order["path"], order)
        for arguments in order["git"]:
            # A Git that was killed leaves its lock.
            for lock in self.checkout.glob(".git/**/*.lock"):
                lock.unlink()
            self.git(*arguments)
        if order["leaves_process"]:
            quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            subprocess.Popen(["sleep", "86400"], start_new_session=True, **quiet)
        RECORD.note("left", **self.about, state=self.state())

    def edit(self, path, order):
        path.unlink(missing_ok=True)
        if order["edit"] == "link":
            path.symlink_to(order["name"])
        elif order["edit"] != "delete":
            path.write_bytes(random.Random(order["name"]).randbytes(order["size"]))
            path.chmod(0o755 if order["edit"] == "script" else 0o644)

    def state(self):
        files = {each.name: describe(each) for each in self.checkout.glob("[!.]*")}
        refs = self.git("for-each-ref", "refs/heads", "refs/stash")
        conversation = (HOME / f"{self.agent.session}.json").read_bytes()
        return files | {
            "(git)": digest(refs + self.git("ls-files", "--stage")),
            "(conversation)": f"{self.agent.session} {digest(conversation)}",
        }

    def git(self, *arguments):
        argv = [*GIT, *arguments]
        return subprocess.check_output(argv, cwd=self.checkout, stdin=subprocess.DEVNULL)


class Witness(Agent):
    def requested(self, request_id, method, params):
        if method in ("session/new", "session/load"):
            wait_if_trapped("starting", params["cwd"])
        if method != "session/prompt":
            super().requested(request_id, method, params)
            return
        self.turn = Job(self)
        threading.Thread(target=self.turn.take, args=(request_id, params), daemon=True).start()


if __name__ == "__main__":
    with open(HERE / f"{SESSION}.pid", "w", buffering=1) as claim:
        print(os.getpid(), file=claim)
        Witness().serve()
