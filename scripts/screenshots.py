"""Photographs the viewer on a real daemon, whose agents and past spend are scripted.

python -m scripts.screenshots            docs/images/viewer.png, for the README
python -m scripts.screenshots DIRECTORY  every screen, light and dark, at desk and phone size
"""

import sys
from base64 import b64encode
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.scene import staged
from tests.support.browser import DESK, PHONE, chromium, origin, sign_in
from tests.support.daemon import wait_until

README_IMAGE = Path(__file__).parent.parent / "docs" / "images" / "viewer.png"
CHARTS = ("cost", "tokens", "agents", "state", "yield", "dora", "autonomy_projects")
SIDE_BY_SIDE = """
<body style="margin: 0; display: flex; gap: 24px; padding: 1px">
<style>img {{ border-radius: 12px; outline: 1px solid #8886 }}</style>
<img src="data:image/png;base64,{}"><img src="data:image/png;base64,{}">
"""


def screens(scene):
    session = f"session/{scene.featured.id}"
    [found] = wait_until(lambda: scene.daemon.call("GET", "/wiki/search?q=orders")["rows"])
    return {
        "fleet": "",
        "chat": session,
        **{tab: f"{session}/{tab}" for tab in ("changes", "files", "review", "details")},
        "question": f"session/{scene.asking.id}",
        "watched": f"watched/{scene.watched.id}",
        "search": "search?q=orders",
        "conversation": f"conversation/{found['id']}?q=orders",
        "new": "new",
        "consent": "consent",
        "alerts": "alerts",
        **{chart: f"history?chart={chart}&range=month&granularity=1m" for chart in CHARTS},
    }


def photograph(page, address):
    page.goto(f"{origin(page)}/#/{address}")
    page.wait_for_selector("main")
    # No event says that a page has nothing more to fetch, since its streams never end.
    page.wait_for_timeout(700)
    page.wait_for_selector(".loading", state="detached")
    return page.screenshot()


def signed_in(browser, daemon, **options):
    page = browser.new_page(**options)
    page.on("console", lambda message: print(message.text, file=sys.stderr))
    page.on("pageerror", lambda error: print(error, file=sys.stderr))
    sign_in(page, daemon)
    return page


def every_screen(browser, scene, directory):
    directory.mkdir(parents=True, exist_ok=True)
    for (size, device), theme in product({"desk": DESK, "phone": PHONE}.items(), ("light", "dark")):
        with signed_in(browser, scene.daemon, color_scheme=theme, **device) as page:
            for name, address in screens(scene).items():
                image = photograph(page, address)
                (directory / f"{name}-{size}-{theme}.png").write_bytes(image)


def readme_image(browser, scene):
    daemon, height = scene.daemon, PHONE["viewport"]["height"]
    desk = signed_in(browser, daemon, viewport={"width": 1180, "height": height})
    phone = signed_in(browser, daemon, color_scheme="dark", **PHONE)
    images = photograph(desk, ""), photograph(phone, screens(scene)["chat"])
    sheet = browser.new_page(viewport={"width": 1596, "height": height + 2})
    sheet.set_content(SIDE_BY_SIDE.format(*(b64encode(each).decode() for each in images)))
    sheet.screenshot(path=README_IMAGE, omit_background=True)


def main():
    with TemporaryDirectory() as root, staged(Path(root)) as scene, chromium() as browser:
        if sys.argv[1:]:
            every_screen(browser, scene, Path(sys.argv[1]))
        else:
            readme_image(browser, scene)


if __name__ == "__main__":
    main()
