"""Saving a session to a verified archive, and putting it back."""

from sqlite3 import Connection

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms
from mjolnir.model.errors import Conflict, Failed
from mjolnir.model.session import Checkpoint, Phase, Project
from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import IgnoredRules
from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.checkout_delivery import CheckoutDelivery
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoint_store import CheckpointStore
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.store.conversations import open_commands
from mjolnir.store.database import Database
from mjolnir.store.sessions import SESSIONS
from mjolnir.store.transcript import write_transcript
from mjolnir.targets.site import TargetSite


@frozen
class Checkpoints:
    """Each method can be repeated after a crash."""

    _clock: IReactorTime
    _database: Database
    _jobs: Jobs
    _agents: Agents
    _delivery: CheckoutDelivery
    _temporary_files: TemporaryFiles
    _checkpoint_store: CheckpointStore

    async def capture(
        self, session: Session, name: str, ignored: IgnoredRules | None
    ) -> Checkpoint:
        """Stream an archive to this machine. The gate must be closed, and nothing running."""
        environment, state = session.environment, session.snapshot.conversation.state
        assert environment.checkout is not None
        native_id = state.native_id if state.prompted else None
        commands = await self._database.read(open_commands, session.id)
        request = {
            "checkout": environment.checkout,
            "native": await self.gather_conversation(session, native_id),
            "transcript": True,
            "ignored": ignored,
            "history": environment.history_directory(session.id),
            "session": {
                "id": session.id,
                "harness": session.record.harness_kind,
                "native_id": native_id,
                "frontier": state.ordinal,
                "queue": [commands[each] for each in state.queue if each in commands],
            },
        }
        file = f"{name}.zip"
        await self._temporary_files.run(self._checkpoint_store.make_directory, session.id)
        async with self._temporary_files.collecting() as transcript:
            await self._database.read(write_transcript, session.id, transcript)
        with transcript:
            async with self._temporary_files.writing(
                self._checkpoint_store.archive(session.id, file)
            ) as sink:
                captured = await self._jobs.run(
                    environment,
                    "capture",
                    request,
                    source=self._temporary_files.source(transcript),
                    sink=sink,
                    progress=session.report,
                )
        return Checkpoint(
            file=file,
            sha256=captured["sha256"],
            size=captured["size"],
            frontier=state.ordinal,
            created_at_ms=now_ms(self._clock),
            checkout=environment.checkout,
            harness_kind=session.record.harness_kind,
            native_id=native_id,
            settings=dict(state.settings),
            left_out=tuple(captured["omitted"]),
        )

    async def fetch_history(self, session: Session, checkpoint: Checkpoint) -> None:
        await self._delivery.keep_history(session.environment, self._locate(session, checkpoint))

    async def accept(self, session: Session, checkpoint: Checkpoint) -> None:
        """Only an archive that is proven sound replaces the one before it."""
        saved = self._locate(session, checkpoint)
        await self._jobs.run(None, "verify", saved, progress=session.report)
        await session.commit(shown={"checkpoint_error": None}, checkpoint=checkpoint)
        await self.sweep(session)

    async def sweep(self, session: Session, operation: object = None) -> None:
        await self._temporary_files.run(self._checkpoint_store.sweep, session.record)

    async def restore(self, session: Session) -> Json:
        """Rebuild the checkout, unless the session still has one. Gives its description."""
        checkpoint, environment = latest(session), session.environment
        kept = environment.checkout
        is_in_place = not (checkpoint.checkout["managed"] or checkpoint.borrowed)
        is_home = is_home_of(session.record.project, environment.site)
        if kept is None and is_in_place and is_home:
            kept = checkpoint.checkout
        request = {
            **self._locate(session, checkpoint),
            "native": {"root": self._staging(session), "files": ["**"]},
            "keep_native": has_conversation(session),
            "native_only": kept is not None,
            "away": not is_home,
            "history": environment.history_directory(session.id),
        }
        restored = await self._delivery.restore(
            session.record, environment, request, session.report
        )
        return kept or restored

    async def restore_conversation(self, session: Session) -> None:
        """Put the restored conversation where the agent, in its new home and path, will look."""
        if has_conversation(session):
            _, agent = await self._agents.of_session(session, session.report)
            request = {
                **agent,
                "native_id": latest(session).native_id,
                "also": _to_undo(session),
                "borrowed": latest(session).borrowed,
                "staging": self._staging(session),
                "spared": session.record.project.spared_transcript,
            }
            await self._jobs.run(session.environment, "conversation_restore", request)

    async def run_on_saved(self, session: Session, job: str, request: Json) -> Json:
        """A job on this machine that reads the session's latest checkpoint."""
        return await self._jobs.run(None, job, self._locate(session, latest(session)) | request)

    async def push(self, session: Session, request: Json) -> Json:
        host = TargetSite.from_json(request["host"]) if request.get("host") else None
        saved = self._locate(session, latest(session)) | {"branch": request["branch"]}
        return await self._delivery.push(saved, host)

    def lend(self, db: Connection, owner_id: str, borrower_id: str, file: str) -> None:
        """Last in the write that stores the borrower, so that it never exists without the file."""
        # History is kept only for sessions that are stored, so the owner's may have gone already.
        if not SESSIONS.select(db, "id = ? AND phase != ?", owner_id, Phase.DESTROYING):
            raise Conflict("this session is being destroyed")
        try:
            self._checkpoint_store.share(owner_id, borrower_id, file)
        except OSError as error:
            raise Failed(f"cannot use the data directory: {error}") from error

    async def remove_archives(self, session_id: str) -> None:
        await self._jobs.run(
            None, "remove", {"directory": self._checkpoint_store.directory(session_id)}
        )

    async def remove(self, session: Session, operation: object = None) -> None:
        await self._database.write(self._checkpoint_store.retire_store, session.record)
        await self.remove_archives(session.id)

    async def gather_conversation(self, session: Session, native_id: str | None) -> Json | None:
        if native_id is None:
            return None
        _, agent = await self._agents.of_session(session)
        request = {**agent, "native_id": native_id, "staging": self._staging(session)}
        request |= {"also": _to_undo(session), "spared": session.record.project.spared_transcript}
        found = await self._jobs.run(session.environment, "conversation_gather", request)
        return dict(found["native"]) if found["native"] else None

    def _staging(self, session: Session) -> str:
        return f"{session.environment.worker_directory(session.id)}/conversation"

    def _locate(self, session: Session, checkpoint: Checkpoint) -> Json:
        return {
            "archive": self._checkpoint_store.archive(session.id, checkpoint.file),
            "sha256": checkpoint.sha256,
            "store": self._checkpoint_store.store(session.record),
            "checkout": checkpoint.checkout,
        }


def latest(session: Session) -> Checkpoint:
    if session.record.checkpoint is None:
        raise Conflict("this session has no checkpoint; it can only be destroyed")
    return session.record.checkpoint


def _to_undo(session: Session) -> list[str]:
    """The conversation that undoing the last rewind would go back to."""
    last = session.snapshot.conversation.last_rewind
    return [last.undo.native_id] if last and last.undo and last.undo.native_id else []


def has_conversation(session: Session) -> bool:
    """Whether the checkpoint holds a conversation that the session's present agent can read."""
    checkpoint = latest(session)
    same_agent = checkpoint.harness_kind == session.record.harness_kind
    return same_agent and checkpoint.native_id is not None


def is_home_of(project: Project, stored_site: Json) -> bool:
    """Whether a session there would see the project's own directory."""
    site = TargetSite.from_json(stored_site)
    return site.is_bare and site.machine.id == (project.machine_id or "local")
