"""The import operation: a checkpoint from a directory and an agent's own conversation."""

from functools import partial

from attrs import evolve, frozen

from mjolnir.model.errors import Failed
from mjolnir.model.session import Operation
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.checkpoint import CheckpointSteps
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import Checkpoints, latest
from mjolnir.store.ledger.turns import note_turns


@frozen
class Import:
    """Its parameters are `site`, and how the source is protected: `borrowed` and `spared`."""

    _environments: Environments
    _checkpoints: Checkpoints
    _saving: CheckpointSteps

    @property
    def chain(self) -> Chain:
        environments = self._environments
        save = [
            Step("provision", "Preparing the target", environments.reserve, environments.drop),
            Step("check-out", "Checking out the project", environments.prepare),
            Step("gather", "Copying the conversation", self._gather),
            *self._saving.unguarded,
            Step("claim", "Taking over the conversation", self._claim),
        ]
        release = Step("release", "Removing the checkout", environments.abandon, environments.leave)
        stages = [Stage(save, Lifecycle.broke), Stage([release], Lifecycle.put_away)]
        return Chain(stages, done=Lifecycle.put_away)

    async def _gather(self, session: Session, operation: Operation) -> None:
        """A checkpoint would go on without it."""
        native_id = session.snapshot.conversation.state.native_id
        if await self._checkpoints.gather_conversation(session, native_id) is None:
            raise Failed(f"the conversation {native_id} is not where its agent would look for it")

    async def _claim(self, session: Session, operation: Operation) -> None:
        record, conversation = session.record, session.snapshot.conversation
        await session.commit(
            partial(note_turns, session=record, conversation=conversation, turns=()),
            checkpoint=evolve(latest(session), borrowed=operation.parameters["borrowed"]),
            project=evolve(record.project, spared_transcript=operation.parameters["spared"]),
        )
