"""The methods that an editor calls."""

import os
import threading
from functools import partial

from mjolnir import __version__
from mjolnir.cli.acp.session import EditorSession
from mjolnir.cli.acp.updates import config_options
from mjolnir.cli.app import App
from mjolnir.cli.display.output import note
from mjolnir.cli.jsonrpc import Method, RpcError, Work, invalid
from mjolnir.cli.sessions.creating import create, with_defaults, with_project
from mjolnir.cli.sessions.lifecycle import await_settled, await_success
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import (
    CreateRequest,
    SessionList,
    SessionView,
    SettingRequest,
    Transcript,
)
from mjolnir.protocol import Json, jsonrpc
from mjolnir.protocol.json_values import as_object

PROTOCOL_VERSION = 1

_NOT_FOUND = -32002


class EditorAgent:
    """`request` is what the command line says of each new session, and names the workspace."""

    def __init__(self, app: App, editor: jsonrpc.RpcPeer, request: CreateRequest) -> None:
        self._app = app
        self._editor = editor
        self._request = request
        self._has_forms = False
        self._sessions: dict[str, EditorSession] = {}
        self._created: list[str] = []
        self._loaded: list[str] = []
        self._opening = threading.Lock()

    @property
    def methods(self) -> dict[str, Method]:
        return {
            "initialize": self._initialize,
            "session/new": lambda params: partial(self._new, params),
            "session/load": lambda params: partial(self._load, params, replay=True),
            "session/resume": lambda params: partial(self._load, params, replay=False),
            "session/prompt": lambda params: self._session(params).prompt(params.get("prompt")),
            "session/cancel": lambda params: self._session(params).cancel(),
            "session/set_config_option": self._set_option,
        }

    def close(self) -> tuple[list[str], list[str]]:
        """The ids of the sessions that were created, and loaded. No more are from now on."""
        self._opening.acquire()
        return self._created, self._loaded

    def _initialize(self, params: Json) -> Json:
        elicitation = as_object(as_object(params.get("clientCapabilities")).get("elicitation"))
        self._has_forms = elicitation.get("form") is not None
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentInfo": {"name": "mjolnir", "title": "Mjolnir", "version": __version__},
            "agentCapabilities": {
                "loadSession": True,
                "promptCapabilities": {"embeddedContext": True},
                "sessionCapabilities": {"resume": {}},
            },
            "authMethods": [],
        }

    def _new(self, params: Json) -> Json:
        request = with_defaults(self._app, with_project(self._request, _cwd(params)))
        with self._opening:
            created = create(self._app, request)
            self._created.append(session_id := created.session_id)
        found = await_success(self._app, session_id, "start", "live")
        session = self._open(session_id, params)
        # A clone is named for its session.
        if session_id in (found.directory or ""):
            apply = self._app.command_line("apply", session_id)
            session.remarks.append(f"The agent works in a clone. `{apply}` takes its changes.")
        if notice := created.notice:
            session.remarks.append(notice)
        return {"sessionId": session_id, **self._follow(session_id, replay=False)}

    def _load(self, params: Json, replay: bool) -> Json:
        _cwd(params)
        session_id = _text(params, "sessionId")
        listed = self._app.client.get(
            route("sessions", workspace_id=self._request.workspace_id), SessionList
        )
        if session_id not in (each.id for each in listed.sessions):
            raise RpcError(_NOT_FOUND, f"this workspace has no session {session_id!r}")
        is_away = await_settled(self._app, session_id).lifecycle != "live"
        with self._opening:
            self._loaded.append(session_id)
            if is_away:
                self._app.client.request("POST", route("sessions", session_id, "resume"), {})
        if is_away:
            await_success(self._app, session_id, "resume", "live")
        self._open(session_id, params)
        return self._follow(session_id, replay)

    def _open(self, session_id: str, params: Json) -> EditorSession:
        if params.get("mcpServers"):
            note("The editor's MCP servers are not passed on. Configure them in the agent itself.")
        if earlier := self._sessions.get(session_id):
            earlier.forwarder.mute()
        session = EditorSession(self._app, self._editor, session_id, _cwd(params), self._has_forms)
        self._sessions[session_id] = session
        return session

    def _follow(self, session_id: str, replay: bool) -> Json:
        page = route("sessions", session_id, "transcript", limit=1)
        after_seq = 0 if replay else self._app.client.get(page, Transcript).latest_seq
        found = self._sessions[session_id].forwarder.follow(after_seq)
        return {"configOptions": config_options(found)}

    def _set_option(self, params: Json) -> Work:
        self._session(params)
        path = route("sessions", params["sessionId"], "config")
        change = SettingRequest(key=_text(params, "configId"), value=_text(params, "value"))

        def work() -> Json:
            changed = read(self._app.client.request("PATCH", path, change), SessionView)
            return {"configOptions": config_options(changed)}

        return work

    def _session(self, params: Json) -> EditorSession:
        session_id = _text(params, "sessionId")
        if session_id not in self._sessions:
            raise RpcError(_NOT_FOUND, f"the session {session_id!r} was not created or loaded here")
        return self._sessions[session_id]


def _text(params: Json, name: str) -> str:
    if not isinstance(value := params.get(name), str):
        raise invalid(f"`{name}` must be a string")
    return value


def _cwd(params: Json) -> str:
    if not os.path.isabs(cwd := _text(params, "cwd")):
        raise invalid("`cwd` must be an absolute path")
    return cwd
