"""The commands that act on the open session. Each method is an action in `commands.py`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textual.app import App

from mjolnir.client.api import Body, route
from mjolnir.client.errors import ClientError
from mjolnir.client.json_object import read
from mjolnir.client.shapes import (
    Created,
    Diff,
    ImportRequest,
    InterruptRequest,
    Losses,
    Resuming,
    SessionChanges,
    SessionView,
    Suspending,
    SuspendRequest,
)
from mjolnir.dashboard.async_client import in_thread
from mjolnir.dashboard.conversation_area import ConversationArea
from mjolnir.dashboard.data import DashboardData
from mjolnir.dashboard.dialogs import Confirm
from mjolnir.dashboard.diff_screen import DiffScreen, readable
from mjolnir.dashboard.session_forms import DestinationForm, ModelForm
from mjolnir.dashboard.session_index import ListedSession
from mjolnir.dashboard.style import line


class Operations:
    """Each raises ClientError, with a sentence for the person."""

    def __init__(
        self,
        app: App[Any],
        data: DashboardData,
        area: ConversationArea,
        opened: Callable[[Created | Resuming], object],
    ) -> None:
        self._app = app
        self._data = data
        self._area = area
        self._opened = opened

    async def interrupt(self) -> None:
        """The turn on the screen, so that a second press spares the one queued behind it."""
        shown = self._area.active.session
        request = InterruptRequest(turn_id=shown.turn_id if shown else None)
        await self._post(await self._session(), "interrupt-turn", body=request)

    async def clear_queue(self) -> None:
        await self._post(await self._session(), "queued-prompts", "clear")

    async def fold(self) -> None:
        self._area.active.toggle_folding()

    async def diff(self) -> None:
        session = await self._session()
        answer = await self._data.client.get(
            route("sessions", session.id, "diff", own_work=True, or_checkpoint=True, json=True),
            Diff,
        )
        await self._data.client.call(
            "PATCH", route("sessions", session.id), SessionChanges(seen=True)
        )
        if not answer.diff:
            self._app.notify("This session has changed nothing.")
            return
        lines = await in_thread(partial(readable, answer.diff))
        self._app.push_screen(DiffScreen(session.title, lines))

    async def model(self) -> None:
        if not (session := await self._session()).config_options:
            raise ClientError("This session's agent offers no choice of model or mode.")
        self._app.push_screen(ModelForm(self._data, session))

    async def suspend(self) -> None:
        session = await self._session()

        async def suspend() -> None:
            answer = read(
                await self._post(
                    session, "suspend", body=SuspendRequest(acknowledge_unpublished_work=True)
                ),
                Suspending,
            )
            if answer.warning:
                self._app.notify(answer.warning, severity="warning")

        warning = (
            "A running turn is interrupted, and its checkout is put away. Until it is resumed, "
            "work that has not been pushed is only in a copy on the daemon's machine."
        )
        self._confirm(session, "Suspend", warning, suspend)

    async def resume(self) -> None:
        index, open_id = self._data.index, self._area.active.session_id
        members = sorted(index.suspended.values(), key=lambda each: each.id != open_id)
        if (
            (session := self._area.active.session)
            and session.lifecycle == "failed"
            and open_id in index.live
        ):
            members.insert(0, index.live[open_id])
        if not members:
            raise ClientError("No session is suspended.")
        self._app.push_screen(DestinationForm(self._data, "resume", members, self._opened))

    async def fork(self) -> None:
        await self._place("fork")

    async def move(self) -> None:
        await self._place("move")

    async def adopt(self) -> None:
        member = self._data.index.get(self._area.active.session_id)
        if member is None or member.managed:
            raise ClientError("Only a session that was started by hand can be adopted.")

        async def adopt() -> None:
            workspace_id = self._data.workspace_for(member.tab) or None
            request = ImportRequest(
                harness=member.agent,
                session=member.id,
                workspace_id=workspace_id,
                include_uncommitted=True,
            )
            self._opened(await self._data.client.create("/imports", request))

        warning = "Its conversation and files are copied into a suspended session. It is untouched."
        self._confirm(member, "Adopt", warning, adopt)

    async def restart(self) -> None:
        session = await self._session()
        warning = "Its agent starts again in the same checkout. A running turn is cancelled."
        self._confirm(session, "Restart", warning, partial(self._post, session, "restart"))

    async def destroy(self) -> None:
        session = await self._session()
        losses = read(await self._post(session, "destroy", "preview"), Losses).losses
        gone = "Its clone and its work are deleted. This cannot be undone."
        kept = "Its conversation stays in search until `mj forget` erases it."
        warning = "\n".join([*map(line, losses), gone, kept])
        self._confirm(session, "Destroy", warning, partial(self._post, session, "destroy"))

    async def _place(self, verb: str) -> None:
        if (member := self._data.index.get((await self._session()).id)) is None:
            raise ClientError(f"That session is not one to {verb}.")
        self._app.push_screen(DestinationForm(self._data, verb, [member], self._opened))

    def _confirm(
        self, session: SessionView | ListedSession, verb: str, warning: str, go: Callable[[], Any]
    ) -> None:
        words = f"{line(session.title)}\n\n{warning}"
        self._app.push_screen(Confirm(f"{verb} this session?", words, verb, go))

    async def _session(self) -> SessionView:
        session_id = self._area.active.session_id
        if session_id is None:
            raise ClientError("No session is open.")
        if (member := self._data.index.get(session_id)) and not member.managed:
            raise ClientError("That session was started by hand, so Mjolnir only watches it.")
        return await self._data.client.get(route("sessions", session_id), SessionView)

    async def _post(self, session: SessionView, *below: str, body: Body = None) -> bytes:
        return await self._data.client.call(
            "POST", route("sessions", session.id, *below), body or {}
        )
