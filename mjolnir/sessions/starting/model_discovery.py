"""Asking a profile's agent what it offers, and remembering the answer for a day."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from functools import partial

from attrs import Factory, define
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread, Signal, Tasks
from mjolnir.config import Config, Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Refusal, Unavailable
from mjolnir.model.offers import Offer
from mjolnir.sessions.configuration import Configuration, variables
from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.feed import Feed
from mjolnir.store.database import Database
from mjolnir.store.remembered import load_offer, save_offer

_UPDATE_SECONDS = 1


@define
class _Probe:
    """One look at an agent, which everyone who asks meanwhile shares."""

    offer: Offer | None = None
    failure: str | None = None
    ended: Signal = Factory(Signal)


class ModelDiscovery:
    def __init__(
        self,
        clock: IReactorTime,
        in_thread: InThread,
        database: Database,
        configuration: Configuration,
        agents: Agents,
        jobs: Jobs,
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._database = database
        self._configuration = configuration
        self._agents = agents
        self._jobs = jobs
        self._tasks = Tasks()
        self._probes: dict[tuple[str, str | None], _Probe] = {}

    async def offer(
        self, config: Config, profile: Profile, model: str | None = None, *, since: float = 0
    ) -> Offer:
        """From the cache, unless that was last filled before `since`."""
        fingerprint = await self._fingerprint(config, profile)
        cached = await self._database.read(load_offer, fingerprint, model, self._now())
        if cached is not None and cached.observed_at >= int(since):
            return cached
        key = (fingerprint, model)
        if (probe := self._probes.get(key)) is None:
            probe = self._probes[key] = _Probe()
            self._tasks.start(f"the probe of {profile.id}", self._probe(config, profile, key))
        await probe.ended.until(lambda: self._probes.get(key) is not probe)
        if probe.offer is None:
            why = probe.failure or "it was interrupted"
            raise Unavailable(f"the profile {profile.id!r} could not be asked for models: {why}")
        return probe.offer

    def learn_from(self, feed: Feed, workers: Workers) -> None:
        """A running agent says what its model offers anyway, which saves a probe."""
        learn = partial(self._learn, feed, workers)
        self._tasks.start_loop("learning from running agents", self._clock, learn)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _probe(self, config: Config, profile: Profile, key: tuple[str, str | None]) -> None:
        probe, (fingerprint, model) = self._probes[key], key
        try:
            agent = await self._agents.describe(config, profile, None, None)
            found = await self._jobs.run(None, "probe", {**agent, "model": model})
            offer = Offer.of(found["options"], self._now())
            await self._database.write_replayable(save_offer, fingerprint, offer, model is None)
            probe.offer = offer
        except Refusal as error:
            probe.failure = str(error)
        finally:
            del self._probes[key]
            probe.ended.notify()

    async def _learn(self, feed: Feed, workers: Workers) -> None:
        seen: dict[str, object] = {}
        async for changed in feed.changes(self._clock, _UPDATE_SECONDS):
            for session in changed:
                session_id, options = session.record.id, session.conversation.state.options
                profile = workers.started_with(session_id)
                if profile is None or session.conversation.state.agent != "ready":
                    seen.pop(session_id, None)
                elif options and seen.get(session_id) is not options:
                    seen[session_id] = options
                    await self._remember(profile, Offer.of(options, self._now()))

    async def _remember(self, profile: Profile, offer: Offer) -> None:
        config = self._configuration.last_good
        try:
            if config.profiles.get(profile.id) == profile:
                fingerprint = await self._fingerprint(config, profile)
                await self._database.write_replayable(save_offer, fingerprint, offer, False)
        except Refusal:
            # Only a cache is the worse for it.
            return

    async def _fingerprint(self, config: Config, profile: Profile) -> str:
        return await self._in_thread(_fingerprint, profile, variables(config, profile, None))

    def _now(self) -> int:
        return int(self._clock.seconds())


def _fingerprint(profile: Profile, additions: Mapping[str, str]) -> str:
    """An agent that is not a pinned package is known by when its files last changed."""
    harness = HARNESSES[profile.kind]
    words = profile.command or (() if harness.package else [harness.program or ""])
    paths = (shutil.which(word, os.F_OK, additions.get("PATH")) for word in words)
    version = harness.package, [os.path.getmtime(path) for path in paths if path]
    settings = profile.kind, profile.home, profile.command, dict(profile.harness_options)
    return hashlib.sha256(repr((settings, sorted(additions.items()), version)).encode()).hexdigest()
