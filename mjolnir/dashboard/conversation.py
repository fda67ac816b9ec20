"""One session: its transcript, any question that it asks, and the box for its next prompt."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from mjolnir.client.api import route
from mjolnir.client.errors import ClientError
from mjolnir.client.shapes import Answer, Elicitation, SessionView
from mjolnir.dashboard.composer import Composer
from mjolnir.dashboard.data import DashboardData
from mjolnir.dashboard.live_conversation import LiveConversation
from mjolnir.dashboard.question import Question
from mjolnir.dashboard.sidebar import TwoColumns
from mjolnir.dashboard.status import caption_of, card_of, status_of
from mjolnir.dashboard.style import label, line, palette_of
from mjolnir.dashboard.transcript import LoadedTranscript
from mjolnir.dashboard.transcript_view import TranscriptView

_WELCOME = "No session is open.\n\nctrl+n starts one, and ctrl+p lists every command."
_UNSENT_SHOWN = 3


class ConversationPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "page(-1)", "Earlier", show=False, priority=True),
        Binding("pagedown", "page(1)", "Later", show=False, priority=True),
    ]

    def __init__(self, data: DashboardData) -> None:
        super().__init__()
        self._data = data
        self.session_id: str | None = None
        self.view = TranscriptView()
        self.composer = Composer(self._send)
        self._live: LiveConversation | None = None
        self._question: Question | None = None
        self._card = Static(classes="card")
        self._status = TwoColumns(classes="status")
        self._titles = "", ""
        # The person came here before the session's state did.
        self._is_expected = False

    def compose(self) -> ComposeResult:
        yield from (self._card, self.view, self._status, self.composer)

    def on_mount(self) -> None:
        self._clock = self.set_interval(1, self.redraw, pause=True)
        self._saver = self.set_interval(1, self.keep_draft, pause=True)
        self.redraw()

    def on_unmount(self) -> None:
        self.keep_draft()

    @property
    def session(self) -> SessionView | None:
        """None unless it is one of Mjolnir's own, and has been heard of."""
        live = self._live
        return live.session if live and not live.is_gone else None

    @property
    def is_in_turn(self) -> bool:
        return self.session is not None and self.session.chat_phase == "running"

    def show(self, session_id: str | None) -> None:
        if session_id == self.session_id:
            return
        self.keep_draft()
        self.workers.cancel_node(self)
        self.session_id, self._live = session_id, None
        member = self._data.index.get(session_id)
        if session_id is not None and (member is None or member.managed):
            self._live = LiveConversation(self._data.client, session_id, self._heard)
            self.run_worker(self._live.run)  # type: ignore[arg-type]
        self.view.show(self._live.transcript if self._live else LoadedTranscript())
        self.composer.put(self._data.draft(session_id) if session_id else "")
        self.redraw()

    def keep_draft(self) -> None:
        self._saver.pause()
        if self.session_id is not None:
            self._data.keep_draft(self.session_id, self.composer.text)

    def enter(self) -> None:
        """Takes the focus, for its question if it has one."""
        if self._live is None:
            return
        self.screen.set_focus(self.composer)
        self._is_expected = not self.session
        if self._question is not None:
            self._question.call_later(self._question.enter)

    def toggle_folding(self) -> None:
        self.view.transcript.is_unfolded ^= True
        self.view.redraw()

    def action_page(self, direction: int) -> None:
        self.view.action_move(direction * max(self.view.size.height - 2, 1))

    def redraw(self) -> None:
        """All but the transcript."""
        member, session = self._data.index.get(self.session_id), self.session
        is_gone = self._live is not None and self._live.is_gone
        title = known.title if (known := member or session) else "Destroyed" * is_gone
        if (titles := (title, caption_of(session, member))) != self._titles:
            self._titles = titles
            self.border_title, self.border_subtitle = map(label, titles)
        self.set_class(self._live is None, "without-transcript")
        if self._live is None:
            self._card.update(card_of(member, palette_of(self.app)) if member else _WELCOME)
        self._show_question(next(iter(session.pending_elicitations), None) if session else None)
        self._status.show(self._status_rows(is_gone))
        self.composer.placeholder = (
            "Press Enter to answer, or type a prompt" if self._question else "Type a prompt"
        )
        self._clock.resume() if self.is_in_turn and self._question is None else self._clock.pause()

    def on_transcript_view_moved(self, event: TranscriptView.Moved) -> None:
        if event.wants_earlier and self._live is not None:
            self.run_worker(self._load_earlier(self._live))
        self.redraw()

    def on_text_area_changed(self) -> None:
        """A terminal can be closed without warning, so a draft is saved as it is typed."""
        self._saver.reset()

    def on_question_answered(self, event: Question.Answered) -> None:
        if event.question is self._question and self.session_id is not None:
            # It belongs to the app, so that it is sent even if another session is opened now.
            self.app.run_worker(self._answer(self.session_id, event.question, event.answer))

    def _heard(self) -> None:
        self.view.is_prose = not self.session or self.session.harness_kind != "shell"
        self.view.redraw()
        self.redraw()
        if self._is_expected and self.session:
            self._is_expected = False
            if self.screen.focused is self.composer and not self.composer.text:
                self.enter()

    def _send(self, queue: bool) -> None:
        if self.session_id is None or not self.composer.text.strip():
            self.enter()
            return
        try:
            self._data.outbox.add(self.session_id, self.composer.text, queue)
        except OSError as error:
            self._complain(f"The prompt was not sent, because it cannot be kept: {error}")
            return
        self.composer.put("")
        self.keep_draft()
        self.view.action_newest()

    async def _answer(self, session_id: str, question: Question, answer: Answer) -> None:
        path = route("sessions", session_id, "elicitations", question.request.id)
        try:
            await self._data.client.call("POST", path, answer)
        except ClientError as error:
            (question.complain if question is self._question else self._complain)(str(error))

    async def _load_earlier(self, live: LiveConversation) -> None:
        try:
            await live.load_earlier()
        except ClientError as error:
            self._complain(f"Earlier messages cannot be loaded: {error}")

    def _complain(self, problem: str) -> None:
        self.notify(problem, severity="error")

    def _show_question(self, request: Elicitation | None) -> None:
        if request == (self._question and self._question.request):
            return
        if self._question is not None:
            if self._question.has_focus_within:
                self.screen.set_focus(self.composer)
            self._question.remove()
        self._question = Question(request) if request else None
        if self._question is not None:
            self.mount(self._question, before=self._status)

    def _status_rows(self, is_gone: bool) -> list[tuple[Text, Text]]:
        palette, data = palette_of(self.app), self._data
        unsent = data.outbox.of(self.session_id)
        fate = Text("sending" if data.is_connected else "kept to send", palette.caution)
        rows = [(Text(f"▌ {line(each.text)}"), fate) for each in unsent[-_UNSENT_SHOWN:]]
        if self.session and data.is_connected:
            state = status_of(self.session, data.index.get(self.session_id), palette)
        else:
            words = "Loading" if data.is_connected else "Not connected"
            state = Text(
                f"○ {'This session no longer exists' if is_gone else words}", palette.muted
            )
        position = "" if self.view.is_following else "↓ newer messages below"
        return [(Text(), Text()), *rows, (state, Text(position, palette.accent))]
