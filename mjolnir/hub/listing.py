"""Many daemons' sessions, in the shape in which one daemon lists its own. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from mjolnir.protocol import Json

_DEEPEST = 8


def listing(daemons: Iterable[tuple[Json, list[Json]]]) -> Json:
    """Each daemon comes as its description and its sessions, which this changes."""
    groups: defaultdict[str, list[Json]] = defaultdict(list)
    described = []
    for daemon, sessions in daemons:
        described.append(daemon)
        for session in sessions:
            session.pop("children", None)
            session.update(daemon_id=daemon["daemon_id"], daemon_label=daemon["daemon_label"])
        for session in _nested(sessions):
            groups[session.get("project_name") or "unknown"].append(session)
    return {
        "groups": [{"name": name, "agents": groups[name]} for name in sorted(groups)],
        "daemons": described,
    }


def _nested(sessions: list[Json]) -> Iterator[Json]:
    """Those at the top. One whose ancestors form a circle, or are too many, is among them."""
    by_id = {each["session_id"]: each for each in sessions}

    def parent_of(session: Json | None) -> Json | None:
        return by_id.get(session.get("parent_session_id")) if session else None

    for session in sessions:
        ancestor = parent = parent_of(session)
        for _ in range(_DEEPEST):
            ancestor = parent_of(ancestor)
        if parent is None or ancestor is not None:
            yield session
        else:
            parent.setdefault("children", []).append(session)
