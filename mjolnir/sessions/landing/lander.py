"""Taking one landing from wherever it is to its end. Each state can be entered again."""

from typing import Any

from attrs import frozen
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.model.errors import Conflict, Failed, Refusal, Unavailable
from mjolnir.model.landing import Landed, Landing, fix_prompt
from mjolnir.protocol import Json
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.landing.base_branches import BaseBranches
from mjolnir.sessions.landing.commit_messages import CommitMessages
from mjolnir.sessions.landing.idleness import until_idle
from mjolnir.sessions.landing.records import LandingRecords
from mjolnir.sessions.landing.syncs import Syncs, takes_requests
from mjolnir.sessions.lifecycle.requests import LifecycleRequests
from mjolnir.sessions.lifecycle.retries import Faults, despite_the_store
from mjolnir.sessions.lifecycle.run import Cancelled, Postponed
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.system.paths import named

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 15


@frozen
class LandingServices:
    clock: IReactorTime
    records: LandingRecords
    bases: BaseBranches
    messages: CommitMessages
    runner: Runner
    lifecycle: LifecycleRequests
    syncs: Syncs
    prompts: Prompts
    files: TemporaryFiles


class Lander:
    """It holds its branch's lock from reading the tip to moving it, and never while it waits."""

    def __init__(
        self, using: LandingServices, session: Session, landing: Landing, lock: DeferredLock
    ) -> None:
        self._using = using
        self._session = session
        self._landing = landing
        self._lock = lock
        self._pause = _FIRST_PAUSE_SECONDS

    async def run(self) -> None:
        """While the store cannot be written, not even a failure can be recorded, so it waits."""
        await despite_the_store(self._using.clock, self._run, lambda delay: None)

    async def _run(self) -> None:
        faults = Faults()
        while not self._landing.has_ended:
            try:
                await self._step()
                faults.clear()
            except (Postponed, Cancelled, Unavailable) as delay:
                await self._wait(delay)
            except Refusal as refusal:
                if faults.is_final(refusal):
                    await self._give_up(str(refusal))
                else:
                    await self._wait(refusal)

    async def cancel(self) -> None:
        """For one that is not running. Its commit may have reached the branch as it was stopped."""
        reason, has_landed = "it was cancelled", self._landing.state == "pushing"
        try:
            has_landed = has_landed or await self._is_on_the_branch()
        except Refusal as refusal:
            reason += f", but may have reached the branch, which cannot be read: {refusal}"
        if has_landed:
            await self._end_unpushed(reason)
        else:
            await self._update(state="cancelled", reason=reason)

    async def _step(self) -> None:
        if self._landing.state == "pushing":
            await self._push()
        elif self._landing.state == "fixing":
            await self._have_it_fixed()
        elif await self._is_on_the_branch():
            await self._succeed()
        else:
            await self._until_idle()
            async with self._using.files.scratch() as file:
                await self._attempt(file)

    async def _is_on_the_branch(self) -> bool:
        """After a crash or a fault, only the branch itself says whether it was moved."""
        candidate = self._landing.candidate
        return bool(candidate and (await self._find(candidate=candidate.commit))["has_landed"])

    async def _attempt(self, file: str) -> None:
        if self._lock.locked and self._landing.state != "queued":
            await self._update(state="queued", reason=None)
        async with self._lock:
            if not self._session.record.phase.is_live:
                # It was put away for being idle while others were checked.
                return
            await self._update(state="checking", reason=None, output=None)
            tried = await self._try(file)
            if problem := _problem_with(tried, self._landing):
                await self._send_back(*problem)
                return
            commits = tried["candidate"], tried["work"]
            await self._update(
                candidate=Landed(self._landing.branch, *commits, tried["ordinal"], 0)
            )
            moved = await self._advance(tried, file)
        while moved["outcome"] == "blocked":
            if moved["reason"] != self._landing.reason:
                await self._update(state="waiting", reason=moved["reason"])
            await self._rest()
            async with self._lock:
                moved = await self._advance(tried, file)
        if moved["outcome"] == "landed":
            await self._succeed()

    async def _try(self, file: str) -> Json:
        landing, using, session = self._landing, self._using, self._session
        found = await self._find()
        async with using.files.scratch() as work_file:
            parameters = {
                **await using.messages.of(session, landing.branch, landing.rounds),
                **{key: found[key] for key in ("tip", "shared")},
                "file": file,
                "work_file": work_file,
                "squash": landing.squash,
                "setup": landing.setup_command,
                "check": landing.check_command,
                "timeout_secs": landing.timeout_secs,
            }
            return await using.runner.carry_out(session, "try_landing", parameters)

    async def _advance(self, tried: Json, file: str) -> Json:
        request = {
            "branch": self._landing.branch,
            "tip": tried["tip"],
            "candidate": tried["candidate"],
        }
        async with self._using.files.reading(file) as source:
            return await self._using.bases.run(
                self._session, "base_advance", request, source=source
            )

    async def _succeed(self) -> None:
        await self._update(state="pushing" if self._landing.push else "landed", reason=None)

    async def _push(self) -> None:
        async with self._lock:
            await self._using.bases.run(
                self._session, "base_push", {"branch": self._landing.branch}
            )
        await self._update(state="landed", reason=None)

    async def _send_back(self, reason: str, output: str | None) -> None:
        landing = self._landing
        if landing.rounds < landing.max_rounds and takes_requests(self._session):
            await self._update(
                state="fixing", rounds=landing.rounds + 1, reason=reason, output=output
            )
        else:
            await self._update(state="failed", reason=reason, output=output)

    async def _have_it_fixed(self) -> None:
        landing, using, session = self._landing, self._using, self._session
        prompt_id = f"{landing.id}-round-{landing.rounds}"
        if not await using.prompts.has_accepted(session, prompt_id):
            await self._until_idle()
            if hold := session.snapshot.hold:
                _require_budget(hold.reason, landing)
            try:
                conflicts = (await using.syncs.merge(session, landing.branch))["conflicts"]
            except Conflict as refusal:
                if isinstance(refusal, Postponed | Cancelled):
                    raise
                # Such as a rebase in progress, which is what the agent is being asked to finish.
                conflicts = []
            await using.prompts.send(session, fix_prompt(landing, conflicts), prompt_id, queue=True)
        await self._until_idle()
        await self._update(state="queued")

    async def _until_idle(self) -> None:
        await until_idle(self._session, self._using.lifecycle)
        if hold := self._session.snapshot.stalled_by:
            _require_budget(hold.reason, self._landing)

    async def _wait(self, delay: Refusal) -> None:
        if self._session.record.phase.is_closing:
            await self._give_up("the session was put away while its work was being landed")
            return
        if self._landing.state in ("queued", "checking", "waiting"):
            await self._update(state="waiting", reason=str(delay))
        await self._rest()

    async def _give_up(self, reason: str) -> None:
        if self._landing.state == "pushing":
            await self._end_unpushed(reason)
        elif await self._is_surely_not_on_the_branch():
            await self._update(state="failed", reason=reason)
        else:
            await self._succeed()

    async def _is_surely_not_on_the_branch(self) -> bool:
        """What made it fail may also keep the branch from being read, so this waits."""
        while True:
            try:
                return not await self._is_on_the_branch()
            except (Failed, Unavailable) as delay:
                await self._update(state="waiting", reason=f"the branch cannot be read: {delay}")
            except Refusal:
                return True
            await self._rest()

    async def _end_unpushed(self, why: str) -> None:
        reason = f"it was not pushed: {why}" if self._landing.push else None
        await self._update(state="landed", reason=reason)

    async def _rest(self) -> None:
        await deferLater(self._using.clock, self._pause)
        self._pause = min(self._pause * 1.5, _LONGEST_PAUSE_SECONDS)

    async def _find(self, **request: object) -> Json:
        request["branch"] = self._landing.branch
        return await self._using.bases.run(self._session, "base_find", request)

    async def _update(self, **changes: Any) -> None:
        self._landing = await self._using.records.update(self._session, self._landing.id, **changes)


def _problem_with(tried: Json, landing: Landing) -> tuple[str, str | None] | None:
    """Why it goes back to the agent, and any output."""
    if problem := tried.get("problem"):
        return "the work cannot be committed", problem
    if tried["work"] is None:
        raise Conflict("the session has changed nothing")
    if conflicts := tried.get("conflicts"):
        return f"it conflicts with {landing.branch} in {named(conflicts)}", None
    checked = tried["checked"]
    what = "the set-up" if checked["is_setup"] else "the check"
    if checked["outcome"] == "timeout":
        return f"{what} took more than {landing.timeout_secs} s", checked["output"]
    if checked["outcome"] == "failed":
        return f"{what} failed with exit status {checked['exit_status']}", checked["output"]
    return None


def _require_budget(held_for: str, landing: Landing) -> None:
    if held_for == "budget":
        raise Conflict(", and ".join(filter(None, [landing.reason, "its budget is spent"])))
