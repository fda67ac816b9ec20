import orjson

from mjolnir.api.control.session_list import SessionLister
from mjolnir.model.session import Phase
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.sessions import SessionQuery
from mjolnir.web.rendering import render
from tests.support.memory import Memory, result_of


def test_a_session_that_has_ended_is_listed_as_it_is_now(tmp_path):
    memory = Memory(tmp_path / "store")
    first, second, _ = (
        memory.add_session(session_id=each * 32, phase=Phase.SUSPENDED) for each in "abc"
    )
    # With a registry that has none of them in memory.
    lister = SessionLister(memory.database, Registry(memory.clock, memory.database, memory.feed))

    def titles(**query):
        listed = orjson.loads(render(result_of(lister.list(SessionQuery(**query)))))
        return [each["id"][0] + each["title"][:1] for each in listed["sessions"]]

    assert titles() == ["at", "bt", "ct"]
    memory.clock.advance(1)
    result_of(first.commit(title="renamed"))
    result_of(second.commit(phase=Phase.DESTROYED))
    assert titles() == ["ar", "ct"]
    assert titles(limit=1) == ["ct"]
    assert titles(workspace_id="another") == []
    memory.database.close()
