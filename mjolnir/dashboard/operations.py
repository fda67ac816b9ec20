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
    Losses,
    Resuming,
    SessionView,
    Suspending,
    SuspendRequest,
)
from mjolnir.dashboard.desk import Desk
from mjolnir.dashboard.dialogs import Confirm
from mjolnir.dashboard.diff_screen import DiffScreen, readable
from mjolnir.dashboard.link import in_thread
from mjolnir.dashboard.look import line
from mjolnir.dashboard.roster import Member
from mjolnir.dashboard.session_forms import ModelForm, PlaceForm
from mjolnir.dashboard.stage import Stage


class Operations:
    """Each raises ClientError, with a sentence for the person."""

    def __init__(
        self,
        app: App[Any],
        desk: Desk,
        stage: Stage,
        arrived: Callable[[Created | Resuming], object],
    ) -> None:
        self._app = app
        self._desk = desk
        self._stage = stage
        self._arrived = arrived

    async def interrupt(self) -> None:
        await self._post(await self._session(), "interrupt-turn")

    async def clear_queue(self) -> None:
        await self._post(await self._session(), "queued-prompts", "clear")

    async def fold(self) -> None:
        self._stage.active.toggle_folding()

    async def diff(self) -> None:
        session = await self._session()
        answer = await self._desk.link.get(
            route("sessions", session.id, "diff", own_work=True, json=True), Diff
        )
        if not answer.diff:
            self._app.notify("This session has changed nothing.")
            return
        lines = await in_thread(partial(readable, answer.diff))
        self._app.push_screen(DiffScreen(session.title, lines))

    async def model(self) -> None:
        if not (session := await self._session()).config_options:
            raise ClientError("This session's agent offers no choice of model or mode.")
        self._app.push_screen(ModelForm(self._desk, session))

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
        roster, open_id = self._desk.roster, self._stage.active.session_id
        members = sorted(roster.suspended.values(), key=lambda each: each.id != open_id)
        if (
            (session := self._stage.active.session)
            and session.lifecycle == "failed"
            and open_id in roster.live
        ):
            members.insert(0, roster.live[open_id])
        if not members:
            raise ClientError("No session is suspended.")
        self._app.push_screen(PlaceForm(self._desk, "resume", members, self._arrived))

    async def fork(self) -> None:
        await self._place("fork")

    async def move(self) -> None:
        await self._place("move")

    async def adopt(self) -> None:
        member = self._desk.roster.get(self._stage.active.session_id)
        if member is None or member.managed:
            raise ClientError("Only a session that was started by hand can be adopted.")

        async def adopt() -> None:
            workspace_id = self._desk.workspace_for(member.tab) or None
            request = ImportRequest(
                harness=member.agent,
                session=member.id,
                workspace_id=workspace_id,
                include_uncommitted=True,
            )
            self._arrived(await self._desk.link.create("/imports", request))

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
        if (member := self._desk.roster.get((await self._session()).id)) is None:
            raise ClientError(f"That session is not one to {verb}.")
        self._app.push_screen(PlaceForm(self._desk, verb, [member], self._arrived))

    def _confirm(
        self, session: SessionView | Member, verb: str, warning: str, go: Callable[[], Any]
    ) -> None:
        words = f"{line(session.title)}\n\n{warning}"
        self._app.push_screen(Confirm(f"{verb} this session?", words, verb, go))

    async def _session(self) -> SessionView:
        session_id = self._stage.active.session_id
        if session_id is None:
            raise ClientError("No session is open.")
        if (member := self._desk.roster.get(session_id)) and not member.managed:
            raise ClientError("That session was started by hand, so Mjolnir only watches it.")
        return await self._desk.link.get(route("sessions", session_id), SessionView)

    async def _post(self, session: SessionView, *below: str, body: Body = None) -> bytes:
        return await self._desk.link.call("POST", route("sessions", session.id, *below), body or {})
