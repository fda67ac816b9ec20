"""Which browsers are signed in, and what each is being sent."""

# mypy: allow-untyped-calls

import secrets
from collections.abc import Collection
from typing import Any

from attrs import evolve
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger
from twisted.web.http import Request

from mjolnir.concurrency import now_ms, uninterrupted
from mjolnir.store import browsers as stored
from mjolnir.store.browsers import Browser
from mjolnir.store.database import Database
from mjolnir.web.signin.keys import Credential, SigningKey

LIFETIME_SECONDS = 30 * 24 * 3600

_LIFETIME_MS = LIFETIME_SECONDS * 1000
_EXTEND_AFTER_MS = 3600 * 1000
_USER_AGENT_CHARACTERS = 200

_log = Logger()


class Browsers:
    """All are held in memory, since a gate cannot wait for the store."""

    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database
        self._by_id: dict[str, Browser] = {}
        self._requests: dict[Any, str] = {}
        # Until it is opened, no cookie is valid.
        self.key = SigningKey(secrets.token_hex(32))

    def open(self, key: SigningKey) -> None:
        """This blocks, so it comes before anything is served."""
        now = now_ms(self._clock)
        found = self._database.read_at_startup(lambda db: stored.load_browsers(db, key.id, now))
        self.key, self._by_id = key, {browser.id: browser for browser in found}

    def all(self) -> list[Browser]:
        return list(filter(self._is_current, self._by_id.values()))

    def find(self, kind: Credential, secret: str) -> Browser | None:
        browser = self._by_id.get(self.key.browser_of(kind, secret) or "")
        return browser if browser and self._is_current(browser) else None

    async def add(self, user_agent: str, address: str) -> Browser:
        key, now = self.key, now_ms(self._clock)
        name = user_agent[:_USER_AGENT_CHARACTERS]
        browser = Browser(secrets.token_hex(6), key.id, name, address, now, now + _LIFETIME_MS)
        await self._database.write(stored.add_browser, browser)
        self._by_id[browser.id] = browser
        _log.info("Browser {id} signed in from {address}", id=browser.id, address=address)
        return browser

    def extend(self, browser: Browser, address: str) -> bool:
        """Note its address and restart its lifetime, unless neither needs it. Says if it did."""
        expires_at = now_ms(self._clock) + _LIFETIME_MS
        if expires_at - browser.expires_at < _EXTEND_AFTER_MS and address == browser.address:
            return False
        extended = self._by_id[browser.id] = evolve(browser, expires_at=expires_at, address=address)
        self._database.write(stored.extend_browser, extended).addErrback(
            lambda failure: _log.failure("Could not extend a browser's sign-in", failure)
        )
        return True

    def follow(self, browser: Browser, request: Request) -> None:
        """Have the request cut off if the browser is signed out before it ends."""
        self._requests[request] = browser.id
        request.notifyFinish().addBoth(lambda _: self._requests.pop(request, None))

    async def remove(self, ids: Collection[str], asker: Request) -> None:
        """`asker` is still answered, though it may be theirs."""
        await uninterrupted(self._remove(ids, asker))

    async def _remove(self, ids: Collection[str], asker: Request) -> None:
        await self._database.write(stored.remove_browsers, ids)
        for each in ids:
            self._by_id.pop(each, None)
        for request, browser_id in list(self._requests.items()):
            if browser_id in ids and request is not asker:
                request.transport.abortConnection()

    def _is_current(self, browser: Browser) -> bool:
        return browser.key_id == self.key.id and browser.expires_at > now_ms(self._clock)
