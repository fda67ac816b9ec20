"""The command palette: every command and every session, by a few of its letters."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from mjolnir.dashboard.commands import COMMANDS
from mjolnir.dashboard.home import Home
from mjolnir.dashboard.style import joined


class CommandSearch(Provider):
    async def discover(self) -> Hits:
        for text, call in self._commands():
            yield DiscoveryHit(text, call, text.plain)

    async def search(self, query: str) -> Hits:
        words = query.casefold().split()
        for number, (text, call) in enumerate([*self._commands(), *self._sessions()], 1):
            if all(word in text.plain.casefold() for word in words):
                yield Hit(1 / number, text, call, text.plain)

    def _commands(self) -> Iterator[tuple[Content, Callable[[], Any]]]:
        for each in COMMANDS if isinstance(self.screen, Home) else ():
            text = Content.assemble(
                f"{each.name:<46}", (", ".join(each.keys.split()), "$text-primary")
            )
            yield text, partial(self.screen.run_action, each.action)

    def _sessions(self) -> Iterator[tuple[Content, Callable[[], Any]]]:
        if isinstance(home := self.screen, Home):
            for each in (home.index.suspended | home.index.live).values():
                text = Content(joined(f"Open {each.title}", each.project, each.state))
                yield text, partial(home.reveal, each.id)
