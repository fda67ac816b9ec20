"""A session's last prompt and last reply."""

import re
from functools import lru_cache
from zlib import crc32

from attrs import Factory, define

from mjolnir.monitor.adapters.markers import question_in, without_comments
from mjolnir.monitor.reading.bounds import one_line
from mjolnir.monitor.reading.confidence import Confidence
from mjolnir.replies.watched_sessions import SCANNED_LENGTH, asks_for_input

_SHOWN_LENGTH = 200
_HEADLINE_LENGTH = 70
_TOPIC_WORDS = 5
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n")
_MARKUP = re.compile(r"[*`]|^[\s#>-]+")


@define
class Messages:
    task_summary: str = ""
    last_text: str = ""
    last_checksum: int | None = None
    closing: str = ""
    """The end of this turn's last message."""
    marked_question: str = ""
    confidence: Confidence = Factory(Confidence)

    def prompted(self, text: str) -> None:
        self.task_summary = self.task_summary or one_line(text, _SHOWN_LENGTH)
        self.forget_question()

    def forget_question(self) -> None:
        self.closing, self.marked_question, self.last_checksum = "", "", None

    def is_repeat(self, message: str) -> bool:
        """A hook and the transcript both bring a turn's last message."""
        return self.last_checksum is not None and _checksum(message) == self.last_checksum

    def said(self, message: str) -> str:
        """Returns the text that it adds."""
        if self.is_repeat(message):
            return ""
        if text := without_comments(message):
            self.last_text = text if len(text) <= _SHOWN_LENGTH else "…" + text[-_SHOWN_LENGTH:]
            # One more character tells the scanner that it has only a tail.
            self.closing, self.marked_question = text[-SCANNED_LENGTH - 1 :], ""
            self.last_checksum = _checksum(message)
        if question := question_in(message):
            self.marked_question = one_line(question, _SHOWN_LENGTH)
        return text

    @property
    def question(self) -> str:
        """Empty unless the agent asks for input."""
        return self.marked_question or _request_in(self.closing)

    @property
    def intent_headline(self) -> str:
        return one_line(next(iter(_sentences(self.task_summary)), ""), _HEADLINE_LENGTH)

    def headline(self, question: str) -> str:
        topic = " ".join(self.intent_headline.split()[:_TOPIC_WORDS]).rstrip(".,:;!?…")
        return f"{topic}: {question}" if topic and question else question


def _checksum(message: str) -> int:
    return crc32(message.strip().encode(errors="replace"))


def _sentences(text: str) -> list[str]:
    plain = (_MARKUP.sub("", part).strip() for part in _SENTENCE_BREAK.split(text.replace("*", "")))
    return [each for each in plain if each]


@lru_cache(256)
def _request_in(text: str) -> str:
    if not asks_for_input(text):
        return ""
    sentences = _sentences(text)
    asking = [each for each in sentences if each.endswith("?")] or [
        each for each in sentences if asks_for_input(each)
    ]
    return one_line(asking[-1] if asking else text[-_SHOWN_LENGTH:], _SHOWN_LENGTH)
