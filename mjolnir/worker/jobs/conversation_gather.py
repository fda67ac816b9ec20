"""On the target: select the agent's own record of one conversation, for `capture`.

Request: a launch without session_id, epoch, seed and commands, and with
    native_id    the agent's id for the conversation
    staging      a directory inside the worker's, which is this job's to fill
    spared?      the real path of a file whose folder is left out of account
Result: {native: {root, files: [glob patterns]}, or null if there is nothing to carry}

The agent may be idle or stopped.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.conversations.transfer import ConversationTransfer
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    return {"native": ConversationTransfer(job.request, job.progress).gather()}
