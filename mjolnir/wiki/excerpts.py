"""The parts of a conversation that are shown: a snippet, the hits of a search, a brief. Pure."""

from collections import deque
from collections.abc import Iterable
from itertools import islice

from mjolnir.model.wiki import Message, Query, WikiEntry, clipped
from mjolnir.shapes.wiki import Block, Hits

_SNIPPET_CHARACTERS = 160
_MOST_BLOCKS = 200
_MOST_HITS = 100
_SPEAKERS = {"user": "User", "agent": "Agent", "system": "Note", "plan_proposal": "Plan"}
_GAP = "*Earlier messages are left out.*"


def snippet(text: str, at: int) -> str:
    start = _window(text, at, _SNIPPET_CHARACTERS)
    end = start + _SNIPPET_CHARACTERS
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def hits(messages: Iterable[Message], total: int, query: Query, context: int, width: int) -> Hits:
    """Each message that has a term, with `context` messages on either side."""
    blocks: list[Block] = []
    before: deque[tuple[int, Message]] = deque(maxlen=context + 1)
    shown = owed = 0
    for numbered in enumerate(messages):
        before.append(numbered)
        owed = context + 1 if query.finder.search(numbered[1].text) else owed - 1
        while before and owed > 0 and len(blocks) < _MOST_BLOCKS:
            number, message = before.popleft()
            blocks.append(_block(message, query, width, number - shown))
            shown = number + 1
        if len(blocks) == _MOST_BLOCKS:
            break
    return Hits(tuple(blocks), total - shown)


def brief(entry: WikiEntry, first: Message, newest_first: Iterable[Message], limit: int) -> str:
    """How it began, and as much of how it ended as fits in `limit` characters."""
    facts = f"Project: {entry.project or 'unknown'}. Agent: {entry.harness or entry.tool}."
    opening = [f"# {entry.title}", facts, _quoted(first, limit // 4)]
    room = limit - sum(len(each) + 2 for each in (*opening, _GAP))
    latest: list[str] = []
    for message in newest_first:
        if message == first:
            break
        latest.append(_quoted(message, limit // 4))
        if (room := room - len(latest[-1]) - 2) < 0:
            latest[-1] = _GAP
            break
    return "\n\n".join([*opening, *reversed(latest)])[:limit]


def _window(text: str, at: int, width: int) -> int:
    return max(min(at - width // 4, len(text) - width), 0)


def _block(message: Message, query: Query, width: int, omitted: int) -> Block:
    found = query.finder.search(message.text)
    start = _window(message.text, found.start() if found else 0, width)
    text = message.text[start : start + width]
    matches = islice(query.finder.finditer(message.text, start), _MOST_HITS)
    spans = ((each.start() - start, min(each.end() - start, len(text))) for each in matches)
    inside = tuple(span for span in spans if span[0] < len(text))
    return Block(message.role, text, inside, omitted, len(text) < len(message.text))


def _quoted(message: Message, limit: int) -> str:
    """As a block quote, so that nothing that was said can pass for another message."""
    lines = message.text.strip().splitlines()
    # Of a tool's call, only what was called.
    shown = lines[:1] if message.role in ("tool", "terminal") else lines
    speaker = _SPEAKERS.get(message.role, message.role.capitalize())
    return f"**{speaker}**\n> " + clipped("\n> ".join(shown), limit)
