"""What a worker's directory says of its session, in case the store is ever lost."""

from attrs import evolve, frozen

from mjolnir.model import codec
from mjolnir.model.session import Environment, SessionRecord
from mjolnir.protocol import Json

_VERSION = 1


@frozen
class WorkerLabel:
    record: SessionRecord
    environment: Environment

    def to_json(self) -> Json:
        record = evolve(
            self.record, first_prompt=None, first_attachments=None, checkpoint=None, error=None
        )
        return {"version": _VERSION, **codec.to_json(evolve(self, record=record))}

    @classmethod
    def read(cls, written: object) -> "WorkerLabel | None":
        """None for one that is missing, damaged or from a newer version."""
        if not isinstance(written, dict) or written.get("version") != _VERSION:
            return None
        try:
            return codec.from_json(written, cls)
        except (KeyError, TypeError, ValueError):
            return None
