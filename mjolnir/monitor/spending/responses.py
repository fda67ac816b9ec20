"""The responses in one transcript. Everything here blocks."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from attrs import Factory, define

from mjolnir.model.spend import DOLLAR, MOST_COST, MOST_TOKENS, Account, Posting, Response
from mjolnir.monitor.adapters.base import Adapter, Cursor, TranscriptFile
from mjolnir.monitor.events import AgentEvent, Described, Used
from mjolnir.monitor.spending.projects import project_name

# A time before 2001, or over a year ahead, is a broken clock's.
_EARLIEST = 10**9
_FURTHEST_AHEAD = 366 * 86400


def source_of(transcript: TranscriptFile) -> tuple[str, str]:
    """A name for it, and a stamp that changes when it does."""
    name = _storable(f"{transcript.session_id} {transcript.path}")
    return name, f"{transcript.modified} {transcript.size}"


@define
class ResponseReader:
    """Where a reading has got to."""

    _adapter: Adapter
    _cursor: Cursor = Factory(dict)
    _cwd: str = ""
    _branch: str = ""
    _model: str = ""
    _at: float | None = None

    def read(self, transcript: TranscriptFile) -> tuple[list[Posting], bool]:
        """A bounded amount of what is new, and whether there is more."""
        batch = self._adapter.read(transcript, self._cursor)
        self._cursor = batch.cursor
        names = [each and _storable(each) for each in (transcript.session_id, transcript.parent_id)]
        postings: list[Posting] = [
            (
                Account._make((self._adapter.name, *names, cwd, project_name(cwd), *rest)),
                list(responses.values()),
            )
            for (cwd, *rest), responses in self._responses(batch.events, transcript).items()
        ]
        return postings, batch.has_more

    def _responses(
        self, events: Sequence[AgentEvent], transcript: TranscriptFile
    ) -> dict[tuple[str, str, str], dict[str, Response]]:
        found: dict[tuple[str, str, str], dict[str, Response]] = defaultdict(dict)
        now = time.time()
        # An agent that keeps its facts beside the transcript tells them last.
        self._cwd = self._cwd or next(
            (each.cwd for each in events if isinstance(each, Described) and each.cwd), ""
        )
        for event in events:
            if event.at and _EARLIEST < event.at < now + _FURTHEST_AHEAD:
                self._at = event.at
            if type(event) is Used:
                at = self._at or min(max(transcript.modified, _EARLIEST), now)
                if new := _response(event, at):
                    responses = found[self._cwd, self._branch, event.model or self._model]
                    known = responses.get(new[0])
                    responses[new[0]] = _largest(known, new) if known else new
            elif type(event) is Described:
                self._cwd = event.cwd or self._cwd
                self._branch = event.git_branch or self._branch
                self._model = event.model or self._model
        return found


def _response(used: Used, at: float) -> Response | None:
    """An agent that does not know a price reports a cost of zero."""
    tokens, cost = used.tokens, (used.cost_usd or 0) * DOLLAR
    total = tokens.total + used.thoughts
    if not (total or cost) or total > MOST_TOKENS or not 0 <= cost <= MOST_COST:
        return None
    return (
        _storable(used.response),
        round(at * 1000),
        tokens.input,
        tokens.output + used.thoughts,
        tokens.cache_read,
        tokens.cache_write_5m,
        tokens.cache_write_1h,
        round(cost),
    )


def _largest(known: Response, new: Response) -> Response:
    return cast(Response, (new[0], min(known[1], new[1]), *map(max, known[2:], new[2:])))


def _storable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
