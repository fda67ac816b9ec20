"""Everything that consent can be given to."""

from mjolnir.monitor.consent.declarations import Agent, Folder, Permission

MANAGED_SESSIONS = ("mjolnir", "sessions")
PROCESS_ENVIRONMENT = ("launcher", "env")
KITTY_CONTROL = ("kitty", "remote-control")


def _watched(
    name: str,
    display_name: str,
    program: str,
    folder: Folder | None,
    *changes: Permission,
    key: str = "transcripts",
    reads: str = "",
) -> Agent:
    reading = Permission(
        key,
        f"Read {display_name} sessions",
        f"Reads {reads or 'the transcripts'}" + (f" in ~/{folder.usual}" if folder else ""),
        "Each session's state, model, tokens, cost and last message",
    )
    return Agent(name, display_name, (reading, *changes), program, folder)


AGENTS = (
    _watched("claude-code", "Claude Code", "claude", Folder(".claude", "CLAUDE_CONFIG_DIR")),
    _watched("codex", "Codex", "codex", Folder(".codex", "CODEX_HOME")),
    _watched("pi", "Pi", "pi", Folder(".pi/agent", "PI_CODING_AGENT_DIR")),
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
        Folder(".local/share/opencode", "XDG_DATA_HOME", "opencode"),
        key="database",
        reads="opencode.db",
    ),
    _watched("kiro-cli", "Kiro CLI", "kiro-cli", Folder(".kiro", "KIRO_HOME")),
    _watched("gemini-cli", "Gemini CLI", "gemini", Folder(".gemini", "GEMINI_CLI_HOME", ".gemini")),
    _watched("antigravity", "Antigravity", "agy", Folder(".gemini/antigravity-cli")),
    _watched("mistral-vibe", "Mistral Vibe", "vibe", Folder(".vibe", "VIBE_HOME")),
    _watched("copilot", "GitHub Copilot", "copilot", Folder(".copilot", "COPILOT_HOME")),
    _watched(
        "hermes",
        "Hermes",
        "hermes",
        Folder(".hermes", "HERMES_HOME"),
        key="store",
        reads="state.db",
    ),
    _watched("muse", "Muse", "muse", Folder(".local/share/muse")),
    _watched("junie", "Junie", "junie", Folder(".junie")),
    _watched("dsh", "DeepSeek Harness", "dsh", Folder(".dsh", "DSH_HOME")),
    Agent(
        "mjolnir",
        "Mjolnir",
        [
            Permission(
                "sessions",
                "Show the sessions that Mjolnir runs",
                "Lists them on the monitor port, which every user of this machine can read",
                "One view of the sessions that you start and those that Mjolnir runs",
            )
        ],
    ),
    Agent(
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
)
