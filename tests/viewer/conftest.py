import pytest

from tests.support.browser import DESK, chromium, sign_in
from tests.support.daemon import Daemon
from tests.support.sessions import scripted_profile
from tests.viewer.tabs import Tab

CONFIG = f"""
{scripted_profile("scripted")}models = ["small", "large"]
{scripted_profile("twin")}models = ["small"]
{scripted_profile("reviewing", "models=judge,modes=default+read-only,always=run: cat verdict")}
[review]
reviewers = [{{ model = "judge" }}]
[subagents]
straightforward = {{ model = "small" }}
"""


@pytest.fixture(scope="module")
def browser():
    """It must not outlast its module: no other test can run asyncio while Playwright is up."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def daemon(browser, tmp_path_factory):
    """It comes back on the same ports, as a browser needs it to."""
    with Daemon(tmp_path_factory.mktemp("viewer"), CONFIG) as daemon:
        phone, monitor = (url.removeprefix("http://") for url in (daemon.url, daemon.monitor_url))
        ports = f'[monitor]\nbind = "{monitor}"\n[phone]\nbind = "{phone}"\n'
        daemon.configure(f"{CONFIG}{ports}tailscale_detect = false")
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def open_tab(browser):
    """Whatever a test opens must end with nothing amiss in its console."""
    tabs = []

    def open_tab(url, **options):
        tabs.append(Tab(browser.new_page(**(options or DESK)), url))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert [problem for tab in tabs for problem in tab.problems] == []


@pytest.fixture
def tab(open_tab, daemon):
    tab = open_tab(daemon.url)
    sign_in(tab.page, daemon)
    return tab
