"""The backlog as it is stored. Each change is committed, and then announced."""

from collections.abc import Callable, Mapping, Sequence
from sqlite3 import Connection
from typing import Any

from attrs import evolve
from twisted.internet.defer import DeferredLock

from mjolnir.concurrency import Signal, uninterrupted
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.model.task import Task
from mjolnir.store.database import Database
from mjolnir.store.tasks import TASKS, load_backlog, remove_task, set_paused

Changes = Mapping[str, Mapping[str, Any]]

_SHORTEST_PREFIX = 4


class TaskRecords:
    """`deciding` is held from looking at a task that has not started until its change is stored."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.tasks: dict[str, Task] = {}
        self.is_paused = False
        self.deciding = DeferredLock()
        self.changed = Signal()
        self.version = 0

    def load(self) -> None:
        tasks, self.is_paused = self._database.read_at_startup(load_backlog)
        self.tasks = {each.id: each for each in tasks}

    def find(self, reference: str) -> Task:
        """By its id, or the start of that."""
        if task := self.tasks.get(reference):
            return task
        found = [each for each in self.tasks.values() if each.id.startswith(reference)]
        if not found or len(reference) < _SHORTEST_PREFIX:
            raise NotFound(f"there is no task {reference[:80]!r}")
        if len(found) > 1:
            raise Conflict(f"{reference} is the start of {len(found)} task ids")
        return found[0]

    @property
    def next_position(self) -> int:
        return max((each.position for each in self.tasks.values()), default=0) + 1

    async def update(self, task_id: str, **changes: Any) -> Task:
        await self.commit(changes={task_id: changes})
        return self.tasks[task_id]

    async def commit(
        self,
        new: Sequence[Task] = (),
        changes: Changes | None = None,
        also: Callable[[Connection], object] = lambda db: None,
    ) -> None:
        """All in one transaction."""

        def store(db: Connection) -> None:
            also(db)
            for task in new:
                TASKS.insert(db, task)
            for task_id, fields in (changes or {}).items():
                TASKS.update(db, task_id, fields)

        written = self._database.write(store)
        await uninterrupted(written.addCallback(lambda _: self.publish(new, changes)))

    async def remove(self, task: Task) -> None:
        def publish(_: None) -> None:
            del self.tasks[task.id]
            self.publish()

        await uninterrupted(self._database.write(remove_task, task).addCallback(publish))

    async def pause(self, is_paused: bool) -> None:
        def publish(_: None) -> None:
            self.is_paused = is_paused
            self.publish()

        await uninterrupted(self._database.write(set_paused, is_paused).addCallback(publish))

    def publish(self, new: Sequence[Task] = (), changes: Changes | None = None) -> None:
        """For what has been committed."""
        self.tasks |= {each.id: each for each in new}
        for task_id, fields in (changes or {}).items():
            self.tasks[task_id] = evolve(self.tasks[task_id], **fields)
        self.version += 1
        self.changed.notify()
