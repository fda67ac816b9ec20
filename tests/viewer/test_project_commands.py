"""Trusting a project's commands, retrying its setup and running its server, by tapping."""

import pytest
from playwright.sync_api import expect

from tests.support.repositories import commit
from tests.support.sessions import start_session

COMMANDS = """
setup = "test -e mended || { echo '<b>no such package</b>'; exit 1; }"
run.dev = "echo listening; sleep 600"
"""


@pytest.mark.slow
def test_trust_a_failed_setup_its_retry_and_a_server(tab, daemon, project):
    commit(project, {".mjolnir.toml": COMMANDS})
    session, page = start_session(daemon, project), tab.page

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    page.goto(f"{page.url.partition('#')[0]}#/session/{session.id}")
    press("Review…")
    expect(page.get_by_role("dialog")).to_contain_text("echo listening; sleep 600")
    press("Trust")
    failure = page.get_by_role("alert").filter(has_text="Setup failed.")
    expect(failure).to_contain_text("<b>no such package</b>")
    (session.directory / "mended").touch()
    press("Retry")
    expect(failure).to_have_count(0)

    press("Run dev")
    press("Output of dev")
    expect(page.get_by_role("dialog")).to_contain_text("listening")
    press("Done")
    press("Stop dev")
    expect(page.get_by_role("button", name="Run dev")).to_be_visible()
