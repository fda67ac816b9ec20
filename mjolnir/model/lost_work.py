"""The messages about work that was lost when a session went back to a checkpoint. Pure."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

_LISTED_PROMPTS = 5
_EXCERPT_CHARACTERS = 80


def describe_loss(cause: str | None, saved_at_ms: int, prompts: Sequence[str]) -> str:
    """`prompts` are those of the turns that came after the checkpoint."""
    saved = datetime.fromtimestamp(saved_at_ms // 1000, UTC)
    loss = (
        f"the session's files were lost{f' ({cause})' if cause else ''}. It is back as it was at "
        f"{saved:%Y-%m-%d %H:%M:%S} UTC, without "
    )
    if not prompts:
        return f"{loss}any file that was uploaded or edited by hand since. Every turn was saved"
    listed = [_excerpt(each) for each in prompts[:_LISTED_PROMPTS]]
    more = [f"and {len(prompts) - len(listed)} more"] if len(prompts) > len(listed) else []
    turns = f"{len(prompts)} later turn{'s' * (len(prompts) > 1)}"
    return f"{loss}the work of {turns}: {', '.join(listed + more)}"


def for_the_agent(loss: str) -> str:
    return (
        f"[From Mjolnir, which runs this session: {loss}. Look at the files before you rely on "
        "what you remember of them.]"
    )


def _excerpt(prompt: str) -> str:
    line = " ".join(prompt.split())
    cut = line if len(line) <= _EXCERPT_CHARACTERS else f"{line[: _EXCERPT_CHARACTERS - 1]}…"
    return json.dumps(cut, ensure_ascii=False)
