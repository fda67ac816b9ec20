"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

DESK = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# Emulating a GPU, and drawing an address bar that nobody sees, take a third of a start's CPU time.
_THRIFT = (
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI",
)


@contextmanager
def chromium(*arguments):
    if (program := shutil.which("chromium")) is None:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*_THRIFT, *arguments])


def sign_in(page, daemon):
    page.goto(daemon.call("POST", "/sign-in/tickets")["link"])


def origin(page):
    """Where signing in has left the page."""
    return page.evaluate("location.origin")
