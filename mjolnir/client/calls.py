"""The methods of both typed clients, each written once as a coroutine."""

import json
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import partial, wraps
from os import PathLike, path
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    TypeVar,
    cast,
    overload,
)

from mjolnir.client.api import (
    LONG_SILENCE_SECONDS,
    SILENCE_SECONDS,
    UNBOUNDED_SILENCE_SECONDS,
    Body,
    new_command_id,
    route,
)
from mjolnir.client.attachments import Paths, read_attachments
from mjolnir.client.errors import Disconnected, NotRunning, OperationFailed, Refused
from mjolnir.client.json_object import given
from mjolnir.client.lifecycle import is_changing, pauses, shortfall
from mjolnir.client.reconnect import PATIENCE_SECONDS
from mjolnir.client.results import (
    Bisected,
    Comment,
    Created,
    Landing,
    Rewound,
    Role,
    Session,
    SlashCommand,
    Synced,
    Task,
    TaskReport,
    TranscriptPage,
    TurnLog,
    WaitResult,
    Workspace,
    converter,
)
from mjolnir.model.task import TaskState, Then
from mjolnir.shapes.comments import CommentList
from mjolnir.shapes.landing import Landings
from mjolnir.shapes.limits import DEFAULT_WAIT_SECONDS
from mjolnir.shapes.prompts import Accepted, SlashCommandList
from mjolnir.shapes.sessions import SessionList, WorkspaceReply
from mjolnir.shapes.tasks import AddedTasks, TaskList
from mjolnir.shapes.work import Listing

if TYPE_CHECKING:
    from twisted.internet.defer import Deferred

    from mjolnir.client.blocking import BlockingClient
    from mjolnir.client.deferred import TreqClient

P = ParamSpec("P")
T = TypeVar("T")


class Transport(Protocol):
    async def request(self, method: str, path: str, body: Body, timeout: float) -> bytes:
        """The body of a successful answer in our version of the API, or a ClientError."""

    async def sleep(self, seconds: float) -> None: ...

    def run(self, call: Coroutine[Any, Any, T]) -> object:
        """What the client's method returns: the call's result, or a Deferred of that."""


class _Method(Protocol[P, T]):
    """The type of a method, which depends on the client that it is looked up on."""

    @overload
    def __get__(self, client: "BlockingClient", owner: type) -> Callable[P, T]: ...

    @overload
    def __get__(self, client: "TreqClient", owner: type) -> Callable[P, "Deferred[T]"]: ...


