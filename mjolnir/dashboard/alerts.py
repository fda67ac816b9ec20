"""`[notify]`: telling the person at the terminal that a session wants them."""

import sys
from collections.abc import Callable, Mapping
from typing import Protocol

from mjolnir.config.features import Notify
from mjolnir.dashboard.session_index import ListedSession
from mjolnir.dashboard.style import line

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"


class AlertTerminal(Protocol):
    def write_raw(self, sequence: str) -> None: ...

    def run_notifier(self, command: list[str]) -> None: ...

    def is_looking_at(self, session_id: str) -> bool: ...

    def after(self, seconds: float, call: Callable[[], None]) -> None: ...


class Alerts:
    def __init__(self, terminal: AlertTerminal, settings: Notify) -> None:
        self._terminal = terminal
        self.settings = settings
        self._members: Mapping[str, ListedSession] | None = None
        self._title: str | None = None

    def take(self, members: Mapping[str, ListedSession]) -> None:
        """What is already so when the dashboard opens is no news."""
        before, self._members = self._members, members
        for member in members.values() if before is not None else ():
            if news := _news((before or {}).get(member.id), member):
                self._tell_later(member, news)
        needing = sum(each.needs_person for each in members.values())
        title = f"({needing}) Mjolnir" if needing else "Mjolnir"
        self.set_title(title if self.settings.title else None)

    def set_title(self, title: str | None) -> None:
        """None gives the terminal its own back."""
        if title != self._title:
            saving = SAVE_TITLE if self._title is None else ""
            self._terminal.write_raw(f"{saving}\x1b]2;{title}\x07" if title else RESTORE_TITLE)
            self._title = title

    def _tell_later(self, member: ListedSession, news: str) -> None:
        def tell() -> None:
            now = (self._members or {}).get(member.id)
            still_stands = now is not None and _situation(now) == _situation(member)
            if still_stands and not self._terminal.is_looking_at(member.id):
                self._tell(line(f"Mjolnir: {member.title} {news}"))

        self._terminal.after(self.settings.delay_seconds, tell)

    def _tell(self, words: str) -> None:
        mode = self.settings.mode
        if mode == "terminal":
            self._terminal.write_raw(f"\x1b]9;{words}\x07")
        elif mode == "system":
            self._terminal.run_notifier(notifier(words, sys.platform))
        if mode != "off" and self.settings.bell:
            self._terminal.write_raw("\x07")


def notifier(words: str, platform: str) -> list[str]:
    """The words are an argument, never part of a script. A summary is not read as markup."""
    if platform == "darwin":
        script = "on run words_", "display notification (item 1 of words_)", "end run"
        return ["osascript", *(part for each in script for part in ("-e", each)), words]
    return ["notify-send", "--", words]


def _situation(member: ListedSession) -> tuple[object, ...]:
    return member.state, member.since_ms, member.needs_person, member.remark


def _news(before: ListedSession | None, after: ListedSession) -> str | None:
    if after.needs_person and (before is None or _situation(before) != _situation(after)):
        return f"{'has failed' if after.state == 'error' else 'asks'}: {after.remark}"
    was_working = before is not None and before.state == "working" and not before.is_starting
    if was_working and after.state == "ready" and not (after.parent_id or after.remark):
        return "is ready"
    return None
