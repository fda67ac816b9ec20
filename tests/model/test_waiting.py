from mjolnir.model.snapshot import RelayView
from mjolnir.model.waiting import Ended, answer
from tests.support.memory import Journal, result_of


def test_a_message_that_waits_for_a_checkpoint_is_not_answered_with_the_turn_before(memory):
    def answer_after(*records):
        result_of(session.store(records))
        return answer(session.snapshot, None, return_on_input=False)

    session, journal = memory.add_session(), Journal()
    session.relay_changed(RelayView("connected"))
    ready = journal("agent_ready", native_id="native", resumed=False)
    earlier = answer_after(ready, *journal.begun("first"), journal.ended("first"))
    assert earlier == Ended(2)
    assert answer_after(journal.accepted("saving", "barrier")) == earlier
    assert answer_after(journal.accepted("news", "mail", wake=True)) is None
    assert answer_after(journal("command_ended", command_id="saving", outcome="succeeded")) is None
    assert answer_after(journal("command_ended", command_id="news", outcome="cancelled")) == earlier
