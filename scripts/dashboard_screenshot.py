"""Photographs the dashboard on a real daemon, whose agents are scripted.

python -m scripts.dashboard_screenshot            docs/images/dashboard.png, for the README
python -m scripts.dashboard_screenshot DIRECTORY  every screen
"""

import asyncio
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.scene import staged
from tests.support.browser import chromium
from tests.support.dashboard import dashboard

README_IMAGE = Path(__file__).parent.parent / "docs" / "images" / "dashboard.png"
# The keys that open a screen, and some words that it shows.
DIALOGS = {
    "new": (["ctrl+n"], "Workspace"),
    "diff": (["ctrl+t"], "1 file"),
    "destroy": (["D"], "cannot be undone"),
    "fork": (["f"], "As it is"),
    "keys": (["f1"], "Earlier and later"),
    "palette": (["ctrl+p"], "Filter the list"),
}


async def screens(scene, wants_all):
    async with dashboard(scene.daemon, size=(150, 36)) as seat:

        async def photograph(name, *words):
            await seat.sees(*words)
            await seat.pilot.pause(0.3)
            found[name] = seat.app.export_screenshot(title="mj")

        found = {}
        await seat.open(scene.featured.id)
        await seat.home.place(scene.asking.id, "right")
        await seat.sees("Allow this?")
        await seat.open(scene.asking.id)
        await photograph("dashboard", "48 passed", "Always allow")
        if not wants_all:
            return found
        await seat.press("escape", "x")
        for name, (keys, words) in DIALOGS.items():
            await seat.press(*keys)
            await photograph(name, words)
            await seat.press("escape")
        scene.daemon.mj("ui", "settings", "notify.bell=false", "subagents.oracle.model=gpt-5")
        await photograph("settings", "2 not saved")
        await seat.press("escape")
        seat.app.theme = "light"
        await seat.home.place(scene.watched.id, "below")
        await photograph("light", "started by hand")
        seat.app.theme = "dark"
        await seat.press("x")
        await seat.open(scene.featured.id)
        scene.featured.daemon.kill()
        await seat.paste("Now add a test")
        await seat.press("enter")
        await seat.pilot.resize_terminal(80, 24)
        await photograph("small-and-offline", "not answering")
        return found


def save(drawings, directory):
    directory.mkdir(parents=True, exist_ok=True)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1900, "height": 1000})
        for name, svg in drawings.items():
            # Rich's SVG names a font on the web.
            offline = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
            page.set_content(offline.replace("Fira Code", "DejaVu Sans Mono, Menlo"))
            page.locator("svg").screenshot(path=directory / f"{name}.png", omit_background=True)


def main(directory=None):
    with TemporaryDirectory(prefix="mj-") as root, staged(Path(root)) as scene:
        drawings = asyncio.run(screens(scene, wants_all=directory is not None))
    save(drawings, Path(directory) if directory else README_IMAGE.parent)


if __name__ == "__main__":
    main(*sys.argv[1:])
