"""One adapter for each agent that the monitor can watch. A new one is listed in `ADAPTERS`."""

from collections.abc import Mapping

from mjolnir.monitor.adapters.aider import AiderAdapter
from mjolnir.monitor.adapters.antigravity import AntigravityAdapter
from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.adapters.claude_code import ClaudeCodeAdapter
from mjolnir.monitor.adapters.codex import CodexAdapter
from mjolnir.monitor.adapters.copilot import CopilotAdapter
from mjolnir.monitor.adapters.dsh import DshAdapter
from mjolnir.monitor.adapters.gemini_cli import GeminiCliAdapter
from mjolnir.monitor.adapters.hermes import HermesAdapter
from mjolnir.monitor.adapters.junie import JunieAdapter
from mjolnir.monitor.adapters.kiro_cli import KiroCliAdapter
from mjolnir.monitor.adapters.mistral_vibe import MistralVibeAdapter
from mjolnir.monitor.adapters.muse import MuseAdapter
from mjolnir.monitor.adapters.opencode import OpenCodeAdapter
from mjolnir.monitor.adapters.pi import PiAdapter

_ALL: tuple[Adapter, ...] = (
    ClaudeCodeAdapter(),
    CodexAdapter(),
    PiAdapter(),
    AiderAdapter(),
    OpenCodeAdapter(),
    KiroCliAdapter(),
    GeminiCliAdapter(),
    AntigravityAdapter(),
    MistralVibeAdapter(),
    CopilotAdapter(),
    HermesAdapter(),
    MuseAdapter(),
    JunieAdapter(),
    DshAdapter(),
)

ADAPTERS: Mapping[str, Adapter] = {adapter.name: adapter for adapter in _ALL}
# The adapter that watches each kind of agent which Mjolnir can also run.
ADAPTER_NAMES = {"claude": "claude-code", "gemini": "gemini-cli"} | {
    kind: kind for kind in ("codex", "opencode", "muse", "dsh")
}
