"""What the monitor may read and change, and the answers that grant it."""

from typing import Literal

from attrs import frozen

ConsentState = Literal["pending", "granted", "denied"]
Mode = Literal["ask", "grant-all"]


@frozen
class PermissionView:
    key: str
    kind: Literal["observe", "modify"]
    state: ConsentState
    title: str
    touches: str
    feature_unlocked: str
    effect_error: str | None = None


@frozen
class AgentConsent:
    name: str
    display_name: str
    detected: bool
    permissions: tuple[PermissionView, ...]


@frozen
class UnappliedGrant:
    agent: str
    agent_display_name: str
    key: str
    title: str
    reason: str


@frozen
class ConsentSnapshot:
    """`store_error` is why `permissions.json` cannot be read, while that is so."""

    mode: Mode
    agents: tuple[AgentConsent, ...]
    unapplied_grants: tuple[UnappliedGrant, ...] | None = None
    store_error: str | None = None

    @classmethod
    def of(
        cls, mode: Mode, agents: tuple[AgentConsent, ...], store_error: str | None
    ) -> "ConsentSnapshot":
        unapplied = tuple(
            UnappliedGrant(agent.name, agent.display_name, each.key, each.title, each.effect_error)
            for agent in agents
            for each in agent.permissions
            if each.state == "granted" and each.effect_error
        )
        return cls(mode, agents, unapplied or None, store_error)


@frozen
class ConsentAnswer:
    agent: str
    permission: str
    grant: bool


@frozen
class ConsentAnswers:
    answers: tuple[ConsentAnswer, ...]
