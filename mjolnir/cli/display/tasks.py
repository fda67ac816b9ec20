"""Tasks and the backlog's report, in words."""

from collections.abc import Sequence

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import counted, note, one_line, print_table, say
from mjolnir.cli.options.budgets import budget_in_words, dollars
from mjolnir.client.shapes import TaskReport, TaskView

_OUTPUT_LINES = 20


def print_tasks(tasks: Sequence[TaskView]) -> None:
    rows = (
        (
            *(each.task_id, each.state, (each.session_id or "-")[:SHORT_ID]),
            *(one_line(each.title, 48), one_line(each.reason or "", 160)),
        )
        for each in tasks
    )
    print_table(rows, ("TASK", "STATE", "SESSION", "TITLE", "DETAIL"))


def print_task(task: TaskView) -> None:
    facts = {
        "task": task.task_id,
        "state": ": ".join(filter(None, [task.state, task.reason])),
        "project": f"{task.project_directory}, from {task.branch}",
        "runs with": f"{task.profile_id or ' or '.join(task.profile_ids)} on {task.target_id}",
        "session": task.session_id,
        "check": task.check,
        "then": task.then,
        "issue": task.issue,
        "after": ", ".join(task.after),
        "when": task.cron or (task.when == "spare" and "on spare quota"),
        "budget": budget_in_words(task.budget),
        "cost": task.cost_usd and dollars(task.cost_usd),
    }
    print_table((name, value) for name, value in facts.items() if value)
    say(f"\n{task.text}")
    if task.output:
        say("\n" + "\n".join(f"  {line}" for line in task.output.splitlines()[-_OUTPUT_LINES:]))


def print_report(app: App, report: TaskReport) -> None:
    for heading, tasks in (("Done", report.done), ("Needs you", report.needs_person)):
        if tasks:
            say(f"{heading} ({len(tasks)})", bold=True)
            print_tasks(tasks)
            say()
    paused = " The backlog is paused." if report.paused else ""
    say(
        f"{counted(len(report.done), 'task')} done, {report.running} running and "
        f"{report.queued} queued, for {dollars(report.cost_usd)}.{paused}"
    )
    for each in report.quota:
        hours = each.window_minutes / 60
        window = f"{hours / 24:g}-day" if hours >= 24 else f"{hours:g}-hour"
        say(f"The {window} quota of {each.profile_id} rose by {each.percent:.0f} points.")
    if report.needs_person:
        first = report.needs_person[0].task_id
        note(f"`{app.command_line('task show')} {first}` says more.")
