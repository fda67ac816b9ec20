"""Driving the dashboard with Textual's pilot, against a real daemon."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual.events import Paste

from mjolnir.cli.commands.dashboard import Opening
from mjolnir.client.api import Client
from mjolnir.dashboard.app import Dashboard
from mjolnir.dashboard.data import DashboardData
from tests.support.http_client import TIMEOUT


class DashboardUser:
    """What a person at the dashboard sees and presses."""

    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot
        self.home = app.home

    @property
    def lines(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.lines)

    async def until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert self.app._exception is None
            assert time.monotonic() < deadline, f"it never came to pass on:\n{self.text}"
            await asyncio.sleep(0.03)

    async def sees(self, *phrases):
        await self.until(lambda: all(map(self.text.__contains__, phrases)))

    async def misses(self, phrase):
        await self.until(lambda: phrase not in self.text)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def paste(self, text):
        """Far cheaper than pressing each key."""
        self.app.post_message(Paste(text))
        await self.until(lambda: text in self.app.focused.text)

    async def open(self, session_id):
        await self.until(lambda: self.app.data.index.get(session_id))
        self.home.reveal(session_id)
        await self.until(lambda: self.home.area.active.session)
        self.home.area.active.enter()
        await self.pilot.pause()


@asynccontextmanager
async def dashboard(daemon, size=(130, 40), **opening):
    data = DashboardData(Client(daemon.locations.socket), daemon.locations, daemon.env)
    app = Dashboard(data, Opening(**{"directory": str(daemon.home), **opening}))
    async with app.run_test(size=size, notifications=True) as pilot:
        seat = DashboardUser(app, pilot)
        await seat.until(lambda: data.options.profiles)
        yield seat
