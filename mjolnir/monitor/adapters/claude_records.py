"""What each line of a Claude Code transcript says."""

import re
from collections.abc import Iterator

from mjolnir.harnesses.claude_usage import model_of, responses_in
from mjolnir.model.tokens import Tokens
from mjolnir.monitor import events
from mjolnir.monitor.adapters import claude_tools
from mjolnir.monitor.adapters.common import line_name
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import LineContext

Events = Iterator[events.AgentEvent]

# Not `tool_use`: every block of a response carries it, those before the call included.
_FINAL_STOPS = ("end_turn", "stop_sequence", "refusal")
_NOT_PROMPTS = (
    "<local-command",
    "<command-name>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
)
_INTERRUPT = "[Request interrupted by user"
_NOTIFICATION = "<task-notification>"
_COMMAND_PART = re.compile(r"<command-(?:name|args)>([^<]*)")


def events_of(record: Fields, source: LineContext) -> Events:
    at = record.time("timestamp")
    if record.flag("isSidechain") and source.transcript.parent_id is None:
        # An old release writes a sub-agent's lines among its parent's.
        yield from _used(record, source, at)
        return
    yield from _facts(record, source, at)
    match record.get("type"):
        case "assistant":
            yield from _assistant(record, source, at)
        case "user":
            yield from _used(record, source, at)
            yield from _user(record, source, at)
        case "system":
            yield from _system(record, source, at)
        case "queue-operation":
            yield from _notification(record.text("content"), source, at)
        case "attachment":
            yield from _notification(record.prose("attachment", "prompt"), source, at)


def usage_of(record: Fields, source: LineContext) -> Events:
    at = record.time("timestamp")
    if record.get("type") == "assistant":
        yield from _facts(record, source, at)
    yield from _used(record, source, at)


def _facts(record: Fields, source: LineContext, at: float | None) -> Events:
    facts = [record.text("cwd"), record.text("gitBranch"), record.text("version")]
    if any(facts) and facts != source.memory.get("facts"):
        source.memory["facts"] = facts
        cwd, branch, version = (fact or None for fact in facts)
        yield events.Described(cwd, branch, agent_version=version, at=at)
    if mode := record.text("permissionMode"):
        yield events.Described(permission_mode=mode, at=at)


def _used(record: Fields, source: LineContext, at: float | None) -> list[events.Used]:
    used = []
    for number, (name, model, counts) in enumerate(responses_in(record.get(), source.memory)):
        response = name or f"{line_name(source)}:{number}".removesuffix(":0")
        used.append(events.Used(response, Tokens(*counts), model or None, at=at))
    return used


def _assistant(record: Fields, source: LineContext, at: float | None) -> Events:
    message = record.at("message")
    used = _used(record, source, at)
    context_tokens = used[0].tokens.total if used else None
    yield events.Described(
        model=model_of(record.get()) or None, context_tokens=context_tokens, at=at
    )
    yield from used
    text = message.prose("content")
    if record.flag("isApiErrorMessage"):
        kind = record.text("error") or "provider"
        yield events.Errored(text, kind, "terminal", record.whole("apiErrorStatus"), at=at)
        return
    yield events.Said(text, at=at) if text else events.Worked(at=at)
    for block in message.each("content"):
        if block.get("type") == "tool_use":
            yield from claude_tools.opened(block, source, at)
    if message.get("stop_reason") in _FINAL_STOPS:
        yield events.TurnFinished(explicit=False, at=at)


def _user(record: Fields, source: LineContext, at: float | None) -> Events:
    blocks = record.each("message", "content")
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield from claude_tools.closed(block, record.at("toolUseResult"), source, at)
    text = record.prose("message", "content").lstrip()
    if text.startswith(_INTERRUPT):
        yield events.Interrupted(denial=text.startswith(f"{_INTERRUPT} for tool use"), at=at)
    elif text.startswith(_NOTIFICATION) or record.get("origin", "kind") == "task-notification":
        yield from _notification(text, source, at)
    elif (text or blocks) and not results and _is_typed(record, text):
        if text.startswith("<command-message>"):
            text = " ".join(_COMMAND_PART.findall(text))
        yield events.Prompted(text, at=at)


def _is_typed(record: Fields, text: str) -> bool:
    return not (
        record.flag("isMeta") or record.flag("isCompactSummary") or text.startswith(_NOT_PROMPTS)
    )


def _notification(text: str, source: LineContext, at: float | None) -> Events:
    if _NOTIFICATION in text[:1000]:
        for child in re.findall(r"<task-id>([^<]{1,200})</task-id>", text):
            yield from claude_tools.child_ended(child, source, at)


def _system(record: Fields, source: LineContext, at: float | None) -> Events:
    match record.get("subtype"):
        case "turn_duration":
            pending = source.memory["pending"] = record.count("pendingBackgroundAgentCount")
            yield events.Described(background_agents=pending, at=at)
            yield events.TurnFinished(at=at)
        case "stop_hook_summary":
            yield events.TurnFinished(at=at)
        case "compact_boundary":
            compaction = record.at("compactMetadata")
            yield events.Described(context_tokens=compaction.whole("postTokens"), at=at)
            if compaction.get("trigger") == "manual":
                yield events.TurnFinished(at=at)
        case "api_error":
            yield _retry(record, at)


def _retry(record: Fields, at: float | None) -> events.Errored:
    error = record.at("error")
    # Newer releases give the provider's answer only as text, after its status.
    answer = error.at("error") or parse_json(error.text("message").partition(" ")[2])
    detail = answer.at("error") or answer
    return events.Errored(
        detail.text("message") or error.text("message") or error.text("cause", "code"),
        detail.text("type") or None,
        "retrying",
        error.whole("status"),
        record.whole("retryAttempt"),
        record.whole("maxRetries"),
        record.whole("retryInMs"),
        at=at,
    )
