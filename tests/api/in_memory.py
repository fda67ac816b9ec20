"""The routes that wait and stream, served from a `Memory` on its clock."""

from mjolnir.api.control.events import EventsResource
from mjolnir.api.control.prompts import PromptsResource, WaitsResource
from mjolnir.api.control.transcript import TranscriptResource
from mjolnir.sessions.conversation.event_subscriptions import EventSubscriptions
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.conversation.waits import Waits
from mjolnir.web.guards import OpenGuard
from mjolnir.web.routes import RouteTable
from mjolnir.web.site import Site


def site_of(memory):
    clock, database, registry = memory.clock, memory.database, memory.registry
    waits = Waits(clock, database)
    resources = [
        WaitsResource(registry, waits),
        PromptsResource(
            clock,
            registry,
            Prompts(clock, database, workers=None, runner=None, attachments=None),
            waits,
            in_thread=None,
        ),
        EventsResource(
            clock, registry, None, EventSubscriptions(clock, database, memory.feed, registry)
        ),
        TranscriptResource(clock, registry, Transcripts(database)),
    ]
    return Site(clock, RouteTable("", resources), OpenGuard(), {})
