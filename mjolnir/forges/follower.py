"""Taking one pull request from wherever it is to its end. Each state can be entered again."""

from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve, frozen
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.forges.api import Denied
from mjolnir.forges.branches import RemoteBranches
from mjolnir.forges.decisions import Feedback, feedback_prompt, next_step
from mjolnir.forges.forge import ForgePull
from mjolnir.forges.logins import ForgeRepository, Forges
from mjolnir.forges.reading import StandingReader
from mjolnir.forges.records import PullRequestRecords
from mjolnir.model.errors import Conflict, Refusal, Unavailable
from mjolnir.model.landing import conflict_prompt
from mjolnir.model.pull_request import PullRequest, PushedWork
from mjolnir.model.session import Phase
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.landing.commit_messages import CommitMessages
from mjolnir.sessions.landing.idleness import until_idle
from mjolnir.sessions.landing.syncs import takes_requests
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.requests import LifecycleRequests
from mjolnir.sessions.lifecycle.retries import Faults
from mjolnir.sessions.lifecycle.run import Cancelled, Postponed
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session

_LONGEST_PAUSE_SECONDS = 120


@frozen
class FollowingServices:
    clock: IReactorTime
    configuration: Configuration
    records: PullRequestRecords
    forges: Forges
    branches: RemoteBranches
    messages: CommitMessages
    runner: Runner
    lifecycle: LifecycleRequests
    prompts: Prompts


