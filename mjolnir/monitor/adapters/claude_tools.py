"""What Claude Code's tool calls say about its tasks, questions and background work."""

from collections.abc import Iterator

from attrs import asdict

from mjolnir.monitor import events
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import LineContext
from mjolnir.monitor.adapters.markers import estimates_in

Events = Iterator[events.AgentEvent]

_REFUSAL = "The user doesn't want to proceed"
# The person refused, but said what to do instead, so the turn goes on.
_REDIRECTION = "the user said"
_STOPPING_TOOLS = ("TaskStop", "KillShell", "KillBash")
_STATUSES = ("pending", "in_progress", "completed", "deleted")
_FINISHED = ("completed", "failed", "killed")
_MOST_REMEMBERED = 100


def opened(block: Fields, source: LineContext, at: float | None) -> Events:
    call, name, given = block.text("id"), block.text("name"), block.at("input")
    questions = given.each("questions")
    yield events.ToolOpened(call, name, questions[0].text("question") if questions else "", at=at)
    yield from estimates_in(given.text("description"), at)
    if name == "TaskCreate":
        # Its number comes with the result, and is nearly always the next one.
        number = source.memory["tasks"] = source.memory.get("tasks", 0) + 1
        task = _task(str(number), given, given.text("subject"))
        creating = [*source.memory.get("creating", []), [call, asdict(task)]]
        source.memory["creating"] = creating[-_MOST_REMEMBERED:]
        yield events.TaskChanged(task, at=at)
    elif name == "TaskUpdate":
        task_id = given.text("taskId") or str(given.count("taskId"))
        yield events.TaskChanged(_task(task_id, given, given.text("subject") or None), at=at)
    elif name == "TodoWrite":
        todos = enumerate(given.each("todos"), 1)
        tasks = tuple(_task(str(number), todo, todo.text("content")) for number, todo in todos)
        yield events.TasksListed(tasks, at=at)
    elif name in _STOPPING_TOOLS:
        yield from child_ended(given.text("task_id") or given.text("shell_id"), source, at)


def closed(block: Fields, result: Fields, source: LineContext, at: float | None) -> Events:
    call, has_failed = block.text("tool_use_id"), block.flag("is_error")
    refusal = block.prose("content") if has_failed else ""
    is_denied = refusal.startswith(_REFUSAL) and _REDIRECTION not in refusal
    yield events.ToolClosed(call, is_denied, at=at)
    if source.memory.get("creating"):
        yield from _task_created(call, result.text("task", "id"), has_failed, source, at)
    if process := result.text("backgroundTaskId"):
        yield events.ChildStarted(process, "process", at=at)
    elif (agent := result.text("agentId")) and result.flag("isAsync"):
        source.memory["agents"] = [*source.memory.get("agents", []), agent][-_MOST_REMEMBERED:]
    elif agent and result.get("status") == "completed":
        yield from child_ended(agent, source, at)
    elif result.get("task", "status") in _FINISHED and (task := result.text("task", "task_id")):
        yield from child_ended(task, source, at)
    elif result.get("status") in _FINISHED and (shell := result.text("shellId")):
        yield from child_ended(shell, source, at)


def child_ended(child: str, source: LineContext, at: float | None) -> Events:
    """The same news comes several times, and does not say which kind of child it is about."""
    yield events.ChildEnded(child, at=at)
    yield events.ChildEnded(f"agent-{child}", at=at)
    if child in source.memory.get("agents", ()):
        source.memory["agents"].remove(child)
        pending = source.memory["pending"] = max(0, source.memory.get("pending", 0) - 1)
        yield events.Described(background_agents=pending, at=at)


def _task(task_id: str, given: Fields, subject: str | None) -> events.ListedStep:
    status = given.get("status")
    return events.ListedStep(
        task_id,
        subject,
        status if status in _STATUSES else None,
        given.text("description") or None,
        given.text("activeForm") or None,
    )


def _task_created(
    call: str, task_id: str, has_failed: bool, source: LineContext, at: float | None
) -> Events:
    creating = dict(source.memory["creating"])
    guess = creating.pop(call, None)
    source.memory["creating"] = [list(each) for each in creating.items()]
    if guess is None or not (has_failed or task_id):
        return
    taken = source.memory.get("numbered", [])
    if guess["id"] != task_id and guess["id"] not in taken:
        yield events.TaskChanged(events.ListedStep(guess["id"], status="deleted"), at=at)
    if task_id:
        source.memory["numbered"] = [*taken, task_id][-_MOST_REMEMBERED:]
        source.memory["tasks"] = max(source.memory["tasks"], _number(task_id))
        yield events.TaskChanged(events.ListedStep(**{**guess, "id": task_id}), at=at)


def _number(task_id: str) -> int:
    return int(task_id) if task_id.isdecimal() and len(task_id) < 10 else 0
