"""The prompt that the worker sends by itself after a turn: a retry, or a continuation. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mjolnir.worker.journal.index import JournalIndex
from mjolnir.worker.turns.outcome import TurnVerdict, is_slash_command
from mjolnir.worker.turns.preambles import carrying, joined_text

if TYPE_CHECKING:
    from mjolnir.protocol.commands import PromptCommand

MAX_CONTINUATIONS = 3

_CONTINUE = (
    "[continuation] Your last reply announced work that is not done yet. Carry on with it. "
    "If it is done, or you need an answer first, say so and stop."
)
_RESUME = (
    "[retry] A provider error cut off your last attempt at this request. "
    "Do not redo the steps that are finished.\n\n"
)


class AutomaticPromptPolicy(NamedTuple):
    retry_delays_ms: Sequence[int]
    continues: bool


def automatic_prompt(
    policy: AutomaticPromptPolicy,
    index: JournalIndex,
    verdict: TurnVerdict,
    called_tools: bool,
    now_ms: int,
) -> PromptCommand | None:
    """The prompt to follow the running turn, if one should."""
    state = index.state
    assert state.turn
    if verdict.transient:
        prompt = index.commands[state.turn.command_id]
        attempt = prompt.get("attempt", 0)
        if attempt < len(policy.retry_delays_ms):
            steered = [index.commands[key] for key, into in state.steered.items() if into]
            again = {"text": _text_again(prompt["text"], called_tools)}
            retry: PromptCommand = {
                "kind": "prompt",
                "origin": "retry",
                "text": joined_text([again, *steered]),
                "attempt": attempt + 1,
                "not_before_ms": now_ms + policy.retry_delays_ms[attempt],
            }
            return carrying(retry, [prompt, *steered])
    allowed = policy.continues and state.continuations < MAX_CONTINUATIONS
    if verdict.unfinished and allowed and not state.queue:
        return {"kind": "prompt", "origin": "continuation", "text": _CONTINUE}
    return None


def _text_again(text: str, called_tools: bool) -> str:
    if called_tools and not text.startswith(_RESUME) and not is_slash_command(text):
        return _RESUME + text
    return text
