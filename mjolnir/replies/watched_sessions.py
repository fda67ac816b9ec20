"""The policy for watched sessions. A wrong reading costs a glance, so doubt is yes."""

from __future__ import annotations

from mjolnir.replies import cues
from mjolnir.replies.phrases import Phrases
from mjolnir.replies.scanner import scan

SCANNED_LENGTH = 400
_CLOSING_SENTENCES = 2

_RHETORICAL = Phrases("because|since")
_INVITING = Phrases(
    r"let me know|lmk|please \w+|(?:could|can|would|will) you|awaiting|tell me",
    r"once you|(?:when|whenever) you(?:'re| are) ready|ready for (?:your )?(?:review|feedback)",
    r"^(?:confirm|verify|check) (?:that|whether|if)|(?<!to )confirm that",
    r"you to confirm|(?:ping|notify) me",
    r"wait(?:ing)? (?:for|on) (?:you|your)|i(?:'ll| will) wait(?! for| on| until)",
    r"need your|your (?:call|go-ahead|approval|confirmation|sign-off)|up to you|say the word",
)


def asks_for_input(last_message: str) -> bool:
    sentences = [each for each in scan(last_message, SCANNED_LENGTH) if each.text]
    following = [each.text for each in sentences[1:]] + [""]
    return any(
        each.is_question and not _RHETORICAL.opens(after)
        for each, after in zip(sentences, following)
    ) or any(
        each.has(_INVITING) or each.has(cues.BLOCKED) for each in sentences[-_CLOSING_SENTENCES:]
    )
