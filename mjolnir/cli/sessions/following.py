"""Watching a session at the terminal until its work is over."""

import click

from mjolnir.cli.app import App
from mjolnir.cli.display import question_form
from mjolnir.cli.display.conversation import ConversationPrinter
from mjolnir.cli.display.outcome import succeeded
from mjolnir.cli.display.output import Failure, note, say, warn
from mjolnir.cli.display.question_text import describe_all
from mjolnir.cli.display.run_summary import print_commands, print_summary
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError, Disconnected, Refused
from mjolnir.client.shapes import Answer, Elicitation, SessionView, WaitReply


class Follower:
    """`turn_id` is the turn to report on. Without one, that is the last turn."""

    def __init__(self, app: App, session: str, turn_id: int | None = None) -> None:
        self._app = app
        self._session = session
        self._turn_id = turn_id
        self._screen = ConversationPrinter()
        self._was_continued = False
        self._answered: set[str] = set()
        self._daemon = app.new_reconnecting(self._screen.make_room)

    def follow(self, after_seq: int) -> None:
        """Watch, and then sum up. A turn that did not succeed ends the command."""
        if result := self.watch(after_seq):
            print_summary(self._app, self._session, result)
            if not succeeded(result):
                click.get_current_context().exit(1)

    def watch(self, after_seq: int) -> WaitReply | None:
        """The outcome, or None if the agent has a question that cannot be put here."""
        try:
            session = self._until_over(after_seq)
            self._screen.make_room()
            if not is_over(session, self._turn_id):
                self._leave_questions(session)
                return None
            return self._outcome(session)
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

    def _until_over(self, after_seq: int) -> SessionView:
        """The session, once its work is over or it has a question that cannot be put here."""
        # The stream tells of the session only after the items that need its directory.
        self._screen.show_session(self._daemon.get(route("sessions", self._session), SessionView))
        for item, session in self._daemon.live(self._session, after_seq):
            if item:
                self._screen.show_item(item)
                self._was_continued |= item.body.get("origin") == "continuation"
            elif session:
                self._screen.show_session(session)
                if is_over(session, self._turn_id):
                    return session
                if session.pending_elicitations and not question_form.can_ask():
                    return session
                for request in session.pending_elicitations:
                    if request.id not in self._answered:
                        self._answered.add(request.id)
                        self._screen.make_room()
                        self._put(request)
        self._screen.make_room()
        raise Failure("the session was destroyed")

    def _put(self, request: Elicitation) -> None:
        path = route("sessions", self._session, "elicitations", request.id)
        try:
            while not self._is_taken(
                path, question_form.ask(request, lambda: self._is_open(request))
            ):
                pass
        except question_form.Withdrawn:
            note("\n  That question is no longer open.")

    def _is_taken(self, path: str, answer: Answer) -> bool:
        try:
            self._daemon.call("POST", path, answer)
        except Refused as refusal:
            if refusal.status == 404:
                raise question_form.Withdrawn from None
            if refusal.status != 400:
                raise
            warn(f"  {refusal}")
            return False
        return True

    def _is_open(self, request: Elicitation) -> bool:
        try:
            session = self._app.client.get(route("sessions", self._session), SessionView)
        except Disconnected:
            return True  # The worker holds the question while the daemon is away.
        return any(each.id == request.id for each in session.pending_elicitations)

    def _outcome(self, session: SessionView) -> WaitReply:
        # A wait follows a turn's retries, but a continuation is a turn of its own.
        last = last_turn_id(session)
        turn_id = last if self._was_continued else self._turn_id or last
        return self._daemon.outcome(self._session, turn_id)

    def _leave_questions(self, session: SessionView) -> None:
        say("\n" + describe_all(self._app, self._session, session.pending_elicitations), err=True)
        self._leave("\nNot finished: the agent waits for an answer, and there is no terminal here.")

    def _leave(self, why: str) -> None:
        warn(why)
        commands = {
            self._app.command_line("attach", self._session): "pick it up again",
            self._app.command_line("interrupt-turn", self._session): "stop the turn",
        }
        print_commands(commands, err=True)


def last_turn_id(session: SessionView) -> int | None:
    return session.last_turn_outcome.accepted_ordinal if session.last_turn_outcome else None


def end_of_last_turn(session: SessionView) -> int:
    return session.last_turn_outcome.completed_ordinal if session.last_turn_outcome else 0


def is_busy(session: SessionView) -> bool:
    if session.lifecycle != "live":
        return session.lifecycle == "starting"
    return bool(session.chat_phase == "running" or session.queued_prompts)


def is_over(session: SessionView, turn_id: int | None) -> bool:
    if is_busy(session):
        return False
    # A prompt that was just accepted may not show in the session yet.
    ended_at = end_of_last_turn(session)
    return turn_id is None or ended_at > turn_id or session.lifecycle != "live"
