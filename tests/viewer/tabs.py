"""A browser's tab, used as a person would: by the roles and names of what is in it."""

import re
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)

_PRIVATE_ORIGIN = re.compile(r"http://mj-\w+\.localhost:\d+")

# Preloading has axe fetch each imported style sheet itself, from the wrong address.
_SERIOUS = """axe.run({ resultTypes: ["violations"], preload: false }).then(({ violations }) =>
    violations.filter((each) => ["serious", "critical"].includes(each.impact))
        .map((each) => [each.id, each.nodes[0].html]))"""
_OVERFLOW = """[document.documentElement, ...document.querySelectorAll("main, .scrolls, .scroller")]
    .some((box) => box.scrollWidth > box.clientWidth)"""


class Tab:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.problems = []
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda said: said.type == "error" and self.problems.append(said.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", self._requested)

    def _requested(self, request):
        if private := _PRIVATE_ORIGIN.match(request.url):
            self.url = private[0]
        if not request.url.removeprefix("blob:").startswith(self.url):
            self.problems.append(f"it fetched {request.url}")

    def go(self, address=""):
        self.page.goto(f"{self.url}/#/{address}")

    def find(self, role, name):
        return self.page.get_by_role(role, name=name, exact=True)

    def press(self, name):
        dialog = self.page.get_by_role("dialog")
        within = dialog if dialog.count() else self.page
        within.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.find("link", name).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def prompt(self, text):
        self.field("Prompt").fill(text)
        self.press("Send")

    def act(self, action):
        self.press("Actions")
        self.press(f"{action}…")

    def sees(self, text, within="main"):
        expect(self.page.locator(within).filter(has_text=text).first).to_be_visible()

    def lacks(self, selector):
        expect(self.page.locator(selector)).to_have_count(0)

    def lose_answer(self, daemon, route):
        """Let the request through, and cut its answer."""
        # Only the browser itself can resolve the viewer's name.
        route.fetch(
            url=route.request.url.replace(self.url, daemon.url),
            headers={**route.request.headers, "origin": daemon.url},
        )
        route.abort()

    def audit(self):
        """Nothing that axe calls serious, and nothing wider than the screen."""
        self.lacks(".loading, [aria-busy=true]")
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(Axe().axe_script)
        assert self.page.evaluate(_SERIOUS) == []
        assert not self.page.evaluate(_OVERFLOW)

    @contextmanager
    def failing_requests(self):
        """The browser itself logs each request that is refused or cut, whatever the page does."""
        before = len(self.problems)
        yield
        its_own = ("Failed to load resource", "WebSocket connection")
        self.problems[before:] = [x for x in self.problems[before:] if not x.startswith(its_own)]
