"""Recording a child's report, and the mail that takes it to the parent, in one write."""

from sqlite3 import Connection

from attrs import evolve, frozen

from mjolnir.concurrency import uninterrupted
from mjolnir.delegation import prompts
from mjolnir.model.errors import Conflict
from mjolnir.model.helpers import HelperReport, ReportSource
from mjolnir.model.mail import Mail, mail_id
from mjolnir.sessions.agent_tools import ToolCall
from mjolnir.sessions.conversation.mail import MailDelivery, queue_mail
from mjolnir.sessions.session import Session


@frozen
class Reports:
    _mail: MailDelivery

    async def hand_back(self, call: ToolCall, text: str) -> None:
        child = call.session
        if child.record.report and child.record.report.is_final:
            raise Conflict("this sub-agent has been stopped")
        await self._file(child, _report(child, call.ordinal, text, "handback"), call.id, wake=True)

    async def stand_in(self, child: Session, text: str, source: ReportSource | None) -> None:
        """For all that the child has been asked so far."""
        await self._file(child, _report(child, child.cursor, text, source), child.cursor, wake=True)

    async def end(self, child: Session, why: str, *, tell: bool, wake: bool = True) -> None:
        """It will never run again. A report that it has made stands."""
        earlier = child.record.report
        if earlier and earlier.is_final:
            return
        if tell:
            report = evolve(_report(child, child.cursor, why, None), is_final=True)
            await self._file(child, report, "final", wake)
            return
        if earlier is None or child.snapshot.owes_report:
            earlier = _report(child, child.cursor, why, None)
        await child.commit(report=evolve(earlier, is_final=True))

    async def _file(self, child: Session, report: HelperReport, key: object, wake: bool) -> None:
        parent_id, earlier = child.record.parent_id, child.record.report
        assert parent_id is not None
        text = prompts.report(child.record, report.source, report.text)
        mail = Mail(mail_id("report", child.id, str(key)), parent_id, text, wake)
        # A call that a new daemon is sent again may be older than what it finds.
        is_stale = earlier and earlier.ordinal > report.ordinal and not report.is_final

        def store(db: Connection) -> None:
            queue_mail(db, mail)

        async def file() -> None:
            await child.commit(store, report=earlier if is_stale else report)
            self._mail.deliver(parent_id)

        await uninterrupted(file())


def _report(child: Session, ordinal: int, text: str, source: ReportSource | None) -> HelperReport:
    earlier = child.record.report
    if earlier is None:
        return HelperReport(0, ordinal, text, source)
    is_new_task = child.snapshot.owes_report
    return HelperReport(earlier.ordinal if is_new_task else earlier.since, ordinal, text, source)
