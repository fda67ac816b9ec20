"""Wiring for project memory."""

from collections.abc import Sequence
from pathlib import Path

from mjolnir.api.control.memory import MemoryResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.sessions import SessionsPart
from mjolnir.delegation.memory.extension import ProjectMemory
from mjolnir.delegation.memory.replicas import Memory
from mjolnir.delegation.memory.tools import MemoryTools
from mjolnir.wiki.history import History
from mjolnir.wiki.service import Wiki


def wire_memory(foundation: Foundation, sessions: SessionsPart, wiki: Wiki) -> Sequence[object]:
    """Before delegation, whose instructions to a child must come last."""
    projects = Path(foundation.locations.data_dir, "projects")
    memory = Memory(projects, foundation.database, sessions.jobs, foundation.in_thread)
    sessions.extensions.add(ProjectMemory(memory, MemoryTools(memory), History(wiki).tools))
    return [MemoryResource(sessions.registry, memory)]
