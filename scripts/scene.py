"""A morning's work on a real daemon, played by scripted agents, for screenshots."""

import json
import os
import random
import time
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support import spending
from tests.support.daemon import Daemon, wait_until
from tests.support.delegation import steps
from tests.support.repositories import make_repository
from tests.support.sessions import RemoteSession, scripted_profile, start_session
from tests.support.watching import ClaudeTranscript

MODELS = ("claude-sonnet-4-5", "claude-opus-4-5", "gpt-5")
CLIENT = "import httpx\n\n\ndef charge(order):\n    return httpx.post(URL, json=order)\n"
RETRYING = CLIENT.replace(
    "    return httpx.post(URL, json=order)",
    '    headers = {"Idempotency-Key": order["id"]}\n'
    "    return retry(httpx.post, URL, json=order, headers=headers)",
)
SUMMARY = (
    "A timed-out charge is now retried, and **cannot be billed twice**:\n\n"
    "- `charge` sends the order's id as its idempotency key\n"
    "- it gives up after three attempts\n\n"
    "```\n48 passed in 2.1s\n```"
)


def updates(*each):
    return f"updates: {json.dumps(each)}"


def tool(kind, title):
    fields = {"toolCallId": title, "title": title, "kind": kind, "status": "completed"}
    return {"sessionUpdate": "tool_call", **fields}


def spent(used, dollars):
    cost = {"amount": dollars, "currency": "USD"}
    return updates({"sessionUpdate": "usage_update", "used": used, "size": 200_000, "cost": cost})


def plan(*contents):
    entries = [{"content": each, "status": "completed", "priority": "high"} for each in contents]
    return {"sessionUpdate": "plan", "entries": entries}


def permission(title):
    choices = {"allow_once": "Allow", "allow_always": "Always allow", "reject_once": "Reject"}
    options = [{"optionId": kind, "kind": kind, "name": name} for kind, name in choices.items()]
    params = {"toolCall": {"toolCallId": "asked", "title": title}, "options": options}
    return f"request: {json.dumps(['session/request_permission', params])}"


FEATURED = (
    updates(
        plan("Reproduce the double charge", "Retry with an idempotency key"),
        tool("search", "grep -rn charge"),
        tool("edit", "Edit payments.py"),
        tool("execute", "pytest tests/payments"),
    ),
    spent(61_000, 1.84),
    f"say: {SUMMARY}",
)
# A profile, its project, its prompt, and what its agent does whatever it is told.
PARTS = (
    ("work", "shop", "Retry payments that time out", FEATURED),
    ("team", "api", "Upgrade to Postgres 17", (spent(88_000, 2.31), permission("make migrate"))),
    ("nightly", "api", "Find the flaky login test", (spent(171_000, 6.02), "tool: never")),
    ("personal", "shop", "Translate the checkout page", (spent(34_000, 0.47), "tool: never")),
)


@dataclass
class Scene:
    daemon: Daemon
    featured: RemoteSession
    asking: RemoteSession
    watched: ClaudeTranscript


def profile(name, script, model):
    # Commas part one quirk from the next, so the script is wrapped in a string that has none.
    always = steps(steps(*script)).replace(",", "\\u002c")
    return scripted_profile(name, f"models={model},always={always}")


def spend_a_month(daemon, projects):
    chance = random.Random(1)
    for day in range(1, 30):
        for number, project in enumerate(projects):
            at, tokens = time.time() - day * 86400, chance.randrange(10**6 // (number + 1))
            usage = {"model": chance.choice(MODELS[:2]), "output_tokens": tokens}
            response = spending.response(f"{day}-{number}", at, project, **usage)
            path = spending.append(daemon.home, f"past-{number}", response)
            os.utime(path, (at, at))


def by_hand(daemon, project, prompt, *reply, **options):
    transcript = ClaudeTranscript(daemon.home, project).prompt(prompt)
    return transcript.reply(*reply, cache_writes=52_000, **options)


@contextmanager
def staged(root):
    profiles = (profile(part[0], part[3], MODELS[n % 3]) for n, part in enumerate(PARTS))
    daemon = Daemon(root / "daemon", "\n".join(profiles))
    projects = {
        name: make_repository(root / name, {"README.md": name, "payments.py": CLIENT})
        for name in ("shop", "api", "docs")
    }
    spend_a_month(daemon, projects.values())
    with daemon:
        for key in ("transcripts", "statusline"):
            spending.consent(daemon, permission=key)
        question = "The orders are all copied. Shall I drop the old table?"
        watched = by_hand(daemon, projects["shop"], "Migrate the orders table", question)
        by_hand(daemon, projects["docs"], "Fix the broken links", "All 14 are fixed.")
        windows = {"five_hour": (62, 7_500), "seven_day": (31, 290_000)}
        limits = {
            name: {"used_percentage": used, "resets_at": int(time.time()) + left}
            for name, (used, left) in windows.items()
        }
        body = {"transcript_path": str(watched.path), "rate_limits": limits}
        daemon.monitor("POST", "/api/v1/hooks/claudecode/statusline", body)

        sessions = []
        for name, project, prompt, _ in PARTS:
            sessions.append(start_session(daemon, projects[project], profile_id=name, title=prompt))
            sessions[-1].prompt(prompt)
        featured, asking = sessions[:2]
        (featured.directory / "payments.py").write_text(RETRYING)
        wait_until(lambda: asking.get("/elicitations"))
        yield Scene(daemon, featured, asking, watched)
