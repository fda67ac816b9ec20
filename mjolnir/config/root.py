"""The whole configuration.

In this package, the docstring under a field is its entry in docs/reference/configuration.md.
"""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from attrs import Attribute, asdict, field, frozen

from mjolnir.config.bundles import Bundle
from mjolnir.config.environment import Environment, Sources
from mjolnir.config.features import (
    Appearance,
    GitHub,
    Notify,
    ReviewSettings,
    SessionSettings,
    SessionWiki,
    SubagentSettings,
    Switch,
    TaskSettings,
)
from mjolnir.config.forges import ForgeSettings, PullRequestSettings
from mjolnir.config.listeners import MonitorSettings, Phone
from mjolnir.config.prices import Price
from mjolnir.config.problems import ConfigError, Key, spell
from mjolnir.config.profiles import Profile, setup_token_name
from mjolnir.config.projects import ProjectSettings
from mjolnir.config.targets import MachineSettings, Target
from mjolnir.harnesses.claude import SETUP_TOKEN_VARIABLE


@frozen(kw_only=True)
class Config:
    appearance: Appearance
    """These keys stand at the top of the file, and set up the dashboard."""
    phone: Phone
    """The listener of the viewer and the control API."""
    monitor: MonitorSettings
    """The listener of the monitor API."""
    profiles: Mapping[str, Profile]
    """A profile is one kind of agent with one login."""
    machines: Mapping[str, MachineSettings]
    """A machine is a host that targets run on."""
    targets: Mapping[str, Target]
    """A target is a place where sessions run."""
    bundles: Mapping[str, Bundle]
    """A bundle is a set of repositories that are checked out side by side."""
    projects: Mapping[str, ProjectSettings]
    """What a fresh checkout of a project needs before it can build."""
    prices: Mapping[str, Price]
    """A model's prices, in dollars for a million tokens. They replace the built-in ones."""
    sessions: SessionSettings
    """What happens to idle sessions."""
    tasks: TaskSettings
    """How the backlog is worked off."""
    jev: Switch
    """The reply reader, and the retries of turns that fail for a passing reason."""
    continuation: Switch
    """Automatic prompts after plainly unfinished work, and after a quota resets."""
    review: ReviewSettings
    """The review of a session's commits before it pushes them."""
    subagents: SubagentSettings
    """The models of sub-agents. Each is written `{ model = "NAME", effort = "high" }`."""
    github: GitHub
    """Sessions' access to GitHub, and the watcher of issues and pull requests."""
    forges: Mapping[str, ForgeSettings]
    """A server that hosts repositories. One that `gh`, `tea` or `glab` knows needs no entry."""
    pull_requests: PullRequestSettings
    """How pull requests are followed."""
    sessionwiki: SessionWiki
    """What happens to old sessions."""
    notify: Notify
    """Notifications, from the dashboard and from the daemon."""
    warnings: tuple[str, ...] = field(eq=False)
    _sources: Sources = field(eq=False, repr=False)

    @cached_property
    def revision(self) -> int:
        """A fingerprint that JavaScript can hold. No variable's value goes into it."""
        public = asdict(self, filter=lambda key, _: bool(key.eq), value_serializer=_without_values)
        digest = hashlib.sha256(json.dumps(public, sort_keys=True).encode()).digest()
        return int.from_bytes(digest[:8]) % 2**53

    def environment_of(self, owner: Profile | Target) -> dict[str, str]:
        """Its variables, secrets included. Raises ConfigError if any has no value."""
        values, lacking = self._sources.resolve(owner.environment)
        if lacking:
            lines = (f"{spell(variable_key(owner, name))} {why}" for name, why in lacking.items())
            raise ConfigError("\n".join(lines))
        if owner.kind == "claude" and (
            token := self._sources.secrets.get(setup_token_name(owner.id))
        ):
            values.setdefault(SETUP_TOKEN_VARIABLE, token)
        return values

    def values_of(self, settings: Environment) -> dict[str, str]:
        """The same, for settings that are not variables."""
        values, lacking = self._sources.resolve(settings)
        if lacking:
            raise ConfigError("; ".join(f"its {name} {why}" for name, why in lacking.items()))
        return values

    def fused_kind(self, target: Target) -> str:
        """The kind that the API reports, which names the machine's kind too."""
        if target.kind in ("apple-container", "kubernetes", "sandbox"):
            return target.kind
        return f"{self.machines[target.machine].kind}-{target.kind}"


def variable_key(owner: Profile | Target, name: str) -> Key:
    return ("profiles" if isinstance(owner, Profile) else "targets", owner.id, "environment", name)


def _without_values(owner: object, key: "Attribute[Any] | None", value: Any) -> Any:
    if key is None or key.name != "environment":
        return value
    return {name: "" if isinstance(each, str) else repr(each) for name, each in value.items()}
