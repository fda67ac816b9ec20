"""What a terminal dashboard lists, and what it is asked to show."""

from typing import Literal

from attrs import asdict, field, frozen

from mjolnir.config.editing import ConfigEdit
from mjolnir.model.errors import Invalid
from mjolnir.shapes.annotations import keywords
from mjolnir.shapes.sessions import Status, WorkspaceView

_MOST_EDITS = 100


_FIELDS = {
    "pane_size": {"pane", "size"},
    "show_session": {"session_id", "placement"},
    "stage_settings": {"edits"},
}


@keywords(minItems=1, maxItems=_MOST_EDITS)
def _some_edits(body: object, attribute: object, edits: tuple[ConfigEdit, ...] | None) -> None:
    if edits is not None and not 1 <= len(edits) <= _MOST_EDITS:
        raise Invalid(f"`edits` must list 1 to {_MOST_EDITS} settings")


@frozen
class UiAction:
    """`pane_size` takes `pane` and `size`, `show_session` takes `session_id` and `placement`, and
    `stage_settings` takes `edits`.
    """

    kind: Literal["pane_size", "show_session", "stage_settings"]
    pane: Literal["sessions", "targets", "profiles"] | None = None
    size: Literal["minimized", "standard", "maximized"] | None = None
    session_id: str | None = None
    placement: Literal["main", "right", "below"] | None = None
    edits: tuple[ConfigEdit, ...] | None = field(default=None, validator=_some_edits)

    def __attrs_post_init__(self) -> None:
        given = {name for name, value in asdict(self, recurse=False).items() if value is not None}
        if missing := _FIELDS[self.kind] - given - {"placement"}:
            raise Invalid(f"the action {self.kind} needs `{min(missing)}`")
        if extra := given - _FIELDS[self.kind] - {"kind"}:
            raise Invalid(f"the action {self.kind} does not take `{min(extra)}`")


@frozen
class UiRequest:
    action: UiAction
    from_session_id: str | None = None


@frozen
class UiReceipt:
    id: int
    dashboards: int


@frozen
class UiNotice:
    """A request that has been checked. Its session ids are whole."""

    id: int
    action: UiAction
    from_session_id: str | None = None
    from_title: str | None = None


@frozen
class SuspendedSession:
    id: str
    workspace_id: str
    title: str
    profile_id: str
    target_id: str
    updated_at_ms: int
    status: Status


@frozen
class DashboardLists:
    """`suspended` leaves out sub-agents."""

    workspaces: tuple[WorkspaceView, ...]
    suspended: tuple[SuspendedSession, ...]
