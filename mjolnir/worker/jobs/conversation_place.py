"""On the target: put a conversation where the agent will find it, before the agent starts.

Request: as for `conversation_gather`, with the home and cwd that the agent is about to have, and
    borrowed    true if another session goes on with this conversation, and this one forks it
Result: {}

`restore` has unpacked the files under `staging`, given {root: staging, files: ["**"]}. That
directory is removed afterwards. It may be empty or missing, as it is for a repeat.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.conversations.transfer import ConversationTransfer
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    ConversationTransfer(job.request, job.progress).place()
    return {}
