"""The agents that the monitor can watch."""

from collections.abc import Mapping

from mjolnir.monitor.adapters.aider import Aider
from mjolnir.monitor.adapters.antigravity import Antigravity
from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.adapters.claude_code import ClaudeCode
from mjolnir.monitor.adapters.codex import Codex
from mjolnir.monitor.adapters.copilot import Copilot
from mjolnir.monitor.adapters.dsh import Dsh
from mjolnir.monitor.adapters.gemini_cli import GeminiCli
from mjolnir.monitor.adapters.hermes import Hermes
from mjolnir.monitor.adapters.junie import Junie
from mjolnir.monitor.adapters.kiro_cli import KiroCli
from mjolnir.monitor.adapters.mistral_vibe import MistralVibe
from mjolnir.monitor.adapters.muse import Muse
from mjolnir.monitor.adapters.opencode import OpenCode
from mjolnir.monitor.adapters.pi import Pi

_ALL: tuple[Adapter, ...] = (
    ClaudeCode(),
    Codex(),
    Pi(),
    Aider(),
    OpenCode(),
    KiroCli(),
    GeminiCli(),
    Antigravity(),
    MistralVibe(),
    Copilot(),
    Hermes(),
    Muse(),
    Junie(),
    Dsh(),
)

ADAPTERS: Mapping[str, Adapter] = {adapter.name: adapter for adapter in _ALL}
