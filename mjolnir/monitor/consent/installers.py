"""What goes into each agent's settings."""

import json
import os
from collections.abc import Mapping, Sequence

from mjolnir.model.errors import Failed
from mjolnir.monitor.consent import json_text
from mjolnir.monitor.consent.declarations import FileChange, HookTarget
from mjolnir.monitor.consent.edits import BlockEdit, Entries, InToml, SettingEdit, Statusline
from mjolnir.monitor.consent.files import read_text
from mjolnir.monitor.hooks.payloads import ENDS_OF_FORMS, PROMPTS

TIMEOUT_SECONDS = 5

_BLOCKING_TOOLS = "AskUserQuestion|ExitPlanMode"
# Reading and searching are frequent and seldom ask, and the transcript shows when they end.
_ASKING_TOOLS = (
    f"{_BLOCKING_TOOLS}|Bash|WebFetch|WebSearch|Edit|Write|MultiEdit|NotebookEdit|mcp__.*"
)
_KIRO_DEFAULT = "chat.defaultAgent"

_ESTIMATES = """\
## Progress estimates
When a task will take several rounds of work, report your progress as you begin and after each
round. Put a line of this form in your message, with your current counts (at most 100 rounds):
`<!-- {"marker":"irrlicht-eta","total_rounds":5,"completed_rounds":0} -->`
When you stop because you need an answer, add a line of this form, with the question in brief:
`<!-- {"marker":"irrlicht-question","question":"Which database should I use?"} -->`
"""

_POST_IN_JAVASCRIPT = """\
import { spawn } from "node:child_process";

function post(payload) {
  const [program, ...rest] = %s;
  return new Promise((done) => {
    const child = spawn(program, rest, { stdio: ["pipe", "ignore", "ignore"] });
    child.on("error", done).on("exit", done);
    child.stdin.on("error", done).end(JSON.stringify(payload));
  }).catch(() => {});
}

"""

_PI_EXTENSION = """\
export default function (pi) {
  pi.on("agent_settled", (_event, context) => {
    const transcript_path = context.sessionManager.getSessionFile();
    if (transcript_path) post({ hook_event_name: "agent_settled", transcript_path });
  });
}
"""

_OPENCODE_PLUGIN = """\
const EVENTS = ["permission.asked", "permission.replied", "session.idle"];
// One at a time, so that a reply cannot overtake its question.
let sent = Promise.resolve();

export const Mjolnir = async () => ({
  event: async ({ event }) => {
    if (!EVENTS.includes(event.type)) return;
    const payload = { hook_event_name: event.type, session_id: event.properties.sessionID };
    sent = sent.then(() => post(payload));
  },
});
"""


def claude_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    matchers = {
        "PermissionRequest": None,
        "PreToolUse": _BLOCKING_TOOLS,
        "PostToolUse": _ASKING_TOOLS,
        "PostToolUseFailure": _ASKING_TOOLS,
        "PreCompact": "manual",
        "Stop": None,
        "Notification": "|".join(("idle_prompt", *PROMPTS, *ENDS_OF_FORMS)),
    }
    return [FileChange("settings.json", _groups(daemon, "claudecode", matchers, TIMEOUT_SECONDS))]


def claude_statusline(daemon: HookTarget) -> Sequence[FileChange]:
    receiver = "claudecode/statusline"
    return [
        FileChange("settings.json", Statusline(daemon.mark(receiver), daemon.command(receiver)))
    ]


def claude_instructions(daemon: HookTarget) -> Sequence[FileChange]:
    return [FileChange("CLAUDE.md", BlockEdit("<!-- {} -->", daemon.label, _ESTIMATES))]


def codex_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    matchers = dict.fromkeys(["PermissionRequest", "PostToolUse", "Stop"])
    return [FileChange("hooks.json", _groups(daemon, "codex", matchers, TIMEOUT_SECONDS))]


def gemini_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    matchers = dict.fromkeys(["Notification", "AfterTool", "AfterAgent"])
    milliseconds = TIMEOUT_SECONDS * 1000
    return [FileChange("settings.json", _groups(daemon, "gemini-cli", matchers, milliseconds))]


def copilot_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    hook = {"type": "command", "bash": _harmless(daemon, "copilot"), "timeoutSec": TIMEOUT_SECONDS}
    entries = [
        (("hooks", "notification"), {**hook, "matcher": "permission_prompt|elicitation_dialog"}),
        (("hooks", "PostToolUse"), hook),
        (("hooks", "Stop"), hook),
    ]
    edit = Entries(daemon.mark("copilot"), entries, {"version": 1})
    return [FileChange(f"hooks/{daemon.label}.json", edit)]


