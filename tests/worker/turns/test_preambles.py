import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.state import MAX_PENDING_MAIL
from tests.support.workers import state_of


def mailbox_turn(link, after=0):
    started = link.wait_for("turn_started", after)
    assert started["command_id"].startswith("mailbox")
    return link.ending(started["command_id"])


def test_a_brief_goes_once_and_unseen_with_the_next_plain_prompt(link):
    brief = link.submit("brief", text="The story so far.")
    assert link.turn("/compact")["text"] == "/compact"
    assert link.turn("go on")["text"].split() == ["The", "story", "so", "far.", "go", "on"]
    assert link.found("command_ended", command_id=brief, outcome="succeeded")
    assert "story" not in link.wait_for("notice")["text"]
    assert link.turn("again")["text"] == "again"


def test_quiet_mail_outlasts_a_restart_and_an_emptied_queue_and_goes_once(worker, link):
    mail = link.submit("mail", text="news")
    link.submit("clear_queue")
    worker.kill()
    link = worker.run()
    assert link.turn("hello")["text"].split() == ["news", "hello"]
    assert link.found("command_ended", command_id=mail, outcome="succeeded")
    assert [notice["text"] for notice in link.found("notice")] == ["news"]
    assert link.turn("again")["text"] == "again"


def test_waking_mail_takes_all_mail_to_an_idle_agent(link):
    link.submit("mail", text="quiet")
    ordinal = link.request("submit", command_id="m", kind="mail", text="loud", wake=True)["ordinal"]
    assert mailbox_turn(link)["text"] == "quiet\n\nloud"
    assert link.records[ordinal]["command"]["origin"] == "mailbox"
    assert not link.found("notice")
    assert not state_of(link).commands


def test_waking_mail_waits_for_the_turn_and_the_gate(worker, link):
    running = link.prompt("tool: go")
    link.submit("mail", text="news", wake=True)
    hold = link.submit("hold", purpose="test")
    (worker.cwd / "go.end").touch()
    (worker.cwd / "go").touch()
    ended = link.ending(running)
    assert state_of(link).turn is None
    link.submit("release", target=hold)
    assert mailbox_turn(link, ended["n"])["text"] == "news"


@pytest.mark.parametrize("taken", [True, False])
def test_mail_is_steered_once_a_tool_call_ends(worker, taken):
    link = worker.run("steering" if taken else "steering=promptRequired")
    running = link.prompt("tool: go")
    link.wait_for("tool")
    mail = link.submit("mail", text="news", wake=True)
    link.catch_up()
    assert not link.found("steering")
    (worker.cwd / "go").touch()
    link.wait_for("command_ended" if taken else "unsteered", command_id=mail)
    (worker.cwd / "go.end").touch()
    ended = link.ending(running)
    if taken:
        assert "(steered: news)" in ended["text"]
        assert link.wait_for("notice")["text"] == "news"
    else:
        assert mailbox_turn(link, ended["n"])["text"] == "news"
    assert not state_of(link).commands


def test_mail_in_doubt_after_a_crash_is_shown_and_not_sent_again(worker):
    link = worker.run("steering=never")
    link.prompt("tool: go")
    link.wait_for("tool")
    mail = link.submit("mail", text="news")
    (worker.cwd / "go").touch()
    link.wait_for("steering")
    worker.kill()
    link = worker.run()
    assert link.wait_for("command_ended", command_id=mail)["reason"] == "worker_restarted"
    assert link.wait_for("notice")["text"].startswith("news")
    assert link.turn("hello")["text"] == "hello"


def test_waking_mail_tries_a_failed_agent_once_and_stays(worker):
    link = worker.run("refuse=session/new")
    failed = link.wait_for("agent_stopped")
    mail = link.submit("mail", text="news", wake=True)
    link.wait_for("agent_stopped", after=failed["n"])
    assert (state_of(link).agent, list(state_of(link).commands)) == ("failed", [mail])


def test_a_full_mailbox_refuses_more(worker):
    mail = [{"command_id": str(n), "kind": "mail", "text": "x"} for n in range(MAX_PENDING_MAIL)]
    with pytest.raises(WireError, match="already in the mailbox") as refusal:
        worker.run(commands=mail).submit("mail", text="x")
    assert refusal.value.code == "refused"


def test_a_shell_never_runs_a_brief_or_mail(worker):
    link = worker.run(harness="shell", command=None)
    link.submit("brief", text="echo brief")
    with pytest.raises(WireError, match="takes no mail"):
        link.submit("mail", text="echo mail", wake=True)
    assert link.turn("echo prompt")["text"] == "prompt\n"


@pytest.mark.parametrize(("harness", "sent"), [("gemini", 2), ("acp", 1)])
def test_a_brief_is_sent_again_only_to_an_agent_that_forgets_a_failed_prompt(worker, harness, sent):
    link = worker.run(harness=harness)
    link.submit("brief", text="story")
    link.turn("flaky: 1 401")
    assert link.turn("recall")["text"].count("story") == sent
