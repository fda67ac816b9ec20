"""Taking chores in turn, with stand-ins for sessions whose chores never end."""

from types import SimpleNamespace

from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from mjolnir.model.session import Phase
from mjolnir.model.snapshot import RelayView
from mjolnir.sessions.upkeep.idle_sessions import IdleSessions


def lost_session(session_id, target_id):
    record = SimpleNamespace(
        id=session_id,
        target_id=target_id,
        phase=Phase.RUNNING,
        checkpoint=None,
        helper=None,
        parent_id=None,
    )
    snapshot = SimpleNamespace(
        record=record,
        relay=RelayView("target_missing"),
        relay_detail="gone",
        conversation=None,
        has_unsaved_turns=False,
    )
    return SimpleNamespace(id=session_id, snapshot=snapshot, environment=SimpleNamespace(site={}))


def test_actions_that_wait_for_one_target_hold_up_no_other():
    targets = {"a": "away", "b": "away", "c": "away", "d": "here"}
    sessions = {name: lost_session(name, target) for name, target in targets.items()}
    clock, begun = Clock(), []

    async def changes(clock, seconds):
        yield [each.snapshot for each in sessions.values()]

    async def request(session, given, parameters):
        begun.append(session.id)
        await Deferred()

    settings = SimpleNamespace(sessions=SimpleNamespace(suspend_after_idle_seconds=None))
    IdleSessions(
        clock,
        configuration=SimpleNamespace(last_good=settings),
        feed=SimpleNamespace(changes=changes, prune=lambda by_session: None),
        registry=SimpleNamespace(loaded=sessions.get, sharing=lambda session_id: []),
        workers=SimpleNamespace(is_outdated=lambda session_id: False),
        runner=SimpleNamespace(under_way=lambda session: [], request=request),
        tunnels=None,
    ).start()
    clock.advance(0)
    assert begun == ["a", "b", "d"]
