"""What an agent prints outside the protocol: kept in a bounded log, with no secret in it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from mjolnir.system.worker_directory import open_private

LOG_BYTES = 2**18
_QUOTED_CHARACTERS = 2000
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)


def secrets_in(configured: Mapping[str, str], inherited: Mapping[str, str]) -> set[str]:
    """Values under a telling name, and any long configured value that is not a path."""
    named = [*configured.items(), *inherited.items()]
    values = {value for name, value in named if _SECRET_NAME.search(name)}
    values |= {value for value in configured.values() if len(value) >= 8 and value[0] != "/"}
    lines = {line.strip() for value in values for line in value.splitlines()}
    # Hiding "1" or "true" would only garble the text.
    lines = {line for line in lines if len(line) > 5}
    return lines | {json.dumps(line)[1:-1] for line in lines}


class Redactor:
    """Hides secrets in a text, or in one stream of text."""

    def __init__(self, secrets: set[str]) -> None:
        self._secrets = sorted(secrets, key=len, reverse=True)
        self.unfinished = ""

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text

    def feed(self, text: str) -> str:
        """What is safe to show so far, since a read can end in the middle of a secret."""
        text = self.redact(self.unfinished + text)
        longest = len(self._secrets[0]) if self._secrets else 0
        safe = max(text.rfind("\n") + 1, len(text) - longest)
        self.unfinished = text[safe:]
        return text[:safe]

    def flush(self) -> str:
        text, self.unfinished = self.unfinished, ""
        return text


class AgentLog:
    def __init__(self, path: str, secrets: set[str]) -> None:
        self._path = path
        self._secrets = secrets
        self._stderr = Redactor(secrets)
        self._recent = ""

    def redact(self, text: str) -> str:
        return self._stderr.redact(text)

    def redactor(self) -> Redactor:
        return Redactor(self._secrets)

    def log(self, text: str) -> None:
        self._write(self.redact(text) + "\n")

    def stderr(self, text: str) -> None:
        text = self._stderr.feed(text)
        self._recent = (self._recent + text)[-_QUOTED_CHARACTERS:]
        self._write(text)

    def recent_stderr(self) -> str:
        """The end of what the agent has written to standard error since `forget_stderr`."""
        return (self._recent + self._stderr.unfinished).strip()[-_QUOTED_CHARACTERS:]

    def forget_stderr(self) -> None:
        self._recent = ""

    def stderr_closed(self) -> None:
        if self._stderr.unfinished:
            self.stderr("\n")

    def _write(self, text: str) -> None:
        data = text[-LOG_BYTES:].encode(errors="replace")[-LOG_BYTES:]
        # A log that cannot be written is no reason to disturb the session.
        with suppress(OSError):
            if os.path.exists(self._path) and os.path.getsize(self._path) + len(data) > LOG_BYTES:
                os.replace(self._path, f"{self._path}.1")
            with open(self._path, "ab", opener=open_private) as file:
                file.write(data)