def antigravity_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    command = f"{daemon.command('antigravity')} 2>/dev/null || echo '{{}}'"
    hook = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    edit = Entries(daemon.mark("antigravity"), [((daemon.label, "Stop"), hook)])
    return [FileChange("hooks.json", edit)]


def kiro_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    """Hooks belong to a Kiro agent: the user's default, or else a new one like Kiro's own."""
    hook = {"command": _harmless(daemon, "kiro-cli"), "timeout_ms": TIMEOUT_SECONDS * 1000}
    seed = {
        "name": daemon.label,
        "description": "The default agent, reporting its state to Mjolnir",
        "tools": ["*"],
        "includeMcpJson": True,
        "resources": ["file://AGENTS.md", "file://README.md", "file://.kiro/steering/**/*.md"],
    }
    entries = [(("hooks", event), hook) for event in ("postToolUse", "stop")]
    agent, settings = f"agents/{daemon.label}.json", "settings/cli.json"

    def chosen_by_user(folder: str) -> str | None:
        text = (read_text(os.path.join(folder, settings)) or "").removeprefix("\ufeff")
        name = json_text.load(text).get(_KIRO_DEFAULT)
        if not name or name in ("kiro_default", daemon.label):
            return None
        file = f"agents/{os.path.basename(str(name))}.json"
        if not os.path.isfile(os.path.join(folder, file)):
            raise Failed(
                f"the default agent has no file {os.path.join(folder, file)} to hold hooks"
            )
        return file

    return [
        FileChange(
            settings,
            SettingEdit(_KIRO_DEFAULT, daemon.label),
            lambda folder: None if chosen_by_user(folder) else settings,
        ),
        FileChange(
            agent,
            Entries(daemon.mark("kiro-cli"), entries, seed),
            lambda folder: chosen_by_user(folder) or agent,
        ),
    ]


def vibe_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    hook = {
        "name": daemon.label,
        "type": "post_agent",
        "command": daemon.command("mistral-vibe"),
        "timeout": TIMEOUT_SECONDS,
    }
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in hook.items()]
    block = BlockEdit("# {}", daemon.label, "\n".join(["[[hooks]]", *lines]))
    return [FileChange("hooks.toml", InToml(block))]


def hermes_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    from mjolnir.monitor.consent.yaml_hooks import YamlHooks

    # Hermes uses no shell, and runs only the pairs of event and command that are approved.
    mark, command = daemon.mark("hermes"), daemon.command("hermes")
    events = ("pre_approval_request", "post_approval_response", "on_session_end")
    approvals = [(("approvals",), {"event": event, "command": command}) for event in events]
    return [
        FileChange("config.yaml", YamlHooks(mark, command, events, TIMEOUT_SECONDS)),
        FileChange("shell-hooks-allowlist.json", Entries(mark, approvals)),
    ]


def pi_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    return [FileChange(f"extensions/{daemon.label}.js", _script(daemon, "pi", _PI_EXTENSION))]


def opencode_hooks(daemon: HookTarget) -> Sequence[FileChange]:
    return [FileChange(f"plugin/{daemon.label}.js", _script(daemon, "opencode", _OPENCODE_PLUGIN))]


def kitty_remote_control(daemon: HookTarget) -> Sequence[FileChange]:
    socket = os.path.join(os.path.dirname(daemon.socket), "kitty")
    lines = f"allow_remote_control socket-only\nlisten_on unix:{socket}"
    # Of two settings kitty takes the later, which is then the user's own.
    return [FileChange("kitty.conf", BlockEdit("# {}", daemon.label, lines, goes_first=True))]


def _groups(
    daemon: HookTarget, receiver: str, matchers: Mapping[str, str | None], timeout: int
) -> Entries:
    hooks = [{"type": "command", "command": _harmless(daemon, receiver), "timeout": timeout}]
    entries = [
        (("hooks", event), {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks})
        for event, matcher in matchers.items()
    ]
    return Entries(daemon.mark(receiver), entries)


def _harmless(daemon: HookTarget, receiver: str) -> str:
    """It succeeds in silence even when Mjolnir has been uninstalled."""
    return f"{daemon.command(receiver)} 2>/dev/null || true"


def _script(daemon: HookTarget, receiver: str, source: str) -> BlockEdit:
    post = _POST_IN_JAVASCRIPT % json.dumps(daemon.argv(receiver))
    return BlockEdit("// {}", daemon.label, post + source)
