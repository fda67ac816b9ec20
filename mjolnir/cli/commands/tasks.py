"""`mj task`, which queues work to be done unattended."""

import os
from typing import Any

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import Failure, counted, note, print_json, print_reply, say
from mjolnir.cli.display.tasks import print_report, print_task, print_tasks
from mjolnir.cli.options.budgets import budget_of, budget_options
from mjolnir.cli.options.shared import (
    attach_option,
    complete_profile,
    complete_target,
    json_option,
    read_text,
    stacked,
    text_input,
)
from mjolnir.cli.sessions.creating import with_defaults
from mjolnir.client.api import LONG_SILENCE_SECONDS, new_command_id, route
from mjolnir.client.json_object import given, if_set, read
from mjolnir.client.shapes import AddedTasks, CreateRequest, TaskList, TaskReport, TaskView
from mjolnir.zones import local_zone_name

_LISTED_ENDED = 20

_task_argument = click.argument("task_id", metavar="TASK")
_settings = stacked(
    click.option(
        "--profile",
        "profile_ids",
        metavar="ID",
        multiple=True,
        shell_complete=complete_profile,
        help="The agent and account. Given several, it takes one that has quota.",
    ),
    click.option(
        "--target", "target_id", metavar="ID", shell_complete=complete_target, help="Where it runs."
    ),
    click.option("--model", help="The model to use."),
    click.option("--effort", help="The model's reasoning effort."),
    click.option("--branch", help="The branch to start from. By default, the current one."),
    click.option("--check", metavar="COMMAND", help="What must pass. By default, the project's."),
    click.option(
        "--check-timeout",
        "check_timeout_secs",
        metavar="SECONDS",
        type=click.IntRange(1),
        help="The default is 1800.",
    ),
    click.option("--rounds", type=click.IntRange(0), help="How often a failed check goes back: 3."),
    click.option(
        "--then",
        type=click.Choice(["land", "pr", "merge", "nothing"]),
        help="`pr` opens a pull request. `merge` also merges it, once green and approved.",
    ),
    click.option("--after", metavar="TASK", multiple=True, help="Start once this task is done."),
    click.option(
        "--when", type=click.Choice(["now", "spare"]), help="`spare` waits for spare quota."
    ),
    click.option(
        "--at", metavar="TIME", help="Start no sooner, such as 02:30 or '2027-03-14 02:30'."
    ),
    click.option("--cron", metavar="LINE", help="Run it again and again, such as '0 2 * * 1-5'."),
    budget_options,
)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def task(ctx: click.Context, as_json: bool) -> None:
    """Queue tasks to be done unattended, and see what came of them."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_tasks, everything=False, as_json=as_json)


@task.command()
@text_input()
@click.option("--from", "checklist", metavar="FILE", help="Add a Markdown checklist's open items.")
@click.option("--issue", metavar="URL", help="Resolve an issue, by default in the sandbox.")
@click.option("--project-directory", metavar="DIR", default=".", help="By default, this one.")
@_settings
@attach_option
@json_option
@pass_app
def add(
    app: App,
    /,
    text: str | None,
    text_file: str | None,
    checklist: str | None,
    issue: str | None,
    project_directory: str,
    as_json: bool,
    **flags: Any,
) -> None:
    """Queue a task for this repository, and print its id.

    It is done only when its check passes and what --then asks for is complete.
    """
    if (checklist is not None) + (issue is not None) + ((text, text_file) != (None, None)) != 1:
        raise click.UsageError("Give one of TEXT, --from FILE and --issue URL.")
    fields = _fields(flags) | given(text=read_text(text, text_file), items=_items(checklist))
    chosen = CreateRequest(profile_id=next(iter(flags["profile_ids"]), None), model=flags["model"])
    usual = with_defaults(app, chosen)
    defaults = given(
        profile_ids=[usual.profile_id] if usual.profile_id else None,
        target_id=usual.target_id if issue is None else None,
        issue=issue,
        workspace_id=usual.workspace_id,
        project_directory=os.path.realpath(project_directory),
        timezone=local_zone_name(os.environ),
        command_id=new_command_id(),
    )
    response = app.reconnecting.create(route("tasks"), defaults | fields)
    added = read(response, AddedTasks)
    print_reply(response, as_json, "\n".join(added.task_ids))
    if issue and not (added.added or as_json):
        note("That issue had been added before.")
    if checklist and not as_json:
        known = len(added.task_ids) - added.added
        note(
            f"Added {counted(added.added, 'task')}."
            + (f" {known} had been added before." * bool(known))
        )


@task.command("list")
@click.option("--all", "-a", "everything", is_flag=True, help="List every task that has ended too.")
@json_option
@pass_app
def list_tasks(app: App, everything: bool, as_json: bool) -> None:
    """List the tasks in their order, with why each waits."""
    response = app.client.request("GET", route("tasks"))
    if as_json:
        print_json(response)
        return
    backlog = read(response, TaskList)
    over = [each for each in backlog.tasks if each.state in ("done", "cancelled")]
    old = sorted(over, key=lambda each: each.ended_at_ms or 0)[:-_LISTED_ENDED]
    hidden = set() if everything else {each.task_id for each in old}
    if backlog.tasks:
        print_tasks([each for each in backlog.tasks if each.task_id not in hidden])
    else:
        note(f"There are no tasks. Add one with: {app.command_line('task add TEXT')}")
    if backlog.paused:
        note(f"The backlog is paused. `{app.command_line('task resume')}` lets it go on.")


@task.command()
@_task_argument
@json_option
@pass_app
def show(app: App, task_id: str, as_json: bool) -> None:
    """Show a task, with the output of a check that failed."""
    response = app.client.request("GET", route("tasks", task_id))
    print_json(response) if as_json else print_task(read(response, TaskView))


@task.command()
@_task_argument
@text_input()
@_settings
@click.option("--no-after", is_flag=True, help="Let it start without waiting for any other.")
@json_option
@pass_app
def edit(
    app: App,
    /,
    task_id: str,
    text: str | None,
    text_file: str | None,
    no_after: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Change a task that has not started, or one that is to be tried again."""
    fields = given(after=[] if no_after else None, text=read_text(text, text_file)) | _fields(flags)
    if not fields:
        raise click.UsageError("Give new TEXT, or an option to change.")
    if fields.get("at") or fields.get("cron"):
        fields["timezone"] = local_zone_name(os.environ)
    _change(app, "PATCH", route("tasks", task_id), fields, as_json)


