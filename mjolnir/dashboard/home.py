"""The main screen, and moving about on it."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Input, Static

from mjolnir.config.features import Appearance
from mjolnir.dashboard.bars import KeyBar, TopBar
from mjolnir.dashboard.commands import bindings
from mjolnir.dashboard.conversation_area import ConversationArea
from mjolnir.dashboard.data import DashboardData
from mjolnir.dashboard.question import Question
from mjolnir.dashboard.session_index import EVERYTHING
from mjolnir.dashboard.session_list import SessionListView
from mjolnir.dashboard.sidebar import Sidebar
from mjolnir.dashboard.style import label

_NEED_THE_SIDEBAR = ("to_list", "filter", "next_needing", "split", "close", "tab", "pane")


class Home(Screen[None]):
    AUTO_FOCUS = "SessionListView"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "screen.copy_text", show=False),
        Binding("ctrl+c", "interrupt"),
        Binding("enter", "enter"),
        *bindings(plain=False),
    ]

    def __init__(self, data: DashboardData, is_simple: bool) -> None:
        super().__init__()
        self._data = data
        self.index = data.index
        self.is_simple = is_simple
        self.top_bar = TopBar(data.index)
        self.sidebar = Sidebar(data.index, data.saved)
        self.area = ConversationArea(data)
        self._banner = Static(id="banner")
        self._key_bar = KeyBar()

    def compose(self) -> ComposeResult:
        self.top_bar.display = self.sidebar.display = not self.is_simple
        self._key_bar.show("simple" if self.is_simple else "list")
        yield self.top_bar
        yield self._banner
        yield Horizontal(self.sidebar, self.area, id="body")
        yield self._key_bar

    def take_appearance(self, appearance: Appearance) -> None:
        self.sidebar.styles.width = appearance.sidebar_size
        self.sidebar.styles.dock = appearance.sessions_side

    def announce(self, trouble: str) -> None:
        self._banner.update(label(trouble))
        self._banner.display = bool(trouble)

    def redraw(self) -> None:
        index, words = self._data.index, self.sidebar.filter.value
        empty = "Nothing matches." if words else "No sessions. Press n to start one."
        self.sidebar.sessions.show(index.listing(self.top_bar.tab, words), empty)
        self.sidebar.show_places(self._data.options, self._data.quotas)
        self.top_bar.refresh()
        for each in self.area.conversations:
            each.redraw()

    def open(self, session_id: str | None) -> None:
        """In the active conversation, unless it is open in another."""
        conversation = self.area.active
        is_replacing = conversation.has_focus_within and conversation.session_id != session_id
        self.area.show(session_id)
        self.sidebar.sessions.point_at(session_id)
        if is_replacing:  # Whatever is typed next was not meant for this session.
            view = self.area.active.view
            self.set_focus(view if view.display else None)

    async def place(self, session_id: str, placement: str) -> None:
        """Beside or below, it leaves the focus where it is. With no room, it is the main one."""
        if placement != "main" and self.area.active.session_id is not None:
            if self.area.showing(session_id):
                return
            if added := await self.area.split(placement):
                added.show(session_id)
                return
        self.reveal(session_id)

    def give_back(self, session_id: str, text: str) -> None:
        """Puts a prompt ahead of whatever has been typed for its session since."""
        conversation = self.area.showing(session_id)
        typed = conversation.composer.text if conversation else self._data.draft(session_id)
        both = "\n".join(filter(None, (text, typed)))
        self._data.keep_draft(session_id, both)
        if conversation is not None:
            conversation.composer.put(both)

    def choose_tab(self, tab: str) -> None:
        self.top_bar.tab = tab
        self.redraw()
        order = self.sidebar.sessions.order
        if self.area.active.session_id not in order:
            self.open(next(iter(order), None))

    def reveal(self, session_id: str) -> None:
        """Opens it, with a tab and a filter that list it."""
        member = self._data.index.get(session_id)
        if member is not None and self.top_bar.tab not in (EVERYTHING, member.tab):
            self.top_bar.tab = member.tab
        self.stop_filtering()
        self.open(session_id)

    def stop_filtering(self) -> None:
        self.sidebar.filter.value, self.sidebar.filter.display = "", False
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self.is_simple and action in _NEED_THE_SIDEBAR)

    def action_enter(self) -> None:
        if self.area.active.view.display:
            self.area.active.enter()
        elif not self.is_simple:
            self.set_focus(self.sidebar.sessions)

    async def action_interrupt(self) -> None:
        """Only from inside a conversation, since elsewhere the key is an attempt to quit."""
        active = self.area.active
        if active.has_focus_within and active.is_in_turn:
            await self.run_action("app.session('interrupt')")
        else:
            self.notify("ctrl+q quits, and leaves the sessions running.")

    def action_to_list(self) -> None:
        if self.sidebar.has_focus_within:
            self.stop_filtering()
        self.sidebar.show_sessions()
        self.set_focus(self.sidebar.sessions)

    def action_filter(self) -> None:
        self.sidebar.show_sessions()
        self.sidebar.filter.display = True
        self.set_focus(self.sidebar.filter)

    def action_next_needing(self) -> None:
        waiting, now = [each.id for each in self.index.needing()], self.area.active.session_id
        if not waiting:
            self.notify("Nobody needs you.")
            return
        active = self.area.active
        is_there = active.has_focus_within or not active.view.display
        index = waiting.index(now) + is_there if now and now in waiting else 0
        self.reveal(waiting[index % len(waiting)])
        self.action_enter()

    async def action_split(self, placement: str) -> None:
        if (added := await self.area.split(placement)) is None:
            self.notify("There is no room for another conversation.")
            return
        self.area.activate(added)
        unseen = (each for each in self.sidebar.sessions.order if not self.area.showing(each))
        self.open(next(unseen, None))
        self.action_to_list()

    async def action_close(self) -> None:
        self.action_to_list()
        await self.area.close(self.area.active)
        self.sidebar.sessions.point_at(self.area.active.session_id)

    def action_tab(self, step: int) -> None:
        tabs = list(self.index.tabs)
        index = tabs.index(self.top_bar.tab) + step if self.top_bar.tab in tabs else 0
        self.choose_tab(tabs[index % len(tabs)])

    def action_pane(self, name: str) -> None:
        self.sidebar.cycle(name)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.sidebar.sessions.point_at(self.area.active.session_id)
        places: dict[object, str] = {self.sidebar.sessions: "list", self.sidebar.filter: "filter"}
        is_asked = any(isinstance(each, Question) for each in event.widget.ancestors)
        place = places.get(event.widget, "question" if is_asked else "conversation")
        self._key_bar.show("simple" if self.is_simple else place)

    def on_session_list_view_chosen(self, event: SessionListView.Chosen) -> None:
        self.area.show(event.session_id)

    def on_top_bar_chosen(self, event: TopBar.Chosen) -> None:
        self.choose_tab(event.tab)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self.sidebar.filter and event.value:
            self.choose_tab(self.top_bar.tab)
        elif event.input is self.sidebar.filter:
            self.redraw()

    def on_input_submitted(self) -> None:
        self.sidebar.sessions.focus()
