"""All that can be done with a managed session, and what an agent cannot do to its page."""

import json
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.daemon import wait_until
from tests.support.delegation import spawn, steps
from tests.support.repositories import commit
from tests.support.sessions import RemoteSession, start_session

MARKUP = "<img src=x onerror=alert(1)>"
HOSTILE = (
    f"{MARKUP} [link](javascript:alert(1)) ![remote](https://example.invalid/a.png)"
    " [bold]rich[/bold] \x1b[31mred\n\n<script>alert(1)</script>\n\n**strong**"
)
HOLD_LONG_TIMERS = """() => {
  const real = setTimeout;
  window.setTimeout = (action, ms, ...rest) => (ms > 1000 ? 0 : real(action, ms, ...rest));
}"""


@pytest.fixture(autouse=True)
def session(daemon, project):
    """Made before the tab and so destroyed after it, which spares the page a 404."""
    session = start_session(daemon, project, title=MARKUP, subagents={"mode": "mjolnir"})
    yield session
    if session.request("GET").status == 200:
        session.destroy()


def updates(*each):
    return f"updates: {json.dumps(each)}"


def chunk(text):
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}


def test_what_an_agent_writes_is_only_ever_text(tab, session):
    diff = {"type": "diff", "path": MARKUP, "oldText": "old", "newText": MARKUP}
    session.turn(
        updates(
            {"sessionUpdate": "plan", "entries": [{"content": MARKUP, "status": "pending"}]},
            {"sessionUpdate": "tool_call", "toolCallId": "a", "title": MARKUP, "content": [diff]},
            chunk(HOSTILE),
        )
    )
    (session.directory / MARKUP).write_text(HOSTILE)
    tab.go(f"session/{session.id}")
    for written in (MARKUP, "(javascript:alert(1))", "![remote]", "[bold]", "␛[31m", "<script>"):
        tab.sees(written, ".prose")
    tab.sees("strong", ".prose strong")
    tab.sees(MARKUP, ".plan")
    tab.page.locator(".step summary").click()
    tab.sees(MARKUP, ".step .added")
    tab.audit()
    for address, place in {
        f"session/{session.id}": "h1",
        f"session/{session.id}/changes": ".file header",
        f"session/{session.id}/files": ".listing",
        "search?q=onerror": ".found",
        f"conversation/{session.id}?q=onerror": ".prose",
        "": ".row",
    }.items():
        tab.go(address)
        tab.sees(MARKUP, place)
        tab.lacks("main img, main script, main a[href^=javascript]")


@pytest.mark.slow
def test_a_prompt_whose_answer_is_lost_is_not_run_twice(tab, daemon, session):
    tab.go(f"session/{session.id}")
    with tab.failing_requests():
        tab.page.route("**/prompt", partial(tab.lose_answer, daemon))
        tab.prompt("say: once")
        tab.sees("it will be sent once")
        tab.page.unroute("**/prompt")
        with tab.page.expect_response("**/prompt"):
            tab.page.reload()
    tab.sees("once", ".prose")
    tab.lacks(".pending")
    assert session.texts("user") == ["say: once"]


@pytest.mark.slow
def test_steering_by_keyboard(tab, session):
    tab.go(f"session/{session.id}")
    tab.field("Effort").select_option("high")
    wait_until(lambda: "high" in [each["current"] for each in session.get()["config_options"]])
    tab.field("Prompt").fill("until: never")
    tab.field("Prompt").press("Enter")
    tab.sees("waiting", ".prose")
    tab.field("Prompt").fill("say: later")
    tab.field("Prompt").press("Alt+Enter")
    tab.sees("1 prompt queued")
    tab.press("Clear queue")
    session.until(queued_prompts=0)
    tab.press("Interrupt")
    tab.sees("cancelled", ".prose")

    tab.prompt("say: Which of the two should I keep?")
    tab.sees("Which of the two", ".prose")
    tab.page.locator("main").press("f")
    tab.field("Reply").fill("say: the first")
    tab.field("Reply").press("Enter")
    session.until_said("the first")
    tab.lacks(".call")
    tab.page.locator("main").press("j")
    expect(tab.page.locator("[data-row]").first).to_be_focused()


def test_earlier_messages_join_without_a_gap(tab, session):
    calls = ({"sessionUpdate": "tool_call", "toolCallId": str(n), "title": "t"} for n in range(80))
    session.turn(updates(*(x for n, call in enumerate(calls) for x in (call, chunk(f"part {n}")))))
    tab.go(f"session/{session.id}")
    tab.press("Earlier messages")
    expect(tab.page.locator(".prose")).to_have_text([f"part {n}" for n in range(80)])
    tab.lacks(".earlier")


