"""A turn in one request, against sandbox-agent, a Rust proxy that stores nothing."""

import itertools
import shlex
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from functools import partial

from benchmarks.harness import interleaved, ratio
from benchmarks.peers import program
from tests.support.daemon import SCRIPTED_AGENT, wait_until
from tests.support.http_client import exchange, tcp_connection

PEER = "@sandbox-agent/cli@0.4.2"
PROMPT = "say: hello"
ROUNDS = 300
# Free, because the network namespace is this benchmark's own.
PORT = 2468


def run(bench):
    ours = bench.kept_alive(bench.session_with_shared_home()).prompt_with_wait
    with _proxy(bench.project) as connection:
        call = partial(_call, connection, itertools.count(1))
        call("initialize", "?agent=pi", protocolVersion=1, clientCapabilities={})
        session = call("session/new", cwd=str(bench.project), mcpServers=[])["sessionId"]

        def theirs():
            prompt = [{"type": "text", "text": PROMPT}]
            ended = call("session/prompt", sessionId=session, prompt=prompt)
            assert ended["stopReason"] == "end_turn", ended

        turns = interleaved(ROUNDS, partial(ours, PROMPT), theirs)
    yield ratio("a turn in one request", *turns, at_most=2.5)


def _call(connection, ids, method, query="", **params):
    request = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}
    headers = {"Content-Type": "application/json"}
    response = exchange(connection, "POST", f"/v1/acp/s{query}", request, headers)
    assert response.status == 200, response.body
    return response.json["result"]


@contextmanager
def _proxy(project):
    home = project.with_name("proxy-home")
    home.mkdir()
    # It runs only agents that it knows by name.
    agent = shlex.join([sys.executable, str(SCRIPTED_AGENT)])
    (home / "pi-acp").write_text(f"#!/bin/sh\nexec {agent}\n")
    (home / "pi-acp").chmod(0o755)
    environment = {"HOME": str(home), "PATH": f"{home}:/usr/bin:/bin"}
    environment["SANDBOX_AGENT_REQUIRE_PREINSTALL"] = "1"
    command = [program(PEER, "@sandbox-agent/cli-*/bin/sandbox-agent"), "server", "--no-token"]
    command += ["--no-telemetry", "--host", "127.0.0.1", "--port", str(PORT)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, cwd=project, **quiet) as server:
        try:
            with closing(wait_until(_connected, "sandbox-agent to listen")) as connection:
                yield connection
        finally:
            server.kill()


def _connected():
    with suppress(ConnectionRefusedError):
        connection = tcp_connection(f"http://127.0.0.1:{PORT}")
        connection.connect()
        return connection
    return None
