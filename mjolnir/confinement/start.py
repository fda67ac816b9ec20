"""Starting a command in its confinement, by way of `python3 ARCHIVE confine STAGE COMMAND...`.

Without a network policy, that process hides some paths and becomes the command. With one, it
stays outside a sandbox as its proxy, and so it alone holds the credentials.

For a tunnel, `login` starts the terminal's shell, and `socket` reaches a sandbox's port.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import sys
from typing import NoReturn

from mjolnir.confinement.request import VARIABLE, own_command
from mjolnir.confinement.rules import rules_for
from mjolnir.protocol.launch import PROXY_URL, Confinement, Network

_CANNOT_RUN = 126


def main() -> None:
    stage, *argv = sys.argv[2:]
    try:
        if stage == "terminal":
            from mjolnir.confinement import terminal

            sys.exit(terminal.run(argv))
        if stage == "login":
            from mjolnir.confinement import terminal

            terminal.take_control()
            _become(argv)
        if stage == "socket":
            _send_socket(*argv)
        if stage != "outside":
            _open_proxy_port(socket.socket(fileno=int(stage)), argv)
        confinement: Confinement = json.loads(os.environ.pop(VARIABLE))
        if network := confinement["network"]:
            sys.exit(_supervise(confinement, network, argv))
        from mjolnir.confinement.hiding import hide

        _become([*hide(confinement["paths"], confinement["directory"]), *argv])
    except OSError as error:
        print(f"{argv[0]} could not be started in its confinement: {error}", file=sys.stderr)
        sys.exit(_CANNOT_RUN)


def hide_job() -> str:
    """Enter the confinement that the first frame gives. The result is the job that it names."""
    from mjolnir.confinement.hiding import hide

    # Unbuffered, since the rest of the input is the job's.
    with open(0, "rb", buffering=0, closefd=False) as stdin:
        frame = json.loads(stdin.readline())
    archive, confinement = os.path.abspath(sys.argv[0]), frame["confinement"]
    try:
        if prefix := hide({archive: "read", **confinement["paths"]}, confinement["directory"]):
            _become([*prefix, sys.executable, "-I", "-S", archive, frame["job"]])
    except OSError as error:
        sys.exit(f"it could not be started in its confinement: {error}")
    return str(frame["job"])


def _supervise(confinement: Confinement, network: Network, argv: list[str]) -> int:
    import subprocess

    from mjolnir.confinement import bubblewrap, seatbelt
    from mjolnir.confinement.proxy import SandboxProxy

    rules = rules_for(confinement["paths"], otherwise="hidden")
    proxy = SandboxProxy(network, confinement["directory"])
    inside = {
        name: value.replace(PROXY_URL, PROXY_URL + proxy.path) for name, value in os.environ.items()
    }
    os.environ.update(network["environment"])
    if sys.platform == "darwin":
        listener = socket.create_server(("127.0.0.1", 0))
        command = [*seatbelt.sandbox(rules, listener.getsockname()[1]), *argv]
        child = subprocess.Popen(command, env=_with_proxy(inside, listener))
    else:
        ours, theirs = socket.socketpair()
        command = bubblewrap.sandbox(network["bubblewrap"], rules)
        command += [*own_command(sys.argv[0], str(theirs.fileno())), *argv]
        with ours:
            with theirs:
                child = subprocess.Popen(command, env=inside, pass_fds=[theirs.fileno()])
            received = socket.recv_fds(ours, 1, 1)[1]
        if not received:
            return child.wait()
        listener = socket.socket(fileno=received[0])
    # Or the command's pipes would stay open after it had closed them.
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), 0)
        os.dup2(nowhere.fileno(), 1)
    proxy.serve_in_background(listener)
    status = child.wait()
    return status if status >= 0 else 128 - status


def _open_proxy_port(outside: socket.socket, argv: list[str]) -> NoReturn:
    """Inside the sandbox: listen on its loopback, and let the proxy accept the connections."""
    with outside, socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(outside, [b"."], [listener.fileno()])
        os.environ.update(_with_proxy(dict(os.environ), listener))
    _become(argv)


def _send_socket(pid: str, network: str, family: str) -> NoReturn:
    """Make a socket in a sandbox's network for the worker, which is on standard input."""
    from mjolnir.confinement import namespaces

    try:
        namespaces.join_network(int(pid), network)
        with socket.socket(int(family)) as made, socket.socket(fileno=0) as worker:
            socket.send_fds(worker, [b"."], [made.fileno()])
    except OSError as error:
        sys.exit(str(error))
    sys.exit()


def _with_proxy(environ: dict[str, str], listener: socket.socket) -> dict[str, str]:
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    added = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost,127.0.0.1,::1"}
    added |= {name.lower(): value for name, value in added.items()}
    given = {name: value.replace(PROXY_URL, url) for name, value in environ.items()}
    return {**given, **added, "NODE_USE_ENV_PROXY": "1"}


def _become(argv: list[str]) -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(argv[0], argv)
