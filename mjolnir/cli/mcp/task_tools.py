"""The tools that queue tasks, and see what came of them."""

import os
from typing import Annotated, Literal

from mjolnir.cli.app import App
from mjolnir.cli.mcp.tool import McpTool
from mjolnir.client.api import LONG_SILENCE_SECONDS, new_command_id, route
from mjolnir.client.json_object import as_dict, given, read
from mjolnir.client.shapes import AddedTasks, TaskList, TaskReport, TaskView
from mjolnir.protocol import Json

TaskId = Annotated[str, "A task's id."]

_LISTED = 100


class TaskTools:
    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def tools(self) -> list[McpTool]:
        return [
            McpTool(self.add_task, read_only=False),
            McpTool(self.list_tasks, read_only=True),
            McpTool(self.read_task, read_only=True),
            McpTool(self.steer_task, read_only=False),
            McpTool(self.report_tasks, read_only=True),
        ]

    def add_task(
        self,
        text: Annotated[str, "What the agent is to do."],
        directory: Annotated[
            str | None, "In a Git repository. By default, the current one."
        ] = None,
        profile: Annotated[str | None, "A profile from `list_options`."] = None,
        target: Annotated[str | None, "A target from `list_options`."] = None,
        check: Annotated[str | None, "A shell command that must pass."] = None,
        then: Annotated[
            Literal["land", "pr", "merge", "nothing"], "What to do with the work."
        ] = "nothing",
        after: Annotated[str | None, "A task that must be done first."] = None,
        when: Annotated[Literal["now", "spare"], "`spare` waits for spare quota."] = "now",
    ) -> Json:
        """Queue a task, to be done unattended in a session of its own."""
        request = given(
            text=text,
            project_directory=os.path.realpath(os.path.expanduser(directory or ".")),
            workspace_id=self._app.home_workspace_id(),
            profile_ids=profile and [profile],
            target_id=target,
            check=check,
            then=then,
            after=after and [after],
            when=when,
            command_id=new_command_id(),
        )
        added = read(self._app.reconnecting.create(route("tasks"), request), AddedTasks)
        return {"task": added.task_id}

    def list_tasks(self) -> Json:
        """List the first 100 tasks that are neither done nor cancelled, with why each waits."""
        states = ["queued", "paused", "scheduled", "running", "waiting", "failed"]
        tasks = self._app.client.get(route("tasks", state=states), TaskList).tasks
        rows = (
            given(task=each.task_id, state=each.state, title=each.title, reason=each.reason)
            for each in tasks[:_LISTED]
        )
        return {"tasks": list(rows), "count": len(tasks)}

    def read_task(self, task: TaskId) -> Json:
        """Read one task, with its session and the output of a check that failed."""
        return as_dict(self._app.client.get(route("tasks", task), TaskView))

    def steer_task(
        self,
        task: TaskId,
        action: Annotated[Literal["retry", "cancel", "pause", "resume"], "What to do."],
    ) -> Json:
        """Retry, cancel, pause or resume a task."""
        path = route("tasks", task, action)
        return as_dict(
            read(self._app.client.request("POST", path, {}, LONG_SILENCE_SECONDS), TaskView)
        )

    def report_tasks(self) -> Json:
        """Say what the backlog did in the last day, what needs a person, and what it cost."""
        return as_dict(self._app.client.get(route("tasks", "report"), TaskReport))
