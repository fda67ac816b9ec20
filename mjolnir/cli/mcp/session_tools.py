"""The tools that start sessions and drive them."""

import os
from typing import Annotated, Literal

from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import explanation, succeeded
from mjolnir.cli.mcp.tool import McpTool, Unsuccessful
from mjolnir.cli.sessions.creating import create, with_defaults, with_project
from mjolnir.cli.sessions.lifecycle import await_success
from mjolnir.client.api import Body, new_command_id
from mjolnir.client.attachments import read_attachments
from mjolnir.client.json_object import as_dict, given, merged, read
from mjolnir.client.shapes import (
    Accepted,
    Answer,
    AttachmentRequest,
    CreateRequest,
    Options,
    PromptRequest,
    SlashCommandList,
    SuspendRequest,
    WaitReply,
    WaitRequest,
)
from mjolnir.protocol import Json

SessionId = Annotated[str, "The session's id, or a unique prefix of it."]
Files = Annotated[list[str] | None, "Paths of images or other files to attach, 10 at most."]

# Many clients give up on a call after a minute.
_WAIT_SECONDS = 50
_FINAL_MESSAGE_CHARACTERS = 20_000


class SessionTools:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def tools(self) -> list[McpTool]:
        return [
            McpTool(self.list_options, read_only=True),
            McpTool(self.start_session, read_only=False),
            McpTool(self.prompt_session, read_only=False),
            McpTool(self.list_commands, read_only=True),
            McpTool(self.wait_for_session, read_only=True),
            McpTool(self.answer_question, read_only=False),
            McpTool(self.interrupt_session, read_only=False),
            McpTool(self.suspend_session, read_only=False),
            McpTool(self.resume_session, read_only=False),
        ]

    def list_options(self) -> Json:
        """List the profiles (agents), targets (places to run) and bundles (projects) on offer."""
        offer = self._app.client.get("/options", Options)
        return {"profiles": offer.profiles, "targets": offer.targets, "bundles": offer.bundles}

    def start_session(
        self,
        prompt: Annotated[str, "The task. The agent knows nothing of your conversation."],
        profile: Annotated[str | None, "The agent. `shell` runs the prompt as a command."] = None,
        target: Annotated[str | None, "Where it runs. By default, this machine."] = None,
        directory: Annotated[str | None, "A Git repository. By default, the current one."] = None,
        bundle: Annotated[str | None, "A configured project, instead of a directory."] = None,
        include_uncommitted: Annotated[bool, "Copy uncommitted changes into the clone."] = False,
        model: Annotated[str | None, "The model to use."] = None,
        effort: Annotated[str | None, "The model's reasoning effort."] = None,
        title: Annotated[str | None, "A short title."] = None,
        command_id: Annotated[str | None, "A repeat with the same id makes no second one."] = None,
        attachments: Files = None,
    ) -> Json:
        """Give an agent a task in a new clone of a repository. This returns without waiting."""
        request = CreateRequest(
            prompt=prompt,
            attachments=_attached(attachments),
            profile_id=profile,
            target_id=target,
            bundle_id=bundle,
            create_managed_worktree=True,
            include_uncommitted=include_uncommitted,
            model=model,
            effort=effort,
            title=title,
            command_id=command_id,
        )
        if directory is not None:
            path = os.path.abspath(os.path.expanduser(directory))
            request = merged(request, with_project(CreateRequest(), path))
        created = create(self._app, with_defaults(self._app, with_project(request)))
        return given(**as_dict(created))

    def prompt_session(
        self, session: SessionId, text: Annotated[str, "What to say."], attachments: Files = None
    ) -> Json:
        """Send a further prompt, which joins or follows any running turn. Gives its turn_id."""
        prompt = PromptRequest(
            text=text, attachments=_attached(attachments), command_id=new_command_id()
        )
        return as_dict(read(self._post(session, "prompt", body=prompt), Accepted))

    def list_commands(self, session: SessionId) -> Json:
        """List the agent's slash commands. To run one, send `/NAME` with prompt_session."""
        return as_dict(
            self._app.client.get(self._app.session_route(session, "commands"), SlashCommandList)
        )

    def wait_for_session(
        self,
        session: SessionId,
        turn_id: Annotated[int | None, "One turn. By default, all the session's work."] = None,
        timeout_secs: Annotated[int, "How long to wait, up to 3600."] = _WAIT_SECONDS,
    ) -> Json:
        """Wait for an outcome. Only `finished` means done. After `timeout` the work goes on, so
        wait again. After `input_required`, answer each of `pending_elicitations` with
        answer_question or, if there are none, reply to `final_message` with prompt_session.
        """
        wait = WaitRequest(turn_id=turn_id, timeout_secs=timeout_secs, return_on_input=True)
        result = read(self._app.reconnecting.wait(self._app.session_id(session), wait), WaitReply)
        report = given(
            outcome=result.outcome,
            turn_id=result.turn_id,
            elapsed_ms=result.elapsed_ms,
            tool_calls=result.tool_calls,
            pending_elicitations=result.pending_elicitations or None,
            lost_work=result.lost_work,
        )
        if final := result.final_message:
            is_cut = len(final) > _FINAL_MESSAGE_CHARACTERS
            report["final_message"] = "…" * is_cut + final[-_FINAL_MESSAGE_CHARACTERS:]
        if not succeeded(result):
            report["message"] = explanation(result)
            if result.outcome != "timeout":
                raise Unsuccessful(report)
        return report

    def answer_question(
        self,
        session: SessionId,
        elicitation_id: Annotated[str, "The `id` of one of `pending_elicitations`."],
        action: Annotated[Literal["accept", "decline", "cancel"], "What to do."],
        content: Annotated[Json | None, "With accept: each field's `id` and its value."] = None,
    ) -> Json:
        """Answer an agent's question, or its request for permission to use a tool."""
        answer = Answer(action=action, content=content)
        self._post(session, "elicitations", elicitation_id, body=answer)
        return {"answered": True}

    def interrupt_session(self, session: SessionId) -> Json:
        """Ask for the running turn to be cancelled. Its work so far is kept."""
        self._post(session, "interrupt-turn", body={})
        return {"requested": True}

    def suspend_session(self, session: SessionId) -> Json:
        """Save a session's work and conversation, and free its agent and clone."""
        self._post(session, "suspend", body=SuspendRequest(acknowledge_unpublished_work=True))
        return self._await_lifecycle(session, "suspend", "suspended")

    def resume_session(self, session: SessionId) -> Json:
        """Bring a suspended session back."""
        self._post(session, "resume", body={})
        return self._await_lifecycle(session, "resume", "live")

    def _await_lifecycle(self, session: str, operation: str, lifecycle: str) -> Json:
        found = await_success(self._app, self._app.session_id(session), operation, lifecycle)
        return {"lifecycle": found.lifecycle}

    def _post(self, session: str, *below: str, body: Body) -> bytes:
        return self._app.reconnecting.call("POST", self._app.session_route(session, *below), body)


def _attached(paths: list[str] | None) -> tuple[AttachmentRequest, ...] | None:
    return read_attachments([os.path.expanduser(each) for each in paths or ()])
