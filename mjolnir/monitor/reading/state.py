"""A reading: the sum of a watched session's events."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from attrs import Factory, define

from mjolnir.model import codec
from mjolnir.model.quota import Quota
from mjolnir.monitor.reading.cache_writes import FEWEST_TURNS, CacheProfile
from mjolnir.monitor.reading.messages import Messages
from mjolnir.monitor.reading.progress import TaskProgress
from mjolnir.monitor.reading.spending import Spending
from mjolnir.monitor.reading.turn import WatchedTurn

VERSION = 1


@define
class Reading:
    """Only `fold` changes one, and only its own copy."""

    started_at: float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    model: str | None = None
    agent_version: str | None = None
    permission_mode: str | None = None
    context_tokens: int = 0
    context_window: int | None = None
    background_agents: int = 0
    children: dict[str, str] = Factory(dict)
    """The kind of each that is running."""
    ended_children: dict[str, float] = Factory(dict)
    """When each was seen to end. A sub-agent's session that is silent since then is finished."""
    quota: Quota | None = None
    quota_samples: list[Quota] = Factory(list)
    turn: WatchedTurn = Factory(WatchedTurn)
    speech: Messages = Factory(Messages)
    spending: Spending = Factory(Spending)
    progress: TaskProgress = Factory(TaskProgress)

    @property
    def background_processes(self) -> int:
        return list(self.children.values()).count("process")

    @property
    def cache_writes(self) -> list[int]:
        """Of each recent turn but one still under way."""
        turns = self.spending.cache_writes_by_turn
        return turns if self.turn.is_counted else turns[:-1]

    @property
    def cache_profile(self) -> CacheProfile | None:
        """None until it has had enough turns to serve as a baseline."""
        turns = self.cache_writes
        if len(turns) < FEWEST_TURNS or not any(turns):
            return None
        return CacheProfile(fmean(turns), self.agent_version)


def dump(reading: Reading) -> dict[str, Any]:
    return {"version": VERSION, **codec.to_json(reading)}


def load(stored: Mapping[str, Any]) -> Reading | None:
    """None if another version wrote it. Then read the transcript again, from an empty cursor."""
    return codec.from_json(stored, Reading) if stored.get("version") == VERSION else None
