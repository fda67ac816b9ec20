"""The keys that a Kubernetes target has, and no other kind."""

import re
from collections.abc import Mapping
from typing import Annotated

from attrs import field, frozen

from mjolnir.config.values import Name, Rule

KUBERNETES = "kubernetes"

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"


def _matching(pattern: str, described: str) -> Rule:
    def rule(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {described}, not {text!r}")
        return text

    return rule


Namespace = Annotated[str, _matching(_LABEL, "up to 63 lower-case letters, digits and hyphens")]
ObjectName = Annotated[
    str,
    _matching(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", "a name in lower case, such as 'agents-1'"),
]
Quantity = Annotated[
    str,
    _matching(
        r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?",
        "a quantity, such as '2', '500m' or '4Gi'",
    ),
]


@frozen
class PodSettings:
    # Neither defaults to kubectl's own choice. That changes whenever its user turns to another
    # cluster, and every session's pod would then seem to be gone.
    context: Name
    """The kubectl context of a `kubernetes` target."""
    namespace: Namespace
    """The namespace of its pods."""
    requests: Mapping[Name, Quantity] = field(factory=dict)
    """A pod's requests, as Kubernetes quantities by resource."""
    limits: Mapping[Name, Quantity] = field(factory=dict)
    """A pod's limits, in the same form."""
    node_selector: Mapping[Name, str] = field(factory=dict)
    """The labels that a pod's node must have."""
    service_account: ObjectName | None = None
    """The account that a pod runs as. Without one, no token is mounted."""
    volume_claim: ObjectName | None = None
    """An existing claim, which keeps the files when a pod is lost."""
