"""Greeting a newly started agent, and opening and closing its conversations."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from mjolnir.harnesses.base import Harness, SessionNeeds
from mjolnir.protocol import Json
from mjolnir.protocol.json_values import as_object, as_text
from mjolnir.protocol.launch import Launch
from mjolnir.protocol.state import JournalState
from mjolnir.system.worker_directory import ATTACHMENTS, option_file
from mjolnir.worker.acp.requests import AgentRequests, RequestFailed, RequestRefused
from mjolnir.worker.acp.settings import AgentSettings

_PROTOCOL_VERSION = 1
_CAPABILITIES: Json = {
    "fs": {"readTextFile": False, "writeTextFile": False},
    "terminal": False,
    "elicitation": {"form": {}},
}
_ASYNC_TASKS: Json = {"jetbrains": {"air": {"version": 1, "capabilities": ["asyncTasks"]}}}


class OpenedConversation(NamedTuple):
    native_id: str
    resumed: bool
    settings: AgentSettings
    notices: list[str]


class Handshake:
    def __init__(
        self, calls: AgentRequests, launch: Launch, harness: Harness, servers: list[Json]
    ) -> None:
        self._calls = calls
        self._launch = launch
        self._harness = harness
        self._methods: set[str] = set()  # The optional ones that the agent offers.
        self._session_params: Json = {"cwd": launch["cwd"], "mcpServers": servers}
        directory = launch["directory"]
        wanted = SessionNeeds(
            [server["name"] for server in servers],
            launch.get("own_subagents", True),
            launch.get("read_only", False),
            {name: option_file(directory, name) for name in launch.get("option_files", ())},
            f"{directory}/{ATTACHMENTS}",
        )
        if meta := harness.session_meta(wanted):
            self._session_params["_meta"] = meta
        self.steers = False
        self.file_blocks = {"resource_link"} if harness.takes_file_links else set()

    async def run(self, state: JournalState) -> OpenedConversation:
        """Bring the agent to the point where it takes prompts."""
        notices = [*self._launch.get("notices", ()), *await self._initialize()]
        opened = None
        if state.native_id and state.prompted:
            try:
                native_id = state.native_id
                if state.fork_at:
                    native_id = await self._fork_at(**state.fork_at)
                elif state.borrowed:
                    native_id = await self._copy(native_id)
                opened = native_id, await self._reopen(native_id)
            except RequestRefused as refusal:
                # In place of a copy, the daemon sends a brief.
                if not (state.borrowed or state.fork_at):
                    notices.append(f"The agent starts without the earlier conversation. {refusal}")
        if opened:
            conversation = await self._set_up(*opened, state, resumed=True)
        else:
            conversation = await self.new(state)
        return conversation._replace(notices=notices + conversation.notices)

    async def new(self, state: JournalState) -> OpenedConversation:
        offer = await self._calls.call("session/new", self._session_params)
        if not (native_id := as_text(offer.get("sessionId"))):
            raise RequestFailed("The agent answered session/new without a session id.")
        return await self._set_up(native_id, offer, state, resumed=False)

    async def close(self, native_id: str) -> None:
        """Free what the agent keeps for a conversation that is over, if it can."""
        if "session/close" in self._methods:
            with suppress(RequestFailed):
                await self._calls.call("session/close", {"sessionId": native_id})

    async def _initialize(self) -> list[str]:
        """Learn what the agent can do, and return notices of what it cannot."""
        params = {
            "protocolVersion": _PROTOCOL_VERSION,
            "clientInfo": {"name": "mjolnir", "version": "1"},
            "clientCapabilities": _client_capabilities(self._harness),
        }
        result = await self._calls.call("initialize", params)
        if (version := result.get("protocolVersion")) != _PROTOCOL_VERSION:
            raise RequestFailed(f"The agent speaks version {version} of ACP, and Mjolnir speaks 1.")
        steering = as_object(as_object(result.get("_meta")).get("steering"))
        self.steers = steering.get("supported") is True
        capabilities = as_object(result.get("agentCapabilities"))
        if as_object(capabilities.get("promptCapabilities")).get("image") is True:
            self.file_blocks.add("image")
        offered = as_object(capabilities.get("sessionCapabilities"))
        self._methods = {f"session/{name}" for name in offered if offered[name] is not None}
        if capabilities.get("loadSession"):
            self._methods.add("session/load")
        if roots := self._launch["extra_roots"]:
            if offered.get("additionalDirectories") is None:
                return [f"The agent takes one directory, so it was not given {', '.join(roots)}."]
            self._session_params["additionalDirectories"] = roots
        return []

    async def _copy(self, borrowed_id: str) -> str:
        """The id of a conversation like the borrowed one, which this session may continue."""
        if placed := self._harness.forked_id(borrowed_id, self._launch["directory"]):
            return placed
        if native_id := await self._fork(borrowed_id, self._session_params):
            return native_id
        # A private home holds a copy of the conversation's files already.
        if self._launch["home"] is None:
            return borrowed_id
        raise RequestRefused("It cannot copy a conversation.")

    async def _fork_at(self, native_ids: list[str], message_id: str) -> str:
        """The id of a copy that ends with this message."""
        point = {"jetbrains": {"air": {"fork": {"version": 1, "messageId": message_id}}}}
        params = {**self._session_params, "_meta": self._session_params.get("_meta", {}) | point}
        for source in native_ids if self._harness.forks_at_message else ():
            if native_id := await self._fork(source, params):
                return native_id
            # Codex finds the messages of a conversation from another home only once it is loaded.
            with suppress(RequestRefused):
                await self._reopen(source)
                native_id = await self._fork(source, params)
                await self.close(source)
                if native_id:
                    return native_id
        raise RequestRefused("It cannot copy a part of the conversation.")

    async def _fork(self, native_id: str, params: Json) -> str | None:
        if "session/fork" in self._methods:
            with suppress(RequestRefused):
                forked = await self._calls.call("session/fork", {"sessionId": native_id, **params})
                return as_text(forked.get("sessionId"))
        return None

    async def _reopen(self, native_id: str) -> Json:
        refusal = RequestRefused("It offers no way to load one.")
        for method in filter(self._methods.__contains__, ("session/resume", "session/load")):
            try:
                return await self._calls.call(
                    method, {"sessionId": native_id, **self._session_params}
                )
            except RequestRefused as latest:
                refusal = latest
        raise refusal

    async def _set_up(
        self, native_id: str, offer: Json, state: JournalState, resumed: bool
    ) -> OpenedConversation:
        settings = AgentSettings(self._calls, native_id, offer, state.options if resumed else ())
        modes = self._harness.modes(self._launch["unconstrained"])
        if self._launch.get("read_only"):
            notices = await settings.restore(state.settings)
            await self._confine(settings)
        else:
            notices = await settings.restore(state.settings, modes)
        return OpenedConversation(native_id, resumed, settings, notices)

    async def _confine(self, settings: AgentSettings) -> None:
        wanted = self._harness.read_only_modes
        mode = next((mode for mode in wanted if mode in settings.choices("mode")), None)
        if mode is None:
            raise RequestFailed(f"The agent offers no read-only mode ({' or '.join(wanted)}).")
        await settings.set("mode", mode)


def _client_capabilities(harness: Harness) -> Json:
    if not harness.reports_tasks:
        return _CAPABILITIES
    return {**_CAPABILITIES, "_meta": {**_ASYNC_TASKS, **harness.client_meta}}
