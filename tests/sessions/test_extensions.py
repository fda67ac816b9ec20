from types import SimpleNamespace

from mjolnir.model.errors import Failed
from mjolnir.model.session import Phase
from mjolnir.sessions.extensions import Extension, Extensions
from mjolnir.sessions.lifecycle.chain import Step
from mjolnir.sessions.lifecycle.destroy import destroy
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.runner import Runner
from tests.support.memory import result_of


class Index(Extension):
    is_broken = True

    async def destroying(self, session):
        if self.is_broken:
            raise Failed("the index is full")


def test_an_extension_that_fails_keeps_destroy_from_deleting(memory):
    session, index, extensions, deleted = memory.add_session(), Index(), Extensions(), []
    extensions.add(index)

    async def delete(session, operation):
        deleted.append(operation.step)

    parts = SimpleNamespace(abandon=delete, remove=delete)
    chains = {"destroy": destroy(parts, parts, extensions, Step("destroy-helpers", "", delete))}
    runner = Runner(memory.clock, memory.database, chains, memory.registry.forget)
    result_of(runner.request(session, Lifecycle.destroy))
    assert (session.record.phase, session.record.error) == (Phase.FAILED, "the index is full")
    assert deleted == []

    index.is_broken = False
    result_of(runner.request(session, Lifecycle.destroy))
    assert deleted == ["destroy-helpers", "release", "remove-archives"]
    assert session.snapshot.is_gone
