"""Validators for the fields of requests. Each also states its limit for the OpenAPI document."""

from typing import Any

from attrs import Attribute

from mjolnir.model.errors import Invalid
from mjolnir.model.session import MAX_TITLE_LENGTH
from mjolnir.shapes.annotations import keywords
from mjolnir.shapes.limits import LONGEST_WAIT_SECONDS

PROMPT_BYTES = 2**20
# JSON can spell one byte with six.
PROMPT_BODY_BYTES = 6 * PROMPT_BYTES + 2**17

_COMMAND_ID_LENGTH = 128
FILE_NAME_BYTES = 255
# The system allows 4096, and that must hold the checkout's own path too.
_PATH_BYTES = 3072


@keywords(minLength=1, maxLength=PROMPT_BYTES)
def prompt_text(body: object, field: "Attribute[Any]", text: str | None) -> None:
    if text is not None and not text.strip():
        raise Invalid(f"`{field.name}` is empty")
    if text is not None and len(text.encode()) > PROMPT_BYTES:
        raise Invalid(f"`{field.name}` is longer than {PROMPT_BYTES} bytes")


@keywords(minLength=1, maxLength=_COMMAND_ID_LENGTH)
def command_id(body: object, field: "Attribute[Any]", value: str | None) -> None:
    if value is not None and not (0 < len(value) <= _COMMAND_ID_LENGTH and value.isprintable()):
        raise Invalid(f"`{field.name}` must be 1 to {_COMMAND_ID_LENGTH} printable characters")


@keywords(minimum=1, maximum=LONGEST_WAIT_SECONDS)
def wait_seconds(body: object, field: "Attribute[Any]", value: int) -> None:
    if not 1 <= value <= LONGEST_WAIT_SECONDS:
        raise Invalid(f"`{field.name}` must be from 1 to {LONGEST_WAIT_SECONDS}")


@keywords(minimum=0)
def not_negative(body: object, field: "Attribute[Any]", value: int | None) -> None:
    if value is not None and value < 0:
        raise Invalid(f"`{field.name}` cannot be negative")


@keywords(maxLength=MAX_TITLE_LENGTH)
def title(body: object, field: "Attribute[Any]", value: str | None) -> None:
    if value is not None and len(value) > MAX_TITLE_LENGTH:
        raise Invalid(f"`{field.name}` is longer than {MAX_TITLE_LENGTH} characters")


@keywords(maxLength=FILE_NAME_BYTES)
def search_text(body: object, field: "Attribute[Any]", value: str | None) -> None:
    if value is not None and len(value) > FILE_NAME_BYTES:
        raise Invalid(f"`{field.name}` is longer than {FILE_NAME_BYTES} characters")


@keywords(minLength=1)
def name(body: object, field: "Attribute[Any]", value: str | None) -> None:
    if value is not None and (not value or "\0" in value):
        raise Invalid(f"`{field.name}` cannot be empty, or hold a NUL")


@keywords(minLength=1, maxLength=_PATH_BYTES)
def path(body: object, field: "Attribute[Any]", value: str) -> None:
    name(body, field, value)
    encoded = value.encode()
    if len(encoded) > _PATH_BYTES or max(map(len, encoded.split(b"/"))) > FILE_NAME_BYTES:
        raise Invalid(
            f"`{field.name}` is over {_PATH_BYTES} bytes, or has a name of over {FILE_NAME_BYTES}"
        )


@keywords(pattern="^/", maxLength=_PATH_BYTES)
def absolute_path(body: object, field: "Attribute[Any]", value: str | None) -> None:
    if value is not None and (not value.startswith("/") or "\0" in value):
        raise Invalid(f"`{field.name}` must be an absolute path")
    if value is not None:
        path(body, field, value)
