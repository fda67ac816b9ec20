"""The configuration as it is now, so that an edit takes effect without a restart."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from mjolnir.concurrency import InThread, Signal
from mjolnir.config import Config, ConfigError, Profile, Target
from mjolnir.model.errors import Conflict, Invalid

T = TypeVar("T", Profile, Target)


class Configuration:
    def __init__(self, initial: Config, load: Callable[[], Config], in_thread: InThread) -> None:
        self._load = load
        self._in_thread = in_thread
        self.last_good = initial
        self.loaded = Signal()

    async def current(self) -> Config:
        """For new work, which must not start from settings that their owner has since changed."""
        try:
            self.last_good = await self._in_thread(self._load)
        except ConfigError as error:
            raise Conflict(f"the configuration cannot be used: {error}") from None
        self.loaded.notify()
        return self.last_good

    async def latest_usable(self) -> Config:
        """For work in hand, which a half-edited file must not stop."""
        with suppress(Conflict):
            await self.current()
        return self.last_good


def enabled(what: str, wanted: str, configured: Mapping[str, T]) -> T:
    """The profile or target with this id."""
    if wanted not in configured:
        choices = ", ".join(key for key, each in configured.items() if each.enabled)
        raise Invalid(
            f"there is no {what} {wanted!r}; the {what}s are {choices}. config.toml can add more"
        )
    if not configured[wanted].enabled:
        raise Invalid(f"the {what} {wanted!r} is disabled")
    return configured[wanted]


def variables(config: Config, profile: Profile, target: Target | None) -> dict[str, str]:
    """What an agent's environment gains, secrets included."""
    try:
        return {
            **(config.environment_of(target) if target else {}),
            **config.environment_of(profile),
        }
    except ConfigError as error:
        raise Conflict(str(error)) from None
