"""The texts that sub-agents, oracles and their parents are sent. Pure."""

import json

from mjolnir.delegation.policy import ORACLE
from mjolnir.model.helpers import ReportSource
from mjolnir.model.session import SessionRecord

HANDBACK_CHARACTERS = 4000

FOR_PARENT = (
    "[Mjolnir] You can delegate with the mj-agents tool `spawn`. A sub-agent works in your "
    "checkout, so give each its own files. Its report arrives as a message that wakes you: end "
    "your turn rather than poll for it."
)
FOR_ORACLE = (
    "[Mjolnir] You advise another agent that is working in this checkout. Read what you need and "
    "change nothing. Your last message is sent to it as your answer, so make that complete. Its "
    "question follows."
)
REMINDER = (
    "[Mjolnir] You ended your turn without calling the mj-agents tool `handback`, so your parent "
    "has heard nothing. Finish anything that is still running, then call it with what you did, or "
    "with what is in your way. This is the only reminder."
)


def for_subagent(name: str, report_directory: str) -> str:
    return (
        f"[Mjolnir] You are a sub-agent with the task {_quoted(name)}. You share this checkout "
        "with your parent and its other sub-agents, so change only what the task needs. When you "
        "are done or stuck, call the mj-agents tool `handback` with a report of at most "
        f"{HANDBACK_CHARACTERS} characters, and end your turn. Put longer detail in files under "
        f"{report_directory}, and name them in the report. Your instructions follow."
    )


def report(child: SessionRecord, source: ReportSource | None, text: str) -> str:
    if source is None:
        return f"[No report from {_named(child)}.]\n{text}"
    if source == "last_message" and not _is_oracle(child):
        return (
            f"[The last message of {_named(child)}, which did not hand back. {_NOT_USER}]\n{text}"
        )
    return f"[Report from {_named(child)}. {_NOT_USER}]\n{text}"


def from_child(child: SessionRecord, text: str) -> str:
    return f"[Message from {_named(child)}. {_NOT_USER}]\n{text}"


def from_parent(text: str) -> str:
    return f"[Message from your parent. When you have dealt with it, hand back again.]\n{text}"


def clipped(text: str, limit: int) -> str:
    extra = len(text) - limit
    return text if extra <= 0 else f"{text[:limit]}… ({extra} more characters in its transcript)"


_NOT_USER = "It is another agent, not the user."


def _named(child: SessionRecord) -> str:
    return (
        "your oracle" if _is_oracle(child) else f"your sub-agent {child.id}, {_quoted(child.title)}"
    )


def _is_oracle(child: SessionRecord) -> bool:
    return child.helper is not None and child.helper.role == ORACLE


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
