"""POST /sessions"""

from functools import partial

from attrs import field, frozen
from klein import Klein

from mjolnir.api.control import validators
from mjolnir.api.control.budget_requests import BudgetRequest
from mjolnir.api.control.delegating import (
    ChoiceRequest,
    ReviewRequest,
    SubagentsRequest,
    options_request,
)
from mjolnir.model.options import SessionOptions
from mjolnir.model.session import Resources, StartingPoint
from mjolnir.sessions.starting.creator import CreatedSession, NewSession, SessionCreator
from mjolnir.sessions.starting.projects import ProjectChoice
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.web.handlers import typed


@frozen
class MountRequest:
    source: str = field(validator=validators.absolute_path)
    destination: str = field(validator=validators.absolute_path)


@frozen
class CreateRequest:
    workspace_id: str | None = None
    profile_id: str | None = None
    target_id: str | None = None
    bundle_id: str | None = None
    project_directory: str | None = field(default=None, validator=validators.absolute_path)
    project_is_local: bool = False
    create_managed_worktree: bool | None = None
    at: str | None = None
    branch: str | None = None
    base: str | None = None
    no_later_history: bool = False
    include_uncommitted: bool = False
    title: str | None = field(default=None, validator=validators.title)
    prompt: str | None = field(default=None, validator=validators.prompt_text)
    model: str | None = None
    effort: str | None = None
    subagents: SubagentsRequest | None = None
    oracle: bool | None = None
    oracle_choice: ChoiceRequest | None = None
    # For an interactive launch: the profile's later sessions follow this one's `oracle`.
    remember_oracle: bool = False
    review: ReviewRequest | None = None
    no_project_memory: bool = False
    no_github_events: bool = False
    budget: BudgetRequest | None = None
    cpus: float | None = None
    memory_bytes: int | None = None
    remember_container_size: bool = False
    additional_mounts: tuple[MountRequest, ...] = ()
    # Repeating the request with the same id gives the same session again.
    command_id: str | None = field(default=None, validator=validators.command_id)


@frozen
class Created:
    session_id: str
    turn_id: int | None
    notice: str | None = None


@frozen
class CreationResource:
    app = Klein()

    _creator: SessionCreator
    _repeated_requests: RepeatedRequests

    @app.route("/sessions", methods=["POST"])
    @typed(status=201, limit=validators.PROMPT_BODY_BYTES)
    async def create(self, body: CreateRequest) -> Created:
        """Create a session. It starts in the background, and is then given its first prompt."""
        start = StartingPoint(body.at, body.branch, body.base, body.no_later_history)
        mounts = tuple((each.source, each.destination) for each in body.additional_mounts)
        wanted = NewSession(
            project=ProjectChoice(
                body.bundle_id,
                body.project_directory,
                body.create_managed_worktree,
                start,
                body.include_uncommitted,
                body.project_is_local,
            ),
            workspace_id=body.workspace_id,
            profile_id=body.profile_id,
            target_id=body.target_id,
            resources=Resources(body.cpus, body.memory_bytes, mounts),
            remember_size=body.remember_container_size,
            model=body.model,
            effort=body.effort,
            title=" ".join((body.title or "").split()),
            prompt=body.prompt,
            asked=options_request(
                body.subagents, body.oracle, body.oracle_choice, body.remember_oracle
            ),
            options=SessionOptions(
                review=body.review.policy if body.review else None,
                no_project_memory=body.no_project_memory,
                no_github_events=body.no_github_events,
                budget=body.budget.budget if body.budget else None,
            ),
        )
        launch = partial(self._creator.launch, wanted)
        launched = await self._repeated_requests.once(body.command_id, body, CreatedSession, launch)
        return Created(launched.session_id, None, launched.notice)
