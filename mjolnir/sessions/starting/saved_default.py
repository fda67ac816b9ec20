"""The profile and target of the last interactive launch, for a request that names none."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import orjson
from attrs import asdict, frozen

from mjolnir.concurrency import InThread
from mjolnir.config import Config
from mjolnir.model.errors import Failed
from mjolnir.sessions.configuration import enabled
from mjolnir.shapes.options import LaunchDefault

_VERSION = 1


@frozen
class SavedDefault:
    _file: str
    _in_thread: InThread

    async def get(self, config: Config) -> LaunchDefault | None:
        """None if there is none, or if it names something that can no longer be used."""
        if (saved := await self._in_thread(self._read)) is None:
            return None
        profile, target = config.profiles.get(saved.profile_id), config.targets.get(saved.target_id)
        return saved if profile and profile.enabled and target and target.enabled else None

    async def save(self, config: Config, default: LaunchDefault) -> None:
        """A shell is passed over, since it would run a task that was written for a model."""
        enabled("target", default.target_id, config.targets)
        if enabled("profile", default.profile_id, config.profiles).kind != "shell":
            try:
                await self._in_thread(self._write, default)
            except OSError as error:
                raise Failed(f"the default cannot be saved: {error}") from None

    def _read(self) -> LaunchDefault | None:
        with suppress(OSError, ValueError):
            match orjson.loads(Path(self._file).read_bytes()):
                case {"version": version, "profile_id": str(profile), "target_id": str(target)}:
                    return LaunchDefault(profile, target) if version == _VERSION else None
        return None

    def _write(self, default: LaunchDefault) -> None:
        with NamedTemporaryFile(dir=os.path.dirname(self._file), delete=False) as draft:
            draft.write(orjson.dumps({"version": _VERSION, **asdict(default)}))
        os.replace(draft.name, self._file)
