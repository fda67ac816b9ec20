"""Bringing a session back from its checkpoint. Move and fork end with the same stages."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from attrs import evolve, frozen

from mjolnir.model.session import Operation
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.set_up import SetupSteps
from mjolnir.sessions.lifecycle.start_agent import StartSteps
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.placements import settings_from
from mjolnir.sessions.work.checkpoints import Checkpoints, latest
from mjolnir.store.conversations import save_conversation


@frozen
class Resume:
    """Its parameters are a `Destination`'s."""

    _environments: Environments
    _checkpoints: Checkpoints
    _starting: StartSteps
    _setup: SetupSteps

    @property
    def chain(self) -> Chain:
        return Chain(self.stages(), done=Lifecycle.came_up)

    def rewound(self, rewind: Sequence[Step]) -> Chain:
        """For a fork from an earlier turn. Resuming a failed one would give it the later turns."""
        arrive, go_on = self.stages(start=[self._starting.parked_worker, *rewind])
        return Chain([evolve(arrive, undone=Lifecycle.broke), go_on], done=Lifecycle.came_up)

    def stages(self, *first: Step, start: Sequence[Step] = ()) -> list[Stage]:
        starting, environments = self._starting, self._environments
        arrive = [
            *first,
            Step("adopt", "Taking the new settings", self._adopt, self._revert),
            Step("provision", "Preparing the target", environments.provision, environments.drop),
            Step("restore", "Restoring the work", self._restore),
            Step("restore-conversation", "Restoring the conversation", self._restore_conversation),
            *(start or [starting.held_worker]),
            self._setup.begin,
            starting.agent,
            self._setup.finish,
        ]
        # Until the gate opens the checkpoint holds all the work, so the new checkout can go.
        go_on = [
            starting.loss,
            starting.queue,
            starting.hand_over,
            starting.open,
            starting.first_prompt,
            Step("tidy", "Removing the old checkout", self._tidy),
            *self._setup.verdict.steps,
        ]
        return [
            Stage(arrive, undone=Lifecycle.put_away, fault="startup_failed"),
            Stage(go_on, undone=Lifecycle.came_up),
        ]

    async def _adopt(self, session: Session, operation: Operation) -> None:
        settings, checkpoint = settings_from(operation.parameters["to"]), latest(session)
        conversation = session.snapshot.conversation
        is_same_agent = checkpoint.harness_kind == evolve(session.record, **settings).harness_kind
        state = replace(
            conversation.state,
            native_id=checkpoint.native_id if is_same_agent else None,
            prompted=is_same_agent and checkpoint.native_id is not None,
            borrowed=checkpoint.borrowed,
            settings=checkpoint.settings if is_same_agent else {},
            options=[],
        )
        conversation = evolve(conversation, state=state, quota=None, setup_line=None)
        if not operation.parameters.get("keep_checkout"):
            conversation = evolve(conversation, setup_error=None)
        await session.commit(
            partial(save_conversation, session_id=session.id, conversation=conversation),
            shown={"conversation": conversation},
            epoch=session.record.epoch + 1,
            unpublished_work=None,
            **settings,
        )

    async def _revert(self, session: Session, operation: Operation) -> None:
        await session.commit(**settings_from(operation.parameters["from"]))

    async def _restore(self, session: Session, operation: Operation) -> None:
        checkout = await self._checkpoints.restore(session)
        await self._environments.record_checkout(session, checkout)

    async def _restore_conversation(self, session: Session, operation: Operation) -> None:
        await self._checkpoints.restore_conversation(session)

    async def _tidy(self, session: Session, operation: Operation) -> None:
        self._environments.follow(session)
        await self._environments.tidy(session)
