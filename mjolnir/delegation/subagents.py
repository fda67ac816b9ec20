"""Starting a session's sub-agents and its oracle, and speaking to them."""

import posixpath
from weakref import WeakValueDictionary

from attrs import frozen
from twisted.internet.defer import DeferredLock

from mjolnir.concurrency import uninterrupted
from mjolnir.delegation import prompts
from mjolnir.delegation.choices import Choices
from mjolnir.delegation.next_step import takes_a_slot
from mjolnir.delegation.policy import ORACLE, SUBAGENT, choice_to_spawn, missing, oracle_choice
from mjolnir.delegation.reports import Reports
from mjolnir.delegation.subagent_supervisor import SubagentSupervisor
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.model.helpers import Helper
from mjolnir.model.mail import Mail, mail_id
from mjolnir.model.options import TaskType
from mjolnir.protocol.state import MAX_WAKES
from mjolnir.sessions.agent_tools import ToolCall
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.conversation.mail import MailDelivery
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.helpers import Helpers, NewHelper
from mjolnir.sessions.work.access import WorkAccess, live_environment

_SHORTEST_PREFIX = 8


@frozen
class SubagentTask:
    name: str
    instructions: str
    type: TaskType = "straightforward"
    working_directory: str | None = None


class Subagents:
    def __init__(
        self,
        configuration: Configuration,
        helpers: Helpers,
        mail: MailDelivery,
        work: WorkAccess,
        choices: Choices,
        reports: Reports,
        subagent_supervisor: SubagentSupervisor,
    ) -> None:
        self._configuration = configuration
        self._helpers = helpers
        self._mail = mail
        self._work = work
        self._choices = choices
        self._reports = reports
        self._subagent_supervisor = subagent_supervisor
        # Held from counting a parent's children until there is one more.
        self._locks = WeakValueDictionary[str, DeferredLock]()

    async def of(self, parent: Session) -> list[Session]:
        return await self._helpers.of(parent, SUBAGENT)

    async def find(self, parent: Session, reference: str) -> Session:
        """By its id, the start of that, or its task's name. The newest of that name wins."""
        for child in reversed(await self.of(parent)):
            is_its_id = len(reference) >= _SHORTEST_PREFIX and child.id.startswith(reference)
            if is_its_id or child.record.title == reference:
                return child
        raise NotFound(f"this session has no sub-agent {reference[:80]!r}")

    async def spawn(self, parent: Session, task: SubagentTask, child_id: str) -> Session:
        """Repeating a `child_id` gives the child that has it."""
        if parent.record.helper:
            raise Conflict("a sub-agent cannot have sub-agents of its own")
        if spawned := [each for each in await self.of(parent) if each.id == child_id]:
            return spawned[0]
        config = await self._configuration.current()
        choice = choice_to_spawn(config, parent.record.options, task.type)
        profile = await self._choices.profile_for(config, task.type, choice)
        directory = await self._directory(parent, task.working_directory)
        helper = Helper(SUBAGENT, directory=directory, reports=True, task_type=task.type)
        title = " ".join(task.name.split())
        new = NewHelper(
            child_id, helper, title, task.instructions, profile, choice.model, choice.effort
        )
        async with self._lock(parent):
            await self._require_slot(parent, config.subagents.max_concurrent)
            return await self._start(parent, new)

    async def tell(self, call: ToolCall, child: Session, text: str) -> None:
        async with self._lock(call.session):
            _require_reachable(child)
            if not takes_a_slot(child.snapshot):
                config = await self._configuration.latest_usable()
                await self._require_slot(call.session, config.subagents.max_concurrent)
            await self._send(call, child, prompts.from_parent(text))
            await self._helpers.wake(child)

    async def tell_parent(self, call: ToolCall, text: str) -> None:
        child = call.session.record
        assert child.parent_id is not None
        text = prompts.from_child(child, text)
        await self._mail.send(Mail(mail_id("tool", call.new_id), child.parent_id, text, True))

    async def close(self, child: Session) -> None:
        await self._reports.end(child, "Its parent closed it before it handed back.", tell=False)
        await (await self._helpers.dismiss(child)).outcome()

    async def ask_oracle(self, call: ToolCall, question: str) -> None:
        parent = call.session
        async with self._lock(parent):
            oracles = await self._helpers.of(parent, ORACLE)
            if any(each.id == call.new_id for each in oracles):
                return
            if oracles and _can_go_on(oracles[-1]):
                _require_reachable(oracles[-1])
                await self._send(call, oracles[-1], question)
                return
            config = await self._configuration.current()
            if (choice := oracle_choice(config, parent.record.options)) is None:
                raise Conflict(missing(ORACLE))
            profile = await self._choices.profile_for(config, ORACLE, choice)
            helper = Helper(ORACLE, read_only=True, reports=True)
            new = NewHelper(
                call.new_id, helper, "oracle", question, profile, choice.model, choice.effort
            )
            await self._start(parent, new)

    def _lock(self, parent: Session) -> DeferredLock:
        return self._locks.setdefault(parent.id, DeferredLock())

    async def _start(self, parent: Session, new: NewHelper) -> Session:
        async def start() -> Session:
            child = await self._helpers.start(parent, new)
            self._subagent_supervisor.watch(child)
            return child

        await parent.until(lambda now: not now.record.phase.is_starting)
        return await uninterrupted(start())

    async def _send(self, call: ToolCall, child: Session, text: str) -> None:
        await self._mail.send(Mail(mail_id("tool", call.new_id), child.id, text, wake=True))

    async def _require_slot(self, parent: Session, limit: int) -> None:
        if sum(takes_a_slot(each.snapshot) for each in await self.of(parent)) >= limit:
            raise Conflict(
                f"{limit} sub-agents are working, which is all that `max_concurrent` allows; "
                "wait for one to hand back, or close one"
            )

    async def _directory(self, parent: Session, wanted: str | None) -> str | None:
        if wanted is None:
            return None
        checkout = live_environment(parent).checkout
        assert checkout is not None
        directory = posixpath.normpath(posixpath.join(checkout["cwd"], wanted))
        if not f"{directory}/".startswith(f"{checkout['root'].rstrip('/')}/"):
            raise Invalid(f"`working_directory` must be inside {checkout['root']}")
        listing, _ = await self._work.fetch(parent, directory, listing=True)
        listing.close()
        return directory


def _can_go_on(child: Session) -> bool:
    report = child.record.report
    return child.record.phase.can_be_prompted and not (report and report.is_final)


def _require_reachable(child: Session) -> None:
    if not _can_go_on(child):
        raise Conflict("that sub-agent has stopped for good; spawn another")
    if child.snapshot.conversation.state.wakes >= MAX_WAKES:
        raise Conflict(f"it has been woken {MAX_WAKES} times, which is the limit; ask the user")
