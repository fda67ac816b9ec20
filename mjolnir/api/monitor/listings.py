"""A set of sessions, in the two shapes that the monitor API lists them in. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import UTC, datetime

from attrs import asdict

from mjolnir.monitor.recent_states import CODES
from mjolnir.monitor.state import SessionState
from mjolnir.protocol import Json


def dashboard(sessions: Collection[SessionState], now: float) -> Json:
    """Grouped by project, with each child inside its parent."""
    ids = {session.session_id for session in sessions}
    children: defaultdict[str | None, list[SessionState]] = defaultdict(list)
    for session in sorted(sessions, key=lambda each: each.first_seen):
        parent = session.parent_session_id
        children[parent if parent in ids else None].append(session)

    def agent(session: SessionState) -> Json:
        fields = asdict(session.as_of(now), recurse=False, filter=lambda _, v: v is not None)
        if below := children.get(session.session_id):
            fields["children"] = [agent(child) for child in below]
        return fields

    groups: defaultdict[str, list[Json]] = defaultdict(list)
    for session in children[None]:
        groups[session.project_name or "unknown"].append(agent(session))
    return {"groups": [{"name": name, "agents": agents} for name, agents in sorted(groups.items())]}


def summary(sessions: Collection[SessionState], now: float) -> Json:
    counts = Counter[str](session.state for session in sessions)
    return {
        "sessions": [
            {
                "id": session.session_id,
                "projectName": session.project_name,
                "state": session.state,
                "model": session.metrics["model_name"],
                "contextUtilization": session.metrics["context_utilization_percentage"],
                "totalTokens": session.metrics["total_tokens"],
            }
            for session in sessions
        ],
        "sessionCount": len(sessions),
        **{f"{state}Count": counts[state] for state in CODES},
        "lastUpdated": datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
