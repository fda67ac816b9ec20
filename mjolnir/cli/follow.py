"""Watching a session at the terminal until its work is over."""

import json

import click

from mjolnir.cli import form
from mjolnir.cli.app import App
from mjolnir.cli.closing import print_closing, print_commands
from mjolnir.cli.elicitation import describe
from mjolnir.cli.outcome import succeeded
from mjolnir.cli.output import Failure, note, say, warn
from mjolnir.cli.screen import Screen
from mjolnir.client.api import given, route
from mjolnir.client.errors import ClientError, Disconnected, Refused
from mjolnir.protocol import Json


class Follower:
    """`turn_id` is the turn to report on. Without one, that is the last turn."""

    def __init__(self, app: App, session: str, turn_id: int | None = None) -> None:
        self._app = app
        self._session = session
        self._turn_id = turn_id
        self._screen = Screen()
        self._was_continued = False
        self._answered: set[str] = set()
        self._daemon = app.reconnecting_after(self._screen.make_room)

    def follow(self, after_seq: int) -> None:
        try:
            session = self._watch(after_seq)
            self._screen.make_room()
            if not is_over(session, self._turn_id):
                self._leave_questions(session)
                return
            result = self._outcome(session)
        except KeyboardInterrupt:
            self._screen.make_room()
            self._leave("\nDetached. The agent goes on working.")
            raise
        except Disconnected:
            self._screen.make_room()
            self._leave("Lost the daemon. The agent goes on working without it.")
            raise
        except ClientError:
            self._screen.make_room()
            raise
        print_closing(self._app, self._session, result)
        if not succeeded(result):
            click.get_current_context().exit(1)

    def _watch(self, after_seq: int) -> Json:
        """The session, once its work is over or it has a question that cannot be put here."""
        # The stream tells of the session only after the items that need its directory.
        found = self._daemon.call("GET", route("sessions", self._session))
        self._screen.show_session(json.loads(found))
        for event, data in self._daemon.live(self._session, after_seq):
            if event == "item":
                self._screen.show_item(data)
                if data["body"].get("origin") == "continuation":
                    self._was_continued = True
                continue
            self._screen.show_session(data)
            if is_over(data, self._turn_id):
                return data
            for request in data.get("pending_elicitations", ()):
                if not form.can_ask():
                    return data
                if request["id"] not in self._answered:
                    self._answered.add(request["id"])
                    self._screen.make_room()
                    self._put(request)
        self._screen.make_room()
        raise Failure("the session was destroyed")

    def _put(self, request: Json) -> None:
        path = route("sessions", self._session, "elicitations", request["id"])
        try:
            while not self._is_taken(path, form.ask(request, lambda: self._is_open(request))):
                pass
        except form.Withdrawn:
            note("\n  That question is no longer open.")

    def _is_taken(self, path: str, answer: Json) -> bool:
        try:
            self._daemon.call("POST", path, answer)
        except Refused as refusal:
            if refusal.status == 404:
                raise form.Withdrawn from None
            if refusal.status != 400:
                raise
            warn(f"  {refusal}")
            return False
        return True

    def _is_open(self, request: Json) -> bool:
        try:
            session = self._app.client.get(route("sessions", self._session))
        except Disconnected:
            return True  # The worker holds the question while the daemon is away.
        return any(each["id"] == request["id"] for each in session.get("pending_elicitations", ()))

    def _outcome(self, session: Json) -> Json:
        # A wait follows a turn's retries, but a continuation is a turn of its own.
        last = session.get("last_turn_outcome", {}).get("accepted_ordinal")
        turn_id = last if self._was_continued else self._turn_id or last
        result: Json = json.loads(self._daemon.wait(self._session, given(turn_id=turn_id)))
        return result

    def _leave_questions(self, session: Json) -> None:
        for request in session["pending_elicitations"]:
            say("\n" + describe(self._app, self._session, request), err=True)
        self._leave("\nNot finished: the agent waits for an answer, and there is no terminal here.")

    def _leave(self, why: str) -> None:
        warn(why)
        commands = {
            self._app.command_line("attach", self._session): "pick it up again",
            self._app.command_line("interrupt-turn", self._session): "stop the turn",
        }
        print_commands(commands, err=True)


def is_busy(session: Json) -> bool:
    if session["lifecycle"] != "live":
        return bool(session["lifecycle"] == "starting")
    return bool(session["chat_phase"] == "running" or session["queued_prompts"])


def is_over(session: Json, turn_id: int | None) -> bool:
    if is_busy(session):
        return False
    # A prompt that was just accepted may not show in the session yet.
    ended_at = session.get("last_turn_outcome", {}).get("completed_ordinal", 0)
    return turn_id is None or ended_at > turn_id or session["lifecycle"] != "live"
