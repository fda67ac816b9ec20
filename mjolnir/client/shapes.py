"""The API's shapes, for programs that must start quickly.

To mypy each name here is the attrs class that the daemon uses, so a field that is renamed there is
an error here. Importing those classes would take longer than a short turn, so at run time each is
`JsonObject`. Read only a shape's fields, and make a request only from keywords.
"""

# ruff: noqa: F403

from typing import TYPE_CHECKING

from mjolnir.client.json_object import JsonObject

if TYPE_CHECKING:
    from mjolnir.config.editing import *
    from mjolnir.model.holds import *
    from mjolnir.model.offers import *
    from mjolnir.model.project_commands import *
    from mjolnir.model.session import *
    from mjolnir.model.transcript import *
    from mjolnir.shapes.attachments import *
    from mjolnir.shapes.comments import *
    from mjolnir.shapes.containers import *
    from mjolnir.shapes.creation import *
    from mjolnir.shapes.daemon import *
    from mjolnir.shapes.delegation import *
    from mjolnir.shapes.events import *
    from mjolnir.shapes.fleet import *
    from mjolnir.shapes.history import *
    from mjolnir.shapes.landing import *
    from mjolnir.shapes.lifecycle import *
    from mjolnir.shapes.options import *
    from mjolnir.shapes.permissions import *
    from mjolnir.shapes.ports import *
    from mjolnir.shapes.prompts import *
    from mjolnir.shapes.pull_requests import *
    from mjolnir.shapes.sessions import *
    from mjolnir.shapes.setup import *
    from mjolnir.shapes.spending import *
    from mjolnir.shapes.tasks import *
    from mjolnir.shapes.transcript import *
    from mjolnir.shapes.ui import *
    from mjolnir.shapes.wiki import *
    from mjolnir.shapes.work import *
    from mjolnir.shapes.worker_reports import *
else:

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        return JsonObject
