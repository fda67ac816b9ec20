"""Reading a reviewer's reply. Whatever is in doubt is not a list of findings. Pure."""

import re

import orjson

from mjolnir.delegation.prompts import clipped

MAX_FINDINGS = 50

_FINDING_CHARACTERS = 1500
_OPENING = re.compile(r'\{\s*"findings"\s*:')


def findings_in(reply: str) -> tuple[str, ...] | None:
    """None unless the reply ends with its only list of findings, fenced or not."""
    if (opening := _OPENING.search(reply)) is None:
        return None
    text = reply[opening.start() :].rstrip().rstrip("`")
    try:
        answer = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    listed = answer["findings"]
    if not isinstance(listed, list) or len(listed) > MAX_FINDINGS:
        return None
    if not listed:
        # Another member could say that the review was not done, or repeat this one.
        return () if "".join(text.split()) == '{"findings":[]}' else None
    return tuple(clipped(_as_text(each), _FINDING_CHARACTERS) for each in listed)


def _as_text(finding: object) -> str:
    """A finding in a shape that was not asked for is still a finding."""
    return finding if isinstance(finding, str) else orjson.dumps(finding).decode()
