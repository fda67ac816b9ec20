"""An editor's end of `mj acp`."""

import itertools
import json
import subprocess

from tests.support.daemon import SCRIPTS
from tests.support.http_client import TIMEOUT


class Editor:
    def __init__(self, daemon, *arguments, **capabilities):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        self.process = subprocess.Popen(
            [SCRIPTS / "mj", "acp", *arguments], env=daemon.env, cwd=daemon.home, **pipes
        )
        self.updates = []
        self._ids = itertools.count(1)
        self.call("initialize", protocolVersion=1, clientCapabilities=capabilities)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.process:
            self.process.kill()

    def send(self, *messages):
        lines = (json.dumps({"jsonrpc": "2.0", **each}).encode() + b"\n" for each in messages)
        self.process.stdin.write(b"".join(lines))
        self.process.stdin.flush()

    def receive(self, said=None):
        """The next message that is not an update, or nothing once the agent has `said` this."""
        while said is None or said not in self.text():
            message = json.loads(self.process.stdout.readline())
            if message.get("method") != "session/update":
                return message
            self.updates.append(message["params"]["update"])
        return None

    def request(self, method, **params):
        return {"id": next(self._ids), "method": method, "params": params}

    def call(self, method, **params):
        self.send(self.request(method, **params))
        reply = self.receive()
        return reply.get("result", reply.get("error"))

    def new(self, cwd):
        return self.call("session/new", cwd=str(cwd), mcpServers=[])["sessionId"]

    def prompt(self, session, text, *after):
        """Sends it, with any messages `after` it in the same write."""
        self.updates.clear()
        blocks = [{"type": "text", "text": text}]
        self.send(self.request("session/prompt", sessionId=session, prompt=blocks), *after)

    def stop_reason(self):
        return self.receive()["result"]["stopReason"]

    def of_kind(self, kind):
        return [update for update in self.updates if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.of_kind(kind))

    def leave(self):
        self.process.stdin.close()
        return self.process.wait(TIMEOUT)
