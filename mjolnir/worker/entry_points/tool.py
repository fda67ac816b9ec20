"""`$MJ_TOOL SERVER TOOL [NAME=VALUE...]` calls a tool from a script. The value `-` is its input."""

import json
import sys
from functools import partial

from mjolnir.protocol import Json
from mjolnir.protocol.frames import encode
from mjolnir.system.unix_socket import connected
from mjolnir.system.worker_directory import tool_socket


class ToolFailed(Exception):
    pass


def main() -> None:
    if len(sys.argv) < 5:
        sys.exit("usage: mj-tool SERVER TOOL [NAME=VALUE...]")
    directory, server, tool, *words = sys.argv[2:]
    if tool in ("--git", "--gh"):
        from mjolnir.worker.entry_points import github

        run = github.git if tool == "--git" else github.gh
        sys.exit(run(partial(_call, directory, server, "request"), words))
    pairs = (word.partition("=")[::2] for word in words)
    arguments = {name: sys.stdin.read() if value == "-" else value for name, value in pairs}
    try:
        sys.stdout.write(_call(directory, server, tool, arguments))
    except ToolFailed as failure:
        sys.exit(str(failure))


def _call(directory: str, server: str, tool: str, arguments: Json) -> str:
    params = {"name": tool, "arguments": arguments}
    try:
        with connected(tool_socket(directory, server)) as worker:
            worker.sendall(encode({"id": 1, "method": "tools/call", "params": params}))
            line = worker.makefile("rb").readline()
    except OSError as error:
        raise ToolFailed(f"mj-tool: cannot reach the tools of {server}: {error.strerror}") from None
    if not line:
        raise ToolFailed("mj-tool: the session's worker stopped before there was an answer")
    result = json.loads(line)["result"]
    text: str = result["content"][0]["text"]
    if result["isError"]:
        raise ToolFailed(text)
    return text
