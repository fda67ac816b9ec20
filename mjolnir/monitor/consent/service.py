"""The user's consent: stored first, then announced, then put into effect."""

from collections.abc import Callable, Mapping, Sequence

from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from mjolnir.concurrency import InThread
from mjolnir.model.errors import Failed, Invalid
from mjolnir.monitor.adapters.base import Home
from mjolnir.monitor.consent.answers import Key, State, add_answers, load_answers
from mjolnir.monitor.consent.declarations import Agent

_log = Logger()


class Consent:
    """Implements `Grants`."""

    def __init__(
        self, in_thread: InThread, path: str, mode: str, agents: Sequence[Agent], home: Home
    ) -> None:
        self._in_thread = in_thread
        self._path = path
        self._keys = {(each.name, one.key) for each in agents for one in each.permissions}
        self._answers: Mapping[Key, State] = {}
        self._unanswered: State = "granted" if mode == "grant-all" else "pending"
        self._subscribers: list[Callable[[], None]] = []
        self._lock = DeferredLock()

    def load(self) -> None:
        """Blocks, so that `is_granted` is right before anything starts."""
        try:
            self._answers = load_answers(self._path)
        except Failed as error:
            _log.error("No answer is known: {error}", error=str(error))

    def is_granted(self, agent: str, permission: str) -> bool:
        return self._answers.get((agent, permission), self._unanswered) == "granted"

    def subscribe(self, changed: Callable[[], None]) -> None:
        self._subscribers.append(changed)

    async def answer(self, grants: Mapping[Key, bool]) -> None:
        for agent, key in grants.keys() - self._keys:
            raise Invalid(f"{agent!r} has no permission {key!r}")
        given: dict[Key, State] = {k: "granted" if yes else "denied" for k, yes in grants.items()}
        async with self._lock:
            self._answers = await self._in_thread(add_answers, self._path, given)
        for changed in self._subscribers:
            changed()
