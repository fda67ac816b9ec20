"""The `mj-review` tools. Agents read these docstrings."""

from attrs import field, frozen

from mjolnir.delegation.review.commits import Commits
from mjolnir.delegation.review.reviews import NOTHING_NEW, Reviews
from mjolnir.delegation.tools import text_of_at_most
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.sessions.agent_tools import Tool, ToolCall, ToolServer

_SERVER = "mj-review"


@frozen
class ReviewToolRequest:
    note: str | None = field(default=None, validator=text_of_at_most(8000))


@frozen
class Reason:
    finding: int
    reason: str = field(validator=text_of_at_most(2000))


@frozen
class Override:
    reasons: tuple[Reason, ...]


@frozen
class Baseline:
    commit: str = field(validator=text_of_at_most(256))
    repository: str | None = None


@frozen
class Paging:
    offset: int


@frozen
class ReviewTools:
    _reviews: Reviews
    _commits: Commits

    @property
    def for_author(self) -> ToolServer:
        tools = [
            Tool("request_review", self.request),
            Tool("override_review", self.override),
            Tool("set_review_baseline", self.set_baseline),
        ]
        return ToolServer(_SERVER, tools)

    @property
    def for_reviewer(self) -> ToolServer:
        return ToolServer(_SERVER, [Tool("read_patch", self.read_patch)])

    async def request(self, call: ToolCall, arguments: ReviewToolRequest) -> str:
        """Have your commits reviewed, which a push requires. Commit all tracked changes first.
        The note tells the reviewers what the change is for. This returns at once, and the verdict
        comes later as a message that wakes you."""
        if await self._reviews.open(call.session, call.new_id, arguments.note) is None:
            return f"{NOTHING_NEW}."
        return "The review has begun. End your turn: the verdict will come as a message."

    async def override(self, call: ToolCall, arguments: Override) -> str:
        """Let the reviewed commits be pushed in spite of the findings, when you have checked that
        none calls for a change. Give a reason for each, by its number. The user sees them."""
        reasons = {each.finding: each.reason for each in arguments.reasons}
        await self._reviews.override(call.session, reasons)
        return "Overridden. The commits that were reviewed may be pushed."

    async def set_baseline(self, call: ToolCall, arguments: Baseline) -> str:
        """Leave a commit and all before it out of later reviews, as when you build on someone
        else's branch. It must be on a remote, or older than this session. `repository` is an id
        in the bundle, by default the primary one."""
        commit = await self._commits.set_baseline(
            call.session, arguments.commit, arguments.repository
        )
        return f"Reviews now start after {commit}."

    async def read_patch(self, call: ToolCall, arguments: Paging) -> str:
        """Read more of the patch under review, from a byte offset."""
        if arguments.offset < 0:
            raise Invalid("`offset` cannot be negative")
        review = await self._reviews.latest(call.session.record.parent_id or "")
        if review is None or all(reviewer.child_id != call.session.id for reviewer in review.seats):
            raise Conflict("your review is over")
        return await self._commits.page(call.session, review, arguments.offset)
