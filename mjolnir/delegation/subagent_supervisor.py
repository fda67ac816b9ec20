"""Following each sub-agent until its parent has its report, across crashes."""

from functools import partial

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Tasks
from mjolnir.delegation import prompts
from mjolnir.delegation.next_step import next_step
from mjolnir.delegation.policy import ORACLE, SUBAGENT
from mjolnir.delegation.reports import Reports
from mjolnir.model.errors import Refusal
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.lifecycle.run import Cancelled, Postponed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.helpers import Helpers

_log = Logger()

_RETRY_SECONDS = 5
# An oracle can put nothing in a file.
_ANSWER_CHARACTERS = 32_000


def role_of(session: Session) -> str | None:
    """None unless it is a sub-agent or an oracle."""
    helper = session.record.helper
    return helper.role if helper and helper.role in (SUBAGENT, ORACLE) else None


class SubagentSupervisor:
    """It keeps nothing of its own: each duty follows from what is in the store."""

    def __init__(
        self,
        clock: IReactorTime,
        registry: Registry,
        helpers: Helpers,
        prompts: Prompts,
        transcripts: Transcripts,
        reports: Reports,
    ) -> None:
        self._clock = clock
        self._registry = registry
        self._helpers = helpers
        self._prompts = prompts
        self._transcripts = transcripts
        self._reports = reports
        self._tasks = Tasks()
        self._watched: set[str] = set()

    def start(self) -> None:
        for child in filter(role_of, self._registry.loaded_helpers()):
            self.watch(child)

    async def stop(self) -> None:
        await self._tasks.stop()

    def watch(self, child: Session) -> None:
        if child.id not in self._watched:
            self._watched.add(child.id)
            watch = partial(self._watch, child)
            self._tasks.start_loop(f"watching the sub-agent {child.id}", self._clock, watch)

    async def _watch(self, child: Session) -> None:
        steps = {
            "report_failure": self._report_failure,
            "collect_report": self._collect,
            "park": self._park,
        }
        while (step := await child.until(next_step)) != "forget":
            try:
                await steps[step](child)
            except (Cancelled, Postponed):
                continue
            except Refusal as error:
                _log.warn("{step} failed for {id}: {error}", step=step, id=child.id, error=error)
                await deferLater(self._clock, _RETRY_SECONDS)
        self._watched.remove(child.id)

    async def _report_failure(self, child: Session) -> None:
        await self._reports.end(child, f"It cannot run: {child.snapshot.error}", tell=True)
        if child.record.phase.is_live:
            await self._helpers.dismiss(child)

    async def _park(self, child: Session) -> None:
        await (await self._helpers.park(child)).outcome()

    async def _collect(self, child: Session) -> None:
        seen, earlier = child.snapshot.conversation, child.record.report
        turn, is_oracle = seen.last_turn, role_of(child) == ORACLE
        reminder = f"reminder-{earlier.ordinal if earlier else 0}"
        has_had_reminder = is_oracle or await self._prompts.has_accepted(child, reminder)
        said = await self._transcripts.last_message(child, turn) if turn else None
        if child.snapshot.conversation is not seen or next_step(child.snapshot) != "collect_report":
            return
        said = said and prompts.clipped(
            said, _ANSWER_CHARACTERS if is_oracle else prompts.HANDBACK_CHARACTERS
        )
        if turn is None:
            await self._reports.stand_in(child, "Its task was withdrawn before it began.", None)
        elif not turn.outcome.succeeded:
            why = f"Its turn ended as {turn.outcome.kind}: {turn.outcome.message}"
            last = f"Its last message was: {said}\n" if said else ""
            await self._reports.stand_in(child, last + why, None)
        elif not has_had_reminder:
            await self._prompts.remind(child, reminder, prompts.REMINDER)
        elif said:
            await self._reports.stand_in(child, said, "last_message")
        else:
            await self._reports.stand_in(child, "It ended its turn without a word.", None)
