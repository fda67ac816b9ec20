"""Command lines for macOS's Seatbelt, in whose profiles the last rule that matches decides."""

from __future__ import annotations

from collections.abc import Sequence

from mjolnir.confinement.rules import Rule

PROGRAM = "/usr/bin/sandbox-exec"

# Names of users, logging, and the checking of certificates. Not the keychain, nor launchd.
_SERVICES = (
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.system.notification_center",
    "com.apple.system.logger",
    "com.apple.logd",
    "com.apple.bsd.dirhelper",
    "com.apple.trustd.agent",
)
_SANDBOX = (
    "(deny default)",
    "(allow process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)",
    "(allow signal process-info* (target same-sandbox))",
    "(allow sysctl-read)",
    # It gives another process's environment.
    '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
    *(f'(allow mach-lookup (global-name "{name}"))' for name in _SERVICES),
    "(allow file-read-metadata)",
    '(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))',
    "(allow file-read* file-write-data file-ioctl"
    ' (regex #"^/dev/(null|zero|ptmx|dtracehelper|fd/[0-9]+)$"))',
    '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$")'
    ' (extension "com.apple.sandbox.pty")))',
    "(allow system-socket (socket-domain AF_UNIX))",
)
_HIDING = (
    "(allow default)",
    # A sandboxed process cannot run a set-user-id program, as this one is.
    '(allow process-exec (literal "/bin/ps") (with no-sandbox))',
)
_EFFECTS = {
    "hidden": ("(deny file-read-data file-write* {0})", "(deny network-outbound {1})"),
    "read": (
        "(allow file-read* file-read-data {0})",
        "(deny file-write* {0})",
        "(allow network-outbound {1})",
    ),
    "write": (
        "(allow file-read* file-read-data file-ioctl file-write* {0})",
        "(allow network-outbound {1})",
        "(allow network-bind (local unix-socket {0}))",
    ),
}


def sandbox(rules: Sequence[Rule], proxy_port: int | None) -> list[str]:
    proxy = f'(allow network-outbound (remote ip "localhost:{proxy_port}"))'
    return _command([*_SANDBOX, proxy] if proxy_port else _SANDBOX, rules)


def hiding(rules: Sequence[Rule]) -> list[str]:
    return _command(_HIDING, rules)


def _command(opening: Sequence[str], rules: Sequence[Rule]) -> list[str]:
    """Paths go in as parameters, so none needs quoting. Seatbelt follows links by itself."""
    lines, parameters = ["(version 1)", *opening], []
    for number, rule in enumerate(each for each in rules if each.path == each.source):
        parameters.append(f"-DPATH_{number}={rule.path}")
        below = f'(subpath (param "PATH_{number}"))'
        lines += [
            each.format(below, f"(remote unix-socket {below})") for each in _EFFECTS[rule.access]
        ]
    return [PROGRAM, "-p", "\n".join(lines), *parameters, "--"]
