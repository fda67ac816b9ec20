"""A permission request in words: the reason, command, paths and diff that it would allow. Pure."""

from __future__ import annotations

import json
from collections.abc import Iterator

from mjolnir.protocol import Json
from mjolnir.protocol.frames import encode
from mjolnir.protocol.json_values import as_object, as_objects, as_text

_HEADLINE_BYTES = 2000
_DETAIL_BYTES = 48_000
_COMPARED_PAIRS = 10**6


def headline(call: Json) -> str:
    """The call's title, with the paths that it changes if the title does not name them."""
    title = as_text(call.get("title")) or "The agent asks to use a tool."
    if call.get("kind") in ("edit", "delete", "move"):
        unnamed = [path for path in _paths(call) if path.rpartition("/")[2] not in title]
        title += f": {', '.join(unnamed)}" if unnamed else ""
    return clipped(title, _HEADLINE_BYTES)


def details(call: Json, request: Json) -> str | None:
    """What matters most comes first, since a huge diff is cut at its end."""
    content = as_objects(call.get("content"))
    diffs = [each for each in content if each.get("type") == "diff"]
    arguments = call.get("rawInput")
    if not isinstance(arguments, dict):
        arguments = {} if arguments is None else {"input": arguments}
    title, reason = as_text(call.get("title")) or "", _reason(request)
    shown = {"reason": reason, "paths": ", ".join(_paths(call))}
    lines = [f"{name}: {value}" for name, value in shown.items() if value]
    if len(encode(title)) > _HEADLINE_BYTES and title not in arguments.values():
        lines.append(title)
    in_diffs = [diff.get(side) for diff in diffs for side in ("path", "oldText", "newText")]
    for name, value in arguments.items():
        if value != reason and value not in in_diffs:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"{name}: {text}")
    notes = (as_text(as_object(each.get("content")).get("text")) for each in content)
    lines += [note for note in notes if note and note != reason and note not in arguments.values()]
    lines += [line for diff in diffs for line in _diff_lines(diff)]
    return clipped("\n".join(lines), _DETAIL_BYTES) or None


def clipped(text: str, most_bytes: int) -> str:
    kept = text[:most_bytes]
    while len(encode(kept)) > most_bytes:
        kept = kept[: len(kept) * 3 // 4]
    return text if kept == text else f"{kept}… ({len(text) - len(kept)} more characters)"


def _reason(request: Json) -> str | None:
    """Claude and Codex give it in an extension."""
    for name in ("_meta", "jetbrains", "air", "permission"):
        request = as_object(request.get(name))
    return as_text(request.get("description"))


def _paths(call: Json) -> list[str]:
    places = as_objects(call.get("locations")) + as_objects(call.get("content"))
    return list(dict.fromkeys(filter(None, (as_text(each.get("path")) for each in places))))


def _diff_lines(diff: Json) -> Iterator[str]:
    from difflib import unified_diff

    path, before = as_text(diff.get("path")) or "", as_text(diff.get("oldText"))
    old, new = (before or "").splitlines(), (as_text(diff.get("newText")) or "").splitlines()
    yield f"--- {'/dev/null' if before is None else path}"
    yield f"+++ {path}"
    # Comparing is quadratic, so the lines that begin and end both texts are taken off first.
    for _ in range(2):
        same = next(
            (n for n, (a, b) in enumerate(zip(old, new)) if a != b), min(len(old), len(new))
        )
        old, new = old[max(same - 3, 0) :][::-1], new[max(same - 3, 0) :][::-1]
    if len(old) * len(new) > _COMPARED_PAIRS:
        yield from [f"-{line}" for line in old] + [f"+{line}" for line in new]
    else:
        hunks = list(unified_diff(old, new, lineterm=""))[3:]
        yield from ("…" if line.startswith("@@") else line for line in hunks)
