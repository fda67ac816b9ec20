"""A launch: all that a worker is told when it starts, its confinement included."""

from __future__ import annotations

import os
from typing import Literal, TypedDict

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError


class Seed(TypedDict):
    """All that the daemon has stored of a session. A worker whose journal is behind adopts it."""

    state: Json  # `JournalState.to_json()`
    known: dict[str, tuple[int, str]]  # Command id -> its ordinal and digest.
    commands: dict[str, Json]  # Command id -> the command, for those that are still open.


class ToolServerOffer(TypedDict):
    name: str
    for_agent: bool  # If not, only scripts can reach it.
    tools: list[Json]  # As MCP lists them.


Access = Literal["hidden", "read", "write"]

# In a sandbox's variables, this becomes the address of its proxy. `/N` after it names a route.
PROXY_URL = "http://mjolnir-proxy.invalid"


class ProviderLogin(TypedDict):
    placeholder: str
    file: str
    keychain_command: list[str]  # If there is one, what it prints comes before the file.
    keys: list[str]  # The way to the token in the login's JSON.


class ProviderRoute(TypedDict):
    url: str
    secrets: dict[str, str]  # Placeholder -> what the provider is sent in its place.
    login: ProviderLogin | None


class Network(TypedDict):
    hosts: list[str]
    routes: list[ProviderRoute]
    environment: dict[str, str]  # For the proxy alone: this machine's own proxy and authorities.
    bubblewrap: str  # The program.


class Confinement(TypedDict):
    paths: dict[str, Access]  # The innermost decides.
    network: Network | None  # With one it is a sandbox, where every other path is hidden.
    directory: str  # The worker's.


class _Extras(TypedDict, total=False):
    # These three are on unless they are given as false.
    jev: bool  # Read replies, and retry transient failures.
    continuation: bool  # With jev, prompt again when a reply leaves the work unfinished.
    own_subagents: bool  # Leave the harness its own way of delegating.

    read_only: bool  # Run in a mode that changes nothing, and refuse every permission.
    tool_servers: list[ToolServerOffer]
    instructions: str  # Goes, unseen and unjournaled, before the first prompt of a conversation.
    git_config: list[tuple[str, str]]
    scripts: dict[str, str]  # Path below `bin` in the worker's directory -> the program's text.
    option_files: dict[str, str]  # An option of the agent's -> the text of the file that it names.
    notices: list[str]  # For the transcript, as the agent starts.
    scratch: list[str]  # Directories to make, whose contents Git ignores.
    confinement: Confinement | None
    recorded_checkout: Json | None  # The checkout, if its turn history is this worker's to keep.
    checkout_root: str | None  # Set if Mjolnir made the checkout, and so can make it again.
    sources: dict[str, str]  # The path of each of the person's repositories -> its clone.
    copied: list[str]  # The patterns of the ignored files that came from the first of those.


class Launch(_Extras):
    """The request of the `start` job. It holds secrets, so it never reaches the disk.

    The `probe` job takes one without session_id, epoch, seed and commands, and with `model` if
    wanted. It uses directories of its own, and returns {"options": [as in the record]}.
    """

    directory: str  # The worker's own: journal, socket, lock, logs.
    session_id: str
    epoch: int
    harness: str
    command: list[str] | None  # The profile's whole command line, else the harness's own.
    executable: str | None  # What the `install` job found.
    harness_options: Json  # The profile's keys that only its harness reads.
    home: str | None  # None gives the agent a private home, `home` in the worker's directory.
    home_variable: str | None  # Replaces the harness's own.
    environment: dict[str, str]
    cwd: str
    extra_roots: list[str]
    unconstrained: bool  # Run in the freest mode, and grant what the agent still asks.
    umask: int
    seed: Seed
    absence: str | None  # What the target said of the worker that this one replaces.
    commands: list[Json]  # Submitted, as over a link, before anything is dispatched.


def require_checkout(launch: Launch) -> None:
    if (root := launch.get("checkout_root")) and not os.path.lexists(root):
        raise WireError("missing", f"its checkout, {root}, has been deleted")
