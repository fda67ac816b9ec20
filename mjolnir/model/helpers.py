"""Helpers: sessions that work in another session's environment, and their reports. Pure."""

from typing import Literal

from attrs import frozen

from mjolnir.model.options import TaskType

ReportSource = Literal["handback", "last_message"]


@frozen
class Helper:
    """What sets such a session apart. `role` names the feature that started it."""

    role: str
    read_only: bool = False
    # Where its agent runs, if not where its parent's does.
    directory: str | None = None
    # Whether each thing that it is asked ends in a `HelperReport`.
    reports: bool = False
    task_type: TaskType | None = None


@frozen
class HelperReport:
    """It answers all that the helper was asked after `since`, up to `ordinal`."""

    since: int
    ordinal: int
    text: str
    # None if the text says why there is no report.
    source: ReportSource | None = None
    # The helper will never run again.
    is_final: bool = False
