"""`mj stop-task`, which stops what an agent has left running in the background."""

import json

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, note, print_json, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.shapes import StopTaskRequest


@session_command(
    unnamed="only",
    prefer=lambda each: each.background_tasks,
    is_argument=lambda word, options: "everything" not in options,
)
@click.argument("task_id", required=False)
@click.option("--all", "everything", is_flag=True, help="Stop every task that can be stopped.")
@json_option
def stop_task(app: App, session: str, task_id: str | None, everything: bool, as_json: bool) -> None:
    """Stop an agent's background task.

    `mj sessions SESSION` lists the tasks, each until it has ended.
    """
    if everything == (task_id is not None):
        raise click.UsageError("Give either TASK_ID or --all.")
    found = app.session(session)
    tasks = {each.id: each.can_stop for each in found.background_tasks}
    accepted, skipped, failures = [], [], {}
    for task in tasks if task_id is None else [task_id]:
        if everything and not tasks[task]:
            skipped.append(task)
            continue
        try:
            path = route("sessions", found.id, "background-tasks", "stop")
            app.client.request(
                "POST", path, StopTaskRequest(background_task_id=task), LONG_SILENCE_SECONDS
            )
            accepted.append(task)
        except ClientError as error:
            if everything and isinstance(error, Refused) and error.status == 409:
                skipped.append(task)  # It has ended since it was listed.
            else:
                failures[task] = str(error)
    if as_json:
        report = {
            "session_id": found.id,
            "accepted_task_ids": accepted,
            "skipped_task_ids": skipped,
            "failures": failures,
        }
        print_json(json.dumps(report).encode())
    else:
        _tell(accepted, skipped, has_failures=bool(failures))
    if failures:
        raise Failure("\n".join(f"could not stop {each}: {why}" for each, why in failures.items()))


def _tell(accepted: list[str], skipped: list[str], has_failures: bool) -> None:
    for task in accepted:
        say(f"Asked the agent to stop {task}.")
    for task in skipped:
        say(f"Skipped {task}, which has ended or cannot be stopped.")
    if not (accepted or skipped or has_failures):
        note("The session has no background tasks.")
