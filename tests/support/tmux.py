"""A tmux server of a test's own, which stays its child, so that the monitor may see its panes."""

import os
import subprocess
from contextlib import contextmanager, suppress

from tests.support.daemon import wait_until


@contextmanager
def tmux_server(directory, env):
    """Yields a function that runs a tmux command, and returns what it printed."""

    def tmux(*arguments):
        argv = ["tmux", "-N", "-S", "tmux.sock", *arguments]
        return subprocess.check_output(argv, cwd=directory, env=env, text=True).strip()

    def answers():
        # Its socket exists a moment before it listens.
        with suppress(subprocess.CalledProcessError):
            return tmux("show-options", "-s")

    argv = ["tmux", "-D", "-f", os.devnull, "-S", directory / "tmux.sock"]
    with subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL) as server:
        try:
            wait_until(answers, "tmux to listen")
            yield tmux
        finally:
            server.terminate()
