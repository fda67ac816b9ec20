"""Sessions that were started by hand, on the monitor's port and in the viewer."""

from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.watching import ClaudeTranscript, answer


def test_the_monitors_page_asks_for_consent_and_then_follows_a_session(open_tab, own, project):
    transcript = ClaudeTranscript(own.home, project).prompt("Fix <b>the</b> build")
    tab = open_tab(own.monitor_url, **PHONE)
    tab.go()
    tab.sees("No agent is running")
    tab.follow("Choose")
    tab.page.get_by_label("Read Claude Code sessions").check()
    tab.audit()
    tab.press("Save choices")
    tab.sees("Saved", ".toast")
    claude = own.call("GET", "/permissions")["agents"][0]["permissions"]
    assert [each["key"] for each in claude if each["state"] != "denied"] == ["transcripts"]

    tab.follow("Fleet")
    tab.sees("Fix <b>the</b> build", ".row:has(.working)")
    transcript.reply("Shall I drop the old table?", cache_writes=170_000)
    expect(tab.page.locator(".call .asks")).to_have_text("Shall I drop the old table?")
    tab.sees("85% context", ".meter.warning")
    tab.page.locator(".row").click()
    tab.sees("Answer it in its own terminal")
    tab.audit()
    answer(own, False, "claude-code/transcripts")
    tab.sees("This session has ended")
