"""Every live session, whoever started it."""

from attrs import frozen

from mjolnir.monitor.board import Board
from mjolnir.monitor.reading import State
from mjolnir.monitor.state import SessionState
from mjolnir.web.routes import route

_URGENCY = ("waiting", "error", "working", "ready")


@frozen(kw_only=True)
class FleetMember:
    """`question` is what a waiting session asks, and `error` is why one has failed."""

    id: str
    managed: bool
    agent: str
    state: State
    project: str
    branch: str
    directory: str
    title: str
    model: str
    updated_at_ms: int
    parent_id: str | None = None
    pid: int | None = None
    question: str | None = None
    error: str | None = None

    @classmethod
    def of(cls, session: SessionState) -> "FleetMember":
        metrics = session.metrics
        return cls(
            id=session.session_id,
            managed=bool(session.managed),
            agent=session.adapter,
            state=session.state,
            project=session.project_name,
            branch=session.git_branch,
            directory=session.cwd,
            title=session.title or metrics["task_summary"],
            model=metrics["model_name"],
            updated_at_ms=session.updated_at * 1000,
            parent_id=session.parent_session_id,
            pid=session.pid,
            question=_question(session) if session.state == "waiting" else None,
            error=metrics.get("session_error", {}).get("message"),
        )


@frozen
class Fleet:
    sessions: tuple[FleetMember, ...]


@frozen
class FleetResource:
    _board: Board

    @route("GET", "/fleet")
    def fleet(self) -> Fleet:
        """List the live sessions, managed and watched, with those that need a person first."""
        members = map(FleetMember.of, self._board.sessions.values())
        return Fleet(tuple(sorted(members, key=lambda each: _URGENCY.index(each.state))))


def _question(session: SessionState) -> str:
    metrics = session.metrics
    if headline := metrics["question_headline"]:
        return str(headline)
    if tools := metrics["last_open_tool_names"]:
        return f"May it use {', '.join(dict.fromkeys(tools))}?"
    return str(metrics["last_assistant_text"])
