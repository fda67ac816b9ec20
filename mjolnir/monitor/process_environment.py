"""What a process's environment says of its terminal and its provider. Pure."""

from collections.abc import Mapping
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from attrs import frozen

_ENDPOINTS = (
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "COPILOT_PROVIDER_BASE_URL",
    "DEEPSEEK_BASE_URL",
    "OLLAMA_API_BASE",
)
# An agent of one provider ignores the others' variables. The rest may use any.
_ENDPOINT_PREFIXES = {
    "claude-code": "ANTHROPIC_",
    "codex": "OPENAI_",
    "gemini-cli": "GOOGLE_",
    "antigravity": "GOOGLE_",
    "copilot": "COPILOT_",
    "dsh": "DEEPSEEK_",
}


@frozen
class Launcher:
    term_program: str | None = None
    tty: str | None = None
    term_session_id: str | None = None
    iterm_session_id: str | None = None
    tmux_pane: str | None = None
    tmux_socket: str | None = None
    vscode_pid: int | None = None
    kitty_listen_on: str | None = None
    kitty_window_id: str | None = None
    kitty_pid: int | None = None
    herdr_pane_id: str | None = None
    herdr_socket_path: str | None = None
    host_bundle_id: str | None = None


@frozen
class ProviderEndpoint:
    status: Literal["observed", "absent", "unreadable", "denied", "malformed"]
    endpoint: str | None = None
    source: str | None = None
    local: bool | None = None


def launcher_of(environ: Mapping[str, str], tty: str | None) -> Launcher | None:
    def text(name: str) -> str | None:
        return environ.get(name) or None

    def number(name: str) -> int | None:
        value = environ.get(name, "")
        return int(value) if value.isdecimal() and len(value) < 11 else None

    launcher = Launcher(
        term_program=text("TERM_PROGRAM") or (text("KITTY_WINDOW_ID") and "kitty"),
        tty=tty,
        term_session_id=text("TERM_SESSION_ID"),
        iterm_session_id=text("ITERM_SESSION_ID"),
        tmux_pane=text("TMUX_PANE"),
        tmux_socket=environ.get("TMUX", "").rsplit(",", 2)[0] or None,
        vscode_pid=number("VSCODE_PID"),
        kitty_listen_on=text("KITTY_LISTEN_ON"),
        kitty_window_id=text("KITTY_WINDOW_ID"),
        kitty_pid=number("KITTY_PID"),
        herdr_pane_id=text("HERDR_PANE_ID"),
        herdr_socket_path=text("HERDR_SOCKET_PATH"),
        host_bundle_id=text("__CFBundleIdentifier"),
    )
    return None if launcher == Launcher() else launcher


def route_of(adapter: str, environ: Mapping[str, str]) -> ProviderEndpoint:
    """Only the scheme, host and port are kept, since a key can be in any other part of a URL."""
    prefix = _ENDPOINT_PREFIXES.get(adapter, "")
    source = next((n for n in _ENDPOINTS if n.startswith(prefix) and environ.get(n)), None)
    if source is None:
        return ProviderEndpoint("absent")
    try:
        url = urlsplit(environ[source].strip())
        host, _ = url.hostname, url.port
    except ValueError:
        return ProviderEndpoint("malformed")
    if (
        not host
        or url.scheme not in ("http", "https")
        or "@" in url.path + url.query + url.fragment
    ):
        return ProviderEndpoint("malformed")
    endpoint = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    return ProviderEndpoint("observed", endpoint, source, _is_local(host))


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
