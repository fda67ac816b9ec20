"""The list of every agent's permissions that the user can grant."""

from collections.abc import Callable, Sequence

from attrs import evolve

from mjolnir.monitor.consent import installers
from mjolnir.monitor.consent.declarations import (
    AgentDeclaration,
    FileChange,
    HookTarget,
    Installer,
    Permission,
    SettingsFolder,
)

MANAGED_SESSIONS = ("mjolnir", "sessions")
PROCESS_ENVIRONMENT = ("launcher", "env")
KITTY_CONTROL = ("kitty", "remote-control")
TASK_ESTIMATES = ("claude-code", "instructions")

_CLAUDE = SettingsFolder(".claude", "CLAUDE_CONFIG_DIR")
_CODEX = SettingsFolder(".codex", "CODEX_HOME")
_COPILOT = SettingsFolder(".copilot", "COPILOT_HOME")
_GEMINI = SettingsFolder(".gemini", "GEMINI_CLI_HOME", ".gemini")
_HERMES = SettingsFolder(".hermes", "HERMES_HOME")
_KIRO = SettingsFolder(".kiro", "KIRO_HOME")
_KITTY = SettingsFolder(".config/kitty", "XDG_CONFIG_HOME", "kitty")
_PI = SettingsFolder(".pi/agent", "PI_CODING_AGENT_DIR")
_VIBE = SettingsFolder(".vibe", "VIBE_HOME")


def _watched(
    name: str,
    display_name: str,
    program: str,
    folder: SettingsFolder | None,
    *others: Permission,
    key: str = "transcripts",
    reads: str = "the transcripts",
) -> AgentDeclaration:
    reading = Permission(
        key,
        f"Read {display_name} sessions",
        f"Reads {reads}" + (f" in ~/{folder.usual}" if folder else ""),
        "Each session's state, model, tokens, cost and last message, and a searchable copy of it",
    )
    permissions = [evolve(each, title=each.title.format(display_name)) for each in others]
    return AgentDeclaration(name, display_name, (reading, *permissions), program, folder)


def _hooks(
    folder: SettingsFolder,
    changes: Callable[[HookTarget], Sequence[FileChange]],
    version: str,
    touches: str,
) -> Permission:
    return Permission(
        "hooks",
        "Install {} hooks",
        f"In ~/{folder.usual}, {touches}",
        "Knowing at once when a session stops or needs you",
        Installer(folder, changes, version),
    )


AGENTS = (
    _watched(
        "claude-code",
        "Claude Code",
        "claude",
        _CLAUDE,
        _hooks(_CLAUDE, installers.claude_hooks, "2.1.122", "adds hooks to settings.json"),
        Permission(
            "statusline",
            "Read {}'s status line",
            "In ~/.claude, wraps the statusLine command of settings.json, which still runs",
            "How much of a subscription is left",
            Installer(_CLAUDE, installers.claude_statusline),
        ),
        Permission(
            "instructions",
            "Ask {} for progress estimates",
            "In ~/.claude, adds a paragraph to CLAUDE.md",
            "When a task is likely to end",
            Installer(_CLAUDE, installers.claude_instructions),
        ),
    ),
    _watched(
        "codex",
        "Codex",
        "codex",
        _CODEX,
        _hooks(
            _CODEX,
            installers.codex_hooks,
            "0.124.0",
            "adds hooks to hooks.json, which Codex runs once you trust them with /hooks",
        ),
    ),
    _watched(
        "pi",
        "Pi",
        "pi",
        _PI,
        _hooks(_PI, installers.pi_hooks, "0.83.0", "adds a file to extensions"),
    ),
    _watched(
        "aider",
        "Aider",
        "aider",
        None,
        key="history",
        reads=".aider.chat.history.md wherever Aider is running",
    ),
    _watched(
        "opencode",
        "OpenCode",
        "opencode",
        SettingsFolder(".local/share/opencode", "XDG_DATA_HOME", "opencode"),
        _hooks(
            SettingsFolder(".config/opencode", "XDG_CONFIG_HOME", "opencode"),
            installers.opencode_hooks,
            "1.14.50",
            "adds a file to plugin",
        ),
        key="database",
        reads="opencode.db",
    ),
    _watched(
        "kiro-cli",
        "Kiro CLI",
        "kiro-cli",
        _KIRO,
        _hooks(
            _KIRO,
            installers.kiro_hooks,
            "2.6.0",
            "adds hooks to your default agent, or adds an agent and makes it the default",
        ),
    ),
    _watched(
        "gemini-cli",
        "Gemini CLI",
        "gemini",
        _GEMINI,
        _hooks(_GEMINI, installers.gemini_hooks, "0.54.0", "adds hooks to settings.json"),
    ),
    _watched(
        "antigravity",
        "Antigravity",
        "agy",
        SettingsFolder(".gemini/antigravity-cli"),
        _hooks(
            SettingsFolder(".gemini/config"),
            installers.antigravity_hooks,
            "1.1.18",
            "adds a hook to hooks.json",
        ),
    ),
    _watched(
        "mistral-vibe",
        "Mistral Vibe",
        "vibe",
        _VIBE,
        _hooks(_VIBE, installers.vibe_hooks, "2.21.0", "adds a hook to hooks.toml"),
    ),
    _watched(
        "copilot",
        "GitHub Copilot",
        "copilot",
        _COPILOT,
        _hooks(_COPILOT, installers.copilot_hooks, "1.0.26", "adds a file to hooks"),
    ),
    _watched(
        "hermes",
        "Hermes Agent",
        "hermes",
        _HERMES,
        _hooks(
            _HERMES,
            installers.hermes_hooks,
            "0.19.0",
            "adds hooks to config.yaml, and approves them in shell-hooks-allowlist.json",
        ),
        key="store",
        reads="state.db",
    ),
    _watched("muse", "Muse Code", "muse", SettingsFolder(".local/share/muse")),
    _watched("junie", "Junie", "junie", SettingsFolder(".junie")),
    _watched("dsh", "DeepSeek Harness", "dsh", SettingsFolder(".dsh", "DSH_HOME")),
    AgentDeclaration(
        "mjolnir",
        "Mjolnir",
        [
            Permission(
                "sessions",
                "Show the sessions that Mjolnir runs",
                "Lists them on the monitor port, which any program of yours can read",
                "One view of the sessions that you start and those that Mjolnir runs",
            )
        ],
    ),
    AgentDeclaration(
        "launcher",
        "Terminal",
        [
            Permission(
                "env",
                "Find each session's terminal",
                "Reads the terminal's and the provider's variables in an agent's environment",
                "Focusing a session's pane, and seeing which endpoint it uses",
            )
        ],
    ),
    AgentDeclaration(
        "kitty",
        "kitty",
        [
            Permission(
                "remote-control",
                "Let Mjolnir focus kitty windows",
                "In ~/.config/kitty, turns on remote control by a private socket in kitty.conf",
                "Focusing a session's window in kitty",
                Installer(_KITTY, installers.kitty_remote_control),
            )
        ],
        "kitty",
        _KITTY,
    ),
)
