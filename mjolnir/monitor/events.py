"""The events that transcripts and hooks are parsed into, the same for every agent."""

from typing import Literal

from attrs import field, frozen

from mjolnir.model.quota import Quota
from mjolnir.model.tokens import Tokens


@frozen
class AgentEvent:
    at: float | None = field(default=None, kw_only=True)
    """Unix seconds, if the record has a time."""


@frozen
class Described(AgentEvent):
    """Facts about the session, which are not activity. None leaves a fact as it was."""

    cwd: str | None = None
    git_branch: str | None = None
    model: str | None = None
    agent_version: str | None = None
    permission_mode: str | None = None
    context_tokens: int | None = None
    context_window: int | None = None
    background_agents: int | None = None


@frozen
class Prompted(AgentEvent):
    """The person began a turn."""

    text: str = ""


@frozen
class Worked(AgentEvent):
    """The agent is in a turn, and no other event says more."""


@frozen
class Said(AgentEvent):
    """One whole message of the agent's, or one block of it."""

    text: str


@frozen
class ToolOpened(AgentEvent):
    call: str
    name: str
    question: str = ""
    """What it asks of the person, if it is a tool for asking."""


@frozen
class ToolClosed(AgentEvent):
    call: str
    denied: bool = False


@frozen
class TurnFinished(AgentEvent):
    explicit: bool = True
    """False if the turn is over only provided that no tool is open."""


@frozen
class Interrupted(AgentEvent):
    denial: bool = False
    """The person refused a tool, rather than stopping the turn."""
    call: str = ""
    """If given, it counts only while this call is open: a hook may be heard a prompt late."""


@frozen
class Caller:
    """Whose tool call a hook is about. `agent` is empty for the session itself."""

    agent: str = ""
    tool: str = ""

    def matches(self, other: "Caller") -> bool:
        return self.agent == other.agent and (
            self.tool == other.tool or not (self.tool and other.tool)
        )


@frozen
class PermissionAsked(AgentEvent):
    request: str = ""
    by_hook: bool = False
    caller: Caller | None = None


@frozen
class PermissionAnswered(AgentEvent):
    request: str = ""
    by_hook: bool = False
    caller: Caller | None = None


@frozen
class CompactionBegan(AgentEvent):
    """A compaction that the person asked for."""


@frozen
class WentIdle(AgentEvent):
    """A hook says that the agent is at its prompt."""


@frozen
class Errored(AgentEvent):
    """The session's own failure, never a tool's. A number is None unless the agent gave it."""

    message: str
    kind: str | None = None
    phase: Literal["retrying", "terminal"] | None = None
    http_status: int | None = None
    attempt: int | None = None
    max_attempts: int | None = None
    retry_in_ms: int | None = None


@frozen
class Used(AgentEvent):
    """What one model response consumed.

    `response` names it among all of this agent's transcripts, and is the same on every reading. It
    may be reported again with other counts, in any order, and then the largest of each is right.
    """

    response: str
    tokens: Tokens
    model: str | None = None
    cost_usd: float | None = None
    """The agent's own figure, which beats the price list."""
    thoughts: int = 0
    """Billed as output, though neither `tokens` nor the monitor's contract counts them."""


@frozen
class QuotaRead(AgentEvent):
    quota: Quota


@frozen
class ListedStep:
    """In a `TaskChanged`, None leaves a field as it was."""

    id: str
    subject: str | None = None
    status: Literal["pending", "in_progress", "completed", "deleted"] | None = None
    description: str | None = None
    active_form: str | None = None


@frozen
class TaskChanged(AgentEvent):
    task: ListedStep


@frozen
class TasksListed(AgentEvent):
    """The whole list, in place of the last."""

    tasks: tuple[ListedStep, ...]


@frozen
class Estimated(AgentEvent):
    """A progress marker that is not in a message's text."""

    total_rounds: int
    completed_rounds: int
    risk: str | None = None
    confidence: float | None = None


@frozen
class ChildStarted(AgentEvent):
    """A sub-agent that has no transcript of its own, or a process left in the background."""

    child: str
    kind: Literal["agent", "process"] = "agent"


@frozen
class ChildEnded(AgentEvent):
    """`child` may also be the id of a sub-agent's own session."""

    child: str


@frozen
class Restarted(AgentEvent):
    """The transcript was cut short or replaced, and is being read again from its start."""
