"""A stand-in for `systemctl --user`, which runs a unit's command as its file says.

It notes each call, and the process id, in $HOME. It does not watch the process.
"""

import os
import re
import subprocess
import sys
from pathlib import Path


def words(unit, key):
    quoted = re.findall(r'"(.*?)"', " ".join(re.findall(f"^{key}=(.*)", unit, re.MULTILINE)))
    return [each.encode().decode("unicode_escape").encode("latin-1").decode() for each in quoted]


def main(user, verb, *rest):
    assert user == "--user"
    home = Path.home()
    with (home / "calls").open("a") as calls:
        print(verb, file=calls)
    if (home / "no-bus").exists():
        sys.exit("Failed to connect to bus")
    unit = (home / ".config/systemd/user" / rest[-1]).read_text()
    if verb == "restart":
        environment = dict(each.split("=", 1) for each in words(unit, "Environment"))
        command = words(unit, "ExecStart")
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(command, env=environment, cwd="/", **quiet)
        (home / "pid").write_text(str(process.pid))
        os._exit(0)
    if verb == "show":
        print((home / "pid").read_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
