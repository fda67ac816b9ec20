"""Conversations side by side, in columns."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from mjolnir.dashboard.conversation import ConversationPane
from mjolnir.dashboard.data import DashboardData

_NARROWEST, _SHORTEST = 24, 8


class ConversationArea(Horizontal):
    """Commands act on the `active` conversation. A session is open in at most one."""

    def __init__(self, data: DashboardData) -> None:
        super().__init__()
        self._data = data
        self.active = ConversationPane(data)
        self.conversations = [self.active]

    def compose(self) -> ComposeResult:
        yield Vertical(self.active)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for each in self.conversations:
            if each in event.widget.ancestors:
                self.activate(each)

    def showing(self, session_id: str | None) -> ConversationPane | None:
        return next((each for each in self.conversations if each.session_id == session_id), None)

    def activate(self, conversation: ConversationPane) -> None:
        self.active = conversation
        for each in self.conversations:
            each.set_class(each is conversation and len(self.conversations) > 1, "active")

    def show(self, session_id: str | None) -> ConversationPane:
        self.activate((session_id and self.showing(session_id)) or self.active)
        self.active.show(session_id)
        return self.active

    async def split(self, placement: str) -> ConversationPane | None:
        """An empty conversation beside or below the active one, or None if there is no room."""
        column, added = self.active.parent, ConversationPane(self._data)
        assert isinstance(column, Vertical)
        if placement == "right" and self.size.width // (len(self.children) + 1) >= _NARROWEST:
            await self.mount(Vertical(added), after=column)
        elif placement == "below" and self.size.height // (len(column.children) + 1) >= _SHORTEST:
            await column.mount(added, after=self.active)
        else:
            return None
        self.conversations.append(added)
        self.activate(self.active)
        return added

    async def close(self, conversation: ConversationPane) -> None:
        """The last one stays, empty."""
        conversation.show(None)
        if len(self.conversations) > 1:
            self.conversations.remove(conversation)
            self.activate(self.conversations[-1] if conversation is self.active else self.active)
            column = conversation.parent
            assert isinstance(column, Vertical)
            await (column if len(column.children) == 1 else conversation).remove()
