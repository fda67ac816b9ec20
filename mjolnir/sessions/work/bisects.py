"""Finding the turn that broke a check, by running it in scratch copies of the checkout."""

from attrs import Factory, frozen

from mjolnir.model.bisecting import last_passing, next_to_check
from mjolnir.model.errors import Conflict
from mjolnir.model.history import TurnRecord, is_abandoned
from mjolnir.protocol import Json
from mjolnir.protocol.history import PRIVATE_HOME
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.work.access import live_environment
from mjolnir.sessions.work.checks import Checks
from mjolnir.sessions.work.turn_history import TurnHistory
from mjolnir.shapes.history import Bisected, BisectStep


@frozen
class _State:
    files: Json
    turn_id: int
    is_after: bool

    @property
    def place(self) -> str:
        return f"{'after' if self.is_after else 'before'} turn {self.turn_id}"


@frozen
class Bisects:
    _history: TurnHistory
    _jobs: Jobs
    _checks: Checks
    _commands: ProjectCommands
    _under_way: set[str] = Factory(set)

    async def bisect(self, session: Session, command: str | None, timeout_secs: int) -> Bisected:
        live_environment(session)
        command = await self._commands.check_of(session, command)
        states = _states(session, await self._history.turns(session))
        if not states:
            raise Conflict("this session has no recorded turn")
        if session.id in self._under_way:
            raise Conflict("this session is being bisected already")
        self._under_way.add(session.id)
        checked: dict[int, Json] = {}
        passed: dict[int, bool] = {}
        try:
            while (number := next_to_check(len(states), passed)) is not None:
                session.report(f"Checking the files {states[number].place}")
                checked[number] = await self._check(session, states[number], command, timeout_secs)
                passed[number] = checked[number]["outcome"] == "passed"
        finally:
            self._under_way.discard(session.id)
            session.report(None)
        steps = tuple(
            BisectStep(states[each].turn_id, states[each].is_after, result["outcome"])
            for each, result in checked.items()
        )
        good, last = last_passing(passed), len(states) - 1
        if good is None or good == last:
            output = checked[last]["output"]
            return Bisected("never_passed" if good is None else "passes", None, output, steps)
        broken, output = states[good + 1], checked[good + 1]["output"]
        if broken.is_after:
            return Bisected("broken_by_turn", broken.turn_id, output, steps)
        return Bisected("broken_before_turn", broken.turn_id, output, steps)

    async def _check(self, session: Session, state: _State, command: str, seconds: int) -> Json:
        """In a new copy each time, so that nothing that one check built can mislead the next."""
        environment, setup = live_environment(session), (await self._commands.of(session)).setup
        request = {
            "checkout": environment.checkout,
            "history": environment.history_directory(session.id),
            "files": state.files,
            "name": f"bisect-{session.id}",
            "share": setup is None,
        }
        copy = (await self._jobs.run(environment, "copy_snapshot", request))["checkout"]
        return await self._checks.run_in_copy(session, copy, setup, command, seconds)


def _states(session: Session, turns: list[TurnRecord]) -> list[_State]:
    """Each different state of the files on the way to the present, oldest first."""
    states: list[_State] = []
    for each in turns:
        if not each.before or is_abandoned(
            each.before.position, session.snapshot.conversation.abandoned
        ):
            continue
        for files, is_after in ((each.before.files, False), (each.after, True)):
            if files and not (states and _trees(states[-1].files) == _trees(files)):
                states.append(_State(files, each.turn.accepted_ordinal, is_after))
    return states


def _trees(files: Json) -> dict[str, str]:
    return {name: each["tree"] for name, each in files.items() if name != PRIVATE_HOME}
