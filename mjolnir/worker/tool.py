"""`$MJ_TOOL SERVER TOOL [NAME=VALUE...]` calls a tool from a script. The value `-` is its input."""

import json
import sys

from mjolnir.worker.files import tool_socket
from mjolnir.worker.unix_socket import connected
from mjolnir.worker.wire import encode


def main() -> None:
    if len(sys.argv) < 5:
        sys.exit("usage: mj-tool SERVER TOOL [NAME=VALUE...]")
    directory, server, tool, *words = sys.argv[2:]
    pairs = (word.partition("=")[::2] for word in words)
    arguments = {name: sys.stdin.read() if value == "-" else value for name, value in pairs}
    params = {"name": tool, "arguments": arguments}
    try:
        with connected(tool_socket(directory, server)) as worker:
            worker.sendall(encode({"id": 1, "method": "tools/call", "params": params}))
            line = worker.makefile("rb").readline()
    except OSError as error:
        sys.exit(f"mj-tool: cannot reach the tools of {server}: {error.strerror}")
    if not line:
        sys.exit("mj-tool: the session's worker stopped before there was an answer")
    result = json.loads(line)["result"]
    if result["isError"]:
        sys.exit(result["content"][0]["text"])
    sys.stdout.write(result["content"][0]["text"])
