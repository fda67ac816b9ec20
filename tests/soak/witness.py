"""The scripted agent, keeping its own record of all that it hears, finds, leaves and answers.

The record lies beside this file, where no checkpoint carries it and no full disk reaches it. The
last line of a prompt is an order, in JSON, as `orders.py` makes them.
"""

import hashlib
import json
import os
import random
import subprocess
import threading
from pathlib import Path

from records import Record
from scripted_agent import HOME, Agent, Turn

HERE = Path(__file__).parent
SESSION = os.environ["MJ_SESSION_ID"]
RECORD = Record(HERE / "agents.jsonl")
GIT = ["git", "-c", "user.name=Soak", "-c", "user.email=soak@example.invalid", "-c", "gc.auto=0"]
FAILURES = {
    "refusal": {"error": {"code": -32603, "message": "the agent refuses"}},
    "max_tokens": {"result": {"stopReason": "max_tokens"}},
}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def describe(path: Path) -> str:
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    return f"{path.stat().st_mode & 0o777:o} {digest(path.read_bytes())}"


class Job(Turn):
    def perform(self, text):
        order = json.loads(text.rpartition("\n")[2])
        self.checkout, said = Path(self.agent.cwd), ""
        self.about = {"session": SESSION, "name": order["name"]}
        RECORD.note("heard", **self.about)
        try:
            self.work(order)
        except (OSError, subprocess.CalledProcessError):
            order["ending"] = "refusal"
        for number in range(order["chunks"]):
            said += (chunk := f"{order['name']}/{number} ")
            self.say(chunk)
            if self.cancelled.wait(order["pause_ms"] / 1000):
                order["ending"] = "cancelled"
                break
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
        if method != "session/prompt":
            super().requested(request_id, method, params)
            return
        self.turn = Job(self)
        threading.Thread(target=self.turn.take, args=(request_id, params), daemon=True).start()


if __name__ == "__main__":
    with open(HERE / f"{SESSION}.pid", "w", buffering=1) as claim:
        print(os.getpid(), file=claim)
        Witness().serve()
