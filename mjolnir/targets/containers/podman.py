"""Where Podman differs from Docker."""

import re
from collections.abc import Sequence

from mjolnir.targets.containers.docker import Docker
from mjolnir.targets.site import Mount

# Neither `--volume` nor the kernel's overlay options have a way to quote these.
_SYNTAX = re.compile(r'[:,"\\\n]')


class Podman(Docker):
    program = "podman"
    # It looks for these keys in a stream even when there is no terminal.
    exec_options = ("--detach-keys=",)

    def mount_options(self, mount: Mount) -> Sequence[str]:
        if _SYNTAX.search(mount.source + mount.destination):
            return super().mount_options(mount)
        return ["--volume", f"{mount.source}:{mount.destination}:O"]
