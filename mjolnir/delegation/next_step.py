"""The next step for a sub-agent or an oracle: report, park or forget. Pure."""

from typing import Literal

from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot

NextStep = Literal[
    "report_failure",  # It cannot run, and its parent has not been told.
    "collect_report",  # It has stopped working, and owes a report.
    "park",
    "forget",  # Nothing will ever be due again.
]


def next_step(child: Snapshot) -> NextStep | None:
    record, state = child.record, child.conversation.state
    if record.phase in (Phase.SUSPENDED, Phase.DESTROYED):
        return "forget"
    is_broken = child.lifecycle == "failed" or (child.takes_prompts and state.agent == "failed")
    if is_broken:
        return "forget" if record.report and record.report.is_final else "report_failure"
    is_settled = child.takes_prompts and state.agent == "ready" and not state.gates
    if not is_settled or child.is_working or child.open_calls:
        return None
    if child.owes_report:
        return "collect_report"
    # Without a handback, nothing says that what it left running is finished with.
    is_finished = not child.tasks or (record.report and record.report.source == "handback")
    return "park" if is_finished and record.error is None else None


def takes_a_slot(child: Snapshot) -> bool:
    """It is free from the handback on, since that wakes a parent which may spawn at once."""
    phase = child.record.phase
    return phase.is_starting or (phase.is_live and child.owes_report)


def status(child: Snapshot) -> str:
    if child.pending_elicitations:
        return "waiting for the user to answer a request"
    if takes_a_slot(child):
        return "starting" if child.record.phase.is_starting else "working"
    if child.record.phase.can_be_prompted:
        return "parked"
    return "failed" if child.lifecycle == "failed" else "closed"
