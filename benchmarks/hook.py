"""An installed hook from start to exit, against a Python that does nothing."""

import json
import subprocess
import sys
from functools import partial

from benchmarks.harness import interleaved, ratio
from mjolnir.monitor.consent.declarations import HookTarget
from tests.support.consent import answer

ROUNDS = 40


def run(bench):
    daemon = bench.daemon
    transcript = daemon.home / ".claude/projects/p/hooked.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.write_text(json.dumps({"type": "user", "message": {"content": "Go"}}) + "\n")
    answer(daemon, "claude-code", "transcripts", "hooks")
    payload = json.dumps({"hook_event_name": "PostToolUse", "transcript_path": str(transcript)})
    command = partial(subprocess.run, input=payload.encode(), env=daemon.env, check=True)

    def hook(socket):
        return partial(command, HookTarget("mjolnir", sys.executable, socket).argv("claudecode"))

    bare, heard, unheard = interleaved(
        ROUNDS,
        partial(command, [sys.executable, "-c", "pass"]),
        hook(daemon.locations.socket),
        hook(str(daemon.home / "absent.sock")),
    )
    answer(daemon, "claude-code", "transcripts", "hooks", grant=False)
    yield ratio("a hook", heard, bare, at_most=2)
    yield ratio("a hook, with the daemon down", unheard, bare, at_most=2)
