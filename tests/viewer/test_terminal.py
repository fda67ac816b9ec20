"""The terminal and the previews, in Chromium."""

from urllib.parse import urlsplit

import pytest

from tests.support.browser import PHONE, sign_in
from tests.support.previews import serve
from tests.support.sessions import start_session

SAFARI = "Mozilla/5.0 (iPhone) AppleWebKit/605.1.15 Version/18.0 Safari/604.1"


@pytest.mark.slow
def test_the_terminal_fits_a_phone_and_outlasts_a_reload(open_tab, daemon, project):
    """As Safari on loopback, which has no cookie, and so signs in with its key alone."""
    session, tab = start_session(daemon, project), open_tab(daemon.url, **PHONE, user_agent=SAFARI)
    sign_in(tab.page, daemon)
    tab.find("link", "New session").wait_for()
    tab.go(f"session/{session.id}")
    tab.field("Prompt").wait_for()
    assert "xterm" not in str(tab.page.evaluate("performance.getEntries().map((x) => x.name)"))
    tab.follow("Terminal")
    tab.page.wait_for_function(
        "() => /[$#] /.test(document.querySelector('.xterm-rows')?.textContent)"
    )
    tab.page.keyboard.type(
        "printf '\\e[38;2;255;200;0mkept%s\\e[m\\n' $?; exec sh -c 'stty size; cat'\n"
    )
    tab.sees("kept0")
    tab.audit()
    tab.page.reload()
    tab.sees("kept0")
    colour = tab.page.get_by_text("kept0").evaluate("(x) => getComputedStyle(x).color")
    assert colour == "rgb(255, 200, 0)"
    tab.press("Ctrl")
    tab.page.keyboard.type("d")
    tab.sees("The shell ended with status 0")
    tab.press("New shell")
    tab.lacks("text=kept0")


@pytest.mark.slow
def test_a_preview_opens_at_its_own_origin_and_learns_nothing_of_the_viewer(tab, daemon, project):
    session = start_session(daemon, project)
    tab.go(f"session/{session.id}/previews")
    tab.sees("Nothing is listening")
    port = serve(session)["port"]
    with tab.page.context.expect_page() as opened:
        tab.follow(f"Open port {port}")
    preview = opened.value
    preview.get_by_text(f"localhost:{port}").wait_for()
    assert (urlsplit(preview.url).hostname[:8], urlsplit(preview.url).path) == ("preview-", "/")
    assert "hel_viewer" not in preview.content()
    assert urlsplit(tab.url).hostname not in preview.content()
    preview.close()
    tab.audit()
