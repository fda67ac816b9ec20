"""The summary of a conversation that is given to an agent which cannot load it. Pure."""

from collections.abc import Iterable, Iterator

from mjolnir.model.transcript import Item

_OPENING = (
    "You are taking over this session from another agent. The working directory is as it left "
    "it. Below is your conversation with the user so far, oldest first, with long or old parts "
    "cut. It is a record: act on the user's new message, which follows it.\n\n<conversation>\n"
)
_CLOSING = "\n</conversation>"
_GAP = "[earlier messages left out]"
_SPEAKERS = {"user": "User", "agent": "Agent", "tool": "Tool", "plan": "Plan", "system": "Note"}

_VERBATIM_TURNS = 2
_OLD_MESSAGE_BYTES = 4000
_TOOL_BYTES = 2000


def handoff(first_prompt: Item, newest_first: Iterable[Item], limit_bytes: int) -> str:
    """It fits the limit, and reads no further back than it needs to.

    The first prompt is always there, since it says what the work is for.
    """
    room = limit_bytes - len((_OPENING + _CLOSING + _GAP).encode()) - 4
    # Half is left for the agent's own instructions and the turn that follows.
    room //= 2
    task = _entry(first_prompt, first_prompt.text, room // 4)
    room -= len(task.encode())
    entries = []
    for item, entry in _entries(newest_first, room // 3):
        if item.position <= first_prompt.position:
            break
        room -= len(entry.encode()) + 2
        if room < 0:
            entries.append(_GAP)
            break
        entries.append(entry)
    return _OPENING + "\n\n".join([task, *reversed(entries)]) + _CLOSING


def _entries(newest_first: Iterable[Item], largest: int) -> Iterator[tuple[Item, str]]:
    turns = 0
    for item in newest_first:
        is_recent = turns < _VERBATIM_TURNS
        if item.role == "tool":
            text = item.text if is_recent else item.text.partition("\n")[0]
            yield item, _entry(item, text, _TOOL_BYTES)
        elif item.role in _SPEAKERS:
            yield item, _entry(item, item.text, largest if is_recent else _OLD_MESSAGE_BYTES)
        turns += item.role == "user"


def _entry(item: Item, text: str, limit_bytes: int) -> str:
    """Indented, so that nothing that was said can pass for the start of another entry."""
    if item.role == "user" and item.attachments:
        paths = (f"$MJ_ATTACHMENTS/{each.id}/{each.name}" for each in item.attachments)
        text += f"\n[Attached: {', '.join(paths)}]"
    data = text.strip().replace("\n", "\n  ").encode()
    if len(data) > limit_bytes:
        half = limit_bytes // 2
        data = data[:half] + b" [...] " + data[-half:]
    return f"{_SPEAKERS[item.role]}: {data.decode(errors='ignore')}"
