"""Recording a notice for each host that a sandbox's proxy refuses."""

from __future__ import annotations

import asyncio

from mjolnir.worker.journal.writer import Journal

_MOST_HOSTS = 50
_LONGEST_NAME = 260


class RefusedHosts:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._seen: set[str] = set()

    async def record_refusal(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """The proxy waits for the connection to close, so the notice precedes the turn's end."""
        host = (await reader.read(_LONGEST_NAME)).decode(errors="replace")
        if host and host not in self._seen and len(self._seen) < _MOST_HOSTS:
            self._seen.add(host)
            text = f"The sandbox refused {host}, which is not among the target's `allowed_hosts`."
            if len(self._seen) == _MOST_HOSTS:
                text += " Further hosts will not be listed."
            self._journal.append({"type": "notice", "text": text})
        writer.close()
