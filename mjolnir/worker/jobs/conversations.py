"""Jobs that move an agent's own record of its conversation."""

from __future__ import annotations

from mjolnir.protocol import Json
from mjolnir.worker.conversations.transfer import ConversationTransfer
from mjolnir.worker.jobs.job import Job


def run_conversation_gather(job: Job) -> Json:
    """On the target: select the agent's own record of one conversation, for `capture`.

    Request: a launch without session_id, epoch, seed and commands, and with
        native_id    the agent's id for the conversation
        also?        the ids of other conversations to take, if they are kept as files
        staging      a directory inside the worker's, which is this job's to fill
        spared?      the real path of a file whose folder is left out of account
    Result: {native: {root, files: [glob patterns]}, or null if there is nothing to carry}

    The agent may be idle or stopped.
    """
    return {"native": ConversationTransfer(job.request, job.progress).gather()}


def run_conversation_restore(job: Job) -> Json:
    """On the target: put a conversation where the agent will find it, before it starts.

    Request: as for `conversation_gather`, with the home and cwd that the agent will have, and
        borrowed    true if another session goes on with this conversation, and this one forks it
    Result: {}

    `restore` has unpacked the files under `staging`, given {root: staging, files: ["**"]}. That
    directory is removed afterwards. It may be empty or missing, as it is for a repeat.
    """
    ConversationTransfer(job.request, job.progress).restore()
    return {}
