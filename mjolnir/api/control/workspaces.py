"""Routes that list and create workspaces."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import timestamp
from mjolnir.model.workspace import Workspace
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.shapes.sessions import WorkspaceList, WorkspaceReply, WorkspaceRequest, WorkspaceView
from mjolnir.web.handlers import typed


def workspace_view(workspace: Workspace) -> WorkspaceView:
    return WorkspaceView(
        workspace.id,
        workspace.name,
        timestamp(workspace.created_at_ms),
        timestamp(workspace.last_opened_at_ms),
        workspace.session_count,
    )


@frozen
class WorkspacesResource:
    app = Klein()

    _workspaces: Workspaces

    @app.route("/workspaces", methods=["GET"])
    @typed()
    async def list(self) -> WorkspaceList:
        """List the workspaces, the most recently opened first."""
        return WorkspaceList(tuple(map(workspace_view, await self._workspaces.all())))

    @app.route("/workspaces", methods=["POST"])
    @typed()
    async def create(self, body: WorkspaceRequest) -> WorkspaceReply:
        """Create a workspace, or return the one that has this name in any letter case."""
        return WorkspaceReply(workspace_view(await self._workspaces.named(body.name)))
