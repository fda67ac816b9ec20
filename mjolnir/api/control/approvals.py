"""Routes that list and take back what a person told an agent not to ask again."""

from attrs import frozen
from klein import Klein

from mjolnir.sessions.environments.personal_setup import PersonalSetup
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.prompts import ApprovalChoice, ApprovalList
from mjolnir.web.handlers import typed


@frozen
class ApprovalsResource:
    app = Klein()

    _registry: Registry
    _personal_setup: PersonalSetup

    @app.route("/sessions/<session_id>/approvals", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> ApprovalList:
        """List what this kind of agent may do unasked in every session of this one's project."""
        session = await self._registry.find(session_id)
        return ApprovalList(tuple(await self._personal_setup.approvals(session)))

    @app.route("/sessions/<session_id>/approvals/revoke", methods=["POST"])
    @typed(status=204)
    async def revoke(self, session_id: str, body: ApprovalChoice) -> None:
        """Take one back. A live session keeps it until it is suspended."""
        await self._personal_setup.revoke(await self._registry.find(session_id), body.rule)
