"""The policy for sessions that Mjolnir runs. A wrong reading costs money, so doubt is None."""

from __future__ import annotations

from typing import Literal

from mjolnir.replies import cues
from mjolnir.replies.phrases import Phrases
from mjolnir.replies.provider_errors import read_notice
from mjolnir.replies.scanner import TAIL_LENGTH, Sentence, scan

Reading = Literal["question", "quota", "transient", "unfinished"]

_CLOSING_SENTENCES = 3
# With more before it, a question closes a piece of work unless the agent says it is stuck.
_BRIEF_REPLY_SENTENCES = 4


def read_reply(last_message: str) -> Reading | None:
    """Why a turn that the agent called finished is not, if its last message makes that plain."""
    if notice := read_notice(last_message):
        return notice
    sentences = scan(last_message)
    if not sentences:
        return None
    if _stops_midway(sentences):
        return "unfinished"
    is_whole = len(last_message) <= TAIL_LENGTH
    return "question" if _needs_answer(sentences, is_whole) else None


def _stops_midway(sentences: list[Sentence]) -> bool:
    last = sentences[-1]
    if last.block != "prose" or not cues.NEXT_STEP.opens(last.text):
        return False
    closing = sentences[-_CLOSING_SENTENCES:]
    return not (
        last.is_question
        or _any_has([last], cues.DEFERRED, cues.DELIVERING)
        or _is_promise(sentences)
        or _any_has(closing, cues.WAITING, cues.REQUEST, cues.AGREEING)
        or _any_has(sentences, cues.PLANNING)
        or any(each.is_question and each.has(cues.ADDRESSING) for each in sentences)
        # A run of announcements is a plan.
        or sum(cues.NEXT_STEP.opens(each.text) for each in closing) == _CLOSING_SENTENCES
    )


def _is_promise(sentences: list[Sentence]) -> bool:
    last = sentences[-1]
    is_lone_step = len(sentences) == 1 and cues.RUNNING.opens(last.text)
    return cues.PROMISE.opens(last.text) and not (last.has(cues.AT_ONCE) or is_lone_step)


def _needs_answer(sentences: list[Sentence], is_whole: bool) -> bool:
    asking = _last_asking(sentences)
    if asking is None:
        return False
    if len(sentences) == 1 and is_whole and cues.FOR_A_TASK.opens(sentences[0].text):
        return True
    before, ask, after = sentences[:asking], sentences[asking], sentences[asking + 1 :]
    is_quoted = any(each.introduces and each.has(cues.QUOTING) for each in [*before, ask])
    if is_quoted or ask.has(cues.OPTIONAL) or _any_has(after[:1], cues.ANSWERING):
        return False
    lead_in = [each for each in before if each.block != "item"][-_CLOSING_SENTENCES:]
    nearby = [each for each in [*lead_in, ask, *after] if not each.has(cues.OPTIONAL)]
    if _any_has(nearby, cues.BLOCKED):
        return True
    if not is_whole or _any_has(sentences, cues.DONE, cues.GREETING):
        return False
    if _any_has(nearby, cues.HOLDING):
        return True
    if _any_has(sentences, cues.PRESENTING):
        return False
    return _is_left_open(ask, after) and _is_about_the_task(ask, before, lead_in)


def _last_asking(sentences: list[Sentence]) -> int | None:
    """The index of the last question or request, if little but its options comes after."""
    allowance = _CLOSING_SENTENCES
    for index in reversed(range(len(sentences))):
        sentence = sentences[index]
        if sentence.block != "heading" and (sentence.is_question or sentence.has(cues.REQUEST)):
            return index
        allowance -= sentence.block in ("prose", "heading")
        if not allowance:
            break
    return None


def _is_left_open(ask: Sentence, after: list[Sentence]) -> bool:
    """A question to nobody, followed by more words, is one that the agent answers itself."""
    if not ask.is_question:
        return False
    remarks = [each for each in after if not each.text.startswith("(")]
    return not remarks or (ask.has(cues.ADDRESSING) and _are_options_or_a_reason(remarks))


def _are_options_or_a_reason(remarks: list[Sentence]) -> bool:
    return all(each.block == "item" for each in remarks) or (
        len(remarks) == 1 and remarks[0].has(cues.REASON)
    )


def _is_about_the_task(ask: Sentence, before: list[Sentence], lead_in: list[Sentence]) -> bool:
    if not ask.has(cues.CLARIFYING):
        return False
    is_brief = sum(each.block != "item" for each in before) <= _BRIEF_REPLY_SENTENCES
    return (is_brief and ask.block == "prose") or _any_has(lead_in, cues.OBSTACLE)


def _any_has(sentences: list[Sentence], *wanted: Phrases) -> bool:
    return any(sentence.has(cue) for cue in wanted for sentence in sentences)
