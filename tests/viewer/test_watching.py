"""Sessions that were started by hand, on the monitor's port and in the viewer."""

import os
import re
import time

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, sign_in
from tests.support.sessions import scripted_profile
from tests.support.watching import ClaudeTranscript, answer, stand_in


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_watched_session_from_its_start_to_its_adoption(own, open_tab, tmp_path):
    own.configure(scripted_profile("claude", kind="claude"))
    (plain := tmp_path / "plain").mkdir()
    (own.home / ".claude/projects").mkdir(parents=True, exist_ok=True)
    tab = open_tab(own.url, **PHONE | {"viewport": {"width": 320, "height": 640}})
    sign_in(tab.page, own)
    tab.go("consent")
    reading = tab.page.get_by_label("Read Claude Code sessions")
    expect(reading).not_to_be_checked()
    answer(own, True, "claude-code/transcripts")
    expect(reading).to_be_checked()
    tab.press("Save choices")
    tab.sees("Saved", ".toast")
    expect(reading).to_be_checked()

    with stand_in("claude", plain, own.env) as agent:
        tab.go(f"watched/proc-{agent.pid}")
        tab.sees("Untitled session", "h1")
        transcript = ClaudeTranscript(own.home, plain).prompt("Tame the zebra")
        tab.sees("Tame the zebra", "h1")
        transcript.reply("It is in the barn.").reply(tool="Grep", cache_writes=199_000)
        tab.sees("Grep", ".facts")
        result = {"type": "tool_result", "tool_use_id": "call", "content": "found"}
        transcript.append(transcript.line("user", role="user", content=[result]))
        transcript.reply("It is tame now.", cache_writes=199_000)
        tab.sees("It is tame now.", ".facts")
        tab.follow("Read the conversation")
        tab.sees("It is in the barn.", ".prose")

        tab.follow("Fleet")
        tab.field("Filter").evaluate("(box) => box.classList.remove('desk')")
        tab.field("Filter").fill("zebra")
        tab.page.get_by_role("button", name=re.compile("^Idle")).click()
        assert tab.page.locator(".row").evaluate("(row) => row.scrollWidth <= row.clientWidth")
        tab.page.locator(".row").click()
        tab.follow("Back")
        expect(tab.field("Filter")).to_have_value("zebra")
        tab.sees("Idle", "[aria-pressed=true]")

    tab.go("history?group=session")
    tab.sees("Tame the zebra", ".listing")
    assert own.call("GET", "/history?group=session")["titles"] == {transcript.id: "Tame the zebra"}
    tab.go("search?q=zebra")
    tab.page.locator(".found a").click()
    tab.press("Adopt…")
    with tab.failing_requests():
        tab.press("Adopt")
        tab.sees("The agent would change that directory itself", "dialog")
    assert "allow_omitted" not in tab.page.locator("dialog").inner_text()
    tab.press("Adopt in place")
    tab.sees("It is tame now.", ".transcript")

    tab.page.close()

    own.stop()
    earlier = ClaudeTranscript(own.home, tmp_path).prompt("An older task").reply()
    os.utime(earlier.path, (time.time() - 65,) * 2)
    with stand_in("claude", tmp_path, own.env):
        own.start()
        signed_in, public = open_tab(own.url), open_tab(own.monitor_url)
        sign_in(signed_in.page, own)
        public.go()
        for each in (signed_in, public):
            age = each.page.locator(".row", has_text="An older task").locator("time")
            expect(age).to_have_text(re.compile(r"\dm"))
            each.page.close()
