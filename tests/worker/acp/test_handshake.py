import pytest

from mjolnir.harnesses import HARNESSES
from tests.support.workers import seed_from


@pytest.mark.slow
@pytest.mark.parametrize(
    ("quirks", "private", "resumed", "same_id"),
    [
        ("fork", False, True, False),
        ("fork,refuse=session/fork", True, True, True),
        ("", True, True, True),
        ("", False, False, False),
    ],
)
def test_a_borrowed_conversation_is_never_continued_in_a_shared_home(
    worker, tmp_path, quirks, private, resumed, same_id
):
    link = worker.run(quirks, home=None if private else str(tmp_path / "home"))
    link.turn("say: theirs")
    theirs = link.wait_for("agent_ready")["native_id"]
    worker.stop()
    (worker.directory / "journal").unlink()
    seed = seed_from(link.records)
    seed["state"]["borrowed"] = True
    link = worker.run(seed=seed)
    ready = link.wait_for("agent_ready")
    assert (ready["resumed"], ready["native_id"] == theirs) == (resumed, same_id)
    assert ("theirs" in link.turn("recall")["text"]) == resumed
    assert not link.found("notice")
    worker.kill()
    assert worker.run().wait_for("agent_ready", ready["n"])["native_id"] == ready["native_id"]


def test_a_notice_names_the_roots_that_the_agent_cannot_take(worker):
    assert "/srv/other" in worker.run(extra_roots=["/srv/other"]).wait_for("notice")["text"]


def test_an_agent_whose_fork_stays_in_the_old_checkout_is_not_asked_for_one(worker):
    seed, theirs = seed_from(), "ses_0123456789abCDEFGHIJKLMNop"
    seed["state"].update(native_id=theirs, prompted=True, borrowed=True)
    asked = worker.run("fork", harness="opencode", seed=seed).turn("requests")["text"]
    assert HARNESSES["opencode"].forked_id(theirs, str(worker.directory)) in asked
    assert theirs not in asked
