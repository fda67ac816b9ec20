"""The user's consent: stored first, then announced, then put into effect."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from twisted.internet.defer import CancelledError, DeferredLock
from twisted.logger import Logger

from mjolnir.concurrency import InThread, Tasks, uninterrupted
from mjolnir.model.errors import Failed, Invalid
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.consent.answers import Key, add_answers, load_answers
from mjolnir.monitor.consent.declarations import AgentDeclaration, Installer, Permission
from mjolnir.monitor.consent.installations import Installations
from mjolnir.shapes.permissions import (
    AgentConsent,
    ConsentSnapshot,
    ConsentState,
    Mode,
    PermissionView,
)

_log = Logger()


class Consent:
    """Implements `Grants`. Changes happen one at a time, and finish even if their caller leaves."""

    def __init__(
        self,
        in_thread: InThread,
        path: str,
        mode: Mode,
        agents: Sequence[AgentDeclaration],
        home: AgentHome,
        installations: Installations,
    ) -> None:
        self._in_thread = in_thread
        self._path = path
        self._mode = mode
        self._agents = agents
        self._home = home
        self._installations = installations
        self._declared = {
            (agent.name, each.key): (agent, each) for agent in agents for each in agent.permissions
        }
        self._answers: Mapping[Key, ConsentState] = {}
        self._errors: dict[Key, str] = {}
        self._store_error: str | None = None
        self._is_known = False
        self._subscribers: list[Callable[[], None]] = []
        self._lock = DeferredLock()
        self._tasks = Tasks()

    def load(self) -> None:
        """Blocks, so that `is_granted` is right before anything starts."""
        try:
            self._answers, self._is_known = load_answers(self._path), True
        except Failed as error:
            self._store_error = str(error)
            _log.error("Nothing is granted: {error}", error=self._store_error)

    def start(self) -> None:
        """Brings the agents' files into line with answers that changed while no daemon ran."""

        async def align() -> None:
            async with self._lock:
                await self._take_effect(self._declared)

        if self._is_known:
            self._tasks.start("Applying consent", align())

    async def stop(self) -> None:
        await self._tasks.stop()
        await self._lock.run(lambda: None)

    def is_granted(self, agent: str, permission: str) -> bool:
        return self._state((agent, permission)) == "granted"

    def subscribe(self, changed: Callable[[], None]) -> None:
        self._subscribers.append(changed)

    async def snapshot(self) -> ConsentSnapshot:
        """It waits for a change that is under way, and so tells how that ended."""
        async with self._lock:
            agents = await self._in_thread(lambda: tuple(map(self._view, self._agents)))
        return ConsentSnapshot.of(self._mode, agents, self._store_error)

    async def answer(self, grants: Mapping[Key, bool]) -> None:
        """Granting again what is granted retries its effect."""
        for name, key in grants:
            self._check_declared(name, key)
        given: dict[Key, ConsentState] = {
            k: "granted" if yes else "denied" for k, yes in grants.items()
        }
        await uninterrupted(self._adopt(partial(add_answers, self._path, given), given))

    async def reload(self) -> None:
        await uninterrupted(self._adopt(partial(load_answers, self._path), self._declared))

    def _check_declared(self, name: str, key: str) -> None:
        keys = [each for agent, each in self._declared if agent == name]
        if not keys:
            names = ", ".join(agent.name for agent in self._agents)
            raise Invalid(f"there is no agent {name[:80]!r}; the known ones are {names}")
        if key not in keys:
            raise Invalid(f"{name} has no permission {key[:80]!r}; it has {', '.join(keys)}")

    def _state(self, key: Key) -> ConsentState:
        state = self._answers.get(key, "pending")
        # A store that cannot be read may hold a refusal.
        is_assumed = state == "pending" and self._mode == "grant-all" and self._is_known
        return "granted" if is_assumed else state

    async def _adopt(
        self, stored: Callable[[], Mapping[Key, ConsentState]], asked: Collection[Key]
    ) -> None:
        async with self._lock:
            before, errors = {key: self._state(key) for key in self._declared}, dict(self._errors)
            self._answers = await self._in_thread(stored)
            self._is_known, self._store_error = True, None
            changed = [key for key in before if before[key] != self._state(key)]
            if changed:
                self._announce()
            await self._take_effect({*asked, *changed})
            if not changed and errors != self._errors:
                self._announce()

    def _announce(self) -> None:
        for changed in self._subscribers:
            with _log.failuresHandled("A subscriber to consent failed"):
                changed()

    async def _take_effect(self, keys: Collection[Key]) -> None:
        for key, (agent, permission) in self._declared.items():
            if key not in keys or permission.installer is None:
                continue
            self._errors.pop(key, None)
            try:
                await uninterrupted(self._in_thread(self._align, agent, key, permission.installer))
            except CancelledError:
                raise
            except Failed as error:
                self._errors[key] = str(error)
                _log.warn("{key} is not in effect: {error}", key="/".join(key), error=str(error))
            except Exception as error:
                self._errors[key] = f"it failed unexpectedly ({type(error).__name__})"
                _log.failure("{key} is not in effect", key="/".join(key))

    def _align(self, agent: AgentDeclaration, key: Key, installer: Installer) -> None:
        if self._state(key) != "granted":
            self._installations.undo(agent, key[1], installer)
        # Granting everything is no reason to make a home for an agent that the user does not have.
        elif self._answers.get(key) == "granted" or agent.is_detected(self._home):
            self._installations.install(agent, key[1], installer)

    def _view(self, agent: AgentDeclaration) -> AgentConsent:
        def view(permission: Permission) -> PermissionView:
            key = (agent.name, permission.key)
            return PermissionView(
                permission.key,
                "modify" if permission.installer else "observe",
                self._state(key),
                permission.title,
                permission.touches,
                permission.feature_unlocked,
                self._errors.get(key),
            )

        permissions = tuple(map(view, agent.permissions))
        return AgentConsent(
            agent.name, agent.display_name, agent.is_detected(self._home), permissions
        )
