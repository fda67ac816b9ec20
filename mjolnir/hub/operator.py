"""What `mj hub` asks of a hub, on a socket that only the hub's own user can open."""

from collections.abc import Callable

from attrs import frozen
from klein import Klein

from mjolnir.hub.access import Access
from mjolnir.hub.joining import Granted, HubInvitation, Invitations
from mjolnir.hub.tokens import DEFAULT_WORKSPACE
from mjolnir.hub.workspace import HubWorkspaces
from mjolnir.protocol import Json
from mjolnir.store.hub.tokens import Right
from mjolnir.web.handlers import typed


@frozen
class NewToken:
    label: str
    workspace: str = DEFAULT_WORKSPACE
    rights: tuple[Right, ...] = ()


@frozen
class NewCode:
    workspace: str = DEFAULT_WORKSPACE


@frozen
class OperatorResource:
    app = Klein()

    _access: Access
    _invitations: Invitations
    _workspaces: HubWorkspaces
    _url: Callable[[], str]

    @app.route("/hub", methods=["GET"])
    @typed()
    def status(self) -> Json:
        daemons = []
        for name in self._access.tokens.workspaces:
            workspace = self._workspaces[name]
            counts = {each.id: len(each.pushes) for each in workspace.daemons.values()}
            daemons += [
                each | {"workspace": name, "sessions": counts.get(each["daemon_id"])}
                for each in workspace.machines()
            ]
        return {"url": self._url(), "auth": self._access.has_auth, "daemons": daemons}

    @app.route("/tokens", methods=["GET"])
    @typed()
    def tokens(self) -> Json:
        shown = ("id", "label", "workspace", "created_at", "rights")
        tokens = self._access.tokens.all
        return {"tokens": [{name: getattr(each, name) for name in shown} for each in tokens]}

    @app.route("/tokens", methods=["POST"])
    @typed(status=201)
    async def issue(self, body: NewToken) -> Granted:
        self._access.require_auth()
        secret, token = await self._access.tokens.issue(body.label, body.workspace, body.rights)
        return Granted(secret, token.id)

    @app.route("/tokens/<token_id>", methods=["DELETE"])
    @typed(status=204)
    async def revoke(self, token_id: str) -> None:
        await self._access.tokens.revoke(token_id)

    @app.route("/push/pairings", methods=["POST"])
    @typed(status=201)
    def invite_browser(self, body: NewCode) -> HubInvitation:
        self._access.require_auth()
        return self._invitations.to_pair(self._url(), body.workspace, None)

    @app.route("/enroll/requests", methods=["POST"])
    @typed(status=201)
    def invite_daemon(self, body: NewCode) -> HubInvitation:
        self._access.require_auth()
        return self._invitations.to_enrol(self._url(), body.workspace, None)
