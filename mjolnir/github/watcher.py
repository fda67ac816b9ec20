"""Polling the repositories of live sessions. With none, it sleeps."""

from collections.abc import Callable
from functools import partial

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.concurrency import Tasks
from mjolnir.config import Config
from mjolnir.github.poller import Poller
from mjolnir.github.repositories import GitHubRepository, checked_out
from mjolnir.github.subscribers import Subscribers
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session

_UPDATE_SECONDS = 1


class GitHubWatcher:
    """It runs one task for each repository that a session is listening to."""

    def __init__(
        self,
        clock: IReactorTime,
        configuration: Configuration,
        feed: Feed,
        registry: Registry,
        poller: Poller,
        new_listener: Callable[[Session, GitHubRepository, str], Subscribers],
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._feed = feed
        self._registry = registry
        self._poller = poller
        self._new_listener = new_listener
        self._tasks = Tasks()
        self._listeners: dict[GitHubRepository, dict[str, Subscribers]] = {}

    def start(self) -> None:
        self._tasks.start_loop("The GitHub watcher", self._clock, self._enrol)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _enrol(self) -> None:
        async for changed in self._feed.changes(self._clock, _UPDATE_SECONDS):
            for snapshot in changed:
                session = self._registry.loaded(snapshot.record.id)
                for repository, name in _watched(self._configuration.last_good, snapshot).items():
                    is_new = repository not in self._listeners
                    listeners = self._listeners.setdefault(repository, {})
                    if session is not None and session.id not in listeners:
                        listeners[session.id] = self._new_listener(session, repository, name)
                    if is_new:
                        watch = partial(self._watch, repository)
                        self._tasks.start_loop(f"Watching {repository}", self._clock, watch)

    async def _watch(self, repository: GitHubRepository) -> None:
        listeners = self._listeners[repository]
        while True:
            config = await self._configuration.latest_usable()
            for session_id, each in list(listeners.items()):
                if repository not in _watched(config, each.session.snapshot):
                    del listeners[session_id]
            told = list(listeners.values())
            if not told or not await self._poller.poll(config.github, repository, told):
                break
            await deferLater(self._clock, config.github.watch.interval_seconds)
        del self._listeners[repository]


def _watched(config: Config, session: Snapshot) -> dict[GitHubRepository, str]:
    record = session.record
    is_on = config.github.watch.enabled and config.jev.enabled
    is_live = record.phase.is_live or record.phase.is_starting
    takes_events = not (record.options.no_github_events or record.harness_kind == "shell")
    if is_on and is_live and takes_events and record.parent_id is None:
        return checked_out(session, config.github.web_host)
    return {}
