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
    namespace: Namespace
    requests: Mapping[Name, Quantity] = field(factory=dict)
    limits: Mapping[Name, Quantity] = field(factory=dict)
    node_selector: Mapping[Name, str] = field(factory=dict)
    service_account: ObjectName | None = None
    volume_claim: ObjectName | None = None
