"""Where the agent is in its turn, and what it has left open."""

from typing import Literal

from attrs import Factory, define, evolve, frozen

from mjolnir.monitor import events
from mjolnir.monitor.reading.bounds import clip, one_line, remember

# A sub-agent runs on, and a question stands, after the turn that began it.
_OUTLASTING_TOOLS = frozenset({"Agent", "SendMessage", "AskUserQuestion", "ExitPlanMode"})
# A hook can arrive this long before the lines that led up to it are written.
_TRANSCRIPT_LAG = 5
_LONGEST_ERROR = 4000
_LONGEST_QUESTION = 200
_MOST_PROMPTS = 32


@frozen
class OpenTool:
    name: str
    since: float
    question: str = ""


@define
class WatchedTurn:
    """Each method takes an event, and when it was seen."""

    phase: Literal["new", "running", "idle", "over", "interrupted", "denied"] = "new"
    last_event: str = ""
    active_at: float = 0
    completed: int = 0
    is_counted: bool = False
    tools: dict[str, OpenTool] = Factory(dict)
    permissions: dict[str, float] = Factory(dict)
    hook_asked_at: float | None = None
    hook_request: str = ""
    hook_callers: list[events.Caller] = Factory(list)
    is_hook_prompt_open: bool = False
    compacting_since: float | None = None
    error: events.Errored | None = None
    stopped_by: Literal["interrupt", "denial"] | None = None

    def prompted(self, event: events.Prompted, seen: float) -> None:
        is_hook_prompt_open = self.is_hook_prompt_open and self._led_up_to_hook(event)
        self._abandon()
        self.is_hook_prompt_open = is_hook_prompt_open
        self.error = self.stopped_by = None
        self.is_counted = False
        self._run("user", seen)

    def worked(self, event: events.Worked, seen: float) -> None:
        self._run("assistant", seen)

    def said(self, event: events.Said, seen: float) -> None:
        self._recover()
        self._run("assistant", seen)

    def tool_opened(self, event: events.ToolOpened, seen: float) -> None:
        if event.call not in self.tools:
            question = one_line(event.question, _LONGEST_QUESTION)
            remember(self.tools, event.call, OpenTool(event.name, seen, question))
        self.is_hook_prompt_open |= self._led_up_to_hook(event)
        self.stopped_by = None
        self._recover()
        self._run("tool_use", seen)

    def tool_closed(self, event: events.ToolClosed, seen: float) -> None:
        was_open = self.tools.pop(event.call, None) is not None
        if event.denied or event.call == self.hook_request:
            self._close_hook_prompt()
        elif not self.tools:
            self.is_hook_prompt_open = False
        if was_open or self.phase == "new":
            self._run("tool_result", seen)
        if event.denied:
            self.phase, self.stopped_by = "denied", "denial"

    def ended(self, event: events.TurnFinished, seen: float) -> None:
        if event.explicit:
            self.tools = {
                call: tool for call, tool in self.tools.items() if tool.name in _OUTLASTING_TOOLS
            }
            self.compacting_since = None
        elif self.tools:
            return
        if not self.tools:
            self.is_hook_prompt_open = False
        self._recover()
        if self.phase in ("running", "idle") and not (self.is_counted or self.error):
            self.completed += 1
            self.is_counted = True
        self.phase, self.last_event, self.active_at = "over", "turn_done", seen

    def interrupted(self, event: events.Interrupted, seen: float) -> None:
        self._abandon()
        self._close_hook_prompt()
        self._recover()
        self.phase = "denied" if event.denial else "interrupted"
        self.stopped_by = "denial" if event.denial else "interrupt"
        self.last_event, self.active_at = "user", seen

    def permission_asked(self, event: events.PermissionAsked, seen: float) -> None:
        if event.by_hook:
            if not self.is_hook_prompt_open:
                self.hook_callers = []
            # A notification, which names no tool, may only repeat a prompt that is open.
            if event.caller and (event.caller.tool or not self.hook_callers):
                self.hook_callers = [*self.hook_callers[-_MOST_PROMPTS:], event.caller]
            self.hook_asked_at, self.hook_request = seen, event.request
            self.is_hook_prompt_open = True
        else:
            remember(self.permissions, event.request, seen)

    def permission_answered(self, event: events.PermissionAnswered, seen: float) -> None:
        if event.by_hook:
            if caller := event.caller:
                self.hook_callers = [each for each in self.hook_callers if not each.matches(caller)]
                if self.hook_callers and self.is_hook_prompt_open:
                    return
            self._close_hook_prompt()
        elif event.request:
            self.permissions.pop(event.request, None)
        else:
            self.permissions = {}
        # The time that a tool spent waiting for the answer is no sign of another prompt.
        self.tools = {call: evolve(tool, since=seen) for call, tool in self.tools.items()}

    def compaction_began(self, event: events.CompactionBegan, seen: float) -> None:
        self.compacting_since = seen

    def went_idle(self, event: events.WentIdle, seen: float) -> None:
        if self.phase == "running":
            self.phase = "idle"

    def errored(self, event: events.Errored, seen: float) -> None:
        if event.phase != "retrying":
            self._abandon()
        self.error = evolve(event, message=clip(event.message, _LONGEST_ERROR))
        self._run("error", seen)

    def _run(self, last_event: str, seen: float) -> None:
        self.phase, self.last_event, self.active_at = "running", last_event, seen

    def _abandon(self) -> None:
        self.tools, self.permissions = {}, {}
        self.is_hook_prompt_open, self.compacting_since = False, None

    def _close_hook_prompt(self) -> None:
        """For good, so that no late line reopens it."""
        self.hook_asked_at, self.hook_request, self.is_hook_prompt_open = None, "", False

    def _recover(self) -> None:
        if self.error and self.error.phase == "retrying":
            self.error = None

    def _led_up_to_hook(self, event: events.AgentEvent) -> bool:
        if event.at is None or self.hook_asked_at is None:
            return False
        return 0 <= self.hook_asked_at - event.at < _TRANSCRIPT_LAG
