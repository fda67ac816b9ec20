"""`installed.json`: what has been changed in whose files, so that it can be undone."""

import json

import cattrs
from attrs import Factory, asdict, define

from mjolnir.model.errors import Failed
from mjolnir.monitor.consent.files import MAX_BYTES, read_text, write_text

VERSION = 1


@define
class Receipt:
    """For one file."""

    existed: bool
    original: str | None
    """The file without our changes, for as long as nobody else has changed it."""
    digest: str
    """Of what we last wrote."""
    changes: list[str] = Factory(list)


@define
class Receipts:
    version: int = VERSION
    files: dict[str, Receipt] = Factory(dict)
    directories: list[str] = Factory(list)
    """Those that we made."""


def load_receipts(path: str) -> Receipts:
    """Blocks."""
    text = read_text(path, 64 * MAX_BYTES)
    if text is None:
        return Receipts()
    try:
        receipts = cattrs.structure(json.loads(text), Receipts)
    except (ValueError, TypeError, cattrs.BaseValidationError):
        raise Failed(f"{path} is damaged; remove it, and grant again") from None
    if receipts.version != VERSION:
        raise Failed(f"{path} is not in version {VERSION} of its format")
    return receipts


def save_receipts(path: str, receipts: Receipts) -> None:
    """Blocks."""
    write_text(path, json.dumps(asdict(receipts)))