@task.command()
@_task_argument
@click.option("--before", metavar="TASK", help="Put it just before this one.")
@click.option("--first", is_flag=True, help="Put it first.")
@click.option("--last", is_flag=True, help="Put it last.")
@json_option
@pass_app
def move(
    app: App, task_id: str, before: str | None, first: bool, last: bool, as_json: bool
) -> None:
    """Give a task another place in the order."""
    if (before is not None) + first + last != 1:
        raise click.UsageError("Give one of --before, --first and --last.")
    if first:
        before = next((t.task_id for t in app.client.get(route("tasks"), TaskList).tasks), None)
    _change(app, "POST", route("tasks", task_id, "move"), given(before=before), as_json)


@task.command()
@_task_argument
@json_option
@pass_app
def retry(app: App, task_id: str, as_json: bool) -> None:
    """Queue a failed or cancelled task again, for a new session."""
    _change(app, "POST", route("tasks", task_id, "retry"), {}, as_json)


@task.command()
@_task_argument
@json_option
@pass_app
def cancel(app: App, task_id: str, as_json: bool) -> None:
    """End a task. Any session that it has is suspended, with its work."""
    _change(app, "POST", route("tasks", task_id, "cancel"), {}, as_json)


@task.command()
@_task_argument
@pass_app
def remove(app: App, task_id: str) -> None:
    """Erase a task that is not under way. Its session stays."""
    app.client.request("DELETE", route("tasks", task_id))
    say("Removed the task.")


@task.command()
@click.argument("task_id", metavar="[TASK]", required=False)
@json_option
@pass_app
def pause(app: App, task_id: str | None, as_json: bool) -> None:
    """Keep a task from starting, or with none named, every task."""
    _set_paused(app, task_id, True, as_json)


@task.command()
@click.argument("task_id", metavar="[TASK]", required=False)
@json_option
@pass_app
def resume(app: App, task_id: str | None, as_json: bool) -> None:
    """Let a paused task, or the paused backlog, go on."""
    _set_paused(app, task_id, False, as_json)


@task.command()
@click.option("--hours", type=click.IntRange(1, 10**6), default=24, help="How far back: 24.")
@json_option
@pass_app
def report(app: App, hours: int, as_json: bool) -> None:
    """Say what was done, what needs you and why, and the cost and quota used."""
    response = app.client.request("GET", route("tasks", "report", hours=hours))
    print_json(response) if as_json else print_report(app, read(response, TaskReport))


def _fields(flags: dict[str, Any]) -> dict[str, Any]:
    budget = budget_of(flags["budget_usd"], flags["budget_tokens"])
    others = {name: if_set(value) for name, value in flags.items() if not name.startswith("budget")}
    return given(**others, budget=budget)


def _items(checklist: str | None) -> list[str] | None:
    if checklist is None:
        return None
    from mjolnir.cli.files.checklists import unticked_items

    if not (items := unticked_items(read_text(None, checklist) or "")):
        raise Failure(
            f"{checklist} has no open item, which is a line such as `- [ ] Fix the parser`"
        )
    return items


def _set_paused(app: App, task_id: str | None, paused: bool, as_json: bool) -> None:
    if task_id is not None:
        _change(app, "POST", route("tasks", task_id, "pause" if paused else "resume"), {}, as_json)
        return
    said = "No task will start. Those that are running go on." if paused else "The backlog goes on."
    print_reply(app.client.request("PATCH", route("tasks"), {"paused": paused}), as_json, said)


def _change(app: App, method: str, path: str, body: dict[str, Any], as_json: bool) -> None:
    response = app.client.request(method, path, body, LONG_SILENCE_SECONDS)
    print_json(response) if as_json else print_tasks([read(response, TaskView)])
