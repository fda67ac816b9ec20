"""Reading and replacing small files that belong to the user. Everything here blocks."""

import os
import stat
import tempfile

from mjolnir.model.errors import Failed
from mjolnir.system.platform import sync_file

MAX_BYTES = 2**20


def read_text(path: str, limit: int = MAX_BYTES) -> str | None:
    """With its byte-order mark and line ends as they are. None if there is no such file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Failed(f"{path} is not a regular file")
        with open(path, "rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise Failed(f"{path} is larger than the limit of {limit} bytes")
        return data.decode()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Failed(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Failed(f"{path} is not UTF-8 text; save it again as UTF-8") from None


def write_text(path: str, text: str) -> None:
    """All at once and through any link. A file keeps its mode and owner; a new one is private."""
    target = os.path.realpath(path)
    directory, name = os.path.split(target)
    try:
        before = os.stat(target) if os.path.exists(target) else None
        if before and not before.st_mode & stat.S_IWUSR:
            raise Failed(f"{path} is read-only")
        os.makedirs(directory, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(prefix=f".{name}.", dir=directory)
        try:
            with open(descriptor, "wb") as file:
                file.write(text.encode())
                file.flush()
                if before:
                    os.fchown(descriptor, before.st_uid, before.st_gid)
                    os.fchmod(descriptor, stat.S_IMODE(before.st_mode))
                sync_file(descriptor)
            os.replace(draft, target)
        except BaseException:
            os.unlink(draft)
            raise
    except OSError as error:
        raise Failed(f"{path} cannot be written: {error.strerror}") from None