class PullRequestFollower:
    # These two are set once the forge's login has been found.
    _at: ForgeRepository
    _reader: StandingReader

    def __init__(self, using: FollowingServices, session: Session, pull: PullRequest) -> None:
        self._using = using
        self._session = session
        self._pull = pull
        self._is_connected = False
        self._has_woken_it = False

    async def run(self) -> None:
        faults, pause = Faults(), 1
        while not self._pull.has_ended:
            try:
                await self._step()
                faults.clear()
                pause = 1
                continue
            except (Postponed, Cancelled, Unavailable) as delay:
                await self._update(outage=str(delay))
            except Refusal as refusal:
                if faults.is_final(refusal):
                    await self._give_way(str(refusal))
            if not self._pull.has_ended:
                await deferLater(self._using.clock, pause)
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        await self._put_back()

    async def _step(self) -> None:
        if not self._is_connected:
            self._at = await self._using.forges.repository(self._pull.repository_url)
            self._reader = StandingReader(self._using.clock, self._at.forge)
            self._is_connected = True
        if self._pull.state == "pushing":
            await self._push()
        elif self._pull.state == "fixing":
            await self._have_it_fixed()
        else:
            await self._put_back()
            await self._look()

    # Pushing

    async def _push(self) -> None:
        if await self._has_ended(await self._on_the_forge()):
            return
        await self._until_idle()
        pull, session, seen = self._pull, self._session, await self._on_the_forge()
        rounds = pull.rounds if pull.number else 0
        messages = await self._using.messages.of(session, f"#{pull.number}", rounds)
        if await self._has_ended(seen):
            return
        made = await self._using.branches.push(session, pull, self._at, messages["message"])
        if problem := made.get("problem"):
            await self._send_problem_back(problem)
        elif made["work"] is None and pull.pushed is None:
            raise Conflict("the session has changed nothing")
        elif made["work"] and made["head"] is None:
            await self._take_in_others_commits(seen)
        else:
            await self._update(pushed=_pushed(pull, made, seen))
            await self._publish(seen, messages["whole_message"])

    async def _on_the_forge(self) -> ForgePull | None:
        """After a crash, the forge itself says whether it was opened."""
        pull, forge = self._pull, self._at.forge
        if pull.number is not None:
            return await forge.pull(pull.number)
        found = await forge.pulls_from(pull.branch)
        head = pull.pushed.head if pull.pushed else None
        merged = (each for each in found if (each.state, each.head) == ("merged", head))
        return next((each for each in found if each.state == "open"), next(merged, None))

    async def _take_in_others_commits(self, seen: ForgePull | None) -> None:
        pull = self._pull
        if seen is None:
            raise Conflict(f"the forge's branch {pull.branch!r} holds other work; name another")
        await self._using.branches.merge(self._session, pull, self._at, pull.branch)

    async def _send_problem_back(self, problem: str) -> None:
        pull = self._pull
        if pull.rounds >= pull.max_rounds or not takes_requests(self._session):
            raise Conflict(f"the work cannot be committed: {problem}")
        said = "".join(f"    {line}\n" for line in problem.splitlines())
        request = f"Your work cannot be committed for its pull request. Put this right:\n\n{said}"
        await self._begin_round("the work cannot be committed", request)

    async def _publish(self, seen: ForgePull | None, message: str) -> None:
        pull, forge = self._pull, self._at.forge
        drawn_title, _, drawn_body = message.partition("\n\n")
        closing = pull.closes and f"Closes {pull.closes}"
        title = pull.title or drawn_title
        body = "\n\n".join(filter(None, [drawn_body if pull.body is None else pull.body, closing]))
        if seen is None:
            seen = await self._open(title, body)
        else:
            wanted = _keeping_edits(pull, seen, title, body)
            if wanted != (seen.title, seen.body):
                await forge.describe(seen.number, *wanted)
        await self._update(
            state="checking",
            reason=None,
            number=seen.number,
            url=seen.url,
            base=seen.base,
            sent=(title, body),
        )

    async def _open(self, title: str, body: str) -> ForgePull:
        try:
            return await self._at.forge.open(self._pull.branch, self._pull.base, title, body)
        except Denied:
            # A request that seemed lost may have got there first.
            if found := await self._on_the_forge():
                return found
            raise

    # Following

    async def _look(self) -> None:
        limits = (await self._using.configuration.latest_usable()).pull_requests
        seen = await self._on_the_forge()
        if seen is None or await self._has_ended(seen):
            return
        pushed, session = self._pull.pushed, self._session
        is_stale = pushed is not None and seen.head == pushed.replaced
        if pushed and not is_stale:
            await self._update(base=seen.base, pushed=evolve(pushed, replaced=None))
        pull = self._pull
        conflicts = partial(self._using.branches.has_conflicts, session, pull, self._at)
        if not (pull.is_held or is_stale) and (now := await self._reader.read(seen, conflicts)):
            able = pull if takes_requests(session) else evolve(pull, max_rounds=0)
            step = next_step(able, now, limits)
            if step.feedback:
                await self._send_back(seen, step.feedback)
                return
            if step.kind == "merge":
                await self._at.forge.merge(seen, pull.squash)
                await self._has_ended(await self._on_the_forge())
            else:
                await self._update(state=step.kind, reason=step.reason)
        if not self._pull.has_ended:
            await deferLater(self._using.clock, limits.interval_seconds)

    async def _has_ended(self, seen: ForgePull | None) -> bool:
        if seen is None or seen.state == "open":
            return False
        commit, reason = None, "it was closed without being merged"
        if seen.state == "merged":
            is_late = self._pull.number and self._pull.state == "pushing"
            commit = seen.merge_commit or seen.head
            reason = "it was merged before the session's latest work was pushed" * bool(is_late)
        await self._update(
            state=seen.state,
            reason=reason or None,
            merge_commit=commit,
            number=seen.number,
            url=seen.url,
            base=seen.base,
        )
        return True

    # Fixing

    async def _send_back(self, seen: ForgePull, feedback: Feedback) -> None:
        pull = self._pull
        request = feedback_prompt(pull, feedback, await self._reader.logs(seen, feedback.failures))
        has_others = pull.pushed is not None and seen.head != pull.pushed.work
        await self._begin_round(
            feedback.summary,
            request,
            told=(*pull.told, *feedback.keys),
            to_merge=(*[pull.branch] * has_others, *[pull.base] * feedback.has_conflicts),
        )

    async def _begin_round(self, reason: str, request: str, **more: Any) -> None:
        rounds = self._pull.rounds + 1
        await self._update(state="fixing", rounds=rounds, reason=reason, request=request, **more)

    async def _have_it_fixed(self) -> None:
        pull, session, prompts = self._pull, self._session, self._using.prompts
        prompt_id = f"{pull.id}-round-{pull.rounds}"
        if not await prompts.has_accepted(session, prompt_id):
            await self._until_idle()
            if (hold := session.snapshot.hold) and hold.reason == "budget":
                raise Conflict(f"{pull.reason}, and its budget is spent")
            await self._merge_branches()
            await prompts.send(session, self._pull.request or "", prompt_id, queue=True)
        await self._until_idle()
        await self._update(request=None)
        last = session.snapshot.conversation.last_turn
        if session.snapshot.stalled_by or last is None or last.outcome.kind != "completed":
            raise Conflict(f"{pull.reason}, and the agent did not finish its fix")
        await self._update(state="pushing", reason=None)

    async def _merge_branches(self) -> None:
        while self._pull.to_merge:
            branch, *rest = (pull := self._pull).to_merge
            conflicts = await self._using.branches.merge(self._session, pull, self._at, branch)
            told = conflict_prompt(branch, conflicts) if conflicts else None
            request = "\n\n".join(filter(None, [told, pull.request]))
            await self._update(to_merge=tuple(rest), request=request)

    # The session

    async def _until_idle(self) -> None:
        session = self._session
        await session.until(lambda now: now.record.phase is not Phase.SUSPENDING)
        self._has_woken_it |= session.record.phase is Phase.SUSPENDED
        await until_idle(session, self._using.lifecycle)

    async def _put_back(self) -> None:
        """A session that was resumed only for this is suspended again."""
        if self._has_woken_it:
            self._has_woken_it = False
            with suppress(Refusal):
                unless_busy = {"only_if_idle": True}
                await self._using.runner.request(self._session, Lifecycle.suspend, unless_busy)

    async def _give_way(self, reason: str) -> None:
        pull = self._pull
        if pull.number is None:
            await self._update(state="failed", reason=reason)
        elif not pull.is_held:
            is_held = pull.state in ("pushing", "fixing")
            await self._update(state="waiting", reason=reason, is_held=is_held)

    async def _update(self, outage: str | None = None, **changes: Any) -> None:
        update = self._using.records.update
        self._pull = await update(self._session, self._pull, outage=outage, **changes)


def _pushed(pull: PullRequest, made: dict[str, Any], seen: ForgePull | None) -> PushedWork | None:
    if made["work"] is None:
        return pull.pushed and evolve(pull.pushed, ordinal=made["ordinal"])
    replaced = seen.head if seen and seen.head != made["head"] else None
    return PushedWork(made["work"], made["ordinal"], made["head"], replaced)


def _keeping_edits(pull: PullRequest, seen: ForgePull, title: str, body: str) -> tuple[str, str]:
    """What someone wrote on the forge stays, unless the person has since given new text."""
    old_title, old_body = pull.sent or ("", "")
    takes_title = seen.title == old_title or (pull.title is not None and title != old_title)
    takes_body = seen.body == old_body or (pull.body is not None and body != old_body)
    return title if takes_title else seen.title, body if takes_body else seen.body
