"""Landing work at a desk, and steering the backlog on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, sign_in
from tests.support.repositories import commit, git
from tests.support.sessions import start_session


@pytest.mark.slow
def test_a_conflict_is_shown_and_work_is_synced_kept_out_and_landed(tab, daemon, project):
    one, other = (
        start_session(daemon, project, prompt=f"run: echo {name} > same", title=f"<b>{name}")
        for name in ("one", "other")
    )
    tab.sees("Conflicts with 1 other session", ".row:has-text('Finished')")
    tab.go(f"session/{one.id}")
    tab.sees("It conflicts with <b>other in same.")
    commit(project, {"mine": ""})
    tab.act("Sync")
    tab.press("Sync")
    tab.sees("Merged 1 commit of main.", ".toast")

    def land(check):
        tab.press("Land")
        tab.field("Check").fill(check)
        tab.press("Land")
        tab.lacks("dialog")

    land("sleep 600")
    tab.sees("Checking it on main.")
    tab.follow("Back")
    tab.sees("<b>one", "[aria-label='Landing queue']")
    tab.audit()
    tab.press("Take out")
    tab.lacks("[aria-label='Landing queue']")

    tab.go(f"session/{one.id}")
    tab.page.set_viewport_size(PHONE["viewport"])
    daemon.mj("land", one.id, "--check", "echo '<i>red'; false", "--rounds", "0")
    tab.sees("Kept out, with its work intact: the check failed with exit status 1. <i>red")
    tab.audit()
    land("test -e mine")
    tab.sees("Landed", ".heading")
    tab.sees(f"Landed on main as {git(project, 'rev-parse', 'main')[:8]}.")
    assert (project / "same").read_text() == "one\n"
    other.answer("say: still here")
    tab.go(f"session/{other.id}")
    tab.sees("It conflicts with main in same.", ".notice:has(button:text('Sync'))")


@pytest.mark.slow
def test_tasks_are_added_moved_paused_retried_and_cancelled_on_a_phone(open_tab, daemon, project):
    tab = open_tab(daemon.url, **PHONE)
    sign_in(tab.page, daemon)
    tab.follow("Tasks")
    tab.sees("There are no tasks")
    daemon.call("PATCH", "/tasks", {"paused": True})

    def press(task, name):
        row = tab.page.locator(".entries > li", has_text=task)
        row.get_by_role("button", name=name, exact=True).click()

    def shows(group, *tasks):
        expect(tab.find("region", group).locator(".what > b")).to_have_text(list(tasks))

    good, bad, spare = "run: touch good", "say: <b>bad", "say: spare"
    for text in (good, bad, spare):
        tab.press("Add a task")
        tab.field("Task").fill(text)
        if text == good:
            tab.field("Directory").fill(str(project))
            tab.field("Agent").select_option("scripted")
            tab.field("Once it passes").select_option("land")
            tab.audit()
        tab.press("Add")
        tab.lacks("dialog")
    shows("Up next", good, bad, spare)
    press(spare, "Move up")
    shows("Up next", good, spare, bad)
    press(good, "Move down")
    shows("Up next", spare, good, bad)
    press(spare, "Pause")
    tab.sees("paused", ".entries .traits")
    tab.press("Resume all")

    shows("Done", good)
    shows("Needs you", bad)
    tab.sees("It did not land: the session has changed nothing.")
    tab.sees("1 task done in the last day, for $0.00. 1 needs you, 0 running and 0 queued.")
    assert (project / "good").exists()
    tab.page.get_by_text("Details").click()
    tab.sees(bad, "pre")
    tab.audit()

    tab.press("Pause all")
    tab.sees("The backlog is paused.")
    press(bad, "Retry")
    shows("Up next", spare, bad)
    press(spare, "Cancel…")
    tab.press("End it")
    shows("Cancelled", spare)