@pytest.mark.slow
def test_files_go_in_and_work_comes_out(tab, session):
    tab.go(f"session/{session.id}/files")
    note = {"name": "a note.txt", "mimeType": "text/plain", "buffer": b"remember"}
    tab.page.locator("input[type=file]").set_input_files(note)
    tab.page.get_by_role("link", name="a note.txt").click()
    tab.sees("remember", ".output")
    tab.act("Export")
    tab.audit()
    with tab.page.expect_download() as download:
        tab.press("Download")
    assert "+remember" in download.value.path().read_text()


@pytest.mark.slow
def test_a_suspended_sessions_work_can_be_read_and_exported(tab, session):
    session.answer("run: mkdir real && echo kept > real/note && ln -s real link")
    session.suspend()
    tab.go(f"session/{session.id}/changes")
    tab.sees("kept", ".diff .added")
    tab.follow("Files")
    tab.follow("link → real")
    tab.sees("note", ".listing")
    tab.lacks("input[type=file]")
    tab.act("Export")
    with tab.page.expect_download() as download:
        tab.press("Download")
    assert "+kept" in download.value.path().read_text()
    tab.lacks("dialog")
    tab.act("Rename")
    tab.field("Title").fill("Put away")
    tab.press("Rename")
    tab.sees("Put away", "h1")


@pytest.mark.slow
def test_the_queue_is_the_daemons_and_a_second_interrupt_spares_it(tab, session, tmp_path):
    session.prompt("until: never")
    texts = ["say: first", "say: second", "say: third"]
    turns = [session.prompt(text, queue=True) for text in texts]
    tab.go(f"session/{session.id}")
    queued = tab.page.locator(".queue q")
    expect(queued).to_have_text(texts)
    session.request("PATCH", f"/queued-prompts/{turns[2]}", {"text": "say: from the phone"})
    tab.sees("from the phone", ".queue")
    tab.find("button", "Remove").nth(1).click()
    tab.find("button", "Edit").first.click()
    tab.field("Queued prompt").fill(edited := f"until: {tmp_path / 'go'}")
    tab.press("Save")
    expect(queued).to_have_text([edited, "say: from the phone"])
    tab.audit()

    # With its timers stopped, the page takes the second click as coming at once.
    tab.page.evaluate(HOLD_LONG_TIMERS)
    held = []
    tab.page.route("**/interrupt-turn", lambda route: held.append(route))
    tab.press("Interrupt")
    tab.sees("Stopping…", ".composer")
    wait_until(lambda: tab.page.evaluate("1") and held)
    held[0].continue_()
    expect(queued).to_have_count(1)
    tab.find("button", "Interrupt").click(force=True)
    (tmp_path / "go").touch()
    tab.sees("from the phone", ".prose")
    assert (len(held), session.wait(turns[0])["outcome"]) == (1, "finished")


@pytest.mark.slow
def test_questions_and_answers_stay_but_a_secret_is_kept_nowhere(tab, daemon, session):
    fields = {"name": {"type": "string"}, "key": {"type": "string", "format": "password"}}
    form = {"mode": "form", "message": "Who?", "requestedSchema": {"properties": fields}}
    asking = f"request: {json.dumps(['elicitation/create', form])}"
    session.prompt(asking)
    tab.go(f"session/{session.id}")
    tab.field("name").fill("Ada")
    tab.field("key").fill("hunter2")
    tab.follow("Details")
    tab.follow("Chat")
    expect(tab.field("key")).to_have_value("hunter2")
    assert "hunter2" not in tab.page.evaluate("JSON.stringify(localStorage)")
    tab.page.reload()
    expect(tab.field("name")).to_have_value("Ada")
    tab.field("key").fill("hunter2")
    tab.press("Answer")
    tab.sees("Question: Who?", ".exchange")
    tab.prompt("permit")
    tab.press("Allow")
    tab.sees("Answered: Allow", ".said")
    question, answer, request, choice = session.texts("system")
    assert (question, choice) == ("Question: Who?", "Answered: Allow")
    assert answer == "Answered: name: Ada\nkey: (secret, not kept)"
    assert request.startswith("Permission requested: ")


def test_a_failed_turn_is_retried(tab, session):
    session.turn("flaky: 1 400")
    tab.go(f"session/{session.id}")
    tab.press("Retry")
    tab.sees("recovered", ".prose")
    expect(tab.find("button", "Retry")).to_have_count(0)


