"""The form for a new session offers only what works, and a failed launch can be corrected."""

import pytest
from playwright.sync_api import expect

from tests.support.daemon import wait_until
from tests.support.repositories import commit, git, make_repository
from tests.support.sessions import RemoteSession


def shown_session(tab, daemon):
    return RemoteSession(daemon, tab.page.url.rpartition("/")[2])


@pytest.mark.slow
def test_a_failed_launch_is_corrected_and_starts_from_a_tag_on_a_new_branch(tab, daemon):
    project = make_repository(daemon.home / "proj")
    commit(project, {"version": "one"})
    git(project, "tag", "v1")
    commit(project, {"version": "two"})
    prompt = "run: echo $(git branch --show-current) has $(cat version)"
    tab.go("new")
    tab.field("Prompt").fill(prompt)
    tab.field("Directory").fill("~/proj")
    tab.page.get_by_text("More options").click()
    tab.field("Start from").fill("v11")
    tab.field("New branch").fill("my-work")
    expect(tab.field("Bring my uncommitted changes")).to_have_count(0)
    tab.press("Start session")
    tab.sees("'v11' names no commit", ".notice")
    failed = shown_session(tab, daemon)
    expect(tab.page.locator(".menu button")).to_have_text(["Rename…", "Destroy…"])

    tab.press("Edit and retry")
    for label, kept in {"Prompt": prompt, "Directory": "~/proj", "New branch": "my-work"}.items():
        expect(tab.field(label)).to_have_value(kept)
    tab.field("Start from").fill("v1")
    tab.press("Start session")
    tab.sees("my-work has one", ".prose")
    wait_until(lambda: failed.request("GET").status == 404)
    tab.page.close()
    shown_session(tab, daemon).destroy()


@pytest.mark.slow
def test_a_directory_without_git_is_announced_and_has_no_git_controls(tab, daemon, tmp_path):
    tab.go("new")
    with tab.failing_requests():
        tab.field("Directory").fill(str(tmp_path / "absent"))
        tab.sees("does not exist")
    tab.field("Directory").fill(str(tmp_path))
    tab.sees("the agent changes your files directly", ".notice")
    expect(tab.field("Start from")).to_have_count(0)
    tab.press("Start in place")
    tab.sees("Ready when you are")
    session = shown_session(tab, daemon)

    tab.go("new")
    tab.field("Directory").fill("")
    tab.lacks(".notice")
    tab.field("Project").select_option(session.get()["bundle_id"])
    tab.sees("the agent changes your files directly", ".notice")
    session.destroy()
