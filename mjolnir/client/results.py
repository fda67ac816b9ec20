"""What the typed clients return: the API's own shapes, under the names that programs use.

A field or a value that a later daemon adds does not stop a reply from being read.
"""

from typing import Literal, cast, get_origin

from cattrs import Converter

from mjolnir.client.json_object import JsonObject
from mjolnir.model.attachments import Attachment
from mjolnir.model.comments import Comment
from mjolnir.model.slash_commands import SlashCommand
from mjolnir.model.snapshot import Lifecycle
from mjolnir.model.transcript import Item, Role
from mjolnir.model.turns import WaitOutcome as Outcome
from mjolnir.shapes.history import Bisected, Rewound, TurnLog
from mjolnir.shapes.landing import LandingView as Landing
from mjolnir.shapes.landing import Synced
from mjolnir.shapes.prompts import WaitReply as WaitResult
from mjolnir.shapes.sessions import Created
from mjolnir.shapes.sessions import SessionView as Session
from mjolnir.shapes.sessions import WorkspaceView as Workspace
from mjolnir.shapes.tasks import TaskReport
from mjolnir.shapes.tasks import TaskView as Task
from mjolnir.shapes.transcript import Transcript as TranscriptPage
from mjolnir.shapes.worker_reports import BackgroundTask, Elicitation, ElicitationField, Usage

__all__ = [
    "Attachment", "BackgroundTask", "Bisected", "Comment", "Created", "Elicitation", "Item",
    "Landing", "Lifecycle", "Outcome", "Rewound", "Role", "Session", "SlashCommand", "Synced",
    "Task", "TaskReport", "TranscriptPage", "TurnLog", "Usage", "WaitResult", "Workspace",
]  # fmt: skip

converter = Converter()
converter.register_structure_hook_func(
    lambda kind: get_origin(kind) is cast(object, Literal), lambda value, _: value
)
# Programs read a question's fields by key.
converter.register_structure_hook(ElicitationField, lambda field, _: JsonObject(field))