def test_a_budget_holds_a_prompt_until_it_is_lifted(tab, session):
    tab.go(f"session/{session.id}")
    tab.act("Budget")
    tab.field("Tokens").fill("0")
    tab.press("Save")
    tab.lacks("dialog")
    tab.prompt("say: freed")
    tab.sees("Prompts are held")
    tab.press("Budget…")
    tab.field("Tokens").fill("")
    tab.press("Save")
    tab.sees("freed", ".prose")


@pytest.mark.slow
def test_sub_agents_and_a_reviews_verdict(tab, session):
    commit(session.directory, {"verdict": '{"findings": ["verdict:1: is wrong"]}'})
    tab.go(f"session/{session.id}/review")
    tab.press("Review now")
    tab.sees("verdict:1: is wrong", ".prose")
    tab.sees("The reviewers found problems")
    tab.audit()
    spawn(session, steps("until: never"), name="look around")
    tab.follow("Details")
    tab.sees("look around", ".row")
    tab.sees("1 working", ".heading")


@pytest.mark.slow
def test_suspend_resume_move_fork_destroy_and_restore(tab, daemon, session):
    session.answer("run: echo work > w && git add w && git commit -qm zebra")
    tab.go(f"session/{session.id}")
    with tab.failing_requests():
        tab.act("Suspend")
        tab.press("Suspend")
        tab.press("Suspend anyway")
    tab.sees("This session is suspended")
    tab.follow("Back")
    tab.page.get_by_text("Suspended sessions").click()
    tab.page.locator(".listing a", has_text=MARKUP).click()
    tab.press("Resume…")
    tab.press("Resume")
    tab.sees("Finished", ".heading")

    tab.act("Move")
    tab.field("Agent").select_option("twin")
    tab.sees("The checkout stays where it is", "dialog")
    tab.press("Move")
    session.until(profile_id="twin", lifecycle="live")
    session.wait()

    tab.lacks("dialog")
    tab.act("Fork")
    tab.field("First prompt (optional)").fill("run: echo forked $(cat w)")
    tab.press("Fork")
    tab.sees("forked work", ".prose")
    fork = RemoteSession(daemon, tab.page.url.rpartition("/")[2])

    tab.act("Destroy")
    tab.page.keyboard.press("Enter")
    tab.lacks("dialog")
    assert fork.get()["lifecycle"] == "live"
    with tab.failing_requests():
        tab.act("Destroy")
        tab.press("Destroy")
        wait_until(lambda: fork.request("GET").status == 404)
        tab.go(f"session/{fork.id}")
        tab.sees("This session is gone")

    tab.page.locator("main").press("/")
    tab.field("Search").fill("zebra forked")
    tab.page.locator(".found a:has(mark)", has_text="archived").click()
    tab.sees("zebra", "mark")
    tab.audit()
    tab.press("Continue from a summary…")
    tab.press("Start session")
    tab.sees("Ready", ".heading")
    tab.page.close()
    RemoteSession(daemon, tab.page.url.rpartition("/")[2]).destroy()


@pytest.mark.slow
def test_a_prompt_that_did_not_reach_the_agent_is_shown_and_sent_again(
    tab, daemon, project, tmp_path
):
    session = start_session(daemon, project, prompt="run: >new")
    session.prompt(f"until: {tmp_path / 'go'}")
    for text in (
        'reply: {"error": {"code": 429, "message": "You exceeded your current quota"}}',
        "say: <b>later",
    ):
        session.prompt(text, queue=True)
    tab.go(f"session/{session.id}")
    (tmp_path / "go").touch()
    tab.sees("say: <b>laterNot sent.", ".pending")
    tab.audit()
    tab.press("Send again")
    session.until_said("<b>later")
    tab.lacks(".pending")

    tab.act("Destroy")
    tab.sees("1 uncommitted change", "dialog")
    tab.sees(f"mj forget {session.id[:8]}", "dialog")
    tab.audit()
    tab.page.close()
    session.destroy()


@pytest.mark.slow
def test_a_new_session_whose_answer_was_lost_is_made_once(tab, daemon, project):
    def lose_answer(route):
        made.append(daemon.call("POST", "/sessions", route.request.post_data_json))
        route.abort()

    made = []
    tab.go("new")
    tab.field("Directory").fill(str(project))
    tab.page.route(
        "**/api/v1/sessions",
        lambda route: (
            lose_answer(route) if route.request.method == "POST" and not made else route.continue_()
        ),
    )
    with tab.failing_requests():
        tab.press("Start session")
        tab.sees("The daemon cannot be reached")
    tab.page.reload()
    tab.press("Start session")
    tab.page.wait_for_url(f"**/session/{made[0]['session_id']}")
    tab.page.close()
    RemoteSession(daemon, made[0]["session_id"]).destroy()
