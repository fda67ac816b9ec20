"""The typed interface, written once over a transport. Each client makes these its methods."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike, path
from typing import Literal, Protocol

from cattrs import structure

from mjolnir.client.api import (
    LONG_SILENCE_SECONDS,
    SILENCE_SECONDS,
    Body,
    given,
    new_command_id,
    route,
)
from mjolnir.client.errors import Disconnected, NotRunning, OperationFailed, Refused
from mjolnir.client.lifecycle import is_changing, pauses, shortfall
from mjolnir.client.reconnect import DEFAULT_WAIT_SECONDS, PATIENCE_SECONDS
from mjolnir.client.results import Created, Role, Session, TranscriptPage, WaitResult, Workspace
from mjolnir.protocol import Json


class Transport(Protocol):
    async def request(self, method: str, path: str, body: Body, timeout: float) -> bytes:
        """The body of a successful answer in our version of the API, or a ClientError."""

    async def sleep(self, seconds: float) -> None: ...


async def workspace(transport: Transport, /, name: str) -> Workspace:
    """The workspace of this name, which is made if need be."""
    return structure((await _post(transport, "/workspaces", name=name))["workspace"], Workspace)


async def create(
    transport: Transport,
    /,
    prompt: str | None = None,
    *,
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
        project_directory=project_directory and path.abspath(project_directory),
        bundle_id=bundle_id,
        workspace_id=workspace_id,
        profile_id=profile_id,
        target_id=target_id,
        title=title,
        model=model,
        effort=effort,
    )
    post = partial(_post, transport, "/sessions", **{**request, **(more or {})})
    try:
        return structure(await post(), Created)
    except NotRunning:
        raise
    except Disconnected:
        for _ in range(int(PATIENCE_SECONDS)):
            await transport.sleep(1)
            with suppress(Disconnected):
                return structure(await post(), Created)
        raise


async def sessions(transport: Transport, /, workspace_id: str | None = None) -> list[Session]:
    listed = await _get(transport, route("sessions", workspace_id=workspace_id))
    return structure(listed["sessions"], list[Session])


async def session(transport: Transport, /, session_id: str) -> Session:
    return structure(await _get(transport, route("sessions", session_id)), Session)


async def prompt(
    transport: Transport,
    /,
    session_id: str,
    text: str,
    *,
    command_id: str | None = None,
    queue: bool = False,
) -> int:
    """The turn's id, for `wait`. With a `command_id`, repeating the call is harmless."""
    target = route("sessions", session_id, "prompt")
    accepted = await _post(transport, target, text=text, command_id=command_id, queue=queue)
    return int(accepted["turn_id"])


async def wait(
    transport: Transport,
    /,
    session_id: str,
    turn_id: int | None = None,
    *,
    timeout: int = DEFAULT_WAIT_SECONDS,
    return_on_input: bool = False,
) -> WaitResult:
    """For one turn to end or, without `turn_id`, for the session to settle."""
    body = given(turn_id=turn_id, timeout_secs=timeout, return_on_input=return_on_input)
    target, silence = route("sessions", session_id, "wait"), max(timeout, 0) + SILENCE_SECONDS
    return structure(json.loads(await transport.request("POST", target, body, silence)), WaitResult)


async def interrupt(transport: Transport, /, session_id: str) -> None:
    await _post(transport, route("sessions", session_id, "interrupt-turn"))


async def respond(
    transport: Transport,
    /,
    session_id: str,
    elicitation_id: str,
    content: Mapping[str, object] | None = None,
    *,
    action: Literal["accept", "decline", "cancel"] = "accept",
) -> None:
    target = route("sessions", session_id, "elicitations", elicitation_id)
    await _post(transport, target, action=action, content=content and dict(content))


async def transcript(
    transport: Transport,
    /,
    session_id: str,
    *,
    after_seq: int = 0,
    limit: int | None = None,
    roles: Sequence[Role] = (),
) -> TranscriptPage:
    """One page. Its `next_after_seq` asks for the next."""
    query = {"after_seq": after_seq, "limit": limit, "role": roles}
    page = await _get(transport, route("sessions", session_id, "transcript", **query))
    return structure(page, TranscriptPage)


async def diff(transport: Transport, /, session_id: str, base: str | None = None) -> bytes:
    """A patch for `git apply`. It is bytes, because a file can be in any encoding."""
    target = route("sessions", session_id, "diff", base=base, own_work=True)
    return await transport.request("GET", target, None, LONG_SILENCE_SECONDS)


async def suspend(
    transport: Transport,
    /,
    session_id: str,
    *,
    acknowledge_unpublished_work: bool = False,
    exclude: Sequence[str] = (),
) -> Session:
    """Returns once the work is saved and the checkout is gone."""
    target = route("sessions", session_id, "suspend")
    await _post(
        transport,
        target,
        acknowledge_unpublished_work=acknowledge_unpublished_work,
        exclude=list(exclude) or None,
    )
    return await _arrival(transport, session_id, "suspend", "suspended")


async def resume(
    transport: Transport,
    /,
    session_id: str,
    *,
    profile_id: str | None = None,
    target_id: str | None = None,
    queue: Literal["start", "discard"] = "start",
) -> Session:
    """Returns once the session is live."""
    target = route("sessions", session_id, "resume")
    await _post(transport, target, profile_id=profile_id, target_id=target_id, queue=queue)
    return await _arrival(transport, session_id, "resume", "live")


async def destroy(transport: Transport, /, session_id: str, *, abandon: bool = False) -> None:
    """Returns once the session is gone. With `abandon`, that does not wait for its target."""
    await _post(transport, route("sessions", session_id, "destroy"), abandon=abandon or None)
    try:
        await _arrival(transport, session_id, "destroy", "gone")
    except Refused as refusal:
        if refusal.status != 404:
            raise


async def _arrival(
    transport: Transport, session_id: str, operation: str, lifecycle: str
) -> Session:
    pause = pauses()
    while is_changing(found := await _get(transport, route("sessions", session_id))):
        await transport.sleep(next(pause))
    if reason := shortfall(found, operation, lifecycle):
        raise OperationFailed(reason)
    return structure(found, Session)


async def _get(transport: Transport, target: str) -> Json:
    answer: Json = json.loads(await transport.request("GET", target, None, SILENCE_SECONDS))
    return answer


async def _post(transport: Transport, target: str, /, **fields: object) -> Json:
    body = await transport.request("POST", target, given(**fields), LONG_SILENCE_SECONDS)
    answer: Json = json.loads(body or b"{}")
    return answer
