"""The notes that an agent leaves for the monitor, as JSON in HTML comments."""

import re
from collections.abc import Iterator

from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.events import Estimated

_COMMENT = re.compile(r"<!--((?:(?!<!--).){0,2000}?)-->", re.DOTALL)
_MOST_ROUNDS = 100


def without_comments(text: str) -> str:
    return (_COMMENT.sub("", text) if "<" in text else text).strip()


def estimates_in(text: str, at: float | None = None) -> Iterator[Estimated]:
    for marker in _markers(text, "irrlicht-eta"):
        total, completed = marker.whole("total_rounds"), marker.whole("completed_rounds")
        if total and completed is not None and completed <= total <= _MOST_ROUNDS:
            risk, confidence = marker.text("risk") or None, marker.number("confidence")
            yield Estimated(total, completed, risk, confidence, at=at)


def question_in(text: str) -> str:
    questions = [marker.text("question").strip() for marker in _markers(text, "irrlicht-question")]
    return next(filter(None, reversed(questions)), "")


def _markers(text: str, name: str) -> Iterator[Fields]:
    # One character is found many times sooner than a word.
    if "<" in text and name in text:
        for comment in _COMMENT.findall(text):
            if (marker := parse_json(comment)).text("marker") == name:
                yield marker
