"""/workspaces"""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import timestamp
from mjolnir.model.workspace import Workspace
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.web.handlers import typed


@frozen
class WorkspaceView:
    id: str
    name: str
    created_at: str
    last_opened_at: str
    session_count: int

    @classmethod
    def of(cls, workspace: Workspace) -> "WorkspaceView":
        return cls(
            workspace.id,
            workspace.name,
            timestamp(workspace.created_at_ms),
            timestamp(workspace.last_opened_at_ms),
            workspace.session_count,
        )


@frozen
class WorkspaceList:
    workspaces: tuple[WorkspaceView, ...]


@frozen
class WorkspaceRequest:
    """Once trimmed, a name has 1 to 64 characters, and no control characters."""

    name: str


@frozen
class WorkspaceReply:
    workspace: WorkspaceView


@frozen
class WorkspacesResource:
    app = Klein()

    _workspaces: Workspaces

    @app.route("/workspaces", methods=["GET"])
    @typed()
    async def list(self) -> WorkspaceList:
        """List the workspaces, the most recently opened first."""
        return WorkspaceList(tuple(map(WorkspaceView.of, await self._workspaces.all())))

    @app.route("/workspaces", methods=["POST"])
    @typed()
    async def create(self, body: WorkspaceRequest) -> WorkspaceReply:
        """Create a workspace, or return the one that has this name in any letter case."""
        return WorkspaceReply(WorkspaceView.of(await self._workspaces.named(body.name)))
