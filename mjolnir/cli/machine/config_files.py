"""Reading and replacing the user's configuration files."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, warn
from mjolnir.client.errors import ClientError
from mjolnir.client.launcher import Launcher
from mjolnir.config import Config, ConfigError, load_config
from mjolnir.system.platform import sync_file


def current_config(app: App) -> Config:
    try:
        return load_config(app.locations, os.environ)
    except ConfigError as error:
        raise Failure(str(error)) from None


def read_file(path: str) -> str:
    return Path(path).read_text(encoding="utf-8-sig") if os.path.exists(path) else ""


def replace_file(path: str, text: str) -> None:
    """In one step, and through a link. A new file is private."""
    file = Path(path).resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as directory:
        draft = Path(directory, file.name)
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8") as output:
            output.write(text)
            output.flush()
            sync_file(output.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(file, draft)
        draft.replace(file)


def remind_to_restart(app: App) -> None:
    with suppress(ClientError):
        Launcher(app.locations, os.environ).status()
        warn(f"The daemon reads this when it starts: run `{app.command_line('daemon restart')}`.")
