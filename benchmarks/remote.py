"""What the benchmarks of SSH share: a host, and a daemon that has it as a target."""

import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import psutil

from tests.support.processes import processes_under
from tests.support.sessions import start_session
from tests.support.sshd import CLIENTS, SSHD, Sshd


@contextmanager
def ssh_host(bench, *, proxied=True):
    """The bench's daemon gets a target for each client, whose id is the client's name."""
    root = bench.project.with_name("proxied" if proxied else "direct")
    with (Sshd if proxied else _DirectSshd)(root) as sshd:
        targets = (f'[targets.{each}]\nkind = "bare"\nmachine = "{each}"\n' for each in CLIENTS)
        machines = (sshd.toml(each, each) for each in CLIENTS)
        bench.daemon.configure("\n".join([*machines, *targets]))
        try:
            yield sshd
        finally:
            # First, or it would start the workers again.
            bench.daemon.stop()
            for process in processes_under(f"{root}/"):
                with suppress(psutil.Error):
                    process.kill()


def session_on(bench, target_id):
    return start_session(bench.daemon, bench.project, target_id=target_id, project_is_local=True)


class _DirectSshd(Sshd):
    """Hands each connection straight to sshd, so that no proxy's time is counted."""

    def __init__(self, root):
        super().__init__(root)
        self._direct = socket.create_server(("127.0.0.1", 0))
        self.port = self._direct.getsockname()[1]
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {self.host_key}\n")
        threading.Thread(target=self._accept, daemon=True).start()

    def __exit__(self, *exception):
        self._direct.shutdown(socket.SHUT_RDWR)
        self._direct.close()
        super().__exit__(*exception)

    def _accept(self):
        argv = [SSHD, "-i", "-f", self.root / "sshd_config", "-E", self.root / "log"]
        with suppress(OSError):
            while True:
                with self._direct.accept()[0] as link:
                    self._processes.append(subprocess.Popen(argv, stdin=link, stdout=link, env={}))
