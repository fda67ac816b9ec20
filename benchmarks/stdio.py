"""The baseline: the scripted agent, with nothing between it and its client."""

import itertools
import json
import subprocess
import sys

from tests.support.daemon import SCRIPTED_AGENT


class StdioAgent:
    def __init__(self, directory, environment, argv=(sys.executable, SCRIPTED_AGENT)):
        self._ids = itertools.count()
        self._process = subprocess.Popen(
            argv,
            env=environment,
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._call("initialize", protocolVersion=1, clientCapabilities={})
        opened, _ = self._call("session/new", cwd=str(directory), mcpServers=[])
        self._session = opened["sessionId"]

    def turn(self, text):
        """What the agent says."""
        prompt = [{"type": "text", "text": text}]
        result, updates = self._call("session/prompt", sessionId=self._session, prompt=prompt)
        assert result["stopReason"] == "end_turn", result
        return "".join(update["content"]["text"] for update in updates)

    def close(self):
        self._process.communicate()

    def _call(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        self._process.stdin.flush()
        updates = []
        for line in self._process.stdout:
            message = json.loads(line)
            if "id" in message:
                return message["result"], updates
            if message["method"] == "session/update":
                updates.append(message["params"]["update"])
        raise AssertionError("the agent exited")
