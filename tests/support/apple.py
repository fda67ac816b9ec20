"""A Mac with Apple's `container`, as far as a stand-in can be one."""

import shlex
import sys
from pathlib import Path

from tests.support.engines import PrivateEngine


class Apple(PrivateEngine):
    """Calling it runs the Podman that is behind the stand-in."""

    kind, program = "apple-container", "container"

    def __init__(self, root, podman):
        super().__init__(root)
        self.attempt = podman.attempt
        script = Path(__file__).with_name("apple_container.py")
        stand_in = shlex.join([sys.executable, "-I", "-S", str(script), f"{podman.bin}/podman"])
        self._wrap(f'exec {stand_in} "$@"', in_outage="echo 'XPC connection error' >&2; exit 1")
        (self.bin / "sysctl").write_text(f"#!/bin/sh\necho 10; echo {32 * 2**30}\n")
        (self.bin / "sysctl").chmod(0o755)
