"""Any agent that speaks ACP on its standard streams. The profile gives its command."""

from __future__ import annotations

from mjolnir.harnesses.base import Harness


class Acp(Harness):
    kind = "acp"
    title = "ACP agent"
