"""Describing a session's change, for the commits that Mjolnir makes of it."""

from attrs import frozen

from mjolnir.model.history import is_abandoned
from mjolnir.model.landing import commit_message
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.turn_history import TurnHistory


@frozen
class CommitMessages:
    _history: TurnHistory
    _transcripts: Transcripts

    async def of(self, session: Session, branch: str, rounds: int) -> dict[str, str]:
        """`whole_message` is of all that has yet to land, and `message` of what is uncommitted."""
        landed, conversation = session.record.landed, session.snapshot.conversation
        turns = [
            each
            for each in await self._history.turns(session, landed.ordinal if landed else 0)
            if not is_abandoned(each.turn.turn_start_position or 0, conversation.abandoned)
        ]
        own = [each for each in turns if "-round-" not in each.turn.command_id] or turns
        writing = [each for each in own if each.changed and each.changed["count"]] or own
        task = writing[0].prompt if landed and writing else session.record.title
        reply = await self._transcripts.last_message(session, writing[-1].turn) if turns else None
        whole = commit_message(task, reply)
        if not (rounds and turns):
            return {"message": whole, "whole_message": whole}
        fix = await self._transcripts.last_message(session, turns[-1].turn)
        subject = f"Fix for {branch}: {whole.splitlines()[0]}"
        return {"message": commit_message(subject, fix), "whole_message": whole}
