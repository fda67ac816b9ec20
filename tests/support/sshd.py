"""A real sshd on loopback, with its own keys and HOME, behind a proxy that can spoil the link."""

import getpass
import json
import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from mjolnir import config

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin")
CLIENTS = ("openssh", "conch")
_ENVIRON = {"PATH": os.defpath}


def make_key(path, kind="ed25519", passphrase=""):
    """Write a key pair, and give the public half as `TYPE BASE64`."""
    size = ["-b", "2048"] if kind == "rsa" else []
    argv = ["ssh-keygen", "-q", "-t", kind, *size, "-N", passphrase, "-C", "", "-f", str(path)]
    subprocess.run(argv, check=True, env=_ENVIRON)
    return Path(f"{path}.pub").read_text().strip()


class Proxy:
    """Listens on a loopback port, and joins each connection to the socket that `serve` returns."""

    def __init__(self, serve):
        self._serve = serve
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self._sockets = []
        self._flowing = threading.Event()
        self._flowing.set()
        self._host_spoke_last = False
        self.port = self._listener.getsockname()[1]
        # While set, a new connection is counted and then closed.
        self.refusing = False
        # Seconds added to each round trip.
        self.delay = 0
        self.connections = self.open_connections = 0
        # How often the host has spoken after a client did.
        self.round_trips = 0
        self._counting = threading.Lock()
        self._accepting = _in_background(self._accept)

    def cut(self):
        """End every connection, as a reset would."""
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def freeze(self):
        """Pass nothing on and close nothing, as when a cable is pulled."""
        self._flowing.clear()

    def restore(self):
        self.refusing, self.delay = False, 0
        self._flowing.set()

    def close(self):
        listener, self._listener = self._listener, None
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._accepting.join()
        listener.close()
        self.restore()
        self.cut()

    def _accept(self):
        while listener := self._listener:
            client, _ = listener.accept()
            self.connections += 1
            if self.refusing or not self._listener:
                client.close()
                continue
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            host = self._serve()
            self._sockets += [client, host]
            _in_background(self._join, client, host)

    def _join(self, client, host):
        with self._counting:
            self.open_connections += 1
        with client, host:
            upward = _in_background(self._carry, client, host, False)
            self._carry(host, client, True)
            upward.join()
        with self._counting:
            self.open_connections -= 1

    def _carry(self, source, sink, is_from_host):
        pieces = queue.Queue(maxsize=256)
        delivering = _in_background(self._deliver, pieces, sink)
        with suppress(OSError):
            while piece := source.recv(2**17):
                with self._counting:
                    self.round_trips += is_from_host and not self._host_spoke_last
                    self._host_spoke_last = is_from_host
                pieces.put((time.monotonic() + self.delay / 2, piece))
        pieces.put(None)
        delivering.join()

    def _deliver(self, pieces, sink):
        for due, piece in iter(pieces.get, None):
            if (wait := due - time.monotonic()) > 0:
                time.sleep(wait)
            self._flowing.wait()
            with suppress(OSError):
                sink.sendall(piece)
        self._flowing.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class Sshd:
    """Each connection gets an `sshd -i`, so no second port can be lost to another test.

    `settings` are lines of sshd_config, and `environ` is what a login has beside HOME.
    """

    def __init__(self, root, settings=(), environ=None):
        if SSHD is None or shutil.which("ssh") is None:
            pytest.skip("OpenSSH's server and client are not both installed")
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self.root = Path(root)
        self.home = self.root / "home"
        self.home.mkdir(parents=True)
        self.identity = self.root / "identity"
        self.known_hosts = self.root / "known_hosts"
        self.authorized_keys = self.root / "authorized_keys"
        self.authorized_keys.write_text(make_key(self.identity) + "\n")
        self.host_key = make_key(self.root / "host_key")
        self._environ = {"HOME": self.home, "GIT_CONFIG_NOSYSTEM": "1", **(environ or {})}
        self._processes = []
        self._inner = socket.create_server(("127.0.0.1", 0))
        self.configure(*settings)
        self.proxy = Proxy(self._serve)
        self.port = self.proxy.port
        self.known_as = f"[127.0.0.1]:{self.port}"
        self.known_hosts.write_text(f"{self.known_as} {self.host_key}\n")

    def configure(self, *settings):
        """For connections from now on."""
        variables = " ".join(f'"{name}={value}"' for name, value in self._environ.items())
        lines = [
            *settings,
            f'HostKey "{self.root}/host_key"',
            f'AuthorizedKeysFile "{self.authorized_keys}"',
            f"SetEnv {variables}",
            "StrictModes no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "PermitUserRC no",
            "PrintLastLog no",
        ]
        (self.root / "sshd_config").write_text("\n".join(lines) + "\n")

    def keys(self, client="openssh", extra_args=(), **changes):
        """Of a `[machines.ID]` table. They keep either client away from the user's own files."""
        settings = [
            f'UserKnownHostsFile="{self.known_hosts}"',
            f"GlobalKnownHostsFile={os.devnull}",
            "IdentitiesOnly=yes",
        ]
        options = [word for setting in settings for word in ("-o", setting)]
        return {
            "kind": "ssh",
            "client": client,
            "host": "127.0.0.1",
            "user": getpass.getuser(),
            "identity_file": str(self.identity),
            "extra_args": ("-F", os.devnull, *extra_args, "-p", str(self.port), *options),
            **changes,
        }

    def machine(self, client="openssh", extra_args=(), **changes):
        return config.MachineSettings("remote", **self.keys(client, extra_args, **changes))

    def toml(self, machine_id="remote", client="openssh", extra_args=(), **changes):
        keys = self.keys(client, extra_args, **changes)
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
        return f"[machines.{machine_id}]\n{''.join(lines)}"

    @property
    def log(self):
        return (self.root / "log").read_text()

    def _serve(self):
        # Over TCP, so that sshd's own handling of small packets is as it would really be.
        near = socket.create_connection(self._inner.getsockname())
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        argv = [SSHD, "-i", "-f", self.root / "sshd_config", "-E", self.root / "log"]
        with self._inner.accept()[0] as far:
            self._processes.append(subprocess.Popen(argv, stdin=far, stdout=far, env=_ENVIRON))
        return near

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.proxy.close()
        self._inner.close()
        for process in self._processes:
            process.kill()
            process.wait()


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
