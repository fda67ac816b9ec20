"""POST /imports"""

from functools import partial

from attrs import field, frozen
from klein import Klein

from mjolnir.adoption.candidates import AGENTS
from mjolnir.adoption.service import Adopted, Adoption, Wanted
from mjolnir.api.control import validators
from mjolnir.model.errors import Invalid
from mjolnir.sessions.starting.imports import Imports
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.web.handlers import typed

_KINDS = {agent: kind for kind, agent in AGENTS.items()}


@frozen
class ImportRequest:
    """`harness` and `session` may be the `agent` and `id` of a member of the fleet."""

    harness: str
    session: str | None = field(default=None, validator=validators.name)
    latest: bool = False
    profile_id: str | None = None
    workspace_id: str | None = None
    bundle_id: str | None = None
    title: str | None = field(default=None, validator=validators.title)
    include_uncommitted: bool = False
    allow_omitted_non_git: bool = False
    # Repeating the request with the same id gives the same session again.
    command_id: str | None = field(default=None, validator=validators.command_id)

    def __attrs_post_init__(self) -> None:
        if self.latest == (self.session is not None):
            raise Invalid("an import needs either `session` or `latest`")


@frozen
class ImportsResource:
    app = Klein()

    _adoption: Adoption
    _imports: Imports
    _repeated_requests: RepeatedRequests

    @app.route("/imports", methods=["POST"])
    @typed(status=201)
    async def create(self, body: ImportRequest) -> Adopted:
        """Make a suspended session of one that was started by hand. It answers once it is saved."""
        wanted = Wanted(
            kind=_KINDS.get(body.harness, body.harness),
            session=body.session,
            profile_id=body.profile_id,
            workspace_id=body.workspace_id,
            bundle_id=body.bundle_id,
            title=" ".join((body.title or "").split()),
            dirty=body.include_uncommitted,
            allow_in_place=body.allow_omitted_non_git,
        )
        adopt = partial(self._adoption.adopt, wanted)
        adopted = await self._repeated_requests.once(body.command_id, body, Adopted, adopt)
        await self._imports.see_through(adopted.session_id)
        return adopted
