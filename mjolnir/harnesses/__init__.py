"""The kinds of agent that Mjolnir can run. To add one, subclass `Harness` and list it below.

`provider_errors` recognises a quota, login or transient error in what an agent reports.
"""

from __future__ import annotations

from mjolnir.harnesses.acp import Acp
from mjolnir.harnesses.base import Harness
from mjolnir.harnesses.claude import Claude
from mjolnir.harnesses.codex import Codex
from mjolnir.harnesses.copilot import Copilot
from mjolnir.harnesses.dsh import Dsh
from mjolnir.harnesses.gemini import Gemini
from mjolnir.harnesses.grok import Grok
from mjolnir.harnesses.kimi import Kimi
from mjolnir.harnesses.muse import Muse
from mjolnir.harnesses.opencode import OpenCode
from mjolnir.harnesses.pi import Pi
from mjolnir.harnesses.shell import Shell

HARNESSES: dict[str, Harness] = {
    harness.kind: harness()
    for harness in (Claude, Codex, OpenCode, Gemini, Kimi, Grok, Muse, Dsh, Copilot, Pi, Acp, Shell)
}
