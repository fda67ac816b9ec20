"""From signing in to signing out, at a desk and on a phone."""

import time

import pytest
from playwright.sync_api import expect

from tests.support import spending
from tests.support.browser import DESK, PHONE, sign_in
from tests.support.repositories import commit, git, make_repository
from tests.support.sessions import RemoteSession, start_session

DEVICES = pytest.mark.parametrize(
    "device",
    [DESK, pytest.param({**PHONE, "color_scheme": "dark"}, marks=pytest.mark.slow)],
    ids=["desk", "phone"],
)
# What shows that each chart has been drawn, and whether it looks unlike those before it.
CHARTS = {
    "Cost": ("canvas", True),
    "Tokens": ("canvas", False),
    "Models": ("canvas", False),
    "Providers": ("canvas", False),
    "CO₂e": ("canvas", False),
    "Agents": ("canvas", False),
    "Activity": ("canvas", True),
    "Yield": (".bar", True),
    "DORA": (".figures", False),
    "Autonomy": ("canvas", False),
    "Run length": ("canvas", False),
}


@DEVICES
def test_a_session_from_sign_in_to_sign_out(open_tab, daemon, project, device):
    tab = open_tab(daemon.url, **device)
    tab.go()
    code = daemon.call("GET", "/sign-in")["code"]
    with tab.failing_requests():
        tab.field("Six-digit code").fill(f"{(int(code) + 1) % 10**6:06}")
        tab.press("Sign in")
        tab.sees("That is not the code")
    tab.audit()
    tab.field("Six-digit code").fill(code)
    tab.press("Sign in")

    tab.follow("New session")
    tab.field("Prompt").fill("ask")
    tab.field("Directory").fill(f" {project} ")
    tab.field("Agent").select_option("scripted")
    tab.press("Choose a model and effort")
    tab.field("Model").select_option("large")
    tab.audit()
    tab.press("Start session")

    tab.field("name").fill("Ada")
    tab.audit()
    tab.press("Answer")
    tab.sees("hello Ada", ".prose")
    session = RemoteSession(daemon, tab.page.url.rpartition("/")[2])
    expect(tab.field("Model")).to_have_value("large")

    tab.prompt("run: echo a new line >> README.md")
    tab.sees("done", ".prose")
    tab.follow("Changes")
    tab.sees("a new line", ".diff .added")
    tab.audit()
    tab.follow("Chat")

    tab.prompt("count: 150 10")
    tab.sees("1 2 3", ".prose")
    with tab.failing_requests():
        daemon.kill()
        tab.sees("out of reach")
        tab.prompt("run: echo once >> count; echo counted")
        tab.sees("it will be sent once")
        tab.prompt("say: never mind")
        tab.page.locator(".pending", has_text="never mind").get_by_text("Discard").click()
        tab.act("Rename")
        tab.press("Rename")
        tab.sees("cannot be reached", "dialog")
        daemon.start()
        tab.lacks("dialog .notice")
        tab.press("Cancel")
        tab.sees("counted", ".prose")
        tab.lacks(".offline, .pending")
    assert (session.directory / "count").read_text() == "once\n"
    assert "say: never mind" not in session.texts("user")
    shown = [text.strip() for text in tab.page.locator(".prose").all_inner_texts()]
    assert shown == [text.strip() for text in session.texts("agent")]

    tab.prompt("permit")
    tab.follow("Back")
    tab.sees("delete the build folder", ".call .question")
    expect(tab.page).to_have_title("(1) Fleet · Mjolnir")
    tab.audit()
    tab.press("Allow")
    session.until_said("allow")

    tab.follow("New")
    for label, kept in {"Directory": f" {project} ", "Model": "large", "Prompt": ""}.items():
        expect(tab.field(label)).to_have_value(kept)
    tab.field("Prompt").fill("a private draft")
    with tab.failing_requests():
        tab.press("Sign out")
        tab.sees("Sign in to Mjolnir")
        assert tab.page.evaluate("Object.keys(localStorage)") == []
        tab.page.reload()
        tab.sees("Sign in to Mjolnir")
    session.destroy()


def test_a_used_link_leads_to_the_sign_in_page(open_tab, daemon):
    tab = open_tab(daemon.url)
    tab.page.goto(f"{daemon.url}/auth/login?token=used")
    tab.sees("That link no longer works", "form")


@pytest.fixture(scope="module")
def past(daemon, tmp_path_factory):
    """A project with spend, a release and a run of work."""
    project = make_repository(tmp_path_factory.mktemp("past") / "charted")
    commit(project, {"a": "a"})
    git(project, "tag", "v1.0.0")
    session = start_session(daemon, project)
    session.answer("count: 12 100")
    responses = (
        {**spending.response(n, time.time() - n * 86400, project, output_tokens=10**6), **branch}
        for n, branch in enumerate([{"gitBranch": "main"}, {"gitBranch": "fix"}], 1)
    )
    spending.append(daemon.home, "charted", *responses)
    spending.consent(daemon)
    spending.spent(daemon)
    session.destroy()


@pytest.mark.slow
@DEVICES
def test_every_chart_is_drawn(open_tab, daemon, past, device):
    tab = open_tab(daemon.url, **device)
    sign_in(tab.page, daemon)
    tab.go("history?project=charted")
    for name, (mark, is_new) in CHARTS.items():
        with tab.page.expect_response("**/api/v1/history?*"):
            tab.field("Chart").select_option(label=name) if device != DESK else tab.follow(name)
            if name == "Cost":
                tab.press("30 days")
        expect(tab.page.locator(mark).first).to_be_visible()
        if is_new:
            tab.audit()


@pytest.mark.slow
def test_a_chart_drills_down_and_back_undoes_it(tab, past):
    tab.go("history")
    tab.page.locator("[data-row]", has_text="charted").click()
    tab.sees("project: charted")
    tab.page.locator("[data-row]", has_text="fix").click()
    tab.sees("branch: fix")
    tab.sees("$15.00", ".figures")
    tab.page.go_back()
    tab.sees("$30.00", ".figures")
    tab.page.locator(".zoomable").click(position={"x": 5, "y": 50})
    tab.sees("Nothing in this period")