def _method(call: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> _Method[P, T]:
    @wraps(call)
    def method(self: "Calls", /, *args: P.args, **kwargs: P.kwargs) -> object:
        return self._transport.run(call(self, *args, **kwargs))

    return cast("_Method[P, T]", method)


class Calls:
    """The base of `BlockingClient` and `TreqClient`, which differ only in their transport."""

    _transport: Transport

    @_method
    async def workspace(self, name: str) -> Workspace:
        """The workspace of this name, which is made if need be."""
        return _structured(await self._post("/workspaces", name=name), WorkspaceReply).workspace

    @_method
    async def create(
        self,
        prompt: str | None = None,
        *,
        attachments: Paths = (),
        project_directory: str | PathLike[str] | None = None,
        bundle_id: str | None = None,
        workspace_id: str | None = None,
        profile_id: str | None = None,
        target_id: str | None = None,
        title: str | None = None,
        model: str | None = None,
        effort: str | None = None,
        command_id: str | None = None,
        more: Mapping[str, object] | None = None,
    ) -> Created:
        """Returns before the session is up. `more` holds any other fields of the request.

        If the answer is lost, it asks again for up to a minute, which makes no second session. Nor
        does repeating the call with the same `command_id`.
        """
        request = given(
            command_id=command_id or new_command_id(),
            prompt=prompt,
            attachments=read_attachments(attachments),
            project_directory=project_directory and path.abspath(project_directory),
            bundle_id=bundle_id,
            workspace_id=workspace_id,
            profile_id=profile_id,
            target_id=target_id,
            title=title,
            model=model,
            effort=effort,
        )
        return _structured(await self._create("/sessions", {**request, **(more or {})}), Created)

    @_method
    async def sessions(self, workspace_id: str | None = None) -> list[Session]:
        listed = await self._get(route("sessions", workspace_id=workspace_id), SessionList)
        return list(listed.sessions)

    @_method
    async def session(self, session_id: str) -> Session:
        return await self._get(route("sessions", session_id), Session)

    @_method
    async def prompt(
        self,
        session_id: str,
        text: str,
        *,
        attachments: Paths = (),
        command_id: str | None = None,
        queue: bool = False,
    ) -> int:
        """The turn's id, for `wait`. With a `command_id`, repeating the call is harmless."""
        target = route("sessions", session_id, "prompt")
        files = read_attachments(attachments)
        accepted = await self._post(
            target, text=text, attachments=files, command_id=command_id, queue=queue
        )
        return _structured(accepted, Accepted).turn_id

    @_method
    async def wait(
        self,
        session_id: str,
        turn_id: int | None = None,
        *,
        timeout: int = DEFAULT_WAIT_SECONDS,
        return_on_input: bool = False,
    ) -> WaitResult:
        """For one turn to end or, without `turn_id`, for the session to settle."""
        body = given(turn_id=turn_id, timeout_secs=timeout, return_on_input=return_on_input)
        target, silence = route("sessions", session_id, "wait"), max(timeout, 0) + SILENCE_SECONDS
        return _structured(await self._transport.request("POST", target, body, silence), WaitResult)

    @_method
    async def interrupt(self, session_id: str, turn_id: int | None = None) -> None:
        """With `turn_id`, no other turn is cancelled."""
        await self._post(route("sessions", session_id, "interrupt-turn"), turn_id=turn_id)

    @_method
    async def respond(
        self,
        session_id: str,
        elicitation_id: str,
        content: Mapping[str, object] | None = None,
        *,
        action: Literal["accept", "decline", "cancel"] = "accept",
    ) -> None:
        target = route("sessions", session_id, "elicitations", elicitation_id)
        await self._post(target, action=action, content=content and dict(content))

    @_method
    async def transcript(
        self,
        session_id: str,
        *,
        after_seq: int = 0,
        limit: int | None = None,
        roles: Sequence[Role] = (),
    ) -> TranscriptPage:
        """One page. Its `next_after_seq` asks for the next."""
        query = {"after_seq": after_seq, "limit": limit, "role": list(roles)}
        return await self._get(route("sessions", session_id, "transcript", **query), TranscriptPage)

    @_method
    async def attachment(self, session_id: str, attachment_id: str) -> bytes:
        """The content of one of a transcript item's `attachments`."""
        target = route("sessions", session_id, "attachments", attachment_id)
        return await self._transport.request("GET", target, None, SILENCE_SECONDS)

    @_method
    async def commands(self, session_id: str) -> list[SlashCommand]:
        """The agent's slash commands, each of which can be sent as a prompt."""
        listed = await self._get(route("sessions", session_id, "commands"), SlashCommandList)
        return list(listed.commands)

    @_method
    async def find_files(self, session_id: str, text: str) -> list[str]:
        """The 50 paths in the checkout that match best, from the agent's directory."""
        target = route("sessions", session_id, "files", path=".", search=text)
        return [each.name for each in (await self._get(target, Listing)).entries]

    @_method
    async def diff(
        self, session_id: str, base: str | None = None, *, turn_id: int | None = None
    ) -> bytes:
        """A patch for `git apply`. It is bytes, because a file can be in any encoding."""
        query = {"base": base, "turn_id": turn_id, "own_work": True, "or_checkpoint": True}
        target = route("sessions", session_id, "diff", **query)
        return await self._transport.request("GET", target, None, LONG_SILENCE_SECONDS)

    @_method
    async def comment(
        self, session_id: str, text: str, path: str, first: int, last: int = 0, *, quote: str = ""
    ) -> str:
        """Draft a comment on a file's lines, for `send_review`. Returns its id."""
        lines = {"path": path, "first": first, "last": last or first, "quote": quote}
        target = route("sessions", session_id, "comments", comment_id := new_command_id())
        body = {"text": text, "lines": lines}
        await self._transport.request("PUT", target, body, LONG_SILENCE_SECONDS)
        return comment_id

    @_method
    async def comments(self, session_id: str) -> list[Comment]:
        """The drafts, whoever wrote them."""
        listed = await self._get(route("sessions", session_id, "comments"), CommentList)
        return list(listed.comments)

    @_method
    async def discard_comment(self, session_id: str, comment_id: str) -> None:
        target = route("sessions", session_id, "comments", comment_id)
        await self._transport.request("DELETE", target, None, LONG_SILENCE_SECONDS)

    @_method
    async def send_review(self, session_id: str, *, command_id: str | None = None) -> int:
        """Queue the drafts as one prompt. Returns its turn's id."""
        target = route("sessions", session_id, "comments", "send")
        return _structured(await self._post(target, command_id=command_id), Accepted).turn_id

    @_method
    async def turns(self, session_id: str, *, after_seq: int = 0) -> TurnLog:
        """One page of the turns that have ended. Its `next_after_seq` asks for the next."""
        return await self._get(route("sessions", session_id, "turns", after_seq=after_seq), TurnLog)

    @_method
    async def rewind(
        self, session_id: str, before_turn_id: int | None = None, *, undo: bool = False
    ) -> Rewound:
        """Returns once the files and the conversation are back, and the agent is ready."""
        target = route("sessions", session_id, "rewind")
        done = await self._post(target, before_turn_id=before_turn_id, undo=undo)
        return _structured(done, Rewound)

    @_method
    async def fork(
        self, session_id: str, *, before_turn_id: int | None = None, title: str | None = None
    ) -> Session:
        """Returns the new session, once it is live."""
        target = route("sessions", session_id, "fork")
        made = await self._post(target, before_turn_id=before_turn_id, title=title)
        return await self._await_lifecycle(_structured(made, Created).session_id, "fork", "live")

    @_method
    async def bisect(self, session_id: str, check: str, *, timeout: int = 600) -> Bisected:
        """The turn that broke a check. `timeout` is for each run of it."""
        target = route("sessions", session_id, "bisect")
        body = {"command": check, "timeout_secs": timeout}
        found = await self._transport.request("POST", target, body, UNBOUNDED_SILENCE_SECONDS)
        return _structured(found, Bisected)

    @_method
    async def sync(self, session_id: str, branch: str | None = None) -> Synced:
        """Merge the base branch into the session. Its agent settles any conflicts in `turn_id`."""
        target = route("sessions", session_id, "sync")
        return _structured(await self._post(target, branch=branch), Synced)

    @_method
    async def land(
        self,
        *session_ids: str,
        check: str | None = None,
        branch: str | None = None,
        squash: bool = False,
        push: bool = False,
        rounds: int | None = None,
        command_id: str | None = None,
    ) -> list[Landing]:
        """Returns once each has landed or been kept out, so read each one's `state`."""
        request = given(
            session_ids=list(session_ids),
            check=check,
            branch=branch,
            squash=squash,
            push=push,
            rounds=rounds,
            command_id=command_id or new_command_id(),
        )
        found = _structured(await self._create("/landings", request), Landings)
        ids = [each.landing_id for each in found.landings]
        while not all(each.ended_at_ms for each in found.landings):
            target = route("landings", landing_id=ids, after_revision=found.revision)
            found = await self._patiently(partial(self._get, target, Landings))
        return list(found.landings)

    @_method
    async def add_task(
        self,
        text: str,
        project_directory: str | PathLike[str] = ".",
        *,
        attachments: Paths = (),
        workspace_id: str | None = None,
        profile_ids: Sequence[str] = (),
        target_id: str | None = None,
        check: str | None = None,
        then: Then | None = None,
        after: Sequence[str] = (),
        command_id: str | None = None,
        more: Mapping[str, object] | None = None,
    ) -> str:
        """Queue a task, and return its id. `more` and a lost answer are as for `create`."""
        request = given(
            command_id=command_id or new_command_id(),
            text=text,
            project_directory=path.abspath(project_directory),
            attachments=read_attachments(attachments),
            workspace_id=workspace_id,
            profile_ids=list(profile_ids) or None,
            target_id=target_id,
            check=check,
            then=then,
            after=list(after),
        )
        added = await self._create("/tasks", {**request, **(more or {})})
        return _structured(added, AddedTasks).task_id

    @_method
    async def tasks(self, *states: TaskState) -> list[Task]:
        """In their order. With no state given, all of them."""
        return list((await self._get(route("tasks", state=list(states)), TaskList)).tasks)

    @_method
    async def task(self, task_id: str) -> Task:
        return await self._get(route("tasks", task_id), Task)

    @_method
    async def steer_task(
        self, task_id: str, action: Literal["retry", "cancel", "pause", "resume"]
    ) -> Task:
        return _structured(await self._post(route("tasks", task_id, action)), Task)

    @_method
    async def move_task(self, task_id: str, before: str | None = None) -> Task:
        """To just before another task, or else to the end."""
        return _structured(await self._post(route("tasks", task_id, "move"), before=before), Task)

    @_method
    async def task_report(self, hours: int | None = None) -> TaskReport:
        return await self._get(route("tasks", "report", hours=hours), TaskReport)

    @_method
    async def suspend(
        self,
        session_id: str,
        *,
        acknowledge_unpublished_work: bool = False,
        exclude: Sequence[str] = (),
    ) -> Session:
        """Returns once the work is saved and the checkout is gone."""
        target = route("sessions", session_id, "suspend")
        await self._post(
            target,
            acknowledge_unpublished_work=acknowledge_unpublished_work,
            exclude=list(exclude) or None,
        )
        return await self._await_lifecycle(session_id, "suspend", "suspended")

    @_method
    async def resume(
        self,
        session_id: str,
        *,
        profile_id: str | None = None,
        target_id: str | None = None,
        queue: Literal["start", "discard"] = "start",
    ) -> Session:
        """Returns once the session is live."""
        target = route("sessions", session_id, "resume")
        await self._post(target, profile_id=profile_id, target_id=target_id, queue=queue)
        return await self._await_lifecycle(session_id, "resume", "live")

    @_method
    async def destroy(self, session_id: str, *, abandon: bool = False) -> None:
        """Returns once the session is gone. With `abandon`, that does not wait for its target."""
        await self._post(route("sessions", session_id, "destroy"), abandon=abandon or None)
        try:
            await self._await_lifecycle(session_id, "destroy", "gone")
        except Refused as refusal:
            if refusal.status != 404:
                raise

    async def _await_lifecycle(self, session_id: str, operation: str, lifecycle: str) -> Session:
        pause = pauses()
        while is_changing(found := await self._get(route("sessions", session_id), Session)):
            await self._transport.sleep(next(pause))
        if reason := shortfall(found, operation, lifecycle):
            raise OperationFailed(reason)
        return found

    async def _create(self, target: str, request: Mapping[str, object]) -> bytes:
        """Its `command_id` makes it safe to ask again, if the answer is lost."""
        post = partial(self._post, target, **request)
        try:
            return await post()
        except NotRunning:
            raise
        except Disconnected:
            return await self._patiently(post)

    async def _patiently(self, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Through a restart of the daemon."""
        for _ in range(int(PATIENCE_SECONDS)):
            with suppress(Disconnected):
                return await ask()
            await self._transport.sleep(1)
        return await ask()

    async def _get(self, target: str, shape: type[T]) -> T:
        return _structured(
            await self._transport.request("GET", target, None, SILENCE_SECONDS), shape
        )

    async def _post(self, target: str, /, **fields: object) -> bytes:
        return await self._transport.request("POST", target, given(**fields), LONG_SILENCE_SECONDS)


def _structured(body: bytes, shape: type[T]) -> T:
    return converter.structure(json.loads(body), shape)
