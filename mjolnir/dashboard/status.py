"""A session's state in words. Pure but for the time."""

import time

from rich.text import Text

from mjolnir.cli.display.output import counted, duration
from mjolnir.client.shapes import SessionView
from mjolnir.dashboard.session_index import ListedSession
from mjolnir.dashboard.style import Palette, age, dollars, joined, line


def status_of(session: SessionView, member: ListedSession | None, palette: Palette) -> Text:
    state, words = _state(session, member)
    queued, tasks = session.queued_prompts, len(session.background_tasks)
    words = joined(
        words, queued and f"{queued} queued", tasks and counted(tasks, "background task")
    )
    colour = {"error": palette.bad, "waiting": palette.caution}.get(state, palette.muted)
    return Text.assemble(palette.mark(state), " ", (words, colour))


def caption_of(session: SessionView | None, member: ListedSession | None) -> str:
    """What it runs on, and what it has used."""
    settings = session.config_options if session else ()
    chosen = [each.current for each in settings if each.key in ("model", "effort")]
    percent = member.context_percent if member else None
    return joined(
        session and session.profile_id,
        *chosen,
        session and session.target_id,
        percent is not None and f"{percent:.0f}% context",
        member and dollars(member.cost_usd),
    )


def card_of(member: ListedSession, palette: Palette) -> Text:
    """All that is known of a session which was started by hand."""
    facts = {
        "State": joined(member.state, age(member.since_ms)),
        "Agent": joined(member.agent, member.model),
        "Project": joined(member.project, member.branch),
        "Directory": member.directory,
        "Process": member.pid,
        "Context": member.context_percent is not None and f"{member.context_percent:.0f}%",
        "Cost": dollars(member.cost_usd),
    }
    colour = palette.bad if member.state == "error" else palette.caution
    card = Text.assemble((f"{line(member.remark)}\n\n" * bool(member.remark), f"bold {colour}"))
    for name, value in facts.items():
        if value:
            card += Text.assemble((f"{name:<11}", palette.muted), f"{line(str(value))}\n")
    return card.append(
        "\nThis one was started by hand. Answer it in its terminal, or press a to adopt it.",
        palette.muted,
    )


def _state(session: SessionView, member: ListedSession | None) -> tuple[str, str]:
    lifecycle, activity = session.lifecycle, session.activity_state
    if lifecycle in ("starting", "suspending"):
        return "working", joined(lifecycle.title(), session.progress)
    if session.error:
        return "error", session.error
    if lifecycle != "live":
        return "suspended", f"{lifecycle.title()} · ctrl+r resumes it"
    if session.state == "Disconnected":
        return "error", "Its worker cannot be reached. Trying again"
    if session.pending_elicitations:
        return "waiting", "Waiting for your answer"
    if session.chat_phase == "running":
        started_at_ms = member.since_ms if member and member.state == "working" else None
        elapsed = time.time() * 1000 - (started_at_ms or activity.started_at_ms or 0)
        return "working", joined("Working", _seconds(elapsed), "ctrl+c interrupts")
    if member and member.remark:
        return "error" if member.state == "error" else "waiting", member.remark
    return ("ready" if session.is_idle else "working"), session.status.title()


def _seconds(milliseconds: float) -> str:
    return duration(milliseconds // 1000 * 1000).replace(".0s", "s")
