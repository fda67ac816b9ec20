"""Merging watched and managed sessions, and hiding those that consent does not cover."""

from collections.abc import Callable, Iterable

from attrs import evolve, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.model.spend import DOLLAR, Sums
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState
from mjolnir.monitor.state_times import StateTimes

# The worker's own account of these beats the transcript's.
_OUTCOME_METRICS = ("elapsed_seconds", "completed_turns", "question_headline", "session_error")


@frozen
class Managed:
    draft: SessionState
    native_id: str | None
    """The agent's name for the conversation, once it has given one."""


class VisibleSessions:
    """`everything` is for the daemon's owner, and `public` for the port that has no token.

    A managed session's transcript may lie in a watched home. It is never a session of its own, and
    only lends the managed one its metrics.
    """

    def __init__(
        self, clock: IReactorTime, data_dir: str, may_show_managed: Callable[[], bool]
    ) -> None:
        self.everything = SessionTable()
        self.public = SessionTable()
        self._state_times = StateTimes(clock, self.everything)
        self._checkouts = data_dir + "/"
        self._may_show_managed = may_show_managed
        self._watched: dict[str, SessionState] = {}
        self._managed: dict[str, Managed] = {}
        self._conversations: set[str] = set()
        self._twins: dict[str, SessionState] = {}
        self._spent: dict[str, Sums] = {}
        self.everything.subscribe(self._pass_on)

    def is_managed(self, session_id: str) -> bool:
        """Whether a transcript's session is, or once was, one that Mjolnir runs."""
        return _conversation(session_id) in self._conversations

    def remember_managed(self, native_ids: Iterable[str]) -> None:
        for native_id in native_ids:
            self._conversations.update(_spellings(native_id))

    def watch(self, draft: SessionState) -> None:
        """A parent comes before its children."""
        self._watched[draft.session_id] = draft
        if not self._is_hidden(draft):
            self._put(draft)
            return
        self._state_times.remove(draft.session_id)
        self._twins[name := _conversation(draft.session_id)] = draft
        for managed in self._managed.values():
            if name in _spellings(managed.native_id):
                self._show(managed)

    def unwatch(self, session_id: str) -> None:
        self._watched.pop(session_id, None)
        self._spent.pop(session_id, None)
        self._twins.pop(_conversation(session_id), None)
        self._state_times.remove(session_id)

    def manage(self, managed: Managed) -> None:
        before = self._managed.get(managed.draft.session_id)
        self._managed[managed.draft.session_id] = managed
        if before is None or before.native_id != managed.native_id:
            self.remember_managed(filter(None, [managed.native_id]))
            self._reconsider()
        self._show(managed)

    def release(self, session_id: str) -> None:
        if self._managed.pop(session_id, None):
            self._spent.pop(session_id, None)
            self._state_times.remove(session_id)
            self._reconsider()

    def show_spend(self, session_id: str, spent: Sums) -> None:
        """The ledger's figures for a session that is on show."""
        if any(spent) and spent != self._spent.get(session_id):
            self._spent[session_id] = spent
            self._put(self.everything.sessions[session_id])

    def consent_changed(self) -> None:
        for session in self.everything.sessions.values():
            self._pass_on(session, session)

    def close(self) -> None:
        for session_id in list(self.everything.sessions):
            self._state_times.remove(session_id)

    def _is_hidden(self, draft: SessionState) -> bool:
        if draft.managed:
            return True
        if self.is_managed(draft.session_id):
            # A person may go on with the original of an import, or with what a session left.
            name = _conversation(draft.session_id)
            is_on_show = any(name in _spellings(each.native_id) for each in self._managed.values())
            return draft.pid is None or is_on_show
        if (parent := draft.parent_session_id) is not None:
            if parent in self._watched:
                return parent not in self.everything.sessions
            if self.is_managed(parent):
                return True
        if draft.pid is not None or not draft.cwd:
            return False
        if draft.cwd.startswith(self._checkouts):
            return True
        beside = [each for each in self._managed.values() if each.draft.cwd == draft.cwd]
        # Gemini leaves an empty transcript as it loads another.
        if beside and not draft.metrics.get("task_summary"):
            return True
        # A transcript can appear before its worker has reported the conversation's name.
        is_new = draft.session_id not in self.everything.sessions
        return is_new and any(each.native_id is None for each in beside)

    def _reconsider(self) -> None:
        for draft in list(self._watched.values()):
            if self._is_hidden(draft) == (draft.session_id in self.everything.sessions):
                self.watch(draft)

    def _show(self, managed: Managed) -> None:
        draft = managed.draft
        twins = (self._twins.get(name) for name in _spellings(managed.native_id))
        if twin := next(filter(None, twins), None):
            theirs = {k: v for k, v in twin.metrics.items() if k not in _OUTCOME_METRICS}
            draft = evolve(
                draft, metrics={**draft.metrics, **theirs}, transcript_path=twin.transcript_path
            )
        self._put(draft)

    def _put(self, draft: SessionState) -> None:
        if spent := self._spent.get(draft.session_id):
            dollars = spent.cost / DOLLAR
            figures = {"ledger_cost_usd": dollars, "ledger_tokens": spent.tokens}
            figures |= {"estimated_cost_usd": dollars} if draft.managed else {}
            draft = evolve(draft, metrics={**draft.metrics, **figures})
        self._state_times.put(draft)

    def _pass_on(self, before: SessionState | None, after: SessionState | None) -> None:
        if after is not None and (not after.managed or self._may_show_managed()):
            self.public.put(after)
        elif before is not None:
            self.public.remove(before.session_id)


def _spellings(native_id: str | None) -> tuple[str, ...]:
    return () if native_id is None else (native_id, f"session-*-{native_id[:8]}")


def _conversation(session_id: str) -> str:
    """Gemini names a transcript after its time and the start of its conversation's id."""
    is_gemini = session_id.startswith("session-") and session_id[-9:-8] == "-"
    return f"session-*-{session_id[-8:]}" if is_gemini else session_id
