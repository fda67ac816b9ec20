"""POST /sessions/{id}/check"""

from typing import Any, Literal

from attrs import Attribute, field, frozen
from klein import Klein

from mjolnir.api.control import validators
from mjolnir.model.errors import Invalid
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.work.checks import Checks
from mjolnir.web.contract import keywords
from mjolnir.web.handlers import typed

_COMMAND_BYTES = 2**16


@keywords(minLength=1, maxLength=_COMMAND_BYTES)
def _command(body: object, field: "Attribute[Any]", text: str) -> None:
    if not text.strip() or "\0" in text or len(text.encode()) > _COMMAND_BYTES:
        raise Invalid(f"`{field.name}` cannot be blank, hold a NUL, or pass {_COMMAND_BYTES} bytes")


@frozen
class CheckRequest:
    command: str = field(validator=_command)
    timeout_secs: int = field(default=600, validator=validators.wait_seconds)


@frozen
class Checked:
    """`output` is the end of what the command printed. A signal's status is 128 plus its number."""

    outcome: Literal["passed", "failed", "timeout"]
    exit_status: int
    output: str
    elapsed_ms: int


@frozen
class ChecksResource:
    app = Klein()

    _registry: Registry
    _checks: Checks

    @app.route("/sessions/<session_id>/check", methods=["POST"])
    @typed()
    async def check(self, session_id: str, body: CheckRequest) -> Checked:
        """Run a shell command in the checkout, between turns. Hanging up stops it."""
        session = await self._registry.find(session_id)
        done = await self._checks.run(session, body.command, body.timeout_secs)
        return Checked(done["outcome"], done["exit_status"], done["output"], done["elapsed_ms"])
