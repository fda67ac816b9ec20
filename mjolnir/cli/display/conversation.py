"""Drawing a conversation while it happens."""

import sys

from mjolnir.cli.display.output import note, one_line, plain, say
from mjolnir.cli.display.progress import StatusLine
from mjolnir.client.shapes import Item, SessionView

_TOOL_MARKS = {"completed": ("✓", "green"), "failed": ("✗", "red"), "interrupted": ("✗", "yellow")}
_FAILED_TOOL_LINES = 4
_WIDTH = 160
_CONTINUING = "The agent stopped midway, so it is asked to continue."


class ConversationPrinter:
    """The conversation goes to standard output. A terminal also gets a status line below it."""

    def __init__(self) -> None:
        self._has_status_line = sys.stdout.isatty() and sys.stderr.isatty()
        self._status = StatusLine()
        self._mid_line = False
        self._block: str | None = None
        self._progress: str | None = None
        self._directory: str | None = None
        self._running_tools: dict[str, str] = {}
        self._ended_tools: set[str] = set()
        self._turn_failure: str | None = None
        self._prompt: str | None = None

    def show_session(self, session: SessionView) -> None:
        self._directory = session.directory
        progress = session.progress
        if session.activity_state.state == "retry":
            self._show_turn_failure()
            progress = progress or "Waiting to retry"
        if progress and progress != self._progress and not self._has_status_line:
            self.make_room()
            note(progress)
        self._progress = progress
        self._draw_status()

    def show_item(self, item: Item) -> None:
        self._show_turn_failure()
        role, text = item.role, item.text
        if role in ("agent", "thought", "terminal"):
            self._append(item.stable_id, text, dim=role == "thought")
        elif role == "tool":
            self._show_tool(item)
        elif item.body.get("origin") == "continuation":
            self._paragraph(item.stable_id, _CONTINUING, dim=True)
        elif role == "user":
            self._prompt = one_line(text, _WIDTH)
            self._paragraph(item.stable_id, f"> {self._prompt}", bold=True)
        elif "outcome" in item.body:
            # Held back, since the last turn's failure is part of the summary.
            self._turn_failure = text
        elif text:
            self._paragraph(f"{role}:{item.seq}", text, dim=True)
        self._draw_status()

    def make_room(self) -> None:
        """Leaves the cursor at the start of an empty line, for something else to write."""
        self._status.erase()
        if self._mid_line:
            say()
            self._mid_line = False

    def _show_turn_failure(self) -> None:
        if self._turn_failure is not None:
            self._paragraph("failure", self._turn_failure, fg="red")
            self._turn_failure = None

    def _show_tool(self, item: Item) -> None:
        key, body = item.stable_id, item.body
        title = str(body.get("title") or "tool call")
        title = one_line(title.replace(f"{self._directory}/", ""), _WIDTH)
        status = str(body.get("status"))
        if key in self._ended_tools:
            return
        if status not in _TOOL_MARKS:
            self._running_tools[key] = title
            return
        self._running_tools.pop(key, None)
        self._ended_tools.add(key)
        if title == self._prompt:
            return  # The shell's one tool call is the prompt itself.
        mark, colour = _TOOL_MARKS[status]
        self._begin("tools")
        say(f"  {mark} ", nl=False, fg=colour)
        say(title)
        if status == "failed":
            output = item.text.partition(" [failed]\n")[2].splitlines()
            for line in [each for each in output if each.strip("` ")][-_FAILED_TOOL_LINES:]:
                say(f"    {one_line(line, _WIDTH)}", dim=True)

    def _append(self, block: str, text: str, dim: bool) -> None:
        if text := plain(text):
            self._begin(block)
            say(text, nl=False, dim=dim)
            self._mid_line = not text.endswith("\n")

    def _paragraph(self, block: str, text: str, **style: object) -> None:
        self._begin(block)
        say(text.rstrip("\n"), nl=True, err=False, **style)

    def _begin(self, block: str) -> None:
        """Sets a block off from the one before."""
        self._status.erase()
        if block != self._block:
            self.make_room()
            if self._block is not None:
                say()
            self._block = block

    def _draw_status(self) -> None:
        if not self._has_status_line:
            return
        if self._running_tools:
            self.make_room()
        if not self._mid_line:
            doing = self._progress or next(reversed(self._running_tools.values()), "Working")
            self._status.draw(doing)
