"""The daemon's in-memory summary of a session's journal."""

from attrs import Factory, frozen

from mjolnir.model.history import LastRewind, Point, Stretches, is_abandoned
from mjolnir.model.holds import Hold, QuotaRecovery
from mjolnir.model.quota import Quota
from mjolnir.model.transcript import Role
from mjolnir.model.turns import Turn
from mjolnir.model.usage import UsageSummary
from mjolnir.protocol.state import JournalState


@frozen
class OpenMessage:
    """The item that the next chunk of the same role extends."""

    stable_id: str
    role: Role
    message_id: str | None
    streaming: bool


@frozen
class RunningTool:
    stable_id: str
    ordinal: int
    started_at_ms: int


@frozen
class Conversation:
    """Its size is bounded however long the session runs, since it is stored with every batch."""

    state: JournalState = Factory(JournalState)
    turn_count: int = 0
    # The position in the transcript before which the agent remembers nothing.
    cleared_at: int = 0
    # The record at which the agent was last given a prompt or mail, or at which a prompt was lost.
    last_asked: int = 0
    # The last record that changed the queue, or a text in it.
    queue_changed_at: int = 0
    last_turn: Turn | None = None
    open_message: OpenMessage | None = None
    running_tools: dict[str, RunningTool] = Factory(dict)
    usage: UsageSummary = Factory(UsageSummary)
    # The last record that reported any spend.
    last_spend: int = 0
    last_activity_at_ms: int | None = None
    updated_at_ms: int = 0
    # When a person last sent a prompt.
    prompted_at_ms: int = 0
    # The tokens in the agent's context, and how many fit.
    context: tuple[int, int] = (0, 0)
    # What the agent last said of its account.
    quota: Quota | None = None
    # The last turn's, until something else is asked of the session.
    quota_recovery: QuotaRecovery | None = None
    # The latest limit that gave its reason. It stands while the command `hold_id` is open.
    hold: Hold | None = None
    hold_id: str | None = None
    # The id of the agent's last message in the last turn, where the agent may be able to fork.
    last_message_id: str | None = None
    abandoned: Stretches = ()
    last_rewind: LastRewind | None = None
    # The last line that a running setup command has printed, and why the last one failed.
    setup_line: str | None = None
    setup_error: str | None = None

    @property
    def cursor(self) -> int:
        """The ordinal of the last record that is in the store."""
        return self.state.ordinal

    @property
    def turn_id(self) -> int | None:
        """The running turn, as the API names it."""
        turn = self.state.turn
        return None if turn is None else self.state.commands[turn.command_id].ordinal

    @property
    def standing_turn(self) -> Turn | None:
        """The last turn, unless a rewind has abandoned it."""
        last = self.last_turn
        return None if last and is_abandoned(last.completed_ordinal, self.abandoned) else last

    def point(self, position: int) -> Point:
        """The present, for the record at this position to go back to."""
        state = self.state
        native_id = state.native_id if state.prompted else None
        remembered = native_id, self.last_message_id, self.cleared_at, self.abandoned
        return Point(position, state.files, *remembered)

    def command_of(self, turn_id: int) -> str | None:
        """The id of the command to cancel for a turn that has not ended."""
        for command_id, command in self.state.commands.items():
            if command.ordinal == turn_id:
                return self.state.steered.get(command_id) or command_id
        return None

    def has_ended(self, ordinal: int) -> bool:
        """Whether whatever was accepted at this ordinal is over."""
        still_open = (command.ordinal for command in self.state.commands.values())
        return ordinal <= self.cursor and ordinal not in still_open
