"""What the tests' container engines have in common."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from tests.support.images import IMAGE


class PrivateEngine:
    """Whatever has `bin` first on its PATH uses this engine: `engine.serve(daemon.env)`."""

    kind = program = None

    def __init__(self, root):
        self.root = Path(root)
        self.bin = self.root / "bin"
        self.bin.mkdir(parents=True)
        self._log = self.root / "calls"
        self._log.touch()
        self._outage = self.root / "outage"

    def serve(self, env):
        env["PATH"] = f"{self.bin}:{env.get('PATH', os.defpath)}"
        return env

    def target_toml(self, target_id="box", **keys):
        keys = {"kind": self.kind, "image": IMAGE, **keys}
        lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
        return "\n".join([f"[targets.{target_id}]", *lines, ""])

    def __call__(self, *arguments):
        """The output of a command that must succeed."""
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def attempt(self, *arguments):
        argv, env = [self.bin / self.program, *arguments], {"PATH": os.defpath}
        return subprocess.run(argv, env=env, input="", capture_output=True, text=True)

    def containers(self):
        return self("ps", "--all", "--format", "{{.Names}}").split()

    def volumes(self):
        return self("volume", "ls", "--quiet").split()

    def calls(self):
        """The first word of each command since this was last asked."""
        calls = self._log.read_text().split()
        self._log.write_text("")
        return calls

    def set_answering(self, is_answering):
        self._outage.unlink(missing_ok=True) if is_answering else self._outage.touch()

    def _wrap(self, command, in_outage):
        """Both are lines of shell, with the arguments in "$@"."""
        wrapper = self.bin / self.program
        wrapper.write_text(
            f'#!/bin/sh\necho "$1" >> {shlex.quote(str(self._log))}\n'
            f"if [ -e {shlex.quote(str(self._outage))} ]; then {in_outage}; fi\n{command}\n"
        )
        wrapper.chmod(0o755)
